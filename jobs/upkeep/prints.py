"""A fingerprint of blocks that point at each other, each read once, in whatever order."""

from collections.abc import Callable, Iterable
from typing import Any

from ...bridge import buffers

_Reading = tuple[Callable[..., None], tuple[Any, ...]]
_ROUNDS = 3
"""Through how many links a block's print says which others it points at."""


class Print:
    def __init__(self) -> None:
        self._parts: list[Any] = []
        self._links: list[list[_Reading]] = []
        self._loose: list[str] = []

    def note(self, *values: Any) -> None:
        self._parts += values

    def note_loosely(self, value: Any) -> None:
        """A value that is no longer known once somebody keys it on top of the result."""
        self._loose.append(repr(value))

    def link(self, read: Callable[..., None], *given: Any) -> None:
        """What `read(self, *given)` notes counts too."""
        self._links.append([(read, given)])

    def each(self, blocks: Iterable[Any], read: Callable[..., None]) -> None:
        """Link to blocks whose order, which their collections give them, is of no account."""
        self._links.append([(read, (block,)) for block in blocks])

    def fingerprint(self) -> str:
        """Reads all that is linked, and so can be asked for only once."""
        prints: dict[_Reading, str] = {}
        links: dict[_Reading, list[list[_Reading]]] = {}
        waiting: list[_Reading] = [(lambda _: None, ())]
        while waiting:
            if (reading := waiting.pop()) not in prints:
                reading[0](self, *reading[1])
                prints[reading], links[reading] = buffers.fingerprint(self._parts), self._links
                waiting += (each for group in self._links for each in group)
                self._parts, self._links = [], []
        for _ in range(_ROUNDS):
            prints = {
                reading: buffers.fingerprint(
                    [own, *(sorted(map(prints.__getitem__, group)) for group in links[reading])]
                )
                for reading, own in prints.items()
            }
        return " ".join(
            buffers.fingerprint(sorted(each)) for each in (prints.values(), self._loose)
        )


def differ(old: str, new: str, is_edited: Callable[[], bool]) -> bool:
    """What was noted loosely counts only while the result is as it was baked."""
    return old != new and (old.split()[:1] != new.split()[:1] or not is_edited())
