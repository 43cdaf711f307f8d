"""Reads and writes the JSON of a .vrm file, and finds its nodes' hierarchy, matrices and names.

A malformed document raises one of `MALFORMED`.
"""

import json
import struct
from collections.abc import Iterable, Iterator
from itertools import count
from typing import Any, BinaryIO

import numpy as np

from ..math import rotations
from ..math.arrays import Floats

MALFORMED = (ValueError, LookupError, TypeError, AttributeError, RecursionError)
MAX_JSON_BYTES = 64 << 20
MAX_NAME_BYTES = 63
"""The longest name of a bone in Blender."""
Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])
_HEADER = struct.Struct("<4sIII4s")


def read(file: BinaryIO) -> Any:
    """Parse the JSON chunk, and leave the file at the start of the binary chunk."""
    magic, _, _, size, kind = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
    if (magic, kind) != (b"glTF", b"JSON") or size > MAX_JSON_BYTES:
        raise ValueError("not a binary glTF")
    return json.loads(file.read(size), object_pairs_hook=_without_nulls)


def _without_nulls(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Some exporters write null for what they leave out."""
    return {key: value for key, value in pairs if value is not None}


def to_bytes(document: Any, binary_chunk: bytes) -> bytes:
    """A binary glTF file of the document and `binary_chunk`, which includes its own header."""
    text = json.dumps(document).encode()
    text += b" " * (-len(text) % 4)
    size = _HEADER.size + len(text) + len(binary_chunk)
    return _HEADER.pack(b"glTF", 2, size, len(text), b"JSON") + text + binary_chunk


def image_range(document: Any, image: int) -> slice:
    """Where an image's file is in the binary chunk, counting that chunk's header."""
    view = document["bufferViews"][document["images"][image]["bufferView"]]
    start = 8 + view.get("byteOffset", 0)
    return slice(start, start + view["byteLength"])


def extension(item: Any, name: str) -> Any:
    """The named extension of the document or of one of its items; empty if it has none."""
    return item.get("extensions", {}).get(name, {})


def version(document: Any) -> int | None:
    """0 or 1, or None for a glTF file without VRM's extensions."""
    extensions = document.get("extensions", {})
    return 1 if "VRMC_vrm" in extensions else 0 if "VRM" in extensions else None


def human_bones(document: Any) -> dict[str, int]:
    """The node of each body part, by the names of the file's version of VRM."""
    if version(document) == 1:
        parts = extension(document, "VRMC_vrm").get("humanoid", {}).get("humanBones", {})
        found = {name: part["node"] for name, part in parts.items()}
    else:
        parts = extension(document, "VRM").get("humanoid", {}).get("humanBones", ())
        found = {part["bone"]: part.get("node", -1) for part in parts}
    return {name: node for name, node in found.items() if 0 <= node < len(document["nodes"])}


def subtree(nodes: list[Any], root: int) -> Iterator[int]:
    """The node and its descendants, depth first."""
    waiting = [root]
    for _ in range(len(nodes) + 1):
        if not waiting:
            return
        yield (node := waiting.pop())
        waiting += reversed(nodes[node].get("children", ()))
    raise ValueError("the nodes form a loop")


def parents(nodes: list[Any]) -> dict[int, int]:
    """The parent of each node that has one. Parents are listed before their children."""
    parent_of = {
        child: node for node in range(len(nodes)) for child in nodes[node].get("children", ())
    }
    return {node: parent_of[node] for node in _depth_first(nodes) if node in parent_of}


def _depth_first(nodes: list[Any]) -> list[int]:
    children = {child for node in nodes for child in node.get("children", ())}
    roots = (node for node in range(len(nodes)) if node not in children)
    return [node for root in roots for node in subtree(nodes, root)]


def carrying(nodes: list[Any], wanted: Iterable[int]) -> list[int]:
    """The wanted nodes and all their ancestors, parents first."""
    found, ordered = set(wanted), _depth_first(nodes)
    if sorted(ordered) != list(range(len(nodes))) or not found <= set(ordered):
        raise ValueError("the nodes do not form a tree")
    for child, parent in reversed(parents(nodes).items()):
        if child in found:
            found.add(parent)
    return [node for node in ordered if node in found]


def local_matrices(nodes: list[Any]) -> Floats:
    """Each node's matrix in its parent's space, (nodes, 4, 4)."""
    matrices = np.tile(np.eye(4), (len(nodes), 1, 1))
    for matrix, node in zip(matrices, nodes, strict=True):
        x, y, z, w = node.get("rotation", (0, 0, 0, 1))
        matrix[:3, :3] = rotations.from_quaternion(np.array([w, x, y, z])) * node.get("scale", 1)
        matrix[:3, 3] = node.get("translation", 0)
        matrix[:] = np.reshape(node.get("matrix", matrix.T), (4, 4)).T
    return matrices


def world_matrices(nodes: list[Any]) -> Floats:
    """Each node's world matrix, (nodes, 4, 4), converted to Z up."""
    worlds = local_matrices(nodes)
    for child, parent in parents(nodes).items():
        worlds[child] = worlds[parent] @ worlds[child]
    return np.asarray_chkfinite(Y_UP_TO_Z_UP @ worlds)


def skin_joints(document: Any) -> set[int]:
    return {joint for skin in document.get("skins", ()) for joint in skin["joints"]}


def unique_names(document: Any) -> list[str]:
    """For each node, a name that no other has and that fits a bone.

    These are the names that Blender's glTF importer gives the bones: it adds them depth first,
    shortens each name to 63 bytes, and numbers the repeated ones. Joints are named before the
    other nodes, since a mesh called `Head` does not take that name from a bone.
    """
    nodes, joints = document["nodes"], skin_joints(document)
    names, taken = [""] * len(nodes), set()
    for node in sorted(_depth_first(nodes), key=lambda node: node not in joints):
        wanted = nodes[node].get("name") or f"Node_{node}"
        names[node] = next(name for name in _numbered(wanted) if name not in taken)
        taken.add(names[node])
    return names


def _numbered(name: str) -> Iterator[str]:
    """Yield the name, and then Blender's numbered variants of it, such as `name.001`."""

    def shortened(text: str, size: int) -> str:
        return text.encode(errors="replace")[:size].decode(errors="ignore")

    yield (name := shortened(name, MAX_NAME_BYTES))
    stem, dot, digits = name.rpartition(".")
    stem, first = (stem, int(digits) + 1) if dot and digits.isdecimal() else (name, 1)
    for number in count(first):
        suffix = f".{number:03}"
        yield shortened(stem, MAX_NAME_BYTES - len(suffix)) + suffix
