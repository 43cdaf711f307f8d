"""Analyses a clip's feet: the height of its floor, its speed, and how they move over the ground."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..humanoid import by_shape
from ..math import filters
from ..math.arrays import (
    Bools,
    Floats,
    Ints,
    Z,
    dot,
    inverted,
    length,
    smoothstep,
    transformed,
    turned,
)
from ..rig.skeleton import Motion, Skeleton
from .shoe import Shoe

HEEL, TOE = 0, 1
NEAR = 0.08
"""A stance that is nearer to a given ground than this many leg lengths is set down on it."""
_WALK_SPEED = 3.0
"""The top speed of a walker's foot, in leg lengths a second."""
_AIRBORNE = 0.1
"""Leg lengths above the floor, from which a foot is in the air."""


@dataclass(frozen=True)
class Ground:
    height: Callable[[Floats, Ints], Floats]
    """The ground's height under world points (n, ..., 3) on frames (n,); NaN where there is none.
    """
    motion: Floats | None = None
    """(frames, legs, 4, 4): the motion since the first frame of the ground under each foot, or
    None.
    """
    is_guessed: bool = False
    """Whether it is only taken to be wherever the soles are."""


@dataclass(frozen=True)
class Leg:
    bones: list[int]
    """From the thigh to the foot, twist bones included."""
    knee: int
    """The shin's index in `bones`."""
    points: Floats
    """(2, 3) at rest: the ankle, which stands for the heel, and the ball, for the toe."""
    toe: int | None = None
    shoe: Shoe | None = None

    @classmethod
    def of(cls, skeleton: Skeleton, roles: Mapping[str, int], side: str) -> "Leg":
        thigh, shin, foot = (roles[f"{part}.{side}"] for part in ("thigh", "shin", "foot"))
        toe = roles.get(f"toe.{side}")
        ball = skeleton.tips[foot] if toe is None else skeleton.heads[toe]
        bones = by_shape.path(skeleton, thigh, shin)
        below = by_shape.path(skeleton, shin, foot)[1:] or [foot]
        return cls(bones + below, len(bones) - 1, np.stack([skeleton.heads[foot], ball]), toe)

    @property
    def joints(self) -> list[int]:
        return [self.bones[0], self.bones[self.knee], self.bones[-1]]


def is_down(touching: Bools) -> Bools:
    """Whether either the heel or the toe touches."""
    return touching[..., HEEL] | touching[..., TOE]


def sole_height(skeleton: Skeleton, legs: list[Leg]) -> float:
    """The height of the soles at rest. Without shoes or a floor, that of the lowest toe."""
    if shoes := [leg.shoe for leg in legs if leg.shoe]:
        return min(shoe.bottom for shoe in shoes)
    lowest = min(float((leg.points @ skeleton.up).min()) for leg in legs)
    size = length(np.diff(skeleton.heads[legs[0].joints], axis=0)).sum()
    # Most rigs stand on their origin. Captured ones hang from it.
    return 0 if 0 < lowest < 0.2 * size else lowest


@dataclass(frozen=True)
class Gait:
    """The legs' motion over a ground.

    Point arrays are (frames, legs, heel and toe, ...), in the world.
    """

    motion: Motion
    legs: list[Leg]
    fps: float
    ground: Ground | None = None
    cuts: tuple[bool, bool] = (False, False)
    """Whether the clip goes on, unchanged, before the first frame and after the last."""
    walks: Bools | None = None
    """(frames,): where it is known to be a walk or a run, in which no foot is meant to pivot."""

    def taper(self, count: int, reach: float) -> Floats:
        """Weights (count,): 0 at an end that is cut, and 1 from `reach` frames in."""
        weights, frames = np.ones(count), np.arange(count, dtype=float)
        for is_cut, distance in zip(self.cuts, (frames, frames[::-1]), strict=True):
            if is_cut and reach >= 1:
                weights *= smoothstep(0, reach, distance)
        return weights

    def faded(self, changes: Floats, known: Bools, ease: float) -> Floats:
        """The changes where they are known, eased to zero elsewhere and by an end that is cut."""
        is_cut = self.taper(len(known), 1) == 0
        return filters.faded(changes * known[:, None], known | is_cut, ease)

    @cached_property
    def feet(self) -> Floats:
        """(frames, legs, 4, 4): from the rest pose to the world."""
        bones = [leg.bones[-1] for leg in self.legs]
        return self.motion.to_world(bones) @ inverted(self.motion.skeleton.rest[bones])

    def skinning(self, side: int, pose: Mapping[int, Floats] | None = None) -> Floats:
        """(frames, 3, 4, 4): the armature-space matrices that take the bones of one shoe from rest
        to their poses in the gait, or to those in `pose`."""
        leg, motion = self.legs[side], self.motion
        toe = leg.shoe.toe if leg.shoe else None
        bones = [*leg.bones[-2:], leg.bones[-1] if toe is None else toe]
        poses = np.stack([(pose or {}).get(bone, motion.pose[:, bone]) for bone in bones], 1)
        return poses @ inverted(motion.skeleton.rest[bones])

    @cached_property
    def points(self) -> Floats:
        return transformed(self.feet[:, :, None], np.array([leg.points for leg in self.legs]))

    @cached_property
    def joints(self) -> Floats:
        """(frames, legs, 3, 3): hip, knee and ankle."""
        return np.stack([self.motion.to_world(leg.joints)[..., :3, 3] for leg in self.legs], 1)

    @cached_property
    def size(self) -> float:
        """The length of a leg."""
        return float(np.median(length(np.diff(self.joints, axis=2)).sum(2)))

    @cached_property
    def clearance(self) -> Floats:
        """How far each point is above the sole under it."""
        skeleton = self.motion.skeleton
        heights = dot(np.array([leg.points for leg in self.legs]), skeleton.up)
        sole = sole_height(skeleton, self.legs)
        return (heights - sole) * np.maximum(turned(self.feet, skeleton.up)[..., 2:], 0)

    @cached_property
    def soles(self) -> Floats:
        return self.points[..., 2] - self.clearance

    @cached_property
    def floor(self) -> float:
        """The height of the floor that the clip was animated on."""
        return self._level_of(self.soles)

    def _level_of(self, soles: Floats) -> float:
        lowest = soles.min((1, 2))
        # A runner is in the air on most frames, and those say nothing about the floor.
        down = lowest[lowest <= np.percentile(lowest, 15) + _AIRBORNE * self.size]
        return float(np.percentile(down, 15))

    @cached_property
    def terrain(self) -> Floats:
        """The height of the ground at each point."""
        return self.ground_at(self.points, np.arange(len(self.points)))

    def ground_at(self, points: Floats, frames: Ints) -> Floats:
        """The ground's height at the points. Without a ground, it is the clip's floor.

        A floor just below zero is raised to zero, unless only a part of the clip is being changed.
        """
        level = 0 if -0.15 * self.size < self.floor < 0 and not any(self.cuts) else self.floor
        if self.ground is None:
            return np.full(points.shape[:-1], level, float)
        return np.nan_to_num(self.ground.height(points, frames), nan=level)

    @property
    def is_ground_guessed(self) -> bool:
        return bool(self.ground and self.ground.is_guessed)

    @property
    def _ground_motion(self) -> Floats | None:
        return self.ground.motion if self.ground else None

    @cached_property
    def _is_over_ground(self) -> Bools:
        """(frames, legs)."""
        if self.ground is None:
            return np.zeros(self.points.shape[:2], bool)
        heights = self.ground.height(self.points, np.arange(len(self.points)))
        return np.isfinite(heights).sum(2) > 0

    def ground_motion(self, frames: Ints, leg: int) -> Floats:
        """(frames, 4, 4): how what the foot stands on moves from the first of those frames."""
        motion = self._ground_motion
        if motion is None or self._is_over_ground[frames, leg].mean() < 0.5:
            return np.tile(np.eye(4), (len(frames), 1, 1))
        return motion[frames, leg] @ inverted(motion[frames[0], leg])

    @cached_property
    def _carried(self) -> Floats:
        """How far the ground under each point moves from one frame to the next."""
        motion, points = self._ground_motion, self.points[:-1]
        if motion is None:
            return np.zeros_like(points)
        steps = (motion[1:] @ inverted(motion[:-1]))[:, :, None]
        return (transformed(steps, points) - points) * self._is_over_ground[:-1, :, None, None]

    @cached_property
    def heights(self) -> Floats:
        """The soles' heights above the clip's floor or the ground, whichever is nearer."""
        options = [self.soles - self.floor, self.soles - self.terrain]
        if (motion := self._ground_motion) is not None:  # The clip's floor may move with it.
            soles = transformed(inverted(motion)[:, :, None], self.points)[..., 2]
            soles -= self.clearance
            options.append(soles - self._level_of(soles))
        return min(options, key=lambda each: np.abs(each.min((1, 2))).mean())

    @cached_property
    def drift(self) -> Floats:
        """The steady velocity, if any, at which feet slide over the ground while they are down."""
        return self._drift_of(np.diff(self.points, axis=0) - self._carried)

    def _drift_of(self, steps: Floats) -> Floats:
        steps = steps * self.fps * (1 - Z)
        down = np.maximum(self.heights[1:], self.heights[:-1]).reshape(
            len(steps), 2 * len(self.legs)
        )
        lowest = steps.reshape(*down.shape, 3)[np.arange(len(steps)), down.argmin(1)]
        lows = down.min(1) / self.size
        # A runner's foot is hardly down for a whole step, so the nearest steps must do.
        near = np.clip(np.percentile(lows, 20), 0.03, 1.5 * _AIRBORNE) if len(lows) else 0
        lowest = lowest[lows <= near]
        if len(lowest) < 2:
            return np.zeros(3)
        drift = np.median(lowest, axis=0)
        steady = np.median(length(lowest - drift)) < 0.5 * length(drift)
        return drift * (steady and length(drift) > 0.05 * self.size)

    @cached_property
    def travel(self) -> Floats:
        """How far the hips go over the ground, from the first frame to the last."""
        carried = self._carried.sum(0).mean((0, 1))
        return (self.joints[-1, :, 0] - self.joints[0, :, 0]).mean(0) - carried

    @cached_property
    def belt(self) -> Floats:
        """The velocity of the treadmill that an in-place cycle walks on; else zero."""
        slid = length(self.drift) * (len(self.points) - 1) / self.fps
        return self.drift * (length(self.travel) < 0.15 * slid)

    @cached_property
    def loops(self) -> bool:
        """Whether the legs end as they began, on ground that stands still."""
        gaps = [track[-1] - track[0] - self.travel for track in (self.points, self.joints)]
        may_loop = len(self.points) > 2 and self._ground_motion is None
        return may_loop and length(np.hstack(gaps)).max() < 0.005 * self.size

    @cached_property
    def velocities(self) -> Floats:
        """The points' velocities between frames, without the drift, in leg lengths a second.

        They are relative to a moving ground or to the world: whichever the feet rest on.
        """
        steps = np.diff(self.points, axis=0)
        options = [(steps - self._carried) * self.fps - self.drift]
        if self._ground_motion is not None:
            options.append(steps * self.fps - self._drift_of(steps))
        return min(options, key=lambda each: length(each).min((1, 2)).sum()) / self.size

    @cached_property
    def relative_speed(self) -> float:
        """The feet's top speed, as a multiple of a walker's."""
        speeds = length(self.velocities)
        return float(np.percentile(speeds, 98)) / _WALK_SPEED if speeds.size else 0

    @property
    def pace(self) -> float:
        """The clip's speed, clamped; 1 for a walk.

        Thresholds scale with it, so slow motion works too.
        """
        return min(max(self.relative_speed, 0.2), 2.5)

    def slide(self, points: Floats, contacts: Bools) -> float:
        """The farthest that a point gets from where it touched down."""
        slides = [0.0]
        for leg, point in np.ndindex(contacts.shape[1:]):
            for span in filters.spans(contacts[:, leg, point]):
                frames = np.arange(span.start, span.stop)
                back = inverted(self.ground_motion(frames, leg))
                track = transformed(back, points[span, leg, point])
                track -= np.outer(frames / self.fps, self.belt)
                slides.append(float(length(track - track[0]).max()))
        return max(slides)
