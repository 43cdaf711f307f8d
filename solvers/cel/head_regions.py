"""Finds the face, its features and the hair among a character's triangles.

Few imported models name these, and some have no textures. So they are told by where they lie as
seen from the front and from behind, by what is connected, and by colour where there is any.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Bools, Floats, Ints, dot, length, sum_by, unit
from .head_mesh import PIXELS, HeadMesh, HeadView, Region

SAME_SKIN = 0.2
"""Colours whose square roots are nearer than this count as one skin."""
SAME_HAIR = 0.3
"""The same for hair, whose colours are first brought to one brightness."""
ON_THE_FACE = 0.14
"""A feature lies at most this far in front of the skin, in half widths of the face."""
EDITED_NORMALS = np.radians(10)
"""Normals that are this far from the surface's own, in the median, were set by the author."""
UNEVEN_NORMALS = 0.15
"""Normals that stray this far from a polynomial across the face still show its bumps."""


@dataclass(frozen=True, eq=False)
class FaceShape:
    """The size of a face. Lengths are in head space."""

    view: HeadView
    """Of the skin alone, from the front."""

    @classmethod
    def of(cls, mesh: HeadMesh, is_skin: Bools) -> "FaceShape":
        x, _, z = mesh.corners[is_skin].reshape(-1, 3).T
        radius = 1.05 * float(max(np.abs(x).max(), np.ptp(z) / 2, 1e-9))
        return cls(HeadView.of(mesh, is_skin, (z.min() + z.max()) / 2, radius))

    @cached_property
    def _half_widths(self) -> Floats:
        return (np.abs(self.view.x) * (self.view.triangles >= 0)).max(1)

    @cached_property
    def chin(self) -> float:
        return float(self.view.z[(self._half_widths > 0).argmax()])

    @cached_property
    def half_width(self) -> float:
        """Across the cheeks. A median, so that ears do not count."""
        widths = self._half_widths[self._half_widths > 0]
        return float(np.median(widths)) if len(widths) else self.view.radius

    @cached_property
    def depths(self) -> Floats:
        """(rows, columns): the front of the skin, with eye sockets and the mouth bridged."""
        depths = self.view.depths
        from_left = np.maximum.accumulate(depths, 1)
        from_right = np.maximum.accumulate(depths[:, ::-1], 1)[:, ::-1]
        from_below = np.maximum.accumulate(depths, 0)
        from_above = np.maximum.accumulate(depths[::-1], 0)[::-1]
        return np.maximum(np.minimum(from_left, from_right), np.minimum(from_below, from_above))

    def in_front(self, points: Floats) -> Floats:
        """How far the points are in front of the skin, in half widths. Infinite beside it."""
        return (points[..., 1] - self.depths[self.view.pixels_at(points)]) / self.half_width

    @cached_property
    def centre(self) -> Floats:
        """Of the skull."""
        front = np.median(self.depths[np.isfinite(self.depths)])
        return np.array([0, front - 0.9 * self.half_width, self.chin + 1.35 * self.half_width])

    @cached_property
    def nose(self) -> float | None:
        """The height of the tip of the nose, or None if nothing stands out there."""
        view, size = self.view, self.half_width
        middle = view.depths[:, PIXELS // 2 - 1 : PIXELS // 2 + 1].max(1)
        beside = self.depths[:, np.abs(view.x - 0.25 * size).argmin()]
        heights = (view.z - self.chin) / size
        rows = np.flatnonzero((heights > 0.3) & (heights < 1.2) & np.isfinite(middle + beside))
        tip = rows[(2 * middle[rows] - beside[rows]).argmax()] if len(rows) else None
        stands_out = tip is not None and middle[tip] - beside[tip] > 0.05 * size
        return float(view.z[tip]) if stands_out else None


def find(mesh: HeadMesh) -> Ints:
    """Each triangle's `Region`. All are `NONE` if no face shows from the front."""
    regions = np.zeros(len(mesh.triangles), int)
    skin = _skin(mesh)
    if skin is None:
        return regions
    is_skin, colour = skin
    shape = FaceShape.of(mesh, is_skin)
    is_hair = _hair(mesh, shape, is_skin)
    is_feature = _features(mesh, shape, is_skin) & ~(is_hair & mesh.is_named_hair)
    # Eyelids and patches of skin are shaded as the face is.
    is_patch = is_feature & mesh.is_solid & (mesh.island_means(_is_like(mesh, colour, 0.3)) > 0.9)
    if (is_feature & ~is_patch).any():  # Or else the model has no colours to tell them by.
        is_skin |= is_patch
    regions[is_hair], regions[is_feature], regions[is_skin] = (
        Region.HAIR,
        Region.FEATURE,
        Region.FACE,
    )
    return regions


def has_shading_normals(mesh: HeadMesh, shape: FaceShape, is_face: Bools) -> bool:
    """Whether the author set the face's normals for clean shading. Importers set some on any mesh.

    They must differ from the surface's own, smooth or flat, and change evenly across the face.
    """
    shown = shape.view.triangles[
        (shape.view.triangles >= 0) & (shape.view.depths > shape.centre[1])
    ]
    vertices, flat = mesh.welded[mesh.triangles], unit(mesh.area_normals)
    smooth = unit(sum_by(vertices[is_face].ravel(), flat[is_face].repeat(3, 0), 0))
    given = mesh.normals[shown]
    cosines = np.abs([dot(given, smooth[vertices[shown]]), dot(given, flat[shown, None])]).max(0)
    if not len(shown) or np.median(cosines) > np.cos(EDITED_NORMALS):
        return False
    x, _, z = (mesh.corners[shown].reshape(-1, 3) - shape.centre).T / shape.half_width
    terms = np.column_stack([x**power * z**other for power in range(4) for other in range(2)])
    normals = given.reshape(-1, 3)
    errors = terms @ np.linalg.lstsq(terms, normals, None)[0] - normals
    return bool(np.sqrt(dot(errors, errors).mean()) < UNEVEN_NORMALS)


def _is_like(mesh: HeadMesh, colour: Floats, strictness: float = 1) -> Bools:
    return length(np.sqrt(mesh.colours) - np.sqrt(colour)) < SAME_SKIN * strictness


def _commonest(labels: Ints) -> int:
    return int(np.bincount(labels).argmax())


def _skin(mesh: HeadMesh) -> tuple[Bools, Floats] | None:
    """The skin of the face and its colour, from what shows just above the chin."""
    above = mesh.centres[mesh.is_on_head & (mesh.centres[:, 2] > 0), 2]
    if len(above) < 8:
        return None
    height = float(np.percentile(above, 90))
    view = HeadView.of(mesh, mesh.is_solid, 0.3 * height, height)
    is_front = view.shows(mesh.is_on_head) & (view.depths > 0)
    rows = np.flatnonzero(is_front[:, PIXELS // 2])
    if not len(rows):
        return None
    up, aside = (view.z[:, None] - view.z[rows[0]]) / height, np.abs(view.x) / height
    jaw = view.triangles[is_front & (up >= 0) & (up < 0.3) & (aside < 0.25)]
    jaw = jaw[mesh.materials[jaw] == _commonest(mesh.materials[jaw])]
    colour = np.median(mesh.colours[jaw], 0)

    seen = view.triangles[is_front & (up >= 0) & (up < 0.7) & (aside < 0.4)]
    is_like = _is_like(mesh, colour) & (mesh.materials == mesh.materials[jaw[0]])
    pixels = np.bincount(mesh.islands[seen[is_like[seen]]], minlength=1)
    # The face may be in pieces, but a lock of hair of its colour does not touch them.
    vertices = mesh.welded[mesh.triangles]
    is_skin = mesh.islands == pixels.argmax()
    touches = np.isin(vertices, vertices[is_skin]).any(1)
    is_skin |= (mesh.island_means(touches) > 0) & (
        mesh.island_means(_is_like(mesh, colour, 0.5)) > 0.8
    )
    is_skin &= mesh.is_on_head & mesh.is_solid
    if not is_skin.any():
        return None
    shape = FaceShape.of(mesh, is_skin)
    # Where hair and face are one surface, the colour ends the face. Features are painted within it.
    x, y, z = mesh.centres.T / shape.half_width
    z -= shape.chin / shape.half_width
    is_skin &= _is_like(mesh, colour, 1.5) | ((np.abs(x) < 0.85) & (y > 0) & (z < 1.5))
    return (is_skin, colour) if is_skin.any() else None


def _features(mesh: HeadMesh, shape: FaceShape, is_skin: Bools) -> Bools:
    """The islands that lie on the face or behind its openings."""
    size, (x, y, z) = shape.half_width, mesh.centres.T
    is_there = mesh.is_on_head & ~is_skin & (y > -0.3 * size) & (z < shape.chin + 2.1 * size)
    is_there &= (mesh.island_means(is_there) > 0.8) & (mesh.island_means(np.abs(x)) < size)
    gaps = shape.in_front(mesh.centres)
    # At the sides of the face, a view from the front tells little about a gap.
    skin = mesh.search_tree(is_skin)
    for each in np.flatnonzero(is_there & (gaps > ON_THE_FACE)).tolist():
        gaps[each] = (skin.find_nearest(mesh.centres[each])[3] or 0) / size
    is_within, is_near = is_there & (gaps < ON_THE_FACE), gaps > -0.8
    return ~is_skin & (mesh.island_means(is_within) > 0.8) & (mesh.island_means(is_near) > 0.2)


def _hair(mesh: HeadMesh, shape: FaceShape, is_skin: Bools) -> Bools:
    """The islands that are like what covers the back of the head, which few hats do."""
    size, others = shape.half_width, mesh.is_on_head & ~is_skin
    view = HeadView.of(mesh, mesh.is_solid & mesh.is_on_head, shape.chin + 1.2 * size, size, True)
    is_nape = (np.abs(view.x) < 0.7 * size) & (np.abs(view.z - view.middle) < 0.6 * size)[:, None]
    nape = view.triangles[is_nape & view.shows(others)]
    is_named = mesh.is_named_hair & others
    if is_named[nape].any():
        nape = nape[is_named[nape]]
    elif len(nape) < 0.5 * is_nape.sum():
        return is_named
    hues = np.sqrt(mesh.colours / mesh.colours.max(1, keepdims=True).clip(0.02))
    is_like = length(hues - np.median(hues[nape], 0)) < SAME_HAIR
    is_like &= is_named | (not is_named.any()) | np.isin(mesh.materials, mesh.materials[nape])
    return others & (mesh.island_means(is_like) > 0.3)
