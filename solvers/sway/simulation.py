"""Simulates strands over a motion, and turns the points back into bone rotations."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, inverted, transformed, turned
from ..particles import preroll_loop, teleports
from ..particles.animated_input import AnimatedInput
from ..particles.preroll_loop import Timing
from ..particles.simulation import REAL, ParticleSimulation, ParticleSystem
from ..particles.world import World
from ..progress import Task
from ..rig.forward_kinematics import ForwardKinematics
from ..rig.skeleton import Motion
from .bone_chains import BoneChains
from .build import assemble


@dataclass(frozen=True)
class SwayInputs:
    """All that a swing depends on. The motion's world matrices lead to the core's metres."""

    strands: BoneChains
    motion: Motion
    world: World
    carried_by: Ints
    """(colliders,): the skeleton's bone that carries each, or -1."""
    resets: Bools
    """(frames,): where the strands are put back in their animated pose."""
    influence: Floats
    """(frames,)."""
    timing: Timing
    ik: Mapping[int, Floats] = field(default_factory=dict)
    """By bone, the rotation (frames, 3, 3) from its own to the one that it has in `motion`.

    That comes from IK that is switched off for the sway, or undoes sway that was flattened into
    its keys. The result takes its place.
    """

    @property
    def bones(self) -> list[int]:
        """Those that the result rotates: the strands', then the others of their IK chains."""
        return list(dict.fromkeys([*self.strands.bones.tolist(), *self.ik]))


def swing(inputs: SwayInputs) -> Task[Floats]:
    """(frames, bones, 3, 3): for each of `inputs.bones`, the rotation to add to its own."""
    strands, motion, track = inputs.strands, inputs.motion, _track(inputs)
    goal = track.goal.swapaxes(1, 2)
    body = _body(inputs)

    positions = track.goal.copy()
    holder = motion.to_world([max(strands.holders[0], 0)])[:, 0]
    for take in teleports.takes(goal[:, len(strands.bones) :].mean(1), holder, inputs.resets):
        timing = replace(inputs.timing, loop=inputs.timing.loop and take == slice(0, len(goal)))
        if take.start and inputs.resets[take.start - 1]:
            # Let go from the animated pose, the frame before.
            take, timing = slice(take.start - 1, take.stop), replace(timing, pre_roll=0)
        lead_in = _lead_in(inputs, track, take.start)
        positions[take] = yield from preroll_loop.play(body, track.at(take), lead_in, timing)
    tips = transformed(np.linalg.inv(motion.world)[:, None], positions.swapaxes(1, 2))
    offsets = _offsets(strands, motion, tips)
    amount = inputs.influence * ~inputs.resets
    if (amount != 1).any():
        offsets = rotations.partly(offsets, amount[:, None])
    by_bone = dict(zip(strands.bones.tolist(), offsets.swapaxes(0, 1), strict=True))
    by_bone |= {bone: ik @ by_bone.get(bone, np.eye(3)) for bone, ik in inputs.ik.items()}
    return np.stack([by_bone[bone] for bone in inputs.bones], 1)


class LiveSway:
    """Strands that swing on a pose as it is being changed. The inputs are of one frame."""

    def __init__(self, inputs: SwayInputs) -> None:
        self._inputs, self._seconds = inputs, inputs.world.seconds
        track = _track(inputs)
        self._origin = track.goal.mean(2)
        lead_in = _lead_in(inputs, track, 0).shifted(-self._origin)
        self._last = lead_in.at(slice(1))
        self._simulation = ParticleSimulation(_body(inputs), self._last.goal[0].astype(REAL), 1)
        for frame in range(1, len(lead_in)):
            self._advance(lead_in.at(slice(frame, frame + 1)), 1 / inputs.timing.fps)
            self._simulation.points.velocity *= 0

        # The poses that arrive have sway in them, so strands are put back by what they hang from.
        strands = inputs.strands
        self._hanging = {
            bone: strands.skeleton.parents[root]
            for root in strands.bones[strands.roots]
            for bone in strands.skeleton.subtree(root)
        }

    def step(self, shown: Floats, seconds: float) -> Floats:
        """(bones, 3, 3), as `swing` gives them, that long after the last. `shown` is the pose."""
        inputs, first = self._inputs, self._inputs.motion.pose[0].astype(float)
        bones, holders = list(self._hanging), np.array(list(self._hanging.values()))
        shifts = shown[holders] @ inverted(first[holders])
        pose = shown.astype(float)
        pose[bones] = np.where(holders[:, None, None] < 0, np.eye(4), shifts) @ first[bones]

        self._seconds = self._seconds + seconds
        motion = replace(inputs.motion, pose=pose[None])
        carriers = inputs.world.carried(0, inputs.carried_by, motion.world[0] @ pose)[None]
        world = replace(inputs.world, carriers=carriers, seconds=self._seconds)
        track = _track(replace(inputs, motion=motion, world=world))
        self._advance(track.shifted(-self._origin), seconds)
        points = self._simulation.points.position.T + self._origin
        tips = transformed(inverted(motion.world), points)
        offsets = _offsets(inputs.strands, motion, tips[None])[0]
        return offsets if inputs.influence[0] == 1 else rotations.partly(offsets, inputs.influence)

    def _advance(self, now: AnimatedInput, seconds: float) -> None:
        both, self._last = self._last.then(now), now
        self._simulation.fps = 1 / seconds
        self._simulation.advance(both, 1)


def _track(inputs: SwayInputs) -> AnimatedInput:
    strands, motion = inputs.strands, inputs.motion
    goal = transformed(motion.world[:, None], strands.shape(motion.pose.astype(float)))
    lift, gravity = strands.lift(motion, goal), strands.gravity(motion)
    return inputs.world.track(goal.swapaxes(1, 2), lift, gravity)


def _body(inputs: SwayInputs) -> ParticleSystem:
    strands, world = inputs.strands, inputs.world
    rest = inputs.motion.world[0] @ strands.skeleton.rest
    carriers = world.carried(0, inputs.carried_by, rest)
    return assemble(strands, strands.shape(rest), world, carriers, inputs.carried_by)


def _lead_in(inputs: SwayInputs, track: AnimatedInput, frame: int) -> AnimatedInput:
    """The frame held, while the limbs that carry no strands come to it from their rest pose."""
    strands, amount = inputs.strands, teleports.easing(inputs.timing.fps)
    roots = strands.bones[strands.roots]
    carrying = (above for root in roots for above in strands.skeleton.ancestors(root))
    poses = teleports.from_rest(inputs.motion, frame, carrying, amount)
    held = track.at(np.full(len(amount), frame))
    return inputs.world.posed(held, frame, inputs.carried_by, poses)


def _offsets(strands: BoneChains, motion: Motion, tips: Floats) -> Floats:
    """Aim each bone from where its parent has put it at its point, so that lengths are exact."""
    posing, skeleton = ForwardKinematics(motion), strands.skeleton
    offsets = np.empty((len(tips), len(strands.bones), 3, 3))
    swaying = np.zeros(len(skeleton.names), bool)
    swaying[strands.bones] = True
    carrying = {above for bone in strands.bones for above in skeleton.ancestors(bone)}
    for generation in skeleton.generations:
        for bone in generation[~swaying[generation]].tolist():
            if skeleton.parents[bone] in posing.pose and bone in carrying:
                posing.follow(bone)
        points = np.flatnonzero(np.isin(strands.bones, generation))
        if bones := strands.bones[points].tolist():
            axes, scale = (
                np.stack(each, 1) for each in zip(*map(posing.follow, bones), strict=True)
            )
            heads = np.stack([posing.pose[bone][:, :3, 3] for bone in bones], 1)
            wanted = turned(inverted(axes), tips[:, points] - heads)
            offsets[:, points] = rotations.between(strands.tips[points] * scale, wanted)
            axes = axes @ offsets[:, points]
            for number, bone in enumerate(bones):
                posing.turn(bone, axes[:, number], scale[:, number])
    return offsets
