"""Decides which clip each agent plays on each frame, and at which phase, from its path.

A gear is a position among the loops: 0 is the slowest, and 0.5 an even blend of the first two.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import ceil, sqrt
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints
from .model import Cues, Paths
from .pose_clips import ONE_SHOT, ClipSet, presence

GEAR_CHANGE = 0.25
"""Seconds that a blend from one loop to the next takes."""
HYSTERESIS = 0.1
"""How far past the speed between two loops an agent goes before it changes, as a fraction."""
GLIDE = 0.15
"""The dive angle, in radians, from which a flier glides."""
_BLENDS = 4
"""Steps from one loop to the next, in a table of poses."""


@dataclass(frozen=True)
class Players:
    """Agents of one character. Each array is (agents,)."""

    phase: Floats
    size: Floats
    """How many times longer than the clip's their strides are."""
    tempo: Floats
    """Their speed factor for clips that are played by time, and not by distance."""
    speed: float
    """The crowd's speed on the first frame."""
    usual_speed: float
    flies: bool


class Playing(NamedTuple):
    """The arguments of `ClipSet.posed`, all of one shape."""

    phase: Floats
    gear: Floats
    elapsed: Floats


def play(
    clip_set: ClipSet, players: Players, paths: Paths, fps: float, cues: Cues | None
) -> Playing:
    """The phase, gear and one-shot time of each agent on each frame, as (frames, agents)."""
    loops, travelled = list(clip_set.loops.values()), paths.travelled
    covered = np.diff(travelled, axis=0, prepend=travelled[:1])
    gear = np.zeros_like(covered)
    if len(loops) > 1:
        effort = covered * np.float32(fps)
        effort[0] = players.speed
        if players.flies:  # One that hovers must flap, however slow it is.
            effort = np.maximum(effort, 0.5 * players.usual_speed)
            effort *= paths.attitude[..., 1] < GLIDE
        gear = _gears(effort / players.size, _thresholds(clip_set, players), fps)

    # Feet keep pace with the ground covered. Wings, and a clip that goes nowhere, keep time.
    cycles = np.zeros_like(covered)
    for number, clip in enumerate(loops):
        share = np.maximum(1 - np.abs(gear - number), 0) if len(loops) > 1 else 1
        own = covered / (clip.stride * players.size) if clip.stride else None
        cycles += share * (players.tempo / (fps * clip.seconds) if own is None else own)
    cycles[0] = players.phase
    for before, now in pairwise(cycles):
        now += before
        now -= np.floor(now)

    elapsed = np.broadcast_to(np.float32(-1), gear.shape)
    if cues and ONE_SHOT in clip_set.clips:
        elapsed = np.array([cues.elapsed(frame / fps) for frame in range(len(gear))], np.float32)
    return Playing(cycles, gear, elapsed)


def _thresholds(clip_set: ClipSet, players: Players) -> list[float]:
    """The speeds between one loop and the next."""
    loops, usual = clip_set.loops, players.usual_speed / float(players.size.mean())
    walk = clip_set.walk.speed or usual
    between = {"idle": 0.2 * min(walk, usual or walk)}
    if "run" in loops:
        between["run"] = min(max(sqrt(walk * loops["run"].speed), 1.4 * walk), 1.6 * walk)
    return [speed for name, speed in between.items() if name in loops]


def _gears(speeds: Floats, thresholds: list[float], fps: float) -> Floats:
    gears, most = np.empty_like(speeds), np.float32(1 / (GEAR_CHANGE * fps))

    def gear_at(speed: Floats, margin: float) -> Floats:
        return (speed > margin * np.array(thresholds, np.float32)[:, None]).sum(0, np.float32)

    gears[0] = wanted = gear_at(speeds[0], 1)
    felt, ease = speeds[0].copy(), 1 - np.exp(-12 / fps)
    for before, gear, speed in zip(gears, gears[1:], speeds[1:], strict=False):
        felt += (speed - felt) * ease  # One jostle is no reason to break into a run.
        wanted = np.maximum(wanted, gear_at(felt, 1 + HYSTERESIS))
        wanted = np.minimum(wanted, gear_at(felt, 1 - HYSTERESIS))
        gear[:] = np.minimum(np.maximum(wanted, before - most), before + most)
    return gears


def tabulate(clip_set: ClipSet, playing: Playing, most: int) -> tuple[Playing, Ints]:
    """Round the poses to a small table. Returns its distinct poses, and each entry's row in it.

    Phases are rounded more coarsely until there are no more than `most`, or down to 24 a cycle.
    """
    if len(clip_set.clips) == 1 and len(clip_set.walk.poses) == 1:
        return Playing(*np.array([[0.0], [0], [-1]])), np.zeros(playing.phase.shape, np.int32)
    phases = 96 if clip_set.walk.seconds > 2.5 else 48
    for steps in ((phases, 3), (phases, 2), (phases, 1), (phases // 2, 1), (24, 1)):
        distinct, numbers = _rounded(clip_set, playing, *steps)
        if len(distinct.phase) <= most:
            break
    return distinct, numbers


def _rounded(clip_set: ClipSet, playing: Playing, phases: int, finer: int) -> tuple[Playing, Ints]:
    """Round to `phases` a cycle.

    An unblended loop gets `finer` times as many, or it would judder.
    """
    once, rows = clip_set.clips.get(ONE_SHOT), _BLENDS * (len(clip_set.loops) - 1) + 1
    row = np.rint(playing.gear * _BLENDS).astype(np.int32)
    # A blend passes quickly, so every second phase is enough for it.
    coarse = np.where(row & _BLENDS - 1, np.float32(2 * finer), np.float32(1))
    moment, tick = np.zeros_like(row), 1.0
    if once:
        tick = once.seconds / min(ceil(once.seconds * phases / 2), 2 * phases)
        moment = np.where(playing.elapsed < 0, 0, playing.elapsed // tick + 1).astype(np.int32)
        hidden = presence((moment - 0.5) * tick, once.seconds) >= 1
        row[hidden], coarse = 0, np.where(moment > 0, finer * np.where(hidden, phases, 3), coarse)
    phases *= finer
    phase = (np.rint(playing.phase * phases / coarse) * coarse).astype(np.int32)
    phase *= phase < phases
    keys = (moment * rows + row) * phases + phase
    is_used = np.bincount(keys.ravel()) > 0
    rest, phase = np.divmod(np.flatnonzero(is_used), phases)
    moment, row = np.divmod(rest, rows)
    distinct = Playing(phase / phases, row / _BLENDS, np.where(moment, (moment - 0.5) * tick, -1))
    return distinct, (is_used.cumsum(dtype=np.int32) - 1).take(keys)
