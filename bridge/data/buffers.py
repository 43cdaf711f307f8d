"""Copies properties of Blender's collections to and from numpy arrays, and hashes values.

`foreach_get` and `foreach_set` are ten times faster with a buffer of the property's own type.
"""

import hashlib
from collections.abc import Iterable
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...errors import SakugaError
from ...messages import Message
from ...solvers.math.arrays import Floats, Ints

LARGEST = 1e12
"""The largest usable value.

Blender stores infinity as the largest float, whose square overflows.
"""


def read(items: Any, name: str, *shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """One property of every item of a collection, as (items, *shape)."""
    values: NDArray[Any] = np.empty((len(items), *shape), dtype)
    items.foreach_get(name, values.reshape(-1))
    return values


def read_indices(items: Any, name: str, *shape: int) -> Ints:
    """Like `read`, for unsigned integers, which take eighty times as long to read as signed."""
    return read(items, name, *shape, dtype=np.uint32).view(np.int32)


def read_matrices(items: Any, name: str) -> Floats:
    return read(items, name, 4, 4).swapaxes(1, 2)  # Blender stores columns.


def write(items: Any, name: str, values: ArrayLike, dtype: type = np.float32) -> None:
    items.foreach_set(name, np.ascontiguousarray(values, dtype).reshape(-1))


def matrix(value: Any) -> Floats:
    """A mathutils matrix in double precision, which Blender 5 does not give by itself."""
    return np.array(value, float)


def are_usable(values: Floats) -> bool:
    return bool(values.min(initial=0) > -LARGEST and values.max(initial=0) < LARGEST)


def check_usable(name: str, what: str, values: Floats) -> None:
    """Raise if a value is NaN or huge. `name` is the data-block's, and `what` the kind of value."""
    if not are_usable(values):
        if np.isfinite(values).all():
            raise SakugaError("'{}' has a {} that is far too large: reset it", name, Message(what))
        raise SakugaError("'{}' has a {} that is not a number: reset it", name, Message(what))


def fingerprint(parts: Iterable[Any]) -> str:
    """A hash of the values, which is the same on every machine and run.

    Of a dataclass or a named tuple only the values count, so that its names are free to change.
    """
    digest = hashlib.sha1(usedforsecurity=False)  # The quickest: processors have it built in.
    for part in parts:
        digest.update(part.ravel().data if isinstance(part, np.ndarray) else _text(part).encode())
    return digest.hexdigest()[:24]


def _text(value: Any) -> str:
    if value is None or type(value) in (str, bool, int, float):
        return repr(value)
    if isinstance(value, np.ndarray):
        return fingerprint([value])
    if isinstance(value, np.generic):
        return repr(value.item())
    if is_dataclass(value):
        value = tuple(getattr(value, each.name) for each in fields(value))
    elif isinstance(value, dict):
        value = list(value.items())
    elif isinstance(value, set | frozenset):
        value = sorted(value)
    items = ", ".join(map(_text, value))
    return f"[{items}]" if isinstance(value, list) else f"({items})"
