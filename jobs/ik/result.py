"""An IK bake, as a step in a rig's stack of baked actions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import objects
from ...messages import Message
from ...properties.ik import IKSettings
from ...solvers.frames import FrameRange
from ...solvers.progress import finish
from ..core import frame_ranges
from ..core.runner import Job
from ..results.action_result import Seen
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.traced import Parts
from . import body_goals, solve
from .goals import Goal

_GUIDES = ("target", "pole")


@dataclass(frozen=True)
class IKResult(ActionStep):
    """An IK bake. With no stored arguments, it uses the goals that the rig has when it is baked."""

    seen: Seen = field(default_factory=dict, compare=False)

    job = solve.JOB

    @classmethod
    def rename_bones(cls, record: Any, names: Mapping[str, str]) -> None:
        args, bone = BakeArgs.read(record), record.job.partition(":")[2]
        for goal in args.arguments.get("goals", ()):
            goal["bone"] = names.get(goal["bone"], goal["bone"])
        record.order = args.text
        if bone in names:
            record.job = f"{cls.job}:{names[bone]}"

    def bake(self, args: BakeArgs) -> Job:
        options, frame_range = self.options(args), args.frame_range(frame_ranges.whole(self.scene))
        inputs = yield from solve.read(self.scene, self.owner, options, frame_range, self.is_new)
        self.seen[inputs.result.source] = inputs.result.seen
        followed = yield from body_goals.follow(self.scene, self.owner, options)
        baking = solve.bake(self.scene, inputs, followed, frame_range)
        # Once the body goals have been rewritten, Esc could no longer leave the file as it was.
        return (yield from baking) if followed is options else finish(baking)

    def store_key(self, seen: Seen | None = None) -> None:
        super().store_key(self.seen)

    def read_inputs(self, parts: Parts) -> None:
        rig, chosen = self.rig_part(parts), self.options(self.args).goals
        rig.note(self.frame_range, pose.limits(objects.pose_bones(self.owner)))
        rig.motion(self.owner, self.keyed_bones)
        if chosen and not self.args.arguments:
            parts["goals"].settings(IKSettings.stored(self.owner), but=(*_GUIDES, "track"))
            parts["goals"].note([bool(goal.pole) for goal in chosen])
        for number, goal in enumerate(chosen):
            for role in (each for each in _GUIDES if getattr(goal, each)):
                parts[f"{role} {number}"].motion(getattr(goal, role))

    def missing_input(self) -> Message | None:
        chosen = self.options(self.args).goals
        if not chosen:
            return Message("Out of date, and cannot be made again: its goals were removed")
        if not all(goal.target for goal in chosen) or None in self.args.references.values():
            return Message("Out of date, and cannot be made again: its target was deleted")
        return super().missing_input()

    def options(self, args: BakeArgs) -> solve.IKOptions:
        if not (given := args.arguments):
            return solve.IKOptions.stored(self.owner)
        chosen = []
        for number, stored in enumerate(given["goals"]):
            values = {name: stored[name] for name in _plain_fields()}
            values |= {role: args.references.get(f"{role} {number}") for role in _GUIDES}
            chosen.append(Goal(**values))
        return solve.IKOptions(chosen, given["free_hips"], given["stretch"])


def run(scene: Scene, rig: Object, options: solve.IKOptions, frame_range: FrameRange) -> Job:
    args = BakeArgs.in_scene(scene, frame_range)
    if options != solve.IKOptions.stored(rig):
        plain = [{name: getattr(goal, name) for name in _plain_fields()} for goal in options.goals]
        given = {"goals": plain, "free_hips": options.free_hips, "stretch": options.stretch}
        guides = {
            f"{role} {number}": getattr(goal, role)
            for number, goal in enumerate(options.goals)
            for role in _GUIDES
            if getattr(goal, role)
        }
        args = replace(args, arguments=given, references=guides)
    return IKResult(scene, rig).run(args)


def solve_now(scene: Scene, rig: Object, options: solve.IKOptions) -> Job:
    """Pose the current frame, without writing an action."""
    return solve.solve(rig, (yield from body_goals.follow(scene, rig, options)))


def _plain_fields() -> list[str]:
    return [each.name for each in fields(Goal) if each.name not in _GUIDES]
