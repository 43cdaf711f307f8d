"""The node groups of live lines. They draw what `solvers.lines` does, without its stroke shaping.

They keep no state, so no edit of a mesh can outdate them. Cheap passes narrow each mesh to a band
of faces where lines may lie, and only that is welded, triangulated and examined. Line sets share
the groups that do the work, since Blender takes most of a second to build them.
"""

from collections.abc import Mapping
from math import cos, pi, sin

import numpy as np
from bpy.types import Material, NodeTree

from ....bridge.nodes import camera_nodes
from ....bridge.nodes.builder import GeometryGroup, Socket
from ....solvers.lines.edges import CREASE_MARGIN
from ....solvers.lines.line_style import CAP_ANGLES, LineStyle
from .. import inks
from ..sets import LineSetPlan
from . import candidate_faces, edges, meshes, ribbons, widths

FINE = 3
"""Up to this width in pixels, a pointed cap looks the same as a round one, and is quicker."""
INSTANCE, OFFSET = "Instance", "Instance Offset"
"""The inputs with which the lines are drawn for where a collection instance shows the meshes."""


def build(
    name: str, line_set: LineSetPlan, line_style: LineStyle, materials: Mapping[int, Material]
) -> NodeTree:
    """`materials` are the inks by the numbers of `LineSetPlan.inks`."""
    graph, parts = GeometryGroup(name), line_set.parts
    camera = camera_nodes.active(graph)
    own = graph.node("GeometryNodeObjectInfo", graph.node("GeometryNodeSelfObject"))["Transform"]
    instance = graph.node("GeometryNodeObjectInfo", graph.input(INSTANCE, "Object"))
    shift = graph.node("FunctionNodeCombineTransform", graph.input(OFFSET, "Vector") * -1)
    # From the world to the space in which the meshes are read, as the instance shows them.
    to_meshes = (instance["Transform"] @ shift @ own).inverse()
    eye, is_flat = to_meshes @ camera, camera["Flat"]
    types = {each: each.upper() in line_style.types for each in candidate_faces.TYPES}
    sockets = {"Camera": eye, "Flat": is_flat, "Spread": 0.5 * sin(line_style.crease_angle / 2)}
    sockets |= _light(graph, line_set, camera, to_meshes)
    read = [
        graph.call(meshes.of_part(line_set, part, line_style), Zoom=camera["Zoom"], **sockets)
        for part in parts
    ]

    band = graph.moved(graph.join(read), eye.inverse())
    if any(slot_style.material < 0 for part in parts for slot_style in part.slot_styles):
        # Of doubled faces, welding keeps the first, which must not be a lining without lines.
        is_left_out = graph.attribute("sakuga_coat", "FLOAT_VECTOR").xyz()[0] < 0
        band = graph.node("GeometryNodeSortElements", band, Sort_Weight=is_left_out, domain="FACE")
    crease = cos(min(line_style.crease_angle + CREASE_MARGIN, pi))
    has_places = any(part.cut_outs for part in parts)
    band = graph.call(candidate_faces.narrowed(), band, Flat=is_flat, Cosine=crease, **types)
    band = graph.call(
        edges.classified(), band, Flat=is_flat, Cosine=crease, Has_Places=has_places, **types
    )
    band = widths.applied(graph, band) if any(part.widths for part in parts) else band
    if has_places:
        outlines = (
            each["Outlines"] for each, part in zip(read, parts, strict=True) if part.cut_outs
        )
        band = graph.join([band, *outlines])

    drawn = graph.call(
        ribbons.along(),
        band,
        Flat=is_flat,
        Near=camera["Near"],
        Zoom=camera["Zoom"],
        Width=line_style.width,
        In_Pixels=line_style.in_pixels,
        Thinning=line_style.thinning,
        Distance=line_style.full_width_distance,
        Size=instance["Transform"].turn((0, 0, line_style.figure_size)).length(),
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


def _light(
    graph: GeometryGroup, line_set: LineSetPlan, camera: Socket, to_meshes: Socket
) -> dict[str, Socket | float]:
    source = line_set.light
    if source.obj:
        matrix = to_meshes @ graph.node("GeometryNodeObjectInfo", source.obj)["Transform"]
        vector = matrix @ graph.vector() if source.is_lamp else matrix.turn((0, 0, 1))
    else:
        vector = (to_meshes @ camera if source.follows_camera else to_meshes).turn(source.direction)
    return {"Light": vector, "Lamp": float(source.is_lamp)}
