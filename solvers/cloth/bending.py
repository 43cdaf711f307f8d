"""The bending constraint of cloth, for any mesh (Bouaziz et al. 2014).

The Laplacian of a vertex is the vector from it to a weighted mean of its neighbours. The constraint
restores the length that this vector has at rest. Distance constraints across two edges would hardly
resist a shallow dent.
"""

import numpy as np

from ..math.arrays import TINY, Floats, Ints, across, dot, sum_by
from ..math.columns import ONE, gather, norm
from ..math.topology import Surface
from ..particles.integrator import Points
from ..particles.normals import Normals

MAX_NEIGHBOURS = 8
"""A pole's further edges are dropped, as every vertex costs as much as the one with most."""
MAX_WEIGHT_SUM = 3
"""A vertex whose absolute weights sum to more than this, as at a corner, gets no constraint."""
VISCOSITY = 0.03
"""The ratio of damping to stiffness, in seconds. Without it, a fold springs back like rubber."""


class BendingConstraint:
    """Restores the rest curvature at every vertex, in one Jacobi iteration."""

    def __init__(
        self, rest: Floats, surface: Surface, edges: Ints, inverse_mass: Floats, rigidity: float
    ) -> None:
        """`rest` is (n, 3), and `edges` (m, 2) join the neighbours.

        A wave of wavenumber k springs back at an angular frequency of `rigidity` × k².
        """
        count = len(rest)
        both = np.concatenate([edges, edges[:, ::-1]])
        order = np.argsort(both[:, 0], kind="stable")
        column = np.empty(len(both), int)
        column[order] = np.arange(len(both)) - both[order, 0].searchsorted(both[order, 0])
        kept = np.tile(column.reshape(2, -1).max(0) < MAX_NEIGHBOURS, 2)
        (vertex, other), column = both[kept].T, column[kept]

        spokes = rest[other] - rest[vertex]
        weights = _laplacian_weights(
            vertex, across(spokes, Normals(surface.triangles, rest.T)(rest.T).T[vertex]), count
        )
        self._neighbours = np.tile(np.arange(count), (column.max(initial=0) + 1, 1))
        self._neighbours[column, vertex] = other
        self._weights, self._levers = np.zeros((2, *self._neighbours.shape), inverse_mass.dtype)
        self._weights[column, vertex] = weights
        self._levers[column, vertex] = np.roll(weights, len(weights) // 2)
        self._levers *= inverse_mass
        self._inverse_mass = inverse_mass
        self._is_constrained = self._weights.any(0)

        spread = np.bincount(vertex, np.abs(weights) * dot(spokes, spokes), count)
        self._compliance = ((spread / (4 * rigidity)) ** 2).astype(inverse_mass.dtype)
        # All vertices move at once. Gershgorin's bound on the sum of corrections prevents
        # overshoot.
        loads = np.abs(self._levers).sum(0) + inverse_mass * self._is_constrained
        self._load = (np.abs(self._weights) * loads[self._neighbours]).sum(0)
        self._load += loads * self._is_constrained + TINY
        self._gains: dict[float, tuple[float, Floats]] = {}

    def _weighted_sums(self, values: Floats, weights: Floats) -> Floats:
        """The weighted sum of the `values` (3, n) at each vertex's neighbours."""
        return np.einsum("ikn,kn->in", gather(values, self._neighbours), weights)

    def _laplacians(self, position: Floats) -> Floats:
        return self._weighted_sums(position, self._weights) - position

    def measure(self, shape: Floats) -> None:
        self._rest = norm(self._laplacians(shape))

    def _gain(self, dt: float) -> tuple[float, Floats]:
        """The look-ahead in substeps, which gives the damping, and the gain at each vertex."""
        compliance = self._compliance / dt**2
        lead = min(VISCOSITY / dt, float(np.median(compliance / self._load)))
        return lead, self._is_constrained / (self._load + np.maximum(compliance, lead * self._load))

    def __call__(self, particles: Points) -> None:
        if particles.dt not in self._gains:
            self._gains[particles.dt] = self._gain(particles.dt)
        lead, gain = self._gains[particles.dt]
        laplacians = self._laplacians(
            particles.position + lead * (particles.position - particles.previous)
        )
        laplacians *= gain * (ONE - self._rest / norm(laplacians))
        particles.position += laplacians * self._inverse_mass
        particles.position -= self._weighted_sums(laplacians, self._levers)


def _laplacian_weights(vertex: Ints, spokes: Floats, count: int) -> Floats:
    """Weights for the tangent-plane edge vectors `spokes` (m, 3), each of which starts at `vertex`.

    At each vertex they are the most even weights that sum to 1 and give a weighted sum of zero.
    """
    squares = np.bincount(vertex, dot(spokes, spokes), count) + TINY
    spokes = spokes / np.sqrt(squares)[vertex, None]
    moments = sum_by(vertex, (spokes[:, None] * spokes[..., None]).reshape(-1, 9), count)
    imbalance = np.linalg.solve(
        moments.reshape(-1, 3, 3) + 1e-6 * np.eye(3), sum_by(vertex, spokes, count)[..., None]
    )
    weights = 1 - dot(spokes, imbalance[vertex, :, 0])
    total, absolute = (
        np.bincount(vertex, each, count)[vertex] for each in (weights, np.abs(weights))
    )
    return np.where(
        (total > 0.1) & (absolute < MAX_WEIGHT_SUM * total), weights / total.clip(0.1), 0
    )
