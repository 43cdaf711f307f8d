"""Matches two skeletons' bones by name, whatever each rig puts before and after its names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

from ..rig import names

Words = tuple[str, ...]


@lru_cache(maxsize=8)
def match(targets: tuple[str, ...], sources: tuple[str, ...]) -> Mapping[int, int]:
    """The source bone of each target bone that has a namesake."""
    places = {name: bone for bone, name in enumerate(sources)}
    same = {bone: places[name] for bone, name in enumerate(targets) if name in places}
    if len(same) == min(len(targets), len(sources)):
        return same
    readings = product(_readings(targets), _readings(sources))
    options = ({own[key]: other[key] for key in own.keys() & other} for own, other in readings)
    taken = set(same.values())
    alike = max(options, key=len)
    return {bone: other for bone, other in alike.items() if other not in taken} | same


def _words(name: str) -> Words:
    """Without a namespace; numbers without their leading zeros."""
    name = re.split("[:|]", unicodedata.normalize("NFKC", name))[-1]
    parts = re.split(r"(\d+)", name)
    return tuple(
        word
        for part in parts
        for word in ([str(int(part))] if part.isdecimal() else names.words(part))
    )


def _readings(bone_names: Sequence[str]) -> Iterator[dict[str, int]]:
    """The bones by what is left of their names, with more and more of the rig's affixes cut."""
    for fronts in _peeled([_words(name) for name in bone_names]):
        for backs in _peeled([words[::-1] for words in fronts]):
            yield _keyed([words[::-1] for words in backs])
        # Some exporters end each name with the bone's index in the file.
        yield _keyed([words[:-1] if words and words[-1].isdecimal() else words for words in fronts])


def _peeled(rows: list[Words]) -> Iterator[list[Words]]:
    """The names, and again after each first word that most of them share is taken off."""
    yield rows
    for word, count in Counter(words[0] for words in rows if len(words) > 1).most_common(1):
        if 2 * count > len(rows):
            yield from _peeled([words[words[:1] == (word,) :] for words in rows])


def _keyed(rows: list[Words]) -> dict[str, int]:
    """Sides are spelled one way. A key that two bones share, or a bare number, names nothing."""
    sides = dict.fromkeys(names.LEFT, "<") | dict.fromkeys(names.RIGHT, ">")
    keys = [
        "".join(sides.get(word, "") for word in words)
        + "".join(word + "." * word.isdecimal() for word in words if word not in sides)
        for words in rows
    ]
    counts = Counter(keys)
    return {
        key: bone
        for bone, key in enumerate(keys)
        if counts[key] == 1 and any(map(str.isalpha, key))
    }
