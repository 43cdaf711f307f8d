"""Opens a .vrm with Blender's glTF importer."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import bpy
from bpy.types import Object
from mathutils import Matrix

from ....errors import SakugaError
from ....solvers.vrm import document as documents
from ....solvers.vrm import plain_gltf
from ...shading import outline_widths, toon_shaders

_HALF_TURN = Matrix.Diagonal((-1, -1, 1, 1))


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Convert the exceptions of a missing or malformed file into a `SakugaError`."""
    try:
        yield
    except OSError as error:
        raise SakugaError(
            "'{}' cannot be read ({}): choose a .vrm file", path.name, error.strerror
        ) from error
    except documents.MALFORMED as error:
        raise SakugaError("'{}' is not a valid VRM: choose a .vrm file", path.name) from error


def document_of(path: Path) -> Any:
    """The file's JSON as it is imported, so its nodes have the names of their bones."""
    return _restated(path)[0]


def _restated(path: Path) -> tuple[Any, int]:
    """The file's JSON rewritten as plain glTF, and the offset of its binary chunk."""
    with reading(path), path.open("rb") as file:
        document = documents.read(file)
        plain_gltf.restate(document, outline_widths.VRM_WIDTH)
        return document, file.tell()


def load(path: Path) -> None:
    document, binary_start = _restated(path)
    before, binary = {*bpy.data.objects, *bpy.data.materials}, path.read_bytes()[binary_start:]
    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, path.name)
        plain.write_bytes(documents.to_bytes(document, binary))
        # A VRM's rest pose is that of its nodes, whatever pose its skin was bound in.
        bpy.ops.import_scene.gltf(
            filepath=str(plain), disable_bone_shape=True, guess_original_bind_pose=False
        )
    _add_shade_textures(
        document, binary, [each for each in bpy.data.materials if each not in before]
    )
    if documents.version(document) == 0:
        _turn_round([obj for obj in bpy.data.objects if obj not in before])


def _add_shade_textures(document: Any, binary: bytes, materials: list[Any]) -> None:
    """The importer loads only the images that plain glTF has a use for."""
    images: dict[int, Any] = {}
    for material in materials:
        if (number := material.pop(plain_gltf.SHADE_IMAGE, None)) is None:
            continue
        if number not in images:
            data = binary[documents.image_range(document, number)]
            name = document["images"][number].get("name") or "Shade"
            images[number] = image = bpy.data.images.new(name, 1, 1)
            image.pack(data=data, data_len=len(data))  # type: ignore[arg-type]
            image.source = "FILE"
        toon_shaders.add_shade_texture(material, images[number])


def _turn_round(imported: list[Any]) -> None:
    """Rotate a VRM 0.x model, which faces +Y, by 180°. The data is rotated, not the objects."""
    turned = [obj for obj in imported if not _hangs_from_a_bone(obj)]
    for obj in turned:
        obj.matrix_basis = _HALF_TURN @ obj.matrix_basis @ _HALF_TURN
    for mesh in {obj.data for obj in turned if obj.type == "MESH"}:
        mesh.transform(_HALF_TURN, shape_keys=True)
    for armature in {obj.data for obj in turned if obj.type == "ARMATURE"}:
        armature.transform(_HALF_TURN)


def _hangs_from_a_bone(obj: Object) -> bool:
    return obj.parent is not None and (obj.parent_type == "BONE" or _hangs_from_a_bone(obj.parent))
