"""Puts a line set's new lines in the place of its old ones."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from bpy.types import Context, Material, Object, Scene

from ... import properties
from ...bridge import buffers, drawings, marks, materials, modifiers, objects
from .. import material_warnings
from ..runner import Report
from . import sets
from .sets import LineSet


@dataclass
class Sheet:
    """What a job draws with and on."""

    inks: list[Material]
    holder: Any = None
    """Blank, and the old line object if there was one. A hull job sets it."""
    kept: list[str] = field(default_factory=list)
    """The names of old lines that were edited, and stay as plain meshes."""


@contextmanager
def redrawing(line_set: LineSet, method: str, inputs: str) -> Iterator[Sheet]:
    """While the colours are the same, so are the materials, and with them any edits."""
    is_hull, old = method == "HULL", _inks_of(line_set)
    palette = buffers.fingerprint([is_hull, line_set.palette])
    same = line_set.holder and properties.stored(line_set.holder).lines.palette == palette
    sheet = Sheet(old if same and len(old) == len(line_set.palette) else [])
    sheet.holder, sheet.kept = _erase(line_set, reuse=not is_hull)
    if not sheet.inks:
        materials.discard(old)
        make = materials.hull if is_hull else materials.ink
        sheet.inks = [materials.as_made(make("Ink", colour)) for colour in line_set.palette]
    if not is_hull:
        sheet.holder = sheet.holder or drawings.add(line_set.scene, line_set.sources[0])
    yield sheet

    stored = properties.stamp(sheet.holder).lines
    for name, value in line_set.style.items():
        setattr(stored, name, value)
    stored.sources.clear()
    for source in line_set.sources:
        stored.sources.add().object = source
    stored.left_out.clear()
    for material in line_set.left_out:
        stored.left_out.add().material = material
    stored.method, stored.inputs, stored.palette, stored.problem = method, inputs, palette, ""
    stored.fingerprint = drawings.fingerprint(sheet.holder, stored.tree)


def clear(context: Context) -> Report:
    drawn, kept = [each for each in sets.selected(context, {}) if each.holder], []
    for each in drawn:
        objects.check_local(each.holder)  # type: ignore[arg-type]
    for each in drawn:
        inks = _inks_of(each)
        kept += _erase(each, reuse=False)[1]
        materials.discard(inks)
    return report("Removed the lines" if drawn else "The selection has no lines", kept)


def report(text: str, kept: Sequence[str]) -> Report:
    return Report(f"{text}; '{kept[0]}' was edited, and is kept", True) if kept else Report(text)


def drew(text: str, kept: Sequence[str], line_sets: Sequence[LineSet]) -> Report:
    """The report of a job that has drawn the sets."""
    return material_warnings.added(report(text, kept), sets.coloured(line_sets), as_numbers=True)


def drawings_of(scene: Scene, holder: Object) -> list[Object]:
    """The hulls that the holder leads, and itself."""
    return [
        *(obj for obj in scene.objects if properties.stored(obj).lines.leader == holder),
        holder,
    ]


def is_edited(obj: Object) -> bool:
    stored = properties.stored(obj).lines
    return bool(stored.fingerprint != drawings.fingerprint(obj, stored.tree))


def _inks_of(line_set: LineSet) -> list[Any]:
    return [slot.material for slot in line_set.holder.material_slots] if line_set.holder else []


def _erase(line_set: LineSet, reuse: bool) -> tuple[Object | None, list[str]]:
    """With `reuse`, the line object is returned blank, and so keeps its place and selection."""
    holder, blank, kept = line_set.holder, None, []
    for obj in drawings_of(line_set.scene, holder) if holder else ():
        stored = properties.stored(obj).lines
        was_edited = stored.method != "LIVE" and is_edited(obj)
        tree, stored.tree, stored.leader = stored.tree, None, None
        if stored.method == "LIVE":
            for mesh in line_set.meshes:
                marks.expose(mesh.data, wanted=False)  # type: ignore[arg-type]
        elif was_edited:
            stored.sources.clear()
            kept.append(obj.name)
            continue
        drawings.blank(obj, tree)
        if reuse and stored.method != "HULL":
            blank = obj
        else:
            trees = {getattr(each, "node_group", None) for each in obj.modifiers}
            objects.remove(obj)
            for tree in trees:  # A hull may be the last to play a cloth bake.
                modifiers.remove_unused(tree)
    return blank, kept
