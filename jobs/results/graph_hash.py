"""Hashes a graph of data-blocks that point at each other, whatever their names and order.

Each block is read once. Its hash is then refined with those of its neighbours, as in the
Weisfeiler-Lehman test, so circles do no harm.
"""

from collections.abc import Callable, Iterable
from typing import Any

from ...bridge.data import buffers

_Reading = tuple[Callable[..., None], tuple[Any, ...]]
_ROUNDS = 3
"""Rounds of refinement: how many links deep a block's hash reflects its neighbours."""


class GraphHash:
    def __init__(self) -> None:
        self._parts: list[Any] = []
        self._links: list[list[_Reading]] = []

    def note(self, *values: Any) -> None:
        """Add plain values to the hash of the block that is being read."""
        self._parts += values

    def link(self, read: Callable[..., None], *given: Any) -> None:
        """Add an edge to another block, which `read(*given)` will hash later."""
        self._links.append([(read, given)])

    def each(self, blocks: Iterable[Any], read: Callable[..., None]) -> None:
        """Add edges to an unordered set of blocks, each of which `read(block)` will hash."""
        self._links.append([(read, (block,)) for block in blocks])

    def graph_hash(self) -> str:
        """Read all the linked blocks, and return the hash. It can be called only once."""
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
