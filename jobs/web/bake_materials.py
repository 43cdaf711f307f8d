"""Converts any material to one texture times a colour at each face corner.

The images that share the UV mapping of the largest are mixed, texel by texel, into the texture. All
else, such as a colour attribute, is evaluated at the corners.
"""

import tempfile
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Material, Mesh

from ...bridge.shading import base_colour, expressions, shader_eval, textures
from ...bridge.shading.base_colour import BaseColour
from ...bridge.shading.expressions import MixExpression
from ...bridge.shading.shader_eval import Layers, Lookup
from ...solvers.math.arrays import Floats, Ints
from ...solvers.web.model import ExportedMaterial, ExportedShade, ExportedSphere, ExportedTexture
from ..cel import cel_materials
from ..cel.cel_materials import AuthorsLook
from .keyed_colours import KeyedColour

LARGEST_PNG = 1_000_000
"""Bytes. A texture that needs more is no flat paint, and is stored as WebP."""
WEBP_QUALITY = 92
LONGEST_SPHERE = 256
SOLID, CLEAR = 0.99, 0.01
_EXTENSIONS = {"REPEAT": "repeat", "MIRROR": "mirror-repeat"}
_WRAPS: dict[str, Callable[[Floats], Floats]] = {
    "repeat": lambda x: x % 1,
    "mirror-repeat": lambda x: np.abs((x + 1) % 2 - 1),
    "clamp-to-edge": lambda x: x.clip(0, 1),
}
_WHITE = np.ones((4, 1, 1), np.float32)


class _Baked(NamedTuple):
    texture: ExportedTexture
    alphas: Floats
    """Each alpha that the texture has, once."""


class MaterialBaker:
    """Converts materials, and reuses their textures. `longest` limits a texture's side."""

    def __init__(self, longest: int, ignores_alpha: bool = False) -> None:
        self._longest, self._ignores_alpha = longest, ignores_alpha
        self._baked: dict[tuple[Any, ...], _Baked] = {}
        self._spheres: dict[Any, ExportedTexture] = {}
        self.mixing_maps: list[str] = []
        """Materials with images on different UV maps or mappings."""
        self._keyed: dict[Material | None, KeyedColour | None] = {}

    @property
    def keyed(self) -> dict[Material, KeyedColour]:
        """The materials whose colour is animated. They were converted without their animation."""
        return {each.material: each for each in self._keyed.values() if each}

    def convert(
        self, material: Material | None, mesh: Mesh, corners: Ints
    ) -> tuple[ExportedMaterial, Floats, Floats] | None:
        """The exported material, and the corners' UVs and colours.

        None if it is wholly transparent.
        """
        if material not in self._keyed:
            self._keyed[material] = None if self._ignores_alpha else KeyedColour.of(material)
        keyed = self._keyed[material]
        with keyed.steady() if keyed else nullcontext(material) as steady:
            return self._converted(material, steady, mesh, corners)

    def _converted(
        self, material: Material | None, steady: Material | None, mesh: Mesh, corners: Ints
    ) -> tuple[ExportedMaterial, Floats, Floats] | None:
        name, keyed = material.name if material else "", self._keyed[material]
        paint, look = base_colour.of(steady), AuthorsLook.of(steady)
        paint = BaseColour(paint.colour) if self._ignores_alpha else paint

        @cache
        def layers(kind: str, layer: str) -> Floats | None:
            values = shader_eval.layer(mesh, kind, layer)
            return None if values is None else np.nan_to_num(values[:, corners])

        places = _image_places(paint, layers, wraps=False)
        nodes, uvs = _main_mapping(places, len(corners))
        if nodes and len(nodes) < len(places):
            self.mixing_maps.append(name)

        def all_but_main(image: Floats, uv: Floats | None, node: Any) -> Floats:
            return _white(image) if node in nodes else textures.sampled(image, uv, node)

        def others(image: Any) -> Floats:
            wanted = any(node.image == image for node in places if node not in nodes)
            return textures.thumbnail(image) if wanted else _WHITE

        colours, texture = _rgba(paint, layers, others, all_but_main), None
        alphas: Floats = np.ones(1)
        if nodes:
            # The texture has the material's constant factors already.
            constant = _rgba(paint, _no_layers, lambda _: _WHITE, _white)
            colours = np.divide(colours, constant, np.ones_like(colours), where=constant > 1e-6)
            texture, alphas = self._bake_once((material, "lit"), paint, nodes)
        if alphas.max() * colours[3].max() < CLEAR:
            return None
        alpha = "blend" if keyed and keyed.fades else _alpha_mode(alphas, colours[3])
        shade, uvs = self._shade(material, paint, look, layers, uvs, is_textured=bool(nodes))
        is_two_sided = not (material and material.use_backface_culling)
        exported = ExportedMaterial(name, texture, alpha, is_two_sided, shade, self._sphere(look))
        return exported, uvs, np.broadcast_to(colours.T.clip(0), (len(corners), 4))

    def _shade(
        self,
        material: Material | None,
        paint: BaseColour,
        look: AuthorsLook,
        layers: Layers,
        uvs: Floats,
        is_textured: bool,
    ) -> tuple[ExportedShade | None, Floats]:
        """The author's shade, and the corners' UVs, which its texture may be alone in needing.

        The texture holds the shaded colour, since a ratio would not fit in 8 bits.
        """
        if look.tint is None or (usual := look.usual_tint) is None:
            return None, uvs
        if _image_places(BaseColour(look.tint), layers, wraps=False):
            shaded = BaseColour(expressions.product(paint.colour or 0.0, look.tint))
            nodes, own_uvs = _main_mapping(_image_places(shaded, layers, wraps=False), len(uvs))
            if nodes and (not is_textured or np.allclose(own_uvs, uvs, atol=1e-5)):
                constant = _rgba(paint, _no_layers, lambda _: _WHITE, _white)[:3, 0]
                tint = np.ones(3) if is_textured else 1 / constant.clip(1e-6)
                texture = self._bake_once((material, "shade"), shaded, nodes).texture
                return ExportedShade(tuple(tint.tolist()), texture), own_uvs
        return ExportedShade(tuple(np.nan_to_num(usual).tolist())), uvs

    def _sphere(self, look: AuthorsLook) -> ExportedSphere | None:
        image = look.sphere_map
        if image is None:
            return None
        if image not in self._spheres:
            texels = textures.texels(image, min(self._longest, LONGEST_SPHERE))
            texels[:3] *= texels[3]  # As renderers do with an image whose Alpha is not used.
            texels[3] = 1
            file = _encoded(texels.reshape(4, -1), texels.shape[2], texels.shape[1])
            self._spheres[image] = ExportedTexture(*file, ("clamp-to-edge",) * 2, "linear")
        return ExportedSphere(self._spheres[image], look.sphere_adds)

    def _bake_once(self, owner: tuple[Any, str], paint: BaseColour, nodes: list[Any]) -> _Baked:
        key = *owner, *((node.name, node.image) for node in nodes)
        if key not in self._baked:
            self._baked[key] = self._bake(paint, nodes)
        return self._baked[key]

    def _bake(self, paint: BaseColour, nodes: list[Any]) -> _Baked:
        main = nodes[0]
        shrink = min(self._longest / max(main.image.size), 1)
        wide, high = (max(round(side * shrink), 1) for side in main.image.size)

        def on_the_grid(image: Floats, _: Floats | None, node: Any) -> Floats:
            if node not in nodes:
                return _white(image)
            if image.shape[1:] == (high, wide):
                return image.reshape(len(image), -1)
            rows, columns = np.indices((high, wide), np.float32).reshape(2, -1) + 0.5
            return textures.sampled(image, np.stack([columns / wide, rows / high]), node)

        images = cache(partial(textures.texels, longest=2 * self._longest))
        texels = np.broadcast_to(_rgba(paint, _no_layers, images, on_the_grid), (4, high * wide))
        texels = texels.clip(0, 1)
        texture = ExportedTexture(
            *_encoded(texels, wide, high),
            _wrap_modes(paint, main),
            "nearest" if main.interpolation == "Closest" else "linear",
        )
        levels = np.bincount((texels[3] * 255 + 0.5).astype(np.uint8))
        return _Baked(texture, np.flatnonzero(levels) / 255)


def _no_layers(_kind: str, _name: str) -> None:
    return None


def _white(image: Floats, *_: Any) -> Floats:
    return _WHITE[: len(image), 0]


def _rgba(paint: BaseColour, layers: Layers, images: shader_eval.Texels, lookup: Lookup) -> Floats:
    """Evaluate the base colour and alpha as (4, samples), or as (4, 1) if they are constant."""
    colour = shader_eval.value(paint.colour or 0.0, layers, images, lookup)
    alpha = (
        shader_eval.value(cel_materials.flat_alpha(paint), layers, images, lookup)
        .mean(0)
        .clip(0, 1)
    )
    channels = np.broadcast_arrays(*np.broadcast_to(colour, (3, colour.shape[1])), alpha)
    return np.nan_to_num(np.stack(channels), copy=False)


def _image_places(paint: BaseColour, layers: Layers, wraps: bool) -> dict[Any, Any]:
    return shader_eval.coordinates(
        MixExpression(cel_materials.flat_alpha(paint), paint.colour or 0.0, 0.0), layers, wraps
    )


def _wrap_modes(paint: BaseColour, node: Any) -> tuple[str, str]:
    """The sampler's wrap modes in U and V that match an image node and the nodes before it.

    Importers build wrap modes from maths nodes, which cannot be evaluated at the corners alone.
    """
    probes = np.random.default_rng(0).uniform(-20, 20, (2, 256)).astype(np.float32)

    def places(wraps: bool) -> Any:
        return _image_places(paint, lambda kind, _: probes if kind == "UV" else None, wraps)[node]

    own = _EXTENSIONS.get(node.extension, "clamp-to-edge")
    straight, wanted = places(False)[:2], _WRAPS[own](places(True)[:2])
    modes = list(dict.fromkeys([own, *_WRAPS]))
    errors = [np.abs(_WRAPS[mode](straight) - wanted).mean(1) for mode in modes]
    across, up = np.argmin(errors, 0)
    return modes[across], modes[up]


def _main_mapping(places: dict[Any, Floats | None], count: int) -> tuple[list[Any], Floats]:
    """The image nodes that use the largest image's UVs, that one first; and those UVs."""
    mapped = {
        node: uv[:2]
        for node, uv in places.items()
        if uv is not None and len(uv) > 1 and uv.shape[1] == count and node.image.size[0]
    }
    by_size = sorted(mapped, key=lambda node: -node.image.size[0] * node.image.size[1])
    if not by_size:
        return [], np.zeros((count, 2), np.float32)
    u, v = main = mapped[by_size[0]]
    alike = [node for node in by_size if np.allclose(mapped[node], main, atol=1e-5)]
    return alike, np.column_stack([u, 1 - v])  # An image file's first row is its top.


def _alpha_mode(in_texture: Floats, at_corners: Floats) -> str:
    if at_corners.min() < SOLID or ((in_texture > CLEAR) & (in_texture < SOLID)).any():
        return "blend"
    return "cut" if in_texture.min() < SOLID else "opaque"


def _encoded(texels: Floats, wide: int, high: int) -> tuple[bytes, str]:
    """An image file in sRGB of linear texels (4, rows times columns), and its media type."""
    texels = texels.clip(0, 1)
    linear = texels[:3]
    texels[:3] = np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
    image: Any = bpy.data.images.new("Sakuga Texture", wide, high, alpha=True)
    try:
        image.pixels.foreach_set(np.ascontiguousarray(texels.T, np.float32).ravel())
        with tempfile.TemporaryDirectory() as folder:
            for kind, quality in (("png", 60), ("webp", WEBP_QUALITY)):
                path, image.file_format = Path(folder, f"texture.{kind}"), kind.upper()
                image.save(filepath=str(path), quality=quality)
                if path.stat().st_size <= LARGEST_PNG:
                    break
            return path.read_bytes(), f"image/{kind}"
    finally:
        bpy.data.images.remove(image)
