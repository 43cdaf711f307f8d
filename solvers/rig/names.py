"""Splits bone names into words, and reads keywords, sides and affixes in any naming convention."""

import re
import unicodedata
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from functools import lru_cache
from itertools import combinations

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")

LEFT = ("l", "left", "左", "hidari")
RIGHT = ("r", "right", "右", "migi")
HEAD = ("head", "atama", "頭")
END = ("end", "leaf", "nub", "site", "先")
"""Keywords of leaf bones that only mark where their parent ends."""
ROOT = ("root", "master", "origin", "全ての親", "センター", "グルーブ")
CONTROL = (
    *("ik", "fk", "pole", "target", "ctrl", "ctl", "control", "mch", "vis", "wgt", "socket"),
    *("handslot", "dummy", "shadow", "ダミー", "操作"),
)
"""Keywords of controls and helper bones, which are not part of the body."""


@lru_cache(maxsize=8192)
def words(name: str) -> Words:
    """The name's words in lower case: `mixamorig:LeftUpLeg` has mixamorig, left, up and leg."""
    return tuple(word.lower() for word in _WORD.findall(unicodedata.normalize("NFKC", name)))


def says(name: str, vocabulary: Words) -> bool:
    """Whether a word of the name is in the vocabulary.

    Japanese has no spaces, so its terms are found inside words too.
    """
    return any(
        word in vocabulary or (not word.isascii() and any(term in word for term in vocabulary))
        for word in words(name)
    )


def side(name: str) -> int:
    """1 for the character's left, -1 for its right, 0 for neither."""
    return says(name, LEFT) - says(name, RIGHT)


def split_affixes(name: Words, stems: Container[str]) -> Iterator[tuple[Words, str]]:
    """Yield `(affix, stem)` for each run of the name's words that spells one of `stems`.

    The affix is the rest of the words. A run inside a longer one does not count: `UpLeg` has the
    stem `upleg`, and not `leg`.
    """
    spans = [
        (start, stop)
        for start, stop in combinations(range(len(name) + 1), 2)
        if "".join(name[start:stop]) in stems
    ]
    for start, stop in spans:
        if sum(first <= start and stop <= last for first, last in spans) == 1:
            yield name[:start] + name[stop:], "".join(name[start:stop])


def strip_prefixes(names: list[Words]) -> Iterator[list[Words]]:
    """Yield the names, then again after removing each first word that over half of them share."""
    yield names
    for word, count in Counter(name[0] for name in names if len(name) > 1).most_common(1):
        if 2 * count > len(names):
            yield from strip_prefixes([name[name[:1] == (word,) :] for name in names])


def strip_rig_name(names: Sequence[str], body_words: Words) -> list[str]:
    """Each name's words, joined by spaces, without the rig's own name: `PonyGirl:Hips` is `hips`.

    The rig's name is any other words that all the names with one of `body_words` share, if there
    are at least four such names.
    """
    of_body = [set(words(name)) for name in names if says(name, body_words)]
    counts = Counter(word for name in of_body for word in name)
    shared = {word for word, count in counts.items() if count == len(of_body) > 3} - {*body_words}

    def strip(name: str) -> str:
        kept = list(words(name))
        for word in shared.intersection(kept):
            kept.remove(word)
        return " ".join(kept)

    return [strip(name) for name in names]
