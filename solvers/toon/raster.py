"""Which triangle each pixel shows.

Triangles are scan converted in homogeneous coordinates (Olano and Greer 1997), so one that passes
behind the camera needs no clipping: the near and far planes are two more sides of it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..arrays import TINY, Bools, Floats, Ints

_NUMBER_BITS, _DEPTH_BITS = 23, 39
_NUMBER = 2**_NUMBER_BITS - 1
_NEAREST = np.iinfo(np.int64).max
_BATCH = 2**19
"""Pixels handled at once: few enough to stay in the processor's cache."""

Shader = Callable[[Ints, Floats], Ints]
"""From triangles (n,) and the weights of their corners (3, n) to a whole number for each."""


class Spans(NamedTuple):
    """Runs of pixels along rows."""

    triangle: Ints
    row: Ints
    first: Ints
    length: Ints


def _counting(starts: Ints, lengths: Ints) -> Ints:
    """Each start, and the numbers that follow it up to its length."""
    return np.repeat(starts - lengths.cumsum() + lengths, lengths) + np.arange(lengths.sum())


def _batches(lengths: Ints) -> Iterator[slice]:
    ends = np.searchsorted(lengths.cumsum(), np.arange(_BATCH, lengths.sum(), _BATCH)).tolist()
    return map(slice, [0, *ends], [*ends, len(lengths)])


@dataclass(frozen=True)
class Projected:
    """Triangles on a picture, where a pixel's centre is at its column and row."""

    size: tuple[int, int]
    """Columns and rows."""
    sides: Floats
    """(5, 3, triangles): `a x + b y + c` is not negative inside. First the weights of the three
    corners, not normalised; then the nearness from 0 to 1, and 1 less the nearness."""
    rows: Ints
    """(2, triangles): the first row, and how many."""
    is_clockwise: Bools

    @classmethod
    def of(cls, points: Floats, projection: Floats, size: tuple[int, int]) -> "Projected":
        """`points` is (3 axes, 3 corners, triangles), in camera space."""
        wide, high = size
        x, y, z, w = np.tensordot(projection[:, :3], points, 1) + projection[:, 3, None, None]
        x, y = (x + w) * (wide / 2) - w / 2, (w - y) * (high / 2) - w / 2
        one, other = (np.roll([x, y, w], -step, 1) for step in (1, 2))
        weights = np.cross(one, other, axis=0).swapaxes(0, 1)
        volume = (weights[:, 2] * w).sum(0)
        # Not divided by the volume, so that two triangles agree exactly on a shared side.
        weights *= np.sign(volume)
        nearness = (weights * (w - z)[:, None]).sum(0) / (2 * np.abs(volume) + TINY)
        farness = np.array([[0], [0], [1]]) - nearness
        ahead = (w > 0).all(0)
        heights = np.ceil(y / np.where(ahead, w, 1)).clip(0, high).astype(int)
        top, end = np.where(ahead, heights.min(0), 0), np.where(ahead, heights.max(0), high)
        outside = (volume == 0) | (np.abs(z) > w).all(0) & (np.ptp(np.sign(z), axis=0) == 0)
        outside |= (x < -w).all(0) | (x > wide * w).all(0)
        rows = np.array([top, np.where(outside, 0, end - top)])
        return cls(size, np.array([*weights, nearness, farness]), rows, volume > 0)

    def bring_forward(self, which: Bools) -> None:
        """Have these triangles hide others that lie in the same place, despite rounding."""
        self.sides[3] *= 1 + 4e-7 * which

    def spans(self, triangles: Ints) -> Spans:
        top, count = self.rows[:, triangles]
        triangle, row = np.repeat(triangles, count), _counting(top, count)
        first: Floats = np.zeros(len(row))
        end = first + self.size[0]
        for side in self.sides:
            a, b, c = side.take(triangle, 1)
            edge = np.ceil(-(b * row + c) / np.where(a, a, TINY))
            first = np.where(a >= 0, np.maximum(first, edge), first)
            end = np.where(a < 0, np.minimum(end, edge), end)
        kept = np.flatnonzero(end > first)
        return Spans(
            triangle[kept], row[kept], first[kept].astype(int), (end - first)[kept].astype(int)
        )

    def weights(self, triangles: Ints, pixels: Ints) -> Floats:
        """(3, n), true to perspective, at pixels that are numbered along the rows."""
        row, column = np.divmod(pixels, self.size[0])
        weights = np.empty((3, len(pixels)), np.float32)
        for corner, (a, b, c) in enumerate(self.sides[:3]):
            weights[corner] = (
                a.take(triangles) * column + b.take(triangles) * row + c.take(triangles)
            )
        return weights / (weights.sum(0) + TINY)


class DepthBuffer:
    def __init__(self, projected: Projected) -> None:
        self._projected = projected
        # Nearness in the high bits and the triangle's number in the low: the greatest is in front.
        self._front = np.zeros(projected.size[0] * projected.size[1], np.int64)

    def draw(self, triangles: Ints, is_solid: Shader | None = None) -> None:
        """Draw triangles, but for the pixels of them where `is_solid` gives zero."""
        for pixels, keys in self._fragments(triangles, is_solid):
            np.maximum.at(self._front, pixels, keys)

    def layers(self, triangles: Ints, shows: Shader) -> Iterator["DepthBuffer"]:
        """The triangles in front of this buffer, one layer at a time from the back (depth peeling).

        Pixels where `shows` gives zero are left out.
        """
        behind = DepthBuffer(self._projected)
        behind._front[:] = self._front
        while True:
            layer, is_left = DepthBuffer(self._projected), np.zeros(_NUMBER, bool)
            for pixels, keys in behind._fragments(triangles, shows):
                # Made negative, so that a pixel without a fragment stays zero and is never written.
                np.minimum.at(layer._front, pixels, keys - _NEAREST)
                is_left[(keys & _NUMBER) - 1] = True
            triangles = triangles[is_left[triangles]]
            if not len(triangles):
                return
            covered = np.flatnonzero(layer._front)
            behind._front[covered] = layer._front[covered] = layer._front[covered] + _NEAREST
            yield layer

    def _fragments(self, triangles: Ints, shows: Shader | None) -> Iterator[tuple[Ints, Ints]]:
        """Pixels and their keys, in batches. With `shows`, only those that it passes, in front."""
        projected = self._projected
        for some in _batches(projected.rows[1, triangles]):
            spans = projected.spans(triangles[some])
            for batch in _batches(spans.length):
                pixels, keys = self._keys(Spans(*(each[batch] for each in spans)))
                if shows:
                    ahead = np.flatnonzero(keys > self._front[pixels])
                    owners = (keys[ahead] & _NUMBER) - 1
                    shown = ahead[shows(owners, projected.weights(owners, pixels[ahead])) > 0]
                    pixels, keys = pixels[shown], keys[shown]
                yield pixels, keys

    def _keys(self, spans: Spans) -> tuple[Ints, Ints]:
        triangle, row, first, length = spans
        a, b, c = self._projected.sides[3].take(triangle, 1) * 2**_DEPTH_BITS
        start = (a * first + b * row + c).clip(0, 2**_DEPTH_BITS).astype(np.int64)
        slope = np.where(length > 1, a, 0).astype(np.int64) << _NUMBER_BITS
        steps = _counting(np.zeros_like(length), length)
        pixels = np.repeat(row * self._projected.size[0] + first, length) + steps
        keys = np.repeat(start << _NUMBER_BITS | triangle + 1, length)
        keys += np.repeat(slope, length) * steps
        return pixels, keys

    def shaded(self, shader: Shader, stride: int) -> Ints:
        """(rows, columns): what the shader gives for each pixel, and -1 where there is nothing.

        Along a row of one triangle it is asked every `stride` pixels, and between any that differ.
        """
        picture = np.full(len(self._front), -1, np.int32)
        covered = np.flatnonzero(self._front)
        for begin in range(0, len(covered), _BATCH):
            pixels = covered[begin : begin + _BATCH]
            picture[pixels] = self._shade(pixels, shader, stride)
        return picture.reshape(self._projected.size[::-1])

    def _shade(self, pixels: Ints, shader: Shader, stride: int) -> Ints:
        triangles = (self._front[pixels] & _NUMBER) - 1

        def ask(which: Ints) -> Ints:
            owners = triangles[which]
            return shader(owners, self._projected.weights(owners, pixels[which]))

        breaks = (np.diff(triangles) != 0) | (np.diff(pixels) != 1)
        wanted = np.r_[True, breaks] | np.r_[breaks, True]
        wanted[::stride] = True
        asked = np.flatnonzero(wanted)
        answers, gaps = ask(asked), np.diff(asked, append=len(pixels))
        values = np.repeat(answers, gaps)
        changes = np.flatnonzero(np.diff(answers))
        between = _counting(asked[changes] + 1, gaps[changes] - 1)
        values[between] = ask(between)
        return values
