"""Raises a shoe between its stances, so that it passes over the ground and over edges."""

import numpy as np

from ..math import filters
from ..math.arrays import Bools, Floats, Z, cross, dot, length, smoothstep, turned, unit
from .stances import LEDGE, ShodFoot

_CLEARANCE = 0.065
"""Shoe lengths by which a step clears the ground."""
_STEEPNESS, _RISING = 5.0, 1.0
"""How fast it gets that high: for each unit that it moves on, and in leg lengths a second."""
_EASE = 0.1
"""Seconds before an edge in which a foot rises to clear it."""


def rises(foot: ShodFoot, skinning: Floats, normals: Floats, down: Bools) -> Floats:
    """(frames,): how far the shoe must rise, eased in and out. `normals` are near the ground's.

    A foot that stays low for long is meant to slide, and is only kept out of the ground.
    """
    gait, free, (heights, found) = foot.gait, np.flatnonzero(~down), np.zeros((2, len(down)))
    if not len(free):
        return found
    points = foot.shoe.posed(skinning, foot.world)
    probes = _probes(points[free], normals[free])
    scale = float(np.median(length(turned(foot.world, foot.shoe.axes[1]))))
    clearance, radius = _CLEARANCE * foot.shoe.length * scale, _EASE * gait.fps
    grounds = gait.ground_at(probes, foot.frames[free])
    # An edge may be anywhere between two probes, so both must clear it.
    is_near = (
        length((probes[:, None] - probes[:, :, None]) * (1 - Z)) < 0.3 * foot.shoe.length * scale
    )
    is_edge = is_near & (grounds[:, None] > grounds[..., None] + LEDGE * gait.size)
    grounds = np.where(is_edge, grounds[:, None], grounds[..., None]).max(2)
    heights[free] = (probes[..., 2] - grounds).min(1)

    points, frames = points + foot.moved[:, None], np.arange(len(down))
    lowest = dot(points, normals[:, None]).argmin(1)
    wanted, since = np.full(len(down), clearance), np.full(len(down), np.inf)
    before = np.maximum.accumulate(np.where(down, frames, -1))
    after = np.minimum.accumulate(np.where(down, frames, len(down))[::-1])[::-1]
    for ends in (before, after):
        own = frames[(ends >= 0) & (ends < len(down))]
        end, apart = ends[own], np.abs(ends[own] - own)
        gone = length((points[own, lowest[own]] - points[end, lowest[own]]) * (1 - Z))
        since[own] = np.minimum(since[own], apart)
        wanted[own] = np.minimum(wanted[own], clearance * np.tanh(_STEEPNESS * gone / clearance))
        # A shoe that leaves over an edge must clear that too.
        is_beside = (gone < LEDGE * gait.size) & (apart < radius + 1)
        own, end = own[is_beside], end[is_beside]
        now, then = (dot(points[each], normals[end, None]).min(1) for each in (own, end))
        heights[own] = np.minimum(heights[own], now - then)
    wanted = np.minimum(wanted, _RISING * gait.size * since / gait.fps)

    middles, weights = points[..., 2].mean(1), smoothstep(0, radius, since)
    for swing in filters.spans(~down):
        is_step = np.ptp(middles[swing]) > clearance / 2 or swing.stop - swing.start < radius
        lacking = np.maximum(wanted[swing] * is_step - heights[swing], 0)
        if lacking.any():
            found[swing] = np.maximum(filters.envelope(lacking, radius) * weights[swing], lacking)
    return found


def _probes(points: Floats, normals: Floats) -> Floats:
    """(frames, n, 3): the few places of a shoe under which the ground is looked at.

    They are its lowest point, its corners, and a line along its sole, which an edge may cut.
    """
    frames = np.arange(len(points))
    level = (points - points.mean(1, keepdims=True)) * (1 - Z)
    along = unit(level[frames, length(level).argmax(1)])
    aside = cross(Z, along) / 2
    ways = [-normals, along + aside, along - aside, -along + aside, -along - aside]
    ways += [along - normals, -along - normals]
    found = points[frames[:, None], (points @ np.stack(ways, 2)).argmax(1)]
    return np.hstack([found, np.linspace(found[:, -2], found[:, -1], 5, axis=1)[:, 1:-1]])
