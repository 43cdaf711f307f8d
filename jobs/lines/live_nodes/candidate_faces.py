"""The node groups that narrow a mesh to the faces beside which a line may lie."""

from bpy.types import NodeTree

from ....bridge.data import freestyle_marks, head_attributes
from ....bridge.nodes import mesh_nodes
from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....solvers.lines import pressure
from ....solvers.lines.edges import EDGE_ON
from ....solvers.math.topology import WELD_DISTANCE
from ...cel import doubled_faces

TYPES = ("Silhouette", "Boundary", "Crease", "Material", "Marked")
_OPEN = 1000
"""What `sakuga_near` has at an open vertex: enough to show in the mean over any face."""


def type_inputs(graph: GeometryGroup) -> dict[str, Socket]:
    return {name: graph.input(name, "Bool") for name in TYPES}


def if_chosen(types: dict[str, Socket], **tests: Socket) -> Socket:
    """Where a test of a chosen type holds. The others are not evaluated."""
    first, *others = ((test > 0).unless(~types[name], 0) for name, test in tests.items())
    return sum(others, first)


def marked(graph: GeometryGroup) -> Socket:
    return graph.attribute(freestyle_marks.NATIVE, "BOOLEAN") | graph.attribute(
        freestyle_marks.COPY, "BOOLEAN"
    )


def normal(graph: GeometryGroup) -> Socket:
    return graph.node("GeometryNodeInputNormal")["True Normal"]


def facing(graph: GeometryGroup, is_flat: Socket) -> Socket:
    """For a face in camera space: 1 or -1 for the side that shows, and 0 if it is edge-on."""
    ray = graph.position().unless(is_flat, (0, 0, -1))
    along, margin = normal(graph).dot(ray), ray.xyz()[2].math("ABSOLUTE") * EDGE_ON
    return along.math("SIGN") * (along.math("ABSOLUTE") > margin)


@shared("Sakuga Line Weights")
def thinner(graph: GeometryGroup) -> NodeTree:
    """The share of the width that a vertex loses to its `Group`, the face and the light."""
    given = graph.inputs(
        {
            "Group": "String",
            "Spares": "Bool",
            "Pressure": "Float",
            "Light": "Vector",
            "Lamp": "Float",
        }
    )
    weight = graph.attribute(given["Group"])
    kept = weight.unless(~weight["Exists"], 1)
    kept *= (graph.attribute(head_attributes.SPARED) * -1 + 1).unless(~given["Spares"], 1)
    toward = (given["Light"] - graph.position() * given["Lamp"]).unit()
    lit = (
        normal(graph).on("FACE").unit().dot(toward) * given["Pressure"] * -pressure.SHADOW_SIDE + 1
    )
    return graph.finish(
        (kept * lit.unless(given["Pressure"] < 1e-6, 1)).math("MULTIPLY_ADD", -1, 1)
    )


@shared("Sakuga Line Band Faces")
def band(graph: GeometryGroup) -> NodeTree:
    """Keeps the faces around vertices that a line may pass, judged by how their normals spread.

    It stores three attributes. `sakuga_near` is above 0 at those vertices, `sakuga_coat` holds a
    face's material and ink, and `sakuga_thinner` is the share of the width that is lost.
    """
    camera, is_flat = graph.input("Camera", "Matrix"), graph.input("Flat", "Bool")
    eye = graph.node("FunctionNodeTransformPoint", (0, 0, 0), camera)
    sight = graph.node("FunctionNodeTransformDirection", (0, 0, -1), camera)
    ray = (graph.position() - eye).unit().unless(is_flat, sight)
    mean = normal(graph).on("FACE")
    spread = mean.dot(mean).math("MULTIPLY_ADD", -1, 1).math("SQRT")
    slot = graph.node("GeometryNodeInputMaterialIndex")
    near = if_chosen(
        type_inputs(graph),
        Silhouette=mean.dot(ray).math("ABSOLUTE") < spread.math("MULTIPLY_ADD", 1.5, 0.005),
        Crease=spread > graph.input("Spread"),
        Material=graph.node("GeometryNodeMeshFaceSetBoundaries", slot),
        Marked=marked(graph),
    )
    counts = graph.node("GeometryNodeInputMeshVertexNeighbors")
    near = ((counts - counts["Face Count"]).math("ABSOLUTE") > 0) * _OPEN + (near > 0)

    mesh = graph.store(graph.geometry, "POINT", sakuga_near=near)
    mesh = graph.keep(mesh, "FACE", graph.attribute("sakuga_near"))
    coat = graph.vector(graph.input("Number"), graph.input("Ink"))
    mesh = graph.store(mesh, "FACE", sakuga_coat=coat)
    return graph.finish(graph.store(mesh, "POINT", sakuga_thinner=graph.input("Thinner")))


def _welded_triangles(graph: GeometryGroup, mesh: Socket, by_a_seam: Socket) -> Socket:
    """Split as renderers do: from a quad's first corner, unless that would fold it over.

    Blender 4.5's Triangulate can crash when it leaves some faces alone and a new edge is there
    already. So each kind of face is split apart from the others, and the weld joins them again.
    """
    sides = graph.node("GeometryNodeInputMeshFaceNeighbors")
    mesh = graph.capture(mesh, "FACE", kind=(sides > 3.5) * (mesh_nodes.folds(graph) + 1))
    kind = mesh["kind"]
    box = graph.node("GeometryNodeBoundBox", mesh)
    size = (box["Max"] - box["Min"]).length()
    away = ((box["Min"] + box["Max"]) * 0.5).length()  # The camera is at the origin.
    distance = size.math("MAXIMUM", away / doubled_faces.NEAR) * WELD_DISTANCE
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
    return graph.node("GeometryNodeSetPosition", whole, Position=mesh["home"])


@shared("Sakuga Line Candidate Faces")
def narrowed(graph: GeometryGroup) -> NodeTree:
    """Welds and triangulates the band, and keeps the faces beside an edge with `sakuga_candidate`.

    Candidates are found from means over an edge's faces, which is cheaper than looking those up.
    """
    near = graph.attribute("sakuga_near")
    mesh = graph.store(graph.geometry, "FACE", sakuga_polygon=graph.index())
    mesh = _welded_triangles(graph, mesh, near.on("FACE") > 1.5)

    mean, types = normal(graph).on("FACE"), type_inputs(graph)
    number = graph.attribute("sakuga_coat", "FLOAT_VECTOR").xyz()[0]
    sides = facing(graph, graph.input("Flat", "Bool")).on("FACE")
    # A flipped face's normal opposes its neighbour's, which makes their edge a candidate too.
    cosine = graph.input("Cosine").math("MAXIMUM", 0)
    is_bent = mean.dot(mean) < cosine.math("MULTIPLY_ADD", 0.5, 0.501)
    candidate = is_bent + if_chosen(
        types,
        Silhouette=sides.math("ABSOLUTE") < 0.99,
        Boundary=graph.node("GeometryNodeInputMeshEdgeNeighbors") < 1.5,
        Material=graph.node("GeometryNodeMeshFaceSetBoundaries", number),
        Marked=marked(graph),
    )
    # An edge of the band's rim has lost a face, and only looks open.
    mesh = graph.store(mesh, "EDGE", sakuga_candidate=candidate * (near > 0))
    return graph.finish(graph.keep(mesh, "FACE", graph.attribute("sakuga_candidate")))
