"""Gathers all that a rig's chains collide with, and puts it in the solver's space."""

from dataclasses import replace
from enum import Flag
from math import isclose

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose, sway_layer
from ...bridge.data import objects
from ...messages import Message
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import mean_scale
from ...solvers.particles.ground import Reach
from ...solvers.particles.replicas import SHORTEST_SPLIT
from ...solvers.particles.world import to_metres
from ...solvers.progress import Progress, Task
from ...solvers.rig.skeleton import Motion
from ...solvers.skin.samples import SkinnedMesh
from ...solvers.sway.bone_chains import BoneChains
from ...solvers.sway.inputs import SwayInputs, as_worn
from ..world import environment, ground
from . import skin


class Meshes(Flag):
    """Which of the character's meshes are read."""

    NONE = 0
    """For a quick preview."""
    SKIN = 1
    """For a clip other than the shot, which the cloth was not baked for."""
    CLOTH = 2
    ALL = SKIN | CLOTH


def is_long(frame_range: FrameRange) -> bool:
    return len(frame_range) >= SHORTEST_SPLIT * frame_range.fps


def read(
    scene: Scene,
    rig: Object,
    frame_range: FrameRange,
    chains: BoneChains,
    motion: Motion,
    meshes: Meshes,
    rounds_size: bool | None,
    is_draft: bool,
) -> Task[SwayInputs]:
    """The inputs for `motion`, at full influence and with no resets.

    `rounds_size` keeps the rounding errors of one frame's pose from rescaling all the others, which
    would make every edit repeat the whole bake. By default it is on for a long range. A draft takes
    the size that the bake had, so that its frames can be compared with the bake's.
    """
    pose.checked(rig.name, motion.world)
    wearer = yield from skin.wearer(scene, rig, frame_range)
    if wearer:
        size, holder = wearer.motion.skeleton.size, wearer.motion.to_world([max(wearer.bone, 0)])
    else:
        size, holder = chains.skeleton.size, motion.to_world(chains.bones[chains.roots[:1]])
    scale = float(np.median(mean_scale(holder)))
    if is_long(frame_range) if rounds_size is None else rounds_size:
        scale = float(f"{scale:.5g}")
    if is_draft and isclose(baked := sway_layer.baked_scale(rig), scale, rel_tol=1e-4):
        scale = baked
    metres = to_metres(size * scale)
    own = objects.meshes_of(rig, scene, hidden_too=True)
    world, carried_by = yield from environment.sample(scene, rig, frame_range, metres, motion, own)
    yield Progress(Message("Reading objects"), 0, 1)
    mesh = (yield from skin.at_rest(scene, rig, chains.skeleton)) if meshes else SkinnedMesh.empty()
    yield Progress(Message("Reading objects"), 0, 1)
    motion = motion.placed(metres)
    inputs = SwayInputs(
        chains,
        motion,
        world,
        carried_by,
        np.zeros(len(frame_range), bool),
        np.ones(len(frame_range)),
        environment.timing(rig, frame_range),
        skin=mesh,
        wearer=replace(wearer, motion=wearer.motion.placed(metres)) if wearer else None,
        is_draft=is_draft,
        scale=scale,
    )
    whole = as_worn(inputs) if wearer else inputs
    reach = Reach(*chains.pins_and_lengths(motion), whole.world.legs(whole.carried_by))
    world = yield from ground.added(scene, rig, world, frame_range, metres, reach)
    cloth = []
    if Meshes.CLOTH in meshes and whole.chains.meets_garments.any():
        dressed, _ = (wearer and skin.wearer_of(rig)) or (rig, "")
        cloth = yield from skin.baked_cloth(
            scene, dressed, [chains.skeleton.names[bone] for bone in chains.bones], frame_range
        )
    return replace(inputs, world=world, cloth=cloth)
