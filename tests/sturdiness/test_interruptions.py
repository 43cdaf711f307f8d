"""A job at work in the window, whose file another window changes.

Without a window no event comes, so the operator's own methods are given them here.
"""

from types import SimpleNamespace

import bpy
import pytest
import snapshots
from sakuga.jobs.core import runner
from sakuga.operators import base
from sturdiness import studio

TICK = SimpleNamespace(type="TIMER")


@pytest.fixture
def baking(monkeypatch):
    """The operator, a moment into its job, and the file as it was before the last edit."""
    studio.load(studio.file_after("sway_setup"))
    rig = studio.aim("sway_bake")
    bpy.ops.ed.undo_push()
    before = snapshots.take()
    rig.sakuga.sway.groups[0].gravity = 2
    bpy.ops.ed.undo_push()
    monkeypatch.setattr(runner, "_SHORTEST_SLICE", 0)
    monkeypatch.setattr(runner, "_LONGEST_SLICE", 0)
    begun = []

    def execute(operator, context):
        begun.append(operator)
        operator._runner = operator._start(context)
        return operator._go_modal(context, 1)

    monkeypatch.setattr(base.JobOperator, "execute", execute)
    assert studio.run("sway_bake") == {"RUNNING_MODAL"}
    assert begun[0].modal(bpy.context, TICK) == {"RUNNING_MODAL"}
    return begun[0], before


def test_undo_cancels_the_job(baking):
    operator, before = baking
    bpy.ops.ed.undo()
    assert operator.modal(bpy.context, TICK) == {"CANCELLED"}
    assert not snapshots.changes(before, snapshots.take())


def test_a_job_waits_for_a_render_and_none_begins(baking, monkeypatch):
    operator, _ = baking
    monkeypatch.setattr(base.modal_guard, "is_rendering", lambda: True)
    progress = operator._runner.progress
    assert operator.modal(bpy.context, TICK) == {"RUNNING_MODAL"}
    assert operator._runner.progress is progress
    with pytest.raises(RuntimeError, match="Wait for the render"):
        studio.run("sway_clear")


def test_buttons_that_a_render_greyed_out_are_drawn_again_when_it_ends(monkeypatch):
    watcher, draws = base.modal_guard, []
    monkeypatch.setattr(watcher.objects, "redraw", lambda: draws.append(True))
    monkeypatch.setattr(watcher, "is_rendering", lambda: True)
    assert not bpy.ops.sakuga.mannequin_add.poll()
    assert bpy.app.timers.is_registered(watcher._await_render)
    assert watcher._await_render() and not draws
    monkeypatch.setattr(watcher, "is_rendering", lambda: False)
    assert watcher._await_render() is None and draws
