"""Makes a `Clip` of sampled poses: finds its cycle, its root, its stride and its contacts."""

from dataclasses import replace

import numpy as np

from ..cycles import find_cycle, stride
from ..math import filters, rotations
from ..math.arrays import Floats, Z, inverted, length, turned, unit
from ..retarget import estimate_pose
from . import roots, route, stances, transforms
from .character import FORWARD, Character, heading_of
from .clip import Clip
from .roots import Root

SEARCHED = 30
"""Seconds at the start of a capture in which its cycle is looked for."""
_TRAVELS = 0.2
"""Leg lengths a second. A slower cycle only drifts."""
_SWING = 0.2
"""Leg lengths by which a gait swings a foot at least."""
_ALIKE = 0.5
"""Leg lengths that a joint may be from its place in a cycle."""
_SURGING = 0.08
"""Seconds over which the changes of speed within a stride are smoothed."""
_SEAM = np.radians(15)
"""How far a bone may be turned between the ends of a loop."""
_OFF_THE_FLOOR = 0.1
"""Leg lengths."""


def analysed(character: Character, name: str, pose: Floats, fps: float, frames: int) -> Clip:
    """The clip of body-space poses (frames, bones, 4, 4), to be played for `frames` frames.

    With 0 it is played once. Otherwise a capture is cut to its best cycle, if that is a gait or if
    the whole is too short.
    """
    pose = pose if len(pose) > 1 else pose.repeat(2, 0)
    skipped = int(estimate_pose.opens_with_reference(pose))
    pose, numbers = pose[skipped:], np.arange(skipped, len(pose), dtype=float)
    whole = _rooted(character, name, pose, fps, numbers, roots.of_a_gait(character, pose, fps, 1))
    if period := _period(whole):
        cycle = _with_stride(character, _closed(character, _resampled(whole, period)))
        if frames or cycle.is_gait:
            return _on_its_floor(character, cycle)
    elif (whole.travels or frames) and (window := _best_window(whole)):
        root = roots.of_a_gait(character, pose[window], fps, 0.25)
        cut = _rooted(character, name, pose[window], fps, numbers[window], root)
        cycle = _with_stride(character, _closed(character, cut))
        is_typical = np.ptp(cut.points, axis=0).mean() > np.ptp(whole.points, axis=0).mean() / 2
        walks = cycle.is_gait and whole.last > 2 * cycle.last and _is_made_of(whole, cycle)
        repeats = (walks and whole.travels) or (is_typical and (walks or frames > whole.last))
        if frames and repeats:
            return _on_its_floor(character, cycle)
        if walks and whole.travels:
            return _on_its_floor(character, replace(whole, is_gait=True))
    root = roots.of_a_gesture(character, pose, fps)
    return _on_its_floor(character, _rooted(character, name, pose, fps, numbers, root))


def _is_made_of(whole: Clip, cycle: Clip) -> bool:
    """Whether most poses of the clip are in the cycle. A leap's may only happen to repeat."""
    some = whole.points[:: len(whole.points) // 200 + 1, None]
    apart = length(some - cycle.points).max(2).min(1)
    return bool(np.percentile(apart, 75) < _ALIKE * whole.size)


def _rooted(
    character: Character, name: str, pose: Floats, fps: float, source_frames: Floats, root: Root
) -> Clip:
    places, headings, travels = root
    moves = turned(rotations.about(Z, -headings[:-1]), np.diff(places, axis=0))
    moves[:, 2] = np.diff(headings)
    matrices = transforms.on_the_floor(places, headings)
    return Clip(
        name,
        fps,
        character.size,
        character.rows(pose, matrices),
        *_points(character, inverted(matrices)[:, None] @ pose),
        contacts=np.zeros((len(pose), len(character.legs), 2), bool),
        odometer=np.vstack([np.zeros(3), moves.cumsum(0)]),
        course=FORWARD * travels,
        source_frames=source_frames,
    )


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
    turns = transforms.angles(clip.poses[[-2, -1, 0, 1]]).max(1)
    if turns[1] > 3 * max(turns[0], turns[2]) + _SEAM:  # A turned head moves no joint.
        return 0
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


def _resampled(clip: Clip, period: float) -> Clip:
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
    points = clip.points[: round(SEARCHED * clip.fps)]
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
    cycle = _posed(character, replace(clip, course=course, is_cycle=True), poses)
    speeds = [cycle.speed_at(time) for time in range(cycle.last)]
    # A lunge that starts and ends standing also loops and travels.
    keeps_going = cycle.travels and np.percentile(speeds, 15) > 0.25 * np.mean(speeds)
    feet = cycle.feet[:, :, 0] if character.is_humanoid else cycle.points
    swing = np.ptp((feet - feet.mean(1, keepdims=True)) @ course, axis=0).max()
    return replace(cycle, is_gait=bool(keeps_going and swing > _SWING * clip.size))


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
    if character.is_humanoid:
        gait = character.gait(character.pose(cycle.poses, np.eye(4)), cycle.fps)
        if not gait.belt.any():
            return cycle
        soles = gait.points - gait.clearance[..., None] * Z
        points = np.hstack([soles.reshape(len(points), -1, 3), points[:, :1] + cycle.size * Z])
        course = -unit(gait.belt)
        course = FORWARD if abs(heading_of(course)) < roots.FACES_FRONT else course
    distance, surge = stride.root_motion(turned(rotations.about(Z, -heading_of(course)), points))
    if not distance:
        return cycle
    laps = np.tile(surge[:-1], 3)
    surge = filters.smoothed(laps, _SURGING * cycle.fps)[cycle.last :][: cycle.last + 1]
    poses = cycle.poses.copy()
    poses[:, character.carriers, transforms.LOCATION] -= np.outer(surge, course)[:, None]
    odometer = np.linspace(0, distance * course, len(poses))
    return _posed(character, replace(cycle, odometer=odometer, course=course, is_gait=True), poses)


def _on_its_floor(character: Character, clip: Clip) -> Clip:
    """The clip on a floor at zero, with its contacts. A cycle's are the middle one's of three laps.

    A clip's floor is that of the rest pose, or the origin. One that stays off both swims or falls.
    """
    if not character.legs:
        return _lowered(character, clip, float(clip.points[..., 2].min()) * character.hangs)
    times = np.arange((3 if clip.is_cycle else 1) * clip.last + 1, dtype=float)
    way = route.free(np.diff(clip.travel(times), axis=0, prepend=0), np.zeros(3))
    gait = character.gait(character.pose(clip.at(clip.poses, times), way.level_roots), clip.fps)
    floor = min((character.floor, 0), key=lambda each: abs(gait.floor - each))
    if abs(gait.floor - floor) > _OFF_THE_FLOOR * gait.size:
        if not (clip.travels or character.hangs):
            return _lowered(character, clip, character.floor)
        floor = gait.floor
    find = stances.contacts if character.is_humanoid else stances.of_paws
    contacts = find(gait, clip.pace * clip.size / gait.size)[clip.last * clip.is_cycle :][
        : clip.last + 1
    ]
    clip = _lowered(character, replace(clip, contacts=contacts), floor)
    return _without_creep(clip) if clip.is_cycle and clip.is_gait else clip


def _without_creep(cycle: Clip) -> Clip:
    """The gait at the pace at which its planted feet, on the whole, stay where they are."""
    creep = (np.diff(cycle.feet, axis=0) + cycle.odometer[-1] * (1 - Z) / cycle.last) @ cycle.course
    planted = cycle.contacts[1:] & cycle.contacts[:-1] & [False, True]  # An ankle rolls on.
    if not planted.any():
        return cycle
    change = np.clip(
        -creep[planted].mean() * cycle.last / length(cycle.odometer[-1, :2]), -0.1, 0.1
    )
    return replace(cycle, odometer=cycle.odometer * (1 + change, 1 + change, 1))


def _lowered(character: Character, clip: Clip, floor: float) -> Clip:
    poses = clip.poses.copy()
    poses[:, character.carriers, transforms.LOCATION] -= floor * Z
    points, feet = clip.points - floor * Z, clip.feet - floor * Z
    return replace(clip, poses=poses, points=points, feet=feet, floor=floor)
