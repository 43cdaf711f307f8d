"""Finds where the swaying surface is inside a part or under the floor, or is close to that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, dot, gaussian, joined, length, smoothstep
from ..math.columns import norm
from .parts import PosedPart
from .swaying_surface import CLUSTER, GAP, SwayingSurface

SEARCH = 0.004
"""How far outside its gap a sample still makes a contact, which stops it from being pushed in."""
CORRECTION = 0.02
"""How far a correction may move a cluster toward a part, and still be checked against it."""
PASSING_TIME, PASSING_DEPTH = 0.1, 0.06
"""About how many seconds a lock takes to pass through a limb, and how deep it goes."""


class Contacts(NamedTuple):
    """Samples of swaying parts that are too close to a part, or nearly so."""

    frames: Ints
    samples: Ints
    parts: Ints
    """-1 for the floor."""
    positions: Floats
    normals: Floats
    depths: Floats
    """How far each must move along its normal. It is negative if there is room to spare."""


class _Pairs(NamedTuple):
    """The clusters that come near one part, and the frames on which they do."""

    frames: Ints
    clusters: Ints
    depths: Floats
    """The most that each can be too close, which is updated in place."""


class ContactSearch:
    """Searches one window of frames again and again, while its poses are being corrected."""

    def __init__(
        self, surface: SwayingSurface, parts: Sequence[PosedPart], floors: Floats | None, fps: float
    ) -> None:
        """`floors` (frames, swaying bones, 4) are planes, as in `floors.under`."""
        self._surface, self._parts = surface, parts
        self._floors = None if floors is None else floors[:, surface.owners]
        self._pairs: list[_Pairs] = []
        self._fps, self._allowances = fps, dict[int, Floats]()
        self._centres: Floats = np.zeros(0)

    def contacts(self, skinning: Floats) -> Contacts:
        """The deepest contact of each swaying bone with each part and its floor, on each frame."""
        surface, points = self._surface, self._surface.posed(skinning)
        centres = points @ np.full(CLUSTER, 1 / CLUSTER, np.float32)
        if not self._centres.size:
            self._pairs = [self._near(number, centres) for number in range(len(self._parts))]
            self._centres = centres
        moved, self._centres = norm((centres - self._centres).swapaxes(0, 1)), centres

        found = [] if self._floors is None else [self._on_floors(self._floors, points, centres)]
        for number, (part, pairs) in enumerate(zip(self._parts, self._pairs, strict=True)):
            # A cluster also turns, so its samples may move farther than its centre.
            pairs.depths[:] += 1.5 * moved[pairs.frames, pairs.clusters]
            rows = np.flatnonzero(pairs.depths > -SEARCH)
            frames, clusters = pairs.frames[rows], pairs.clusters[rows]
            gaps = part.gaps(frames, points[frames, :, clusters])
            depths = surface.kept_gaps[number][clusters] - gaps
            pairs.depths[rows] = depths.max(1)
            own = self._deepest(points, frames, clusters, depths, number)
            own = own._replace(normals=part.normals(own.frames, own.positions))
            if number not in self._allowances:
                self._allowances[number] = self._passing_allowance(own, len(points))
            allowed = self._allowances[number][own.frames, surface.owners[own.samples // CLUSTER]]
            found.append(own._replace(depths=own.depths - allowed))
        return joined(found)

    def _passing_allowance(self, contacts: Contacts, count: int) -> Floats:
        """(frames, swaying bones), the depth that is allowed while a bone passes through a part.

        A lock that comes back from the wrong side of an arm is pushed one way and then the other.
        Keeping it out on both sides would make it jump across.
        """
        bones = self._surface.owners[contacts.samples // CLUSTER]
        pushes = np.zeros((count, self._surface.owners.max() + 1, 4), np.float32)
        depths = contacts.depths.clip(0)[:, None]
        pushes[contacts.frames, bones] = np.hstack([contacts.normals * depths, depths])
        used = np.unique(bones)
        around = np.tensordot(gaussian(count, PASSING_TIME * self._fps), pushes[:, used], 1)
        agreement = (length(around[..., :3]) + SEARCH) / (around[..., 3] + SEARCH)
        allowance = np.zeros(pushes.shape[:2], np.float32)
        allowance[:, used] = PASSING_DEPTH * (1 - smoothstep(0.35, 0.8, agreement))
        return allowance

    def _near(self, part: int, centres: Floats) -> _Pairs:
        """The pairs of a part, by the distance of the clusters from its bounding box."""
        surface = self._surface
        meeting = np.flatnonzero(np.isfinite(surface.kept_gaps[part]).any(1))
        distances = self._parts[part].box_distances(centres.take(meeting, 2))
        depths = 1.2 * surface.radii[meeting] + GAP - distances
        frames, clusters = np.nonzero(depths > -CORRECTION - SEARCH)
        return _Pairs(frames, meeting[clusters], depths[frames, clusters])

    def _on_floors(self, floors: Floats, points: Floats, centres: Floats) -> Contacts:
        heights = dot(floors[..., :3], centres.swapaxes(1, 2)) + floors[..., 3]
        frames, clusters = np.nonzero(heights < 1.2 * self._surface.radii + SEARCH)
        near = floors[frames, clusters, None]
        depths = -(near[..., :3] @ points[frames, :, clusters])[:, 0] - near[..., 3]
        own = self._deepest(points, frames, clusters, depths, -1)
        return own._replace(normals=floors[own.frames, own.samples // CLUSTER, :3])

    def _deepest(
        self, points: Floats, frames: Ints, clusters: Ints, depths: Floats, part: int
    ) -> Contacts:
        """One contact, without its normal, for each bone and frame among `depths` (m, CLUSTER)."""
        deepest, depth = depths.argmax(1), depths.max(1)
        rows = np.flatnonzero(depth > -SEARCH)
        rows = rows[np.argsort(-depth[rows], kind="stable")]
        pairs = self._surface.owners[clusters[rows]] * len(points) + frames[rows]
        rows = rows[np.unique(pairs, return_index=True)[1]]
        frames, clusters, deepest = frames[rows], clusters[rows], deepest[rows]
        positions, parts = points[frames, :, clusters, deepest], np.full(len(rows), part)
        return Contacts(
            frames, clusters * CLUSTER + deepest, parts, positions, positions, depth[rows]
        )
