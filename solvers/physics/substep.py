"""One substep: what the bodies touch and what ties them, solved together, with any bounce."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..math.arrays import Bools, Floats, any_across, cross, joined, length
from ..particles.integrator import clamp
from .banded import Band
from .bodies import Bodies
from .constraint_solver import ConstraintRows, ConstraintSolver, closing
from .joints import JointRows
from .model import RigidBody
from .shapes import ContactPoints
from .sleeping import static

MAX_TRIES = 4
STOPPED = 0.003
"""Radians a second. Slower rolling is resisted in proportion."""
_SPIN = np.array([0.0, 0, 0, 1, 1, 1])
SLOWEST_BOUNCE = 0.3
"""Metres a second."""


class Resolver:
    def __init__(
        self, parts: Sequence[RigidBody], bodies: Bodies, ties: JointRows, is_kin: Bools, dt: float
    ) -> None:
        """Parts of one figure slide on each other freely, or limbs would jam."""
        self._is_kin, self._last = is_kin, bodies.twist.copy()
        self._bodies, self._ties, self._dt = bodies, ties, dt
        self._friction, self._bounce, *_ = np.array([part.material for part in parts]).T
        self._rolling = np.array([part.material.rolling * part.spread.min() for part in parts])
        self._keys, self._impulse = np.full(1, -1), np.zeros((1, 3))
        self._pressed: Any = np.zeros(len(parts))

    def resolve(
        self, free: Floats, band: Band, found: list[ContactPoints], fall: float
    ) -> tuple[Floats, Floats]:
        """The twists that move the bodies, and those that they keep.

        `fall` is the speed that gravity adds in a step: anything slower is hard to see.
        """
        bodies, ties, dt = self._bodies, self._ties, self._dt
        # Friction is judged on the speeds that are about to be, or it would be too strong.
        guess = bodies.twist + clamp(bodies.twist - self._last, -fall, fall)
        self._last = bodies.twist.copy()
        groups = [ties.rows(bodies, dt)] if ties.count else []
        if touches := found and joined(found):
            groups.append(self._rows(touches))
        if not groups:
            return free, free
        rows = joined(groups)
        free = ties.calmed(free, bodies.mass, dt)
        free, mass = self._resist_rolling(free) if touches else (free, bodies.mass)
        fall, unsteady = max(fall, 0.02), (free, mass)
        for _ in range(MAX_TRIES):
            free, mass = ties.steadied(*unsteady, dt)
            coupling = ConstraintSolver(bodies, band, rows, ties.turning, mass)
            moving, kept, impulse = coupling.solve(free, guess, rows.low, fall)
            ties.remember(impulse[: ties.count])
            if not ties.whips(moving - free, dt):
                break
        if touches:
            pressure = impulse[ties.count :, 0]
            self._remember(touches, impulse[ties.count :])
            if (
                self._bounce.any()
                and (low := self._rebound(coupling, free, touches, pressure, rows)) is not None
            ):
                kept = coupling.solve(free, moving, low, fall).kept
        return moving, kept

    def _rows(self, touches: ContactPoints) -> ConstraintRows:
        count, normal = len(touches.gap), touches.normal
        tangent = any_across(normal)
        axes = np.concatenate([normal, tangent, cross(normal, tangent)], 1).reshape(-1, 3, 3)
        low, high = np.full((count, 3), -np.inf), np.full((count, 3), np.inf)
        low[:, 0] = closing(touches.gap, self._dt)
        drag = np.zeros((count, 3))
        last = np.searchsorted(self._keys[:-1], touches.key)
        impulse = self._impulse[last] * (self._keys[last] == touches.key)[:, None]
        # The ground has no material, so a body's own figures are exactly those that it has on it.
        both = self._friction[touches.ends]
        is_grounded = touches.ends[:, 1] == len(self._friction) - 1
        friction = np.where(is_grounded, both[:, 0], np.sqrt(both[:, 0] * both[:, 1]))
        friction *= ~self._is_kin[touches.ends[:, 0], touches.ends[:, 1]]
        points, drift = (
            touches.point[:, None].repeat(2, 1),
            (axes @ touches.drift[..., None])[..., 0],
        )
        return ConstraintRows(touches.ends, points, axes, low, high, drift, drag, friction, impulse)

    def _remember(self, touches: ContactPoints, impulse: Floats) -> None:
        order = touches.key.argsort()
        self._keys, self._impulse = touches.key[order], impulse[order]
        self._pressed = np.bincount(
            touches.ends.ravel(), impulse[:, 0].repeat(2), len(self._pressed)
        )

    def _resist_rolling(self, free: Floats) -> tuple[Floats, Floats]:
        """Twists and masses that include a drag on spin, without which a ball rolls for ever."""
        bodies = self._bodies
        spin = length(bodies.twist[:, 3:])
        drag = self._rolling * self._pressed * static(spin) / (spin + STOPPED)
        mass = bodies.mass + drag[:, None] * _SPIN
        return free * (bodies.mass / mass), mass

    def _rebound(
        self,
        coupling: ConstraintSolver,
        free: Floats,
        touches: ContactPoints,
        pressure: Floats,
        rows: ConstraintRows,
    ) -> Floats | None:
        """The least speeds once this step has brought bodies into touch, if any bounces."""
        first = self._ties.count
        bounce = self._bounce[touches.ends].max(1) * (pressure > 0)
        early, late = (-coupling.speeds(each)[first:, 0] for each in (self._bodies.twist, free))
        hits = (bounce > 0) & (early > SLOWEST_BOUNCE) & (late > 0)
        if not hits.any():
            return None
        # Verlet's speeds are those of mid-step. The speed at the very impact lies between.
        gain, gap = late - early, np.maximum(touches.gap, 0)
        impact = np.sqrt(np.maximum(((early + late) / 2) ** 2 + 2 * gain * gap / self._dt, 0))
        low = rows.low.copy()
        resting = np.where(pressure > 0, 0, np.minimum(low[first:, 0], 0))
        low[first:, 0] = np.where(hits, bounce * impact + gain / 2, resting)
        return low
