"""The bones that a solve concerns, as it has left them so far."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, dot, inverted, transformed, turned
from ..rig.forward_kinematics import ForwardKinematics
from ..rig.skeleton import Motion
from . import limits


class WorkingPose:
    """Some bones and their ancestors. They only ever take poses that Blender could give them."""

    def __init__(self, motion: Motion, ends: Iterable[int]) -> None:
        self.skeleton = skeleton = motion.skeleton
        self.bones = skeleton.carrying(ends)
        # The other bones' poses are never touched, and so cost no memory.
        pose = np.empty((len(skeleton.names), len(motion.pose), 4, 4)).swapaxes(0, 1)
        pose[:, self.bones] = used = motion.pose[:, self.bones]
        self._motion = replace(motion, pose=pose)
        self._own: dict[int, Floats] = {}
        self._owed: dict[int, Floats] = {}
        """Turns against a bone's parent, in armature space, not yet in its own rotation."""
        self.moved: set[int] = set()
        self.shifted: set[int] = set()
        self._limited = set(
            np.compress(limits.restrict(self.limits(self.bones)), self.bones).tolist()
        )

        x, y, z = (dot(used[..., :3, axis], used[..., :3, axis]) for axis in range(3))
        is_even = (np.maximum(np.abs(y - x), np.abs(z - x)) <= 2e-5 * x).all()
        self.is_rigid = bool(is_even and skeleton.inherits_rotation[self.bones].all())
        """Whether a turn carries all below it along unchanged, which is what the solvers assume."""

    def __getitem__(self, bone: int) -> Floats:
        return self._motion.pose[:, bone]

    def place(self, bone: int, point: Floats) -> Floats:
        """(frames, 3): where a point of the bone's own space is."""
        return transformed(self[bone], point)

    def own(self, bone: int) -> Floats:
        """(frames, 3, 3): the bone's own rotation."""
        if bone not in self._own:
            self._own[bone] = rotations.orthonormal(self._motion.rotation(bone))
        if bone in self._owed:
            axes = self.axes(bone)
            self._own[bone] = (
                self._own[bone] @ rotations.inverse(axes) @ self._owed.pop(bone) @ axes
            )
        return self._own[bone]

    def axes(self, bone: int) -> Floats:
        """(frames, 3, 3): the square axes that the bone's own rotation ends in, mirrored or not."""
        axes: Floats = self[bone][:, :3, :3] / self._motion.scale[:, bone, None]
        if not self.is_rigid:
            axes = ForwardKinematics(self._motion).follow(bone)[0]
        square = rotations.orthonormal(axes)
        square[..., 0] *= np.sign(dot(square[..., 0], axes[..., 0]))[:, None]
        return square

    def limits(self, bones: list[int]) -> Floats:
        table = self.skeleton.limits
        return np.tile(limits.NONE, (len(bones), 1, 1)) if table is None else table[bones]

    def is_limited(self, bones: Iterable[int]) -> bool:
        return not self._limited.isdisjoint(bones)

    def turn(self, bones: Sequence[int], turns: Floats, shift: Floats | None = None) -> None:
        """Turn bones by (frames, bones, 3, 3) in armature space, as far as their limits allow.

        `shift` (frames, 3) moves the first of them.
        """
        wanted = dict(zip(bones, turns.swapaxes(0, 1), strict=True))
        (self._turn_rigidly if self.is_rigid else self._turn_as_inherited)(wanted)
        self.moved.update(bones)
        if shift is not None:
            self.shifted.add(bones[0])
            for bone in set(self.skeleton.subtree(bones[0])).intersection(self.bones):
                self[bone][:, :3, 3] += shift

    def _turn_rigidly(self, wanted: dict[int, Floats]) -> None:
        # For each bone that moves: its turn, and its head before and after.
        moves: dict[int, tuple[Floats, Floats, Floats]] = {}
        for bone in self.bones:
            above = moves.get(int(self.skeleton.parents[bone]))
            if above is None and bone not in wanted:
                continue
            if bone in self._owed:
                self.own(bone)
            pose = self[bone]
            head = was = pose[:, :3, 3].copy()
            turn: Floats = np.eye(3)[None]
            if above:
                turn, head = above[0], above[2] + turned(above[0], was - above[1])
            if bone in wanted and bone in self._limited:
                axes = self.axes(bone)
                carried = turn @ axes
                change = self._allowed(bone, rotations.inverse(carried) @ wanted[bone] @ axes)
                turn = carried @ change @ rotations.inverse(axes)
            elif bone in wanted:
                self._owed[bone] = wanted[bone] @ rotations.inverse(turn)
                turn = wanted[bone]
            moves[bone] = turn, was, head
            pose[:, :3, :3], pose[:, :3, 3] = turn @ pose[:, :3, :3], head

    def _turn_as_inherited(self, wanted: dict[int, Floats]) -> None:
        after = ForwardKinematics(self._motion)
        for bone in self.bones:
            if bone in wanted:
                axes, scale = after.follow(bone)
                unmoved = ForwardKinematics(self._motion).follow(bone)[0]
                offset = rotations.orthonormal(inverted(axes) @ wanted[bone] @ unmoved)
                after.turn(bone, axes @ self._allowed(bone, offset), scale)
            elif self.skeleton.parents[bone] in after.pose:
                after.follow(bone)
        for bone, pose in after.pose.items():
            self._motion.pose[:, bone] = pose

    def _allowed(self, bone: int, offset: Floats) -> Floats:
        """What the limits leave of a change to the bone's own rotation, which is then made."""
        old = self.own(bone)
        self._own[bone] = old @ offset
        if not self.is_limited([bone]):
            return offset
        angles = limits.clamped(
            limits.to_angles(self._own[bone]), self.limits([bone])[0], limits.to_angles(old)
        )
        self._own[bone] = limits.from_angles(angles)
        return rotations.inverse(old) @ self._own[bone]
