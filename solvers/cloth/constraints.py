"""Builds the stretch, shear, bending and tether constraints of cloth on any triangle mesh.

*Threads* are the structural edges: all edges except the diagonals of quads.
"""

from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, dot, length, ranges, taken, unit
from ..math.columns import gather
from ..math.topology import Surface, components
from ..particles.constraints import RestConstraint, Tethers
from ..particles.integrator import GRAVITY
from ..particles.simulation import REAL
from .bending import BendingConstraint
from .fabrics import Fabric
from .links import ClothLinks, LinkSet

MAX_TETHERS = 3
"""The tethers of one particle, each to a separate group of pins.

With only one, cloth tears where the nearest pin changes.
"""
STRAIN_ALLOWANCE = 0.03
"""The strain that the strain limit allows even if Stretch is 0."""
ROUNDING = 1e-9
"""A path must be this many metres shorter than another to replace it."""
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

    paths = np.concatenate([threads, diagonals, surface.hinges[:, 2:]])
    pins, distances = _nearest_pins(rest, paths, ~is_free, edges)
    constraints: list[RestConstraint] = [
        Tethers(row, (lengths * max_stretch).astype(REAL))
        for row, lengths in zip(pins[::-1], distances[::-1], strict=True)
        if np.isfinite(lengths).any()
    ]
    # Frequencies depend on edge lengths, so that a fabric behaves alike at any resolution.
    stiffness = 1e-4 + 3 * fabric.bending**2 / (1.05 - fabric.bending)
    if fabric.bending > LONG_LINK_BENDING:
        frequency = 4 * stiffness * (fabric.bending - LONG_LINK_BENDING) / spans(long_links) ** 2
        constraints.append(ClothLinks([LinkSet(long_links, frequency, max_colours=6)], is_free))
    link_sets = [
        # Links pass a pull on by one edge a substep, so long threads would stretch without these.
        LinkSet(long_links, longest=max_stretch * path_lengths / spans(long_links), max_colours=4),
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


def _nearest_pins(
    positions: Floats, paths: Ints, pinned: Bools, edges: Ints
) -> tuple[Ints, Floats]:
    """For each vertex, the nearest pin in each of the nearest connected groups of pins.

    Returns the pins and their distances along `paths` (m, 2), both (MAX_TETHERS, n). An unused
    entry has the vertex itself, and infinity. Every entry that improves is offered to the vertex's
    neighbours, until none does (Bellman and Ford).
    """
    count = len(positions)
    group = components(count, *edges[pinned[edges].all(1)].T)
    start, end = np.concatenate([paths, paths[:, ::-1]]).T
    onward = np.flatnonzero(~pinned[end])
    start, end = (each[onward[np.argsort(start[onward], kind="stable")]] for each in (start, end))
    spans = length(positions[start] - positions[end]) + TINY
    degrees = np.bincount(start, minlength=count)
    firsts = degrees.cumsum() - degrees

    nearest = np.tile(np.arange(count), (MAX_TETHERS, 1))
    distances = np.full(nearest.shape, np.inf)
    vertex = pin = np.flatnonzero(pinned)
    distance = np.zeros(len(vertex))
    while len(vertex):
        # Each vertex takes its best offer in this round, and the others wait for the next.
        best = _least_of_each(vertex, distance, count)
        at, waiting = vertex[best], np.delete(np.arange(len(vertex)), best)
        row = _rivals(gather(group, gather(nearest, at)), group[pin[best]])
        nearest[row, at], distances[row, at] = pin[best], distance[best]
        ranks = np.argsort(gather(distances, at), 0, kind="stable")
        nearest[:, at], distances[:, at] = nearest[ranks, at], distances[ranks, at]

        steps, passed = ranges(firsts[at], degrees[at]), best.repeat(degrees[at])
        vertex = np.concatenate([vertex[waiting], end[steps]])
        pin = np.concatenate([pin[waiting], pin[passed]])
        distance = np.concatenate([distance[waiting], distance[passed] + spans[steps]])
        row = _rivals(gather(group, gather(nearest, vertex)), group[pin])
        vertex, pin, distance = taken(
            (vertex, pin, distance), np.flatnonzero(distance < distances[row, vertex] - ROUNDING)
        )
    return nearest, distances


def _least_of_each(owners: Ints, values: Floats, count: int) -> Ints:
    """For each of `count` owners that has any of the `values`, the index of its least."""
    least, chosen = np.full(count, np.inf), np.full(count, -1)
    np.minimum.at(least, owners, values)
    candidates = np.flatnonzero(values == least[owners])
    np.maximum.at(chosen, owners[candidates], candidates)
    return chosen[chosen >= 0]


def _rivals(groups: Ints, offered: Ints) -> Ints:
    """The row of `groups` (MAX_TETHERS, n) that each offer may replace: its own, or the last."""
    return np.select([*(groups[:-1] == offered)], range(MAX_TETHERS - 1), MAX_TETHERS - 1)
