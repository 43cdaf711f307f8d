"""Solves the contacts and joints of one substep together, with rolling resistance and bounce."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..math.arrays import Bools, Floats, any_across, cross, joined, length
from ..math.columns import clamp
from .bodies import BodyStates
from .constraint_solver import ConstraintRows, ConstraintSolver, min_separation_speed
from .joints import JointRows
from .model import RigidBody
from .shapes import ContactPoints
from .sleeping import stiction
from .sparse_system import SparseSystem

MAX_TRIES = 4
MIN_ROLLING_SPEED = 0.003
"""Below this many radians a second, rolling resistance acts as viscous drag."""
_IS_ANGULAR = np.array([0.0, 0, 0, 1, 1, 1])
MIN_BOUNCE_SPEED = 0.3
"""An impact slower than this many metres a second does not bounce."""


class SubstepSolver:
    """Builds and solves each substep's constraint rows, and keeps impulses for warm starting."""

    def __init__(
        self,
        rigid_bodies: Sequence[RigidBody],
        bodies: BodyStates,
        joint_rows: JointRows,
        same_group: Bools,
        dt: float,
    ) -> None:
        """There is no friction between bodies of the same group, or limbs would jam."""
        self._same_group, self._last = same_group, bodies.twist.copy()
        self._bodies, self._joint_rows, self._dt = bodies, joint_rows, dt
        self._friction, self._bounce, *_ = np.array([body.material for body in rigid_bodies]).T
        self._rolling = np.array(
            [body.material.rolling * body.spread.min() for body in rigid_bodies]
        )
        self._keys, self._impulse = np.full(1, -1), np.zeros((1, 3))
        self._normal_impulse: Any = np.zeros(len(rigid_bodies))

    def resolve(
        self, free: Floats, system: SparseSystem, found: list[ContactPoints], fall: float
    ) -> tuple[Floats, Floats]:
        """The twists that move the bodies in this substep, and those that they keep after it.

        `free` are the unconstrained twists. `fall` is the speed that gravity adds in a substep; it
        sets the tolerance, since slower errors are hard to see.
        """
        bodies, joint_rows, dt = self._bodies, self._joint_rows, self._dt
        # Friction is linearised about the extrapolated speeds, or it would be too strong.
        guess = bodies.twist + clamp(bodies.twist - self._last, -fall, fall)
        self._last = bodies.twist.copy()
        groups = [joint_rows.rows(bodies, dt)] if joint_rows.count else []
        if contacts := found and joined(found):
            groups.append(self._rows(contacts))
        if not groups:
            return free, free
        rows = joined(groups)
        free = joint_rows.damp_rocking(free, bodies.mass, dt)
        free, mass = self._resist_rolling(free) if contacts else (free, bodies.mass)
        fall, unstiffened = max(fall, 0.02), (free, mass)
        for _ in range(MAX_TRIES):
            free, mass = joint_rows.add_geometric_stiffness(*unstiffened, dt)
            solver = ConstraintSolver(bodies, system, rows, joint_rows.angular_count, mass)
            moving, kept, impulse = solver.solve(free, guess, rows.low, fall)
            joint_rows.store_impulses(impulse[: joint_rows.count])
            if not joint_rows.rotates_too_far(moving - free, dt):
                break
        if contacts:
            normal_impulse = impulse[joint_rows.count :, 0]
            self._store_impulses(contacts, impulse[joint_rows.count :])
            if self._bounce.any():
                low = self._bounce_speeds(solver, free, contacts, normal_impulse, rows)
                if low is not None:
                    kept = solver.solve(free, moving, low, fall).kept
        return moving, kept

    def _rows(self, contacts: ContactPoints) -> ConstraintRows:
        """One constraint for each contact: a bound along its normal, and friction across it."""
        count, normal = len(contacts.gap), contacts.normal
        tangent = any_across(normal)
        axes = np.concatenate([normal, tangent, cross(normal, tangent)], 1).reshape(-1, 3, 3)
        low, high = np.full((count, 3), -np.inf), np.full((count, 3), np.inf)
        low[:, 0] = min_separation_speed(contacts.gap, self._dt)
        drag = np.zeros((count, 3))
        last = np.searchsorted(self._keys[:-1], contacts.key)
        impulse = self._impulse[last] * (self._keys[last] == contacts.key)[:, None]
        # The ground has no material, so a body's own friction applies on it unchanged.
        both = self._friction[contacts.ends]
        is_grounded = contacts.ends[:, 1] == len(self._friction) - 1
        friction = np.where(is_grounded, both[:, 0], np.sqrt(both[:, 0] * both[:, 1]))
        friction *= ~self._same_group[contacts.ends[:, 0], contacts.ends[:, 1]]
        points = contacts.point[:, None].repeat(2, 1)
        surface_velocity = (axes @ contacts.surface_velocity[..., None])[..., 0]
        return ConstraintRows(
            contacts.ends, points, axes, low, high, surface_velocity, drag, friction, impulse
        )

    def _store_impulses(self, contacts: ContactPoints, impulse: Floats) -> None:
        order = contacts.key.argsort()
        self._keys, self._impulse = contacts.key[order], impulse[order]
        self._normal_impulse = np.bincount(
            contacts.ends.ravel(), impulse[:, 0].repeat(2), len(self._normal_impulse)
        )

    def _resist_rolling(self, free: Floats) -> tuple[Floats, Floats]:
        """The twists and masses with an implicit angular drag, which stops a ball from rolling for
        ever.
        """
        bodies = self._bodies
        speed = length(bodies.twist[:, 3:])
        drag = self._rolling * self._normal_impulse * stiction(speed) / (speed + MIN_ROLLING_SPEED)
        mass = bodies.mass + drag[:, None] * _IS_ANGULAR
        return free * (bodies.mass / mass), mass

    def _bounce_speeds(
        self,
        solver: ConstraintSolver,
        free: Floats,
        contacts: ContactPoints,
        normal_impulse: Floats,
        rows: ConstraintRows,
    ) -> Floats | None:
        """The rows' lower bounds with restitution added, or None if no contact bounces."""
        first = self._joint_rows.count
        bounce = self._bounce[contacts.ends].max(1) * (normal_impulse > 0)
        early, late = (-solver.speeds(each)[first:, 0] for each in (self._bodies.twist, free))
        hits = (bounce > 0) & (early > MIN_BOUNCE_SPEED) & (late > 0)
        if not hits.any():
            return None
        # Verlet's speeds are those of mid-step. The speed at the very impact lies between.
        gain, gap = late - early, np.maximum(contacts.gap, 0)
        impact = np.sqrt(np.maximum(((early + late) / 2) ** 2 + 2 * gain * gap / self._dt, 0))
        low = rows.low.copy()
        resting = np.where(normal_impulse > 0, 0, np.minimum(low[first:, 0], 0))
        low[first:, 0] = np.where(hits, bounce * impact + gain / 2, resting)
        return low
