"""A foot lock, as a step in a rig's stack of baked actions."""

from dataclasses import replace

from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import objects
from ...solvers.timing import Shot
from .. import selection, shots
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.traced import Parts
from ..runner import Job
from . import contacts, lock


class FootLockResult(ActionStep):
    """Its reference "ground" is there if it was given another ground than the rig's setting."""

    job = contacts.JOB

    @property
    def shot(self) -> Shot:
        return _shot(self.scene, self.args, self.record.source)

    def bake(self, args: BakeArgs) -> Job:
        shot = _shot(self.scene, args, lock.clip_of(self.owner))
        ground = selection.name_of(self.ground(args))
        return lock.bake(self.scene, self.owner, shot, ground, self.is_new)

    def read_inputs(self, parts: Parts) -> None:
        rig, feet = self.rig_part(parts), properties.stored(self.owner).feet
        rig.note(self.shot, contacts.corrected(self.owner, self.record.source, self.shot))
        rig.settings(feet, but=("ground", "contacts", "found", "clip", "action", "other_lists"))
        rig.pose(self.owner, self.keyed_bones)
        ground = self.ground(self.args)
        if ground or feet.use_floor or self._has_lost_its_ground():
            rig.motion(self.owner, self.keyed_bones)
        if not self._has_lost_its_ground():
            parts["ground"].thing(ground)

    def missing_input(self) -> str:
        if self._has_lost_its_ground():
            return "Out of date, and cannot be made again: its ground was deleted"
        return super().missing_input()

    def ground(self, args: BakeArgs) -> Object | None:
        if args.arguments["has_own_ground"]:
            return args.references.get("ground")
        stored = properties.stored(self.owner).feet.ground
        return stored if selection.name_of(stored) else None

    def _has_lost_its_ground(self) -> bool:
        return self.args.references.get("ground", True) is None


def run(scene: Scene, rig: Object, shot: Shot, ground: str) -> Job:
    usual, has_own_ground = (
        lock.usual_shot(scene, lock.clip_of(rig)),
        ground != lock.stored_ground(rig),
    )
    in_time = shot.frames == usual.frames and shot == shots.in_time(scene, shot)
    args = BakeArgs.of(shot, usual, in_time=in_time, has_own_ground=has_own_ground)
    references = {"ground": objects.named(ground, "ground")} if has_own_ground and ground else {}
    return FootLockResult(scene, rig).run(replace(args, references=references))


def _shot(scene: Scene, args: BakeArgs, clip: Action | None) -> Shot:
    shot = args.shot(lock.usual_shot(scene, clip))
    return shots.in_time(scene, shot) if args.arguments["in_time"] else shot
