"""Opens a file with Blender's importers: for good, or for as long as it takes to read it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import ID, Context, Object, Scene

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


class _Before:
    """The file as it was before an import."""

    def __init__(self, scene: Scene) -> None:
        self._render, self._blocks = scene.render, _blocks()
        self._rate = scene.render.fps, scene.render.fps_base

    def added(self) -> list[Any]:
        return sorted(_blocks() - self._blocks, key=lambda block: block.name)

    def restore_rate(self) -> None:
        """The FBX importer gives the scene the file's rate."""
        self._render.fps, self._render.fps_base = self._rate

    def restore(self) -> None:
        bpy.data.batch_remove(self.added())
        self.restore_rate()


def rigs_in(blocks: list[Any], path: Path) -> list[Object]:
    rigs = [each for each in blocks if isinstance(each, Object) and each.type == "ARMATURE"]
    if not rigs:
        raise SakugaError(f"'{path.name}' has no armature: choose a file with a skeleton")
    return rigs


@contextmanager
def imported(context: Context, path: Path) -> Iterator[tuple[list[Any], float]]:
    """All that the file holds, and the rate of its keys. Afterwards none of it is left."""
    render, frame = context.scene.render, context.scene.frame_current
    before = _Before(context.scene)
    with pose.unkeyed_kept(context.scene), objects.in_object_mode(context):
        try:
            _import(path)
            fps = render.fps / render.fps_base
            before.restore_rate()
            yield before.added(), fps
        finally:
            objects.to_object_mode(context)
            before.restore()
            if context.scene.frame_current != frame:
                context.scene.frame_set(frame)


@contextmanager
def kept(context: Context, path: Path) -> Iterator[list[Any]]:
    """All that the file holds. After an error none of it is left."""
    before, selected, active = _Before(context.scene), context.selected_objects, context.object
    objects.to_object_mode(context)
    try:
        with pose.unkeyed_kept(context.scene):
            _import(path)
        yield before.added()
    except SakugaError:
        before.restore()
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
