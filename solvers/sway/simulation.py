"""Simulates bone chains over a motion, and converts the particles' positions to bone rotations."""

from collections.abc import Callable
from dataclasses import astuple, replace
from functools import partial

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, Ints, transformed
from ..memo import Memo
from ..particles import cuts, draft, ground, preroll_loop, replicas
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


def swing(inputs: SwayInputs, memo: Memo | None = None) -> Task[Floats]:
    """Simulate all frames, and return the rotations as they are `applied`."""
    return applied(inputs, (yield from simulated(inputs, memo or Memo())))


def simulated(inputs: SwayInputs, memo: Memo) -> Task[Floats]:
    """The rotations (frames, swaying bones, 3, 3) at full influence, in each bone's own space.

    `memo` spares the work that an earlier call with it has done, and does not change the result.
    """
    continuous, shown = _continuous(as_worn(inputs) if inputs.wearer else inputs)
    return (yield from _rotations(continuous, memo))[shown]


def applied(inputs: SwayInputs, offsets: Floats) -> Floats:
    """The rotations to add to `inputs.bones`: the `simulated` ones, with influence and IK."""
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


def _rotations(inputs: SwayInputs, memo: Memo) -> Task[Floats]:
    """Simulate the particles, aim the bones at them, and push the bones' skin out of the body."""
    inputs = _level_ground_as_planes(inputs)
    memo = _for_skin(memo, inputs)
    inputs, skin, replicated = assembled(inputs, memo)
    system = replicated(1)
    simulate = None
    if inputs.is_draft:
        simulate = partial(draft.simulate, system)
    elif not system.obstacles:
        simulate = partial(replicas.simulate, replicated, memo.given(system))
    chains, motion, animation = inputs.chains, inputs.motion, animated_input(inputs)
    spans = cuts.takes(*_anchoring(chains, motion), inputs.resets)
    takes = list(preroll_loop.split(system, animation, spans, inputs.resets, inputs.timing))
    positions = animation.goal.copy()
    for take in takes:
        if inputs.earlier is not None and take.frames.start == 0:
            own, state = animation.at(take.frames), _earlier_state(inputs, inputs.earlier)
            played = yield from draft.simulate(system, own, take.timing.fps, 0, state)
        else:
            start = lead_in(inputs, animation, take.frames.start)
            played = yield from preroll_loop.play(system, animation, start, take, simulate)
        positions[take.frames] = _smoothed(skin, played, animation.goal[take.frames], take)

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
        offsets[take.frames] @= yield from push_out.corrections(skin, poses, take, memo)
    return offsets


def _earlier_state(inputs: SwayInputs, earlier: Floats) -> Floats:
    """The positions and velocities (2, 3, n) in the earlier bake, relative to the goal's."""
    first, second = bone_rotations.displacements(inputs.chains, inputs.motion.at(slice(2)), earlier)
    return np.array([first, (second - first) * inputs.timing.fps])


def _for_skin(memo: Memo, inputs: SwayInputs) -> Memo:
    """The memo for all that the fitted skin depends on. Only cloth is fitted in a pose."""
    cloth = (inputs.cloth, inputs.motion.pose) if inputs.cloth else None
    layout = astuple(inputs.chains), inputs.world.colliders, inputs.carried_by
    return memo.given(layout, inputs.skin, cloth)


def _level_ground_as_planes(inputs: SwayInputs) -> SwayInputs:
    """The inputs with a plane, which is much quicker, for flat ground that has no edge in reach."""
    world, carried_by = inputs.world, inputs.carried_by
    for mesh in (each for each in world.obstacles if each.is_level_ground):
        height = ground.level_under(mesh, *inputs.chains.pins_and_lengths(inputs.motion))
        if height is not None:
            others = [each for each in world.obstacles if each is not mesh]
            world = replace(world, obstacles=others).with_floor(height)
            carried_by = np.append(carried_by, -1)
    return replace(inputs, world=world, carried_by=carried_by)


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


def assembled(
    inputs: SwayInputs, memo: Memo
) -> tuple[SwayInputs, FittedSkin, Callable[[int], ParticleSystem]]:
    """The inputs with the garments' colliders added, and the skin and particles that they give.

    `memo` is for this skin alone.
    """
    chains, motion, world, carried_by = (
        inputs.chains,
        inputs.motion,
        inputs.world,
        inputs.carried_by,
    )
    skin = memo.recalled(
        lambda: FittedSkin.of(
            chains, inputs.skin, world.colliders, carried_by, motion, inputs.cloth
        )
    )
    world, carried_by = garment_colliders.added(world, carried_by, skin, motion)
    replicated = assemble(chains, motion.world[0], world, carried_by, skin)
    return replace(inputs, world=world, carried_by=carried_by), skin, replicated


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
