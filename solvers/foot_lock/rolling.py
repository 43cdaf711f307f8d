"""Rolls a shoe over the ground, so that whatever part of it is down neither slips nor sinks.

Holding a joint still is not enough: the heel of a shoe swings about the ankle as the foot lands.
So in each stance the foot only pitches, its toes lie flat, and it is then moved so that its lowest
point stays where it is. Between stances the shoe passes over whatever is in its way.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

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
    smoothstep,
    transformed,
    turned,
    unit,
)
from .contact_detection import HEEL, NEAR, TOE, Gait, is_down
from .shoe import FOOT, MAX_BEND, TOES, Shoe

_PIVOT, _PIVOT_IN_A_STEP, _ON_ITS_EDGE, _NEARLY_FLAT = np.radians([12, 40, 25, 8])
"""A foot that twists, leans sideways or is pitched by more than these in a stance is meant to."""
_STEP = 0.35
"""Leg lengths. A stance is a step if the hip gets so far in it."""
_ON_TIPTOE = 0.04
"""Leg lengths. The toes under a ball that is higher than this do not lie flat."""
_TOUCHING, _BEARING = 0.006, 0.001
"""Leg lengths: how near to the ground a shoe touches it, and to its lowest point a point bears."""
_EARLY, _SKID = 0.13, 0.07
"""A shoe that touches beside its contacts is held for so many seconds and leg lengths of skid."""
_LEDGE = 0.06
"""Leg lengths. A bump under a sole that is higher than this is beside it."""
_STEEPEST = np.tan(np.radians(35))
_CLEARANCE = 0.065
"""Shoe lengths by which a step clears the ground."""
_STEEPNESS, _RISING = 5.0, 1.0
"""How fast it gets that high: for each unit that it moves on, and in leg lengths a second."""
_CLEARING = 0.1
"""Seconds before an edge in which a foot rises to clear it."""
_ALONG, _ACROSS = 9, 3
"""How many samples of the ground there are under a sole."""


@dataclass(frozen=True)
class _Stance:
    """Its space moves with the ground, and is the world on the frame that it is anchored on."""

    frames: slice
    anchor: int
    """The frame on which the foot lies flattest, counted from the first of the stance."""
    space: Floats
    """(frames, 4, 4), from armature space."""
    normal: Floats
    level: float
    """With `normal`, the plane that the shoe stands on."""

    def heights(self, points: Floats) -> Floats:
        return points @ self.normal - self.level

    @cached_property
    def to_rig(self) -> Floats:
        return inverted(self.space)

    @cached_property
    def up(self) -> Floats:
        """(frames, 3): the normal in armature space."""
        return unit(self.normal @ self.space[:, :3, :3])


@dataclass(frozen=True)
class ShodFoot:
    """One foot of a gait, over frames that may repeat it."""

    gait: Gait
    side: int
    shoe: Shoe
    frames: Ints
    """The gait's frame for each of its own."""
    moved: Floats
    """(frames, 3): from the world to a space that moves with any treadmill."""

    def rolled(self, skinning: Floats, touching: Bools, ease: float) -> tuple[Floats, Bools]:
        """The foot's new pose, and the frames on which it is down.

        `touching` (frames, heel and toe) are its contacts, and `ease` is in frames.
        """
        touching = self._with_landings(skinning, touching)
        down, taper = is_down(touching), self.gait.taper(len(touching), ease)[:, None]
        stances = [self._stance(skinning, touching, each) for each in filters.spans(down)]
        turns, bends, offsets, normals = np.zeros((4, len(down), 3))
        for stance in stances:
            turns[stance.frames] = self._levelling(stance, skinning, touching)
            normals[stance.frames] = stance.normal - Z
        turns = filters.faded(turns, down, ease) * taper
        skinning = self._turned(skinning, turns, HEEL)
        if self.shoe.toe is not None:
            for stance in stances:
                bends[stance.frames] = self._toe_bends(stance, skinning, touching)
            skinning = self._turned(skinning, filters.faded(bends, down, ease / 2) * taper, TOE)
        for stance in stances:
            offsets[stance.frames] = self._without_slip(stance, skinning, taper)
        skinning[..., :3, 3] += self.gait.faded(offsets, down, ease)[:, None]
        if not self.gait.is_ground_guessed:
            normals = filters.faded(normals, down, 4 * ease) + Z
            rise = self._clearing(self.shoe.posed(skinning, self._world), normals, down) * taper
            skinning[..., :3, 3] += turned(inverted(self._world), rise * Z)[:, None]
        return skinning, down

    def slide(self, skinning: Floats, touching: Bools) -> float:
        """The farthest that the shoe slips in a stance, while it is on the ground."""
        slides = [0.0]
        for frames in filters.spans(is_down(touching)):
            stance = self._stance(skinning, touching, frames)
            points = self.shoe.posed(skinning[frames], stance.space)
            lowest = stance.heights(points).min(1)
            touches = lowest < np.percentile(lowest, 25) + _TOUCHING * self.gait.size
            slips = self._slips(points, stance.normal) * (touches[1:] & touches[:-1])[:, None]
            slides.append(float(length(slips.cumsum(0)).max(initial=0)))
        return max(slides)

    @cached_property
    def _world(self) -> Floats:
        return self.gait.motion.world[self.frames]

    def _space(self, frames: slice, anchor: int) -> Floats:
        """From armature space on those frames to the world as the ground has it on one of them."""
        motion = self.gait.ground_motion(self.frames[frames], self.side)
        space = motion[anchor] @ inverted(motion) @ self._world[frames]
        space[:, :3, 3] += self.moved[frames] - self.moved[frames][anchor]
        return space

    def _slips(self, points: Floats, normal: Floats) -> Floats:
        """(frames - 1, 3): how far what is lowest on both frames moves along the ground."""
        heights = points @ normal
        heights = heights - heights.min(1, keepdims=True)
        tops = np.maximum(heights[1:], heights[:-1])
        weights = np.exp((tops.min(1, keepdims=True) - tops) / (_BEARING * self.gait.size))
        moves = np.einsum("fn,fni->fi", weights, np.diff(points, axis=0))
        return across(moves / weights.sum(1, keepdims=True), normal)

    def _with_landings(self, skinning: Floats, touching: Bools) -> Bools:
        """The contacts, with the frames beside them on which the shoe already or still touches."""
        gait, touching = self.gait, touching.copy()
        for swing in filters.spans(~is_down(touching)):
            count = swing.stop - swing.start
            if count > _EARLY * gait.fps:  # A shorter gap is no step, and may be closed.
                count = min(round(_EARLY / gait.pace * gait.fps), count // 4)
            for end, way in ((swing.start - 1, 1), (swing.stop, -1)):
                if not (count and 0 <= end < len(touching)):
                    continue
                frames = slice(min(end, end + way * count), max(end, end + way * count) + 1)
                points = self.shoe.posed(skinning[frames], self._space(frames, 0))[::way]
                lowest = points[..., 2].min(1)
                is_low = lowest[1:] < lowest[0] + _TOUCHING * gait.size
                is_near = length(self._slips(points, Z)).cumsum() < _SKID * gait.size
                held = np.logical_and.accumulate(is_low & is_near).sum()
                touching[end + way * np.arange(held + 1)] = touching[end] & (
                    ~touching[end].all() | np.array([way < 0, way > 0])
                )
        return touching

    def _stance(self, skinning: Floats, touching: Bools, frames: slice) -> _Stance:
        gait, own = self.gait, skinning[frames]
        ups = unit(turned(self._world[frames, None] @ own, self.shoe.axes[2]))
        flatness = touching[frames].sum(1) + ups[:, FOOT, 2]
        anchor = int(flatness.argmax())
        space = self._space(frames, anchor)
        points = self.shoe.posed(own, space)
        if gait.is_ground_guessed:
            normal = ups[anchor, FOOT if touching[frames][anchor].all() else TOES]
            normal, level = normal if normal[2] > np.cos(_ON_ITS_EDGE) else Z, -np.inf
        else:
            side = turned(space[anchor] @ own[anchor, FOOT], self.shoe.axes[0])
            normal, level = self._plane(points[anchor], side, frames.start + anchor)
        lowest = float(np.median((points @ normal).min(1)))
        # A capture's own floor is seldom level, so only a given ground pulls a foot down.
        if lowest - level > (NEAR * gait.size if gait.ground else 0):
            level = lowest
        return _Stance(frames, anchor, space, normal, level)

    def _plane(self, points: Floats, side: Floats, frame: int) -> tuple[Floats, float]:
        """The normal and level of the ground under the shoe's points.

        Medians ignore an edge, so that a foot lies level on a stair and does not bridge two.
        """
        side = unit(side * (1 - Z))
        ways, middle = np.stack([cross(Z, side), side]), points.mean(0)
        spread = (points - middle) @ ways.T
        along, aside = map(np.linspace, spread.min(0), spread.max(0), (_ALONG, _ACROSS))
        grid = middle + along[:, None, None] * ways[0] + aside[:, None] * ways[1]
        heights = self.gait.ground_at(grid[None], self.frames[[frame]])[0]
        slopes = [
            np.median(np.diff(heights, axis=axis)) / (places[1] - places[0] + TINY)
            for axis, places in enumerate((along, aside))
        ]
        normal = unit(Z - np.where(np.abs(slopes) < 2 * _STEEPEST, slopes, 0) @ ways)
        levels = (grid * (1 - Z) + heights[..., None] * Z) @ normal
        is_under = levels < np.percentile(levels, 75) + _LEDGE * self.gait.size
        return normal, float(levels[is_under].max())

    def _levelling(self, stance: _Stance, skinning: Floats, touching: Bools) -> Floats:
        """(frames, 3): rotation vectors after which the foot only pitches, and is flat when it
        nearly is. A foot that pivots or stands on its edge goes on doing so."""
        foot, up, frames = skinning[stance.frames, FOOT], stance.up, stance.frames
        sides = unit(turned(foot, self.shoe.axes[0]))
        level = across(turned(stance.space, sides), stance.normal)
        twists = np.unwrap(rotations.angle_about(stance.normal, level[stance.anchor], level))
        hips = self._hips[frames][[0, -1]]
        passed = length(np.diff(transformed(stance.space[[0, -1]], hips), axis=0)[0] * (1 - Z))
        pivot = _PIVOT_IN_A_STEP if passed > _STEP * self.gait.size else _PIVOT
        twists = (twists - twists[stance.anchor]) * _unmeant(np.ptp(twists), pivot)
        level = turned(stance.to_rig, turned(rotations.about(stance.normal, -twists), level))
        # A clip that was made on a level floor has its soles level, whatever the ground.
        rolls = np.arcsin(dot(sides, up).clip(-1, 1))
        own = np.arcsin(unit(turned(stance.space, sides))[:, 2].clip(-1, 1))
        rolls *= 1 - _unmeant(min(np.abs(rolls).max(), np.abs(own).max()), _ON_ITS_EDGE)
        wanted = unit(level) * np.cos(rolls)[:, None] + up * np.sin(rolls)[:, None]
        turns = rotations.between(sides, wanted)
        pitches = rotations.angle_about(wanted, up, turned(turns, turned(foot, self.shoe.axes[2])))
        is_flat = touching[frames, HEEL] & touching[frames, TOE]
        for flat in filters.spans(is_flat):
            pitches[flat] *= _unmeant(np.abs(pitches[flat]).max(), _NEARLY_FLAT)
        pitches = filters.faded(pitches[:, None], is_flat, _EARLY * self.gait.fps)[:, 0]
        return rotations.to_vector(rotations.about(wanted, -pitches) @ turns)

    @cached_property
    def _hips(self) -> Floats:
        return self.gait.motion.pose[self.frames, self.gait.legs[self.side].bones[0], :3, 3]

    def _toe_bends(self, stance: _Stance, skinning: Floats, touching: Bools) -> Floats:
        """(frames, 3): rotation vectors that lay the toes on the ground while the heel is up, and
        otherwise keep them in line with the foot."""
        leg, own = self.gait.legs[self.side], skinning[stance.frames]
        foot, toes = rotations.orthonormal(own[:, FOOT]), rotations.orthonormal(own[:, TOES])
        sides, ups = (turned(foot, axis) for axis in self.shoe.axes[::2])
        pitches = rotations.angle_about(sides, stance.up, ups)
        wanted = rotations.about(sides, -pitches.clip(0, MAX_BEND)) @ foot
        balls = stance.heights(transformed(stance.space @ own[:, FOOT], leg.points[TOE]))
        rise = (balls - self.gait.clearance[self.frames[stance.frames], self.side, TOE]).min()
        amount = _unmeant(rise / self.gait.size, _ON_TIPTOE) * _unmeant(pitches.min(), np.pi / 2.5)
        return rotations.to_vector(wanted @ rotations.inverse(toes)) * amount

    def _turned(self, skinning: Floats, vectors: Floats, joint: int) -> Floats:
        """With the foot turned about the ankle, or the toes about the ball."""
        first = FOOT if joint == HEEL else TOES
        pivots = transformed(skinning[:, first], self.gait.legs[self.side].points[joint])
        skinning = skinning.copy()
        turns = rotations.around(rotations.from_vector(vectors), pivots)
        skinning[:, first:] = turns[:, None] @ skinning[:, first:]
        return skinning

    def _without_slip(self, stance: _Stance, skinning: Floats, taper: Floats) -> Floats:
        """(frames, 3): armature-space offsets that keep the shoe's lowest point on its spot.

        A stance at a cut end is held where the clip has it at that end.
        """
        points, taper = self.shoe.posed(skinning[stance.frames], stance.space), taper[stance.frames]
        slid = np.vstack([np.zeros(3), self._slips(points, stance.normal).cumsum(0)])
        offsets = slid[stance.anchor if taper.min() == 1 else taper.argmin()] - slid
        offsets *= taper if taper[[0, -1]].max() == 0 else 1
        offsets -= stance.heights(points).min(1)[:, None] * stance.normal * taper
        return turned(stance.to_rig, offsets)

    def _clearing(self, points: Floats, normals: Floats, down: Bools) -> Floats:
        """(frames, 1): how far a shoe in the air must rise to clear the ground, eased in and out.

        A foot that never gets high is meant to slide, and is only kept out of the ground.
        """
        gait, free, heights = self.gait, np.flatnonzero(~down), np.zeros(len(down))
        if len(free):
            probes = _probes(points[free], normals[free])
            heights[free] = (probes[..., 2] - gait.ground_at(probes, self.frames[free])).min(1)
        lowest, rise = dot(points, normals[:, None]).argmin(1), np.zeros(len(down))
        points, radius = points + self.moved[:, None], _CLEARING * gait.fps
        scale = float(np.median(length(turned(self._world, self.shoe.axes[1]))))
        clearance = _CLEARANCE * self.shoe.length * scale
        for swing in filters.spans(~down):
            frames, own = np.arange(swing.start, swing.stop), heights[swing]
            wanted, since = np.full(len(frames), clearance), np.full(len(frames), np.inf)
            for end in (end for end in (swing.start - 1, swing.stop) if 0 <= end < len(down)):
                moves = points[frames, lowest[frames]] - points[end, lowest[frames]]
                gone, since = length(moves * (1 - Z)), np.minimum(since, np.abs(frames - end))
                wanted = np.minimum(wanted, clearance * np.tanh(_STEEPNESS * gone / clearance))
                # A shoe that leaves over an edge must clear that too.
                above = (points[frames] @ normals[end]).min(1) - (points[end] @ normals[end]).min()
                is_beside = (gone < _LEDGE * gait.size) & (np.abs(frames - end) < radius + 1)
                own = np.where(is_beside, np.minimum(own, above), own)
            wanted = np.minimum(wanted, _RISING * gait.size * since / gait.fps)
            is_step = np.ptp(points[frames, :, 2].mean(1)) > clearance / 2
            is_step |= len(frames) < _EARLY * gait.fps
            lacking = np.maximum(wanted * is_step - own, 0)
            eased = filters.envelope(lacking, radius) * smoothstep(0, radius, since)
            rise[swing] = np.maximum(eased, lacking)
        return rise[:, None]


def _unmeant(amount: Floats | float, limit: float) -> Floats:
    """1 for an amount below the limit, which is taken for an error, and 0 well above it."""
    return smoothstep(1.5 * limit, limit, np.asarray(amount))


def _probes(points: Floats, normals: Floats) -> Floats:
    """(frames, n, 3): the few places of a shoe under which the ground is looked at.

    They are its lowest point, its ends, and a line between those, which an edge may cut.
    """
    frames = np.arange(len(points))[:, None]
    level = (points - points.mean(1, keepdims=True)) * (1 - Z)
    along = unit(level[frames[:, 0], length(level).argmax(1)])
    aside = cross(Z, along) / 2
    ways = [-normals, along + aside, along - aside, -along + aside, -along - aside]
    ways += [along - normals, -along - normals]
    found = points[frames, (points @ np.stack(ways, 2)).argmax(1)]
    between = np.linspace(found[:, -2], found[:, -1], 5, axis=1)[:, 1:-1]
    return np.hstack([found, between])
