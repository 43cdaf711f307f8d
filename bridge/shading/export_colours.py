"""Approximates a material's colour or alpha as factor × image × colour attribute.

That is the only form that glTF and FBX know. The three are found by evaluating the nodes on trial
values, so it does not matter how those are wired.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...solvers.math.arrays import Floats
from . import expressions, shader_eval, textures
from .expressions import Term

Shading = Callable[[Floats], Floats]
"""Maps base colours (n, 3) to the colours that are shown."""

_RAMP = np.linspace(0, 1, 256, dtype=np.float32)
_TRIAL_TEXELS = np.stack([_RAMP, np.roll(_RAMP, 85), _RAMP[::-1], _RAMP])
_TRIAL_UVS = np.random.default_rng(0).uniform(-3, 3, (2, 64)).astype(np.float32)
_EXTENSIONS: dict[str, Callable[[Floats], Floats]] = {
    "REPEAT": lambda uv: uv % 1,
    "EXTEND": lambda uv: uv.clip(0, 1),
    "MIRROR": lambda uv: 1 - np.abs(uv % 2 - 1),
}


@dataclass(frozen=True)
class ExportTexture:
    image: Any
    interpolation: str
    extension: str
    uv_map: str
    transform: tuple[float, ...]
    """The offset across and up, the rotation, and the scale across and up."""


@dataclass(frozen=True)
class Product:
    factor: Floats
    """(3,) for a colour, (1,) for an alpha."""
    texture: ExportTexture | None = None
    output: str = "Color"
    """The output of the image node that is read."""
    attribute: str | None = None
    """A colour attribute. An empty name stands for the one that renders."""
    cutoff: float | None = None
    """An alpha below this is clear, and any other is opaque."""


def of_colour(term: Term, shading: Shading | None) -> Product:
    def finish(values: Floats) -> Floats:
        colours = np.broadcast_to(values, (3, values.shape[1]))
        return shading(colours.T).T if shading else colours

    return _Trial(term, finish).product()


def of_alpha(term: Term, surfaces: Sequence[shader_eval.Layers]) -> Product:
    """The alpha as a product.

    If it is nearly all opaque or clear on `surfaces`, it gets a cutoff.
    """
    trial = _Trial(term, lambda values: values.mean(0, keepdims=True).clip(0, 1))
    if trial.image:
        shown = trial.value(np.tile(_RAMP, (4, 1)))[0]
        if np.isin(shown, (0, 1)).all() and (np.diff(shown) >= 0).all():
            return trial.with_image(np.ones(1), cutoff=float(_RAMP[shown.argmax()]) - 0.5 / 255)
        # Engines sort blended materials badly, so none is blended without need.
        shown = trial.value(trial.texels())
        if np.ptp(shown) == 0:
            return Product(shown[:, 0], attribute=trial.attribute)
        if surfaces and _is_a_cut_out(term, surfaces):
            return trial.with_image(np.ones(1), cutoff=0.5)
    return trial.product()


def _is_a_cut_out(alpha: Term, surfaces: Sequence[shader_eval.Layers]) -> bool:
    """Whether under a tenth of the visible surface is partly transparent."""
    found = np.hstack([shader_eval.value(alpha, each, textures.thumbnail)[0] for each in surfaces])
    return bool((found > 0.95).sum() > 0.9 * (found > 0.05).sum())


class _Trial:
    """Evaluates a term with chosen texels in its main image, and its colour attribute white."""

    def __init__(self, term: Term, finish: Callable[[Floats], Floats]) -> None:
        self._term, self._finish = term, finish
        sockets = [port.socket for port in expressions.upstream(term)]
        names = (_colour_attribute(socket.node) for socket in sockets)
        self.attribute = next((name for name in names if name is not None), None)
        images = [each for each in sockets if each.node.type == "TEX_IMAGE" and each.node.image]
        images.sort(key=lambda each: (each.identifier == "Alpha", -each.node.image.size[0]))
        for self.image in images:
            if np.ptp(self.value(_TRIAL_TEXELS), axis=1).max() > 1e-3:
                return
        self.image = None

    def value(self, texels: Floats) -> Floats:
        """The term's values (1 or 3, n) for `texels` (4, n).

        Any other image has its mean colour.
        """

        def layers(kind: str, name: str) -> Floats | None:
            return None if kind == "UV" else np.full((4, 1), name == self.attribute, np.float32)

        def images(image: Any) -> Floats:
            if self.image and image == self.image.node.image:
                return texels[..., None]
            return textures.thumbnail(image).mean((1, 2), keepdims=True)

        found = shader_eval.value(self._term, layers, images, lambda image, *_: image[..., 0])
        return np.nan_to_num(self._finish(found))

    def texels(self) -> Floats:
        return textures.thumbnail(self.image.node.image).reshape(4, -1)

    def product(self) -> Product:
        factor = self.value(np.ones((4, 1), np.float32))
        if self.image is None:
            return Product(factor[:, 0], attribute=self.attribute)
        read = slice(3, 4) if self.image.identifier == "Alpha" else slice(3)
        trial = _TRIAL_TEXELS if len(factor) == 3 else np.tile(_RAMP, (4, 1))
        if np.allclose(self.value(trial), factor * trial[read], atol=2e-3):
            return self.with_image(factor[:, 0])
        # No product gives this: take the nearer of a tinted image and one flat value.
        texels = self.texels()
        texels = texels[:, :: texels.shape[1] // 4000 + 1]
        wanted, plain = self.value(texels), texels[read]
        plain = plain if len(factor) == 3 else plain.mean(0, keepdims=True)
        mean = wanted.mean(1, keepdims=True)
        factor = (mean / np.maximum(plain.mean(1, keepdims=True), 1e-6)).clip(0, 1)
        if np.abs(wanted - mean).mean() < np.abs(wanted - factor * plain).mean():
            return Product(mean[:, 0], attribute=self.attribute)
        return self.with_image(factor[:, 0])

    def with_image(self, factor: Floats, cutoff: float | None = None) -> Product:
        texture = _texture(self._term, self.image.node)
        return Product(factor, texture, self.image.identifier, self.attribute, cutoff)


def _colour_attribute(node: Any) -> str | None:
    if node.type == "VERTEX_COLOR":
        return node.layer_name
    is_of_mesh = node.type == "ATTRIBUTE" and node.attribute_type == "GEOMETRY"
    return node.attribute_name if is_of_mesh else None


def _texture(term: Term, node: Any) -> ExportTexture:
    """The image node as an exported texture. Maths on its UVs becomes mapping and wrap mode."""

    def places(wraps: bool, only: str | None = None) -> Any:
        def layers(kind: str, name: str) -> Floats | None:
            return _TRIAL_UVS * (only in (None, name)) if kind == "UV" else None

        found: Any = shader_eval.coordinates(term, layers, wraps).get(node)
        is_mapped = found is not None and len(found) > 1 and found.shape[1] > 1
        return np.nan_to_num(found[:2]) if is_mapped else _TRIAL_UVS

    straight, wrapped, extension = places(False), places(True), node.extension
    if not np.allclose(straight, wrapped):
        extension = min(_EXTENSIONS, key=lambda x: np.abs(_EXTENSIONS[x](straight) - wrapped).sum())
    maps = (
        port.socket.node for port in expressions.upstream(term) if port.socket.node.type == "UVMAP"
    )
    names = (each.uv_map for each in maps if np.allclose(places(False, each.uv_map), straight))
    given = np.vstack([_TRIAL_UVS, np.ones(_TRIAL_UVS.shape[1])])
    across, up, offset = np.linalg.lstsq(given.T, straight.T, rcond=None)[0]
    width = max(float(np.hypot(*across)), 1e-9)
    transform = *offset, np.arctan2(*across[::-1]), width, np.linalg.det([across, up]) / width
    rounded = tuple(np.round(transform, 5).tolist())
    return ExportTexture(node.image, node.interpolation, extension, next(names, ""), rounded)
