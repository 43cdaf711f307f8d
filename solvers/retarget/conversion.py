"""Converts a clip to a motion layer for the target."""

from dataclasses import dataclass

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Z, inverted, times, transformed, turned
from ..rig.skeleton import Skeleton
from . import contacts, floor, helper_bones, pairing, root_motion, transfer
from .blend import MotionLayer
from .contacts.figure import Figure
from .contacts.posed_figure import PosedFigure
from .pairing import Pairs
from .reference_pose import ReferencePose


@dataclass(frozen=True)
class RootMotionBones:
    """The bones of the target that receive the root motion."""

    hips: int
    """The hips, or their nearest ancestor that is free to translate."""
    mover: int | None
    """The bone that travels over the ground: `hips`, a root bone, or None to stay in place."""


@dataclass(frozen=True)
class Conversion:
    """How one source's clip is given to the target."""

    target: ReferencePose
    source: ReferencePose
    pairs: Pairs
    root_bones: RootMotionBones | None
    """Without them there are only rotations."""
    is_free: Bools
    """(target's bones,): those that have no part in any constraint."""
    figures: tuple[Figure, Figure] | None
    """The target's and the source's, if contacts are to be kept."""
    arm_spread: float
    """In radians."""

    def layer(self, source_pose: Floats, fps: float) -> MotionLayer:
        """`source_pose` is (frames, bones, 4, 4), in the source's body space."""
        target, source, pairs = self.target, self.source, self.pairs
        deltas = transfer.delta_rotations(target, source, pairs, source_pose)
        transfer.spread_arms(target, deltas, self.arm_spread)
        pose, skeleton = _pose_in_place(target.skeleton, deltas), target.skeleton
        # An unpaired bone between two paired ones would bend their limb, so it is put at rest.
        turning = {
            bone for bone in skeleton.carrying(pairs) if pairs.keys() & skeleton.carrying([bone])
        }
        moving: set[int] = set()
        offset = self._moved(pose, source_pose, turning, fps) if self.root_bones else None
        if pairing.are_humanoids(target, source):
            bodies = target, source, pairs, pose, source_pose
            turning.update(helper_bones.share_rolls(*bodies, self.is_free))
            moving.update(helper_bones.move_props(*bodies))
        if self.root_bones and offset is not None:
            hips, mover = self.root_bones.hips, self.root_bones.mover
            if mover != hips:
                turning.update(self._take_travel(pose, offset, self.root_bones, moving, fps))
            moving.update([hips] if mover is None else [hips, mover])

        def parent_pose(bone: int) -> Floats:
            parent = skeleton.parents[bone]
            return target.space if parent < 0 else pose[:, parent]

        return MotionLayer(
            {
                bone: rotations.inverse(parent_pose(bone)[..., :3, :3]) @ pose[:, bone, :3, :3]
                for bone in sorted(turning)
            },
            {
                bone: transformed(inverted(parent_pose(bone)), pose[:, bone, :3, 3])
                for bone in moving
            },
        )

    def _moved(self, pose: Floats, source_pose: Floats, turning: set[int], fps: float) -> Floats:
        """Translate the pose, in place, as the source does. Returns the offset of its hips.

        The bones that keep it on the floor are added to `turning`.
        """
        target, source, skeleton = self.target, self.source, self.target.skeleton
        is_humanoid = pairing.are_humanoids(target, source)
        if is_humanoid:
            offset = root_motion.humanoid_offset(target, source, pose, source_pose)
        else:
            hips = root_motion.carrier(skeleton, self.pairs) or 0
            bones = hips, self.pairs[hips].source
            offset = root_motion.creature_offset(target, source, bones, pose, source_pose)
        assert self.root_bones
        carried = skeleton.subtree(self.root_bones.hips)
        pose[..., :3, 3][:, carried] += offset[:, None]
        if is_humanoid:
            turning.update(floor.lift_toes(target, source, pose, source_pose))
        if self.figures:
            level = floor.heights(source, source.gait(source_pose)).mean(1)
            own, other = map(PosedFigure, self.figures, (pose, source_pose))
            lift = contacts.keep(own, other, level, fps)
            turning.update(part.bone for part in self.figures[0].parts)
            above = [bone for bone in carried if self.figures[0].owners[bone] < 0]
            pose[..., 2, 3][:, above] += lift[:, None]
        return offset

    def _take_travel(
        self, pose: Floats, offset: Floats, bones: RootMotionBones, props: set[int], fps: float
    ) -> list[int]:
        """Take the travel off the hips, and give it to any root. Returns the bones that turn."""
        target, skeleton = self.target, self.target.skeleton
        size = target.rest_gait.size if target.legs and self.source.legs else skeleton.size / 2
        path = root_motion.ground_path(offset, size, fps)
        placed = sorted({each for bone in (bones.hips, *props) for each in skeleton.subtree(bone)})
        if bones.mover is None:
            pose[..., :3, 3][:, placed] -= path[:, None]
            return []
        riding = [bone for bone in skeleton.subtree(bones.mover) if bone not in placed]
        pelvis = pairing.pelvis(target) if target.legs else bones.hips
        turn = root_motion.ground_turn(
            pose[:, pelvis, :3, :3] @ skeleton.rest[pelvis, :3, :3].T, offset, size, fps
        )
        if turn.any():
            motion = np.tile(np.eye(4), (len(pose), 1, 1))
            motion[:, :3, :3], pivot = rotations.about(Z, turn), skeleton.heads[bones.mover]
            motion[:, :3, 3] = pivot - turned(motion, pivot)
            pose[:, riding] = motion[:, None] @ pose[:, riding]
        pose[..., :3, 3][:, riding] += path[:, None]
        return [bones.mover, bones.hips] * bool(turn.any())


def _pose_in_place(skeleton: Skeleton, deltas: list[Floats]) -> Floats:
    """Poses (frames, bones, 4, 4) from each bone's delta rotation, with root bones unmoved."""
    pose = np.zeros((len(deltas), len(deltas[0]), 4, 4))
    pose[..., 3, 3] = 1
    for bone, parent in enumerate(skeleton.parents.tolist()):
        pose[bone, :, :3, :3] = times(deltas[bone], skeleton.rest[bone, :3, :3])
        pose[bone, :, :3, 3] = skeleton.heads[bone]
        if parent >= 0:
            offset = skeleton.heads[bone] - skeleton.heads[parent]
            pose[bone, :, :3, 3] = pose[parent, :, :3, 3] + turned(deltas[parent], offset)
    return pose.swapaxes(0, 1)
