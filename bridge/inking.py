"""The node group of live lines. It draws what `solvers.toon` does with its extras off.

It keeps no state, so no edit of a mesh can outdate it. One cheap pass finds the band of faces where
a line may lie, and only that band is welded, triangulated and examined.
"""

from collections.abc import Sequence
from math import cos, pi, sin

from bpy.types import Material, NodeTree

from ..solvers.toon.edges import CREASE_MARGIN, EDGE_ON
from ..solvers.toon.pen import CAP_ANGLES, LIFT_ASTRIDE, LIFT_OUTSIDE, Pen
from ..solvers.topology import WELD_DISTANCE
from . import marks
from .figures import Part
from .nodes import GeometryGroup, Socket

RUNGS = 2 * (len(CAP_ANGLES) + 1)


def build(
    name: str, parts: Sequence[Part], pen: Pen, vertex_group: str, inks: Sequence[Material]
) -> NodeTree:
    graph = GeometryGroup(name)
    lens = _Lens(graph)
    band = graph.join(_band(graph, lens, part, pen, vertex_group) for part in parts)
    band = graph.node("GeometryNodeTransform", band, mode="MATRIX", Transform=lens.to_camera)
    edges = _edges(graph, lens, _welded(graph, band), pen)
    ribbons = _ribbons(graph, lens, edges, pen, inks)
    return graph.finish(
        graph.node("GeometryNodeTransform", ribbons, mode="MATRIX", Transform=lens.to_object)
    )


class _Lens:
    """The active camera, as `View` describes one."""

    def __init__(self, graph: GeometryGroup) -> None:
        active = graph.node("GeometryNodeInputActiveCamera")
        place = graph.node("GeometryNodeObjectInfo", active, transform_space="RELATIVE")
        self.eye = place["Location"]
        self.sight = graph.node("FunctionNodeRotateVector", (0, 0, -1), place["Rotation"])
        self.to_object = graph.node("FunctionNodeCombineTransform", self.eye, place["Rotation"])
        self.to_camera = graph.node("FunctionNodeInvertMatrix", self.to_object)

        projection = graph.node("GeometryNodeCameraInfo", active)
        self.near, self.is_flat = projection["Clip Start"], projection["Is Orthographic"]
        zoom = graph.node("FunctionNodeSeparateMatrix", projection)
        self._pixels = zoom * graph.driven("render.resolution_x") * 0.5  # No node reads it.

    def pixel_size(self, z: Socket) -> Socket:
        return (z * -1).unless(self.is_flat, 1) / self._pixels


def _marked(graph: GeometryGroup) -> Socket:
    return graph.attribute(marks.NATIVE, "BOOLEAN") | graph.attribute(marks.COPY, "BOOLEAN")


def _normal(graph: GeometryGroup) -> Socket:
    return graph.node("GeometryNodeInputNormal")["True Normal"]


def _band(graph: GeometryGroup, lens: _Lens, part: Part, pen: Pen, vertex_group: str) -> Socket:
    """The part's faces round the vertices that a line may pass, with what its slots mean."""
    mean = _normal(graph).on("FACE")
    spread = mean.dot(mean).math("MULTIPLY_ADD", -1, 1).math("SQRT")
    counts = graph.node("GeometryNodeInputMeshVertexNeighbors")
    is_open = (counts - counts["Face Count"]).math("ABSOLUTE") > 0
    near = is_open
    if "SILHOUETTE" in pen.types:
        ray = (graph.position() - lens.eye).unit().unless(lens.is_flat, lens.sight)
        near |= mean.dot(ray).math("ABSOLUTE") < spread.math("MULTIPLY_ADD", 2.5, 0.01)
    if "CREASE" in pen.types:
        near |= spread > 0.5 * sin(pen.crease_angle / 2)
    slot = graph.node("GeometryNodeInputMaterialIndex")
    if "MATERIAL" in pen.types and len(part.coats) > 1:
        near |= graph.node("GeometryNodeMeshFaceSetBoundaries", slot)
    if "MARKED" in pen.types:
        near |= _marked(graph)

    mesh = graph.geometry_of(part.obj, "RELATIVE")
    mesh = mesh.unless(graph.driven("hide_render", part.obj), graph.geometry)
    mesh = graph.store(mesh, "POINT", sakuga_near=(near > 0) + is_open * 1000)
    band = graph.node(
        "GeometryNodeSeparateGeometry", mesh, graph.attribute("sakuga_near"), domain="FACE"
    )

    materials = [coat.material for coat in part.coats]
    inks = [coat.ink if coat.material >= 0 else -1 for coat in part.coats]
    band = graph.store(
        band, "FACE", sakuga_material=graph.pick(slot, materials), sakuga_ink=graph.pick(slot, inks)
    )
    painted = vertex_group in part.obj.vertex_groups
    thinner = graph.attribute(vertex_group).math("MULTIPLY_ADD", -1, 1) if painted else None
    return graph.store(band, "POINT", sakuga_thinner=thinner) if thinner else band


def _welded(graph: GeometryGroup, band: Socket) -> Socket:
    """With its seams closed, and in the triangles that a renderer makes."""
    box = graph.node("GeometryNodeBoundBox", band)
    by_a_seam = graph.attribute("sakuga_near").on("FACE") > 1.5
    distance = (box["Max"] - box["Min"]).length() * WELD_DISTANCE
    band = graph.node("GeometryNodeMergeByDistance", band, by_a_seam, Distance=distance)
    band = graph.store(band, "FACE", sakuga_polygon=graph.index())
    return graph.node("GeometryNodeTriangulate", band, quad_method="FIXED")


def _edges(graph: GeometryGroup, lens: _Lens, band: Socket, pen: Pen) -> Socket:
    """The edges of the pen's types. `sakuga_side` is 1 or -1 for a silhouette, by its direction."""
    first = graph.node("GeometryNodeCornersOfEdge")
    corners = first, graph.node("GeometryNodeCornersOfEdge", Sort_Index=-1)
    faces = [graph.node("GeometryNodeFaceOfCorner", corner) for corner in corners]

    def both(field: Socket) -> tuple[Socket, Socket]:
        return field.at("FACE", faces[0]), field.at("FACE", faces[1])

    def differ(a: Socket, b: Socket) -> Socket:
        return (a - b).math("ABSOLUTE") > 0

    # Each face's direction along the edge: 1 if it starts at the edge's first vertex.
    ends = graph.node("GeometryNodeInputMeshEdgeVertices")
    starts = (graph.node("GeometryNodeVertexOfCorner", corner) for corner in corners)
    ways = [differ(start, ends).math("MULTIPLY_ADD", -2, 1) for start in starts]
    areas, middles = both(graph.node("GeometryNodeInputMeshFaceArea")), both(graph.position())
    is_hinge = (areas[0].math("MINIMUM", areas[1]) > 0) & ((middles[0] - middles[1]).length() > 0)

    ray = graph.position().unless(lens.is_flat, (0, 0, -1))
    facing, margin = _normal(graph).dot(ray), ray.xyz()[2] * -EDGE_ON
    signs = both((facing > margin) - (facing < margin * -1))
    side = (signs[0] * ways[0] + signs[1] * ways[1]).math("SIGN") * is_hinge
    side *= "SILHOUETTE" in pen.types

    normals, materials = both(_normal(graph)), both(graph.attribute("sakuga_material"))
    least = cos(min(pen.crease_angle + CREASE_MARGIN, pi))
    sharp = normals[0].dot(normals[1]) * ways[0] * ways[1] > -least
    tests = {
        "BOUNDARY": first["Total"] < 1.5,
        "CREASE": sharp & is_hinge & differ(*both(graph.attribute("sakuga_polygon", "INT"))),
        "MATERIAL": differ(*materials) & (materials[0].math("MINIMUM", materials[1]) > -1),
        "MARKED": _marked(graph),
    }
    drawn = side.math("ABSOLUTE")
    for test in (test for kind, test in tests.items() if kind in pen.types):
        drawn |= test

    inks = both(graph.attribute("sakuga_ink"))
    ink = inks[0].math("MAXIMUM", inks[1])
    depths = [ends[f"Position {number}"].xyz()[2] for number in (1, 2)]
    in_front = depths[0].math("MINIMUM", depths[1]) < lens.near * -1.01
    # An edge of the band's rim has lost a face, and only looks open.
    drawn = drawn & graph.attribute("sakuga_near") & (ink > -1) & in_front
    band = graph.store(band, "EDGE", sakuga_line=graph.vector(side, ink, drawn))
    drawn = graph.attribute("sakuga_line", "FLOAT_VECTOR").xyz()[2]
    return graph.node("GeometryNodeSeparateGeometry", band, drawn, domain="EDGE")


def _ribbons(
    graph: GeometryGroup, lens: _Lens, edges: Socket, pen: Pen, inks: Sequence[Material]
) -> Socket:
    """A round-ended strip for each edge, laid out in the picture."""
    side, ink, _ = graph.attribute("sakuga_line", "FLOAT_VECTOR").xyz()
    outer = side.math("ABSOLUTE").math("MULTIPLY_ADD", 0.5, 0.5)
    lift = side.math("ABSOLUTE").math("MULTIPLY_ADD", LIFT_OUTSIDE - LIFT_ASTRIDE, LIFT_ASTRIDE)
    vertices = graph.node("GeometryNodeInputMeshEdgeVertices")
    pixels, shapes = zip(
        *(_end(graph, lens, vertices, end, pen, lift) for end in (0, 1)), strict=True
    )

    span = pixels[1] - pixels[0]
    island = graph.node("GeometryNodeInputMeshIsland").at("POINT", vertices)
    line = graph.node("GeometryNodeAccumulateField", span.length(), island, domain="EDGE")["Total"]
    is_kept = (line > shapes[0].xyz()[0] * pen.specks) & (span.length() > 0)

    strip = graph.node("GeometryNodeMeshGrid", RUNGS - 1, 1, RUNGS, 2)
    strip = graph.store(strip, "POINT", sakuga_rung=graph.position())
    count = graph.node("GeometryNodeAttributeDomainSize", edges)["Edge Count"]
    edge = graph.index() / (2 * RUNGS)
    strips = graph.node(
        "GeometryNodeInstanceOnPoints", graph.node("GeometryNodePoints", count), Instance=strip
    )
    strips = graph.node("GeometryNodeRealizeInstances", strips)

    def own(field: Socket) -> Socket:
        return graph.sample(edges, "EDGE", field, edge)

    x, y, _ = graph.attribute("sakuga_rung", "FLOAT_VECTOR").xyz()
    angle = (x.math("ABSOLUTE") - 0.5) * float(CAP_ANGLES[0])
    at_end = x > 0
    width, pixel_size, z = own(shapes[0]).unless(at_end, own(shapes[1])).xyz()
    onward = span.unit() * is_kept
    left = onward.cross((0, 0, -1)) * (side < 0).math("MULTIPLY_ADD", -2, 1)
    offset = own(onward * outer) * (angle.math("SINE") * x.math("SIGN"))
    offset += own(left) * ((own(outer) + y - 0.5) * angle.math("COSINE"))
    place = (own(pixels[0]).unless(at_end, own(pixels[1])) + offset * width) * pixel_size
    strips = graph.node("GeometryNodeSetPosition", strips, Position=place + graph.vector(z=z))

    ink = graph.sample(edges, "EDGE", ink, graph.index() / (RUNGS - 1))
    for number, material in enumerate(inks):
        chosen = ink > number - 0.5 if number else True
        strips = graph.node("GeometryNodeSetMaterial", strips, chosen, material)
    return graph.node("GeometryNodeRemoveAttribute", strips, Name="sakuga_rung")


def _end(
    graph: GeometryGroup, lens: _Lens, vertices: Socket, end: int, pen: Pen, lift: Socket
) -> tuple[Socket, Socket]:
    """An edge's end: its pixel; and the ink's width, the size of a pixel and the z of the ink."""
    place, other = vertices[2 + end], vertices[3 - end]
    behind = (place.xyz()[2] + lens.near * 1.01).math("MAXIMUM", 0)
    back = other - place
    x, y, z = (place + back * (behind / back.xyz()[2].math("ABSOLUTE"))).xyz()
    size = lens.pixel_size(z)

    width = (z * (-1 / pen.full_width_distance)).math("MAXIMUM", 1).math("POWER", -pen.thinning)
    width = width * pen.width if pen.in_pixels else width * pen.width / size
    z = (z + lift * width * size).math("MINIMUM", lens.near * -1.005)
    width -= width * graph.attribute("sakuga_thinner").at("POINT", vertices[end])
    return graph.vector(x / size, y / size), graph.vector(width, lens.pixel_size(z), z)
