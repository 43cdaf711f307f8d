"""Motion from another armature or from files, and the bone pairs that carry it."""

from typing import Any

from bl_operators.presets import AddPresetBase  # type: ignore[import-not-found]
from bpy.props import (
    BoolProperty,
    EnumProperty,
    FloatProperty,
    IntProperty,
    StringProperty,
)
from bpy.types import Context, Operator

from .. import language
from ..jobs.core import frame_ranges, selection
from ..jobs.core.runner import Job, Report
from ..jobs.results.action_result import Seen
from ..jobs.retarget import bone_map, clips, convert, result
from ..messages import Message
from ..properties import retarget as options
from ..properties.retarget import RetargetSettings
from .base import JobOperator, OnClipRange, OnRig, rig
from .motion_files import OnMotionFiles

_ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}
_SHARED = (
    "mask",
    "weight",
    "steady",
    "travel",
    "contacts",
    "expressions",
    "arm_spread",
    "foot_lock",
    "offset",
    "fit_range",
)


class Retargeting(OnRig, OnClipRange):
    mask: EnumProperty(**options.MASK, **_ONCE)
    weight: FloatProperty(**options.WEIGHT, **_ONCE)
    steady: BoolProperty(**options.STEADY, **_ONCE)
    travel: EnumProperty(**options.TRAVEL, **_ONCE)
    contacts: BoolProperty(**options.CONTACTS, **_ONCE)
    expressions: BoolProperty(**options.EXPRESSIONS, **_ONCE)
    arm_spread: FloatProperty(**options.ARM_SPREAD, **_ONCE)
    foot_lock: BoolProperty(**options.FOOT_LOCK, **_ONCE)
    offset: IntProperty(**options.OFFSET, **_ONCE)
    fit_range: BoolProperty(**options.FIT_RANGE, **_ONCE)

    def job_options(self, context: Context) -> convert.RetargetOptions:
        self.fill(RetargetSettings.of(rig(context)), *_SHARED)
        self.step = self.given("step", frame_ranges.step(context.scene))
        return convert.RetargetOptions(
            selected=selection.bones(context, rig(context), ""),
            frame_start=self.given("frame_start", None),
            frame_end=self.given("frame_end", None),
            source_fps=getattr(self, "source_fps", 0),
            **{name: getattr(self, name) for name in (*_SHARED, "step")},
        )

    def draw(self, context: Context) -> None:
        self.draw_only(*_SHARED, "step")


class SAKUGA_OT_retarget(Retargeting):
    """Give this character another armature's motion, as a new action"""

    bl_idname = "sakuga.retarget"
    bl_label = "Retarget Motion"

    source: StringProperty(**options.SOURCE, **_ONCE)
    action: StringProperty(**options.ACTION, **_ONCE)
    all_actions: BoolProperty(**options.ALL_ACTIONS, **_ONCE)
    source_fps: FloatProperty(**options.SOURCE_FPS, **_ONCE)

    def job(self, context: Context) -> Job:
        target = rig(context)
        source = clips.source_for(context, target, self.source)
        self.source = source.name
        self.fill(RetargetSettings.of(target), "all_actions", "source_fps")
        actions = clips.chosen(source, target, self.given("action", None), self.all_actions)
        seen: Seen = {}
        reading = clips.read(context.scene, source, actions, self.source_fps, seen)
        return result.run(context.scene, target, reading, self.job_options(context), seen)

    def draw(self, context: Context) -> None:
        self.draw_only("source_fps", *_SHARED, "step")


class SAKUGA_OT_retarget_files(OnMotionFiles, Retargeting):
    """Give this character the motion in .vmd, .vrma, .bvh, .fbx or .glb files"""

    bl_idname = "sakuga.retarget_files"
    bl_label = "Retarget from Files"

    def before_browsing(self, context: Context) -> None:
        self.job_options(context)

    def job(self, context: Context) -> Job:
        reading = clips.from_files(context, self.paths())
        return result.run(context.scene, rig(context), reading, self.job_options(context))


class SAKUGA_OT_retarget_pairs(OnRig, JobOperator):
    """List which bone of the source each bone follows, for correcting"""

    bl_idname = "sakuga.retarget_pairs"
    bl_label = "Find Bone Pairs"

    source: StringProperty(**options.SOURCE, **_ONCE)
    reset: BoolProperty(name="Reset", description="Forget the corrections", **_ONCE)

    def job(self, context: Context) -> Report:
        source = clips.source_for(context, rig(context), self.source)
        return bone_map.find_and_store(rig(context), source, self.reset)


class SAKUGA_OT_retarget_preset_add(AddPresetBase, Operator):  # type: ignore[misc]
    """Save the bone pairs as a preset, or remove a preset"""

    bl_idname = "sakuga.retarget_preset_add"
    bl_label = "Save Bone Pairs"
    bl_property = "name"

    preset_menu = "SAKUGA_MT_retarget_presets"
    preset_subdir = options.PRESET_FOLDER
    preset_defines = ["obj = bpy.context.object", "rig = obj.find_armature() or obj"]
    preset_values = ["rig.sakuga.retarget.pairs_text"]

    @classmethod
    def poll(cls, context: Context) -> bool:
        reason = Message("Select an armature, and find its bone pairs")
        cls.poll_message_set(language.tooltip(reason))  # type: ignore[arg-type, call-arg]
        return bool(selection.rig(context) and RetargetSettings.stored(rig(context)).pairs)
