"""Reads the expressions and the range of the gaze from a .vrm file's JSON."""

from typing import Any

import numpy as np

from ..expressions.conventions import VRM_0
from ..expressions.mapping import AuthoredFace, Bind, GazeRange
from . import document as documents

RANGES_0 = ("lookAtHorizontalOuter", "lookAtVerticalUp", "lookAtVerticalDown")
RANGES_1 = ("rangeMapHorizontalOuter", "rangeMapVerticalUp", "rangeMapVerticalDown")


def read(document: Any) -> AuthoredFace:
    """The face of a document that `plain_gltf.restate` has given its names."""
    return _version_1(document) if documents.version(document) == 1 else _version_0(document)


def gaze_range(maps: list[tuple[float, float]], looks_with_shapes: bool) -> GazeRange | None:
    """The range that VRM's (input in degrees, output) aside, up and down give, if it is usable."""
    inputs, outputs = np.array(maps, float).T
    if not (np.isfinite(maps).all() and inputs.min() > 0 and outputs.min() > 0):
        return None
    return GazeRange(*np.radians(inputs / outputs if looks_with_shapes else outputs).tolist())


def _version_0(document: Any) -> AuthoredFace:
    vrm, groups, binary = documents.extension(document, "VRM"), {}, []
    for group in vrm.get("blendShapeMaster", {}).get("blendShapeGroups", ()):
        name = VRM_0.get(group.get("presetName", "").lower(), group.get("name", ""))
        groups[name] = tuple(
            _bind(document, node, bind["index"], bind.get("weight", 100) / 100)
            for bind in group.get("binds", ())
            for node in document["nodes"]
            if node.get("mesh") == bind["mesh"]
        )
        binary += [name] if group.get("isBinary") else []
    look = vrm.get("firstPerson", {})
    with_shapes = look.get("lookAtTypeName") == "BlendShape"
    maps = [
        (each.get("xRange", 0), each.get("yRange", 0))
        for each in (look.get(name, {}) for name in RANGES_0)
    ]
    return AuthoredFace(groups, binary, with_shapes, gaze_range(maps, with_shapes))


def _version_1(document: Any) -> AuthoredFace:
    vrm = documents.extension(document, "VRMC_vrm")
    listed = vrm.get("expressions", {})
    expressions = listed.get("custom", {}) | listed.get("preset", {})
    groups = {
        name: tuple(
            _bind(document, document["nodes"][bind["node"]], bind["index"], bind.get("weight", 1))
            for bind in expression.get("morphTargetBinds", ())
        )
        for name, expression in expressions.items()
    }
    binary = [name for name, expression in expressions.items() if expression.get("isBinary")]
    look = vrm.get("lookAt", {})
    with_shapes = look.get("type") == "expression"
    maps = [
        (each.get("inputMaxValue", 0), each.get("outputScale", 0))
        for each in (look.get(name, {}) for name in RANGES_1)
    ]
    return AuthoredFace(groups, binary, with_shapes, gaze_range(maps, with_shapes))


def _bind(document: Any, node: Any, target: int, weight: float) -> Bind:
    """A bind with the names that Blender's importer gives the shape key and the object."""
    mesh = document["meshes"][node["mesh"]]
    names = dict(enumerate(mesh.get("extras", {}).get("targetNames", ())))
    shape = str(names.get(target) or f"target_{target}").encode(errors="replace")
    return Bind(
        shape[: documents.MAX_NAME_BYTES].decode(errors="ignore"),
        float(np.asarray_chkfinite(weight, float)),
        str(node.get("name") or mesh.get("name", "")),
    )
