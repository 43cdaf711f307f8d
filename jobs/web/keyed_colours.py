"""Splits a material with an animated colour or alpha into a still one and a factor over time.

The still material has all its animated values set to one number, its `level`.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Material

from ...bridge.data import actions
from ...bridge.shading import base_colour, shader_eval
from ...bridge.shading.expressions import Term
from ...solvers.math.arrays import Floats
from ..cel import cel_materials

_LEVELS = (1.0, 0.5)
"""The levels to try. The second is for where the first leaves a channel black."""
_PROBES = 4
_PLACES = 16
_FAINT = 1e-4


@dataclass(frozen=True)
class KeyedColour:
    material: Material
    paths: list[str]
    """The data paths of the animated values, in its node tree."""
    level: float
    fades: bool
    """Whether its alpha changes too."""

    @classmethod
    def of(cls, material: Any) -> "KeyedColour | None":
        """None unless its animation multiplies its colour and alpha alike everywhere."""
        tree = material and material.node_tree
        curves = [each for each in actions.animated(tree) if not is_steady(each)]
        paths = sorted(
            {each.data_path for each in curves if actions.has_path(tree, each.data_path)}
        )
        if not paths or not all(_is_a_number(tree, path) for path in paths):
            return None
        count, random = len(values(tree, paths)), np.random.default_rng(0)
        with _unanimated(material) as copy:
            probes = [_probed(copy, paths, row) for row in random.random((_PROBES, count))]
            if np.allclose(probes, probes[0], atol=_FAINT):
                return None
            fades = bool(np.ptp([each[3] for each in probes], axis=0).max() > _FAINT)
            for level in _LEVELS:
                steady = _probed(copy, paths, np.full(count, level))
                products = [steady * _factor(each, steady)[:, None] for each in probes]
                if np.allclose(products, probes, atol=1e-3):
                    return cls(material, paths, level, fades)
        return None

    @contextmanager
    def steady(self) -> Iterator[Material]:
        """A temporary copy of the material, with its animated values at `level`."""
        with _unanimated(self.material) as copy:
            count = len(values(copy.node_tree, self.paths))
            _set(copy.node_tree, self.paths, np.full(count, self.level))
            yield copy

    def factors(self, rows: Floats) -> Floats:
        """(frames, 4): what multiplies the steady RGBA, from the `values` on each frame."""
        distinct, numbers = np.unique(rows, axis=0, return_inverse=True)
        with self.steady() as copy:
            steady = _probed(copy, self.paths, np.full(rows.shape[1], self.level))
            found = [_factor(_probed(copy, self.paths, row), steady) for row in distinct]
        return np.array(found)[numbers.ravel()]


def values(tree: Any, paths: Sequence[str]) -> Floats:
    """The numbers at those paths, one after another."""
    return np.hstack([np.array(tree.path_resolve(path), float) for path in paths])


def is_steady(curve: Any) -> bool:
    """Whether it is a driver that reads only unanimated nodes of materials, as MToon's do."""
    targets = [each for one in getattr(curve.driver, "variables", ()) for each in one.targets]
    return bool(targets) and all(
        isinstance(each.id, Material)
        and each.id.node_tree
        and each.data_path.startswith("node_tree.")
        and not any(one.data_path in each.data_path for one in actions.animated(each.id.node_tree))
        for each in targets
    )


def _is_a_number(tree: Any, path: str) -> bool:
    owner, _, name = path.rpartition(".")
    return name == "default_value" and tree.path_resolve(owner).type in ("VALUE", "RGBA", "VECTOR")


def _set(tree: Any, paths: Sequence[str], row: Floats) -> None:
    left = row.tolist()
    for path in paths:
        socket = tree.path_resolve(path.rpartition(".")[0])
        count = np.size(socket.default_value)
        socket.default_value, left = left[0] if count == 1 else left[:count], left[count:]


@contextmanager
def _unanimated(material: Any) -> Iterator[Any]:
    copy = material.copy()
    try:
        copy.node_tree.animation_data_clear()
        yield copy
    finally:
        bpy.data.materials.remove(copy)


def _probed(copy: Any, paths: Sequence[str], row: Floats) -> Floats:
    """The RGBA (4, samples) with the values `row`, on made-up UVs, colours and images."""
    _set(copy.node_tree, paths, row)
    layer = np.random.default_rng(0).random((4, _PLACES), np.float32)

    def lookup(image: Floats, uv: Floats | None, _: Any) -> Floats:
        across = layer[0] if uv is None else uv.sum(0)
        return 0.5 + 0.4 * np.sin(7 * across + np.arange(len(image))[:, None])

    def read(term: Term) -> Floats:
        return shader_eval.value(
            term,
            lambda kind, _: layer[: 2 if kind == "UV" else 4],
            lambda _: np.ones((4, 1, 1), np.float32),
            lookup,
        )

    paint = base_colour.of(copy)
    colour = np.broadcast_to(read(paint.colour or 0.0), (3, _PLACES))
    alpha = np.broadcast_to(read(cel_materials.flat_alpha(paint)).mean(0).clip(0, 1), _PLACES)
    return np.nan_to_num(np.vstack([colour, alpha]))


def _factor(probed: Floats, steady: Floats) -> Floats:
    own, usual = probed.mean(1), steady.mean(1)
    return np.divide(own, usual, np.ones(4), where=usual > _FAINT)
