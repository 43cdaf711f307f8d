"""Reads how a character is outlined: as its line sets are, or as a new one would be."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from bpy.types import Object, Scene

from ...bridge.shading.outline_widths import Width
from ...properties.lines import LineSceneSettings, LineSetSettings, holders, holders_for
from ...solvers.lines.pressure import OUTER_GAP, SHRINKING
from ...solvers.web.model import ExportedInk, ExportedOutline
from ..core import figure_size
from ..lines import sets


class OutlineOptions(NamedTuple):
    width: float
    colour: Sequence[float]
    is_even: bool
    """Whether the width is used as it is, whatever the lines' settings."""
    has_one_colour: bool
    """Whether `colour` is used, and not the lines' inks."""


class PartWidths(NamedTuple):
    """What multiplies the outline's width on one part."""

    slots: list[Width]
    spares_features: bool


def widths(scene: Scene, parts: Sequence[Object]) -> dict[Object, PartWidths]:
    slots, settings = sets.outline_of(scene, parts), _line_settings(scene, parts)
    return {
        part: PartWidths(slots[part], lines.spares_features)
        for part, lines in zip(parts, settings, strict=True)
    }


def of(scene: Scene, parts: Sequence[Object], options: OutlineOptions) -> ExportedOutline:
    settings = _line_settings(scene, parts)
    shrinks = not options.is_even and any(lines.shrinks for lines in settings)
    mesh = next((part for part in parts if part.type == "MESH"), None)
    return ExportedOutline(
        options.width,
        options.colour,
        SHRINKING if shrinks else None,
        OUTER_GAP * (figure_size.of(mesh) if mesh else figure_size.HUMAN),
        [_ink(lines, options) for lines in settings],
    )


def _line_settings(scene: Scene, parts: Sequence[Object]) -> list[Any]:
    """For each part, those of its line set, or else the scene's for a new one."""
    known, defaults = holders(scene), LineSceneSettings.of(scene)
    own = (holders_for(part, known) for part in parts)
    return [LineSetSettings.of(each[0]) if each else defaults for each in own]


def _ink(lines: Any, options: OutlineOptions) -> ExportedInk:
    pressure = 0 if options.is_even else lines.pressure
    if options.has_one_colour:
        return ExportedInk(options.colour, None, pressure)
    brightness = lines.brightness if lines.inks_by_material() else None
    return ExportedInk(lines.colour[:], brightness, pressure)
