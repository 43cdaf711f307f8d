"""A crowd's bake, as a result that follows the scene."""

from typing import Any

from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import buffers, flocks
from ...solvers.timing import Shot
from .. import selection, shots
from ..runner import Job
from ..upkeep import stacks
from ..upkeep.followers import Ensemble
from ..upkeep.traces import Trace
from . import bake, character, clips


class Crowd(Ensemble):
    label, group = "Crowd", "crowd"

    def exists(self) -> bool:
        return bool(self.receipt.is_baked and self.receipt.order)

    def redo(self) -> Job:
        company = self._company()
        owners = [crowd.owner for crowd in company]
        report = yield from self.in_place(traced(self.scene, owners, self.shot))
        for crowd in company:
            crowd.receipt.inputs = crowd.inputs()
        return report

    def inputs(self) -> str:
        trace = Trace({obj: stacks.input_of(obj, clips.JOB) for obj in self._members()})
        trace.note(self.shot)
        trace.thing(self.owner)
        trace.settings(self.receipt, but=("object", "promoted"))
        for obj in self._members():
            trace.motion(obj)
        worn = flocks.materials_of(self.receipt.tree)
        for model in self._cast() if self.owner.type == "MESH" else ():
            trace.bones(model)
            for part in character.parts_of(self.scene, model):
                trace.shape(part)
                for material in (slot.material for slot in part.material_slots):
                    if self.receipt.colour_variety:  # The crowd then wears copies.
                        trace.paint(material)
                    else:
                        trace.note(material in worn and worn.index(material) + 1)
        return trace.fingerprint()

    def keyed(self) -> dict[Object, Action | None]:
        members = (obj for crowd in self._company() for obj in crowd._members())
        return {obj: stacks.result(obj, clips.JOB) for obj in members}

    def _cast(self) -> list[Any]:
        return [role.object for role in self.receipt.cast if role.object]

    def _members(self) -> list[Object]:
        """The objects that are agents themselves."""
        return [] if self.owner.type == "MESH" else [*filter(selection.name_of, self._cast())]

    def _company(self) -> list["Crowd"]:
        """The crowds that were baked together."""
        own = [obj for obj in self.scene.objects if obj.is_editable]
        found = Crowd.among(self.scene, sorted(own, key=lambda obj: obj.name))
        return [each for each in found if each.receipt.order == self.receipt.order]


def traced(scene: Scene, crowds: list[Object], shot: Shot) -> Job:
    """A bake, after which each crowd knows what it was made from."""
    report = yield from bake.bake(scene, crowds, shot)
    order = shots.order(scene, shot, company=buffers.fingerprint(each.name for each in crowds))
    for obj in crowds:
        order.write(properties.of(obj).crowd)
        properties.of(obj).crowd.inputs = Crowd(scene, obj).inputs()
    return report


def unaffected(scene: Scene, obj: Object, job: Job) -> Job:
    """A job that takes an agent out, and leaves a current bake current."""
    crowd = Crowd(scene, obj)
    was_current = crowd.exists() and crowd.receipt.inputs == crowd.inputs()
    report = yield from job
    if was_current:
        crowd.receipt.inputs = crowd.inputs()
    return report
