"""Auto Update and the notices: their timer, and the handlers that it needs.

A dependency graph update only notes what was touched. The timer checks and bakes the results in
slices, so the timeline keeps playing. Nothing runs on a frame change.
"""

import threading
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import inf
from typing import Any, NamedTuple

import bpy
from bpy.types import Depsgraph, Scene

from ...bridge.animation import sway_layer
from ...bridge.data import head_attributes, objects
from ...errors import SakugaError
from ...messages import Message, from_json, to_json
from ...solvers.progress import Task
from .. import migration
from ..core import recent_results
from ..core.runner import Job, Report, Runner
from ..physics import starts
from ..results import shape_slots
from ..results.bake_args import release_deleted_objects
from ..results.base import OUT_OF_DATE, BakedResult
from ..retarget import motion_files
from . import kinds
from .changes import Changes
from .other_scenes import OtherScenes

PAUSE = 0.01
"""Seconds to wait, in case one change is followed by another."""
RENDER_WATCH = 0.2
"""Seconds between looks for a render, while results wait for one."""
LONGEST_START, LONGEST_BAKE = 10, 600
"""Seconds for which a render waits for the timer to start baking, and then to finish."""
_app: Any = bpy.app
_HOLDING_POINTERS = ("TRANSFORM_OT_", "POSE_OT_", "PAINT_OT_", "SCULPT_OT_", "SAKUGA_OT_")


class Notice(NamedTuple):
    """One line of the list of results that are out of date."""

    label: str
    name: str
    problem: Message

    @property
    def is_kept(self) -> bool:
        """Whether it is out of date, and Update All will leave it so."""
        return str(self.problem).startswith(str(OUT_OF_DATE)) and self.problem != OUT_OF_DATE


class _RenderRequest:
    """A render's own thread may not change data, so it asks the timer to catch up."""

    def __init__(self) -> None:
        self.started, self.finished = threading.Event(), threading.Event()


class _Work(NamedTuple):
    """The result that is being checked or baked, in slices."""

    result: BakedResult
    identity: Any
    runner: Runner


class _State:
    """What the timer has left to do. Results are held by their `identity`."""

    def __init__(self) -> None:
        self.changes = Changes()
        self.waiting: set[Any] = set()
        self.postponed: set[Any] = set()
        """Those that wait for a render or a save."""
        self.work: _Work | None = None
        self.notices: list[Notice] = []
        self.busy = False
        self.render: _RenderRequest | None = None

    @property
    def has_work(self) -> bool:
        return bool(self.changes.is_pending or self.waiting or self.busy)


_state = _State()


def notices() -> list[Notice]:
    """The results that were out of date at the last check. A panel has no time to check them."""
    return _state.notices


def catch_up(bakes_only: bool = False) -> None:
    """Check and bake all waiting results now, without previews. `bakes_only` skips mere checks."""
    bpy.context.view_layer.update()
    _state.work = None
    while result := _next(bakes_only, postpones=False):
        _work_on(result, at_once=True)


def finish_previews(scene: Scene) -> Task[None]:
    """Replace previews with their exact bakes, for a job that is about to read them."""
    for result in kinds.results(scene):
        if result.is_preview:
            _state.work = None
            yield from _refresh(result, skip_preview=True)


def _next(bakes_only: bool = False, postpones: bool = True) -> BakedResult | None:
    """Take in the changes, and return the first result that is waiting."""
    scene = bpy.context.scene
    shape_slots.follow_all()
    found = kinds.results(scene)
    if any(migration.is_needed(each.record.id_data) for each in found):  # Appended or made local.
        _migrate()
        found = kinds.results(scene)
    if _state.changes.is_pending:
        change = _state.changes.take(scene)
        if change.affects_all or any(obj.type == "ARMATURE" for obj in change.objects):
            for obj in scene.objects:
                head_attributes.follow_renamed_bone(obj)
        for each in (result for result in found if result.is_affected_by(change)):
            (_state.postponed if each.can_wait(change) else _state.waiting).add(each.identity)
            if _state.work and _state.work.identity == each.identity:
                _state.work = None
    present = {each.identity for each in found}
    _state.waiting = (_state.waiting if postpones else _state.waiting | _state.postponed) & present
    _state.postponed = _state.postponed & present - _state.waiting
    if _state.work and _state.work.identity not in present:
        _state.work = None
    post_notices(found)
    waiting = (each for each in found if each.identity in _state.waiting)
    return next((each for each in waiting if each.has_auto_update or not bakes_only), None)


def _unfinished() -> BakedResult | None:
    """The result of the last slice, unless anything has changed. This spares a search."""
    work = _state.work
    is_current = work and not _state.changes.is_pending and work.result.scene == bpy.context.scene
    return work.result if work and is_current else None


def post_notices(found: Iterable[BakedResult]) -> None:
    """List the results' stored problems. A rig's stack of actions is listed once."""
    every = (
        Notice(each.label, each.owner.name, problem)
        for each in found
        if (problem := from_json(each.record.problem))
    )
    posted = list(dict.fromkeys(every))
    if posted != _state.notices:
        _state.notices = posted
        objects.redraw()


def _work_on(result: BakedResult, at_once: bool) -> None:
    identity = result.identity
    if not _state.work or _state.work.identity != identity:
        _state.work = _Work(result, identity, Runner(_refresh(result, at_once)))
    runner, finished = _state.work.runner, True
    with _ignoring_changes():
        try:
            finished = bool(runner.advance(inf) if at_once else runner.run_slice(is_unasked=True))
        finally:
            if finished:
                _state.work = None
                _state.waiting.discard(identity)
                post_notices(kinds.results(result.scene))


def _refresh(result: BakedResult, skip_preview: bool) -> Job:
    others = OtherScenes(result.scene) if result.has_auto_update else None
    try:
        problem = (yield from result.refresh(skip_preview)) or (
            others.warning() if others else None
        )
    except SakugaError as error:
        problem = error.message
    except Exception:  # A fault in one result must not stop the timer that all the others need.
        traceback.print_exc()
        problem = Message("It could not be checked: the console has the error")
    if result.record.problem != (stored := to_json(problem)):
        result.record.problem = stored
    return Report(problem or "")


@contextmanager
def _ignoring_changes() -> Iterator[None]:
    """Changes that are made inside this block do not count as the user's edits."""
    _state.busy = True
    try:
        yield
    finally:
        bpy.context.view_layer.update()
        _state.busy = False


def _tick() -> float | None:
    bpy.context.view_layer.update()
    if request := _state.render:
        request.started.set()
        try:
            catch_up()
        finally:
            _state.render = None
            request.finished.set()
    elif _state.has_work and _may_write() and (result := _unfinished() or _next()):
        _work_on(result, at_once=False)
        return 0.001
    if _state.postponed and not _app.timers.is_registered(_watch_for_render):
        _app.timers.register(_watch_for_render, persistent=True)
    return PAUSE if _state.has_work else None


def _watch_for_render() -> float | None:
    """A render's thread cannot start the timer, which has stopped if all that is left can wait."""
    if _state.render:
        _start_timer()
    return RENDER_WATCH if _state.postponed else None


def _start_timer() -> None:
    if not _app.timers.is_registered(_tick):
        _app.timers.register(_tick, first_interval=PAUSE, persistent=True)


def _may_write() -> bool:
    """False during a drag, Edit Mode or a render, when changing data could crash or be lost."""
    windows: Any = bpy.context.window_manager.windows
    running = (each.bl_idname for window in windows for each in window.modal_operators)
    dragging = any(name.startswith(_HOLDING_POINTERS) for name in running)
    editing = bpy.context.mode in ("EDIT_ARMATURE", "EDIT_MESH")
    return not (dragging or editing or bpy.app.is_job_running("RENDER"))


def _on_update(scene: Scene, depsgraph: Depsgraph) -> None:
    if not _state.busy and depsgraph.mode == "VIEWPORT" and scene == bpy.context.scene:
        _state.changes.note(depsgraph)
        starts.follow_moves(scene, depsgraph)
        _start_timer()


def _before_file_changes(*_: Any) -> None:
    _state.work, _state.waiting, _state.postponed, _state.notices = None, set(), set(), []


def _check_everything() -> None:
    _state.changes.note_everything()
    _start_timer()


def _migrate() -> None:
    with _ignoring_changes():
        migration.run()


def _after_file_changes(*_: Any) -> None:
    _migrate()
    _check_everything()


def _after_load(*_: Any) -> None:
    recent_results.steps.clear()
    _after_file_changes()
    motion_files.locate(bpy.data.actions, bpy.data.filepath)


def _before_save(path: str, *_: Any) -> None:
    """Finish any preview's exact bake, and drop what refers to deleted objects."""
    catch_up(bakes_only=True)
    release_deleted_objects()
    motion_files.store_relative_paths(path)
    sway_layer.discard(filter(sway_layer.is_layer, bpy.data.objects))  # Those of deleted rigs.


def _before_render(scene: Scene, *_: Any) -> None:
    """Finish any preview's exact bake, and print what is out of date."""
    if threading.current_thread() is not threading.main_thread():
        _wait_for_the_timer()
    elif scene == bpy.context.scene and not _state.busy:
        _state.changes.is_pending = True  # The scene may be another than was last looked at.
        catch_up()
    elif not _state.busy:
        with bpy.context.temp_override(scene=scene, view_layer=scene.view_layers[0]):
            _before_render(scene)
        return
    for notice in _state.notices:
        print(f"Sakuga | Warning | {notice.name} | {notice.problem}", flush=True)


def _wait_for_the_timer() -> None:
    if _state.has_work or _state.postponed:
        request = _state.render = _RenderRequest()
        if not (request.started.wait(LONGEST_START) and request.finished.wait(LONGEST_BAKE)):
            _state.render = None
            print("Sakuga | Warning | Rendering before all results have been checked", flush=True)


_HANDLERS = {
    "depsgraph_update_post": _on_update,
    **dict.fromkeys(("load_pre", "undo_pre", "redo_pre"), _before_file_changes),
    **dict.fromkeys(("undo_post", "redo_post"), _after_file_changes),
    "load_post": _after_load,
    "save_pre": _before_save,
    "render_init": _before_render,
}


def register() -> None:
    for event, handler in _HANDLERS.items():
        getattr(_app.handlers, event).append(_app.handlers.persistent(handler))
    _check_everything()  # The open file has not been looked at.


def unregister() -> None:
    for event, handler in _HANDLERS.items():
        getattr(_app.handlers, event).remove(handler)
    for timer in filter(_app.timers.is_registered, (_tick, _watch_for_render)):
        _app.timers.unregister(timer)
    recent_results.steps.clear()
    _before_file_changes()
