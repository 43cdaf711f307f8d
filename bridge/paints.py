"""What a material paints once its lighting is taken away: a colour and an alpha."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Mesh, Object
from mathutils import Euler

from ..solvers.arrays import Floats, Ints, length
from . import buffers, meshes

DEFAULT_COLOUR = (0.8, 0.8, 0.8)
"""What Blender renders an empty slot in."""
MEAN_SAMPLES, THUMBNAIL = 1024, 256

# The inputs by which shader groups are known: MToon 1 and 0, MMD, and the usual words.
_COLOUR_INPUTS = (
    ("lit color", "lit color texture color"),
    ("diffusecolor", "maintexture"),
    ("diffuse color", "base tex"),
    *((name,) for name in ("base color", "base colour", "albedo", "color", "colour")),
)
_ALPHA_INPUTS = (
    *("alpha", "opacity", "base alpha", "maintexturealpha"),
    *("lit color alpha", "lit color texture alpha"),
)
_GLASSES = ("BSDF_GLASS", "BSDF_REFRACTION")
_SHEENS = ("BSDF_GLOSSY", "BSDF_SHEEN", *_GLASSES)
_MIXES: dict[str, Callable[[Floats, Floats], Floats]] = {
    "MIX": lambda _, b: b,
    "MULTIPLY": np.multiply,
    "ADD": np.add,
    "SUBTRACT": np.subtract,
    "DARKEN": np.minimum,
    "LIGHTEN": np.maximum,
    "SCREEN": lambda a, b: a + b - a * b,
    "LESS_THAN": lambda a, b: np.less(a, b).astype(np.float32),
    "GREATER_THAN": lambda a, b: np.greater(a, b).astype(np.float32),
}


class Port(NamedTuple):
    """A node's socket, and the group nodes that it lies inside, outermost first."""

    socket: Any
    groups: tuple[Any, ...] = ()


class Blend(NamedTuple):
    """What a Mix Color node of that `mode` gives."""

    factor: "Term"
    first: "Term"
    second: "Term"
    mode: str = "MIX"


Term = float | tuple[float, ...] | Port | Blend


@dataclass(frozen=True)
class Paint:
    colour: Term | None
    """None for a shader that only lets light through."""
    alpha: Term = 1.0
    transmission: Term = 0.0
    is_sheen: bool = False
    """Whether it is a reflection, whose colour counts only if it lies over nothing else."""


def of(material: Material | None) -> Paint:
    """The material's paint, which always has a colour."""
    if material is None:
        return Paint(DEFAULT_COLOUR)
    plain = tuple(material.diffuse_color)[:3]
    output = output_of(material)
    paint = _shader(Port(output.inputs["Surface"])) if output else Paint(None)
    colour = plain if paint.colour is None else paint.colour
    return Paint(colour, paint.alpha, paint.transmission)


def output_of(material: Any) -> Any:
    """The output node that renders, if the material renders from nodes."""
    tree = material.node_tree
    if tree is None or (bpy.app.version < (5, 0) and not material.use_nodes):
        return None
    return tree.get_output_node("EEVEE") or tree.get_output_node("CYCLES")


def _source(port: Port) -> Term:
    """The output that feeds an input, past reroutes, muted nodes and group inputs; or its value."""
    socket, groups = port
    link = next((link for link in socket.links if link.is_valid and not link.is_muted), None)
    if link is None:
        value = getattr(socket, "default_value", 0.0)
        return float(value) if isinstance(value, int | float) else tuple(value[:3])
    node, output = link.from_node, link.from_socket
    if node.type == "REROUTE":
        return _source(Port(node.inputs[0], groups))
    if node.type == "GROUP_INPUT":
        return _source(Port(_twin(groups[-1].inputs, output), groups[:-1])) if groups else 0.0
    if node.mute:
        through = (each.from_socket for each in node.internal_links if each.to_socket == output)
        return _source(Port(bypass, groups)) if (bypass := next(through, None)) else 0.0
    return Port(output, groups)


def _twin(sockets: Any, socket: Any) -> Any:
    """The same socket of a group, seen from its other side."""
    return next(each for each in sockets if each.identifier == socket.identifier)


def _inside(port: Port) -> Port | None:
    """The input of the Group Output node that a group node's output comes from."""
    node = port.socket.node
    nodes = node.node_tree.nodes if node.node_tree else ()
    exits = (each for each in nodes if each.type == "GROUP_OUTPUT" and each.is_active_output)
    found = next(exits, None)
    return Port(_twin(found.inputs, port.socket), (*port.groups, node)) if found else None


def _shader(port: Port) -> Paint:
    source = _source(port)
    if not isinstance(source, Port):
        return Paint(None)
    if source.socket.type != "SHADER":
        return Paint(source)
    node = source.socket.node
    inputs = [Port(socket, source.groups) for socket in node.inputs]
    named = {each.socket.name.lower(): each for each in inputs}
    if node.type == "MIX_SHADER":
        return _mixed(_source(inputs[0]), _shader(inputs[1]), _shader(inputs[2]))
    if node.type == "ADD_SHADER":
        first, second = map(_shader, inputs)
        return second if first.colour is None or first.is_sheen else first
    if node.type == "BSDF_TRANSPARENT":
        return Paint(None, 0.0)
    if node.type == "BSDF_PRINCIPLED":
        return _principled({name: _source(each) for name, each in named.items()})
    if node.type == "GROUP":
        return _group(source, named)
    colour = named.get("color") or named.get("base color")
    return Paint(
        _source(colour) if colour else None, 1.0, float(node.type in _GLASSES), node.type in _SHEENS
    )


def _principled(inputs: dict[str, Term]) -> Paint:
    glows = inputs["base color"] == (0, 0, 0) and inputs["emission strength"] != 0
    colour = inputs["emission color" if glows else "base color"]
    return Paint(colour, inputs["alpha"], inputs["transmission weight"])


def _group(port: Port, named: dict[str, Port]) -> Paint:
    for names in _COLOUR_INPUTS:
        if names[0] in named:
            return Paint(_product(named, names), _product(named, _ALPHA_INPUTS))
    inner = _inside(port)
    return _shader(inner) if inner else Paint(None)


def _product(named: dict[str, Port], names: tuple[str, ...]) -> Term:
    product: Term = 1.0
    for name in filter(named.__contains__, names):
        factor = _source(named[name])
        if "tex" not in name or isinstance(factor, Port):  # An empty texture slot is not black.
            product = factor if product == 1 else Blend(1.0, product, factor, "MULTIPLY")
    return product


def _mixed(factor: Term, first: Paint, second: Paint) -> Paint:
    if isinstance(factor, Port) and factor.socket.node.type == "LIGHT_PATH":
        factor = float(factor.socket.identifier == "Is Camera Ray")
    if factor in (0, 1):
        return second if factor else first

    def blend(a: Term, b: Term) -> Term:
        return a if a == b else Blend(factor, a, b)

    colours = [each.colour for each in (first, second) if each.colour is not None]
    if len(colours) == 2 and first.is_sheen != second.is_sheen:
        del colours[second.is_sheen]
    return Paint(
        blend(colours[0], colours[-1]) if colours else None,
        blend(first.alpha, second.alpha),
        blend(first.transmission, second.transmission),
    )


Layers = Callable[[str, str], Floats | None]
"""Gives a mesh's "UV" or "COLOUR" layer of a name at some places, (channels, places)."""
Texels = Callable[[Any], Floats]
"""Gives an image as `texels` does."""
Lookup = Callable[[Floats, Floats | None, Any], Floats]
"""Takes the place of `sampled`."""


def value(term: Term, layers: Layers, images: Texels, lookup: Lookup | None = None) -> Floats:
    """A term at the layers' places: (1 or 3 channels, 1 or all places).

    Images, colour attributes, mapping, mixing and ramps are followed. Any other node passes on
    its first colour.
    """
    if isinstance(term, Blend):
        factor, first, second = (value(each, layers, images, lookup) for each in term[:3])
        mixed = _MIXES.get(term.mode, lambda a, _: a)(first, second)
        return first + np.clip(factor.mean(0), 0, 1) * (mixed - first)
    if isinstance(term, Port):
        return _output(term, layers, images, lookup or sampled)
    return np.array(term, np.float32).reshape(-1, 1)


def _output(port: Port, layers: Layers, images: Texels, lookup: Lookup) -> Floats:
    socket, node = port.socket, port.socket.node
    sockets = [each for each in node.inputs if each.enabled]
    inputs = [_source(Port(each, port.groups)) for each in sockets]
    channels = slice(3, 4) if socket.identifier == "Alpha" else slice(3)

    def read(term: Term) -> Floats:
        return value(term, layers, images, lookup)

    if node.type == "TEX_IMAGE" and node.image:
        uv = read(inputs[0]) if isinstance(inputs[0], Port) else layers("UV", "")
        return lookup(images(node.image)[channels], uv, node)
    if node.type in ("UVMAP", "TEX_COORD"):
        uv = layers("UV", getattr(node, "uv_map", ""))
        return read((0, 0, 0)) if uv is None else np.vstack([uv, np.zeros_like(uv[:1])])
    if node.type in ("VERTEX_COLOR", "ATTRIBUTE"):
        name = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
        colours = layers("COLOUR", name)
        return read(1.0) if colours is None else colours[channels]
    if node.type == "MAPPING" and len(inputs) == 4:
        vector, shift, angles, scale = map(read, inputs)
        turn = np.array(Euler(np.resize(angles, 3).tolist()).to_matrix(), np.float32)
        if node.vector_type == "TEXTURE":
            return turn.T @ (vector - shift) / np.where(scale, scale, np.inf)
        return turn @ (vector * scale) + shift
    if node.type in ("MIX", "MIX_RGB"):
        return read(Blend(inputs[0], inputs[1], inputs[2], node.blend_type))
    if node.type == "MATH" and len(inputs) > 1:
        return read(Blend(1.0, inputs[0], inputs[1], node.operation))
    if node.type == "VALTORGB":
        table = np.array([node.color_ramp.evaluate(step / 255) for step in range(256)], np.float32)
        return table.T[channels, (255 * np.clip(read(inputs[0]).mean(0), 0, 1)).astype(int)]
    if node.type in ("RGB", "VALUE"):
        return np.array(socket.default_value, np.float32).reshape(-1, 1)[:3]
    if node.type == "NEW_GEOMETRY":
        return read(0.0)
    if node.type == "GROUP" and (inner := _inside(port)):
        return read(_source(inner))
    given = (term for term, each in zip(inputs, sockets, strict=True) if each.type == "RGBA")
    return read(next(given, 1.0 if socket.identifier == "Alpha" else 0.5))


def sampled(image: Floats, uv: Floats | None, node: Any) -> Floats:
    """An image (channels, rows, columns), filtered and repeated as its node says."""
    _, high, wide = image.shape
    flat = image.reshape(len(image), -1)
    if uv is None or len(uv) < 2:
        return flat[:, :1]
    places = np.nan_to_num(uv[:2]) * np.array([[wide], [high]], np.float32) - 0.5
    if node.interpolation == "Closest":
        places = np.round(places)
    corner = np.floor(places)
    (x, y), (across, up) = corner.astype(int), places - corner
    mode: Any = "wrap" if node.extension == "REPEAT" else "clip"
    left, right = (np.arange(wide).take(x + step, mode=mode) for step in (0, 1))
    rows = []
    for step in (0, 1):
        start = np.arange(0, high * wide, wide).take(y + step, mode=mode)
        first = flat.take(start + left, 1)
        rows.append(first + across * (flat.take(start + right, 1) - first))
    return rows[0] + up * (rows[1] - rows[0])


def texels(image: Any, longest: int) -> Floats:
    """Linear RGBA, (4, rows, columns), thinned to about `longest` a side. Magenta if missing."""
    wide, high = image.size
    if not wide * high:
        return np.array([1, 0, 1, 1], np.float32).reshape(4, 1, 1)
    pixels = np.empty((high, wide, image.channels), np.float32)
    image.pixels.foreach_get(pixels.reshape(-1))
    step = max(max(wide, high) // longest, 1)
    kept = np.moveaxis(pixels[min(step, high) // 2 :: step, min(step, wide) // 2 :: step], 2, 0)
    rgba = np.ones((4, *kept.shape[1:]), np.float32)
    rgba[: max(len(kept), 3)] = kept
    if not image.is_float and image.colorspace_settings.name == "sRGB":
        coded = np.arange(256, dtype=np.float32) / 255
        linear = np.where(coded < 0.04045, coded / 12.92, ((coded + 0.055) / 1.055) ** 2.4)
        rgba[:3] = linear[(255 * rgba[:3] + 0.5).astype(np.uint8)]
    if image.alpha_mode == "NONE":
        rgba[3] = 1
    return rgba


_thumbnails: dict[tuple[Any, ...], Floats] = {}


def thumbnail(image: Any) -> Floats:
    """A small copy, remembered while the image is as it is in its file: reading one is slow."""
    if image.is_dirty or image.source != "FILE":
        return texels(image, THUMBNAIL)
    file = Path(bpy.path.abspath(image.filepath, library=image.library))
    saved = image.packed_file.size if image.packed_file else file.is_file() and file.stat().st_mtime
    key = image.session_uid, file, saved, image.colorspace_settings.name, image.alpha_mode
    if key not in _thumbnails:
        if len(_thumbnails) >= 64:
            _thumbnails.clear()
        _thumbnails[key] = texels(image, THUMBNAIL)
    return _thumbnails[key]


def layer(mesh: Mesh, kind: str, name: str) -> Floats | None:
    """A "UV" or "COLOUR" layer, (channels, corners). Without a name, the one that renders."""
    found: Any
    if kind == "UV":
        found = mesh.uv_layers.get(name)
        found = found or next((each for each in mesh.uv_layers if each.active_render), None)
        return buffers.read(found.uv, "vector", 2).T if found else None
    colours: Any = mesh.color_attributes
    found = colours.get(name or colours.default_color_name)
    if found is None:
        return None
    values = buffers.read(found.data, "color", 4)
    if found.domain == "POINT":
        values = values[meshes.corner_vertices(mesh)]
    return values.T


def spread(mesh: Mesh, slot: int, count: int) -> Layers:
    """The mesh's layers at `count` places, spread by area over the faces of a slot."""

    @cache
    def corners() -> Ints:
        polygons = buffers.read(mesh.loop_triangle_polygons, "value", dtype=np.int32)
        own = np.flatnonzero(meshes.slots(mesh)[polygons] == slot)
        loops = buffers.read_indices(mesh.loop_triangles, "loops", 3)[own]
        if not len(own):
            return loops
        a, b, c = meshes.points(mesh).take(meshes.corner_vertices(mesh)[loops.T], 0)
        areas = np.nan_to_num(length(np.cross(b - a, c - a))).cumsum(dtype=float)
        return loops[np.searchsorted(areas, (np.arange(count) + 0.5) / count * areas[-1])]

    def layers(kind: str, name: str) -> Floats | None:
        values = layer(mesh, kind, name)
        if values is None or not len(corners()):
            return None
        weights = np.random.default_rng(0).dirichlet((1, 1, 1), count)
        return (values[:, corners()] * weights).sum(-1, dtype=np.float32)

    return layers


def mean_colour(obj: Object, slot: int) -> tuple[float, float, float]:
    """The linear base colour of a slot, averaged over what shows of the faces that use it."""
    paint = of(obj.material_slots[slot].material if slot < len(obj.material_slots) else None)
    layers = spread(obj.data, slot, MEAN_SAMPLES)  # type: ignore[arg-type]
    colour = value(paint.colour or 0.0, layers, thumbnail)
    shown = np.clip(value(paint.alpha, layers, thumbnail).mean(0), 1e-6, 1)
    colour, shown = np.broadcast_arrays(colour * np.ones((3, 1)), shown)
    red, green, blue = np.average(colour, 1, shown).tolist()
    return red, green, blue


def is_see_through(material: Material | None) -> bool:
    """Whether the material has transmission, or an alpha that is below 1 somewhere."""
    paint = of(material)
    if paint.alpha == 1 and paint.transmission == 0:
        return False
    everywhere = (np.indices((128, 128), np.float32).reshape(2, -1) + 0.5) / 128
    alpha, transmission = (
        value(term, lambda kind, _: everywhere if kind == "UV" else None, thumbnail)
        for term in (paint.alpha, paint.transmission)
    )
    return bool(alpha.min() < 0.99 or transmission.max() > 0.01)
