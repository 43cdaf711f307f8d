"""Interpolates between keys, at many times at once."""

from typing import NamedTuple

import numpy as np

from . import rotations
from .arrays import Floats, Ints

_BISECTIONS = 22


class Segments(NamedTuple):
    """For each time, the keys on either side of it. Outside the keys, both are the nearest."""

    before: Ints
    after: Ints
    fraction: Floats
    """From 0 at the key before to 1 at the key after."""

    @classmethod
    def of(cls, key_times: Floats, times: Floats) -> "Segments":
        """`key_times` is sorted. Of several keys at one time, the last holds from then on."""
        following = np.searchsorted(key_times, times, "right")
        before, after = np.maximum(following - 1, 0), np.minimum(following, len(key_times) - 1)
        span = np.where(after > before, key_times[after] - key_times[before], np.inf)
        return cls(before, after, (times - key_times[before]) / span)


def lerp(start: Floats, end: Floats, fraction: Floats) -> Floats:
    return start + (end - start) * fraction


def slerp(start: Floats, end: Floats, fraction: Floats) -> Floats:
    """Rotation matrices (n, 3, 3) on the shorter arcs between quaternions (n, 4)."""
    first, last = rotations.from_quaternion(start), rotations.from_quaternion(end)
    return first @ rotations.partly(rotations.inverse(first) @ last, fraction)


def bezier(handles: Floats, x: Floats) -> Floats:
    """The y at `x` of cubic Béziers from (0, 0) to (1, 1). `handles` (..., 4) is x1, y1, x2, y2.

    The curve's parameter is found by bisection, as Newton's method fails where a curve is vertical.
    """
    x1, y1, x2, y2 = np.moveaxis(handles, -1, 0)
    parameter = np.zeros(np.broadcast_shapes(x1.shape, x.shape))
    for step in 0.5 ** np.arange(1, _BISECTIONS + 1):
        parameter += step * (_cubic(x1, x2, parameter + step) <= x)
    return _cubic(y1, y2, parameter)


def _cubic(first: Floats, second: Floats, t: Floats) -> Floats:
    return t * (3 * (1 - t) * (first + t * (second - first)) + t * t)
