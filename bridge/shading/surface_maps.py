"""Small images of a material slot over its UVs, with which nodes can follow any shader.

The alpha is a signed distance from the outline of a cut-out: one half on it, and more inside.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Image

from ...solvers.math import distance_field
from ...solvers.math.arrays import Floats
from ..data import buffers
from ..nodes.builder import Graph, Socket
from . import base_colour, outline_widths, shader_eval, textures

SIDE, REACH = 512, 32
"""In texels: the side of a map, and the distance from the outline at which its alpha saturates."""
_CONTENTS = "sakuga_surface_map"


class SurfaceMap(NamedTuple):
    """`(uv - origin) / size` is the place on the image."""

    image: Image
    uv_map: str
    origin: tuple[float, float]
    size: tuple[float, float]

    @property
    def contents(self) -> str:
        """A hash of the image."""
        return str(self.image[_CONTENTS])

    def place(self, uv: Socket) -> Socket:
        if uv.graph.tree.type == "SHADER":  # Which exporters understand.
            x, y = (-origin / size for origin, size in zip(self.origin, self.size, strict=True))
            scale = 1 / self.size[0], 1 / self.size[1], 1
            return uv.graph.node("ShaderNodeMapping", uv, (x, y, 0), Scale=scale)
        return (uv - (*self.origin, 0)).math("DIVIDE", (*self.size, 1))

    def is_inside(self, graph: Graph, place: Socket) -> Socket:
        """In a shader."""
        texture = graph.node("ShaderNodeTexImage", place, image=self.image, extension="EXTEND")
        return texture["Alpha"].math("ROUND")


class SlotSampler:
    """Evaluates a slot's material on a grid that covers its UVs."""

    def __init__(self, obj: Any, slot: int, side: int = SIDE) -> None:
        self.side, self.uv_map = side, outline_widths.uv_map(obj.data)
        self._base = base_colour.of(base_colour.material_in(obj, slot))
        self.origin, self.size = _uv_bounds(obj, slot)
        grid = (np.indices((side, side), np.float32)[::-1].reshape(2, -1) + 0.5) / side
        self._uvs = grid * self.size[:, None] + self.origin[:, None]

    def texels(self, uvs: Floats) -> Floats:
        """The places (..., 2) on the grid."""
        return (uvs - self.origin) / self.size * self.side

    def colours(self) -> Floats:
        """(3, texels), by rows from the bottom."""
        return self._value(self._base.colour or 0.0, textures.thumbnail)

    def distances(self) -> Floats:
        """(rows, columns): how many texels inside the outline each is."""
        alphas = self._value(self._base.alpha, lambda image: textures.texels(image, SIDE)).mean(0)
        return distance_field.signed(alphas.reshape(self.side, -1).clip(0, 1) - 0.5, REACH)

    def _value(self, term: Any, images: shader_eval.Texels) -> Floats:
        values = shader_eval.value(
            term, lambda kind, _: self._uvs if kind == "UV" else None, images
        )
        return np.broadcast_to(np.nan_to_num(values), (3, self.side**2))


def _uv_bounds(obj: Any, slot: int) -> tuple[Floats, Floats]:
    """The low corner and the size."""
    uvs = shader_eval.layer(obj.data, "UV", "")
    own = outline_widths.corner_slots(obj.data) == slot
    uvs = np.nan_to_num(uvs[:, own]) if uvs is not None and own.any() else np.zeros((2, 1))
    return uvs.min(1), np.maximum(np.ptp(uvs, axis=1), 1e-4)


def summary(obj: Any, slot: int) -> str:
    """A hash that changes with the slot's UVs and its outline, and is quicker than a map."""
    layers = shader_eval.spread(obj.data, slot, shader_eval.MEAN_SAMPLES)
    alpha = base_colour.of(base_colour.material_in(obj, slot)).alpha
    shown = shader_eval.value(alpha, layers, textures.thumbnail) > 0.5
    return buffers.fingerprint([outline_widths.uv_map(obj.data), *_uv_bounds(obj, slot), shown])


def cut_out(obj: Any, slot: int) -> SurfaceMap:
    sampler = SlotSampler(obj, slot)
    return _stored("Cut-Out", sampler, 3, 0.5 + sampler.distances() / (2 * REACH))


def of_numbers(obj: Any, slot: int, number_of: Callable[[Floats], Any]) -> SurfaceMap:
    """A map whose red is 1 / 255 of the number that the function gives colours (3, n)."""
    sampler = SlotSampler(obj, slot, textures.THUMBNAIL)
    return _stored("Inks", sampler, 0, number_of(sampler.colours()) / 255)


def _stored(name: str, sampler: SlotSampler, channel: int, values: Floats) -> SurfaceMap:
    """With the file's image of those values, or a new one."""
    pixels = np.ones((sampler.side**2, 4), np.float32)
    pixels[:, channel] = values.ravel()
    contents = buffers.fingerprint([np.rint(255 * pixels).astype(np.uint8)])
    known = (each for each in bpy.data.images if each.is_editable)
    image: Any = next((each for each in known if each.get(_CONTENTS) == contents), None)
    if image is None:
        image = bpy.data.images.new(
            f"Sakuga {name}", sampler.side, sampler.side, alpha=True, is_data=True
        )
        image.alpha_mode, image[_CONTENTS] = "CHANNEL_PACKED", contents
        image.pixels.foreach_set(pixels.ravel())
        image.pack()
    origin, size = (tuple(each.tolist()) for each in (sampler.origin, sampler.size))
    return SurfaceMap(image, sampler.uv_map, origin, size)


def remove_unused() -> None:
    own = [each for each in bpy.data.images if _CONTENTS in each and each.is_editable]
    if unused := [each for each in own if not each.users]:
        bpy.data.batch_remove(unused)
