"""Hashes actions and NLA strips, and tells which properties are animated."""

from collections.abc import Mapping, Sequence
from typing import Any

from bpy.types import ID, Action, Object

from ...bridge.data import actions, shape_keys
from ...bridge.data.rna import RNAField
from ...bridge.user_edits import action_hash
from ...properties import ActionSettings
from .action_result import Seen
from .graph_hash import GraphHash

Covering = Mapping[Object, Sequence[Action]]
"""For each object that a bake keys, its stack from the top down to that bake's action.

The hash reads the action beneath those, since that was the bake's input.
"""

_STRIP = (
    *("frame_start", "frame_end", "action_frame_start", "action_frame_end", "scale", "repeat"),
    *("blend_type", "blend_in", "blend_out", "extrapolation", "use_reverse", "mute"),
)


class AnimationHash(GraphHash):
    def __init__(self, covering: Covering, seen: Seen | None = None) -> None:
        super().__init__()
        self._covering, self._seen = covering, {} if seen is None else seen
        self._paths: dict[ID, set[str]] = {}

    def action(self, action: Action | None, slot: str = "") -> None:
        """Hash the curves of the named slot, or of all slots."""
        if action:
            self.link(self._action, action, slot if len(action.slots) > 1 else "")

    def _action(self, action: Any, slot: str) -> None:
        is_alone = len(action.slots) - len(shape_keys.slots_of(action)) == 1
        seen = self._seen.get(action, {}) if is_alone else {}
        self.note(action.use_frame_range and action.frame_range[:])
        if (key := (action.session_uid, slot)) not in self._seen:
            self._seen[key] = [
                action_hash.playback(curve, seen.get((curve.data_path, curve.array_index)))
                for curve in actions.all_curves(action, slot)
            ]
        for parts in self._seen[key]:
            self.note(*parts)

    def _curve(self, curve: Any) -> None:
        self.note(*action_hash.playback(curve))

    def _input_action(self, block: Any) -> None:
        """Hash the action that the block plays, or else the one beneath its `Covering` results."""
        if results := self._covering.get(block):
            record = ActionSettings.stored(results[-1])
            self.action(record.source, record.slot)
        else:
            self.action(actions.action_of(block), actions.slot_of(block))

    def _strips(self, block: Any) -> None:
        animation, own = block.animation_data, self._covering.get(block, ())
        strips = [each for each in actions.strips(block, muted_too=False) if each.action not in own]
        if strips:
            self.note(animation.use_nla, animation.action_blend_type, animation.action_influence)
            self.note([track.is_solo for track in animation.nla_tracks])
        for strip in strips:
            self.note(*(getattr(strip, name) for name in _STRIP))
            self.note(strip.use_animated_influence, strip.use_animated_time)
            for curve in strip.fcurves:
                self._curve(curve)
            self.action(strip.action, strip.action_slot.identifier if strip.action_slot else "")

    def _keyed(self, owner: ID) -> set[str]:
        if owner not in self._paths:
            self._paths[owner] = {curve.data_path for curve in actions.animated(owner)}
        return self._paths[owner]

    def _is_keyed(self, field: RNAField) -> bool:
        keyed = self._keyed(field.holder.id_data)
        return bool(keyed) and field.path in keyed
