"""A humanoid as a few rigid parts, each with the key points of its skin that can touch things."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from itertools import product, takewhile
from typing import NamedTuple

import numpy as np

from ...humanoid.by_name import ARM, LEG, SIDES
from ...math import rotations
from ...math.arrays import Bools, Floats, Ints, Z, across, inverted, length, transformed
from ...skin import samples
from ...skin.samples import Samples, SkinnedMesh
from .. import pairing
from ..reference_pose import ReferencePose
from . import stand_in
from .star_shape import StarShape

OBSTACLES = ("head", "chest", "pelvis", "thigh.L", "thigh.R")
"""The parts that hands touch, and stay out of."""
SAMPLES_HIGH = 80
"""How many samples of the surface there are from the floor to the top of the head."""
LONGEST_HAND = 0.2
"""In heights. What reaches farther from the wrist is something that the hand holds."""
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


@dataclass(frozen=True)
class BodyPart:
    """Bones that are corrected as one, by a rotation about the head of the first."""

    name: str
    bone: int
    parent: int
    """Its number among the figure's parts, or -1."""
    carrier: int
    """The bone that its surface mostly moves with."""
    key_points: Samples
    """The outermost points of its skin, in order along its longest side."""
    surface: Floats
    """(n, 3): points all over its skin."""
    skirt: Floats
    """(n, 3): points on the skirt that hangs from it."""
    is_guessed: bool
    """Whether it has no mesh, and an average body stands in for that."""

    @property
    def kind(self) -> str:
        """Its name without the side."""
        return self.name.partition(".")[0]


@dataclass(frozen=True)
class Figure:
    """All positions are in the reference pose, in body space."""

    body: ReferencePose
    parts: list[BodyPart]
    """Parents first."""

    @classmethod
    def of(cls, body: ReferencePose, skin: Skin | None) -> "Figure":
        """The body must have legs."""
        bones = _first_bones(body)
        owners = body.skeleton.nearest_above(np.array(list(bones.values())))
        surface = _Surface(body, skin, owners) if skin and len(skin.mesh.triangles) else None
        parts = []
        for number, (name, bone) in enumerate(bones.items()):
            carrier = _carrier(body, name, bone)
            found = surface and surface.of(number, bone, name)
            if not found:
                points = stand_in.points_of(body, name, bone, bones.get("chest", bone))
                outermost = points[_outermost(points, _DIRECTIONS)]
                weights = np.zeros((len(outermost), len(owners)), np.float32)
                weights[:, carrier] = 1
            key_points, outside, skirt = found or (Samples(outermost, weights), points, points[:0])
            order = key_points.points[:, np.ptp(key_points.points, axis=0).argmax()].argsort()
            parent = int(owners[body.skeleton.parents[bone]]) if number else -1
            parts.append(
                BodyPart(
                    name, bone, parent, carrier, key_points.at(order), outside, skirt, not found
                )
            )
        return cls(body, parts)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {part.name: number for number, part in enumerate(self.parts)}

    def __getitem__(self, name: str) -> BodyPart:
        return self.parts[self.numbers[name]]

    @cached_property
    def owners(self) -> Ints:
        """(bones,): the part that each belongs to, or -1."""
        return self.body.skeleton.nearest_above(np.array([part.bone for part in self.parts]))

    @cached_property
    def floor(self) -> float:
        """The height of the floor that it stands on: the rig's, unless its soles are far off."""
        sole = min(self[f"foot.{side}"].key_points.points[:, 2].min() for side in SIDES)
        gait = self.body.rest_gait
        return gait.floor if abs(sole - gait.floor) < 0.04 * gait.size else float(sole)

    @cached_property
    def height(self) -> float:
        return float(max(part.key_points.points[:, 2].max() for part in self.parts)) - self.floor

    @cached_property
    def shapes(self) -> dict[str, StarShape]:
        """Those of the `OBSTACLES` that it has."""
        names = filter(self.numbers.__contains__, OBSTACLES)
        return {name: self._shape(self[name], self[name].surface) for name in names}

    @cached_property
    def skirts(self) -> dict[str, StarShape]:
        """By the part that each hangs from."""
        worn = (self[name] for name in self.shapes if len(self[name].skirt) > 20)
        return {part.name: self._shape(part, part.skirt) for part in worn}

    def _shape(self, part: BodyPart, points: Floats) -> StarShape:
        heads, up = self.body.skeleton.heads, Z
        if part.name.startswith("thigh"):
            up = heads[part.bone] - heads[self[part.name.replace("thigh", "shin")].bone]
        return StarShape.around(points, rotations.between(Z, up), part.name != "head")

    def radius(self, name: str) -> float:
        """Half the thickness of a forearm or a hand, without a wide sleeve."""
        points = self[name].surface - self[name].surface.mean(0)
        along = np.linalg.eigh(points.T @ points)[1][:, -1]
        return float(np.percentile(length(across(points, along)), 35))


def _first_bones(body: ReferencePose) -> dict[str, int]:
    """The first bone of each part that the body has."""
    roles, skeleton = body.roles, body.skeleton
    bones, neck = {"pelvis": roles["hips"]}, pairing.neck(body)
    if spine := pairing.spine(body):
        upper = spine[spine.index(pairing.waist(body)) :]
        middle = (skeleton.heads[(neck or spine)[0], 2] + body.rest_gait.joints[0, 0, 0, 2]) / 2
        bones["chest"] = min(upper, key=lambda bone: abs(skeleton.heads[bone, 2] - middle))
    if neck:
        bones["head"] = neck[0]
    for side, limb in product(SIDES, (LEG, ARM)):
        bones |= _limb(body, [f"{kind}.{side}" for kind in limb], bones.values())
    # A wrong humanoid map may give a bone two roles, or put one outside the hips.
    below = set(skeleton.subtree(roles["hips"]))
    first = {bone: name for name, bone in reversed(bones.items()) if bone in below}
    return {first[bone]: bone for bone in sorted(first)}


def _limb(body: ReferencePose, names: list[str], taken: Collection[int]) -> dict[str, int]:
    """The limb's first two or three parts, if each hangs from the last and carries no other."""
    found: dict[str, int] = {}
    above = body.roles["hips"]
    for name in takewhile(body.roles.__contains__, names):
        bone = body.roles[name]
        line = body.skeleton.ancestors(bone)
        between = line[: line.index(above)] if above in line else None
        if between is None or set(taken) & {*body.skeleton.subtree(bone), *between * bool(found)}:
            break
        found[name] = above = bone
    return found if len(found) > 1 else {}


def is_whole(body: ReferencePose) -> bool:
    """Whether the body has two legs of three parts, which hang from its hips."""
    return bool(body.legs) and {"foot.L", "foot.R"} <= _first_bones(body).keys()


def _carrier(body: ReferencePose, name: str, bone: int) -> int:
    if name == "pelvis":
        return pairing.pelvis(body)
    return {"head": pairing.neck(body), "chest": pairing.spine(body)}.get(name, [bone])[-1]


def _outermost(points: Floats, directions: Floats) -> Ints:
    return np.unique((points @ directions).argmax(0))


class _Surface:
    """A skin in the reference pose, with each vertex given to the bone that moves it most."""

    def __init__(self, body: ReferencePose, skin: Skin, owners: Ints) -> None:
        mesh, self._heads, self._owners = skin.mesh, body.skeleton.heads, owners
        self._mesh, self._skin, moves = mesh, skin, body.skeleton.rest @ inverted(skin.bind)
        self._points = np.zeros(mesh.points.shape)
        for bones, weights in zip(mesh.bones.T, mesh.weights.T, strict=True):
            self._points += transformed(moves[bones], mesh.points) * weights[:, None]
        self._bones = np.take_along_axis(mesh.bones, mesh.weights.argmax(1)[:, None], 1)[:, 0]
        self._used = np.flatnonzero(np.bincount(mesh.triangles.ravel()))
        self._size, self._mid_thigh = body.rest_gait.size, body.rest_gait.joints[0, :, :2, 2].mean()
        self._height = max(float(np.ptp(self._points[self._used, 2])), self._size)
        scale = samples.SPACING * SAMPLES_HIGH / self._height
        places = samples.spread(self._points * scale, mesh.triangles)
        self._samples = places.of(self._points)
        nearest = np.take_along_axis(places.corners, places.shares.argmax(1)[:, None], 1)
        self._sample_bones = self._bones[nearest[:, 0]]

    def of(self, part: int, bone: int, name: str) -> tuple[Samples, Floats, Floats] | None:
        """A part's key points, surface and skirt. None if it has too little mesh to go by."""
        is_own = self._owners == part
        reach = LONGEST_HAND * self._height if name.startswith("hand") else np.inf
        is_firm = is_own & ~self._skin.sways
        vertices = self._used[is_firm[self._bones[self._used]]]
        vertices = vertices[length(self._points[vertices] - self._heads[bone]) < reach]
        if name in ("pelvis", "chest"):  # A hem or a cape would hold her up when she crouches.
            vertices = vertices[self._points[vertices, 2] > self._mid_thigh]
        is_near = length(self._samples - self._heads[bone]) < reach
        surface = self._samples[is_firm[self._sample_bones] & is_near]
        if (
            len(surface) < 8
            or len(vertices) < 4
            or np.ptp(surface, axis=0).max() < 0.05 * self._size
        ):
            return None
        # Each bone has outermost points of its own, as it may be bent away from the others.
        found = [vertices[_outermost(self._points[vertices], _DIRECTIONS)]]
        for each in np.unique(self._bones[vertices]):
            own = vertices[self._bones[vertices] == each]
            is_small = np.ptp(self._points[own], axis=0).max() < 0.1 * self._size
            found.append(
                own[_outermost(self._points[own], _DIRECTIONS[:, :: 12 if is_small else 2])]
            )
        chosen = np.unique(np.concatenate(found))
        weights = np.zeros((len(chosen), len(is_own)), np.float32)
        rows = np.arange(len(chosen))[:, None]
        np.add.at(weights, (rows, self._mesh.bones[chosen]), self._mesh.weights[chosen])
        skirt = self._samples[(is_own & self._skin.is_skirt)[self._sample_bones]]
        return Samples(self._points[chosen], weights), surface, skirt
