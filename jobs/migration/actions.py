"""Baked actions of format 1, which knew their inputs by name and were edited only in their keys."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain
from typing import Any
from uuid import uuid4

import bpy
from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge.animation import pose, sway_layer
from ...bridge.data import actions, objects
from ...bridge.user_edits import action_hash, state
from ...errors import SakugaError
from ...properties import ActionSettings
from ...properties.foot_lock import FootLockSettings
from ...properties.ik import IKSettings
from ...properties.retarget import RetargetSettings
from ..core import frame_ranges
from ..foot_lock import contacts
from ..foot_lock.result import FootLockResult
from ..ik.result import IKResult
from ..results import action_stack
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs, References, write_references
from ..retarget.result import RetargetResult
from ..sway.result import FlattenedSwayResult
from .hashes import Format1Hasher, of_action

Lookup = Callable[[str, str], Any]
"""Gives the data-block of a type, "OBJECT" or "ACTION", that had a name."""

_EDITED = "edited"
"""In place of a hash, so that no action matches it."""
_SUFFIXES = {"ik": "IK", "foot_lock": "Planted", "physics": "Physics", "sway": "Sway"}


def resolve_names(action: Action, lookup: Lookup) -> None:
    """Turn the names in the action's record into references, and its arguments into format 2's."""
    record = ActionSettings.stored(action)
    if record.owner_uid or not record.job:
        return
    owner = _owner_of(action, lookup)
    record.owner_uid = uuid4().hex
    if owner and owner.is_editable:
        settings = properties.root(owner)
        record.owner, record.owner_uid = owner.name, settings.uid or record.owner_uid
        settings.uid = record.owner_uid
    kind, order = record.job.partition(":")[0], json.loads(record.order or "{}")
    if kind == "sway":
        BakeArgs(record.frames[:], record.step, {"all_actions": False}).write(record)
    elif order:
        given = order["arguments"]
        references = _CONVERTERS[kind](record, given, lookup)
        BakeArgs(order["frames"], order["step"], given, references).write(record)


def current_steps(actions: Iterable[Action]) -> list[Callable[[], None]]:
    """For each motion result that is up to date, what stores its new input key."""
    found: list[Callable[[], None]] = []
    for action in actions:
        resolve_names(action, partial(_by_name, action))
    for action in actions:
        with suppress(SakugaError):
            if (step := _step_of(action)) and _is_current(step):
                found.append(step.store_key)
    return found


def upgrade(action: Action) -> None:
    record = ActionSettings.stored(action)
    if record.job:
        is_kept = record.fingerprint != of_action(action) or _has_edited_curves(
            action, record.source
        )
        record.fingerprint = _EDITED if is_kept else action_hash.fingerprint(action)
        if not is_kept and not (
            _has_its_own_name(action) and _has_its_own_labels(action, record.source)
        ):
            record.fingerprint = f"{record.fingerprint.split()[0]} {_EDITED}"
        record.inputs = ""


def upgrade_sway_layer(obj: Object) -> None:
    """Give the layer format 2's hash, unless it is shared with a rig that was upgraded."""
    baked: Any = sway_layer.of(obj) if obj.type == "ARMATURE" else None
    if not (baked and baked.is_editable and baked.pop("sakuga_inputs", None) is not None):
        return
    if (action := actions.action_of(baked)) and baked["sakuga_layer"] == of_action(action):
        is_named = re.search(r" Sway$", state.stem(action.name))
        if is_named and _has_its_own_labels(action, None) and not _has_edited_curves(action, None):
            baked["sakuga_layer"] = action_hash.fingerprint(action)


def _ik(record: Any, given: dict[str, Any], lookup: Lookup) -> References:
    names = {
        f"{role} {number}": goal.pop(role)
        for number, goal in enumerate(given.get("goals", ()))
        for role in ("target", "pole")
    }
    return {role: lookup("OBJECT", name) for role, name in names.items() if name}


def _foot_lock(record: Any, given: dict[str, Any], lookup: Lookup) -> References:
    given["has_own_ground"] = "ground" in given
    return {"ground": lookup("OBJECT", name)} if (name := given.pop("ground", "")) else {}


def _retarget(record: Any, given: dict[str, Any], lookup: Lookup) -> References:
    """Convert a retarget's arguments. Whether the range was fitted is told from the scene's."""
    ranges = ((each.frame_start, each.frame_end) for each in bpy.data.scenes)
    given["request"]["fit_range"] = record.frames[:] in ranges
    source = given.pop("source")
    if given.pop("is_file"):
        given["file"] = source
        return {}
    clip = given.pop("clip")
    record.job = "retarget:" + record.job.removeprefix(f"retarget:{source}:{clip}:")
    action = lookup("ACTION", clip)
    plays_strips = clip == source and not action
    return {"source": lookup("OBJECT", source)} | ({} if plays_strips else {"clip": action})


_STEPS = (RetargetResult, FootLockResult, IKResult, FlattenedSwayResult)
_CONVERTERS = {"ik": _ik, "foot_lock": _foot_lock, "retarget": _retarget}


def _by_name(action: Action, kind: str, name: str) -> Any:
    """The data-block that the action names.

    A linked action may point only at what is in its own file.
    """
    blocks: Any = bpy.data.objects if kind == "OBJECT" else bpy.data.actions
    return blocks.get((name, action.library.filepath) if action.library else name)


def _owner_of(action: Action, lookup: Lookup) -> Any:
    """The object that plays it, since the one of the stored name may be another by now."""
    named = lookup("OBJECT", ActionSettings.stored(action).owner)
    candidates = (obj for obj in chain([named], bpy.data.objects) if obj and obj.is_editable)
    return next((obj for obj in candidates if action_stack.down_to(obj, action)), named)


def _step_of(action: Action) -> ActionStep | None:
    rig = (
        _owner_of(action, partial(_by_name, action))
        if ActionSettings.stored(action).order
        else None
    )
    if not (rig and rig.type == "ARMATURE" and (scene := scene_of(rig))):
        return None
    top = (action_stack.down_to(rig, action) or [action])[0]
    level = len(action_stack.of(rig, action)) - 1
    steps = (kind(scene, rig, level, top) for kind in _STEPS)
    return next((each for each in steps if each.exists()), None)


def scene_of(obj: Any) -> Scene | None:
    """The current scene if the object is in that, or else any that it is in."""
    scenes = obj.users_scene
    return bpy.context.scene if bpy.context.scene in scenes else next(iter(scenes), None)


def _is_current(step: ActionStep) -> bool:
    """Whether format 1's hash matches.

    Results that had none, or lost an input, count as current.
    """
    if not step.record.inputs:
        return True
    is_final = bool(step.missing_input()) and not step.is_in_the_nla()
    return (not is_final and _matches(step)) or _finds_its_source(step) or is_final


def _finds_its_source(step: ActionStep) -> bool:
    """A source that was renamed or appended is known by the rig's setting, if the hash agrees."""
    source = RetargetSettings.stored(step.owner).source
    before = step.args.references
    if not (isinstance(step, RetargetResult) and source and before and step.record.inputs):
        return False
    for clip in dict.fromkeys([before.get("clip"), actions.action_of(source)]):
        write_references(step.record, {"source": source} | ({"clip": clip} if clip else {}))
        if _matches(step):
            return True
    write_references(step.record, before)
    return False


def _matches(step: ActionStep) -> bool:
    rig, record, stack = step.owner, step.record, step.covering()[step.owner]
    hasher = Format1Hasher(step.covering())
    step.rig_part({"rig": hasher})
    if isinstance(step, RetargetResult):
        _read_retarget(step, hasher)
    elif isinstance(step, IKResult):
        _read_ik(step, hasher)
    else:
        _read_foot_lock(step, hasher)
    is_edited = any(ActionSettings.stored(each).fingerprint != of_action(each) for each in stack)
    return hasher.matches(record.inputs, is_edited or stack[0] != actions.action_of(rig))


def _read_retarget(step: RetargetResult, hasher: Format1Hasher) -> None:
    args, pairs = step.args, RetargetSettings.stored(step.owner).pairs
    held = args.step or frame_ranges.step(step.scene)
    hasher.note(held, step.scene.frame_start % held)
    hasher.note(*((pair.name, pair.source) for pair in pairs if pair.corrected))
    if source := args.references.get("source"):
        hasher.bones(source)
        hasher.roles(source)
        hasher.action(clip := args.references.get("clip"))
        if not clip:
            hasher.motion(source)
        elif clip == actions.action_of(source):
            hasher.pose(source)


def _read_ik(step: IKResult, hasher: Format1Hasher) -> None:
    hasher.note(step.frame_range, pose.limits(objects.pose_bones(step.owner)))
    if not step.args.arguments:
        hasher.settings(IKSettings.stored(step.owner))
    hasher.motion(step.owner, step.keyed_bones)
    for goal in step.options(step.args).goals:
        hasher.motion(goal.target)
        hasher.motion(goal.pole)


def _read_foot_lock(step: Any, hasher: Format1Hasher) -> None:
    rig, feet, ground = step.owner, FootLockSettings.stored(step.owner), step.ground(step.args)
    hasher.note(step.frame_range, contacts.corrected(rig, step.record.source, step.frame_range))
    hasher.settings(feet, but=("ground", "contacts", "found", "clip", "action", "other_lists"))
    hasher.pose(rig, step.keyed_bones)
    if ground or feet.use_floor:
        hasher.motion(rig, step.keyed_bones)
        hasher.motion_and_shape(ground)


def _has_its_own_name(action: Action) -> bool:
    """Whether it is named as its job names results. Blender cuts a name at 63 bytes."""
    name, kind = state.stem(action.name), ActionSettings.stored(action).job
    kind = kind.partition(":")[0]
    is_named = (
        " on " in name if kind == "retarget" else name.endswith(" " + _SUFFIXES.get(kind, "Crowd"))
    )
    return is_named or len(action.name.encode()) >= 59


def _has_its_own_labels(action: Any, source: Any) -> bool:
    """Whether the result's asset mark, range, markers and properties are as a bake left them.

    A result is a copy of its source, and so has the markers and properties of that.
    """

    def inherited(each: Any) -> Any:
        markers = [(marker.name, marker.frame) for marker in each.pose_markers] if each else []
        names = [name for name, value in each.items() if not hasattr(value, "keys")] if each else []
        return markers, names

    is_plain = not (action.asset_data or action.use_frame_range)
    return is_plain and inherited(action) in (inherited(source), inherited(None))


def _has_edited_curves(action: Action, source: Action | None) -> bool:
    """Whether its curves were edited in a way that format 1 did not detect."""

    def switched_off(each: Action | None) -> Iterator[tuple[str, int]]:
        for curve in actions.all_curves(each) if each else ():
            if curve.lock or (curve.group and (curve.group.mute or curve.group.lock)):
                yield curve.data_path, curve.array_index

    groups = {path for path, _ in switched_off(source)}
    return any(path not in groups for path, _ in switched_off(action))
