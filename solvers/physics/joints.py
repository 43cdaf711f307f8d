"""Converts joints and tethers to rows for the constraint solver."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, across, length, sum_by, taken, unit
from .bodies import BodyStates, skew
from .constraint_solver import ConstraintRows, min_separation_speed
from .model import Joint, RigidBody, Tether
from .sleeping import stiction

MIN_FRICTION_SPEED = 2e-3
"""Below this many radians a second, a joint's friction acts as viscous drag."""
RECOVERY_SPEED = 0.5
"""The radians a second at which a joint that is past its limit returns."""
MAX_STEP_ANGLE = 0.5
"""The largest rotation in one step, in radians, for which a joint is nearly linear."""
ROCKING_DAMPING = 0.2
"""The damping ratio of a prop that rocks on its rope. Without it, a jerk spins it for ever."""
_EYE = np.eye(3)


class JointRows:
    """The constraints of an assembly: each joint's rotation, each joint's position, then tethers.

    `count` is the number of active constraints, of which the first `angular_count` are rotations.
    """

    def __init__(
        self, joints: Sequence[Joint], tethers: Sequence[Tether], index: Mapping[RigidBody, int]
    ) -> None:
        constraints: list[Joint | Tether] = [*joints, *joints, *tethers]
        anchors = [anchor for constraint in constraints for anchor in constraint.anchors]
        self.ends: Ints = np.array([index[anchor.part] for anchor in anchors], int).reshape(-1, 2)
        self._points = np.array([anchor.point for anchor in anchors]).reshape(-1, 2, 3)
        self._frames = np.array([each.frames for each in joints]).reshape(-1, 2, 3, 3)
        self._limits = np.array([(each.low, each.high) for each in joints]).reshape(-1, 2, 3)
        resistance = [(each.viscosity, each.friction) for each in joints]
        self._resistance = np.array(resistance).reshape(-1, 2)
        self._lengths = np.array([each.length for each in tethers])
        self._impulse = np.zeros((len(constraints), 3))
        self._levers = length(self._points)
        self._levers[: len(joints)] = 0
        on_props = np.array([bool(anchor.part.solid) for anchor in anchors], bool).reshape(-1, 2)
        self._prop_anchors = np.nonzero(on_props & (self._levers > 0))

    def select_active(self, free: Bools) -> None:
        """Keep only the constraints in which a body is `free`."""
        self._active = np.flatnonzero(free[self.ends].any(1))
        joints = len(self._frames)
        self._joints = self._active[self._active < joints]
        self._tethers = self._active[self._active >= 2 * joints] - 2 * joints
        self._jointed = self.ends[self._joints, 0]
        self._joint_data = taken((self._frames, self._limits, self._resistance), self._joints)
        self.angular_count, self.count = len(self._joints), len(self._active)

    def rows(self, bodies: BodyStates, dt: float) -> ConstraintRows:
        """The active constraints, linearised at the bodies' current poses for a step of `dt`."""
        active, angular_count = self._active, self.angular_count
        ends, points, impulse = taken((self.ends, self._points, self._impulse), active)
        points = bodies.to_world(ends, points)
        apart = points[:, 0] - points[:, 1]
        axes, low = np.empty((self.count, 3, 3)), apart / -dt
        axes[:], high = _EYE, low.copy()
        surface_velocity, drag = np.zeros((2, self.count, 3))
        if angular_count:
            block = slice(angular_count)
            axes[block], low[block], high[block], drag[block] = self._angular_rows(
                bodies, ends[block], dt
            )
        if len(self._tethers):
            block = slice(2 * angular_count, None)
            axes[block, 0], low[block], high[block] = -unit(apart[block]), -np.inf, np.inf
            slack = self._lengths[self._tethers] - length(apart[block])
            low[block, 0] = min_separation_speed(slack, dt)
        return ConstraintRows(
            ends, points, axes, low, high, surface_velocity, drag, surface_velocity[:, 0], impulse
        )

    def _angular_rows(self, bodies: BodyStates, ends: Ints, dt: float) -> tuple[Floats, ...]:
        """The axes, lower bounds, upper bounds and drag of the joints' rotation limits."""
        orientations, (frames, limits, resistance) = bodies.rotation.take(ends, 0), self._joint_data
        frames = orientations @ frames
        quaternions = rotations.to_quaternion(frames[:, 1].swapaxes(1, 2) @ frames[:, 0])
        rates = quaternions[:, :1, None] * _EYE - skew(quaternions[:, 1:])
        to_limit = (limits - 2 * quaternions[:, None, 1:]) / dt
        is_hinged = to_limit[:, 0] == to_limit[:, 1]
        low = np.where(is_hinged, to_limit[:, 0], np.minimum(to_limit[:, 0], RECOVERY_SPEED))
        high = np.where(is_hinged, to_limit[:, 1], np.maximum(to_limit[:, 1], -RECOVERY_SPEED))
        angular_velocities = (orientations @ bodies.twist[:, 3:, None].take(ends, 0))[..., 0]
        viscosity, friction = resistance.T
        angular = length(angular_velocities[:, 0] - angular_velocities[:, 1])
        drag = dt * (viscosity + friction * stiction(angular) / (angular + MIN_FRICTION_SPEED))
        return rates @ frames[:, 1].swapaxes(1, 2), low, high, drag[:, None]

    def store_impulses(self, impulse: Floats) -> None:
        """Keep the active constraints' impulses (count, 3) to warm-start the next step."""
        self._impulse[self._active] = impulse

    def damp_rocking(self, free: Floats, mass: Floats, dt: float) -> Floats:
        """The twists `free`, with the rocking of props on taut ropes damped.

        Rotation about the line from a prop's centre to its anchor is not damped.
        """
        constraints = self._prop_anchors[0]
        if not len(constraints):
            return free
        props = self.ends[self._prop_anchors]
        torques = self._levers[self._prop_anchors] * length(self._impulse[constraints]) * dt
        drag = 2 * ROCKING_DAMPING * np.sqrt(torques * mass[props, 3:].mean(1))
        rocking = across(free[props, 3:], unit(self._points[self._prop_anchors])) * drag[:, None]
        inertia = mass[:, 3:] + np.bincount(props, drag, len(mass))[:, None]
        return np.hstack([free[:, :3], free[:, 3:] - sum_by(props, rocking, len(mass)) / inertia])

    def add_geometric_stiffness(
        self, free: Floats, mass: Floats, dt: float
    ) -> tuple[Floats, Floats]:
        """The twists and masses, with extra inertia that stops a light body under tension shaking.

        This is geometric stiffness (Tournier et al. 2015). It damps only rotation that is too fast.
        """
        if not self.count:
            return free, mass
        torques = self._levers * (2 * dt * length(self._impulse))[:, None]
        least = np.bincount(self.ends.ravel(), torques.ravel(), len(mass))[:, None]
        angular, inertia = free[:, 3:], np.maximum(mass[:, 3:], least)
        steady = angular / np.maximum(length(angular) * (5 * dt / MAX_STEP_ANGLE), 1)[:, None]
        angular = steady + (angular - steady) * mass[:, 3:] / inertia
        return np.concatenate([free[:, :3], angular], 1), np.concatenate([mass[:, :3], inertia], 1)

    def rotates_too_far(self, change: Floats, dt: float) -> bool:
        """Whether a `change` of the twists rotates a jointed body too far for one step of `dt`."""
        return bool(
            self.angular_count and np.abs(change[self._jointed, 3:]).max() * dt > MAX_STEP_ANGLE
        )
