"""A round-ended strip of ink for each edge, laid out in the picture so that its width is exact."""

from bpy.types import NodeTree

from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....solvers.lines.line_style import CAP_ANGLES, LIFT_ASTRIDE, LIFT_OUTSIDE
from . import edges

RUNGS = 2 * (len(CAP_ANGLES) + 1)
_PEN = {"Flat": "Bool", "In Pixels": "Bool"} | dict.fromkeys(
    ("Near", "Zoom", "Width", "Thinning", "Distance"), "Float"
)


@shared("Sakuga Line End")
def _end(graph: GeometryGroup) -> NodeTree:
    """An edge's end, cut off at the near plane: its pixel and z, and the ink's width there."""
    place, other = graph.input("Place", "Vector"), graph.input("Other", "Vector")
    line_style = {name: graph.input(name, kind) for name, kind in _PEN.items()}

    def pixel_size(z: Socket) -> Socket:
        return (z * -1).unless(line_style["Flat"], 1) / line_style["Zoom"]

    behind, back = (place.xyz()[2] + line_style["Near"] * 1.01).math("MAXIMUM", 0), other - place
    x, y, z = (place + back * (behind / back.xyz()[2].math("ABSOLUTE"))).xyz()
    size = pixel_size(z)
    distance = (z * -1 / line_style["Distance"]).math("MAXIMUM", 1)
    width = (
        line_style["Width"]
        / size.unless(line_style["In Pixels"], 1)
        / distance.math("POWER", line_style["Thinning"])
    )
    z = (z + graph.input("Lift") * width * size).math("MINIMUM", line_style["Near"] * -1.005)
    width -= width * graph.input("Thinner")
    return graph.finish(
        graph.vector(x / size, y / size), Shape=graph.vector(width, pixel_size(z), z)
    )


@shared("Sakuga Line Ribbons")
def along(graph: GeometryGroup) -> NodeTree:
    line_style = {name.replace(" ", "_"): graph.input(name, kind) for name, kind in _PEN.items()}
    side, ink, _ = edges.line(graph)
    is_outside = side.math("ABSOLUTE")
    vertices = graph.node("GeometryNodeInputMeshEdgeVertices")
    start, end = (
        graph.call(
            _end(),
            Place=vertices[2 + number],
            Other=vertices[3 - number],
            Lift=is_outside.math("MULTIPLY_ADD", LIFT_OUTSIDE - LIFT_ASTRIDE, LIFT_ASTRIDE),
            Thinner=graph.attribute("sakuga_thinner").at("POINT", vertices[number]),
            **line_style,
        )
        for number in (0, 1)
    )
    span = end - start
    island = graph.node("GeometryNodeInputMeshIsland").at("POINT", vertices)
    whole = graph.node("GeometryNodeAccumulateField", span.length(), island, domain="EDGE")["Total"]
    farthest = vertices[2].xyz()[2].math("MINIMUM", vertices[3].xyz()[2])
    is_kept = (whole > start["Shape"].xyz()[0] * graph.input("Specks")) * (
        farthest < line_style["Near"] * -1.01
    )
    onward, outer = span.unit(), is_outside.math("MULTIPLY_ADD", 0.5, 0.5)
    left = onward.cross((0, 0, -1)) * (side < 0).math("MULTIPLY_ADD", -2, 1)

    # Each edge becomes a point that carries its two ends, and then a strip that carries them too.
    carried = graph.capture(
        graph.geometry,
        "EDGE",
        start=start,
        end=end,
        start_shape=start["Shape"],
        end_shape=end["Shape"],
        onward=onward * outer,
        left=left + graph.vector(z=outer),
        is_kept=is_kept,
    )
    points = graph.node("GeometryNodeMeshToPoints", carried, carried["is_kept"], mode="EDGES")
    count = graph.node("GeometryNodeAttributeDomainSize", points, component="POINTCLOUD")
    strip = graph.node("GeometryNodeMeshGrid", RUNGS - 1, 1, RUNGS, 2)
    strip = graph.node("GeometryNodeSetMaterial", strip, True, graph.input("Material", "Material"))
    strips = graph.node(
        "GeometryNodeInstanceOnPoints", graph.node("GeometryNodePoints", count), Instance=strip
    )
    strips = graph.node("GeometryNodeRealizeInstances", strips)

    edge = graph.index() / (2 * RUNGS)

    def own(name: str) -> Socket:
        return graph.sample(points, "POINT", carried[name], edge)

    x, y, _ = graph.position().xyz()
    angle, at_end = (x.math("ABSOLUTE") - 0.5) * float(CAP_ANGLES[0]), x > 0
    width, pixel_size, z = own("start_shape").unless(at_end, own("end_shape")).xyz()
    left = own("left")
    offset = own("onward") * (angle.math("SINE") * x.math("SIGN"))
    offset += left * ((left.xyz()[2] + y - 0.5) * angle.math("COSINE"))
    x, y, _ = ((own("start").unless(at_end, own("end")) + offset * width) * pixel_size).xyz()
    strips = graph.node("GeometryNodeSetPosition", strips, Position=graph.vector(x, y, z))
    return graph.finish(strips, Ink=graph.sample(points, "POINT", ink, graph.index() / (RUNGS - 1)))
