"""Auto Update: the one timer, and the handlers that it needs.

A depsgraph update only notes which rigs and line sets may be out of date. The timer sees to them
in slices, so the timeline keeps playing. Nothing runs on a frame change.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from operator import ne
from typing import Any

import bpy
from bpy.types import Action, Depsgraph, Object, Scene

from .. import properties
from ..bridge import camera, layer, objects
from ..errors import SakugaError
from ..properties.lines import holders
from . import shots
from .lines import update as lines
from .runner import Job, Runner
from .sway import update as sway

PAUSE = 0.04
"""Seconds to wait, in case one change is followed by another."""
_app: Any = bpy.app
_HOLDING_POINTERS = ("TRANSFORM_OT_", "POSE_OT_", "SAKUGA_OT_")


class _State:
    """Objects are known by `session_uid`, since undo makes references to them stale."""

    def __init__(self) -> None:
        self.waiting: list[int] = []
        self.runner: Runner | None = None
        self.scenes: dict[int, tuple[Any, ...]] = {}
        self.busy = self.render_waits = False


_state = _State()


def _rigs(scene: Scene) -> list[Object]:
    """The rigs with Auto Update on, and those that turned it off during a preview."""
    rigs = (obj for obj in scene.objects if obj.type == "ARMATURE" and obj.is_editable)
    settings = ((rig, properties.stored(rig).sway) for rig in rigs)
    return [
        rig
        for rig, own in settings
        if own.auto_update or (own.layer and layer.is_preview(own.layer))
    ]


def _line_sets(scene: Scene) -> list[Object]:
    return [obj for obj in holders(scene) if obj.is_editable]


def _note(followers: list[Object]) -> None:
    noted = [obj.session_uid for obj in followers]
    _state.waiting = list(dict.fromkeys([*_state.waiting, *noted]))
    if noted and _state.waiting[0] in noted:
        _state.runner = None
    if noted and not _app.timers.is_registered(_tick):
        _app.timers.register(_tick, first_interval=PAUSE, persistent=True)


def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    if _state.busy or depsgraph.mode != "VIEWPORT" or scene != bpy.context.scene:
        return
    rigs, line_sets = _rigs(scene), _line_sets(scene)
    if not rigs and not line_sets:
        return
    changed: Any = {each.id.original for each in depsgraph.updates if each.id}
    render = scene.render
    signature = (
        (scene.frame_start, scene.frame_end, render.fps, properties.stored(scene).step),
        (
            render.resolution_x,
            render.resolution_y,
            len(scene.objects),
            scene.camera,
            camera.cuts(scene),
        ),
    )
    timing, framing = map(ne, signature, _state.scenes.get(scene.session_uid, ((), ())))
    _state.scenes[scene.session_uid] = signature

    everyone = timing or any(map(_is_felt_by_all, changed))
    _note([rig for rig in rigs if everyone or rig in changed or rig.data in changed])
    if framing or changed - {scene}:
        _note(line_sets)


def _is_felt_by_all(block: Any) -> bool:
    if isinstance(block, Object):
        settings, blows = properties.stored(block), block.field and block.field.type == "WIND"
        return bool(blows or settings.colliders or settings.is_collider)
    return isinstance(block, Action)


def _before_file_changes(*_: Any) -> None:
    _state.runner, _state.waiting = None, []


def _after_file_changes(*_: Any) -> None:
    properties.drop_copies()
    _note(_rigs(bpy.context.scene) + _line_sets(bpy.context.scene))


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


def _before_render(scene: Scene, *_: Any) -> None:
    _before_output()
    for holder in holders(scene):
        if problem := properties.stored(holder).lines.problem:
            print(f"Sakuga | Warning | {holder.name} | {problem}", flush=True)


def catch_up() -> None:
    """Finish all that is waiting, now."""
    _state.runner = None
    while _state.waiting:
        _work(at_once=True)


def _job(scene: Scene, obj: Object, at_once: bool) -> Job:
    if obj.type != "ARMATURE":
        return lines.update(scene, obj)
    shot = shots.of(scene, scene.frame_start, scene.frame_end, shots.step(scene))
    return sway.update(scene, obj, shot, preview=not at_once)


def _tell(obj: Object, problem: str) -> None:
    settings = properties.stored(obj)
    own = settings.sway if obj.type == "ARMATURE" else settings.lines
    if own.problem != problem:
        own.problem = problem


def _work(at_once: bool) -> None:
    """Work on the first object that is waiting."""
    scene = bpy.context.scene
    followers = _rigs(scene) + _line_sets(scene)
    obj = next((each for each in followers if each.session_uid == _state.waiting[0]), None)
    finished = True
    with _unheard():
        try:
            if obj:
                runner = _state.runner = _state.runner or Runner(_job(scene, obj, at_once))
                if report := runner.advance(inf) if at_once else runner.take_turn():
                    _tell(obj, report.text)
                finished = report is not None
        except SakugaError as error:
            _tell(obj, str(error))  # type: ignore[arg-type]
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
    "save_pre": _before_output,
    "render_init": _before_render,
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
