"""A crowd's bake, as a baked result."""

from dataclasses import dataclass
from typing import Any
from uuid import uuid4

from bpy.types import Action, Object, Scene

from ...properties.crowd_states import STATE_NAMES
from ...solvers.frames import FrameRange
from ...solvers.progress import finish
from ..core import frame_ranges, selection
from ..core.runner import Job
from ..results import action_stack
from ..results.bake_args import BakeArgs
from ..results.input_hash import InputHasher
from ..results.traced import KeyedObjectsResult, Parts, TracedResult
from . import bake, character_poses, clips, pose_instances, secondary_motion
from .instanced_agents import InstancedAgents

_NOT_HASHED = ("object", "promoted", "character", "former_name", "has_states", *STATE_NAMES)
_SECONDARY = "secondary_motion"


@dataclass(frozen=True)
class CrowdResult(KeyedObjectsResult):
    chosen: tuple[Object, ...] = ()
    """The crowds to bake together; by default those that were baked with this one."""

    label, group = "Crowd", "crowd"

    def exists(self) -> bool:
        return bool(self.record.is_baked and self.record.order)

    def bake(self, args: BakeArgs) -> Job:
        crowds = [each.owner for each in self.baked_together()]
        return bake.bake(self.scene, crowds, args.frame_range(frame_ranges.whole(self.scene)))

    def baked_together(self) -> list[TracedResult]:
        if self.chosen:
            return [CrowdResult(self.scene, obj) for obj in self.chosen]
        own = sorted((obj for obj in self.scene.objects if obj.is_editable), key=lambda o: o.name)
        found = CrowdResult.find(self.scene, own)
        return [each for each in found if each.record.order == self.record.order]

    def read_inputs(self, parts: Parts) -> None:
        hasher = parts["scene"]
        hasher.note(self.frame_range)
        hasher.motion_and_shape(self.owner)
        hasher.settings(self.record, but=_NOT_HASHED)
        self._note_links(hasher)
        for obj in self.actions():
            hasher.motion(obj)
        worn = pose_instances.materials_of(self.record.tree)
        for model in self._characters() if self.owner.type == "MESH" else ():
            hasher.bones(model)
            own = character_poses.parts_of(self.scene, model)
            # In a part of its own, since older keys lack it.
            if secondary_motion.is_needed(model, own, None) or _SECONDARY in self.record.inputs:
                secondary_motion.read_inputs(parts[_SECONDARY], model, own)
            for part in own:
                hasher.shape(part)
                for material in (slot.material for slot in part.material_slots):
                    if self.record.colour_variety:  # The crowd then wears copies.
                        hasher.material(material)
                    else:
                        hasher.note(material in worn and worn.index(material) + 1)

    def _note_links(self, hasher: InputHasher) -> None:
        """Hash the states that rules name, and the clips' characters, by their places in lists."""
        states, characters = self.record.states, self._characters()
        for rule in self.record.rules:
            named = (getattr(rule, each) for each in STATE_NAMES)
            hasher.note(*(states.find(name) if name in states else name for name in named))
        for clip in (clip for state in states for clip in state.clips if clip.character):
            hasher.note(clip.character in characters and characters.index(clip.character) + 1)
        for state in states:
            hasher.note([bool(clip.character) for clip in state.clips])

    def is_hand_edited(self) -> bool:
        if self.owner.type == "MESH":
            return InstancedAgents(self.scene, self.owner).is_hand_edited()
        return super().is_hand_edited()

    def actions(self) -> dict[Object, Action | None]:
        """The baked action of each agent, in a crowd of existing objects."""
        agents = () if self.owner.type == "MESH" else filter(selection.name_of, self._characters())
        return {obj: action_stack.result(obj, clips.JOB) for obj in agents}

    def _characters(self) -> list[Any]:
        return [role.object for role in self.record.cast if role.object]


def run(scene: Scene, crowds: list[Object], frame_range: FrameRange) -> Job:
    """Bake the crowds together, as Update All then will."""
    args = BakeArgs.in_scene(scene, frame_range, company=uuid4().hex)
    return CrowdResult(scene, crowds[0], tuple(bake.with_enemies(scene, crowds))).run(args)


def keeping_current(scene: Scene, obj: Object, job: Job) -> Job:
    """Run a job that takes an agent out. A bake that was up to date stays so."""
    crowd = CrowdResult(scene, obj)
    was_current = crowd.exists() and not finish(crowd.stale_reason(thorough=True))
    report = yield from job
    if was_current:
        crowd.store_key()
    return report
