"""Writes an export's files: all of them, or none."""

from contextlib import suppress
from pathlib import Path

import bpy

from ...errors import SakugaError
from ...messages import Message


def checked(filepath: str, suffix: str) -> Path:
    """The absolute path, with `suffix` added if it lacks it.

    Raises if its folder does not exist.
    """
    path = Path(bpy.path.abspath(filepath))
    if not path.name or filepath.endswith(("/", "\\")):
        raise SakugaError("The {} has no file name: give one", suffix[1:].upper())
    try:
        if not path.parent.is_dir():
            raise SakugaError("There is no folder '{}': make it, or choose another", path.parent)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None
    return Path(bpy.path.ensure_ext(str(path), suffix))


def write(files: dict[Path, bytes]) -> None:
    """Write each file under a temporary name, and rename them only once all are written."""
    drafts = {path: path.with_name(f"{path.name}@") for path in files}
    try:
        for path, draft in drafts.items():
            if path.is_dir():
                raise _unwritable(path, Message("it is a folder"))
            draft.write_bytes(files[path])
        for path, draft in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()


def _unwritable(path: Path, reason: Message | str | None) -> SakugaError:
    return SakugaError("'{}' cannot be written ({}): choose another", path, reason)
