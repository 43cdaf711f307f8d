"""A body standing at ease: the pose from which its motion is measured.

That is the rest pose, where it can be believed. Otherwise it is worked out from the clip.
Everything is in *body space*: armature space, turned so that Z is up and the body faces -Y.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from .. import rotations
from ..arrays import Floats, X, Y, Z, across, cross, dot, inverted, length, turned, unit
from ..motion import anatomy
from ..motion.conventions import ARM, LEG
from ..motion.gait import Gait, Leg
from ..motion.humanoid import SIDES, SPINE, Roles
from ..skeleton import Motion, Skeleton, nearest_axis

LOPSIDED = np.radians(8)
"""A rest pose whose left and right limbs differ by more is a frame of some clip."""
SPLAYED = np.sin(np.radians(12))
"""Legs that are farther apart have taken the soles with them, unless the rig stands on them."""
MOST_SAMPLES = 240


@dataclass(frozen=True)
class Stance:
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


def has_legs(roles: Roles) -> bool:
    return {"hips", *(f"{part}.{side}" for part in LEG for side in SIDES)} <= roles.keys()


def believed(skeleton: Skeleton, roles: Roles) -> Roles:
    """A bird has two legs too, but no arms and a level back. It goes by its names."""
    is_bird = has_legs(roles) and not _has_arms(roles) and _uprightness(skeleton, roles) < 0.5
    return {} if is_bird else roles


def is_body(skeleton: Skeleton, roles: Roles) -> bool:
    """Some files rest with every bone along one axis, and so with the head between the feet."""
    return _uprightness(skeleton, roles) > -0.3


def _uprightness(skeleton: Skeleton, roles: Roles) -> float:
    return float(dot(unit(_legs(skeleton.heads, roles)), unit(_trunk(skeleton.heads, roles))))


def at_rest(skeleton: Skeleton, roles: Roles, up: Floats | None = None) -> Stance:
    """The rest pose, faced forward. It is stood on end if its motion has another `up`."""
    if not has_legs(roles):
        space = _space(np.cross(skeleton.up, skeleton.forward), skeleton.up)
        return Stance(replace(skeleton, rest=space @ skeleton.rest, up=Z), roles, space)
    thighs = _pair(skeleton.heads, roles, "thigh")
    own_up = nearest_axis(_legs(skeleton.heads, roles))
    up = own_up if up is None else up
    tilt = np.eye(4)
    tilt[:3, :3] = rotations.between(own_up, up)
    left = unit(across(turned(tilt, thighs[0] - thighs[1]), up))
    slack = np.radians(2 if _is_symmetric(skeleton, roles) else 25)
    left = nearest_axis(left) if np.abs(left).max() > np.cos(slack) else left
    space = _space(left, up)
    found = Stance(replace(skeleton, rest=space @ tilt @ skeleton.rest, up=Z), roles, space)
    if found.is_on_origin:
        return found
    pose = found.skeleton.rest.copy()
    for leg in found.legs:
        down = unit(leg.points[0] - pose[leg.bones[0], :3, 3])
        if abs(down[0]) > SPLAYED:
            _turn(skeleton, pose, leg.bones[0], rotations.between(down, across(down, X)))
    return _posed(found, pose)


def of_clip(skeleton: Skeleton, roles: Roles, pose: Floats) -> Stance:
    """The stance of a skeleton that moves through `pose`, (frames, bones, 4, 4) in its space."""
    if not has_legs(roles):
        return at_rest(skeleton, roles)
    samples = pose[:: -(-len(pose) // MOST_SAMPLES)].astype(float)
    if not is_body(skeleton, roles):
        thighs = _pair(samples[0, :, :3, 3], roles, "thigh")
        left = across(thighs[0] - thighs[1], skeleton.up)
        left = nearest_axis(left + 1e-9 * np.cross(skeleton.up, skeleton.forward))
        found = Stance(replace(skeleton, up=Z), roles, _space(left, skeleton.up))
        found = _posed(found, _averaged(found, found.space @ samples))
    else:
        stands = dot(unit(_legs(samples[..., :3, 3], roles)), skeleton.up).mean() > 0.7
        found = at_rest(skeleton, roles, skeleton.up if stands else None)
        if not (_is_symmetric(skeleton, roles) and _stands(found)):
            found = _posed(found, _averaged(found, found.space @ samples))
        elif found.is_on_origin:
            return found
    return _with_flat_feet(found, found.space @ samples)


def _posed(stance: Stance, pose: Floats) -> Stance:
    return replace(stance, skeleton=replace(stance.skeleton, rest=pose))


def _space(left: Floats, up: Floats) -> Floats:
    space = np.eye(4)
    space[:3, :3] = _axes(left, up).T
    return space


def _axes(left: Floats, up: Floats) -> Floats:
    """The rotations that take X to `left`, and Z as near to `up` as that allows."""
    x = unit(left)
    z = unit(across(up + 0 * x, x))
    return np.stack([x, cross(z, x), z], -1)


def _pair(heads: Floats, roles: Roles, part: str) -> Floats:
    """(..., 2, 3), left and right."""
    return heads[..., [roles[f"{part}.{side}"] for side in SIDES], :]


def _has_arms(roles: Roles) -> bool:
    return all(f"{part}.{side}" in roles for part in ARM[:2] for side in SIDES)


def _legs(heads: Floats, roles: Roles) -> Floats:
    """From between the ankles to between the hips."""
    return (_pair(heads, roles, "thigh") - _pair(heads, roles, "foot")).mean(-2)


def _trunk(heads: Floats, roles: Roles) -> Floats:
    """From between the hips to between the shoulders."""
    hips = _pair(heads, roles, "thigh").mean(-2)
    if _has_arms(roles):
        return _pair(heads, roles, "upper_arm").mean(-2) - hips
    return heads[..., roles.get("head", roles["hips"]), :] - hips


def _is_symmetric(skeleton: Skeleton, roles: Roles) -> bool:
    left = unit(np.subtract(*_pair(skeleton.heads, roles, "thigh")))
    for limb in (LEG, ARM):
        parts = [part for part in limb if all(f"{part}.{side}" in roles for side in SIDES)]
        joints = np.array([_pair(skeleton.heads, roles, part) for part in parts]).reshape(-1, 2, 3)
        one, other = unit(np.diff(joints, axis=0)).swapaxes(0, 1)
        if (dot(one, 2 * across(other, left) - other) < np.cos(LOPSIDED)).any():
            return False
    return True


def _stands(stance: Stance) -> bool:
    """Whether it is not sitting or kneeling. Only a body with arms is known to stand straight."""
    bones = unit(np.diff(stance.at_ease.joints, axis=2))
    return not _has_arms(stance.roles) or bool(bones[..., 2].max() < -0.6)


def _turn(skeleton: Skeleton, pose: Floats, bone: int, turn: Floats) -> None:
    """Turn a bone and all below it about its head, in place."""
    below, head = skeleton.subtree(bone), pose[bone, :3, 3].copy()
    pose[below, :3] = turn @ pose[below, :3]
    pose[below, :3, 3] += head - turn @ head


def _mean(turns: Floats) -> Floats:
    """The rotations nearest to the means over axis 0."""
    u, _, v = np.linalg.svd(turns.mean(0))
    u[..., 2] *= np.linalg.det(u @ v)[..., None]
    return u @ v


def _averaged(stance: Stance, samples: Floats) -> Floats:
    """The clip's mean pose, hanging from the origin, with trunk, head and limbs put straight."""
    skeleton, roles = stance.skeleton, stance.roles
    samples = samples.copy()
    samples[..., :3, :3] = rotations.orthonormal(samples)
    roots = skeleton.parents[:, None, None] < 0
    own = inverted(np.where(roots, np.eye(4), samples[:, skeleton.parents])) @ samples
    mean = own.mean(0)
    mean[:, :3, :3] = _mean(own[..., :3, :3])
    pose = skeleton.absolute(mean)

    heads = pose[:, :3, 3]
    thighs = _pair(heads, roles, "thigh")
    upright = _axes(thighs[0] - thighs[1], _trunk(heads, roles)).T
    heads -= thighs.mean(0)
    pose[:, :3] = upright @ pose[:, :3]
    if _has_arms(roles):
        arms = [roles[f"upper_arm.{side}"] for side in SIDES]
        spine = anatomy.path(skeleton, roles["hips"], anatomy.fork(skeleton, arms) or 0)[1:]
        twist = rotations.between(np.subtract(*heads[arms]), X)
        for bone in spine:
            _turn(skeleton, pose, bone, rotations.partly(twist, 1 / len(spine)))
    _level_head(stance, pose, samples)

    for (side, sign), limb in product(SIDES.items(), (LEG, ARM)):
        if all(f"{part}.{side}" in roles for part in limb[:2]):
            along, bends = (-Z, Y) if limb is LEG else (sign * X, -Y)
            _straighten(stance, pose, [roles.get(f"{part}.{side}") for part in limb], along, bends)
    return pose


def _level_head(stance: Stance, pose: Floats, samples: Floats) -> None:
    """Most rigs give the head the axes of the chest. Else people keep it level on the whole."""
    roles, heads = stance.roles, samples[..., :3, 3]
    if (head := roles.get("head")) is None:
        return
    level, upright = pose[head, :3, :3], unit(_trunk(heads, roles))[:, 2] > 0.7
    if upright.any():
        left = across(-np.diff(_pair(heads[upright], roles, "thigh"), axis=1)[:, 0], Z)
        level = _mean(rotations.inverse(_axes(left, Z)) @ samples[upright, head, :3, :3])
    spine = pose[[roles[role] for role in (*SPINE, "hips") if role in roles][:2], :3, :3]
    square = spine[0].round()
    if np.abs(spine - square).max() < 0.35 and np.trace(square.T @ level) > 2:
        level = square
    _turn(stance.skeleton, pose, head, level @ pose[head, :3, :3].T)


def _straighten(
    stance: Stance, pose: Floats, limb: list[int | None], along: Floats, bends: Floats
) -> None:
    """Point a limb `along`, rolled so that its lower half folds the way of `bends`."""
    skeleton, (upper, lower, end) = stance.skeleton, limb
    assert upper is not None and lower is not None
    heads = pose[:, :3, 3]

    def onward() -> Floats:
        return pose[lower, :3, 1] if end is None else unit(heads[end] - heads[lower])

    _turn(skeleton, pose, upper, rotations.between(heads[lower] - heads[upper], along))
    roll = rotations.angle_about(along, onward() + 0.02 * bends, bends)
    _turn(skeleton, pose, upper, rotations.about(along, roll))
    _turn(skeleton, pose, lower, rotations.between(onward(), along))


def _with_flat_feet(stance: Stance, samples: Floats) -> Stance:
    """Feet and toes as they are in the clip while both heel and ball are lowest."""
    skeleton, gait = stance.skeleton, stance.gait(samples)
    pose = skeleton.rest.copy()
    for number, side in enumerate(SIDES):
        heights, joints = gait.points[:, number, :, 2], gait.joints[:, number]
        raised = (heights - np.percentile(heights, 10, axis=0)).max(1)
        is_flat = raised <= np.percentile(raised, 20)
        is_flat &= unit(joints[:, 1] - joints[:, 2])[:, 2] > 0.7
        for part in ("foot", "toe") if is_flat.any() else ():
            if (bone := stance.roles.get(f"{part}.{side}")) is not None:
                own = np.median(rotations.orthonormal(samples[is_flat, bone])[:, 2], axis=0)
                up = unit(turned(pose[bone], own))
                if length(up - Z) < 0.75:
                    _turn(skeleton, pose, bone, rotations.between(up, Z))
    return _posed(stance, pose)
