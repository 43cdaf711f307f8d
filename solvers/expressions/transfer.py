"""Converts a source's shape keys to expressions, and expressions to a character's shape keys."""

from collections.abc import Iterable, Mapping

import numpy as np

from ..math.arrays import Floats
from . import mapping
from .conventions import EXPRESSIONS, GAZE, WINKS, Recipe, simplified
from .mapping import Binds, ExpressionMap, GazeRange

Weights = dict[str, Floats]
"""(frames,) by name."""
MeshWeights = dict[tuple[str, str], Floats]
"""(frames,) by the names of a mesh and its shape key."""


def decompose(
    morphs: Mapping[str, Floats], recipes: Iterable[tuple[str, Recipe]]
) -> tuple[Weights, Weights]:
    """The expressions that the morphs show, and what is left of the morphs.

    Recipes share morphs, so those with the most parts go first, each taking as much as all its
    parts allow.
    """
    left, found = dict(morphs), dict[str, Floats]()
    for expression, recipe in sorted(recipes, key=lambda each: -len(each[1])):
        weight = np.min([left[name] / share for name, share in recipe.items()], 0).clip(0, 1)
        left |= {name: left[name] - share * weight for name, share in recipe.items()}
        found[expression] = np.minimum(found.get(expression, 0) + weight, 1)
    if found.keys() >= set(WINKS):
        both = np.minimum(*(found[name] for name in WINKS))
        found |= {name: found[name] - both for name in WINKS}
        found["blink"] = np.minimum(found.get("blink", 0) + both, 1)
    return found, left


def split(morphs: Mapping[str, Floats], face: ExpressionMap) -> tuple[Weights, Weights]:
    """The morphs that the face has under the same name, and the expressions that the others show.

    The first are by simplified name. A morph of a corrected expression counts as that expression.
    """
    simple = {simplified(name): values for name, values in morphs.items()}
    recipes = [each for each in mapping.recipes_in(simple) if each[0] in face.corrected]
    mapped = {*map(simplified, EXPRESSIONS), *(name for _, recipe in recipes for name in recipe)}
    same = {name: simple[name] for name in simple if name in face.by_name and name not in mapped}
    others = {name: values for name, values in simple.items() if name not in same}
    # Where a recipe's other parts go by name, what is left of it is not that expression.
    whole = (each for each in mapping.recipes_in(simple) if each[1].keys() <= others.keys())
    return same, decompose(others, whole)[0]


def compose(face: ExpressionMap, same: Weights, expressions: Weights) -> MeshWeights:
    """The values of the face's shape keys, from the two results of `split`."""
    binary = set(map(simplified, face.binary))
    found: MeshWeights = {}

    def add(name: str, binds: Binds, weights: Floats) -> None:
        shown = (weights > 0.5).astype(float) if simplified(name) in binary else weights
        for shape, share, mesh in binds:
            found[mesh, shape] = found.get((mesh, shape), 0) + share * shown

    for name, weights in expressions.items():
        add(name, face.binds.get(name, ()), weights)
    found = {place: values.clip(-1, 1) for place, values in found.items()}
    for name, weights in same.items():
        add(name, face.by_name[name], weights)
    return found


def gaze_weights(gaze: Floats, full: GazeRange) -> Weights:
    """The look expressions for yaw and pitch (frames, 2). Each reaches 1 at its angle in `full`."""
    yaw, pitch = gaze.T
    shares = yaw / full.aside, -yaw / full.aside, pitch / full.up, -pitch / full.down
    return {name: share.clip(0, 1) for name, share in zip(GAZE, shares, strict=True)}


def gaze_angles(expressions: Weights, full: GazeRange) -> Floats | None:
    """The inverse of `gaze_weights`. None without any look expression."""
    if expressions.keys().isdisjoint(GAZE):
        return None
    left, right, up, down = np.broadcast_arrays(*(expressions.get(name, 0) for name in GAZE))
    return np.column_stack([(left - right) * full.aside, up * full.up - down * full.down])
