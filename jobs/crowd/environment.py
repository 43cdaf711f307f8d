"""Where a crowd is, and what it meets there: its settings over time, targets, bounds and land."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions, objects
from ...bridge.scene import world_geometry
from ...errors import SakugaError
from ...messages import Message
from ...properties.crowd import WEIGHTS
from ...solvers.crowd import terrain_map
from ...solvers.crowd.flocking_rules import FORESIGHT
from ...solvers.crowd.flow_field import Trail
from ...solvers.crowd.model import Cues, Flock, Track
from ...solvers.crowd.target_rules import PANIC
from ...solvers.crowd.variation import Variation
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, transformed
from ...solvers.progress import Task
from .crowd_space import CrowdSpace

TARGETS = ("goal", "leader", "threat", "hero")
_KEYABLE = (*WEIGHTS, "speed", "trigger")
_LENGTHS = ("radius", "perception", "lane", "threat_range", "hero_room")
_PLAIN = ("field_of_view", "turn_rate", "speed_variety", "lean", "stops")
_OUTWARD = np.array([[-1], [1]])
CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5
"""Of a unit box about the origin."""


@dataclass(frozen=True)
class Environment:
    crowd: Object
    frame_range: FrameRange
    scale: float
    """The crowd object's, by which all its lengths are multiplied."""
    keyed: dict[str, Track]
    targets: dict[str, Track]
    trail: Trail | None
    axes: Floats
    bounds: Floats
    """(2, 3): the least and the most along those axes."""
    land: terrain_map.Land

    @property
    def speed(self) -> Track:
        return self.keyed["speed"] * self.scale

    @property
    def usual_speed(self) -> float:
        """The lowest that it keeps up: a keyed speed passes through any on its way to a halt."""
        speed = self.speed
        held = speed[(np.diff(speed, append=speed[-1]) == 0) & (speed > 0)]
        return float(held.min() if len(held) else speed.max())

    def toward(self, places: Floats) -> Floats | None:
        """The way in which agents at the places (n, 3) are to set off, if there is one."""
        if self.trail and "goal" not in self.targets:
            return self.trail.at(self.trail.nearest(places.T), 3)[1].T
        aim = self.targets.get("goal", self.targets.get("leader"))
        return None if aim is None else aim[0] - places

    def cues(self, traits: Variation, seconds: Floats) -> Cues | None:
        """`seconds` is how long each agent's one-shot lasts."""
        settings = properties.of(self.crowd).crowd
        frames = np.flatnonzero(np.diff(self.keyed["trigger"], prepend=0) > 0)
        if not len(frames):
            return None
        if not seconds.any():
            raise SakugaError(
                "'{}' is triggered but has no one-shot: pick a clip for it", self.crowd.name
            )
        # Others answer each time, and in another order.
        turns = 0.618 * np.arange(len(frames))[:, None]
        starts = frames[:, None] / self.frame_range.fps + settings.trigger_spread * (
            (traits.delay + turns) % 1
        )
        starts[(traits.keenness + turns) % 1 >= settings.trigger_share] = np.inf
        ready: Floats = np.full(len(seconds), -np.inf)
        for own in starts:  # One that is still playing lets a cue go by.
            own[own < ready] = np.inf
            ready = np.where(np.isfinite(own), own + seconds, ready)
        return Cues(starts, seconds)

    def flock(
        self, position: Floats, yaw: Floats, traits: Variation, stroll: float, cues: Cues | None
    ) -> Flock:
        settings = properties.of(self.crowd).crowd
        more: dict[str, Any] = {name: getattr(settings, name) * self.scale for name in _LENGTHS}
        more |= {name: getattr(settings, name) for name in _PLAIN} | self.targets
        return Flock(
            self.crowd.name,
            position,
            yaw,
            traits.temper,
            flies=settings.mode == "AIR",
            speed=self.speed,
            stroll=stroll
            or self.usual_speed
            or max(0.75 * settings.height, 3 * settings.radius) * self.scale,
            centre=self.bounds.mean(0) @ self.axes,
            axes=self.axes,
            half_size=np.ptp(self.bounds, axis=0) / 2,
            weights={name: self.keyed[name] for name in WEIGHTS},
            land=self.land,
            trail=self.trail,
            cues=cues,
            **more,
        )


def read(
    scene: Scene, crowd: Object, frame_range: FrameRange, starts: Floats, count: int
) -> Task[Environment]:
    """`starts` (n, 3) outline where the agents may start."""
    settings, scale = properties.of(crowd).crowd, CrowdSpace.of(crowd).scale
    keyed = yield from _keyed(scene, crowd, frame_range)
    targets, trail = yield from _targets(scene, crowd, frame_range)
    terrain, obstacles = _scenery(scene, crowd, frame_range.start)

    flies, radius = settings.mode == "AIR", settings.radius * scale
    speed = float(keyed["speed"].max()) * scale
    # To gather in, and to turn round in.
    room = 2 * radius * (2 + count ** (1 / (3 if flies else 2))) + 10 * speed / settings.turn_rate
    aims = [targets[name] for name in ("goal", "leader") if name in targets]
    if trail:
        aims, room = [*aims, trail.points.T], room + settings.lane * scale
    axes, bounds = _bounds(crowd, starts, aims, obstacles, room)
    if not settings.use_bounds:
        bounds += _OUTWARD * (room + PANIC * speed * len(frame_range) / frame_range.fps)

    # The land is surveyed only where agents may go, and there is something to survey.
    reach = (
        _box([(bounds.mean(0) + CORNERS * np.ptp(bounds, axis=0)) @ axes]) + _OUTWARD * 4 * radius
    )
    things = _box([starts, *aims, terrain, obstacles]) + _OUTWARD * room
    region = np.array([np.maximum(reach[0], things[0]), np.minimum(reach[1], things[1])])
    foresight = FORESIGHT * speed + radius
    body = terrain_map.AgentShape(
        flies, radius, settings.height * scale, foresight, settings.steepest
    )
    surveyed = terrain_map.survey(terrain, obstacles, region, float(np.median(starts[:, 2])), body)
    return Environment(crowd, frame_range, scale, keyed, targets, trail, axes, bounds, surveyed)


def _targets(
    scene: Scene, crowd: Object, frame_range: FrameRange
) -> Task[tuple[dict[str, Track], Trail | None]]:
    named, trail = {name: obj for name in TARGETS if (obj := present(crowd, name))}, None
    if "leader" in named and named["leader"].type == "CURVE":
        trail = Trail.through(
            *world_geometry.polyline(scene, named.pop("leader"), frame_range.start)
        )
    matrices = yield from pose.sample_objects(scene, list(named.values()), frame_range.frames)
    return dict(zip(named, matrices[..., :3, 3].swapaxes(0, 1), strict=True)), trail


def _bounds(
    crowd: Object, starts: Floats, aims: list[Floats], obstacles: Floats, room: float
) -> tuple[Floats, Floats]:
    """Their axes and their box, grown to take in the aims and the way round what lies between."""
    footing, size = CrowdSpace.of(crowd), properties.of(crowd).crowd.bounds
    held = [starts, transformed(footing.box, CORNERS * footing.stretch * size), *aims]
    if aims and not footing.flies:
        held.append(_in_reach(obstacles, _box(held), room))
    axes = footing.axes.T
    return axes, _box([points @ axes.T for points in held]) + _OUTWARD * room * bool(aims)


def present(crowd: Object, name: str) -> Object | None:
    """The object that a setting names. A setting keeps a deleted object alive, but in no scene."""
    obj = getattr(properties.of(crowd).crowd, name)
    if obj and not objects.in_a_scene(obj):
        raise SakugaError(
            "The {} of '{}' has been deleted: pick another, or none", Message(name), crowd.name
        )
    return obj


def _box(points: list[Floats]) -> Floats:
    columns = np.hstack([each.reshape(-1, 3).T for each in points])
    return np.array([columns.min(1), columns.max(1)])


def _in_reach(triangles: Floats, box: Floats, room: float) -> Floats:
    """The triangles near the box, and those that these lead on to."""
    low, high, count = triangles.min(1)[:, :2], triangles.max(1)[:, :2], 0
    while True:
        near = ((high >= box[0, :2] - room) & (low <= box[1, :2] + room)).all(1)
        if count == (count := np.count_nonzero(near)):
            return triangles[near]
        box = _box([box, triangles[near]])


def _scenery(scene: Scene, crowd: Object, frame: int) -> tuple[Floats, Floats]:
    """The triangles of the terrain, and of the obstacles."""
    settings, ground = properties.of(crowd).crowd, present(crowd, "terrain")
    terrain = world_geometry.triangles(scene, [ground] if ground else [], frame)
    if ground and not len(terrain):
        raise SakugaError("'{}' has no faces: choose another terrain", ground.name)
    # The collection may well hold the whole set, and the cast with it.
    actors = {getattr(settings, name) for name in (*TARGETS, "terrain", "surface")}
    actors |= {each.object for each in (*settings.cast, *settings.promoted)}
    actors |= {each for obj in actors - {None, ground} for each in objects.descendants(obj)}
    things = [
        obj
        for obj in (settings.obstacles.all_objects if settings.obstacles else ())
        if obj not in actors and not properties.is_generated(obj)
        if obj.type in world_geometry.SURFACES or obj.instance_collection
    ]
    return terrain, world_geometry.triangles(scene, things, frame)


def _keyed(scene: Scene, crowd: Object, frame_range: FrameRange) -> Task[dict[str, Track]]:
    settings = properties.of(crowd).crowd
    tracks = {name: np.array([float(getattr(settings, name))]) for name in _KEYABLE}
    animated = [
        name for name in _KEYABLE if actions.is_animated(crowd, settings.path_from_id(name))
    ]

    def cast(temp_scene: TempScene) -> Callable[[int], list[float]]:
        temp_copy = temp_scene.add_copy(crowd)
        temp_copy.modifiers.clear()
        properties.stored(temp_copy).property_unset("crowd")  # Or all that it names would act too.
        return lambda _: [
            getattr(properties.stored(temp_scene.evaluated(temp_copy)).crowd, name)
            for name in animated
        ]

    if animated:
        values = yield from sample_frames(scene, frame_range.frames, "Reading keys", cast)
        tracks |= zip(animated, np.array(values, float).T, strict=True)
    return tracks
