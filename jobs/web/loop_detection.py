"""Guesses whether an action is meant to repeat."""

from typing import Any

from bpy.types import Action

from ...bridge.data import actions
from ...solvers.rig import names

IDLE = ("idle", "idling", "breathe", "breathing", "survey", "待機")
_LOOP = ("loop", "looped", "cycle", "ループ", *IDLE)
_ONCE = (
    *("attack", "kick", "punch", "slash", "stab", "shoot", "throw", "reload", "hit", "hurt"),
    *("block", "dodge", "roll", "jump", "land", "death", "die", "start", "stop", "enter", "exit"),
    *("wave", "cheer", "bow", "yes", "no", "interact", "use", "pick", "spellcast", "thumbs"),
    *("攻撃", "キック", "パンチ", "ジャンプ"),
)
_GAITS = (
    *("walk", "walking", "run", "running", "jog", "jogging", "sprint", "march", "gallop", "trot"),
    *("swim", "swimming", "fly", "flying", "flap", "glide", "dance", "dancing"),
    *("歩", "走", "飛", "泳"),
)
SAME_VALUE = 0.02


def is_loop(action: Any, playback: str) -> bool:
    """As `playback` says. If that is `AUTO`: by its name, or else by whether it ends as it starts.

    An attack also ends as it starts, which is why the name comes first.
    """
    if playback != "AUTO":
        return playback == "LOOP"
    is_a_pose = action.frame_range[0] == action.frame_range[1]
    if (
        is_a_pose
        or (action.use_frame_range and action.use_cyclic)
        or names.says(action.name, _LOOP)
    ):
        return True
    if names.says(action.name, _ONCE):
        return False
    return names.says(action.name, _GAITS) or actions.has_cycles(action) or _is_closed(action)


def _is_closed(action: Action) -> bool:
    first, last = action.frame_range
    for curve in actions.all_curves(action):
        start, end = curve.evaluate(first), curve.evaluate(last)
        if curve.data_path.endswith("quaternion"):  # Its negative is the same rotation.
            start, end = abs(start), abs(end)
        if abs(end - start) > SAME_VALUE:
            return False
    return True
