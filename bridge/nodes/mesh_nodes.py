"""Geometry Nodes for what several features do to a mesh."""

from collections.abc import Mapping
from typing import Any

from bpy.types import NodeTree

from .builder import GeometryGroup, Socket, shared

CHECKSUM_ERROR = 1e-3
"""Checksums that are nearer than this are the same. A change moves one by about 1."""


def folds(graph: GeometryGroup) -> Socket:
    """Whether a quad would fold over if it were split from its first corner."""
    corners = (graph.node("GeometryNodeCornersOfFace", Sort_Index=each) for each in range(4))
    a, b, c, d = (
        graph.position().at("POINT", graph.node("GeometryNodeVertexOfCorner", each))
        for each in corners
    )
    diagonal = c - a
    return (b - a).cross(diagonal).dot((d - a).cross(diagonal)) > 0


def triangulated(graph: GeometryGroup, mesh: Socket) -> Socket:
    """Split as renderers do: from a quad's first corner, unless that would fold it over."""
    return graph.call(_triangles(), mesh)


@shared("Sakuga Triangles")
def _triangles(graph: GeometryGroup) -> NodeTree:
    """Blender 4.5's Triangulate can crash when it leaves faces alone, so each kind is taken out."""
    sides = graph.node("GeometryNodeInputMeshFaceNeighbors")
    triangles = graph.keep(graph.geometry, "FACE", sides < 3.5)
    folded = graph.keep(triangles["Inverted"], "FACE", folds(graph))
    split = (
        graph.node("GeometryNodeTriangulate", faces, quad_method=method)
        for faces, method in ((folded["Inverted"], "FIXED"), (folded, "FIXED_ALTERNATE"))
    )
    return graph.finish(graph.join([triangles, *split]))


def with_free_normals(graph: GeometryGroup, mesh: Socket, normal: Socket | None = None) -> Socket:
    """With normals, by default its own, stored on the corners, where deleting faces keeps them."""
    if normal is None:
        normal = graph.node("GeometryNodeInputNormal")
    return graph.node("GeometryNodeSetMeshNormal", mesh, normal, mode="FREE", domain="CORNER")


def without_vertex_groups(graph: GeometryGroup, mesh: Socket, obj: Any) -> Socket:
    """They slow down every change of topology. A wildcard removes many at once."""
    kept = [*obj.data.attributes.keys(), "cel_", "sakuga_", "custom_normal"]
    starts = set()
    for name in obj.vertex_groups.keys():
        heads = (name[:end] for end in range(1, len(name) + 1))
        free = (
            each
            for each in heads
            if not any(other.startswith(each) or each.startswith(other) for other in kept)
        )
        starts.add(next(free, "*"))
    for start in sorted(each for each in starts if "*" not in each):
        mesh = graph.node(
            "GeometryNodeRemoveAttribute", mesh, Name=f"{start}*", pattern_mode="WILDCARD"
        )
    return mesh


def reach(graph: GeometryGroup, place: Socket) -> Socket:
    """For each face, a bound on how far a field at its corners strays from its mean."""
    return ((place - place.on("FACE")).length().on("CORNER") * 1.5).on("FACE")


def has_slot(graph: GeometryGroup, slot: int) -> Socket:
    index = graph.node("GeometryNodeInputMaterialIndex")
    return graph.node("ShaderNodeMath", index, slot, 0.5, operation="COMPARE")


def has_number(graph: GeometryGroup, mesh: Socket, numbers: Socket, number: Socket) -> Socket:
    """Whether a field of whole `numbers` on the faces of a mesh takes the `number` anywhere."""
    marks = graph.node(
        "GeometryNodeMeshToPoints", mesh, Position=graph.vector(numbers), mode="FACES"
    )
    nearest = graph.node(
        "GeometryNodeProximity",
        marks,
        target_element="POINTS",
        Sample_Position=graph.vector(number),
    )
    return (nearest["Distance"] < 0.5) * nearest["Is Valid"]


def checksum(
    graph: GeometryGroup, mesh: Socket, domain: str, field: Socket, seed: Socket
) -> Socket:
    """A number that changes with the field's value at any element."""
    kind = {"VALUE": "FLOAT"}.get(field.output.type, field.output.type)
    hashed = graph.node("FunctionNodeHashValue", field, graph.index() + seed, data_type=kind)
    share = graph.node("ShaderNodeMath", hashed, 2.0**-31, operation="MULTIPLY")
    return graph.node("GeometryNodeAttributeStatistic", mesh, True, share, domain=domain)["Sum"]


def next_corner(graph: GeometryGroup, offset: int) -> Socket:
    return graph.node("GeometryNodeOffsetCornerInFace", Offset=offset)


def with_only(graph: GeometryGroup, mesh: Socket, kept: Mapping[str, tuple[str, str]]) -> Socket:
    """With no attributes but those that are named with their domains and types, for speed."""
    fields = {}
    for name, (domain, kind) in kept.items():
        mesh = graph.capture(mesh, domain, value=graph.attribute(name, kind))
        fields[name] = mesh["value"]
    mesh = graph.node("GeometryNodeRemoveAttribute", mesh, Name="*", pattern_mode="WILDCARD")
    for name, (domain, _) in kept.items():
        mesh = graph.store(mesh, domain, **{name: fields[name]})
    return mesh


def with_render_uvs_first(graph: GeometryGroup, mesh: Socket, obj: Any) -> Socket:
    """Blender 4.5 shuffles the UV maps of meshes that it joins, and then renders with the first."""
    others = [each.name for each in obj.data.uv_layers if not each.active_render]
    if not others:
        return mesh
    fields = {f"uv {n}": graph.attribute(name, "FLOAT_VECTOR") for n, name in enumerate(others)}
    mesh = held = graph.capture(mesh, "CORNER", **fields)
    for name in others:
        mesh = graph.node("GeometryNodeRemoveAttribute", mesh, Name=name)
    for name, field in zip(others, fields, strict=True):
        settings = {"domain": "CORNER", "data_type": "FLOAT2"}
        mesh = graph.node(
            "GeometryNodeStoreNamedAttribute", mesh, True, name, held[field], **settings
        )
    return mesh
