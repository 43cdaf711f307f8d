"""Puts a line set's new lines in the place of its old ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bpy.types import Context, Material, Object, Scene

from ...bridge.data import buffers, freestyle_marks, objects
from ...bridge.nodes import modifiers
from ...bridge.shading import materials, surface_maps
from ...bridge.user_edits import edits
from ...messages import Message
from ...properties.lines import LineSetSettings
from ..cel import heads
from ..core import material_warnings
from ..core.runner import Report, report_with_kept
from ..results.input_key import InputKey
from . import inks, instance_lines, line_objects, sets
from .sets import LineSetPlan


@dataclass
class LineOutput:
    """The inks and objects that a job draws with, reused from the old lines where possible."""

    inks: list[Material]
    holder: Any = None
    """The old line object if it can be drawn on, or else a new one. A hull job sets it."""
    hulls: list[Object] = field(default_factory=list)
    """The old hulls that can be updated. A hull job takes out those that it has used."""
    has_old_inks: bool = False
    kept: list[str] = field(default_factory=list)
    """The names of old lines that were edited, and stay as plain objects."""


@contextmanager
def redrawing(line_set: LineSetPlan, method: str, key: InputKey) -> Iterator[LineOutput]:
    """Releases the old lines, and afterwards stores the set and deletes what was not reused.

    While the colours are the same, so are the materials, and with them any edits.
    """
    is_hull, old = method == "HULL", _inks_of(line_set.holder)
    wanted = [
        (colour, slot and surface_maps.cut_out(*slot))
        for colour, slot in line_set.inks(method).values()
    ]
    cut_outs = [(own.contents, *own[1:]) for _, own in wanted if own]
    palette = buffers.fingerprint([is_hull, [colour for colour, _ in wanted], *cut_outs])
    same = line_set.holder and LineSetSettings.stored(line_set.holder).palette == palette
    line_output = LineOutput(old, has_old_inks=bool(same and all(old) and len(old) == len(wanted)))
    if not line_output.has_old_inks:
        line_output.inks = [inks.material(is_hull, *each) for each in wanted]
    unedited, line_output.kept = _release(line_set)
    old_inks = [ink for obj in unedited for ink in _inks_of(obj)]
    if is_hull:
        line_output.hulls = unedited
    elif unedited == [line_set.holder] and not _is_hull(unedited[0]):
        line_output.holder = unedited.pop()
    else:
        line_output.holder = line_objects.add(line_set.scene, line_set.sources[0])
    yield line_output

    line_output.kept += edits.remove(unedited)
    line_output.kept += materials.discard(old_inks)
    edits.drop_suffixes([] if line_output.has_old_inks else line_output.inks)
    stored = LineSetSettings.stamp(line_output.holder)
    for name, value in line_set.style.items():
        setattr(stored, name, value)
    stored.sources.clear()
    for source in line_set.sources:
        stored.sources.add().object = source
    stored.left_out.clear()
    for material in line_set.left_out:
        stored.left_out.add().material = material
    stored.method, stored.inputs, stored.palette, stored.problem = method, key.text, palette, ""
    surface_maps.remove_unused()
    instance_lines.update(line_set.scene)


def clear(context: Context) -> Report:
    drawn, kept = [each for each in sets.selected(context, {}) if each.holder], []
    for each in drawn:
        objects.check_local(each.holder)  # type: ignore[arg-type]
    for each in drawn:
        unedited, edited = _release(each)
        old_inks = [ink for obj in unedited for ink in _inks_of(obj)]
        kept += edited + edits.remove(unedited)
        kept += materials.discard(old_inks)
        heads.release(each.scene, each.meshes)
    surface_maps.remove_unused()
    return report_with_kept("Removed the lines" if drawn else "The selection has no lines", kept)


def drawing_report(text: Message, kept: Sequence[str], line_sets: Sequence[LineSetPlan]) -> Report:
    """The report of a job that has drawn the sets."""
    return material_warnings.with_material_warnings(
        report_with_kept(text, kept), sets.inked_by_material(line_sets), evaluates_nodes=True
    )


def drawings_of(scene: Scene, holder: Object) -> list[Object]:
    """The holder and, if it is a hull, the other hulls of its set."""
    return [
        *(obj for obj in scene.objects if LineSetSettings.stored(obj).leader == holder),
        holder,
    ]


def is_edited(obj: Object) -> bool:
    """Whether the user has edited what a new drawing would replace."""
    stored = LineSetSettings.stored(obj)
    if stored.tree and (not modifiers.running(obj, stored.tree) or edits.is_edited(stored.tree)):
        return True
    is_still = stored.method == "GENERATED" and not stored.tree
    return edits.is_data_edited(obj) or (is_still and edits.is_moved(obj))


def _is_hull(obj: Object) -> bool:
    return bool(LineSetSettings.stored(obj).method == "HULL")


def _inks_of(obj: Any) -> list[Any]:
    return list(obj.data.materials) if obj else []


def _release(line_set: LineSetPlan) -> tuple[list[Object], list[str]]:
    """Take the set's objects out of it. Returns the unedited ones, and the names of the others."""
    holder, unedited, kept = line_set.holder, [], []
    for obj in drawings_of(line_set.scene, holder) if holder else ():
        if is_edited(obj):
            kept.append(obj.name)
        else:
            unedited.append(obj)
        stored = LineSetSettings.stored(obj)
        instance_lines.remove_showing(line_set.scene, stored.tree)
        stored.tree = stored.leader = None
        stored.sources.clear()
        for mesh in line_set.meshes if stored.method == "LIVE" else ():
            freestyle_marks.expose(mesh.data, wanted=False)  # type: ignore[arg-type]
    return unedited, kept
