"""Simulates bone chains over a motion, and converts the particles' positions to bone rotations."""

from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Ints, transformed
from ..particles import cuts, preroll_loop
from ..particles.animated_input import AnimatedInput
from ..particles.preroll_loop import Take
from ..particles.simulation import ParticleSystem
from ..progress import Task
from ..rig import held_motion
from ..rig.skeleton import Motion
from . import bone_rotations, floors, garment_colliders, push_out, smoothing
from .bone_chains import BoneChains
from .build import assemble
from .fitted_skin import FittedSkin
from .inputs import SwayInputs, as_worn


def swing(inputs: SwayInputs) -> Task[Floats]:
    """Simulate all frames. Returns the rotation to add to each of `inputs.bones`, in its own space.

    The result is (frames, bones, 3, 3).
    """
    continuous, shown = _continuous(as_worn(inputs) if inputs.wearer else inputs)
    offsets = (yield from _rotations(continuous))[shown]
    amount = inputs.influence * ~inputs.resets
    if (amount != 1).any():
        offsets = rotations.partly(offsets, amount[:, None])
    by_bone = dict(zip(inputs.chains.bones.tolist(), offsets.swapaxes(0, 1), strict=True))
    by_bone |= {bone: ik @ by_bone.get(bone, np.eye(3)) for bone, ik in inputs.ik.items()}
    return np.stack([by_bone[bone] for bone in inputs.bones], 1)


def _continuous(inputs: SwayInputs) -> tuple[SwayInputs, Ints]:
    """The inputs with holds filled in and cuts joined, and the frame that each frame shows."""
    fps, carried_by = inputs.timing.fps, inputs.carried_by
    motion, shown = held_motion.filled(inputs.motion, fps)
    world = inputs.world.without_holds(fps, carried_by, motion)
    world, moves = world.joined_at_cuts(*_anchoring(inputs.chains, motion), carried_by)
    return replace(inputs, motion=motion.placed(moves), world=world), shown


def _anchoring(chains: BoneChains, motion: Motion) -> tuple[Floats, Floats]:
    """The pins' centre and their attachments' matrices, by which cuts are found."""
    pins = motion.to_world(chains.bones[chains.roots])[..., :3, 3]
    return pins.mean(1), motion.to_world(np.unique(chains.attachments.clip(0)))


def _rotations(inputs: SwayInputs) -> Task[Floats]:
    """Simulate the particles, aim the bones at them, and push the bones' skin out of the body."""
    inputs, skin, system = assembled(inputs)
    chains, motion, animation = inputs.chains, inputs.motion, animated_input(inputs)
    spans = cuts.takes(*_anchoring(chains, motion), inputs.resets)
    takes = list(preroll_loop.split(system, animation, spans, inputs.resets, inputs.timing))
    positions = animation.goal.copy()
    for take in takes:
        start = lead_in(inputs, animation, take.frames.start)
        simulated = yield from preroll_loop.play(system, animation, start, take)
        positions[take.frames] = _smoothed(skin, simulated, animation.goal[take.frames], take)

    tips = positions.swapaxes(1, 2)[:, : len(chains.bones)]
    local = transformed(np.linalg.inv(motion.world)[:, None], tips)
    offsets, swayed = bone_rotations.aimed(chains, motion, local)
    if not len(skin.swaying):
        return offsets
    if (planes := floors.under(tips, inputs.world)) is not None:
        planes = planes @ motion.world
        planes[:, chains.setting("collides")[: len(chains.bones)] == "NONE", 3] = floors.FAR
    poses = push_out.Poses(motion.pose, swayed, planes)
    for take in takes if skin.parts or planes is not None else ():
        offsets[take.frames] @= yield from push_out.corrections(skin, poses, take)
    return offsets


def _smoothed(skin: FittedSkin, positions: Floats, goal: Floats, take: Take) -> Floats:
    """The positions without buzz, for chains that have skin and are no garment.

    Smoothing lets bones into capsules, and only skin is pushed out again. A leg is too fast for it.
    """
    chains = skin.chains
    has_skin = np.isin(chains.anchors, chains.anchors[skin.owners[~chains.is_garment[skin.owners]]])
    chosen = np.flatnonzero(has_skin[: len(chains.bones)])
    rigidity = np.where(chains.setting("keep_shape"), 1, 0.4)[chosen]
    positions[..., chosen] = smoothing.smoothed(
        positions[..., chosen], goal[..., chosen], rigidity, take.timing.fps, take.cycle
    )
    return positions


def assembled(inputs: SwayInputs) -> tuple[SwayInputs, FittedSkin, ParticleSystem]:
    """The inputs with the garments' colliders added, and the skin and particles that they give."""
    chains, motion, world, carried_by = (
        inputs.chains,
        inputs.motion,
        inputs.world,
        inputs.carried_by,
    )
    skin = FittedSkin.of(chains, inputs.skin, world.colliders, carried_by, motion, inputs.cloth)
    world, carried_by = garment_colliders.added(world, carried_by, skin, motion)
    system = assemble(chains, motion.world[0], world, carried_by, skin)
    return replace(inputs, world=world, carried_by=carried_by), skin, system


def animated_input(inputs: SwayInputs) -> AnimatedInput:
    """The particles' animated positions and gravity, with the colliders and wind, by frame."""
    chains, motion = inputs.chains, inputs.motion
    goal = transformed(motion.world[:, None], chains.positions(motion.pose.astype(float)))
    lift, gravity = chains.limb_offsets(motion, goal), chains.gravity(motion)
    return inputs.world.track(goal.swapaxes(1, 2), lift, gravity)


def lead_in(inputs: SwayInputs, animation: AnimatedInput, frame: int) -> AnimatedInput:
    """Frames that hold the hips as on `frame`, while the rest of her eases there from rest.

    Hair and skirts so start on the side of each limb on which they were modelled.
    """
    chains, amount = inputs.chains, cuts.easing(inputs.timing.fps)
    skeleton = chains.skeleton
    held_bones = (
        [skeleton.hips[0]] if skeleton.hips else chains.root_parents[chains.root_parents >= 0]
    )
    fixed = {*skeleton.carrying(held_bones), *chains.bones.tolist()}
    poses = cuts.from_rest(inputs.motion, frame, fixed, amount)
    held = animation.at(np.full(len(amount), frame))
    held = replace(held, goal=chains.positions(poses).swapaxes(1, 2))
    return inputs.world.posed(held, frame, inputs.carried_by, poses)
