"""A look at a target, as a step in a rig's stack of baked actions."""

from dataclasses import replace

from bpy.types import Object

from ...bridge.data import objects
from ...bridge.scene import camera
from ...messages import Message
from ...properties.look_at import LookAtSettings
from ...solvers.expressions.conventions import GAZE
from ..core import frame_ranges, selection
from ..core.runner import Job
from ..expressions import face_rig
from ..results.action_result import ActionResult
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.traced import Parts
from . import bake


class LookAtResult(ActionStep):
    """With the argument "has_own_target", it looks at its reference "target" or at the camera.

    Otherwise it follows the setting.
    """

    job = "look_at"

    def bake(self, args: BakeArgs) -> Job:
        frame_range = args.frame_range(frame_ranges.whole(self.scene))
        result = ActionResult(self.owner, self.job, frame_range if self.is_new else None)
        return bake.bake(self.scene, result, self._target(args), frame_range)

    def read_inputs(self, parts: Parts) -> None:
        rig, target = self.rig_part(parts), self._target(self.args)
        rig.note(self.frame_range, frame_ranges.whole(self.scene))
        rig.settings(LookAtSettings.stored(self.owner), but=("target",))
        rig.motion(self.owner, self.keyed_bones)
        face_rig.hash_map(rig, self.owner, GAZE)
        if target:
            parts["target"].motion(target)
        elif not self._has_lost_its_target():
            cuts = camera.cuts(self.scene)
            parts["target"].note([frame for frame, _ in cuts])
            for shown in [each for _, each in cuts] if cuts else [self.scene.camera]:
                parts["target"].motion(shown)

    def missing_input(self) -> Message | None:
        if self._has_lost_its_target():
            return Message("Out of date, and cannot be made again: its target was deleted")
        return super().missing_input()

    def _target(self, args: BakeArgs) -> Object | None:
        if args.arguments["has_own_target"]:
            return args.references.get("target")
        return _stored_target(self.owner)

    def _has_lost_its_target(self) -> bool:
        if self.args.arguments["has_own_target"]:
            return self.args.references.get("target", True) is None
        return bool(LookAtSettings.stored(self.owner).target) and not _stored_target(self.owner)


def _stored_target(rig: Object) -> Object | None:
    stored = LookAtSettings.stored(rig).target
    return stored if selection.name_of(stored) else None


def with_target(args: BakeArgs, rig: Object, name: str | None) -> BakeArgs:
    """The arguments for a target's name. An empty one is the camera, and None the setting."""
    is_own = name not in (None, selection.name_of(_stored_target(rig)))
    references = {"target": objects.named(name, "target")} if is_own and name else {}
    return replace(args, arguments={"has_own_target": is_own}, references=references)
