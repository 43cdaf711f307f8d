"""Reads images into arrays of linear colour, and samples them as an Image Texture node does."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np

from ...solvers.math.arrays import Floats, Ints
from ...solvers.math.colour import srgb_to_linear

THUMBNAIL = 256


def sampled(image: Floats, uv: Floats | None, node: Any) -> Floats:
    """Sample an image (channels, rows, columns) at `uv` (2, n), with the node's filter and
    extension.
    """
    _, high, wide = image.shape
    flat = image.reshape(len(image), -1)
    if uv is None or len(uv) < 2:
        return flat[:, :1]
    places = np.nan_to_num(uv[:2]) * np.array([[wide], [high]], np.float32) - 0.5
    if node.interpolation == "Closest":
        places = np.round(places)
    corner = np.floor(places)
    (x, y), (across, up) = corner.astype(int), places - corner
    left, right = (_within(x + step, wide, node.extension) for step in (0, 1))
    rows = []
    for step in (0, 1):
        start = _within(y + step, high, node.extension) * wide
        first = flat.take(start + left, 1)
        rows.append(first + across * (flat.take(start + right, 1) - first))
    values = rows[0] + up * (rows[1] - rows[0])
    return values * ((uv[:2] >= 0) & (uv[:2] <= 1)).all(0) if node.extension == "CLIP" else values


def _within(texel: Ints, count: int, extension: str) -> Ints:
    """Map texel indices into the range from 0 to `count`, by the node's extension mode."""
    if extension == "MIRROR":
        return np.r_[:count, count - 1 : -1 : -1].take(texel % (2 * count))
    return texel % count if extension == "REPEAT" else texel.clip(0, count - 1)


def texels(image: Any, longest: int) -> Floats:
    """Linear RGBA (4, rows, columns), subsampled to about `longest` a side. Magenta if missing."""
    wide, high = image.size
    if not wide * high:
        return np.array([1, 0, 1, 1], np.float32).reshape(4, 1, 1)
    pixels = np.empty((high, wide, image.channels), np.float32)
    image.pixels.foreach_get(pixels.reshape(-1))
    step = max(max(wide, high) // longest, 1)
    kept = np.moveaxis(pixels[min(step, high) // 2 :: step, min(step, wide) // 2 :: step], 2, 0)
    rgba = np.ones((4, *kept.shape[1:]), np.float32)
    rgba[: max(len(kept), 3)] = kept
    if not image.is_float and image.colorspace_settings.name == "sRGB":
        linear = srgb_to_linear(np.arange(256, dtype=np.float32) / 255)
        rgba[:3] = linear[(255 * rgba[:3] + 0.5).astype(np.uint8)]
    if image.alpha_mode == "NONE":
        rgba[3] = 1
    return rgba


_thumbnails: dict[tuple[Any, ...], Floats] = {}


def thumbnail(image: Any) -> Floats:
    """A small copy of `texels`. Reading is slow, so it is cached while the image matches
    its file.
    """
    if image.is_dirty or image.source != "FILE":
        return texels(image, THUMBNAIL)
    file = Path(bpy.path.abspath(image.filepath, library=image.library))
    saved = image.packed_file.size if image.packed_file else file.is_file() and file.stat().st_mtime
    key = image.session_uid, file, saved, image.colorspace_settings.name, image.alpha_mode
    if key not in _thumbnails:
        if len(_thumbnails) >= 64:
            _thumbnails.clear()
        _thumbnails[key] = texels(image, THUMBNAIL)
    return _thumbnails[key]
