"""Auto Update and the notices: their timer, and the handlers that it needs.

A depsgraph update only notes which followers may be out of date. The timer sees to them
in slices, so the timeline keeps playing. Nothing runs on a frame change.
"""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from operator import ne
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph, Scene

from ... import properties
from ...bridge import camera, objects
from ...errors import SakugaError
from ..runner import Job, Report, Runner
from .everything import followers
from .followers import Change, Follower

PAUSE = 0.04
"""Seconds to wait, in case one change is followed by another."""
_app: Any = bpy.app
_HOLDING_POINTERS = ("TRANSFORM_OT_", "POSE_OT_", "SAKUGA_OT_")


class Notice(NamedTuple):
    label: str
    name: str
    problem: str


class _State:
    """Followers are known by their keys."""

    def __init__(self) -> None:
        self.waiting: set[Any] = set()
        self.working_on: Any = None
        self.runner: Runner | None = None
        self.scenes: dict[int, tuple[Any, ...]] = {}
        self.notices: list[Notice] = []
        self.busy = self.render_waits = False


_state = _State()


def notices() -> list[Notice]:
    """The results that are not as they should be. A panel has no time to look for them."""
    return _state.notices


def _post_notices(found: Iterable[Follower]) -> None:
    ailing = (each for each in found if each.receipt.problem)
    _state.notices = [Notice(each.label, each.owner.name, each.receipt.problem) for each in ailing]


def _note(changed: Iterable[Follower]) -> None:
    noted = {each.key for each in changed}
    _state.waiting |= noted
    if _state.working_on in noted:
        _state.runner = None
    if noted and not _app.timers.is_registered(_tick):
        _app.timers.register(_tick, first_interval=PAUSE, persistent=True)


def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    if _state.busy or depsgraph.mode != "VIEWPORT" or scene != bpy.context.scene:
        return
    _post_notices(found := followers(scene))
    if not found:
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

    change = Change(changed - {scene}, timing, framing)
    _note(each for each in found if each.heeds(change))


def _before_file_changes(*_: Any) -> None:
    _state.runner, _state.waiting = None, set()


def _after_file_changes(*_: Any) -> None:
    properties.drop_copies()
    _post_notices(found := followers(bpy.context.scene))
    _note(found)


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
    for each in followers(scene):
        if problem := each.receipt.problem:
            print(f"Sakuga | Warning | {each.owner.name} | {problem}", flush=True)


def catch_up() -> None:
    """Finish all that is waiting, now."""
    _state.runner = None
    while _state.waiting:
        _work(at_once=True)


def _work(at_once: bool) -> None:
    """Work on the first follower that is waiting."""
    scene = bpy.context.scene
    first = next((each for each in followers(scene) if each.key in _state.waiting), None)
    if first is None:
        _state.runner, _state.waiting = None, set()
        return
    if _state.runner is None or _state.working_on != first.key:
        _state.runner, _state.working_on = Runner(_job(first, at_once)), first.key
    runner, finished = _state.runner, True
    with _unheard():
        try:
            finished = bool(runner.advance(inf) if at_once else runner.take_turn())
        finally:
            if finished:
                _state.runner, _state.waiting = None, _state.waiting - {first.key}
                _post_notices(followers(scene))
                objects.redraw()


def _job(follower: Follower, at_once: bool) -> Job:
    try:
        problem = yield from follower.follow(at_once)
    except SakugaError as error:
        problem = str(error)
    if follower.receipt.problem != problem:
        follower.receipt.problem = problem
    return Report(problem)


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
    editing = bpy.context.mode in ("EDIT_ARMATURE", "EDIT_MESH")
    return not (dragging or editing or bpy.app.is_job_running("RENDER"))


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
