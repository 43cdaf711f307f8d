"""A character's list of clips, and its bake."""

from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..jobs.core import frame_ranges, selection
from ..jobs.core.runner import Job, Report
from ..jobs.sequence import clip_list, result
from ..properties.sequence import ACTION, PATH, SECONDS, SequenceSettings
from .base import BakeOperator, JobOperator, OnRig, rig
from .motion_files import OnMotionFiles

_ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}


def _clip_names(_: Any, context: Context, __: str) -> list[str]:
    return [each.name for each in clip_list.choices(context.scene, rig(context))]


class SAKUGA_OT_sequence_add(OnRig, JobOperator):
    """Append a clip to the character's sequence"""

    bl_idname = "sakuga.sequence_add"
    bl_label = "Add Clip to Sequence"
    bl_property = "action"

    action: StringProperty(**ACTION, search=_clip_names, search_options={"SUGGESTION"}, **_ONCE)
    seconds: FloatProperty(**SECONDS, **_ONCE)

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if self.action or bpy.app.background:
            return super().invoke(context, event)
        return context.window_manager.invoke_props_dialog(self)

    def job(self, context: Context) -> Job:
        return clip_list.add(context.scene, rig(context), self.action, self.seconds)


class SAKUGA_OT_sequence_add_files(OnRig, OnMotionFiles):
    """Retarget the motion in files, and append it to the character's sequence"""

    bl_idname = "sakuga.sequence_add_files"
    bl_label = "Add Files to Sequence"

    action: StringProperty(
        name="Clip", description="The name of one clip in a file that has several", **_ONCE
    )
    seconds: FloatProperty(**SECONDS, **_ONCE)

    def job(self, context: Context) -> Job:
        return clip_list.add_files(context, rig(context), self.paths(), self.action, self.seconds)

    def draw(self, context: Context) -> None:
        self.draw_only("action", "seconds")


class OnListedClip(OnRig, JobOperator):
    index: IntProperty(name="Index", description="By default the list's active one", **_ONCE)

    def chosen(self, context: Context) -> int:
        return self.given("index", SequenceSettings.of(rig(context)).active_clip)


class SAKUGA_OT_sequence_remove(OnListedClip):
    """Take the chosen clip out of the sequence"""

    bl_idname = "sakuga.sequence_remove"
    bl_label = "Remove Clip from Sequence"

    def job(self, context: Context) -> Report:
        return clip_list.remove(rig(context), self.chosen(context))


class SAKUGA_OT_sequence_move(OnListedClip):
    """Play the chosen clip earlier or later in the sequence"""

    bl_idname = "sakuga.sequence_move"
    bl_label = "Move Clip in Sequence"

    direction: EnumProperty(name="Direction", items=[("UP", "Up", "", 0), ("DOWN", "Down", "", 1)])

    def job(self, context: Context) -> Report:
        return clip_list.move(
            rig(context), self.chosen(context), -1 if self.direction == "UP" else 1
        )


class SAKUGA_OT_sequence_bake(OnRig, BakeOperator):
    """Join the listed clips into one new action, from where she stands or along a path"""

    bl_idname = "sakuga.sequence_bake"
    bl_label = "Bake Sequence"

    path: StringProperty(**PATH, **_ONCE)
    frame_end: IntProperty(name="End", description="Last frame; by default the sequence's", **_ONCE)

    def job(self, context: Context) -> Job:
        scene, usual = context.scene, frame_ranges.whole(context.scene)
        self.path = self.given("path", selection.name_of(SequenceSettings.of(rig(context)).path))
        self.frame_start = self.given("frame_start", usual.start)
        self.step = self.given("step", usual.step)
        end = self.given("frame_end", None)
        return result.run(scene, rig(context), self.path, self.frame_start, end, self.step)

    def draw(self, context: Context) -> None:
        self.draw_only("frame_start", "step")
