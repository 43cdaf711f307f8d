"""Imports a .bvh file, and handles truncated files, which Blender's importer does not notice."""

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

import bpy

from ....errors import SakugaError
from ....messages import Message

_MOTION = re.compile(r"^\s*MOTION\s+Frames:\s*(\d+)\s+Frame\s+Time:.*\n", re.I | re.M)
_CHANNELS = re.compile(r"^\s*CHANNELS\s+(\d+)", re.I | re.M)


class _Contents(NamedTuple):
    """A file's usable text, its number of complete frames, and the number that it should have."""

    text: str
    """Up to the end of the last whole frame."""
    found: int
    promised: int


def load(path: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.name)
        plain.write_text(_read(path).text, "utf-8")
        bpy.ops.import_anim.bvh(filepath=str(plain), use_fps_scale=True)


def warning(path: Path) -> Message | None:
    """A warning if the file has fewer frames than its header declares, or None."""
    _, found, promised = _read(path)
    if found >= promised:
        return None
    return Message(
        "'{}' is cut short: it has {} of its {} frames", path.name, f"{found:,}", f"{promised:,}"
    )


def _read(path: Path) -> _Contents:
    text = path.read_text("utf-8-sig")  # The importer takes a byte order mark for part of a word.
    header = _MOTION.search(text)
    if header is None:
        if text.count("{") > text.count("}") or _ends_in_motion_header(text):
            raise _no_frames(path)
        return _Contents(text, 0, 0)
    head, promised = text[: header.end()], int(header[1])
    rows = [line for line in text[header.end() :].splitlines() if line.strip()]
    channels = sum(map(int, _CHANNELS.findall(head)))
    # In a file that stops early, a line without an end may stop in the middle of its last number.
    is_open = len(rows) < promised and not text[-1].isspace()
    if rows and (is_open or len(rows[-1].split()) < channels or rows[-1][-1] in "+-eE"):
        promised = max(promised, len(rows))
        rows.pop()
    if promised and not rows:
        raise _no_frames(path)
    return _Contents(head + "".join(f"{row}\n" for row in rows), len(rows), promised)


def _ends_in_motion_header(text: str) -> bool:
    """Whether at most the header's own six words follow the skeleton."""
    return "}" in text and 0 < len(text.rpartition("}")[2].split()) <= 6


def _no_frames(path: Path) -> SakugaError:
    return SakugaError("'{}' is cut short before its first frame: get the whole file", path.name)
