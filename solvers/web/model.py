"""What is exported, before it is laid out in bytes."""

from dataclasses import dataclass
from typing import NamedTuple

from ..arrays import Floats, Ints


class Joint(NamedTuple):
    """What one skinning matrix follows. With no bone and no carrier, that is the rig's object."""

    bone: str = ""
    segment: int = -1
    """Which border between the segments of a bendy bone."""
    carrier: str = ""
    """The name of a mesh object that moves against the rig."""


class Weights(NamedTuple):
    """Each entry ties one vertex to one joint."""

    vertices: Ints
    joints: Ints
    values: Floats


class Texture(NamedTuple):
    """An image file's bytes, in sRGB with straight alpha."""

    data: bytes
    media_type: str
    wrap: str
    filter: str


class Finish(NamedTuple):
    """A material. Its texture multiplies the vertices' colours."""

    name: str
    texture: Texture | None
    alpha: str
    """`opaque`, `cut` at one half, or `blend`."""
    two_sided: bool


@dataclass(frozen=True)
class Surface:
    """A mesh's triangles of one material. Each array has a row for each corner of each."""

    finish: Finish
    vertices: Ints
    normals: Floats
    uvs: Floats
    colours: Floats
    """Linear RGBA."""


@dataclass(frozen=True)
class Piece:
    """One object as it renders in the rest pose, in the world."""

    name: str
    to_rig: Floats
    """From the object's space to the rig's."""
    points: Floats
    bias: Floats
    """(vertices,), the brightness that is added before tones are chosen."""
    joints: list[Joint]
    weights: Weights
    """Those of each vertex add up to 1."""
    surfaces: list[Surface]


@dataclass(frozen=True)
class Acting:
    """One clip's motion, as changes from the rest pose."""

    world: Floats
    """(frames, 4, 4), the rig's object."""
    bends: dict[tuple[str, int], Floats]
    """(frames, 4, 4) in the rig's space, for each bone and segment."""
    carriers: dict[str, Floats]
    """(frames, 4, 4), from each carrier's space to the rig's."""


@dataclass(frozen=True)
class Take:
    """A clip as it is exported."""

    name: str
    start: int
    """Blender's number for its first frame."""
    loops: bool
    matrices: Floats
    """(frames, joints, 3, 4), from the rest pose to the posed one, both in the world."""
