"""Writes one frame's fills and strokes as an SVG document."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np
from mathutils import Color

from ..math.arrays import Floats
from .ribbons import Ribbons
from .view import View

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


class SVGShape(NamedTuple):
    """One filled path."""

    colour: Sequence[float]
    """Linear RGB."""
    loops: Sequence[Floats]
    """Each (n, 2), in pixels from the top left."""
    opacity: float = 1.0


class SVGLayer(NamedTuple):
    """A named group of paths."""

    name: str
    shapes: Iterable[SVGShape]
    fill_rule: str = "nonzero"


def outlines(
    ribbons: Ribbons, palette: Sequence[Sequence[float]], view: View, size: tuple[int, int]
) -> list[SVGShape]:
    """The outline of each ribbon, in a picture of `size` pixels. `palette` has each ink's colour.

    A filled outline, unlike an SVG stroke, can vary in width.
    """
    low, high = view.frame
    rims = ((ribbons.rims - low) / (high - low) * (1, -1) + (0, 1)) * size
    shapes = []
    ladders = np.split(rims, ribbons.counts.cumsum())
    for ladder, closed, ink in zip(ladders, ribbons.closed, ribbons.inks, strict=False):
        loops = [ladder[:, 0], ladder[::-1, 1]]
        shapes.append(SVGShape(palette[ink], loops if closed else [np.concatenate(loops)]))
    return shapes


def document(layers: Iterable[SVGLayer], size: tuple[int, int], scale: float) -> bytes:
    """The SVG file, with layers from the bottom up. `scale` is the resolution percentage / 100."""
    wide, high = (str(int(each * scale)) for each in size)
    root = Element("svg", xmlns="http://www.w3.org/2000/svg", width=wide, height=high)
    root.set("viewBox", "0 0 {} {}".format(*size))
    for layer in layers:
        group = SubElement(root, "g", {"fill-rule": layer.fill_rule})
        SubElement(group, "title").text = _NOT_XML.sub("\ufffd", layer.name)
        for shape in layer.shapes:
            path = SubElement(group, "path", fill=_hex(shape.colour))
            if shape.opacity < 1:
                path.set("fill-opacity", f"{shape.opacity:.3g}")
            path.set("d", "".join(map(_loop, shape.loops)))
    indent(root)
    return tostring(root, "utf-8", xml_declaration=True)


def _loop(points: Floats) -> str:
    return f"M{' '.join(map(str, points.astype(float).round(2).ravel().tolist()))}Z"


def _hex(colour: Sequence[float]) -> str:
    shown = Color(np.clip(colour[:3], 0, 1).tolist()).from_scene_linear_to_srgb()
    return "#" + "".join(f"{round(255 * each):02x}" for each in (shown.r, shown.g, shown.b))
