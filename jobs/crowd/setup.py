"""Adds a crowd of instances or of existing objects, with settings that suit its characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Collection, Context, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import meshes, objects, timeline
from ...bridge.scene import camera
from ...errors import SakugaError, check_size
from ...messages import counted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import placement
from ...solvers.crowd.pose_clips import body_size
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Y, Z
from ...solvers.progress import Task
from ..core.runner import Job, Report
from . import character_list, character_poses, clips, state_list
from .character_poses import CrowdCharacter
from .layout import MAX_AGENTS
from .member_sizes import member_sizes


@dataclass(frozen=True)
class CrowdOptions:
    character: str
    count: int
    mode: str
    location: Sequence[float]
    size: Sequence[float]
    """The box to start in. All zero means one with room to flock in."""
    goal: str
    seed: int
    arrangement: str
    surface: str
    density: str
    terrain: str
    obstacles: str
    behind: bool
    """Place the crowd beyond the character, as seen from the camera, and not at `location`."""


def add(context: Context, options: CrowdOptions) -> Job:
    if not options.character:
        raise SakugaError("A crowd needs a character: select a mesh or an armature")
    scene, flies = context.scene, options.mode == "AIR"
    model = _model(scene, options.character)
    names = {name: getattr(options, name) for name in ("goal", "terrain", "surface")}
    named = {role: objects.named(name, role) for role, name in names.items() if name}
    obstacles = _collection(options.obstacles) if options.obstacles else None
    check_size("The crowd", options.count, MAX_AGENTS, "agents", "lower the count")
    pose.finite("Location", [*options.location, *options.size])
    chosen, known = clips.choose(model, options.mode), character_poses.Sampled()
    read = yield from character_poses.to_show(
        scene, model, clips.gait(chosen), "AUTO", flies, known
    )
    path = (yield from _path(scene, model)) if options.behind else None

    crowd = objects.add(context, f"{model.name} Crowd", meshes.new("Crowd", np.zeros((0, 3))))
    with character_list.undone_on_error(lambda: objects.remove(crowd)):
        crowd.location = options.location
        context.view_layer.update()
        settings = _start(crowd, options.mode, read.figure(flies), read)
        character_list.add_entry(settings, model, chosen)
        for name, value in {**named, "obstacles": obstacles}.items():
            setattr(settings, name, value)
        _arrange(settings, options)
        if path is not None:
            _put_behind(scene, crowd, path)
            context.view_layer.update()
        character_list.show_at_start(scene, [crowd], True, known)
    objects.select_only(context, crowd)
    return Report("Added {}: bake the crowd to set them going", counted(options.count, "agent"))


def _arrange(settings: Any, options: CrowdOptions) -> None:
    for name in ("count", "seed", "density", "arrangement"):
        setattr(settings, name, getattr(options, name))
    if (options.surface or options.density) and options.arrangement != "TIERS":
        settings.arrangement = "SURFACE"
    flies, in_rows = options.mode == "AIR", settings.arrangement == "ROWS"
    size: Floats = np.array(options.size) * (1, 1, flies)
    roomy = placement.roomy_size(options.count, 2 * settings.radius, flies)
    settings.size = settings.bounds = size if size.any() else roomy * (0.45 if in_rows else 1)
    if in_rows:  # They are to march off, and to keep their ranks.
        settings.use_bounds = False
        settings.wander = settings.cohesion = settings.separation = settings.speed_variety = 0


def _path(scene: Scene, model: Object) -> Task[Floats]:
    """Points that the character passes through, level with its origin."""
    ends = timeline.start(scene), timeline.end(scene)
    frames = np.unique(np.linspace(*ends, 16, dtype=int)).tolist()
    if not objects.pose_bones(model):
        return (yield from pose.sample_objects(scene, [model], frames))[:, 0, :3, 3]
    motion = yield from pose.sample(scene, model, frames)
    deforming = np.flatnonzero(motion.skeleton.deforms | ~motion.skeleton.deforms.any())
    joints = pose.finite(model.name, motion.to_world(deforming))[..., :3, 3].reshape(-1, 3)
    return joints * (1, 1, 0) + motion.world[0, 2, 3] * Z


def _put_behind(scene: Scene, crowd: Object, path: Floats) -> None:
    """Place the crowd in a wide, shallow box beyond the path, across the camera's view."""
    settings = CrowdSettings.of(crowd)
    lens = camera.chosen(scene, scene.frame_start)
    ahead = -pose.reference_matrix(lens)[:3, 2] if lens else Y
    yaw = float(np.arctan2(-ahead[0], ahead[1]))
    away, middle = rotations.about(Z, yaw) @ Y, path.mean(0)
    settings.size = settings.bounds = np.array(settings.size) * (1, 0.35, 1)
    clear = ((path - middle) @ away).max() + 2 * settings.height + settings.size[1] / 2
    crowd.location, crowd.rotation_euler = middle + clear * away, (0, 0, yaw)


def from_selected(context: Context, mode: str, goal_name: str) -> Job:
    scene, flies = context.scene, mode == "AIR"
    goal = objects.named(goal_name, "goal") if goal_name else None
    members = character_list.selected_characters(context, goal)
    if not members:
        raise SakugaError("Nothing is selected that could be an agent: select some objects")
    character_list.check_members(members, len(members))
    places = np.array([pose.reference_matrix(member)[:3, 3] for member in members])
    rigs = [each for each in members if each.type == "ARMATURE" and objects.pose_bones(each)]
    read = (yield from _read(scene, rigs[0], mode)) if rigs else None
    sizes = member_sizes(scene, members, flies)
    shape = character_poses.extent(scene, members[np.abs(sizes - 1).argmin()])
    if read and len(rigs) == len(members) and character_poses.has_faces(scene, read.obj):
        shape = read.figure(flies) / sizes[0]  # At rest, a rig's arms may be spread.

    crowd = objects.add(context, "Crowd", None)
    crowd.location = (places.min(0) + places.max(0)) / 2
    settings = _start(crowd, mode, shape, read)
    settings.height *= sizes.max()  # The tallest must pass under what any does.
    crowd.empty_display_type, crowd.empty_display_size = "SPHERE", settings.height
    roomy = placement.roomy_size(len(members), 2 * settings.radius, flies)
    settings.goal, settings.bounds = goal, np.ptp(places, axis=0) + roomy
    for member in members:
        character_list.add_entry(settings, member, clips.choose(member, mode))
    objects.select_only(context, crowd)
    return Report(
        "Made a crowd of {}: bake it to key their travel", counted(len(members), "object")
    )


def scatter(scene: Scene, crowd: Object, new_seed: bool) -> Report:
    settings = CrowdSettings.of(crowd)
    seed = settings.seed
    with character_list.undone_on_error(lambda: setattr(settings, "seed", seed)):
        settings.seed += new_seed
        character_list.show_at_start(scene, [crowd], True, {})
    return Report("Scattered {}", counted(settings.count, "agent"))


def _model(scene: Scene, name: str) -> Object:
    model = character_list.character_of(objects.named(name, "character"))
    character_poses.check_visible(scene, model)
    return model


def _collection(name: str) -> Collection:
    found = bpy.data.collections.get(name)
    if found is None:
        raise SakugaError("There is no collection named '{}': choose other obstacles", name)
    return found


def _read(scene: Scene, obj: Object, mode: str) -> Task[CrowdCharacter]:
    gait = clips.gait(clips.choose(obj, mode))
    return character_poses.sample(scene, obj, gait, "AUTO", mode == "AIR")


def _start(crowd: Object, mode: str, shape: Floats, read: CrowdCharacter | None) -> Any:
    """Make the object a crowd, with settings in proportion to a character's points `shape`."""
    settings, flies = CrowdSettings.stamp(crowd), mode == "AIR"
    radius, longest = body_size(shape, flies)
    width, depth, height = np.ptp(shape, axis=0)
    settings.is_crowd, settings.mode = True, mode
    state_list.set_values(settings, state_list.plain(settings))
    settings.radius, settings.height = radius, max(height, radius)
    settings.perception = radius * (10 if flies else 7)
    settings.lane, settings.threat_range, settings.hero_room = 8 * radius, 20 * radius, 4 * radius
    # Wings bank, and a fish hardly does. People stay upright on a hill, and a fox does not.
    settings.lean = (1 if width > 0.5 * depth else 0.3) if flies else depth > 1.2 * height
    settings.speed = longest * (3 if flies else 0.75)
    if read:
        runs = "run" in read.clips and read.clips["run"].action == clips.playing_now(read.obj)
        loops = read.clip_set.loops
        settings.speed = loops["run" if runs and "run" in loops else "walk"].speed or settings.speed
    return settings
