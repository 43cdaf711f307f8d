"""Finds small, smooth rotations of a figure's parts that meet conditions on its points.

It is Gauss-Newton over a whole stretch of frames at once. Besides the conditions, it minimises each
rotation and its change from one frame to the next, so a correction eases in before it is needed.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ...math import block_tridiagonal, filters, rotations
from ...math.arrays import Floats, Ints, cross, length, transformed, turned, unit
from .posed_figure import PosedFigure

STIFFNESS = {"pelvis": 5.0, "chest": 4.0, "head": 1.5, "hand": 3.0, "forearm": 0.6, "shin": 4.0}
"""The cost of a squared radian of a part, where it is not 1. Lifting by the height costs 1 too.

A knee is stiff because a rig's IK rolls a leg fast as it straightens."""
FIRM = 4000.0
"""The cost of missing a firm condition by the figure's height, squared."""
EASE = 0.14
"""Seconds in which a correction that is no longer needed falls to about a third."""
MAX_FLEXION, LARGEST_STEP, SETTLED = np.radians(150), 0.4, 0.025
"""In radians: of a knee or an elbow; of one iteration; and a change that needs no other."""
FARTHEST = {"pelvis": 0.8, "chest": 0.6, "head": 1.0, "hand": 0.9, "foot": 0.8}
"""In radians: the most that a correction turns a part."""
STEP_GROWTH, SLOW, BRAKING = 1.04, np.radians(24), 80000.0
"""A joint's step may be this many times its largest before, or so many radians a second. Each
squared radian over that has this cost. It leaves room for a rig's own IK to enlarge the step."""
NEAR_BRAKING = 3.0
"""An iteration changes a step that is still under that limit at this cost, over the room left."""
DAMPING = 2, 10
"""How many times the stiffness resists the first iteration and the last, so that they settle."""
STEP_SMOOTHING = 4
"""An iteration's step is this much smoother than the easing asks, so that none adds a tremor."""
NEAR, PULL = 0.025, 1.5
"""A point that is this many heights from a surface nears it no faster than this pull would take it
there. It would otherwise go in and out of it from one iteration to the next."""


class Rows(NamedTuple):
    """Conditions, each a number that is to change. Lengths are in heights of the figure."""

    jacobian: Floats
    """(frames, rows, unknowns)."""
    errors: Floats
    """(frames, rows): the change that is wanted."""
    weights: Floats


def at_least(jacobian: Floats, margins: Floats, weights: Floats | float) -> Rows:
    """Conditions that the margins be no less than zero."""
    held = np.minimum(weights, PULL / np.maximum(margins, 1e-9)) * (margins < NEAR)
    return Rows(jacobian, np.maximum(-margins, 0), held)


def if_in_reach(
    jacobian: Floats, margins: Floats, weights: Floats | float, strained: Floats | float
) -> Rows:
    """Like `at_least`, but a miss over `strained` pulls no harder, as it may be out of reach."""
    return at_least(jacobian, margins, weights / np.maximum(-margins / strained, 1))


class Corrected:
    """A figure on some frames, with its corrections applied.

    `values` is (frames, 1 + 3 parts): the lift in heights, and each part's rotation vector.
    """

    def __init__(self, posed: PosedFigure, frames: Ints, values: Floats, free: Ints) -> None:
        self.posed, self.frames, self.values, self._free = posed, frames, values, free
        parts, self.height = posed.figure.parts, posed.figure.height
        axes, joints = posed.axes[frames], posed.joints[frames]
        self.matrices = np.zeros((len(parts) + 1, len(frames), 4, 4))
        """For each part, what takes it from its uncorrected place. The last is the lift alone."""
        self.matrices[-1] = np.eye(4)
        self.matrices[-1, :, 2, 3] = values[:, 0] * self.height
        for number, part in enumerate(parts):
            self.matrices[number] = above = self.matrices[part.parent]
            if (angles := values[:, 1 + 3 * number : 4 + 3 * number]).any():
                vector, own = turned(axes[:, number], angles), np.zeros_like(above)
                own[:, :3, :3], own[:, 3, 3] = rotations.about(unit(vector), length(vector)), 1
                own[:, :3, 3] = joints[:, number] - turned(own, joints[:, number])
                self.matrices[number] = above @ own

        # Each unknown's screw: its axis, and the velocity that it gives the point at `_origin`.
        self._origin, self._owners = joints[:, :1], (free - 1) // 3
        self._moves = posed.figure.is_carried[:, self._owners]
        above = self.matrices[[parts[each].parent for each in self._owners]].swapaxes(0, 1)
        axis = turned(above, axes.swapaxes(2, 3)[:, self._owners, (free - 1) % 3])
        lever = (transformed(above, joints[:, self._owners]) - self._origin) / self.height
        screws = np.concatenate([cross(lever, axis), axis], 2)
        screws[:, free == 0] = 0, 0, 1, 0, 0, 0
        self._screws = screws.swapaxes(1, 2).astype(np.float32)

    def placed(self, part: int, points: Floats) -> Floats:
        """Where the part's uncorrected points (frames, n, 3) are now."""
        matrices = self.matrices[part]
        return points @ matrices[:, :3, :3].swapaxes(1, 2) + matrices[:, None, :3, 3]

    def moving(self, part: int, points: Floats, directions: Floats) -> Floats:
        """The Jacobian of how far the part's points (frames, n, 3) move along the directions."""
        levers, directions = np.broadcast_arrays((points - self._origin) / self.height, directions)
        wrenches = np.concatenate([directions, cross(levers, directions)], 2, dtype=np.float32)
        return wrenches @ (self._screws * self._moves[part])

    def unturned(self, part: int, weights: Floats) -> Rows:
        """Conditions that the part keep its uncorrected orientation. `weights` is (frames,)."""
        turn = self.matrices[part, :, :3, :3]
        errors = (turn - turn.swapaxes(1, 2))[:, (1, 2, 0), (2, 0, 1)] / 2
        return Rows(self._screws[:, 3:] * self._moves[part], errors, weights[:, None] + 0 * errors)

    def limits(self) -> Iterable[Rows]:
        """No part turns too far, and no hinge is bent backward or double beyond what it is."""
        none = np.zeros((len(self.frames), 0))
        yield Rows(self._screws[:, :0], none, none)
        for number, part in enumerate(self.posed.figure.parts):
            own, angles = self._owners == number, self.values[:, 1 + 3 * number : 4 + 3 * number]
            margins = FARTHEST.get(part.kind, np.inf) - length(angles)[:, None]
            if own.any() and margins.min() < NEAR:
                yield at_least(
                    -unit(angles)[:, None, (self._free - 1) % 3] * own, margins, FIRM / 10
                )
        for hinge, (_, flexion) in self.posed.hinges.items():
            if (own := self._free == 1 + 3 * hinge).any():
                before, change = flexion[self.frames], self.values[:, 1 + 3 * hinge]
                ranges = (
                    change + np.maximum(before - 0.05, 0),
                    np.maximum(MAX_FLEXION - before, 0) - change,
                )
                jacobian = np.tile(np.outer((1, -1), own).astype(np.float32), (len(before), 1, 1))
                yield at_least(jacobian, np.column_stack(ranges) + 0.01, FIRM / 10)


class Stage(NamedTuple):
    """What one call of `solve` changes, and to what end."""

    free: Ints
    """The columns of the values that change."""
    conditions: Callable[[Corrected], Iterable[Rows]]
    stride: int
    """Only every so many frames are solved."""
    rounds: int
    """The most iterations."""
    tolerance: float = 0.002
    """In heights. Frames whose conditions are all missed by less need no correction."""


def unknowns(posed: PosedFigure, parts: Iterable[int], lifts: bool) -> Ints:
    """The columns of the values that turn those parts, and the one that lifts."""
    columns = (
        1 + 3 * part + axis for part in parts for axis in range(1 if part in posed.hinges else 3)
    )
    return np.array([0] * lifts + list(columns), int)


def solve(start: Corrected, frames: Ints, stage: Stage, fps: float) -> Floats:
    """The values for some of the frames of `start`, which are drawn toward what they were."""
    free, conditions, stride, rounds, _ = stage
    posed, values = start.posed, start.values[frames]
    kinds = [part.kind for part in posed.figure.parts]
    stiffness = np.append(1, np.repeat([STIFFNESS.get(each, 1) for each in kinds], 3))[free]
    adjoins = (np.diff(frames) == stride)[:, None]
    easing, first = adjoins * stiffness * (EASE * fps / stride) ** 2, values[:, free]
    room = _room_for_steps(posed, fps)[start.frames]
    room = stride * room[frames[:-1, None] + np.arange(stride)].min(1)
    # The ends of a stretch stay as they are, like the frames beyond them.
    is_cut = (
        np.diff(frames, prepend=-stride, append=max(len(start.frames), frames[-1] + 1)) > stride
    )
    stiffness = np.where((is_cut[1:] | is_cut[:-1])[:, None], FIRM, stiffness)
    diagonal = np.arange(len(free))
    curvature, slope = (
        np.zeros((len(frames), len(free), len(free)), np.float32),
        np.zeros(first.shape),
    )
    drift = np.full(first.shape, np.inf)
    for done in range(rounds):
        # The conditions are linearised again only on frames that have moved since the last time.
        stale = np.flatnonzero(np.abs(drift).max(1) > SETTLED)
        if not len(stale):
            break
        state = Corrected(posed, start.frames[frames[stale]], values[stale], free)
        jacobian, errors, weights = _stacked([*conditions(state), *state.limits()])
        weighted = (jacobian * weights[..., None]).swapaxes(1, 2)
        curvature[stale], slope[stale] = weighted @ jacobian, (weighted @ errors[..., None])[..., 0]
        drift[stale] = 0
        matrix, right = curvature.copy(), slope - (curvature @ drift[..., None])[..., 0]
        braking, excess = (each[:, free] * adjoins for each in _brakes(values, room))
        ties, change = easing * STEP_SMOOTHING + braking, values[:, free] - first
        pull = np.pad(easing * np.diff(change, axis=0) + BRAKING * excess, ((1, 1), (0, 0)))
        padded = np.pad(ties, ((1, 1), (0, 0)))
        damping = np.interp((done / rounds) ** 2, (0, 1), DAMPING)
        matrix[:, diagonal, diagonal] += damping * stiffness + padded[1:] + padded[:-1]
        right = right - stiffness * change + np.diff(pull, axis=0)
        step, used = np.zeros(right.shape), np.flatnonzero(right.any(0))
        upper = -ties[:, used, None].astype(np.float32) * np.eye(len(used), dtype=np.float32)
        step[:, used] = block_tridiagonal.solve(
            matrix[:, used[:, None], used], upper, right[:, used].astype(np.float32)
        )
        step /= _excess_factor(step, fps / stride)
        values[:, free] += step
        drift += step
    return values


def _excess_factor(step: Floats, fps: float) -> Floats:
    """(frames, 1): by how much an iteration's step is too large, changing smoothly over time."""
    return filters.envelope(np.maximum(np.abs(step).max(1) / LARGEST_STEP, 1), EASE * fps)[:, None]


def _room_for_steps(posed: PosedFigure, fps: float) -> Floats:
    """(frames, parts): how far a correction may turn each joint on the way to the next frame."""
    steps = posed.steps
    return np.maximum(STEP_GROWTH * steps.max(0), SLOW / fps) - steps


def _brakes(values: Floats, room: Floats) -> tuple[Floats, Floats]:
    """For each step of the values, the cost of changing it and what it has over its `room`."""
    steps = np.diff(values[:, 1:], axis=0).reshape(*room.shape, 3)
    left = (room - length(steps))[..., None]
    costs = (NEAR_BRAKING / np.maximum(left, NEAR_BRAKING / BRAKING)).repeat(3, 2)
    costs, excess = (
        np.pad(each.reshape(len(room), values.shape[1] - 1), ((0, 0), (1, 0)))
        for each in (costs, unit(steps) * np.maximum(-left, 0))
    )
    return costs, excess


def _stacked(blocks: Sequence[Rows]) -> Rows:
    """Without the rows that have no weight on any frame."""
    used = [each.weights.any(0) for each in blocks]
    kept = ([array[:, own] for array in each] for each, own in zip(blocks, used, strict=True))
    return Rows(*(np.concatenate(each, 1, dtype=np.float32) for each in zip(*kept, strict=True)))
