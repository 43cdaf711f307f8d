"""A round-ended strip of ink for each edge, laid out in the picture so that its width is exact.

With pressure, each edge also gets a wider strip some way behind it. The renderer hides that unless
there is a gap behind the edge, so only the outer contour shows it.
"""

from math import pi

from bpy.types import NodeTree

from ....bridge.data import head_attributes
from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....bridge.shading import cut_out_nodes
from ....solvers.lines import pressure, stroke_shape
from ....solvers.lines.line_style import LIFT_ASTRIDE, LIFT_OUTSIDE
from . import edge_table, edges, widths

_PEN = dict.fromkeys(("Flat", "In Pixels", "Shrinks"), "Bool") | dict.fromkeys(
    ("Near", "Zoom", "Width", "Thinning", "Distance", "Size", "Pressure"), "Float"
)
_STRIP = dict.fromkeys(("Start", "End", "Start Shape", "End Shape", "Side"), "Vector")
_STRIP |= {"Caps": "Float", "Middle": "Float", "Ink": "Float", "Material": "Material"}
_STRIP |= {"Has Places": "Bool"}
FREE_END = 0.9
"""Edges whose mean direction from their vertex is this long end there, or double back."""
SQUARE_CAP = 0.4
"""In widths: how far a strip without round caps reaches past its edge, which closes the corners."""
INK = "sakuga_ink"


def _pixel_size(z: Socket, pen: dict[str, Socket]) -> Socket:
    return (z * -1).unless(pen["Flat"], 1) / pen["Zoom"]


@shared("Sakuga Line Ends")
def _end(graph: GeometryGroup) -> NodeTree:
    """An edge's end, cut off at the near plane: its pixel, and its z as the third number.

    `Width` is the ink's there without pressure, and `Shrunk` the share of it that the figure gets.
    """
    place, other = graph.input("Place", "Vector"), graph.input("Other", "Vector")
    pen = graph.inputs(_PEN)
    behind, back = (place.xyz()[2] + pen["Near"] * 1.01).math("MAXIMUM", 0), other - place
    x, y, z = (place + back * (behind / back.xyz()[2].math("ABSOLUTE"))).xyz()
    size = _pixel_size(z, pen)
    distance = (z * -1 / pen["Distance"]).math("MAXIMUM", 1)
    width = (
        pen["Width"] / size.unless(pen["In_Pixels"], 1) / distance.math("POWER", pen["Thinning"])
    )
    shrunk = (pen["Size"] / size / pressure.FULL_SIZE).math("POWER", pressure.SHRINKING)
    shrunk = shrunk.clamp(pressure.THINNEST, 1).unless(~pen["Shrinks"], 1)
    return graph.finish(graph.vector(x / size, y / size, z), Width=width, Shrunk=shrunk)


@shared("Sakuga Line Free Ends")
def _from_free_end(graph: GeometryGroup) -> NodeTree:
    """For each vertex, how many pixels along the edges the nearest free end is."""
    pen = graph.inputs(_PEN)
    z = graph.position().xyz()[2].math("MINIMUM", pen["Near"] * -1)
    pixel = (
        graph.position().math("MULTIPLY", (1, 1, 0)) * _pixel_size(z, pen).math("POWER", -1)
    ).on("POINT")
    ends = graph.node("GeometryNodeInputMeshEdgeVertices")
    span = (pixel.at("POINT", ends[1]) - pixel.at("POINT", ends)).length().math("MAXIMUM", 1e-2)
    inverse = span.math("POWER", -1)
    away = (pixel * inverse).on("EDGE") - pixel * inverse.on("EDGE")
    is_free = (away.length() > FREE_END / 2) * (edges.line(graph)[2] < 1.5)
    path = graph.node("GeometryNodeInputShortestEdgePaths", is_free, span)
    reached = path["Total Cost"]
    return graph.finish(reached.unless((reached + is_free) < 1e-6, 1e6))


@shared("Sakuga Line Strips")
def _strips(graph: GeometryGroup) -> NodeTree:
    """A strip for each point, from fields on the points.

    A `Shape` is the width at the end, that in the middle, and a pixel's size. `Side` is the left
    in the picture, with the share of the width that lies there as its third number.
    """
    given, points = graph.inputs(_STRIP), graph.geometry
    rungs = (given["Caps"] + 1) * 2 + given["Middle"]
    count = graph.node("GeometryNodeAttributeDomainSize", points, component="POINTCLOUD")
    strip = graph.node("GeometryNodeMeshGrid", rungs - 1, 1, rungs, 2)
    strip = graph.node("GeometryNodeSetMaterial", strip, True, given["Material"])
    x, y, _ = graph.position().xyz()
    angle = (
        (x.math("ABSOLUTE") - (given["Middle"] + 1) * 0.5).math("MAXIMUM", 0)
        * (pi / 2)
        / given["Caps"]
    )
    sign = x.math("SIGN") * (x.math("ABSOLUTE") > 0.25)
    reach = angle.math("SINE").unless(given["Caps"] < 0.5, SQUARE_CAP) * sign
    # What is the same in every strip is worked out once, and kept on its vertices.
    strip = graph.capture(strip, "POINT", across=graph.vector(y - 0.5, angle.math("COSINE"), reach))
    layout = graph.node(
        "GeometryNodeSetPosition",
        strip,
        Position=graph.vector(sign * 0.5 + 0.5, sign.math("ABSOLUTE")),
    )
    strips = graph.node(
        "GeometryNodeInstanceOnPoints", graph.node("GeometryNodePoints", count), Instance=layout
    )
    strips = graph.node("GeometryNodeRealizeInstances", strips)

    number = graph.index() / (rungs * 2)

    def own(field: Socket) -> Socket:
        return graph.sample(points, "POINT", field, number)

    (along, is_end, _), (across, cosine, reach) = graph.position().xyz(), strip["across"].xyz()
    width, middle, size = own(given["Start_Shape"]).mixed(own(given["End_Shape"]), along).xyz()
    side = own(given["Side"])
    outer, left = side.xyz()[2], side.math("MULTIPLY", (1, 1, 0))
    onward = own(
        (
            given["End"].math("DIVIDE", given["End_Shape"].xyz()[2])
            - given["Start"].math("DIVIDE", given["Start_Shape"].xyz()[2])
        )
        .math("MULTIPLY", (1, 1, 0))
        .unit()
    )
    offset = onward * (reach * outer) + left * ((outer + across) * cosine)
    place = own(given["Start"]).mixed(own(given["End"]), along) + offset * (
        middle.unless(is_end, width) * size
    )
    on_map = own(graph.attribute(edge_table.PLACES[0], "FLOAT_VECTOR"))
    on_map = on_map.mixed(own(graph.attribute(edge_table.PLACES[1], "FLOAT_VECTOR")), along)
    strips = strips.unless(
        given["Has_Places"], graph.store(strips, "POINT", **{cut_out_nodes.PLACE: on_map})
    )
    strips = graph.node("GeometryNodeSetPosition", strips, Position=place)
    ink = graph.sample(points, "POINT", given["Ink"], graph.index() / (rungs - 1))
    return graph.finish(graph.store(strips, "FACE", **{INK: ink}))


@shared("Sakuga Line Strokes")
def along(graph: GeometryGroup) -> NodeTree:
    """The strips of the edges, with their ink's number in `INK`."""
    pen = graph.inputs(_PEN)
    specks, taper = graph.input("Specks"), graph.input("Taper") * (pen["Pressure"] > 0)
    passed = graph.inputs({"Material": "Material", "Has Places": "Bool"})
    side, ink, kind = edges.line(graph)
    is_outside, vertices = side.math("ABSOLUTE"), graph.node("GeometryNodeInputMeshEdgeVertices")
    ends = [graph.call(_end(), Place=vertices[2 + n], Other=vertices[3 - n], **pen) for n in (0, 1)]
    kept = [graph.attribute(widths.THINNER).at("POINT", vertices[n]) * -1 + 1 for n in (0, 1)]
    free = graph.call(_from_free_end(), **pen).unless(taper < 1e-6, 1e6)
    span = (ends[1] - ends[0]).math("MULTIPLY", (1, 1, 0))
    island = graph.node("GeometryNodeInputMeshIsland").at("POINT", vertices)
    whole = graph.node("GeometryNodeAccumulateField", span.length(), island, domain="EDGE")["Total"]
    farthest = vertices[2].xyz()[2].math("MINIMUM", vertices[3].xyz()[2])
    is_long = (whole > ends[0]["Width"] * specks) + (kind > 1.5)
    is_long += (graph.attribute(head_attributes.SPARED) < 0) * graph.input("Spares")
    is_kept = is_long * (farthest < pen["Near"] * -1.01) * (kept[0] + kept[1] > 1e-3)

    # Each edge becomes a point that carries its two ends, and then a strip that carries them too.
    fields = {"is_kept": is_kept, "span": span}
    for n, end in enumerate(ends):
        fields |= {f"end{n}": end, f"width{n}": graph.vector(end["Width"], end["Shrunk"], kept[n])}
        fields[f"free{n}"] = free.at("POINT", vertices[n])
    carried = graph.capture(graph.geometry, "EDGE", **fields)
    points = graph.node("GeometryNodeMeshToPoints", carried, carried["is_kept"], mode="EDGES")
    left = carried["span"].unit().cross((0, 0, -1)) * (side < 0).math("MULTIPLY_ADD", -2, 1)
    passed |= {"Side": left + graph.vector(z=is_outside.math("MULTIPLY_ADD", 0.5, 0.5)), "Ink": ink}
    halfway = carried["free0"].math("MINIMUM", carried["free1"]) + carried["span"].length() * 0.5

    def strips(is_behind: bool, caps: Socket | float, middle: Socket | float) -> Socket:
        shapes: dict[str, Socket] = {}
        for n, name in enumerate(("Start", "End")):
            fields = (
                carried[f"end{n}"],
                carried[f"width{n}"],
                graph.vector(carried[f"free{n}"], halfway, taper),
            )
            end = graph.call(_pressed(), graph.geometry, *fields, is_outside, is_behind, **pen)
            shapes |= {name: end, f"{name}_Shape": end["Shape"]}
        return graph.call(_strips(), points, Caps=caps, Middle=middle, **shapes, **passed)

    front = strips(False, graph.input("Caps"), taper > 0)
    return graph.finish(front.unless(pen["Pressure"] > 0, graph.join([front, strips(True, 0, 0)])))


@shared("Sakuga Line Pressure")
def _pressed(graph: GeometryGroup) -> NodeTree:
    """One end of a strip, as `solvers.lines.pressure` has it: its place, and its `Shape`."""
    kinds = dict.fromkeys(("End", "Widths", "Free"), "Vector") | {
        "Outside": "Bool",
        "Behind": "Bool",
    }
    end, factors, free, is_outside, is_behind = graph.inputs(kinds).values()
    pen = graph.inputs(_PEN)
    (x, y, z), (plain, shrunk, kept), (*distances, taper) = end.xyz(), factors.xyz(), free.xyz()
    factor = graph.number(pressure.INNER).unless(is_outside, pressure.INNER_SILHOUETTE)
    factor = (factor.unless(is_behind, pressure.OUTER) - 1) * pen["Pressure"] + 1
    shrunk = shrunk.math("POWER", pressure.INNER_SHRINKING).unless(is_outside | is_behind, shrunk)
    width = plain * factor * shrunk * kept
    short = ((each / (taper * plain + 1e-6) * -1 + 1).math("MAXIMUM", 0) for each in distances)
    tapered = [
        (each * each * (stroke_shape.TIP - 1) * pen["Pressure"] + 1) * width for each in short
    ]
    lift = (
        graph.number(LIFT_ASTRIDE).unless(is_outside, LIFT_OUTSIDE)
        * plain
        * shrunk
        * _pixel_size(z, pen)
    )
    z = (z + lift.unless(is_behind, pen["Size"] * -pressure.OUTER_GAP)).math(
        "MINIMUM", pen["Near"] * -1.005
    )
    size = _pixel_size(z, pen)
    return graph.finish(
        graph.vector(x * size, y * size, z), Shape=graph.vector(tapered[0], tapered[1], size)
    )
