"""Reads a crowd's states and rules into the solver's `Chart`."""

from collections.abc import Callable, Sequence
from dataclasses import fields, replace
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import objects
from ...bridge.scene import world_geometry
from ...errors import SakugaError, check_size
from ...messages import Message, joined, quoted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd.pose_clips import ClipSet
from ...solvers.crowd.states import clip_measures, volume
from ...solvers.crowd.states.chart import ANY, GAIT, Chart, State, StateClip, StateRule
from ...solvers.crowd.states.movements import MOVEMENTS
from ...solvers.math.arrays import Floats, Ints, inverted
from ...solvers.progress import Task
from . import character_poses, clips
from .environment import Environment
from .surroundings import Surroundings

MAX_STATES, MAX_RULES = 64, 128
_PHASES = np.arange(8) / 8


class Character(NamedTuple):
    """A character's entry in the crowd's list, and its sampled clips, if it has any."""

    role: Any
    clip_set: ClipSet | None = None
    anchor: Floats = np.zeros(3)


def check(crowd: Object) -> None:
    """Raise for a state or a rule that lacks something."""
    settings, name = CrowdSettings.of(crowd), quoted(crowd.name)
    check_size(name, len(settings.states), MAX_STATES, "states", "remove some")
    check_size(name, len(settings.rules), MAX_RULES, "rules", "remove some")
    if not settings.states:
        raise SakugaError("'{}' needs a state: add another first", crowd.name)
    for state in settings.states:
        where = Message("The state '{}' of {}", state.name, name)
        if settings.mode == "AIR" and not MOVEMENTS[state.movement].is_for_fliers:
            raise SakugaError("{} has a movement that is only for walkers: choose another", where)
        if state.needs_target:
            _check_object(crowd, state.target, where)
    for number, rule in enumerate(settings.rules, 1):
        where, read = Message("Rule {} of {}", number, name), rule.settings_read
        for named in (rule.source or rule.destination, rule.destination):
            if not (named and named in settings.states):
                raise SakugaError("{} names no state of its list: pick one", where)
        if "neighbour" in read and not rule.neighbour:
            raise SakugaError("{} names no state of its list: pick one", where)
        for each in {"target", "volume"}.intersection(read):
            _check_object(crowd, getattr(rule, each), where)


def _check_object(crowd: Object, obj: Object | None, where: Message) -> None:
    if obj is None or not objects.in_a_scene(obj):
        raise SakugaError("{} has no object, or one that has been deleted: pick one", where)
    members = () if crowd.type == "MESH" else CrowdSettings.of(crowd).cast
    if obj == crowd or any(role.object == obj for role in members):
        raise SakugaError(
            "{} has the crowd itself or one of its agents as its object: pick another", where
        )


def read(
    environment: Environment, characters: Sequence[Character], who: Ints, size: Floats
) -> Task[Chart]:
    """`who` is each agent's index into `characters`, and `size` its size against that one's."""
    settings, around = CrowdSettings.of(environment.crowd), environment.surroundings
    states, rules = [], []
    for state in settings.states:
        target = (yield from _track(around, state.target)) if state.needs_target else None
        values = {each.name: getattr(state, each.name) for each in fields(State)}
        states.append(replace(State(**values), target=target))
    for rule in settings.rules:
        own = yield from _rule(environment, rule)
        rules.append(own)
    triggers = np.flatnonzero(np.diff(environment.keyed["trigger"], prepend=0) > 0)
    chart = Chart(
        states,
        rules,
        [_clips(around.scene, each) for each in characters],
        who,
        size,
        triggers / environment.frame_range.fps,
        settings.side,
        settings.strength,
        settings.seed,
    )
    if len(triggers) and len(environment.frame_range) > 1:
        _check_one_shot(environment.crowd, chart)
    return chart


def _check_one_shot(crowd: Object, chart: Chart) -> None:
    triggered = {rule.destination for rule in chart.rules if rule.condition == "TRIGGER"}
    if triggered and all(
        chart.states[state].playback == "ONCE" and own[state][0].number == GAIT
        for state in triggered
        for own in chart.clips
    ):
        raise SakugaError("'{}' is triggered but has no one-shot: pick a clip for it", crowd.name)


def _track(around: Surroundings, obj: Object) -> Task[Floats]:
    matrices = yield from pose.sample_objects(around.scene, [obj], around.frame_range.frames)
    return around.relative(matrices[..., :3, 3])[:, 0]


def _rule(environment: Environment, rule: Any) -> Task[StateRule]:
    states, around = CrowdSettings.of(environment.crowd).states, environment.surroundings
    values = {each.name: getattr(rule, each.name) for each in fields(StateRule)}
    read = rule.settings_read
    values |= {
        "source": states.find(rule.source) if rule.source else ANY,
        "destination": states.find(rule.destination),
        "distance": rule.distance * environment.scale,
        "frame": rule.frame - environment.frame_range.start,
        "target": (yield from _track(around, rule.target)) if "target" in read else None,
        "volume": (yield from _volume(around, rule.volume)) if "volume" in read else None,
    }
    return StateRule(**values)


def _volume(around: Surroundings, obj: Object) -> Task[volume.Volume]:
    frames = around.frame_range
    matrices = (yield from pose.sample_objects(around.scene, [obj], frames.frames))[:, 0]
    if (np.abs(np.linalg.det(matrices)) < 1e-30).all():
        raise SakugaError("'{}' has a scale of zero: give the volume a size", obj.name)
    # A volume may be keyed to grow from nothing.
    matrices[:, :3, :3] += 1e-7 * np.abs(matrices[:, :3, :3]).max() * np.eye(3)
    to_own = inverted(matrices)
    largest = int(np.abs(np.linalg.det(matrices)).argmax())
    triangles = world_geometry.triangles(around.scene, [obj], frames.start + largest)
    carried = to_own if around.carrier is None else to_own @ around.carrier
    if len(triangles):
        return volume.Volume.of(
            triangles @ to_own[largest, :3, :3].T + to_own[largest, :3, 3], carried
        )
    return volume.Volume.about_origin(
        obj.empty_display_size, obj.empty_display_type == "SPHERE", carried
    )


def _clips(scene: Scene, character: Character) -> list[list[StateClip]]:
    role, clip_set, anchor = character
    if clip_set is None:
        points = (
            character_poses.extent(scene, role.object) - pose.reference_matrix(role.object)[:3, 3]
        )
        return [
            [_without_a_clip(each, lambda: points[None])]
            for each in CrowdSettings.of(role.id_data).states
        ]
    idle = clip_set.loops.get("idle", clip_set.walk)
    by_state = clips.by_state(role)
    measured = {
        clip: clip_measures.measured(number, clip_set.others[number], anchor)
        for number, clip in enumerate(clips.distinct(by_state))
    }
    states = CrowdSettings.of(role.id_data).states
    return [
        [measured[clip] for clip in own]
        or [_without_a_clip(state, lambda: idle.looped(_PHASES) - anchor)]
        for state, own in zip(states, by_state, strict=True)
    ]


def _without_a_clip(state: Any, idle: Callable[[], Floats]) -> StateClip:
    return clip_measures.tipped(idle()) if MOVEMENTS[state.movement].lies else StateClip()


def unplayed(crowd: Object, characters: Sequence[Character]) -> Message | None:
    """A warning about the first character that has none of a state's clips."""
    states = CrowdSettings.of(crowd).states
    for role, *_ in (each for each in characters if each.clip_set):
        both = zip(states, clips.by_state(role), strict=True)
        if lacking := [quoted(state.name) for state, own in both if state.clips and not own]:
            return Message("'{}' has no clip for {}", role.object.name, joined(lacking))
    return None
