"""A crowd's presets, and its lists of states and rules."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..jobs.core import selection
from ..jobs.core.runner import Job, Report
from ..jobs.crowd import apply_preset, bake, state_list
from ..jobs.crowd.presets import PRESETS
from ..properties.common import items
from .base import JobOperator, active
from .crowd import OnCrowd, OnCrowds

_ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}


class SAKUGA_OT_crowd_preset(OnCrowds, JobOperator):
    """Give the selected crowds the states and rules of a battle, an audience, a panic or a march"""

    bl_idname = "sakuga.crowd_preset"
    bl_label = "Crowd Preset"

    preset: EnumProperty(
        name="Preset", items=items(PRESETS, BATTLE=0, AUDIENCE=1, PANIC=2, MARCH=3, PLAIN=4)
    )
    target: StringProperty(
        name="Target",
        description="What an audience faces, a panic flees, or a march goes along or to",
        **_ONCE,
    )
    seated: BoolProperty(
        name="Seated", description="The audience sits, on the edges of its tiers", **_ONCE
    )
    wave: BoolProperty(name="Wave", description="The cheer runs across the audience", **_ONCE)

    def invoke(self, context: Context, event: Event) -> set[Any]:
        is_chosen = self.properties.is_property_set("preset")
        if bpy.app.background or (is_chosen and self.preset in ("BATTLE", "PLAIN")):
            return super().invoke(context, event)
        self.target = self.target or selection.name_of(apply_preset.selected_target(context))
        return context.window_manager.invoke_props_dialog(self)

    def draw(self, context: Context) -> None:
        self.draw_only("preset")
        if self.preset not in ("BATTLE", "PLAIN"):
            self.layout.prop_search(self, "target", context.scene, "objects")  # type: ignore[union-attr, arg-type]
        if self.preset == "AUDIENCE":
            self.draw_only("seated", "wave")

    def job(self, context: Context) -> Job:
        options = apply_preset.Options(self.preset, self.target, self.seated, self.wave)
        return apply_preset.apply(context, bake.selected(context), options)


class Moving(OnCrowd, JobOperator):
    direction: EnumProperty(name="Direction", items=[("UP", "Up", "", 0), ("DOWN", "Down", "", 1)])

    def move(self, context: Context, kind: str) -> Report:
        return state_list.move(active(context), kind, -1 if self.direction == "UP" else 1)


class SAKUGA_OT_crowd_state_add(OnCrowd, JobOperator):
    """Add a state to the active crowd"""

    bl_idname = "sakuga.crowd_state_add"
    bl_label = "Add Crowd State"

    name: StringProperty(name="Name", **_ONCE)

    def job(self, context: Context) -> Report:
        return state_list.add_state(active(context), self.name)


class SAKUGA_OT_crowd_state_remove(OnCrowd, JobOperator):
    """Remove the state that is picked in the list, and its rules"""

    bl_idname = "sakuga.crowd_state_remove"
    bl_label = "Remove Crowd State"

    def job(self, context: Context) -> Report:
        return state_list.remove_state(active(context))


class SAKUGA_OT_crowd_state_move(Moving):
    """Move the state along its list. Agents begin in the first"""

    bl_idname = "sakuga.crowd_state_move"
    bl_label = "Move Crowd State"

    def job(self, context: Context) -> Report:
        return self.move(context, "state")


class SAKUGA_OT_crowd_clip_add(OnCrowd, JobOperator):
    """Add a clip for the agents of the picked state to choose from"""

    bl_idname = "sakuga.crowd_clip_add"
    bl_label = "Add Clip to Crowd State"

    action: StringProperty(name="Clip", description="An action to play", **_ONCE)

    def job(self, context: Context) -> Report:
        return state_list.add_clip(active(context), self.action)


class SAKUGA_OT_crowd_clip_remove(OnCrowd, JobOperator):
    """Take a clip out of the picked state"""

    bl_idname = "sakuga.crowd_clip_remove"
    bl_label = "Remove Clip from Crowd State"

    index: IntProperty(name="Index", description="By default the last", default=-1, **_ONCE)

    def job(self, context: Context) -> Report:
        return state_list.remove_clip(active(context), self.index)


class SAKUGA_OT_crowd_rule_add(OnCrowd, JobOperator):
    """Add a rule that leads out of the picked state"""

    bl_idname = "sakuga.crowd_rule_add"
    bl_label = "Add Crowd Rule"

    def job(self, context: Context) -> Report:
        return state_list.add_rule(active(context))


class SAKUGA_OT_crowd_rule_remove(OnCrowd, JobOperator):
    """Remove the rule that is picked in the list"""

    bl_idname = "sakuga.crowd_rule_remove"
    bl_label = "Remove Crowd Rule"

    def job(self, context: Context) -> Report:
        return state_list.remove_rule(active(context))


class SAKUGA_OT_crowd_rule_move(Moving):
    """Move the rule along its list. Of two that apply at once, the upper is taken"""

    bl_idname = "sakuga.crowd_rule_move"
    bl_label = "Move Crowd Rule"

    def job(self, context: Context) -> Report:
        return self.move(context, "rule")
