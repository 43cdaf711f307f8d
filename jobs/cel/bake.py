"""Cut Tones: copies of meshes with the tone borders cut in, shown in place of their sources."""

from dataclasses import astuple
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Context, Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers, display, head_attributes, meshes, native_physics, objects
from ...bridge.data.instances import Placed
from ...bridge.nodes import modifiers
from ...bridge.scene import merging
from ...bridge.user_edits import edits
from ...errors import check_size
from ...messages import Message, counted, joined_clauses, quoted
from ...properties.cel import CelRecord, CelSceneSettings
from ..core import material_warnings
from ..core.runner import Report, report_with_kept
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from . import (
    cut_mesh,
    doubled_faces,
    heads,
    material_slots,
    shadows,
    split_mesh,
    targets,
    tone_fields,
    tone_nodes,
)
from .cel_materials import AuthorsLook
from .style_nodes import CelStyle

MAX_TRIANGLES = 3_000_000


class PosedPart(NamedTuple):
    """A part, evaluated as it renders in its style."""

    style: CelStyle
    lit: Any
    shadowed: Any
    """With its cast shadows and rim too, if they were asked for."""


def bake(context: Context, options: targets.CelOptions) -> Report:
    """Cut the selection as it is posed and lit on this frame."""
    scene, parts, frame = context.scene, targets.parts(context), context.scene.frame_current
    for part in parts:
        native_physics.check_baked(scene, part)
    with (
        material_slots.removing_unused() as kept,
        heads.stored_meanwhile(scene, parts),
        TempScene(scene) as temp_scene,
    ):
        # Unless told otherwise, each part keeps the style that it has.
        bare = [
            part for part in parts if options != targets.CelOptions() or not targets.style_of(part)
        ]
        common = targets.style_for(scene, parts, options)
        chosen = [common if part in bare else targets.style_of(part) or common for part in parts]
        posed = models(context, temp_scene, dict(zip(parts, chosen, strict=True)), frame)
        copies, edited = replace_copies(scene, posed, frame)
        kept += edited
    with material_slots.removing_unused():
        shadows.update(scene)
    made = quoted(copies[0].name) if len(copies) == 1 else counted(len(copies), "mesh object")
    done = report(scene, Message("Cut {} on frame {}", made, frame), kept)
    return material_warnings.with_material_warnings(done, parts, evaluates_nodes=False)


def replace_copies(
    scene: Scene, parts: dict[Object, PosedPart], frame: int
) -> tuple[list[Object], list[str]]:
    """Cut each part's evaluated mesh in its style.

    Returns the copies, and edited old ones' names.
    """
    for part, posed in parts.items():
        check_model(part, posed.lit)
    reused, others = {}, []
    for copy in sorted(copies_of(scene, list(parts)), key=lambda each: each.name):
        record = CelRecord.stored(copy)
        is_free = objects.is_local(copy) and record.order and not is_edited(copy)
        if is_free and record.source not in reused:
            reused[record.source] = copy
        else:
            others.append(copy)
    kept = _remove(others)
    for part in parts.keys() - reused.keys():
        _show_again(part)
    copies = [_cut(scene, part, each, frame, reused.get(part)) for part, each in parts.items()]
    kept += material_slots.discard_unused()
    edits.drop_suffixes(slot.material for copy in copies for slot in copy.material_slots)
    return copies, kept


def models(
    context: Context,
    temp_scene: TempScene,
    chosen: dict[Object, CelStyle],
    frame: int,
    with_shadows: bool = True,
) -> dict[Object, PosedPart]:
    """The viewport's meshes are used where they are equal."""
    depsgraph, scene = context.evaluated_depsgraph_get(), context.scene
    receivers: dict[Placed, CelStyle] = {
        (part, ()): style for part, style in chosen.items() if with_shadows and style.has_overlay
    }
    differs = scene.render.use_simplify or frame != scene.frame_current or receivers
    lit = {
        part: add_lit_copy(temp_scene, part, style)
        for part, style in chosen.items()
        if differs or not style.lights(part) or not split_mesh.shows_as_rendered(part)
    }
    found = shadows.add_shadowed_copies(temp_scene, scene, lit, receivers)
    shadowed = lit | {part: copy for (part, _), copy in found.items()}
    if lit:
        temp_scene.show(frame)

    def evaluated(copies: dict[Object, Object], part: Object) -> Any:
        return (
            temp_scene.evaluated(copies[part]) if part in copies else part.evaluated_get(depsgraph)
        )

    return {
        part: PosedPart(style, evaluated(lit, part), evaluated(shadowed, part))
        for part, style in chosen.items()
    }


def input_key(posed: PosedPart, thorough: bool) -> InputKey:
    model, shades = posed.lit, astuple(posed.style.shades())
    lit = meshes.points(model.data), split_mesh.brightness(model.data)
    key = InputKey(
        model=buffers.fingerprint([*lit, buffers.matrix(model.matrix_world), *shades[:5]])
    )
    if posed.style.is_current:
        key["look"] = buffers.fingerprint([*shades[5:], head_attributes.regions(model.data)])
        if thorough:
            fields = (
                tone_fields.stored(posed.shadowed.data, name)
                for name in (tone_nodes.SHADOW, tone_nodes.RIM)
            )
            key["shadows"] = buffers.fingerprint(each.round(2) for each in fields)
    return key


def add_lit_copy(temp_scene: TempScene, part: Object, style: CelStyle | None) -> Object:
    """Add a temporary copy that has the style's modifier, which computes its brightness."""
    model = temp_scene.as_rendered(part)
    if style:
        own = modifiers.running(model, CelRecord.stored(part).lighting)
        if own and own.node_group != style.lighting:  # type: ignore[attr-defined]
            model.modifiers.remove(own)
        if own is None and targets.with_doubled_faces([part]):
            doubled_faces.separate(model)
        style.light(model)
    return model


def check_model(part: Object, model: Any) -> None:
    mesh, remedy = model.data, Message("lower its subdivision")
    triangles = len(mesh.loops) - 2 * len(mesh.polygons)
    check_size(quoted(part.name), triangles, MAX_TRIANGLES, "triangles", remedy)
    for values in (meshes.points(mesh), buffers.matrix(model.matrix_world)):
        buffers.check_usable(part.name, "vertex or transform", values)


def report(scene: Scene, text: Message, kept: list[str]) -> Report:
    """The report of adding or cutting tones.

    It also replaces the default view, which greys them.
    """
    settings = CelSceneSettings.stored(scene)
    if display.has_default_view(scene) and scene.is_editable and not settings.has_set_view:
        display.show_true_colours(scene)
        CelSceneSettings.stamp(scene).has_set_view = True
        text = joined_clauses(
            [text, Message("the view transform is now Standard, for true colours")]
        )
    if kept:
        return report_with_kept(text, kept)
    if display.greys_colours(scene):
        return Report(text).with_warnings(
            Message("the view transform greys them: use Show True Colours")
        )
    return Report(text)


def is_cut(part: Object) -> bool:
    return bool(CelRecord.stored(part).shown_as)


def is_edited(copy: Any) -> bool:
    """Whether the user has edited what a new cut would replace: its mesh, place or materials."""
    used_materials = filter(material_slots.is_cel, copy.data.materials)
    return (
        edits.is_data_edited(copy)
        or edits.is_moved(copy)
        or any(map(material_slots.is_edited, used_materials))
    )


def copies_of(scene: Scene, parts: list[Object]) -> list[Object]:
    return [obj for obj in scene.objects if CelRecord.stored(obj).source in parts]


def remove_copies(scene: Scene, parts: list[Object]) -> list[str]:
    """Show the parts again, and remove their copies but for edited ones, which are named."""
    kept = _remove(copies_of(scene, parts))
    for part in parts:
        _show_again(part)
    return kept + material_slots.discard_unused()


def _remove(copies: list[Object]) -> list[str]:
    for copy in (each for each in copies if each.is_editable):
        CelRecord.stored(copy).order = ""
    return edits.remove(copies)


def _show_again(part: Any) -> None:
    record = CelRecord.stored(part)
    if record.shown_as:
        if part.display_type == "BOUNDS":
            part.display_type = record.shown_as
        part.visible_camera |= record.was_seen
        record.shown_as = ""


def _cut(scene: Scene, part: Any, posed: PosedPart, frame: int, old: Any) -> Object:
    """Update the part's old copy, or add one."""
    style, model, name = posed.style, posed.shadowed, f"{part.name} Tones"
    used_materials, own = split_mesh.materials(model), modifiers.running(part, style.lighting)
    # A sphere map is looked up by the normal, and so is the rim of format 1.
    smooth = any(AuthorsLook.of(each).sphere_map for each in used_materials)
    smooth |= not style.is_current and style.shades().rim_size > 0
    with cut_mesh.cut(model, style, bool(own and not own.show_render)) as (source, cut, tones):
        face_materials = (
            split_mesh.slots(source, len(used_materials))[cut.cut_from] * style.tones + tones
        )
        used = np.bincount(face_materials) > 0
        mesh = split_mesh.new(name, source, cut, (used.cumsum() - 1)[face_materials], smooth)
    slots, numbers = np.divmod(np.flatnonzero(used), style.tones)
    spare = list(filter(material_slots.is_cel, old.data.materials)) if old else []
    for slot in np.unique(slots).tolist():
        for material in material_slots.flat_materials(
            used_materials[slot], style, numbers[slots == slot].tolist(), spare
        ):
            mesh.materials.append(material)
    copy = objects.add_beside(scene, part, name, mesh)
    split_mesh.place(copy, model)
    head_attributes.copy_vectors(model, copy)
    copy.hide_render = part.hide_render
    for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(copy, f"visible_{ray}", False)
    if doubled_faces.modifier_of(posed.lit):
        doubled_faces.separate(copy)
    edits.mark(copy)
    if old:
        merging.cancel_parent(scene, old, frame)
        merging.update(old, copy)
        copy = old
    record = CelRecord.stamp(copy)
    record.source = part
    record.shader, record.lighting = style.shader, style.lighting
    record.inputs = input_key(posed, thorough=True).text
    BakeArgs(arguments={"frame": frame}).write(record)
    if not is_cut(part):
        _hide_from_camera(part)
    return copy


def _hide_from_camera(part: Any) -> None:
    """The camera sees the copy and all other rays the source, so that the two never z-fight."""
    record = CelRecord.stamp(part)
    record.shown_as, record.was_seen = part.display_type, part.visible_camera
    part.display_type, part.visible_camera = "BOUNDS", False
