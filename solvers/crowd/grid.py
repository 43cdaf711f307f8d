"""Scalar fields on a regular grid of two or three axes. Points are columns: (axes, n)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..math.arrays import Bools, Floats, Ints
from ..math.columns import ZERO, clamp, gather


@dataclass(frozen=True)
class Lattice:
    """A regular grid of nodes, `cell` apart."""

    origin: Floats
    """(axes, 1): where the first node is."""
    cell: float
    shape: tuple[int, ...]

    @classmethod
    def over(cls, low: Floats, high: Floats, finest: float, most_nodes: int) -> "Lattice":
        size = np.maximum(high - low, finest)
        cell = max(finest, float(size.prod() / most_nodes) ** (1 / len(size)))
        shape = np.ceil(size / cell).astype(int) + 1
        return cls(low[:, None].astype(np.float32), cell, tuple(shape.tolist()))

    @cached_property
    def last(self) -> Floats:
        return np.array(self.shape, np.float32)[:, None] - 1

    def steps(self, points: Floats) -> Floats:
        """The points in cell units from the origin. Axes that the lattice lacks are dropped."""
        return (points[: len(self.shape)] - self.origin) / np.float32(self.cell)

    def nodes(self, window: tuple[slice, ...] = ()) -> Floats:
        """The places of all nodes, or of those in a slice along each axis."""
        steps = np.mgrid[window or tuple(slice(count) for count in self.shape)]
        return self.origin + self.cell * steps.reshape(len(self.shape), -1)

    def nearest(self, points: Floats) -> tuple[Ints, ...]:
        return tuple(np.rint(clamp(self.steps(points), ZERO, self.last)).astype(int))


@dataclass(frozen=True)
class Field:
    """A value at each node, interpolated linearly between them and clamped at the edges."""

    lattice: Lattice
    values: Floats

    @cached_property
    def _corners(self) -> tuple[Floats, Ints]:
        """The flat stride of each axis, and the flat offset of each corner of a cell."""
        shape = self.lattice.shape
        strides = np.cumprod([1, *shape[:0:-1]])[::-1]
        offsets = np.tensordot(strides, np.indices((2,) * len(shape)), 1)
        return strides.astype(np.float32), offsets[..., None]

    def _cells(self, points: Floats) -> tuple[Floats, Floats]:
        steps = clamp(self.lattice.steps(points), ZERO, self.lattice.last - np.float32(1e-2))
        whole, (strides, offsets) = np.floor(steps), self._corners
        first = np.einsum("i,in->n", strides, whole).astype(int)
        return gather(self.values.reshape(-1), first + offsets), steps - whole

    def at(self, points: Floats) -> Floats:
        values, parts = self._cells(points)
        for part in parts:
            values = values[0] + (values[1] - values[0]) * part
        return values

    def with_slope(self, points: Floats) -> tuple[Floats, Floats]:
        """The values (n,), and their gradient (axes, n)."""
        values, parts = self._cells(points)
        slopes: list[Floats] = []
        for part in parts:
            slopes = [each[0] + (each[1] - each[0]) * part for each in slopes]
            slopes.append(values[1] - values[0])
            values = values[0] + slopes[-1] * part
        return values, np.array(slopes) / np.float32(self.lattice.cell)


def distance_to(marked: Bools, reach: int) -> Floats:
    """How many cells each node is from the nearest marked one, up to `reach`."""
    squares = np.where(marked, 0, reach**2).astype(np.int16)
    for axis in range(marked.ndim):
        before = np.ascontiguousarray(squares.swapaxes(0, axis))
        after = before.copy()
        for step in range(1, min(reach, len(before))):
            np.minimum(after[step:], before[:-step] + step**2, out=after[step:])
            np.minimum(after[:-step], before[step:] + step**2, out=after[:-step])
        squares = after.swapaxes(0, axis)
    return np.sqrt(np.ascontiguousarray(squares), dtype=np.float32)


def blurred(values: Floats, reach: int) -> Floats:
    """The mean of a flat grid within `reach` nodes along each axis, with zeros beyond its edges."""
    width = 2 * reach + 1
    for _ in range(2):
        sums = np.pad(values, ((reach + 1, reach), (0, 0))).cumsum(0)
        values = (sums[width:] - sums[:-width]).T / width
    return values


def flooded(free: Bools, sources: Bools) -> Bools:
    """Flood fill: the free nodes that are connected to a source. It fills whole runs at a time."""
    lines = []
    for axis in range(free.ndim):
        breaks = ~free.swapaxes(axis, -1)
        breaks[..., 0] = True
        lines.append(breaks.cumsum().reshape(breaks.shape).swapaxes(axis, -1)[free])
    wet, count = sources[free], -1
    while count != (count := np.count_nonzero(wet)):
        for line in lines:
            is_wet = np.zeros(free.size + 1, bool)
            is_wet[line[wet]] = True
            wet = is_wet[line]
    reached = np.zeros_like(free)
    reached[free] = wet
    return reached
