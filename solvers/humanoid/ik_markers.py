"""Bones such as Unreal's `ik_foot_l`, which show an engine where a hand or a foot is."""

from collections.abc import Collection, Mapping

import numpy as np

from ..math.arrays import Bools, Floats, inverted, length, times
from ..rig import names
from ..rig.skeleton import Motion, Skeleton

ON_THE_JOINT = 0.03
"""In sizes of the skeleton. A marker that rests farther from its joint is put on it."""


def roles_named(skeleton: Skeleton) -> dict[int, str]:
    """For each bone that is named as a marker, the role of the hand or foot that it names."""
    found = {}
    for bone, name in enumerate(skeleton.names):
        words = names.words(name)
        side = {1: "L", -1: "R"}.get(names.side(name), "R" * ("gun" in words))
        if side and "ik" in words and (parts := {"hand", "foot"}.intersection(words)):
            found[bone] = f"{min(parts)}.{side}"
    return found


def find(skeleton: Skeleton, roles: Mapping[str, int], is_free: Bools) -> dict[int, int]:
    """The hand or foot of each marker. `is_free` has the bones that are in no constraint."""
    in_body, named = set(skeleton.carrying(roles.values())), roles_named(skeleton).items()
    own = ((bone, role) for bone, role in named if is_free[bone] and bone not in in_body)
    return {bone: roles[role] for bone, role in own if role in roles}


def on_limbs(motion: Motion, markers: Collection[int]) -> dict[int, int]:
    """For the markers that stay on a limb's joint all through the motion, that joint's bone."""
    found: dict[int, int] = {}
    skeleton = motion.skeleton
    heads, near = motion.pose[..., :3, 3], 1e-3 * skeleton.size
    for marker in markers:
        for bone in np.flatnonzero(length(heads[0] - heads[0, marker]) < near).tolist():
            is_limb = bone not in markers and names.side(skeleton.names[bone]) != 0
            if is_limb and length(heads[:, bone] - heads[:, marker]).max() < near:
                found.setdefault(marker, bone)
    return found


def following(motion: Motion, markers: Mapping[int, int]) -> dict[int, Floats]:
    """The armature-space poses (frames, 4, 4) that put the markers on their limbs."""
    skeleton, found = motion.skeleton, {}
    for marker, limb in markers.items():
        offset = inverted(skeleton.rest[limb]) @ skeleton.rest[marker]
        offset[:3, 3] *= length(offset[:3, 3]) < ON_THE_JOINT * skeleton.size
        found[marker] = times(motion.pose[:, limb].astype(float), offset)
    return found
