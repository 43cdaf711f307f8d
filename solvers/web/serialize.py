"""The exported data: a JSON document, and the bytes that it describes. See docs/web.md."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..cel.tones import Shades
from ..math.arrays import Floats
from . import framing
from .model import ExportedClip, ExportedMaterial, ExportedTexture, Morph
from .skinning import Skin

FORMAT, VERSION = "sakuga-web", 1


class ExportedTones(NamedTuple):
    shades: Shades
    light: Floats
    """Toward the light, for a viewer who looks along +Y."""


@dataclass(frozen=True)
class ExportedScene:
    """All that is exported."""

    name: str
    fps: float
    skin: Skin
    morphs: Sequence[Morph]
    tones: Sequence[ExportedTones]
    """For each piece."""
    takes: Sequence[ExportedClip]
    idle: int | None
    one_shot: int | None
    yaw: float
    outline_width: float
    outline_colour: Sequence[float]


class _Binary(bytearray):
    def add(self, values: ArrayLike, kind: str = "float32") -> dict[str, Any]:
        """Append an array, and return its description."""
        array = np.asarray(values, np.dtype(kind).newbyteorder("<"))
        described = {"offset": len(self), "type": kind, "shape": list(array.shape)}
        self.extend(array.tobytes() + bytes(-array.nbytes % 4))
        return described


def lay_out(show: ExportedScene) -> tuple[dict[str, Any], bytes]:
    binary = _Binary()
    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": show.name,
        "fps": show.fps,
        "outline": {"width": show.outline_width, "colour": list(show.outline_colour)},
        "joints": [
            {
                "bone": bone or None,
                "segment": None if segment < 0 else segment,
                "object": carrier or None,
            }
            for bone, segment, carrier in show.skin.joints
        ],
        **_geometry(show, binary),
        "shapeKeys": _shape_keys(show, binary),
        **_motion(show, binary),
    }
    return document, bytes(binary)


def _geometry(show: ExportedScene, binary: _Binary) -> dict[str, Any]:
    finishes = _finishes(show)
    blocks, triangles, meshes = [], [], []
    vertex_count = triangle_count = 0
    for piece, (joints, weights), tones in zip(
        show.skin.pieces, show.skin.influences, show.tones, strict=True
    ):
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
                    "joints": joints[source],
                    "weights": weights[source],
                    "source": source,
                }
            )
            triangles.append(numbers.reshape(-1, 3) + vertex_count)
            material = finishes.index(surface.finish)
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
                "tones": _tones(tones),
            }
        )
    return {
        "vertices": {
            name: binary.add(
                np.concatenate([block[name] for block in blocks]),
                "uint32" if name in ("joints", "source") else "float32",
            )
            for name in blocks[0]
        },
        "triangles": binary.add(np.concatenate(triangles), "uint32"),
        "meshes": meshes,
        **_materials(finishes, binary),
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
    }


def _materials(finishes: Sequence[ExportedMaterial], binary: _Binary) -> dict[str, Any]:
    textures: list[ExportedTexture] = list(
        dict.fromkeys(filter(None, (each.texture for each in finishes)))
    )
    return {
        "materials": [
            {
                "name": each.name,
                "texture": textures.index(each.texture) if each.texture else None,
                "alpha": each.alpha,
                "twoSided": each.two_sided,
            }
            for each in finishes
        ],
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


def _shape_keys(show: ExportedScene, binary: _Binary) -> list[dict[str, Any]]:
    names = [piece.name for piece in show.skin.pieces]
    return [
        {
            "name": morph.name,
            "mesh": names.index(morph.piece),
            "vertices": binary.add(morph.vertices, "uint32"),
            "position": binary.add(morph.offsets),
            "normal": binary.add(morph.normals),
        }
        for morph in show.morphs
    ]


def _length(take: ExportedClip, points: Floats) -> int:
    """The frames to play. A loop leaves out a last frame that repeats its first."""
    if not (take.loops and framing.repeats_its_start(points)):
        return len(points)
    tracks = take.weights, *take.appearance.tracks
    return len(points) - all(np.allclose(each[0], each[-1], atol=0.01) for each in tracks)


def _cloth(show: ExportedScene, take: ExportedClip, binary: _Binary) -> list[dict[str, Any]]:
    return [
        {"mesh": number, "position": binary.add(shapes[:, 0]), "normal": binary.add(shapes[:, 1])}
        for number, piece in enumerate(show.skin.pieces)
        if (shapes := take.cloth.get(piece.name)) is not None
    ]


def _finishes(show: ExportedScene) -> list[ExportedMaterial]:
    surfaces = (surface for piece in show.skin.pieces for surface in piece.surfaces)
    return list(dict.fromkeys(surface.finish for surface in surfaces))


def _appearance(show: ExportedScene, take: ExportedClip, binary: _Binary) -> dict[str, Any]:
    visible, colours = take.appearance
    return {
        "visibility": [
            {"mesh": number, "visible": binary.add(visible[piece.name], "uint8")}
            for number, piece in enumerate(show.skin.pieces)
            if piece.name in visible
        ],
        "colours": [
            {"material": number, "factor": binary.add(colours[finish.name])}
            for number, finish in enumerate(_finishes(show))
            if finish.name in colours
        ],
    }


def _motion(show: ExportedScene, binary: _Binary) -> dict[str, Any]:
    outline = framing.Outline(show.skin)
    posed = [outline.posed(take.matrices) for take in show.takes]
    whole = [
        np.concatenate([points, *(shapes[:, 0] for shapes in take.cloth.values())], 1)
        for take, points in zip(show.takes, posed, strict=True)
    ]
    focuses, sizes = framing.frame(whole, show.idle or 0, show.fps)
    return {
        "clips": [
            {
                "name": take.name,
                "start": take.start,
                "loop": take.loops,
                "length": _length(take, points),
                "matrices": binary.add(take.matrices),
                "shapeKeys": binary.add(take.weights),
                "cloth": _cloth(show, take, binary),
                **_appearance(show, take, binary),
                "focus": binary.add(focus),
                "size": size.tolist(),
            }
            for take, points, focus, size in zip(show.takes, posed, focuses, sizes, strict=True)
        ],
        "idle": show.idle,
        "oneShot": show.one_shot,
        "view": {"yaw": show.yaw, "size": sizes[show.idle or 0].tolist()},
    }
