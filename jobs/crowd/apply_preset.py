"""Gives crowds a preset: finds their clips and speeds, and shows them in their first state."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Action, Context, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, objects
from ...bridge.scene import camera, world_geometry
from ...errors import SakugaError
from ...messages import Message, counted, joined
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import tiers
from ...solvers.crowd.flow_field import Trail
from ...solvers.math.arrays import Floats, Y, inverted, transformed
from ...solvers.progress import Task
from ..core import frame_ranges
from ..core.runner import Job, Report
from . import bake, character_list, character_poses, clip_names, clips, presets, state_list
from .character_poses import Sampled
from .crowd_space import CrowdSpace
from .instanced_agents import InstancedAgents
from .presets import PRESETS, Situation
from .state_list import Values
from .surroundings import present

_HURRY = 1.8
"""The least by which running is faster than walking."""
_MISSING = {
    "attack": Message("attack"),
    "hit": Message("hit"),
    "fall": Message("death"),
    "idle": Message("idle"),
    "cheer": Message("cheer"),
    "sit": Message("sit"),
    "sit_cheer": Message("sit cheer"),
}
"""What to name a clip, for each use."""


class Options(NamedTuple):
    preset: str
    target: str
    seated: bool
    wave: bool


def apply(context: Context, crowds: Sequence[Object], options: Options) -> Job:
    scene, preset = context.scene, PRESETS[options.preset]
    for crowd in crowds:
        objects.check_local(crowd)
        if CrowdSettings.of(crowd).mode == "AIR" and not preset.is_for_fliers:
            raise SakugaError(
                "'{}' flies, and that preset is for walkers: choose another", crowd.name
            )
        bake.of(scene, crowd).check_cast()
    others = (obj for obj in bake.armies(scene) if obj not in crowds)
    taken = {CrowdSettings.of(obj).side for obj in others}
    if options.preset == "BATTLE" and len(crowds) < 2 and not taken:
        raise SakugaError("A battle needs two crowds: select '{}' and its enemy", crowds[0].name)

    changes: dict[Object, Values] = {}
    known: Sampled = {}
    warnings: dict[Message, None] = {}
    for side, crowd in enumerate(crowds, max(taken, default=0) + 1):
        found, missing = _clips(scene, crowd, options)
        speeds = yield from _speeds(scene, crowd, known)
        situation = yield from _situation(context, crowd, options, found, speeds, side)
        changes[crowd] = {**presets.RESET, **preset.values(situation)}
        warnings |= dict.fromkeys(missing)
    _write(scene, changes, known)
    text = Message("Set up {}: bake to set them going", counted(len(crowds), "crowd"))
    return Report(text).with_warnings(*list(warnings)[:3])


def selected_target(context: Context) -> Object | None:
    """The one object that is selected besides the crowds."""
    others = [obj for obj in context.selected_objects if not bake.is_crowd(obj)]
    return others[0] if len(others) == 1 else None


def _target(context: Context, crowd: Object, options: Options) -> Object | None:
    """The named object, or else what the crowd already has for the purpose."""
    scene = context.scene
    if options.preset in ("BATTLE", "PLAIN"):
        return None
    if options.target:
        target: Object | None = objects.named(options.target, "target")
    elif options.preset == "AUDIENCE":
        target = present(crowd, "goal") or camera.chosen(scene, scene.frame_start)
    elif options.preset == "PANIC":
        target = present(crowd, "threat")
    else:
        return present(crowd, "leader") or present(crowd, "goal")
    if target is None or not objects.in_a_scene(target):
        raise SakugaError("That preset needs a target: name an object of the scene")
    members = () if crowd.type == "MESH" else CrowdSettings.of(crowd).cast
    if target == crowd or any(role.object == target for role in members):
        raise SakugaError("'{}' is part of the crowd itself: choose another target", target.name)
    return target


def _roles(crowd: Object) -> list[Any]:
    return [role for role in CrowdSettings.of(crowd).cast if role.object]


def _clips(
    scene: Scene, crowd: Object, options: Options
) -> tuple[dict[str, list[Values]], list[Message]]:
    """The entries for each use, and a message for each character that lacks some."""
    needed, fps = presets.uses(options.preset, options.seated), frame_ranges.whole(scene).fps
    uses = (*needed, *PRESETS[options.preset].optional)
    found: dict[Object, dict[str, list[Action]]] = {}
    alike: dict[Any, dict[str, list[Action]]] = {}
    for role in _roles(crowd):
        obj = role.object
        # Copies of one rig have the same clips, which are slow to list.
        held = [clips.playing_now(obj), *(strip.action for strip in actions.strips(obj))]
        kind = (*held, *(bone.name for bone in objects.pose_bones(obj)))
        if kind not in alike:
            alike[kind] = clip_names.find(obj, uses, fps)
        own = found.setdefault(obj, dict(alike[kind]))
        if "idle" in own and role.idle and role.idle not in own["idle"]:
            own["idle"] = [*own["idle"], role.idle]

    entries: dict[str, list[Values]] = {}
    for use in uses:
        first, *rest = (own[use] for own in found.values())
        if all(each == first for each in rest):
            entries[use] = [{"action": action} for action in first]
        else:
            entries[use] = [
                {"action": action, "character": obj}
                for obj, own in found.items()
                for action in own[use]
            ]
    missing = [
        Message("'{}' has no clip with a name like: {}", obj.name, joined(lacking))
        for obj, own in found.items()
        if (lacking := [_MISSING[use] for use in needed if not own[use]])
    ]
    return entries, missing


def _situation(
    context: Context,
    crowd: Object,
    options: Options,
    found: dict[str, list[Values]],
    speeds: tuple[float, float],
    side: int,
) -> Task[Situation]:
    scene, settings = context.scene, CrowdSettings.of(crowd)
    frames = frame_ranges.whole(scene)
    to_own, target = inverted(CrowdSpace.of(crowd).upright), _target(context, crowd, options)
    places = yield from bake.of(scene, crowd).places(
        frame_ranges.of(scene, frames.start, frames.start)
    )
    track: Floats = np.zeros((1, 3))
    way = -Y
    if target and target.type == "CURVE" and options.preset == "MARCH":
        lines, is_closed = yield from world_geometry.polylines(scene, target, [frames.start])
        trail = Trail.through(transformed(to_own, lines[0]), is_closed)
        way = trail.at(trail.nearest(np.zeros((3, 1))), 3)[1][:, 0]
    elif target:
        some = frames.frames[:: len(frames) // 50 + 1]
        matrices = yield from pose.sample_objects(scene, [target], some)
        track = transformed(to_own, matrices[:, 0, :3, 3])
        way = track[0]
    walking, running = speeds
    is_placed = crowd.type != "MESH" or InstancedAgents(scene, crowd).has_edited_places
    ground = present(crowd, "surface") or present(crowd, "terrain")
    has_steps = False
    if options.seated and ground and not is_placed:
        has_steps = bool(
            tiers.risers(world_geometry.triangles(scene, [ground], frames.start)).any()
        )
    return Situation(
        settings,
        found,
        walking,
        running / (settings.speed or walking),
        side,
        transformed(to_own, places[0]),
        target,
        track,
        way,
        is_placed,
        has_steps,
        options.seated,
        options.wave,
    )


def _speeds(scene: Scene, crowd: Object, known: Sampled) -> Task[tuple[float, float]]:
    """The speeds at which the crowd's first character walks and runs."""
    settings, role = CrowdSettings.of(crowd), _roles(crowd)[0]
    walking = running = 0.0
    if role.object.type == "ARMATURE" and objects.pose_bones(role.object):
        flies = settings.mode == "AIR"
        given = scene, role.object, clips.gait_of(role), role.facing, flies
        is_shown = crowd.type == "MESH"
        read = yield from (
            character_poses.to_show(*given, known) if is_shown else character_poses.sample(*given)
        )
        loops, scale = (
            read.clip_set.loops,
            1 if crowd.type == "MESH" else CrowdSpace.of(crowd).scale,
        )
        walking, running = (
            loops.get(name, loops["walk"]).speed / scale for name in ("walk", "run")
        )
    walking = walking or settings.speed or 0.75 * settings.height
    return walking, max(running, _HURRY * walking)


def _write(scene: Scene, changes: dict[Object, Values], known: Sampled) -> None:
    before = {
        crowd: state_list.values_of(CrowdSettings.of(crowd), list(values))
        for crowd, values in changes.items()
    }

    def put(by_crowd: dict[Object, Values]) -> None:
        for crowd, values in by_crowd.items():
            state_list.set_values(CrowdSettings.stamp(crowd), values)

    with character_list.undone_on_error(lambda: put(before)):
        put(changes)
        character_list.show_at_start(
            scene, [each for each in changes if each.type == "MESH"], False, known
        )
