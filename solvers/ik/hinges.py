"""Finds the hinge axis of a knee or elbow, and measures and changes the bend about it.

A limb is seldom modelled flat: a knee may rest a few degrees to the side. That slight bend does not
show the direction in which the joint flexes, and it is preserved as the hinge rotates.

`upper` and `lower` are the limb's halves as vectors, (frames, 3). Angles are in radians.
"""

from dataclasses import dataclass

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, cross, dot, length, smoothstep, turned, unit
from ..rig import names
from ..rig.skeleton import Skeleton
from . import limbs

CLEAR_BEND = np.radians(20)
"""A rest bend larger than this shows the direction in which the limb flexes."""
FLAT = np.radians(1)
"""A bend that counts as none."""
MIN_RANGE = np.radians(20)
"""A joint does not flex about an axis whose limits leave it a smaller range than this."""


@dataclass(frozen=True)
class Hinge:
    """The axis about which a knee or elbow flexes."""

    bone: int
    """The first bone of the limb's lower half."""
    parent: int
    """That bone's parent."""
    axis: Floats
    """(3,), in the parent's space. A positive rotation about it flexes the limb."""
    rest_bend: float
    """The angle between the limb's halves at rest."""
    is_limit: bool = False
    """Whether the axis is that of the lower bone's IK limits or locks, and not a guess."""
    min_flexion: float = -np.inf
    """The minimum flexion that a one-way limit allows."""

    def axes(self, parent: Floats, upper: Floats, lower: Floats) -> Floats:
        """(frames, 3): the axis to flex about, in the space of `parent`, the parent bone's poses.

        A limb that is clearly bent about another axis keeps that one, unless a limit forbids it.
        """
        axis = unit(turned(parent, self.axis))
        if np.isfinite(self.min_flexion):
            return axis
        if self.is_limit:
            return axis * np.where(flexion(upper, lower, axis) < -2 * FLAT, -1, 1)[:, None]
        blend = smoothstep(1.2 * self.rest_bend, 3 * self.rest_bend, bend(upper, lower))[:, None]
        return unit(axis + (unit(cross(upper, lower)) - axis) * blend)


def find(skeleton: Skeleton, top: int, middle: int, end: Floats) -> Hinge | None:
    """The hinge at the head of `middle`, in a limb from the head of `top` to the rest point `end`.

    The axis comes from the bone's IK limits, or else from the direction that the character faces.
    Returns None if the limb should simply bend in its own plane.
    """
    upper, lower = skeleton.heads[middle] - skeleton.heads[top], end - skeleton.heads[middle]
    span, parent = unit(upper + lower), int(skeleton.parents[middle])
    if parent < 0:
        return None
    to_parent, rest_bend = skeleton.rest[parent, :3, :3].T, float(bend(upper, lower))
    bulge = skeleton.rest[top, :3, :3] @ limbs.rest_bend(skeleton, [top, middle], end)
    if limit := limit_of(skeleton, middle):
        column, low, high = limit
        axis = skeleton.rest[middle, :3, column]
        sign = 1 if dot(cross(span, axis), bulge) >= 0 else -1
        min_flexion = min(sign * low, sign * high) if abs(low + high) > limbs.ONE_WAY else -np.inf
        min_flexion += float(flexion(upper, lower, sign * axis))
        return Hinge(middle, parent, to_parent @ axis * sign, rest_bend, True, min_flexion)

    forward = across(skeleton.forward, span)
    if rest_bend > CLEAR_BEND or length(forward) < 0.8 or not names.side(skeleton.names[middle]):
        return None
    ahead = dot(unit(upper) - unit(lower), unit(forward))
    if rest_bend**2 - ahead**2 < FLAT**2:
        return None
    is_modelled = abs(ahead) > 4 * limbs.MIN_REST_BULGE
    direction = forward * ahead if is_modelled else limbs.usual_bend(skeleton, span, end)
    return Hinge(middle, parent, to_parent @ unit(cross(direction, span)), rest_bend)


def rest_axis(skeleton: Skeleton, top: int, middle: int, end: Floats) -> Floats:
    """The limb's flexion axis in the rest pose, in armature space, even if `find` gives no
    hinge."""
    if hinge := find(skeleton, top, middle, end):
        return turned(skeleton.rest[hinge.parent], hinge.axis)
    bulge = turned(skeleton.rest[top], limbs.rest_bend(skeleton, [top, middle], end))
    return unit(cross(bulge, end - skeleton.heads[top]))


def limit_of(skeleton: Skeleton, bone: int) -> tuple[int, float, float] | None:
    """The hinge that the bone's IK limits and locks define, if they single out its X or Z axis.

    Returns the axis (0 or 2), and the minimum and maximum angle about it.
    """
    if skeleton.limits is None:
        return None
    low, high, locked, _ = skeleton.limits[bone]
    low, high = (np.where(locked, 0, each.clip(-np.pi, np.pi)) for each in (low, high))
    moving = [axis for axis in (0, 2) if high[axis] - low[axis] > MIN_RANGE]
    one_way = [axis for axis in moving if abs(low[axis] + high[axis]) > limbs.ONE_WAY]
    chosen = moving if len(moving) == 1 else one_way
    return (chosen[0], low[chosen[0]], high[chosen[0]]) if len(chosen) == 1 else None


def bend(upper: Floats, lower: Floats) -> Floats:
    """The unsigned angle between the halves, which is 0 for a straight limb."""
    return np.arctan2(length(cross(upper, lower)), dot(upper, lower))


def flexion(upper: Floats, lower: Floats, axis: Floats) -> Floats:
    """The signed angle between the halves, seen along the hinge's axis."""
    return rotations.angle_about(axis, upper, lower)


def flex_rotation(
    upper: Floats, lower: Floats, axis: Floats, distance: Floats, min_flexion: float = -np.inf
) -> Floats:
    """The lower half's rotation (frames, 3, 3) about `axis` that sets the limb's span.

    The ends come as near to being `distance` apart as the hinge and `min_flexion` allow.
    """
    now, apart = flexion(upper, lower, axis), length(upper + lower)
    product = 2 * length(across(upper, axis)) * length(across(lower, axis)) + TINY
    wanted = np.arccos(np.clip(np.cos(now) + (distance**2 - apart**2) / product, -1, 1))
    # A hyperextended joint may return to straight, but is never bent further backward.
    wanted = np.maximum(np.where(wanted < -now, -wanted, wanted), np.minimum(min_flexion, now))
    # Near full reach, a gap that is only rounding would bend the joint by a visible angle.
    return rotations.about(axis, (wanted - now) * (np.abs(distance - apart) > 1e-6 * apart))


def sideways_bend(upper: Floats, lower: Floats, axis: Floats) -> Floats:
    """The bend that is left when the hinge is straight."""
    first, second = (np.arcsin(dot(unit(half), axis).clip(-1, 1)) for half in (upper, lower))
    return np.abs(first - second)


def facing(upper: Floats, lower: Floats, axis: Floats) -> Floats:
    """The unit direction in which the knee points.

    This is the direction of the bend, but near straight it fades to the direction in which the
    hinge would bend. Otherwise a slight sideways bend would point the kneecap sideways.
    """
    line = unit(upper + lower)
    ahead, bulge = unit(cross(line, axis)), unit(across(upper, line))
    clear = 4 * sideways_bend(upper, lower, axis) + FLAT
    return unit(
        ahead + (bulge - ahead) * smoothstep(0, clear, flexion(upper, lower, axis))[:, None]
    )
