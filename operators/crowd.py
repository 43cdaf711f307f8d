"""Crowds."""

from dataclasses import fields
from typing import Any

from bpy.props import BoolProperty, EnumProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context

from ..jobs.core import selection
from ..jobs.core.runner import Job, Report
from ..jobs.crowd import bake, character_list, edit_agent, result, setup
from ..messages import Message
from ..properties.crowd import (
    COUNT,
    DENSITY,
    GOAL,
    LAYOUT,
    MODE,
    OBSTACLES,
    SEED,
    SURFACE,
    TERRAIN,
    CrowdSettings,
)
from .base import BakeOperator, JobOperator, active


class SAKUGA_OT_crowd_add(JobOperator):
    """Add a crowd of instances of the active character"""

    bl_idname = "sakuga.crowd_add"
    bl_label = "Add Crowd"

    character: StringProperty(
        name="Character",
        description="The object that each agent is an instance of",
        options={"SKIP_SAVE"},
    )
    count: IntProperty(**COUNT)
    mode: EnumProperty(**MODE)
    location: FloatVectorProperty(
        name="Location",
        description="The centre of the box that the agents start in; by default the 3D cursor",
        subtype="TRANSLATION",
        options={"SKIP_SAVE"},
    )
    size: FloatVectorProperty(
        name="Size",
        description="The box that the agents start in. Zero gives them room to flock",
        subtype="XYZ_LENGTH",
        min=0,
        options={"SKIP_SAVE"},
    )
    goal: StringProperty(options={"SKIP_SAVE"}, **GOAL)
    seed: IntProperty(**SEED)
    arrangement: EnumProperty(**LAYOUT)
    surface: StringProperty(options={"SKIP_SAVE"}, **SURFACE)
    density: StringProperty(options={"SKIP_SAVE"}, **DENSITY)
    terrain: StringProperty(options={"SKIP_SAVE"}, **TERRAIN)
    obstacles: StringProperty(options={"SKIP_SAVE"}, **OBSTACLES)
    behind: BoolProperty(
        name="Behind",
        description="Start beyond the character's path, as the camera sees it",
        options={"SKIP_SAVE"},
    )

    def draw(self, context: Context) -> None:
        self.draw_only("count", "mode", "arrangement", "behind", *["location"] * (not self.behind))
        self.draw_only("size", "seed")
        layout: Any = self.layout
        for name in ("goal", "terrain"):
            layout.prop_search(self, name, context.scene, "objects")
        layout.prop_search(self, "obstacles", context.blend_data, "collections")

    def job(self, context: Context) -> Job:
        self.character = self.character or selection.name_of(
            selection.rig(context) or context.active_object
        )
        self.location = self.given("location", context.scene.cursor.location)
        given = {each.name: getattr(self, each.name) for each in fields(setup.CrowdOptions)}
        given |= {"location": self.location[:], "size": self.size[:]}
        return setup.add(context, setup.CrowdOptions(**given))


class SAKUGA_OT_crowd_from_selected(JobOperator):
    """Make a crowd of the selected objects themselves, starting where they stand"""

    bl_idname = "sakuga.crowd_from_selected"
    bl_label = "Crowd from Selected"

    mode: EnumProperty(**MODE)
    goal: StringProperty(options={"SKIP_SAVE"}, **GOAL)

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        if context.selected_objects:
            return None
        return Message("Select the objects that are to be agents")

    def job(self, context: Context) -> Job:
        return setup.from_selected(context, self.mode, self.goal)


class OnCrowds:
    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        return None if bake.selected(context) else Message("Select a crowd")


class SAKUGA_OT_crowd_bake(OnCrowds, BakeOperator):
    """Simulate the selected crowds together"""

    bl_idname = "sakuga.crowd_bake"
    bl_label = "Bake Crowd"

    def job(self, context: Context) -> Job:
        return result.run(context.scene, bake.selected(context), self.frame_range(context))


class SAKUGA_OT_crowd_clear(OnCrowds, JobOperator):
    """Put the agents of the selected crowds back where they start"""

    bl_idname = "sakuga.crowd_clear"
    bl_label = "Clear Crowd"

    def job(self, context: Context) -> Report:
        return bake.clear(context)


class OnCrowd:
    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        return None if bake.is_crowd(context.active_object) else Message("Select a crowd")


class OnInstances:
    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        is_instanced = bake.is_crowd(context.active_object) and active(context).type == "MESH"
        return None if is_instanced else Message("Select a crowd that was made by Add Crowd")


class SAKUGA_OT_crowd_scatter(OnInstances, JobOperator):
    """Place the agents anew, and show them as the settings now are. This removes the bake"""

    bl_idname = "sakuga.crowd_scatter"
    bl_label = "Scatter Crowd"

    new_seed: BoolProperty(
        name="New Seed", description="Go on to the next seed", options={"SKIP_SAVE", "HIDDEN"}
    )

    def job(self, context: Context) -> Report:
        return setup.scatter(context.scene, active(context), self.new_seed)


class SAKUGA_OT_crowd_character_add(OnCrowd, JobOperator):
    """Add the selected characters to the active crowd"""

    bl_idname = "sakuga.crowd_character_add"
    bl_label = "Add Characters to Crowd"

    character: StringProperty(
        name="Character", description="By default the selected ones", options={"SKIP_SAVE"}
    )

    def job(self, context: Context) -> Report:
        return character_list.add_characters(context, active(context), self.character)


class SAKUGA_OT_crowd_character_remove(OnCrowd, JobOperator):
    """Take the character that is picked in the list out of the active crowd"""

    bl_idname = "sakuga.crowd_character_remove"
    bl_label = "Remove Character from Crowd"

    def job(self, context: Context) -> Report:
        crowd = active(context)
        return character_list.remove_character(
            context.scene, crowd, CrowdSettings.of(crowd).active_role
        )


class OnAgent(JobOperator):
    agent: IntProperty(
        name="Agent",
        description="Its number from 0; or -1 for the one nearest to the 3D cursor",
        default=-1,
        min=-1,
        options={"SKIP_SAVE"},
    )


class SAKUGA_OT_crowd_agent_remove(OnCrowd, OnAgent):
    """Remove the agent nearest to the 3D cursor. The others keep their paths"""

    bl_idname = "sakuga.crowd_agent_remove"
    bl_label = "Remove Agent"

    def job(self, context: Context) -> Job:
        job = edit_agent.remove(context.scene, active(context), self.agent)
        return result.keeping_current(context.scene, active(context), job)


class SAKUGA_OT_crowd_agent_promote(OnInstances, OnAgent):
    """Turn the agent nearest to the 3D cursor into a rigged character with its path and clips"""

    bl_idname = "sakuga.crowd_agent_promote"
    bl_label = "Make Agent Real"

    def job(self, context: Context) -> Job:
        job = edit_agent.promote(context, active(context), self.agent)
        return result.keeping_current(context.scene, active(context), job)
