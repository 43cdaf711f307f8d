"""Chooses the clips to export, whether each loops, and which are the idle and the one-shot."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import bpy
from bpy.types import Action, Object, Scene

from ...bridge.data import actions
from ...errors import SakugaError
from ...messages import counted
from ...properties import ActionSettings
from ...properties.web import WebClipSettings, WebSettings
from ...solvers.frames import FrameRange
from ...solvers.rig import names
from ..core import frame_ranges
from ..core.runner import Report
from ..results import action_stack
from . import loop_detection

TIMELINE = "Timeline"
_GREETINGS = ("wave", "hello", "greet", "cheer", "bow", "挨拶")
"""Earlier ones are preferred."""
_MISHAPS = ("death", "die", "dead", "hit", "hurt", "fall", "死")


@dataclass(frozen=True)
class ClipSelection:
    name: str
    action: Action | None
    """None for the scene's timeline."""
    frame_range: FrameRange
    loops: bool

    @property
    def times(self) -> list[float]:
        """The frames to sample. They are whole, but for a last frame that lies between two."""
        first, last = (
            self.action.frame_range
            if self.action
            else (self.frame_range.start, self.frame_range.end)
        )
        return self.frame_range.all.clip(first, last).tolist()


@dataclass(frozen=True)
class Playlist:
    clips: list[ClipSelection]
    idle: int | None
    one_shot: int | None


@dataclass(frozen=True)
class ClipOptions:
    """The clips that the caller names. For what is not named, the stored settings decide."""

    clips: Sequence[str]
    loop: Sequence[str]
    once: Sequence[str]
    idle: str
    one_shot: str
    timeline: bool


def offered(rig: Object) -> list[Action]:
    """The rig's clips, without the intermediate results in its stack, or another rig's inputs."""

    def inputs(obj: Object) -> set[Action]:
        return {ActionSettings.stored(result).source for result in action_stack.of(obj)}

    held = {actions.action_of(rig), *(strip.action for strip in actions.strips(rig))}
    foreign = set().union(*map(inputs, bpy.data.objects)) - inputs(rig)
    passed_over = foreign.union(action_stack.of(rig)) - held
    return [action for action in actions.clips_of(rig) if action not in passed_over]


def choose(scene: Scene, rig: Object, options: ClipOptions) -> Playlist:
    own = sorted(_with_keys(offered(rig)), key=lambda action: _in_order(action.name))
    marks = [(name, "LOOP") for name in (*options.loop, options.idle) if name]
    marks += [(name, "ONCE") for name in (*options.once, options.one_shot) if name]
    playbacks: dict[Action, str] = {}
    for name, playback in marks:
        if playbacks.setdefault(_named(rig, own, name), playback) != playback:
            raise SakugaError("'{}' cannot both loop and play once: choose one", name)
    ticked = (action for action in own if WebClipSettings.of(action).export)
    listed = [_named(rig, own, name) for name in options.clips] or ticked
    candidates = list(dict.fromkeys([*listed, *playbacks]))
    if own and not candidates and not options.timeline:
        raise SakugaError("No clip of '{}' is chosen: tick one in the Web Page panel", rig.name)

    settings = WebSettings.of(rig)

    def part(name: str, stored: Action | None, playback: str) -> int | None:
        """The number of the idle clip or the one-shot, unless an argument says otherwise."""
        action = _named(rig, own, name) if name else stored
        fits = (
            action and action in candidates and playbacks.setdefault(action, playback) == playback
        )
        return candidates.index(action) if action and fits else None

    idle = part(options.idle, settings.idle, "LOOP")
    one_shot = part(options.one_shot, settings.one_shot, "ONCE")
    clips = [_clip(scene, action, playbacks.get(action)) for action in candidates]
    if options.timeline or not candidates:
        clips.append(ClipSelection(TIMELINE, None, frame_ranges.whole(scene), True))
    return _playlist(clips, idle, one_shot)


def _playlist(clips: list[ClipSelection], idle: int | None, one_shot: int | None) -> Playlist:
    """Choose the idle and the one-shot by their names, where they are not given."""

    def plainness(number: int) -> tuple[bool, bool, int]:
        clip = clips[number]
        says_idle = names.says(clip.name, loop_detection.IDLE)
        return not says_idle, len(clip.frame_range) == 1, len(names.words(clip.name)) * says_idle

    def unsuitability(number: int) -> tuple[bool, ...]:
        name = clips[number].name
        return names.says(name, _MISHAPS), *(not names.says(name, (each,)) for each in _GREETINGS)

    if idle is None:
        loops_at = (number for number, clip in enumerate(clips) if clip.loops)
        idle = min(loops_at, key=plainness, default=None)
    if one_shot is None:
        shots_at = (number for number, clip in enumerate(clips) if not clip.loops)
        one_shot = min(shots_at, key=unsuitability, default=None)
    return Playlist(clips, idle, one_shot)


def tick_all(rig: Object, export: bool) -> Report:
    editable = [action for action in offered(rig) if action.is_editable]
    for settings in [WebClipSettings.of(action) for action in editable]:
        settings.export = export
    return Report("Chose {}" if export else "Left out {}", counted(len(editable), "clip"))


def _with_keys(candidates: list[Action]) -> list[Action]:
    return [action for action in candidates if any(actions.all_curves(action))]


def _in_order(name: str) -> list[Any]:
    """A sort key with which "Take 2" comes before "Take 10"."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())]


def _named(rig: Object, own: list[Action], name: str) -> Action:
    """One of the rig's clips, or another rig's action that moves its bones too."""
    fitting = (each for each in bpy.data.actions if each.name == name)
    found = next((each for each in fitting if each in own or actions.moves_bones(each, rig)), None)
    if found is None:
        raise SakugaError("'{}' has no clip named '{}': choose one of its actions", rig.name, name)
    return found


def _clip(scene: Scene, action: Action, playback: str | None) -> ClipSelection:
    playback = playback or WebClipSettings.of(action).playback
    # Importers leave ends such as 24.000002.
    first, last = (round(end, 3) for end in action.frame_range)
    frame_range = _frame_range(scene, floor(first), ceil(last))
    return ClipSelection(action.name, action, frame_range, loop_detection.is_loop(action, playback))


def _frame_range(scene: Scene, start: int, end: int) -> FrameRange:
    return frame_ranges.of(scene, start, end, frame_ranges.step(scene))
