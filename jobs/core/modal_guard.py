"""Stops modal operators before undo, redo or loading frees the data that they refer to.

A modal operator blocks the keys of its own window only, so another window or a script can still
undo.
"""

from collections.abc import Callable
from typing import Any

import bpy

from ...bridge.data import objects

_EVENTS = ("undo_pre", "redo_pre", "load_pre")
_PAUSE = 0.25
_app: Any = bpy.app
_stops: list[Callable[[], None]] = []


def watch(stop: Callable[[], None]) -> None:
    """Have `stop` called before the next undo, redo or load. It must call `forget`."""
    _stops.append(stop)


def forget(stop: Callable[[], None]) -> None:
    if stop in _stops:
        _stops.remove(stop)


def is_rendering() -> bool:
    """Whether a render is running in the window. It reads the file from another thread."""
    return bpy.app.is_job_running("RENDER")


def redraw_after_render() -> None:
    """Redraw the interface once the render ends, so that greyed-out buttons come back."""
    if not _app.timers.is_registered(_await_render):
        _app.timers.register(_await_render)


def _await_render() -> float | None:
    if is_rendering():
        return _PAUSE
    objects.redraw()
    return None


def _stop_all(*_: Any) -> None:
    for stop in _stops[:]:
        stop()


def register() -> None:
    for event in _EVENTS:
        getattr(_app.handlers, event).append(_app.handlers.persistent(_stop_all))


def unregister() -> None:
    _stop_all()
    if _app.timers.is_registered(_await_render):
        _app.timers.unregister(_await_render)
    for event in _EVENTS:
        getattr(_app.handlers, event).remove(_stop_all)
