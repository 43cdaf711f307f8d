"""Contacts of convex hulls with each other and with capsules, by the separating axis test."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math import columns
from ..math.arrays import TINY, Floats, Ints, across, dot, joined, length, taken, unit
from ..particles.colliders import Capsules, closest, radius_at
from .mass_properties import Hull

COPLANAR_TOLERANCE = 2e-3
"""Faces count as coplanar within this fraction of the smaller hull's radius."""
EDGE_CANDIDATES = 5
"""The number of each hull's edges whose cross products are tried as separating axes."""


class HullContacts(NamedTuple):
    """Contact points, each between the two shapes of the pair whose index is `pair`."""

    pair: Ints
    feature: Ints
    """Identifies a point within its pair, from one step to the next."""
    point: Floats
    normal: Floats
    """Points toward the first shape."""
    gap: Floats


class Hulls(NamedTuple):
    """Convex hulls in arrays of one size, padded by repeating their corners, planes and edges."""

    corners: Floats
    normals: Floats
    heights: Floats
    """(hulls, faces): each face's distance from the origin along its normal."""
    edges: Floats
    """(hulls, edges, 2, 3)."""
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

    def transformed(self, rotation: Floats, centre: Floats) -> "Hulls":
        """The hulls rotated by `rotation` (hulls, 3, 3), and then moved by `centre` (hulls, 3)."""
        transposed, offset = rotation.swapaxes(1, 2), centre[:, None]
        normals = self.normals @ transposed
        edges = self.edges.reshape(len(rotation), -1, 3) @ transposed + offset
        return self._replace(
            corners=self.corners @ transposed + offset,
            normals=normals,
            heights=self.heights + dot(normals, offset),
            edges=edges.reshape(self.edges.shape),
        )

    def edge_heights(self, direction: Floats) -> Floats:
        """(hulls, edges, 2): the ends of the edges, projected on each hull's `direction`."""
        ends = self.edges.reshape(len(direction), -1, 3) @ direction[..., None]
        return ends.reshape(self.edges.shape[:-1])

    def padding_penalty(self) -> Floats:
        """(hulls, edges): 0 for a real edge, and infinity for padding."""
        return np.where(np.arange(self.edges.shape[1]) < self.edge_counts[:, None], 0, np.inf)


def hull_contacts(hulls: Hulls, pairs: Ints, margin: Floats) -> HullContacts | None:
    """The contacts of those `pairs` (m, 2) of hulls that are closer than their `margin` (m,).

    A pair's normal is its axis of greatest separation, and its points are the corners of the region
    in which the hulls overlap, as seen along that axis.
    """
    gaps = _face_separations(hulls, pairs)
    face = gaps.argmax(1)
    gap = gaps[np.arange(len(face)), face]
    near = np.flatnonzero(gap < margin)
    if not len(near):
        return None
    first, second, margin = hulls.at(pairs[near, 0]), hulls.at(pairs[near, 1]), margin[near]
    faces = np.concatenate([second.normals, -first.normals], 1)
    normal, gap = faces[np.arange(len(near)), face[near]], gap[near]
    tolerance = COPLANAR_TOLERANCE * np.minimum(first.radii, second.radii)
    edge_axis, edge_gap = _best_edge_axis(first, second, normal)
    is_wider = edge_gap > gap + tolerance / 4
    normal, gap = np.where(is_wider[:, None], edge_axis, normal), np.where(is_wider, edge_gap, gap)

    one = _clip_edges(first, second, normal, margin, tolerance)
    other = _clip_edges(second, first, -normal, margin, tolerance)
    other = other._replace(feature=other.feature + 3 * hulls.edges.shape[1])
    pair, feature, point, gaps = joined([one, other])
    gaps = np.maximum(gaps, gap[pair])
    # Every corner is found by each of its edges. Of those in one cell, the nearest is kept.
    sideways = across(point - first.corners[:, 0].take(pair, 0), normal.take(pair, 0))
    cells = np.floor(sideways / (31 * tolerance[pair, None]) + 0.37).astype(int)
    order = np.argsort(np.floor(gaps / tolerance[pair] * 4 + 0.5), kind="stable")
    keys = (cells @ (1, 1 << 14, 1 << 28) + (pair << 43))[order]
    kept = order[np.unique(keys, return_index=True)[1]]
    kept = kept[gaps[kept] < 0.999 * margin[pair[kept]]]
    return HullContacts(
        near[pair[kept]], feature[kept], point[kept], normal[pair[kept]], gaps[kept]
    )


def _projected(points: Floats, axes: Floats) -> Floats:
    """(points, hulls, axes): each hull's `points` projected on its `axes` (hulls, axes, 3).

    The points come first, since numpy reduces that axis ten times as fast as a short inner one.
    """
    heights = np.empty((points.shape[1], *axes.shape[:2]))
    np.matmul(points, axes.swapaxes(1, 2).copy(), out=heights.swapaxes(0, 1))
    return heights


def _face_separations(hulls: Hulls, pairs: Ints) -> Floats:
    """(pairs, 2 × faces): the signed distance of each hull from each face plane of the other."""
    normals, heights = taken((hulls.normals, hulls.heights), pairs[:, ::-1].ravel())
    lowest = _projected(hulls.corners.take(pairs.ravel(), 0), normals).min(0)
    return (lowest - heights).reshape(len(pairs), -1)


def _best_edge_axis(first: Hulls, second: Hulls, normal: Floats) -> tuple[Floats, Floats]:
    """The cross product of two edges that separates each pair most, and the gap along it.

    Only the edges that are nearest to the other hull along `normal` are tried.
    """
    every = np.arange(len(normal))

    def foremost(hulls: Hulls, toward: Floats) -> Floats:
        heights = hulls.edge_heights(-toward)
        order = np.minimum(heights[..., 0], heights[..., 1]) + 1e-3 * (
            heights[..., 0] + heights[..., 1]
        )
        nearest = (order + hulls.padding_penalty()).argsort(1)[:, :EDGE_CANDIDATES]
        ends = hulls.edges.reshape(-1, 2, 3).take(nearest + order.shape[1] * every[:, None], 0)
        spans = (ends[:, :, 1] - ends[:, :, 0]).T.copy()
        return spans / columns.norm(spans)

    # As columns (3, axes, pairs), so that numpy's inner loops run along the pairs.
    axes = columns.cross(foremost(first, -normal)[:, :, None], foremost(second, normal)[:, None])
    axes, forward = axes.reshape(3, -1, len(normal)), normal.T.copy()[:, None]
    sines = columns.norm(axes)
    axes /= np.where(columns.dot(axes, forward) < 0, -sines, sines)
    axes = np.where(sines < 0.02, forward, axes)
    ones, others = (
        np.einsum("icp,iap->cap", each.corners.T.copy(), axes) for each in (first, second)
    )
    gaps = ones.min(0) - others.max(0)
    return axes[:, gaps.argmax(0), every].T, gaps.max(0)


class _ClippedPoints(NamedTuple):
    pair: Ints
    feature: Ints
    point: Floats
    gap: Floats


def _clip_edges(
    hulls: Hulls, others: Hulls, normal: Floats, margin: Floats, tolerance: Floats
) -> _ClippedPoints:
    """Clip the hulls' edges to where they are within `margin` above the `others`, along `normal`.

    Each clipped edge gives three points: its two ends, and where it is nearest to the other hull.
    """
    top = _projected(others.corners, normal[:, None]).max(0) + margin[:, None]
    heights = hulls.edge_heights(normal)
    pair, edge = np.nonzero(
        np.minimum(heights[..., 0], heights[..., 1]) + hulls.padding_penalty() < top
    )
    facing = _projected(others.normals, normal[:, None])[..., 0]
    # From here on the edges are the last axis, along which numpy's inner loops are long.
    ends = hulls.edges.reshape(-1, 2, 3).take(pair * heights.shape[1] + edge, 0).T.copy()
    above = np.einsum("iek,ifk->efk", ends, others.normals.T.take(pair, 2))
    above -= others.heights.T.take(pair, 1)
    outside = above - (np.maximum(facing, 0) * margin + tolerance).take(pair, 1)
    rise = outside[1] - outside[0] + TINY
    crossing = -outside[0] / rise
    enters = np.where(rise < 0, crossing, 0).max(0, initial=0)
    leaves = np.where(rise > 0, crossing, 1).min(0, initial=1)
    hit = np.flatnonzero(enters <= leaves)
    pair, edge, ends = pair[hit], edge[hit], ends.take(hit, 2)
    facing = facing.take(pair, 1)
    gaps = np.where(facing > 0.2, above.take(hit, 2) / np.maximum(facing, 0.2), -1e9)
    start, slope = gaps[0], gaps[1] - gaps[0]
    enters, leaves, every = enters[hit], leaves[hit], np.arange(len(pair))
    # An edge that crosses a ridge is nearest where the face under it changes.
    one, other = ((start + slope * each).argmax(0) for each in (enters, leaves))
    slope_change = slope[other, every] - slope[one, every] + TINY
    ridge = np.clip((start[one, every] - start[other, every]) / slope_change, enters, leaves)
    along = np.stack([enters, leaves, ridge])
    points = ends[:, :1] + (ends[:, 1:] - ends[:, :1]) * along
    gaps = (start[:, None] + slope[:, None] * along).max(0).T
    features = 3 * edge[:, None] + np.arange(3)
    return _ClippedPoints(pair.repeat(3), features.ravel(), points.T.reshape(-1, 3), gaps.ravel())


def capsule_contacts(packed: Floats, hulls: Hulls, margin: Floats) -> HullContacts:
    """The contacts of each packed capsule (8, pairs) with its hull, within `margin`.

    They are those of its ends with faces, and of its side with edges. Normals point to the capsule.
    """
    capsules, every = Capsules.of(packed), np.arange(len(margin))[:, None]
    ends = np.stack([capsules.start.T, (capsules.start + capsules.span).T], 1)
    normals = hulls.normals.swapaxes(1, 2)
    above = ends @ normals - hulls.heights[:, None]
    height, normal = above.max(2), hulls.normals[every, above.argmax(2)]
    projected = ends - normal * height[..., None]
    tolerance = COPLANAR_TOLERANCE * hulls.radii
    is_over = (projected @ normals - hulls.heights[:, None]).max(2) < tolerance[:, None]
    gaps = height - capsules.radii.T
    pair, end = np.nonzero(is_over & (gaps < margin[:, None]))
    on_faces = HullContacts(pair, end, projected[pair, end], normal[pair, end], gaps[pair, end])

    start = hulls.edges[:, :, 0].transpose(2, 0, 1)
    span = hulls.edges[:, :, 1].transpose(2, 0, 1) - start
    broadcast = Capsules.of(packed[..., None])
    fraction, along, apart = closest(start, span, broadcast)
    gaps = np.sqrt((apart * apart).sum(0)) - radius_at(broadcast, along)
    pair, edge = np.nonzero(gaps + hulls.padding_penalty() < margin[:, None])
    point, normal = (start + span * fraction)[:, pair, edge].T, -unit(apart[:, pair, edge].T)
    # An edge counts only if no corner is farther along the normal, or a ball would trip on it.
    foremost = (hulls.corners[pair] @ normal[..., None])[..., 0].max(1, initial=-np.inf)
    leads = foremost - dot(point, normal) < tolerance[pair]
    on_edges = HullContacts(
        pair[leads], edge[leads] + 2, point[leads], normal[leads], gaps[pair, edge][leads]
    )
    return joined([on_faces, on_edges])
