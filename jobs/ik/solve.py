"""Solves IK goals: poses the current frame, or bakes a range into a new action."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import actions, objects
from ...messages import Message, counted
from ...properties.ik import IKSettings
from ...solvers.frames import FrameRange
from ...solvers.ik import SOLVERS, full_body
from ...solvers.ik.effectors import Effector
from ...solvers.ik.stretching import Stretch
from ...solvers.ik.working_pose import WorkingPose
from ...solvers.math.arrays import Floats, length, mean_scale, turned
from ...solvers.progress import Progress, Task
from ...solvers.rig.skeleton import Motion
from ..core.runner import Job, Report
from ..results.action_result import ActionResult
from ..rig.rig_adapter import RigAdapter
from . import goals
from .goals import Goal, ResolvedGoal

JOB = "ik"
MISS = 1e-3
"""The distance from the target that gets a warning, as a fraction of the chain's length."""


@dataclass(frozen=True)
class IKOptions:
    goals: Sequence[Goal]
    free_hips: bool = False
    stretch: float = 0

    @classmethod
    def stored(cls, rig: Object) -> "IKOptions":
        settings = IKSettings.of(rig)
        return cls(goals.stored(rig, {}), settings.free_hips, settings.stretch)


def solve(rig: Object, options: IKOptions) -> Report:
    """Pose the rig on the current frame, without keys."""
    objects.check_editable(rig)
    body = RigAdapter.of(rig)
    resolved, hips = goals.checked(body, options.goals, options.free_hips)
    motion = body.motion(now := pose.current(rig))
    effectors = [
        each.aim(
            motion,
            np.array([[pose.finite(obj.name, obj.matrix_world) for obj in each.guides]]),
            np.array([each.goal.weight]),
        )
        for each in resolved
    ]
    channels, left = _solved(body, now, slice(None), resolved, effectors, hips, options.stretch)
    for channel in channels:
        actions.set_value(rig, channel.path, channel.values[0])
    properties.stamp(rig)

    reach = resolved[int(left.argmax())]
    bone, target = reach.goal.bone, reach.guides[0].name
    if left.any():
        return Report("'{}' is out of reach: {} left", target, f"{left.max():.4g}", warning=True)
    return Report(
        Message("'{}' reached '{}'", bone, target) if len(left) == 1 else "Reached all goals"
    )


def job_of(options: IKOptions) -> str:
    """The job's name. A bake of one named bone has its own, and so stacks on other bones'."""
    first, *others = options.goals
    return JOB if others or first.weight_path else f"{JOB}:{first.bone}"


class Inputs(NamedTuple):
    """What a bake reads of the rig itself."""

    body: RigAdapter
    result: ActionResult
    frames: range
    played: Motion
    weights: Floats


def read(
    scene: Scene, rig: Object, options: IKOptions, frame_range: FrameRange, may_stack: bool
) -> Task[Inputs]:
    """Sample the rig. With `may_stack`, an earlier bake outside the range is kept as the input."""
    body = RigAdapter.of(rig)
    goals.checked(body, options.goals, options.free_hips)
    result = ActionResult(rig, job_of(options), frame_range if may_stack else None)
    frames = result.span(scene, frame_range)
    played = yield from result.sample(scene, frames)
    weights = yield from _weights(scene, rig, options.goals, frame_range)
    return Inputs(body, result, frames, played, weights)


def bake(scene: Scene, inputs: Inputs, options: IKOptions, frame_range: FrameRange) -> Job:
    """Read the targets, solve, and write the action."""
    body, result, frames, played, weights = inputs
    resolved, hips = goals.checked(body, options.goals, options.free_hips)
    inside = frame_range.within(frames)
    guides = list(dict.fromkeys(guide for each in resolved for guide in each.guides))
    matrices = yield from pose.sample_objects(scene, guides, frame_range.frames)
    effectors = [
        each.aim(played.at(inside), matrices[:, [*map(guides.index, each.guides)]], weight)
        for each, weight in zip(resolved, weights, strict=True)
    ]
    yield Progress(Message("Solving"), 0, 1)
    channels, left = _solved(body, played, inside, resolved, effectors, hips, options.stretch)
    action = result.write("IK", np.array(frames), channels, frame_range)

    if left.any():
        goal, worst = divmod(int(left.argmax()), left.shape[1])
        return Report("Baked '{}'", action.name).with_warnings(
            Message(
                "'{}' is out of reach on {}, with up to {} left (frame {})",
                resolved[goal].guides[0].name,
                counted(np.count_nonzero(left[goal]), "frame"),
                f"{left.max():.4g}",
                frame_range.start + worst,
            )
        )
    return Report("Baked {} into '{}'", counted(len(frame_range), "frame"), action.name)


def _weights(
    scene: Scene, rig: Object, chosen: Sequence[Goal], frame_range: FrameRange
) -> Task[Floats]:
    """The goals' weights (goals, frames), as the playing action keys them."""
    weights = np.outer([goal.weight for goal in chosen], np.ones(len(frame_range)))
    animated = {curve.data_path for curve in actions.animated(rig)}
    if keyed := [number for number, goal in enumerate(chosen) if goal.weight_path in animated]:
        rows: list[list[float]] = []

        def watch(evaluated: Object) -> None:
            rows.append([actions.value_at(evaluated, chosen[each].weight_path) for each in keyed])

        yield from pose.sample(scene, rig, frame_range.frames, watch=watch)
        weights[keyed] = np.transpose(rows)
    return weights


def _solved(
    body: RigAdapter,
    played: Motion,
    inside: slice,
    resolved: Sequence[ResolvedGoal],
    effectors: Sequence[Effector],
    hips: int | None,
    stretch: float,
) -> tuple[list[actions.Channel], Floats]:
    """Keys for all frames, and the distances (goals, frames) by which targets were missed.

    Only the frames `inside` are solved. A miss too small for a warning is 0.
    """
    motion, skeleton = body.motion(played), body.skeleton
    for bone in {bone for each in resolved for bone in (*each.chain, each.bone)}:
        pose.checked(skeleton.names[bone], motion.pose[:, bone])
    posing = WorkingPose(motion.at(inside), [aim.bone for aim in effectors])
    stretches: dict[int, Stretch] = {}
    for batch in _batches(resolved):
        solver = resolved[batch[0]].goal.solver
        found = full_body.reach(posing, [effectors[each] for each in batch], solver, hips, stretch)
        stretches |= {number: each for number, each in zip(batch, found, strict=True) if each}

    left, world = [], motion.world[inside]
    for number, aim in enumerate(effectors):
        gap = aim.target - aim.place(posing)
        gap -= stretches[number].growth if number in stretches else 0
        joints = np.vstack([skeleton.heads[resolved[number].chain], aim.rest_end(skeleton)])
        span = max(length(np.diff(joints, axis=0)).sum(), 0.1 * skeleton.size)
        distance = length(turned(world, gap)) * (aim.weight == 1)
        left.append(distance * (distance > (MISS + aim.softness) * span * mean_scale(world)))
    channels = _channels(body, played, motion, inside, posing, list(stretches.values()))
    return channels, np.array(left)


def _batches(resolved: Sequence[ResolvedGoal]) -> list[list[int]]:
    """Batches of goal indices to solve in turn: full-body goals, then chains from the root."""
    solvers = [each.goal.solver for each in resolved]
    together = [
        [number for number, each in enumerate(solvers) if each == solver]
        for solver in dict.fromkeys(solvers)
        if SOLVERS[solver].on_tree
    ]
    singles = (number for number, solver in enumerate(solvers) if SOLVERS[solver].on_chain)
    return together + [[each] for each in sorted(singles, key=lambda each: resolved[each].chain[0])]


def _channels(
    body: RigAdapter,
    played: Motion,
    motion: Motion,
    inside: slice,
    posing: WorkingPose,
    stretches: list[Stretch],
) -> list[actions.Channel]:
    bones = [pose.named(body.rig, name) for name in body.skeleton.names]
    is_plain = body.skeleton is body.graph.skeleton
    poses = {bone: posing[bone] for bone in sorted(posing.moved)}

    def spliced(before: Floats, solved: Floats) -> Floats:
        values = before.astype(float)
        values[inside] = solved
        return values

    channels = []
    if is_plain and not stretches:
        # Own rotations are known already. Only a bone that has moved needs its parent's pose.
        line = set(body.skeleton.carrying(posing.shifted))
        for bone in sorted(posing.moved - line):
            own = spliced(motion.rotation(bone), posing.own(bone))
            channels.append(actions.rotation_channel(bones[bone], own))
            del poses[bone]
    for each in stretches:
        if is_plain and body.graph.connected[[*each.bones[1:], each.end]].any():
            for bone, factor in each.lengthened(body.skeleton).items():
                scale = spliced(motion.scale[:, bone], motion.scale[inside, bone])
                scale[inside, 1] *= factor
                channels.append(actions.channel(bones[bone], "scale", scale))
        else:
            poses |= each.spread(posing)
    poses = {bone: spliced(motion.pose[:, bone], each) for bone, each in poses.items()}
    return channels + (body.channels(played, poses) if poses else [])
