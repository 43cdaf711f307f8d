"""What a material reads from the object that has it, such as its colour or Generated coordinates.

The overlay of shadows is another object. So it carries those values as attributes, and a cel
material reads them from there when the overlay shows it.
"""

from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
from bpy.types import Material
from bpy.utils import escape_identifier

from ...bridge.data import actions, instances, object_random
from ...bridge.nodes.builder import GeometryGroup, Graph, Socket
from ...bridge.shading import base_colour, expressions
from ...bridge.shading.expressions import Port

GENERATED, _IS_OVERLAY, _RANDOM = "cel_generated", "cel_is_overlay", "cel_random"
_OF_OBJECT_INFO = {
    "Color": ("cel_colour", "Color"),
    "Alpha": ("cel_colour", "Alpha"),
    "Object Index": ("cel_index", 2),
    "Random": (_RANDOM, 2),
}
"""For each output, the attribute that carries it and the output of an Attribute node."""
_PATHS = {"cel_colour": "color", "cel_index": "pass_index"}
_PROCEDURAL = {
    f"TEX_{each}"
    for each in ("BRICK", "CHECKER", "GABOR", "GRADIENT", "MAGIC", "NOISE", "VORONOI", "WAVE")
}
"""Textures that use Generated coordinates if they are given none."""


def _ports(material: Material | None) -> list[Port]:
    base = base_colour.of(material)
    return expressions.upstream(base.colour, base.alpha)


def _needs_coordinates(node: Any) -> bool:
    return node.type in _PROCEDURAL and not node.inputs["Vector"].is_linked


def _carrier(socket: Any) -> tuple[str, Any] | None:
    """The attribute that carries an output's value, and the output of its Attribute node."""
    node = socket.node
    if node.type == "OBJECT_INFO":
        return _OF_OBJECT_INFO.get(socket.identifier)
    if (node.type, socket.identifier) == ("TEX_COORD", "Generated") or _needs_coordinates(node):
        return GENERATED, "Vector"
    if node.type == "ATTRIBUTE" and node.attribute_type in ("OBJECT", "INSTANCER"):
        return node.attribute_name, socket.identifier
    return None


def read_by(material: Material | None) -> list[Port]:
    """The outputs of the material that depend on its object."""
    return [port for port in _ports(material) if _carrier(port.socket)]


def rewire(material: Material) -> None:
    """Have a cel material read the overlay's attributes. It must own the groups of `read_by`."""
    for node in {port.socket.node for port in read_by(material)}:
        if _needs_coordinates(node):
            graph = Graph(node.id_data)
            graph.feed(node.inputs["Vector"], graph.node("ShaderNodeTexCoord"))
    for socket in {port.socket for port in read_by(material)}:
        if socket.node.type == "ATTRIBUTE":
            socket.node.attribute_type = "INSTANCER"  # Which falls back on the object's.
        else:
            _switch(socket)


def _switch(socket: Any) -> None:
    graph, fed = Graph(socket.id_data), [link.to_socket for link in socket.links]
    name, output = _carrier(socket)  # type: ignore[misc]
    kind = "GEOMETRY" if name == GENERATED else "INSTANCER"
    carried = graph.node("ShaderNodeAttribute", attribute_name=name, attribute_type=kind)
    is_overlay = graph.node(
        "ShaderNodeAttribute", attribute_name=_IS_OVERLAY, attribute_type="INSTANCER"
    )
    mix = graph.node("ShaderNodeMixRGB", is_overlay[2], Socket(graph, socket), carried[output])
    expressions.mark_as_first_colour(mix.output.node)
    for each in fed:
        graph.feed(each, mix)


class Carried:
    """The values that the overlay carries for one mesh."""

    def __init__(self, shown: instances.Placed) -> None:
        self._obj, self._instancers = shown
        slots = range(len(self._obj.material_slots) or 1)
        materials = (base_colour.material_in(self._obj, slot) for slot in slots)
        self._by_slot = [
            {found[0] for port in _ports(each) if (found := _carrier(port.socket))}
            for each in materials
        ]
        self._names = sorted(set().union(*self._by_slot))

    def is_known(self, slot: int) -> bool:
        """False for the Random of an object in a collection instance, which only renderers know."""
        return not (self._instancers and _RANDOM in self._by_slot[slot])

    @property
    def has_coordinates(self) -> bool:
        return GENERATED in self._names

    def _source(self, name: str) -> tuple[Any, str] | None:
        """The data-block and the path that Blender takes an attribute from."""
        if name in _PATHS:
            return self._obj, _PATHS[name]
        for block in (*self._instancers[:1], self._obj, self._obj.data):
            for path in (f'["{escape_identifier(name)}"]', name):
                with suppress(ValueError, TypeError):
                    if 0 < np.size(np.array(block.path_resolve(path), float)) <= 4:
                        return block, path
        return None

    @cached_property
    def _values(self) -> dict[str, list[Any]]:
        """Each channel of each attribute: a number, or the path and the data-block to follow."""
        values: dict[str, list[Any]] = {}
        for name in self._names:
            if name == _RANDOM:
                values[name] = [object_random.of(self._obj)] * 3
            elif source := self._source(name):
                block, path = source
                now = np.array(block.path_resolve(path), float)
                paths = [f"{path}[{n}]" for n in range(now.size)] if now.ndim else [path] * 3
                is_animated = actions.is_animated(block, path)
                values[name] = (
                    [(each, block) for each in paths]
                    if is_animated
                    else np.resize(now, len(paths)).tolist()
                )
        return values

    @property
    def summary(self) -> list[Any]:
        mesh = self._obj.data
        space = self.has_coordinates and [mesh.texspace_location[:], mesh.texspace_size[:]]
        channels = (each for own in self._values.values() for each in own)
        return [
            self._names,
            space,
            [each if isinstance(each, float) else each[0] for each in channels],
        ]

    def on_mesh(self, graph: GeometryGroup, mesh: Socket) -> Socket:
        """The mesh with its Generated coordinates, which a pose does not change."""
        if not self.has_coordinates:
            return mesh
        rest, space = graph.attribute("rest_position", "FLOAT_VECTOR"), self._obj.data
        place = graph.position().unless(rest["Exists"], rest) - space.texspace_location
        place = place.math("DIVIDE", space.texspace_size * 2) + (0.5, 0.5, 0.5)
        return graph.store(mesh, "POINT", **{GENERATED: place})

    def on_instance(self, graph: GeometryGroup, instance: Socket) -> Socket:
        stored = {_IS_OVERLAY: graph.number(1)} if self._names else {}
        for name, channels in self._values.items():
            inputs = (each if isinstance(each, float) else graph.driven(*each) for each in channels)
            stored[name] = graph.node("FunctionNodeCombineColor", *inputs)
        return graph.store(instance, "INSTANCE", **stored)
