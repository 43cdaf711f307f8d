"""A round-ended strip of ink for each edge, laid out in the picture so that its width is exact.

With pressure, each edge also gets a wider strip some way behind it. The renderer hides that unless
there is a gap behind the edge, so only the outer contour shows it.
"""

from itertools import chain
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
_ON_POINTS = "Start", "End", "Start Shape", "End Shape", "Onward", "Side"
_STRIP = dict.fromkeys(_ON_POINTS, "Vector")
_STRIP |= {"Caps": "Float", "Middle": "Float", "Ink": "Float", "Material": "Material"}
_STRIP |= {"Has Places": "Bool"}
FREE_END = 0.9
"""Edges whose mean direction from their vertex is this long end there, or double back."""
SQUARE_CAP = 0.4
"""In widths: how far a strip without round caps reaches past its edge, which closes the corners."""
INK, _MATRIX = "sakuga_ink", "sakuga_strip_matrix"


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


@shared("Sakuga Line Free Ends 2")
def _from_free_end(graph: GeometryGroup) -> NodeTree:
    """The edges, and for each vertex how many `Pixels` along them the nearest free end is.

    Each step is captured, or every domain that reads it would work it out again.
    """
    pen = graph.inputs(_PEN)
    z = graph.position().xyz()[2].math("MINIMUM", pen["Near"] * -1)
    pixel = graph.position().math("MULTIPLY", (1, 1, 0)) * _pixel_size(z, pen).math("POWER", -1)
    mesh = graph.capture(graph.geometry, "POINT", pixel=pixel)
    pixel, ends = mesh["pixel"], graph.node("GeometryNodeInputMeshEdgeVertices")
    span = (pixel.at("POINT", ends[1]) - pixel.at("POINT", ends)).length().math("MAXIMUM", 1e-2)
    inverse = span.math("POWER", -1)
    mesh = graph.capture(mesh, "EDGE", span=span, inverse=inverse, middle=pixel * inverse)
    span, away = mesh["span"], mesh["middle"] - pixel * mesh["inverse"]
    is_free = (away.length() > FREE_END / 2) * (edges.line(graph)[2] < 1.5)
    mesh = graph.capture(mesh, "POINT", is_free=is_free)
    reached = graph.node("GeometryNodeInputShortestEdgePaths", mesh["is_free"], span)["Total Cost"]
    mesh = graph.capture(
        mesh, "POINT", pixels=reached.unless((reached + mesh["is_free"]) < 1e-6, 1e6)
    )
    return graph.finish(mesh, Pixels=mesh["pixels"])


@shared("Sakuga Line Strips 2")
def _strips(graph: GeometryGroup) -> NodeTree:
    """A strip for each point, from fields on the points.

    A `Shape` is the width at the end, that in the middle, and a pixel's size. `Onward` is the
    direction in the picture. `Side` is the left there, with the share of the width that lies to the
    left as its third number.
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
    cosine, station = (
        angle.math("COSINE"),
        (sign * 0.5 + 0.5).unless(sign.math("ABSOLUTE") < 0.5, 2),
    )
    # What is the same in every strip is worked out once, and kept on its vertices.
    strip = graph.capture(strip, "POINT", first_station=station.floor() * count)
    layout = graph.node(
        "GeometryNodeSetPosition", strip, Position=graph.vector(reach, cosine, (y - 0.5) * cosine)
    )
    strips = graph.node(
        "GeometryNodeInstanceOnPoints", graph.node("GeometryNodePoints", count), Instance=layout
    )
    strips = graph.node("GeometryNodeRealizeInstances", strips)

    stations = _stations(graph, given)
    own = graph.index() / (rungs * 2) + strip["first_station"]
    on_map = graph.sample(stations, "POINT", graph.position(), own)
    strips = strips.unless(
        given["Has_Places"], graph.store(strips, "POINT", **{cut_out_nodes.PLACE: on_map})
    )
    matrix = graph.sample(stations, "POINT", graph.attribute(_MATRIX, "FLOAT4X4"), own)
    strips = graph.node("GeometryNodeSetPosition", strips, Position=matrix @ graph.position())
    ink = graph.sample(points, "POINT", given["Ink"], graph.index() / (rungs - 1))
    return graph.finish(graph.store(strips, "FACE", **{INK: ink}))


def _stations(graph: GeometryGroup, given: dict[str, Socket]) -> Socket:
    """A point for the start of each strip, then for each end, and then for each middle.

    It lies at its place on the cut-out's map, and its `_MATRIX` places the strip's vertices there.
    """
    places = {name: graph.attribute(name, "FLOAT_VECTOR") for name in edge_table.PLACES}
    own = graph.capture(graph.geometry, "POINT", **graph.passing(given, _ON_POINTS), **places)
    points = graph.node("GeometryNodeRemoveAttribute", own, Name="*", pattern_mode="WILDCARD")
    (*left, outer), onward = own["Side"].xyz(), own["Onward"].xyz()[:2]

    def station(centre: Socket, width: Socket, on_map: Socket) -> Socket:
        axes = (onward, width * outer), (left, width * outer), (left, width)
        columns = [(x * scale, y * scale, 0, 0) for (x, y), scale in axes]
        matrix = graph.node("FunctionNodeCombineMatrix", *chain(*columns), *centre.xyz())
        stored = graph.store(points, "POINT", **{_MATRIX: matrix})
        return graph.node("GeometryNodeSetPosition", stored, Position=on_map)

    def halfway(first: Socket, second: Socket) -> Socket:
        return (first + second) * 0.5

    centres, on_map = (own["Start"], own["End"]), [own[name] for name in places]
    shapes = own["Start_Shape"], own["End_Shape"]
    start, end = (
        station(centre, width * size, place)
        for centre, (width, _, size), place in zip(
            centres, (each.xyz() for each in shapes), on_map, strict=True
        )
    )
    _, width, size = halfway(*shapes).xyz()
    middle = station(halfway(*centres), width * size, halfway(*on_map))
    return graph.join([middle.unless(given["Middle"] < 0.5, graph.join([])), end, start])


@shared("Sakuga Line Strokes 2")
def along(graph: GeometryGroup) -> NodeTree:
    """The strips of the edges, with their ink's number in `INK`."""
    pen = graph.inputs(_PEN)
    specks, taper = graph.input("Specks"), graph.input("Taper") * (pen["Pressure"] > 0)
    passed = graph.inputs({"Material": "Material", "Has Places": "Bool"})
    side, ink, kind = edges.line(graph)
    is_outside, vertices = side.math("ABSOLUTE"), graph.node("GeometryNodeInputMeshEdgeVertices")
    ends = [graph.call(_end(), Place=vertices[2 + n], Other=vertices[3 - n], **pen) for n in (0, 1)]
    kept = [graph.attribute(widths.THINNER).at("POINT", vertices[n]) * -1 + 1 for n in (0, 1)]
    measured = graph.call(_from_free_end(), graph.geometry, **pen)
    lines = measured.unless(taper < 1e-6, graph.geometry)
    free = measured["Pixels"].unless(taper < 1e-6, 1e6)

    # Each edge becomes a point that carries its two ends, and then a strip that carries them too.
    fields = {"span": (ends[1] - ends[0]).math("MULTIPLY", (1, 1, 0))}
    for n, end in enumerate(ends):
        fields |= {f"end{n}": end, f"width{n}": graph.vector(end["Width"], end["Shrunk"], kept[n])}
        fields[f"free{n}"] = free.at("POINT", vertices[n])
    carried = graph.capture(lines, "EDGE", **fields)

    (width, _, first), (_, _, second) = (carried[f"width{n}"].xyz() for n in (0, 1))
    island = graph.node("GeometryNodeInputMeshIsland").at("POINT", vertices)
    length = carried["span"].length()
    whole = graph.node("GeometryNodeAccumulateField", length, island, domain="EDGE")["Total"]
    farthest = vertices[2].xyz()[2].math("MINIMUM", vertices[3].xyz()[2])
    is_long = (whole > width * specks) + (kind > 1.5)
    is_long += (graph.attribute(head_attributes.SPARED) < 0) * graph.input("Spares")
    is_kept = is_long * (farthest < pen["Near"] * -1.01) * (first + second > 1e-3)
    points = graph.node("GeometryNodeMeshToPoints", carried, is_kept, mode="EDGES")
    passed["Onward"] = carried["span"].unit()
    left = passed["Onward"].cross((0, 0, -1)) * (side < 0).math("MULTIPLY_ADD", -2, 1)
    passed |= {"Side": left + graph.vector(z=is_outside.math("MULTIPLY_ADD", 0.5, 0.5)), "Ink": ink}
    halfway = carried["free0"].math("MINIMUM", carried["free1"]) + length * 0.5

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
