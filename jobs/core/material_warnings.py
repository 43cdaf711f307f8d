"""Tells the user which materials could not be read in full."""

from collections.abc import Iterable, Sequence

from bpy.types import Material, Object

from ...bridge.shading import base_colour, outline_shells, shader_eval
from ...messages import Message, joined, quoted
from ...properties import MaterialSettings
from .runner import Report


def originals(objs: Iterable[Object]) -> dict[Material, Material]:
    """Maps each material on the objects to the user's own: itself, or a cel material's original."""
    slots = (slot for obj in objs for slot in obj.material_slots if slot.material)
    shown = (each.material for each in slots if not outline_shells.is_shell_material(each.material))
    return {each: MaterialSettings.stored(each).original or each for each in shown if each}


def with_material_warnings(report: Report, objs: Iterable[Object], evaluates_nodes: bool) -> Report:
    """The report, with warnings about unreadable materials and missing images on the objects.

    Set `evaluates_nodes` for a job that evaluates the colours itself, as SVG fills do, and so must
    understand every node. Tones keep the nodes, and need only a known shader.
    """
    materials = dict.fromkeys(originals(objs).values())
    unread = [
        each.name
        for each in materials
        if base_colour.has_unknown_shader(each)
        or (evaluates_nodes and shader_eval.unknown_nodes(each))
    ]
    missing = list(
        dict.fromkeys(name for one in materials for name in base_colour.missing_images(one))
    )
    notes = [Message("the colour of {} could not be read", _named(unread))] if unread else []
    notes += [Message("the image file of {} is missing", _named(missing))] if missing else []
    return report.with_warnings(*notes)


def _named(names: Sequence[str]) -> Message:
    return joined(map(quoted, names))
