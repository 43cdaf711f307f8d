"""The pose that an IK solve reads and changes as it goes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, dot, inverted, turned
from ..rig.forward_kinematics import ForwardKinematics
from ..rig.skeleton import Motion
from . import limits


class WorkingPose:
    """The poses of the bones `ends` and their ancestors, on all frames.

    Indexing by bone gives armature-space matrices (frames, 4, 4). Every change respects the joint
    limits and inherit options, so that Blender can reproduce the pose.
    """

    def __init__(self, motion: Motion, ends: Iterable[int]) -> None:
        self.skeleton = skeleton = motion.skeleton
        self.bones = skeleton.carrying(ends)
        # The other bones' poses are never touched, and so cost no memory.
        pose = np.empty((len(skeleton.names), len(motion.pose), 4, 4)).swapaxes(0, 1)
        pose[:, self.bones] = used = motion.pose[:, self.bones]
        self._motion = replace(motion, pose=pose)
        self._local: dict[int, Floats] = {}
        self._pending: dict[int, Floats] = {}
        """Armature-space rotations relative to the parent that `_local` does not include yet."""
        self.moved: set[int] = set()
        """The bones that have been rotated."""
        self.shifted: set[int] = set()
        self._limited = set(
            np.compress(limits.is_restricted(self.limits(self.bones)), self.bones).tolist()
        )

        x, y, z = (dot(used[..., :3, axis], used[..., :3, axis]) for axis in range(3))
        is_uniform = (np.maximum(np.abs(y - x), np.abs(z - x)) <= 2e-5 * x).all()
        self.is_rigid = bool(is_uniform and skeleton.inherits_rotation[self.bones].all())
        """Whether a bone's descendants rotate rigidly with it, as the solvers assume."""

    def __getitem__(self, bone: int) -> Floats:
        return self._motion.pose[:, bone]

    def own(self, bone: int) -> Floats:
        """(frames, 3, 3): the bone's current local rotation."""
        if bone not in self._local:
            self._local[bone] = rotations.orthonormal(self._motion.rotation(bone))
        if bone in self._pending:
            axes = self.axes(bone)
            self._local[bone] = (
                self._local[bone] @ rotations.inverse(axes) @ self._pending.pop(bone) @ axes
            )
        return self._local[bone]

    def axes(self, bone: int) -> Floats:
        """(frames, 3, 3): the bone's orthonormal axes after its local rotation, before scale.

        They are in armature space, and left-handed under a mirrored parent.
        """
        axes: Floats = self[bone][:, :3, :3] / self._motion.scale[:, bone, None]
        if not self.is_rigid:
            axes = ForwardKinematics(self._motion).follow(bone)[0]
        orthonormal = rotations.orthonormal(axes)
        orthonormal[..., 0] *= np.sign(dot(orthonormal[..., 0], axes[..., 0]))[:, None]
        return orthonormal

    def limits(self, bones: list[int]) -> Floats:
        """(bones, 4, 3): the bones' joint limits."""
        table = self.skeleton.limits
        return np.tile(limits.UNLIMITED, (len(bones), 1, 1)) if table is None else table[bones]

    def is_limited(self, bones: Iterable[int]) -> bool:
        return not self._limited.isdisjoint(bones)

    def rotate(self, bones: Sequence[int], deltas: Floats, offset: Floats | None = None) -> None:
        """Rotate bones by armature-space `deltas` (frames, bones, 3, 3), within their limits.

        Each delta is the bone's whole change, including what it inherits. `offset` (frames, 3)
        translates the first bone.
        """
        wanted = dict(zip(bones, deltas.swapaxes(0, 1), strict=True))
        (self._rotate_rigidly if self.is_rigid else self._rotate_as_inherited)(wanted)
        self.moved.update(bones)
        if offset is not None:
            self.shifted.add(bones[0])
            for bone in set(self.skeleton.subtree(bones[0])).intersection(self.bones):
                self[bone][:, :3, 3] += offset

    def _rotate_rigidly(self, wanted: dict[int, Floats]) -> None:
        # For each bone that moves: its delta rotation, and its head before and after.
        moves: dict[int, tuple[Floats, Floats, Floats]] = {}
        for bone in self.bones:
            above = moves.get(int(self.skeleton.parents[bone]))
            if above is None and bone not in wanted:
                continue
            if bone in self._pending:
                self.own(bone)
            pose = self[bone]
            head = old_head = pose[:, :3, 3].copy()
            delta: Floats = np.eye(3)[None]
            if above:
                delta, head = above[0], above[2] + turned(above[0], old_head - above[1])
            if bone in wanted and bone in self._limited:
                axes = self.axes(bone)
                carried = delta @ axes
                change = self._apply_limited(bone, rotations.inverse(carried) @ wanted[bone] @ axes)
                delta = carried @ change @ rotations.inverse(axes)
            elif bone in wanted:
                self._pending[bone] = wanted[bone] @ rotations.inverse(delta)
                delta = wanted[bone]
            moves[bone] = delta, old_head, head
            pose[:, :3, :3], pose[:, :3, 3] = delta @ pose[:, :3, :3], head

    def _rotate_as_inherited(self, wanted: dict[int, Floats]) -> None:
        after = ForwardKinematics(self._motion)
        for bone in self.bones:
            if bone in wanted:
                axes, scale = after.follow(bone)
                unmoved = ForwardKinematics(self._motion).follow(bone)[0]
                offset = rotations.orthonormal(inverted(axes) @ wanted[bone] @ unmoved)
                after.turn(bone, axes @ self._apply_limited(bone, offset), scale)
            elif self.skeleton.parents[bone] in after.pose:
                after.follow(bone)
        for bone, pose in after.pose.items():
            self._motion.pose[:, bone] = pose

    def _apply_limited(self, bone: int, change: Floats) -> Floats:
        """Apply `change` to the bone's local rotation within its limits. Returns the part
        applied."""
        old = self.own(bone)
        self._local[bone] = old @ change
        if not self.is_limited([bone]):
            return change
        angles = limits.clamped(
            limits.to_angles(self._local[bone]), self.limits([bone])[0], limits.to_angles(old)
        )
        self._local[bone] = limits.from_angles(angles)
        return rotations.inverse(old) @ self._local[bone]
