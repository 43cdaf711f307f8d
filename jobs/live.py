"""Auto Update: the one timer, and the handlers that it needs.

A depsgraph update only notes which rigs may be out of date. They are solved from the timer, in
slices, so the timeline keeps playing. Nothing runs on a frame change.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from typing import Any

import bpy
from bpy.types import Action, Depsgraph, Object, Scene

from .. import properties
from ..bridge import layer, objects
from ..errors import SakugaError
from . import shots
from .runner import Runner
from .sway.update import update

PAUSE = 0.04
"""Seconds to wait, in case one change is followed by another."""
_app: Any = bpy.app
_HOLDING_POINTERS = ("TRANSFORM_OT_", "POSE_OT_", "SAKUGA_OT_")


class _State:
    """Rigs are known by `session_uid`, since undo makes references to them stale."""

    def __init__(self) -> None:
        self.waiting: list[int] = []
        self.runner: Runner | None = None
        self.scenes: dict[int, tuple[int, ...]] = {}
        self.busy = self.render_waits = False


_state = _State()


def _followers(scene: Scene) -> list[Object]:
    """The rigs with Auto Update on, and those that turned it off during a preview."""
    rigs = (obj for obj in scene.objects if obj.type == "ARMATURE" and obj.is_editable)
    settings = ((rig, properties.stored(rig).sway) for rig in rigs)
    return [
        rig
        for rig, sway in settings
        if sway.auto_update or (sway.layer and layer.is_preview(sway.layer))
    ]


def _note(rigs: list[Object]) -> None:
    for rig in rigs:
        if rig.session_uid not in _state.waiting:
            _state.waiting.append(rig.session_uid)
    if rigs:
        _state.runner = None
        if not _app.timers.is_registered(_tick):
            _app.timers.register(_tick, first_interval=PAUSE, persistent=True)


def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    if _state.busy or depsgraph.mode != "VIEWPORT" or scene != bpy.context.scene:
        return
    rigs = _followers(scene)
    if not rigs:
        return
    changed: Any = {each.id.original for each in depsgraph.updates if each.id}
    signature = (
        scene.frame_start,
        scene.frame_end,
        scene.render.fps,
        properties.stored(scene).step,
    )
    everyone = _state.scenes.get(scene.session_uid) != signature or any(
        map(_is_felt_by_all, changed)
    )
    _state.scenes[scene.session_uid] = signature
    _note([rig for rig in rigs if everyone or rig in changed or rig.data in changed])


def _is_felt_by_all(block: Any) -> bool:
    if isinstance(block, Object):
        return bool(block.field and block.field.type == "WIND") or bool(
            properties.stored(block).colliders
        )
    return isinstance(block, Action)


def _before_file_changes(*_: Any) -> None:
    _state.runner, _state.waiting = None, []


def _after_file_changes(*_: Any) -> None:
    _note(_followers(bpy.context.scene))


def _before_output(*_: Any) -> None:
    """A render or a saved file gets the exact bake, never a preview."""
    if threading.current_thread() is threading.main_thread():
        bpy.context.view_layer.update()
        catch_up()
    elif _state.waiting or _state.busy:
        # The render's own thread may not change data, so it waits for the timer to.
        _state.render_waits = True
        while _state.waiting or _state.busy:
            time.sleep(PAUSE)
        _state.render_waits = False


def catch_up() -> None:
    """Finish all that is waiting, now."""
    _state.runner = None
    while _state.waiting:
        _work(at_once=True)


def _work(at_once: bool) -> None:
    """Work on the first rig that is waiting."""
    scene = bpy.context.scene
    rig = next((each for each in _followers(scene) if each.session_uid == _state.waiting[0]), None)
    finished = True
    with _unheard():
        try:
            if rig:
                shot = shots.of(scene, scene.frame_start, scene.frame_end, shots.step(scene))
                _state.runner = _state.runner or Runner(
                    update(scene, rig, shot, preview=not at_once)
                )
                runner = _state.runner
                if report := runner.advance(inf) if at_once else runner.take_turn():
                    properties.stored(rig).sway.problem = report.text
                finished = report is not None
        except SakugaError as error:
            properties.stored(rig).sway.problem = str(error)  # type: ignore[arg-type]
        finally:
            if finished:
                _state.runner, _state.waiting = None, _state.waiting[1:]
                objects.redraw()


@contextmanager
def _unheard() -> Iterator[None]:
    """What is changed in here is not taken for a change by the user."""
    _state.busy = True
    try:
        yield
    finally:
        bpy.context.view_layer.update()
        _state.busy = False


def _tick() -> float | None:
    bpy.context.view_layer.update()
    if _state.render_waits:
        catch_up()
    elif _state.waiting and _may_write():
        _work(at_once=False)
        return 0.001 if _state.waiting else None
    return PAUSE if _state.waiting else None


def _may_write() -> bool:
    windows: Any = bpy.context.window_manager.windows
    running = (each.bl_idname for window in windows for each in window.modal_operators)
    dragging = any(name.startswith(_HOLDING_POINTERS) for name in running)
    return not (dragging or bpy.app.is_job_running("RENDER") or bpy.context.mode == "EDIT_ARMATURE")


_HANDLERS = {
    "depsgraph_update_post": _on_update,
    **dict.fromkeys(("load_pre", "undo_pre", "redo_pre"), _before_file_changes),
    **dict.fromkeys(("load_post", "undo_post", "redo_post"), _after_file_changes),
    **dict.fromkeys(("save_pre", "render_init"), _before_output),
}


def register() -> None:
    for event, handler in _HANDLERS.items():
        getattr(_app.handlers, event).append(_app.handlers.persistent(handler))


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        getattr(_app.handlers, event).remove(handler)
    if _app.timers.is_registered(_tick):
        _app.timers.unregister(_tick)
    _before_file_changes()
