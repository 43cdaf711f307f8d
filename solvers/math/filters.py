"""Filters over time, which is axis 0."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Bools, Floats, smoothstep


def spans(flags: Bools) -> list[slice]:
    """The runs of set flags."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def smoothed(values: Floats, radius: float) -> Floats:
    weights = np.hanning(2 * round(radius) + 3)[1:-1]
    return _windows(values, radius) @ (weights / weights.sum())


def relaxed(values: Floats, radii: Floats) -> Floats:
    """Numbers that are smoothed over each frame's own radius, and kept where that is zero.

    It solves x - radius² x'' = values, by the Thomas algorithm.
    """
    last, ratios, partial = len(values) - 1, [0.0], [0.0]
    for frame, (value, pull) in enumerate(zip(values.tolist(), (radii**2).tolist(), strict=True)):
        before, after = pull * (frame > 0), pull * (frame < last)
        pivot = 1 + before + after - before * ratios[-1]
        ratios.append(after / pivot)
        partial.append((value + before * partial[-1]) / pivot)
    for frame in range(last, 0, -1):
        partial[frame] += ratios[frame] * partial[frame + 1]
    return np.array(partial[1:])


def envelope(values: Floats, radius: float) -> Floats:
    """A smooth curve that is nowhere below the values."""
    return smoothed(_windows(values, radius).max(-1), radius)


def slope_limited(values: Floats, step: float) -> Floats:
    """The lowest curve that is nowhere below the values, and changes by at most `step` a frame."""
    ramp = step * np.arange(len(values))
    onward = np.maximum.accumulate(values + ramp) - ramp
    return np.maximum.accumulate((onward - ramp)[::-1])[::-1] + ramp


def faded(values: Floats, known: Bools, frames: float) -> Floats:
    """Vectors that are kept where known, and elsewhere ease to zero or across a shorter gap."""
    result = values * known[:, None]
    for gap in spans(~known):
        inside, before, after = np.arange(gap.start, gap.stop), gap.start - 1, gap.stop
        ends = [end for end in (before, after) if 0 <= end < len(known)]
        reach = max(min(frames, after - before) if len(ends) == 2 else frames, 1)
        for end in ends:
            result[gap] += np.outer(smoothstep(reach, 0, np.abs(inside - end)), values[end])
    return result


def _windows(values: Floats, radius: float) -> Floats:
    padding = [(round(radius), round(radius))] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(np.pad(values, padding, "edge"), 2 * round(radius) + 1, axis=0)
