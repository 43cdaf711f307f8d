"""Vector arithmetic on arrays of shape `(axes, ...)`, in which each column is one vector.

With this layout numpy's inner loops run along the vectors, which is quickest for the particle and
crowd solvers. `arrays` has the same operations for the layout `(..., 3)`.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import TINY, Floats, Ints

ZERO, ONE, SMALL = (np.array(each, np.float32) for each in (0, 1, TINY))
"""Constants for inner loops: numpy takes as long to convert a Python number as to add it."""

_NEXT, _ONES = np.array([1, 2, 0]), np.ones(3, np.float32)


def dot(a: Floats, b: Floats) -> Floats:
    """Dot products of the columns, which may have any number of axes."""
    # A matrix product takes half of einsum's time, up to the size at which BLAS starts threads.
    if a.ndim == b.ndim == 2 and len(a) == 3 and a.size < 9000 > b.size:
        products = a * b
        # BLAS would sum a lone column in double precision, and so round it unlike one of many.
        return _ONES.dot(products) if products.size > 3 else np.add.reduce(products)
    return np.einsum("i...,i...->...", a, b)


def cross(a: Floats, b: Floats) -> Floats:
    """`np.cross` for columns, at a quarter of its overhead."""
    return (a * b.take(_NEXT, 0) - a.take(_NEXT, 0) * b).take(_NEXT, 0)


def magnitude(vectors: Floats) -> Floats:
    """The exact lengths of the columns."""
    return np.sqrt(dot(vectors, vectors))


def norm(vectors: Floats) -> Floats:
    """The lengths of the columns. They are at least 1e-10, so that it is safe to divide by them."""
    return np.sqrt(dot(vectors, vectors) + SMALL)


def clamp(values: Floats, low: Floats | float, high: Floats | float) -> Floats:
    """`np.clip`, without the overhead that outweighs its work on small arrays."""
    return np.minimum(np.maximum(values, low), high)


def gather(columns: NDArray[Any], index: Ints) -> NDArray[Any]:
    """`columns[..., index]`, in a third of the time: wrapping spares numpy its check of bounds."""
    return columns.take(index, -1, mode="wrap")


def scatter(columns: NDArray[Any], index: Ints, values: NDArray[Any]) -> None:
    """`columns[:, index] = values`, in a third of the time."""
    for axis, row in zip(columns, values, strict=True):
        axis[index] = row


def scatter_add(columns: Iterable[Floats], index: Ints, values: Floats) -> None:
    """Add column i of `values` to column `index[i]` of `columns`, in place. Repeats add up."""
    for axis, row in zip(columns, values, strict=True):
        axis += np.bincount(index, row, len(axis))
