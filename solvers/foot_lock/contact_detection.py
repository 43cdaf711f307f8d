"""Finds when a gait's heels and toes touch down.

Thresholds are in leg lengths and in seconds at a walk, so they suit any size and speed.
"""

from collections.abc import Iterator

import numpy as np

from ..math import filters
from ..math.arrays import Bools, Floats, Z, length
from .gait import HEEL, TOE, Gait, is_down

_SHORTEST_CONTACT = 0.07
"""Seconds at a walk. A shorter contact is noise."""
_JITTER = 0.02
"""Leg lengths. A smaller move does not end a contact."""
_LIFT_OFF = (0.01, 0.05)
"""Leg lengths that a heel and a toe may rise before they count as off the ground."""
_MAX_SIDEWAYS = 0.75
"""Leg lengths. A foot that is farther to the side of its hip bears no weight."""
_ALLOWED_SPEED = 0.05
"""Leg lengths a second at a walk: a speed that every contact may have."""
_CLEAR, _RESTING = 0.025, 0.12
"""Leg lengths above the ground from which a shoe is clear of it, and the seconds of a rest."""
_FLAT = np.radians(1.5)
"""How far a foot that lies flat may be from its usual pitch."""
_LONGEST_FOOTFALL = 0.6
"""Seconds at a walk. A foot that is low for less is given a contact even if it never stops."""


def detect(gait: Gait, speed: float = 0.6, height: float = 0.08) -> Bools:
    """Where a point is slower than `speed` and lower than `height`, both in leg lengths."""
    # A foot that slides is still down, but one that rises is leaving.
    speeds = length(gait.velocities * (1, 1, 3)) / gait.pace
    heights = gait.heights / gait.size
    aside = length((gait.joints[:, :, 2] - gait.joints[:, :, 0]) * (1 - Z))
    low = (heights < height) & (aside < _MAX_SIDEWAYS * gait.size)[..., None]
    still = (speeds < speed) & low[1:] & low[:-1]
    found = np.zeros(heights.shape, bool)
    for leg, point in np.ndindex(heights.shape[1:]):
        own = np.s_[:, leg, point]
        for frames in _touches(gait, still[own], speeds[own], heights[own], _LIFT_OFF[point]):
            found[frames, leg, point] = True
    for leg in range(len(gait.legs)):
        for dip in filters.spans(low[:, leg, 0] | low[:, leg, 1]):
            if (
                not found[dip, leg].any()
                and dip.stop - dip.start <= _LONGEST_FOOTFALL / gait.pace * gait.fps
            ):
                frames, point = _footfall(gait, leg, dip, speed, height)
                found[frames, leg, point] = True
        found[_passing(gait, leg, is_down(found[:, leg]), speed), leg] = False
    return without_rolls(gait, found)


def without_rolls(gait: Gait, contacts: Bools) -> Bools:
    """The contacts, with a shod foot flat only once its toe is down and until its heel rises.

    A shoe rolls without slipping, and one that was held flat for longer would snap up.
    """
    contacts, aims = contacts.copy(), gait.points[:, :, TOE] - gait.points[:, :, HEEL]
    pitches = np.arctan2(-aims[..., 2], length(aims * (1 - Z)))
    for side in (side for side, leg in enumerate(gait.legs) if leg.shoe):
        for flat in filters.spans(contacts[:, side, HEEL] & contacts[:, side, TOE]):
            own = pitches[flat, side] - np.median(pitches[flat, side])
            contacts[flat, side, TOE] &= ~np.minimum.accumulate(own < -_FLAT)
            contacts[flat, side, HEEL] &= ~np.minimum.accumulate(own[::-1] > _FLAT)[::-1]
            around = contacts[max(flat.start - 1, 0) : flat.stop + 1, side]
            if (around[[0, -1]] == (False, True)).all() and len(own) < _RESTING * gait.fps:
                contacts[flat, side, HEEL] = False  # The heel only pauses as it rises.
    return contacts


def _passing(gait: Gait, leg: int, down: Bools, speed: float) -> Bools:
    """(frames,): the stances in which a shoe is clear of the ground, and does not rest.

    In a clip that also runs, a walking foot that swings low can seem to be one.
    """
    passing, shoe = np.zeros_like(down), gait.legs[leg].shoe
    if shoe:
        lowest = shoe.posed(gait.skinning(leg), gait.motion.world)[..., 2].min(1)
        heights = lowest + (gait.heights - gait.soles)[:, leg].max(1)
        speeds = length(gait.velocities[:, leg]).min(1)
        for stance in filters.spans(down):
            rests = (speeds[stance.start : stance.stop - 1] < speed).sum() / gait.fps
            passing[stance] = heights[stance].min() > _CLEAR * gait.size and rests < _RESTING
    return passing


def _footfall(gait: Gait, leg: int, dip: slice, speed: float, height: float) -> tuple[slice, int]:
    """The contact in a stance so short that the foot is landing or leaving on every frame.

    It is the lowest point's lowest slow step, and the steps beside it that are low
    and slow too. A foot that only swings past the floor has none.
    """
    heights = gait.heights[:, leg] / gait.size
    point = int(heights[dip].min(0).argmin())
    tops = np.maximum(heights[1:, point], heights[:-1, point])
    speeds = length(gait.velocities[:, leg, point] * (1 - Z))
    slow = speeds < speed * gait.relative_speed
    near = np.arange(max(dip.start - 1, 0), min(dip.stop, len(tops)))
    steps = near[slow[near] & (tops[near] < 2 * height)]
    if not len(steps):
        return slice(0), point
    best = steps[tops[steps].argmin()]
    down = slow & (tops < height / 2)
    down[best] = True
    span = next(span for span in filters.spans(down) if best < span.stop)
    return slice(span.start, span.stop + 1), point


def _touches(
    gait: Gait, still: Bools, speeds: Floats, heights: Floats, lift: float
) -> Iterator[slice]:
    """One point's contacts, from the steps between frames on which it is still."""
    brief, last = _SHORTEST_CONTACT / gait.pace * gait.fps, len(still)
    for gap in filters.spans(~still):
        strays = speeds[gap].sum() * gait.pace / gait.fps
        still[gap] = strays < _JITTER and gap.start > 0 and gap.stop < last
    free = 0
    for span in filters.spans(still):
        # Landing and leaving are left free, so that a clean roll of the foot stays as it is.
        calm = speeds[span] <= 2 * np.median(speeds[span]) + _ALLOWED_SPEED
        tops = np.maximum(heights[1:], heights[:-1])[span]
        settled = np.flatnonzero(calm & (tops <= np.median(tops) + lift)) + span.start
        if not len(settled):
            continue
        start, stop = settled[0], settled[-1] + 1
        around = heights[[max(span.start - 1, 0), min(span.stop + 1, last)]]
        is_apex = max(around.max(), _JITTER) < heights[start : stop + 1].min()
        is_cut = span.start == 0 or span.stop == last
        if not is_apex and (is_cut or span.stop - span.start >= brief):
            # A foot needs a moment to get from one place to the next.
            yield slice(max(start, free), stop + 1)
            free = stop + 2 + round(2 * brief)
