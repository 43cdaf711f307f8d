"""Times natural blinks, and measures how far other shape keys have closed the eyes."""

import numpy as np

from ..frames import FrameRange
from ..math.arrays import Floats, dot, length, smoothstep

CLOSING, CLOSED, OPENING = 0.08, 0.03, 0.16
"""Seconds. A lid falls twice as fast as it rises."""
SPREAD = 0.45
"""The deviation of the logarithm of the time between blinks, which is skewed to the long side."""
DOUBLE_CHANCE, DOUBLE_GAP = 0.1, 0.4
REST = 0.6
"""Seconds that a blink keeps from any other closing of the eyes."""
SHUT = 0.5
"""The closure from which an eye counts as closed."""


def weights(
    closure: Floats, frame_range: FrameRange, per_minute: float, duration: float, seed: int
) -> Floats:
    """How far (frames,) blinks close the eyes, over the range.

    `closure` (frames,) is how far they are closed already. No blink comes near a frame on which
    they are shut, and the wait for the next one starts again after it. `duration` scales a blink.
    """
    fps, random = frame_range.fps, np.random.default_rng(seed)
    times = np.arange(len(frame_range)) / fps
    keyed, shut = times[frame_range.keyed - frame_range.start], times[closure > SHUT]
    closing, closed, opening = (each * duration for each in (CLOSING, CLOSED, OPENING))
    shortest, held = closing + closed + opening, (frame_range.step - 1) / fps
    mean = 60 / per_minute * (1 + DOUBLE_CHANCE)

    def wait() -> float:
        return max(mean * random.lognormal(-(SPREAD**2) / 2, SPREAD), shortest + held)

    found: Floats = np.zeros(len(times))
    last = 0.0
    earliest, latest = closing + held + 1 / fps, times[-1] - closed - opening - held - 1 / fps
    # A shot starts somewhere between two blinks, and even a short one gets its blink.
    now = earliest + random.uniform(0.2, 0.8) * min(wait(), max(latest - earliest, 0))
    while now <= latest:
        if len(met := shut[(shut >= last) & (shut < now + shortest + REST)]):
            last = met[-1] + 1e-6
            now = last + max(wait(), REST + closing)
            continue
        # The lids meet on a keyed frame, so that no blink is seen only half closed.
        since = times - keyed[np.abs(keyed - now).argmin()]
        blink = smoothstep(-closing, 0, since) * smoothstep(closed + opening, closed, since) ** 1.5
        is_double = random.random() < DOUBLE_CHANCE
        found, last = np.maximum(found, blink), now
        now += DOUBLE_GAP * duration + held if is_double else wait()
    return found


def closures(positions: Floats, blink: Floats, others: Floats) -> Floats:
    """(shapes, 2): how far each of the `others` closes each eye, where the `blink` gives 1.

    `positions` and the offsets `blink` are (vertices, 3), and `others` (shapes, vertices, 3).
    """
    moved = length(blink) > 0.1 * length(blink).max(initial=0)
    if not moved.any():
        return np.zeros((len(others), 2))
    centred = positions[moved] - positions[moved].mean(0)
    is_left = centred @ np.linalg.eigh(centred.T @ centred)[1][:, -1] > 0
    along, whole = dot(others[:, moved], blink[moved]), dot(blink[moved], blink[moved])
    eyes = [side if side.any() else ~side for side in (is_left, ~is_left)]
    return np.column_stack([along[:, side].sum(1) / whole[side].sum() for side in eyes])
