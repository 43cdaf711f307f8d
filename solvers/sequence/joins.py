"""Places the joins between clips, where the poses match best and the gaits are in step.

A join is a cross-fade. As in Kovar and Gleicher's registration curves, both clips play on through
it, and two gaits share one cadence that changes from the first's to the second's.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, length, smoothstep
from . import transforms
from .clip import Clip

SHORTEST_BLEND, LONGEST_BLEND = 0.3, 3.5
"""Seconds, for a join that is given no length."""
_CHANGE_OF_PACE = 0.8, 1.4
"""The fewest and the most seconds in which she starts, stops or changes her gait."""
_CHANGE_OF_STANCE, _SAME_STANCE = 0.75, 0.1
"""The fewest seconds in which she steps into a stance that differs by over so many leg lengths."""
_ACCELERATION = 6.5
"""Leg lengths a second, each second."""
_LEEWAY = 0.6
"""Seconds by which a join may be moved to find a better match."""
_CADENCES = np.geomspace(1 / 2.2, 2.2, 17)
"""The ratios that are tried between two gaits' rates of stepping."""
MAX_STEP, _MAX_STEP_AT_LAST = 1.1, 1.19
"""A join is lengthened until no step in it is more than this times the largest in its clips. The
first leaves room for planting the feet, and the second will do if that cannot be met."""
_CALM = np.radians(150), 1.0
"""A calm move, in radians a second for a bone and in leg lengths a second for a joint."""


class Entry(NamedTuple):
    """A clip in the list."""

    clip: Clip
    frames: int
    """How long it is to last."""
    blend: int
    """The frames of the join into it, or 0 to choose them."""


@dataclass(frozen=True)
class Part:
    """The frames of the sequence on which one clip plays, the fades at both ends included."""

    clip: Clip
    first: int
    """The frame on which it begins to fade in."""
    start: int
    """The frame on which it takes over."""
    times: Floats
    """(frames,): the clip's time on each frame from `first`."""
    fade: Floats
    """Its weight over the clip before, from 0 to 1, on the frames of the join. Empty for the first.
    """

    @property
    def frames(self) -> slice:
        return slice(self.first, self.first + len(self.times))

    @property
    def source_frames(self) -> Floats:
        """`times`, as frames from the start of what the clip was made from."""
        clip = self.clip
        return clip.at(
            clip.source_frames, self.times if clip.is_cycle else self.times.clip(0, clip.last)
        )

    @property
    def join(self) -> slice:
        return slice(self.first, self.first + len(self.fade))


class _Join(NamedTuple):
    first: int
    start: int
    fade: Floats
    leaving: Floats
    """The first clip's time on each frame of the fade. It starts on a whole frame."""
    entering: Floats
    """The second clip's, which ends on a whole frame."""


class _Playing(NamedTuple):
    """A clip that has faded in."""

    entry: Entry
    frame: int
    """The first frame of the sequence on which it plays alone."""
    time: int
    """Its own frame then."""
    due: int
    """The frame of the sequence on which it is to end."""


def parts(entries: Sequence[Entry]) -> list[Part]:
    """When each clip plays. What a cycle gains or loses to a join, the next cycle makes up."""
    found, join = [], _Join(0, 0, np.zeros(0), np.zeros(0), np.zeros(0))
    playing = _Playing(entries[0], 0, 0, entries[0].frames)
    for entry in entries[1:]:
        following = _best_join(playing, entry, is_last=entry is entries[-1])
        found.append(_part(join, playing, following.first, following.leaving))
        join, time = following, round(following.entering[-1])
        frame = join.first + len(join.fade) - 1
        due = frame + entry.frames - time
        if entry.clip.is_cycle:
            due = (playing.due if playing.entry.clip.is_cycle else join.start) + entry.frames
        playing = _Playing(entry, frame, time, max(due, frame))
    return [*found, _part(join, playing, playing.due + 1, np.zeros(0))]


def _part(join: _Join, playing: _Playing, until: int, leaving: Floats) -> Part:
    alone = playing.time + np.arange(until - playing.frame)
    times = np.concatenate([join.entering[:-1], alone, leaving])
    return Part(playing.entry.clip, join.first, join.start, times, join.fade)


def _best_join(playing: _Playing, entry: Entry, is_last: bool) -> _Join:
    """The shortest join whose steps are as small as those of its two clips.

    Between two clips that hardly move, even the longest may not do. The steps are then calm ones.
    """
    old, new = playing.entry.clip, entry.clip
    own = np.maximum(old.largest_steps, new.largest_steps)
    joins = []
    for before, after in dict.fromkeys(_extents(playing, entry, is_last)):
        join = _matched(playing, entry, before, after)
        joins.append((_largest_steps(old, new, join), join))
        if (joins[-1][0] <= MAX_STEP * own).all():
            return join
    calm = np.maximum(own * _MAX_STEP_AT_LAST, np.multiply(_CALM, (1, old.size)) / old.fps)
    limits = (own * _MAX_STEP_AT_LAST, calm)
    fitting = (join for limit in limits for steps, join in joins if (steps <= limit).all())
    return next(fitting, joins[-1][1])


def _extents(playing: _Playing, entry: Entry, is_last: bool) -> Iterator[tuple[int, int]]:
    """The frames that the fade may take before the join and after it, from the fewest to the most.

    A gesture is spared: most of the fade lies in a cycle or a walk beside it.
    """
    old, new, fps = playing.entry.clip, entry.clip, entry.clip.fps
    end = playing.time + playing.due - playing.frame
    was_moving, will_move = old.is_moving_at(end), new.is_moving_at(0)
    old_yields, new_yields = (
        old.is_cycle or (old.is_gait and was_moving),
        new.is_cycle or (new.is_gait and will_move),
    )
    share = 0.5 + 0.3 * (old_yields - new_yields)
    # A leap takes over her speed at once, and a long fade would hide it.
    leaps = (was_moving and not old.is_gait) or (will_move and not new.is_gait)
    seconds = SHORTEST_BLEND
    if (was_moving or will_move) and not leaps:
        change = abs(old.speed_at(end) - new.speed_at(0))
        seconds = np.clip(change / _ACCELERATION, *_CHANGE_OF_PACE)
    elif not leaps and _stances_differ(old, end, new):
        seconds = _CHANGE_OF_STANCE
    tried = [entry.blend] if entry.blend else np.geomspace(seconds, LONGEST_BLEND, 12) * fps
    room_before, room_after = playing.due - playing.frame, entry.frames // (1 if is_last else 2)
    for frames in tried:
        before = min(round(share * frames), room_before)
        yield before, max(min(round(frames) - before, room_after), 1)


def _stances_differ(old: Clip, end: int, new: Clip) -> bool:
    """Whether she has to step, to stand as the new clip does."""
    apart = new.feet[0] - old.at(old.feet, np.array([float(end)]))[0]
    return bool(len(apart) and length(np.ptp(apart, axis=0)).max() > _SAME_STANCE * old.size)


def _matched(playing: _Playing, entry: Entry, before: int, after: int) -> _Join:
    """The join of that extent on which the two clips' joints are nearest to each other."""
    old, new = playing.entry.clip, entry.clip
    fade = smoothstep(0, before + after, np.arange(before + after + 1.0))
    end = playing.time + playing.due - playing.frame
    weights, found = fade * (1 - fade) + 1e-3, []
    between = (fade[1:] + fade[:-1]) / 2
    for last_rate, first_rate in _rates(old, end, new):
        elapsed = np.append(0, (1 + (last_rate - 1) * between).cumsum())
        entered = np.append(0, (first_rate + (1 - first_rate) * between).cumsum())
        remaining = entered[-1] - entered
        exits = _exits(playing, before, elapsed[-1])
        entrances = _entrances(entry, after, remaining[0])
        leaving, entering = exits[:, None] + elapsed, entrances[:, None] - remaining
        one, other = (
            (clip.at(clip.points, times) * np.sqrt(weights)[:, None, None]).reshape(len(times), -1)
            for clip, times in ((old, leaving), (new, entering))
        )
        costs = (one**2).sum(1)[:, None] + (other**2).sum(1) - 2 * one @ other.T
        # Of equal matches, the one that is on time and leaves the cadence alone wins.
        lateness = ((exits + before - end) / (_LEEWAY * old.fps)) ** 2
        costs = (costs + 1e-4 * old.size**2) * (
            1 + 0.2 * lateness[:, None] + 0.2 * np.log(last_rate) ** 2
        )
        row, column = np.unravel_index(costs.argmin(), costs.shape)
        first = playing.frame + int(exits[row]) - playing.time
        join = _Join(first, first + before, fade, leaving[row], entering[column])
        found.append((costs[row, column], join))
    return min(found, key=lambda each: each[0])[1]


def _rates(old: Clip, end: int, new: Clip) -> list[tuple[float, float]]:
    """The choices of how fast the old clip plays as it fades away, and the new one as it appears.

    A runner starts and stops with quick steps, since a lower leap is a shorter one.
    """
    was_moving, will_move = old.is_moving_at(end), new.is_moving_at(0)
    if was_moving and will_move:
        return [(each, 1 / each) for each in (_CADENCES if old.is_gait and new.is_gait else [1.0])]
    return [(1 + old.flight * was_moving * old.is_gait, 1 + new.flight * will_move * new.is_gait)]


def _exits(playing: _Playing, before: int, elapsed: float) -> Floats:
    """The frames of the old clip on which the fade may begin. It plays `elapsed` more in it."""
    clip, end = playing.entry.clip, playing.time + playing.due - playing.frame
    leeway = round(min(_LEEWAY * clip.fps, playing.entry.frames / 4))
    earliest = latest = end - before
    if clip.is_cycle:
        leeway = min(leeway, (clip.last + 1) // 2)
        earliest, latest = earliest - leeway, latest + leeway
    elif clip.is_gait and clip.is_moving_at(end):  # It must not run out of frames in mid-stride.
        latest = min(latest, int(clip.last - elapsed))
        earliest = latest - leeway
    return np.arange(max(earliest, playing.time), max(latest, playing.time) + 1, dtype=float)


def _entrances(entry: Entry, after: int, elapsed: float) -> Floats:
    """The frames of the new clip on which the fade may end. It plays `elapsed` of them in it."""
    clip = entry.clip
    if clip.is_cycle:
        return after + np.arange(
            clip.last if clip.is_gait or (entry.frames > 2 * clip.last and not clip.travels) else 1,
            dtype=float,
        )
    if not (clip.is_gait and clip.is_moving_at(0)):
        return np.array([after], float)
    leeway = round(min(_LEEWAY * clip.fps, entry.frames / 4))
    return np.unique(np.minimum(np.ceil(elapsed) + np.arange(leeway + 1), entry.frames))


def _largest_steps(old: Clip, new: Clip, join: _Join) -> Floats:
    """Like a clip's `largest_steps`, for the frames of a join."""
    poses = transforms.cross_faded(
        old.at(old.poses, join.leaving), new.at(new.poses, join.entering), join.fade
    )
    first, second = old.at(old.points, join.leaving), new.at(new.points, join.entering)
    points = first + (second - first) * join.fade[:, None, None]
    return np.array([transforms.angles(poses).max(), length(np.diff(points, axis=0)).max()])
