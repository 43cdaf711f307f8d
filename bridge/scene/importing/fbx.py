"""Gives an FBX file's materials the textures that Blender's importer leaves out.

It links only FBX's standard properties. Game characters are often made with a custom shader in
Maya or 3ds Max, whose textures are linked to properties such as `Maya|DiffuseTexture`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
import numpy as np
from bpy.types import Image, Material
from mathutils import Color

from ...shading import outline_widths
from .images import ImageFolder

_BINARY_MARK = b"Kaydara FBX Binary"
_BASE_COLOUR = re.compile(r"\|.*(diffuse|albedo|base_?colou?r|colou?r_?map|main_?tex)", re.I)
_ALPHA_SWITCH = re.compile(r"\|.*(alpha_?enable|use_?(alpha|opacity))", re.I)
_OUTLINE_SWITCH = re.compile(r"\|.*(outline_?enable|use_?outline)", re.I)


@dataclass(frozen=True)
class _Shader:
    """The texture and switches that an FBX material's custom shader has."""

    name: str
    texture_path: str
    embedded_texture: bytes
    uses_alpha: bool
    has_outline: bool | None


def link_textures(path: Path, materials: Sequence[Material], folder: ImageFolder) -> list[str]:
    """Link each material's base colour texture, and record whether it has an outline.

    Returns the names of the image files that were not found.
    """
    missing, images, untextured = [], {}, []
    for shader in _shaders(path):
        for material in (each for each in materials if _is_named(each, shader.name)):
            if shader.has_outline is not None:
                material[outline_widths.VRM_WIDTH] = float(shader.has_outline)
            if not shader.texture_path or _base_colour(material).is_linked:
                continue
            if shader.texture_path not in images:
                images[shader.texture_path] = _image(shader, folder)
            if image := images[shader.texture_path]:
                _link(material, image, shader.uses_alpha)
            else:
                missing.append(PureWindowsPath(shader.texture_path).name)
                untextured.append(material)
    _match_faces_to_skin(untextured, materials)
    return missing


def are_uncoloured(materials: Sequence[Material]) -> bool:
    """Whether all materials are plain grey, as when a character's colours are in a Unity
    project.
    """
    colours = [_base_colour(each) for each in materials]
    return bool(colours) and not any(
        each.is_linked or len(set(each.default_value[:3])) > 1 for each in colours
    )


def _shaders(path: Path) -> Iterator[_Shader]:
    """Yield each material's shader settings, if the file is binary and of version 7 or later.

    Blender's parser reads only binary files, and older versions lack these connections.
    """
    with path.open("rb") as file:
        if file.read(len(_BINARY_MARK)) != _BINARY_MARK:
            return
    root, version = import_module("io_scene_fbx.parse_fbx").parse(str(path))
    if version < 7000:
        return
    nodes = {each.props[0]: each for each in _children(root, b"Objects") if each.props}
    inputs: dict[int, list[tuple[Any, str]]] = {}
    for kind, source, target, *name in (each.props for each in _children(root, b"Connections")):
        # A connection runs from an object to another object (OO), or to its property (OP).
        if kind in (b"OO", b"OP") and source in nodes:
            inputs.setdefault(target, []).append((nodes[source], _text(b"".join(name))))

    for number, node in nodes.items():
        if node.id == b"Material":
            linked = (each for each, name in inputs.get(number, ()) if _BASE_COLOUR.search(name))
            texture = next((each for each in linked if each.id == b"Texture"), None)
            videos = inputs.get(texture.props[0], ()) if texture else ()
            file_name = _value(texture, b"RelativeFilename") or _value(texture, b"FileName")
            yield _Shader(
                _text(node.props[1].partition(b"\0")[0]),
                _text(file_name),
                next((_value(video, b"Content") for video, _ in videos), b""),
                bool(_switch(node, _ALPHA_SWITCH)),
                _switch(node, _OUTLINE_SWITCH),
            )


def _children(node: Any, kind: bytes) -> list[Any]:
    return [child for each in node.elems if each.id == kind for child in each.elems]


def _value(node: Any, kind: bytes) -> bytes:
    found = (each for each in (node.elems if node else ()) if each.id == kind and each.props)
    return next((each.props[0] for each in found), b"")


def _switch(node: Any, pattern: re.Pattern[str]) -> bool | None:
    settings = (each.props for each in _children(node, b"Properties70"))
    return next((bool(each[-1]) for each in settings if pattern.search(_text(each[0]))), None)


def _text(value: bytes) -> str:
    return value.decode(errors="replace")


def _is_named(material: Material, name: str) -> bool:
    """Whether the material has that name, but for a suffix such as `.001` that Blender added."""
    return name in (material.name, re.sub(r"\.\d{3}$", "", material.name))


def _principled(material: Any) -> Any:
    return next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def _base_colour(material: Material) -> Any:
    return _principled(material).inputs["Base Color"]


def _image(shader: _Shader, folder: ImageFolder) -> Image | None:
    if content := shader.embedded_texture:
        image: Any = bpy.data.images.new(PureWindowsPath(shader.texture_path).name, 1, 1)
        image.pack(data=content, data_len=len(content))
        image.source = "FILE"
        return image
    found = folder.find(shader.texture_path)
    return bpy.data.images.load(str(found)) if found else None


def _link(material: Any, image: Image, uses_alpha: bool) -> None:
    tree, principled = material.node_tree, _principled(material)
    node = tree.nodes.new("ShaderNodeTexImage")
    node.image, node.location = image, (principled.location.x - 320, principled.location.y)
    tree.nodes.active = node
    tree.links.new(node.outputs["Color"], principled.inputs["Base Color"])
    if uses_alpha:
        tree.links.new(node.outputs["Alpha"], principled.inputs["Alpha"])


def _match_faces_to_skin(untextured: Sequence[Material], materials: Sequence[Material]) -> None:
    """A face whose texture is missing takes the colour of the skin, in place of a plain grey."""
    skins = (each for each in materials if re.search("skin|肌", each.name, re.I))
    links = (link for each in skins for link in _base_colour(each).links)
    image = next(filter(None, (getattr(link.from_node, "image", None) for link in links)), None)
    for material in untextured:
        if image and image.size[0] and re.search("face|顔", material.name, re.I):
            _base_colour(material).default_value = (*_lit_colour(image), 1)


def _lit_colour(image: Any) -> Color:
    """The median of the image's brightest tenth: skin textures have painted shade and
    dark margins.
    """
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    colours = pixels.reshape(-1, image.channels)[:, :3]
    brightness = colours.sum(1)
    colour = Color(np.median(colours[brightness >= np.quantile(brightness, 0.9)], axis=0))
    return colour if image.is_float else colour.from_srgb_to_scene_linear()
