"""Extracts a material's unlit base colour, alpha and transmission from its shader nodes."""

from dataclasses import dataclass
from typing import Any

from bpy.types import Material, Object

from ..data import compat
from . import expressions, toon_shaders
from .expressions import MixExpression, Port, Term, source_of

DEFAULT_COLOUR = (0.8, 0.8, 0.8)
"""What Blender renders an empty slot in."""

# The inputs of other shader groups that give the colour. Those in one tuple are multiplied.
_COLOUR_INPUTS = (
    ("diffuse color", "base tex"),
    *((name,) for name in ("base color", "base colour", "albedo", "color", "colour")),
)
_ALPHA_INPUTS = ("alpha", "opacity", "base alpha")
_GLASSES = ("BSDF_GLASS", "BSDF_REFRACTION")
_SHEENS = ("BSDF_GLOSSY", "BSDF_SHEEN", *_GLASSES)


@dataclass(frozen=True)
class BaseColour:
    """A shader's colour, alpha and transmission, as terms that `shader_eval` can evaluate."""

    colour: Term | None
    """None for a shader that only lets light through."""
    alpha: Term = 1.0
    transmission: Term = 0.0
    is_sheen: bool = False
    """Whether it is a reflection, whose colour is used only if no other shader gives one."""
    is_glow: bool = False


def of(material: Material | None) -> BaseColour:
    """The material's base colour. If its nodes give no colour, its viewport colour is used."""
    if material is None:
        return BaseColour(DEFAULT_COLOUR)
    base = _surface(material)
    colour = tuple(material.diffuse_color)[:3] if base.colour is None else base.colour
    return BaseColour(colour, base.alpha, base.transmission)


def has_unknown_shader(material: Material) -> bool:
    """Whether the material renders from nodes that give no colour and are not fully transparent."""
    base = _surface(material)
    return compat.uses_nodes(material) and base.colour is None and base.alpha != 0


def is_only_a_volume(material: Material | None) -> bool:
    output = material and output_of(material)
    return bool(
        output and output.inputs["Volume"].is_linked and not output.inputs["Surface"].is_linked
    )


def missing_images(material: Material) -> list[str]:
    """The names of the images that the colour and alpha use, and whose files cannot be read."""
    if inputs := toon_inputs(material):
        return toon_shaders.missing_images(inputs)
    base = of(material)
    return expressions.missing_images(base.colour, base.alpha)


def toon_inputs(material: Any) -> toon_shaders.Inputs:
    """The inputs of the MToon or MMD group that the material renders with. Empty if it has none."""
    groups, output = groups_with_outputs(material), output_of(material)
    if output and isinstance(shader := source_of(Port(output.inputs["Surface"])), Port):
        groups += [shader.socket.node] * (shader.socket.type == "SHADER")
    inputs = (expressions.inputs_of(node) for node in groups if node.type == "GROUP")
    return next(filter(toon_shaders.is_known, inputs), {})


def material_in(obj: Object, slot: int) -> Material | None:
    return obj.material_slots[slot].material if slot < len(obj.material_slots) else None


def _output_node(tree: Any) -> Any:
    return tree.get_output_node("EEVEE") or tree.get_output_node("CYCLES")


def _output_in(node: Any) -> Any:
    """The Material Output inside a group node, which renders as one outside does."""
    is_live = node.type == "GROUP" and node.node_tree and not node.mute
    return _output_node(node.node_tree) if is_live else None


def output_of(material: Any) -> Any:
    """The Material Output node in the material's own tree, or None if it does not use nodes."""
    return _output_node(material.node_tree) if compat.uses_nodes(material) else None


def groups_with_outputs(material: Any) -> list[Any]:
    """The group nodes that hold a Material Output, as MToon's does."""
    return list(filter(_output_in, material.node_tree.nodes)) if compat.uses_nodes(material) else []


def _surface(material: Material) -> BaseColour:
    if inputs := toon_inputs(material):
        return _toon(inputs)
    outputs = [(_output_in(node), (node,)) for node in groups_with_outputs(material)]
    for output, groups in [(output_of(material), ()), *outputs]:
        if output and not output.mute and output.inputs["Surface"].is_linked:
            return _shader(Port(output.inputs["Surface"], groups))
    return BaseColour(None)


def _toon(inputs: toon_shaders.Inputs) -> BaseColour:
    lit, *_ = toon_shaders.colours(inputs).values()
    return BaseColour(lit, toon_shaders.alpha(inputs))


def _shader(port: Port) -> BaseColour:
    source = source_of(port)
    if not isinstance(source, Port):
        return BaseColour(None)
    if source.socket.type != "SHADER":
        return BaseColour(source)
    node = source.socket.node
    inputs = [Port(socket, source.groups) for socket in node.inputs]
    named = expressions.inputs_of(node, source.groups)
    if node.type == "MIX_SHADER":
        return _mixed(source_of(inputs[0]), _shader(inputs[1]), _shader(inputs[2]))
    if node.type == "ADD_SHADER":
        return min(map(_shader, inputs), key=_faintness)
    if node.type == "BSDF_TRANSPARENT":
        return BaseColour(None, 0.0)
    if node.type == "BSDF_PRINCIPLED":
        return _principled({name: source_of(each) for name, each in named.items()})
    if node.type == "GROUP":
        return _group(source, named)
    colour = named.get("color") or named.get("base color")
    return BaseColour(
        source_of(colour) if colour else None,
        1.0,
        float(node.type in _GLASSES),
        node.type in _SHEENS,
        node.type == "EMISSION",
    )


def _faintness(base: BaseColour) -> tuple[bool, ...]:
    """A sort key for added shaders: a surface comes before an emission, and that before a
    reflection.
    """
    return base.colour is None, base.is_sheen, base.colour == (0, 0, 0), base.is_glow


def _principled(inputs: dict[str, Term]) -> BaseColour:
    glows = inputs["base color"] == (0, 0, 0) and inputs["emission strength"] != 0
    colour = inputs["emission color" if glows else "base color"]
    return BaseColour(colour, inputs["alpha"], inputs["transmission weight"])


def _group(port: Port, named: dict[str, Port]) -> BaseColour:
    if toon_shaders.is_known(named):
        return _toon(named)
    for names in _COLOUR_INPUTS:
        if names[0] in named:
            return BaseColour(_product(named, names), _product(named, _ALPHA_INPUTS))
    inner = expressions.inside(port)
    return _shader(inner) if inner else BaseColour(None)


def _product(named: dict[str, Port], names: tuple[str, ...]) -> Term:
    product: Term = 1.0
    for name in filter(named.__contains__, names):
        factor = source_of(named[name])
        if "tex" not in name or isinstance(factor, Port):  # An empty texture slot is not black.
            product = factor if product == 1 else MixExpression(1.0, product, factor, "MULTIPLY")
    return product


def _mixed(factor: Term, first: BaseColour, second: BaseColour) -> BaseColour:
    """The base colour of a Mix Shader node, as the camera sees it."""
    if isinstance(factor, Port) and factor.socket.node.type == "LIGHT_PATH":
        factor = float(factor.socket.identifier == "Is Camera Ray")
    if factor in (0, 1):
        return second if factor else first

    def blend(a: Term, b: Term) -> Term:
        return a if a == b else MixExpression(factor, a, b)

    colours = [each.colour for each in (first, second) if each.colour is not None]
    if len(colours) == 2 and first.is_sheen != second.is_sheen:
        del colours[second.is_sheen]
    return BaseColour(
        blend(colours[0], colours[-1]) if colours else None,
        blend(first.alpha, second.alpha),
        blend(first.transmission, second.transmission),
    )
