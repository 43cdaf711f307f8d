"""Where a crowd's instances start."""

from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import buffers, meshes
from ...bridge.scene import world_geometry
from ...errors import SakugaError, check_size
from ...messages import quoted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import placement, spacing, tiers
from ...solvers.crowd.model import yaw_of
from ...solvers.math.arrays import Bools, Floats, Ints, Y, Z, inverted, transformed, turned
from . import agent_mesh
from .crowd_space import CrowdSpace
from .environment import CORNERS, Environment
from .surroundings import present

MAX_AGENTS = 200_000


class Starts(NamedTuple):
    """The agents' positions, headings and ids, in the crowd object's space."""

    position: Floats
    yaw: Floats
    number: Ints


class Layout:
    """Scatters agents by the settings, until the user edits their places, which are then kept."""

    def __init__(self, scene: Scene, crowd: Object, frame: int, anew: bool) -> None:
        self._crowd, self._space = crowd, CrowdSpace.of(crowd)
        self._matrix = self._space.matrix
        settings = self._settings = CrowdSettings.of(crowd)
        mesh: Any = crowd.data
        self._present = Starts(*agent_mesh.agents_of(mesh)[:3])
        self.is_edited = not anew and meshes.fingerprint(mesh) != settings.scattered_as
        is_stale = anew or self._fingerprint() != settings.scattered_by
        self.is_overruled = is_stale and self.is_edited
        """Whether settings that were changed are ignored, for the sake of the user's edits."""
        self._is_new = is_stale and not self.is_edited
        self.count = settings.count if self._is_new else len(self._present.yaw)
        check_size(quoted(crowd.name), self.count, MAX_AGENTS, "agents", "lower the count")
        if not self.count:
            raise SakugaError("'{}' has no agents left: press Scatter", crowd.name)
        self._size = np.array(settings.size) * (1, 1, settings.mode == "AIR") * self._space.stretch
        self._surface = None
        if settings.arrangement in ("SURFACE", "TIERS") and not self.is_edited:
            self._surface = self._read_surface(scene, frame)

    def _fingerprint(self) -> str:
        settings = self._settings
        plain = ("mode", "arrangement", "count", "seed", "density", "radius")
        named = (getattr(settings, name) for name in ("surface", "terrain", "goal", "leader"))
        return buffers.fingerprint(
            [
                settings.size[:],
                self._space.correction,
                *(getattr(settings, name) for name in plain),
            ]
            + [obj and obj.name for obj in named]
            + ["MARCH"] * self._marches
        )

    @property
    def _marches(self) -> bool:
        return any(state.movement == "MARCH" for state in self._settings.states[:1])

    def _read_surface(self, scene: Scene, frame: int) -> tuple[Floats, Floats]:
        obj = present(self._crowd, "surface") or present(self._crowd, "terrain")
        if obj is None or obj.type != "MESH":
            raise SakugaError("'{}' has no mesh to be scattered over: pick one", self._crowd.name)
        return world_geometry.weighted_triangles(scene, obj, self._settings.density, frame)

    def outline(self) -> Floats:
        """World points that enclose all the starts."""
        if self._surface and self._surface[1].any():
            triangles, density = self._surface
            return triangles[density.any(1)].reshape(-1, 3)
        if self.is_edited:
            return meshes.world_points(self._crowd, self._present.position)
        return transformed(self._space.box, CORNERS * self._size)

    @property
    def numbers(self) -> Ints:
        return np.arange(self.count) if self._is_new else self._present.number

    def starts(
        self, environment: Environment, characters: Floats, widths: Floats, seats: Floats
    ) -> Starts:
        """`characters` are the radii of each agent's character, as multiples of Body Radius.

        `widths` are the agents' own variety. `seats` (agents, 2) are the Y and Z of the edge that
        each sits on, or NaN if it stands.
        """
        radii = self._settings.radius * characters * widths
        if not self._is_new:
            places = transformed(self._matrix, self._present.position)
            if self.is_edited:
                check_free(environment, places)
                return self._present
            # The crowd or something in its way may have been moved since, or the agents grown.
            crowded = spacing.overlapping(
                places, radii * environment.scale, radii, self._space.flies
            )
            if environment.land.has_room(places.T, 0).all() and not (
                self._surface or crowded.any()
            ):
                return self._present
        if self._settings.arrangement == "TIERS":
            return self._on_tiers(environment, radii, seats)
        is_in_rows = self._settings.arrangement == "ROWS"
        usual = characters.max() if is_in_rows else np.sqrt(np.mean(characters**2))
        return self._scattered(environment, radii, 2 * self._settings.radius * usual)

    def _scattered(self, environment: Environment, radii: Floats, diameter: float) -> Starts:
        settings, random = self._settings, np.random.default_rng(self._settings.seed)
        space = self._space.upright if self._surface else self._space.box
        position = self._places(environment, random, space, radii, diameter)
        self._check_room(len(position))
        world = transformed(space, position)
        if environment.land.heights:
            world[:, 2] = environment.land.heights.at(world.T)
        if self._marches and settings.arrangement == "ROWS":
            yaw = np.full(self.count, yaw_of(self._front(environment)))
        elif (way := environment.toward(world)) is not None:
            yaw = yaw_of(turned(inverted(self._space.upright), way))
        elif settings.arrangement == "ROWS":
            yaw = np.zeros(self.count)
        else:
            yaw = placement.headings(position, self._space.flies, random)
        position = transformed(inverted(self._matrix), world)
        return Starts(position.astype(np.float32), yaw.astype(np.float32), np.arange(self.count))

    def _check_room(self, places: int) -> None:
        if places < self.count:
            raise SakugaError(
                "The mesh of '{}' holds only {} of {} agents: enlarge it, or lower the count"
                if self._surface
                else "The box of '{}' holds only {} of {} agents: enlarge it, or lower the count",
                self._crowd.name,
                f"{places:,}",
                f"{self.count:,}",
            )

    def _front(self, environment: Environment) -> Floats:
        """The axis of the box that its rows face. A column faces the one nearest to its way."""
        way = environment.toward(self._matrix[None, :3, 3]) if self._marches else None
        if way is None:
            return -Y
        return placement.level_axis(turned(inverted(self._space.upright), way[0]))

    def _on_tiers(self, environment: Environment, radii: Floats, seats: Floats) -> Starts:
        assert self._surface
        settings, to_own = self._settings, inverted(self._space.upright)
        first = settings.states[0]
        faced = first.target if first.facing == "TARGET" else present(self._crowd, "goal")
        target = transformed(to_own, pose.reference_matrix(faced)[:3, 3]) if faced else None
        steps = tiers.Tiers(
            transformed(to_own, self._surface[0]), float(radii.max()), settings.height
        )
        edges, outward = steps.rows(target)
        world = transformed(self._space.upright, edges)
        free = np.flatnonzero(environment.land.has_room(world.T, radii.max() * environment.scale))
        self._check_room(len(free))
        taken = np.random.default_rng(settings.seed).permutation(free)[: self.count]
        ahead, drop = np.where(np.isnan(seats), np.outer(radii, (-1, 0)), seats).T[..., None]
        places = edges[taken] + outward[taken] * ahead - Z * drop
        position = transformed(inverted(self._matrix) @ self._space.upright, places)
        yaw = yaw_of(outward[taken])
        return Starts(position.astype(np.float32), yaw.astype(np.float32), np.arange(self.count))

    def _places(
        self,
        environment: Environment,
        random: np.random.Generator,
        space: Floats,
        radii: Floats,
        diameter: float,
    ) -> Floats:
        """Lay all out at one `diameter`, and then move those that are too large for their place."""
        settings, flies = self._settings, self._space.flies

        def allowed(places: Floats, radius: Floats | float = diameter / 2) -> Bools:
            world = transformed(space, places)
            return environment.land.has_room(world.T, 1.2 * radius * environment.scale)

        def elsewhere(agents: Ints, _: int) -> tuple[Floats, Bools]:
            if self._surface:
                tried, sticks = surface.darts(len(agents), random)
                return tried, sticks & allowed(tried, radii[agents])
            room = np.maximum(self._size - 2 * radii[agents, None], 0)
            tried = room * random.uniform(-0.5, 0.5, room.shape)
            return tried, allowed(tried, radii[agents])

        if self._surface:
            for surface in self._surfaces(environment, space, diameter / 2):
                places = placement.on_surface(
                    self.count, surface, diameter, random, allowed, not flies
                )
                if len(places) == self.count:
                    break
        elif settings.arrangement == "ROWS":
            return placement.in_rows(
                self.count, self._size, diameter, allowed, self._front(environment)
            )
        else:
            places = placement.in_box(self.count, self._size, diameter, random, allowed)
        if len(places) < self.count:
            return places
        moving = spacing.overlapping(places, radii, radii, flies) | ~allowed(places, radii / 1.2)
        return spacing.relocated(places, radii, moving, flies, elsewhere)

    def _surfaces(
        self, environment: Environment, space: Floats, radius: float
    ) -> list[placement.Surface]:
        """The mesh to scatter over, in that space. If it has steps, there is a second choice for
        when not all fit: to let them stand over the edges.
        """
        assert self._surface
        settings, (triangles, density) = self._settings, self._surface
        triangles = transformed(inverted(space), triangles)
        if (
            self._space.flies and settings.terrain
        ):  # Fliers take off from it, and so start above it.
            triangles = triangles + (0, 0, 4 * settings.radius + _cell(environment))
        is_riser = tiers.risers(triangles)
        if self._space.flies or is_riser.all() or not is_riser.any():
            return [placement.Surface(triangles, density)]
        steps, density = (
            tiers.Tiers(triangles, radius, settings.height),
            density * ~is_riser[:, None],
        )
        return [
            placement.Surface(triangles, density, test)
            for test in (steps.have_footing, steps.are_uncovered)
        ]

    def remember(self) -> None:
        """Record what the agents were scattered with.

        Call it once the crowd's mesh holds the starts.
        """
        if not self.is_edited:
            self._settings.scattered_by = self._fingerprint()
            self._settings.scattered_as = meshes.fingerprint(self._crowd.data)  # type: ignore[arg-type]


def _cell(environment: Environment) -> float:
    if environment.land.clearance:
        return environment.land.clearance.lattice.cell / environment.scale
    return 0


def check_free(environment: Environment, places: Floats) -> None:
    if stuck := np.count_nonzero(~environment.land.has_room(places.T, 0)):
        raise SakugaError(
            "{} of the agents of '{}' would start in an obstacle or off the terrain: move them",
            f"{stuck:,}",
            environment.crowd.name,
        )
