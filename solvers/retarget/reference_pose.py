"""The reference pose: a neutral standing pose, from which a body's motion is measured.

Poses are in *body space*, which is armature space rotated so that Z is up and the body faces -Y.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..foot_lock.gait import Gait, Leg
from ..humanoid.by_name import ARM, LEG, SIDES
from ..humanoid.mapping import Roles
from ..math import rotations
from ..math.arrays import Floats, X, Z, across, cross, dot, turned, unit
from ..rig.skeleton import Motion, Skeleton, nearest_axis

MAX_ASYMMETRY = np.radians(8)
"""If left and right limbs differ by more, the rest pose is taken to be a frame of some clip."""
MAX_LEG_SPREAD = np.sin(np.radians(12))
"""The sine of a leg's sideways angle beyond which its sole is assumed to have tilted with it.

That does not apply to a rig that stands on its origin.
"""


@dataclass(frozen=True)
class ReferencePose:
    """A skeleton in its reference pose, with its humanoid roles."""

    skeleton: Skeleton
    """Its `rest` is the reference pose, in body space."""
    roles: Roles
    space: Floats
    """(4, 4), from armature space to body space."""

    @cached_property
    def legs(self) -> list[Leg]:
        """The left and right leg, or an empty list."""
        return [Leg.of(self.skeleton, self.roles, side) for side in SIDES if has_legs(self.roles)]

    def gait(self, pose: Floats) -> Gait:
        """The measurements of legs and feet for poses (frames, bones, 4, 4) in body space."""
        identity = np.broadcast_to(np.eye(4), (len(pose), 4, 4))
        return Gait(Motion(self.skeleton, identity, pose, pose, pose[..., 0, :3]), self.legs, fps=1)

    @cached_property
    def rest_gait(self) -> Gait:
        """The measurements of the reference pose itself, such as leg length and floor height."""
        return self.gait(self.skeleton.rest[None])

    @property
    def is_on_origin(self) -> bool:
        """Whether the soles are at height zero. Motion capture often has the hips there instead."""
        return bool(abs(self.rest_gait.floor) < 1e-3 * self.rest_gait.size)

    def with_pose(self, pose: Floats) -> "ReferencePose":
        return replace(self, skeleton=replace(self.skeleton, rest=pose))


def at_rest(skeleton: Skeleton, roles: Roles, up: Floats | None = None) -> ReferencePose:
    """Make a reference pose from the rest pose, rotated to face forward.

    `up` is the up axis of the skeleton's motion, if that may differ from its rest pose's. Widely
    spread legs are brought together, unless the rig stands on its origin.
    """
    if not has_legs(roles):
        space = body_space(np.cross(skeleton.up, skeleton.forward), skeleton.up)
        return ReferencePose(replace(skeleton, rest=space @ skeleton.rest, up=Z), roles, space)
    rest_up = nearest_axis(ankles_to_hips(skeleton.heads, roles))
    up = rest_up if up is None else up
    tilt = np.eye(4)
    tilt[:3, :3] = rotations.between(rest_up, up)
    left = unit(across(turned(tilt, right_to_left(skeleton.heads, roles)), up))
    snap_angle = np.radians(2 if _is_symmetric(skeleton, roles) else 25)
    space = body_space(nearest_axis(left) if np.abs(left).max() > np.cos(snap_angle) else left, up)
    found = ReferencePose(replace(skeleton, rest=space @ tilt @ skeleton.rest, up=Z), roles, space)
    if found.is_on_origin:
        return found
    pose = found.skeleton.rest.copy()
    for leg in found.legs:
        down = unit(leg.points[0] - pose[leg.bones[0], :3, 3])
        if abs(down[0]) > MAX_LEG_SPREAD:
            rotate_subtree(skeleton, pose, leg.bones[0], rotations.between(down, across(down, X)))
    return found.with_pose(pose)


def has_legs(roles: Roles) -> bool:
    return {"hips", *(f"{part}.{side}" for part in LEG for side in SIDES)} <= roles.keys()


def has_arms(roles: Roles) -> bool:
    return all(f"{part}.{side}" in roles for part in ARM[:2] for side in SIDES)


def believed(skeleton: Skeleton, roles: Roles) -> Roles:
    """The roles, or none for a bird: two legs, no arms and a level back. It is paired by name."""
    is_bird = has_legs(roles) and not has_arms(roles) and _uprightness(skeleton, roles) < 0.5
    return {} if is_bird else roles


def is_body(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the torso points away from the legs in the rest pose.

    Some files rest with every bone along one axis, and so with the head between the feet.
    """
    return _uprightness(skeleton, roles) > -0.3


def is_standing(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the rest pose is a neutral one, and not striding, sitting or kneeling."""
    bones = unit(np.diff([joint_pair(skeleton.heads, roles, part) for part in LEG], axis=0))
    is_straight = dot(bones, nearest_axis(ankles_to_hips(skeleton.heads, roles))).max() < -0.6
    return bool(is_straight and is_body(skeleton, roles) and _is_symmetric(skeleton, roles))


def joint_pair(heads: Floats, roles: Roles, part: str) -> Floats:
    """The left and right joint of a part, (..., 2, 3), from bone heads (..., bones, 3)."""
    return heads[..., [roles[f"{part}.{side}"] for side in SIDES], :]


def right_to_left(heads: Floats, roles: Roles, part: str = "thigh") -> Floats:
    """The vector (..., 3) from a part's right joint to its left."""
    return -np.diff(joint_pair(heads, roles, part), axis=-2)[..., 0, :]


def ankles_to_hips(heads: Floats, roles: Roles) -> Floats:
    """The vector (..., 3) from the midpoint of the ankles to that of the hip joints."""
    return (joint_pair(heads, roles, "thigh") - joint_pair(heads, roles, "foot")).mean(-2)


def hips_to_shoulders(heads: Floats, roles: Roles) -> Floats:
    """The vector (..., 3) from the hip joints' midpoint to the shoulders', or else to the head."""
    hips = joint_pair(heads, roles, "thigh").mean(-2)
    if has_arms(roles):
        return joint_pair(heads, roles, "upper_arm").mean(-2) - hips
    return heads[..., roles.get("head", roles["hips"]), :] - hips


def axes(left: Floats, up: Floats) -> Floats:
    """The rotations that take X to `left`, and Z as near to `up` as that allows."""
    x = unit(left)
    z = unit(across(up + 0 * x, x))
    return np.stack([x, cross(z, x), z], -1)


def body_space(left: Floats, up: Floats) -> Floats:
    """The matrix (4, 4) to body space, given the body's `left` and `up` in armature space."""
    space = np.eye(4)
    space[:3, :3] = axes(left, up).T
    return space


def rotate_subtree(skeleton: Skeleton, pose: Floats, bone: int, rotation: Floats) -> None:
    """Rotate a bone and its descendants about its head, in place in `pose` (bones, 4, 4)."""
    below, head = skeleton.subtree(bone), pose[bone, :3, 3].copy()
    pose[below, :3] = rotation @ pose[below, :3]
    pose[below, :3, 3] += head - rotation @ head


def _uprightness(skeleton: Skeleton, roles: Roles) -> float:
    """The cosine of the angle between the legs and the torso: 1 when standing straight."""
    legs, torso = (
        unit(each(skeleton.heads, roles)) for each in (ankles_to_hips, hips_to_shoulders)
    )
    return float(dot(legs, torso))


def _is_symmetric(skeleton: Skeleton, roles: Roles) -> bool:
    left = unit(right_to_left(skeleton.heads, roles))
    for limb in (LEG, ARM):
        parts = [part for part in limb if all(f"{part}.{side}" in roles for side in SIDES)]
        joints = np.array([joint_pair(skeleton.heads, roles, part) for part in parts]).reshape(
            -1, 2, 3
        )
        one, other = unit(np.diff(joints, axis=0)).swapaxes(0, 1)
        if (dot(one, 2 * across(other, left) - other) < np.cos(MAX_ASYMMETRY)).any():
            return False
    return True
