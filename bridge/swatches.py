"""A paint's colour and alpha as numbers, at places on a mesh."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from bpy.types import Material, Mesh, Object
from mathutils import Euler

from ..solvers.arrays import Floats, Ints, length
from . import buffers, meshes, paints, textures
from .paints import Blend, Port, Term

MEAN_SAMPLES = 1024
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

Layers = Callable[[str, str], Floats | None]
"""Gives a mesh's "UV" or "COLOUR" layer of a name at some places, (channels, places)."""
Texels = Callable[[Any], Floats]
"""Gives an image as `textures.texels` does."""
Lookup = Callable[[Floats, Floats | None, Any], Floats]
"""Takes the place of `textures.sampled`."""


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
        return _output(term, layers, images, lookup or textures.sampled)
    return np.array(term, np.float32).reshape(-1, 1)


def _output(port: Port, layers: Layers, images: Texels, lookup: Lookup) -> Floats:
    socket, node = port.socket, port.socket.node
    sockets = [each for each in node.inputs if each.enabled]
    inputs = [paints.source_of(Port(each, port.groups)) for each in sockets]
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
    if node.type == "GROUP" and (inner := paints.inside(port)):
        return read(paints.source_of(inner))
    given = (term for term, each in zip(inputs, sockets, strict=True) if each.type == "RGBA")
    return read(next(given, 1.0 if socket.identifier == "Alpha" else 0.5))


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
    paint = paints.of(paints.material_in(obj, slot))
    layers = spread(obj.data, slot, MEAN_SAMPLES)  # type: ignore[arg-type]
    colour = value(paint.colour or 0.0, layers, textures.thumbnail)
    shown = np.clip(value(paint.alpha, layers, textures.thumbnail).mean(0), 1e-6, 1)
    colour, shown = np.broadcast_arrays(colour * np.ones((3, 1)), shown)
    red, green, blue = np.average(colour, 1, shown).tolist()
    return red, green, blue


def is_see_through(material: Material | None) -> bool:
    """Whether the material has transmission, or an alpha that is below 1 somewhere."""
    paint = paints.of(material)
    if paint.alpha == 1 and paint.transmission == 0:
        return False
    everywhere = (np.indices((128, 128), np.float32).reshape(2, -1) + 0.5) / 128
    alpha, transmission = (
        value(term, lambda kind, _: everywhere if kind == "UV" else None, textures.thumbnail)
        for term in (paint.alpha, paint.transmission)
    )
    return bool(alpha.min() < 0.99 or transmission.max() > 0.01)
