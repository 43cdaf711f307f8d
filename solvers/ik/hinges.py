"""Knees and elbows as hinges.

A limb is seldom modelled flat: a knee may rest a few degrees to the side. That slight bend says
nothing about the way that the joint flexes, and it stays as the hinge turns.

`upper` and `lower` are the limb's halves as vectors, (frames, 3).
"""

from dataclasses import dataclass

import numpy as np

from ..math import rotations
from ..math.arrays import TINY, Floats, across, cross, dot, length, smoothstep, turned, unit
from ..rig import names
from ..rig.skeleton import Skeleton
from . import limbs

SLIGHT = np.radians(20)
"""A limb that is modelled with a larger bend than this says which way it goes."""
FLAT = np.radians(1)
"""A bend that counts as none."""
STIFF = np.radians(20)
"""A joint does not flex about an axis whose limits leave it less room than this."""


@dataclass(frozen=True)
class Hinge:
    bone: int
    """The first of the limb's lower half."""
    carrier: int
    """That bone's parent."""
    axis: Floats
    """(3,), in the carrier's space. A positive turn about it flexes the limb."""
    rest_bend: float
    """The angle between the limb's halves at rest."""
    is_limit: bool = False
    """Whether the axis is that of the lower bone's IK limits or locks, and not a guess."""
    least: float = -np.inf
    """The least flexion that a one-way limit allows."""

    def axes(self, carrier: Floats, upper: Floats, lower: Floats) -> Floats:
        """(frames, 3): what the limb is to flex about, given the carrier's poses.

        A limb that is clearly bent another way goes on in that way, unless a limit forbids it.
        """
        axis = unit(turned(carrier, self.axis))
        if np.isfinite(self.least):
            return axis
        if self.is_limit:
            return axis * np.where(flexion(upper, lower, axis) < -2 * FLAT, -1, 1)[:, None]
        share = smoothstep(1.2 * self.rest_bend, 3 * self.rest_bend, bend(upper, lower))[:, None]
        return unit(axis + (unit(cross(upper, lower)) - axis) * share)


def find(skeleton: Skeleton, top: int, middle: int, end: Floats) -> Hinge | None:
    """The hinge at the head of `middle`, in a limb from the head of `top` to a rest point.

    There is none where the limb's own plane tells how it bends.
    """
    upper, lower = skeleton.heads[middle] - skeleton.heads[top], end - skeleton.heads[middle]
    span, carrier = unit(upper + lower), int(skeleton.parents[middle])
    if carrier < 0:
        return None
    to_carrier, rest_bend = skeleton.rest[carrier, :3, :3].T, float(bend(upper, lower))
    bulge = skeleton.rest[top, :3, :3] @ limbs.rest_bend(skeleton, [top, middle], end)
    if limit := limit_of(skeleton, middle):
        column, low, high = limit
        axis = skeleton.rest[middle, :3, column]
        sign = 1 if dot(cross(span, axis), bulge) >= 0 else -1
        least = min(sign * low, sign * high) if abs(low + high) > limbs.ONE_WAY else -np.inf
        least += float(flexion(upper, lower, sign * axis))
        return Hinge(middle, carrier, to_carrier @ axis * sign, rest_bend, True, least)

    forward = across(skeleton.forward, span)
    if rest_bend > SLIGHT or length(forward) < 0.8 or not names.side(skeleton.names[middle]):
        return None
    ahead = dot(unit(upper) - unit(lower), unit(forward))
    if rest_bend**2 - ahead**2 < FLAT**2:
        return None
    is_modelled = abs(ahead) > 4 * limbs.MODELLED
    way = forward * ahead if is_modelled else limbs.usual_bend(skeleton, span, end)
    return Hinge(middle, carrier, to_carrier @ unit(cross(way, span)), rest_bend)


def rest_axis(skeleton: Skeleton, top: int, middle: int, end: Floats) -> Floats:
    """The axis that any such limb flexes about, in armature space at rest."""
    if hinge := find(skeleton, top, middle, end):
        return turned(skeleton.rest[hinge.carrier], hinge.axis)
    bulge = turned(skeleton.rest[top], limbs.rest_bend(skeleton, [top, middle], end))
    return unit(cross(bulge, end - skeleton.heads[top]))


def limit_of(skeleton: Skeleton, bone: int) -> tuple[int, float, float] | None:
    """The bone's axis, X or Z, that its IK settings single out, and the range about it."""
    if skeleton.limits is None:
        return None
    low, high, locked, _ = skeleton.limits[bone]
    low, high = (np.where(locked, 0, each.clip(-np.pi, np.pi)) for each in (low, high))
    moving = [axis for axis in (0, 2) if high[axis] - low[axis] > STIFF]
    one_way = [axis for axis in moving if abs(low[axis] + high[axis]) > limbs.ONE_WAY]
    chosen = moving if len(moving) == 1 else one_way
    return (chosen[0], low[chosen[0]], high[chosen[0]]) if len(chosen) == 1 else None


def bend(upper: Floats, lower: Floats) -> Floats:
    """The whole angle between the halves."""
    return np.arctan2(length(cross(upper, lower)), dot(upper, lower))


def flexion(upper: Floats, lower: Floats, axis: Floats) -> Floats:
    """The signed angle between the halves, seen along the hinge's axis."""
    return rotations.angle_about(axis, upper, lower)


def flexed(
    upper: Floats, lower: Floats, axis: Floats, distance: Floats, least: float = -np.inf
) -> Floats:
    """(frames, 3, 3): the lower half's turn about the axis that brings the limb's ends nearest to
    being `distance` apart."""
    now, apart = flexion(upper, lower, axis), length(upper + lower)
    product = 2 * length(across(upper, axis)) * length(across(lower, axis)) + TINY
    wanted = np.arccos(np.clip(np.cos(now) + (distance**2 - apart**2) / product, -1, 1))
    # A joint that is overstretched comes back to straight, but is never bent further backward.
    wanted = np.maximum(np.where(wanted < -now, -wanted, wanted), np.minimum(least, now))
    # Near full reach, a gap that is only rounding would bend the joint by a visible angle.
    return rotations.about(axis, (wanted - now) * (np.abs(distance - apart) > 1e-6 * apart))


def sideways_bend(upper: Floats, lower: Floats, axis: Floats) -> Floats:
    """The bend that is left when the hinge is straight."""
    first, second = (np.arcsin(dot(unit(half), axis).clip(-1, 1)) for half in (upper, lower))
    return np.abs(first - second)


def facing(upper: Floats, lower: Floats, axis: Floats) -> Floats:
    """The unit direction that the knee points in: where it is, or near straight, where it would go.

    Turning a nearly straight limb by where its knee is would point the kneecap sideways.
    """
    line = unit(upper + lower)
    ahead, bulge = unit(cross(line, axis)), unit(across(upper, line))
    clear = 4 * sideways_bend(upper, lower, axis) + FLAT
    return unit(
        ahead + (bulge - ahead) * smoothstep(0, clear, flexion(upper, lower, axis))[:, None]
    )
