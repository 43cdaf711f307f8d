"""Plans the feet of a sequence: plants them on a level floor, and then moves them to the ground."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ..foot_lock import contact_detection, footskate
from ..foot_lock.gait import TOE, Gait, Ground
from ..math import filters, rotations
from ..math.arrays import Bools, Floats, Ints, Z, dot, length, turned, unit
from . import footholds, mixing, steps
from .character import Character
from .joins import Part
from .path import Surface
from .route import Route

_LEAST_SWING = 0.45
"""The legs' swing is scaled with the stride down to this, and foot lock does the rest."""
_NO_FLOOR = 3
"""Leg lengths by which the ground is lowered under a clip that has none."""
_FLOOR = Ground(lambda points, _: np.zeros(points.shape[:-1]))


class Feet(NamedTuple):
    points: Floats
    """(frames, legs, heel and toe, 3)."""
    contacts: Bools
    support: Floats
    """(frames, 3): how far the ground moves the pelvis from where a floor at zero has it."""
    ground: Ground


def planned(
    character: Character,
    parts: Sequence[Part],
    level: Floats,
    way: Route,
    leans: Floats,
    surface: Surface | None,
) -> Feet:
    """The feet for the poses `level`, which follow the route on a floor at zero."""
    gait = replace(_with_strides(character, parts, level, way, leans), ground=_FLOOR)
    points, contacts = _on_the_floor(gait, parts)
    support = way.places * Z
    free, carried = gait.points + support[:, None, None], support
    terrain = footholds.Terrain(surface, way.places, way.gradients(gait.size), gait.size, gait.fps)
    if surface or np.ptp(support[:, 2]):
        points, carried = footholds.on_terrain(terrain, points, _soles(gait), contacts)
    else:
        points = points + support[0]

    # A clip that swims or flies has no floor.
    stands = mixing.constants(parts, (float(part.clip.contacts.any()) for part in parts))[:, None]
    stands = np.maximum(
        stands, filters.faded(np.ones_like(stands), contacts.sum((1, 2)) > 0, gait.fps / 4)
    )
    points = free + (points - free) * stands[:, None, None]

    def ground(places: Floats, frames: Ints) -> Floats:
        drops = _NO_FLOOR * character.size * (1 - stands[frames, 0])
        return (terrain.heights(places, frames).T - drops).T

    return Feet(points, contacts, support + (carried - support) * stands, Ground(ground))


def _with_strides(
    character: Character, parts: Sequence[Part], level: Floats, way: Route, leans: Floats
) -> Gait:
    """The gait with its feet swinging as far as the route's strides need, and outside of a turn."""
    gait = character.gait(level, parts[0].clip.fps)
    courses = unit(mixing.constants(parts, (part.clip.course for part in parts)))
    courses = turned(rotations.about(Z, way.headings), courses)[:, None]
    ahead = courses * dot(gait.points.mean(2) - way.places[:, None], courses)[..., None]
    above = np.maximum(gait.soles.min(2), 0)[..., None] * Z
    shifts = (ahead + above) * (np.maximum(way.strides, _LEAST_SWING) - 1)[:, None, None]
    shifts -= (unit(leans) * character.size * np.sin(length(leans))[:, None])[:, None]
    shifted = level.copy()
    shifted[..., :3, 3][:, [leg.bones[-1] for leg in character.legs]] += shifts
    return character.gait(shifted, gait.fps)


def _soles(gait: Gait) -> Floats:
    """(legs, 2, 2): where each shoe starts and ends, across and along, from the ankle."""
    shoes = [(leg.shoe, leg.points[0]) for leg in gait.legs if leg.shoe]
    spreads = [(shoe.key_points.points - ankle) @ shoe.axes[:2].T for shoe, ankle in shoes]
    return np.array([(each.min(0), each.max(0)) for each in spreads]).swapaxes(1, 2)


def _clearance(gait: Gait) -> Floats:
    """How far heels and toes are above the sole. The toes bend, so a ball's is always the same."""
    clearance = gait.clearance.copy()
    clearance[..., TOE] = clearance[..., TOE].max(0)
    return clearance


def _on_the_floor(gait: Gait, parts: Sequence[Part]) -> tuple[Floats, Bools]:
    """The planted heels and toes, and their contacts."""
    joins, size, fps = [part.join for part in parts[1:]], gait.size, gait.fps
    contacts = steps.with_added_steps(mixing.contacts(parts), gait.points, joins, size, fps)
    contacts = steps.with_settling_steps(contacts, gait.points, joins, size, fps)
    points = footskate.held_points(gait, contacts)
    contacts = steps.with_longer_stances(contacts, points, _clearance(gait), joins, size, fps)
    contacts = contact_detection.without_rolls(gait, contacts)
    points = footskate.held_points(gait, contacts)
    gaits = mixing.constants(parts, (float(part.clip.is_gait) for part in parts))
    heights = steps.lowest_steps(gaits, joins, size)
    return steps.lifted(points, _clearance(gait), contacts, heights, size, fps), contacts
