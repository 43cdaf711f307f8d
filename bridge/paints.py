"""What a material paints once its lighting is taken away: a colour and an alpha."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import bpy
from bpy.types import Material, Object

from . import wiring

DEFAULT_COLOUR = (0.8, 0.8, 0.8)
"""What Blender renders an empty slot in."""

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
    is_glow: bool = False


def of(material: Material | None) -> Paint:
    """The material's paint, which always has a colour."""
    if material is None:
        return Paint(DEFAULT_COLOUR)
    plain = tuple(material.diffuse_color)[:3]
    output = output_of(material)
    paint = _shader(Port(output.inputs["Surface"])) if output else Paint(None)
    colour = plain if paint.colour is None else paint.colour
    return Paint(colour, paint.alpha, paint.transmission)


def material_in(obj: Object, slot: int) -> Material | None:
    return obj.material_slots[slot].material if slot < len(obj.material_slots) else None


def output_of(material: Any) -> Any:
    """The output node that renders, if the material renders from nodes."""
    tree = material.node_tree
    if tree is None or (bpy.app.version < (5, 0) and not material.use_nodes):
        return None
    return tree.get_output_node("EEVEE") or tree.get_output_node("CYCLES")


def source_of(port: Port) -> Term:
    """The output that feeds an input, past reroutes, muted nodes and group inputs; or its value."""
    socket, groups = port
    link = next(filter(wiring.carries, socket.links), None)
    if link is None:
        value = getattr(socket, "default_value", 0.0)
        return float(value) if isinstance(value, int | float) else tuple(value[:3])
    node, output = link.from_node, link.from_socket
    if node.type == "REROUTE":
        return source_of(Port(node.inputs[0], groups))
    if node.type == "GROUP_INPUT":
        return source_of(Port(_twin(groups[-1].inputs, output), groups[:-1])) if groups else 0.0
    if node.mute:
        through = (each.from_socket for each in node.internal_links if each.to_socket == output)
        return source_of(Port(bypass, groups)) if (bypass := next(through, None)) else 0.0
    return Port(output, groups)


def _twin(sockets: Any, socket: Any) -> Any:
    """The same socket of a group, seen from its other side."""
    return next(each for each in sockets if each.identifier == socket.identifier)


def inside(port: Port) -> Port | None:
    """The input of the Group Output node that a group node's output comes from."""
    node = port.socket.node
    nodes = node.node_tree.nodes if node.node_tree else ()
    exits = (each for each in nodes if each.type == "GROUP_OUTPUT" and each.is_active_output)
    found = next(exits, None)
    return Port(_twin(found.inputs, port.socket), (*port.groups, node)) if found else None


def _shader(port: Port) -> Paint:
    source = source_of(port)
    if not isinstance(source, Port):
        return Paint(None)
    if source.socket.type != "SHADER":
        return Paint(source)
    node = source.socket.node
    inputs = [Port(socket, source.groups) for socket in node.inputs]
    named = {each.socket.name.lower(): each for each in inputs}
    if node.type == "MIX_SHADER":
        return _mixed(source_of(inputs[0]), _shader(inputs[1]), _shader(inputs[2]))
    if node.type == "ADD_SHADER":
        return min(map(_shader, inputs), key=_faintness)
    if node.type == "BSDF_TRANSPARENT":
        return Paint(None, 0.0)
    if node.type == "BSDF_PRINCIPLED":
        return _principled({name: source_of(each) for name, each in named.items()})
    if node.type == "GROUP":
        return _group(source, named)
    colour = named.get("color") or named.get("base color")
    return Paint(
        source_of(colour) if colour else None,
        1.0,
        float(node.type in _GLASSES),
        node.type in _SHEENS,
        node.type == "EMISSION",
    )


def _faintness(paint: Paint) -> tuple[bool, ...]:
    """Of two added shaders, a surface counts before a glow, and that before a reflection."""
    return paint.colour is None, paint.is_sheen, paint.colour == (0, 0, 0), paint.is_glow


def _principled(inputs: dict[str, Term]) -> Paint:
    glows = inputs["base color"] == (0, 0, 0) and inputs["emission strength"] != 0
    colour = inputs["emission color" if glows else "base color"]
    return Paint(colour, inputs["alpha"], inputs["transmission weight"])


def _group(port: Port, named: dict[str, Port]) -> Paint:
    for names in _COLOUR_INPUTS:
        if names[0] in named:
            return Paint(_product(named, names), _product(named, _ALPHA_INPUTS))
    inner = inside(port)
    return _shader(inner) if inner else Paint(None)


def _product(named: dict[str, Port], names: tuple[str, ...]) -> Term:
    product: Term = 1.0
    for name in filter(named.__contains__, names):
        factor = source_of(named[name])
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
