"""The node group that reads one mesh of a line set, with its inks, widths and cut-outs."""

from bpy.types import NodeTree

from ....bridge.data import freestyle_marks, head_attributes
from ....bridge.nodes import mesh_nodes
from ....bridge.nodes.builder import GeometryGroup, Socket
from ....bridge.shading import cut_out_nodes, outline_shells, surface_maps
from ....solvers.lines.line_style import LineStyle
from ..mesh_reader import MeshReader
from ..sets import LineSetPlan
from . import candidate_faces, edges, widths

OUTLINE_PIXELS = 4
"""The reach of the faces on which the outline of a cut-out is traced."""
_INPUTS = {
    "Camera": "Matrix",
    "Flat": "Bool",
    "Spread": "Float",
    "Light": "Vector",
    "Lamp": "Float",
}
_NEEDED = dict.fromkeys(("sakuga_near", "sakuga_thinner"), ("POINT", "FLOAT"))
_NEEDED["sakuga_coat"] = "FACE", "FLOAT_VECTOR"
_ON_MAP = {cut_out_nodes.PLACE: ("CORNER", "FLOAT_VECTOR")}
_ON_OUTLINE = _ON_MAP | dict.fromkeys(("sakuga_thinner", "sakuga_outline_ink"), ("POINT", "FLOAT"))


def of_part(line_set: LineSetPlan, part: MeshReader, line_style: LineStyle) -> NodeTree:
    """Gives the mesh's band, and the `Outlines` of its cut-outs as edges in the camera's space."""
    graph, slot_styles = GeometryGroup(".Sakuga Line Mesh"), part.slot_styles
    given, zoom = graph.inputs(_INPUTS), graph.input("Zoom")
    mesh, slot = _surface(graph, part), graph.node("GeometryNodeInputMaterialIndex")
    group = line_set.style["vertex_group"]
    thinner = graph.call(
        candidate_faces.thinner(),
        Group=group if group in part.obj.vertex_groups else "",
        Spares=part.spares,
        Pressure=line_style.pressure,
        **graph.passing(given, ["Light", "Lamp"]),
    )
    ink = _ink(graph, part)
    types = {each: each.upper() in line_style.types for each in candidate_faces.TYPES}
    band = graph.call(
        candidate_faces.band(),
        mesh,
        Number=graph.pick(slot, [each.material for each in slot_styles]),
        Ink=ink + graph.pick(slot, line_set.ink_shifts(part)) if part.cut_outs else ink,
        Thinner=thinner,
        **graph.passing(given, ["Camera", "Flat", "Spread"]),
        **{**types, "Material": types["Material"] and len(slot_styles) > 1},
    )
    needed = dict(_NEEDED)
    if any(each.widths for each in line_set.parts):
        band, needed[widths.SHARES] = widths.stored(graph, band, part), ("POINT", "FLOAT_VECTOR")
    if part.spares:
        needed[head_attributes.SPARED] = "POINT", "FLOAT"
    if "MARKED" in line_style.types:
        needed |= dict.fromkeys((freestyle_marks.NATIVE, freestyle_marks.COPY), ("EDGE", "BOOLEAN"))
    if not part.cut_outs:
        return graph.finish(mesh_nodes.with_only(graph, band, needed))

    pixel = graph.position().length().unless(given["Flat"], 1) / zoom
    outlines, places = [], graph.vector()
    for number in part.cut_outs:
        own_map = surface_maps.cut_out(part.obj, number)
        places = places.unless(
            mesh_nodes.has_slot(graph, number), cut_out_nodes.place_on(graph, own_map)
        )
        if line_style.types & {"BOUNDARY", "SILHOUETTE"}:
            faces = cut_out_nodes.placed(
                graph, graph.keep(mesh, "FACE", mesh_nodes.has_slot(graph, number)), own_map
            )
            faces = graph.store(
                faces, "POINT", sakuga_thinner=thinner, sakuga_outline_ink=ink.on("FACE")
            )
            if part.widths:
                faces = widths.applied(graph, widths.stored(graph, faces, part))
            faces = graph.moved(
                mesh_nodes.with_only(graph, faces, _ON_OUTLINE), given["Camera"].inverse()
            )
            traced = graph.call(
                cut_out_nodes.traced(), faces, own_map.image, pixel * OUTLINE_PIXELS
            )
            outlines.append(traced["Outline"])
    line = graph.vector(0, graph.attribute("sakuga_outline_ink").math("ROUND"), edges.OF_CUT_OUT)
    band = graph.store(band, "CORNER", **{cut_out_nodes.PLACE: places})
    band = mesh_nodes.with_only(graph, band, needed | _ON_MAP)
    return graph.finish(band, Outlines=graph.store(graph.join(outlines), "EDGE", sakuga_line=line))


def _surface(graph: GeometryGroup, part: MeshReader) -> Socket:
    """Without other add-ons' outlines: MToon's are instances, and MMD's have slots of their own."""
    mesh = graph.node("GeometryNodeSeparateComponents", graph.geometry_of(part.obj, "RELATIVE"))
    mesh = mesh.unless(graph.driven("hide_render", part.obj), graph.join([]))
    own = [not outline_shells.is_shell_material(slot.material) for slot in part.obj.material_slots]
    if all(own):
        return mesh
    return graph.keep(mesh, "FACE", graph.pick(graph.node("GeometryNodeInputMaterialIndex"), own))


def _ink(graph: GeometryGroup, part: MeshReader) -> Socket:
    """A face's number in the palette, or -1."""
    numbers = [each.ink if each.material >= 0 else -1 for each in part.slot_styles]
    ink = graph.pick(graph.node("GeometryNodeInputMaterialIndex"), numbers)
    for slot, slot_inks in part.textured.items():
        own_map = surface_maps.of_numbers(part.obj, slot, slot_inks.numbers_for)
        place = cut_out_nodes.place_on(graph, own_map)
        texel = graph.node(
            "GeometryNodeImageTexture",
            own_map.image,
            place,
            interpolation="Closest",
            extension="EXTEND",
        )
        number = graph.node("FunctionNodeSeparateColor", texel) * 255
        ink = ink.unless(mesh_nodes.has_slot(graph, slot), number.math("ROUND"))
    return ink
