"""Shares a character's skinned mesh out among the parts of her body."""

from typing import NamedTuple

import numpy as np

from ...math.arrays import Bools, Floats, Ints, fraction_along, inverted, length, transformed
from ...skin import samples
from ...skin.samples import Samples, SkinnedMesh
from ..reference_pose import ReferencePose
from . import stand_in

SAMPLES_HIGH = 80
"""How many samples of the surface there are from the floor to the top of the head."""
REACH = {"head": 0.65, "chest": 0.22, "pelvis": 0.17, "foot": 0.22, "hand": 0.2, "thigh": 0.085}
LIMB_REACH, SKIRT_REACH = 0.07, 0.5
"""In heights: how far from its axis a part can be. What is beyond that is a dress or a weapon."""
_DIRECTIONS = stand_in.sphere(48).T


class Skin(NamedTuple):
    """A character's mesh, bound to the bones of her skeleton."""

    mesh: SkinnedMesh
    bind: Floats
    """(bones, 4, 4): the rest pose, in the space of the mesh."""
    sways: Bools
    """(bones,): hair, skirts and the like, which give way to the floor."""
    is_skirt: Bools
    """(bones,)."""


def outermost(points: Floats, step: int = 1) -> Ints:
    """Those of the points that are farthest in some direction, of every `step`th that is tried."""
    return np.unique((points @ _DIRECTIONS[:, ::step]).argmax(0))


class SkinSurface:
    """A skin in the reference pose, with each vertex given to the bone that moves it most."""

    def __init__(self, body: ReferencePose, skin: Skin, owners: Ints) -> None:
        """`owners` has the number of each bone's part."""
        mesh, moves = skin.mesh, body.skeleton.rest @ inverted(skin.bind)
        self._skin, self._owners, self._points = skin, owners, np.zeros(mesh.points.shape)
        for bones, weights in zip(mesh.bones.T, mesh.weights.T, strict=True):
            self._points += transformed(moves[bones], mesh.points) * weights[:, None]
        self._bones = np.take_along_axis(mesh.bones, mesh.weights.argmax(1)[:, None], 1)[:, 0]
        self._used = np.flatnonzero(np.bincount(mesh.triangles.ravel()))
        self._size, self._mid_thigh = body.rest_gait.size, body.rest_gait.joints[0, :, :2, 2].mean()
        self._height = max(float(np.ptp(self._points[self._used, 2])), 1.8 * self._size)
        scale = samples.SPACING * SAMPLES_HIGH / self._height
        places = samples.spread(self._points * scale, mesh.triangles)
        self._samples = places.of(self._points)
        nearest = np.take_along_axis(places.corners, places.shares.argmax(1)[:, None], 1)
        self._sample_bones = self._bones[nearest[:, 0]]

    def _sorted(self, points: Floats, bones: Ints, kind: str, axis: Floats) -> tuple[Bools, Bools]:
        """Which of a part's points are its body, and which are a skirt.

        A hem is no body even if it has no bones, as it would hold her up when she crouches.
        """
        along = fraction_along(points, *axis)[:, None]
        away = length(points - axis[0] - (axis[1] - axis[0]) * along) / self._height
        is_loose = away > REACH.get(kind, LIMB_REACH)
        if kind in ("pelvis", "chest"):
            is_loose |= points[:, 2] < self._mid_thigh
        is_firm = ~self._skin.sways[bones]
        is_skirt = self._skin.is_skirt[bones] | (is_firm & is_loose & (kind != "chest"))
        return is_firm & ~is_loose, is_skirt & (away < SKIRT_REACH)

    def of(
        self, part: int, kind: str, axis: Floats
    ) -> tuple[tuple[Samples, Floats] | None, Floats]:
        """A part's key points and surface, or None if it has too little mesh; and its skirt."""
        own = np.flatnonzero(self._owners[self._sample_bones] == part)
        is_body, is_skirt = self._sorted(self._samples[own], self._sample_bones[own], kind, axis)
        surface, skirt = self._samples[own[is_body]], self._samples[own[is_skirt]]
        own = self._used[self._owners[self._bones[self._used]] == part]
        vertices = own[self._sorted(self._points[own], self._bones[own], kind, axis)[0]]
        if (
            len(surface) < 8
            or len(vertices) < 4
            or np.ptp(surface, axis=0).max() < 0.05 * self._size
        ):
            return None, skirt
        return (self._key_points(vertices), surface), skirt

    def _key_points(self, vertices: Ints) -> Samples:
        """Each bone has outermost points of its own, as it may be bent away from the others."""
        found, mesh = [vertices[outermost(self._points[vertices])]], self._skin.mesh
        for bone in np.unique(self._bones[vertices]):
            own = vertices[self._bones[vertices] == bone]
            is_small = np.ptp(self._points[own], axis=0).max() < 0.1 * self._size
            found.append(own[outermost(self._points[own], 12 if is_small else 2)])
        chosen = np.unique(np.concatenate(found))
        weights = np.zeros((len(chosen), len(self._owners)), np.float32)
        np.add.at(
            weights, (np.arange(len(chosen))[:, None], mesh.bones[chosen]), mesh.weights[chosen]
        )
        return Samples(self._points[chosen], weights)
