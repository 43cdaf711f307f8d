"""The records of what is exported, before `serialize` turns them into bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ..cel.tones import Shades
from ..math.arrays import Bools, Floats, Ints

_NORMAL_STEPS = 2**14
"""Corners whose normals agree this closely share a vertex."""


class SkinJoint(NamedTuple):
    """What one skinning matrix follows. With no bone and no carrier, that is the rig's object."""

    bone: str = ""
    segment: int = -1
    """For a bendy bone, the index of the border between two segments; otherwise -1."""
    carrier: str = ""
    """The name of a mesh object that moves relative to the rig."""


class Weights(NamedTuple):
    """Each entry ties one vertex to one joint."""

    vertices: Ints
    joints: Ints
    values: Floats


class ExportedTexture(NamedTuple):
    """An image file's bytes, in sRGB with straight alpha."""

    data: bytes
    media_type: str
    wrap: tuple[str, str]
    """Across and up."""
    filter: str


class ExportedShade(NamedTuple):
    """What a material's author multiplies its colour by in the deepest shade."""

    tint: tuple[float, ...]
    texture: ExportedTexture | None = None
    """If there is one, the tint is multiplied by it, and divided by the material's own."""


class ExportedSphere(NamedTuple):
    """An image that is looked up by the normal in the camera's space."""

    texture: ExportedTexture
    adds: bool
    """Whether it is added to the colour, and does not multiply it."""


class ExportedMaterial(NamedTuple):
    """A material. Its texture multiplies the vertices' colours."""

    name: str
    texture: ExportedTexture | None
    alpha: str
    """`opaque`, `cut` at one half, or `blend`."""
    two_sided: bool
    shade: ExportedShade | None
    sphere: ExportedSphere | None

    @property
    def textures(self) -> list[ExportedTexture]:
        more = (each.texture for each in (self.shade, self.sphere) if each)
        return list(filter(None, (self.texture, *more)))


class ExportedTones(NamedTuple):
    shades: Shades
    light: Floats
    """Toward the light, for a viewer who looks along +Y."""
    rim_width: float
    rim_gap: float
    """In the world: an edge has a rim if nothing is this near behind it."""


class ExportedInk(NamedTuple):
    """How one mesh is outlined."""

    colour: Sequence[float]
    brightness: float | None
    """If there is one, the ink is a shade of the surface, and `colour` is not used."""
    pressure: float


class ExportedOutline(NamedTuple):
    width: float
    colour: Sequence[float]
    shrinking: float | None
    """The width follows the size of a small figure to this power, or else the picture's."""
    outer_gap: float
    """In the world: an edge is on the outer contour if nothing is this near behind it."""
    inks: list[ExportedInk]
    """For each mesh."""


class ExportedHead(NamedTuple):
    """The head that a mesh's face and hair belong to."""

    joint: int
    """Which of the mesh's joints carries it."""
    axes: Floats
    """(3, 3): its right, forward and up in the world, at rest."""


@dataclass(frozen=True)
class ExportedSurface:
    """A mesh's triangles of one material. Each array has a row for each corner of each."""

    material: ExportedMaterial
    vertices: Ints
    corners: Ints
    facets: Ints
    """Corners with different values here never share a vertex, even if they are alike at rest."""
    normals: Floats
    uvs: Floats
    colours: Floats
    """Linear RGBA."""
    outline: Floats
    """What multiplies the outline's width."""
    regions: Ints
    """The `Region` of the head that the corner's polygon is in."""
    head_places: Floats
    is_on_face: Bools
    """Whether it is on the skin at the front of a face."""

    @cached_property
    def distinct(self) -> tuple[Ints, Ints]:
        """The index of one corner for each exported vertex, and each corner's exported vertex."""
        normals = np.rint(self.normals * _NORMAL_STEPS) + 0.0  # The sum leaves no negative zero.
        columns = [self.vertices, self.facets, normals, self.uvs, self.colours, self.outline]
        columns += [self.regions, self.head_places]
        rows = np.ascontiguousarray(np.column_stack(columns), np.float32)
        keys = rows.view(f"V{rows[0].nbytes}").ravel()
        _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
        order = first.argsort()  # As the triangles use them, which suits caches and compression.
        return first[order], order.argsort()[inverse]


@dataclass(frozen=True)
class ExportedMesh:
    """One object as it renders in the rest pose, in the world."""

    name: str
    to_rig: Floats
    """From the object's space to the rig's."""
    points: Floats
    bias: Floats
    """(vertices,), the brightness that is added before tones are chosen."""
    joints: list[SkinJoint]
    weights: Weights
    """Those of each vertex add up to 1."""
    surfaces: list[ExportedSurface]
    head: ExportedHead | None

    @cached_property
    def exported(self) -> Ints:
        """(2, exported vertices): the mesh's vertex and corner that each stands for."""
        return np.hstack(
            [np.stack([each.vertices, each.corners])[:, each.distinct[0]] for each in self.surfaces]
        )


class Morph(NamedTuple):
    """What a shape key at a value of 1 adds to a mesh, before it is skinned."""

    piece: str
    name: str
    vertices: Ints
    """Those of the mesh's exported vertices that change."""
    offsets: Floats
    normals: Floats


class Appearance(NamedTuple):
    """The visibility and colours that a clip animates. What it does not animate is left out."""

    visible: dict[str, Bools]
    """(frames,), by the names of meshes."""
    colours: dict[str, Floats]
    """(frames, 4): what multiplies the RGBA of materials, by their names."""

    @property
    def tracks(self) -> list[Bools | Floats]:
        return [*self.visible.values(), *self.colours.values()]

    def on_first_frame(self) -> "Appearance":
        return Appearance(
            {name: track[:1] for name, track in self.visible.items()},
            {name: track[:1] for name, track in self.colours.items()},
        )


@dataclass(frozen=True)
class SampledClip:
    """One clip's motion, as changes from the rest pose."""

    world: Floats
    """(frames, 4, 4), the rig's object."""
    bends: dict[tuple[str, int], Floats]
    """(frames, 4, 4) in the rig's space, for each bone and segment."""
    carriers: dict[str, Floats]
    """(frames, 4, 4), from each carrier's space to the rig's."""
    cloth: dict[str, Floats]
    """(frames, 2, exported vertices, 3): the positions and normals of meshes, in the world."""
    shape_keys: dict[tuple[str, str], Floats]
    """(frames,), the values of the animated ones, by the names of the mesh and the shape key."""
    appearance: Appearance


@dataclass(frozen=True)
class ExportedClip:
    """A clip as it is exported."""

    name: str
    start: int
    """Blender's number for its first frame."""
    loops: bool
    matrices: Floats
    """(frames, joints, 3, 4), from the rest pose to the posed one, both in the world."""
    cloth: dict[str, Floats]
    weights: Floats
    """(frames, morphs)."""
    appearance: Appearance
