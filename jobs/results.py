"""Baked actions that remember their input, so that a second run replaces the first."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object, Scene

from .. import properties
from ..bridge import baking, keys, objects, pose
from ..errors import SakugaError
from ..solvers.arrays import Ints
from ..solvers.progress import Task
from ..solvers.skeleton import Motion
from ..solvers.timing import Shot
from . import layers

Seen = dict[Action | None, keys.Points]
"""Keys that a job has read from each action, which Blender is slow to give again."""


class ActionResult:
    """What one job bakes for one object.

    The job's input is the object's action. If that is the same job's own unedited result, the
    input is what that result was made from.
    """

    def __init__(self, obj: Object, job: str, shot: Shot | None = None) -> None:
        """With a `shot`, a result on other frames altogether is built on and not replaced."""
        objects.check_editable(obj)
        _check_plain_action(obj)
        self.obj, self.job = obj, job
        self.source, self.slot = keys.action_of(obj), keys.slot_of(obj)
        self.previous: Action | None = None
        self._unkeyed: dict[str, tuple[float, ...]] = {}
        if self.source:
            record = properties.of(self.source)
            apart = shot and (shot.end < record.frames[0] or shot.start > record.frames[1])
            if _is_own(self.source, job) and not apart:
                self.previous, self.source, self.slot = self.source, record.source, record.slot
                self._unkeyed = {held.name: held.value[: held.size] for held in record.held}
        self.seen: keys.Points = {}
        """The input's keys that sampling has read, which Blender is slow to give again."""
        self._playing, self._drops_bones = self.previous, False

    @classmethod
    def of_clip(cls, obj: Object, job: str, clip: Action) -> "ActionResult":
        """The result for another of the object's actions than the one that it plays."""
        result = cls(obj, job)
        if result.source != clip:
            result.source, result.previous, result._playing = clip, None, None
            result.slot = keys.slot_for(clip, obj)
        result.previous = _unedited(obj, [job], clip).get(job, result.previous)
        return result

    @classmethod
    def of_jobs(cls, obj: Object, jobs: Sequence[str], afresh: bool) -> list["ActionResult"]:
        """Results side by side, all on one input.

        `afresh` leaves out the input's bones; and the rest, unless one result is to keep the
        object moving as it does.
        """
        playing = keys.action_of(obj)
        last = properties.of(playing).job if playing else ""
        first = cls(obj, last if last in jobs else jobs[0])
        source, slot, first._drops_bones = first.source, first.slot, afresh
        if afresh and not (len(jobs) == 1 and source and keys.moves_object(source, slot)):
            source, slot = None, ""
        earlier = _unedited(obj, jobs, source, checked=first.previous)
        results = [copy(first) for _ in jobs]
        for result, job in zip(results, jobs, strict=True):
            result.job, result.source, result.slot = job, source, slot
            result.previous = earlier.pop(job, None)
        return results

    def span(self, scene: Scene, shot: Shot) -> range:
        """The frames to key: curves are replaced whole, so also those round the shot."""
        ends = [shot.start, shot.end, scene.frame_start, scene.frame_end]
        if self.source:
            first, last = self.source.curve_frame_range
            ends += [int(np.floor(first)), int(np.ceil(last))]
        return Shot(min(ends), max(ends), shot.fps).frames

    def rewind(self, obj: Object) -> None:
        """Put the object, or a stand-in for it, back to the job's input."""
        if self._playing and keys.action_of(obj) == self._playing:
            keys.assign(obj, self.source, self.slot)
            for path, value in self._unkeyed.items():
                if keys.has_path(obj, path):
                    keys.set_value(obj, path, value)

    def sample(self, scene: Scene, frames: range) -> Task[Motion]:
        """The motion of the job's input, without sway."""

        def prepare(stand_in: Object) -> None:
            self.rewind(stand_in)
            layers.leave_out(stand_in)

        return pose.sample(scene, self.obj, frames, prepare, seen=self.seen)

    def clear(self) -> bool:
        """Go back to the input. Returns whether there was a result to remove."""
        self.rewind(self.obj)
        previous, self.previous, self._playing = self.previous, None, None
        if previous:
            previous.use_fake_user = False
        objects.remove_unused([previous])
        return previous is not None

    def write(
        self,
        suffix: str,
        frames: Ints,
        channels: Sequence[keys.Channel],
        shot: Shot,
        assign: bool = True,
        name: str = "",
        repeats: bool = False,
    ) -> Action:
        """Assign a new action: the input, with these channels replaced."""
        # Settings such as a goal's weight are keyed on the result, since that is what plays.
        plays = keys.action_of(self.obj) == self.previous
        settings = (
            baking.settings_of(self.previous, keys.slot_of(self.obj))
            if self.previous and plays
            else None
        )
        self.clear()
        action: Any
        if self.source:
            action = objects.local_copy(self.source)
            action.name = re.sub(rf"( {suffix}(\.\d+)?)?$", f" {suffix}", self.source.name, count=1)
            action.use_fake_user = action.use_frame_range = False
            keys.keep(self.source)
        else:
            action = bpy.data.actions.new(f"{self.obj.name} {suffix}")
        action.name = name or action.name
        slot = self.slot if self.slot in action.slots else keys.new_slot(action)
        bag = keys.curves(action, slot)
        if self._drops_bones:
            baking.drop_bones(bag)
        earlier = (*bag.fcurves, *keys.animated(self.obj))
        keyed = {(curve.data_path, curve.array_index) for curve in earlier}
        if settings is not None:
            baking.put_settings(bag, settings)
        baking.hold(keys.all_curves(action, slot), shot)
        # A cycle's keys cannot be held unless it is a whole number of steps long.
        fits = not repeats or (shot.keyed[-1] == shot.end and len(set(np.diff(shot.keyed))) < 2)
        written = baking.write(bag, frames, channels, hold=shot if fits else None)
        baking.repeat(written if repeats else ())
        baking.hold(() if fits else written, shot, for_ever=True)

        record = properties.of(action)
        record.job, record.source, record.slot = self.job, self.source, self.slot
        record.order = record.inputs = record.problem = ""
        record.owner, record.frames, record.step = self.obj.name, (shot.start, shot.end), shot.step
        replaced = {(curve.data_path, curve.array_index) for curve in written}
        kept = {key: points for key, points in self.seen.items() if key not in replaced}
        record.fingerprint = baking.fingerprint(action, {**baking.unchanged(bag, kept), **written})
        self._remember(record, channels, replaced - keyed)
        properties.stamp(action)
        if assign:
            keys.assign(self.obj, action, slot)
        return action

    def _remember(
        self, record: Any, channels: Sequence[keys.Channel], first: set[tuple[str, int]]
    ) -> None:
        """The values that the keys hide. `first` are the curves that the input did not have."""
        bones = {bone.name: number for number, bone in enumerate(objects.pose_bones(self.obj))}
        record.held.clear()
        for channel in channels:
            value = keys.value_at(self.obj, channel.path)[:]
            held = record.held.add()
            held.name, held.size, held.value = channel.path, len(value), (*value, 0)[:4]
            held.bone = bones.get(channel.group, -1)
            held.is_first = [(channel.path, component) in first for component in range(4)]


def leftovers(obj: Object, job: str) -> dict[str, tuple[float, ...]]:
    """What properties were before the job's results keyed them, where they still show such a key.

    Blender leaves a property as the last action had it when the next does not key it.
    """
    found = {}
    for action, record in _baked_for(obj, [job]):
        if action != keys.action_of(obj):
            keyed = keys.values_by_path(action)
            for held in record.held:
                if held.name in keyed and keys.has_path(obj, held.name):
                    now = np.array(keys.value_at(obj, held.name)[:], np.float32)
                    if (
                        keyed[held.name].shape[1:] == now.shape
                        and (keyed[held.name] == now).all(1).any()
                    ):
                        found[held.name] = held.value[: held.size]
    return found


def is_unedited(action: Action) -> bool:
    return bool(properties.stored(action).fingerprint == baking.fingerprint(action))


def _baked_for(obj: Object, jobs: Sequence[str]) -> Iterator[tuple[Action, Any]]:
    """The jobs' results for the object, with their records."""
    for action in bpy.data.actions:
        record = properties.stored(action)
        if record.owner == obj.name and record.job in jobs:
            yield action, record


def _unedited(
    obj: Object, jobs: Sequence[str], source: Action | None, checked: Action | None = None
) -> dict[str, Action]:
    """Each job's result on that input, if it may be replaced. `checked` is known to be unedited."""
    return {
        record.job: action
        for action, record in _baked_for(obj, jobs)
        if record.source == source
        and action.is_editable
        and (action == checked or is_unedited(action))
    }


def _is_own(action: Action, job: str) -> bool:
    """Whether the action is the job's result, and nobody has edited it since."""
    return properties.stored(action).job == job and is_unedited(action)


def _check_plain_action(obj: Object) -> None:
    animation = obj.animation_data
    if animation and animation.use_tweak_mode:
        raise SakugaError(f"'{obj.name}' is tweaking an NLA strip: leave Tweak Mode first")
    if animation and any(track.is_solo for track in animation.nla_tracks):
        raise SakugaError(f"'{obj.name}' plays one NLA track solo: turn that off first")
    if animation and (animation.action_blend_type != "REPLACE" or animation.action_influence < 1):
        raise SakugaError(
            f"'{obj.name}' blends its action over the NLA: push the action down, "
            "and set Blending to Replace and Influence to 1"
        )
