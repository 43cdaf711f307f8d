"""Retargets clips, and writes an action for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import keys, pose, timeline
from ...errors import SakugaError
from ...solvers.progress import Progress, Task
from ...solvers.retarget import calibration
from ...solvers.skeleton import Motion
from ...solvers.timing import Shot
from .. import humanoid, layers, shots
from ..results.action_record import JobId
from ..results.action_result import ActionResult
from ..runner import Report, counted
from .clips import Clip
from .keying import Keyer, Request
from .pairs import Target

JOB = "retarget"


@dataclass(frozen=True)
class _Take:
    clip: Clip
    result: ActionResult
    shot: Shot
    frames: range
    channels: list[keys.Channel]


def bake(
    scene: Scene, rig: Object, reading: Task[list[Clip]], request: Request
) -> Task[tuple[Report, list[tuple[Clip, Action]]]]:
    """`reading` gives the clips. Also returns the action that each has become."""
    target = Target.of(rig)
    pose.check_posable(rig)
    keyer = Keyer(target, request)
    clips = yield from reading
    jobs = [_job(clip, request) for clip in clips]
    results = ActionResult.of_jobs(rig, jobs, afresh=not request.is_layer)
    resting = None if request.is_layer else (yield from _resting(scene, rig))

    takes = []
    for clip, result in zip(clips, results, strict=True):
        other = calibration.stance_in(clip.skeleton, clip.roles, clip.pose)
        pairs = target.pairs(other, clip.owner, is_partial=request.mask == "SELECTED")
        shot = _shot(scene, clip, request)
        frames = result.span(scene, shot) if request.is_layer else shot.frames
        pose.check_length(rig, max(frames, range(len(clip.pose)), key=len))
        made = keyer.converted(clip, other, pairs, shot.fps)
        base = resting or (yield from result.sample(scene, frames))
        played = np.clip(frames, shot.start, shot.end) - clip.start - request.offset
        channels = keyer.channels(made.at(played.clip(0, len(clip.pose) - 1)), base, frames, shot)
        takes.append(_Take(clip, result, shot, frames, channels))
        yield Progress("Retargeting", len(takes), len(clips))

    if request.fit_range and (first := min(take.shot.start for take in takes)) < 0:
        raise SakugaError(
            f"The scene's range cannot start at {first}: raise the Offset by {-first}"
        )
    text, written = _write(scene, rig, takes, request)
    target.store(other, pairs)
    if source := clip.source:
        properties.of(rig).retarget.choose(source)
    followed = (pair.source for pair in pairs.values())
    text += humanoid.guesses(rig, target.body.skeleton, target.stance.roles, pairs)
    text += humanoid.guesses(source or clip.owner, clip.skeleton, clip.roles, followed)
    warnings = [*dict.fromkeys(each.warning for each in clips if each.warning)]
    return Report("; ".join([text + target.left_alone(pairs), *warnings]), bool(warnings)), written


def _job(clip: Clip, request: Request) -> JobId:
    """Another clip or mask stacks on a result, and the same replaces it."""
    bones = sorted(request.selected) if request.mask == "SELECTED" else ()
    if clip.source is None:
        return JobId(":".join([JOB, clip.owner, clip.name, request.mask, *bones]))
    references = {"source": clip.source} | ({"clip": clip.action} if clip.action else {})
    return JobId(":".join([JOB, request.mask, *bones]), references)


def with_bones(job: str, old: Sequence[str], new: Sequence[str]) -> str:
    """The name of a job whose mask has the `old` bones, for a mask of the `new`."""
    return job.removesuffix(":".join(sorted(old))) + ":".join(sorted(new))


def _shot(scene: Scene, clip: Clip, request: Request) -> Shot:
    first = clip.start + request.offset
    start = first if request.frame_start is None else request.frame_start
    end = first + len(clip.pose) - 1 if request.frame_end is None else request.frame_end
    shot = shots.of(scene, start, end, request.step)
    return (
        shots.in_time(scene, shot)
        if request.frame_start is None and not request.fit_range
        else shot
    )


def _resting(scene: Scene, rig: Object) -> Task[Motion]:
    """One frame of the rig without its action."""

    def prepare(stand_in: Object) -> None:
        layers.leave_out(stand_in)
        pose.forget_action(stand_in)

    return pose.sample(scene, rig, [timeline.start(scene)], prepare)


def _write(
    scene: Scene, rig: Object, takes: list[_Take], request: Request
) -> tuple[str, list[tuple[Clip, Action]]]:
    """The rig then plays the clip that the source does, or the first."""
    shown, written = max(takes, key=lambda take: take.clip.is_playing), []
    if not request.is_layer:
        keys.keep(keys.action_of(rig))
        pose.forget_action(rig)
    for take in sorted(takes, key=lambda take: take is shown):
        name, frames = f"{take.clip.name} on {rig.name}", np.array(take.frames)
        is_whole = len(frames) == len(take.clip.pose)
        repeats = take.clip.repeats and is_whole and not request.is_layer
        action = take.result.write(
            "", frames, take.channels, take.shot, take is shown, name, repeats
        )
        action.use_fake_user = True
        written.append((take.clip, action))
    if request.fit_range:
        timeline.fit_range(scene, shown.shot.start, shown.shot.end)
    if len(takes) > 1:
        return f"Retargeted {counted(len(takes), 'clip')}, and '{action.name}' plays", written
    return f"Retargeted {counted(len(shown.shot), 'frame')} into '{action.name}'", written
