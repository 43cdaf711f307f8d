"""A hash of data-blocks that point at each other, each read once, in whatever order."""

from collections.abc import Callable, Iterable
from typing import Any

from ...bridge.data import buffers

_Reading = tuple[Callable[..., None], tuple[Any, ...]]
_ROUNDS = 3
"""Through how many links a block's hash says which others it points at."""


class GraphHash:
    def __init__(self) -> None:
        self._parts: list[Any] = []
        self._links: list[list[_Reading]] = []

    def note(self, *values: Any) -> None:
        self._parts += values

    def link(self, read: Callable[..., None], *given: Any) -> None:
        """What `read(*given)` notes counts too."""
        self._links.append([(read, given)])

    def each(self, blocks: Iterable[Any], read: Callable[..., None]) -> None:
        """Link to blocks whose order, which their collections give them, is of no account."""
        self._links.append([(read, (block,)) for block in blocks])

    def graph_hash(self) -> str:
        """Reads all that is linked, and so can be asked for only once."""
        hashes: dict[_Reading, str] = {}
        links: dict[_Reading, list[list[_Reading]]] = {}
        waiting: list[_Reading] = [(lambda: None, ())]
        while waiting:
            if (reading := waiting.pop()) not in hashes:
                reading[0](*reading[1])
                hashes[reading], links[reading] = self._hash(self._parts), self._links
                waiting += (each for group in self._links for each in group)
                self._parts, self._links = [], []
        for _ in range(_ROUNDS):
            hashes = {
                reading: self._hash(
                    [own, *(sorted(map(hashes.__getitem__, group)) for group in links[reading])]
                )
                for reading, own in hashes.items()
            }
        return self._hash(sorted(hashes.values()))

    def _hash(self, values: Iterable[Any]) -> str:
        return buffers.fingerprint(values)
