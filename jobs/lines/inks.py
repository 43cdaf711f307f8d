"""The colours of a line set's inks, and the materials that show them."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Material, Object

from ...bridge.nodes.builder import Graph, Socket
from ...bridge.shading import cut_out_nodes, materials, shader_eval
from ...bridge.shading.surface_maps import SurfaceMap
from ...solvers.cel.palette import Palette
from ...solvers.math.arrays import Floats, Ints, length

Colour = tuple[float, ...]

EYE = "sakuga_eye"
"""An attribute of live lines in the viewport: the place of the camera that they are drawn for."""
HAS_OWN_LINES = "sakuga_has_own_lines"
"""A custom property of a collection instance, which hides the live lines of its collection."""
MOST_COLOURS, LEAST_SHARE = 6, 0.015
"""A texture gets this many inks at most, for colours that cover this much of it."""
SAME_INK = 0.05
"""Inks of textures whose square roots are nearer than this are merged."""
OFF_CAMERA = 0.05
"""A viewer who is this share of its distance from the camera does not see live lines."""


class SlotInks(NamedTuple):
    """The inks of one material slot."""

    numbers: tuple[int, ...]
    """In the set's palette. The first is for the commonest colour."""
    colours: tuple[Colour, ...] = ()
    """The surface colour that each is for, if there are several."""

    def numbers_for(self, colours: Floats) -> Ints:
        """The ink for each of the colours (3, n)."""
        return np.take(self.numbers, Palette(np.array(self.colours)).nearest(colours))


def darkened(colour: Sequence[float], brightness: float) -> Colour:
    """Raised to a power, a colour deepens as it darkens, and does not turn grey."""
    base = np.clip(colour, 1e-4, 1)
    return tuple(((base / base.max()) ** 2 * base.max() * brightness).round(3).tolist())


def of_surface(obj: Object, slot: int, brightness: float, palette: list[Colour]) -> SlotInks:
    """Dark shades of the slot's colours. Those that `palette` lacks are added to it."""
    colours: Any
    if (samples := shader_eval.texture_colours(obj, slot)) is None:
        colours = [shader_eval.mean_colour(obj, slot)]
    else:
        found = Palette.of(samples)
        shares = (
            np.bincount(found.nearest(samples), minlength=len(found.colours)) / samples.shape[1]
        )
        order = np.argsort(-shares, kind="stable")[:MOST_COLOURS]
        colours = (
            found.colours[order[shares[order] >= min(LEAST_SHARE, shares.max())]].round(3).tolist()
        )
    numbers = []
    for ink in (darkened(colour, brightness) for colour in colours):
        gaps = length(np.sqrt(np.reshape(palette, (-1, 3))) - np.sqrt(ink))
        if gaps.min(initial=1) > (0 if samples is None else SAME_INK):
            palette.append(ink)
            gaps = np.append(gaps, 0)
        numbers.append(int(gaps.argmin()))
    if len(set(numbers)) == 1:
        return SlotInks((numbers[0],))
    return SlotInks(tuple(numbers), tuple(map(tuple, colours)))


def material(is_hull: bool, colour: Colour, cut_out: SurfaceMap | None) -> Material:
    """An ink for a hull or for lines. With a `cut_out`, it shows only where that does."""
    made: Any = (materials.hull if is_hull else materials.ink)("Ink", colour)
    graph, shown = Graph(made.node_tree), []
    if cut_out and is_hull:
        uv = graph.node("ShaderNodeUVMap", uv_map=cut_out.uv_map)
        shown.append(cut_out.is_inside(graph, cut_out.place(uv)))
    elif cut_out:
        place = graph.node("ShaderNodeAttribute", attribute_name=cut_out_nodes.PLACE)["Vector"]
        shown.append(cut_out.is_inside(graph, place))
    if not is_hull:
        shown.append(_is_seen_as_drawn(graph))
    for factor in shown:
        for output in [each for each in graph.tree.nodes if each.type == "OUTPUT_MATERIAL"]:
            solid = Socket(graph, output.inputs[0].links[0].from_socket)
            mix = graph.node(
                "ShaderNodeMixShader", factor, graph.node("ShaderNodeBsdfTransparent"), solid
            )
            graph.feed(output.inputs[0], mix)
            output.location.x = mix.output.node.location.x + 220
    return materials.as_made(made)


def _is_seen_as_drawn(graph: Graph) -> Socket:
    """Live lines are right from one place only. From any other they would be streaks and blots."""
    eye = graph.node("ShaderNodeAttribute", attribute_name=EYE)["Vector"]
    spaces = {"vector_type": "POINT", "convert_from": "CAMERA", "convert_to": "WORLD"}
    viewer = graph.node("ShaderNodeVectorTransform", (0, 0, 0), **spaces)
    distance = (graph.node("ShaderNodeNewGeometry")["Position"] - eye).length()
    is_away = ((viewer - eye).length() > distance * OFF_CAMERA) * (eye.length() > 0)
    in_instance = graph.node(
        "ShaderNodeAttribute", attribute_name=HAS_OWN_LINES, attribute_type="INSTANCER"
    )
    return is_away + in_instance[2] < 0.5
