"""The puppet tool, and its pins."""

import time
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatVectorProperty, StringProperty
from bpy.types import Context, Event

from .. import language
from ..errors import SakugaError
from ..jobs.core import selection
from ..jobs.core.runner import Report
from ..jobs.puppet import session
from ..jobs.puppet.picking import Pointer
from ..jobs.puppet.session import Puppet
from ..messages import Message
from .base import NAVIGATION, JobOperator, OnRig, rig

TICK, LONGEST_TICK = 1 / 60, 1 / 15
KEYS = (
    (("MOUSE_LMB_DRAG",), Message("Drag Joint")),
    (("EVENT_CTRL", "MOUSE_LMB"), Message("Pin")),
    (("EVENT_P",), Message("Physics")),
    (("EVENT_CTRL", "EVENT_Z"), Message("Undo Drag")),
    (("EVENT_RETURN",), Message("Confirm")),
    (("EVENT_ESC",), Message("Cancel")),
)
_VIEWING = ("NUMPAD_", "NDOF_", "MOUSEROTATE", "MOUSESMARTZOOM", "HOME", "TIMER", *NAVIGATION)

running: list["SAKUGA_OT_puppet"] = []
"""The tool while it is in use, for the viewport to draw."""


class SAKUGA_OT_puppet(OnRig, JobOperator):
    """Drag any joint and the body follows, with its feet or other joints pinned"""

    bl_idname = "sakuga.puppet"
    bl_label = "Puppet"
    bl_options = {"UNDO"}

    bone: StringProperty(name="Bone", description="Drag it once", options={"SKIP_SAVE"})
    location: FloatVectorProperty(
        name="Location", description="Where to, in the world", subtype="XYZ", options={"SKIP_SAVE"}
    )
    effector: EnumProperty(
        name="Joint",
        items=[("HEAD", "Head", "The bone's head"), ("TIP", "Tip", "The bone's end")],
        options={"SKIP_SAVE"},
    )

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        if running:
            return Message("The puppet is in use: confirm or cancel it")
        return super().disabled_reason(context)

    def job(self, context: Context) -> Report:
        if self.bone and not self.properties.is_property_set("location"):
            raise SakugaError("'{}' has nowhere to go: pass a location", self.bone)
        at_tip = self.effector == "TIP"
        return session.drag(context.scene, rig(context), self.bone, at_tip, self.location)

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if bpy.app.background or self.bone:
            return self.execute(context)
        if context.screen.is_animation_playing:
            bpy.ops.screen.animation_cancel(restore_frame=False)
        context.view_layer.update()
        try:
            self.puppet = Puppet(rig(context))
        except SakugaError as error:
            return self._failed(error)
        self.pointer = Pointer(self.puppet)
        if self.puppet.wants_physics:
            self._switch_physics(context)
        running.append(self)
        self._ticked = time.perf_counter()
        context.workspace.status_text_set(_draw_keys)  # type: ignore[attr-defined]
        _redraw(context)
        return self._go_modal(context, TICK)

    def modal(self, context: Context, event: Event) -> set[Any]:
        if not self._timer:
            return {"CANCELLED"}
        try:
            return self._handle(context, event)
        except SakugaError as error:
            self._tell("WARNING", error.message)
            return {"RUNNING_MODAL"}
        except BaseException:
            self.cancel(context)
            raise

    def cancel(self, context: Context) -> None:
        self._leave(context)
        self.puppet.cancel()

    def _handle(self, context: Context, event: Event) -> set[Any]:
        pressed = event.type if event.value == "PRESS" else ""
        if pressed == "ESC":
            self.cancel(context)
            return {"CANCELLED"}
        if pressed in ("RET", "NUMPAD_ENTER", "SPACE"):
            self._leave(context)
            return self._finished(self.puppet.confirm(context.scene))
        if event.type == "TIMER":
            self._tick(context)
        if event.type.startswith(_VIEWING) or (event.alt and pressed.endswith("MOUSE")):
            return {"PASS_THROUGH"}

        if event.type == "MOUSEMOVE":
            self._follow(context, event)
        elif pressed == "LEFTMOUSE":
            self._press(context, event)
        elif event.type == "LEFTMOUSE":
            self._follow(context, event)
            self.puppet.release()
        elif pressed == "P":
            self._switch_physics(context)
        elif (pressed == "Z" and (event.ctrl or event.oskey)) or (
            pressed == "RIGHTMOUSE" and self.puppet.grip
        ):
            self.puppet.undo()
        _redraw(context)
        return {"RUNNING_MODAL"}

    def _tick(self, context: Context) -> None:
        passed = time.perf_counter() - self._ticked
        if self.puppet.has_physics and passed > TICK / 2:
            self._ticked += passed
            context.view_layer.update()
            self.puppet.swing(min(passed, LONGEST_TICK))
            _redraw(context)

    def _switch_physics(self, context: Context) -> None:
        if self.puppet.has_physics:
            self.puppet.stop_physics()
            return
        try:
            self.puppet.start_physics(context.scene)
        except SakugaError as error:
            self._tell("WARNING", error.message)

    def _press(self, context: Context, event: Event) -> None:
        self.puppet.release()
        self._follow(context, event)
        if (joint := self.pointer.joint) and event.ctrl:
            self.puppet.toggle_pin(joint.bone)
        elif joint:
            self.pointer.grab()

    def _follow(self, context: Context, event: Event) -> None:
        if self.puppet.grip:
            self.pointer.drag(event.mouse_x, event.mouse_y)
        else:
            self.pointer.hover(context, event.mouse_x, event.mouse_y)

    def _leave(self, context: Context) -> None:
        if self in running:
            running.remove(self)
        self._leave_modal(context)
        _redraw(context)


def _redraw(context: Context) -> None:
    for area in getattr(context.screen, "areas", ()):
        if area.type == "VIEW_3D":
            area.tag_redraw()


def _draw_keys(header: Any, _: Context) -> None:
    for icons, text in KEYS:
        row = header.layout.row(align=True)
        for icon in icons:
            row.label(icon=icon)
            row.separator(factor=1.5 * (icon in ("EVENT_CTRL", "EVENT_ESC")))
        row.label(text=language.label(text), translate=False)
        header.layout.separator()


class SAKUGA_OT_puppet_pin(OnRig, JobOperator):
    """Pin or unpin the selected bones' joints, so that they stay put while the puppet is dragged"""

    bl_idname = "sakuga.puppet_pin"
    bl_label = "Pin Joints"

    bone: StringProperty(name="Bone", description="By default the selected", options={"SKIP_SAVE"})
    action: EnumProperty(
        name="Action",
        items=[
            ("TOGGLE", "Toggle", "Pin what is free, and free what is pinned"),
            ("PIN", "Pin", "Pin the joints"),
            ("UNPIN", "Unpin", "Free the joints"),
            ("RESET", "Reset", "Pin the feet and nothing else"),
        ],
        options={"SKIP_SAVE"},
    )

    def job(self, context: Context) -> Report:
        bones = [self.bone] if self.bone else selection.bones(context, rig(context), "")
        return session.pin(rig(context), bones, self.action)
