"""Finds a source's reference pose: its rest pose if usable, else an estimate from a clip."""

from dataclasses import replace
from itertools import pairwise, product

import numpy as np

from ..humanoid.by_name import ARM, LEG, SIDES
from ..humanoid.mapping import Roles
from ..math import rotations
from ..math.arrays import Floats, X, Y, Z, across, dot, inverted, length, turned, unit
from ..rig.skeleton import Skeleton, nearest_axis
from . import pairing, reference_pose
from .reference_pose import ReferencePose, hips_to_shoulders, right_to_left, rotate_subtree

MAX_SAMPLES = 240


def stance_in(skeleton: Skeleton, roles: Roles, pose: Floats) -> ReferencePose:
    """The reference pose for a clip. `pose` is (frames, bones, 4, 4) in armature space."""
    if not reference_pose.has_legs(roles):
        return reference_pose.at_rest(skeleton, roles)
    samples, up = pose[:: -(-len(pose) // MAX_SAMPLES)].astype(float), skeleton.up
    if reference_pose.is_standing(skeleton, roles):
        found = reference_pose.at_rest(skeleton, roles, _up_in_motion(skeleton, roles, samples))
        if found.is_on_origin:
            return found
    else:
        heads = skeleton.heads if reference_pose.is_body(skeleton, roles) else samples[0, :, :3, 3]
        left = across(right_to_left(heads, roles), up) + 1e-9 * np.cross(up, skeleton.forward)
        found = ReferencePose(
            replace(skeleton, up=Z), roles, reference_pose.body_space(nearest_axis(left), up)
        )
        found = found.with_pose(_straightened_mean(found, found.space @ samples))
    return _with_flat_feet(found, found.space @ samples)


def _up_in_motion(skeleton: Skeleton, roles: Roles, samples: Floats) -> Floats:
    """The clip's up axis: either `skeleton.up`, which is the world's, or that of the legs at rest.

    The two differ if a file rests lying down, or if the user has laid the whole object down. The
    body stands along the right one at some time. If it stands along both, as when it falls over,
    the right one is that along which its lowest joint stays at one height.
    """
    heads = samples[..., :3, 3]
    rest_up = nearest_axis(reference_pose.ankles_to_hips(skeleton.heads, roles))
    legs, joints = unit(reference_pose.ankles_to_hips(heads, roles)), heads[:, list(roles.values())]
    stood_on = [axis for axis in (skeleton.up, rest_up) if dot(legs, axis).max() > 0.7]
    return min(stood_on, key=lambda axis: float(dot(joints, axis).min(1).std()), default=rest_up)


def opens_with_reference(pose: Floats) -> bool:
    """Whether the first frame is a T-pose that was put before the motion, as in many captures."""
    axes = unit(pose[:12, :, :3, :3].swapaxes(-1, -2))
    steps = length(np.diff(axes, axis=0)).mean((1, 2))
    return bool(len(steps) > 4 and steps[0] > max(0.15, 4 * steps[1:].max()))


def _mean_rotation(matrices: Floats) -> Floats:
    """The rotation matrices nearest to the means over axis 0."""
    u, _, v = np.linalg.svd(matrices.mean(0))
    u[..., 2] *= np.linalg.det(u @ v)[..., None]
    return u @ v


def _straightened_mean(body: ReferencePose, samples: Floats) -> Floats:
    """The clip's mean pose, with its hips at the origin and its torso, head and limbs straight."""
    skeleton, roles = body.skeleton, body.roles
    samples[..., :3, :3] = rotations.orthonormal(samples)
    local = inverted(skeleton.of_parents(samples)) @ samples
    mean = local.mean(0)
    mean[:, :3, :3] = _mean_rotation(local[..., :3, :3])
    pose = skeleton.absolute(mean)

    heads = pose[:, :3, 3]
    heads -= reference_pose.joint_pair(heads, roles, "thigh").mean(0)
    pose[:, :3] = (
        reference_pose.axes(right_to_left(heads, roles), hips_to_shoulders(heads, roles)).T
        @ pose[:, :3]
    )
    _straighten_back(body, pose)
    _level_head(body, pose, samples)
    for (side, sign), limb in product(SIDES.items(), (LEG, ARM)):
        bones = [roles[role] for part in limb if (role := f"{part}.{side}") in roles]
        if limb is LEG:
            _straighten_limb(skeleton, pose, bones, -Z, Y)
        elif reference_pose.has_arms(roles):
            _straighten_limb(skeleton, pose, bones, sign * X, -Y)
    return pose


def _straighten_back(body: ReferencePose, pose: Floats) -> None:
    """Align the joints from waist to head vertically, and untwist the shoulders, in place."""
    skeleton, roles, heads = body.skeleton, body.roles, pose[:, :3, 3]
    spine, size = pairing.spine(body), length(hips_to_shoulders(heads, roles))
    for bone, above in pairwise([*spine, *pairing.neck(body)]):
        onward = heads[above] - heads[bone]
        if onward[2] > 0.1 * size:
            rotate_subtree(skeleton, pose, bone, rotations.between(onward, Z))
    if reference_pose.has_arms(roles):
        twist = rotations.angle_about(Z, right_to_left(heads, roles, "upper_arm"), X)
        for bone in spine:
            rotate_subtree(skeleton, pose, bone, rotations.about(Z, twist / len(spine)))


def _level_head(body: ReferencePose, pose: Floats, samples: Floats) -> None:
    """Rotate the head, in place, to its mean orientation while the body is upright.

    People keep their heads level on average. Most rigs give the head the axes of the spine, so an
    orientation that is near those snaps to them.
    """
    roles, heads = body.roles, samples[..., :3, 3]
    if (head := roles.get("head")) is None:
        return
    level, upright = pose[head, :3, :3], unit(hips_to_shoulders(heads, roles))[:, 2] > 0.7
    if upright.any():
        headings = reference_pose.axes(across(right_to_left(heads[upright], roles), Z), Z)
        level = _mean_rotation(rotations.inverse(headings) @ samples[upright, head, :3, :3])
    spine = pose[pairing.spine(body)[:2] or [roles["hips"]], :3, :3]
    square = spine[0].round()
    if np.abs(spine - square).max() < 0.35 and np.trace(square.T @ level) > 2:
        level = square
    rotate_subtree(body.skeleton, pose, head, level @ pose[head, :3, :3].T)


def _straighten_limb(
    skeleton: Skeleton, pose: Floats, bones: list[int], along: Floats, bend_direction: Floats
) -> None:
    """Point a limb `along`, in place, rolled so that it bends toward `bend_direction`."""
    upper, lower, *end = bones
    heads = pose[:, :3, 3]

    def onward() -> Floats:
        return unit(heads[end[0]] - heads[lower]) if end else pose[lower, :3, 1]

    rotate_subtree(skeleton, pose, upper, rotations.between(heads[lower] - heads[upper], along))
    roll = rotations.angle_about(along, onward() + 0.02 * bend_direction, bend_direction)
    rotate_subtree(skeleton, pose, upper, rotations.about(along, roll))
    rotate_subtree(skeleton, pose, lower, rotations.between(onward(), along))


def _with_flat_feet(body: ReferencePose, samples: Floats) -> ReferencePose:
    """Tilt the feet and toes as they are in the clip while heel and ball are both lowest."""
    gait, pose = body.gait(samples), body.skeleton.rest.copy()
    for number, side in enumerate(SIDES):
        heights, joints = gait.points[:, number, :, 2], gait.joints[:, number]
        raised = (heights - np.percentile(heights, 10, axis=0)).max(1)
        is_flat = raised <= np.percentile(raised, 20)
        is_flat &= unit(joints[:, 1] - joints[:, 2])[:, 2] > 0.7
        for part in ("foot", "toe") if is_flat.any() else ():
            if (bone := body.roles.get(f"{part}.{side}")) is not None:
                local_up = np.median(rotations.orthonormal(samples[is_flat, bone])[:, 2], axis=0)
                up = unit(turned(pose[bone], local_up))
                if length(up - Z) < 0.75:
                    rotate_subtree(body.skeleton, pose, bone, rotations.between(up, Z))
    return body.with_pose(pose)
