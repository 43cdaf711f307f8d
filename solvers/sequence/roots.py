"""Finds a clip's root: the place and heading on the floor from which its poses are measured."""

from typing import NamedTuple

import numpy as np

from ..math import filters, rotations
from ..math.arrays import Floats, Z, length, turned, unit
from ..retarget import root_motion
from .character import FORWARD, Character, heading_of

FACES_FRONT = np.radians(15)
"""A clip whose hips or head start within this of the front was made to face the front."""
_AHEAD = np.radians(40)
"""Travel within this of her heading is straight ahead, and any other is to a side or back."""
_TURNS = np.radians(20)
"""If her hips and her head both end so far turned, she faces another way."""
_FOLLOWING = 0.15
"""Seconds over which a gesture's root is smoothed."""


class Root(NamedTuple):
    places: Floats
    headings: Floats
    travels: bool
    """Whether she goes ahead, so that it can be laid along a path."""


def of_a_gait(character: Character, pose: Floats, fps: float, least: float) -> Root:
    """A root without the sway of each stride. It travels if it gets `least` leg lengths ahead."""
    centre, turns, size = character.centre(pose), character.pelvis_turns(pose), character.size
    places = centre[0] + root_motion.ground_path(centre, size, fps)
    headings = root_motion.ground_turn(turns, centre, size, fps)
    facing = turned(rotations.about(Z, -headings), turned(turns, FORWARD)).mean(0)
    moves = turned(rotations.about(Z, -headings[:-1]), np.diff(places, axis=0))
    moved = moves.sum(0)
    is_far = length(moved) > max(least * size, 0.7 * length(moves).sum())
    if is_far and abs(_wrapped(heading_of(moved) - heading_of(facing))) < _AHEAD:
        return Root(places, headings + heading_of(moved), True)
    return Root(places, headings + _first_heading(character, pose), False)


def of_a_gesture(character: Character, pose: Floats, fps: float) -> Root:
    """A root that keeps up with the pelvis, so that it is still whenever she is."""
    centre, start = character.centre(pose), _first_heading(character, pose)
    places, moved = _followed(centre, fps), centre[-1] - centre[0]
    turn = _turn(character, pose, fps)
    is_ahead = abs(_wrapped(heading_of(moved) - start)) < _AHEAD
    if length(moved) > character.size and is_ahead and not turn.any():
        way = unit(moved)
        places = centre[0] + np.outer((places - centre[0]) @ way, way)
        return Root(places, turn + heading_of(moved), True)
    return Root(places, turn + start, False)


def _followed(values: Floats, fps: float) -> Floats:
    """The values lightly smoothed, with the same ends."""
    radius = round(_FOLLOWING * fps)
    padding = [(radius, radius)] + [(0, 0)] * (values.ndim - 1)
    mirrored = np.pad(values, padding, "reflect", reflect_type="odd")
    return filters.smoothed(mirrored, radius)[radius : radius + len(values)]


def _turn(character: Character, pose: Floats, fps: float) -> Floats:
    """(frames,): how far she has turned, if she ends facing another way. Otherwise all zeros."""
    pelvis, frames = character.pelvis_turns(pose), np.arange(len(pose))
    both = np.stack([pelvis[[0, -1]], _head_turns(character, pose[[0, -1]])])
    turns = _wrapped(np.diff(heading_of(turned(both, FORWARD)))[:, 0])
    agree = np.abs(turns).min() > _TURNS and abs(_wrapped(turns[0] - turns[1])) < 2 * _AHEAD
    upright = frames[pelvis[:, 2, 2] > root_motion.UPRIGHT]
    if not (agree and np.isin([0, frames[-1]], upright).all()):
        return np.zeros(len(pose))
    headings = np.interp(frames, upright, root_motion.headings(pelvis[upright]))
    return _followed(headings - headings[0], fps)


def _first_heading(character: Character, pose: Floats) -> float:
    """The way that she faces at first. In a fighting stance, only the head shows it."""
    facing = turned(character.pelvis_turns(pose), FORWARD)
    ways = np.array([facing[0], turned(_head_turns(character, pose[:1])[0], FORWARD)])
    is_lying = abs(facing[0, 2]) > root_motion.UPRIGHT
    faces_front = is_lying or np.abs(heading_of(ways)).min() < FACES_FRONT
    return 0 if faces_front else float(heading_of(facing[0]))


def _head_turns(character: Character, pose: Floats) -> Floats:
    head = character.roles.get("head") if character.is_humanoid else None
    return character.pelvis_turns(pose) if head is None else character.turns(pose, head)


def _wrapped(angle: Floats) -> Floats:
    return (angle + np.pi) % (2 * np.pi) - np.pi
