"""Reads a crowd's keyed settings, targets, bounds and terrain into the solver's `Flock`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions
from ...bridge.nodes import modifiers
from ...properties import ObjectSettings
from ...properties.crowd import WEIGHTS, CrowdSettings
from ...solvers.crowd import terrain_map
from ...solvers.crowd.clip_state import Players
from ...solvers.crowd.flocking_rules import FORESIGHT
from ...solvers.crowd.flow_field import Trail
from ...solvers.crowd.model import Flock, Track
from ...solvers.crowd.rasterising import AgentShape
from ...solvers.crowd.states.chart import Chart
from ...solvers.crowd.target_rules import PANIC
from ...solvers.crowd.variation import Variation
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints, transformed
from ...solvers.progress import Task
from .crowd_space import CrowdSpace
from .surroundings import TARGETS, Surroundings, present

_KEYABLE = (*WEIGHTS, "speed", "trigger")
_LENGTHS = ("radius", "perception", "lane", "threat_range", "hero_room")
_PLAIN = ("field_of_view", "turn_rate", "speed_variety", "lean", "stops")
_OUTWARD = np.array([[-1], [1]])
CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5
"""The corners of a unit cube about the origin."""


@dataclass(frozen=True)
class Environment:
    """All that a crowd's simulation needs besides its agents."""

    crowd: Object
    frame_range: FrameRange
    scale: float
    """The crowd object's scale, by which all its lengths are multiplied."""
    keyed: dict[str, Track]
    targets: dict[str, Track]
    trail: Trail | None
    axes: Floats
    bounds: Floats
    """(2, 3): the least and the greatest coordinates along `axes`."""
    land: terrain_map.Land
    surroundings: Surroundings

    @property
    def speed(self) -> Track:
        return self.keyed["speed"] * self.scale

    @property
    def usual_speed(self) -> float:
        """The lowest speed that is held for a while.

        One that is only passed through does not count.
        """
        speed = self.speed
        held = speed[(np.diff(speed, append=speed[-1]) == 0) & (speed > 0)]
        return float(held.min() if len(held) else speed.max())

    def toward(self, places: Floats) -> Floats | None:
        """The direction in which agents at `places` (n, 3) set off; None without a target."""
        if self.trail and "goal" not in self.targets:
            return self.trail.at(self.trail.nearest(places.T), 3)[1].T
        aim = self.targets.get("goal", self.targets.get("leader"))
        return None if aim is None else aim[0] - places

    def players(self, variation: Variation, agents: Ints, size: Floats) -> Players:
        """Those agents, whose strides are `size` times their clips'."""
        settings = CrowdSettings.of(self.crowd)
        first = settings.states[0]
        return Players(
            variation.phase[agents],
            size,
            variation.tempo[agents],
            self.speed[0] * first.speed * first.travels,
            self.usual_speed,
            settings.mode == "AIR",
            settings.in_step,
        )

    def flock(
        self,
        position: Floats,
        yaw: Floats,
        sizes: Floats,
        variation: Variation,
        walking_speed: float,
        chart: Chart,
    ) -> Flock:
        """`sizes` are the agents' radii, as multiples of Body Radius."""
        settings = CrowdSettings.of(self.crowd)
        values: dict[str, Any] = {name: getattr(settings, name) * self.scale for name in _LENGTHS}
        values |= {name: getattr(settings, name) for name in _PLAIN} | self.targets
        usual = float(np.sqrt(np.mean(sizes**2)))
        values |= {"radius": values["radius"] * usual, "sizes": sizes / usual}
        return Flock(
            self.crowd.name,
            position,
            yaw,
            variation.randoms,
            flies=settings.mode == "AIR",
            speed=self.speed,
            walking_speed=walking_speed
            or self.usual_speed
            or max(0.75 * settings.height, 3 * settings.radius) * self.scale,
            centre=self.bounds.mean(0) @ self.axes,
            axes=self.axes,
            half_size=np.ptp(self.bounds, axis=0) / 2,
            weights={name: self.keyed[name] for name in WEIGHTS},
            land=self.land,
            trail=self.trail,
            chart=chart,
            carrier=self.surroundings.carrier,
            **values,
        )


def read(around: Surroundings, starts: Floats, count: int, sizes: Floats) -> Task[Environment]:
    """Read the environment. `starts` (n, 3) enclose where the `count` agents may start.

    `sizes` are the characters' radii, as multiples of Body Radius.
    """
    crowd, frame_range = around.crowd, around.frame_range
    settings, scale = CrowdSettings.of(crowd), CrowdSpace.of(crowd).scale
    keyed = yield from _keyed(around.scene, crowd, frame_range)
    targets, trail = yield from _targets(around)
    terrain, obstacles, moving = yield from around.surfaces()
    if settings.arrangement == "TIERS":  # Its steps are no walls to those who sit on them.
        terrain = terrain[:0]
    at_first = around.triangles([obj for group in moving for obj in group])
    in_the_way = np.concatenate([obstacles, at_first]) if moving else obstacles

    flies, radius = settings.mode == "AIR", settings.radius * scale
    speed = float(keyed["speed"].max()) * scale
    # To gather in, and to turn round in.
    room = 2 * radius * (2 + count ** (1 / (3 if flies else 2))) + 10 * speed / settings.turn_rate
    aims = [targets[name] for name in ("goal", "leader") if name in targets]
    if trail:
        points = trail.points.T if trail.track is None else trail.track.swapaxes(1, 2)
        aims, room = [*aims, points.reshape(-1, 3)], room + settings.lane * scale
    axes, bounds = _bounds(crowd, starts, aims, in_the_way, room)
    if not settings.use_bounds:
        fastest = max(PANIC, *(1.2 * state.speed for state in settings.states))
        bounds += _OUTWARD * (room + fastest * speed * len(frame_range) / frame_range.fps)

    # The land is surveyed only where agents may go, and there is something to survey.
    reach = (
        _box([(bounds.mean(0) + CORNERS * np.ptp(bounds, axis=0)) @ axes]) + _OUTWARD * 4 * radius
    )
    things = _box([starts, *aims, terrain, obstacles]) + _OUTWARD * room
    if moving:  # They may come anywhere.
        things = reach
    region = np.array([np.maximum(reach[0], things[0]), np.minimum(reach[1], things[1])])
    widest, smallest = radius * float(sizes.max()), float(sizes.min() / sizes.max())
    foresight = FORESIGHT * speed + widest
    body = AgentShape(
        flies, widest, settings.height * scale, foresight, settings.steepest, smallest
    )
    level = float(np.median(starts[:, 2]))
    surveyed = terrain_map.survey(terrain, obstacles, region, level, body, has_moving=bool(moving))
    if moving:
        surveyed = yield from around.with_moving(surveyed, moving, region, level, body)
    return Environment(
        crowd, frame_range, scale, keyed, targets, trail, axes, bounds, surveyed, around
    )


def _targets(around: Surroundings) -> Task[tuple[dict[str, Track], Trail | None]]:
    named, trail = {name: obj for name in TARGETS if (obj := present(around.crowd, name))}, None
    if "leader" in named and named["leader"].type == "CURVE":
        trail = yield from around.trail(named.pop("leader"))
    objs = list(named.values())
    matrices = yield from pose.sample_objects(around.scene, objs, around.frame_range.frames)
    tracks = around.relative(matrices[..., :3, 3]).swapaxes(0, 1)
    return dict(zip(named, tracks, strict=True)), trail


def _bounds(
    crowd: Object, starts: Floats, aims: list[Floats], obstacles: Floats, room: float
) -> tuple[Floats, Floats]:
    """The bounds' axes and box, grown to include the targets and the way around obstacles."""
    space, size = CrowdSpace.of(crowd), CrowdSettings.of(crowd).bounds
    held = [starts, transformed(space.box, CORNERS * space.stretch * size), *aims]
    if aims and not space.flies:
        held.append(_in_reach(obstacles, _box(held), room))
    axes = space.axes.T
    return axes, _box([points @ axes.T for points in held]) + _OUTWARD * room * bool(aims)


def _box(points: list[Floats]) -> Floats:
    columns = np.hstack([each.reshape(-1, 3).T for each in points])
    return np.array([columns.min(1), columns.max(1)])


def _in_reach(triangles: Floats, box: Floats, room: float) -> Floats:
    """The triangles within `room` of the box, and those within `room` of these, and so on."""
    low, high, count = triangles.min(1)[:, :2], triangles.max(1)[:, :2], 0
    while True:
        near = ((high >= box[0, :2] - room) & (low <= box[1, :2] + room)).all(1)
        if count == (count := np.count_nonzero(near)):
            return triangles[near]
        box = _box([box, triangles[near]])


def _keyed(scene: Scene, crowd: Object, frame_range: FrameRange) -> Task[dict[str, Track]]:
    settings = CrowdSettings.of(crowd)
    tracks = {name: np.array([float(getattr(settings, name))]) for name in _KEYABLE}
    animated = [
        name for name in _KEYABLE if actions.is_animated(crowd, settings.path_from_id(name))
    ]

    def setup(temp_scene: TempScene) -> Callable[[int], list[float]]:
        temp_copy = temp_scene.add_copy(crowd)
        modifiers.remove(temp_copy, temp_copy.modifiers)
        ObjectSettings.stored(temp_copy).property_unset(
            "crowd"
        )  # Or all that it names would act too.
        return lambda _: [
            getattr(CrowdSettings.stored(temp_scene.evaluated(temp_copy)), name)
            for name in animated
        ]

    if animated:
        values = yield from sample_frames(scene, frame_range.frames, "Reading keys", setup)
        tracks |= zip(animated, np.array(values, float).T, strict=True)
    return tracks
