"""Simulates bone chains over a motion, and converts the particles' positions to bone rotations."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, inverted, transformed
from ..particles import cuts, preroll_loop
from ..particles.animated_input import AnimatedInput
from ..particles.preroll_loop import Timing
from ..particles.simulation import REAL, ParticleSimulation, ParticleSystem
from ..particles.world import World
from ..progress import Task
from ..rig.skeleton import Motion
from ..skin.samples import AnimatedMesh, SkinnedMesh
from . import bone_rotations, floors, garment_colliders, push_out, smoothing
from .bone_chains import BoneChains
from .build import assemble
from .fitted_skin import FittedSkin
from .wearer import Wearer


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

    skin: SkinnedMesh = field(default_factory=SkinnedMesh.empty)
    """The rig's visible meshes, without cloth."""
    cloth: Sequence[AnimatedMesh] = ()
    """The baked cloth that the character wears, in the armature space of `wearer` or `motion`."""
    wearer: Wearer | None = None
    """The character that the rig is a wig or an accessory of."""

    @property
    def bones(self) -> list[int]:
        """The bones that the result rotates: the swaying ones, then the rest of those in `ik`."""
        return list(dict.fromkeys([*self.chains.bones.tolist(), *self.ik]))


def swing(inputs: SwayInputs) -> Task[Floats]:
    """Simulate all frames. Returns the rotation to add to each of `inputs.bones`, in its own space.

    The result is (frames, bones, 3, 3). The simulation starts afresh after each cut or reset.
    """
    given, fps = inputs, inputs.timing.fps
    inputs = _as_worn(inputs) if inputs.wearer else inputs
    motion, shown = inputs.motion.without_holds(fps)
    world = inputs.world.without_holds(fps, inputs.carried_by, motion)
    inputs, skin, system = _assembled(replace(inputs, motion=motion, world=world))
    chains, animation = inputs.chains, _animated_input(inputs)

    pins = animation.goal[:, :, len(chains.bones) :].mean(2)
    attachments = motion.to_world(np.unique(chains.attachments.clip(0)))
    spans = cuts.takes(pins, attachments, inputs.resets)
    takes = list(preroll_loop.split(system, animation, spans, inputs.resets, inputs.timing))
    # Smoothing lets bones into capsules, so it is for those whose skin is pushed out afterwards.
    has_skin = np.isin(chains.anchors, chains.anchors[skin.owners[~chains.is_garment[skin.owners]]])
    smooth = np.flatnonzero(has_skin[: len(chains.bones)])
    rigidity = np.where(chains.setting("keep_shape"), 1, 0.4)[smooth]
    positions = animation.goal.copy()
    for take in takes:
        lead_in = _lead_in(inputs, animation, take.frames.start)
        own = yield from preroll_loop.play(system, animation, lead_in, take)
        goal = animation.goal[take.frames][..., smooth]
        own[..., smooth] = smoothing.smoothed(own[..., smooth], goal, rigidity, fps, take.cycle)
        positions[take.frames] = own
    tips = transformed(np.linalg.inv(motion.world)[:, None], positions.swapaxes(1, 2))
    offsets, swayed = bone_rotations.aimed(chains, motion, tips)
    planes = (
        floors.under(positions.swapaxes(1, 2)[:, : len(chains.bones)], inputs.world)
        if len(skin.swaying)
        else None
    )
    if planes is not None:
        planes = planes @ motion.world
        planes[:, chains.setting("collides")[: len(chains.bones)] == "NONE", 3] = 1e4
    poses = push_out.Poses(motion.pose, swayed, planes)
    for span, cycle, _ in takes if len(skin.swaying) and skin.parts else ():
        frames = range(span.start, span.stop)
        offsets[span] @= yield from push_out.corrections(skin, poses, frames, fps, cycle)

    offsets, inputs = offsets[shown], given
    amount = inputs.influence * ~inputs.resets
    if (amount != 1).any():
        offsets = rotations.partly(offsets, amount[:, None])
    by_bone = dict(zip(inputs.chains.bones.tolist(), offsets.swapaxes(0, 1), strict=True))
    by_bone |= {bone: ik @ by_bone.get(bone, np.eye(3)) for bone, ik in inputs.ik.items()}
    return np.stack([by_bone[bone] for bone in inputs.bones], 1)


class LiveSway:
    """Simulates in real time, while the user changes the pose. The inputs hold a single frame."""

    def __init__(self, inputs: SwayInputs) -> None:
        inputs, _, system = _assembled(replace(inputs, cloth=()))
        self._inputs, self._seconds = inputs, inputs.world.seconds
        animation = _animated_input(inputs)
        self._origin = animation.goal.mean(2)
        lead_in = _lead_in(inputs, animation, 0).shifted(-self._origin)
        self._last = lead_in.at(slice(1))
        self._simulation = ParticleSimulation(system, self._last.goal[0].astype(REAL), 1)
        for frame in range(1, len(lead_in)):
            self._advance(lead_in.at(slice(frame, frame + 1)), 1 / inputs.timing.fps)
            self._simulation.points.velocity *= 0

        # The poses given to `step` already contain sway, so it poses each chain from its parent.
        chains = inputs.chains
        self._root_parents = {
            bone: parent
            for root, parent in zip(chains.bones[chains.roots], chains.root_parents, strict=True)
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
        offsets = bone_rotations.aimed(inputs.chains, motion, tips[None])[0][0]
        return offsets if inputs.influence[0] == 1 else rotations.partly(offsets, inputs.influence)

    def _advance(self, now: AnimatedInput, seconds: float) -> None:
        both, self._last = self._last.then(now), now
        self._simulation.fps = 1 / seconds
        self._simulation.advance(both, 1)


def _as_worn(inputs: SwayInputs) -> SwayInputs:
    """The inputs with the rig and its wearer as one character, whose bones come first."""
    wearer = inputs.wearer
    assert wearer
    count, own = len(wearer.motion.skeleton.names), inputs.world.colliders
    motion = wearer.wearing(inputs.motion)
    colliders = replace(own, ignored_by=np.where(own.ignored_by < 0, -1, own.ignored_by + count))
    world = replace(inputs.world, colliders=colliders)
    return replace(
        inputs,
        chains=replace(inputs.chains, skeleton=motion.skeleton, bones=inputs.chains.bones + count),
        motion=motion,
        world=world.with_colliders(wearer.colliders, motion.to_world(wearer.carried_by)),
        carried_by=np.concatenate(
            [np.where(inputs.carried_by < 0, -1, inputs.carried_by + count), wearer.carried_by]
        ),
        skin=wearer.skin_with(inputs.skin),
    )


def _assembled(inputs: SwayInputs) -> tuple[SwayInputs, FittedSkin, ParticleSystem]:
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


def _animated_input(inputs: SwayInputs) -> AnimatedInput:
    """The particles' animated positions and gravity, with the colliders and wind, by frame."""
    chains, motion = inputs.chains, inputs.motion
    goal = transformed(motion.world[:, None], chains.positions(motion.pose.astype(float)))
    lift, gravity = chains.limb_offsets(motion, goal), chains.gravity(motion)
    return inputs.world.track(goal.swapaxes(1, 2), lift, gravity)


def _lead_in(inputs: SwayInputs, animation: AnimatedInput, frame: int) -> AnimatedInput:
    """Frames that hold the chains at `frame`, while the limbs ease to it from their rest pose."""
    chains, amount = inputs.chains, cuts.easing(inputs.timing.fps)
    roots = chains.bones[chains.roots]
    carrying = (above for root in roots for above in chains.skeleton.ancestors(root))
    poses = cuts.from_rest(inputs.motion, frame, carrying, amount)
    held = animation.at(np.full(len(amount), frame))
    return inputs.world.posed(held, frame, inputs.carried_by, poses)
