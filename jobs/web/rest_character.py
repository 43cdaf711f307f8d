"""Reads the character in its rest pose, and lists what the export cannot carry."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bpy.types import Action, Object, Scene, ViewLayer

from ... import properties
from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, use_render_settings
from ...bridge.nodes import modifiers
from ...bridge.shading import base_colour, opacity
from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...properties.cloth import ClothSettings
from ...solvers.math.arrays import Floats
from ...solvers.web import skinning
from ...solvers.web.model import ExportedMesh
from ..cel import heads
from ..cel.head_reader import HeadBone
from ..core import material_warnings
from ..rig import sway_layers
from . import extract_mesh, gather, outline, shape_keys, unsupported
from .bake_materials import MaterialBaker
from .keyed_colours import KeyedColour

MAX_TRIANGLES = 500_000


@dataclass(frozen=True)
class RestCharacter:
    parts: list[Object]
    pieces: list[ExportedMesh]
    """The exported mesh of each part."""
    world: Floats
    """The rig's world matrix, with which the meshes were read."""
    cloth: dict[Object, ExportedMesh]
    """The parts that play a cloth bake."""
    shape_keys: dict[Object, list[str]]
    """The names of each part's animated shape keys, which are at zero in the meshes."""
    keyed_colours: list[KeyedColour]
    """The materials whose colour is animated. The meshes have their still versions."""
    losses: list[unsupported.Loss]


def read(
    scene: Scene, view_layer: ViewLayer, rig: Object, clips: Sequence[Action], texture_size: int
) -> RestCharacter:
    carried = [obj for obj in gather.of(rig, view_layer) if not properties.is_generated(obj)]
    lost = [
        each
        for obj in carried
        for each in unsupported.of_object(obj, rig, clips, _cloth_modifier(obj, obj))
    ]
    solid = [obj for obj in carried if obj.type in gather.WITH_FACES]
    with_cloth = [obj for obj in solid if _cloth_modifier(obj, obj)]
    shaped = {obj: names for obj in solid if (names := shape_keys.animated(obj, clips))}
    meshes = [obj for obj in solid if obj.type == "MESH"]
    is_unseen = bool(meshes) and all(map(opacity.is_invisible, meshes)) and not _fades(meshes)
    baker = MaterialBaker(texture_size, ignores_alpha=is_unseen)
    widths = outline.widths(scene, solid)
    head = HeadBone.of(rig)

    with heads.stored_meanwhile(scene, meshes), TempScene(scene) as temp_scene:
        temp_copies = at_rest(temp_scene, rig, solid, shaped)
        temp_scene.show(scene.frame_current)
        resting = temp_scene.evaluated(temp_copies[rig])
        models = [temp_scene.evaluated(temp_copies[obj]) for obj in solid]
        world = pose.checked(rig.name, resting.matrix_world)
        counts = [extract_mesh.triangle_count(model) for model in models]
        remedy = Message("lower its subdivision, or decimate it")
        check_size(quoted(rig.name), sum(counts), MAX_TRIANGLES, "triangles", remedy)
        found = {
            obj: extract_mesh.read(
                obj,
                model,
                rig,
                resting,
                gather.is_fixed(obj, rig, clips),
                obj in with_cloth or obj in shaped,
                baker,
                widths[obj],
                head.name if head else "",
            )
            for obj, model, count in zip(solid, models, counts, strict=True)
            if count
        }
    shown = {obj: piece for obj, piece in found.items() if piece.surfaces}
    if not shown:
        raise SakugaError(
            "'{}' has no mesh that renders: show one in renders, or run Body from Bones", rig.name
        )
    crowded = Message("weights past the strongest {} of a vertex", skinning.MAX_INFLUENCES)
    lost += [(crowded, each.name) for each in shown.values() if skinning.is_crowded(each)]
    lost += [
        (Message("the detail of textures on a second mapping"), each) for each in baker.mixing_maps
    ]
    for material, original in material_warnings.originals(shown).items():
        lost += [
            (what, original.name)
            for each in (material, original)
            for what in unsupported.of_material(each, material in baker.keyed)
        ]
        lost += [(Message("missing images"), each) for each in base_colour.missing_images(original)]
    lost += [(Message("an Alpha of 0, which would hide everything"), rig.name)] * is_unseen
    cloth = {obj: piece for obj, piece in shown.items() if obj in with_cloth}
    shaped = {obj: names for obj, names in shaped.items() if obj in shown}
    keyed = list(baker.keyed.values())
    return RestCharacter(list(shown), list(shown.values()), world, cloth, shaped, keyed, lost)


def _fades(meshes: Sequence[Object]) -> bool:
    """Whether the alpha of one of their materials is animated."""
    found = (KeyedColour.of(slot.material) for obj in meshes for slot in obj.material_slots)
    return any(each.fades for each in found if each)


def _cloth_modifier(obj: Object, original: Object) -> Any:
    """The modifier that plays a cloth bake in renders."""
    found: Any = modifiers.running(obj, ClothSettings.stored(original).tree)
    return found if found and found.show_render else None


def at_rest(
    temp_scene: TempScene, rig: Object, solid: list[Object], shaped: dict[Object, list[str]]
) -> dict[Object, Any]:
    """Add copies in the rest pose, with the shape keys that `shaped` names at zero."""
    temp_copies = gather.add_copies(temp_scene, gather.with_followed([rig, *solid]))
    shape_keys.copy_for(temp_scene, temp_copies, shaped)
    for obj, names in shaped.items():
        shape_keys.hold_at_zero(temp_copies[obj], names)
    for original, copy in temp_copies.items():
        use_render_settings(copy)
        if cloth_bake := _cloth_modifier(copy, original):
            cloth_bake.show_viewport = False
        # Even in Rest Position, a posed bendy bone bends its skin.
        if binding := gather.binding(copy, temp_copies[rig]):
            binding.show_viewport = False
        if copy.parent_type == "ARMATURE":
            copy.parent_type = "OBJECT"
    sway_layers.leave_out(temp_copies[rig])
    temp_copies[rig].data = temp_scene.keep(temp_copies[rig].data.copy())
    temp_copies[rig].data.pose_position = "REST"
    return temp_copies
