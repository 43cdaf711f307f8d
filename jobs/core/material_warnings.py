"""Tells the user which materials could not be read in full."""

from collections.abc import Iterable, Sequence

from bpy.types import Material, Object

from ... import properties
from ...bridge.shading import base_colour, outline_shells, shader_eval
from .runner import Report


def originals(objs: Iterable[Object]) -> dict[Material, Material]:
    """For each material on the objects' surfaces, the user's own: itself, or that behind a cel."""
    slots = (slot for obj in objs for slot in obj.material_slots if slot.material)
    shown = (each.material for each in slots if not outline_shells.is_shell_material(each.material))
    return {each: properties.stored(each).original or each for each in shown if each}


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
    notes = [f"the colour of {_named(unread)} could not be read"] if unread else []
    notes += [f"the image file of {_named(missing)} is missing"] if missing else []
    return Report("; ".join([report.text, *notes]), report.warning or bool(notes))


def _named(names: Sequence[str]) -> str:
    return ", ".join(f"'{name}'" for name in names)
