"""Foot lock, and its contacts."""

from bpy.props import EnumProperty, IntProperty, StringProperty
from bpy.types import Context

from ..jobs.core import frame_ranges
from ..jobs.core.runner import Job, Report
from ..jobs.foot_lock import contacts, lock, result
from ..properties.foot_lock import GROUND, POINT, FootLockSettings
from .base import JobOperator, OnClipRange, OnRig, rig


class OnClip(OnRig, OnClipRange):
    ground: StringProperty(options={"SKIP_SAVE"}, **GROUND)

    def frame_range(self, context: Context) -> frame_ranges.FrameRange:
        scene, usual = context.scene, lock.default_range(context.scene, lock.clip_of(rig(context)))
        # Adjust Last Operation passes the range that it was shown.
        is_given = self.properties.is_property_set("frame_start") and not self.options.is_repeat
        self.frame_start = self.given("frame_start", usual.start)
        self.frame_end = self.given("frame_end", usual.end)
        frame_range = super().frame_range(context)
        if is_given or frame_range.start != usual.start:
            return frame_range
        return frame_ranges.aligned_to_scene(scene, frame_range)

    def ground_name(self, context: Context) -> str:
        return self.given("ground", lock.stored_ground(rig(context)))


class SAKUGA_OT_foot_lock(OnClip):
    """Stop the feet sliding and sinking, as a new action"""

    bl_idname = "sakuga.foot_lock"
    bl_label = "Lock Feet"

    def job(self, context: Context) -> Job:
        return result.run(
            context.scene, rig(context), self.frame_range(context), self.ground_name(context)
        )


class SAKUGA_OT_contacts_find(OnClip):
    """List when each heel and toe is on the ground, in place of any corrections"""

    bl_idname = "sakuga.contacts_find"
    bl_label = "Find Foot Contacts"

    def job(self, context: Context) -> Job:
        return lock.find(
            context.scene, rig(context), self.frame_range(context), self.ground_name(context)
        )


class SAKUGA_OT_contact_add(OnRig, JobOperator):
    """Hold a heel or toe still from this frame on"""

    bl_idname = "sakuga.contact_add"
    bl_label = "Add Foot Contact"

    point: EnumProperty(**POINT)
    frame_start: IntProperty(
        name="Start", description="First frame; by default the current one", options={"SKIP_SAVE"}
    )
    frame_end: IntProperty(
        name="End", description="Last frame; by default 8 later", options={"SKIP_SAVE"}
    )

    def job(self, context: Context) -> Report:
        self.frame_start = self.given("frame_start", frame_ranges.playhead(context.scene))
        self.frame_end = self.given("frame_end", self.frame_start + 8)
        return contacts.add(rig(context), self.point, self.frame_start, self.frame_end)


class SAKUGA_OT_contact_remove(OnRig, JobOperator):
    """Let the foot move during the chosen contact"""

    bl_idname = "sakuga.contact_remove"
    bl_label = "Remove Foot Contact"

    index: IntProperty(
        name="Index", description="By default the list's active one", options={"SKIP_SAVE"}
    )

    def job(self, context: Context) -> Report:
        active = FootLockSettings.of(rig(context)).active_contact
        return contacts.remove(rig(context), self.given("index", active))
