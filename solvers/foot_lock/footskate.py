"""Plants feet, after Kovar, Schreiner and Gleicher's footskate cleanup.

Each contact gets a place. Feet are moved there, easing in and out. Where a leg would fall short or
a knee would snap, its heel rises or the pelvis sinks. A shoe is rolled over the ground, which moves
the ankle once more. The legs are then solved for the new ankles.

Where the frames are cut out of a longer clip, the changes begin and end at zero, so as to meet it.
"""

from dataclasses import dataclass

import numpy as np

from ..ik import hinges, two_bone
from ..ik.chain import ChainProblem
from ..math import filters, rotations
from ..math.arrays import (
    TINY,
    Bools,
    Floats,
    Ints,
    Z,
    across,
    cross,
    dot,
    inverted,
    length,
    transformed,
    turned,
    unit,
)
from ..rig.skeleton import Motion, Skeleton
from . import rolling
from .foot_path import FootPath
from .gait import HEEL, TOE, Gait, Leg, is_down
from .shoe import FOOT, SHIN, TOES
from .stances import ShodFoot

STRAIGHTEST = np.radians(15)
"""A knee is not straightened past this bend, unless the clip already does so."""
_MAX_HEEL_RAISE = np.radians(20)
"""The most that a foot is tipped onto its toe, in radians."""
_MAX_DROP = 0.3
"""The most that the pelvis sinks, as a fraction of its height above the foot."""
_STRIDE_SECONDS = 0.6
"""How far to each side of a frame the knees' usual speed is looked for."""
_CALM_KNEE = np.radians(150)
"""Radians a second at which a knee may always bend, as it must for a step from standing."""
_WALKING_BLEND, _REACHING_BLEND = 0.25, 0.17
"""Seconds in which feet ease into their contacts, and the legs follow, where the pace changes."""
ROUNDS = 24


@dataclass(frozen=True)
class Planted:
    pose: dict[int, Floats]
    """New armature-space matrices (frames, 4, 4) of the hips and legs."""
    points: Floats
    """(frames, legs, 2, 3): where heels and toes now are in the world."""
    drop: Floats
    """(frames,): how far the pelvis sank."""

    def at(self, frames: slice) -> "Planted":
        pose = {bone: matrices[frames] for bone, matrices in self.pose.items()}
        return Planted(pose, self.points[frames], self.drop[frames])


def plant(gait: Gait, contacts: Bools, hips: int, blend: float = 0.25) -> Planted:
    """Hold heels and toes still during their contacts. `blend` is in seconds at a walk."""
    if gait.ground is None and not contacts.any():  # It swims or flies: it has no floor.
        return Planted({}, gait.points, np.zeros(len(contacts)))
    count = len(contacts)
    ease = blend / gait.pace * gait.fps
    # A loop is solved as the middle one of three, so that its ends still meet.
    period = count - 1
    laps = 3 if gait.loops and np.ptp(gait.terrain) == 0 and not any(gait.cuts) else 1
    times = np.arange(laps * period + 1) - laps // 2 * period
    lap, frames = np.divmod(times, period) if laps > 1 else (0 * times, times.copy())
    shown = slice(laps // 2 * period, laps // 2 * period + count)
    lap[shown], frames[shown] = 0, np.arange(count)
    moved = np.outer(lap, gait.travel) - np.outer(times / gait.fps, gait.belt)

    touching = contacts[frames]
    if laps > 1:
        touching[frames % period == 0] = contacts[0] | contacts[-1]
    points, lift = _held_points(gait, touching, frames, moved, ease)
    fastest = _knee_steps(gait).max(0, initial=np.radians(5) / gait.fps)
    return _reached(gait, points, touching, hips, lift, frames, moved, ease, fastest).at(shown)


def held_points(gait: Gait, contacts: Bools) -> Floats:
    """The first half of `plant`: where the heels and toes are to be."""
    frames, ease = np.arange(len(contacts)), _WALKING_BLEND * gait.fps
    return _held_points(gait, contacts, frames, np.zeros((len(frames), 3)), ease)[0]


def reach(gait: Gait, points: Floats, contacts: Bools, hips: int) -> Planted:
    """The second half of `plant`: the pelvis and legs that bring heels and toes to `points`.

    The gait may change its pace, so a knee bends no faster than either does around that frame.
    """
    fastest = filters.envelope(_knee_steps(gait).max(1), _STRIDE_SECONDS * gait.fps)
    fastest = np.maximum(fastest, _CALM_KNEE / gait.fps)
    frames, ease = np.arange(len(contacts)), _REACHING_BLEND * gait.fps
    lift, moved = np.zeros(len(frames)), np.zeros((len(frames), 3))
    limits = np.stack([fastest] * len(gait.legs))
    return _reached(gait, points, contacts, hips, lift, frames, moved, ease, limits)


def slide(gait: Gait, contacts: Bools, planted: Planted | None = None) -> float:
    """The worst slide in the gait, or once it is planted: of the shoes, or else of the joints."""
    frames, pose = np.arange(len(contacts)), planted.pose if planted else {}
    moved = -np.outer(frames / gait.fps, gait.belt)
    slides = [
        rolling.slide(
            ShodFoot(gait, side, leg.shoe, frames, moved),
            gait.skinning(side, pose),
            contacts[:, side],
        )
        for side, leg in enumerate(gait.legs)
        if leg.shoe
    ]
    return max(slides) if slides else gait.slide((planted or gait).points, contacts)


def _held_points(
    gait: Gait, touching: Bools, frames: Ints, moved: Floats, ease: float
) -> tuple[Floats, Floats]:
    """The heels and toes on those frames of the gait, and how far the ground lifts the pelvis."""
    # A clip that was made on another floor is first shifted onto this ground.
    rise = filters.smoothed((gait.terrain + gait.heights - gait.soles)[frames], ease / 4)
    points = gait.points[frames] + moved[:, None, None]
    lengths = np.array([length(leg.points[TOE] - leg.points[HEEL]) for leg in gait.legs])
    to_foot = inverted(gait.feet[frames, :, :3, :3]) / (lengths[:, None, None] + TINY)
    for side in range(len(gait.legs)):
        foot = FootPath(gait, side, frames, touching[:, side], moved, to_foot[:, side])
        points[:, side] = foot.planted(points[:, side], rise[:, side], ease)
    return points - moved[:, None, None], filters.smoothed(rise.mean(2).min(1), ease)


def _reached(
    gait: Gait,
    points: Floats,
    touching: Bools,
    hips: int,
    lift: Floats,
    frames: Ints,
    moved: Floats,
    ease: float,
    fastest: Floats,
) -> Planted:
    motion = gait.motion.at(frames)
    to_rig = inverted(motion.world)
    joints = transformed(to_rig[:, None, None], gait.joints[frames])
    targets = transformed(to_rig[:, None, None], points)
    up = turned(to_rig, Z)
    for side, leg in enumerate(gait.legs):
        axes = unit(cross(targets[:, side, HEEL] - targets[:, side, TOE], up))
        if leg.shoe:  # A foot that tips beyond upright goes on turning the same way.
            own = turned(gait.skinning(side)[frames, FOOT], leg.shoe.axes[0])
            axes = unit(across(own, unit(targets[:, side, HEEL] - targets[:, side, TOE])))
        leg_joints = joints[:, side] + (lift[:, None] * up)[:, None]
        targets[:, side, HEEL] = _raised_heel(
            gait, leg_joints, targets[:, side], touching[:, side], axes, ease
        )
    legs, down = list(enumerate(gait.legs)), is_down(touching)
    aimed = [_aimed(gait.skinning(side)[frames], leg, targets[:, side]) for side, leg in legs]
    # The shin is known only once the leg is solved, so a sole that it moves takes more rounds.
    for _ in range(3 if any(leg.shoe and leg.shoe.follows_shin for leg in gait.legs) else 1):
        feet = list(aimed)
        for side, leg in legs:
            if leg.shoe:
                foot = ShodFoot(gait, side, leg.shoe, frames, moved)
                feet[side], down[:, side] = rolling.rolled(
                    foot, aimed[side], touching[:, side], ease
                )
        ankles = np.stack([_ankle(feet[side], leg) for side, leg in legs], 1)
        # Shoes that were in the ground lift her, and do not only bend her knees.
        rises = dot(ankles - targets[:, :, HEEL], up[:, None]) / dot(up, up)[:, None]
        rise = filters.smoothed(np.maximum(rises.min(1), 0), ease) * gait.taper(len(lift), ease)
        drop, ankles = _lowered_pelvis(gait, joints, ankles, down, up, lift + rise, ease, fastest)
        shift = (lift + rise - drop)[:, None] * up
        pose = {hips: motion.pose[:, hips].astype(float)}
        pose[hips][:, :3, 3] += shift
        for side, leg in legs:
            pose |= _solved(motion, leg, shift, ankles[:, side], feet[side])
            shin = pose[leg.bones[-2]] @ inverted(motion.skeleton.rest[leg.bones[-2]])
            shin[:, :3, 3] += _ankle(aimed[side], leg) - transformed(shin, leg.points[HEEL])
            aimed[side][:, SHIN] = shin

    local = [motion.skeleton.local(leg.bones[-1], leg.points) for leg in gait.legs]
    to_world = np.stack([motion.world @ pose[leg.bones[-1]] for leg in gait.legs], 1)
    return Planted(pose, transformed(to_world[:, :, None], np.array(local)), drop)


def _ankle(skinning: Floats, leg: Leg) -> Floats:
    return transformed(skinning[:, FOOT], leg.points[HEEL])


def _aimed(skinning: Floats, leg: Leg, points: Floats) -> Floats:
    """A foot's pose, with its ankle at the first of the points and its ball toward the second."""
    before = transformed(skinning[:, FOOT, None], leg.points)
    turns = rotations.between(*(each[:, TOE] - each[:, HEEL] for each in (before, points)))
    skinning[:, FOOT:] = rotations.around(turns, before[:, HEEL])[:, None] @ skinning[:, FOOT:]
    skinning[..., :3, 3] += (points - before)[:, None, HEEL]
    return skinning


def _knee_steps(gait: Gait) -> Floats:
    """(frames - 1, legs): how much each knee's bend changes from one frame to the next."""
    joints = transformed(inverted(gait.motion.world)[:, None, None], gait.joints)
    thighs, shins = np.moveaxis(unit(np.diff(joints, axis=2)), 2, 0)
    return np.abs(np.diff(np.arccos(np.clip(dot(thighs, shins), -1, 1)), axis=0))


def _raised_heel(
    gait: Gait, joints: Floats, points: Floats, touching: Bools, axis: Floats, ease: float
) -> Floats:
    """One heel, raised about its planted toe where the leg falls short, as a walker's does.

    The pelvis then need not sink for a leg that trails, which would make the walk a crouch.
    """
    hip, heel, toe = joints[:, 0], points[:, HEEL], points[:, TOE]
    straightest = length(np.diff(joints, axis=1)).sum(1) * np.cos(STRAIGHTEST / 2)
    short = length(heel - hip) - np.maximum(length(joints[:, 2] - hip), straightest)
    foot = heel - toe
    gain = np.maximum(dot(cross(axis, unit(foot)), unit(hip - heel)), 0)
    angles = np.clip(short * gain / ((gain**2 + 0.05) * length(foot) + TINY), 0, _MAX_HEEL_RAISE)
    angles = filters.envelope(angles * touching[:, TOE], ease / 4)
    angles = filters.faded(angles[:, None], touching[:, TOE], ease)[:, 0]
    angles *= 1 - filters.faded(np.ones((len(angles), 1)), touching[:, HEEL], ease / 2)[:, 0]
    angles *= gait.taper(len(angles), ease / 2)
    return toe + turned(rotations.about(axis, angles), foot)


def _lowered_pelvis(
    gait: Gait,
    joints: Floats,
    ankles: Floats,
    down: Bools,
    up: Floats,
    lift: Floats,
    ease: float,
    fastest: Floats,
) -> tuple[Floats, Floats]:
    """The pelvis's drop and the ankles, in armature space, with which every knee moves calmly.

    A leg in the air gives way by itself. One on the ground needs the pelvis to come nearer.
    `fastest` is the most that each knee may bend in a frame.
    """
    thigh, shin = np.moveaxis(length(np.diff(joints, axis=2)), 2, 0)
    squares, product = thigh**2 + shin**2, 2 * thigh * shin + TINY

    def bend(span: Floats) -> Floats:
        return np.arccos(np.clip((dot(span, span) - squares) / product, -1, 1))

    before = bend(joints[:, :, 2] - joints[:, :, 0])
    least = np.minimum(before, STRAIGHTEST)
    up = up[:, None]
    level = ankles - joints[:, :, 0] - lift[:, None, None] * up
    under = -dot(level, up) / dot(up, up)
    aside = dot(level, level) - under**2 * dot(up, up)

    drop = np.zeros(len(lift))
    for attempt in range(ROUNDS):
        bends = np.maximum(bend(level + drop[:, None, None] * up), least)
        bends = np.column_stack(list(map(filters.slope_limited, bends.T, 1.06 * fastest)))
        reach = squares + product * np.cos(bends)
        needed = under - np.sqrt(np.maximum(reach - aside, 0) / dot(up, up))
        more = np.maximum(np.minimum(needed, _MAX_DROP * under) - drop[:, None], 0) * down
        if more.max() < 1e-6 * gait.size:
            break
        # What is left after each round is smaller, and may be made up more briefly.
        radius = ease / 2**attempt
        drop += filters.envelope(more.max(1), radius) * gait.taper(len(drop), radius)
    spans = level + drop[:, None, None] * up
    short = np.maximum(1 - np.sqrt(reach) / (length(spans) + TINY), 0) * ~down
    return drop, ankles - spans * short[..., None]


def _hinge(skeleton: Skeleton, leg: Leg) -> hinges.Hinge:
    """The knee's hinge. A flat leg needs one too, or it may bend backward from straight."""
    limb = skeleton, leg.bones[0], leg.bones[leg.knee], leg.points[HEEL]
    parent = leg.bones[leg.knee - 1]
    axis = skeleton.rest[parent, :3, :3].T @ hinges.rest_axis(*limb)
    return hinges.find(*limb) or hinges.Hinge(limb[2], parent, axis, STRAIGHTEST / 3)


def _solved(
    motion: Motion, leg: Leg, shift: Floats, ankle: Floats, skinning: Floats
) -> dict[int, Floats]:
    """The leg's bones, with the hip moved by `shift` and the foot's `skinning` moved to `ankle`."""
    skeleton = motion.skeleton
    bones = motion.pose[:, leg.bones].astype(float)
    bones[..., :3, 3] += shift[:, None]
    joints = bones[..., :3, 3][:, [0, leg.knee, -1]]
    thigh = bones[:, 0] @ inverted(skeleton.rest[leg.bones[0]])
    ahead = leg.points[TOE] - leg.points[HEEL]
    halves = np.diff(joints, axis=1).swapaxes(0, 1)
    hinge, parents = _hinge(skeleton, leg), bones[:, leg.knee - 1]
    usual = turned(rotations.inverse(rotations.orthonormal(parents)), cross(*unit(halves))).mean(0)
    if dot(usual, hinge.axis) < -np.sin(STRAIGHTEST):
        # A foreleg that rests straight looks like any other, but its clips bend it backward.
        hinge = hinges.Hinge(hinge.bone, hinge.parent, unit(usual), hinges.CLEAR_BEND)
    axes = hinge.axes(parents, *halves)
    turns = two_bone.solve(ChainProblem(joints, ankle, turned(thigh, ahead), hinge=axes))

    after = joints.copy()
    after[:, 1:] = joints[:, :1] + turned(turns, np.diff(joints, axis=1)).cumsum(1)
    part = (np.arange(len(leg.bones) - 1) >= leg.knee).astype(int)
    bones = bones[:, :-1]
    bones[..., :3, 3] -= joints[:, part]
    bones[..., :3, :] = turns[:, part] @ bones[..., :3, :]
    bones[..., :3, 3] += after[:, part]
    pose = dict(zip(leg.bones[:-1], bones.swapaxes(0, 1), strict=True))

    skinning = skinning.copy()
    skinning[..., :3, 3] += (after[:, 2] - _ankle(skinning, leg))[:, None]
    pose[leg.bones[-1]] = skinning[:, FOOT] @ skeleton.rest[leg.bones[-1]]
    if leg.shoe and leg.shoe.toe is not None:
        pose[leg.shoe.toe] = skinning[:, TOES] @ skeleton.rest[leg.shoe.toe]
    return pose
