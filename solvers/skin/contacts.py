"""Finds where the swaying surface is inside a part or under the floor, or is close to that."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..math.arrays import Floats, Ints, dot, gaussian, joined, length, smoothstep, taken
from ..math.columns import gather, norm
from ..threads import product
from .parts import PosedParts
from .radial_map import BATCH
from .swaying_surface import CLUSTER, GAP, PosedSurface, SwayingSurface

SEARCH = 0.004
"""How far outside its gap a sample still makes a contact, which stops it from being pushed in."""
CORRECTION = 0.02
"""How far a correction may move a cluster toward a part, and still be checked against it."""
PASSING_TIME, PASSING_DEPTH = 0.1, 0.06
"""About how many seconds a lock takes to pass through a limb, and how deep it goes."""
DEEP = 0.02
"""The depth from which a sample may have passed the middle of a limb."""
SAME_SIDE = 0.5
"""The least cosine between the ways out of a limb of two points on the same side of it."""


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
    """Clusters, each with a part that it comes near and a frame on which it does."""

    frames: Ints
    clusters: Ints
    parts: Ints
    """-1 for the floor."""


class ContactSearch:
    """Searches one window of frames again and again, while its poses are being corrected."""

    def __init__(
        self,
        surface: SwayingSurface,
        parts: PosedParts | None,
        floors: Floats | None,
        count: int,
        fps: float,
    ) -> None:
        """`floors` (`count` frames, swaying bones, 4) are planes, as in `floors.under`."""
        self._surface, self._parts, self._floors = surface, parts, floors
        self._posed, self._count = PosedSurface(surface, count), count
        self._passing_kernel = gaussian(count, PASSING_TIME * fps)
        self._centres: Floats | None = None
        self._allowances: Floats | None = None
        self._pairs: _Pairs
        self._bounds: Floats
        """The most that each pair can be too close. Both are set by the first search."""

    def contacts(self, skinning: Floats) -> Contacts:
        """The deepest contact of each swaying bone with each part and its floor, on each frame."""
        centres, found = self._surface.centres(skinning), []
        if self._floors is not None:
            found.append(self._on_floors(self._floors, skinning, centres))
        if self._parts:
            found.append(self._on_parts(self._parts, skinning, centres))
        return joined(found)

    def _on_parts(self, parts: PosedParts, skinning: Floats, centres: Floats) -> Contacts:
        surface = self._surface
        if self._centres is None:
            self._pairs, self._bounds = self._near(parts, centres)
        else:
            moved = norm((centres - self._centres).swapaxes(0, 1))
            cells = self._pairs.frames * moved.shape[1] + self._pairs.clusters
            # A cluster also turns, so its samples may move farther than its centre.
            self._bounds += 1.5 * moved.take(cells)
        self._centres, kept_gaps = centres, surface.kept_gaps.reshape(CLUSTER, -1)

        def depths(pairs: _Pairs, points: Floats) -> Floats:
            kept = gather(kept_gaps, pairs.parts * len(surface.owners) + pairs.clusters)
            return np.subtract(kept, parts.gaps(pairs.frames, pairs.parts, points), out=kept)

        rows = np.flatnonzero(self._bounds > -SEARCH)
        own, self._bounds[rows] = self._deepest(_Pairs(*taken(self._pairs, rows)), skinning, depths)
        own = own._replace(normals=self._normals(parts, own, skinning))
        meetings = self._meetings(own.parts, own.samples // CLUSTER)
        if self._allowances is None:
            self._allowances = self._passing_allowances(own, meetings)
        return own._replace(depths=own.depths - self._allowances[own.frames, meetings])

    def _normals(self, parts: PosedParts, contacts: Contacts, skinning: Floats) -> Floats:
        """The ways out of the parts. A lock leaves a limb on the side where its bone is.

        Its deepest sample's own way out could pull a thick lock further over the limb.
        """
        surface, frames = self._surface, contacts.frames
        normals = parts.normals(frames, contacts.parts, contacts.positions)
        is_lock = surface.bones.are_locks[surface.owners[contacts.samples // CLUSTER]]
        deep = np.flatnonzero(is_lock & (contacts.depths > DEEP))
        on_bones = surface.on_bones(skinning, frames[deep], contacts.samples[deep])
        sides = parts.normals(frames[deep], contacts.parts[deep], on_bones)
        has_passed = dot(sides, normals[deep]) < SAME_SIDE
        normals[deep[has_passed]] = sides[has_passed]
        return normals

    def _meetings(self, parts: Ints, clusters: Ints) -> Ints:
        """A number for each pair of a cluster's bone and a part or the floor."""
        return (parts + 1) * len(self._surface.bones.indices) + self._surface.owners[clusters]

    def _passing_allowances(self, contacts: Contacts, meetings: Ints) -> Floats:
        """(frames, meetings), the depth that is allowed while a bone passes through a part.

        A lock that comes back from the wrong side of an arm is pushed one way and then the other.
        Keeping it out on both sides would make it jump across.
        """
        used, columns = np.unique(meetings, return_inverse=True)
        pushes = np.zeros((self._count, len(used), 4), np.float32)
        depths = contacts.depths.clip(0)[:, None]
        pushes[contacts.frames, columns] = np.hstack([contacts.normals * depths, depths])
        around = product(self._passing_kernel, pushes.reshape(self._count, -1)).reshape(
            pushes.shape
        )
        agreement = (length(around[..., :3]) + SEARCH) / (around[..., 3] + SEARCH)
        count = (self._surface.kept_gaps.shape[1] + 1) * len(self._surface.bones.indices)
        allowances = np.zeros((self._count, count), np.float32)
        allowances[:, used] = PASSING_DEPTH * (1 - smoothstep(0.35, 0.8, agreement))
        return allowances

    def _near(self, parts: PosedParts, centres: Floats) -> tuple[_Pairs, Floats]:
        """The pairs, and the most that each can be too close, by the parts' bounding boxes."""
        surface, pairs, bounds = self._surface, [], []
        for part, meets in enumerate(surface.kept_gaps.max(0) > -np.inf):
            reach = np.where(meets, 1.2 * surface.radii + GAP, np.float32(-np.inf))
            depths = reach - parts.box_distances(part, centres)
            near = np.flatnonzero(depths > -CORRECTION - SEARCH)
            pairs.append(_Pairs(*np.divmod(near, len(reach)), np.full(len(near), part)))
            bounds.append(depths.take(near))
        return joined(pairs), np.concatenate(bounds)

    def _on_floors(self, floors: Floats, skinning: Floats, centres: Floats) -> Contacts:
        owners = self._surface.owners

        def depths(pairs: _Pairs, points: Floats) -> Floats:
            planes = floors[pairs.frames, owners[pairs.clusters]].T
            return -np.einsum("im,ikm->km", planes[:3], points) - planes[3]

        heights = dot(floors[:, owners], centres.swapaxes(1, 2))
        frames, clusters = np.nonzero(heights < 1.2 * self._surface.radii + SEARCH)
        own, _ = self._deepest(_Pairs(frames, clusters, np.full(len(frames), -1)), skinning, depths)
        return own._replace(normals=floors[own.frames, owners[own.samples // CLUSTER], :3])

    def _deepest(
        self, pairs: _Pairs, skinning: Floats, depths: Callable[[_Pairs, Floats], Floats]
    ) -> tuple[Contacts, Floats]:
        """One contact, without its normal, for each bone, part and frame among the `pairs`.

        `depths` gives those of the samples (3, CLUSTER, m) of m pairs. Also returns the greatest
        depth of each pair.
        """
        self._posed.pose(skinning, pairs.frames, pairs.clusters)
        step = BATCH // CLUSTER
        by_sample = np.empty((CLUSTER, len(pairs.frames)), np.float32)
        for start in range(0, len(pairs.frames), step):
            some = _Pairs(*(each[start : start + step] for each in pairs))
            points = self._posed.points(some.frames, some.clusters)
            by_sample[:, start : start + step] = depths(some, points)
        depth = by_sample.max(0)
        rows = np.flatnonzero(depth > -SEARCH)
        groups = self._meetings(pairs.parts[rows], pairs.clusters[rows]) * self._count
        rows = rows[_greatest_of_each(groups + pairs.frames[rows], depth[rows])]
        chosen, deepest = _Pairs(*taken(pairs, rows)), gather(by_sample, rows).argmax(0)
        points = self._posed.points(chosen.frames, chosen.clusters)
        positions = points[:, deepest, np.arange(len(rows))].T
        samples = chosen.clusters * CLUSTER + deepest
        return Contacts(
            chosen.frames, samples, chosen.parts, positions, positions, depth[rows]
        ), depth


def _greatest_of_each(groups: Ints, values: Floats) -> Ints:
    """The index of one greatest value in each of the `groups`."""
    greatest = np.full(groups.max(initial=0) + 1, -np.inf, values.dtype)
    np.maximum.at(greatest, groups, values)
    rows = np.flatnonzero(values == greatest[groups])
    return rows[np.unique(groups[rows], return_index=True)[1]]
