"""Makes a `Clip` of sampled poses: finds its cycle, its root, its stride and its contacts."""

from dataclasses import replace

import numpy as np

from ..cycles import find_cycle, stride
from ..math import rotations
from ..math.arrays import Floats, Z, inverted, length, turned, unit
from ..retarget import estimate_pose, root_motion
from . import stances, transforms
from .character import FORWARD, Character, heading_of
from .clip import Clip

_SEARCHED = 30
"""Seconds at the start of a capture in which its cycle is looked for."""
_FACES_FRONT = np.radians(15)
"""A clip whose hips or head start within this of the front was made to face the front."""
_AHEAD = np.radians(40)
"""Travel within this of the hips' heading is straight ahead, and any other is to a side or back."""
_TRAVELS = 0.2
"""Leg lengths a second. A slower cycle only drifts."""
_OFF_THE_FLOOR = 0.08
"""Leg lengths."""


def analysed(character: Character, name: str, pose: Floats, fps: float, frames: int) -> Clip:
    """The clip of body-space poses (frames, bones, 4, 4), to be played for `frames` frames.

    With 0 it is played once. Otherwise a capture is cut to its best cycle, if that travels or if
    the whole is too short.
    """
    pose = pose if len(pose) > 1 else pose.repeat(2, 0)
    skipped = int(estimate_pose.opens_with_reference(pose))
    pose, source_frames = pose[skipped:], np.arange(skipped, len(pose), dtype=float)
    whole = _rooted(character, name, pose, fps, source_frames)
    if period := _period(whole):
        cycle = _with_stride(character, _closed(character, _resampled(character, whole, period)))
        if frames or cycle.travels:
            return _with_contacts(character, cycle)
    elif frames and (window := _best_window(whole)):
        cut = _rooted(character, name, pose[window], fps, whole.source_frames[window], True)
        cycle = _with_stride(character, _closed(character, cut))
        is_typical = np.ptp(cut.points, axis=0).mean() > np.ptp(whole.points, axis=0).mean() / 2
        if (cycle.travels and (whole.travels or is_typical)) or (
            is_typical and frames > whole.last
        ):
            return _with_contacts(character, cycle)
    return _with_contacts(character, whole)


def _rooted(
    character: Character,
    name: str,
    pose: Floats,
    fps: float,
    source_frames: Floats,
    is_cut: bool = False,
) -> Clip:
    """The poses relative to a root that follows the pelvis, without the sway of each stride."""
    centre, turns, size = character.centre(pose), character.pelvis_turns(pose), character.size
    places = centre[0] + root_motion.ground_path(centre, size, fps)
    headings = root_motion.ground_turn(turns, centre, size, fps)
    facing = turned(rotations.about(Z, -headings), turned(turns, FORWARD))
    moves = turned(rotations.about(Z, -headings[:-1]), np.diff(places, axis=0))
    moved = moves.sum(0)
    is_ahead = abs(_wrapped(heading_of(moved) - heading_of(facing.mean(0)))) < _AHEAD
    is_far = length(moved) > max(size / 4 if is_cut else size, 0.7 * length(moves).sum())
    travels = is_ahead and is_far
    start = heading_of(moved) if travels else _first_heading(character, pose, facing)
    moves = turned(rotations.about(Z, -start), moves) + np.outer(np.diff(headings), Z)
    roots = transforms.on_the_floor(places, headings + start)
    return Clip(
        name,
        fps,
        size,
        character.rows(pose, roots),
        *_points(character, inverted(roots)[:, None] @ pose),
        contacts=np.zeros((len(pose), len(character.legs), 2), bool),
        odometer=np.vstack([np.zeros(3), moves.cumsum(0)]),
        course=FORWARD * travels,
        floor=0,
        is_cycle=False,
        source_frames=source_frames,
    )


def _wrapped(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi


def _first_heading(character: Character, pose: Floats, facing: Floats) -> float:
    """The way that she faces at first. In a fighting stance, only the head shows it."""
    head = character.turns(pose[:1], character.roles.get("head", character.hips))[0]
    ways = np.array([facing[0], facing.mean(0), turned(head, FORWARD)])
    is_lying = abs(facing[0, 2]) > root_motion.UPRIGHT
    faces_front = is_lying or np.abs(heading_of(ways)).min() < _FACES_FRONT
    return 0 if faces_front else float(heading_of(facing[0]))


def _points(character: Character, pose: Floats) -> tuple[Floats, Floats]:
    """A clip's `points` and `feet`, from its poses relative to the root."""
    feet = character.gait(pose, 1).points if character.legs else np.zeros((len(pose), 0, 2, 3))
    return pose[..., :3, 3][:, character.joints], feet


def _period(clip: Clip) -> float:
    """The frames after which the clip is back at its first pose, or 0 if it does not loop.

    That need not be its length: some loops leave out the repeated pose, and one that was made at
    another frame rate ends between two frames.
    """
    shapes = clip.points.reshape(len(clip.points), -1) / np.sqrt(clip.points.shape[1])
    gap, noise = length(shapes[-1] - shapes[0]), 0.004 * clip.size
    if clip.last < 4:
        return clip.last if gap < noise else 0
    before, after = shapes[-2] - shapes[-3], shapes[1] - shapes[0]
    step = (length(before) + length(after)) / 2
    if step < noise or before @ after <= 0:
        return clip.last if gap < 5 * noise else 0
    steps_left = (shapes[0] - shapes[-2]) @ unit(before + after) / step
    if gap < noise / 4:
        return clip.last - 1 + float(np.clip(steps_left, 0, 1) if steps_left < 0.75 else 1)
    return clip.last + int(steps_left > 1.5) if gap < 1.5 * step + noise else 0


def _resampled(character: Character, clip: Clip, period: float) -> Clip:
    """A loop on a whole number of even frames, from its first pose to that pose again."""
    if period == clip.last:
        return clip
    poses, odometer = clip.poses, clip.odometer
    if period > clip.last:
        poses = np.concatenate([poses, transforms.aligned(poses[:1], poses[0], poses[-1])])
        odometer = np.vstack([odometer, 2 * odometer[-1] - odometer[-2]])
    knots = np.append(np.arange(len(poses) - 1), period)
    times = np.interp(np.linspace(0, period, round(period) + 1), knots, np.arange(len(knots)))
    longer = replace(clip, poses=poses)
    poses, odometer = longer.at(poses, times), longer.at(odometer, times)
    return replace(
        clip, poses=poses, odometer=odometer, source_frames=times + clip.source_frames[0]
    )


def _best_window(clip: Clip) -> slice | None:
    points = clip.points[: round(_SEARCHED * clip.fps)]
    seconds = (len(points) - 1) / clip.fps
    found = find_cycle.best(points, seconds) if len(points) > 3 else None
    return found and slice(found[0], found[1] + 1)


def _closed(character: Character, clip: Clip) -> Clip:
    """The clip as a cycle. What differs between its ends is spread over all its frames."""
    poses = clip.poses
    seam = poses[-1] - transforms.aligned(poses[0], poses[0], poses[-1])
    poses = poses - np.multiply.outer(np.linspace(0, 1, len(poses)), seam)
    moved = clip.odometer[-1] * (1 - Z)
    travels = length(moved) > _TRAVELS * clip.size * clip.last / clip.fps
    course = clip.course if clip.travels else unit(moved) * travels
    return _posed(character, replace(clip, course=course, is_cycle=True), poses)


def _posed(character: Character, clip: Clip, poses: Floats) -> Clip:
    """The cycle with other poses. One that travels sways evenly about its root."""
    pose = character.pose(poses, np.eye(4))
    offset = character.centre(pose)[:-1].mean(0) * clip.travels
    poses = poses.copy()
    poses[:, character.carriers, transforms.LOCATION] -= offset
    points, feet = (each - offset for each in _points(character, pose))
    return replace(clip, poses=poses, points=points, feet=feet)


def _with_stride(character: Character, cycle: Clip) -> Clip:
    """A cycle that was made in place, with the travel that keeps its planted feet still."""
    if cycle.travels:
        return cycle
    points, course = cycle.points, FORWARD
    if character.legs:
        gait = character.gait(character.pose(cycle.poses, np.eye(4)), cycle.fps)
        if not gait.belt.any():
            return cycle
        soles = gait.points - gait.clearance[..., None] * Z
        points = np.hstack([soles.reshape(len(points), -1, 3), points[:, :1] + cycle.size * Z])
        course = -unit(gait.belt)
        course = FORWARD if abs(heading_of(course)) < _FACES_FRONT else course
    distance, surge = stride.root_motion(turned(rotations.about(Z, -heading_of(course)), points))
    if not distance:
        return cycle
    poses = cycle.poses.copy()
    poses[:, character.carriers, transforms.LOCATION] -= np.outer(surge, course)[:, None]
    odometer = np.linspace(0, distance * course, len(poses))
    return _posed(character, replace(cycle, odometer=odometer, course=course), poses)


def _with_contacts(character: Character, clip: Clip) -> Clip:
    """The clip on a floor at zero, with its contacts. A cycle's are the middle one's of three laps.

    On a rig that stands on its origin, a clip that stays off that floor swims, flies or falls.
    """
    if not character.legs:
        return _lowered(character, clip, float(clip.points[..., 2].min()) * character.hangs)
    times = np.arange((3 if clip.is_cycle else 1) * clip.last + 1, dtype=float)
    roots = _roots(np.diff(clip.travel(times), axis=0))
    gait = character.gait(character.pose(clip.at(clip.poses, times), roots), clip.fps)
    has_own_floor = abs(gait.floor) > _OFF_THE_FLOOR * clip.size
    if has_own_floor and not (clip.travels or character.hangs):
        return clip
    contacts = stances.contacts(gait, clip.speed_at(clip.last / 2))
    contacts = contacts[clip.last * clip.is_cycle :][: clip.last + 1]
    return _lowered(character, replace(clip, contacts=contacts), gait.floor * has_own_floor)


def _lowered(character: Character, clip: Clip, floor: float) -> Clip:
    poses = clip.poses.copy()
    poses[:, character.carriers, transforms.LOCATION] -= floor * Z
    points, feet = clip.points - floor * Z, clip.feet - floor * Z
    return replace(clip, poses=poses, points=points, feet=feet, floor=floor)


def _roots(moves: Floats) -> Floats:
    headings = np.append(0, moves[:, 2].cumsum())
    steps = turned(rotations.about(Z, headings[:-1]), moves * (1 - Z))
    return transforms.on_the_floor(np.vstack([np.zeros(3), steps.cumsum(0)]), headings)
