"""Reads a source's motion, from an armature or a file, at the scene's frame rate."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import ceil, floor
from pathlib import Path

import bpy
import numpy as np
from bpy.types import Action, Context, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, objects
from ...bridge.scene import importing
from ...errors import SakugaError
from ...messages import Message, joined_clauses
from ...properties.retarget import RetargetSettings
from ...solvers.humanoid.mapping import Roles
from ...solvers.math.arrays import Floats, Z, inverted, unit
from ...solvers.progress import Progress, Task, finish
from ...solvers.retarget import estimate_pose, reference_pose, source_origin
from ...solvers.retarget.contacts.skin_surface import Skin
from ...solvers.retarget.role_motion import RoleMotion
from ...solvers.rig.skeleton import Skeleton, nearest_axis
from ..core import frame_ranges
from ..expressions import source_face
from ..results.action_record import is_baked_for
from ..results.action_result import Seen
from ..rig import humanoid, skins, sway_layers
from ..rig.rig_adapter import RigAdapter
from . import role_files


@dataclass(frozen=True)
class SourceClip:
    """One clip of the source, sampled on every frame from `start`."""

    name: str
    owner: str
    """The name of the armature, or the path of the file, that it is from."""
    skeleton: Skeleton
    roles: Roles
    pose: Floats
    """(frames, bones, 4, 4), in the source's armature space, with its object's own motion included.
    """
    start: int
    is_playing: bool
    repeats: bool
    source: Object | None
    """With `action`, what it was read from; None for a clip of a file."""
    action: Action | None
    read_skin: Callable[[], Skin | None]
    warning: Message | None = None
    """What is wrong with its file."""
    morphs: Mapping[str, Floats] = field(default_factory=dict)
    """The (frames,) weights of each of the source's morphs, shape keys or VRM expressions."""
    gaze: Floats | None = None
    """(frames, 2): the eyes' yaw to her left and pitch up against the head, in radians."""
    moves_body: bool = True
    """False for a file of expressions alone, whose `pose` is at rest and is not to be keyed."""


def source_for(context: Context, rig: Object, name: str | None) -> Object:
    """The source armature for `rig`: the one named, if a name is given.

    Otherwise it is the only other selected armature, the stored one, or the only other animated
    one.
    """
    if name:
        found = objects.named(name, "source")
    else:
        stored = RetargetSettings.of(rig).source
        selected = {objects.rig_chosen_by(each) for each in context.selected_objects}
        moving = {each for each in context.scene.objects if each.pose and actions.action_of(each)}
        kept = {stored} if stored and objects.in_a_scene(stored) else set()
        options = (each - {rig, None} for each in (selected, kept, moving))
        found = next((each.pop() for each in options if len(each) == 1), None)  # type: ignore[assignment]
        if found is None:
            raise SakugaError("Choose a Source: the armature whose motion '{}' is to get", rig.name)
    source = objects.rig_chosen_by(found)
    if source is None:
        raise SakugaError("'{}' is no armature: choose another source", found.name)
    if source == rig:
        raise SakugaError("'{}' cannot be its own source: choose another armature", rig.name)
    return source


def chosen(source: Object, rig: Object, name: str | None, every: bool) -> Sequence[Action | None]:
    """The actions to retarget: `every` one, the named one, or the stored one.

    None stands for whatever the source plays now, NLA strips included.
    """
    settings = RetargetSettings.of(rig)
    if every:
        own = (each for each in actions.clips_of(source) if not _is_for(each, rig, source))
        if found := [action for action in own if actions.moves_bones(action, source)]:
            return sorted(found, key=lambda action: action.name)
        raise _no_motion(source.name)
    if name is None:
        return [settings.action if settings.source in (source, None) else None]
    if name and name not in bpy.data.actions:
        raise SakugaError("There is no action named '{}': choose another clip", name)
    return [bpy.data.actions[name] if name else None]


def read(
    scene: Scene,
    source: Object,
    wanted: Sequence[Action | None],
    fps: float,
    seen: Seen | None = None,
) -> Task[list[SourceClip]]:
    """A clip for each action in `wanted`. `fps` is the source's rate, or 0 for the scene's."""
    body, clips = RigAdapter.of(source), []
    roles = humanoid.roles(source, body.skeleton)
    read_skin = cache(partial(skins.of, scene, body))
    for action in wanted:
        points = None if seen is None else seen.setdefault(action or actions.action_of(source), {})
        clips.append((yield from _read(scene, body, roles, action, fps, points, read_skin)))
        yield Progress(Message("Reading clips"), len(clips), len(wanted))
    return clips


def from_files(context: Context, paths: Sequence[Path]) -> Task[list[SourceClip]]:
    """The clips of all the files. A camera's motion among them is left out, with a warning."""
    for path in paths:
        importing.check(path, role_files.READERS)
    clips: list[SourceClip] = []
    left_out = []
    for number, path in enumerate(paths):
        yield Progress(Message("Reading {}", path.name), number, len(paths))
        if path.suffix.lower() not in role_files.READERS:
            clips += _from_file(context, path)
        elif motion := role_files.read(path):
            clips.append((yield from _from_roles(context.scene, motion, path)))
        else:
            left_out.append(Message("'{}' is a camera motion, and was left out", path.name))
    if left_out and not clips:
        raise SakugaError(
            "'{}' is a camera motion, with no keys for a character: choose the dance's file",
            paths[0].name,
        )
    if left_out:
        clips[0] = replace(clips[0], warning=joined_clauses([clips[0].warning, *left_out]))
    return clips


def _from_roles(scene: Scene, motion: RoleMotion, path: Path) -> Task[SourceClip]:
    skin = motion.skin(motion) if motion.skin else None
    posed, morphs, gaze = yield from role_files.sampled(motion, frame_ranges.fps(scene), path.name)
    return SourceClip(
        path.stem,
        str(path.resolve()),
        motion.skeleton,
        motion.roles,
        posed,
        role_files.FIRST_FRAME,
        is_playing=True,
        repeats=False,
        source=None,
        action=None,
        read_skin=lambda: skin,
        morphs=morphs,
        gaze=gaze,
        moves_body=motion.body is not None,
    )


def _from_file(context: Context, path: Path) -> Iterator[SourceClip]:
    with importing.imported(context, path) as (blocks, fps):
        rigs = importing.rigs_in(blocks, path)
        libraries = {
            rig: [each for each in actions.clips_of(rig) if each in blocks] for rig in rigs
        }
        source = max(rigs, key=lambda rig: (bool(libraries[rig]), len(objects.pose_bones(rig))))
        if not libraries[source]:
            raise _no_motion(path.name)
        clips = finish(read(context.scene, source, libraries[source], fps))
        clips[0].read_skin()  # While the meshes are there.
    clips = [replace(clip, warning=importing.warning(path)) for clip in clips]
    for clip in clips:
        name = path.stem if len(clips) == 1 else re.sub(r".*\||\.\d{3}$", "", clip.name)
        # Unity's clips have their T-pose on the frame before the file's time zero.
        early = importing.FORMATS[path.suffix.lower()].first_frame - clip.start == 1
        skip = ceil(frame_ranges.of(context.scene, 0, 0).fps / fps - 1e-3) * early
        skip = min(skip, len(clip.pose) - 1) or int(estimate_pose.opens_with_reference(clip.pose))
        clip = _without_first(clip, skip)
        yield replace(clip, name=name, owner=str(path.resolve()), source=None, action=None)


def _without_first(clip: SourceClip, frames: int) -> SourceClip:
    return replace(
        clip,
        start=clip.start + frames,
        pose=clip.pose[frames:],
        morphs={name: weights[frames:] for name, weights in clip.morphs.items()},
        gaze=None if clip.gaze is None else clip.gaze[frames:],
    )


def _is_for(action: Action, rig: Object, source: Object) -> bool:
    """Whether the action belongs to the character, even if it fits the source's bones too."""
    is_named = [slot.name_display for slot in action.slots] == [rig.name]
    return is_baked_for(action, rig) or (is_named and action != actions.action_of(source))


def _no_motion(name: str) -> SakugaError:
    return SakugaError("'{}' has no animation: choose a source that moves", name)


def _read(
    scene: Scene,
    body: RigAdapter,
    roles: Roles,
    action: Action | None,
    fps: float,
    seen: actions.Points | None,
    read_skin: Callable[[], Skin | None],
) -> Task[SourceClip]:
    source, playing = body.rig, actions.action_of(body.rig)
    first, last = _extent(source, action)
    speed = fps / frame_ranges.of(scene, 0, 0).fps if fps else 1
    start = floor(first + 1e-3)
    frames = frame_ranges.of(scene, 0, ceil((last - start) / speed - 1e-3)).all

    def prepare(temp_copy: Object) -> None:
        sway_layers.leave_out(temp_copy)
        if action:
            pose.play_alone(temp_copy, action, actions.slot_for(action, source))

    pose.check_posable(source)
    times = np.minimum(start + frames * speed, last).tolist()
    motion = body.motion((yield from pose.sample(scene, source, times, prepare, seen=seen)))
    posed = pose.finite(source.name, motion.pose)
    place = motion.world[0]
    if np.ptp(motion.world, axis=0).any():
        place = source_origin.of(motion.world, body.skeleton)
        posed = (inverted(place) @ motion.world)[:, None] @ posed
    skeleton = replace(body.skeleton, up=nearest_axis(unit(place[:3, :3].T) @ Z))
    if not reference_pose.has_legs(roles):
        roles = _roles_in_motion(source, skeleton, posed) or roles
    clip, roles = action or playing, reference_pose.believed(skeleton, roles)
    morphs, gaze = yield from source_face.read(scene, source, roles, action, times, motion)
    name, repeats = (clip or source).name, bool(clip and actions.has_cycles(clip))
    return SourceClip(
        name,
        source.name,
        skeleton,
        roles,
        posed,
        start,
        clip == playing,
        repeats,
        source,
        clip,
        read_skin,
        morphs=morphs,
        gaze=gaze,
    )


def _extent(source: Object, action: Action | None) -> tuple[float, float]:
    """The first and last frame of the action, or of all that the source plays."""
    if action and not actions.moves_bones(action, source):
        raise SakugaError(
            "'{}' moves no bone of '{}': choose another clip", action.name, source.name
        )
    if action:
        return action.frame_range[0], action.frame_range[1]
    if ranges := actions.ranges_played(source):
        return min(first for first, _ in ranges), max(last for _, last in ranges)
    if actions.clips_of(source) and source.animation_data:
        raise SakugaError("'{}' plays no animation: choose a Clip, or All Actions", source.name)
    raise _no_motion(source.name)


def _roles_in_motion(source: Object, skeleton: Skeleton, posed: Floats) -> Roles:
    """Find the roles by shape in a few frames of the clip, if the rest pose shows no body."""
    frames = posed[np.unique(np.linspace(0, len(posed) - 1, 6, dtype=int))]
    found = (humanoid.roles(source, replace(skeleton, rest=each)) for each in frames)
    return max(filter(reference_pose.has_legs, found), key=len, default={})
