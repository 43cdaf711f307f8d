"""Nodes that tell Blender's exporters a material's colour and alpha, and that no renderer uses.

EEVEE and Cycles each get a Material Output of their own, which they prefer to one for all. The
glTF exporter reads the active output. The FBX exporter reads the first Principled BSDF that leads
straight into any output, and knows only images that lead straight into that.
"""

from typing import Any

import bpy
import numpy as np

from ..nodes.builder import Graph, Socket
from . import base_colour, export_colours, shader_eval
from .export_colours import ExportTexture, Product, Shading

NAME = "Sakuga Export"
"""All the nodes' names start with this."""
_MATTE = {"Roughness": 1, "Specular_IOR_Level": 0}


def is_export_node(node: Any) -> bool:
    return bool(node.name.startswith(NAME))


def are_in(material: Any) -> bool:
    return any(map(is_export_node, material.node_tree.nodes))


def alpha_of(material: Any, assigned: Any = None) -> Product:
    """The material's alpha as a product.

    `assigned` is the material that meshes have for it so far.
    """
    return export_colours.of_alpha(base_colour.of(material).alpha, _surfaces(assigned or material))


def write(material: Any, shading: Shading | None = None, alpha: Product | None = None) -> None:
    """Add the nodes, in place of any earlier ones.

    With `shading`, the material is one flat tone, which is exported unlit where glTF allows it.
    """
    tree, alpha = material.node_tree, alpha or alpha_of(material)
    colour = export_colours.of_colour(base_colour.of(material).colour or 0.0, shading)
    for node in list(filter(is_export_node, tree.nodes)):
        tree.nodes.remove(node)
    corner = _separate_render_outputs(tree).location.copy()

    before, active, graph = set(tree.nodes), tree.nodes.active, Graph(tree)
    textures = dict.fromkeys(filter(None, (colour.texture, alpha.texture)))
    images = {texture: _image(graph, texture) for texture in textures}
    _for_fbx(graph, images, colour, alpha)
    # An unlit material loses its image unless its alpha, if it has any, is that image's own.
    is_unlit = shading and (_is_opaque(alpha) or alpha.texture == colour.texture)
    output = _for_gltf(graph, images, colour, alpha, bool(is_unlit))
    frame = graph.tree.nodes.new("NodeFrame")
    frame.label = "glTF, FBX"
    for number, node in enumerate([each for each in tree.nodes if each not in before]):
        node.name, node.select = f"{NAME} {number}", False
        if node != frame:
            node.location = corner.x + 400 + 1.4 * node.location.x, corner.y + 2 * node.location.y
            node.parent = frame
    tree.nodes.active = active
    output.is_active_output = True


def _surfaces(material: Any) -> list[shader_eval.Layers]:
    """Samples of the faces that have an MMD material.

    MMD has no alpha modes, so these must tell.
    """
    if not (material.node_tree and "mmd_shader" in material.node_tree.nodes):
        return []
    worn: Any = {
        (obj.data, index): None
        for obj in bpy.data.objects
        for index, slot in enumerate(obj.material_slots)
        if slot.material == material and obj.type == "MESH"
    }
    return [shader_eval.spread(mesh, index, shader_eval.MEAN_SAMPLES) for mesh, index in worn]


def _separate_render_outputs(tree: Any) -> Any:
    """Give EEVEE and Cycles a Material Output each, and return that of EEVEE."""
    eevee, cycles = (tree.get_output_node(each) for each in ("EEVEE", "CYCLES"))
    eevee = eevee or cycles or tree.nodes.new("ShaderNodeOutputMaterial")
    if cycles in (None, eevee):
        cycles = tree.nodes.new("ShaderNodeOutputMaterial")
        cycles.location = eevee.location.x, eevee.location.y - 180
        for socket, twin in zip(eevee.inputs, cycles.inputs, strict=True):
            for source in [link.from_socket for link in socket.links]:
                fork = tree.nodes.new("NodeReroute")
                fork.location = eevee.location.x - 40, eevee.location.y - 80
                tree.links.new(source, fork.inputs[0])
                tree.links.new(fork.outputs[0], socket)
                tree.links.new(fork.outputs[0], twin)
    eevee.target, cycles.target = "EEVEE", "CYCLES"
    return eevee


def _image(graph: Graph, texture: ExportTexture) -> Socket:
    *offset, rotation, width, height = texture.transform
    uv = [graph.node("ShaderNodeUVMap", uv_map=texture.uv_map)]
    if texture.transform != (0, 0, 0, 1, 1):
        transform = (*offset, 0), (0, 0, rotation), (width, height, 1)
        uv = [graph.node("ShaderNodeMapping", *uv, *transform)]
    return graph.node(
        "ShaderNodeTexImage",
        *uv,
        image=texture.image,
        interpolation=texture.interpolation,
        extension=texture.extension,
    )


def _is_opaque(alpha: Product) -> bool:
    return alpha.texture is None and alpha.attribute is None and alpha.factor[0] == 1


def _constant(product: Product) -> Any:
    values = product.factor.clip(0, 1).tolist()
    return (*values, 1) if len(values) == 3 else values[0]


def _for_fbx(
    graph: Graph, images: dict[ExportTexture, Socket], colour: Product, alpha: Product
) -> None:
    """Add the nodes that the FBX exporter reads.

    FBX has a number and an image side by side, and writes colour attributes by itself.
    """
    shader = graph.node("ShaderNodeBsdfPrincipled", **_MATTE)
    for name, product in (("Base Color", colour), ("Alpha", alpha)):
        socket = shader.output.node.inputs[name]
        socket.default_value = _constant(product)
        if product.texture:
            graph.tree.links.new(images[product.texture][product.output].output, socket)
    graph.node("ShaderNodeOutputMaterial", shader, label="FBX")


def _for_gltf(
    graph: Graph,
    images: dict[ExportTexture, Socket],
    colour: Product,
    alpha: Product,
    is_unlit: bool,
) -> Any:
    """Returns the output node."""
    painted, opacity = (_multiplied(graph, images, each) for each in (colour, alpha))
    if alpha.cutoff is not None:
        opacity = graph.node("ShaderNodeMath", 1, opacity < alpha.cutoff, operation="SUBTRACT")
    if is_unlit:  # To the exporter, this mix is the sign of an unlit material.
        clear = graph.node("ShaderNodeBsdfTransparent")
        glow, path = graph.node("ShaderNodeEmission", painted), graph.node("ShaderNodeLightPath")
        shader = graph.node("ShaderNodeMixShader", path, clear, glow)
        if not _is_opaque(alpha):
            shader = graph.node("ShaderNodeMixShader", opacity, clear, shader)
    else:
        shader = graph.node("ShaderNodeBsdfPrincipled", painted, Alpha=opacity, **_MATTE)
        shader = graph.node("NodeReroute", shader)  # Which hides it from the FBX exporter.
    output = graph.tree.nodes.new("ShaderNodeOutputMaterial")
    output.label, output.location = "glTF", (shader.output.node.location.x + 220, 0)
    graph.tree.links.new(shader.output, output.inputs["Surface"])
    return output


def _multiplied(graph: Graph, images: dict[ExportTexture, Socket], product: Product) -> Any:
    is_colour = len(product.factor) == 3
    factors: list[Any] = [images[product.texture][product.output]] if product.texture else []
    if product.attribute is not None:
        attribute = graph.node("ShaderNodeVertexColor", layer_name=product.attribute)
        factors.append(attribute["Color" if is_colour else "Alpha"])
    if not factors or not np.allclose(product.factor, 1):
        factors.append(_constant(product))
    result = factors[0]
    for factor in factors[1:]:
        if is_colour:
            settings = {"data_type": "RGBA", "blend_type": "MULTIPLY"}
            result = graph.node("ShaderNodeMix", 1, result, factor, **settings)
        else:
            result = graph.node("ShaderNodeMath", result, factor, operation="MULTIPLY")
    return result
