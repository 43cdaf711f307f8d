"""Edits a crowd's list of characters, which for a crowd of objects are its agents."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from bpy.types import Context, Object, Scene

from ... import properties
from ...bridge.data import objects, timeline
from ...errors import SakugaError, check_size
from ...messages import Message, counted
from ...properties.crowd import CrowdSettings
from ...solvers.crowd import simulation
from ...solvers.crowd.pose_clips import body_size
from ...solvers.progress import finish
from ..core import frame_ranges
from ..core.runner import Report
from ..results.action_result import ActionResult
from . import clips, instanced_agents
from .character_poses import Sampled
from .instanced_agents import InstancedAgents

MAX_MEMBERS = 2_000
_ROLE = ("share", "idle", "walk", "run", "one_shot", "facing")


def add_characters(context: Context, crowd: Object, name: str) -> Report:
    """Add the named object or, with no name, the selected ones."""
    scene, settings = context.scene, CrowdSettings.of(crowd)
    objects.check_local(crowd)
    chosen = (
        [character_of(objects.named(name, "character"))]
        if name
        else selected_characters(context, crowd)
    )
    # Instances can be of one character twice, with other clips.
    members = [] if crowd.type == "MESH" else [role.object for role in settings.cast]
    new = [obj for obj in chosen if obj not in members]
    if not new:
        raise SakugaError(
            "There is no new character for '{}': select one, and then the crowd too", crowd.name
        )
    count, radius = len(settings.cast), settings.radius
    if crowd.type != "MESH":
        check_members(new, count + len(new))

    def undo() -> None:
        settings.radius = radius
        while len(settings.cast) > count:
            settings.cast.remove(count)

    with undone_on_error(undo):
        for obj in new:
            add_entry(settings, obj, clips.choose(obj, settings.mode))
        if crowd.type == "MESH":
            _make_room(scene, crowd, count)
    settings.active_role = count
    return Report("Added {}", counted(len(new), "character"))


def _make_room(scene: Scene, crowd: Object, first_new: int) -> None:
    """Raise the crowd's Body Radius to fit its new characters, and show them."""
    settings = CrowdSettings.of(crowd)
    known: Sampled = {}
    settings.radius = max(settings.radius, *_radii(scene, crowd, known)[first_new:])
    show_at_start(scene, [crowd], False, known)


def _radii(scene: Scene, crowd: Object, known: Sampled) -> list[float]:
    """The radius of each of the crowd's characters, as it is modelled."""
    settings, instances = CrowdSettings.of(crowd), InstancedAgents(scene, crowd)
    instances.check_cast()
    read = (finish(instances.character(role, known)) for role in settings.cast)
    flies = settings.mode == "AIR"
    return [body_size(each.figure(flies), flies)[0] for each in read]


def remove_character(scene: Scene, crowd: Object, index: int) -> Report:
    settings = CrowdSettings.of(crowd)
    objects.check_local(crowd)
    if not 0 <= index < len(settings.cast):
        raise SakugaError("'{}' has no such character: pick one in its list", crowd.name)
    if len(settings.cast) == 1:
        raise SakugaError("'{}' needs a character: add another first", crowd.name)
    role = settings.cast[index]
    obj, kept = role.object, {name: getattr(role, name) for name in _ROLE}
    if obj and crowd.type != "MESH":
        ActionResult(obj, clips.JOB).clear()

    radius = settings.radius
    known: Sampled = {}
    if crowd.type == "MESH":
        with suppress(SakugaError):  # A character that cannot be read must still be removable.
            radii = _radii(scene, crowd, known)
            # Body Radius is the largest character's, and the others are to keep their own.
            settings.radius *= max(radii[:index] + radii[index + 1 :]) / max(radii)

    def undo() -> None:
        settings.radius = radius
        add_entry(settings, obj, kept)
        settings.cast.move(len(settings.cast) - 1, index)

    with undone_on_error(undo):
        settings.cast.remove(index)
        if crowd.type == "MESH" and all(role.object for role in settings.cast):
            show_at_start(scene, [crowd], False, known)
    settings.active_role = min(index, len(settings.cast) - 1)
    return Report(Message("Removed '{}'", obj.name) if obj else "Removed the character")


@contextmanager
def undone_on_error(undo: Callable[[], None]) -> Iterator[None]:
    """Calls `undo` if the block raises. Whether agents fit is known only after the change."""
    try:
        yield
    except SakugaError:
        undo()
        raise


def show_at_start(scene: Scene, crowds: Sequence[Object], anew: bool, known: Sampled) -> None:
    """Place and show the agents without a bake. It does not yield, as the file is half changed."""
    frame_range = frame_ranges.of(scene, timeline.start(scene), timeline.start(scene))
    instanced = [InstancedAgents(scene, crowd) for crowd in crowds]
    for each in instanced:
        each.check(frame_range, anew)
    flocks = [finish(each.prepare(frame_range, known)) for each in instanced]
    paths = finish(simulation.simulate(flocks, 1, frame_range.fps))
    finish(instanced_agents.pose(scene, instanced, paths))
    for each, own in zip(instanced, paths, strict=True):
        each.stand(own)


def character_of(obj: Object) -> Object:
    """The armature that the object is skinned to, or else the object."""
    return objects.skinned_to(obj) or obj


def selected_characters(context: Context, but: Object | None) -> list[Object]:
    """The selected objects but `but`. A character and its children count as one."""
    chosen = {character_of(obj) for obj in context.selected_objects} - {but}
    chosen = {obj for obj in chosen if not properties.is_generated(obj)}

    def is_carried(obj: Object) -> bool:
        return obj.parent is not None and (obj.parent in chosen or is_carried(obj.parent))

    return sorted((obj for obj in chosen if not is_carried(obj)), key=lambda obj: obj.name)


def check_members(members: Sequence[Object], count: int) -> None:
    check_size("The crowd", count, MAX_MEMBERS, "objects", "use Add Crowd for instances")
    for member in members:
        objects.check_editable(member)


def add_entry(settings: Any, obj: Object, values: Mapping[str, Any]) -> None:
    role = settings.cast.add()
    role.object = obj
    for name, value in values.items():
        setattr(role, name, value)
