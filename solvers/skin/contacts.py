"""Finds where the swaying surface is inside a part or under the floor, or is close to that."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, dot, gaussian, joined, length, smoothstep
from ..math.columns import norm
from ..threads import product
from .parts import PosedPart
from .swaying_surface import CLUSTER, GAP, PosedSurface, SwayingSurface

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
        self,
        surface: SwayingSurface,
        parts: Sequence[PosedPart],
        floors: Floats | None,
        count: int,
        fps: float,
    ) -> None:
        """`floors` (`count` frames, swaying bones, 4) are planes, as in `floors.under`."""
        self._surface, self._parts = surface, parts
        self._floors = None if floors is None else floors[:, surface.owners]
        self._pairs: list[_Pairs] = []
        self._allowances = dict[int, Floats]()
        self._centres: Floats = np.zeros(0)
        self._posed, self._count = PosedSurface(surface, count), count
        self._passing_kernel = gaussian(count, PASSING_TIME * fps)

    def contacts(self, skinning: Floats) -> Contacts:
        """The deepest contact of each swaying bone with each part and its floor, on each frame."""
        surface, centres = self._surface, self._posed.pose(skinning)
        if not self._centres.size:
            self._pairs = [self._near(number, centres) for number in range(len(self._parts))]
            self._centres = centres
        moved, self._centres = norm((centres - self._centres).swapaxes(0, 1)), centres

        found = [] if self._floors is None else [self._on_floors(self._floors, centres)]
        for number, (part, pairs) in enumerate(zip(self._parts, self._pairs, strict=True)):
            # A cluster also turns, so its samples may move farther than its centre.
            pairs.depths[:] += 1.5 * moved.take(pairs.frames * moved.shape[1] + pairs.clusters)
            rows = np.flatnonzero(pairs.depths > -SEARCH)
            frames, clusters = pairs.frames[rows], pairs.clusters[rows]
            points = self._posed.points(frames, clusters)
            depths = surface.kept_gaps[number].take(clusters, 0) - part.gaps(frames, points)
            own, pairs.depths[rows] = self._deepest(points, frames, clusters, depths, number)
            own = own._replace(normals=part.normals(own.frames, own.positions))
            if number not in self._allowances:
                self._allowances[number] = self._passing_allowance(own)
            allowed = self._allowances[number][own.frames, surface.owners[own.samples // CLUSTER]]
            found.append(own._replace(depths=own.depths - allowed))
        return joined(found)

    def _passing_allowance(self, contacts: Contacts) -> Floats:
        """(frames, swaying bones), the depth that is allowed while a bone passes through a part.

        A lock that comes back from the wrong side of an arm is pushed one way and then the other.
        Keeping it out on both sides would make it jump across.
        """
        bones = self._surface.owners[contacts.samples // CLUSTER]
        pushes = np.zeros((self._count, self._surface.owners.max() + 1, 4), np.float32)
        depths = contacts.depths.clip(0)[:, None]
        pushes[contacts.frames, bones] = np.hstack([contacts.normals * depths, depths])
        used = np.unique(bones)
        around = product(self._passing_kernel, pushes[:, used].reshape(self._count, -1))
        around = around.reshape(self._count, -1, 4)
        agreement = (length(around[..., :3]) + SEARCH) / (around[..., 3] + SEARCH)
        allowance = np.zeros(pushes.shape[:2], np.float32)
        allowance[:, used] = PASSING_DEPTH * (1 - smoothstep(0.35, 0.8, agreement))
        return allowance

    def _near(self, part: int, centres: Floats) -> _Pairs:
        """The pairs of a part, by the distance of the clusters from its bounding box."""
        surface = self._surface
        meets = np.isfinite(surface.kept_gaps[part]).any(1)
        reach = np.where(meets, 1.2 * surface.radii + GAP, np.float32(-np.inf))
        depths = reach - self._parts[part].box_distances(centres)
        near = np.flatnonzero(depths > -CORRECTION - SEARCH)
        return _Pairs(*np.divmod(near, len(reach)), depths.take(near))

    def _on_floors(self, floors: Floats, centres: Floats) -> Contacts:
        heights = dot(floors, centres.swapaxes(1, 2))
        frames, clusters = np.nonzero(heights < 1.2 * self._surface.radii + SEARCH)
        points = self._posed.points(frames, clusters)
        depths = -(floors[frames, clusters, None] @ points)[:, 0]
        own, _ = self._deepest(points, frames, clusters, depths, -1)
        return own._replace(normals=floors[own.frames, own.samples // CLUSTER, :3])

    def _deepest(
        self, points: Floats, frames: Ints, clusters: Ints, depths: Floats, part: int
    ) -> tuple[Contacts, Floats]:
        """One contact, without its normal, for each bone and frame among `depths` (m, CLUSTER).

        Also returns the greatest of each row of `depths`.
        """
        deepest = depths.argmax(1)
        depth = depths.take(np.arange(0, depths.size, CLUSTER) + deepest)
        rows = np.flatnonzero(depth > -SEARCH)
        rows = rows[np.argsort(-depth[rows], kind="stable")]
        pairs = self._surface.owners[clusters[rows]] * self._count + frames[rows]
        rows = rows[np.unique(pairs, return_index=True)[1]]
        positions, parts = points[rows, :3, deepest[rows]], np.full(len(rows), part)
        samples = clusters[rows] * CLUSTER + deepest[rows]
        return Contacts(frames[rows], samples, parts, positions, positions, depth[rows]), depth
