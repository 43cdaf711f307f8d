"""A foot lock, as a step in a rig's stack of baked actions."""

from dataclasses import replace

from bpy.types import Action, Object, Scene

from ...bridge.data import objects
from ...messages import Message
from ...properties.foot_lock import FootLockSettings
from ...solvers.frames import FrameRange
from ..core import frame_ranges, selection
from ..core.runner import Job
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.traced import Parts
from . import contacts, lock, shoes


class FootLockResult(ActionStep):
    """It has the reference "ground" only if the operator was given one besides the setting."""

    job = contacts.JOB

    @property
    def frame_range(self) -> FrameRange:
        return _frame_range(self.scene, self.args, self.record.source)

    def bake(self, args: BakeArgs) -> Job:
        frame_range = _frame_range(self.scene, args, lock.clip_of(self.owner))
        ground = selection.name_of(self.ground(args))
        return lock.bake(self.scene, self.owner, frame_range, ground, self.is_new)

    def read_inputs(self, parts: Parts) -> None:
        rig, feet = self.rig_part(parts), FootLockSettings.stored(self.owner)
        rig.note(
            self.frame_range, contacts.corrected(self.owner, self.record.source, self.frame_range)
        )
        rig.settings(feet, but=("ground", "contacts", "found", "clip", "action", "other_lists"))
        rig.pose(self.owner, self.keyed_bones)
        shoes.read_inputs(self.scene, self.owner, parts)
        ground = self.ground(self.args)
        if ground or feet.use_floor or self._has_lost_its_ground():
            rig.motion(self.owner, self.keyed_bones)
        if not self._has_lost_its_ground():
            parts["ground"].motion_and_shape(ground)

    def missing_input(self) -> Message | None:
        if self._has_lost_its_ground():
            return Message("Out of date, and cannot be made again: its ground was deleted")
        return super().missing_input()

    def ground(self, args: BakeArgs) -> Object | None:
        if args.arguments["has_own_ground"]:
            return args.references.get("ground")
        stored = FootLockSettings.stored(self.owner).ground
        return stored if selection.name_of(stored) else None

    def _has_lost_its_ground(self) -> bool:
        return self.args.references.get("ground", True) is None


def run(scene: Scene, rig: Object, frame_range: FrameRange, ground: str) -> Job:
    usual = lock.default_range(scene, lock.clip_of(rig))
    has_own_ground = ground != lock.stored_ground(rig)
    in_time = frame_range.frames == usual.frames and frame_range == frame_ranges.aligned_to_scene(
        scene, frame_range
    )
    args = BakeArgs.of(frame_range, usual, in_time=in_time, has_own_ground=has_own_ground)
    references = {"ground": objects.named(ground, "ground")} if has_own_ground and ground else {}
    return FootLockResult(scene, rig).run(replace(args, references=references))


def _frame_range(scene: Scene, args: BakeArgs, clip: Action | None) -> FrameRange:
    frame_range = args.frame_range(lock.default_range(scene, clip))
    if args.arguments["in_time"]:
        return frame_ranges.aligned_to_scene(scene, frame_range)
    return frame_range
