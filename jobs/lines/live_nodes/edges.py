"""The node group that tells each edge's type of line, as `solvers.lines.edges` does."""

from bpy.types import NodeTree

from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....bridge.shading import cut_out_nodes
from . import candidate_faces

PLACES = "sakuga_start_place", "sakuga_end_place"
"""Attributes of edges: where their two ends are on the map of their ink's cut-out."""
OF_CUT_OUT = 2
"""The third number in `sakuga_line` for a piece of a cut-out's outline. Other edges have 1."""


@shared("Sakuga Line Drawn Edges")
def classified(graph: GeometryGroup) -> NodeTree:
    """Keeps the candidate edges that are drawn.

    `sakuga_line` holds 1 or -1 for a silhouette, by its direction, or else 0; and then the ink.
    """
    # Three numbers in a vector are fetched at the cost of one.
    sign = candidate_faces.facing(graph, graph.input("Flat", "Bool"))
    area, place = graph.node("GeometryNodeInputMeshFaceArea"), graph.position().dot((1, 1.3, 1.7))
    coat = graph.attribute("sakuga_coat", "FLOAT_VECTOR")
    mesh = graph.capture(
        graph.geometry,
        "FACE",
        shape=graph.vector(sign, area, place),
        coat=coat + graph.vector(z=graph.attribute("sakuga_polygon")),
    )
    shape, coat = mesh["shape"], mesh["coat"]
    corners = [graph.node("GeometryNodeCornersOfEdge", Sort_Index=each) for each in (0, -1)]
    mesh = graph.capture(mesh, "EDGE", first=corners[0], last=corners[1])
    corners = [mesh["first"], mesh["last"]]
    faces = [graph.node("GeometryNodeFaceOfCorner", corner) for corner in corners]

    def both(field: Socket) -> list[Socket]:
        return [field.at("FACE", face) for face in faces]

    def differ(a: Socket, b: Socket) -> Socket:
        return (a - b).math("ABSOLUTE") > 0

    # Each face's direction along the edge: 1 if it starts at the edge's first vertex.
    ends = graph.node("GeometryNodeInputMeshEdgeVertices")
    starts = (graph.node("GeometryNodeVertexOfCorner", corner) for corner in corners)
    ways = [differ(start, ends).math("MULTIPLY_ADD", -2, 1) for start in starts]

    signs, areas, places = zip(*(each.xyz() for each in both(shape)), strict=True)
    materials, inks, polygons = zip(*(each.xyz() for each in both(coat)), strict=True)
    normals = both(candidate_faces.normal(graph))

    types = candidate_faces.type_inputs(graph)
    is_hinge = (areas[0].math("MINIMUM", areas[1]) > 0) * differ(*places)
    side = (signs[0] * ways[0] + signs[1] * ways[1]).math("SIGN") * is_hinge * types["Silhouette"]
    is_sharp = normals[0].dot(normals[1]) * ways[0] * ways[1] > graph.input("Cosine") * -1
    drawn = side.math("ABSOLUTE") + candidate_faces.if_chosen(
        types,
        Boundary=differ(*corners) < 1,
        Crease=is_sharp * is_hinge * differ(*polygons),
        Material=differ(*materials) * (materials[0].math("MINIMUM", materials[1]) > -1),
        Marked=candidate_faces.marked(graph),
    )
    ink = inks[0].math("MAXIMUM", inks[1])
    drawn *= (ink > -1) * graph.attribute("sakuga_candidate")
    mesh = graph.store(mesh, "EDGE", sakuga_line=graph.vector(side, ink, drawn > 0))

    is_last = inks[1] > inks[0]
    corner, is_turned = corners[0].unless(is_last, corners[1]), ways[0].unless(is_last, ways[1]) < 0
    place = graph.attribute(cut_out_nodes.PLACE, "FLOAT_VECTOR")
    first, second = (
        place.at("CORNER", each)
        for each in (corner, graph.node("GeometryNodeOffsetCornerInFace", corner, 1))
    )
    places = first.unless(is_turned, second), second.unless(is_turned, first)
    placed = graph.store(mesh, "EDGE", **dict(zip(PLACES, places, strict=True)))
    mesh = mesh.unless(graph.input("Has Places", "Bool"), placed)
    return graph.finish(graph.keep(mesh, "EDGE", line(graph)[2]))


def line(graph: GeometryGroup) -> tuple[Socket, Socket, Socket]:
    return graph.attribute("sakuga_line", "FLOAT_VECTOR").xyz()
