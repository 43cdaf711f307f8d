"""Flat tones: which one a brightness falls in, its colour, and where a mesh is cut between them."""

from dataclasses import dataclass

import numpy as np

from ..arrays import Floats, Ints, dot

SAME_CROSSING = 2**14
"""Two polygons share a new vertex if they agree on its place to this part of their edge."""


@dataclass(frozen=True)
class Shades:
    """How a base colour is painted. Tone 0 is the lit one, and each further tone is darker."""

    thresholds: Floats
    """(tones - 1,), descending: the brightness below which each shade begins."""
    tints: Floats
    """(tones, 3), linear."""
    richness: float = 0
    rim_size: float = 0
    rim_colour: tuple[float, ...] = (0, 0, 0)

    def tone(self, brightness: Floats) -> Ints:
        tones = np.zeros(brightness.shape, np.int8)
        for threshold in self.thresholds:
            tones += brightness < threshold
        return tones

    def painted(self, base: Floats) -> Floats:
        """Base colours (..., 3) in each tone, (..., tones, 3)."""
        base = base[..., None, :]
        hue = base / np.maximum(base.max(-1, keepdims=True), 1e-6)
        depth = self.richness * np.linspace(0, 1, len(self.tints))[:, None]
        return base * self.tints * (1 + depth * (hue - 1))

    def rimmed(self, colours: Floats) -> Floats:
        return colours + (1 - colours) * self.rim_colour


UNSHADED = Shades(np.zeros(0), np.ones((1, 3)))


@dataclass(frozen=True)
class Polygons:
    """A mesh's faces, as runs of corners."""

    starts: Ints
    """(polygons,), the first corner of each."""
    vertices: Ints
    """(corners,)."""
    triangles: Ints
    """(triangles, 3) corners."""
    cut_from: Ints
    """(triangles,) polygons."""


@dataclass(frozen=True)
class Between:
    """New elements: first some old ones, then some that lie part of the way between two."""

    kept: Ints
    first: Ints
    second: Ints
    fraction: Floats

    def of(self, values: Floats) -> Floats:
        """Values of the old elements (old, channels) for the new ones."""
        first, second = values.take(self.first, 0), values.take(self.second, 0)
        mixed = first + self.fraction[:, None] * (second - first)
        return np.concatenate([values.take(self.kept, 0), mixed])


@dataclass(frozen=True)
class Cut:
    """A mesh in which each face has one tone."""

    points: Between
    corners: Between
    vertices: Ints
    """(corners,)."""
    sizes: Ints
    """(faces,), as are the next two."""
    cut_from: Ints
    tones: Ints


def cut(
    mesh: Polygons,
    point_count: int,
    brightness: Floats,
    shades: Shades,
    normals: Floats | None = None,
) -> Cut:
    """Split the polygons that a threshold of the corners' brightness runs through.

    Brightness is linear over each triangle, as in a renderer. Given the corners' unit `normals`,
    it follows their normalised blend, as in a shader. Other polygons stay whole.
    """
    tones, sizes = shades.tone(brightness), np.diff(mesh.starts, append=len(mesh.vertices))
    changes = np.flatnonzero(tones != np.repeat(tones[mesh.starts], sizes))
    whole = np.ones(len(sizes), bool)
    whole[np.searchsorted(mesh.starts, changes, "right") - 1] = False
    kept, split = np.flatnonzero(np.repeat(whole, sizes)), np.flatnonzero(~whole[mesh.cut_from])

    # One piece for each tone that a triangle reaches.
    reached, every = tones[mesh.triangles[split].T.copy()], np.arange(len(shades.tints))
    owner, tone = np.nonzero(
        (reached.min(0)[:, None] <= every) & (every <= reached.max(0)[:, None])
    )
    first, second, border, counts = _outlines(mesh.triangles[split[owner]], tones, tone)

    crossing = first != second
    # Both polygons on an edge work from its lower vertex, and so come to the same place.
    turn = mesh.vertices[first] > mesh.vertices[second]
    first, second = np.where(turn, second, first), np.where(turn, first, second)
    start, end = brightness[first[crossing]], brightness[second[crossing]]
    fraction = np.zeros(len(first), np.float32)
    thresholds = shades.thresholds[border[crossing]]
    fraction[crossing] = (thresholds - start) / (end - start)
    if normals is not None:
        cosines = dot(normals[first[crossing]], normals[second[crossing]])
        fraction[crossing] = _crossing_by_pixel(start, end, thresholds, cosines)

    vertices = mesh.vertices[first]
    ends = vertices[crossing], mesh.vertices[second[crossing]]
    place = np.round(fraction[crossing] * SAME_CROSSING).astype(int) * len(every) + border[crossing]
    edge = np.unique(ends[0].astype(int) * point_count + ends[1], return_inverse=True)[1]
    _, new, number = np.unique(edge << 20 | place, return_index=True, return_inverse=True)
    vertices[crossing] = point_count + number
    return Cut(
        Between(np.arange(point_count), ends[0][new], ends[1][new], fraction[crossing][new]),
        Between(kept, first, second, fraction),
        np.concatenate([mesh.vertices[kept], vertices]),
        np.concatenate([sizes[whole], counts]),
        np.concatenate([np.flatnonzero(whole), mesh.cut_from[split[owner]]]),
        np.concatenate([tones[mesh.starts[whole]], tone]),
    )


def _crossing_by_pixel(start: Floats, end: Floats, thresholds: Floats, cosines: Floats) -> Floats:
    """How far along each edge the brightness of the normalised normal meets the threshold.

    `cosines` are those between the normals at its ends. It is found by bisection.
    """
    fraction = np.full(len(start), 0.5)
    for step in 0.5 ** np.arange(2, 18):
        size = np.sqrt(np.maximum(1 - 2 * fraction * (1 - fraction) * (1 - cosines), 0))
        past = start + (end - start) * fraction - 0.5 - (thresholds - 0.5) * size
        fraction -= step * np.sign(past * (end - start))
    return fraction


def _outlines(triangles: Ints, tones: Ints, tone: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Walk round the part of each triangle (pieces, 3) that has the tone (pieces,).

    Returns, for each stop, the two corners that it lies between and the threshold that it is on;
    and the number of stops of each piece. A stop on a corner has that corner twice.
    """
    start, end, tone = triangles, np.roll(triangles, -1, 1), tone[:, None]
    here, there = tones[start], tones[end]
    reached = (np.minimum(here, there) <= tone) & (tone <= np.maximum(here, there))
    darkening = here < there
    # Each side has up to three: its first corner, where it enters the tone, and where it leaves.
    stops = np.stack([here == tone, reached & (here != tone), reached & (there != tone)], -1)
    side, stop = np.divmod(np.flatnonzero(stops), 3)
    piece, first = side // 3, start.take(side)
    second = np.where(stop, end.take(side), first)
    border = tone.take(piece) - (darkening.take(side) == (stop == 1))
    return first, second, border, np.bincount(piece, minlength=len(triangles))
