"""Opens a file with Blender's importers: for good, or for as long as it takes to read it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Context

from ..errors import SakugaError, check_size
from . import objects, pose

MOST_BYTES = 500_000_000
_ops: Any = bpy.ops


def _bvh(path: Path) -> None:
    # The importer takes a byte order mark for part of the first word.
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.name)
        plain.write_text(path.read_text("utf-8-sig"), "utf-8")
        _ops.import_anim.bvh(filepath=str(plain), use_fps_scale=True)


def _fbx(path: Path) -> None:
    _ops.import_scene.fbx(filepath=str(path), use_image_search=False)


def _gltf(path: Path) -> None:
    _ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)


IMPORTERS = {".bvh": _bvh, ".fbx": _fbx, ".glb": _gltf, ".gltf": _gltf, ".vrm": _gltf}


def check(path: Path) -> None:
    if path.suffix.lower() not in IMPORTERS:
        raise SakugaError(f"'{path.name}' cannot be imported: choose a {', '.join(IMPORTERS)} file")
    if not path.is_file():
        raise SakugaError(f"There is no file '{path}': choose another")
    check_size(f"'{path.name}'", path.stat().st_size, MOST_BYTES, "bytes", "export less of it")


def _blocks() -> set[ID]:
    kinds = (getattr(bpy.data, each.identifier) for each in bpy.data.bl_rna.properties)
    return {
        each for kind in kinds if isinstance(kind, bpy.types.bpy_prop_collection) for each in kind
    }


@contextmanager
def imported(context: Context, path: Path) -> Iterator[tuple[list[Any], float]]:
    """All that the file holds, and the rate of its keys. Afterwards none of it is left."""
    render, before = context.scene.render, _blocks()
    rate, frame = (render.fps, render.fps_base), context.scene.frame_current
    with pose.unkeyed_kept(context.scene), objects.in_object_mode(context):
        try:
            _import(path)
            # The FBX importer gives the scene the file's rate.
            fps = render.fps / render.fps_base
            render.fps, render.fps_base = rate
            yield sorted(_blocks() - before, key=lambda block: block.name), fps
        finally:
            if context.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
            bpy.data.batch_remove(_blocks() - before)
            render.fps, render.fps_base = rate
            if context.scene.frame_current != frame:
                context.scene.frame_set(frame)


@contextmanager
def kept(context: Context, path: Path) -> Iterator[list[Any]]:
    """All that the file holds. After an error none of it is left."""
    render, before = context.scene.render, _blocks()
    rate, selected, active = (render.fps, render.fps_base), context.selected_objects, context.object
    if context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    try:
        with pose.unkeyed_kept(context.scene):
            _import(path)
        yield sorted(_blocks() - before, key=lambda block: block.name)
    except SakugaError:
        bpy.data.batch_remove(_blocks() - before)
        render.fps, render.fps_base = rate
        context.view_layer.objects.active = active
        for obj in selected:
            obj.select_set(True)
        raise


def _import(path: Path) -> None:
    try:
        IMPORTERS[path.suffix.lower()](path)
    except UnicodeDecodeError:
        raise SakugaError(f"'{path.name}' is not UTF-8 text: save it as that") from None
    except OSError as error:
        raise SakugaError(f"'{path.name}' cannot be read: {error.strerror}") from None
    except RuntimeError as error:
        lines = [
            line for line in str(error).splitlines() if line and not line.startswith("Location")
        ]
        cause = lines[-1].removeprefix("Error: ")
        raise SakugaError(
            f"Blender cannot import '{path.name}' ({cause}): export it again"
        ) from None
