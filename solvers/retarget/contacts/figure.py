"""A humanoid as a few rigid parts, each with the key points of its skin that can touch things."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product, takewhile

import numpy as np

from ...humanoid.by_name import ARM, LEG, SIDES
from ...math import rotations
from ...math.arrays import Bools, Floats, Ints, Z, across, length
from ...skin.samples import Samples
from .. import pairing
from ..reference_pose import ReferencePose
from . import skin_surface, stand_in
from .skin_surface import Skin, SkinSurface
from .star_shape import StarShape

OBSTACLES = ("head", "chest", "pelvis", "thigh.L", "thigh.R")
"""The parts that hands touch, and stay out of."""
LEGS_HIGH = 2.2
"""The height of an adult, in lengths of her leg."""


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
        surface = SkinSurface(body, skin, owners) if skin and len(skin.mesh.triangles) else None
        parts = []
        for number, (name, bone) in enumerate(bones.items()):
            carrier, kind = _carrier(body, name, bone), name.partition(".")[0]
            axis = _axis(body, name, bones)
            found, skirt = surface.of(number, kind, axis) if surface else (None, np.zeros((0, 3)))
            if not found:
                points = stand_in.points_of(body, name, bone, bones.get("chest", bone))
                outermost = points[skin_surface.outermost(points)]
                weights = np.zeros((len(outermost), len(owners)), np.float32)
                weights[:, carrier] = 1
            key_points, outside = found or (Samples(outermost, weights), points)
            if name == "head":
                key_points = _without_neck(key_points, body.skeleton.subtree(carrier))
            order = key_points.points[:, np.ptp(key_points.points, axis=0).argmax()].argsort()
            parent = int(owners[body.skeleton.parents[bone]]) if number else -1
            shape = key_points.at(order), outside, skirt
            parts.append(BodyPart(name, bone, parent, carrier, *shape, is_guessed=not found))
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
    def is_carried(self) -> Bools:
        """(parts, parts + 1): whether one moves with another. The last column is the lift."""
        found = np.eye(len(self.parts) + 1, dtype=bool)
        for number, part in enumerate(self.parts):
            found[number] |= found[part.parent]
        return found[:-1]

    @cached_property
    def floor(self) -> float:
        """The height of the floor that it stands on: the rig's, unless its soles are far off."""
        sole = min(self[f"foot.{side}"].key_points.points[:, 2].min() for side in SIDES)
        gait = self.body.rest_gait
        return gait.floor if abs(sole - gait.floor) < 0.04 * gait.size else float(sole)

    @cached_property
    def height(self) -> float:
        return float(max(part.key_points.points[:, 2].max() for part in self.parts)) - self.floor

    @property
    def adult_height(self) -> float:
        """Its height, but no more than an adult's with such legs. Steps and jumps go by it."""
        return min(self.height, LEGS_HIGH * self.body.rest_gait.size)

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

    def end_of(self, name: str) -> tuple[int, Floats]:
        """The bone that carries the end of a limb's part, and that point."""
        (kind, _, side), skeleton = name.partition("."), self.body.skeleton
        if (following := f"{stand_in.NEXT_PART[kind]}.{side}") in self.numbers:
            return self[following].bone, skeleton.heads[self[following].bone]
        return self[name].bone, skeleton.tips[self[name].bone]

    def radius(self, name: str) -> float:
        """Half the thickness of a forearm or a hand, without a wide sleeve."""
        points = self[name].surface - self[name].surface.mean(0)
        along = np.linalg.eigh(points.T @ points)[1][:, -1]
        return float(np.percentile(length(across(points, along)), 35))


def _without_neck(key_points: Samples, head: Sequence[int]) -> Samples:
    """The base of the neck can lie on the floor while the head is far above it."""
    own = np.flatnonzero(key_points.weights[:, head].sum(1) > 0.5)
    return key_points.at(own) if len(own) > 3 else key_points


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


def _axis(body: ReferencePose, name: str, bones: dict[str, int]) -> Floats:
    """The two ends (2, 3) of the line that the part lies round. They may be one point."""
    (kind, _, side), skeleton = name.partition("."), body.skeleton
    if kind in ("pelvis", "chest"):
        top = bones.get("head", _carrier(body, "chest" if "chest" in bones else name, -1))
        return np.stack([body.rest_gait.joints[0, :, 0].mean(0), skeleton.heads[top]])
    start = skeleton.heads[bones[name]]
    if kind not in stand_in.NEXT_PART:
        return np.stack([start, start])
    end = bones.get(f"{stand_in.NEXT_PART[kind]}.{side}")
    return np.stack([start, skeleton.tips[bones[name]] if end is None else skeleton.heads[end]])
