"""Solves all joints and contacts between rigid bodies at once, for their velocities.

Projecting constraints one after another takes hundreds of passes to hold up a heavy ball on a light
rope, or a tall stack. Newton's method on the bodies' twists takes one or two.
"""

from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, Ints, taken
from ..math.columns import clamp
from .bodies import BodyStates, skew
from .sparse_system import SparseSystem

JOINT_STIFFNESS = 300
"""The stiffness of an equality constraint, as a multiple of the mass of its whole island."""
BOUND_STIFFNESS, LOAD_STIFFNESS = 10, 60
"""The stiffness of an inequality constraint, as multiples of its effective mass and of its load.

Stiffer ones would fight each other.
"""
MAX_PASSES = 10
FALL_TOLERANCE, SPEED_TOLERANCE = 0.2, 0.02
"""The tolerated speed error, as fractions of gravity's gain in a step and of the highest speed."""
_SIGNS = np.array([1.0, -1.0])[:, None, None]
_ONES = np.ones(3)
_IS_TANGENT = np.array([False, True, True])


class ConstraintRows(NamedTuple):
    """Bounds on the velocity of the first body of each of m pairs relative to the second.

    Each pair is constrained along three axes. Equal bounds make an equality constraint.
    """

    ends: Ints
    """(m, 2): body indices."""
    points: Floats
    """(m, 2, 3): the constrained point of each body, in world space."""
    axes: Floats
    """(m, 3, 3): the three axes as rows, in world space."""
    low: Floats
    """(m, 3): the least relative speed along each axis."""
    high: Floats
    surface_velocity: Floats
    """(m, 3): the speed along each axis of a moving collider, for contacts with the ground."""
    drag: Floats
    """(m, 3): the damping impulse for each unit of relative speed."""
    friction: Floats
    """(m,): the greatest impulse on the last two axes, as a multiple of that on the first."""
    impulse: Floats
    """(m, 3): the impulses of the previous step, as a warm start."""


class Solution(NamedTuple):
    """The constrained twists, and the impulses that cause them."""

    moving: Floats
    """(bodies, 6): the twists that satisfy the bounds, by which the bodies move in this step."""
    kept: Floats
    """The twists for the next step, without any energy that correcting position errors added."""
    impulse: Floats
    """(m, 3)."""


class ConstraintSolver:
    """Solves one step's rows. The first `angular_count` bound angular velocity, the rest linear."""

    def __init__(
        self,
        bodies: BodyStates,
        system: SparseSystem,
        rows: ConstraintRows,
        angular_count: int,
        mass: Floats,
    ) -> None:
        self._system, self._rows, self._mass, self._angular_count = (
            system,
            rows,
            mass,
            angular_count,
        )
        ends, axes = rows.ends, rows.axes[:, None] * _SIGNS
        levers = skew(bodies.centre.take(ends, 0) - rows.points)
        levers[:angular_count] = np.eye(3)
        jacobian = np.concatenate([axes, axes @ levers @ bodies.rotation.take(ends, 0)], 3)
        jacobian[:angular_count, ..., :3] = 0
        self._jacobian = jacobian.swapaxes(1, 2).reshape(-1, 3, 12)
        inverse_mass = (bodies.free[:, None] / mass).take(ends, 0).reshape(-1, 12, 1)
        self._compliance = (self._jacobian**2 @ inverse_mass)[..., 0] + TINY
        self._island = system.island_of(ends)
        self._max_stiffness = (
            JOINT_STIFFNESS * np.bincount(system.island, mass[:, 0])[self._island, None]
        )

    def speeds(self, twists: Floats) -> Floats:
        """(m, 3): the relative speeds along the rows' axes, for `twists` (bodies, 6)."""
        both = twists.take(self._rows.ends, 0).reshape(-1, 12)
        return np.einsum("mij,mj->mi", self._jacobian, both) - self._rows.surface_velocity

    def solve(self, free: Floats, guess: Floats, low: Floats, fall: float) -> Solution:
        """The twists nearest to the unconstrained ones, `free`, that satisfy the rows.

        `guess` estimates the result, `low` replaces the rows' lower bounds, and `fall` is the speed
        that gravity adds in a step. Each pass treats the active bounds as springs about their last
        impulses (an augmented Lagrangian), and friction as the drag that gives the same impulse.
        """
        rows, compliance, free_speeds = self._rows, self._compliance, self.speeds(free)
        fixed, is_friction = low == rows.high, (rows.friction > 0)[:, None] & _IS_TANGENT
        is_bound = ~(fixed | is_friction)
        stiffness = np.where(fixed, self._max_stiffness, BOUND_STIFFNESS / compliance)
        damped = rows.drag * free_speeds
        speeds, impulse = self.speeds(guess), rows.impulse * ~fixed
        violation = clamp(speeds, low, rows.high) - speeds
        for _ in range(MAX_PASSES):
            side = np.sign(np.where(impulse, impulse, violation)) * is_bound
            load = np.abs(impulse.T, order="C").max(0)[:, None]
            springs = np.minimum(stiffness + load * (LOAD_STIFFNESS / fall), self._max_stiffness)
            # Conflicting bounds would otherwise raise each other's impulses without limit.
            warm_start = clamp(impulse / springs, -fall / 4, fall / 4)
            slip, pressure = warm_start - speeds, impulse[:, 0] + violation[:, 0] / compliance[:, 0]
            friction_drag = rows.friction * pressure / (np.hypot(slip[:, 1], slip[:, 2]) + TINY)
            is_active = fixed | (side != 0)
            springs = np.where(
                is_friction, np.minimum(springs, friction_drag[:, None]), springs * is_active
            )
            target = np.where(is_active, np.where(side > 0, low, rows.high), 0) + warm_start

            change = self._change(springs + rows.drag, springs * (target - free_speeds) - damped)
            speeds = self.speeds(free + change)
            applied = springs * (target - speeds)
            pulls = applied * side < 0
            impulse = applied * ~(pulls | fixed)
            violation = (clamp(speeds, low, rows.high) - speeds) * is_bound
            if self._has_converged(speeds, violation, applied * pulls, impulse, fall):
                break
        fraction = self._energy_safe_fraction(applied - rows.drag * speeds, free_speeds, speeds)
        return Solution(free + change, free + change * fraction[:, None], applied * ~pulls)

    def _change(self, stiffness: Floats, loads: Floats) -> Floats:
        """The change of the twists under `loads` (m, 3) along axes that have `stiffness` (m, 3)."""
        acting = (stiffness @ _ONES).nonzero()[0]
        ends, jacobian, stiffness, loads = taken(
            (self._rows.ends, self._jacobian, stiffness, loads), acting
        )
        weighted = np.concatenate([loads[..., None], stiffness[..., None] * jacobian], 2)
        return self._system.solve(self._mass, ends, jacobian.swapaxes(1, 2) @ weighted)

    def _has_converged(
        self, speeds: Floats, violation: Floats, pull: Floats, impulse: Floats, fall: float
    ) -> bool:
        """Whether violations, pulling contacts and excess friction are all within tolerance."""
        compliance, friction = self._compliance, self._rows.friction
        excess = np.hypot(impulse[:, 1], impulse[:, 2]) - friction * impulse[:, 0]
        errors = np.abs(violation) + 0.2 * np.abs(pull) * compliance
        errors[: self._angular_count] *= 0.15  # Convert to the speed of a point on a limb.
        worst = max(errors.max(), 0.2 * (excess * compliance[:, 1] * (friction > 0)).max())
        fastest = np.abs(speeds[self._angular_count :]).max()
        return bool(worst < FALL_TOLERANCE * fall + SPEED_TOLERANCE * fastest)

    def _energy_safe_fraction(self, impulse: Floats, before: Floats, after: Floats) -> Floats:
        """For each body, the largest fraction of its island's impulses that adds no energy."""
        island, owners = self._system.island, self._island.repeat(3)
        removed = np.bincount(owners, (impulse * before).ravel(), len(island))
        given = np.bincount(owners, (impulse * (after - before)).ravel(), len(island))
        return clamp(-2 * removed / (np.abs(given) + TINY), 0, 1)[island]


def min_separation_speed(gap: Floats, dt: float) -> Floats:
    """The least speed at which a `gap` may grow in a step of `dt`, negative if it may shrink.

    A positive gap may close exactly. An overlap opens by only a fifth, or stacks would rock.
    """
    return np.minimum(gap / -dt, gap * (-0.2 / dt))
