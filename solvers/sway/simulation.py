"""Simulates bone chains over a motion, and converts the particles' positions to bone rotations."""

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
    """Everything that a sway simulation depends on.

    `motion.world` converts to the solver's metres, in which the character is of human height.
    """

    chains: BoneChains
    motion: Motion
    world: World
    carried_by: Ints
    """(colliders,), the skeleton's bone that carries each, or -1."""
    resets: Bools
    """(frames,), true where the chains are put back in their animated pose."""
    influence: Floats
    """(frames,), the fraction of the simulated rotation that is applied."""
    timing: Timing
    ik: Mapping[int, Floats] = field(default_factory=dict)
    """By bone, the rotation (frames, 3, 3) from its keyed rotation to that in `motion`.

    It comes from IK that is switched off for the sway, or it undoes sway that was flattened into
    the keys. The result includes this rotation, and so replaces it.
    """

    @property
    def bones(self) -> list[int]:
        """The bones that the result rotates: the swaying ones, then the rest of those in `ik`."""
        return list(dict.fromkeys([*self.chains.bones.tolist(), *self.ik]))


def swing(inputs: SwayInputs) -> Task[Floats]:
    """Simulate all frames. Returns the rotation to add to each of `inputs.bones`, in its own space.

    The result is (frames, bones, 3, 3). The simulation starts afresh after each teleport or reset.
    """
    chains, motion, animation = inputs.chains, inputs.motion, _animated_input(inputs)
    goal = animation.goal.swapaxes(1, 2)
    system = _particle_system(inputs)

    positions = animation.goal.copy()
    attachment = motion.to_world([max(chains.attachments[0], 0)])[:, 0]
    for span in teleports.takes(goal[:, len(chains.bones) :].mean(1), attachment, inputs.resets):
        timing = replace(inputs.timing, loop=inputs.timing.loop and span == slice(0, len(goal)))
        if span.start and inputs.resets[span.start - 1]:
            # Start from the animated pose on the last frame of the reset.
            span, timing = slice(span.start - 1, span.stop), replace(timing, pre_roll=0)
        lead_in = _lead_in(inputs, animation, span.start)
        positions[span] = yield from preroll_loop.play(system, animation.at(span), lead_in, timing)
    tips = transformed(np.linalg.inv(motion.world)[:, None], positions.swapaxes(1, 2))
    offsets = _bone_rotations(chains, motion, tips)
    amount = inputs.influence * ~inputs.resets
    if (amount != 1).any():
        offsets = rotations.partly(offsets, amount[:, None])
    by_bone = dict(zip(chains.bones.tolist(), offsets.swapaxes(0, 1), strict=True))
    by_bone |= {bone: ik @ by_bone.get(bone, np.eye(3)) for bone, ik in inputs.ik.items()}
    return np.stack([by_bone[bone] for bone in inputs.bones], 1)


class LiveSway:
    """Simulates in real time, while the user changes the pose. The inputs hold a single frame."""

    def __init__(self, inputs: SwayInputs) -> None:
        self._inputs, self._seconds = inputs, inputs.world.seconds
        animation = _animated_input(inputs)
        self._origin = animation.goal.mean(2)
        lead_in = _lead_in(inputs, animation, 0).shifted(-self._origin)
        self._last = lead_in.at(slice(1))
        self._simulation = ParticleSimulation(
            _particle_system(inputs), self._last.goal[0].astype(REAL), 1
        )
        for frame in range(1, len(lead_in)):
            self._advance(lead_in.at(slice(frame, frame + 1)), 1 / inputs.timing.fps)
            self._simulation.points.velocity *= 0

        # The poses given to `step` already contain sway, so it poses each chain from its parent.
        chains = inputs.chains
        self._root_parents = {
            bone: chains.skeleton.parents[root]
            for root in chains.bones[chains.roots]
            for bone in chains.skeleton.subtree(root)
        }

    def step(self, shown: Floats, seconds: float) -> Floats:
        """Advance by `seconds`, and return rotations (bones, 3, 3) as `simulate` does for a frame.

        `shown` is the rig's current pose, (skeleton's bones, 4, 4) in armature space.
        """
        inputs, first = self._inputs, self._inputs.motion.pose[0].astype(float)
        bones, parents = list(self._root_parents), np.array(list(self._root_parents.values()))
        deltas = shown[parents] @ inverted(first[parents])
        pose = shown.astype(float)
        pose[bones] = np.where(parents[:, None, None] < 0, np.eye(4), deltas) @ first[bones]

        self._seconds = self._seconds + seconds
        motion = replace(inputs.motion, pose=pose[None])
        carriers = inputs.world.carried(0, inputs.carried_by, motion.world[0] @ pose)[None]
        world = replace(inputs.world, carriers=carriers, seconds=self._seconds)
        animation = _animated_input(replace(inputs, motion=motion, world=world))
        self._advance(animation.shifted(-self._origin), seconds)
        positions = self._simulation.points.position.T + self._origin
        tips = transformed(inverted(motion.world), positions)
        offsets = _bone_rotations(inputs.chains, motion, tips[None])[0]
        return offsets if inputs.influence[0] == 1 else rotations.partly(offsets, inputs.influence)

    def _advance(self, now: AnimatedInput, seconds: float) -> None:
        both, self._last = self._last.then(now), now
        self._simulation.fps = 1 / seconds
        self._simulation.advance(both, 1)


def _animated_input(inputs: SwayInputs) -> AnimatedInput:
    """The particles' animated positions and gravity, with the colliders and wind, by frame."""
    chains, motion = inputs.chains, inputs.motion
    goal = transformed(motion.world[:, None], chains.positions(motion.pose.astype(float)))
    lift, gravity = chains.limb_offsets(motion, goal), chains.gravity(motion)
    return inputs.world.track(goal.swapaxes(1, 2), lift, gravity)


def _particle_system(inputs: SwayInputs) -> ParticleSystem:
    chains, world = inputs.chains, inputs.world
    rest = inputs.motion.world[0] @ chains.skeleton.rest
    carriers = world.carried(0, inputs.carried_by, rest)
    return assemble(chains, chains.positions(rest), world, carriers, inputs.carried_by)


def _lead_in(inputs: SwayInputs, animation: AnimatedInput, frame: int) -> AnimatedInput:
    """Frames that hold the chains at `frame`, while the limbs ease to it from their rest pose."""
    chains, amount = inputs.chains, teleports.easing(inputs.timing.fps)
    roots = chains.bones[chains.roots]
    carrying = (above for root in roots for above in chains.skeleton.ancestors(root))
    poses = teleports.from_rest(inputs.motion, frame, carrying, amount)
    held = animation.at(np.full(len(amount), frame))
    return inputs.world.posed(held, frame, inputs.carried_by, poses)


def _bone_rotations(chains: BoneChains, motion: Motion, tips: Floats) -> Floats:
    """The local rotations (frames, bones, 3, 3) that point each bone at its particle.

    `tips` is (frames, particles, 3) in armature space. Each bone starts from where its rotated
    parent has put it, so bone lengths stay exact.
    """
    kinematics, skeleton = ForwardKinematics(motion), chains.skeleton
    offsets = np.empty((len(tips), len(chains.bones), 3, 3))
    swaying = np.zeros(len(skeleton.names), bool)
    swaying[chains.bones] = True
    carrying = {above for bone in chains.bones for above in skeleton.ancestors(bone)}
    for generation in skeleton.generations:
        for bone in generation[~swaying[generation]].tolist():
            if skeleton.parents[bone] in kinematics.pose and bone in carrying:
                kinematics.follow(bone)
        particles = np.flatnonzero(np.isin(chains.bones, generation))
        if bones := chains.bones[particles].tolist():
            axes, scale = (
                np.stack(each, 1) for each in zip(*map(kinematics.follow, bones), strict=True)
            )
            heads = np.stack([kinematics.pose[bone][:, :3, 3] for bone in bones], 1)
            wanted = turned(inverted(axes), tips[:, particles] - heads)
            offsets[:, particles] = rotations.between(chains.tips[particles] * scale, wanted)
            axes = axes @ offsets[:, particles]
            for number, bone in enumerate(bones):
                kinematics.turn(bone, axes[:, number], scale[:, number])
    return offsets
