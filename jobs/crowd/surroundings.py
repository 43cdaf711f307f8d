"""Reads a crowd's terrain, obstacles and curve: once if they are still, or else on every frame.

Everything is given in the space of what carries the crowd, such as a ship's deck, or else the
world.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import object_motion, pose, snapshot
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import objects
from ...bridge.scene import world_geometry
from ...errors import SakugaError
from ...messages import Message
from ...properties.crowd import CrowdSettings
from ...solvers.crowd.deformation import Deformation, Gauge
from ...solvers.crowd.flow_field import Trail
from ...solvers.crowd.grid import Field
from ...solvers.crowd.model import Paths
from ...solvers.crowd.moving_obstacles import MovingObstacle, Rasteriser
from ...solvers.crowd.rasterising import AgentShape
from ...solvers.crowd.terrain_map import Land
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Z, inverted, transformed
from ...solvers.progress import Task

TARGETS = ("goal", "leader", "threat", "hero")


def present(crowd: Object, name: str) -> Object | None:
    """The object in the setting `name`, or None. Raises if the user has deleted it."""
    obj = getattr(CrowdSettings.of(crowd), name)
    if obj and not objects.in_a_scene(obj):
        raise SakugaError(
            "The {} of '{}' has been deleted: pick another, or none", Message(name), crowd.name
        )
    return obj


class Surfaces(NamedTuple):
    terrain: Floats
    """Its triangles (n, 3 corners, 3)."""
    still: Floats
    """The triangles of the obstacles that stand still."""
    moving: list[list[Object]]
    """The other obstacles, in groups that move together."""


@dataclass(frozen=True)
class Surroundings:
    scene: Scene
    crowd: Object
    frame_range: FrameRange
    carrier: Floats | None
    """(frames, 4, 4): the motion of what carries the agents, if that moves."""

    @classmethod
    def of(
        cls,
        scene: Scene,
        crowd: Object,
        frame_range: FrameRange,
        parent: Object | None,
        origin: int,
    ) -> Task["Surroundings"]:
        """The crowd's surroundings, in the space of whatever carries it.

        Walkers are carried by their terrain, and other agents by the `parent` of them all. The
        carrier's space is the world on the frame `origin`, on which the agents were placed.
        """
        terrain = present(crowd, "terrain")
        walks = CrowdSettings.of(crowd).mode == "GROUND"
        carrier = terrain if terrain and walks else parent
        motion = yield from object_motion.rigid_motion(scene, carrier, frame_range.frames, origin)
        return cls(scene, crowd, frame_range, motion)

    def relative(self, points: Floats) -> Floats:
        """Points (frames, n, 3) of the world in the carrier's space."""
        if self.carrier is None:
            return points
        return transformed(inverted(self.carrier)[:, None], points)

    def trail(self, curve: Object) -> Task[Trail]:
        changes = snapshot.may_move(curve) or object_motion.may_change_shape(curve)
        frames = (
            self.frame_range.frames
            if changes or self.carrier is not None
            else [self.frame_range.start]
        )
        lines, is_closed = yield from world_geometry.polylines(self.scene, curve, frames)
        return Trail.moving_through(self.relative(lines), is_closed)

    def triangles(self, objs: Sequence[Object]) -> Floats:
        """The objects' triangles on the range's first frame."""
        start = self.frame_range.start
        return self._relative_on(start, world_geometry.triangles(self.scene, objs, start))

    def surfaces(self) -> Task[Surfaces]:
        ground = present(self.crowd, "terrain")
        terrain = self.triangles([ground] if ground else [])
        if ground and not len(terrain):
            raise SakugaError("'{}' has no faces: choose another terrain", ground.name)
        obstacles = self._obstacles(ground)
        moving = yield from self._moving(obstacles)
        moving |= {obj for obj in obstacles if self._changes_shape(obj)}
        groups: dict[Object | None, list[Object]] = {}
        for obj in (each for each in obstacles if each in moving):
            groups.setdefault(_mover(obj, ground), []).append(obj)
        flies = CrowdSettings.of(self.crowd).mode == "AIR"
        if ground and flies and (yield from self._moving([ground])):
            groups.setdefault(ground, []).append(ground)
            terrain = terrain[:0]
        still = self.triangles([obj for obj in obstacles if obj not in moving])
        return Surfaces(terrain, still, list(groups.values()))

    def _obstacles(self, ground: Object | None) -> list[Object]:
        settings = CrowdSettings.of(self.crowd)
        # The collection may well hold the whole set, and the characters with it.
        involved = {getattr(settings, name) for name in (*TARGETS, "terrain", "surface")}
        involved |= {each.object for each in (*settings.cast, *settings.promoted)}
        involved |= {each for obj in involved - {None, ground} for each in objects.descendants(obj)}
        return [
            obj
            for obj in (settings.obstacles.all_objects if settings.obstacles else ())
            if obj not in involved and not properties.is_generated(obj)
            if obj.type in world_geometry.SURFACES or obj.instance_collection
        ]

    def _changes_shape(self, obj: Object) -> bool:
        return len(self.frame_range) > 1 and object_motion.may_change_shape(obj)

    def _moving(self, objs: list[Object]) -> Task[set[Object]]:
        """Those whose matrices change in the carrier's space."""
        keyed = [obj for obj in objs if snapshot.may_move(obj)]
        matrices = yield from pose.sample_objects(self.scene, keyed, self.frame_range.frames)
        found = set()
        if self.carrier is not None:
            matrices = inverted(self.carrier)[:, None] @ matrices
            found = set(objs) - set(keyed)
        # Blender's matrices are single-precision.
        change = np.abs(matrices - matrices[0]).max((0, 2), initial=0)
        moves = (change > 1e-5 * np.abs(matrices).max((0, 2), initial=0)).any(1)
        return found | {obj for obj, own in zip(keyed, moves, strict=True) if own}

    def with_moving(
        self,
        still: Land,
        groups: list[list[Object]],
        region: Floats,
        level: float,
        body: AgentShape,
    ) -> Task[Land]:
        """The land with those groups of obstacles on it, as far as they come into the region."""
        rasterisers = [Rasteriser(still.heights, region, level, body) for _ in groups]

        def setup(temp_scene: TempScene) -> Callable[[int], list[Field | None]]:
            read = world_geometry.triangle_reader(temp_scene, groups)
            return lambda frame: [
                rasteriser.clearance(self._relative_on(frame, triangles))
                for rasteriser, triangles in zip(rasterisers, read(), strict=True)
            ]

        fields = yield from sample_frames(
            self.scene, self.frame_range.frames, "Reading objects", setup
        )
        tracks = (own for own in zip(*fields, strict=True) if any(own))
        return replace(still, moving=tuple(map(MovingObstacle, tracks)))

    def _relative_on(self, frame: int, points: Floats) -> Floats:
        if self.carrier is None:
            return points
        return transformed(inverted(self.carrier[frame - self.frame_range.start]), points)

    def stand_on_terrain(self, paths: Paths, radius: float) -> Task[Deformation | None]:
        """Raise and lower the walkers, in place, with a terrain that changes shape or size.

        Returns None if it does not. `radius` is that of an agent.
        """
        settings, ground = CrowdSettings.of(self.crowd), present(self.crowd, "terrain")
        if not ground or settings.mode == "AIR" or not paths.states.size:
            return None
        if not (self._changes_shape(ground) or (yield from self._moving([ground]))):
            return None
        states = (paths if self.carrier is None else paths.moved(inverted(self.carrier))).states
        gauge = Gauge(self.triangles([ground]), states, radius)

        def setup(temp_scene: TempScene) -> Callable[[int], Deformation]:
            read = world_geometry.triangle_reader(temp_scene, [[ground]])
            return lambda frame: gauge.read(
                self._relative_on(frame, read()[0]), states[frame - self.frame_range.start]
            )

        read = yield from sample_frames(
            self.scene, self.frame_range.frames, "Reading objects", setup
        )
        found = Deformation(*map(np.array, zip(*read, strict=True)))
        up = Z if self.carrier is None else self.carrier[:, None, :3, 2]
        paths.position[:] += np.nan_to_num(found.height - states[:, 2])[..., None] * up
        return found


def _mover(obj: Object, terrain: Object | None) -> Object | None:
    """The object's highest ancestor that moves, below the terrain: a car, for its wheels."""
    found = obj if object_motion.may_change_shape(obj) else None
    each: Object | None = obj
    while each and each != terrain:
        if snapshot.moves_by_itself(each):
            found = each
        each = each.parent
    return found
