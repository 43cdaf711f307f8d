"""A motion that is given role by role, with no armature, as .vmd and .vrma files give it.

It is in body space: Z is up, and the body faces -Y.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..humanoid.by_name import ARM, FINGERS, LEG, SIDES
from ..humanoid.mapping import SPINE, TRUNK, Roles
from ..math import rotations
from ..math.arrays import Floats, Ints, Y, Z, length, times, turned
from ..rig.skeleton import Skeleton
from .contacts.skin_surface import Skin

MAX_VALUE = 1e6
"""A position or a weight beyond this is taken for damage to its file."""
STILL = 1e-4
"""In radians, or as a weight: a gaze or a morph that never strays further is not animated."""
PELVIS = "pelvis"
"""MMD's bone between the hips and the legs. It is given like a role, though the map has none."""

_LINES = [
    TRUNK,
    *(("hips", PELVIS, *(f"{part}.{side}" for part in (*LEG, "toe"))) for side in SIDES),
    *(
        ("hips", *SPINE, *(f"{part}.{side}" for part in ("shoulder", *ARM, *joints)))
        for side in SIDES
        for joints in ([f"{finger}_{number}" for number in (1, 2, 3)] for finger in FINGERS)
    ),
]
_ABOVE = {role: line[:number] for line in _LINES for number, role in enumerate(line)}
"""For each role, those that carry it, from the hips outward. Parents come first."""
JOINTS = tuple(_ABOVE)
"""The roles that a motion can have."""


class Joint(NamedTuple):
    name: str
    head: Floats
    """(3,), at rest."""


class JointPose(NamedTuple):
    turn: Floats
    """(frames, 3, 3): its whole rotation since the rest pose."""
    head: Floats
    """(frames, 3)."""


@dataclass(frozen=True)
class RoleMotion:
    """Its functions take times (frames,) in seconds."""

    seconds: float
    joints: Mapping[str, Joint]
    """By role. If the body moves, there are hips and legs."""
    body: Callable[[Floats], Mapping[str, JointPose]] | None
    """The pose of each role; None if the file does not move the body."""
    morphs: Mapping[str, Callable[[Floats], Floats]]
    """The weights (frames,) of each keyed morph; empty if they are all zero throughout."""
    eyes: Callable[[Floats], Floats] | None
    """The eyes' rotations (frames, 3, 3) against the head; None if they never turn."""
    skin: Callable[["RoleMotion"], Skin] | None = None
    """Makes the body that the motion is meant for, if that is known."""

    @property
    def is_animated(self) -> bool:
        return bool(self.body or self.morphs or self.eyes)

    @cached_property
    def bones(self) -> dict[str, int]:
        """The index of each joint's bone."""
        return {role: bone for bone, role in enumerate(filter(self.joints.__contains__, JOINTS))}

    @property
    def roles(self) -> Roles:
        return {role: bone for role, bone in self.bones.items() if role != PELVIS}

    @cached_property
    def skeleton(self) -> Skeleton:
        """A bone for each role, which points at the next joint."""
        roles, count = self.bones, len(self.bones)
        parents = np.array(
            [max((roles.get(each, -1) for each in _ABOVE[role]), default=-1) for role in roles]
        )
        heads = np.array([self.joints[role].head for role in roles])
        bones = np.array([_bone(role, bone, parents, heads) for role, bone in roles.items()])
        rest = np.tile(np.eye(4), (count, 1, 1))
        rest[:, :3, :3], rest[:, :3, 3] = rotations.between(Y, bones), heads
        names, every = tuple(self.joints[role].name for role in roles), np.ones(count, bool)
        return Skeleton(names, parents, rest, length(bones), every, every, ("FULL",) * count, Z)

    def pose(self, seconds: Floats) -> Floats:
        """(frames, bones, 4, 4), for a motion that moves the body."""
        assert self.body
        joints, rest = self.body(seconds), self.skeleton.rest
        pose = np.tile(np.eye(4, dtype=np.float32), (len(seconds), len(rest), 1, 1))
        for role, bone in self.bones.items():
            pose[:, bone, :3, :3] = times(joints[role].turn, rest[bone, :3, :3])
            pose[:, bone, :3, 3] = joints[role].head
        return pose

    def gaze(self, seconds: Floats) -> Floats | None:
        """(frames, 2): the eyes' yaw to her left and pitch up, in radians."""
        if self.eyes is None:
            return None
        left, back, up = turned(self.eyes(seconds), -Y).T
        return np.column_stack([np.arctan2(left, -back), np.arctan2(up, np.hypot(left, back))])


def _bone(role: str, bone: int, parents: Ints, heads: Floats) -> Floats:
    """The vector from the bone's head to its tail."""
    if len(children := np.flatnonzero(parents == bone)):
        is_hand = role.startswith("hand")
        return (heads[children].mean(0) if is_hand else heads[children[0]]) - heads[bone]
    onward = heads[bone] - heads[parents[bone]]
    if role.startswith("foot"):
        return length(onward) * (-0.3 * Y - 0.1 * Z)
    if role.startswith("toe"):
        return 0.4 * onward * (1 - Z)
    return onward * (0.4 if role.startswith("hand") else 1)


def is_turned(quaternions: Floats) -> bool:
    """Whether any of the quaternions (n, 4), of any length, is a rotation."""
    return bool((2 * length(quaternions[:, 1:]) > STILL * np.abs(quaternions[:, 0])).any())
