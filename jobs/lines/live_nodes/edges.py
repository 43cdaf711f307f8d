"""The node group that finds the drawn edges of a pose, as `solvers.lines.edges` does."""

from bpy.types import NodeTree

from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....solvers.lines.edges import EDGE_ON
from . import band, edge_table

LINE = "sakuga_line"
"""An attribute of edges: 1 or -1 for a silhouette, by its direction, or else 0; the ink; and 1 or
`OF_CUT_OUT`, for a piece of a cut-out's outline."""
OF_CUT_OUT = 2
NORMAL = "sakuga_normal"
"""An attribute: the direction in which the surface at an edge faces."""
SEAM_WIDTH = 2
"""In weld distances. Two vertices that were each welded to a third can be this far apart."""


def line(graph: GeometryGroup) -> tuple[Socket, Socket, Socket]:
    return graph.attribute(LINE, "FLOAT_VECTOR").xyz()


@shared("Sakuga Line Posed Edges")
def drawn(graph: GeometryGroup) -> NodeTree:
    """Keeps the edges that are drawn, of an edge table in the camera's space."""
    is_flat, cosine = graph.input("Flat", "Bool"), graph.input("Cosine")
    width = graph.input("Distance") * SEAM_WIDTH
    (*faces, across), (*ways, winding), (ink, is_always, open_ink) = (
        graph.attribute(name, "FLOAT_VECTOR").xyz()
        for name in (edge_table.NEIGHBOURS, edge_table.WAYS, edge_table.INKS)
    )
    normal = band.normal(graph) * (graph.node("GeometryNodeInputMeshFaceArea") > 0)
    mesh = graph.capture(graph.geometry, "FACE", normal=normal)
    normals = [mesh["normal"].at("FACE", face) for face in faces]
    mesh = graph.capture(mesh, "EDGE", middle=graph.position())
    middle = mesh["middle"]

    ray = middle.unless(is_flat, (0, 0, -1))
    margin = ray.xyz()[2].math("ABSOLUTE") * EDGE_ON
    first, second = (
        along.math("SIGN") * (along.math("ABSOLUTE") > margin) * way
        for along, way in zip((each.dot(ray) for each in normals), ways, strict=True)
    )
    has_opened = middle.math("DISTANCE", middle.at("EDGE", across)) > width
    is_hinge = normals[0].length() * normals[1].length() > has_opened * 2
    side = (first + second).math("SIGN") * is_hinge
    is_sharp = (normals[0].dot(normals[1]) * winding + cosine * winding.math("ABSOLUTE")) * is_hinge
    is_drawn = side.math("ABSOLUTE") + (is_sharp > 0) + is_always
    is_drawn = is_drawn.unless(has_opened, open_ink > -1) > 0
    found = graph.capture(
        mesh,
        "EDGE",
        line=graph.vector(side, ink.unless(has_opened, open_ink), is_drawn),
        normal=normals[0] + normals[1],
    )
    mesh = graph.keep(found, "EDGE", found["line"].xyz()[2])
    mesh = graph.store(mesh, "EDGE", **{LINE: found["line"]})
    mesh = graph.store(mesh, "POINT", **{NORMAL: found["normal"]})

    # Only the copies of one welded vertex join again, as others are moved apart meanwhile.
    welded = graph.attribute(edge_table.WELDED)
    mesh = graph.capture(mesh, "POINT", home=graph.position())
    apart = graph.node("GeometryNodeSetPosition", mesh, Offset=graph.vector(welded * width * 3))
    joined = graph.node("GeometryNodeMergeByDistance", apart, welded > 0, Distance=width)
    return graph.finish(graph.node("GeometryNodeSetPosition", joined, Position=mesh["home"]))
