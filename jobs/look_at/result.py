"""A look at a target, as a step in a rig's stack of baked actions."""

from dataclasses import replace

from bpy.types import Action, Object

from ...bridge.data import objects
from ...bridge.scene import camera
from ...messages import Message
from ...properties import ActionSettings
from ...properties.look_at import LookAtSettings
from ...solvers.expressions.conventions import GAZE
from ..core import frame_ranges, selection
from ..core.runner import Job
from ..expressions import face_rig
from ..results import action_stack
from ..results.action_result import Seen
from ..results.bake_args import BakeArgs
from ..results.input_hash import InputHasher
from ..results.input_key import InputKey
from ..results.ranged_step import RangedStep
from ..results.traced import Parts
from . import bake


class LookAtResult(RangedStep):
    """With the argument "has_own_target", it looks at its reference "target" or at the camera.

    Otherwise it follows the setting.
    """

    job = "look_at"

    def bake(self, args: BakeArgs) -> Job:
        frame_range = args.frame_range(frame_ranges.whole(self.scene))
        return bake.bake(self.scene, self.action_result(args), self._target(args), frame_range)

    def replaces(self, earlier: Action, args: BakeArgs) -> bool:
        """A glance at something else, during a longer look, lies on that."""
        if not super().replaces(earlier, args):
            return False
        record, frames = (
            ActionSettings.stored(earlier),
            args.frame_range(frame_ranges.whole(self.scene)),
        )
        covers = frames.start <= record.frames[0] and record.frames[1] <= frames.end
        return (
            covers or not args.frames or self._target(BakeArgs.read(record)) == self._target(args)
        )

    def read_inputs(self, parts: Parts) -> None:
        rig, target = self.rig_part(parts), self._target(self.args)
        rig.note(self.frame_range, frame_ranges.whole(self.scene))
        rig.settings(LookAtSettings.stored(self.owner), but=("target",))
        rig.motion(self.owner, self.keyed_bones)
        face_rig.hash_map(rig, self.owner, GAZE)
        if not (target or self._has_lost_its_target()):
            cuts = camera.cuts(self.scene)
            parts["target"].note([frame for frame, _ in cuts])
            for shown in [each for _, each in cuts] if cuts else [self.scene.camera]:
                parts["target"].motion(shown)

    def hash_inputs(self, thorough: bool, seen: Seen | None = None) -> InputKey:
        """A target's own look is left out, or two who look at each other would never be current."""
        key = super().hash_inputs(thorough, seen)
        if target := self._target(self.args):
            stack = action_stack.of(target)
            looks = (each for each in stack[::-1] if ActionSettings.stored(each).job == self.job)
            covering = {target: action_stack.down_to(target, next(looks, None)), **self.covering()}
            hasher = InputHasher(covering, seen)
            hasher.motion(target)
            key |= {f"target{ending}": part for ending, part in hasher.finish(thorough).items()}
        return key

    def missing_input(self) -> Message | None:
        if self._has_lost_its_target():
            return Message("Out of date, and cannot be made again: its target was deleted")
        return super().missing_input()

    def _target(self, args: BakeArgs) -> Object | None:
        if args.arguments.get("has_own_target"):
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
