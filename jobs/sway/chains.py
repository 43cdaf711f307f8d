"""Decides which of a rig's bones sway, and which preset each gets."""

import numpy as np
from bpy.types import Object

from ...bridge.data import objects
from ...bridge.scene import skin
from ...solvers.math.arrays import Bools, Floats, length
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway import detect_by_name, sleeves
from ...solvers.sway.authored import AuthoredPhysics


def guessed(rig: Object, skeleton: Skeleton, points: Floats, weights: Floats) -> dict[int, str]:
    """The preset for each swaying bone, by names and shape.

    `points` and `weights` are the skin's.
    """
    weighted = weights.sum(0) > 0
    found = detect_by_name.find(skeleton, weighted)
    moves = _moves_something(rig, skeleton, weighted)
    tips = {bone for bone in found if not (moves[bone] or skeleton.children[bone])}
    sleeve_bones = [bone for bone, kind in found.items() if kind == "SLEEVE"]
    left_out = (
        tips
        | _ik_targets(rig, skeleton)
        | sleeves.round_the_arm(skeleton, sleeve_bones, points, weights)
    )
    found = {bone: kind for bone, kind in found.items() if bone not in left_out}
    cuffs = sleeves.along_the_arm(skeleton, [bone for bone in sleeve_bones if bone in found])
    return found | dict.fromkeys(cuffs, "CUFF")


def authored(
    rig: Object, skeleton: Skeleton, weights: Floats, physics: AuthoredPhysics
) -> dict[int, str]:
    """The preset for each of the author's bones, without IK targets and bones that move nothing."""
    weighted = weights.sum(0) > 0
    moves = _moves_something(rig, skeleton, weighted)
    bones = {bone for bone in physics.bones if moves[bone]} - _ik_targets(rig, skeleton)
    if physics.format == "VRM":
        # Version 0.x swings all that is below a listed bone, which may only gather the chains.
        spans = length(skeleton.tips - skeleton.heads) / skeleton.size
        for bone in sorted(bones):
            if spans[bone] < 1e-3 or detect_by_name.is_hub(skeleton, bone, bones):
                bones.remove(bone)
    return detect_by_name.classify(skeleton, bones, weighted)


def _moves_something(rig: Object, skeleton: Skeleton, weighted: Bools) -> Bools:
    """Whether the bone, or one below it, moves a mesh or is read by another bone's constraint."""
    if not weighted.any():  # Without a mesh, only its name marks a bone as a tip.
        return ~np.array(
            [detect_by_name.is_end(skeleton, bone, weighted) for bone in range(len(weighted))]
        )
    meshes = (obj for obj in objects.descendants(rig) if obj.type == "MESH")
    followed = {skin.carrying_bone(obj, rig) for obj in meshes if objects.may_render(obj)}
    followed |= {
        getattr(each, "subtarget", "")
        for bone in objects.pose_bones(rig)
        for each in bone.constraints
        if getattr(each, "target", None) == rig
    }
    moves = weighted | np.isin(skeleton.names, list(followed))
    for bone in reversed(range(len(moves))):
        moves[bone] |= moves[skeleton.children[bone]].any()
    return moves


def _ik_targets(rig: Object, skeleton: Skeleton) -> set[int]:
    stacks = (each for bone in objects.pose_bones(rig) for each in bone.constraints)
    targets = {each.subtarget for each in stacks if each.type == "IK" and each.target == rig}
    return {bone for bone, name in enumerate(skeleton.names) if name in targets}
