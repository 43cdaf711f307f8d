"""The exported data: a JSON document, and the bytes that it describes. See docs/web.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..math.arrays import Floats
from . import face_edges, framing
from .model import (
    ExportedClip,
    ExportedMaterial,
    ExportedOutline,
    ExportedTexture,
    ExportedTones,
    Morph,
)
from .skinning import Skin

FORMAT, VERSION = "sakuga-web", 1


@dataclass(frozen=True)
class ExportedScene:
    """All that is exported."""

    name: str
    fps: float
    skin: Skin
    morphs: Sequence[Morph]
    tones: Sequence[ExportedTones]
    """For each mesh."""
    clips: Sequence[ExportedClip]
    idle: int | None
    one_shot: int | None
    yaw: float
    outline: ExportedOutline


class _Binary(bytearray):
    def add(self, values: ArrayLike, kind: str = "float32") -> dict[str, Any]:
        """Append an array, and return its description."""
        array = np.asarray(values, np.dtype(kind).newbyteorder("<"))
        described = {"offset": len(self), "type": kind, "shape": list(array.shape)}
        self.extend(array.tobytes() + bytes(-array.nbytes % 4))
        return described


def lay_out(exported: ExportedScene) -> tuple[dict[str, Any], bytes]:
    binary = _Binary()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": exported.name,
        "fps": exported.fps,
        "outline": {
            "width": exported.outline.width,
            "colour": list(exported.outline.colour),
            "shrinking": exported.outline.shrinking,
            "outerGap": exported.outline.outer_gap,
        },
        "joints": [
            {
                "bone": bone or None,
                "segment": None if segment < 0 else segment,
                "object": carrier or None,
            }
            for bone, segment, carrier in exported.skin.joints
        ],
        **_geometry(exported, binary),
        "shapeKeys": _shape_keys(exported, binary),
        **_motion(exported, binary),
    }
    return document, bytes(binary)


def _geometry(exported: ExportedScene, binary: _Binary) -> dict[str, Any]:
    materials_used = _materials_used(exported)
    blocks, triangles, on_face = [], [], []
    meshes: list[dict[str, Any]] = []
    vertex_count = triangle_count = 0
    for number, piece in enumerate(exported.skin.pieces):
        joints, weights = exported.skin.influences[number]
        first_vertex, surfaces = vertex_count, []
        for surface in piece.surfaces:
            corners, numbers = surface.distinct
            source = surface.vertices[corners]
            blocks.append(
                {
                    "position": piece.points[source],
                    "normal": surface.normals[corners],
                    "uv": surface.uvs[corners],
                    "colour": surface.colours[corners],
                    "bias": piece.bias[source],
                    "outline": surface.outline[corners],
                    "region": surface.regions[corners],
                    "headPlace": surface.head_places[corners],
                    "joints": joints[source],
                    "weights": weights[source],
                    "source": source,
                }
            )
            triangles.append(numbers.reshape(-1, 3) + vertex_count)
            on_face.append(surface.is_on_face[corners])
            material = materials_used.index(surface.material)
            surfaces.append(
                {"material": material, "triangles": [triangle_count, len(numbers) // 3]}
            )
            vertex_count += len(corners)
            triangle_count += len(numbers) // 3
        meshes.append(
            {
                "name": piece.name,
                "vertices": [first_vertex, vertex_count - first_vertex],
                "surfaces": surfaces,
                **_look(exported, number),
            }
        )
    points = np.concatenate([block["position"] for block in blocks])
    edges = face_edges.of(points, np.concatenate(triangles), np.concatenate(on_face))
    for mesh in meshes:
        first, count = mesh["vertices"]
        is_own = (edges[:, 0] >= first) & (edges[:, 0] < first + count)
        mesh["faceEdges"] = binary.add(edges[is_own], "uint32")
    return {
        "vertices": {
            name: binary.add(
                np.concatenate([block[name] for block in blocks]),
                "uint32" if name in ("region", "joints", "source") else "float32",
            )
            for name in blocks[0]
        },
        "triangles": binary.add(np.concatenate(triangles), "uint32"),
        "meshes": meshes,
        **_materials(materials_used, binary),
    }


def _look(exported: ExportedScene, mesh: int) -> dict[str, Any]:
    ink, head = exported.outline.inks[mesh], exported.skin.pieces[mesh].head
    joints = exported.skin.shared_joints[mesh].tolist()
    return {
        "tones": _tones(exported.tones[mesh]),
        "ink": {"colour": list(ink.colour), "brightness": ink.brightness, "pressure": ink.pressure},
        "head": {"joint": joints[head.joint], "axes": head.axes.tolist()} if head else None,
    }


def _tones(tones: ExportedTones) -> dict[str, Any]:
    shades = tones.shades
    return {
        "light": tones.light.tolist(),
        "thresholds": shades.thresholds.tolist(),
        "tints": shades.tints.tolist(),
        "richness": shades.richness,
        "rim": shades.rim_size,
        "rimColour": list(shades.rim_colour),
        "rimWidth": tones.rim_width,
        "rimGap": tones.rim_gap,
        "author": shades.author,
        "cleanFace": shades.shades_face,
        "ring": shades.ring,
    }


def _material(material: ExportedMaterial, textures: Sequence[ExportedTexture]) -> dict[str, Any]:
    def index(texture: ExportedTexture | None) -> int | None:
        return textures.index(texture) if texture else None

    shade, sphere = material.shade, material.sphere
    return {
        "name": material.name,
        "texture": index(material.texture),
        "alpha": material.alpha,
        "twoSided": material.two_sided,
        "shade": {"tint": list(shade.tint), "texture": index(shade.texture)} if shade else None,
        "sphere": {"texture": index(sphere.texture), "adds": sphere.adds} if sphere else None,
    }


def _materials(materials_used: Sequence[ExportedMaterial], binary: _Binary) -> dict[str, Any]:
    textures = list(dict.fromkeys(each for one in materials_used for each in one.textures))
    return {
        "materials": [_material(each, textures) for each in materials_used],
        "textures": [
            {
                "file": binary.add(np.frombuffer(each.data, np.uint8), "uint8"),
                "mediaType": each.media_type,
                "wrap": each.wrap[0],
                "wrapV": each.wrap[1],
                "filter": each.filter,
            }
            for each in textures
        ],
    }


def _shape_keys(exported: ExportedScene, binary: _Binary) -> list[dict[str, Any]]:
    names = [piece.name for piece in exported.skin.pieces]
    return [
        {
            "name": morph.name,
            "mesh": names.index(morph.piece),
            "vertices": binary.add(morph.vertices, "uint32"),
            "position": binary.add(morph.offsets),
            "normal": binary.add(morph.normals),
        }
        for morph in exported.morphs
    ]


def _length(clip: ExportedClip, points: Floats) -> int:
    """The frames to play. A loop leaves out a last frame that repeats its first."""
    if not (clip.loops and framing.repeats_its_start(points)):
        return len(points)
    tracks = clip.weights, *clip.appearance.tracks
    return len(points) - all(np.allclose(each[0], each[-1], atol=0.01) for each in tracks)


def _cloth(exported: ExportedScene, clip: ExportedClip, binary: _Binary) -> list[dict[str, Any]]:
    return [
        {"mesh": number, "position": binary.add(shapes[:, 0]), "normal": binary.add(shapes[:, 1])}
        for number, piece in enumerate(exported.skin.pieces)
        if (shapes := clip.cloth.get(piece.name)) is not None
    ]


def _materials_used(exported: ExportedScene) -> list[ExportedMaterial]:
    surfaces = (surface for piece in exported.skin.pieces for surface in piece.surfaces)
    return list(dict.fromkeys(surface.material for surface in surfaces))


def _appearance(exported: ExportedScene, clip: ExportedClip, binary: _Binary) -> dict[str, Any]:
    visible, colours = clip.appearance
    return {
        "visibility": [
            {"mesh": number, "visible": binary.add(visible[piece.name], "uint8")}
            for number, piece in enumerate(exported.skin.pieces)
            if piece.name in visible
        ],
        "colours": [
            {"material": number, "factor": binary.add(colours[material.name])}
            for number, material in enumerate(_materials_used(exported))
            if material.name in colours
        ],
    }


def _motion(exported: ExportedScene, binary: _Binary) -> dict[str, Any]:
    outline = framing.Outline(exported.skin)
    posed = [outline.posed(clip.matrices) for clip in exported.clips]
    whole = [
        np.concatenate([points, *(shapes[:, 0] for shapes in clip.cloth.values())], 1)
        for clip, points in zip(exported.clips, posed, strict=True)
    ]
    focuses, sizes = framing.frame(whole, exported.idle or 0, exported.fps)
    return {
        "clips": [
            {
                "name": clip.name,
                "start": clip.start,
                "loop": clip.loops,
                "length": _length(clip, points),
                "matrices": binary.add(clip.matrices),
                "shapeKeys": binary.add(clip.weights),
                "cloth": _cloth(exported, clip, binary),
                **_appearance(exported, clip, binary),
                "focus": binary.add(focus),
                "size": size.tolist(),
            }
            for clip, points, focus, size in zip(exported.clips, posed, focuses, sizes, strict=True)
        ],
        "idle": exported.idle,
        "oneShot": exported.one_shot,
        "view": {"yaw": exported.yaw, "size": sizes[exported.idle or 0].tolist()},
    }
