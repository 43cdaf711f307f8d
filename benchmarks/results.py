"""What watching the results costs after an edit, in a scene of many objects."""

import time

import bpy
import scenes
from common import fresh, seconds
from sakuga.jobs.update import auto_update

EMPTIES = 2000


def handler_seconds(moved):
    """The median time in Sakuga's dependency graph handler, between two others."""
    handlers, marks = bpy.app.handlers.depsgraph_update_post, []

    def mark(*_):
        marks.append(time.perf_counter())

    handlers.insert(0, mark)
    handlers.append(mark)
    for step in range(21):
        scenes.change(moved, location=(step, 0, 0))
    del handlers[-1], handlers[0]
    return sorted(end - start for start, end in zip(marks[::2], marks[1::2], strict=True))[10]


def run():
    fresh(24)
    bpy.ops.sakuga.mannequin_add()
    bpy.ops.sakuga.sway_setup()
    bpy.ops.sakuga.sway_bake()
    empties = [bpy.data.objects.new("Empty", None) for _ in range(EMPTIES)]
    for empty in empties:
        bpy.context.scene.collection.objects.link(empty)
    auto_update.catch_up()
    among = f"among {EMPTIES:,} empties"
    yield f"update handler, {among}", f"{handler_seconds(empties[0]) * 1e3:.2f} ms", "1 ms"

    def check():
        auto_update._state.changes.is_pending = True
        auto_update._tick()

    yield f"the timer's check after an edit, {among}", f"{seconds(check, 9) * 1e3:.1f} ms", ""
