"""Finds the shape keys that make each expression on a face, across all its meshes."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from . import conventions
from .conventions import EXPRESSIONS, WINKS, Recipe, simplified

_RECIPES, _LETTERS = (
    [(name, {simplified(part): recipe[part] for part in recipe}) for name, recipe in table]
    for table in (conventions.RECIPES, conventions.LETTERS)
)


class Bind(NamedTuple):
    """One shape key's part in an expression."""

    shape: str
    weight: float = 1
    mesh: str = ""
    """The mesh that it is meant for. If that lacks it or is gone, it is for all that have it."""


Binds = tuple[Bind, ...]
Meshes = Mapping[str, Sequence[str]]
"""The names of the shape keys of each mesh."""


class GazeRange(NamedTuple):
    """Angles of the eyes against the head, in radians."""

    aside: float
    up: float
    down: float


@dataclass(frozen=True)
class AuthoredFace:
    """What a model's file says about its face."""

    groups: Mapping[str, Binds] = field(default_factory=dict)
    """Named mixes of shape keys: VRM's expressions, by VRM 1.0's names, or MMD's group morphs."""
    binary: Collection[str] = ()
    """The groups that are either on or off."""
    looks_with_shapes: bool = False
    """Whether the gaze is shown by shape keys, even if there are eye bones."""
    gaze_range: GazeRange | None = None
    """The farthest that the eye bones turn, or the angles at which the shape keys reach 1."""


@dataclass(frozen=True)
class ExpressionMap:
    """A face's expressions. Each `Bind` in it names a shape key that its `mesh` has."""

    binds: Mapping[str, Binds]
    """By expression. One that the face lacks is absent."""
    guessed: Collection[str]
    """The expressions for which others stand in."""
    corrected: Collection[str]
    binary: Collection[str]
    by_name: Mapping[str, Binds]
    """All its shape keys and its author's groups, by their simplified names."""

    def with_winks_swapped(self) -> "ExpressionMap":
        left, right = WINKS
        return replace(self, binds={**self.binds, left: self.binds[right], right: self.binds[left]})


def find(meshes: Meshes, authored: AuthoredFace, corrected: Mapping[str, Binds]) -> ExpressionMap:
    """The map, from the user's corrections, then the author's presets, then names."""
    by_name: dict[str, Binds] = {}
    for mesh, shapes in meshes.items():
        for name, shape in {simplified(each): each for each in reversed(shapes)}.items():
            by_name[name] = (*by_name.get(name, ()), Bind(shape, 1, mesh))
    groups = {name: resolved(binds, meshes) for name, binds in authored.groups.items()}
    by_name |= {simplified(name): binds for name, binds in groups.items() if binds}

    found = {name: groups.get(name) or binds for name, binds in _by_names(by_name).items()}
    found |= {name: resolved(binds, meshes) for name, binds in corrected.items()}
    known = {name for name in found if found[name] or name in corrected}
    if "aa" not in known:
        found["aa"] = next(
            filter(None, (_mix(each, by_name) for each in conventions.OPEN_MOUTHS)), ()
        )
    for name, recipe in conventions.STAND_INS:
        if name not in known and not found[name] and all(map(found.get, recipe)):
            found[name] = _summed((found[part], weight) for part, weight in recipe.items())
    binds = {name: found[name] for name in EXPRESSIONS if found[name]}
    binary = {name for name in authored.binary if groups.get(name) and name not in corrected}
    return ExpressionMap(binds, binds.keys() - known, set(corrected), binary, by_name)


def resolved(binds: Iterable[Bind], meshes: Meshes) -> Binds:
    """A bind for each mesh that the binds reach."""
    found: dict[tuple[str, str], Bind] = {}
    for bind in binds:
        having = [mesh for mesh, shapes in meshes.items() if bind.shape in shapes]
        meant = [mesh for mesh in having if _stem(mesh) == _stem(bind.mesh)]
        found |= {(mesh, bind.shape): bind._replace(mesh=mesh) for mesh in meant or having}
    return tuple(bind for bind in found.values() if bind.weight)


def _stem(name: str) -> str:
    return re.sub(r"\.\d{3}$", "", name)


def recipes_in(names: Collection[str]) -> Iterator[tuple[str, Recipe]]:
    """Each expression's recipes that can be made of the simplified `names`, cut down to those."""
    letters = [each for each in _LETTERS if next(iter(each[1])) in names]
    for expression, recipe in (*_RECIPES, *(letters if len(letters) > 2 else ())):
        if next(iter(recipe)) in names:
            yield expression, {name: weight for name, weight in recipe.items() if name in names}


def _by_names(by_name: Mapping[str, Binds]) -> dict[str, Binds]:
    """Each expression's first recipe. A mesh with no part in that takes the next that it has."""
    found: dict[str, Binds] = dict.fromkeys(EXPRESSIONS, ())
    for name, recipe in recipes_in(by_name):
        served = {bind.mesh for bind in found[name]}
        found[name] += tuple(bind for bind in _mix(recipe, by_name) if bind.mesh not in served)
    return found


def _mix(recipe: Recipe, by_name: Mapping[str, Binds]) -> Binds:
    return _summed((by_name.get(simplified(name), ()), weight) for name, weight in recipe.items())


def _summed(parts: Iterable[tuple[Binds, float]]) -> Binds:
    weights: dict[tuple[str, str], float] = {}
    for binds, share in parts:
        for shape, weight, mesh in binds:
            weights[shape, mesh] = weights.get((shape, mesh), 0) + share * weight
    return tuple(Bind(shape, weight, mesh) for (shape, mesh), weight in weights.items())
