"""The node groups of live lines. They draw what `solvers.lines` does, without its stroke shaping.

They keep no state, so no edit of a mesh can outdate them. Cheap passes narrow each mesh to a band
of faces where lines may lie, and only that is welded, triangulated and examined. Line sets share
the groups that do the work, since Blender takes most of a second to build them.
"""

from collections.abc import Sequence
from math import cos, pi, sin

from bpy.types import Material, NodeTree

from ....bridge.nodes.builder import GeometryGroup, Socket
from ....bridge.shading import outline_shells
from ....solvers.lines.edges import CREASE_MARGIN
from ....solvers.lines.line_style import LineStyle
from ..mesh_reader import MeshReader
from . import candidate_faces, edges, ribbons, widths


def _surface_of(graph: GeometryGroup, part: MeshReader) -> Socket:
    """Without other add-ons' outlines: MToon's are instances, and MMD's have slots of their own."""
    mesh = graph.node("GeometryNodeSeparateComponents", graph.geometry_of(part.obj, "RELATIVE"))
    own = [not outline_shells.is_shell_material(slot.material) for slot in part.obj.material_slots]
    if all(own):
        return mesh
    return graph.keep(mesh, "FACE", graph.pick(graph.node("GeometryNodeInputMaterialIndex"), own))


def build(
    name: str,
    parts: Sequence[MeshReader],
    line_style: LineStyle,
    vertex_group: str,
    inks: Sequence[Material],
) -> NodeTree:
    graph = GeometryGroup(name)
    active = graph.node("GeometryNodeInputActiveCamera")
    place = graph.node("GeometryNodeObjectInfo", active, transform_space="RELATIVE")
    # As in a render, a camera's scale does not count, but a mirror or a shear does.
    axes = ((1, 0, 0), (0, 1, 0), (0, 0, 1))
    sizes = (
        graph.node("FunctionNodeTransformDirection", axis, place["Transform"]).length()
        for axis in axes
    )
    scale = graph.node(
        "FunctionNodeCombineTransform",
        Scale=graph.vector(*(size.math("POWER", -1) for size in sizes)),
    )
    to_object = graph.node("FunctionNodeMatrixMultiply", place["Transform"], scale)
    lens = graph.node("GeometryNodeCameraInfo", active)
    is_flat, near = lens["Is Orthographic"], lens["Clip Start"]
    types = {each: each.upper() in line_style.types for each in candidate_faces.TYPES}
    has_widths = any(part.widths for part in parts)

    def band_of(part: MeshReader) -> Socket:
        slot, slot_styles = graph.node("GeometryNodeInputMaterialIndex"), part.slot_styles
        band = graph.call(
            candidate_faces.band(),
            _surface_of(graph, part),
            Camera=to_object,
            Flat=is_flat,
            Hidden=graph.driven("hide_render", part.obj),
            Spread=0.5 * sin(line_style.crease_angle / 2),
            Number=graph.pick(slot, [slot_style.material for slot_style in slot_styles]),
            Ink=graph.pick(
                slot,
                [slot_style.ink if slot_style.material >= 0 else -1 for slot_style in slot_styles],
            ),
            Group=vertex_group if vertex_group in part.obj.vertex_groups else "",
            **{**types, "Material": types["Material"] and len(slot_styles) > 1},
        )
        return widths.stored(graph, band, part) if has_widths else band

    def moved(geometry: Socket, matrix: Socket) -> Socket:
        return graph.node("GeometryNodeTransform", geometry, mode="MATRIX", Transform=matrix)

    band = moved(graph.join(map(band_of, parts)), graph.node("FunctionNodeInvertMatrix", to_object))
    if any(slot_style.material < 0 for part in parts for slot_style in part.slot_styles):
        # Of doubled faces, welding keeps the first, which must not be a lining without lines.
        is_left_out = graph.attribute("sakuga_coat", "FLOAT_VECTOR").xyz()[0] < 0
        band = graph.node("GeometryNodeSortElements", band, Sort_Weight=is_left_out, domain="FACE")
    crease = cos(min(line_style.crease_angle + CREASE_MARGIN, pi))
    for group in (candidate_faces.narrowed(), edges.classified()):
        band = graph.call(group, band, Flat=is_flat, Cosine=crease, **types)
    band = widths.applied(graph, band) if has_widths else band

    # No node reads the resolution.
    zoom = graph.node("FunctionNodeSeparateMatrix", lens) * graph.driven("render.resolution_x")
    drawn = graph.call(
        ribbons.along(),
        band,
        Flat=is_flat,
        Near=near,
        Zoom=zoom * 0.5,
        Width=line_style.width,
        In_Pixels=line_style.in_pixels,
        Thinning=line_style.thinning,
        Distance=line_style.full_width_distance,
        Specks=line_style.specks,
        Material=inks[0],
    )
    ink = drawn["Ink"]
    for number, material in enumerate(inks[1:]):
        drawn = graph.node("GeometryNodeSetMaterial", drawn, ink > number + 0.5, material)
    return graph.finish(moved(drawn, to_object))
