"""Builds the stretch, shear, bending and tether constraints of cloth on any triangle mesh.

*Threads* are the structural edges: all edges except the diagonals of quads.
"""

from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, dot, length, ranges, unit
from ..math.topology import Surface
from ..particles.constraints import RestConstraint
from ..particles.integrator import GRAVITY
from ..particles.simulation import REAL
from .bending import BendingConstraint
from .fabrics import Fabric
from .links import ClothLinks, LinkSet
from .tethers import Tethers, nearest_pins

STRAIN_ALLOWANCE = 0.029
"""The strain that the strain limit allows even if Stretch is 0."""
LONG_LINK_RELAXATION = 1.3
"""Overcorrecting passes a pull on faster. Above 4/3, a link would feed its own oscillation."""
LONG_LINK_BENDING = 0.5
"""Above this Bending, springs across four edges add to the stiffness."""


class ClothConstraints(NamedTuple):
    constraints: list[RestConstraint]
    strain_limit: RestConstraint
    """Limits how far any edge may stretch in the output."""
    anchors: Ints
    """(n,): the pin that each particle hangs from, or its own index if there is none."""


def build_constraints(
    rest: Floats, surface: Surface, edges: Ints, inverse_mass: Floats, fabric: Fabric
) -> ClothConstraints:
    """The constraints for particles at `rest` (n, 3), in metres, that `edges` (m, 2) join."""

    def unpinned(pairs: Ints) -> Ints:
        return pairs[inverse_mass[pairs].any(1)]

    def spans(pairs: Ints) -> Floats:
        return length(rest[pairs[:, 0]] - rest[pairs[:, 1]]).clip(1e-5)

    is_free = inverse_mass > 0
    quad_diagonals, other_diagonals = _diagonals(rest, surface)
    keys = (len(rest), 1)
    structural = edges[~np.isin(np.sort(edges) @ keys, np.sort(quad_diagonals) @ keys)]
    threads = unpinned(structural)
    diagonals = unpinned(np.concatenate([quad_diagonals, other_diagonals]))
    long_links, path_lengths = _straight_runs(rest, threads)
    max_stretch = 1 + fabric.stretch / 100

    paths = np.concatenate([threads, quad_diagonals, surface.hinges[:, 2:]])
    pins, distances = nearest_pins(rest, paths, ~is_free, edges)
    constraints: list[RestConstraint] = []
    if not is_free.all():
        constraints.append(Tethers(pins, (distances * max_stretch).astype(REAL)))
    # Frequencies depend on edge lengths, so that a fabric behaves alike at any resolution.
    stiffness = 1e-4 + 3 * fabric.bending**2 / (1.05 - fabric.bending)
    if fabric.bending > LONG_LINK_BENDING:
        frequency = 4 * stiffness * (fabric.bending - LONG_LINK_BENDING) / spans(long_links) ** 2
        constraints.append(ClothLinks([LinkSet(long_links, frequency, max_colours=6)], is_free))
    link_sets = [
        # Links pass a pull on by one edge a substep, so long threads would stretch without these.
        LinkSet(
            long_links,
            longest=max_stretch * path_lengths / spans(long_links),
            max_colours=4,
            relaxation=LONG_LINK_RELAXATION,
        ),
        LinkSet(diagonals, _wave_speed(fabric.shear) / spans(diagonals)),
        LinkSet(threads, _wave_speed(fabric.stretch) / spans(threads)),
    ]
    constraints += [
        BendingConstraint(rest, surface, structural, inverse_mass, stiffness / 9),
        ClothLinks(link_sets, is_free),
    ]
    percents = np.repeat(
        [fabric.stretch + fabric.shear, fabric.stretch], [len(quad_diagonals), len(threads)]
    )
    limits = LinkSet(
        np.concatenate([quad_diagonals, threads]), longest=1 + STRAIN_ALLOWANCE + percents / 100
    )
    return ClothConstraints(constraints, ClothLinks([limits], is_free), pins[0])


def _wave_speed(percent: float) -> float:
    """A link's frequency times its length, for a hanging metre to stretch `percent` at its top.

    Each end of a link takes half of a correction, hence the factor of 2.
    """
    return float(np.sqrt(2 * 100 * GRAVITY / (percent + 1e-6)))


def _diagonals(rest: Floats, surface: Surface) -> tuple[Ints, Ints]:
    """The edges that split a quad into two triangles, and each such quad's other diagonal.

    Quads are recognised by their shape, since an imported mesh is already triangulated.
    """
    start, end, *far = rest[surface.hinges.T]
    square = [dot(unit(start - corner), unit(end - corner)) < 0.25 for corner in far]
    corners = rest[surface.triangles]
    longest = length(corners - np.roll(corners, 1, 1)).max(1)[surface.hinge_triangles].max(0)
    quads = surface.hinges[square[0] & square[1] & (length(end - start) > 0.9999 * longest)]
    return quads[:, :2], quads[:, 2:]


def _straight_runs(rest: Floats, threads: Ints) -> tuple[Ints, Floats]:
    """The ends (m, 2) and path lengths (m,) of the straightest runs of four threads."""
    both = np.concatenate([threads, threads[:, ::-1]])
    start, end = both[np.argsort(both[:, 0], kind="stable")].T
    direction = unit(rest[end] - rest[start])
    counts = np.bincount(start, minlength=len(rest))
    edge = np.arange(len(start)).repeat(counts[end])
    other = ranges((counts.cumsum() - counts)[end], counts[end])
    straight = dot(direction[edge], direction[other])
    best = np.lexsort([straight, edge])[counts[end].cumsum() - 1]
    onward, goes_on = other[best], straight[best] > 0.3
    last, spans, is_complete = np.arange(len(start)), length(rest[end] - rest[start]), start >= 0
    path_lengths = spans
    for _ in range(3):
        is_complete, last = is_complete & goes_on[last], onward[last]
        path_lengths = path_lengths + spans[last]
    wanted = is_complete & (start != end[last])
    ends = np.sort(np.column_stack([start, end[last]])[wanted])
    firsts = np.unique(ends @ (len(rest), 1), return_index=True)[1]
    return ends[firsts], path_lengths[wanted][firsts]
