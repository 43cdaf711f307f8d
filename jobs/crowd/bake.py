"""Simulates crowds together: into a cache for instances, and into keys for objects."""

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge import cache, objects, pose
from ...errors import SakugaError, check_size
from ...solvers.arrays import Floats, mean_scale, unit
from ...solvers.boids import flight
from ...solvers.boids.agents import Flock
from ...solvers.progress import Task
from ...solvers.timing import Shot
from ..runner import Job, Report, counted
from .instances import Instances
from .members import Members


def bake(context: Context, shot: Shot) -> Job:
    scene, crowds, flocks = context.scene, _crowds(context), []
    for crowd in crowds:
        position, yaw = yield from crowd.start(shot)
        points, name = len(yaw) * len(shot), f"'{crowd.obj.name}'"
        check_size(name, points, cache.MOST_POINTS, "cached points", "shorten the range")
        flocks.append((yield from _flock(scene, crowd.obj, position, yaw, shot)))
    paths = yield from flight.simulate(flocks, len(shot), shot.fps)

    for crowd, own in zip(crowds, paths, strict=True):
        crowd.write(own, shot)
        properties.stamp(crowd.obj).crowd.is_baked = True
    agents = counted(sum(len(each.yaw) for each in flocks), "agent")
    return Report(f"Baked {agents} over {counted(len(shot), 'frame')}")


def clear(context: Context) -> Report:
    kept = []
    for crowd in _crowds(context):
        kept += crowd.clear()
        properties.of(crowd.obj).crowd.is_baked = False
    if kept:
        return Report(
            f"The action of '{kept[0]}' has changed since the bake, so its travel stays", True
        )
    return Report("Removed the crowd's bake")


def _crowds(context: Context) -> list[Instances | Members]:
    return [
        (Instances if obj.type == "MESH" else Members)(context.scene, obj)
        for obj in selected(context)
    ]


def selected(context: Context) -> list[Object]:
    """The selected crowds, or else the active one, in an order that selection does not change."""
    for chosen in (context.selected_objects, [context.active_object]):
        if crowds := [obj for obj in chosen if obj and properties.stored(obj).crowd.is_crowd]:
            return sorted(crowds, key=lambda obj: obj.name)
    return []


def _flock(scene: Scene, crowd: Object, position: Floats, yaw: Floats, shot: Shot) -> Task[Flock]:
    settings, matrix = properties.of(crowd).crowd, pose.world_matrix(crowd)
    scale, axes = float(mean_scale(matrix)), unit(matrix[:3, :3].T)
    goal = None
    corners = np.array([[-0.5], [0.5]]) * settings.bounds * np.linalg.norm(matrix[:3, :3], axis=0)
    held = [corners, (position - matrix[:3, 3]) @ axes.T]
    if settings.goal:
        if not objects.in_a_scene(settings.goal):
            raise SakugaError(f"The goal of '{crowd.name}' has been deleted: pick another, or none")
        goal = (yield from pose.sample_objects(scene, [settings.goal], shot.frames))[:, 0, :3, 3]
        room = 2 * scale * (settings.radius * np.sqrt(len(yaw)) + settings.speed)
        held += [(goal - matrix[:3, 3]) @ axes.T + side for side in (-room, room)]
    low, high = np.concatenate(held).min(0), np.concatenate(held).max(0)
    plain = ("field_of_view", "turn_rate", "separation", "alignment", "cohesion", "wander", "seed")
    return Flock(
        position,
        yaw,
        flies=settings.mode == "AIR",
        centre=matrix[:3, 3] + (low + high) / 2 @ axes,
        axes=axes,
        half_size=(high - low) / 2,
        goal=goal,
        **{name: getattr(settings, name) * scale for name in ("radius", "speed", "perception")},
        **{name: getattr(settings, name) for name in plain},
    )
