"""Chooses a character's idle, walk and run by name, and reads their bone keys into tables."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, Object

from ...bridge.animation import pose
from ...bridge.data import actions
from ...properties import ActionSettings
from ...properties.crowd import CrowdSettings
from ...solvers.crowd.pose_clips import LOOPS, ClipSet, Kind, Playing, PoseClip
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, unit
from ...solvers.rig import names

JOB = "crowd"
_WORDS = {
    "GROUND": {
        "idle": ("idle", "stand", "standing", "survey", "待機", "立"),
        "walk": ("walk", "walking", "march", "marching", "歩"),
        "run": ("run", "running", "jog", "jogging", "gallop", "走"),
    },
    "AIR": {
        "idle": ("glide", "gliding", "soar", "滑空"),
        "walk": ("fly", "flying", "flap", "swim", "swimming", "飛", "泳"),
        "run": (),
    },
}


class Clip(NamedTuple):
    action: Action
    kind: Kind


def playing_now(obj: Object) -> Action | None:
    """The object's action, from before any crowd keyed it."""
    action = actions.action_of(obj)
    return ActionSettings.stored(action).source if action and _is_baked(action) else action


def _is_baked(action: Action) -> bool:
    return bool(ActionSettings.stored(action).job == JOB)


def own(obj: Object) -> list[Action]:
    """The object's clips, without those that a crowd has baked."""
    listed = actions.clips_of(obj) if obj.type == "ARMATURE" else []
    found = [playing_now(obj), *(each for each in listed if not _is_baked(each))]
    return list(dict.fromkeys(filter(None, found)))


def choose(obj: Object, mode: str) -> dict[str, Action | None]:
    """The action for each loop: the playing one if its name fits, or else the shortest name."""
    present = playing_now(obj)
    listed = own(obj)

    def plainness(action: Action) -> tuple[bool, int, int, str]:
        return action != present, len(names.words(action.name)), len(action.name), action.name

    found = {
        part: min(
            (each for each in listed if names.says(each.name, words)), key=plainness, default=None
        )
        for part, words in _WORDS[mode].items()
    }
    walk = found["walk"] or found["run"] or present or found["idle"]
    return {part: None if each == walk else each for part, each in found.items()} | {"walk": walk}


def gait(by_part: Mapping[str, Action | None]) -> dict[str, Clip]:
    """The loops by their use. With no walk, the run or the idle is used for it."""
    found = {part: action for part, action in by_part.items() if action}
    for other in ("run", "idle"):
        if "walk" not in found and other in found:
            found["walk"] = found.pop(other)
    return {
        part: Clip(action, "loop" if part == "idle" else "stride") for part, action in found.items()
    }


def gait_of(role: Any) -> dict[str, Clip]:
    return gait({part: getattr(role, part) for part in LOOPS})


def of(role: Any) -> dict[str, Clip]:
    """All the clips that a list entry's character brings: its gait, and then its states'."""
    others = enumerate(distinct(by_state(role)))
    return gait_of(role) | {f"other {number}": clip for number, clip in others}


def by_state(role: Any) -> list[list[Clip]]:
    """For each of the crowd's states, the clips that the entry's character picks from."""
    return [_in_state(role, state) for state in CrowdSettings.of(role.id_data).states]


def distinct(lists: Sequence[Sequence[Clip]]) -> list[Clip]:
    return list(dict.fromkeys(clip for each in lists for clip in each))


def _in_state(role: Any, state: Any) -> list[Clip]:
    kind: Kind = "stride" if state.travels else "loop"
    listed = [each for each in state.clips if each.action]
    found = [
        each.action
        for each in listed
        if (each.character == role.object if each.character else _fits(each.action, role.object))
    ]
    if not listed and state.playback == "ONCE" and role.one_shot:
        found = [role.one_shot]
    return [Clip(action, kind if state.playback == "LOOP" else "once") for action in found]


def _fits(action: Action, obj: Object) -> bool:
    """Whether the object has most of the bones that the action moves, to judge by some."""
    curves = list(actions.all_curves(action))
    paths = [each.data_path for each in curves[:: len(curves) // 24 + 1]]
    has = [actions.has_path(obj, path) for path in paths if path.startswith("pose.")]
    return 2 * sum(has) >= len(has)


def _name(path: str) -> str:
    return path.rpartition(".")[2]


def play(temp_copy: Object, clip: Action) -> None:
    if clip != actions.action_of(temp_copy):
        slot = actions.slot_for(clip, temp_copy)
        pose.forget_action(temp_copy)
        actions.assign(temp_copy, clip, slot)
    temp_copy.animation_data.use_nla = False  # type: ignore[union-attr]


class BoneKeys:
    """The clips as tables of bone channel values, so that a real rig can be keyed with blends."""

    def __init__(self, rig: Object, clips: Mapping[str, Clip], clip_set: ClipSet) -> None:
        by_part = {part: clip.action for part, clip in clips.items()}
        keyed = pose.keyed_paths(rig, actions.action_of(rig))
        paths = sorted(keyed.union(*(pose.keyed_paths(rig, each) for each in by_part.values())))
        self._columns: dict[str, slice] = {}
        unkeyed: list[float] = []
        for path in paths:
            value = pose.AT_REST[_name(path)] if path in keyed else actions.value_at(rig, path)[:]
            self._columns[path] = slice(len(unkeyed), len(unkeyed) + len(value))
            unkeyed += value
        tables = {
            part: self._table(rig, by_part.get(part), clip, unkeyed)
            for part, clip in clip_set.clips.items()
        }
        for own in self._of_kind("rotation_quaternion"):
            # A rotation has two quaternions, and only those on one side blend.
            lead = tables["walk"][:1, own]
            for table in tables.values():
                table[:, own] = rotations.continuous(np.vstack([lead, unit(table[:, own])]))[1:]
        self._clip_set = clip_set.of_poses(tables)
        self.width = len(unkeyed)

    def _of_kind(self, name: str) -> list[slice]:
        return [own for path, own in self._columns.items() if _name(path) == name]

    def _table(
        self, rig: Object, action: Action | None, clip: PoseClip, unkeyed: list[float]
    ) -> Floats:
        table = np.tile(np.array(unkeyed, float), (len(clip.poses), 1))
        if action and action.slots:
            first, last = np.interp(clip.window, (0, 1), action.frame_range[:])
            times = np.linspace(first, last, len(table)).tolist()
            for curve in actions.all_curves(action, actions.slot_for(action, rig)):
                if (own := self._columns.get(curve.data_path)) and actions.plays(curve):
                    table[:, own][:, curve.array_index] = list(map(curve.evaluate, times))
        return table

    def channels(self, rig: Object, playing: Playing) -> list[actions.Channel]:
        """The keys for a rig like the one that was read. `playing` has an entry for each frame."""
        values = self._clip_set.posed(playing)
        for own in self._of_kind("rotation_quaternion"):
            values[:, own] = unit(values[:, own])
        return [
            actions.channel(
                actions.value_at(rig, path.rpartition(".")[0]), _name(path), values[:, own]
            )
            for path, own in self._columns.items()
            if actions.has_path(rig, path)
        ]
