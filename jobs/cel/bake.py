"""Copies of meshes with the tone borders cut in, which show in place of their sources."""

from dataclasses import astuple
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge import (
    buffers,
    cuts,
    display,
    doubled_faces,
    edits,
    merging,
    meshes,
    modifiers,
    objects,
    physics,
)
from ...bridge.looks import Look
from ...bridge.stage import Stage
from ...errors import check_size
from ...solvers.toon import tones
from .. import material_warnings
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from ..runner import Report, counted
from . import choice, wardrobe

MOST_TRIANGLES = 3_000_000


def bake(context: Context, wish: choice.Wish) -> Report:
    """Cut the selection as it is posed and lit on this frame."""
    scene, parts, frame = context.scene, choice.parts(context), context.scene.frame_current
    for part in parts:
        physics.check_baked(scene, part)
    with wardrobe.tidying() as kept, Stage(scene) as stage:
        # Unless told otherwise, each part keeps the look that it has.
        bare = [part for part in parts if wish != choice.Wish() or not choice.look_of(part)]
        common = choice.look_for(scene, parts, wish)
        chosen = [common if part in bare else choice.look_of(part) or common for part in parts]
        posed = models(context, stage, dict(zip(parts, chosen, strict=True)), frame)
        pairs = zip(posed, chosen, strict=True)
        copies, edited = replace_copies(scene, dict(zip(parts, pairs, strict=True)), frame)
        kept += edited
    made = f"'{copies[0].name}'" if len(copies) == 1 else counted(len(copies), "mesh object")
    done = report(scene, f"Cut {made} on frame {frame}", kept)
    return material_warnings.added(done, parts, as_numbers=False)


def replace_copies(
    scene: Scene, parts: dict[Object, tuple[Any, Look]], frame: int
) -> tuple[list[Object], list[str]]:
    """From each part's model and look. Returns the copies, and the names of edited old ones."""
    for part, (model, _) in parts.items():
        check_model(part, model)
    reused, others = {}, []
    for copy in sorted(copies_of(scene, list(parts)), key=lambda each: each.name):
        record = properties.stored(copy).cel
        is_free = objects.is_local(copy) and record.order and not is_edited(copy)
        if is_free and record.source not in reused:
            reused[record.source] = copy
        else:
            others.append(copy)
    kept = _remove(others)
    for part in parts.keys() - reused.keys():
        _show_again(part)
    copies = [_cut(scene, part, *each, frame, reused.get(part)) for part, each in parts.items()]
    kept += wardrobe.discard_unused()
    edits.drop_suffixes(slot.material for copy in copies for slot in copy.material_slots)
    return copies, kept


def models(context: Context, stage: Stage, chosen: dict[Object, Look], frame: int) -> list[Any]:
    """The parts as they render in their looks: from the viewport if that is the same."""
    depsgraph, scene = context.evaluated_depsgraph_get(), context.scene
    differs = scene.render.use_simplify or frame != scene.frame_current
    staged = {
        part: lit_stand_in(stage, part, look)
        for part, look in chosen.items()
        if differs or not look.lights(part) or not cuts.shows_as_rendered(part)
    }
    if staged:
        stage.show(frame)
    return [
        stage.evaluated(staged[part]) if part in staged else part.evaluated_get(depsgraph)
        for part in chosen
    ]


def input_key(model: Any, look: Look) -> InputKey:
    shades, place = astuple(look.shades()), buffers.matrix(model.matrix_world)
    lit = meshes.points(model.data), cuts.brightness(model.data)
    return InputKey(model=buffers.fingerprint([*lit, place, *shades]))


def lit_stand_in(stage: Stage, part: Object, look: Look | None) -> Object:
    """A stand-in that evaluates with the brightness of that look."""
    model = stage.as_rendered(part)
    if look:
        own = modifiers.running(model, properties.stored(part).cel.lighting)
        if own and own.node_group != look.lighting:  # type: ignore[attr-defined]
            model.modifiers.remove(own)
        if own is None and choice.with_doubled_faces([part]):
            doubled_faces.separate(model)
        look.light(model)
    return model


def check_model(part: Object, model: Any) -> None:
    mesh, remedy = model.data, "lower its subdivision"
    triangles = len(mesh.loops) - 2 * len(mesh.polygons)
    check_size(f"'{part.name}'", triangles, MOST_TRIANGLES, "triangles", remedy)
    for values in (meshes.points(mesh), buffers.matrix(model.matrix_world)):
        buffers.check_usable(part.name, "vertex or transform", values)


def report(scene: Scene, text: str, kept: list[str]) -> Report:
    """The last step of adding or cutting tones: leave the default view, which greys them."""
    settings = properties.stored(scene).cel
    if display.has_default_view(scene) and scene.is_editable and not settings.has_set_view:
        display.show_true_colours(scene)
        properties.stamp(scene).cel.has_set_view = True
        text += "; the view transform is now Standard, for true colours"
    if kept:
        return Report(f"{text}; '{kept[0]}' was edited, and is kept", warning=True)
    if display.greys_colours(scene):
        return Report(f"{text}; the view transform greys them: use Fix View", warning=True)
    return Report(text)


def is_cut(part: Object) -> bool:
    return bool(properties.stored(part).cel.shown_as)


def is_edited(copy: Any) -> bool:
    """Whether the user has edited what a new cut would replace: its mesh, place or materials."""
    worn = filter(wardrobe.is_cel, copy.data.materials)
    return edits.is_data_edited(copy) or edits.is_moved(copy) or any(map(wardrobe.is_edited, worn))


def copies_of(scene: Scene, parts: list[Object]) -> list[Object]:
    return [obj for obj in scene.objects if properties.stored(obj).cel.source in parts]


def remove_copies(scene: Scene, parts: list[Object]) -> list[str]:
    """Show the parts again, and remove their copies but for edited ones, which are named."""
    kept = _remove(copies_of(scene, parts))
    for part in parts:
        _show_again(part)
    return kept + wardrobe.discard_unused()


def _remove(copies: list[Object]) -> list[str]:
    for copy in (each for each in copies if each.is_editable):
        properties.stored(copy).cel.order = ""
    return edits.remove(copies)


def _show_again(part: Any) -> None:
    record = properties.stored(part).cel
    if record.shown_as:
        if part.display_type == "BOUNDS":
            part.display_type = record.shown_as
        part.visible_camera |= record.was_seen
        record.shown_as = ""


def _cut(scene: Scene, part: Any, model: Any, look: Look, frame: int, old: Any) -> Object:
    """Update the part's old copy, or add one."""
    source, shades, worn = model.data, look.shades(), cuts.materials(model)
    own = modifiers.running(part, look.lighting)
    normals = cuts.normals(source) if own and not own.show_render else None
    cut = tones.cut(
        cuts.polygons(source), len(source.vertices), cuts.brightness(source), shades, normals
    )
    paints = cuts.slots(source, len(worn))[cut.cut_from] * look.tones + cut.tones
    used = np.bincount(paints) > 0
    name = f"{part.name} Tones"
    mesh = cuts.new(name, source, cut, (used.cumsum() - 1)[paints], smooth=shades.rim_size > 0)
    slots, numbers = np.divmod(np.flatnonzero(used), look.tones)
    spare = list(filter(wardrobe.is_cel, old.data.materials)) if old else []
    for slot in np.unique(slots).tolist():
        for material in wardrobe.flat(worn[slot], look, numbers[slots == slot].tolist(), spare):
            mesh.materials.append(material)
    copy = objects.add_beside(scene, part, name, mesh)
    cuts.place(copy, model)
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
    record = properties.stamp(copy).cel
    record.source = part
    record.shader, record.lighting = look.shader, look.lighting
    record.inputs = input_key(model, look).text
    BakeArgs(arguments={"frame": frame}).write(record)
    if not is_cut(part):
        _hide_from_camera(part)
    return copy


def _hide_from_camera(part: Any) -> None:
    """The copy shows to the camera and the source to all other rays, so that they never fight."""
    record = properties.stamp(part).cel
    record.shown_as, record.was_seen = part.display_type, part.visible_camera
    part.display_type, part.visible_camera = "BOUNDS", False
