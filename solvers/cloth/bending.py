"""Cloth's resistance to bending, on any mesh (Bouaziz et al. 2014).

A point's bulge is its offset from a weighted middle of its neighbours, and is drawn toward the
length that it has at rest. Links across two edges would hardly feel a shallow dent.
"""

import numpy as np

from ..math.arrays import TINY, Floats, Ints, across, dot, sum_by
from ..math.neighbours import gather
from ..math.topology import Surface
from ..particles.forces import Normals
from ..particles.integrator import ONE, Points, norm

MAX_NEIGHBOURS = 8
"""Every point costs as much as the one with most, so a pole's further edges are left out."""
LOPSIDED = 3
"""The most that a point's weights may come to. Beyond it, as at a corner, there is no middle."""
VISCOSITY = 0.03
"""Seconds. Without it, a fold springs back like rubber."""


class Bends:
    def __init__(
        self, rest: Floats, surface: Surface, threads: Ints, weight: Floats, rigidity: float
    ) -> None:
        """`rest` is (n, 3). A wave of number k springs back at a frequency of `rigidity` × k²."""
        count = len(rest)
        both = np.concatenate([threads, threads[:, ::-1]])
        order = np.argsort(both[:, 0], kind="stable")
        column = np.empty(len(both), int)
        column[order] = np.arange(len(both)) - both[order, 0].searchsorted(both[order, 0])
        kept = np.tile(column.reshape(2, -1).max(0) < MAX_NEIGHBOURS, 2)
        (own, other), column = both[kept].T, column[kept] + 1

        spokes = rest[other] - rest[own]
        shares = _shares(
            own, across(spokes, Normals(surface.triangles, rest.T)(rest.T).T[own]), count
        )
        self._around = np.tile(np.arange(count), (column.max(initial=0) + 1, 1))
        self._around[column, own] = other
        self._shares, self._levers = np.zeros((2, *self._around.shape), weight.dtype)
        self._shares[0] = self._levers[0] = -np.bincount(own, shares, count)
        self._shares[column, own] = shares
        self._levers[column, own] = np.roll(shares, len(shares) // 2)
        self._levers *= weight

        spread = np.bincount(own, np.abs(shares) * dot(spokes, spokes), count)
        self._give = ((spread / (4 * rigidity)) ** 2).astype(weight.dtype)
        # All points move at once. Gershgorin's bound on how they add up rules out overshoot.
        loads = np.abs(self._levers).sum(0)[self._around]
        self._load = (np.abs(self._shares) * loads).sum(0) + TINY
        self._gains: dict[float, tuple[float, Floats]] = {}

    def _bulges(self, position: Floats) -> Floats:
        return np.einsum("ikn,kn->in", gather(position, self._around), self._shares)

    def measure(self, shape: Floats) -> None:
        self._rest = norm(self._bulges(shape))

    def _gain(self, dt: float) -> tuple[float, Floats]:
        """How many steps ahead the bulges are measured, which damps them, and what is undone."""
        give = self._give / dt**2
        lead = min(VISCOSITY / dt, float(np.median(give / self._load)))
        return lead, 1 / (self._load + np.maximum(give, lead * self._load))

    def __call__(self, points: Points) -> None:
        if points.dt not in self._gains:
            self._gains[points.dt] = self._gain(points.dt)
        lead, gain = self._gains[points.dt]
        bulges = self._bulges(points.position + lead * (points.position - points.previous))
        bulges *= gain * (ONE - self._rest / norm(bulges))
        points.position -= np.einsum("ikn,kn->in", gather(bulges, self._around), self._levers)


def _shares(own: Ints, spokes: Floats, count: int) -> Floats:
    """For each point's level spokes, the most even weights that sum to 1 and balance them."""
    squares = np.bincount(own, dot(spokes, spokes), count) + TINY
    spokes = spokes / np.sqrt(squares)[own, None]
    moments = sum_by(own, (spokes[:, None] * spokes[..., None]).reshape(-1, 9), count)
    leaning = np.linalg.solve(
        moments.reshape(-1, 3, 3) + 1e-6 * np.eye(3), sum_by(own, spokes, count)[..., None]
    )
    shares = 1 - dot(spokes, leaning[own, :, 0])
    total, gross = (np.bincount(own, each, count)[own] for each in (shares, np.abs(shares)))
    return np.where((total > 0.1) & (gross < LOPSIDED * total), shares / total.clip(0.1), 0)
