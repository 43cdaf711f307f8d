"""Simulates the selected crowds together, and stores each one's paths as a cache or as keys."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Context, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import objects
from ...errors import SakugaError
from ...messages import Message, counted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import simulation, starts
from ...solvers.crowd.model import Flock, Traffic
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ..core.runner import Job, Report
from . import instanced_agents
from .character_poses import Sampled
from .crowd_space import CrowdSpace
from .instanced_agents import InstancedAgents
from .object_agents import ObjectAgents

Crowd = InstancedAgents | ObjectAgents


def bake(scene: Scene, objs: Sequence[Object], frame_range: FrameRange) -> Job:
    crowds, flocks = [of(scene, obj) for obj in objs], []
    for crowd in crowds:
        crowd.check(frame_range)
    _check_no_agent_twice(crowds)
    known: Sampled = {}
    for crowd in crowds:
        flock = yield from crowd.prepare(frame_range, known)
        flocks.append(flock)
    traffic = yield from _traffic(scene, crowds, flocks, frame_range)
    flocks = starts.separated(flocks, [crowd.is_scattered for crowd in crowds], traffic)
    paths = yield from simulation.simulate(flocks, len(frame_range), frame_range.fps, traffic)
    yield from instanced_agents.pose(scene, crowds, paths)
    for number, crowd in enumerate(crowds):
        paths[number] = yield from crowd.paths_to_store(paths[number])

    for crowd, own in zip(crowds, paths, strict=True):
        crowd.write(own, frame_range)
        CrowdSettings.stamp(crowd.obj).is_baked = True
    agents = counted(sum(len(each.yaw) for each in flocks), "agent")
    text = Message("Baked {} over {}", agents, counted(len(frame_range), "frame"))
    warning = next(filter(None, (crowd.warning for crowd in crowds)), None)
    return Report(text).with_warnings(warning)


def clear(context: Context) -> Report:
    kept, crowds = [], [of(context.scene, obj) for obj in selected(context)]
    for crowd in crowds:
        kept += crowd.clear()
        CrowdSettings.of(crowd.obj).is_baked = False
    if kept:
        return Report(
            "The action of '{}' has changed since the bake, so its travel stays",
            kept[0],
            warning=True,
        )
    text = Message("Removed the crowd's bake")
    warning = next(filter(None, (crowd.warning for crowd in crowds)), None)
    return Report(text).with_warnings(warning)


def of(scene: Scene, obj: Object) -> Crowd:
    return InstancedAgents(scene, obj) if obj.type == "MESH" else ObjectAgents(scene, obj)


def is_crowd(obj: Object | None) -> bool:
    return bool(obj and CrowdSettings.stored(obj).is_crowd)


def selected(context: Context) -> list[Object]:
    """The selected crowds, or else the active one, in an order that selection does not change."""
    for chosen in (context.selected_objects, [context.active_object]):
        if crowds := [obj for obj in chosen if obj and is_crowd(obj)]:
            return sorted(crowds, key=lambda obj: obj.name)
    return []


def armies(scene: Scene) -> list[Object]:
    """The scene's crowds that are on a side, and can be baked."""
    found = (obj for obj in scene.objects if is_crowd(obj) and CrowdSettings.stored(obj).side)
    return [obj for obj in found if obj.is_editable and objects.may_render(obj)]


def with_enemies(scene: Scene, objs: Sequence[Object]) -> list[Object]:
    """The crowds and, if any is on a side, all the others that are: none can fight alone."""
    fights = any(CrowdSettings.stored(obj).side for obj in objs)
    return sorted({*objs, *(armies(scene) if fights else ())}, key=lambda obj: obj.name)


def _members(crowd: Crowd) -> set[Object]:
    return {role.object for role in crowd.roles} if isinstance(crowd, ObjectAgents) else set()


def _check_no_agent_twice(crowds: Sequence[Crowd]) -> None:
    seen: set[Object] = set()
    for crowd in crowds:
        if twice := seen & _members(crowd):
            name = min(obj.name for obj in twice)
            raise SakugaError("'{}' is in two of the selected crowds: remove it from one", name)
        seen |= _members(crowd)


def _traffic(
    scene: Scene, crowds: Sequence[Crowd], flocks: Sequence[Flock], frame_range: FrameRange
) -> Task[list[Traffic]]:
    """What agents avoid but do not move: heroes, leaders, agents made real, and earlier crowds."""
    found: list[tuple[Floats, Floats | float, bool]] = []
    for crowd, flock in zip(crowds, flocks, strict=True):
        promoted = (each.object for each in CrowdSettings.of(crowd.obj).promoted)
        real = [obj for obj in promoted if obj and objects.in_a_scene(obj)]
        places = (yield from pose.sample_objects(scene, real, frame_range.frames))[..., :3, 3]
        tracks = (track[..., None] for track in (flock.hero, flock.leader) if track is not None)
        solid = [flock.to_world(track).swapaxes(1, 2) for track in tracks]
        found.append((np.concatenate([places, *solid], 1), flock.radius, flock.flies))
    if any(CrowdSettings.of(crowd.obj).avoid_earlier for crowd in crowds):
        for other in _earlier(scene, crowds):
            settings = CrowdSettings.of(other.obj)
            radius = settings.radius * CrowdSpace.of(other.obj).scale * other.widths
            found.append(((yield from other.places(frame_range)), radius, settings.mode == "AIR"))
    near = (
        _within_reach(Traffic(at.swapaxes(1, 2), size, flies), flocks) for at, size, flies in found
    )
    return [each for each in near if each.position.size]


def _earlier(scene: Scene, crowds: Sequence[Crowd]) -> list[Crowd]:
    baking, moving = {crowd.obj for crowd in crowds}, set().union(*map(_members, crowds))
    baked = (obj for obj in scene.objects if CrowdSettings.stored(obj).is_baked)
    others = (obj for obj in baked if obj not in baking and objects.may_render(obj))
    found = (of(scene, obj) for obj in sorted(others, key=lambda obj: obj.name))
    return [other for other in found if not _members(other) & moving]


def _within_reach(traffic: Traffic, flocks: Sequence[Flock]) -> Traffic:
    """Those of the bodies that come near a flock."""
    near = np.zeros(traffic.position.shape[2], bool)
    for flock in flocks:
        own = flock.from_world(traffic.position)
        low, high = own.min(0).T, own.max(0).T
        reach = np.abs(flock.axes.T) @ flock.half_size + flock.perception
        overlaps = (high > flock.centre - reach) & (low < flock.centre + reach)
        near |= overlaps[:, : 3 if flock.flies else 2].all(1)
    return Traffic(traffic.position[..., near], traffic.radii[near], traffic.flies)
