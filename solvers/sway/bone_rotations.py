"""Converts between the particles' positions and the rotations of the swaying bones."""

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, transformed, turned
from ..rig.forward_kinematics import ForwardKinematics
from ..rig.skeleton import Motion
from .bone_chains import BoneChains


def aimed(chains: BoneChains, motion: Motion, tips: Floats) -> tuple[Floats, Floats]:
    """The local rotations (frames, bones, 3, 3) that point each bone at its particle, and the
    poses (frames, bones, 4, 4) that they give.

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
    return offsets, np.stack([kinematics.pose[bone] for bone in chains.bones.tolist()], 1)


def displacements(chains: BoneChains, motion: Motion, offsets: Floats) -> Floats:
    """How far local rotations (frames, bones, 3, 3) move the particles, as (frames, 3, particles).

    It is the inverse of `aimed` for bones that start at their parents' tips and turn with them.
    """
    axes = motion.to_world(chains.bones)[..., :3, :3]
    turns = np.tile(np.eye(3), (len(offsets), len(chains.parents), 1, 1))
    turns[:, : len(chains.bones)] = axes @ offsets @ inverted(axes)
    goal = transformed(motion.world[:, None], chains.positions(motion.pose))
    spans, positions = goal - goal[:, chains.parents], goal.copy()
    for particle, parent in enumerate(chains.parents[: len(chains.bones)].tolist()):
        turns[:, particle] = turns[:, parent] @ turns[:, particle]
        positions[:, particle] = positions[:, parent] + turned(
            turns[:, particle], spans[:, particle]
        )
    return (positions - goal).swapaxes(1, 2)
