"""What a bone's name says, whatever its convention."""

import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|[^\x00-\x7f]+")

LEFT = ("l", "left", "左", "hidari")
RIGHT = ("r", "right", "右", "migi")
HEAD = ("head", "atama", "頭")
END = ("end", "leaf", "nub", "site", "先")
ROOT = ("root", "master", "origin", "全ての親", "センター", "グルーブ")
CONTROL = (
    *("ik", "fk", "pole", "target", "ctrl", "ctl", "control", "mch", "vis", "wgt", "socket"),
    *("handslot", "dummy", "shadow", "ダミー", "操作"),
)


@lru_cache(maxsize=8192)
def words(name: str) -> tuple[str, ...]:
    """The name's words in lower case: `mixamorig:LeftUpLeg` has mixamorig, left, up and leg."""
    return tuple(word.lower() for word in _WORD.findall(unicodedata.normalize("NFKC", name)))


def says(name: str, vocabulary: tuple[str, ...]) -> bool:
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
