"""Joints and tethers as rows for the solver."""

from collections.abc import Mapping, Sequence

import numpy as np

from ..math import rotations
from ..math.arrays import Bools, Floats, Ints, across, length, sum_by, taken, unit
from .bodies import Bodies, skew
from .constraint_solver import ConstraintRows, closing
from .model import Joint, RigidBody, Tether
from .sleeping import static

SEIZED = 2e-3
"""Radians a second. A joint's friction is no firmer against slower turning."""
EASED = 0.5
"""Radians a second at which a joint that starts past its limit comes back."""
WHIP = 0.5
"""Radians in a step. Beyond this a joint is far from linear."""
KNOT = 0.2
"""The damping ratio of a prop that rocks on its rope. Without any, a jerk spins it for ever."""
_EYE = np.eye(3)


class JointRows:
    """Three rows that turn for each joint, three that hold it, and then three for each tether."""

    def __init__(
        self, joints: Sequence[Joint], tethers: Sequence[Tether], index: Mapping[RigidBody, int]
    ) -> None:
        ties: list[Joint | Tether] = [*joints, *joints, *tethers]
        spots = [spot for tie in ties for spot in tie.spots]
        self.ends: Ints = np.array([index[spot.part] for spot in spots], int).reshape(-1, 2)
        self._points = np.array([spot.point for spot in spots]).reshape(-1, 2, 3)
        self._frames = np.array([each.frames for each in joints]).reshape(-1, 2, 3, 3)
        self._limits = np.array([(each.low, each.high) for each in joints]).reshape(-1, 2, 3)
        self._resistance = np.array([(each.viscosity, each.friction) for each in joints]).reshape(
            -1, 2
        )
        self._lengths = np.array([each.length for each in tethers])
        self._impulse = np.zeros((len(ties), 3))
        self._levers = length(self._points)
        self._levers[: len(joints)] = 0
        on_props = np.array([bool(spot.part.solid) for spot in spots], bool).reshape(-1, 2)
        self._knots = np.nonzero(on_props & (self._levers > 0))

    def choose(self, free: Bools) -> None:
        """Leave out those with no free end."""
        self._live = np.flatnonzero(free[self.ends].any(1))
        joints = len(self._frames)
        self._joints = self._live[self._live < joints]
        self._tethers = self._live[self._live >= 2 * joints] - 2 * joints
        self._jointed = self.ends[self._joints, 0]
        self._own = taken((self._frames, self._limits, self._resistance), self._joints)
        self.turning, self.count = len(self._joints), len(self._live)

    def rows(self, bodies: Bodies, dt: float) -> ConstraintRows:
        live, turning = self._live, self.turning
        ends, points, impulse = taken((self.ends, self._points, self._impulse), live)
        points = bodies.placed(ends, points)
        apart = points[:, 0] - points[:, 1]
        axes, low = np.empty((self.count, 3, 3)), apart / -dt
        axes[:], high = _EYE, low.copy()
        drift, drag = np.zeros((2, self.count, 3))
        if turning:
            own = slice(turning)
            axes[own], low[own], high[own], drag[own] = self._turns(bodies, ends[own], dt)
        if len(self._tethers):
            own = slice(2 * turning, None)
            axes[own, 0], low[own], high[own] = -unit(apart[own]), -np.inf, np.inf
            slack = self._lengths[self._tethers] - length(apart[own])
            low[own, 0] = closing(slack, dt)
        return ConstraintRows(ends, points, axes, low, high, drift, drag, drift[:, 0], impulse)

    def _turns(self, bodies: Bodies, ends: Ints, dt: float) -> tuple[Floats, ...]:
        turns, (frames, limits, resistance) = bodies.turn.take(ends, 0), self._own
        frames = turns @ frames
        quaternions = rotations.to_quaternion(frames[:, 1].swapaxes(1, 2) @ frames[:, 0])
        rates = quaternions[:, :1, None] * _EYE - skew(quaternions[:, 1:])
        to_limit = (limits - 2 * quaternions[:, None, 1:]) / dt
        is_hinged = to_limit[:, 0] == to_limit[:, 1]
        low = np.where(is_hinged, to_limit[:, 0], np.minimum(to_limit[:, 0], EASED))
        high = np.where(is_hinged, to_limit[:, 1], np.maximum(to_limit[:, 1], -EASED))
        spins = (turns @ bodies.twist[:, 3:, None].take(ends, 0))[..., 0]
        viscosity, friction = resistance.T
        spin = length(spins[:, 0] - spins[:, 1])
        drag = dt * (viscosity + friction * static(spin) / (spin + SEIZED))
        return rates @ frames[:, 1].swapaxes(1, 2), low, high, drag[:, None]

    def remember(self, impulse: Floats) -> None:
        self._impulse[self._live] = impulse

    def calmed(self, free: Floats, mass: Floats, dt: float) -> Floats:
        """Twists with less rocking of props on taut ropes. They may still twirl about those."""
        ties = self._knots[0]
        if not len(ties):
            return free
        props = self.ends[self._knots]
        torques = self._levers[self._knots] * length(self._impulse[ties]) * dt
        drag = 2 * KNOT * np.sqrt(torques * mass[props, 3:].mean(1))
        rocking = across(free[props, 3:], unit(self._points[self._knots])) * drag[:, None]
        inertia = mass[:, 3:] + np.bincount(props, drag, len(mass))[:, None]
        return np.hstack([free[:, :3], free[:, 3:] - sum_by(props, rocking, len(mass)) / inertia])

    def steadied(self, free: Floats, mass: Floats, dt: float) -> tuple[Floats, Floats]:
        """Twists and masses with the inertia that keeps a light part under tension from shaking.

        This is geometric stiffness (Tournier et al. 2015). It damps only a turn that is too fast.
        """
        if not self.count:
            return free, mass
        torques = self._levers * (2 * dt * length(self._impulse))[:, None]
        least = np.bincount(self.ends.ravel(), torques.ravel(), len(mass))[:, None]
        spin, inertia = free[:, 3:], np.maximum(mass[:, 3:], least)
        steady = spin / np.maximum(length(spin) * (5 * dt / WHIP), 1)[:, None]
        spin = steady + (spin - steady) * mass[:, 3:] / inertia
        return np.concatenate([free[:, :3], spin], 1), np.concatenate([mass[:, :3], inertia], 1)

    def whips(self, change: Floats, dt: float) -> bool:
        """Whether a change of twists turns a jointed part too far for one step."""
        return bool(self.turning and np.abs(change[self._jointed, 3:]).max() * dt > WHIP)
