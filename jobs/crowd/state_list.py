"""Edits a crowd's lists of states and rules."""

from collections.abc import Mapping, Sequence
from typing import Any

import bpy
from bpy.types import Object

from ...bridge.data import objects
from ...errors import SakugaError
from ...properties.common import add_item
from ...properties.crowd import CrowdSettings
from ...properties.crowd_states import STATE_NAMES
from ..core.runner import Report

Values = Mapping[str, Any]
"""Settings by name. That of a list is a sequence of its items' values."""


def set_values(group: Any, values: Values) -> None:
    """Set the group's settings. Its lists are replaced."""
    for name, value in values.items():
        if group.bl_rna.properties[name].type == "COLLECTION":
            getattr(group, name).clear()
            for item in value:
                set_values(getattr(group, name).add(), item)
        else:
            setattr(group, name, value)


def values_of(group: Any, names: Sequence[str] = ()) -> Values:
    """Those of the group's settings, or all, for `set_values`."""

    def value(name: str) -> Any:
        own, known = getattr(group, name), group.bl_rna.properties[name]
        if known.type == "COLLECTION":
            return [values_of(item) for item in own]
        return own[:] if getattr(known, "is_array", False) else own

    every = [name for name in group.bl_rna.properties.keys() if name != "rna_type"]
    return {name: value(name) for name in names or every}


def plain(settings: Any) -> Values:
    """The states that a crowd starts with: it goes its way, and plays a clip on the trigger."""
    movement = "STEER" if settings.mode == "AIR" else "STAND"
    response = {"chance": settings.trigger_share, "delay": settings.trigger_spread}
    return {
        "has_states": True,
        "states": [{"name": "Go"}, {"name": "One-shot", "playback": "ONCE", "movement": movement}],
        "rules": [
            {"source": "Go", "destination": "One-shot", "condition": "TRIGGER", **response},
            {"source": "One-shot", "destination": "Go", "condition": "END"},
        ],
    }


def _editable(crowd: Object) -> Any:
    objects.check_local(crowd)
    return CrowdSettings.of(crowd)


def _active_state(crowd: Object) -> Any:
    settings = _editable(crowd)
    if not 0 <= settings.active_state < len(settings.states):
        raise SakugaError("'{}' has no such state: pick one in its list", crowd.name)
    return settings.states[settings.active_state]


def add_state(crowd: Object, name: str) -> Report:
    settings = _editable(crowd)
    state = add_item(settings.states, name or "State")
    settings.active_state = len(settings.states) - 1
    return Report("Added '{}'", state.name)


def remove_state(crowd: Object) -> Report:
    """Remove the active state, and the rules that name it."""
    settings, name = _editable(crowd), _active_state(crowd).name
    if len(settings.states) == 1:
        raise SakugaError("'{}' needs a state: add another first", crowd.name)
    for index, rule in reversed(list(enumerate(settings.rules))):
        if name in (
            getattr(rule, each) for each in STATE_NAMES[: 2 + (rule.condition == "NEIGHBOUR")]
        ):
            settings.rules.remove(index)
    settings.states.remove(settings.active_state)
    _keep_in_range(settings)
    return Report("Removed '{}'", name)


def add_rule(crowd: Object) -> Report:
    """Add a rule from the active state to the next."""
    settings, source = _editable(crowd), _active_state(crowd).name
    following = settings.states[(settings.active_state + 1) % len(settings.states)].name
    values = {"source": source, "destination": following, "neighbour": following}
    set_values(settings.rules.add(), values)
    settings.active_rule = len(settings.rules) - 1
    return Report("Added a rule from '{}'", source)


def remove_rule(crowd: Object) -> Report:
    settings = _editable(crowd)
    if not 0 <= settings.active_rule < len(settings.rules):
        raise SakugaError("'{}' has no such rule: pick one in its list", crowd.name)
    settings.rules.remove(settings.active_rule)
    _keep_in_range(settings)
    return Report("Removed the rule")


def _keep_in_range(settings: Any) -> None:
    settings.active_state = max(min(settings.active_state, len(settings.states) - 1), 0)
    settings.active_rule = max(min(settings.active_rule, len(settings.rules) - 1), 0)


def move(crowd: Object, kind: str, step: int) -> Report:
    """Move the active "state" or "rule" along its list."""
    settings = _editable(crowd)
    listed, index = getattr(settings, f"{kind}s"), getattr(settings, f"active_{kind}")
    if not (0 <= index < len(listed) and 0 <= index + step < len(listed)):
        raise SakugaError("It cannot move any farther: pick another in the list")
    listed.move(index, index + step)
    setattr(settings, f"active_{kind}", index + step)
    crowd.update_tag()
    return Report("Moved it to place {}", index + step + 1)


def add_clip(crowd: Object, name: str) -> Report:
    """Give the active state the named action, or an empty place for one."""
    state = _active_state(crowd)
    action = bpy.data.actions.get(name)
    if name and action is None:
        raise SakugaError("There is no action named '{}': choose another clip", name)
    state.clips.add().action = action
    return Report("Added a clip to '{}'", state.name)


def remove_clip(crowd: Object, index: int) -> Report:
    state = _active_state(crowd)
    if not -len(state.clips) <= index < len(state.clips):
        raise SakugaError("The state '{}' has no such clip: choose another", state.name)
    state.clips.remove(index % len(state.clips))
    crowd.update_tag()
    return Report("Removed a clip from '{}'", state.name)
