"""A scene's props, ropes and ragdolls, as one baked result."""

from functools import partial

from bpy.types import Action, Object

from ... import properties
from ...messages import Message
from ...properties import ActionSettings, ObjectSettings
from ...properties.physics import PhysicsSettings
from ...solvers.progress import Task
from ..core import frame_ranges
from ..core.runner import Job
from ..results import action_stack
from ..results.bake_args import BakeArgs
from ..results.base import Change
from ..results.input_hash import InputHasher
from ..results.sampled import affects_simulations
from ..results.traced import KeyedObjectsResult, Parts, action_mark
from . import bake, participants, ropes, starts

_FROM_ANOTHER_SCENE = Message(
    "Out of date: it was baked in another scene, so run Bake Physics again"
)


class PhysicsResult(KeyedObjectsResult):
    """Its owner is the scene."""

    label, group = "Physics", "physics"
    is_owned_by_scene = True

    def exists(self) -> bool:
        has_members = participants.of_kind(self.scene, "PROP", "RAGDOLL", "ROPE")
        return bool(has_members and (self.record.order or self._marks()))

    def stale_reason(self, thorough: bool = False) -> Task[Message | None]:
        """If the scene has no record, the objects were appended baked: compare their actions'
        marks.
        """
        if not self.record.order and (
            self._marks() == {action_mark(self.hash_inputs(False))} or self.is_hand_edited()
        ):
            return None
        return (yield from super().stale_reason(thorough))

    def missing_input(self) -> Message | None:
        """Why it cannot be baked again, or None.

        Update All leaves an appended bake alone, since its floor may not have come along.
        """
        return super().missing_input() or (None if self.record.order else _FROM_ANOTHER_SCENE)

    def is_affected_by(self, change: Change) -> bool:
        """Always true, since the scene's own settings are among its inputs."""
        return True

    def bake(self, args: BakeArgs) -> Job:
        report = yield from bake.bake(self.scene, args.frame_range(frame_ranges.whole(self.scene)))
        properties.stamp(self.scene)
        return report

    def read_inputs(self, parts: Parts) -> None:
        scene, hasher = self.scene, parts["scene"]
        hasher.note(self.frame_range, *bake.gravity(scene, self.frame_range))
        hasher.settings(self.record)
        relevant = (
            obj
            for obj in scene.objects
            if participants.kind_of(obj) != "NONE" or affects_simulations(obj)
        )
        hasher.each(relevant, partial(_read_object, hasher))
        # Rounded, since a move that is cancelled gives back the start as the keys have it.
        baked = (action for obj, action in self.actions().items() if obj.type == "MESH")
        values = ([round(1e4 * each) for each in starts.of(one).values()] for one in baked if one)
        parts["starts"].note(sorted(values))

    def is_hand_edited(self) -> bool:
        rope_objects = participants.of_kind(self.scene, "ROPE")
        return super().is_hand_edited() or any(map(ropes.is_hand_edited, rope_objects))

    def actions(self) -> dict[Object, Action | None]:
        bodies = participants.of_kind(self.scene, "PROP", "RAGDOLL")
        return {obj: action_stack.result(obj, participants.JOB) for obj in bodies}

    def _marks(self) -> set[str]:
        return {ActionSettings.stored(each).inputs for each in self.actions().values() if each} - {
            ""
        }


def _read_object(hasher: InputHasher, obj: Object) -> None:
    own = ObjectSettings.stored(obj)
    if participants.kind_of(obj) != "NONE":
        hasher.settings(PhysicsSettings.stored(obj))
    hasher.motion_and_shape(obj)
    for collider in own.colliders:
        hasher.settings(collider, but=("ignored_by",))
