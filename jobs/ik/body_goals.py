"""Goals for the hands, feet and head, whose targets follow the rig's animation.

The animation drives each target's delta transform. Its own transform and action are the user's.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import key_writer, pose
from ...bridge.data import actions, buffers, objects
from ...bridge.user_edits import action_hash
from ...errors import SakugaError
from ...messages import counted
from ...properties import ActionSettings
from ...properties.ik import IKSettings
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ..core import frame_ranges, selection
from ..core.runner import Job, Report
from ..results import action_result, action_stack
from ..results.animation_hash import Covering
from ..results.bake_args import BakeArgs
from ..results.base import UNKEYED
from ..results.input_key import InputKey
from ..results.traced import Parts, TracedResult
from ..rig import humanoid, sway_layers
from ..rig.rig_adapter import RigAdapter
from . import goals, setup, solve

ENDS = ("hand.L", "hand.R", "foot.L", "foot.R", "head")
DELTAS = ("delta_location", "delta_rotation_quaternion")


class BodyGoalsResult(TracedResult):
    """The drivers with which the targets follow the animation.

    Its argument "pose" holds what was posed without keys when the goals were added. Later unkeyed
    poses are ignored, since Solve IK makes them and the goals would then chase themselves.
    """

    label, group = "Body Goals", "ik"

    def exists(self) -> bool:
        return self.owner.type == "ARMATURE" and bool(self.record.order and self.goals())

    def goals(self) -> list[Any]:
        """The goals whose delta drivers are unedited. Edited ones are left to the user."""
        tracked = (each for each in self.record.goals if each.track and each.bone)
        return [each for each in tracked if each.track == track_hash(each.target)]

    def covering(self) -> Covering:
        """The goals follow the motion beneath their own IK bake, and not that bake's result."""
        solved = (each for each in action_stack.of(self.owner)[::-1] if _solves_the_goals(each))
        return {self.owner: action_stack.down_to(self.owner, next(solved, None))}

    def read_inputs(self, parts: Parts) -> None:
        parts["rig"].note(self._frames()[0], self._frames()[-1], frame_ranges.fps(self.scene))
        parts["rig"].motion(self.owner)

    def input_key(self, thorough: bool) -> Task[InputKey]:
        key = yield from super().input_key(thorough)
        return InputKey(each for each in key.items() if not each[0].endswith(UNKEYED))

    def is_hand_edited(self) -> bool:
        return False

    def rebake(self) -> Job:
        """Bake again with the stored arguments.

        The rig's actions are not changed, so its stack need not be uncovered.
        """
        return self.run(self.args)

    def bake(self, args: BakeArgs) -> Job:
        following = self.goals()
        tracks = yield from self.tracks([each.bone for each in following], args.arguments["pose"])
        for goal, track in zip(following, tracks, strict=True):
            self.write(goal, track)
        return Report("")

    def tracks(self, bones: Sequence[str], posed: Sequence[Sequence[Any]]) -> Task[Floats]:
        """The bones' world matrices (bones, frames, 4, 4), with the unkeyed values `posed`."""
        body, results = RigAdapter.of(self.owner), self.covering()[self.owner]

        def prepare(copy: Object) -> None:
            for result in results:
                action_result.rewind(copy, result)
            sway_layers.leave_out(copy)
            _pose_unkeyed(copy, [pose.PoseValue(*each) for each in posed])

        motion = yield from pose.sample(self.scene, self.owner, self._frames(), prepare)
        return body.motion(motion).to_world([*map(body.bone_for, bones)]).swapaxes(0, 1)

    def write(self, goal: Any, track: Floats) -> None:
        """Drive the goal's target along the world matrices `track` (frames, 4, 4)."""
        target = goal.target = self._own_target(goal.target)
        deltas = track[:, :3, 3], setup.quaternions(track)
        for path, rows in zip(DELTAS, deltas, strict=True):
            for index, values in enumerate(rows.T):
                key_writer.write_driver(target, path, index, np.array(self._frames()), values)
        goal.track = track_hash(target)

    def _own_target(self, target: Object) -> Object:
        """The target, or a copy if a duplicated character shares it: it can follow only one."""
        rigs = (obj for obj in self.scene.objects if obj.type == "ARMATURE" and obj != self.owner)
        others = (goal for rig in rigs for goal in IKSettings.stored(rig).goals)
        if any(goal.track and goal.target == target for goal in others):
            return objects.link_beside(self.scene, target, objects.local_copy(target))
        return local_target(self.scene, target)

    def _frames(self) -> range:
        results = self.covering()[self.owner]
        beneath = (
            ActionSettings.stored(results[-1]).source if results else actions.action_of(self.owner)
        )
        return action_result.frames_to_key(self.scene, frame_ranges.whole(self.scene), beneath)


def add(scene: Scene, rig: Object) -> Job:
    """Add a goal and a target for each hand, foot and head that has none."""
    action_result.check_bakeable(rig)
    body, result = RigAdapter.of(rig), BodyGoalsResult(scene, rig)
    roles = humanoid.roles(rig, body.skeleton)
    if not (ends := [body.skeleton.names[roles[role]] for role in ENDS if role in roles]):
        raise SakugaError(
            "'{}' has no hands, feet or head: name them in the Humanoid panel", rig.name
        )
    taken = {goal.bone for goal in IKSettings.of(rig).goals}
    if not (ends := [name for name in ends if name not in taken]):
        raise SakugaError("'{}' has those goals already: remove them to start again", rig.name)

    posed: Any = action_stack.unkeyed_pose(rig, result.covering()[rig])
    args = result.args if result.exists() else BakeArgs(arguments={"pose": posed})
    earlier = [goal.bone for goal in result.goals()]
    tracks = yield from result.tracks([*earlier, *ends], args.arguments["pose"])
    for goal, track in zip(result.goals(), tracks, strict=False):
        result.write(goal, track)
    for name, track in zip(ends, tracks[len(earlier) :], strict=True):
        goal = setup.new_goal(rig, name, setup.new_target(scene, rig, name, track[0]))
        goal.solver, goal.chain_length, goal.use_rotation = "JACOBIAN", 0, True
        result.write(goal, track)
    args.write(result.record)
    result.store_key()
    return Report("Added {}: move or key an empty, then bake", counted(len(ends), "goal"))


def follow(scene: Scene, rig: Object, options: solve.IKOptions) -> Task[solve.IKOptions]:
    """Bring the body goals that the options use up to date.

    Returns the same options if they were, and otherwise new ones, whose targets may be copies.
    """
    result, wanted = BodyGoalsResult(scene, rig), {goal.target for goal in options.goals}
    is_used = any(goal.target in wanted for goal in result.goals())
    if is_used and (yield from result.stale_reason()):
        action_result.check_bakeable(rig)
        goals.checked(RigAdapter.of(rig), options.goals, options.free_hips)
        before = [(goal, goal.target) for goal in result.goals()]
        yield from result.rebake()
        bpy.context.view_layer.update()
        now = {old: goal.target for goal, old in before}
        chosen = [replace(each, target=now.get(each.target, each.target)) for each in options.goals]
        return replace(options, goals=chosen)
    return options


def local_target(scene: Scene, target: Object) -> Object:
    """The target, or a local copy of it if it is a library override.

    A library override does not save the keys of its drivers, so a local copy takes its place.
    """
    if objects.is_local(target):
        return target
    copy = objects.link_beside(scene, target, objects.local_copy(target))
    if target.is_editable:
        target.hide_viewport = True
    return copy


def delta_drivers(target: Object) -> list[Any]:
    return [each for each in actions.drivers(target) if each.data_path in DELTAS]


def track_hash(target: Object | None) -> str:
    """A hash of the target's delta drivers; empty if it has none or has been deleted."""
    curves = delta_drivers(target) if target and selection.name_of(target) else []
    parts = [(each.driver.expression, *action_hash.playback(each)) for each in curves]
    return buffers.fingerprint(parts) if parts else ""


def _solves_the_goals(action: Action) -> bool:
    return bool(ActionSettings.stored(action).job == solve.JOB)


def _pose_unkeyed(rig: Object, wanted: Sequence[pose.PoseValue]) -> None:
    """Give the values that no key sets these values, and put the others to rest."""
    bones = objects.pose_bones(rig)
    at_rest = [
        each._replace(value=pose.AT_REST[each.name][each.component]) for each in pose.unkeyed(rig)
    ]
    for bone, name, component, value in (*at_rest, *wanted):
        if bone < len(bones):
            getattr(bones[bone], name)[component] = value
