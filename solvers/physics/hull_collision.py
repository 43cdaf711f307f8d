"""Where convex hulls touch each other, and capsules."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import TINY, Floats, Ints, cross, dot, joined, length, taken, unit
from ..particles.colliders import Capsules, closest, radius_at
from .mass_properties import Hull

FLUSH = 2e-3
"""Sides that are this near, as a part of the smaller hull's radius, count as flush."""
CROSSED = 5
"""So many edges of each hull are tried against the other's, for a direction that parts them."""


class HullContacts(NamedTuple):
    """Points at which the first of a pair nears the second."""

    pair: Ints
    feature: Ints
    """Tells a pair's points apart, from one step to the next."""
    point: Floats
    normal: Floats
    """Toward the first."""
    gap: Floats


class Hulls(NamedTuple):
    """Hulls padded to one size, by repeating their corners, planes and edges."""

    corners: Floats
    normals: Floats
    heights: Floats
    edges: Floats
    edge_counts: Ints
    radii: Floats

    @classmethod
    def of(cls, hulls: Sequence[Hull]) -> "Hulls":
        def padded(arrays: list[Floats]) -> Floats:
            rows = np.arange(max(map(len, arrays)))
            return np.array([each[rows % len(each)] for each in arrays])

        corners, planes = padded([h.corners for h in hulls]), padded([h.planes for h in hulls])
        edges, counts = padded([h.edges for h in hulls]), np.array([len(h.edges) for h in hulls])
        return cls(corners, planes[..., :3], planes[..., 3], edges, counts, length(corners).max(1))

    def at(self, index: Ints) -> "Hulls":
        return Hulls(*taken(self, index))

    def placed(self, turn: Floats, centre: Floats) -> "Hulls":
        back, offset = turn.swapaxes(1, 2), centre[:, None]
        normals = self.normals @ back
        edges = self.edges.reshape(len(turn), -1, 3) @ back + offset
        return self._replace(
            corners=self.corners @ back + offset,
            normals=normals,
            heights=self.heights + dot(normals, offset),
            edges=edges.reshape(self.edges.shape),
        )

    def edge_heights(self, direction: Floats) -> Floats:
        """(hulls, edges, 2)."""
        ends = self.edges.reshape(len(direction), -1, 3) @ direction[..., None]
        return ends.reshape(self.edges.shape[:-1])

    def own_edges(self) -> Floats:
        """(hulls, edges): 0, and infinity for padding."""
        return np.where(np.arange(self.edges.shape[1]) < self.edge_counts[:, None], 0, np.inf)


def between(hulls: Hulls, pairs: Ints, margin: Floats) -> HullContacts | None:
    """Each pair gets the direction that parts it best, and the corners of what overlaps so."""
    first, second = hulls.at(pairs[:, 0]), hulls.at(pairs[:, 1])
    faces = np.concatenate([second.normals, -first.normals], 1)
    gaps = np.concatenate([_above(first, second), _above(second, first)], 1)
    near = np.flatnonzero(gaps.max(1) < margin)
    if not len(near):
        return None
    first, second, margin = first.at(near), second.at(near), margin[near]
    normal, gap = faces[near, gaps[near].argmax(1)], gaps[near].max(1)
    flush = FLUSH * np.minimum(first.radii, second.radii)
    crossed, wider = _across_edges(first, second, normal)
    is_wider = wider > gap + flush / 4
    normal, gap = np.where(is_wider[:, None], crossed, normal), np.where(is_wider, wider, gap)

    own = _clipped(first, second, normal, margin, flush)
    other = _clipped(second, first, -normal, margin, flush)
    other = other._replace(feature=other.feature + 3 * hulls.edges.shape[1])
    pair, feature, point, gaps = joined([own, other])
    gaps = np.maximum(gaps, gap[pair])
    # Every corner is found by each of its edges. Of those in one cell, the nearest is kept.
    sideways = point - first.corners[pair, 0]
    sideways -= normal[pair] * dot(sideways, normal[pair])[:, None]
    cells = np.floor(sideways / (31 * flush[pair, None]) + 0.37).astype(int)
    order = np.argsort(np.floor(gaps / flush[pair] * 4 + 0.5), kind="stable")
    keys = (cells @ (1, 1 << 14, 1 << 28) + (pair << 43))[order]
    kept = order[np.unique(keys, return_index=True)[1]]
    kept = kept[gaps[kept] < 0.999 * margin[pair[kept]]]
    return HullContacts(
        near[pair[kept]], feature[kept], point[kept], normal[pair[kept]], gaps[kept]
    )


def _above(hulls: Hulls, under: Hulls) -> Floats:
    """(pairs, faces): how far each hull is above each face of the other."""
    return (hulls.corners @ under.normals.swapaxes(1, 2)).min(1) - under.heights


def _across_edges(first: Hulls, second: Hulls, normal: Floats) -> tuple[Floats, Floats]:
    """The best direction across an edge of each, of those foremost along the normal; its gap."""
    every = np.arange(len(normal))

    def foremost(hulls: Hulls, toward: Floats) -> Floats:
        heights = hulls.edge_heights(-toward)
        order = np.minimum(heights[..., 0], heights[..., 1]) + 1e-3 * heights.sum(2)
        edges = hulls.edges[every[:, None], (order + hulls.own_edges()).argsort(1)[:, :CROSSED]]
        return unit(edges[:, :, 1] - edges[:, :, 0])

    axes = cross(foremost(first, -normal)[:, :, None], foremost(second, normal)[:, None])
    axes = axes.reshape(len(normal), -1, 3)
    axes = np.where(length(axes)[..., None] < 0.02, normal[:, None], unit(axes))
    axes *= np.where(axes @ normal[..., None] < 0, -1, 1)
    columns = axes.swapaxes(1, 2)
    gaps = (first.corners @ columns).min(1) - (second.corners @ columns).max(1)
    return axes[every, gaps.argmax(1)], gaps.max(1)


class _Ends(NamedTuple):
    pair: Ints
    feature: Ints
    point: Floats
    gap: Floats


def _clipped(hulls: Hulls, under: Hulls, normal: Floats, margin: Floats, flush: Floats) -> _Ends:
    """The ends of the stretches of the hulls' edges that are within the margin above the others."""
    top = (under.corners @ normal[..., None]).max(1) + margin[:, None]
    heights = hulls.edge_heights(normal)
    pair, edge = np.nonzero(np.minimum(heights[..., 0], heights[..., 1]) + hulls.own_edges() < top)
    facing = (under.normals @ normal[..., None])[..., 0]
    ends = hulls.edges[pair, edge]
    above = ends @ under.normals[pair].swapaxes(1, 2) - under.heights[pair, None]
    outside = above - (np.maximum(facing, 0) * margin[:, None] + flush[:, None])[pair, None]
    rise = outside[:, 1] - outside[:, 0] + TINY
    crossing = -outside[:, 0] / rise
    enters = np.where(rise < 0, crossing, 0).max(1, initial=0)
    leaves = np.where(rise > 0, crossing, 1).min(1, initial=1)
    hit = enters <= leaves
    pair, edge, ends, above = pair[hit], edge[hit], ends[hit], above[hit]
    facing = facing[pair, None]
    gaps = np.where(facing > 0.2, above / np.maximum(facing, 0.2), -1e9)
    start, slope = gaps[:, 0], gaps[:, 1] - gaps[:, 0]
    enters, leaves, every = enters[hit], leaves[hit], np.arange(len(pair))
    # An edge that crosses a ridge is nearest where the face under it changes.
    one, other = ((start + slope * each[:, None]).argmax(1) for each in (enters, leaves))
    turn = slope[every, other] - slope[every, one] + TINY
    ridge = np.clip((start[every, one] - start[every, other]) / turn, enters, leaves)
    along = np.column_stack([enters, leaves, ridge])[..., None]
    points = ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * along
    gaps = (start[:, None] + slope[:, None] * along).max(2)
    features = 3 * edge[:, None] + np.arange(3)
    return _Ends(pair.repeat(3), features.ravel(), points.reshape(-1, 3), gaps.ravel())


def under_capsules(packed: Floats, hulls: Hulls, margin: Floats) -> HullContacts:
    """For packed capsules (8, pairs), each with a hull: their ends on faces, and sides on edges."""
    capsules, every = Capsules.of(packed), np.arange(len(margin))[:, None]
    ends = np.stack([capsules.start.T, (capsules.start + capsules.span).T], 1)
    normals = hulls.normals.swapaxes(1, 2)
    above = ends @ normals - hulls.heights[:, None]
    height, normal = above.max(2), hulls.normals[every, above.argmax(2)]
    feet = ends - normal * height[..., None]
    flush = FLUSH * hulls.radii
    is_over = (feet @ normals - hulls.heights[:, None]).max(2) < flush[:, None]
    gaps = height - capsules.radii.T
    pair, end = np.nonzero(is_over & (gaps < margin[:, None]))
    on_faces = HullContacts(pair, end, feet[pair, end], normal[pair, end], gaps[pair, end])

    start = hulls.edges[:, :, 0].transpose(2, 0, 1)
    span, wide = hulls.edges[:, :, 1].transpose(2, 0, 1) - start, Capsules.of(packed[..., None])
    part, along, apart = closest(start, span, wide)
    gaps = np.sqrt((apart * apart).sum(0)) - radius_at(wide, along)
    pair, edge = np.nonzero(gaps + hulls.own_edges() < margin[:, None])
    point, normal = (start + span * part)[:, pair, edge].T, -unit(apart[:, pair, edge].T)
    # An edge counts only if it is the hull's foremost that way, or a ball would trip on it.
    foremost = (hulls.corners[pair] @ normal[..., None])[..., 0].max(1, initial=-np.inf)
    leads = foremost - dot(point, normal) < flush[pair]
    on_edges = HullContacts(
        pair[leads], edge[leads] + 2, point[leads], normal[leads], gaps[pair, edge][leads]
    )
    return joined([on_faces, on_edges])
