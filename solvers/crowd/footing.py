"""Fits walkers to their terrain, on every frame.

Each agent gets the slope of a plane through its origin. An agent that shares its pose with others
is sheared to that plane, which puts its feet on a slope exactly. One in a close-up bends its legs
to it, and on uneven ground each of its feet also gets its own step from the plane.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...messages import Message
from ..math import filters
from ..math.arrays import Bools, Floats, Ints, inverted, length, turned
from ..particles.world import HUMAN_HEIGHT
from ..progress import Progress, Task
from . import footholds, terrain_surface
from .deformation import Deformation
from .footholds import Footholds, Places, Soles, rise
from .grid import Field
from .model import Paths
from .terrain_map import Land
from .terrain_surface import TerrainSurface

REACH, TOLERANCE = 0.4, 0.015
"""Ground is even if it is this near to a plane as far as the feet reach, in human metres."""
HIGHEST_STEP = 0.7
"""Ground that is further above or below an agent is a wall or a drop, and no foot goes there."""
STEEPEST = 0.8
"""The slope that an agent's plane has at most, on uneven ground."""
STEP_BITS = 10
STEP_RANGES = 0.5, 1.5
"""The largest offset of a foot, in the character's heights, and the largest change of its slope."""
STRAIGHTEST = 0.995
"""The share of its length to which a leg is straightened, before the hips are lowered."""
_STRIDE_SECONDS, _SETTLING, _JUMP_SECONDS = 0.5, 0.12, 0.045
_TIPPINGS, _TIP_SECONDS, _BETWEEN = 3, 0.08, 0.012
_GIVE, _KNEE = 2, 0.08
"""How far a foot in the air may be raised, against its height; and the room round a knee."""
_BATCH = 40_000
"""Agents times frames."""


class Feet(NamedTuple):
    """A character's feet, in its own space, for each pose in its table."""

    soles: Floats
    """(poses, 2, points, 3): points under the left and the right foot, heel and toe first."""
    shoes: Floats
    """Likewise, more points all over the lower part of each foot."""
    joints: Floats | None
    """(poses, 2, 3, 3): the hip, the knee and the ankle of each leg, if those can be bent."""
    upright: Floats
    """(poses,): 1 for a pose on its feet, and 0 for one that lies."""
    floor: float
    """The height of the soles when they are down."""
    width: float
    """Of a foot."""
    height: float
    """Of the character."""


class Walkers(NamedTuple):
    """Agents of one character."""

    paths: Paths
    poses: Ints
    """(frames, agents)."""
    scale: Floats
    """(agents, 3). X is negative for a mirrored one."""
    strides: Floats
    """(frames, agents): their strides, as shares of their poses'."""

    def of(self, agents: Ints, frames: slice = slice(None)) -> "Walkers":
        resting = None if self.paths.resting is None else self.paths.resting[frames]
        paths = Paths(self.paths.states[frames], None, resting).of(agents)
        return Walkers(
            paths, self.poses[frames, agents], self.scale[agents], self.strides[frames, agents]
        )

    def upright(self, feet: Feet) -> Floats:
        """(frames, agents): 1 for those on their feet, and 0 for those that lie."""
        upright = feet.upright.astype(np.float32)[self.poses]
        return upright if self.paths.resting is None else upright * np.isnan(self.paths.resting)


@dataclass
class Footing:
    """Arrays begin with (frames, agents)."""

    slope: Places
    """In the agent's own space, as x + iy."""
    move: Floats | None = None
    """(..., 3): how far its origin is moved from its path, in the world."""
    steps: Ints | None = None
    """(..., 2, 2): for each foot, its offset from the plane and its change of slope, packed.

    The third part of a change of slope is how far the hips are above the mean of the feet's floors.
    """

    def put(self, agents: Ints | slice, part: "Footing") -> None:
        """Take over the values of some of the agents."""
        for name, values in vars(part).items():
            if values is not None:
                if getattr(self, name) is None:
                    setattr(self, name, np.zeros(self.slope.shape + values.shape[2:], values.dtype))
                getattr(self, name)[:, agents] = values

    def at_start(self, matrix: Floats) -> "Footing":
        """Its first frame, with the move turned by the matrix."""
        move = None if self.move is None else turned(matrix, self.move[:1])
        return Footing(self.slope[:1], move, None if self.steps is None else self.steps[:1])


@dataclass(frozen=True)
class Terrain:
    land: Land
    heights: Field
    triangles: Floats
    carrier: Floats | None
    """(frames, 4, 4): the terrain's motion, if it moves."""

    @classmethod
    def of(cls, land: Land, carrier: Floats | None) -> "Terrain | None":
        if land.heights is None or land.terrain is None:
            return None
        return cls(land, land.heights, land.terrain, carrier)

    def carried(self, paths: Paths) -> Paths:
        """Paths of the world, in the terrain's space."""
        return paths if self.carrier is None else paths.moved(inverted(self.carrier))

    def strides(self, paths: Paths, fps: float) -> Floats:
        """(frames, agents): the share of its stride that each walker takes."""
        if self.land.grades is None:
            return np.broadcast_to(np.float32(1), paths.travelled.shape)
        shares = [
            self.land.stride_shares(state[:2], np.array([np.sin(state[5]), -np.cos(state[5])]))
            for state in self.carried(paths).states
        ]
        return filters.smoothed(np.array(shares, float), 0.2 * fps).astype(np.float32)

    @cached_property
    def surface(self) -> TerrainSurface:
        return TerrainSurface(self.triangles, self.heights.lattice)


def fit(
    terrain: Terrain, walkers: Walkers, feet: Feet, fps: float, deformation: Deformation | None
) -> Task[Footing]:
    """The footing of walkers whose paths are in the world, on the terrain as it is deformed."""
    carrier, in_world = terrain.carrier, walkers.paths
    walkers = walkers._replace(paths=terrain.carried(in_world))
    if deformation:
        states = walkers.paths.states.copy()
        states[:, 2] -= deformation.rise
        walkers = walkers._replace(paths=replace(walkers.paths, states=states))
    metre = feet.height * float(np.median(walkers.scale[:, 2])) / HUMAN_HEIGHT
    is_uneven = terrain_surface.uneven(
        terrain.heights, terrain.triangles, REACH * metre, TOLERANCE * metre
    )
    slope, meets_uneven = _along_paths(terrain.heights, is_uneven, walkers.paths)
    footing, steps = Footing(slope), meets_uneven | (np.abs(walkers.strides - 1).max(0) > 0.01)
    stepping = np.flatnonzero(steps & deformation.is_gentle.all(0) if deformation else steps)
    batches = np.array_split(stepping, len(stepping) * len(slope) // _BATCH + 1)
    for number, batch in enumerate(batches):
        is_still = _stands_still(walkers.of(batch), feet, metre) if len(batch) else batch > 0
        for agents, frames in ((batch[is_still], slice(1)), (batch[~is_still], slice(None))):
            if len(agents):
                stepper = _Stepper(terrain.surface, walkers.of(agents, frames), feet, metre, fps)
                footing.put(agents, stepper.footing())
        yield Progress(Message("Fitting feet"), number + 1, len(batches))

    if deformation:
        _deform(footing, deformation, walkers.upright(feet))
    footing.slope *= _heading(walkers.paths).conj()
    if carrier is not None:
        x, y, z = carrier[:, :3, 2:3].swapaxes(0, 1)
        footing.slope -= (x + 1j * y) / z * _heading(in_world).conj()
        if footing.move is not None:
            footing.move = turned(carrier[:, None], footing.move).astype(np.float32)
    footing.slope = _in_own_space(footing.slope, walkers)
    if feet.upright.min() < 1 or in_world.resting is not None:
        footing.slope *= walkers.upright(feet)  # Those that lie are tilted whole, by their paths.
    return footing


def _deform(footing: Footing, deformation: Deformation, upright: Floats) -> None:
    """Change a footing on the terrain's first shape, in place, to that on its present one."""
    is_gentle = deformation.is_gentle.all(0)
    footing.slope = np.where(is_gentle, footing.slope + deformation.tilt, deformation.slope)
    if footing.move is None:
        footing.move = np.zeros((*upright.shape, 3), np.float32)
    # An agent that is moved aside is no longer over the place at which the ground was read.
    aside = rise(deformation.tilt, footing.move[..., 0] + 1j * footing.move[..., 1])
    footing.move[..., 2] += np.where(is_gentle, aside, deformation.lift * upright)


def _heading(paths: Paths) -> Places:
    """The rotation from each agent's space to the world."""
    yaw = paths.states[:, 5]
    return np.cos(yaw) + np.complex64(1j) * np.sin(yaw)


def _along_paths(heights: Field, is_uneven: Bools, paths: Paths) -> tuple[Places, Bools]:
    """The raster's slope under the agents, and which of them ever come to uneven ground."""
    slope = np.empty(paths.travelled.shape, np.complex64)
    meets_uneven, is_any_uneven = np.zeros(slope.shape[1], bool), is_uneven.any()
    for frame, state in enumerate(paths.states):
        slope[frame].real, slope[frame].imag = heights.with_slope(state[:2])[1]
        if is_any_uneven:
            meets_uneven |= is_uneven[heights.lattice.nearest(state[:2])]
    slope[1:-1] = (slope[:-2] + slope[1:-1] + slope[2:]) / 3
    return slope, meets_uneven


def _in_own_space(slope: Places, walkers: Walkers) -> Places:
    """A slope along each agent's heading, less its lean and in units of its scale."""
    across, along, scale = slope.real, slope.imag, walkers.scale.T.astype(np.float32)
    if (leans := walkers.paths.states[:, 3:5]).any():
        across = np.tan(np.arctan(across) - leans[:, 0])
        along = np.tan(np.arctan(along) - leans[:, 1])
    return across * (scale[0] / scale[2]) + np.complex64(1j) * (along * (scale[1] / scale[2]))


def _stands_still(walkers: Walkers, feet: Feet, metre: float) -> Bools:
    """Which agents keep their feet in one place, so that one frame serves for all."""
    ends = _placed(walkers, feet.soles[:, :, footholds.TOE])
    return np.abs(ends - ends[0]).max((0, 2)) < footholds.DRIFT * metre


def _placed(walkers: Walkers, points: Floats) -> Places:
    """Where points (poses, ..., 3) of the agents are in the world, as (frames, agents, ...)."""
    x, y = walkers.paths.states[:, :2].swapaxes(0, 1).astype(float)
    return (x + 1j * y)[..., *[None] * (points.ndim - 2)] + _offsets(walkers, points)


def _offsets(walkers: Walkers, points: Floats) -> Places:
    """As `_placed`, but from each agent's origin."""
    spread = (..., *[None] * (points.ndim - 2))
    own = (points[..., 0] + 1j * points[..., 1]).astype(np.complex64)[walkers.poses]
    wide, deep, _ = walkers.scale.T.astype(np.float32)
    own.real *= wide[spread]
    own.imag *= deep[spread]
    return own * _heading(walkers.paths)[spread]


class _Stepper:
    """Fits some walkers foot by foot. It works in metres for a character of human height."""

    def __init__(
        self, surface: TerrainSurface, walkers: Walkers, feet: Feet, metre: float, fps: float
    ) -> None:
        self._surface, self._walkers, self._feet = surface, walkers, feet
        self._metre, self._fps = metre, fps
        x, y, self._level = walkers.paths.states[:, :3].swapaxes(0, 1).astype(float) / metre
        self._origin, self._heading = x + 1j * y, _heading(walkers.paths)
        offsets, self._heights = self._of_points(feet.soles)
        self._places = self._origin[..., None, None] + offsets
        forward = -1j * self._heading[..., None]
        centre, _ = footholds.footprints(self._places, self._heights, forward)
        ahead = rise(forward, centre - self._origin[..., None])
        self._shortening = forward * ahead * (walkers.strides[..., None] - 1)
        """(frames, agents, 2): how far each foot is moved for a shorter stride."""

    def _of_points(self, points: Floats) -> tuple[Places, Floats]:
        """The offsets of points (poses, 2, n, 3) of the feet, and their heights over the floor."""
        walkers, points = self._walkers, points - (0, 0, self._feet.floor)
        heights = (points[..., 2] / self._metre).astype(np.float32)[walkers.poses]
        heights *= walkers.scale[:, 2, None, None]
        return _offsets(walkers, points / self._metre), heights

    def _ground(self, places: Places, level: Floats) -> Floats:
        found = self._surface.heights(places.real * self._metre, places.imag * self._metre)
        found /= self._metre
        return np.where(np.abs(found - level) < HIGHEST_STEP, found, level)

    def footing(self) -> Footing:
        """With its slope in the world."""
        held, upright = self._footholds(), self._walkers.upright(self._feet)
        slope, shifts = self._slope(held), [self._over_a_stride(held.shift.mean(2))]
        if len(slope) == 1:  # One that stands can as well go with either foot.
            shifts += list(np.moveaxis(held.shift, 2, 0))
        planes = [(shift, *self._plane(shift, slope, held.slope.mean(2))) for shift in shifts]
        *options, gaps = map(np.array, zip(*planes, strict=True))
        best = gaps.argmin(0)[None]
        shift, height, slope = (np.take_along_axis(each, best, 0)[0] for each in options)
        lift = (height - self._level) * upright
        move = np.stack([shift.real, shift.imag, lift], -1) * self._metre
        steps = self._steps(held, shift, self._level + lift, slope, upright)
        return Footing(slope.astype(np.complex64), move.astype(np.float32), steps)

    def _footholds(self) -> Footholds:
        """(frames, agents, 2)."""
        moves = np.abs(np.diff(self._origin, axis=0, prepend=self._origin[:1]))
        frames, _, _, points = self._places.shape
        soles = Soles(
            (self._places + self._shortening[..., None]).reshape(frames, -1, points),
            self._heights.reshape(frames, -1, points),
            forward=-1j * self._heading.repeat(2, 1),
            level=self._level.repeat(2, 1),
            pace=moves.repeat(2, 1) * self._fps,
            width=self._feet.width * HUMAN_HEIGHT / self._feet.height,
        )
        found = footholds.find(soles, self._ground, self._fps)
        return Footholds(*(each.reshape(frames, -1, 2) for each in found))

    def _over_a_stride(self, values: Places) -> Places:
        return filters.smoothed(values, _STRIDE_SECONDS * self._fps)

    def _slope(self, held: Footholds) -> Places:
        """The plane's through the footholds of a stride. Where they are close, their own."""

        def mean(values: Places) -> Places:
            return self._over_a_stride(values.mean(2))

        places, heights = held.centre + held.shift - self._origin[:1, :, None], held.height
        middle, sole = mean(places), 0.003
        spread = mean(np.abs(places) ** 2) - np.abs(middle) ** 2 + 2 * sole
        climb = mean(places * heights) - middle * mean(heights) + sole * mean(held.slope)
        slope = footholds.slope_from(spread, mean(places**2) - middle**2, climb)
        return slope / np.maximum(np.abs(slope) / STEEPEST, 1)

    def _plane(self, shift: Places, slope: Places, own: Places) -> tuple[Floats, Places, Floats]:
        """The height and the slope at which the sheared soles are as clear as on a level floor.

        Where one foot would hold the other off the ground, the plane tips toward that. Also returns
        a cost for the gap and the shear. `own` is the slope of the footholds themselves.
        """
        offsets, heights = self._of_points(self._feet.shoes)
        places = (self._origin + shift)[..., None, None] + offsets
        floor = self._ground(places, self._level[..., None, None]) - heights
        floor = (floor - self._level[..., None, None]).astype(np.float32)
        lowest, apart = heights.min(3), -np.diff(offsets.mean(3))[..., 0]
        if len(slope) > 1:  # Tipped sideways, a walker would rock.
            uphill = slope / (np.abs(slope) + 0.05)
            apart = uphill * rise(uphill, apart)
        for tippings_left in range(_TIPPINGS, -1, -1):
            needed = (floor - rise(slope.astype(np.complex64)[..., None, None], offsets)).max(3)
            left, right = np.moveaxis((needed - (needed + lowest)[..., ::-1]).clip(0), 2, 0)
            if tippings_left:
                tip = (left - right) * apart / (np.abs(apart) ** 2 + 0.012)
                slope = slope + filters.smoothed(tip, _TIP_SECONDS * self._fps)
        # The edge of a step may be between two points of a sole.
        spare = _BETWEEN * np.abs(slope - own).clip(0, 0.6)
        height = self._level + needed.max(2) + lowest.min(2) + spare
        # A toe that passes a step's edge would make the whole body jump.
        trend = self._over_a_stride(height)
        height = trend + filters.smoothed(height - trend, _JUMP_SECONDS * self._fps)
        return height, slope, left + right + 0.05 * np.abs(slope)

    def _steps(
        self, held: Footholds, shift: Places, height: Floats, slope: Places, upright: Floats
    ) -> Ints | None:
        """How each foot's plane differs from the agent's, at its ankle and in the agent's space."""
        if (joints := self._feet.joints) is None:
            return None
        ankles = _placed(self._walkers, joints[:, :, 2]) / self._metre
        shortening = self._shortening
        own: Floats = held.height + rise(held.slope, ankles + shortening - held.centre)
        hips, own = self._hips(
            joints, ankles + shortening + held.shift - shift[..., None], own, shift
        )
        common = height[..., None] + rise(slope[..., None], ankles - self._origin[..., None])
        back, scale = self._heading.conj()[..., None], self._walkers.scale[:, None]
        aside = (held.shift + shortening - shift[..., None]) * back
        tilt = (held.slope - slope[..., None]) * back
        offsets = np.stack([aside.real, aside.imag, own - common], -1) * self._metre / scale
        hips = (hips - own.mean(2))[..., None] * self._metre / self._feet.height + 0 * own
        tilts = np.stack([tilt.real * scale[..., 0], tilt.imag * scale[..., 1], hips], -1)
        tilts /= scale[..., 2:]
        both = np.stack([offsets / self._feet.height / STEP_RANGES[0], tilts / STEP_RANGES[1]], -2)
        return packed(both * upright[..., None, None, None])

    def _hips(
        self, joints: Floats, ankles: Places, floors: Floats, shift: Places
    ) -> tuple[Floats, Floats]:
        """The height of the body's floor: as high as both legs reach, but without jerks.

        The ankles are at those places, over floors of those heights. The knees are kept clear of
        the steps. A foot in the air does not pull the body down: its floor is returned, raised.
        """
        size = self._walkers.scale[:, 2, None] / self._metre
        hip, knee, ankle = np.moveaxis(joints, 2, 0)
        reach = np.maximum(
            STRAIGHTEST * (length(hip - knee) + length(knee - ankle)), length(hip - ankle)
        )
        aside = np.abs(ankles - _placed(self._walkers, hip) / self._metre)
        poses = self._walkers.poses
        rises = np.sqrt(((reach[poses] * size) ** 2 - aside**2).clip(0))
        reached = floors + rises - (hip - ankle)[poses, :, 2] * size
        give = _GIVE * (self._heights.min(3) - footholds.DOWN).clip(0)
        knees = _placed(self._walkers, knee) / self._metre + shift[..., None]
        under = np.maximum.reduce(
            [self._ground(knees + _KNEE * way, self._level[..., None]) for way in (1, 1j, -1, -1j)]
        )
        least = (under - ((knee[poses, :, 2] - self._feet.floor) * size - _KNEE).clip(0)).max(2)
        wanted = filters.smoothed(floors.mean(2), 0.25 * self._fps)
        wanted = np.maximum(wanted, filters.envelope(least, _SETTLING * self._fps))
        highest = np.minimum((reached + give).min(2), wanted)
        trend = self._over_a_stride(highest)
        body = trend - filters.envelope(trend - highest, _SETTLING * self._fps)
        return body, floors + np.clip(body[..., None] - reached, 0, give)


def packed(vectors: Floats) -> Ints:
    """Vectors (..., 3) of values from -1 to 1, each as one integer. Zero stays zero."""
    most = 2 ** (STEP_BITS - 1) - 1
    whole = np.rint(vectors.clip(-1, 1) * most).astype(np.int32)
    return whole @ (2 ** (STEP_BITS * np.arange(3))).astype(np.int32)
