"""A clip as a sequence plays it: poses relative to a root, the root's travel, and foot contacts."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..foot_lock.gait import is_down
from ..math.arrays import Bools, Floats, length
from . import transforms

_RUN_ON = 0.08
"""Seconds for which a clip's motion continues past its ends, before it returns to the end pose."""
_COASTING = 0.25
"""Seconds for which its root keeps its speed past its ends."""
_MOVING = 0.6
"""Leg lengths a second, from which she counts as moving on."""
_MOMENT = 0.15
"""Seconds over which a speed is measured."""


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
    source_frames: Floats
    """(frames,): each frame's place among the frames that it was made from."""
    floor: float = 0
    """The height of the floor that it was made on. Its poses have been lowered by that."""
    is_cycle: bool = False
    is_gait: bool = False
    """Whether it is a walk or a run, which may be entered and left on any step."""

    @property
    def last(self) -> int:
        return len(self.poses) - 1

    @property
    def travels(self) -> bool:
        return bool(self.course.any())

    @cached_property
    def largest_turns(self) -> Floats:
        """(moving bones,): the most that each turns in one frame."""
        return transforms.angles(self.poses).max(0)

    @cached_property
    def largest_steps(self) -> Floats:
        """The most that a bone turns in one frame, and the most that a joint moves."""
        moves = length(np.diff(self.points, axis=0))
        return np.array([self.largest_turns.max(), moves.max()])

    @cached_property
    def flight(self) -> float:
        """The fraction of its frames on which no foot is down; 0 if none ever is."""
        return float((self.contacts.sum((1, 2)) == 0).mean()) if self.contacts.any() else 0

    @cached_property
    def step_length(self) -> float:
        """How far she travels for each footfall, as if she had two legs."""
        down = is_down(self.contacts)
        footfalls = 2 * int((down[1:] & ~down[:-1]).sum()) / max(down.shape[1], 2) or 2
        return float(length(self.odometer[-1, :2])) / footfalls if self.travels else 0

    @property
    def pace(self) -> float:
        """Her mean speed in leg lengths a second, or 0 if she does not travel."""
        return (
            float(length(self.odometer[-1, :2])) / self.last * self.fps / self.size * self.travels
        )

    def speed_at(self, time: float) -> float:
        """How fast her hips go over the floor around that frame, in leg lengths a second."""
        if self.is_cycle and (self.is_gait or not self.travels):
            return self.pace
        reach = min(_MOMENT * self.fps, self.last) / 2
        middle = time if self.is_cycle else np.clip(time, reach, self.last - reach)
        if abs(time - middle) > 2 * reach:  # It holds its end.
            return 0
        ends = middle + np.array([-reach, reach])
        moved = np.diff(self.travel(ends) + self.at(self.points[:, 0], ends), axis=0)
        return float(length(moved[0, :2])) / (2 * reach) * self.fps / self.size

    def is_moving_at(self, time: float) -> bool:
        return (self.is_cycle and self.is_gait) or self.speed_at(time) > _MOVING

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
        """The odometer at any times (frames,), with a cycle's laps added up.

        Any other clip coasts for a moment past its ends, so that a leap needs no braking before it.
        """
        if self.is_cycle:
            return self.at(self.odometer, times) + np.outer(times // self.last, self.odometer[-1])
        inside, reach = times.clip(0, self.last), _COASTING * self.fps
        rates = np.diff(self.odometer, axis=0)[np.where(times < 0, 0, -1)] * (1, 1, 0)
        return (
            self.at(self.odometer, inside) + rates * (times - inside).clip(-reach, reach)[:, None]
        )
