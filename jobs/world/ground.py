"""Finds the ground under a character, for her hair and clothes to lie on."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import snapshot
from ...bridge.data import objects, timeline
from ...errors import SakugaError
from ...properties import ObjectSettings
from ...properties.cloth import ClothSettings
from ...properties.world import WorldSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, transformed
from ...solvers.particles import ground
from ...solvers.particles.mesh_collider import MeshCollider
from ...solvers.particles.world import World
from ...solvers.progress import Task
from . import mesh_colliders

NARROWEST_MOVING = 0.6
"""A moving mesh that is narrower than this both ways, in the solver's metres, is a prop."""
TILE_HEIGHT = 0.1
"""A still mesh whose top is within this of the top of found ground, and near her, is ground too."""


class _Candidate(NamedTuple):
    obj: Object
    placed: Floats
    """(4, 4), from the object's world to solver space. It includes any instancing."""
    top: float
    may_change: bool


def added(
    scene: Scene,
    owner: Object,
    world: World,
    frame_range: FrameRange,
    to_metres: Floats,
    reach: ground.Reach,
) -> Task[World]:
    """The world with the meshes that are under the owner, and within `reach`, as colliders."""
    settings = WorldSettings.of(owner)
    if settings.use_floor or not settings.use_ground:
        return world
    shown = {obj for layer in scene.view_layers for obj in objects.rendered(layer)}
    scenery = (obj for obj in scene.objects if obj in shown)
    near: list[tuple[_Candidate, MeshCollider, bool]] = []
    for each in list(_candidates(scene, scenery, to_metres, reach)):
        with suppress(SakugaError):  # Nobody asked for it, so it must not stop the bake.
            sampled = replace(
                frame_range, end=frame_range.end if each.may_change else frame_range.start
            )
            mesh = yield from mesh_colliders.of_object(scene, each.obj, sampled, each.placed)
            mesh = replace(mesh, matrices=np.resize(mesh.matrices, (len(frame_range), 4, 4)))
            if part := ground.cropped(mesh, reach):
                near.append((each, part, ground.is_under(part, reach)))
    tops = np.array([each.top for each, _, is_under in near if is_under])
    found = [
        part
        for each, part, is_under in near
        if is_under or (part.is_still and (np.abs(tops - each.top) < TILE_HEIGHT).any())
    ]
    return replace(world, obstacles=[*world.obstacles, *ground.merged(found)])


def is_scenery(obj: Object) -> bool:
    """Whether the object is a mesh or an instance that no character has, and no collider yet."""
    return (
        (obj.type == "MESH" or obj.instance_type == "COLLECTION")
        and not (ObjectSettings.stored(obj).is_collider or ClothSettings.stored(obj).enabled)
        and not (properties.is_generated(obj) or _is_carried(obj))
    )


def _is_carried(obj: Any) -> bool:
    """Whether an armature moves the object: by its skin, as a parent or through a constraint."""
    targets = filter(None, (getattr(each, "target", None) for each in obj.constraints))
    return any(map(objects.rig_of, (obj, *targets))) or bool(obj.parent and _is_carried(obj.parent))


def _candidates(
    scene: Scene, among: Iterable[Any], placed: Floats, reach: ground.Reach
) -> Iterator[_Candidate]:
    """The meshes whose bounding boxes are within reach, and the wide ones that move."""
    start = timeline.start(scene)
    for obj in filter(is_scenery, among):
        matrix = placed @ snapshot.matrix(scene, obj, start)
        if obj.type == "MESH":
            box = transformed(matrix, snapshot.box(scene, obj, start))
            low, high = box.min(0), box.max(0)
            is_wide = (high - low)[:2].max() >= NARROWEST_MOVING
            if is_wide if snapshot.may_move(obj) else reach.touches(low, high):
                yield _Candidate(
                    obj, placed, high[2], snapshot.may_move(obj) or snapshot.may_deform(obj)
                )
        elif obj.instance_collection and not snapshot.may_move(obj):
            matrix[:3, 3] -= matrix[:3, :3] @ np.array(obj.instance_collection.instance_offset)
            inside = (each for each in obj.instance_collection.all_objects if not each.hide_render)
            yield from _candidates(scene, inside, matrix, reach)
