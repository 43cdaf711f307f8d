"""Baked actions that remember their input, so that a second run replaces the first."""

import re
from collections.abc import Mapping, Sequence
from copy import copy
from typing import Any
from uuid import uuid4

import bpy
import numpy as np
from bpy.types import Action, FCurve, Key, Object, Scene

from ... import properties
from ...bridge.animation import key_writer, pose
from ...bridge.animation.shape_values import ShapeAnimation
from ...bridge.data import actions, objects, timeline
from ...bridge.data.shape_keys import ShapeValues
from ...bridge.user_edits import action_hash
from ...errors import SakugaError
from ...properties import ActionSettings, ObjectSettings
from ...properties.bones import remember_names
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints
from ...solvers.progress import Task
from ...solvers.rig.skeleton import Motion
from ..rig import sway_layers
from . import handover, shape_slots
from .action_record import JobId, baked_for, replaceable
from .bake_args import write_references

Seen = dict[Any, Any]
"""What Blender is slow to read, kept for one job: an action's keyframes, or a hash of weights."""


class ActionResult:
    """Reads one job's input from an object, and writes its result as a new action.

    The input is the object's action. If that is this job's own result, with its curves unedited,
    the input is the action that the result was made from, and the result is replaced.
    """

    def __init__(
        self,
        obj: Object,
        job: str | JobId,
        frame_range: FrameRange | None = None,
        stacks: bool = False,
    ) -> None:
        """An earlier result is built on, and not replaced, with `stacks` or if it lies outside a
        given `frame_range`.
        """
        check_bakeable(obj)
        self.obj, self.job = obj, JobId(job) if isinstance(job, str) else job
        self.source, self.slot = actions.action_of(obj), actions.slot_of(obj)
        self.previous: Action | None = None
        """The result that the new one takes the place of."""
        self._unkeyed: dict[str, tuple[float, ...]] = {}
        self._labelled: Action | None = None
        """A previous result that stays in the file, since the user has renamed or marked it."""
        if self.source:
            record = ActionSettings.of(self.source)
            apart = frame_range and (
                frame_range.end < record.frames[0] or frame_range.start > record.frames[1]
            )
            now = (
                ""
                if stacks or apart or not self.job.has_made(self.source)
                else action_hash.fingerprint(self.source)
            )
            if now and action_hash.have_same_curves(now, record.fingerprint):
                self._labelled = None if now == record.fingerprint else self.source
                self.previous, self.source, self.slot = self.source, record.source, record.slot
                self._unkeyed = held_values(record)
        self.seen: actions.Points = {}
        """The input's keyframes, as sampling has read them."""
        self._playing, self._drops_bones = self.previous, False

    @classmethod
    def of_clip(cls, obj: Object, job: str, clip: Action) -> "ActionResult":
        """A result whose input is `clip`, which need not be the action that the object plays."""
        result = cls(obj, job)
        if result.source != clip:
            result.source, result.previous, result._playing = clip, None, None
            result.slot = actions.slot_for(clip, obj)
        result.previous = result.previous or replaceable(baked_for(obj), result.job, clip)
        return result

    @classmethod
    def of_jobs(cls, obj: Object, jobs: Sequence[JobId], afresh: bool) -> list["ActionResult"]:
        """One result for each job, all from the same input, as when several clips are retargeted.

        With `afresh`, the input's bone curves are left out. So is the rest of the input, unless
        there is one job and the input moves the object itself.
        """
        playing = actions.action_of(obj)
        first = cls(obj, next((job for job in jobs if playing and job.has_made(playing)), jobs[0]))
        source, slot, first._drops_bones = first.source, first.slot, afresh
        if afresh and not (len(jobs) == 1 and source and actions.moves_object(source, slot)):
            source, slot = None, ""
        earlier, results = baked_for(obj), [copy(first) for _ in jobs]
        for result, job in zip(results, jobs, strict=True):
            result.job, result.source, result.slot = job, source, slot
            if not (first.previous and job is first.job and first.source == source):
                result.previous = replaceable(earlier, job, source)
            earlier = [each for each in earlier if each != result.previous]
        return results

    def span(self, scene: Scene, frame_range: FrameRange) -> range:
        return frames_to_key(scene, frame_range, self.source)

    def shape_inputs(self) -> dict[Key, ShapeAnimation]:
        """What animates the shape keys of each of the object's meshes in the job's input."""
        return shape_slots.beneath(
            self.obj, None if self._drops_bones else self.source, self.previous
        )

    def shape_span(self, scene: Scene, frame_range: FrameRange) -> range:
        """Like `span`, and it covers the actions of the shape keys too."""
        own = (each.action for each in self.shape_inputs().values())
        return frames_to_key(scene, frame_range, self.source, *own)

    def rewind(self, obj: Object) -> None:
        """Have the object, or a temporary copy of it, play the job's input again."""
        if self._playing and actions.action_of(obj) == self._playing:
            _play(obj, self.source, self.slot, self._unkeyed)

    def sample(self, scene: Scene, frames: range) -> Task[Motion]:
        """The motion of the job's input, without sway."""

        def prepare(temp_copy: Object) -> None:
            self.rewind(temp_copy)
            sway_layers.leave_out(temp_copy)

        return pose.sample(scene, self.obj, frames, prepare, seen=self.seen)

    def clear(self) -> bool:
        """Go back to the input. Returns whether there was a result to remove."""
        settings, removed = self._keyed_settings(), self._remove_previous()
        if settings:
            handover.key_settings(self.obj, settings)
        return removed

    def _keyed_settings(self) -> list[Any] | None:
        """The curves of Sakuga's settings, such as a goal's weight, that were keyed on the old
        result.
        """
        if self.previous and actions.action_of(self.obj) == self.previous:
            return key_writer.settings_of(self.previous, actions.slot_of(self.obj))
        return None

    def _remove_previous(self) -> bool:
        self.rewind(self.obj)
        shape_slots.follow(self.obj)
        previous, self.previous, self._playing = self.previous, None, None
        is_kept = previous == self._labelled
        if previous and previous.is_editable:
            previous.use_fake_user = is_kept
        for listed in handover.lists_using(self.obj, None if is_kept else previous):
            listed.action = None
        objects.remove_unused([previous])
        return previous is not None

    def write(
        self,
        suffix: str,
        frames: Ints,
        channels: Sequence[actions.Channel],
        frame_range: FrameRange,
        assign: bool = True,
        name: str = "",
        repeats: bool = False,
        shapes: ShapeValues | None = None,
    ) -> Action:
        """Write a copy of the input with `channels` replaced, in place of the previous result.

        `channels`, and the shape keys in `shapes`, have a value for each of `frames`. The action is
        named `name`, or else after its input with `suffix`. With `repeats`, its curves are cyclic.
        """
        inputs = self.shape_inputs() if shapes else {}
        shapes = _changing(shapes or {}, inputs)
        settings = self._keyed_settings()
        replaced = None if self.previous == self._labelled else self.previous
        choices = handover.choices_of(replaced)
        referrers = handover.release_references(replaced, self.obj)
        referrers += handover.lists_using(self.obj, self.previous)
        slot_name = self._slot_name()
        self._remove_previous()
        action = self._copy_of_input(suffix)
        action.name = name or action.name
        slot = self.slot if self.slot in action.slots else actions.new_slot(action, slot_name)
        bag = actions.curves(action, slot)
        if self._drops_bones:
            key_writer.drop_bones(bag)
        earlier = (*bag.fcurves, *actions.animated(self.obj))
        keyed = {(curve.data_path, curve.array_index) for curve in earlier}
        if settings is not None:
            key_writer.put_settings(bag, settings)
        shape_slots.inherit(action, keeps_slots=not self._drops_bones)
        bags = shape_slots.add(self.obj, action, self.source, {key: inputs[key] for key in shapes})
        held = [each.identifier for each in shape_slots.baked_slots(action)]
        for each in held if shapes and not channels else (slot, *held):
            key_writer.hold(actions.all_curves(action, each), frame_range)
        written = _write(bag, frames, channels, frame_range, repeats)
        for key, values in shapes.items():
            own = key_writer.shape_channels(values)
            written |= _write(bags[key], frames, own, frame_range, repeats, sparse=True)

        for reference in referrers:
            reference.action = action
        handover.set_choices(action, choices)
        record = self._start_record(action, frame_range)
        record.fingerprint = action_hash.fingerprint(
            action, {**key_writer.cached_keyframes(bag, self.seen), **written}
        )
        now_keyed = {(curve.data_path, curve.array_index) for curve in written}
        self._record_held_values(record, channels, now_keyed - keyed)
        properties.stamp(action)
        remember_names(self.obj)
        if assign:
            shape_slots.play(self.obj, action, slot)
        return action

    def _slot_name(self) -> str:
        """That of the previous result's slot, which the results on top of it have too."""
        slots = self.previous.slots if self.previous else ()
        own = (each.name_display for each in slots if each.target_id_type == "OBJECT")
        return next(own, self.obj.name)

    def _copy_of_input(self, suffix: str) -> Any:
        if not self.source:
            return bpy.data.actions.new(f"{self.obj.name} {suffix}")
        action = objects.local_copy(self.source)
        action.name = re.sub(rf"( {suffix}(\.\d+)?)?$", f" {suffix}", self.source.name, count=1)
        action.use_fake_user = action.use_frame_range = False
        actions.keep(self.source)
        return action

    def _start_record(self, action: Action, frame_range: FrameRange) -> Any:
        """The action's record, with its job, its input and its object."""
        record, owner = ActionSettings.of(action), ObjectSettings.stamp(self.obj)
        record.job, record.source, record.slot = self.job.name, self.source, self.slot
        write_references(record, self.job.references)
        record.owner_uid = owner.uid = owner.uid or uuid4().hex
        record.order = record.inputs = record.problem = ""
        record.owner = self.obj.name
        record.frames = (frame_range.start, frame_range.end)
        record.step = frame_range.step
        return record

    def _record_held_values(
        self, record: Any, channels: Sequence[actions.Channel], first: set[tuple[str, int]]
    ) -> None:
        """Store the values that the properties had before they were keyed, so that Clear restores
        them.

        `first` are the (path, index) of the curves that the input did not have.
        """
        bones = {bone.name: number for number, bone in enumerate(objects.pose_bones(self.obj))}
        record.held.clear()
        for channel in channels:
            value = actions.value_at(self.obj, channel.path)[:]
            held = record.held.add()
            held.name, held.size, held.value = channel.path, len(value), (*value, 0)[:4]
            held.bone = bones.get(channel.group, -1)
            held.is_first = [(channel.path, component) in first for component in range(4)]


def _changing(shapes: ShapeValues, inputs: Mapping[Key, ShapeAnimation]) -> ShapeValues:
    """The shape keys without those that stay at 0, and that have no curve for that to replace."""
    found: ShapeValues = {}
    for key, values in shapes.items():
        keyed = inputs[key].keyed()
        if own := {name: each for name, each in values.items() if each.any() or name in keyed}:
            found[key] = own
    return found


def _write(
    bag: Any,
    frames: Ints,
    channels: Sequence[actions.Channel],
    frame_range: FrameRange,
    repeats: bool,
    sparse: bool = False,
) -> dict[FCurve, Floats]:
    # A cycle's keys cannot be held unless it is a whole number of steps long.
    fits = not repeats or (
        frame_range.keyed[-1] == frame_range.end and len(set(np.diff(frame_range.keyed))) < 2
    )
    written = key_writer.write(bag, frames, channels, frame_range if fits else None, sparse)
    key_writer.repeat(written if repeats else ())
    key_writer.hold(() if fits else written, frame_range, for_ever=True)
    return dict(written)


def frames_to_key(scene: Scene, frame_range: FrameRange, *sources: Action | None) -> range:
    """The frames to key. Curves are replaced whole, so they cover the scene and the input too."""
    ends = [frame_range.start, frame_range.end, timeline.start(scene), timeline.end(scene)]
    for source in filter(None, sources):
        first, last = source.curve_frame_range
        ends += [int(np.floor(first)), int(np.ceil(last))]
    return FrameRange(min(ends), max(ends), frame_range.fps).frames


def stale_values(obj: Object, job: str) -> dict[str, tuple[float, ...]]:
    """The original values of properties that still show a key of one of the job's unplayed results.

    When an action is replaced, Blender leaves a property that the new one does not key as it was.
    """
    found = {}
    for action in baked_for(obj):
        if (record := ActionSettings.stored(action)).job == job and action != actions.action_of(
            obj
        ):
            keyed = actions.values_by_path(action)
            for held in record.held:
                if held.name in keyed and actions.has_path(obj, held.name):
                    now = np.array(actions.value_at(obj, held.name)[:], np.float32)
                    if (
                        keyed[held.name].shape[1:] == now.shape
                        and (keyed[held.name] == now).all(1).any()
                    ):
                        found[held.name] = held.value[: held.size]
    return found


def rewind(obj: Object, result: Action) -> None:
    """Put the object, or a copy of it, back to what the result was made from."""
    record = ActionSettings.stored(result)
    _play(obj, record.source, record.slot, held_values(record))


def _play(obj: Object, action: Action | None, slot: str, values: Mapping[str, Any]) -> None:
    shape_slots.play(obj, action, slot)
    for path, value in values.items():
        if actions.has_path(obj, path):
            actions.set_value(obj, path, value)


def held_values(record: Any) -> dict[str, tuple[float, ...]]:
    """By data path, the values that the properties had before the record's action keyed them."""
    return {held.name: held.value[: held.size] for held in record.held}


def check_bakeable(obj: Object) -> None:
    """Raise if the object is linked, or if its NLA settings would change how a new action plays."""
    objects.check_editable(obj)
    animation = obj.animation_data
    if animation and animation.use_tweak_mode:
        raise SakugaError("'{}' is tweaking an NLA strip: leave Tweak Mode first", obj.name)
    if animation and any(track.is_solo for track in animation.nla_tracks):
        raise SakugaError("'{}' plays one NLA track solo: turn that off first", obj.name)
    if animation and (animation.action_blend_type != "REPLACE" or animation.action_influence < 1):
        raise SakugaError(
            "'{}' blends its action over the NLA: "
            "push the action down, and set Blending to Replace and Influence to 1",
            obj.name,
        )
