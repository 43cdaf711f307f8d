"""Evaluates a material's terms, such as its base colour and alpha, at sample points on a mesh."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from bpy.types import Material, Mesh, Object

from ...solvers.math.arrays import Floats, Ints, length
from ..data import buffers, meshes
from . import base_colour, expressions, node_maths, textures
from .expressions import MixExpression, Port, Term

MEAN_SAMPLES = 1024
_READ_FROM_THE_MESH = ("UVMAP", "VERTEX_COLOR", "ATTRIBUTE")

Layers = Callable[[str, str], Floats | None]
"""Takes "UV" or "COLOUR" and a layer's name. Returns its values (channels, samples), or None.

An "OBJECT" layer is an attribute of the whole object or instance.
"""
Texels = Callable[[Any], Floats]
"""Takes an image, and returns its pixels as `textures.texels` does."""
Lookup = Callable[[Floats, Floats | None, Any], Floats]
"""A replacement for `textures.sample`."""


def value(term: Term, layers: Layers, images: Texels, lookup: Lookup | None = None) -> Floats:
    """Evaluate a term at the samples of `layers`: (1 or 3 channels, samples, or 1 if constant).

    An output that `is_supported` rejects passes on its node's first colour input.
    """
    return _Evaluator(layers, images, lookup or textures.sampled, wraps=True).read(term)


def coordinates(term: Term, layers: Layers, wraps: bool) -> dict[Any, Any]:
    """For each of the term's image nodes, its texture coordinates at the samples; None without UVs.

    If `wraps` is false, nodes that repeat, mirror or clamp the coordinates are skipped.
    """
    places = {}

    def note(image: Floats, uv: Floats | None, node: Any) -> Floats:
        places[node] = uv
        return image[:, 0]

    _Evaluator(layers, lambda _: np.ones((4, 1, 1), np.float32), note, wraps).read(term)
    return places


def is_followed(socket: Any) -> bool:
    """Whether `evaluate` can compute this output of a node."""
    node = socket.node
    if node.type in ("TEX_COORD", "NEW_GEOMETRY"):
        return socket.identifier in ("UV", "Backfacing")
    if node.type in ("TEX_IMAGE", "GROUP"):
        return bool(node.image if node.type == "TEX_IMAGE" else node.node_tree)
    return node.type in (*_READ_FROM_THE_MESH, "RGB", "VALUE") or node_maths.knows(node)


def unknown_nodes(material: Material) -> list[Any]:
    """The nodes that the material's colour and alpha depend on, and that are not supported."""
    base = base_colour.of(material)
    sockets = (port.socket for port in expressions.upstream(base.colour, base.alpha))
    return [socket.node for socket in sockets if not is_followed(socket)]


class _Evaluator:
    """Evaluates terms, computing each node output once however many inputs it feeds."""

    def __init__(self, layers: Layers, images: Texels, lookup: Lookup, wraps: bool) -> None:
        self._layers, self._images, self._lookup, self._wraps = layers, images, lookup, wraps
        self._links = cache(expressions.links_of)
        self._outputs: dict[Port, Floats] = {}

    def read(self, term: Term) -> Floats:
        if isinstance(term, MixExpression):
            factor, first, second = map(self.read, term[:3])
            return node_maths.mix(factor, first, second, term.mode)
        if not isinstance(term, Port):
            return np.array(term, np.float32).reshape(-1, 1)
        if term not in self._outputs:
            self._outputs[term] = self._output(term)
        return self._outputs[term]

    def _input(self, port: Port) -> Floats:
        """The value of an input, converted to its socket type as Blender converts it."""
        source = expressions.source_of(port, self._links)
        values = self.read(source)
        if port.socket.type in ("RGBA", "VECTOR"):
            return np.broadcast_to(values, (3, values.shape[1]))
        if isinstance(source, Port) and source.socket.type == "RGBA":
            return node_maths.luminance(values)
        return values if len(values) == 1 else values.mean(0, keepdims=True)

    def _output(self, port: Port) -> Floats:
        socket, node = port.socket, port.socket.node
        inputs = [Port(each, port.groups) for each in node.inputs if each.enabled]
        channels = slice(3, 4) if socket.identifier == "Alpha" else slice(3)
        if node_maths.wraps(node) and not self._wraps:
            return self._input(inputs[0])
        if node_maths.knows(node):
            return node_maths.output(socket, list(map(self._input, inputs)))
        if node.type == "TEX_IMAGE" and node.image:
            is_mapped = isinstance(expressions.source_of(inputs[0], self._links), Port)
            uv = self._input(inputs[0]) if is_mapped else self._layers("UV", "")
            return self._lookup(self._images(node.image)[channels], uv, node)
        if node.type in ("UVMAP", "TEX_COORD"):
            uv = self._layers("UV", getattr(node, "uv_map", ""))
            return self.read((0, 0, 0)) if uv is None else np.vstack([uv, np.zeros_like(uv[:1])])
        if node.type == "ATTRIBUTE" and node.attribute_type != "GEOMETRY":
            values = self._layers("OBJECT", node.attribute_name)
            return self.read(0.0) if values is None else values[channels]
        if node.type in ("VERTEX_COLOR", "ATTRIBUTE"):
            name = node.layer_name if node.type == "VERTEX_COLOR" else node.attribute_name
            colours = self._layers("COLOUR", name)
            return self.read(1.0) if colours is None else colours[channels]
        if node.type in ("RGB", "VALUE"):
            return np.array(socket.default_value, np.float32).reshape(-1, 1)[:3]
        if node.type == "NEW_GEOMETRY":
            return self.read(0.0)
        if node.type == "GROUP" and (inner := expressions.inside(port)):
            return self._input(inner)
        colour = next((each for each in inputs if each.socket.type == "RGBA"), None)
        otherwise = 1.0 if socket.identifier == "Alpha" else 0.5
        return self._input(colour) if colour else self.read(otherwise)


def layer(mesh: Mesh, kind: str, name: str) -> Floats | None:
    """Read a "UV" or "COLOUR" layer as (channels, corners). An empty name means the
    render layer.
    """
    found: Any
    if kind == "UV":
        found = mesh.uv_layers.get(name)
        found = found or next((each for each in mesh.uv_layers if each.active_render), None)
        return buffers.read(found.uv, "vector", 2).T if found else None
    colours: Any = mesh.color_attributes
    found = colours.get(name or colours.default_color_name)
    if found is None or kind != "COLOUR":
        return None
    values = buffers.read(found.data, "color", 4)
    if found.domain == "POINT":
        values = values[meshes.corner_vertices(mesh)]
    return values.T


def no_layers(kind: str, name: str) -> Floats | None:
    """The `Layers` of what is no mesh."""
    return None


def spread(mesh: Mesh, slot: int, count: int) -> Layers:
    """A reader of the mesh's layers at `count` samples, spread evenly by area over a
    slot's faces.
    """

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


def on_triangles(obj: Any, slot: int, triangles: Ints, weights: Floats) -> tuple[Floats, Floats]:
    """A slot's base colour (n, 3) and alpha (n,), at barycentric `weights` in the triangles."""
    corners = buffers.read_indices(obj.data.loop_triangles, "loops", 3)[triangles]

    def layers(kind: str, name: str) -> Floats | None:
        values = layer(obj.data, kind, name)
        return None if values is None else (values[:, corners] * weights).sum(-1, dtype=np.float32)

    return _colour_and_alpha(obj, slot, layers, len(corners))


def on_polygons(obj: Any, slot: int, polygons: Ints) -> Floats:
    """A slot's base colour (n, 3) at the centres of the polygons."""
    starts = buffers.read_indices(obj.data.polygons, "loop_start")
    sizes = np.diff(starts, append=len(obj.data.loops)).astype(np.float32)

    def layers(kind: str, name: str) -> Floats | None:
        values = layer(obj.data, kind, name)
        return None if values is None else (np.add.reduceat(values, starts, 1) / sizes)[:, polygons]

    return _colour_and_alpha(obj, slot, layers, len(polygons))[0]


def _colour_and_alpha(obj: Any, slot: int, layers: Layers, count: int) -> tuple[Floats, Floats]:
    base = base_colour.of(base_colour.material_in(obj, slot))
    colour, alpha = (
        np.nan_to_num(value(term, layers, textures.thumbnail)) * np.ones((3, count))
        for term in (base.colour or 0.0, base.alpha)
    )
    return colour.T, alpha.mean(0)


def mean_colour(obj: Object, slot: int) -> tuple[float, float, float]:
    """The linear base colour of a slot, averaged over its faces and weighted by alpha."""
    base = base_colour.of(base_colour.material_in(obj, slot))
    layers = spread(obj.data, slot, MEAN_SAMPLES)  # type: ignore[arg-type]
    colour = value(base.colour or 0.0, layers, textures.thumbnail)
    shown = np.clip(value(base.alpha, layers, textures.thumbnail).mean(0), 1e-6, 1)
    colour, shown = np.broadcast_arrays(colour * np.ones((3, 1)), shown)
    red, green, blue = np.average(colour, 1, shown).tolist()
    return red, green, blue


def texture_colours(obj: Any, slot: int) -> Floats | None:
    """Samples (3, n) of a slot's base colour where it shows. None unless an image gives it."""
    base = base_colour.of(base_colour.material_in(obj, slot))
    is_textured = any(
        port.socket.node.type == "TEX_IMAGE" for port in expressions.upstream(base.colour)
    )
    layers = spread(obj.data, slot, MEAN_SAMPLES)
    if not is_textured or layers("UV", "") is None:
        return None
    colour, alpha = _colour_and_alpha(obj, slot, layers, MEAN_SAMPLES)
    return colour[alpha >= min(alpha.max(), 0.5)].T


def is_see_through(material: Material | None) -> bool:
    """Whether the material has transmission, or an alpha that is below 1 somewhere."""
    base = base_colour.of(material)
    if base.alpha == 1 and base.transmission == 0:
        return False
    everywhere = (np.indices((128, 128), np.float32).reshape(2, -1) + 0.5) / 128
    alpha, transmission = (
        value(term, lambda kind, _: everywhere if kind == "UV" else None, textures.thumbnail)
        for term in (base.alpha, base.transmission)
    )
    return bool(alpha.min() < 0.99 or transmission.max() > 0.01)
