"""Fits walkers to uneven ground foot by foot: each foot's step, and the height of the hips."""

import numpy as np

from ..math import filters
from ..math.arrays import Floats, Ints, length
from ..particles.world import HUMAN_HEIGHT
from . import footholds
from .footholds import Footholds, Places, Soles, rise
from .terrain_surface import TerrainSurface
from .walkers import Feet, Footing, Walkers, headings, world_offsets, world_places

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


class Stepper:
    """Fits some walkers foot by foot. It works in metres for a character of human height."""

    def __init__(
        self, surface: TerrainSurface, walkers: Walkers, feet: Feet, metre: float, fps: float
    ) -> None:
        self._surface, self._walkers, self._feet = surface, walkers, feet
        self._metre, self._fps = metre, fps
        x, y, self._level = walkers.paths.states[:, :3].swapaxes(0, 1).astype(float) / metre
        self._origin, self._heading = x + 1j * y, headings(walkers.paths)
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
        return world_offsets(walkers, points / self._metre), heights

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
        ankles = world_places(self._walkers, joints[:, :, 2]) / self._metre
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
        aside = np.abs(ankles - world_places(self._walkers, hip) / self._metre)
        poses = self._walkers.poses
        rises = np.sqrt(((reach[poses] * size) ** 2 - aside**2).clip(0))
        reached = floors + rises - (hip - ankle)[poses, :, 2] * size
        give = _GIVE * (self._heights.min(3) - footholds.DOWN).clip(0)
        knees = world_places(self._walkers, knee) / self._metre + shift[..., None]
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
