"""Puts cel materials into an object's slots, and restores the user's own."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import astuple
from typing import Any

import bpy
from bpy.types import Material, Object

from ... import properties
from ...bridge.data import buffers, objects
from ...bridge.nodes import modifiers
from ...bridge.shading import materials, outline_shells
from ...errors import SakugaError
from ...properties import MaterialSettings
from ...properties.cel import CelRecord
from ...properties.common import add_item
from . import cel_materials, doubled_faces, object_inputs, style_nodes
from .style_nodes import CelStyle

_MADE_FROM = "sakuga_made_from"
"""On the material of one tone: a hash of the cel material and the shades that it was made from."""


def is_cel(material: Material | None) -> bool:
    return bool(material and MaterialSettings.stored(material).fingerprint)


def is_edited(material: Material) -> bool:
    return materials.differs(material, MaterialSettings.stored(material).fingerprint)


def cel_for(material: Material | None, style: CelStyle) -> Material:
    """The cel version of the material in that style: one that the file has, or a new one."""
    assigned = material
    if material and is_cel(material):
        if MaterialSettings.stored(material).shader == style.shader:
            return material
        if is_edited(material):
            cel = cel_materials.restyled(material, style)
            MaterialSettings.stored(cel).shader = style.shader
            # The edits live on in the copy, so the old one may go when it falls out of use.
            MaterialSettings.stored(material).fingerprint = materials.summary(material)
            return cel
        material = MaterialSettings.stored(material).original
    for each in bpy.data.materials:
        record = MaterialSettings.stored(each)
        if record.shader == style.shader and record.original == material and each.is_editable:
            return each
    return _new(material, style, assigned)


def _new(original: Material | None, style: CelStyle, assigned: Material | None) -> Material:
    cel = cel_materials.new(original, style, assigned)
    record = MaterialSettings.stamp(cel)
    record.original, record.shader = original, style.shader
    record.fingerprint = materials.summary(cel)
    return cel


def refresh(objs: Sequence[Object], style: CelStyle) -> None:
    """Copy the objects' originals again, for every object that has them in this style.

    A cel material that the user has edited stays as it is.
    """
    assigned = {slot.material for obj in objs for slot in obj.material_slots}
    originals = {
        *map(_original, assigned),
        *(each for obj in objs for each in _set_by_modifiers(obj)),
    }
    for old in [each for each in bpy.data.materials if is_cel(each) and objects.is_local(each)]:
        record = MaterialSettings.of(old)
        is_wanted = record.shader == style.shader and record.original in originals - {None}
        if is_wanted and not (old.use_fake_user or is_edited(old)):
            _copy_again(old, style)


def _copy_again(old: Material, style: CelStyle) -> None:
    """Replace a cel material everywhere by a new copy of its original."""
    name, cel = old.name, _new(MaterialSettings.stored(old).original, style, old)
    old.user_remap(cel)
    cel_materials.remove([old])
    cel.name = name
    MaterialSettings.stored(cel).fingerprint = materials.summary(cel)


def _set_by_modifiers(obj: Any) -> list[Material]:
    """The materials that the user's Geometry Nodes modifiers may put on the mesh."""
    own = modifiers.of_the_user(obj)
    surfaces = (each for each in own if not outline_shells.is_shell_modifier(each))
    return [material for each in surfaces for material in modifiers.materials_named(each)]


def flat_materials(
    source: Material | None, style: CelStyle, tones: Sequence[int], spare: Sequence[Material]
) -> list[Material]:
    """For each tone, a cel material that shows it whatever the light.

    One of the `spare` ones, which are unedited, is taken if a new one would be the same.
    """
    cel = source if source and is_cel(source) else cel_for(source, style)
    made_from = buffers.fingerprint([cel.name, materials.summary(cel), *astuple(style.shades())])
    groups = {*style_nodes.groups_in(cel.node_tree), style.shader}
    found = {
        cel_materials.tone_of(each): each
        for each in spare
        if each.get(_MADE_FROM) == made_from and {*style_nodes.groups_in(each.node_tree)} == groups
    }
    missing = [tone for tone in tones if tone not in found]
    for tone, material in zip(missing, cel_materials.flat_copies(cel, style, missing), strict=True):
        material[_MADE_FROM], found[tone] = made_from, material
        record = MaterialSettings.stamp(material)
        record.shader, record.fingerprint = None, materials.summary(material)
    return [found[tone] for tone in tones]


def check(obj: Any) -> None:
    """Refuse an object that `assign` could not finish."""
    if not obj.material_slots and not objects.is_local(obj.data):
        raise SakugaError(
            "'{}' is linked and has no material: give it one in its own file", obj.name
        )


def check_materials(obj: Object) -> None:
    for slot in obj.material_slots:
        if slot.material:
            properties.check_readable(slot.material)


def assign(obj: Any, style: CelStyle, has_doubled_faces: bool) -> None:
    """Give the object the style's cel materials and its modifier."""
    record, mesh = CelRecord.stamp(obj), obj.data
    if record.lighting != style.lighting:
        _remove_modifier(obj)
    record.shader, record.lighting = style.shader, style.lighting
    (doubled_faces.separate if has_doubled_faces else doubled_faces.remove)(obj)
    style.light(obj)
    style.spare_shape_keys(obj)
    outline_shells.protect_modifiers(obj)
    if not obj.material_slots:
        mesh.materials.append(None)
        record.added_slot = True
    for material in _set_by_modifiers(obj):
        if (cel := cel_for(material, style)) != material:
            style.replace_material(material, cel)
    # Geometry Nodes reads only the mesh's materials: use them where we may.
    shared = mesh.users - mesh.use_fake_user > 1 or not objects.is_local(mesh)
    for index, slot in enumerate(obj.material_slots):
        if outline_shells.is_shell_material(slot.material):
            continue
        cel = cel_for(slot.material, style)
        if shared and slot.link == "DATA":
            slot.link = "OBJECT"
            borrowed = add_item(record.borrowed, f"Slot {index}")
            borrowed.index, borrowed.dormant = index, slot.material
        slot.material = cel
    if object_inputs.Carried((obj, ())).has_coordinates and not obj.add_rest_position_attribute:
        obj.add_rest_position_attribute = record.added_rest_position = True


def restore(obj: Any) -> None:
    """Give the object its own materials back, and remove the modifiers of the tones."""
    record, slots = CelRecord.of(obj), obj.material_slots
    for borrowed in record.borrowed:
        slot = slots[borrowed.index] if borrowed.index < len(slots) else None
        # Unless the user has since put another material there.
        if (
            slot
            and slot.link == "OBJECT"
            and _original(slot.material) == _original(obj.data.materials[borrowed.index])
        ):
            slot.material = borrowed.dormant
            slot.link = "DATA"
    for index, slot in enumerate(slots):
        if is_cel(cel := slot.material):
            if _is_used_by_others(obj, index):
                slot.link = "OBJECT"
            slot.material = _original(cel)
    if record.added_slot and len(slots) == 1 and objects.is_local(obj.data):
        users = [each for each in bpy.data.objects if each.data == obj.data]
        if other_user := next((each for each in users if each.material_slots[0].material), None):
            CelRecord.stored(other_user).added_slot = True
        else:
            obj.data.materials.clear()
    _remove_modifier(obj)
    doubled_faces.remove(obj)
    outline_shells.release_modifiers(obj)
    record.borrowed.clear()
    if record.added_rest_position:
        obj.add_rest_position_attribute = record.added_rest_position = False
    record.shader, record.lighting, record.added_slot = None, None, False


def _original(material: Any) -> Material | None:
    """The user's own material."""
    return MaterialSettings.stored(material).original if is_cel(material) else material


def _is_used_by_others(obj: Any, index: int) -> bool:
    """Whether the mesh's own material must stay, for a linked duplicate or for another file."""
    twins = (each for each in bpy.data.objects if each.data == obj.data and each != obj)
    return not objects.is_local(obj.data) or any(
        CelRecord.stored(each).shader and each.material_slots[index].link == "DATA"
        for each in twins
    )


def _remove_modifier(obj: Object) -> None:
    if modifier := modifiers.running(obj, CelRecord.stored(obj).lighting):
        obj.modifiers.remove(modifier)


def discard_unused() -> list[str]:
    """Delete the cel materials that nothing uses, but for edited ones, whose names are returned."""
    kept, unedited = [], []
    idle = (each for each in bpy.data.materials if is_cel(each) and not each.users)
    for material in [each for each in idle if each.is_editable and properties.is_readable(each)]:
        if is_edited(material):
            material.use_fake_user = True
            kept.append(material.name)
        else:
            unedited.append(material)
    cel_materials.remove(unedited)
    return kept


@contextmanager
def removing_unused() -> Iterator[list[str]]:
    """Afterwards, deletes cel materials and styles that fell out of use.

    The list names those kept.
    """
    kept: list[str] = []
    try:
        yield kept
    finally:
        # A style's modifier may hold cel materials, and those hold its shader.
        style_nodes.remove_abandoned()
        kept += discard_unused()
        style_nodes.remove_abandoned()
