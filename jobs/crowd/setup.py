"""Adds crowds, and changes who is in them and where they start."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Collection, Context, Object, Scene

from ... import properties
from ...bridge import meshes, objects, pose
from ...errors import SakugaError, check_size
from ...solvers.arrays import Floats
from ...solvers.boids import placement
from ...solvers.boids.gait import body_size
from ...solvers.progress import Task, finish
from .. import shots
from ..results import ActionResult
from ..runner import Job, Report, counted
from . import character, clips
from .character import Character
from .instances import Instances
from .layout import MOST_AGENTS

MOST_MEMBERS = 2_000


@dataclass(frozen=True)
class Request:
    character: str
    count: int
    mode: str
    location: Sequence[float]
    size: Sequence[float]
    """All zero for a box with room to flock in."""
    goal: str
    seed: int
    arrangement: str
    surface: str
    density: str
    terrain: str
    obstacles: str


def add(context: Context, request: Request) -> Job:
    if not request.character:
        raise SakugaError("A crowd needs a character: select a mesh or an armature")
    scene, flies = context.scene, request.mode == "AIR"
    model = _model(scene, request.character)
    names = {name: getattr(request, name) for name in ("goal", "terrain", "surface")}
    named = {role: objects.named(name, role) for role, name in names.items() if name}
    obstacles = _collection(request.obstacles) if request.obstacles else None
    check_size("The crowd", request.count, MOST_AGENTS, "agents", "lower the count")
    pose.finite("Location", [*request.location, *request.size])
    read = yield from _read(scene, model, request.mode)

    crowd = objects.add(context, f"{model.name} Crowd", meshes.new("Crowd", np.zeros((0, 3))))
    with _undone_on_error(lambda: objects.remove(crowd)):
        crowd.location = request.location
        context.view_layer.update()
        settings = _start(crowd, request.mode, [read.figure(flies)], read)
        _enrol(settings, model, read.actions)
        for name, value in {**named, "obstacles": obstacles}.items():
            setattr(settings, name, value)
        settings.count, settings.seed, settings.density = (
            request.count,
            request.seed,
            request.density,
        )
        settings.arrangement = (
            "SURFACE" if request.surface or request.density else request.arrangement
        )
        size: Floats = np.array(request.size) * (1, 1, flies)
        roomy = placement.roomy_size(request.count, 2 * settings.radius, flies)
        in_rows = settings.arrangement == "ROWS"
        settings.size = settings.bounds = size if size.any() else roomy * (0.45 if in_rows else 1)
        if in_rows:  # They are to march off, and to keep their ranks.
            settings.use_bounds = False
            settings.wander = settings.cohesion = settings.separation = settings.speed_variety = 0
        _stand(scene, crowd, True, (read,))
    objects.select_only(context, crowd)
    return Report(f"Added {counted(request.count, 'agent')}: bake the crowd to set them going")


def from_selected(context: Context, mode: str, goal_name: str) -> Job:
    scene, flies = context.scene, mode == "AIR"
    goal = objects.named(goal_name, "goal") if goal_name else None
    members = _figures(context, goal)
    if not members:
        raise SakugaError("Nothing is selected that could be an agent: select some objects")
    _check_members(members, len(members))
    places = np.array([pose.world_matrix(member)[:3, 3] for member in members])
    rigs = [each for each in members if each.type == "ARMATURE" and objects.pose_bones(each)]
    read = (yield from _read(scene, rigs[0], mode)) if rigs else None
    shapes = [character.extent(scene, member) for member in members[:20]]
    if read and len(rigs) == len(members) and character.has_faces(scene, read.obj):
        # At rest, a rig's arms may be spread. The tallest sets the room that all keep.
        heights = [np.ptp(points[:, 2]) for points in shapes]
        shapes = [read.figure(flies) * (max(heights) / heights[0] if heights[0] else 1)]

    crowd = objects.add(context, "Crowd", None)
    crowd.location = (places.min(0) + places.max(0)) / 2
    settings = _start(crowd, mode, shapes, read)
    crowd.empty_display_type, crowd.empty_display_size = "SPHERE", settings.height
    roomy = placement.roomy_size(len(members), 2 * settings.radius, flies)
    settings.goal, settings.bounds = goal, np.ptp(places, axis=0) + roomy
    for member in members:
        _enrol(settings, member, clips.choose(member, mode))
    objects.select_only(context, crowd)
    return Report(f"Made a crowd of {counted(len(members), 'object')}: bake it to key their travel")


def scatter(scene: Scene, crowd: Object, new_seed: bool) -> Report:
    settings = properties.of(crowd).crowd
    seed = settings.seed
    with _undone_on_error(lambda: setattr(settings, "seed", seed)):
        settings.seed += new_seed
        _stand(scene, crowd, True)
    return Report(f"Scattered {counted(settings.count, 'agent')}")


def add_characters(context: Context, crowd: Object, name: str) -> Report:
    """The named object, or else the selected ones."""
    scene, settings = context.scene, properties.of(crowd).crowd
    objects.check_editable(crowd)
    chosen = [_whole(objects.named(name, "character"))] if name else _figures(context, crowd)
    new = [obj for obj in chosen if obj not in [role.object for role in settings.cast]]
    if not new:
        raise SakugaError(
            f"There is no new character for '{crowd.name}': select one, and then the crowd too"
        )
    count, radius, flies = len(settings.cast), settings.radius, settings.mode == "AIR"
    if crowd.type != "MESH":
        _check_members(new, count + len(new))

    def undo() -> None:
        settings.radius = radius
        while len(settings.cast) > count:
            settings.cast.remove(count)

    with _undone_on_error(undo):
        for obj in new:
            _enrol(settings, obj, clips.choose(obj, settings.mode))
        if crowd.type == "MESH":
            for obj in new:
                character.check_visible(scene, obj)
            cast = tuple(
                finish(Instances(scene, crowd).character(role))
                for role in settings.cast
                if role.object
            )
            shapes = (each.figure(flies) for each in cast[-len(new) :])
            settings.radius = max(radius, *(body_size(each, flies)[0] for each in shapes))
            _stand(scene, crowd, False, cast)
    settings.active_role = count
    return Report(f"Added {counted(len(new), 'character')}")


def remove_character(scene: Scene, crowd: Object, index: int) -> Report:
    settings = properties.of(crowd).crowd
    objects.check_editable(crowd)
    if not 0 <= index < len(settings.cast):
        raise SakugaError(f"'{crowd.name}' has no such character: pick one in its list")
    if len(settings.cast) == 1:
        raise SakugaError(f"'{crowd.name}' needs a character: add another first")
    role = settings.cast[index]
    obj, kept = role.object, {name: getattr(role, name) for name in _ROLE}
    if obj and crowd.type != "MESH":
        ActionResult(obj, clips.JOB).clear()

    def undo() -> None:
        _enrol(settings, obj, kept)
        settings.cast.move(len(settings.cast) - 1, index)

    with _undone_on_error(undo):
        settings.cast.remove(index)
        if crowd.type == "MESH" and all(role.object for role in settings.cast):
            _stand(scene, crowd, False)
    settings.active_role = min(index, len(settings.cast) - 1)
    return Report(f"Removed '{obj.name}'" if obj else "Removed the character")


_ROLE = ("share", "idle", "walk", "run", "one_shot", "facing")


@contextmanager
def _undone_on_error(undo: Callable[[], None]) -> Iterator[None]:
    """Whether the agents fit can only be told from the changed settings."""
    try:
        yield
    except SakugaError:
        undo()
        raise


def _stand(scene: Scene, crowd: Object, anew: bool, known: tuple[Character, ...] = ()) -> None:
    """In one go, since the file is half changed until it is done."""
    instances, shot = Instances(scene, crowd), shots.of(scene, scene.frame_start, scene.frame_start)
    instances.check(shot, anew)
    finish(instances.prepare(shot, known))
    instances.stand()


def _whole(obj: Object) -> Object:
    return objects.skinned_to(obj) or obj


def _model(scene: Scene, name: str) -> Object:
    model = _whole(objects.named(name, "character"))
    character.check_visible(scene, model)
    return model


def _collection(name: str) -> Collection:
    found = bpy.data.collections.get(name)
    if found is None:
        raise SakugaError(f"There is no collection named '{name}': choose other obstacles")
    return found


def _figures(context: Context, but: Object | None) -> list[Object]:
    """The selection, where a character counts once for all that it carries."""
    chosen = {_whole(obj) for obj in context.selected_objects} - {but}
    chosen = {obj for obj in chosen if not properties.is_generated(obj)}

    def is_carried(obj: Object) -> bool:
        return obj.parent is not None and (obj.parent in chosen or is_carried(obj.parent))

    return sorted((obj for obj in chosen if not is_carried(obj)), key=lambda obj: obj.name)


def _check_members(members: Sequence[Object], count: int) -> None:
    check_size("The crowd", count, MOST_MEMBERS, "objects", "use Add Crowd for instances")
    for member in members:
        objects.check_editable(member)


def _read(scene: Scene, obj: Object, mode: str) -> Task[Character]:
    actions: dict[str, Action] = {
        part: each for part, each in clips.choose(obj, mode).items() if each
    }
    return character.sample(scene, obj, actions, "AUTO", mode == "AIR")


def _enrol(settings: Any, obj: Object, values: Mapping[str, Any]) -> None:
    role = settings.cast.add()
    role.object = obj
    for name, value in values.items():
        setattr(role, name, value)


def _start(crowd: Object, mode: str, shapes: Sequence[Floats], read: Character | None) -> Any:
    """The new crowd's settings, in proportion to the points of its characters."""
    settings, flies = properties.stamp(crowd).crowd, mode == "AIR"
    radius, longest = np.median([body_size(points, flies) for points in shapes], axis=0)
    _, depth, height = np.median([np.ptp(points, axis=0) for points in shapes], axis=0)
    settings.is_crowd, settings.mode = True, mode
    settings.radius, settings.height = radius, max(height, radius)
    settings.perception = radius * (10 if flies else 7)
    settings.lane, settings.threat_range, settings.hero_room = 8 * radius, 20 * radius, 4 * radius
    settings.lean = flies or depth > 1.2 * height  # People stay upright on a hill; a fox does not.
    settings.speed = longest * (3 if flies else 0.75)
    if read:
        runs = read.actions.get("run") == clips.playing_now(read.obj)
        loops = read.repertoire.loops
        settings.speed = loops["run" if runs and "run" in loops else "walk"].speed or settings.speed
    return settings
