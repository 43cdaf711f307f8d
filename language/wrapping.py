"""Breaks a sentence into lines, in languages with and without spaces."""

import re
from collections.abc import Callable

_WIDE = "\u3000-\u9fff\uff00-\uffef"
_OPENING, _CLOSING = "「『（", "、。：！？」』）…ーぁぃぅぇぉっゃゅょ"
_KATAKANA = "ァ-ヺー"
# A line may end after a word, a run of katakana or any other wide character, but neither after
# an opening bracket nor before a closing mark.
_PIECE = re.compile(rf"[{_OPENING}]*(?:[{_KATAKANA}]+|[^ {_WIDE}]+|.)[{_CLOSING}]* *")


def wrap(text: str, fits: Callable[[str], bool]) -> list[str]:
    """The fewest lines that each fit. A word that is too long for any line is cut."""
    lines = [""]
    for piece in _PIECE.findall(text):
        for part in [piece] if fits(piece.rstrip()) else piece:
            if lines[-1] and not fits((lines[-1] + part).rstrip()):
                lines.append("")
            lines[-1] += part
    return [line.rstrip() for line in lines]
