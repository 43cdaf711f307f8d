"""Measures how far a face's shape keys close its eyes, from the meshes themselves."""

from collections.abc import Collection, Mapping

import numpy as np

from ...bridge.data import shape_keys
from ...solvers.expressions import blinks, mapping, transfer
from ...solvers.expressions.conventions import EYELIDS, GAZE, WINKS, simplified
from ...solvers.expressions.transfer import MeshWeights, Weights
from ...solvers.math.arrays import Floats, length
from .face_rig import FaceRig


def main_mesh(face: FaceRig) -> str | None:
    """The mesh of which a blink moves the most vertices, if the face can blink."""
    offsets = face.offsets(face.map.binds.get("blink", ()))
    moved = {mesh: np.count_nonzero(length(each)) for mesh, each in offsets.items()}
    return max(sorted(moved), key=moved.__getitem__, default=None)


def closure(face: FaceRig, mesh: str, values: Mapping[str, Floats]) -> Floats:
    """How far (frames,) the mesh's shape keys close the eye that is more closed."""
    key, blink = face.key(mesh), face.offsets(face.map.binds["blink"])[mesh]
    moved = blink.any(1)
    others = np.array([shape_keys.offsets(key, name)[moved] for name in values])
    each = blinks.closures(shape_keys.positions(key.reference_key)[moved], blink[moved], others)
    closing = _closing(face, mesh, values)
    # Some swap the eyes for drawn ones, and so move the lids in no way like a blink.
    each[np.array([name in closing for name in values]) & (each.max(1) < blinks.SHUT)] = 1
    # The lids follow a look a little, and are made to blink over it.
    looks = {bind.shape for name in GAZE for bind in face.map.binds.get(name, ())}
    each[[name in looks for name in values]] = 0
    return (np.transpose(list(values.values())) @ each).max(1)


def without_doubling(face: FaceRig, same: Weights, expressions: Weights) -> MeshWeights:
    """Like `transfer.compose`, with a blink only as deep as the other expressions leave room for.

    A source's smile may leave the eyes open where this face's closes them. A wink gives way to the
    blink, which the other eye needs whole.
    """
    if (blink := expressions.get("blink")) is not None and (mesh := main_mesh(face)):
        winks = (name for name in WINKS if name in expressions)
        expressions = expressions | {
            name: np.minimum(expressions[name], 1 - blink) for name in winks
        }
        others = transfer.compose(face.map, {}, expressions | {"blink": 0 * blink})
        values = {shape: each for (owner, shape), each in others.items() if owner == mesh}
        expressions = expressions | {
            "blink": np.minimum(blink, 1 - closure(face, mesh, values).clip(0, 1))
        }
    return transfer.compose(face.map, same, expressions)


def _closing(face: FaceRig, mesh: str, names: Collection[str]) -> set[str]:
    """Those of the shape keys that close an eye by their name or by the map, but not the blink."""
    recipes = mapping.recipes_in(set(map(simplified, names)))
    named = {part for expression, recipe in recipes if expression in EYELIDS for part in recipe}
    found = {name for name in names if simplified(name) in named}
    for expression in EYELIDS[1:]:
        own = [each.shape for each in face.map.binds.get(expression, ()) if each.mesh == mesh]
        found.update(own if len(own) == 1 else ())
    return found - {each.shape for each in face.map.binds["blink"]}
