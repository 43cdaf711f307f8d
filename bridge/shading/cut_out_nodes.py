"""Geometry Nodes that trace the outline of an alpha cut-out over a mesh, by marching triangles."""

from bpy.types import Image, NodeTree

from ..nodes import mesh_nodes
from ..nodes.builder import GeometryGroup, Socket, shared
from .surface_maps import REACH, SIDE, SurfaceMap

PLACE = "sakuga_map_place"
"""An attribute: the place on a surface map."""
LEVELS = 9
FINEST = 1.5
"""A face is not subdivided below this many texels."""


def place_on(graph: GeometryGroup, surface_map: SurfaceMap) -> Socket:
    return surface_map.place(graph.attribute(surface_map.uv_map, "FLOAT_VECTOR"))


def placed(graph: GeometryGroup, mesh: Socket, surface_map: SurfaceMap) -> Socket:
    return graph.store(mesh, "CORNER", **{PLACE: place_on(graph, surface_map)})


def _in_texels(graph: GeometryGroup, image: Image | Socket) -> tuple[Socket, Socket]:
    """How far inside the outline a `PLACE` is, and the reach of its face."""
    place = graph.attribute(PLACE, "FLOAT_VECTOR")
    alpha = graph.node("GeometryNodeImageTexture", image, place, extension="EXTEND")["Alpha"]
    return (alpha - 0.5) * (2 * REACH), mesh_nodes.reach(graph, place) * SIDE


def is_near_outline(graph: GeometryGroup, image: Image | Socket) -> Socket:
    """Whether the outline may cross a face that has `PLACE`."""
    distance, texels = _in_texels(graph, image)
    return distance.math("ABSOLUTE") < texels + 1


@shared("Sakuga Cut-Out")
def traced(graph: GeometryGroup) -> NodeTree:
    """Takes faces with `PLACE`. Gives what shows of them, and its `Outline` as loose edges.

    Faces near the outline are subdivided down to the `Tolerance`, a field of lengths.
    """
    image, tolerance = graph.input("Image", "Image"), graph.input("Tolerance")
    (distance, texels), is_near = _in_texels(graph, image), is_near_outline(graph, image)
    is_large = (texels > FINEST) * (mesh_nodes.reach(graph, graph.position()) > tolerance)

    def near_outline(mesh: Socket) -> tuple[Socket, Socket]:
        """The faces that the outline may cross, and those that are wholly inside it."""
        near = graph.keep(mesh, "FACE", is_near)
        return near, graph.keep(near["Inverted"], "FACE", distance > 0)

    def subdivide(near: Socket, fine: Socket, whole: Socket) -> tuple[Socket, ...]:
        large = graph.keep(near, "FACE", is_large)
        near, inside = near_outline(graph.node("GeometryNodeSubdivideMesh", large))
        return near, graph.join([fine, large["Inverted"]]), graph.join([whole, inside])

    near, whole = near_outline(graph.geometry)
    near = mesh_nodes.triangulated(graph, graph.node("GeometryNodeSplitEdges", near))
    left, fine, whole = graph.repeat(LEVELS, subdivide, near, graph.join([]), whole)
    fine = mesh_nodes.triangulated(graph, graph.join([left, fine]))
    share = (distance > 0).on("CORNER")
    fine = graph.keep(fine, "FACE", share > 0.1)
    crossed = graph.keep(fine, "FACE", share < 0.9)
    triangles = graph.node("GeometryNodeSplitEdges", crossed)

    # A corner that is alone on its side of the outline has a crossing on both its edges.
    here = graph.position()
    triangles = graph.capture(triangles, "POINT", distance=distance)
    own, crossings, counts = triangles["distance"], [], []
    for corner in (mesh_nodes.next_corner(graph, each) for each in (1, 2)):
        other = own.at("CORNER", corner)
        counts.append(((own > 0) - (other > 0)).math("ABSOLUTE"))
        crossings.append(here.mixed(here.at("CORNER", corner), own / (own - other)) * counts[-1])
    count = counts[0] + counts[1]
    crossing = (crossings[0] + crossings[1]) * count.math("POWER", -1)
    triangles = graph.capture(triangles, "CORNER", crossing=crossing, count=count)

    def slid(selection: Socket) -> Socket:
        return graph.node("GeometryNodeSetPosition", triangles, selection, triangles["crossing"])

    is_end = triangles["count"] < 1.5
    outline = graph.keep(slid(is_end), "POINT", is_end)
    return graph.finish(graph.join([whole, crossed["Inverted"], slid(~(own > 0))]), Outline=outline)
