"""A scene's props, ropes and ragdolls, as one result that follows it."""

from collections.abc import Iterable, Sequence
from typing import Self

from bpy.types import Action, Object, Scene

from ... import properties
from ...solvers.timing import Shot
from .. import shots
from ..runner import Job
from ..upkeep import stacks
from ..upkeep.followers import Change, Ensemble, is_felt
from ..upkeep.traces import Trace
from . import bake, members


class Physics(Ensemble):
    """Its owner is the scene."""

    label, group = "Physics", "physics"

    @classmethod
    def among(cls, scene: Scene, objs: Sequence[Object]) -> Iterable[Self]:
        return super().among(scene, [scene] if scene.is_editable else [])  # type: ignore[list-item]

    def exists(self) -> bool:
        return bool(self.receipt.order and (self.keyed() or members.of_kind(self.scene, "ROPE")))

    def heeds(self, change: Change) -> bool:
        return True

    def redo(self) -> Job:
        report = yield from self.in_place(traced(self.scene, self.shot))
        self.receipt.inputs = self.inputs()
        return report

    def inputs(self) -> str:
        scene = self.scene
        trace = Trace({obj: stacks.input_of(obj, members.JOB) for obj in self.keyed()})
        trace.note(self.shot, scene.gravity[:], scene.use_gravity)
        trace.settings(self.receipt)
        felt = (obj for obj in scene.objects if members.kind_of(obj) != "NONE" or is_felt(obj))
        trace.each(felt, _read)
        return trace.fingerprint()

    def keyed(self) -> dict[Object, Action | None]:
        bodies = (obj for obj in self.scene.objects if members.kind_of(obj) in ("PROP", "RAGDOLL"))
        return {obj: stacks.result(obj, members.JOB) for obj in bodies}


def _read(trace: Trace, obj: Object) -> None:
    own = properties.stored(obj)
    if members.kind_of(obj) != "NONE":
        trace.settings(own.physics)
    trace.thing(obj)
    for collider in own.colliders:
        trace.settings(collider, but=("ignored_by",))


def traced(scene: Scene, shot: Shot) -> Job:
    """A bake, after which the scene knows what it was made from."""
    report = yield from bake.bake(scene, shot)
    receipt = properties.stamp(scene).physics
    shots.order(scene, shot).write(receipt)
    receipt.inputs = Physics(scene, scene).inputs()
    return report
