"""Finds a model's image files in its folder when the paths that it stores are broken."""

import os
import unicodedata
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy
from bpy.types import Image

MAX_ENTRIES = 100_000
"""The search stops after this many files and folders, which a model in a home folder may reach."""


def _folded(name: str) -> str:
    """A name normalised for comparison: without case, and with macOS's split accents composed."""
    return unicodedata.normalize("NFKC", name).casefold()


class ImageFolder:
    """The images in a folder and below it. It is listed when the first one is looked for."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @cached_property
    def _by_stem(self) -> dict[str, list[Path]]:
        """The image files by normalised stem, with shallower files first."""
        found: dict[str, list[Path]] = {}
        folders, entries = [self._folder], 0
        for folder in folders:
            _, below, files = next(os.walk(folder), ("", [], []))
            for path in (folder / name for name in sorted(files)):
                if path.suffix.lower() in bpy.path.extensions_image | {".spa", ".sph"}:
                    found.setdefault(_folded(path.stem), []).append(path)
            folders += [folder / name for name in sorted(below)]
            if (entries := entries + len(files) + len(below)) > MAX_ENTRIES:
                break
        return found

    def find(self, given: str) -> Path | None:
        """The file at that path, else the one whose own path ends most like it.

        An image of the same name in another format counts last: a model often still links the
        .psd or .tga that was shipped as a .png.
        """
        wanted = PureWindowsPath(given)
        if (direct := self._folder / wanted.as_posix()).is_file():
            return direct

        def likeness(path: Path) -> list[bool]:
            pairs = zip(reversed(path.parts), reversed(wanted.parts), strict=False)
            same = [_folded(own) == _folded(other) for own, other in pairs]
            return (same + [False] * len(wanted.parts))[: len(wanted.parts)]

        return max(self._by_stem.get(_folded(wanted.stem), ()), key=likeness, default=None)


def relink(images: Iterable[Image], folder: ImageFolder) -> list[str]:
    """Point each image whose file is missing at one in the folder. Returns the names not found."""
    missing = []
    image: Any
    for image in images:
        given = bpy.path.abspath(image.filepath)
        if image.source != "FILE" or image.packed_file or not image.users or Path(given).is_file():
            continue
        if found := folder.find(given):
            image.filepath = str(found)
            image.reload()
        else:
            missing.append(PureWindowsPath(given).name)
    return missing
