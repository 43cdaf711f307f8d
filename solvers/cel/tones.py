"""Maps brightness to flat tones and their colours, and splits a mesh along the tones' borders."""

from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints, dot
from .head_mesh import Region

SAME_CROSSING = 2**14
"""Two polygons share a new vertex if they agree on its position to 1 / this of their edge."""
BELOW_THRESHOLD = 1e-3
WIDEST_RIM = 1 / 80
"""In sizes of the character."""
FACE_SHADE = 0.75
"""How much of a style's shade a face takes, which keeps it lighter than the neck."""
FEATURE_SHADE = 0.55
"""How much of the shade eyes and mouths take: enough not to glow, and little enough to be clear."""
RING_HUE, RING_IN_SHADE = 0.55, 0.3
"""How much of the hair's hue its ring has, and how much of its strength it keeps in the shade."""


@dataclass(frozen=True)
class Shades:
    """The tones of a cel style. Tone 0 is the lit one, and each further tone is darker."""

    thresholds: Floats
    """(tones - 1,), descending: the brightness below which each darker tone begins."""
    tints: Floats
    """(tones, 3): the linear colour that multiplies the base colour in each tone."""
    richness: float = 0
    """How much darker tones are saturated toward the base colour's hue."""
    rim_size: float = 0
    """The rim's width, as a share of `WIDEST_RIM`."""
    rim_colour: tuple[float, ...] = (0, 0, 0)
    author: float = 0
    """How much a material's own shade tint and sphere map count."""
    shades_face: bool = False
    """Whether a face is shaded as one shape, and not by its normals."""
    ring: float = 0
    """The strength of the highlight on hair."""

    @property
    def in_shadow(self) -> float:
        """The most brightness that a cast shadow leaves: that of side on, or of the first shade."""
        return float((self.thresholds[:1] - BELOW_THRESHOLD).min(initial=0.5))

    def tone(self, brightness: Floats) -> Ints:
        """The index of the tone that each brightness falls in."""
        tones = np.zeros(brightness.shape, np.int8)
        for threshold in self.thresholds:
            tones += brightness < threshold
        return tones

    def painted(
        self, base: Floats, author_tint: Floats | None = None, region: int = Region.NONE
    ) -> Floats:
        """Base colours (..., 3) in each tone, (..., tones, 3).

        `author_tint` (..., 3) is what the material's author multiplies them by in the shade.
        """
        base = base[..., None, :]
        hue = base / np.maximum(base.max(-1, keepdims=True), 1e-6)
        depth = np.linspace(0, 1, len(self.tints))[:, None]
        tints = self.tints * (1 + self.richness * depth * (hue - 1))
        if self.shades_face and region == Region.FACE:
            tints = self.tints[0] + FACE_SHADE * (tints - self.tints[0])
        if author_tint is not None:
            authored = self.tints[0] * (1 + depth * (author_tint[..., None, :] - 1))
            tints = tints + self.author * (authored - tints)
        if self.shades_face and region == Region.FEATURE:
            tints = self.tints[0] + FEATURE_SHADE * (tints - self.tints[0])
        return base * tints

    def ringed(self, colours: Floats) -> Floats:
        """Colours in each tone (..., tones, 3), with the highlight of hair screened over them."""
        lit = colours[..., :1, :]
        light = 1 + RING_HUE * (lit / np.maximum(lit.max(-1, keepdims=True), 1e-6) - 1)
        strength = self.ring * np.where(np.arange(len(self.tints)), RING_IN_SHADE, 1)[:, None]
        return colours + (1 - colours) * light * strength

    def rimmed(self, colours: Floats) -> Floats:
        """The colours with the rim light screened over them."""
        return colours + (1 - colours) * self.rim_colour


UNSHADED = Shades(np.zeros(0), np.ones((1, 3)))


@dataclass(frozen=True)
class Polygons:
    """A mesh's polygons and their triangulation. A corner is what Blender also calls a loop."""

    starts: Ints
    """(polygons,), the first corner of each."""
    vertices: Ints
    """(corners,): the vertex at each corner."""
    triangles: Ints
    """(triangles, 3): corner indices."""
    cut_from: Ints
    """(triangles,): the polygon that each triangle belongs to."""


@dataclass(frozen=True)
class Between:
    """Maps a mesh's vertices or corners to those of its split copy.

    The copy has the `kept` elements, and then new ones at `fraction` of the way from `first` to
    `second`.
    """

    kept: Ints
    first: Ints
    second: Ints
    fraction: Floats

    def of(self, values: Floats) -> Floats:
        """Interpolate values (old elements, channels) to the elements of the split copy."""
        first, second = values.take(self.first, 0), values.take(self.second, 0)
        mixed = first + self.fraction[:, None] * (second - first)
        return np.concatenate([values.take(self.kept, 0), mixed])


@dataclass(frozen=True)
class SplitMesh:
    """A mesh in which each face has one tone."""

    points: Between
    corners: Between
    vertices: Ints
    """(corners,): the vertex at each corner."""
    sizes: Ints
    """(faces,): the number of corners. The next two give each face's original polygon and tone."""
    cut_from: Ints
    tones: Ints


def cut(
    mesh: Polygons,
    point_count: int,
    brightness: Floats,
    shades: Shades,
    normals: Floats | None = None,
) -> SplitMesh:
    """Split polygons along the lines where `brightness` (corners,) crosses a tone's threshold.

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
    # Both polygons on an edge work from its lower vertex, and so compute the same position.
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
    return SplitMesh(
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
    """Clip each triangle (pieces, 3) to the region that has its `tone` (pieces,).

    Returns, for each vertex of the clipped polygons, the two corners that it lies between and the
    threshold that it lies on; and each polygon's vertex count. A vertex on a corner has that corner
    twice.
    """
    start, end, tone = triangles, np.roll(triangles, -1, 1), tone[:, None]
    here, there = tones[start], tones[end]
    reached = (np.minimum(here, there) <= tone) & (tone <= np.maximum(here, there))
    darkening = here < there
    # A side gives up to three vertices: its first corner, and where it enters and leaves the tone.
    stops = np.stack([here == tone, reached & (here != tone), reached & (there != tone)], -1)
    side, stop = np.divmod(np.flatnonzero(stops), 3)
    piece, first = side // 3, start.take(side)
    second = np.where(stop, end.take(side), first)
    border = tone.take(piece) - (darkening.take(side) == (stop == 1))
    return first, second, border, np.bincount(piece, minlength=len(triangles))
