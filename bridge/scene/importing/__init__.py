"""Imports a model or motion file with Blender's importers, permanently or only to read it."""

from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import addon_utils  # type: ignore[import-not-found]
import bpy
from bpy.types import ID, Context, Image, Material, Object, Scene

from ....errors import SakugaError, check_size
from ....messages import Message, quoted
from ...animation import pose
from ...data import objects
from . import bvh, fbx, images, rate, vrm

MAX_BYTES = 500_000_000
_ops: Any = bpy.ops


def _fbx(path: Path) -> None:
    before = set(bpy.data.objects)
    _ops.wm.fbx_import(filepath=str(path))
    # The importer links its objects in another order each time, and a bake depends on the order.
    added: list[Any] = [each for each in bpy.data.objects if each not in before]
    for obj in added:
        selected = obj.select_get()
        for collection in obj.users_collection:
            collection.objects.unlink(obj)
            collection.objects.link(obj)
        obj.select_set(selected)


def _gltf(path: Path) -> None:
    _ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)


def _mmd(path: Path) -> None:
    if "import_model" not in dir(_ops.mmd_tools):
        raise SakugaError(
            "'{}' is an MMD model: install and enable the MMD Tools extension, "
            "under Edit > Preferences > Get Extensions",
            path.name,
        )
    _ops.mmd_tools.import_model(filepath=str(path), log_level="ERROR")


class _Format(NamedTuple):
    """How files of one extension are imported."""

    load: Callable[[Path], None]
    first_frame: int = 0
    """The frame that the importer puts the file's time zero on."""
    addon: tuple[str, str] | None = None
    """The module and the listed name of the add-on that Blender ships the importer as."""


_BVH_ADDON = "io_anim_bvh", "BioVision Motion Capture (BVH) format"
_GLTF_ADDON = "io_scene_gltf2", "glTF 2.0 format"

FORMATS = {
    ".bvh": _Format(bvh.load, first_frame=1, addon=_BVH_ADDON),
    ".fbx": _Format(_fbx, first_frame=1),
    ".glb": _Format(_gltf, addon=_GLTF_ADDON),
    ".gltf": _Format(_gltf, addon=_GLTF_ADDON),
    ".vrm": _Format(vrm.load, addon=_GLTF_ADDON),
    ".pmx": _Format(_mmd),
    ".pmd": _Format(_mmd),
}


def check(path: Path, others: Collection[str] = ()) -> None:
    """Raise unless the file exists, is not too large, and has a format that can be imported.

    `others` are the extensions that the caller reads by itself.
    """
    suffix, known = path.suffix.lower(), [*FORMATS, *others]
    if suffix not in known:
        raise SakugaError("'{}' cannot be imported: choose a {} file", path.name, ", ".join(known))
    if not path.is_file():
        raise SakugaError("There is no file '{}': choose another", path)
    check_size(quoted(path.name), path.stat().st_size, MAX_BYTES, "bytes", "export less of it")
    addon = FORMATS[suffix].addon if suffix in FORMATS else None
    if addon and not addon_utils.check(addon[0])[1]:
        raise SakugaError(
            "'{}' needs the add-on '{}': enable it under Edit > Preferences", path.name, addon[1]
        )


def warning(path: Path) -> Message | None:
    """A warning about a file that has been imported, or None."""
    return bvh.warning(path) if path.suffix.lower() == ".bvh" else None


def _blocks() -> set[ID]:
    kinds = (getattr(bpy.data, each.identifier) for each in bpy.data.bl_rna.properties)
    return {
        each for kind in kinds if isinstance(kind, bpy.types.bpy_prop_collection) for each in kind
    }


class _Before:
    """Records the data-blocks that exist before an import, to list or remove those that it adds."""

    def __init__(self, scene: Scene) -> None:
        self._scene, self._blocks = scene, _blocks()
        self._had_rigid_body_world = scene.rigidbody_world is not None

    def added(self) -> list[Any]:
        return sorted(_blocks() - self._blocks, key=lambda block: block.name)

    def restore(self) -> None:
        if self._scene.rigidbody_world and not self._had_rigid_body_world:
            _ops.rigidbody.world_remove()  # MMD Tools adds one.
        bpy.data.batch_remove(self.added())


def rigs_in(blocks: list[Any], path: Path) -> list[Object]:
    """The armature objects among imported data-blocks. Raises if there is none."""
    rigs = [each for each in blocks if isinstance(each, Object) and objects.pose_bones(each)]
    if not rigs:
        raise SakugaError("'{}' has no armature: choose a file with a skeleton", path.name)
    return rigs


@contextmanager
def imported(context: Context, path: Path) -> Iterator[tuple[list[Any], float]]:
    """Import a file, yield its data-blocks and the frame rate of its keys, and then remove them."""
    before, frame = _Before(context.scene), context.scene.frame_current
    with pose.unkeyed_kept(context.scene), objects.in_object_mode(context):
        try:
            fps = _import(context.scene, path)
            yield before.added(), fps
        finally:
            objects.to_object_mode(context)
            before.restore()
            if context.scene.frame_current != frame:
                context.scene.frame_set(frame)


@contextmanager
def kept(context: Context, path: Path) -> Iterator[list[Any]]:
    """Import a file at the scene's frame rate, and yield its data-blocks. An error removes them."""
    before, selected, active = _Before(context.scene), context.selected_objects, context.object
    objects.to_object_mode(context)
    try:
        with pose.unkeyed_kept(context.scene):
            fps = _import(context.scene, path)
        blocks = before.added()
        rate.retime(blocks, rate.of(context.scene) / fps, FORMATS[path.suffix.lower()].first_frame)
        yield blocks
    except Exception:
        objects.to_object_mode(context)
        before.restore()
        context.view_layer.objects.active = active
        for obj in selected:
            obj.select_set(True)
        raise


def find_textures(blocks: list[Any], path: Path) -> list[str]:
    """Link missing images to files in or below the model's folder. Returns the names not found."""
    folder = images.ImageFolder(path.parent)
    missing = images.relink([each for each in blocks if isinstance(each, Image)], folder)
    if path.suffix.lower() == ".fbx":
        materials = [each for each in blocks if isinstance(each, Material)]
        missing += fbx.link_textures(path, materials, folder)
    return sorted(set(missing))


def _import(scene: Scene, path: Path) -> float:
    """Run the file's importer, and return the frame rate that the imported keys are at."""
    try:
        with rate.whole(scene):
            FORMATS[path.suffix.lower()].load(path)
            return rate.of(scene)
    except UnicodeDecodeError:
        raise SakugaError("'{}' is not UTF-8 text: save it as that", path.name) from None
    except OSError as error:
        raise SakugaError("'{}' cannot be read: {}", path.name, error.strerror) from None
    except RuntimeError as error:
        lines = [
            line for line in str(error).splitlines() if line and not line.startswith("Location")
        ]
        cause = lines[-1].removeprefix("Error: ")
        raise SakugaError(
            "Blender cannot import '{}' ({}): export it again", path.name, cause
        ) from None
