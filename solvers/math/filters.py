"""Filters over time, which is axis 0."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .arrays import Bools, Floats, smoothstep


def spans(flags: Bools) -> list[slice]:
    """A slice for each run of consecutive true values."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(map(slice, edges[::2], edges[1::2]))


def smoothed(values: Floats, radius: float) -> Floats:
    """The values averaged with a Hann window that extends `radius` frames to each side."""
    weights = np.hanning(2 * round(radius) + 3)[1:-1]
    return _windows(values, radius) @ (weights / weights.sum())


def relaxed(values: Floats, radii: Floats) -> Floats:
    """`values` (frames,) smoothed with a separate radius for each frame, which may be 0.

    Solves x - radius² x'' = values by the Thomas algorithm.
    """
    last, ratios, partial = len(values) - 1, [0.0], [0.0]
    for frame, (value, weight) in enumerate(zip(values.tolist(), (radii**2).tolist(), strict=True)):
        before, after = weight * (frame > 0), weight * (frame < last)
        pivot = 1 + before + after - before * ratios[-1]
        ratios.append(after / pivot)
        partial.append((value + before * partial[-1]) / pivot)
    for frame in range(last, 0, -1):
        partial[frame] += ratios[frame] * partial[frame + 1]
    return np.array(partial[1:])


def envelope(values: Floats, radius: float) -> Floats:
    """A smooth upper envelope: the maximum within `radius` frames, smoothed over the same
    radius."""
    return smoothed(_windows(values, radius).max(-1), radius)


def slope_limited(values: Floats, step: float | Floats) -> Floats:
    """The lowest curve that is nowhere below the values, and changes by at most `step` a frame.

    There may be one `step` for each two frames in a row.
    """
    ramp = np.append(0, np.broadcast_to(step, len(values) - 1).cumsum())
    forward = np.maximum.accumulate(values + ramp) - ramp
    return np.maximum.accumulate((forward - ramp)[::-1])[::-1] + ramp


def faded(values: Floats, known: Bools, frames: float) -> Floats:
    """`values` (frames, n) where `known`, with the gaps filled by fading out from their ends.

    Each end fades to zero over `frames` frames. In a shorter gap, the two ends cross-fade.
    """
    result = values * known[:, None]
    for gap in spans(~known):
        inside, before, after = np.arange(gap.start, gap.stop), gap.start - 1, gap.stop
        ends = [end for end in (before, after) if 0 <= end < len(known)]
        fade_length = max(min(frames, after - before) if len(ends) == 2 else frames, 1)
        for end in ends:
            result[gap] += np.outer(smoothstep(fade_length, 0, np.abs(inside - end)), values[end])
    return result


def _windows(values: Floats, radius: float) -> Floats:
    padding = [(round(radius), round(radius))] + [(0, 0)] * (values.ndim - 1)
    return sliding_window_view(np.pad(values, padding, "edge"), 2 * round(radius) + 1, axis=0)
