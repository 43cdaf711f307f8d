"""Props, ropes and ragdolls."""

from typing import Any

from bpy.props import BoolProperty, FloatProperty, FloatVectorProperty, IntProperty, StringProperty
from bpy.types import Context, Object

from ..jobs.core import selection
from ..jobs.core.runner import Job, Report
from ..jobs.physics import bake, rope_setup, setup
from ..jobs.physics.result import PhysicsResult
from ..messages import Message
from ..properties.physics import BOUNCE, FRICTION, LENGTH, MASS, RELEASE, SLACK, SPIN, VELOCITY
from .base import BakeOperator, JobOperator, OnMesh, OnRig, active, rig

ONCE: dict[str, Any] = {"options": {"SKIP_SAVE"}}


class Setup(JobOperator):
    def passed(self, *names: str) -> dict[str, Any]:
        """Those of the arguments that the caller gave."""
        return {
            name: getattr(self, name) for name in names if self.properties.is_property_set(name)
        }


class Thrown(Setup):
    release: IntProperty(**RELEASE, **ONCE)
    velocity: FloatVectorProperty(**VELOCITY, **ONCE)
    spin: FloatVectorProperty(**SPIN, **ONCE)
    mass: FloatProperty(**MASS, **ONCE)
    friction: FloatProperty(**FRICTION, **ONCE)
    land: BoolProperty(
        name="Land on Mesh",
        description="Make the mesh right below a collider, and lower the floor if it hides that",
        default=True,
        **ONCE,
    )

    def settings(self, *more: str) -> dict[str, Any]:
        return self.passed("release", "velocity", "spin", "mass", "friction", *more)


def _chosen(context: Context) -> list[Object]:
    return list(dict.fromkeys([active(context), *context.selected_objects]))


class SAKUGA_OT_rigid_setup(OnMesh, Thrown):
    """Make the selected meshes props that fall, bounce and tumble"""

    bl_idname = "sakuga.rigid_setup"
    bl_label = "Set Up Props"

    bounce: FloatProperty(**BOUNCE, **ONCE)

    def job(self, context: Context) -> Report:
        return setup.make_props(context, _chosen(context), self.land, self.settings("bounce"))

    def draw(self, context: Context | None) -> None:
        self.draw_only("velocity", "spin", "mass", "friction", "bounce", "land")


class SAKUGA_OT_ragdoll_setup(OnRig, Thrown):
    """Make the character go limp after the current frame"""

    bl_idname = "sakuga.ragdoll_setup"
    bl_label = "Set Up Ragdoll"

    def job(self, context: Context) -> Report:
        return setup.make_ragdoll(context, rig(context), self.land, self.settings())

    def draw(self, context: Context | None) -> None:
        self.draw_only("velocity", "spin", "mass", "friction", "land")


class SAKUGA_OT_rope_add(Setup):
    """Tie two selected objects or bones, hang one mesh, or let a rope dangle from anything else"""

    bl_idname = "sakuga.rope_add"
    bl_label = "Add Rope"

    start: StringProperty(name="Start", description="An object; by default a selected one", **ONCE)
    start_bone: StringProperty(name="Start Bone", description="A bone of the start", **ONCE)
    end: StringProperty(name="End", description="An object; by default the active one", **ONCE)
    end_bone: StringProperty(name="End Bone", description="A bone of the end", **ONCE)
    length: FloatProperty(**LENGTH, **ONCE)
    slack: FloatProperty(**SLACK, **ONCE)
    hang: BoolProperty(
        name="Hang", description="Make a still mesh at the lower end a prop", default=True, **ONCE
    )

    def job(self, context: Context) -> Report:
        places = rope_setup.named_places((self.start, self.start_bone), (self.end, self.end_bone))
        places = places or rope_setup.selected_places(context)
        return rope_setup.add(context, places, self.hang, self.passed("length", "slack"))

    def draw(self, context: Context | None) -> None:
        self.draw_only("length", "slack", "hang")


class SAKUGA_OT_physics_remove(JobOperator):
    """Take the selected objects out of the simulation, and remove their bakes"""

    bl_idname = "sakuga.physics_remove"
    bl_label = "Remove from Physics"

    @classmethod
    def disabled_reason(cls, context: Context) -> Message | None:
        return None if context.active_object else Message("Select a prop, rope or ragdoll")

    def job(self, context: Context) -> Report:
        return setup.remove(_chosen(context), selection.rig(context))


class SAKUGA_OT_physics_bake(BakeOperator):
    """Simulate all of the scene's props, ropes and ragdolls together"""

    bl_idname = "sakuga.physics_bake"
    bl_label = "Bake Physics"

    def job(self, context: Context) -> Job:
        return PhysicsResult(context.scene, context.scene).run(self.args(context))


class SAKUGA_OT_physics_clear(JobOperator):
    """Remove the scene's baked props, ropes and ragdolls. The set-up stays"""

    bl_idname = "sakuga.physics_clear"
    bl_label = "Clear Physics"

    def job(self, context: Context) -> Report:
        return bake.clear(context.scene)
