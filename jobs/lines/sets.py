"""Finds the line sets that the selection means, and reads their settings into plans for drawing.

A line set is a group of meshes that are drawn together. Its settings are stored on its holder: the
object that shows its lines.
"""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Any

from bpy.types import Context, Material, Object, Scene

from ...bridge.data import buffers, objects
from ...bridge.shading import opacity, outline_shells, outline_widths, surface_maps
from ...bridge.shading.outline_widths import Width
from ...errors import SakugaError
from ...properties import MaterialSettings
from ...properties.cel import CelRecord
from ...properties.lines import (
    PLAIN,
    STYLE,
    LineSceneSettings,
    LineSetSettings,
    holders,
    holders_for,
)
from ...solvers.lines.line_style import LineStyle
from ...solvers.rig import names
from ..cel import heads
from ..core import figure_size, selection
from ..core.runner import Report
from . import inks
from .inks import Colour, SlotInks
from .key_light import KeyLight
from .mesh_reader import MeshReader, SlotStyle

FACE_PARTS = (
    *("eye", "eyes", "eyeball", "eyeline", "eyelash", "eyelashes", "eyebrow", "eyebrows", "iris"),
    *("brow", "lash", "lashes", "pupil", "cornea", "目", "瞳", "眉", "まつ", "まゆ", "睫"),
    *("brows", "lips", "tongue", "blush", "highlight", "ハイライト"),
)
"""A new set leaves out materials with these names, unless their author gave them an outline."""


@dataclass
class LineSetPlan:
    """A line set as a job is about to draw it. Nothing is stored until it has been drawn."""

    scene: Scene
    holder: Object | None
    """The object that shows it now, or None for a new set."""
    sources: list[Object]
    meshes: list[Object]
    style: dict[str, Any]
    left_out: list[Material]
    found_heads: dict[Object, heads.FoundHead] = field(default_factory=dict)

    @property
    def line_style(self) -> LineStyle:
        style = self.style
        if not style["types"]:
            raise SakugaError("No type of line is chosen: turn one on in the Lines panel")
        in_pixels = style["unit"] == "PIXELS"
        width = style["width" if in_pixels else "world_width"]
        values = {
            **style,
            "types": frozenset(style["types"]),
            "in_pixels": in_pixels,
            "width": width,
            "shrinks": style["shrinks"] and in_pixels,
            "figure_size": self._figure_size if style["pressure"] or style["shrinks"] else 1,
        }
        return LineStyle(**{each.name: values[each.name] for each in fields(LineStyle)})

    @cached_property
    def _figure_size(self) -> float:
        """That of the largest character. A prop counts as a human, beside whom it is drawn."""
        owners = {objects.rig_of(mesh) or mesh: mesh for mesh in self.meshes}
        least = {mesh: 0 if owner != mesh else figure_size.HUMAN for owner, mesh in owners.items()}
        return max((max(figure_size.of(mesh), size) for mesh, size in least.items()), default=1)

    @cached_property
    def light(self) -> KeyLight:
        return KeyLight.of(self.scene, self.meshes) if self.style["pressure"] else KeyLight()

    @cached_property
    def _colours(self) -> tuple[list[Colour], list[list[SlotInks]]]:
        """The palette, and the inks of each slot of each mesh."""
        palette: list[Colour] = []

        def of_slot(mesh: Object, slot: int) -> SlotInks:
            if self.style["from_material"]:
                return inks.of_surface(mesh, slot, self.style["brightness"], palette)
            return SlotInks((0,))

        found = [
            [of_slot(mesh, slot) for slot in range(len(slots_of(mesh)))] for mesh in self.meshes
        ]
        return palette or [self.style["colour"]], found

    @property
    def palette(self) -> list[Colour]:
        return self._colours[0]

    def ink_shifts(self, part: MeshReader) -> list[int]:
        """For each slot, what is added to a colour's number to get that of the cut-out's ink."""
        every = [(each, slot) for each in self.parts for slot in each.cut_outs]
        numbers = (
            every.index((part, n)) + 1 if n in part.cut_outs else 0
            for n in range(len(part.slot_styles))
        )
        return [len(self.palette) * number for number in numbers]

    def inks(self, method: str) -> dict[int, tuple[Colour, tuple[Object, int] | None]]:
        """By number, each ink's colour and the slot whose cut-out limits it.

        Generated lines need no such limit, as they are drawn on meshes that have been cut.
        """
        found: dict[int, Any] = {n: (colour, None) for n, colour in enumerate(self.palette)}
        for part in self.parts if method != "GENERATED" else ():
            for slot in part.cut_outs:
                usual = SlotInks((part.slot_styles[slot].ink,))
                for number in part.textured.get(slot, usual).numbers:
                    found[number + self.ink_shifts(part)[slot]] = (
                        self.palette[number],
                        (part.obj, slot),
                    )
        return dict(sorted(found.items()))

    @cached_property
    def parts(self) -> list[MeshReader]:
        used = list(dict.fromkeys(each for mesh in self.meshes for each in slots_of(mesh)))

        def slot_style(mesh: Object, slot: int, own: SlotInks) -> SlotStyle:
            material = slots_of(mesh)[slot]
            if outline_shells.is_shell_material(material):
                return SlotStyle(-1, 0, 0)
            number = -1 if material in self.left_out else used.index(material)
            return SlotStyle(number, own.numbers[0], opacity.sides(mesh, slot))

        def width(authored: Width | None) -> Width:
            """A material that the author gave no outline gets the plain width, if it has lines
            anyway.
            """
            if not (authored and authored.factor and self.style["author_widths"]):
                return Width()
            if authored.group == self.style["vertex_group"]:
                return authored._replace(group="")
            return authored

        authored = _author_widths(self.meshes)
        parts = []
        for mesh, own in zip(self.meshes, self._colours[1], strict=True):
            styles = [slot_style(mesh, *each) for each in enumerate(own)]
            textured = {
                n: each for n, each in enumerate(own) if each.colours and styles[n].material >= 0
            }
            widths = list(map(width, authored[mesh]))
            parts.append(MeshReader(mesh, styles, widths, textured, self.style["spares_features"]))
        return parts

    def fingerprint(self, *more: Any) -> str:
        """A hash of the settings, and of the meshes' slot styles and widths."""
        style = {**self.style, "types": sorted(self.style["types"]), "animated": None}
        del style["author_widths"]  # It counts through the widths, which most meshes lack.
        style = {name: value for name, value in style.items() if value or name not in PLAIN}
        if self.line_style.pressure or self.line_style.shrinks:
            style["figure_size"] = self._figure_size
        textures = [
            (number, slot, own)
            for number, part in enumerate(self.parts)
            for slot, own in (
                *part.textured.items(),
                *(
                    (n, surface_maps.summary(part.obj, n))
                    for n in sorted({*part.cut_outs, *part.textured})
                ),
            )
        ]
        painted = [self.style["vertex_group"] in mesh.vertex_groups for mesh in self.meshes]
        slot_styles = [part.slot_styles for part in self.parts]
        widths = [
            (number, outline_widths.summary(part.widths))
            for number, part in enumerate(self.parts)
            if part.widths
        ]
        return buffers.fingerprint(
            [style, painted, slot_styles, self.palette, *widths, *textures, *more]
        )


def slots_of(mesh: Object) -> list[Any]:
    """The mesh's materials by slot, or `[None]` if it has no slots."""
    shown = [slot.material for slot in mesh.material_slots] or [None]
    return [each and (MaterialSettings.stored(each).original or each) for each in shown]


def _author_widths(meshes: Sequence[Object]) -> dict[Object, list[Width | None]]:
    return outline_widths.of_slots({mesh: slots_of(mesh) for mesh in meshes})


def outline_of(scene: Scene, objs: Sequence[Object]) -> dict[Object, list[Width]]:
    """Each slot's outline width from the model, as far as a line set does not override it."""
    found, known = {}, holders(scene)
    for obj, authored in _author_widths(objs).items():
        widths = [each or Width() for each in authored]
        for holder in holders_for(obj, known)[:1]:
            stored = LineSetSettings.stored(holder)
            left_out = [each.material for each in stored.left_out if each.material]
            widths = [
                Width(0)
                if material in left_out
                else each
                if stored.author_widths and each.factor
                else Width()
                for each, material in zip(widths, slots_of(obj), strict=True)
            ]
        found[obj] = widths
    return found


def inked_by_material(line_sets: Sequence[LineSetPlan]) -> list[Object]:
    """The meshes whose inks take their colours from the materials."""
    return [mesh for each in line_sets if each.style["from_material"] for mesh in each.meshes]


def with_faces_found(line_sets: Sequence[LineSetPlan]) -> AbstractContextManager[None]:
    """A context in which the sets that spare eyes and mouths know where those are."""
    return heads.stored_meanwhile(line_sets[0].scene, _sparing(line_sets), line_sets[0].found_heads)


def find_faces(line_sets: Sequence[LineSetPlan]) -> None:
    heads.find(line_sets[0].scene, _sparing(line_sets), known=line_sets[0].found_heads)


def _sparing(line_sets: Sequence[LineSetPlan]) -> list[Object]:
    return [mesh for each in line_sets if each.style["spares_features"] for mesh in each.meshes]


def drawn_meshes(scene: Scene, obj: Object) -> list[Object]:
    found = objects.meshes_of(obj, scene)
    return [each for each in found if selection.is_model(each)]


def of(scene: Scene, holder: Object, changes: Mapping[str, Any] = {}) -> LineSetPlan:
    """The set that an object holds."""
    stored = LineSetSettings.of(holder)
    sources = [each.object for each in stored.sources if each.object]
    sources = [each for each in sources if objects.in_a_scene(each)] or sources[:1]
    left_out = [each.material for each in stored.left_out if each.material]
    return LineSetPlan(
        scene, holder, sources, _meshes(scene, sources), _style(stored, changes), left_out
    )


def selected(
    context: Context, changes: Mapping[str, Any], separate: bool = False
) -> list[LineSetPlan]:
    """The sets that draw the selection, and one new set for whatever has none."""
    scene = context.scene
    known, found, bare = [] if separate else holders(scene), [], []
    for obj in selection.with_meshes(context):
        obj = CelRecord.of(obj).source or obj
        own = {mesh: holders_for(mesh, known) for mesh in drawn_meshes(scene, obj)}
        found += [*holders_for(obj, known), *(each for those in own.values() for each in those)]
        bare += [obj] * (not all(own.values()))

    sets = [of(scene, holder, changes) for holder in dict.fromkeys(found)]
    if bare:
        carried = {mesh for obj in bare if obj.type != "MESH" for mesh in drawn_meshes(scene, obj)}
        sets.append(_new(scene, [obj for obj in bare if obj not in carried], changes))
    if not sets:
        raise SakugaError("Nothing that is selected can have lines: select a mesh, or its armature")
    return sets


def to_draw(context: Context, changes: Mapping[str, Any], separate: bool) -> list[LineSetPlan]:
    """The selected sets, if each can be drawn anew."""
    sets = selected(context, changes, separate)
    for each in sets:
        check_drawable(each)
    return sets


def check_drawable(line_set: LineSetPlan) -> None:
    if line_set.holder:
        objects.check_local(line_set.holder)
    if not line_set.meshes:
        name = (line_set.holder or line_set.sources[0]).name
        raise SakugaError("'{}' has no mesh that renders: enable one for renders", name)


def _new(scene: Scene, sources: list[Object], changes: Mapping[str, Any]) -> LineSetPlan:
    meshes = _meshes(scene, sources)
    slots = [
        (mesh, slot, material, authored)
        for mesh, own in _author_widths(meshes).items()
        for slot, (material, authored) in enumerate(zip(slots_of(mesh), own, strict=True))
        if not outline_shells.is_shell_material(material)
    ]
    left_out = {
        material: None
        for mesh, slot, material, authored in slots
        if material and (_has_no_outline(material, authored) or opacity.is_faint(mesh, slot))
    }
    if all(material in left_out for _, _, material, _ in slots):
        left_out.clear()  # Then they are what the user asks for.
    style = _style(LineSceneSettings.of(scene), changes)
    return LineSetPlan(scene, None, sources, meshes, style, list(left_out))


def _has_no_outline(material: Material, authored: Width | None) -> bool:
    return authored.factor == 0 if authored else names.says(material.name, FACE_PARTS)


def _meshes(scene: Scene, sources: Sequence[Object]) -> list[Object]:
    """The sources' meshes, except those of an armature that a line set lists directly."""
    named = {each.object for obj in holders(scene) for each in LineSetSettings.stored(obj).sources}
    every = dict.fromkeys(mesh for source in sources for mesh in drawn_meshes(scene, source))
    return [
        mesh
        for mesh in every
        if objects.may_render(mesh) and (mesh in sources or mesh not in named)
    ]


def _style(stored: Any, changes: Mapping[str, Any]) -> dict[str, Any]:
    changes = {"from_material": stored.inks_by_material(), **changes}
    style = {name: changes.get(name, getattr(stored, name)) for name in STYLE}
    return {**style, "colour": tuple(style["colour"])}


def leave_out(context: Context, name: str, restore: bool) -> Report:
    sets = [each for each in selected(context, {}) if each.holder]
    used = (each for one in sets for mesh in one.meshes for each in slots_of(mesh) if each)
    active = context.active_object
    if not name and active and active.active_material:
        name = slots_of(active)[active.active_material_index].name
    material = next((each for each in used if each.name == name), None)
    if material is None:
        raise SakugaError("No selected line set has a material named '{}': choose another", name)
    drawn = [each.holder for each in sets if each.holder]
    for holder in drawn:
        objects.check_local(holder)
    for holder in drawn:
        left_out = LineSetSettings.stored(holder).left_out
        for index in reversed([n for n, each in enumerate(left_out) if each.material == material]):
            left_out.remove(index)
        if not restore:
            left_out.add().material = material
        holder.update_tag()
    return Report("'{}' gets lines again" if restore else "'{}' is left out", name)
