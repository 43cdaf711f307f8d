"""Finds the ground under a character, for her hair and clothes to lie on."""

from contextlib import suppress
from dataclasses import replace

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
from ...solvers.particles.world import HUMAN_HEIGHT, World
from ...solvers.progress import Task
from . import mesh_colliders

NARROWEST = 0.4 * HUMAN_HEIGHT
"""A mesh that is shorter than this both ways, in the solver's metres, is a prop."""


def added(
    scene: Scene,
    owner: Object,
    world: World,
    frame_range: FrameRange,
    to_metres: Floats,
    reach: ground.Reach,
) -> Task[World]:
    """The world with the meshes that are under the owner, and within `reach`, as colliders."""
    settings, found = WorldSettings.of(owner), []
    for obj in scene.objects if settings.use_ground and not settings.use_floor else ():
        if is_scenery(obj) and _may_be_under(scene, obj, to_metres, reach):
            with suppress(SakugaError):  # Nobody asked for it, so it must not stop the bake.
                mesh = yield from mesh_colliders.of_object(scene, obj, frame_range, to_metres)
                found.append(ground.within(mesh, reach))
    return replace(world, obstacles=[*world.obstacles, *filter(None, found)])


def is_scenery(obj: Object) -> bool:
    """Whether the object is a rendered mesh that is no part of a character, and no collider yet."""
    return (
        obj.type == "MESH"
        and not (ObjectSettings.stored(obj).is_collider or ClothSettings.stored(obj).enabled)
        and not (properties.is_generated(obj) or objects.rig_of(obj))
        and objects.may_render(obj)
    )


def _may_be_under(scene: Scene, obj: Object, to_metres: Floats, reach: ground.Reach) -> bool:
    """Whether its bounding box is wide enough and, unless it moves, within reach."""
    start = timeline.start(scene)
    box = transformed(
        to_metres @ snapshot.matrix(scene, obj, start), snapshot.box(scene, obj, start)
    )
    if not np.ptp(box[:, :2], axis=0).max() >= NARROWEST:
        return False
    return snapshot.may_move(obj) or reach.meets(box.min(0), box.max(0))
