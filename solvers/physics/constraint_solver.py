"""Joints and contacts between rigid bodies, all solved at once.

Projecting one after another, as links are, takes hundreds of passes to carry a heavy ball on a
light rope, or a tall stack. Newton's method on the bodies' twists takes one or two.
"""

from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, Ints
from ..particles.integrator import clamp
from .banded import Band
from .bodies import Bodies, skew

RIGID = 300
"""The stiffness of a joint, in masses of all that is coupled to it."""
FIRM, LOADED = 10, 60
"""That of a bound, in masses of its bodies and of its load. Stiffer ones fight each other."""
MAX_PASSES = 10
SLOPPY, ROUGH = 0.2, 0.02
"""An error of speed may be that part of a step's fall, and that part of the highest speed."""
_SIGNS = np.array([1.0, -1.0])[:, None, None]
_SIDEWAYS = np.array([False, True, True])


class ConstraintRows(NamedTuple):
    """Bounds on how the first body of each pair moves against the second, on three axes."""

    ends: Ints
    """(m, 2)."""
    points: Floats
    """(m, 2, 3), in the world."""
    axes: Floats
    """(m, 3, 3), one in each row."""
    low: Floats
    """(m, 3), speeds."""
    high: Floats
    drift: Floats
    """(m, 3): the speed of a surface that is no body's."""
    drag: Floats
    """(m, 3): the impulse against each unit of speed."""
    friction: Floats
    """(m,): the most impulse on the last two axes, as a multiple of that on the first."""
    impulse: Floats
    """(m, 3): what the bounds and friction gave in the step before."""


class Solution(NamedTuple):
    moving: Floats
    """(bodies, 6): the twists that keep the bounds."""
    kept: Floats
    """The same, less any energy that putting an error right would add."""
    impulse: Floats
    """(m, 3)."""


class ConstraintSolver:
    """The rows of one step. The first `turning` of them bound spins, and the others points."""

    def __init__(
        self, bodies: Bodies, band: Band, rows: ConstraintRows, turning: int, mass: Floats
    ) -> None:
        self._band, self._rows, self._mass, self._turning = band, rows, mass, turning
        ends, axes = rows.ends, rows.axes[:, None] * _SIGNS
        levers = skew(bodies.centre.take(ends, 0) - rows.points)
        levers[:turning] = np.eye(3)
        jacobian = np.concatenate([axes, axes @ levers @ bodies.turn.take(ends, 0)], 3)
        jacobian[:turning, ..., :3] = 0
        self._jacobian = jacobian.swapaxes(1, 2).reshape(-1, 3, 12)
        self._transposed = self._jacobian.swapaxes(1, 2).copy()
        lightness = (bodies.free[:, None] / mass).take(ends, 0).reshape(-1, 12, 1)
        self._ease = (self._jacobian**2 @ lightness)[..., 0] + TINY
        self._island = band.couple(ends)
        self._rigid = RIGID * np.bincount(band.island, mass[:, 0])[self._island, None]

    def speeds(self, twists: Floats) -> Floats:
        both = twists.take(self._rows.ends, 0).reshape(-1, 12, 1)
        return (self._jacobian @ both)[..., 0] - self._rows.drift

    def solve(self, free: Floats, guess: Floats, low: Floats, fall: float) -> Solution:
        """The twists nearest to the `free` ones. `fall` is the speed that gravity adds in a step.

        Each pass takes the bounds that bite as springs about their last impulses (an augmented
        Lagrangian), and friction as the drag that equals it.
        """
        rows, ease, unhindered = self._rows, self._ease, self.speeds(free)
        fixed, rubs = low == rows.high, (rows.friction > 0)[:, None] & _SIDEWAYS
        is_bound = ~(fixed | rubs)
        firm, damped = np.where(fixed, self._rigid, FIRM / ease), rows.drag * unhindered
        speeds, impulse = self.speeds(guess), rows.impulse * ~fixed
        over = clamp(speeds, low, rows.high) - speeds
        for _ in range(MAX_PASSES):
            side = np.sign(np.where(impulse, impulse, over)) * is_bound
            springs = np.minimum(
                firm + np.abs(impulse).max(1, keepdims=True) * (LOADED / fall), self._rigid
            )
            # Bounds that cannot all be kept would otherwise wind each other up without limit.
            lead = clamp(impulse / springs, -fall / 4, fall / 4)
            slip, pressure = lead - speeds, impulse[:, 0] + over[:, 0] / ease[:, 0]
            grip = rows.friction * pressure / (np.hypot(slip[:, 1], slip[:, 2]) + TINY)
            bites = fixed | (side != 0)
            springs = np.where(rubs, np.minimum(springs, grip[:, None]), springs * bites)
            target = np.where(bites, np.where(side > 0, low, rows.high), 0) + lead

            loads = self._transposed @ (springs * (target - unhindered) - damped)[..., None]
            blocks = self._transposed @ ((springs + rows.drag)[..., None] * self._jacobian)
            change = self._band.solve(self._mass, blocks, loads)
            speeds = self.speeds(free + change)
            applied = springs * (target - speeds)
            pulls = applied * side < 0
            impulse = applied * ~(pulls | fixed)
            over = (clamp(speeds, low, rows.high) - speeds) * is_bound
            if self._is_settled(speeds, over, applied * pulls, impulse, fall):
                break
        share = self._harmless(applied - rows.drag * speeds, unhindered, speeds)
        return Solution(free + change, free + change * share[:, None], applied * ~pulls)

    def _is_settled(
        self, speeds: Floats, over: Floats, pull: Floats, impulse: Floats, fall: float
    ) -> bool:
        """Whether no bound is passed or pulls, and no friction is too strong, by much."""
        ease, friction = self._ease, self._rows.friction
        excess = (np.hypot(impulse[:, 1], impulse[:, 2]) - friction * impulse[:, 0]) * ease[:, 1]
        errors = np.abs(over) + 0.2 * np.abs(pull) * ease
        errors[: self._turning] *= 0.15  # As the speed of a point on a limb.
        worst = max(errors.max(), 0.2 * (excess * (friction > 0)).max())
        return bool(worst < SLOPPY * fall + ROUGH * np.abs(speeds[self._turning :]).max())

    def _harmless(self, impulse: Floats, before: Floats, after: Floats) -> Floats:
        """For each body, the most of its island's impulses that adds no kinetic energy."""
        island, owners = self._band.island, self._island.repeat(3)
        taken = np.bincount(owners, (impulse * before).ravel(), len(island))
        given = np.bincount(owners, (impulse * (after - before)).ravel(), len(island))
        return clamp(-2 * taken / (np.abs(given) + TINY), 0, 1)[island]


def closing(gap: Floats, dt: float) -> Floats:
    """The least speed at which a gap may grow. Overlaps open slowly, or stacks would rock."""
    return np.minimum(gap / -dt, gap * (-0.2 / dt))
