"""Remembers the results of slow steps by a hash of all their inputs, for the next bake."""

import hashlib
import pickle
from collections import OrderedDict
from collections.abc import Callable
from copy import copy
from threading import Lock
from typing import Any, TypeVar

Sized = TypeVar("Sized")
"""An array, or anything else that has `nbytes`."""


def digest(*values: Any) -> bytes:
    """A hash of arrays and other values. Equal hashes mean equal values, to the last bit."""
    return hashlib.sha1(pickle.dumps(values, 5), usedforsecurity=False).digest()


class Memo:
    """Values by key. Beyond `max_bytes`, those that were used longest ago are dropped.

    The values are shared, and must not be changed. Any thread may use it.
    """

    def __init__(self, max_bytes: int = 0) -> None:
        self._store, self._scope = _Store(max_bytes), b""

    def given(self, *inputs: Any) -> "Memo":
        """A view of the same memory, for results that also depend on these inputs."""
        view = copy(self)
        view._scope = digest(self._scope, *inputs)
        return view

    def recalled(self, compute: Callable[[], Sized]) -> Sized:
        """The one value for the given inputs. It is computed unless it is still kept."""
        if (value := self.get()) is None:
            self.keep(value := compute())
        return value

    def get(self, key: bytes = b"") -> Any:
        """The value that is kept under the key, or None."""
        store, key = self._store, self._scope + key
        with store.lock:
            if key in store.values:
                store.values.move_to_end(key)
            return store.values.get(key)

    def keep(self, value: Any, key: bytes = b"") -> None:
        store, key = self._store, self._scope + key
        with store.lock:
            store.size += value.nbytes - getattr(store.values.pop(key, None), "nbytes", 0)
            store.values[key] = value
            while store.size > store.max_bytes:
                store.size -= store.values.popitem(last=False)[1].nbytes

    def clear(self) -> None:
        with self._store.lock:
            self._store.values.clear()
            self._store.size = 0


class _Store:
    def __init__(self, max_bytes: int) -> None:
        self.values: OrderedDict[bytes, Any] = OrderedDict()
        self.size, self.max_bytes, self.lock = 0, max_bytes, Lock()
