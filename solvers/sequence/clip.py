"""A clip as a sequence plays it: poses relative to a root, the root's travel, and foot contacts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..foot_lock.footskate import is_down
from ..math.arrays import Bools, Floats, length
from . import transforms

_RUN_ON = 0.08
"""Seconds for which a clip's motion continues past its ends, before it returns to the end pose."""
_MOVING = 0.3
"""Leg lengths a second, from which a root counts as moving."""


@dataclass(frozen=True)
class Clip:
    """Its arrays have a row for each frame. A cycle's last frame repeats its first."""

    name: str
    fps: float
    size: float
    """The character's."""
    poses: Floats
    """(frames, moving bones, 10), relative to the root."""
    points: Floats
    """(frames, joints, 3), relative to the root."""
    feet: Floats
    """(frames, legs, heel and toe, 3), relative to the root."""
    contacts: Bools
    """(frames, legs, heel and toe)."""
    odometer: Floats
    """(frames, 3): the sums of the root's moves along its own X and Y, and of its turns."""
    course: Floats
    """The unit direction in which the root travels, in its own space; zero if it goes nowhere."""
    floor: float
    """The height of the floor that it was made on. Its poses have been lowered by that."""
    is_cycle: bool
    source_frames: Floats
    """(frames,): each frame's place among the frames that it was made from."""

    @property
    def last(self) -> int:
        return len(self.poses) - 1

    @property
    def travels(self) -> bool:
        return bool(self.course.any())

    @cached_property
    def largest_steps(self) -> Floats:
        """The most that a bone turns in one frame, and the most that a joint moves."""
        moves = length(np.diff(self.points, axis=0))
        return np.array([transforms.angles(self.poses).max(), moves.max()])

    @cached_property
    def flight(self) -> float:
        """The fraction of its frames on which no foot is down; 0 for a creature."""
        return float((self.contacts.sum((1, 2)) == 0).mean()) if self.contacts.any() else 0

    @cached_property
    def step_length(self) -> float:
        """How far she travels for each footfall. A creature's cycle counts as two steps."""
        down = is_down(self.contacts)
        footfalls = int((down[1:] & ~down[:-1]).sum()) or 2
        return float(length(self.odometer[-1, :2])) / footfalls if self.travels else 0

    def speed_at(self, time: float) -> float:
        """How fast she travels around that frame, in leg lengths a second."""
        if not self.travels:
            return 0
        reach = self.last / 2 if self.is_cycle else min(0.2 * self.fps, self.last / 2)
        middle = np.clip(time, reach, self.last - reach)
        ends = middle + np.array([-reach, reach])
        moved = np.diff(self.travel(ends) * (1, 1, 0) + self.at(self.points[:, 0], ends), axis=0)
        return float(length(moved[0, :2])) / (2 * reach) * self.fps / self.size

    def is_moving_at(self, time: float) -> bool:
        return self.speed_at(time) > _MOVING

    def at(self, table: Floats, times: Floats) -> Floats:
        """One of its arrays, interpolated at any times (...) in frames.

        A cycle repeats. Any other clip runs on a little past its ends, and then holds them.
        """
        if self.is_cycle:
            times = times % self.last
        else:
            over = times - np.clip(times, 0, self.last)
            times = times + over * np.expm1(-np.abs(over) / (_RUN_ON * self.fps))
        before = np.clip(times, 0, self.last - 1).astype(int)
        amount = (times - before).reshape(*times.shape, *[1] * (table.ndim - 1))
        return table[before] + (table[before + 1] - table[before]) * amount

    def nearest(self, table: Any, times: Floats) -> Any:
        """One of its arrays, on the frames nearest to the times."""
        frames = np.round(times).astype(int)
        return table[frames % self.last if self.is_cycle else frames.clip(0, self.last)]

    def travel(self, times: Floats) -> Floats:
        """The odometer at any times (frames,), with a cycle's laps added up."""
        laps = times // self.last * self.is_cycle
        return self.at(self.odometer, times) + np.outer(laps, self.odometer[-1])
