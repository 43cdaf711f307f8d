"""Reads a language's translations from the TOML files in the folder of its name."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

FOLDER = Path(__file__).parent


class Catalogue(NamedTuple):
    """Each table is from English to the language."""

    interface: dict[str, str]
    """Labels and tooltips, which Blender looks up."""
    messages: dict[str, str]
    """What Sakuga looks up itself, with `{}` for the parts that vary."""


@cache
def languages() -> tuple[str, ...]:
    return tuple(sorted({path.parent.name for path in FOLDER.glob("*/*.toml")}))


def files(language: str) -> list[Catalogue]:
    paths = sorted((FOLDER / language).glob("*.toml"))
    return [Catalogue(**tomllib.loads(path.read_text("utf-8"))) for path in paths]


@cache
def of(language: str) -> Catalogue:
    whole = Catalogue({}, {})
    for part in files(language):
        whole.interface.update(part.interface)
        whole.messages.update(part.messages)
    return whole
