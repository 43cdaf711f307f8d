"""The node group that works out what is known of each edge whatever the pose and the camera.

The edge table is a mesh of triangles whose edges know the faces on both their sides, across seams
too. Its seams stay split, so that it can follow a mesh in which they open.
"""

from bpy.types import NodeTree

from ....bridge.nodes import mesh_nodes
from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....bridge.shading import cut_out_nodes
from . import band

VERTEX, POLYGON, COAT = "sakuga_vertex", "sakuga_polygon", "sakuga_coat"
"""Attributes that it takes: the numbers of a corner's vertex and of a face among all of the set's,
and a face's material and ink. In the table, `VERTEX` is on the vertices."""
WELDED = "sakuga_welded"
"""An attribute of vertices: a number that the copies of one welded vertex share, or else 0."""
NEIGHBOURS, WAYS, INKS = "sakuga_neighbours", "sakuga_ways", "sakuga_inks"
"""Attributes of edges, as three numbers in a vector are fetched at the cost of one.

`NEIGHBOURS` has its two faces, and the edge across its seam or else itself. `WAYS` has each face's
direction along it if it can be a silhouette, and their product if it can be a crease; or else 0.
`INKS` has its ink, 1 if it is drawn in any pose, and its ink when its seam has opened or else -1.
"""
PLACES = "sakuga_start_place", "sakuga_end_place"
"""Attributes of edges: where their two ends are on the map of their ink's cut-out."""


def _differ(first: Socket, second: Socket) -> Socket:
    return (first - second).math("ABSOLUTE") > 0


@shared("Sakuga Line Weld")
def _welded_triangles(graph: GeometryGroup) -> NodeTree:
    """Split as renderers do: from a quad's first corner, unless that would fold it over.

    Blender 4.5's Triangulate can crash when it leaves some faces alone and a new edge is there
    already. So each kind of face is split apart from the others, and the weld joins them again.
    """
    distance, by_a_seam = graph.input("Distance"), band.is_by_an_opening(graph)
    sides = graph.node("GeometryNodeInputMeshFaceNeighbors")
    mesh = graph.capture(graph.geometry, "FACE", kind=(sides > 3.5) * (mesh_nodes.folds(graph) + 1))
    kind = mesh["kind"]
    box = graph.node("GeometryNodeBoundBox", mesh)
    size = (box["Max"] - box["Min"]).length()
    # Off the seams, a vertex joins only its own copies, which wait for it in a row beside the mesh.
    spot = graph.vector(distance * graph.index() * 4, box["Max"].xyz()[1] + size)
    kinds_meet = (graph.node("GeometryNodeMeshFaceSetBoundaries", kind) * 1).on("EDGE")
    mesh = graph.capture(
        mesh,
        "POINT",
        welds=by_a_seam + kinds_meet > 0,
        spot=spot.unless(by_a_seam, graph.position()),
        home=graph.position(),
    )

    triangles = graph.keep(mesh, "FACE", kind < 0.5)
    plain = graph.keep(triangles["Inverted"], "FACE", kind < 1.5)
    split = (
        graph.node("GeometryNodeTriangulate", faces, quad_method=method)
        for faces, method in ((plain, "FIXED"), (plain["Inverted"], "FIXED_ALTERNATE"))
    )
    whole = graph.join([triangles, *split])
    whole = graph.node("GeometryNodeSetPosition", whole, Position=mesh["spot"])
    whole = graph.node("GeometryNodeMergeByDistance", whole, mesh["welds"], Distance=distance)
    return graph.finish(graph.node("GeometryNodeSetPosition", whole, Position=mesh["home"]))


def _way(graph: GeometryGroup, corner: Socket) -> Socket:
    """A face's direction along an edge: 1 if its corner is at the edge's first vertex, or -1."""
    start = graph.node("GeometryNodeVertexOfCorner", corner)
    ends = graph.node("GeometryNodeInputMeshEdgeVertices")
    return _differ(start, ends).math("MULTIPLY_ADD", -2, 1)


@shared("Sakuga Line Seams")
def _split_at_seams(graph: GeometryGroup) -> NodeTree:
    """Splits the welded vertices again, and gives fields of the edges.

    `Own` and `Other` are the corners of its faces, and `Winding` is the product of their ways.
    Of the edges that were one, only one is the `First`.
    """
    corners = [graph.node("GeometryNodeCornersOfEdge", Sort_Index=each) for each in (0, -1)]
    winding = _way(graph, corners[0]) * _way(graph, corners[1])
    mesh = graph.capture(graph.geometry, "EDGE", first=corners[0], last=corners[1], winding=winding)
    vertex = graph.attribute(VERTEX, "INT")
    of_first = vertex.at("CORNER", graph.node("GeometryNodeCornersOfVertex")).on("POINT")
    is_welded = _differ(vertex, of_first).on("CORNER").on("POINT")
    is_split = (is_welded > 0).on("EDGE") > 0
    number = graph.node("GeometryNodeAccumulateField", is_split) * is_split
    split = graph.store(mesh, "POINT", **{WELDED: number})
    split = graph.node("GeometryNodeSplitEdges", split, is_welded > 0)
    edges = graph.capture(split, "EDGE", own=corners[0])
    split = graph.capture(edges, "POINT", vertex=of_first)
    table = graph.node("GeometryNodeRemoveAttribute", split, Name=VERTEX)
    table = graph.store(table, "POINT", **{VERTEX: split["vertex"]})
    own = edges["own"]
    is_first = _differ(own, mesh["first"]) < 0.5
    other = mesh["first"].unless(is_first, mesh["last"])
    return graph.finish(table, Own=own, Other=other, Winding=mesh["winding"], First=is_first)


@shared("Sakuga Line Edge Table")
def of_faces(graph: GeometryGroup) -> NodeTree:
    """The table of a `band`, which is welded within the `Distance`."""
    types = band.type_inputs(graph)
    welded = graph.call(_welded_triangles(), graph.geometry, graph.input("Distance"))
    mesh = graph.call(_split_at_seams(), welded)
    corners, way = (mesh["Own"], mesh["Other"]), _way(graph, mesh["Own"])
    ways = way, way * mesh["Winding"]
    faces = [graph.node("GeometryNodeFaceOfCorner", corner) for corner in corners]

    def both(field: Socket) -> list[Socket]:
        return [field.at("FACE", face) for face in faces]

    coat = graph.attribute(COAT, "FLOAT_VECTOR") + graph.vector(z=graph.attribute(POLYGON))
    materials, inks, polygons = zip(*(each.xyz() for each in both(coat)), strict=True)
    ink = inks[0].math("MAXIMUM", inks[1])
    # An edge of the band's rim has lost a face, and only looks open.
    is_in_band = graph.attribute(band.NEAR) > 0
    has_ink = (ink > -1) * is_in_band * mesh["First"]
    is_hinge = _differ(*both(graph.position().dot((1, 1.3, 1.7)))) * has_ink
    is_drawn = band.if_chosen(
        types,
        Boundary=_differ(*corners) < 1,
        Material=_differ(*materials) * (materials[0].math("MINIMUM", materials[1]) > -1),
        Marked=band.marked(graph),
    )
    is_drawn_open = band.if_chosen(types, Boundary=is_in_band, Marked=band.marked(graph))
    silhouette = is_hinge * types["Silhouette"]
    crease = is_hinge * types["Crease"] * _differ(*polygons)
    across = graph.node("GeometryNodeEdgesOfCorner", corners[1])
    stored = {
        NEIGHBOURS: graph.vector(faces[0], faces[1], across),
        WAYS: graph.vector(ways[0] * silhouette, ways[1] * silhouette, mesh["Winding"] * crease),
        INKS: graph.vector(ink, (is_drawn > 0) * has_ink, inks[0].unless(is_drawn_open < 0.5, -1)),
    }
    table = graph.store(mesh, "EDGE", **stored)

    is_other = inks[1] > inks[0]
    corner = corners[0].unless(is_other, corners[1])
    is_turned = ways[0].unless(is_other, ways[1]) < 0
    place = graph.attribute(cut_out_nodes.PLACE, "FLOAT_VECTOR")
    first, second = (
        place.at("CORNER", each)
        for each in (corner, graph.node("GeometryNodeOffsetCornerInFace", corner, 1))
    )
    places = first.unless(is_turned, second), second.unless(is_turned, first)
    placed = graph.store(table, "EDGE", **dict(zip(PLACES, places, strict=True)))
    table = table.unless(graph.input("Has Places", "Bool"), placed)
    for name in (COAT, band.NEAR, cut_out_nodes.PLACE):
        table = graph.node("GeometryNodeRemoveAttribute", table, Name=name)
    return graph.finish(table)
