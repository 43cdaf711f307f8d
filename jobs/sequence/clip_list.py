"""Edits a character's list of clips. A clip of another armature, or of a file, is retargeted."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action, Context, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, objects
from ...errors import SakugaError
from ...messages import counted, joined, quoted
from ...properties import ActionSettings
from ...properties.common import add_item, remove_item
from ...properties.retarget import RetargetSettings
from ...properties.sequence import SequenceSettings
from ...solvers.progress import Task
from ..core.runner import Job, Report
from ..results import action_stack, shape_slots
from ..results.action_record import is_baked_for
from ..results.bake_args import BakeArgs
from ..retarget import clips, result
from ..retarget.convert import RetargetOptions

JOB = "sequence"


def choices(scene: Scene, rig: Object) -> list[Action]:
    """The actions that can be added: the rig's own, and then those of the other armatures."""
    rigs = [rig, *(each for each in scene.objects if each.pose and each != rig)]
    found = [action for each in rigs for action in actions.clips_of(each)]
    return [each for each in dict.fromkeys(found) if not is_sequence(rig, each)]


def is_sequence(rig: Object, action: Action) -> bool:
    """Whether the action is the rig's baked sequence, or was made from it."""
    stack = action_stack.of(rig, action)
    return any(ActionSettings.stored(each).job == JOB and is_baked_for(each, rig) for each in stack)


def check_clip(rig: Object, action: Action) -> None:
    if is_sequence(rig, action):
        raise SakugaError("'{}' is made from the sequence itself: choose another clip", action.name)
    if not actions.moves_bones(action, rig):
        raise SakugaError("'{}' moves no bone of '{}': choose another clip", action.name, rig.name)


def add(scene: Scene, rig: Object, name: str, seconds: float) -> Job:
    """Append the action of that name, or else the one that the rig plays."""
    objects.check_editable(rig)
    action = bpy.data.actions.get(name) if name else actions.action_of(rig)
    if action is None and name:
        raise SakugaError("There is no action named '{}': choose another clip", name)
    if action is None:
        raise SakugaError("'{}' plays no action: name the clip to add", rig.name)
    if source := _other_owner(scene, rig, action):
        reading = clips.read(scene, source, [action], RetargetSettings.of(rig).source_fps)
        return (yield from _add_retargeted(scene, rig, reading, seconds))
    check_clip(rig, action)
    return _append(rig, [action], seconds)


def add_files(
    context: Context, rig: Object, paths: Sequence[Path], name: str, seconds: float
) -> Job:
    """Retarget the files' clips, or only the one of that name, and append them.

    A library's clips are not appended, but are left for the user to choose from.
    """
    objects.check_editable(rig)
    found = yield from clips.from_files(context, paths)
    if name and not (found := [each for each in found if each.name == name]):
        raise SakugaError("'{}' has no clip named '{}': choose another", paths[0].name, name)
    if len(found) <= len(paths):
        return (yield from _add_retargeted(context.scene, rig, _given(found), seconds))
    report, _ = yield from _retargeted(context.scene, rig, _given(found))
    text = Report("Retargeted {}: choose among them with Add Clip", counted(len(found), "clip"))
    return report if report.warning else text


def remove(rig: Object, index: int) -> Report:
    settings = _with_clip(rig, index)
    actions.keep(settings.clips[index].action)
    remove_item(settings.clips, index)
    settings.active_clip = max(min(index, len(settings.clips) - 1), 0)
    rig.update_tag()
    return Report("Removed the clip")


def move(rig: Object, index: int, by: int) -> Report:
    """Swap the settings of two neighbours, since a library override cannot reorder its items."""
    settings = _with_clip(rig, index)
    target = settings.active_clip = min(max(index + by, 0), len(settings.clips) - 1)
    one, other = settings.clips[index], settings.clips[target]
    for name in ("action", "seconds", "blend", "enabled"):
        value = getattr(one, name)
        setattr(one, name, getattr(other, name))
        setattr(other, name, value)
    return Report("The clip is now number {} of {}", target + 1, len(settings.clips))


def _with_clip(rig: Object, index: int) -> Any:
    objects.check_editable(rig)
    settings = SequenceSettings.of(rig)
    if not 0 <= index < len(settings.clips):
        raise SakugaError("'{}' has no such clip: choose one in the Sequence panel", rig.name)
    return settings


def _other_owner(scene: Scene, rig: Object, action: Action) -> Object | None:
    """The armature that the action is for, unless it suits the rig as it is."""
    if is_baked_for(action, rig) or action in actions.clips_of(rig):
        return None
    others = (each for each in scene.objects if each.pose and each != rig)
    return next((each for each in others if action in actions.clips_of(each)), None)


def _given(found: list[clips.SourceClip]) -> Task[list[clips.SourceClip]]:
    yield from ()
    return found


def _retargeted(
    scene: Scene, rig: Object, reading: Task[list[clips.SourceClip]]
) -> Task[tuple[Report, list[Action]]]:
    """The report of retargeting, and the new actions. The rig goes on playing what it did."""
    settings, found = RetargetSettings.of(rig), (yield from reading)
    if faces := [each for each in found if not each.moves_body]:
        raise SakugaError(
            "'{}' has only expressions: retarget it on top of the baked sequence", faces[0].name
        )
    options = RetargetOptions(
        contacts=settings.contacts, expressions=settings.expressions, arm_spread=settings.arm_spread
    )
    before = {each.session_uid for each in bpy.data.actions}
    playing, slot = actions.action_of(rig), actions.slot_of(rig)
    playing_uid = playing and playing.session_uid
    report = yield from result.run(scene, rig, _given(found), options)
    by_uid = {each.session_uid: each for each in bpy.data.actions}
    if playing is None or playing_uid in by_uid:
        pose.forget_action(rig)
        shape_slots.play(rig, playing, slot)
    files = [each.owner for each in found]

    def place(action: Action) -> int:
        file = BakeArgs.read(ActionSettings.stored(action)).arguments.get("file")
        return files.index(file) if file else 0

    return report, sorted((by_uid[uid] for uid in by_uid.keys() - before), key=place)


def _add_retargeted(
    scene: Scene, rig: Object, reading: Task[list[clips.SourceClip]], seconds: float
) -> Job:
    report, made = yield from _retargeted(scene, rig, reading)
    return _append(rig, made, seconds).with_warnings(report.message if report.warning else None)


def _append(rig: Object, added: Sequence[Action], seconds: float) -> Report:
    settings = SequenceSettings.stamp(rig)
    for action in added:
        item = add_item(settings.clips, "Clip")
        item.action, item.seconds = action, seconds
    settings.active_clip = len(settings.clips) - 1
    return Report("Added {} to the sequence", joined(quoted(each.name) for each in added))
