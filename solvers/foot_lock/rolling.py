"""Rolls a shoe over the ground, so that whatever part of it is down neither slips nor sinks.

Holding a joint still is not enough: the heel of a shoe swings about the ankle as the foot lands.
So in each stance the foot only pitches, its toes lie flat, and it is then moved so that its lowest
point stays where it is. A foot's pose is its `skinning`, as `Gait.skinning` gives it.
"""

import numpy as np

from ..math import filters, rotations
from ..math.arrays import (
    Bools,
    Floats,
    Z,
    across,
    dot,
    inverted,
    length,
    smoothstep,
    transformed,
    turned,
    unit,
)
from . import clearing
from .gait import HEEL, TOE, is_down
from .shoe import FOOT, MAX_BEND, TOES
from .stances import ShodFoot, Stances

_PIVOT, _PIVOT_IN_A_STEP, _ON_ITS_EDGE, _PITCHED, _ON_ITS_INSTEP = np.radians([12, 40, 25, 8, 70])
"""A foot that twists, leans sideways or is pitched by more than these in a stance is meant to."""
_STEP, _LONGEST_STEP = 0.35, 1.2
"""A stance is a step if the hip gets so many leg lengths on in it, within so many seconds."""
_ON_TIPTOE = 0.04
"""Leg lengths. The toes under a ball that is higher than this do not lie flat."""
_TOUCHING, _BEARING = 0.006, 0.001
"""Leg lengths: how near to the ground a shoe touches it, and to its lowest point a point bears."""
_CREASE = 0.01
"""Leg lengths by which the toes may be above the lowest point, and still be what bears."""
_LANDING, _SKID = 0.13, 0.07
"""A shoe that touches beside its contacts is held for so many seconds and leg lengths of skid."""


def rolled(foot: ShodFoot, skinning: Floats, touching: Bools, ease: float) -> tuple[Floats, Bools]:
    """The foot's new pose, and the frames on which it is down.

    `touching` (frames, heel and toe) are its contacts, and `ease` is in frames.
    """
    gait, touching = foot.gait, _with_landings(foot, skinning, touching)
    down, count, skinning = is_down(touching), len(touching), skinning.copy()
    taper, normals = gait.taper(count, ease)[:, None], np.tile(Z, (count, 1))
    if down.any():
        stances = Stances.of(foot, skinning, touching)

        def faded(vectors: Floats, frames: float) -> Floats:
            return gait.faded(stances.on_all_frames(vectors, count), down, frames)

        turns = faded(_levelling(foot, stances, skinning[down, FOOT], touching), ease)
        _turn(skinning[:, FOOT:], turns * taper, foot.leg.points[HEEL])
        if foot.shoe.toe is not None:
            bends = faded(_toe_bends(foot, stances, skinning[down]), _LANDING * gait.fps)
            _turn(skinning[:, TOES:], bends * taper, foot.leg.points[TOE])
        offsets = faded(_without_slip(foot, stances, skinning[down], taper[down]), ease)
        skinning[..., :3, 3] += offsets[:, None]
        normals += faded(stances.normals - Z, 4 * ease)
    if not gait.is_ground_guessed:
        rises = clearing.rises(foot, skinning, normals, down)[:, None] * taper
        skinning[..., :3, 3] += turned(inverted(foot.world), rises * Z)[:, None]
    return skinning, down


def slide(foot: ShodFoot, skinning: Floats, touching: Bools) -> float:
    """The farthest that the shoe slips in a stance, while it is on the ground."""
    if not touching.any():
        return 0
    stances = Stances.of(foot, skinning, touching)
    points = foot.shoe.posed(skinning[stances.frames], stances.space)
    lowest = stances.heights(points).min(1)
    touches = lowest < stances.quantile(lowest, 0.25) + _TOUCHING * foot.gait.size
    slid = _slips(foot, points, stances.normals) * (touches & np.roll(touches, 1))[:, None]
    slid[stances.starts] = 0
    slid = slid.cumsum(0)
    return float(length(slid - slid[stances.firsts]).max())


def _slips(foot: ShodFoot, points: Floats, normals: Floats) -> Floats:
    """How far what is lowest on a frame and on the one before has moved along the ground."""
    heights = dot(points, normals[..., None, :])
    # Where the crease of a bent shoe is down with its toes, it is the toes that must stay.
    heights -= foot.shoe.key_points.weights[:, TOES] * _CREASE * foot.gait.size
    heights -= heights.min(1, keepdims=True)
    tops = np.maximum(heights, np.roll(heights, 1, 0))
    weights = np.exp((tops.min(1, keepdims=True) - tops) / (_BEARING * foot.gait.size))
    moves = np.einsum("fn,fni->fi", weights, np.diff(points, axis=0, prepend=points[:1]))
    return across(moves / weights.sum(1, keepdims=True), normals)


def _with_landings(foot: ShodFoot, skinning: Floats, touching: Bools) -> Bools:
    """The contacts, with the frames beside them on which the shoe already or still touches."""
    gait, touching = foot.gait, touching.copy()
    points = foot.shoe.posed(skinning, foot.space(slice(0, len(touching)), 0))
    lowest, skids = points[..., 2].min(1), length(_slips(foot, points, Z)).cumsum()
    for swing in filters.spans(~is_down(touching)):
        count = swing.stop - swing.start
        if count > _LANDING * gait.fps:  # A shorter gap is no step, and may be closed.
            count = min(round(_LANDING / gait.pace * gait.fps), count // 4)
        for end, way, point in ((swing.start - 1, 1, TOE), (swing.stop, -1, HEEL)):
            if 0 <= end < len(touching):
                frames = end + way * np.arange(1, count + 1)
                is_low = lowest[frames] < lowest[end] + _TOUCHING * gait.size
                is_near = np.abs(skids[frames] - skids[end]) < _SKID * gait.size
                held = frames[np.logical_and.accumulate(is_low & is_near)]
                touching[held, point if touching[end, point] else 1 - point] = True
    return touching


def _levelling(foot: ShodFoot, stances: Stances, poses: Floats, touching: Bools) -> Floats:
    """Rotation vectors after which the foot only pitches, and lies flat when it nearly does.

    A foot that pivots, or stands on its edge, goes on doing so.
    """
    gait, normals, ups = foot.gait, stances.normals, stances.ups
    sides = unit(turned(poses, foot.shoe.axes[0]))
    in_space = unit(turned(stances.space, sides))
    level = across(in_space, normals)
    twists = np.unwrap(rotations.angle_about(normals, level[stances.anchors], level))
    twists -= twists[stances.anchors]
    hips = gait.motion.pose[foot.frames[stances.frames], foot.leg.bones[0], :3, 3]
    hips = transformed(stances.space, hips) * (1 - Z)
    is_step = length(hips[stances.lasts] - hips[stances.firsts]) > _STEP * gait.size
    is_step &= stances.lasts - stances.firsts < _LONGEST_STEP * gait.fps
    if gait.walks is not None:
        is_step |= stances.largest(gait.walks[foot.frames[stances.frames]] * 1.0) > 0
    pivots = stances.largest(twists) + stances.largest(-twists)
    twists *= _unmeant(pivots / np.where(is_step, _PIVOT_IN_A_STEP, _PIVOT))
    level = unit(turned(stances.to_rig, turned(rotations.about(normals, -twists), level)))

    # A clip that was made on a level floor has its soles level, whatever the ground.
    rolls, from_level = np.arcsin(np.clip([dot(sides, ups), in_space[:, 2]], -1, 1))
    leans = np.minimum(*(stances.largest(np.abs(each)) for each in (rolls, from_level)))
    rolls *= 1 - _unmeant(leans / _ON_ITS_EDGE)
    wanted = level * np.cos(rolls)[:, None] + ups * np.sin(rolls)[:, None]
    turns = rotations.between(sides, wanted)

    pitches, is_flat = np.zeros(len(touching)), touching[:, HEEL] & touching[:, TOE]
    tops = turned(turns, turned(poses, foot.shoe.axes[2]))
    pitches[stances.frames] = rotations.angle_about(wanted, ups, tops)
    for flat in filters.spans(is_flat):
        pitches[flat] *= _unmeant(np.abs(pitches[flat]).max() / _PITCHED)
    pitches = filters.faded(pitches[:, None], is_flat, _LANDING * gait.fps)[stances.frames, 0]
    return rotations.to_vector(rotations.about(wanted, -pitches) @ turns)


def _toe_bends(foot: ShodFoot, stances: Stances, skinning: Floats) -> Floats:
    """Rotation vectors that lay the toes on the ground while the heel is up, and otherwise keep
    them in line with the foot."""
    gait = foot.gait
    poses, toes = (rotations.orthonormal(skinning[:, each]) for each in (FOOT, TOES))
    sides, tops = (turned(poses, axis) for axis in foot.shoe.axes[::2])
    pitches = rotations.angle_about(sides, stances.ups, tops)
    wanted = rotations.about(sides, -pitches.clip(0, MAX_BEND)) @ poses
    balls = transformed(stances.space @ skinning[:, FOOT], foot.leg.points[TOE])
    clearance = gait.clearance[foot.frames[stances.frames], foot.side, TOE]
    heights = stances.heights(balls[:, None])[:, 0] - clearance
    amounts = _unmeant(-stances.largest(-heights) / (_ON_TIPTOE * gait.size))
    amounts *= _unmeant(-stances.largest(-pitches) / _ON_ITS_INSTEP)
    return rotations.to_vector(wanted @ rotations.inverse(toes)) * amounts[:, None]


def _without_slip(foot: ShodFoot, stances: Stances, skinning: Floats, taper: Floats) -> Floats:
    """Armature-space offsets that keep the shoe's lowest point on its spot.

    A stance at a cut end is held where the clip has it at that end.
    """
    points = foot.shoe.posed(skinning, stances.space)
    slid = _slips(foot, points, stances.normals).cumsum(0)
    first, last = taper[stances.firsts, 0], taper[stances.lasts, 0]
    nearer = np.where(first < last, stances.firsts, stances.lasts)
    # A foot that rocks for long walks away from its place, so it is then held there on average.
    middles = np.column_stack([stances.quantile(axis, 0.5) for axis in slid.T])
    apart = slid[stances.anchors] - middles
    places = middles + unit(apart) * np.minimum(length(apart), _SKID * foot.gait.size / 2)[:, None]
    offsets = np.where((np.minimum(first, last) < 1)[:, None], slid[nearer], places) - slid
    offsets = across(offsets, stances.normals)
    offsets *= np.where((np.maximum(first, last) == 0)[:, None], taper, 1)
    offsets -= stances.heights(points).min(1)[:, None] * stances.normals * taper
    return turned(stances.to_rig, offsets)


def _turn(skinning: Floats, vectors: Floats, joint: Floats) -> None:
    """Turn the bones (frames, bones, 4, 4), in place, about a joint that the first carries."""
    turns = rotations.around(rotations.from_vector(vectors), transformed(skinning[:, 0], joint))
    skinning[:] = turns[:, None] @ skinning


def _unmeant(ratios: Floats) -> Floats:
    """1 for what is within its limit, and so is taken for an error, and 0 well beyond it."""
    return smoothstep(1.5, 1, ratios)
