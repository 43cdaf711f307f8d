"""Places on a mesh with steps: on its treads, or in rows along their edges."""

from typing import Any

import numpy as np
from mathutils.bvhtree import BVHTree

from ..math.arrays import Bools, Floats, Z, cross, length, unit
from ..math.neighbours import pairs_within

_LEVEL, _SHEER = 0.9, 0.2
"""The Z of a face's normal from which it is a tread, and up to which it is a riser."""
_SOLE = 0.55
"""In body radii: how far round its middle an agent needs the tread."""
_RING = np.array([(0, 0, 0), (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0)])
_SEAT = 2.4
"""In body radii: the width of a place in a row."""
_SAMPLES = 4
"""How many points of an edge are tried in that width."""


def flatness(triangles: Floats) -> Floats:
    """From 0 for an upright triangle to 1 for a level one."""
    a, b, c = triangles.swapaxes(0, 1)
    return np.abs(unit(cross(b - a, c - a))[:, 2])


def risers(triangles: Floats) -> Bools:
    a, b, c = triangles.swapaxes(0, 1)
    normals = cross(b - a, c - a)
    return np.abs(normals[:, 2]) < _SHEER * length(normals)


class Tiers:
    def __init__(self, triangles: Floats, radius: float, height: float) -> None:
        self._triangles, self._radius, self._height = triangles, radius, height
        corners = np.arange(3 * len(triangles)).reshape(-1, 3).tolist()
        self._tree: Any = BVHTree.FromPolygons(triangles.reshape(-1, 3).tolist(), corners)  # type: ignore[call-arg]

    def _rise(self, places: Floats) -> Floats:
        """How far the ground is above each place, as seen from an agent's height; NaN if there is
        none, or if that is inside the mesh.
        """
        found = np.full(len(places), np.nan)
        for number, start in enumerate((places + self._height * Z).tolist()):
            _, normal, _, distance = self._tree.ray_cast(start, (0, 0, -1))
            if normal and (normal.z > 0 or not self._tree.ray_cast(start, (0, 0, 1))[1]):
                found[number] = self._height - distance
        return found

    def are_uncovered(self, places: Floats) -> Bools:
        return np.abs(self._rise(places)) < 0.1 * self._radius

    def have_footing(self, places: Floats) -> Bools:
        """Whether an agent at each place has both feet on the one tread."""
        reach, is_good = _SOLE * self._radius, np.ones(len(places), bool)
        for offset in reach * _RING:
            is_good[is_good] = np.abs(self._rise(places[is_good] + offset)) < 0.9 * reach
        return is_good

    def rows(self, target: Floats | None) -> tuple[Floats, Floats]:
        """Places along the treads' front edges, and the direction in which the ground drops there.

        With a `target`, an edge counts only if it is on that side.
        """
        places, outward = self._edge_points()
        if target is not None:
            faces = (unit((target - places) * (1, 1, 0)) * outward).sum(1) > 0.25
            places, outward = places[faces], outward[faces]
        behind, before = places - self._radius * outward, places + 0.3 * self._radius * outward
        is_edge = ~(self._rise(before) > -0.3 * self._radius)
        is_edge[is_edge] = self.have_footing(behind[is_edge])
        places, outward, behind = places[is_edge], outward[is_edge], behind[is_edge]
        # A flight of steps also drops at its ends and its back, but no step rises behind those.
        has_step = self._rise(places - 6 * self._radius * outward) > 0.3 * self._radius
        if has_step.any():
            has_step |= self._rise(places + 1.5 * self._radius * outward) > -self._height / 2
            places, outward, behind = places[has_step], outward[has_step], behind[has_step]
        kept = _apart(behind, _SEAT * self._radius)
        return places[kept], outward[kept]

    def _edge_points(self) -> tuple[Floats, Floats]:
        """Points along the edges of the level triangles, and the way out of the triangle there."""
        treads = self._triangles[flatness(self._triangles) > _LEVEL]
        start, end, third = (np.roll(treads, shift, 1).reshape(-1, 3) for shift in range(3))
        outward = unit(cross(end - start, Z))
        outward *= np.sign(((start - third) * outward).sum(1, keepdims=True))
        counts = np.ceil(length(end - start) * _SAMPLES / (0.999 * _SEAT * self._radius)).astype(
            int
        )
        edge = np.arange(len(counts)).repeat(counts)
        along = (np.arange(len(edge)) - (counts.cumsum() - counts)[edge] + 0.5) / counts[edge]
        return start[edge] + (end - start)[edge] * along[:, None], outward[edge]


def _apart(places: Floats, spacing: float) -> Bools:
    """Marks places that are no nearer than that to each other, from one end of a row on."""
    near: list[list[int]] = [[] for _ in places]
    if len(places):
        for first, second in zip(*pairs_within(places * (1, 1, 0), 0.9 * spacing), strict=True):
            near[first].append(second)
            near[second].append(first)
    kept = np.zeros(len(places), bool)
    for number in np.lexsort(places.T.round(3)).tolist():
        kept[number] = not kept[near[number]].any()
    return kept


def seat_of(joints: Floats) -> tuple[float, float] | None:
    """The Y and Z of the edge on which legs (hip, knee, ankle, twice) sit; None if they stand."""
    hip, knee, _ = joints.reshape(2, 3, 3).mean(0)
    thigh = float(length(hip - knee))
    if hip[2] - knee[2] > 0.6 * thigh:
        return None
    return float(knee[1] + 0.4 * (hip[1] - knee[1])), float((hip[2] + knee[2]) / 2 - 0.2 * thigh)
