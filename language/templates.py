"""Translates a finished English message, by finding the templates that it was made from.

What fills a `{}` is a message in turn. It is kept as it is if the English has it in quotes, or
if the translation writes `{!s}`. Of all the ways to read a message, the best leaves least unread.
"""

import re
from collections.abc import Iterator
from functools import cache
from string import Formatter
from typing import NamedTuple

from .catalogue import Catalogue

_NUMBER = re.compile(r"-?\d+(,\d{3})*(\.\d+)?(e[-+]\d+)?")
_SENTENCES = "{}; {}"
_LISTS = ("{}, {}", "{} and {}")


class Reading(NamedTuple):
    text: str
    unknown: int = 0
    """How many characters no template explains."""
    kept: int = 0
    """How many were taken for names and paths."""


class Template:
    def __init__(self, english: str, translation: str) -> None:
        self.english, self.translation = english, translation
        self.words = english.split("{}")
        marked = dict(blanks(translation))
        self.is_name = [
            marked[number] or (before.endswith("'") and self.words[number + 1].startswith("'"))
            for number, before in enumerate(self.words[:-1])
        ]


def blanks(translation: str) -> list[tuple[int, bool]]:
    """Which of the English blanks each of the translation's shows, and whether it has `!s`."""
    fields = [(name, how) for _, name, _, how in Formatter().parse(translation) if name is not None]
    return [(int(name or place), how == "s") for place, (name, how) in enumerate(fields)]


class Translator:
    def __init__(self, catalogue: Catalogue) -> None:
        self._messages = catalogue.messages
        # A message may name a setting's choice, in lower case: "moves like long hair".
        self._labels = {key.lower(): text for key, text in catalogue.interface.items()}
        self._templates = [Template(*pair) for pair in self._messages.items() if "{}" in pair[0]]

    def __call__(self, message: str) -> str:
        return self.read(message).text

    def read(self, message: str) -> Reading:
        """What the catalogue lacks stays in English."""
        likely = [
            each
            for each in self._templates
            if all(word.removesuffix("s") in message for word in each.words)
        ]

        @cache
        def read(text: str, is_listed: bool) -> Reading:
            # A plain word in a list is somebody's name, as in "no partner for Hips, Head".
            if not is_listed and (whole := self._whole(text)):
                return Reading(whole)
            # The catalogue has "{} frames", and no entry for "1 frame".
            plural = f"{text}s" if re.fullmatch(r"1 [a-z ]*[^s]", text) else text
            fits = [(each, parts) for each in likely for parts in _parts(each.words, plural)]
            readings = [fill(*each) for each in sorted(fits, key=_precedence)]
            return min([Reading(text, len(text)), *readings], key=_cost)

        def fill(template: Template, parts: tuple[str, ...]) -> Reading:
            inner = [
                Reading(part, kept=len(part)) if is_name else read(part, template.english in _LISTS)
                for part, is_name in zip(parts, template.is_name, strict=True)
            ]
            texts, unknown, kept = zip(*inner, strict=True)
            return Reading(template.translation.format(*texts), sum(unknown), sum(kept))

        return read(message, False)

    def _whole(self, text: str) -> str | None:
        if _NUMBER.fullmatch(text):
            return text
        return self._messages.get(text) or self._labels.get(text.lower())


def _precedence(fit: tuple[Template, tuple[str, ...]]) -> tuple[bool, int, int]:
    """Of equal readings, the one that parts sentences, begins first, or else is longest.

    So "Found 5 contacts" is "Found {}", and not "{} contacts" of "Found 5".
    """
    template, parts = fit
    start = 0 if template.words[0] else len(parts[0])
    return template.english != _SENTENCES, start, -len("".join(template.words))


def _cost(reading: Reading) -> tuple[int, int]:
    return reading.unknown, reading.kept


def _parts(words: list[str], text: str) -> Iterator[tuple[str, ...]]:
    """Every choice of parts that, put between the words, gives the text."""
    first, *rest = words
    if not text.startswith(first):
        return
    text = text.removeprefix(first)
    if len(rest) == 1:
        if text.endswith(rest[0]):
            yield (text.removesuffix(rest[0]),)
        return
    end = -1
    while (end := text.find(rest[0], end + 1)) >= 0:
        yield from ((text[:end], *others) for others in _parts(rest, text[end:]))
