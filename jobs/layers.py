"""A rig's sway layer, which its constraints follow and its settings hold."""

from bpy.types import Object

from .. import properties
from ..bridge import layer
from . import takeover


def remove(rig: Object) -> list[str]:
    """Also gives back what sway took over. Returns the names of edited bakes, which are kept."""
    takeover.give_back(rig)
    properties.of(rig).sway.layer = None
    return layer.remove(rig)


def leave_out(stand_in: Object) -> None:
    """Have a throw-away copy of a rig act without its layer, and so not evaluate it."""
    properties.stored(stand_in).sway.layer = None
    layer.disconnect(stand_in)
    takeover.enable_constraints(stand_in)
