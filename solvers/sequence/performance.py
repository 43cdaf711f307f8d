"""Solves a whole sequence: joins the clips, lays out the route, and plants the feet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..foot_lock import footskate
from ..math import rotations
from ..math.arrays import Floats, Z, cross, inverted, length, times, unit
from . import joins, mixing, planting, route, slow_fades
from .character import Character
from .joins import Entry, Part
from .path import Path, Surface
from .route import Route

_FITTING_ROUNDS = 4
_MAX_STRETCH = 0.15
"""The most that strides are lengthened or shortened, so that she stops at a path's end."""


@dataclass(frozen=True)
class Staging:
    """Where a sequence is played, in body space."""

    path: Path | None = None
    surface: Surface | None = None
    lean: float = 1
    fits_path: bool = False
    """Whether the cycles that travel last as long as it takes to reach the path's end."""


@dataclass(frozen=True)
class Performance:
    parts: list[Part]
    route: Route
    pose: dict[int, Floats]
    """Armature-space matrices (frames, 4, 4) of the bones that move."""


def solve(character: Character, entries: Sequence[Entry], staging: Staging) -> Performance:
    fps, size = entries[0].clip.fps, character.size
    parts, way = (_fitted if staging.fits_path else _routed)(character, entries, staging)
    poses = slow_fades.applied(character, entries, parts, mixing.poses(parts))
    level = character.pose(poses, way.level_roots)
    leans = way.leans(size, fps) * staging.lean * (staging.path is not None)
    if character.legs:
        feet = planting.planned(character, parts, level, way, leans, staging.surface)
        placed = _placing(character, level, way, leans, feet.support)[:, None] @ level
        walks = mixing.constants(parts, (float(part.clip.is_gait) for part in parts)) > 0
        gait = replace(character.gait(placed, fps), ground=feet.ground, walks=walks)
        planted = footskate.reach(gait, feet.points, feet.contacts, character.hips).pose
    else:
        placed = _placing(character, level, way, leans, way.places * Z)[:, None] @ level
        planted = {}
    pose = _with_planted(character, placed, planted)
    return Performance(parts, way, {bone: times(character.space.T, pose[bone]) for bone in pose})


def fitted_frames(entries: Sequence[Entry], path: Path) -> int:
    """About how many frames the cycles that travel would take over the whole path."""
    frames = sum(each.frames for each in entries if each.clip.is_cycle and each.clip.is_gait)
    return round(frames * path.length / _cycled_distance(entries)) if frames else 0


def _cycled_distance(entries: Sequence[Entry]) -> float:
    cycles = (each for each in entries if each.clip.is_cycle and each.clip.is_gait)
    return float(
        sum(frames * length(clip.odometer[-1, :2]) / clip.last for clip, frames, _ in cycles)
    )


def _routed(
    character: Character, entries: Sequence[Entry], staging: Staging, stride: float = 1
) -> tuple[list[Part], Route]:
    parts, fps = joins.parts(entries), entries[0].clip.fps
    travel = mixing.travel(parts)
    if staging.path:
        return parts, route.along(staging.path, travel, fps, stride)
    way = route.free(
        travel.moves, character.centre(character.rest[None])[0] + parts[0].clip.floor * Z
    )
    return parts, route.over(way, staging.surface, character.size, fps) if staging.surface else way


def _fitted(
    character: Character, entries: Sequence[Entry], staging: Staging
) -> tuple[list[Part], Route]:
    """Like `_routed`, with the cycles that travel lengthened or shortened alike to end the path."""
    are_fitted = [each.clip.is_cycle and each.clip.is_gait for each in entries]
    distance, scale, tried = _cycled_distance(entries), 1.0, []
    for _ in range(_FITTING_ROUNDS):
        scaled = [
            each._replace(frames=max(round(each.frames * scale), 2)) if is_fitted else each
            for each, is_fitted in zip(entries, are_fitted, strict=True)
        ]
        parts, way = _routed(character, scaled, staging)
        tried.append((abs(way.overshoot), way.overshoot, scaled, parts))
        scale -= way.overshoot / distance if distance else 0
    _, overshoot, scaled, parts = min(tried, key=lambda each: each[0])
    stretch = -overshoot / length(np.diff(way.places[:, :2], axis=0)).sum()
    return _routed(character, scaled, staging, 1 + np.clip(stretch, -_MAX_STRETCH, _MAX_STRETCH))


def _placing(
    character: Character, level: Floats, way: Route, leans: Floats, support: Floats
) -> Floats:
    """(frames, 4, 4) that move the body from the level floor by `support`, and tilt it.

    She leans about her pelvis, which so stays over the path. A creature also pitches with a slope.
    """
    pivots = character.centre(level)
    tilts = rotations.about(unit(cross(Z, leans)), length(leans))
    if character.is_humanoid:
        pivots[:, 2] = level[:, character.legs[0].bones[0], 2, 3]
        support = support - np.outer(character.size * (1 - np.cos(length(leans))), Z)
    else:
        gradients = way.gradients(character.size)
        tilts = rotations.about(unit(cross(gradients, Z)), np.arctan(length(gradients))) @ tilts
    placing = rotations.around(tilts, pivots)
    placing[:, :3, 3] += support
    return placing


def _with_planted(
    character: Character, pose: Floats, planted: dict[int, Floats]
) -> dict[int, Floats]:
    """The moving bones of `pose`, which follow the planted hips and legs."""
    deltas = {bone: planted[bone] @ inverted(pose[:, bone]) for bone in planted}
    leaders = np.array(list(planted), int)
    nearest = character.skeleton.nearest_above(leaders)
    return {
        bone: deltas[leaders[nearest[bone]]] @ pose[:, bone]
        if nearest[bone] >= 0
        else pose[:, bone]
        for bone in character.bones
    }
