"""The node group that narrows a mesh to the faces beside which a line may lie."""

from bpy.types import NodeTree

from ....bridge.data import freestyle_marks
from ....bridge.nodes.builder import GeometryGroup, Socket, shared

TYPES = ("Silhouette", "Boundary", "Crease", "Material", "Marked")
NEAR = "sakuga_near"
"""An attribute that is above 0 at the vertices that a line may pass."""
_OPEN = 1000
"""What `NEAR` has at an open vertex: enough to show in the mean over any face."""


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


def is_by_an_opening(graph: GeometryGroup) -> Socket:
    """Whether a vertex shares a face with an open one, and so may be on a seam."""
    return graph.attribute(NEAR).on("FACE") > 1.5


@shared("Sakuga Line Face Band")
def faces(graph: GeometryGroup) -> NodeTree:
    """Keeps the faces around vertices that a line may pass, judged by how their normals spread.

    With `Whole`, a line may pass any vertex.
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
    is_open = (counts - counts["Face Count"]).math("ABSOLUTE") > 0
    near = is_open * _OPEN + (near > 0).unless(graph.input("Whole", "Bool"), 1)
    mesh = graph.store(graph.geometry, "POINT", **{NEAR: near})
    return graph.finish(graph.keep(mesh, "FACE", graph.attribute(NEAR)))
