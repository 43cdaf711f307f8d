"""The node groups of live lines. They draw what `solvers.lines` does, without its stroke shaping.

An edge table has what depends on neither the pose nor the camera, and each frame finds its drawn
edges in that. Line sets share the groups that do the work, since Blender takes most of a second to
build them.
"""

from collections.abc import Mapping
from math import cos, pi

import numpy as np
from bpy.types import Material, NodeTree

from ....bridge.nodes import camera_nodes
from ....bridge.nodes.builder import GeometryGroup, Socket
from ....solvers.lines.edges import CREASE_MARGIN
from ....solvers.lines.line_style import CAP_ANGLES, LineStyle
from .. import inks
from ..sets import LineSetPlan
from . import edges, meshes, placement, ribbons, stored_table, widths

FINE = 3
"""Up to this width in pixels, a pointed cap looks the same as a round one, and is quicker."""


def build(
    name: str, line_set: LineSetPlan, line_style: LineStyle, materials: Mapping[int, Material]
) -> NodeTree:
    """`materials` are the inks by the numbers of `LineSetPlan.inks`."""
    graph, parts = GeometryGroup(name), line_set.parts
    camera = camera_nodes.active(graph)
    own = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    shown_at = placement.of_input(graph)
    # From the world to the space in which the meshes are read, as an instance shows them.
    to_meshes = (shown_at @ own).inverse()
    eye, is_flat = to_meshes @ camera, camera["Flat"]
    read = graph.call(
        meshes.of_set(line_set, line_style), Camera=eye, Flat=is_flat, Zoom=camera["Zoom"]
    )
    crease = cos(min(line_style.crease_angle + CREASE_MARGIN, pi))
    table = stored_table.in_place_of(graph, read, f"{line_set.sources[0].name} Edge Table")
    lines = graph.call(edges.drawn(), table, is_flat, crease, read["Distance"])
    has_places = any(part.cut_outs for part in parts)
    if has_places:
        lines = graph.join([lines, read["Outlines"]])
    if line_style.pressure:
        # A mirror turns the normals inward.
        handedness = graph.node("FunctionNodeMatrixDeterminant", eye).math("SIGN")
        toward = _toward_light(graph, line_set, camera)
        lines = widths.in_light(graph, lines, toward, handedness * line_style.pressure)

    drawn = graph.call(
        ribbons.along(),
        lines,
        Flat=is_flat,
        Near=camera["Near"],
        Zoom=camera["Zoom"],
        Width=line_style.width,
        In_Pixels=line_style.in_pixels,
        Thinning=line_style.thinning,
        Distance=line_style.full_width_distance,
        Size=shown_at.turn((0, 0, line_style.figure_size)).length(),
        Shrinks=line_style.shrinks,
        Pressure=line_style.pressure,
        Specks=line_style.specks,
        Spares=line_set.style["spares_features"],
        Caps=1
        if line_style.pressure and line_style.in_pixels and line_style.width <= FINE
        else len(CAP_ANGLES),
        Taper=line_style.taper,
        Material=materials[0],
        Has_Places=has_places,
    )
    # Setting a material on no faces only lists it, and is far quicker than selecting them.
    for material in list(materials.values())[1:]:
        drawn = graph.node("GeometryNodeSetMaterial", drawn, False, material)
    if len(materials) > 1:
        ink = graph.attribute(ribbons.INK)
        if has_places:
            ink = graph.pick(
                ink, np.searchsorted(list(materials), range(max(materials) + 1)).tolist()
            )
        first = graph.node("GeometryNodeInputMaterialIndex")
        drawn = graph.node("GeometryNodeSetMaterialIndex", drawn, True, first + ink.math("ROUND"))
    in_viewport = graph.store(drawn, "POINT", **{inks.EYE: camera @ graph.vector()})
    drawn = drawn.unless(graph.node("GeometryNodeIsViewport"), in_viewport)
    return graph.finish(graph.moved(drawn, own.inverse() @ camera))


def _toward_light(graph: GeometryGroup, line_set: LineSetPlan, camera: Socket) -> Socket:
    """A field in the camera's space."""
    source = line_set.light
    if source.follows_camera:
        return graph.vector(*source.direction)
    if not source.obj:
        return camera.inverse().turn(source.direction)
    matrix = camera.inverse() @ graph.node("GeometryNodeObjectInfo", source.obj)["Transform"]
    return matrix @ graph.vector() - graph.position() if source.is_lamp else matrix.turn((0, 0, 1))
