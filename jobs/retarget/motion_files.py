"""Keeps track of the files that clips were retargeted from, when a project's folder is moved.

A result's arguments have the whole path as "file". Saving adds the path from the .blend as
"relative_file", and that one wins when the .blend is read, as with Blender's own // paths.
"""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Action

from ... import properties
from ...properties import ActionSettings
from ..results.bake_args import BakeArgs
from .result import RetargetResult


def store_relative_paths(blend_file: str) -> None:
    """Store each motion file's path relative to the .blend that is about to be saved."""
    for record, args in _from_files(each for each in bpy.data.actions if each.is_editable):
        with suppress(ValueError):  # On Windows there is no relative path to another drive.
            relative = os.path.relpath(args.arguments["file"], Path(blend_file).resolve().parent)
            args.arguments["relative_file"] = Path(relative).as_posix()
            record.order = args.text


def locate(actions: Iterable[Action], blend_file: str = "") -> None:
    """Follow the relative paths of actions that have just been read, or linked, from a .blend."""
    for record, args in _from_files(actions):
        library = record.id_data.library
        saved_in = bpy.path.abspath(library.filepath if library else blend_file)
        old, relative = args.arguments["file"], args.arguments.get("relative_file")
        if saved_in and relative and (path := Path(saved_in).resolve().parent / relative).is_file():
            args.arguments["file"] = new = str(path.resolve())
            record.order, record.job = args.text, record.job.replace(old, new, 1)


def _from_files(actions: Iterable[Action]) -> Iterator[tuple[Any, BakeArgs]]:
    for record in map(ActionSettings.stored, filter(properties.is_readable, actions)):
        if (
            RetargetResult.is_kind_of(record)
            and "file" in (args := BakeArgs.read(record)).arguments
        ):
            yield record, args
