"""Tells the user which materials could not be read in full."""

from collections.abc import Iterable, Sequence

from bpy.types import Material, Object

from ...bridge.shading import base_colour, outline_shells, shader_eval
from ...messages import Message, joined, quoted
from ...properties import MaterialSettings
from .runner import Report


def originals(objs: Iterable[Object]) -> dict[Material, Material]:
    """For each material on the objects' surfaces, the user's own: itself, or that behind a cel."""
    slots = (slot for obj in objs for slot in obj.material_slots if slot.material)
    shown = (each.material for each in slots if not outline_shells.is_shell_material(each.material))
    return {each: MaterialSettings.stored(each).original or each for each in shown if each}


def added(report: Report, objs: Iterable[Object], as_numbers: bool) -> Report:
    """The report, with the objects' unreadable materials and missing images.

    Tones keep a material's nodes. Colours that are worked out `as_numbers` must follow each one.
    """
    materials = dict.fromkeys(originals(objs).values())
    unread = [
        each.name
        for each in materials
        if base_colour.has_unknown_shader(each) or (as_numbers and shader_eval.unknown_nodes(each))
    ]
    missing = list(
        dict.fromkeys(name for one in materials for name in base_colour.missing_images(one))
    )
    notes = [Message("the colour of {} could not be read", _named(unread))] if unread else []
    notes += [Message("the image file of {} is missing", _named(missing))] if missing else []
    return report.with_warnings(*notes)


def _named(names: Sequence[str]) -> Message:
    return joined(map(quoted, names))
