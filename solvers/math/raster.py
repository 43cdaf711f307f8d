"""A software rasteriser with a depth buffer, which finds the triangle that each pixel shows.

Triangles are scan converted in homogeneous coordinates (Olano and Greer 1997), so one that passes
behind the camera needs no clipping: the near and far planes are two more edge functions.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .arrays import TINY, Bools, Floats, Ints, ranges

_INDEX_BITS, _DEPTH_BITS = 23, 39
_INDEX = 2**_INDEX_BITS - 1
_MAX_KEY = np.iinfo(np.int64).max
_BATCH = 2**19
"""Pixels handled at once: few enough to stay in the processor's cache."""

Shader = Callable[[Ints, Floats], Ints]
"""Maps triangle indices (n,) and barycentric weights (3, n) to one integer for each pixel."""


class Spans(NamedTuple):
    """Horizontal runs of pixels that a triangle covers. `first` is a run's first column."""

    triangle: Ints
    row: Ints
    first: Ints
    length: Ints


def _batches(lengths: Ints) -> Iterator[slice]:
    """Slices that split runs of these lengths into batches of about `_BATCH` pixels."""
    ends = np.searchsorted(lengths.cumsum(), np.arange(_BATCH, lengths.sum(), _BATCH)).tolist()
    return map(slice, [0, *ends], [*ends, len(lengths)])


@dataclass(frozen=True)
class Projected:
    """Triangles in image space, in which a pixel's centre is at its integer column and row."""

    size: tuple[int, int]
    """Columns and rows."""
    edge_functions: Floats
    """(5, 3, triangles): the coefficients of five edge functions `a x + b y + c`, none of which is
    negative inside the triangle. They are the three unnormalised barycentric weights, the nearness
    (0 at the far plane, 1 at the near plane), and 1 minus the nearness."""
    rows: Ints
    """(2, triangles): the first row that each triangle covers, and its number of rows."""
    is_clockwise: Bools

    @classmethod
    def of(cls, points: Floats, projection: Floats, size: tuple[int, int]) -> "Projected":
        """Project camera-space `points` (3 axes, 3 corners, triangles) with a 4×4 projection
        matrix."""
        width, height = size
        x, y, z, w = np.tensordot(projection[:, :3], points, 1) + projection[:, 3, None, None]
        x, y = (x + w) * (width / 2) - w / 2, (w - y) * (height / 2) - w / 2
        one, other = (np.roll([x, y, w], -step, 1) for step in (1, 2))
        weights = np.cross(one, other, axis=0).swapaxes(0, 1)
        volume = (weights[:, 2] * w).sum(0)
        # Not divided by the volume, so that two triangles agree exactly on a shared edge.
        weights *= np.sign(volume)
        nearness = (weights * (w - z)[:, None]).sum(0) / (2 * np.abs(volume) + TINY)
        farness = np.array([[0], [0], [1]]) - nearness
        in_front = (w > 0).all(0)
        corner_rows = np.ceil(y / np.where(in_front, w, 1)).clip(0, height).astype(int)
        top = np.where(in_front, corner_rows.min(0), 0)
        end = np.where(in_front, corner_rows.max(0), height)
        outside = (volume == 0) | (np.abs(z) > w).all(0) & (np.ptp(np.sign(z), axis=0) == 0)
        outside |= (x < -w).all(0) | (x > width * w).all(0)
        rows = np.array([top, np.where(outside, 0, end - top)])
        return cls(size, np.array([*weights, nearness, farness]), rows, volume > 0)

    def bring_forward(self, which: Bools) -> None:
        """Have these triangles hide others that lie in the same place, despite rounding."""
        self.edge_functions[3] *= 1 + 4e-7 * which

    def spans(self, triangles: Ints) -> Spans:
        """The runs of pixels that the given triangles cover."""
        top, count = self.rows[:, triangles]
        triangle, row = np.repeat(triangles, count), ranges(top, count)
        first: Floats = np.zeros(len(row))
        end = first + self.size[0]
        for side in self.edge_functions:
            a, b, c = side.take(triangle, 1)
            edge = np.ceil(-(b * row + c) / np.where(a, a, TINY))
            first = np.where(a >= 0, np.maximum(first, edge), first)
            end = np.where(a < 0, np.minimum(end, edge), end)
        kept = np.flatnonzero(end > first)
        return Spans(
            triangle[kept], row[kept], first[kept].astype(int), (end - first)[kept].astype(int)
        )

    def weights(self, triangles: Ints, pixels: Ints) -> Floats:
        """Perspective-correct barycentric weights (3, n) at pixels, given as row-major indices."""
        row, column = np.divmod(pixels, self.size[0])
        weights = np.empty((3, len(pixels)), np.float32)
        for corner, (a, b, c) in enumerate(self.edge_functions[:3]):
            weights[corner] = (
                a.take(triangles) * column + b.take(triangles) * row + c.take(triangles)
            )
        return weights / (weights.sum(0) + TINY)


class DepthBuffer:
    """Holds the nearest of the drawn triangles at each pixel."""

    def __init__(self, projected: Projected) -> None:
        self._projected = projected
        # A key has nearness in its high bits and the triangle's index + 1 in its low bits, so the
        # greatest key is in front and 0 is an empty pixel.
        self._front = np.zeros(projected.size[0] * projected.size[1], np.int64)

    def draw(self, triangles: Ints, is_solid: Shader | None = None) -> None:
        """Draw triangles, except at the pixels where `is_solid` returns zero."""
        for pixels, keys in self._fragments(triangles, is_solid):
            np.maximum.at(self._front, pixels, keys)

    def layers(self, triangles: Ints, is_visible: Shader) -> Iterator["DepthBuffer"]:
        """Depth peeling: yield the triangles in front of this buffer in layers, from back to front.

        Pixels where `is_visible` returns zero are left out.
        """
        behind = DepthBuffer(self._projected)
        behind._front[:] = self._front
        while True:
            layer, remains = DepthBuffer(self._projected), np.zeros(_INDEX, bool)
            for pixels, keys in behind._fragments(triangles, is_visible):
                # Made negative, so that a pixel without a fragment stays zero and is never written.
                np.minimum.at(layer._front, pixels, keys - _MAX_KEY)
                remains[(keys & _INDEX) - 1] = True
            triangles = triangles[remains[triangles]]
            if not len(triangles):
                return
            covered = np.flatnonzero(layer._front)
            behind._front[covered] = layer._front[covered] = layer._front[covered] + _MAX_KEY
            yield layer

    def _fragments(self, triangles: Ints, is_visible: Shader | None) -> Iterator[tuple[Ints, Ints]]:
        """Yield batches of pixel indices and their depth keys.

        With `is_visible`, only the fragments that pass it and are in front of this buffer are kept.
        """
        projected = self._projected
        for group in _batches(projected.rows[1, triangles]):
            spans = projected.spans(triangles[group])
            for batch in _batches(spans.length):
                pixels, keys = self._keys(Spans(*(each[batch] for each in spans)))
                if is_visible:
                    in_front = np.flatnonzero(keys > self._front[pixels])
                    covering = (keys[in_front] & _INDEX) - 1
                    shown = in_front[
                        is_visible(covering, projected.weights(covering, pixels[in_front])) > 0
                    ]
                    pixels, keys = pixels[shown], keys[shown]
                yield pixels, keys

    def _keys(self, spans: Spans) -> tuple[Ints, Ints]:
        triangle, row, first, length = spans
        a, b, c = self._projected.edge_functions[3].take(triangle, 1) * 2**_DEPTH_BITS
        start = (a * first + b * row + c).clip(0, 2**_DEPTH_BITS).astype(np.int64)
        slope = np.where(length > 1, a, 0).astype(np.int64) << _INDEX_BITS
        steps = ranges(np.zeros_like(length), length)
        pixels = np.repeat(row * self._projected.size[0] + first, length) + steps
        keys = np.repeat(start << _INDEX_BITS | triangle + 1, length)
        keys += np.repeat(slope, length) * steps
        return pixels, keys

    def shaded(self, shader: Shader, stride: int) -> Ints:
        """An image (rows, columns) of the shader's values, with -1 where no triangle was drawn.

        Along a span, the shader is evaluated every `stride` pixels, and at all pixels between two
        samples that differ.
        """
        image = np.full(len(self._front), -1, np.int32)
        covered = np.flatnonzero(self._front)
        for begin in range(0, len(covered), _BATCH):
            pixels = covered[begin : begin + _BATCH]
            image[pixels] = self._shade(pixels, shader, stride)
        return image.reshape(self._projected.size[::-1])

    def _shade(self, pixels: Ints, shader: Shader, stride: int) -> Ints:
        triangles = (self._front[pixels] & _INDEX) - 1

        def sample(indices: Ints) -> Ints:
            covering = triangles[indices]
            return shader(covering, self._projected.weights(covering, pixels[indices]))

        breaks = (np.diff(triangles) != 0) | (np.diff(pixels) != 1)
        wanted = np.r_[True, breaks] | np.r_[breaks, True]
        wanted[::stride] = True
        sampled = np.flatnonzero(wanted)
        samples, gaps = sample(sampled), np.diff(sampled, append=len(pixels))
        values = np.repeat(samples, gaps)
        changes = np.flatnonzero(np.diff(samples))
        between = ranges(sampled[changes] + 1, gaps[changes] - 1)
        values[between] = sample(between)
        return values
