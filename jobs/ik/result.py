"""An IK bake, as a step in a rig's stack of baked actions."""

from dataclasses import dataclass, field, fields, replace

from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import objects
from ...messages import Message
from ...properties import bones
from ...solvers.frames import FrameRange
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
    """Without arguments it solves the rig's goals, whatever those are by then."""

    seen: Seen = field(default_factory=dict, compare=False)

    job = "ik"

    def bake(self, args: BakeArgs) -> Job:
        request, frame_range = self.request(args), args.frame_range(frame_ranges.whole(self.scene))
        if not self.is_new:
            self.record.job = solve.job_of(request)  # Its bone may have a new name.
        request = yield from body_goals.follow(self.scene, self.owner, request)
        report = yield from solve.bake(
            self.scene, self.owner, request, frame_range, self.seen, self.is_new
        )
        for given in args.arguments.get("goals", ()):
            bones.number_all(self.owner)
            given["bone_uid"] = bones.of(pose.named(self.owner, given["bone"])).uid
        return report

    def store_key(self, seen: Seen | None = None) -> None:
        super().store_key(self.seen)

    def read_inputs(self, parts: Parts) -> None:
        rig, chosen = self.rig_part(parts), self.request(self.args).goals
        rig.note(self.frame_range, pose.limits(objects.pose_bones(self.owner)))
        rig.motion(self.owner, self.keyed_bones)
        if chosen and not self.args.arguments:
            parts["goals"].settings(properties.stored(self.owner).ik, but=(*_GUIDES, "track"))
            parts["goals"].note([bool(goal.pole) for goal in chosen])
        for number, goal in enumerate(chosen):
            for role in (each for each in _GUIDES if getattr(goal, each)):
                parts[f"{role} {number}"].motion(getattr(goal, role))

    def missing_input(self) -> Message | None:
        chosen = self.request(self.args).goals
        if not chosen:
            return Message("Out of date, and cannot be made again: its goals were removed")
        if not all(goal.target for goal in chosen) or None in self.args.references.values():
            return Message("Out of date, and cannot be made again: its target was deleted")
        return super().missing_input()

    def request(self, args: BakeArgs) -> solve.IKOptions:
        if not (given := args.arguments):
            return solve.IKOptions.stored(self.owner)
        numbered, chosen = bones.by_uid(self.owner), []
        for number, stored in enumerate(given["goals"]):
            if bone := numbered.get(stored.get("bone_uid", 0)):
                stored["bone"] = bone.name
            values = {name: stored[name] for name in _plain_fields()}
            values |= {role: args.references.get(f"{role} {number}") for role in _GUIDES}
            chosen.append(Goal(**values))
        return solve.IKOptions(chosen, given["free_hips"], given["stretch"])


def run(scene: Scene, rig: Object, request: solve.IKOptions, frame_range: FrameRange) -> Job:
    args = BakeArgs.in_scene(scene, frame_range)
    if request != solve.IKOptions.stored(rig):
        plain = [{name: getattr(goal, name) for name in _plain_fields()} for goal in request.goals]
        given = {"goals": plain, "free_hips": request.free_hips, "stretch": request.stretch}
        guides = {
            f"{role} {number}": getattr(goal, role)
            for number, goal in enumerate(request.goals)
            for role in _GUIDES
            if getattr(goal, role)
        }
        args = replace(args, arguments=given, references=guides)
    return IKResult(scene, rig).run(args)


def solve_now(scene: Scene, rig: Object, request: solve.IKOptions) -> Job:
    """Pose the current frame, which is no result."""
    return solve.solve(rig, (yield from body_goals.follow(scene, rig, request)))


def _plain_fields() -> list[str]:
    return [each.name for each in fields(Goal) if each.name not in _GUIDES]
