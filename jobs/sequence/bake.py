"""Bakes a character's list of clips into one action."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import key_writer, pose
from ...bridge.data import actions, timeline
from ...bridge.data.shape_keys import ShapeValues
from ...bridge.user_edits import action_hash
from ...errors import SakugaError, check_size
from ...messages import Message, counted, joined, quoted
from ...properties import ActionSettings
from ...properties.sequence import BakedSequence, SequenceSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import mean_scale, turned
from ...solvers.progress import Progress
from ...solvers.rig.skeleton import Motion
from ...solvers.sequence import mixing, performance
from ...solvers.sequence.character import Character
from ...solvers.sequence.joins import Entry
from ...solvers.sequence.performance import Performance, Staging
from ..core import frame_ranges
from ..core.runner import Job, Report
from ..results.action_record import baked_for, replaceable
from ..results.action_result import ActionResult
from ..rig.rig_adapter import RigAdapter
from . import clip_list, expressions, other_curves, reading, staging

MAX_CLIPS = 500
_NAMED = 4
"""How many clips a message names."""
_LEVEL = 0.01
"""Leg lengths by which a level ground may rise and fall."""
_PAST_THE_END = 0.12
"""Leg lengths beyond a path's end, from which the report warns."""


def bake(
    scene: Scene, rig: Object, curve: Object | None, start: int, end: int | None, step: int
) -> Job:
    """Bake from frame `start` to the sequence's end, or to `end` if that is sooner."""
    settings, result = SequenceSettings.of(rig), _result(rig)
    items = _checked_items(scene, rig, curve)
    frame_ranges.of(scene, start, start if end is None else end)
    body = RigAdapter.of(rig, either_way=True)
    resting = yield from reading.resting(scene, body, start)
    character, entries = yield from reading.read(scene, body, resting, items)
    body.check_posable(bone for leg in character.legs for bone in leg.joints)
    if curve and not any(each.clip.travels for each in entries):
        names = list(dict.fromkeys(each.clip.name for each in entries))[:_NAMED]
        raise SakugaError(
            "{} cannot travel along '{}': add a walk or a run",
            joined(map(quoted, names)),
            curve.name,
        )
    path, surface = yield from staging.read(scene, rig, character, curve, start)
    fits_path = bool(path and settings.fit_path)
    if path and fits_path:
        pose.check_length(rig, range(performance.fitted_frames(entries, path)))
    yield Progress(Message("Joining clips"), 0, 1)

    solved = performance.solve(character, entries, Staging(path, surface, settings.lean, fits_path))
    last = start + mixing.frame_count(solved.parts) - 1
    frame_range = frame_ranges.of(scene, start, last if end is None else min(last, end), step)
    frame_range = frame_ranges.aligned_to_scene(scene, frame_range)
    played = [
        (item.action, reading.frames_of(scene, item.action).start + part.source_frames)
        for item, part in zip(items, solved.parts, strict=True)
    ]
    channels = [
        *other_curves.transforms(body, solved.parts, played),
        *_posing(body, resting, solved),
    ]
    properties = other_curves.properties(rig, solved.parts, played)
    shapes = yield from expressions.mixed(scene, result, solved.parts, played, start)
    action = _write(result, frame_range, channels, shapes)
    _add_properties(rig, action, frame_range, properties)
    _mark_starts(action, character, solved, played, frame_range)
    if settings.fit_range:
        timeline.fit_range(scene, frame_range.start, frame_range.end)
    clips, frames = counted(len(items), "clip"), counted(len(frame_range), "frame")
    report = Report("Joined {} into '{}', of {}", clips, action.name, frames)
    if path and curve and not path.is_closed:
        report = _with_path_end(report, curve, solved.route.overshoot, character, fits_path)
    return report.with_warnings(*_held(entries))


def _result(rig: Object) -> ActionResult:
    """A result that takes the place of the rig's present motion, and of her earlier sequence."""
    result = ActionResult(rig, clip_list.JOB)
    result.source, result.slot = None, ""
    result.previous = result.previous or replaceable(baked_for(rig), result.job, None)
    return result


def _checked_items(scene: Scene, rig: Object, curve: Object | None) -> list[Any]:
    items, fps = SequenceSettings.of(rig).played, frame_ranges.fps(scene)
    pose.check_posable(rig)
    if not items:
        raise SakugaError("The sequence of '{}' is empty: add a clip", rig.name)
    check_size(quoted(rig.name), len(items), MAX_CLIPS, "clips", "split the sequence")
    if curve:
        staging.check_path(curve)
    for number, item in enumerate(SequenceSettings.of(rig).clips, 1):
        if item.enabled and item.action is None:
            raise SakugaError(
                "Clip {} of '{}' has no action: choose one, or remove it", number, rig.name
            )
    for action in dict.fromkeys(item.action for item in items):
        clip_list.check_clip(rig, action)
    frames = sum(item.seconds * fps or len(reading.frames_of(scene, item.action)) for item in items)
    pose.check_length(rig, frame_ranges.of(scene, 0, round(frames)).frames)
    return items


def _posing(body: RigAdapter, resting: Motion, solved: Performance) -> list[actions.Channel]:
    posed = {bone: matrices for bone, matrices in solved.pose.items() if body.posable[bone]}
    return body.channels(resting.held(mixing.frame_count(solved.parts)), posed)


def _write(
    result: ActionResult,
    frame_range: FrameRange,
    channels: Sequence[actions.Channel],
    shapes: ShapeValues,
) -> Action:
    """Write the first values of each curve, as many as the range has frames."""
    rig, kept = result.obj, slice(len(frame_range))
    if actions.action_of(rig) != result.previous:
        actions.keep(actions.action_of(rig))
    result.rewind(rig)
    pose.forget_action(rig)
    return result.write(
        "Sequence",
        frame_range.all,
        [replace(each, values=each.values[kept]) for each in channels],
        frame_range,
        shapes={key: {name: own[name][kept] for name in own} for key, own in shapes.items()},
    )


def _add_properties(
    rig: Object, action: Action, frame_range: FrameRange, channels: Sequence[actions.Channel]
) -> None:
    """Key properties that are no transforms, whose earlier values a result does not record."""
    if channels:
        kept = [replace(each, values=each.values[: len(frame_range)]) for each in channels]
        bag = actions.curves(action, actions.slot_of(rig))
        key_writer.write(bag, frame_range.all, kept, hold=frame_range)
        ActionSettings.of(action).fingerprint = action_hash.fingerprint(action)


def _mark_starts(
    action: Action,
    character: Character,
    solved: Performance,
    played: other_curves.Played,
    frame_range: FrameRange,
) -> None:
    """Store where each clip starts, for the guides, and as the action's own markers."""
    baked = BakedSequence.of(action)
    baked.size = character.size
    baked.climbs = bool(np.ptp(solved.route.places[:, 2]) > _LEVEL * character.size)
    for part, (_, frames) in zip(solved.parts, played, strict=True):
        if part.start >= len(frame_range):
            break
        mark = baked.starts.add()
        mark.clip, mark.frame = part.clip.name, frame_range.start + part.start
        mark.source_frame = frames[part.start - part.first]
        mark.place = turned(character.space.T, solved.route.places[part.start])
        action.pose_markers.new(mark.clip).frame = mark.frame
    record = ActionSettings.of(action)
    record.fingerprint = action_hash.with_present_labels(record.fingerprint, action)


def _with_path_end(
    report: Report, curve: Object, overshoot: float, character: Character, is_fitted: bool
) -> Report:
    distance = f"{abs(overshoot) * mean_scale(character.resting.world[0]):.3g}"
    if overshoot > _PAST_THE_END * character.size and is_fitted:
        return report.with_warnings(
            Message(
                "she goes {} beyond the end of '{}': lengthen it, or remove a clip",
                distance,
                curve.name,
            )
        )
    if overshoot > _PAST_THE_END * character.size:
        return report.with_warnings(
            Message(
                "she goes {} beyond the end of '{}': lengthen it, or turn on Stop at Path's End",
                distance,
                curve.name,
            )
        )
    is_short = -overshoot > _PAST_THE_END * character.size
    return report.with_notes(
        Message("she stops {} before the path's end", distance) if is_short else None
    )


def _held(entries: Sequence[Entry]) -> Iterator[Message]:
    """A warning for the first clip that ends in mid-stride, before its length is up."""
    for clip, frames, _ in entries:
        if not clip.is_cycle and frames > clip.last + 1 and clip.is_moving_at(clip.last):
            yield Message(
                "'{}' has no cycle to repeat, so it stops short: set its Length to 0", clip.name
            )
            return
