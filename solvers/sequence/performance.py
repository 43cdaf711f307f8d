"""Solves a whole sequence: joins the clips, lays out the route, and plants the feet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..foot_lock import footskate
from ..foot_lock.contact_detection import Ground
from ..math import filters, rotations
from ..math.arrays import Bools, Floats, Z, cross, dot, inverted, length, times, turned, unit
from . import footholds, joins, mixing, route, steps
from .character import FORWARD, Character
from .joins import Entry, Part
from .route import Path, Route, Surface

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
    rows, roots = mixing.poses(parts), way.level_roots
    roots[:, 2, 3] = -_floor(parts)
    level = character.pose(rows, roots)
    leans = way.leans(size, fps) * staging.lean * (staging.path is not None)
    placing = _placing(character, level, way, leans)
    pose: dict[int, Floats]
    if not character.legs:
        pose = {bone: placing @ level[:, bone] for bone in character.bones}
    else:
        placed = placing[:, None] @ level
        pose = {bone: placed[:, bone] for bone in character.bones}
        points, contacts = _feet(character, parts, level, way, leans, staging.surface)
        planted = footskate.reach(character.gait(placed, fps), points, contacts, character.hips)
        pose = _with_planted(character, pose, planted.pose)
    return Performance(parts, way, {bone: times(character.space.T, pose[bone]) for bone in pose})


def fitted_frames(entries: Sequence[Entry], path: Path) -> int:
    """About how many frames the cycles that travel would take over the whole path."""
    frames = sum(each.frames for each in entries if each.clip.is_cycle and each.clip.travels)
    return round(frames * path.length / _cycled_distance(entries)) if frames else 0


def _cycled_distance(entries: Sequence[Entry]) -> float:
    cycles = (each for each in entries if each.clip.is_cycle and each.clip.travels)
    return float(
        sum(frames * length(clip.odometer[-1, :2]) / clip.last for clip, frames, _ in cycles)
    )


def _routed(
    character: Character, entries: Sequence[Entry], staging: Staging, stride: float = 1
) -> tuple[list[Part], Route]:
    parts, fps = joins.parts(entries), entries[0].clip.fps
    moves = mixing.moves(parts)
    if staging.path:
        courses = mixing.constants(parts, (part.clip.course for part in parts))
        return parts, route.along(staging.path, moves, courses, fps, stride)
    way = route.free(moves, character.centre(character.rest[None])[0] + _floor(parts) * Z)
    return parts, route.over(way, staging.surface, character.size, fps) if staging.surface else way


def _fitted(
    character: Character, entries: Sequence[Entry], staging: Staging
) -> tuple[list[Part], Route]:
    """Like `_routed`, with the cycles that travel lengthened or shortened alike to end the path."""
    are_fitted = [each.clip.is_cycle and each.clip.travels for each in entries]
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
    stretch = -overshoot / length(mixing.moves(parts)[:, :2]).sum()
    return _routed(character, scaled, staging, 1 + np.clip(stretch, -_MAX_STRETCH, _MAX_STRETCH))


def _floor(parts: Sequence[Part]) -> float:
    """The height of the floor that the clips were made on. Most rigs stand on their origin."""
    floors = [
        part.clip.floor for part in parts if part.clip.contacts.any() or not part.clip.feet.size
    ]
    floor = float(np.median(floors)) if floors else 0
    return floor * (abs(floor) > 0.15 * parts[0].clip.size)


def _placing(character: Character, level: Floats, way: Route, leans: Floats) -> Floats:
    """(frames, 4, 4) that lift the body from the level floor to the ground, and tilt it.

    She leans about her pelvis, which so stays over the path. A creature also pitches with a slope.
    """
    pivots = character.centre(level)
    tilts = rotations.about(unit(cross(Z, leans)), length(leans))
    heights = way.places[:, 2].copy()
    if character.legs:
        pivots[:, 2] = level[:, character.legs[0].bones[0], 2, 3]
        heights -= character.size * (1 - np.cos(length(leans)))
    else:
        ahead = turned(rotations.about(Z, way.headings), FORWARD)
        tilts = rotations.about(cross(ahead, Z), _slopes(way.places, ahead, character.size)) @ tilts
    placing = np.tile(np.eye(4), (len(level), 1, 1))
    placing[:, :3, :3] = tilts
    placing[:, :3, 3] = pivots - turned(tilts, pivots) + np.outer(heights, Z)
    return placing


def _slopes(places: Floats, ahead: Floats, size: float) -> Floats:
    """The angle at which the ground rises ahead. While she stands, it is the last one."""
    moves = np.gradient(places, axis=0)
    advances = dot(moves, ahead)
    frames = np.flatnonzero(np.abs(advances) > 1e-3 * size)
    if not len(frames):
        return np.zeros(len(places))
    return np.interp(np.arange(len(places)), frames, np.arctan(moves[frames, 2] / advances[frames]))


def _feet(
    character: Character,
    parts: Sequence[Part],
    level: Floats,
    way: Route,
    leans: Floats,
    surface: Surface | None,
) -> tuple[Floats, Bools]:
    """Where the heels and toes are to be, and when they are down."""
    fps, size = parts[0].clip.fps, character.size
    courses = unit(mixing.constants(parts, (part.clip.course for part in parts)))
    courses = turned(rotations.about(Z, way.headings), courses)[:, None]
    reaches = dot(character.gait(level, fps).points.mean(2) - way.places[:, None], courses)
    shifts = courses * (reaches * (way.strides[:, None] - 1))[..., None]
    shifts -= (unit(leans) * size * np.sin(length(leans))[:, None])[:, None]
    shifted = level.copy()
    shifted[..., :3, 3][:, [leg.bones[-1] for leg in character.legs]] += shifts
    gait = character.gait(shifted, fps)
    gait = replace(gait, ground=Ground(lambda points, _: np.zeros(points.shape[:-1])))

    fades = [part.join for part in parts[1:]]
    contacts = steps.with_added_steps(mixing.contacts(parts), gait.points, fades, size, fps)
    points = steps.lifted(footskate.held_points(gait, contacts), contacts, fades, size)
    # A clip that swims or flies has no floor.
    stands = mixing.constants(parts, (float(part.clip.contacts.any()) for part in parts))
    stands = np.maximum(
        stands,
        filters.faded(np.ones((len(stands), 1)), footskate.is_down(contacts).sum(1) > 0, fps / 4)[
            :, 0
        ],
    )
    points = gait.points + (points - gait.points) * stands[:, None, None, None]
    terrain = footholds.Terrain(surface or _no_surface, way.places[:, 2], size, fps)
    if surface or np.ptp(terrain.levels):
        lifted = points + np.outer(terrain.levels, Z)[:, None, None]
        points = footholds.on_terrain(terrain, points, gait.clearance, contacts)
        return lifted + (points - lifted) * stands[:, None, None, None], contacts
    return points + terrain.levels[0] * Z, contacts


def _no_surface(points: Floats) -> Floats:
    return np.full(points.shape[:-1], np.nan)


def _with_planted(
    character: Character, pose: dict[int, Floats], planted: dict[int, Floats]
) -> dict[int, Floats]:
    """The poses with the planted hips and legs, which the other bones below them follow."""
    deltas = {bone: planted[bone] @ inverted(pose[bone]) for bone in planted}
    leaders = np.array(list(planted))
    nearest = character.skeleton.nearest_above(leaders)
    return {
        bone: deltas[leaders[nearest[bone]]] @ matrices if nearest[bone] >= 0 else matrices
        for bone, matrices in pose.items()
    }
