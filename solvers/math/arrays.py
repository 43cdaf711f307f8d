"""Array types, and vector arithmetic that broadcasts over `[..., 3]`."""

from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Table = TypeVar("Table", bound=tuple[Any, ...])

TINY = 1e-20
"""Added to a divisor that may be zero. Far below any length, yet a normal float32."""

X, Y, Z = np.eye(3)
_NEXT = np.array([1, 2, 0])


def dot(a: Floats, b: Floats) -> Floats:
    return np.einsum("...i,...i->...", a, b)


def cross(a: Floats, b: Floats) -> Floats:
    """`np.cross`, at a fifth of its overhead."""
    return (a * b.take(_NEXT, -1) - a.take(_NEXT, -1) * b).take(_NEXT, -1)


def length(vectors: Floats) -> Floats:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: Floats) -> Floats:
    """The vectors at length 1. A zero vector stays zero."""
    return vectors / (length(vectors)[..., None] + TINY)


def across(vectors: Floats, axis: Floats) -> Floats:
    """The component of the vectors that is perpendicular to the unit `axis`."""
    return vectors - axis * dot(vectors, axis)[..., None]


def any_across(axis: Floats) -> Floats:
    """An arbitrary unit vector that is perpendicular to the unit `axis`."""
    return unit(across(np.where(np.abs(axis[..., :1]) < 0.9, X, Y), axis))


def fraction_along(points: Floats, start: Floats, end: Floats) -> Floats:
    """The parameter, from 0 at `start` to 1 at `end`, of the segment's nearest point to each
    point."""
    span = end - start
    return np.clip(dot(points - start, span) / (dot(span, span) + TINY), 0, 1)


def turned(matrices: Floats, vectors: Floats) -> Floats:
    """Vectors (..., 3) multiplied by 3×3 matrices, or by 4×4 ones without their translation."""
    return np.einsum("...ij,...j->...i", matrices[..., :3, :3], vectors)


def transformed(matrices: Floats, points: Floats) -> Floats:
    """Points (..., 3) transformed by affine 4×4 matrices."""
    return turned(matrices, points) + matrices[..., :3, 3]


def times(left: Floats, right: Floats) -> Floats:
    """`left @ right` for square matrices. It is much faster if either is a single matrix."""
    size = left.shape[-1]
    if right.ndim == 2:
        return (left.reshape(-1, size) @ right).reshape(left.shape)
    if left.ndim == 2:
        expanded = left.T[:, None, :, None] * np.eye(size, dtype=left.dtype)[:, None]
        return (right.reshape(-1, size * size) @ expanded.reshape(size * size, -1)).reshape(
            right.shape
        )
    return left @ right


def inverted(matrices: Floats) -> Floats:
    """The inverses of 3×3 or affine 4×4 matrices, in a third of the time that LAPACK takes."""
    columns = matrices[..., :3, :3].swapaxes(-1, -2)
    rows = cross(columns.take(_NEXT, -2), columns.take(_NEXT[_NEXT], -2))
    inverses = matrices.copy()
    inverses[..., :3, :3] = rows / dot(rows[..., 0, :], columns[..., 0, :])[..., None, None]
    if matrices.shape[-1] == 4:
        inverses[..., :3, 3] = -turned(inverses, matrices[..., :3, 3])
    return inverses


def mean_scale(matrices: Floats) -> Floats:
    """The uniform scale that changes volume as much as the matrices do."""
    x, y, z = (matrices[..., axis, :3] for axis in range(3))
    return np.cbrt(np.abs(dot(cross(x, y), z)))


def smoothstep(low: float, high: float, values: Floats) -> Floats:
    t = np.clip((values - low) / (high - low), 0, 1)
    return t * t * (3 - 2 * t)


def gaussian(count: int, deviation: float) -> Floats:
    """(count, count): a Gaussian of the distance between row and column, with a peak of 1."""
    apart = np.subtract.outer(np.arange(count), np.arange(count)) / deviation
    return np.exp(-np.minimum(apart**2, 40) / 2).astype(np.float32)


def ranges(starts: Ints, counts: Ints) -> Ints:
    """The ranges from `starts[i]` to `starts[i] + counts[i]`, concatenated."""
    stops = counts.cumsum()
    return np.arange(counts.sum()) + (starts + counts - stops).repeat(counts)


def runs(counts: Ints) -> tuple[Ints, Ints]:
    """Each index i repeated `counts[i]` times, and the number of each repeat within its run.

    Counts of [2, 3] give [0, 0, 1, 1, 1] and [0, 1, 0, 1, 2].
    """
    return np.arange(len(counts)).repeat(counts), ranges(np.zeros_like(counts), counts)


def sum_by(index: Ints, values: Floats, count: int) -> Floats:
    """Scatter-add: (count, m) sums, with row i of `values` (k, m) added to row `index[i]`."""
    return np.stack([np.bincount(index, column, count) for column in values.T], -1, dtype=float)


def joined(tables: Sequence[Table]) -> Table:
    """Concatenate the rows of tables, each of which is a named tuple of column arrays."""
    first: Any = tables[0]
    return first._make(map(np.concatenate, zip(*tables, strict=True))) if tables[1:] else first


def taken(table: Iterable[NDArray[Any]], rows: Ints) -> list[Any]:
    """The given rows of each column array in `table`."""
    return [column.take(rows, 0) for column in table]
