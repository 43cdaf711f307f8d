"""What a head's corners and vertices store, for the face's shade, the hair's ring and the lines."""

import numpy as np

from ..math.arrays import Bools, Floats, Ints, length, smoothstep
from .head_mesh import HeadMesh, Region
from .head_regions import FaceShape

JAW = 0.75
"""By what share the face's cylinder narrows from the cheeks to the chin."""
NO_NOSE = 9.0
"""A height over the nose at which no mark is drawn."""
SPARED = 0.07
"""Skin within this distance of a feature has no lines, in half widths of the face."""
NOSE_SPARED, MOUTH_SPARED = 0.35, -0.1
"""The share of its width that a line on the nose or the mouth loses."""
PAINTED = 1.18
"""A highlight is this much brighter than the hair's median, in the square root of its colour."""


def on_the_face(shape: FaceShape, points: Floats) -> Floats:
    """For points (..., 3) of a face, what `face_shade` reads.

    That is the place across a cylinder that narrows to the chin, from -1 to 1; how far forward it
    is, which is 1 all over the front; and the height above the tip of the nose, in half widths.
    """
    x, y, z = np.moveaxis(points, -1, 0)
    size = shape.half_width
    jaw = (1 - (z - shape.chin) / size).clip(0, 1)
    forward = ((y - shape.centre[1]) / (0.3 * size) + 1).clip(-1, 1)
    above = np.full_like(z, NO_NOSE) if shape.nose is None else (z - shape.nose) / size
    across = x / size / (1 - JAW * jaw**2)
    return np.stack([across.clip(-1.2, 1.2), forward, np.where(forward > 0, above, NO_NOSE)], -1)


def on_the_scalp(mesh: HeadMesh, shape: FaceShape, is_hair: Bools) -> Floats:
    """(triangles, 3, 3): the corners about the centre of the scalp, in its radii.

    They are all zero if the hair has a highlight painted in, and so gets no ring.
    """
    size, centre = shape.half_width, shape.centre
    offsets = mesh.centres[is_hair] - centre
    radii, areas = length(offsets), length(mesh.area_normals[is_hair])
    is_crown = (offsets[:, 2] > 0.2 * radii) & (radii < 2 * size)
    if not is_crown.any():
        return np.zeros(mesh.corners.shape)
    radius = np.average(radii[is_crown], weights=areas[is_crown] + 1e-20)
    return (mesh.corners - centre) / radius


def has_painted_highlight(places: Floats, colours: Floats) -> bool:
    """Whether samples of hair, at these places on the scalp, are bright in a band round it."""
    radii = length(places)
    is_crown = (places[:, 2] > 0.1 * radii) & (places[:, 2] < 0.9 * radii) & (radii < 1.3)
    if not is_crown.any():
        return False
    places, brightness = places[is_crown], np.sqrt(colours[is_crown].clip(0)).mean(1)
    is_bright = brightness > PAINTED * np.median(brightness)
    sectors = ((np.arctan2(places[:, 0], places[:, 1]) / np.pi + 1) * 6).astype(int) % 12
    shares = np.bincount(sectors, is_bright, 12) / np.bincount(sectors, minlength=12).clip(1)
    return bool(((shares > 0.02) & (shares < 0.4)).sum() >= 7)


def spared(mesh: HeadMesh, shape: FaceShape, regions: Ints) -> Floats:
    """(vertices,): the share of their width that lines lose, which is all of it at the eyes."""
    shares = np.zeros(len(mesh.points))
    is_feature = regions == Region.FEATURE
    skin = np.unique(mesh.triangles[np.isin(regions, (Region.FACE, Region.FACE_WITH_NORMALS))])
    points, size = mesh.points[skin], shape.half_width
    eyes = (shape.nose or shape.chin + 0.6 * size) + 0.08 * size
    aside = np.abs(on_the_face(shape, points)[:, 0])
    is_front = points[:, 1] > 0
    shares[skin] = NOSE_SPARED * is_front * (1 - smoothstep(0.5, 0.9, aside))
    is_over_chin = points[:, 2] > shape.chin + 0.12 * size
    shares[skin] *= is_over_chin
    is_mouth = is_front & is_over_chin & (aside < 0.6) & (points[:, 2] < eyes - 0.16 * size)
    shares[skin[is_mouth]] = MOUTH_SPARED

    # The rims of the eyes, and the skin that lines the sockets and the mouth.
    is_spared = is_front & (aside < 0.8) & (shape.in_front(points) < -0.12) & (points[:, 2] < eyes)
    is_spared &= points[:, 2] > shape.chin + 0.2 * size
    if is_feature.any():
        tree = mesh.search_tree(is_feature)
        for number in np.flatnonzero(is_front & (points[:, 2] > eyes)).tolist():
            is_spared[number] = tree.find_nearest(points[number], SPARED * size)[0] is not None
    shares[skin[is_spared]] = 1
    # Where lips join the inside of a mouth, the skin decides.
    pooled = np.zeros(mesh.welded.max() + 1)
    pooled[mesh.welded[mesh.triangles[is_feature]]] = 1
    pooled[mesh.welded[skin]] = shares[skin]
    return pooled[mesh.welded]
