"""Makes cel materials: copies of the user's, whose colour and alpha go through a style's shader."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Material, NodeTree

from ...bridge.data import actions, addon_data, compat, objects
from ...bridge.nodes.builder import Graph
from ...bridge.shading import (
    base_colour,
    export_nodes,
    expressions,
    shader_eval,
    textures,
    toon_shaders,
)
from ...bridge.shading.base_colour import BaseColour
from ...bridge.shading.export_colours import Product
from ...bridge.shading.expressions import MixExpression, Port, Term
from ...solvers.math.arrays import Floats
from . import object_inputs, style_nodes
from .style_nodes import CelStyle

GLASS_CLEARNESS = 0.85
_HOLDERS = {"VALUE": "ShaderNodeValue", "RGBA": "ShaderNodeRGB", "VECTOR": "ShaderNodeVectorMath"}
"""For each type of socket, a node that outputs the value that it holds."""


_TINT, _HAS_TINT = "Author Tint", "Has Tint"
_SPHERE_INPUTS = "Sphere Multiply", "Sphere Add"


class AuthorsLook(NamedTuple):
    """What a cel material has from its MToon or MMD original."""

    tint: Term | None = None
    """What multiplies the base colour in the deepest shade."""
    sphere_map: Any = None
    """An image that is looked up by the normal in the camera's space."""
    sphere_adds: bool = False
    """Whether that is added to the base colour, and does not multiply it."""

    @classmethod
    def of(cls, material: Any) -> "AuthorsLook":
        """That of a cel material, or of an original."""
        found = _tone_nodes(material) if material and material.node_tree else []
        if found:
            inputs = expressions.inputs_of(found[0])
            has_tint = toon_shaders.read(inputs, _HAS_TINT.lower(), 0) != 0
            tint = toon_shaders.read(inputs, _TINT.lower()) if has_tint else None
            multiply, add = (toon_shaders.read(inputs, name.lower()) for name in _SPHERE_INPUTS)
        else:
            toon = base_colour.toon_inputs(material) if material else {}
            tint, (multiply, add) = (
                toon_shaders.shade_tint(material, toon),
                toon_shaders.sphere_map(toon),
            )
        added = toon_shaders.image_of(add)
        return cls(tint, added or toon_shaders.image_of(multiply), added is not None)

    def tints(self, layers: shader_eval.Layers) -> Floats | None:
        """(samples, 3), or (1, 3) if it is the same everywhere."""
        if self.tint is None:
            return None
        return (shader_eval.value(self.tint, layers, textures.thumbnail) * np.ones((3, 1))).T

    @property
    def usual_tint(self) -> Floats | None:
        """The median over the texture."""
        grid = (np.indices((32, 32), np.float32).reshape(2, -1) + 0.5) / 32
        tints = self.tints(lambda kind, _: grid if kind == "UV" else None)
        return None if tints is None else np.median(tints, 0)


def flat_alpha(base: BaseColour) -> Term:
    """The alpha to use in flat tones. Glass becomes a faint film."""
    if base.transmission == 0:
        return base.alpha
    return MixExpression(base.transmission, base.alpha, 1 - GLASS_CLEARNESS, "MULTIPLY")


def plain_copy(original: Material, name: str) -> Any:
    """A copy that the VRM add-on does not take for MToon, and so neither relinks nor outlines."""
    material: Any = objects.local_copy(original)
    material.name, material.use_fake_user = name, False
    addon_data.remove(material, "vrm_addon_extension")
    return material


def new(original: Material | None, style: CelStyle, assigned: Material | None) -> Material:
    """A cel copy of `original`. `assigned` is the material that meshes have in its place so far."""
    name = f"{original.name if original else 'Default'} Cel"
    material: Any = plain_copy(original, name) if original else bpy.data.materials.new(name)
    if cycles := getattr(material, "cycles", None):
        cycles.emission_sampling = "NONE"
    if original is None or not compat.uses_nodes(original):
        base = base_colour.of(original)
        compat.enable_nodes(material)
        material.node_tree.nodes.clear()
    else:
        _follow_keys(material, original)
        _own_groups(material)
        object_inputs.rewire(material)
        base = base_colour.of(material)
    _wire(material, base, style)
    export_nodes.write(material, alpha=export_nodes.alpha_of(material, assigned))
    return material


def restyled(cel: Material, style: CelStyle, tone: int = -1) -> Material:
    """A copy of a cel material in another style."""
    material: Any = cel.copy()
    for node in _tone_nodes(material):
        node.node_tree = style.shader
        node.inputs["Tone"].default_value = tone
    return material


def flat_copies(cel: Material, style: CelStyle, tones: Sequence[int]) -> Iterator[Material]:
    """For each of the style's tones, a copy that shows it whatever the light."""
    alpha = export_nodes.alpha_of(cel) if tones else None
    colours = style.shades().painted(
        np.array(cel.diffuse_color)[:3], AuthorsLook.of(cel).usual_tint
    )
    for tone in tones:
        material: Any = restyled(cel, style, tone)
        material.name, material.diffuse_color[:3] = f"{cel.name} {tone}", colours[tone]
        write_export_nodes(material, style, alpha)
        yield material


def write_export_nodes(cel: Material, style: CelStyle | None, alpha: Product | None = None) -> None:
    """Add the nodes for exporters: a cut tone's own colour, or else the base colour."""
    if style and (tone := tone_of(cel)) >= 0:
        shades, tint = style.shades(), AuthorsLook.of(cel).usual_tint
        export_nodes.write(cel, lambda colours: shades.painted(colours, tint)[..., tone, :], alpha)
    else:
        export_nodes.write(cel, alpha=alpha)


def remove(unused: Sequence[Material]) -> None:
    """Delete cel materials, and the groups that were copied for them."""
    shared = {node.node_tree for each in unused for node in _tone_nodes(each)}
    groups = {group for each in unused for group in style_nodes.groups_in(each.node_tree)}
    if unused:
        bpy.data.batch_remove(unused)
    style_nodes.remove_unused(list(groups - shared))


def _tone_nodes(material: Any) -> list[Any]:
    return [node for node in material.node_tree.nodes if node.name == "Sakuga Tones"]


def tone_of(material: Material | None) -> int:
    """The one tone that a cut copy's material shows; or -1."""
    found = _tone_nodes(material) if material and material.node_tree else []
    return round(found[0].inputs["Tone"].default_value) if found else -1


def look_of(material: Material | None) -> CelStyle | None:
    """The style that a cel material, or a copy of one, renders in."""
    found = _tone_nodes(material) if material and material.node_tree else []
    return style_nodes.of_shader(found[0].node_tree) if found else None


def _follow_keys(material: Any, original: Any) -> None:
    """Drive the copy's inputs from those that keys or VRM expressions change on the original.

    A shader's inputs get nodes of their own, which still count once that shader is disconnected.
    """
    tree = material.node_tree
    keyed = {each.data_path for each in actions.animated(original.node_tree)}
    shaders = [node for node in tree.nodes if any(each.type == "SHADER" for each in node.outputs)]
    shaders += base_colour.groups_with_outputs(material)
    for socket in [each for node in tree.nodes for each in node.inputs if not each.is_linked]:
        if socket.type not in _HOLDERS:
            continue
        path, is_shader = socket.path_from_id("default_value"), socket.node in shaders
        if not (_is_expression_input(socket) or (is_shader and path in keyed)):
            continue
        target = socket
        if is_shader:
            holder = tree.nodes.new(_HOLDERS[socket.type])
            tree.links.new(holder.outputs[0], socket)
            target = (holder.inputs or holder.outputs)[0]
            target.default_value = socket.default_value
        for index in [-1] if socket.type == "VALUE" else range(3):
            actions.drive_from(target, "default_value", original, f"node_tree.{path}", index)


def _is_expression_input(socket: Any) -> bool:
    """Whether the VRM add-on sets the input for an expression that changes the lit colour."""
    if socket.name.startswith("Expression UV"):
        return bool(socket.node.name == "Mtoon1BaseColorTexture.Uv")
    return bool(socket.name.startswith("Expression Color"))


def _ports(base: BaseColour) -> list[Port]:
    return expressions.ports(MixExpression(flat_alpha(base), base.colour or 0, 0))


def _nodes_read(base: BaseColour) -> set[Any]:
    """The nodes that the paint depends on, and the group nodes that those lie inside."""
    ports = expressions.upstream(*_ports(base))
    return {node for port in ports for node in (*port.groups, port.socket.node)}


def _own_groups(material: Material) -> None:
    """Copy the node groups that will be changed, so that the original's stay as they are."""
    own: set[NodeTree] = set()
    while True:
        base = base_colour.of(material)
        changed = *_ports(base), *object_inputs.read_by(material)
        groups = [node for port in changed for node in port.groups]
        groups += set(base_colour.groups_with_outputs(material)) & _nodes_read(base)
        shared = next((node for node in groups if node.node_tree not in own), None)
        if shared is None:
            return
        shared.node_tree = shared.node_tree.copy()
        shared.node_tree.use_fake_user = False
        own.add(shared.node_tree)


def _only_output(material: Any, base: BaseColour) -> Any:
    """Leave the material one Material Output, at its top, and return that."""
    tree, output = material.node_tree, base_colour.output_of(material)
    output = output or tree.nodes.new("ShaderNodeOutputMaterial")
    trees, needed = [tree], _nodes_read(base)
    for node in base_colour.groups_with_outputs(material):
        if node in needed:
            trees.append(node.node_tree)
        else:
            tree.nodes.remove(node)
    for each in trees:
        for node in [node for node in each.nodes if node.type == output.type and node != output]:
            each.nodes.remove(node)
    output.mute, output.target = False, "ALL"
    return output


def _with_straight_alpha(base: BaseColour) -> Term:
    """The base colour, wired to use the Alpha of each image whose Alpha the original used.

    Renderers darken an image's colour by its alpha unless that output is used, and an opaque MToon
    uses it to no effect. So does this: lightening with black changes no colour.
    """
    colour, used = base.colour or 0.0, expressions.upstream(base.colour, flat_alpha(base))
    for port in expressions.upstream(base.colour):
        node = port.socket.node
        if node.type == "TEX_IMAGE" and not port.groups:
            alpha = Port(node.outputs["Alpha"])
            if alpha.socket.is_linked and alpha not in used:
                colour = MixExpression(alpha, colour, 0.0, "LIGHTEN")
    return colour


def _wire(material: Any, base: BaseColour, style: CelStyle) -> None:
    colour = _with_straight_alpha(base)
    toon = base_colour.toon_inputs(material)
    tint, spheres = toon_shaders.shade_tint(material, toon), toon_shaders.sphere_map(toon)
    tree, output = material.node_tree, _only_output(material, base)
    before, graph = set(tree.nodes), Graph(tree)
    shader = graph.call(style.shader, expressions.as_input(graph, colour, True))
    shader.output.node.name = "Sakuga Tones"
    authored = {_TINT: 1.0 if tint is None else tint, _HAS_TINT: float(tint is not None)}
    for name, term in (authored | dict(zip(_SPHERE_INPUTS, spheres, strict=True))).items():
        if socket := shader.output.node.inputs.get(name):  # A style of format 1 has none of them.
            graph.feed(socket, expressions.as_input(graph, term, socket.type == "RGBA"))
    if isinstance(base.colour, tuple) and expressions.is_constant(base.colour):
        material.diffuse_color[:3] = base.colour
    alpha = flat_alpha(base)
    if material.use_backface_culling:  # Which Cycles does not do by itself.
        alpha = MixExpression(
            Port(graph.node("ShaderNodeNewGeometry")["Backfacing"].output), alpha, 0.0
        )
    if alpha != 1:
        clear = graph.node("ShaderNodeBsdfTransparent")
        shader = graph.node(
            "ShaderNodeMixShader", expressions.as_input(graph, alpha, False), clear, shader
        )
    if (mmd := tree.nodes.get("mmd_shader")) and mmd.outputs:
        # When a setting changes, MMD Tools links its shader to the output if it leads nowhere.
        tree.links.new(mmd.outputs[0], tree.nodes.new("NodeReroute").inputs[0])
    tree.links.new(shader.output, output.inputs["Surface"])
    for node in set(tree.nodes) - before:
        node.location += output.location
    output.location.x = shader.output.node.location.x + 220
