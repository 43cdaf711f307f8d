"""Decides which clip each agent plays on each frame, and at which phase, from its path.

A gear is a position among the loops: 0 is the slowest, and 0.5 an even blend of the first two.
"""

from dataclasses import dataclass
from itertools import pairwise
from math import sqrt

import numpy as np

from ..math.arrays import Floats
from .cross_fades import toward_step, with_clips
from .model import Paths
from .pose_clips import ClipSet, Playing

GEAR_CHANGE = 0.25
"""Seconds that a blend from one loop to the next takes."""
HYSTERESIS = 0.1
"""How far past the speed between two loops an agent goes before it changes, as a fraction."""
GLIDE = 0.15
"""The dive angle, in radians, from which a flier glides."""


@dataclass(frozen=True)
class Players:
    """Agents of one character. Each array is (agents,)."""

    phase: Floats
    size: Floats
    """How many times longer than the clip's their strides are."""
    tempo: Floats
    """Their speed factor for clips that are played by time, and not by distance."""
    speed: float
    """Their speed on the first frame."""
    usual_speed: float
    flies: bool
    in_step: bool = False


def play(clip_set: ClipSet, players: Players, paths: Paths, fps: float) -> Playing:
    """What each agent plays on each frame, as (frames, agents)."""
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
    in_step = players.in_step and bool(clip_set.walk.stride)
    cycles[0] = 0 if in_step else players.phase
    for frame, (before, now) in enumerate(pairwise(cycles), 1):
        if in_step:
            now += toward_step(before, now)
        if paths.resting is not None:
            left = (paths.resting[frame] - before + 0.5) % 1 - 0.5
            np.copyto(now, np.clip(left, -1 / fps, 1 / fps), where=~np.isnan(left))
        now += before
        now -= np.floor(now)

    gait = Playing.of_gait(cycles, gear)
    if paths.changes is None or not clip_set.others:
        return gait
    is_walker = "idle" in clip_set.loops and not players.flies
    is_moving = gear > 0.5 if is_walker else None
    strides = covered / players.size
    return with_clips(
        gait, clip_set.others, paths.changes, players.tempo, strides, is_moving, fps, in_step
    )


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
