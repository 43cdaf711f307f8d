"""Matches two skeletons' bones by name, ignoring the prefixes and suffixes that each rig adds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import product

from ..rig import names
from ..rig.names import Words


@lru_cache(maxsize=8)
def match(targets: tuple[str, ...], sources: tuple[str, ...]) -> Mapping[int, int]:
    """For each target bone whose name matches a source bone's, the index of that source bone."""
    index = {name: bone for bone, name in enumerate(sources)}
    same = {bone: index[name] for bone, name in enumerate(targets) if name in index}
    if len(same) == min(len(targets), len(sources)):
        return same
    tables = product(_key_tables(targets), _key_tables(sources))
    options = (
        {target_keys[key]: other[key] for key in target_keys.keys() & other}
        for target_keys, other in tables
    )
    taken = set(same.values())
    alike = max(options, key=len)
    return {bone: other for bone, other in alike.items() if other not in taken} | same


def _words(name: str) -> Words:
    """The name's words and numbers, without its namespace or leading zeros."""
    name = re.split("[:|]", unicodedata.normalize("NFKC", name))[-1]
    parts = re.split(r"(\d+)", name)
    return tuple(
        word
        for part in parts
        for word in ([str(int(part))] if part.isdecimal() else names.words(part))
    )


def _key_tables(bone_names: Sequence[str]) -> Iterator[dict[str, int]]:
    """Yield tables from a name's key to its bone, with more and more common affixes stripped."""
    for unprefixed in names.strip_prefixes([_words(name) for name in bone_names]):
        for reversed_names in names.strip_prefixes([words[::-1] for words in unprefixed]):
            yield _by_key([words[::-1] for words in reversed_names])
        # Some exporters end each name with the bone's index in the file.
        yield _by_key(
            [words[:-1] if words and words[-1].isdecimal() else words for words in unprefixed]
        )


def _by_key(rows: list[Words]) -> dict[str, int]:
    """The bone for each key: a name's words joined, with left and right spelled one way.

    Keys that several bones share, or that are only a number, are left out.
    """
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
