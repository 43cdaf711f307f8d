"""Rewrites a VRM's extension data as plain glTF, so that Blender's glTF importer keeps it."""

from contextlib import suppress
from typing import Any

import numpy as np

from ..math.colour import srgb_to_linear
from . import document as documents
from . import springs

_ALPHA_MODES = ("OPAQUE", "MASK", "BLEND", "BLEND")
"""By MToon's `_BlendMode`."""
SHADE_TINT = "sakuga_shade_tint"
"""In a material's extras: MToon's shade colour over its lit colour."""
SHADE_IMAGE = "sakuga_shade_image"
"""In a material's extras: the number of MToon's shade image, unless it is the lit one."""
SCREEN_HEIGHT = 2.0
"""The screen's height in metres in a full-figure view, for screen-relative outline widths."""


def restate(document: Any, outline_property: str) -> None:
    """Rewrite the document's joints, node names, morph target names and materials, in place.

    Each material's outline width, in metres, goes into its extras as `outline_property`.
    """
    _add_missing_joints(document)
    for node, name in zip(document["nodes"], documents.unique_names(document), strict=True):
        if name and (node.get("name") or "mesh" not in node):  # A nameless mesh keeps its data's.
            node["name"] = name
    _name_morph_targets(document)
    _convert_materials(document, outline_property)


def _add_missing_joints(document: Any) -> None:
    """Add a skin for body parts and spring nodes that are in none, as only joints become bones."""
    nodes = document["nodes"]
    parts = set(documents.human_bones(document).values())
    moving = set()
    with suppress(*documents.MALFORMED):  # The model opens without its springs, with a warning.
        moving = {node for node in springs.moving_nodes(document) if 0 <= node < len(nodes)}
    if not (parts | moving) <= documents.skin_joints(document):
        document.setdefault("skins", []).append({"joints": sorted(parts | moving)})


def _name_morph_targets(document: Any) -> None:
    """Put the morph targets' names on each mesh, where the importer looks for them.

    Older files name them on each primitive. Some name only the expressions that use them.
    """
    by_expression = _expression_names(document)
    for number, mesh in enumerate(document.get("meshes", ())):
        sources = [mesh, *mesh["primitives"]]
        listed = ((each.get("extras") or {}).get("targetNames") for each in sources)
        targets = max(len(each.get("targets", ())) for each in mesh["primitives"])
        names = next(filter(None, listed), None) or [
            by_expression.get((number, target), "") for target in range(targets)
        ]
        if any(names):
            mesh["extras"] = {**(mesh.get("extras") or {}), "targetNames": names}


def _expression_names(document: Any) -> dict[tuple[int, int], str]:
    """For each `(mesh, morph target)`, the name of the smallest expression that uses it."""
    old = documents.extension(document, "VRM").get("blendShapeMaster", {})
    binds = {
        group.get("name") or group.get("presetName", ""): [
            (bind.get("mesh"), bind.get("index")) for bind in group.get("binds", ())
        ]
        for group in old.get("blendShapeGroups", ())
    }
    new = documents.extension(document, "VRMC_vrm").get("expressions", {})
    for name, expression in (new.get("preset", {}) | new.get("custom", {})).items():
        binds[name] = [
            (document["nodes"][bind["node"]].get("mesh"), bind["index"])
            for bind in expression.get("morphTargetBinds", ())
        ]
    fewest_last = sorted(binds, key=lambda name: -len(binds[name]))
    return {target: name for name in fewest_last for target in binds[name]}


def _convert_materials(document: Any, outline_property: str) -> None:
    old = documents.extension(document, "VRM").get("materialProperties", ())
    widths = {}
    for number, material in enumerate(document.get("materials", ())):
        if mtoon := documents.extension(material, "VRMC_materials_mtoon"):
            scales = {"worldCoordinates": 1, "screenCoordinates": SCREEN_HEIGHT}
            scale = scales.get(mtoon.get("outlineWidthMode"), 0)
            widths[number] = scale * mtoon.get("outlineWidthFactor", 0)
            shade = mtoon.get("shadeColorFactor")
            shade_texture = mtoon.get("shadeMultiplyTexture", {}).get("index", -1)
        elif number < len(old) and old[number].get("shader") == "VRM/MToon":
            widths[number] = _convert_old_mtoon(material, old[number])
            shade = old[number].get("vectorProperties", {}).get("_ShadeColor")
            shade = shade and srgb_to_linear(np.array(shade[:3], float)).tolist()
            shade_texture = old[number].get("textureProperties", {}).get("_ShadeTexture", -1)
        else:
            continue
        material["extras"] = {**(material.get("extras") or {}), outline_property: widths[number]}
        if shade:
            lit = material.get("pbrMetallicRoughness", {}).get("baseColorFactor", (1, 1, 1))
            material["extras"][SHADE_TINT] = (np.add(shade, 1e-3) / np.add(lit[:3], 1e-3)).tolist()
        base = material.get("pbrMetallicRoughness", {}).get("baseColorTexture", {})
        image = _embedded_image(document, shade_texture)
        if image not in (None, _embedded_image(document, base.get("index", -1))):
            material["extras"][SHADE_IMAGE] = image

    # MToon ignores vertex colours, which glTF multiplies the base colour by.
    for mesh in document.get("meshes", ()):
        for primitive in mesh["primitives"]:
            if primitive.get("material") in widths:
                primitive["attributes"].pop("COLOR_0", None)


def _embedded_image(document: Any, texture: int) -> int | None:
    """The number of a texture's image, if that is in the file."""
    with suppress(*documents.MALFORMED):
        image: int = document["textures"][texture]["source"]
        if texture >= 0 and documents.image_range(document, image):
            return image
    return None


def _convert_old_mtoon(material: Any, mtoon: Any) -> float:
    """Copy VRM 0.x's MToon settings into the glTF material. Returns the outline width in metres.

    In 0.x the glTF material is only a fallback, often with its colour left in sRGB.
    """
    numbers = mtoon.get("floatProperties", {})
    base = material.setdefault("pbrMetallicRoughness", {})
    if colour := mtoon.get("vectorProperties", {}).get("_Color"):
        base["baseColorFactor"] = [*srgb_to_linear(np.array(colour[:3])).tolist(), colour[3]]
    if (texture := mtoon.get("textureProperties", {}).get("_MainTex", -1)) >= 0:
        base.setdefault("baseColorTexture", {})["index"] = texture
    if "_BlendMode" in numbers:
        material["alphaMode"] = _ALPHA_MODES[int(numbers["_BlendMode"])]
        material["alphaCutoff"] = numbers.get("_Cutoff", 0.5)
    if "_CullMode" in numbers:
        material["doubleSided"] = numbers["_CullMode"] == 0
    scale = {1: 0.01, 2: SCREEN_HEIGHT / 200}.get(numbers.get("_OutlineWidthMode"), 0)
    return scale * numbers.get("_OutlineWidth", 0)
