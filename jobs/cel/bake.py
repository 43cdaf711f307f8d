"""Cut Tones: copies of meshes with the tone borders cut in, shown in place of their sources."""

from dataclasses import astuple
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers, display, meshes, native_physics, objects
from ...bridge.nodes import modifiers
from ...bridge.scene import merging
from ...bridge.user_edits import edits
from ...errors import check_size
from ...messages import Message, counted, joined_clauses, quoted
from ...properties.cel import CelRecord, CelSceneSettings
from ...solvers.cel import tones
from ..core import material_warnings
from ..core.runner import Report, report_with_kept
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from . import doubled_faces, material_slots, split_mesh, targets
from .style_nodes import CelStyle

MAX_TRIANGLES = 3_000_000


def bake(context: Context, options: targets.CelOptions) -> Report:
    """Cut the selection as it is posed and lit on this frame."""
    scene, parts, frame = context.scene, targets.parts(context), context.scene.frame_current
    for part in parts:
        native_physics.check_baked(scene, part)
    with material_slots.removing_unused() as kept, TempScene(scene) as temp_scene:
        # Unless told otherwise, each part keeps the style that it has.
        bare = [
            part for part in parts if options != targets.CelOptions() or not targets.style_of(part)
        ]
        common = targets.style_for(scene, parts, options)
        chosen = [common if part in bare else targets.style_of(part) or common for part in parts]
        posed = models(context, temp_scene, dict(zip(parts, chosen, strict=True)), frame)
        pairs = zip(posed, chosen, strict=True)
        copies, edited = replace_copies(scene, dict(zip(parts, pairs, strict=True)), frame)
        kept += edited
    made = quoted(copies[0].name) if len(copies) == 1 else counted(len(copies), "mesh object")
    done = report(scene, Message("Cut {} on frame {}", made, frame), kept)
    return material_warnings.with_material_warnings(done, parts, evaluates_nodes=False)


def replace_copies(
    scene: Scene, parts: dict[Object, tuple[Any, CelStyle]], frame: int
) -> tuple[list[Object], list[str]]:
    """Cut each part's evaluated mesh in its style.

    Returns the copies, and edited old ones' names.
    """
    for part, (model, _) in parts.items():
        check_model(part, model)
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
    copies = [_cut(scene, part, *each, frame, reused.get(part)) for part, each in parts.items()]
    kept += material_slots.discard_unused()
    edits.drop_suffixes(slot.material for copy in copies for slot in copy.material_slots)
    return copies, kept


def models(
    context: Context, temp_scene: TempScene, chosen: dict[Object, CelStyle], frame: int
) -> list[Any]:
    """The parts, evaluated as they render in their styles.

    The viewport's are used if they are equal.
    """
    depsgraph, scene = context.evaluated_depsgraph_get(), context.scene
    differs = scene.render.use_simplify or frame != scene.frame_current
    in_temp_scene = {
        part: add_lit_copy(temp_scene, part, style)
        for part, style in chosen.items()
        if differs or not style.lights(part) or not split_mesh.shows_as_rendered(part)
    }
    if in_temp_scene:
        temp_scene.show(frame)
    return [
        temp_scene.evaluated(in_temp_scene[part])
        if part in in_temp_scene
        else part.evaluated_get(depsgraph)
        for part in chosen
    ]


def input_key(model: Any, style: CelStyle) -> InputKey:
    shades, place = astuple(style.shades()), buffers.matrix(model.matrix_world)
    lit = meshes.points(model.data), split_mesh.brightness(model.data)
    return InputKey(model=buffers.fingerprint([*lit, place, *shades]))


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


def _cut(scene: Scene, part: Any, model: Any, style: CelStyle, frame: int, old: Any) -> Object:
    """Update the part's old copy, or add one."""
    source, shades, used_materials = model.data, style.shades(), split_mesh.materials(model)
    own = modifiers.running(part, style.lighting)
    normals = split_mesh.normals(source) if own and not own.show_render else None
    cut = tones.cut(
        split_mesh.polygons(source),
        len(source.vertices),
        split_mesh.brightness(source),
        shades,
        normals,
    )
    face_materials = (
        split_mesh.slots(source, len(used_materials))[cut.cut_from] * style.tones + cut.tones
    )
    used = np.bincount(face_materials) > 0
    name = f"{part.name} Tones"
    mesh = split_mesh.new(
        name, source, cut, (used.cumsum() - 1)[face_materials], smooth=shades.rim_size > 0
    )
    slots, numbers = np.divmod(np.flatnonzero(used), style.tones)
    spare = list(filter(material_slots.is_cel, old.data.materials)) if old else []
    for slot in np.unique(slots).tolist():
        for material in material_slots.flat_materials(
            used_materials[slot], style, numbers[slots == slot].tolist(), spare
        ):
            mesh.materials.append(material)
    copy = objects.add_beside(scene, part, name, mesh)
    split_mesh.place(copy, model)
    copy.hide_render = part.hide_render
    for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
        setattr(copy, f"visible_{ray}", False)
    if doubled_faces.modifier_of(model):
        doubled_faces.separate(copy)
    edits.mark(copy)
    if old:
        merging.cancel_parent(scene, old, frame)
        merging.update(old, copy)
        copy = old
    record = CelRecord.stamp(copy)
    record.source = part
    record.shader, record.lighting = style.shader, style.lighting
    record.inputs = input_key(model, style).text
    BakeArgs(arguments={"frame": frame}).write(record)
    if not is_cut(part):
        _hide_from_camera(part)
    return copy


def _hide_from_camera(part: Any) -> None:
    """The camera sees the copy and all other rays the source, so that the two never z-fight."""
    record = CelRecord.stamp(part)
    record.shown_as, record.was_seen = part.display_type, part.visible_camera
    part.display_type, part.visible_camera = "BOUNDS", False
