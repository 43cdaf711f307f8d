"""Which clips go on the page, and the part that each plays there."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from math import ceil, floor
from typing import Any

import bpy
from bpy.types import Action, Object, Scene

from ... import properties
from ...bridge import keys
from ...bridge.web import looping
from ...errors import SakugaError
from ...solvers import names
from ...solvers.timing import Shot
from .. import shots
from ..results import action_stack
from ..runner import Report, counted

TIMELINE = "Timeline"
_GREETINGS = ("wave", "hello", "greet", "cheer", "bow", "挨拶")
_MISHAPS = ("death", "die", "dead", "hit", "hurt", "fall", "死")


@dataclass(frozen=True)
class Clip:
    name: str
    action: Action | None
    """None for the scene as it plays."""
    shot: Shot
    loops: bool

    @property
    def times(self) -> list[float]:
        """Whole frames, but for an end that lies between two."""
        first, last = self.action.frame_range if self.action else (self.shot.start, self.shot.end)
        return self.shot.all.clip(first, last).tolist()


@dataclass(frozen=True)
class Programme:
    clips: list[Clip]
    idle: int | None
    one_shot: int | None


@dataclass(frozen=True)
class Wish:
    """The clips that the caller names. The stored settings decide what is left out."""

    clips: Sequence[str]
    loop: Sequence[str]
    once: Sequence[str]
    idle: str
    one_shot: str
    timeline: bool


def offered(rig: Object) -> list[Action]:
    """The rig's clips, without the half-way results beneath its bake, or another rig's inputs."""

    def inputs(obj: Object) -> set[Action]:
        return {properties.stored(result).source for result in action_stack.of(obj)}

    held = {keys.action_of(rig), *(strip.action for strip in keys.strips(rig))}
    foreign = set().union(*map(inputs, bpy.data.objects)) - inputs(rig)
    passed_over = foreign.union(action_stack.of(rig)) - held
    return [action for action in keys.clips_of(rig) if action not in passed_over]


def choose(scene: Scene, rig: Object, wish: Wish) -> Programme:
    own = sorted(_with_keys(offered(rig)), key=lambda action: _in_order(action.name))
    marks = [(name, "LOOP") for name in (*wish.loop, wish.idle) if name]
    marks += [(name, "ONCE") for name in (*wish.once, wish.one_shot) if name]
    playbacks: dict[Action, str] = {}
    for name, playback in marks:
        if playbacks.setdefault(_named(rig, own, name), playback) != playback:
            raise SakugaError(f"'{name}' cannot both loop and play once: choose one")
    ticked = (action for action in own if properties.of(action).web.export)
    listed = [_named(rig, own, name) for name in wish.clips] or ticked
    actions = list(dict.fromkeys([*listed, *playbacks]))
    if own and not actions and not wish.timeline:
        raise SakugaError(f"No clip of '{rig.name}' is chosen: tick one in the Web Page panel")

    settings = properties.of(rig).web

    def part(name: str, stored: Action | None, playback: str) -> int | None:
        """The number of the idle clip or the one-shot, unless an argument says otherwise."""
        action = _named(rig, own, name) if name else stored
        fits = action and action in actions and playbacks.setdefault(action, playback) == playback
        return actions.index(action) if action and fits else None

    idle, one_shot = (
        part(wish.idle, settings.idle, "LOOP"),
        part(wish.one_shot, settings.one_shot, "ONCE"),
    )
    clips = [_clip(scene, action, playbacks.get(action)) for action in actions]
    if wish.timeline or not actions:
        clips.append(Clip(TIMELINE, None, shots.whole(scene), True))
    return _programme(clips, idle, one_shot)


def _programme(clips: list[Clip], idle: int | None, one_shot: int | None) -> Programme:
    """Fill the parts that are still open."""

    def plainness(number: int) -> tuple[bool, bool, int]:
        clip = clips[number]
        says_idle = names.says(clip.name, looping.IDLE)
        return not says_idle, len(clip.shot) == 1, len(names.words(clip.name)) * says_idle

    def rudeness(number: int) -> int:
        name = clips[number].name
        return names.says(name, _MISHAPS) - names.says(name, _GREETINGS)

    if idle is None:
        loops_at = (number for number, clip in enumerate(clips) if clip.loops)
        idle = min(loops_at, key=plainness, default=None)
    if one_shot is None:
        shots_at = (number for number, clip in enumerate(clips) if not clip.loops)
        one_shot = min(shots_at, key=rudeness, default=None)
    return Programme(clips, idle, one_shot)


def tick_all(rig: Object, export: bool) -> Report:
    editable = [action for action in offered(rig) if action.is_editable]
    for settings in [properties.of(action).web for action in editable]:
        settings.export = export
    return Report(f"{'Chose' if export else 'Left out'} {counted(len(editable), 'clip')}")


def _with_keys(actions: list[Action]) -> list[Action]:
    return [action for action in actions if any(keys.all_curves(action))]


def _in_order(name: str) -> list[Any]:
    """Take 2 comes before Take 10."""
    return [int(part) if part.isdecimal() else part for part in re.split(r"(\d+)", name.lower())]


def _named(rig: Object, own: list[Action], name: str) -> Action:
    """One of the rig's clips, or another rig's action that moves its bones too."""
    fitting = (each for each in bpy.data.actions if each.name == name)
    found = next((each for each in fitting if each in own or keys.moves_bones(each, rig)), None)
    if found is None:
        raise SakugaError(f"'{rig.name}' has no clip named '{name}': choose one of its actions")
    return found


def _clip(scene: Scene, action: Action, playback: str | None) -> Clip:
    playback = playback or properties.of(action).web.playback
    # Importers leave ends such as 24.000002.
    first, last = (round(end, 3) for end in action.frame_range)
    shot = _shot(scene, floor(first), ceil(last))
    return Clip(action.name, action, shot, looping.is_loop(action, playback))


def _shot(scene: Scene, start: int, end: int) -> Shot:
    return shots.of(scene, start, end, shots.step(scene))
