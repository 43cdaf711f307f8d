"""A clip in the target's own terms, and its laying over the target's present motion."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import numpy as np

from ..control_rig import back_solve
from ..humanoid.reference_pose import ReferencePose
from ..math import filters, rotations
from ..math.arrays import Floats, Ints, X, Z, inverted, times, transformed, turned
from ..rig.skeleton import Motion, Skeleton
from . import floor, pairing, root_motion, transfer
from .pairing import Pairs


@dataclass(frozen=True)
class MotionLayer:
    """All is in the space of each bone's parent."""

    turns: dict[int, Floats]
    """(frames, 3, 3)."""
    places: dict[int, Floats]
    """(frames, 3), of the bones that travel."""

    def at(self, frames: Ints) -> "MotionLayer":
        parts = (self.turns, self.places)
        return MotionLayer(*({bone: each[frames] for bone, each in own.items()} for own in parts))

    def only(self, bones: Collection[int]) -> "MotionLayer":
        parts = (self.turns, self.places)
        return MotionLayer(*({bone: own[bone] for bone in own if bone in bones} for own in parts))


@dataclass(frozen=True)
class RootMotionBones:
    """Which bones take the travel."""

    hips: int
    """The hips, or the nearest bone above that is free to move."""
    path: int | None
    """The bone that travels over the ground: that one, a root, or none to stay in place."""


def converted(
    target: ReferencePose,
    source: ReferencePose,
    pairs: Pairs,
    pose: Floats,
    route: RootMotionBones | None,
    fps: float,
    arm_spread: float,
) -> MotionLayer:
    """The source's poses (frames, bones, 4, 4), in body space, as the target would act them."""
    skeleton = target.skeleton
    turned_by = transfer.turns(target, source, pairs, pose)
    transfer.spread_arms(target, turned_by, arm_spread)
    posed = _standing(skeleton, turned_by)
    if route:
        _travel(target, source, pairs, posed, pose, route, fps)

    def above(bone: int) -> Floats:
        parent = skeleton.parents[bone]
        return target.space if parent < 0 else posed[:, parent]

    # A bone between two that have partners would bend their limb, and so is put to rest.
    turns: dict[int, Floats] = {
        bone: rotations.inverse(above(bone)[..., :3, :3]) @ posed[:, bone, :3, :3]
        for bone in skeleton.carrying(pairs)
        if pairs.keys() & skeleton.carrying([bone])
    }
    moving = [bone for bone in (route.hips, route.path) if bone is not None] if route else []
    places = {bone: transformed(inverted(above(bone)), posed[:, bone, :3, 3]) for bone in moving}
    return MotionLayer(turns, places)


def _travel(
    target: ReferencePose,
    source: ReferencePose,
    pairs: Pairs,
    posed: Floats,
    pose: Floats,
    route: RootMotionBones,
    fps: float,
) -> None:
    """Move the target's poses, in place, to where the source's `pose` goes."""
    skeleton, is_humanoid = target.skeleton, pairing.are_humanoids(target, source)
    if is_humanoid:
        shift, size = root_motion.of_humanoid(target, source, posed, pose), target.at_ease.size
    else:
        carrier = root_motion.carrier(skeleton, pairs) or 0
        shift = root_motion.of_creature(
            target, source, (carrier, pairs[carrier].source), posed, pose
        )
        size = skeleton.size / 2
    if route.path != route.hips:
        path = root_motion.path(shift, size, fps)
        shift = shift - path
        if route.path is not None:
            posed[..., :3, 3][:, skeleton.subtree(route.path)] += path[:, None]
    posed[..., :3, 3][:, skeleton.subtree(route.hips)] += shift[:, None]
    if is_humanoid:
        floor.lift_toes(target, source, posed, pose)


def _standing(skeleton: Skeleton, turns: list[Floats]) -> Floats:
    """(frames, bones, 4, 4): the skeleton turned, with its roots where they rest."""
    pose = np.zeros((len(turns), len(turns[0]), 4, 4))
    pose[..., 3, 3] = 1
    for bone, parent in enumerate(skeleton.parents.tolist()):
        pose[bone, :, :3, :3] = times(turns[bone], skeleton.rest[bone, :3, :3])
        pose[bone, :, :3, 3] = skeleton.heads[bone]
        if parent >= 0:
            offset = skeleton.heads[bone] - skeleton.heads[parent]
            pose[bone, :, :3, 3] = pose[parent, :, :3, 3] + turned(turns[parent], offset)
    return pose.swapaxes(0, 1)


def laid(base: Motion, layer: MotionLayer, weight: Floats) -> dict[int, Floats]:
    """New poses of the layer's bones in their parents' spaces. `weight` is (frames,)."""
    local: dict[int, Floats] = {}
    for bone in sorted(layer.turns.keys() | layer.places.keys()):
        before = base.in_parent(bone)
        own = local[bone] = np.broadcast_to(before, (len(weight), 4, 4)).copy()
        if bone in layer.turns:
            axes, turn = rotations.orthonormal(before), layer.turns[bone]
            if (weight < 1).any():
                turn = axes @ rotations.partly(rotations.inverse(axes) @ turn, weight)
            sizes = rotations.inverse(axes) @ before[:, :3, :3]
            own[:, :3, :3] = times(turn, sizes[0] if len(sizes) == 1 else sizes)
        if bone in layer.places:
            own[:, :3, 3] += (layer.places[bone] - own[:, :3, 3]) * weight[:, None]
    return local


def reposed(motion: Motion, pose: Mapping[int, Floats]) -> Motion:
    """With new poses for some bones, which the others follow. Own transforms are left stale."""
    shifts = enumerate(back_solve.shifts(motion, pose))
    return replace(
        motion, pose=np.stack([shift @ motion.pose[:, bone] for bone, shift in shifts], 1)
    )


def steadied(
    target: ReferencePose, motion: Motion, own_hips: Floats, weight: Floats, fps: float
) -> dict[int, Floats]:
    """The pose of the waist that has the upper body sway with other hips than the motion's.

    `own_hips` (frames, 4, 4) are the hips that the upper body was animated on.
    """
    hips, waist = target.roles["hips"], pairing.waist(target)
    space, undone = target.space[:3, :3], target.skeleton.rest[hips, :3, :3].T
    now, own = (
        space @ rotations.orthonormal(each) @ undone for each in (motion.pose[:, hips], own_hips)
    )
    heading = rotations.about(Z, _heading(now, fps) - _heading(own, fps))
    turn = rotations.partly(space.T @ heading @ own @ rotations.inverse(now) @ space, weight)
    pose = motion.pose[:, waist].astype(float)
    pose[:, :3, :3] = turn @ pose[:, :3, :3]
    return {waist: pose}


def _heading(hips: Floats, fps: float) -> Floats:
    """The way that hips face on the whole, from their turns in body space."""
    angles = np.unwrap(rotations.angle_about(Z, X, turned(hips, X)))
    if np.ptp(angles) < np.radians(45):
        return np.full(len(angles), angles.mean())
    return filters.smoothed(angles, root_motion.STRIDE * fps)
