"""The node groups that read the meshes of a line set, with their inks, widths and cut-outs."""

from math import pi, sin

from bpy.types import NodeTree

from ....bridge.data import freestyle_marks, head_attributes
from ....bridge.nodes import mesh_nodes
from ....bridge.nodes.builder import GeometryGroup, Socket
from ....bridge.shading import cut_out_nodes, outline_shells, outline_widths, surface_maps
from ....bridge.shading.surface_maps import SurfaceMap
from ....solvers.lines.line_style import LineStyle
from ....solvers.math.topology import WELD_DISTANCE
from ...cel import doubled_faces
from ..mesh_reader import MeshReader
from ..sets import LineSetPlan
from . import band, edge_table, edges, widths

OUTLINE_PIXELS = 4
"""The reach of the faces on which the outline of a cut-out is traced."""
_INPUTS = {"Camera": "Matrix", "Flat": "Bool", "Zoom": "Float", "Whole": "Bool"}
_NEEDED = dict.fromkeys((band.NEAR, widths.THINNER), ("POINT", "FLOAT"))
_NEEDED |= {edge_table.COAT: ("FACE", "FLOAT_VECTOR"), edge_table.VERTEX: ("CORNER", "INT")}
_ON_MAP = {cut_out_nodes.PLACE: ("CORNER", "FLOAT_VECTOR")}
_OUTLINE_INK = "sakuga_outline_ink"
_ON_OUTLINE = _ON_MAP | dict.fromkeys((widths.THINNER, _OUTLINE_INK), ("POINT", "FLOAT"))


def of_set(line_set: LineSetPlan, line_style: LineStyle) -> NodeTree:
    """Gives the edge table of the meshes' band, or of them `Whole`, in the `Camera`'s space.

    `Faces` are what it was made from, and `Distance` is that of its weld. `Vertices` has a point
    for each vertex, and `Outlines` are those of cut-outs. The `Checksum` changes with anything but
    a pose that would change the table.
    """
    graph, parts = GeometryGroup(".Sakuga Line Meshes"), line_set.parts
    given, read = graph.inputs(_INPUTS), []
    first = graph.number(0).floor()
    for part in parts:
        read.append(graph.call(_of_part(line_set, part, line_style), First=first, **given))
        first += read[-1]["Count"]
    to_camera = given["Camera"].inverse()
    vertices = graph.moved(graph.join(each["Vertices"] for each in reversed(read)), to_camera)
    box = graph.node("GeometryNodeBoundBox", vertices)
    away = ((box["Min"] + box["Max"]) * 0.5).length()
    size = (box["Max"] - box["Min"]).length().math("MAXIMUM", away / doubled_faces.NEAR)
    distance = size * WELD_DISTANCE

    faces = graph.moved(graph.join(read), to_camera)
    if any(slot_style.material < 0 for part in parts for slot_style in part.slot_styles):
        # Of doubled faces, welding keeps the first, which must not be a lining without lines.
        is_left_out = graph.attribute(edge_table.COAT, "FLOAT_VECTOR").xyz()[0] < 0
        faces = graph.node(
            "GeometryNodeSortElements", faces, Sort_Weight=is_left_out, domain="FACE"
        )
    faces = graph.store(faces, "FACE", **{edge_table.POLYGON: graph.index()})
    table = graph.call(
        edge_table.of_faces(),
        faces,
        Distance=distance,
        Has_Places=any(part.cut_outs for part in parts),
        **_types(line_style),
    )
    return graph.finish(
        widths.applied(graph, table) if any(part.widths for part in parts) else table,
        Faces=faces,
        Distance=distance,
        Vertices=vertices,
        Outlines=graph.join(each["Outlines"] for each in read),
        Checksum=sum((each["Checksum"] for each in read), graph.number(0)),
    )


def _types(line_style: LineStyle) -> dict[str, bool]:
    return {each: each.upper() in line_style.types for each in band.TYPES}


def _of_part(line_set: LineSetPlan, part: MeshReader, line_style: LineStyle) -> NodeTree:
    """Gives the mesh's band. Its vertices are numbered from the `First`."""
    graph, slot_styles = GeometryGroup(".Sakuga Line Mesh"), part.slot_styles
    given, first = graph.inputs(_INPUTS), graph.input("First", "Int")
    mesh, slot = _surface(graph, part), graph.node("GeometryNodeInputMaterialIndex")
    thinner = widths.thinner(graph, part, line_set.style["vertex_group"])
    ink, types = _ink(graph, part), _types(line_style)
    faces = graph.call(
        band.faces(),
        graph.store(mesh, "POINT", **{edge_table.VERTEX: graph.index() + first}),
        Spread=0.5 * sin(line_style.crease_angle / 2),
        **graph.passing(given, ["Camera", "Flat", "Whole"]),
        **{**types, "Material": types["Material"] and len(slot_styles) > 1},
    )
    coat = graph.vector(
        graph.pick(slot, [each.material for each in slot_styles]),
        ink + graph.pick(slot, line_set.ink_shifts(part)) if part.cut_outs else ink,
    )
    faces = graph.store(faces, "FACE", **{edge_table.COAT: coat})
    faces, needed = graph.store(faces, "POINT", **{widths.THINNER: thinner}), dict(_NEEDED)
    if any(each.widths for each in line_set.parts):
        faces, needed[widths.SHARES] = widths.stored(graph, faces, part), ("POINT", "FLOAT_VECTOR")
    if part.spares:
        needed[head_attributes.SPARED] = "POINT", "FLOAT"
    if types["Marked"]:
        needed |= dict.fromkeys((freestyle_marks.NATIVE, freestyle_marks.COPY), ("EDGE", "BOOLEAN"))
    maps = {number: surface_maps.cut_out(part.obj, number) for number in part.cut_outs}
    if maps:
        places = graph.vector()
        for number, own_map in maps.items():
            places = places.unless(
                mesh_nodes.has_slot(graph, number), cut_out_nodes.place_on(graph, own_map)
            )
        faces = graph.store(faces, "CORNER", **{cut_out_nodes.PLACE: places})
        needed |= _ON_MAP

    traced = filter(part.has_outline, maps) if types["Boundary"] or types["Silhouette"] else ()
    outlines = (
        _outline(
            graph,
            part,
            graph.keep(mesh, "FACE", mesh_nodes.has_slot(graph, number)),
            maps[number],
            given,
            {widths.THINNER: thinner, _OUTLINE_INK: ink.on("FACE")},
        )
        for number in traced
    )
    count = graph.node("GeometryNodeAttributeDomainSize", mesh)
    place = graph.sample(mesh, "POINT", graph.position(), graph.index())
    return graph.finish(
        mesh_nodes.with_only(graph, faces, needed),
        Count=count,
        Vertices=graph.node("GeometryNodePoints", count, place, 0),
        Outlines=graph.join(outlines),
        Checksum=_checksum(graph, mesh, part, thinner, first, types["Marked"]),
    )


def _outline(
    graph: GeometryGroup,
    part: MeshReader,
    faces: Socket,
    own_map: SurfaceMap,
    given: dict[str, Socket],
    at_vertices: dict[str, Socket],
) -> Socket:
    """The outline of a slot's faces, as drawn edges in the camera's space."""
    faces = cut_out_nodes.placed(graph, faces, own_map)
    faces = graph.keep(faces, "FACE", cut_out_nodes.is_near_outline(graph, own_map.image))
    faces = graph.store(faces, "POINT", **at_vertices)
    if part.widths:
        faces = widths.applied(graph, widths.stored(graph, faces, part))
    faces = graph.moved(mesh_nodes.with_only(graph, faces, _ON_OUTLINE), given["Camera"].inverse())
    faces = graph.store(faces, "POINT", **{edges.NORMAL: band.normal(graph).on("FACE")})
    pixel = graph.position().length().unless(given["Flat"], 1) / given["Zoom"]
    traced = graph.call(cut_out_nodes.traced(), faces, own_map.image, pixel * OUTLINE_PIXELS)
    line = graph.vector(0, graph.attribute(_OUTLINE_INK).math("ROUND"), edges.OF_CUT_OUT)
    return graph.store(traced["Outline"], "EDGE", **{edges.LINE: line})


def _checksum(
    graph: GeometryGroup, mesh: Socket, part: MeshReader, thinner: Socket, seed: Socket, marks: bool
) -> Socket:
    """Of the mesh's topology, and of the attributes that the edge table is made from."""
    groups = sorted({each.group for each in part.widths} - {""})
    weights = sum(map(graph.attribute, groups), thinner * pi)
    corner = graph.vector(z=graph.node("GeometryNodeVertexOfCorner"))
    if part.textured or part.cut_outs or any(each.mask for each in part.widths):
        corner += graph.attribute(outline_widths.uv_map(part.obj.data), "FLOAT_VECTOR")
    fields = {
        "POINT": graph.vector(weights, graph.attribute(head_attributes.SPARED)),
        "CORNER": corner,
        "FACE": graph.node("GeometryNodeInputMaterialIndex"),
    }
    if marks:
        fields["EDGE"] = band.marked(graph) * 1
    first, *others = (mesh_nodes.checksum(graph, mesh, *each, seed) for each in fields.items())
    return sum(others, first)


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
