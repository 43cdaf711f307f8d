"""Tracks which guides the open panels ask for.

Blender does not tell whether a panel is open, but it calls `draw` only for those that are.
"""

import bpy
from bpy.types import Area

from ..bridge.data import objects

_asked: dict[int, set[str]] = {}
"""By each area's pointer, the guides that its sidebar has asked for since it began to draw."""
_shown: dict[int, set[str]] = {}


def begin(area: Area) -> None:
    """Called as the sidebar begins to draw."""
    _asked[area.as_pointer()] = set()
    if not bpy.app.timers.is_registered(_end):  # type: ignore[attr-defined]
        bpy.app.timers.register(_end)  # type: ignore[attr-defined]


def ask_for(kind: str) -> None:
    """Show "chains", "colliders", "contacts" or "starts" for as long as the caller is drawn."""
    if area := bpy.context.area:
        _asked.setdefault(area.as_pointer(), set()).add(kind)


def shown_in(area: Area) -> set[str]:
    return _shown.get(area.as_pointer(), set())


def _end() -> None:
    """Redraw the viewport if other guides are asked for. It is drawn before the sidebar."""
    if _asked != _shown:
        _shown.update({area: set(kinds) for area, kinds in _asked.items()})
        objects.redraw()
