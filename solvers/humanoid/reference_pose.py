"""A body standing at ease: the pose from which its motion is measured.

Everything is in *body space*: armature space, turned so that Z is up and the body faces -Y.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..foot_lock.contact_detection import Gait, Leg
from ..math import rotations
from ..math.arrays import Floats, X, Z, across, cross, dot, turned, unit
from ..rig.skeleton import Motion, Skeleton, nearest_axis
from .by_name import ARM, LEG
from .mapping import SIDES, Roles

LOPSIDED = np.radians(8)
"""A rest pose whose left and right limbs differ by more is a frame of some clip."""
SPLAYED = np.sin(np.radians(12))
"""Legs that are farther apart have taken the soles with them, unless the rig stands on them."""


@dataclass(frozen=True)
class ReferencePose:
    skeleton: Skeleton
    """With the stance as its rest pose."""
    roles: Roles
    space: Floats
    """(4, 4), from armature space to body space."""

    @cached_property
    def legs(self) -> list[Leg]:
        """Both, or none."""
        return [Leg.of(self.skeleton, self.roles, side) for side in SIDES if has_legs(self.roles)]

    def gait(self, pose: Floats) -> Gait:
        """What the feet do in poses (frames, bones, 4, 4) of body space."""
        still = np.broadcast_to(np.eye(4), (len(pose), 4, 4))
        return Gait(Motion(self.skeleton, still, pose, pose, pose[..., 0, :3]), self.legs, fps=1)

    @cached_property
    def at_ease(self) -> Gait:
        return self.gait(self.skeleton.rest[None])

    @property
    def is_on_origin(self) -> bool:
        """Whether its soles are at a height of zero. A captured skeleton hangs from there."""
        return bool(abs(self.at_ease.floor) < 1e-3 * self.at_ease.size)

    def posed(self, pose: Floats) -> "ReferencePose":
        return replace(self, skeleton=replace(self.skeleton, rest=pose))


def at_rest(skeleton: Skeleton, roles: Roles, up: Floats | None = None) -> ReferencePose:
    """The rest pose, faced forward. It is stood on end if its motion has another `up`."""
    if not has_legs(roles):
        space = body_space(np.cross(skeleton.up, skeleton.forward), skeleton.up)
        return ReferencePose(replace(skeleton, rest=space @ skeleton.rest, up=Z), roles, space)
    own_up = nearest_axis(up_the_legs(skeleton.heads, roles))
    up = own_up if up is None else up
    tilt = np.eye(4)
    tilt[:3, :3] = rotations.between(own_up, up)
    left = unit(across(turned(tilt, leftward(skeleton.heads, roles)), up))
    slack = np.radians(2 if _is_symmetric(skeleton, roles) else 25)
    space = body_space(nearest_axis(left) if np.abs(left).max() > np.cos(slack) else left, up)
    found = ReferencePose(replace(skeleton, rest=space @ tilt @ skeleton.rest, up=Z), roles, space)
    if found.is_on_origin:
        return found
    pose = found.skeleton.rest.copy()
    for leg in found.legs:
        down = unit(leg.points[0] - pose[leg.bones[0], :3, 3])
        if abs(down[0]) > SPLAYED:
            turn(skeleton, pose, leg.bones[0], rotations.between(down, across(down, X)))
    return found.posed(pose)


def has_legs(roles: Roles) -> bool:
    return {"hips", *(f"{part}.{side}" for part in LEG for side in SIDES)} <= roles.keys()


def has_arms(roles: Roles) -> bool:
    return all(f"{part}.{side}" in roles for part in ARM[:2] for side in SIDES)


def believed(skeleton: Skeleton, roles: Roles) -> Roles:
    """A bird has two legs too, but no arms and a level back. It goes by its names."""
    is_bird = has_legs(roles) and not has_arms(roles) and _uprightness(skeleton, roles) < 0.5
    return {} if is_bird else roles


def is_body(skeleton: Skeleton, roles: Roles) -> bool:
    """Some files rest with every bone along one axis, and so with the head between the feet."""
    return _uprightness(skeleton, roles) > -0.3


def stands(skeleton: Skeleton, roles: Roles) -> bool:
    """Whether the rest pose is a neutral one: a body that is not striding, sitting or kneeling."""
    bones = unit(np.diff([pair(skeleton.heads, roles, part) for part in LEG], axis=0))
    is_straight = dot(bones, nearest_axis(up_the_legs(skeleton.heads, roles))).max() < -0.6
    return bool(is_straight and is_body(skeleton, roles) and _is_symmetric(skeleton, roles))


def pair(heads: Floats, roles: Roles, part: str) -> Floats:
    """(..., 2, 3), left and right."""
    return heads[..., [roles[f"{part}.{side}"] for side in SIDES], :]


def leftward(heads: Floats, roles: Roles, part: str = "thigh") -> Floats:
    return -np.diff(pair(heads, roles, part), axis=-2)[..., 0, :]


def up_the_legs(heads: Floats, roles: Roles) -> Floats:
    """From between the ankles to between the hips."""
    return (pair(heads, roles, "thigh") - pair(heads, roles, "foot")).mean(-2)


def up_the_trunk(heads: Floats, roles: Roles) -> Floats:
    """From between the hips to between the shoulders."""
    hips = pair(heads, roles, "thigh").mean(-2)
    if has_arms(roles):
        return pair(heads, roles, "upper_arm").mean(-2) - hips
    return heads[..., roles.get("head", roles["hips"]), :] - hips


def axes(left: Floats, up: Floats) -> Floats:
    """The rotations that take X to `left`, and Z as near to `up` as that allows."""
    x = unit(left)
    z = unit(across(up + 0 * x, x))
    return np.stack([x, cross(z, x), z], -1)


def body_space(left: Floats, up: Floats) -> Floats:
    space = np.eye(4)
    space[:3, :3] = axes(left, up).T
    return space


def turn(skeleton: Skeleton, pose: Floats, bone: int, rotation: Floats) -> None:
    """Turn a bone and all below it about its head, in place."""
    below, head = skeleton.subtree(bone), pose[bone, :3, 3].copy()
    pose[below, :3] = rotation @ pose[below, :3]
    pose[below, :3, 3] += head - rotation @ head


def _uprightness(skeleton: Skeleton, roles: Roles) -> float:
    legs, trunk = (unit(each(skeleton.heads, roles)) for each in (up_the_legs, up_the_trunk))
    return float(dot(legs, trunk))


def _is_symmetric(skeleton: Skeleton, roles: Roles) -> bool:
    left = unit(leftward(skeleton.heads, roles))
    for limb in (LEG, ARM):
        parts = [part for part in limb if all(f"{part}.{side}" in roles for side in SIDES)]
        joints = np.array([pair(skeleton.heads, roles, part) for part in parts]).reshape(-1, 2, 3)
        one, other = unit(np.diff(joints, axis=0)).swapaxes(0, 1)
        if (dot(one, 2 * across(other, left) - other) < np.cos(LOPSIDED)).any():
            return False
    return True
