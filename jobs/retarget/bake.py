"""Retargets clips, and writes an action for each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, timeline
from ...bridge.data.shape_keys import ShapeValues
from ...errors import SakugaError
from ...messages import Message, counted
from ...properties.retarget import RetargetSettings
from ...solvers.frames import FrameRange
from ...solvers.progress import Progress, Task
from ...solvers.retarget import estimate_pose
from ...solvers.retarget.blend import MotionLayer
from ...solvers.retarget.pairing import Pairs
from ...solvers.rig.skeleton import Motion
from ..core import frame_ranges
from ..core.runner import Report
from ..results import action_stack
from ..results.action_record import JobId, is_unedited
from ..results.action_result import ActionResult
from ..rig import humanoid, sway_layers
from .bone_map import RetargetTarget
from .clips import SourceClip
from .convert import ClipConverter, RetargetOptions
from .expressions import ClipFace

JOB = "retarget"


@dataclass(frozen=True)
class _RetargetedClip:
    clip: SourceClip
    result: ActionResult
    frame_range: FrameRange
    frames: range
    channels: list[actions.Channel]
    shapes: ShapeValues


def bake(
    scene: Scene,
    rig: Object,
    reading: Task[list[SourceClip]],
    options: RetargetOptions,
    faces: Sequence[SourceClip] = (),
) -> Task[tuple[Report, list[tuple[SourceClip, Action]]]]:
    """Retarget the clips that the task `reading` returns.

    Returns the report, and each clip's action. `faces` are clips that the caller will lay over the
    result, whose earlier results go with the one that this replaces.
    """
    target = RetargetTarget.of(rig)
    pose.check_posable(rig)
    clips = yield from reading
    options = options.for_clip(clips[0])
    converter = ClipConverter(scene, target, options)
    jobs = [_job(clip, options) for clip in clips]
    results = ActionResult.of_jobs(rig, jobs, afresh=not options.is_layer)
    resting = None if options.is_layer else (yield from _resting(scene, rig))

    retargeted, pairs = [], None
    for clip, result in zip(clips, results, strict=True):
        frame_range, face = _frame_range(scene, clip, options), converter.face(clip)
        span = result.shape_span if face.weights else result.span
        frames = span(scene, frame_range) if options.is_layer else frame_range.frames
        pose.check_length(rig, max(frames, range(len(clip.pose)), key=len))
        if options.mask == "FACE":
            _check_face(clip, face)
            made = face.over(MotionLayer({}, {}))
        else:
            other = estimate_pose.stance_in(clip.skeleton, clip.roles, clip.pose)
            pairs = target.pairs(other, clip.owner, is_partial=options.mask == "SELECTED")
            made = face.over(converter.converted(clip, other, pairs, frame_range.fps))
        played = np.clip(frames, frame_range.start, frame_range.end) - clip.start - options.offset
        played, channels = played.clip(0, len(clip.pose) - 1), []
        if made.turns:
            base = resting or (yield from result.sample(scene, frames))
            channels = converter.channels(made.at(played), base, frames, frame_range)
        if options.is_layer:
            weight = options.weights(frames, frame_range)
            shapes = yield from face.layered(scene, result, frames, played, weight)
        else:
            shapes = face.shapes(played)
        retargeted.append(_RetargetedClip(clip, result, frame_range, frames, channels, shapes))
        yield Progress(Message("Retargeting"), len(retargeted), len(clips))

    if (
        options.fit_range
        and (first := min(each_clip.frame_range.start for each_clip in retargeted)) < 0
    ):
        raise SakugaError(
            "The scene's range cannot start at {}: raise the Offset by {}", first, -first
        )
    if not options.is_layer and not results[0].source:
        _remove_from_top(rig, [_job(each, options.for_clip(each)) for each in faces])
    text, written = _write(scene, rig, retargeted, options)
    if clip.source:
        RetargetSettings.of(rig).choose(clip.source)
    report = Report(text)
    if pairs is not None:
        target.store(other, pairs)
        report = report.with_notes(*_notes(target, clip, pairs))
    warnings = dict.fromkeys(each.warning for each in clips)
    return report.with_notes(face.note).with_warnings(*warnings), written


def _remove_from_top(rig: Object, jobs: Sequence[JobId]) -> None:
    for action in action_stack.of(rig):
        if not (any(job.has_made(action) for job in jobs) and is_unedited(action)):
            return
        action_stack.remove(rig, action)


def _notes(target: RetargetTarget, clip: SourceClip, pairs: Pairs) -> list[Message | None]:
    """What was guessed in pairing the bones, and what was left unpaired."""
    followed = (pair.source for pair in pairs.values())
    return [
        humanoid.guess_note(target.body.rig, target.body.skeleton, target.stance.roles, pairs),
        humanoid.guess_note(clip.source or clip.owner, clip.skeleton, clip.roles, followed),
        target.unpaired_note(pairs),
    ]


def _check_face(clip: SourceClip, face: ClipFace) -> None:
    """Raise unless the clip, of which only the face is wanted, moves the character's."""
    if face.moves:
        return
    rig = face.face.rig
    if clip.gaze is None and not clip.morphs:
        raise SakugaError("'{}' has no expressions or gaze: choose another clip", clip.name)
    if reason := face.face.why_not_keyable():
        raise SakugaError("'{}' cannot take expressions, since {}", rig.name, reason)
    raise SakugaError(
        "'{}' has only expressions to give, and '{}' has none of them: "
        "choose her shape keys in the Expressions panel",
        clip.name,
        rig.name,
    )


def _job(clip: SourceClip, options: RetargetOptions) -> JobId:
    """The clip's job id. The same clip and mask replace their earlier result, and others stack on
    it.
    """
    bones = sorted(options.selected) if options.mask == "SELECTED" else ()
    if clip.source is None:
        return JobId(":".join([JOB, clip.owner, clip.name, options.mask, *bones]))
    references = {"source": clip.source} | ({"clip": clip.action} if clip.action else {})
    return JobId(":".join([JOB, options.mask, *bones]), references)


def with_bones(job: str, old: Sequence[str], new: Sequence[str]) -> str:
    """A job's name, with the `old` bones of its mask replaced by the `new`."""
    return job.removesuffix(":".join(sorted(old))) + ":".join(sorted(new))


def _frame_range(scene: Scene, clip: SourceClip, options: RetargetOptions) -> FrameRange:
    first = clip.start + options.offset
    start = first if options.frame_start is None else options.frame_start
    end = first + len(clip.pose) - 1 if options.frame_end is None else options.frame_end
    frame_range = frame_ranges.of(scene, start, end, options.step)
    if options.frame_start is None and not options.fit_range:
        return frame_ranges.aligned_to_scene(scene, frame_range)
    return frame_range


def _resting(scene: Scene, rig: Object) -> Task[Motion]:
    """One frame of the rig without its action."""

    def prepare(temp_copy: Object) -> None:
        sway_layers.leave_out(temp_copy)
        pose.forget_action(temp_copy)

    return pose.sample(scene, rig, [timeline.start(scene)], prepare)


def _write(
    scene: Scene, rig: Object, retargeted: list[_RetargetedClip], options: RetargetOptions
) -> tuple[Message, list[tuple[SourceClip, Action]]]:
    """Write the actions. The rig then plays the clip that the source plays, or else the first."""
    shown, written = max(retargeted, key=lambda each_clip: each_clip.clip.is_playing), []
    if not options.is_layer:
        actions.keep(actions.action_of(rig))
        pose.forget_action(rig)
    for each_clip in sorted(retargeted, key=lambda each_clip: each_clip is shown):
        name, frames = f"{each_clip.clip.name} on {rig.name}", np.array(each_clip.frames)
        is_whole = len(frames) == len(each_clip.clip.pose)
        repeats = each_clip.clip.repeats and is_whole and not options.is_layer
        action = each_clip.result.write(
            "",
            frames,
            each_clip.channels,
            each_clip.frame_range,
            each_clip is shown,
            name,
            repeats,
            each_clip.shapes,
        )
        action.use_fake_user = True
        written.append((each_clip.clip, action))
    if options.fit_range:
        timeline.fit_range(scene, shown.frame_range.start, shown.frame_range.end)
    if len(retargeted) > 1:
        return Message(
            "Retargeted {}, and '{}' plays", counted(len(retargeted), "clip"), action.name
        ), written
    return Message(
        "Retargeted {} into '{}'", counted(len(shown.frame_range), "frame"), action.name
    ), written
