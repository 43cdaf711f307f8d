"""Gives a Key copies of a rig's NLA strips, so that a face stays in time with the body."""

from collections.abc import Callable, Sequence
from math import ceil
from typing import Any, NamedTuple

from bpy.types import Action, Key, Object

from ..data import buffers

TRACK, _STASH = "Sakuga Expressions", "Sakuga Stash"
_TIMING = ("action_frame_end", "action_frame_start", "scale", "repeat", "frame_start_ui")
_MIXING = ("blend_type", "blend_in", "blend_out", "use_reverse")


class StripCopy(NamedTuple):
    original: Any
    slot: str
    extrapolation: str


Tracks = list[list[StripCopy]]


def wanted(rig: Object, slot_in: Callable[[Action | None], str]) -> Tracks:
    """The rig's playing strips, by track, whose actions have a slot by `slot_in`."""
    animation: Any = rig.animation_data
    tracks = list(animation.nla_tracks) if animation and animation.use_nla else []
    found = []
    for track in [each for each in tracks if each.is_solo] or [
        each for each in tracks if not each.mute
    ]:
        strips = [each for each in track.strips if not each.mute]
        slots = [slot_in(each.action) for each in strips]
        # A face must not be held through a strip that has none.
        copies = [
            StripCopy(strip, slot, strip.extrapolation if all(slots) else "NOTHING")
            for strip, slot in zip(strips, slots, strict=True)
            if slot
        ]
        found += [copies] if copies else []
    return found


def choose_slot(strip: Any) -> None:
    """Finish a new strip, which Blender leaves without a slot if its action has several."""
    strip.action_slot = next(iter(strip.action_suitable_slots), None)
    if (strip.action_frame_start, strip.action_frame_end) == (0, 1):
        strip.action_frame_end, strip.action_frame_start = reversed(strip.action.frame_range)


def fingerprint(tracks: Tracks) -> str:
    """A hash of all that `add` copies."""
    return buffers.fingerprint(
        (number, strip.action.name, *rest, *(getattr(strip, each) for each in _TIMING + _MIXING))
        for number, track in enumerate(tracks)
        for strip, *rest in track
    )


def add(key: Any, tracks: Tracks) -> None:
    for copies in tracks:
        track = key.animation_data.nla_tracks.new()
        track.name = TRACK
        for original, slot, extrapolation in copies:
            strip = track.strips.new(original.name, ceil(original.frame_start), original.action)
            strip.action_slot, strip.use_sync_length = original.action.slots[slot], False
            for name in _TIMING + _MIXING:
                setattr(strip, name, getattr(original, name))
            strip.extrapolation = extrapolation


def has_any(key: Key) -> bool:
    return bool(_copies(key))


def remove(key: Any) -> None:
    for track in _copies(key):
        key.animation_data.nla_tracks.remove(track)


def stashed(rig: Object) -> list[Action | None]:
    """The clips of the rig's muted tracks."""
    tracks = rig.animation_data.nla_tracks if rig.animation_data else ()
    return [strip.action for track in tracks if track.mute for strip in track.strips]


def set_stash(
    key: Any, clips: Sequence[Action | None], slot_in: Callable[[Action | None], str]
) -> None:
    """Have just those clips stashed on the Key, so that the glTF exporter finds their faces."""
    slots = {clip: slot for clip in clips if clip and (slot := slot_in(clip))}
    copies = _copies(key, _STASH)
    present = [(each.action, each.action_slot) for track in copies for each in track.strips]
    if present == [(clip, clip.slots[slot]) for clip, slot in slots.items()]:
        return
    for track in copies:
        key.animation_data.nla_tracks.remove(track)
    for clip, slot in slots.items():
        track = key.animation_data_create().nla_tracks.new()
        strip = track.strips.new(clip.name, ceil(clip.frame_range[0]), clip)
        track.name, track.mute, strip.action_slot = _STASH, True, clip.slots[slot]
    clear_if_unused(key)


def clear_if_unused(key: Any) -> None:
    animation = key.animation_data
    if not (animation.action or animation.nla_tracks or animation.drivers):
        key.animation_data_clear()


def _copies(key: Any, name: str = TRACK) -> list[Any]:
    tracks = key.animation_data.nla_tracks if key.animation_data else ()
    return [each for each in tracks if each.name.startswith(name)]
