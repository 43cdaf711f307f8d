"""Finds what the export's format, with one matrix a joint and one texture a material, loses."""

from collections.abc import Iterator, Sequence
from typing import Any

from bpy.types import Action, Material, Object

from ...bridge.data import actions
from ...bridge.nodes import builder
from ...bridge.shading import base_colour, expressions, outline_shells, shader_eval
from ...messages import Message
from . import gather, keyed_colours, shape_keys

Loss = tuple[Message, str]
"""What is lost, and the name of what had it."""

# These leave every vertex where the armature has put it.
_HARMLESS = (
    *("EDGE_SPLIT", "TRIANGULATE", "MASK", "COLLISION", "NORMAL_EDIT", "WEIGHTED_NORMAL"),
    *("DATA_TRANSFER", "UV_PROJECT", "UV_WARP", "VERTEX_WEIGHT_EDIT", "VERTEX_WEIGHT_MIX"),
    "PARTICLE_SYSTEM",
)
_MOVING = (
    *("ARMATURE", "CLOTH", "SOFT_BODY", "WAVE", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "OCEAN"),
    *("HOOK", "LATTICE", "CURVE", "MESH_DEFORM", "SURFACE_DEFORM", "SHRINKWRAP", "WARP"),
)


def of_object(obj: Any, rig: Object, clips: Sequence[Action], cloth_bake: Any) -> Iterator[Loss]:
    """What is lost of the object. `cloth_bake` is its cloth bake's modifier, which is carried."""
    if obj.type in ("CURVES", "GREASEPENCIL", "META") or obj.is_instancer or obj.particle_systems:
        yield Message("hair curves, particles, strokes and instances"), obj.name
    if obj.type not in gather.WITH_FACES:
        return
    if shape_keys.are_absolute_and_animated(obj, clips):
        yield Message("animated absolute shape keys"), obj.name
    keyed = [curve.data_path for curve in actions.animated(obj)]
    if any(path.startswith("modifiers") for path in keyed):
        yield Message("keyed modifiers"), obj.name
    if obj.rigid_body:
        yield Message("rigid body physics"), obj.name
    for what in _of_modifiers(obj, gather.binding(obj, rig), cloth_bake):
        yield what, obj.name


def _of_modifiers(obj: Any, binding: Any, cloth_bake: Any) -> Iterator[Message]:
    is_posed = False
    for modifier in (each for each in obj.modifiers if each.show_render):
        if modifier == binding:
            is_posed = True
            if modifier.use_deform_preserve_volume:
                yield Message("Preserve Volume")
            bones = (each for each in modifier.object.data.bones if each.name in obj.vertex_groups)
            if modifier.use_bone_envelopes or any(each.use_envelope_multiply for each in bones):
                yield Message("bone envelopes")
        elif modifier == cloth_bake or outline_shells.is_shell_modifier(modifier):
            continue
        elif modifier.type in _MOVING or _has_nodes(modifier, "GeometryNodeInputSceneTime"):
            yield Message("the motion of the '{}' modifier", modifier.name)
        elif is_posed and _reshapes(modifier):
            yield Message("the exact shape that '{}' gives after the armature", modifier.name)


def _reshapes(modifier: Any) -> bool:
    """Whether the modifier visibly moves vertices. Smooth by Angle and Sakuga's own do not."""
    if modifier.type == "NODES":
        moving = "GeometryNodeSetPosition", "GeometryNodeSubdivisionSurface"
        return not builder.is_own(modifier.node_group) and _has_nodes(modifier, *moving)
    return modifier.type not in _HARMLESS


def _has_nodes(modifier: Any, *kinds: str) -> bool:
    trees = [modifier.node_group] if modifier.type == "NODES" and modifier.node_group else []
    for tree in trees:
        trees += [node.node_tree for node in tree.nodes if getattr(node, "node_tree", None)]
    return any(node.bl_idname in kinds for tree in trees for node in tree.nodes)


def of_material(material: Material, has_keyed_colour: bool) -> Iterator[Message]:
    is_steady = all(map(keyed_colours.is_steady, actions.animated(material.node_tree)))  # type: ignore[arg-type]
    if not (is_steady or has_keyed_colour):
        yield Message("animated materials")
    paint = base_colour.of(material)
    nodes = (port.socket.node for port in expressions.upstream(paint.colour, paint.alpha))
    if any(
        node.type == "TEX_IMAGE" and node.image and node.image.source == "TILED" for node in nodes
    ):
        yield Message("UDIM tiles")
    if base_colour.has_unknown_shader(material):
        yield Message("nodes that cannot be read")
    for node in shader_eval.unknown_nodes(material):
        is_texture = node.type.startswith("TEX_") and node.type not in ("TEX_COORD", "TEX_IMAGE")
        yield Message("procedural textures" if is_texture else "nodes that cannot be read")
