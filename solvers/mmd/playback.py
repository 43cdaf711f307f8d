"""Plays a .vmd file's keys on the standard skeleton, with its leg and toe IK."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import TypeVar

import numpy as np

from ..ik import hinges
from ..math import rotations
from ..math.arrays import Bools, Floats, X, dot, length, turned
from ..retarget.role_motion import STILL, Joint, JointPose, RoleMotion, is_turned
from . import standard_skin, vmd
from .standard_skeleton import BONES, BOTH_EYES, EYES, LEFT_EYE, RIGHT_EYE, SIDES, standard_name
from .vmd import BoneKeys, Vmd

BENT_KNEE = np.radians(20)
T = TypeVar("T")


def motion(file: Vmd) -> RoleMotion:
    """The keys of other bones, such as a model's own hair and sleeves, are left out."""
    bones = _by_standard_name({name: keys for name, keys in file.bones.items() if _is_used(keys)})
    body, eyes = ({name: bones[name] for name in bones.keys() & each} for each in (BONES, EYES))
    used = [keys for keys in file.morphs.values() if np.abs(keys.weights).max() > STILL]
    frames = [keys.frames[-1] for keys in (*body.values(), *eyes.values())]
    frames += [keys.frames[-1] for keys in used]
    player = partial(_posed, body, _by_standard_name(file.switches))
    return RoleMotion(
        max(frames, default=0) / vmd.FPS,
        joints(has_upper_chest="上半身3" in body),
        _in_seconds(player) if body else None,
        {name: _in_seconds(keys.weight) for name, keys in file.morphs.items() if used},
        _in_seconds(partial(_eyes, eyes)) if eyes else None,
        standard_skin.of,
    )


def joints(has_upper_chest: bool = False) -> dict[str, Joint]:
    """The joint of each role, at rest."""
    return {
        bone.role: Joint(bone.standard, bone.head)
        for bone in BONES.values()
        if bone.role and (has_upper_chest or bone.role != "upper_chest")
    }


def _by_standard_name(keys: Mapping[str, T]) -> dict[str, T]:
    return {standard_name(name): each for name, each in keys.items()}


def _is_used(keys: BoneKeys) -> bool:
    """MMD saves a key at rest for every bone, even in a file that is only for the lips."""
    return is_turned(keys.quaternions) or bool(np.abs(keys.positions).max() > STILL)


def _in_seconds(at_frames: Callable[[Floats], T]) -> Callable[[Floats], T]:
    # Rounding keeps a time that is on a key's frame from falling just before it.
    return lambda seconds: at_frames((seconds * vmd.FPS).round(6))


def _eyes(keys: Mapping[str, BoneKeys], frames: Floats) -> Floats:
    """The rotation of both eyes together, and the mean of each one's own."""
    both, left, right = (_rotation(keys, each, frames) for each in (BOTH_EYES, LEFT_EYE, RIGHT_EYE))
    return both @ left @ rotations.partly(rotations.inverse(left) @ right, 0.5)


def _rotation(keys: Mapping[str, BoneKeys], name: str, frames: Floats) -> Floats:
    if name in keys:
        return keys[name].rotation(frames)
    return np.broadcast_to(np.eye(3), (len(frames), 3, 3))


def _posed(
    keys: Mapping[str, BoneKeys], switches: Mapping[str, vmd.SwitchKeys], frames: Floats
) -> dict[str, JointPose]:
    pose = _Pose(keys, frames)
    for side in SIDES:
        is_on_by_default = not _is_keyed_without_ik(keys, side)
        leg, toe = (
            switches[name].is_on(frames) if name in switches else np.array([is_on_by_default])
            for name in (f"{side}足IK", f"{side}つま先IK")
        )
        _solve_leg(pose, side, leg)
        _aim_foot(pose, side, toe)
    return {bone.role: pose[name] for name, bone in BONES.items() if bone.role}


def _is_keyed_without_ik(keys: Mapping[str, BoneKeys], side: str) -> bool:
    """Whether the knee is keyed to bend, and its IK target never moves.

    Captured motions are made so. Older files cannot store the switch, and leave it to the user.
    """
    knee = keys.get(f"{side}ひざ")
    if knee is None or keys.keys() & {f"{side}足IK", f"{side}足IK親"}:
        return False
    half_angles = np.arctan2(length(knee.quaternions[:, 1:]), np.abs(knee.quaternions[:, 0]))
    return bool(2 * half_angles.max() > BENT_KNEE)


class _Pose:
    """Forward kinematics on all frames at once. A bone is posed when it is first asked for."""

    def __init__(self, keys: Mapping[str, BoneKeys], frames: Floats) -> None:
        self._keys, self._frames = keys, frames
        self._local = {name: _rotation(keys, name, frames) for name in BONES}
        self._posed: dict[str, JointPose] = {}

    def __getitem__(self, name: str) -> JointPose:
        if name not in self._posed:
            self._posed[name] = self._pose(name)
        return self._posed[name]

    def _pose(self, name: str) -> JointPose:
        bone, turn = BONES[name], self._local[name]
        if bone.axis is not None:
            quaternions = rotations.to_quaternion(turn)
            half_angle = np.arctan2(dot(quaternions[:, 1:], bone.axis), quaternions[:, 0])
            turn = rotations.about(bone.axis, 2 * half_angle)
        if bone.cancels:
            turn = rotations.inverse(self._local[bone.cancels]) @ turn
        if bone.copies:
            turn = self._local[bone.copies] @ turn
        head = np.broadcast_to(bone.head, (len(self._frames), 3))
        if bone.moves and name in self._keys:
            head = head + self._keys[name].position(self._frames)
        if not bone.parent:
            return JointPose(turn, head)
        parent = self[bone.parent]
        offset = turned(parent.turn, head - BONES[bone.parent].head)
        return JointPose(parent.turn @ turn, parent.head + offset)

    def set_local(self, name: str, rotation: Floats, where: Bools) -> None:
        """Replace a bone's rotation against its parent, on some of the frames."""
        self._local[name] = np.where(where[:, None, None], rotation, self._local[name])
        self._forget(name)

    def rotate(self, name: str, rotation: Floats, where: Bools) -> None:
        """Turn a bone about its head, in the model's space, on some of the frames."""
        to_parent = rotations.inverse(self[BONES[name].parent].turn)
        self.set_local(name, to_parent @ rotation @ self[name].turn, where)

    def _forget(self, name: str) -> None:
        self._posed.pop(name, None)
        for bone in BONES.values():
            if name in (bone.parent, bone.copies):
                self._forget(bone.name)


def _solve_leg(pose: _Pose, side: str, is_on: Bools) -> None:
    """Bring the ankle to its target, in closed form where MMD iterates by cyclic descent.

    The knee bends only about X, and only forward. The thigh then swings by the least angle, so its
    keys decide where the knee points.
    """
    thigh, knee, ankle = (f"{side}{part}" for part in ("足", "ひざ", "足首"))
    to_target = pose[f"{side}足IK"].head - pose[thigh].head
    upper, lower = np.diff([BONES[each].head for each in (thigh, knee, ankle)], axis=0)[:, None]
    pose.set_local(knee, hinges.flex_rotation(upper, lower, X, length(to_target)), is_on)
    pose.rotate(thigh, rotations.between(pose[ankle].head - pose[thigh].head, to_target), is_on)


def _aim_foot(pose: _Pose, side: str, is_on: Bools) -> None:
    """Swing the foot by the least angle, so that the tip of the toes points at its target."""
    ankle, target = f"{side}足首", f"{side}つま先IK"
    turn, head = pose[ankle]
    to_tip = turned(turn, BONES[target].head - BONES[ankle].head)
    pose.rotate(ankle, rotations.between(to_tip, pose[target].head - head), is_on)
