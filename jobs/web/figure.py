"""The character in its rest pose, and what the export loses of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from bpy.types import Action, Object, Scene, ViewLayer

from ... import properties
from ...bridge import cover, modifiers, paints, pose
from ...bridge.stage import Stage, use_render_settings
from ...bridge.web import losses, parts, pieces, shape_keys
from ...bridge.web.finishes import Painter
from ...bridge.web.keyed_colours import KeyedColour
from ...errors import SakugaError, check_size
from ...solvers.arrays import Floats
from ...solvers.web import skinning
from ...solvers.web.model import Piece
from .. import layers, material_warnings
from ..lines import sets

MOST_TRIANGLES = 500_000


@dataclass(frozen=True)
class Figure:
    parts: list[Object]
    pieces: list[Piece]
    """One for each part."""
    world: Floats
    """The rig's matrix, in which the pieces stand."""
    cloth: dict[Object, Piece]
    """The parts that play a cloth bake."""
    shape_keys: dict[Object, list[str]]
    """The names of the animated ones, which are at zero in the pieces."""
    keyed_colours: list[KeyedColour]
    """Of the materials whose colour is animated, which have their steady paint in the pieces."""
    losses: list[losses.Loss]


def read(
    scene: Scene, view_layer: ViewLayer, rig: Object, clips: Sequence[Action], texture_size: int
) -> Figure:
    carried = [obj for obj in parts.of(rig, view_layer) if not properties.is_generated(obj)]
    lost = [each for obj in carried for each in losses.of_object(obj, rig, clips, _drape(obj, obj))]
    solid = [obj for obj in carried if obj.type in parts.WITH_FACES]
    draped = [obj for obj in solid if _drape(obj, obj)]
    shaped = {obj: names for obj in solid if (names := shape_keys.animated(obj, clips))}
    meshes = [obj for obj in solid if obj.type == "MESH"]
    is_unseen = bool(meshes) and all(map(cover.is_invisible, meshes)) and not _fades(meshes)
    painter = Painter(texture_size, ignores_alpha=is_unseen)
    widths = sets.outline_of(scene, solid)

    with Stage(scene) as stage:
        cast = at_rest(stage, rig, solid, shaped)
        stage.show(scene.frame_current)
        resting, models = stage.evaluated(cast[rig]), [stage.evaluated(cast[obj]) for obj in solid]
        world = pose.checked(rig.name, resting.matrix_world)
        counts = [pieces.triangle_count(model) for model in models]
        remedy = "lower its subdivision, or decimate it"
        check_size(f"'{rig.name}'", sum(counts), MOST_TRIANGLES, "triangles", remedy)
        found = {
            obj: pieces.read(
                obj,
                model,
                rig,
                resting,
                parts.is_fixed(obj, rig, clips),
                obj in draped or obj in shaped,
                painter,
                widths[obj],
            )
            for obj, model, count in zip(solid, models, counts, strict=True)
            if count
        }
    shown = {obj: piece for obj, piece in found.items() if piece.surfaces}
    if not shown:
        raise SakugaError(
            f"'{rig.name}' has no mesh that renders: show one in renders, or run Body from Bones"
        )
    crowded = f"weights past the strongest {skinning.MOST_INFLUENCES} of a vertex"
    lost += [(crowded, each.name) for each in shown.values() if skinning.is_crowded(each)]
    lost += [("the detail of textures on a second mapping", each) for each in painter.mixing_maps]
    for material, original in material_warnings.originals(shown).items():
        lost += [
            (what, original.name)
            for each in (material, original)
            for what in losses.of_material(each, material in painter.keyed)
        ]
        lost += [("missing images", each) for each in paints.missing_images(original)]
    lost += [("an Alpha of 0, which would hide everything", rig.name)] * is_unseen
    cloth = {obj: piece for obj, piece in shown.items() if obj in draped}
    shaped = {obj: names for obj, names in shaped.items() if obj in shown}
    keyed = list(painter.keyed.values())
    return Figure(list(shown), list(shown.values()), world, cloth, shaped, keyed, lost)


def _fades(meshes: Sequence[Object]) -> bool:
    """Whether the alpha of one of their materials is animated."""
    found = (KeyedColour.of(slot.material) for obj in meshes for slot in obj.material_slots)
    return any(each.fades for each in found if each)


def _drape(obj: Object, original: Object) -> Any:
    """The modifier that plays a cloth bake in renders."""
    found: Any = modifiers.running(obj, properties.stored(original).cloth.tree)
    return found if found and found.show_render else None


def at_rest(
    stage: Stage, rig: Object, solid: list[Object], shaped: dict[Object, list[str]]
) -> dict[Object, Any]:
    """Stand-ins in the rest pose, with the shape keys that `shaped` names at zero."""
    cast = parts.cast(stage, parts.with_leaders([rig, *solid]))
    shape_keys.copy_for(stage, cast, shaped)
    for obj, names in shaped.items():
        shape_keys.hold_at_zero(cast[obj], names)
    for original, copy in cast.items():
        use_render_settings(copy)
        if drape := _drape(copy, original):
            drape.show_viewport = False
        # Even in Rest Position, a posed bendy bone bends its skin.
        if binding := parts.binding(copy, cast[rig]):
            binding.show_viewport = False
        if copy.parent_type == "ARMATURE":
            copy.parent_type = "OBJECT"
    layers.leave_out(cast[rig])
    cast[rig].data = stage.keep(cast[rig].data.copy())
    cast[rig].data.pose_position = "REST"
    return cast
