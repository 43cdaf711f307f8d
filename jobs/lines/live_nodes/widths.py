"""What scales a line's width at a vertex: weights, the author's outline and the light."""

from ....bridge.data import head_attributes
from ....bridge.nodes.builder import GeometryGroup, Socket
from ....bridge.shading import outline_widths
from ....bridge.shading.outline_widths import Mask, Width
from ....solvers.lines import pressure
from ..mesh_reader import MeshReader
from . import edges

SHARES = "sakuga_width_shares"
THINNER = "sakuga_thinner"
"""An attribute of vertices: the share of the width that is lost."""


def _complement(share: Socket) -> Socket:
    return share.math("MULTIPLY_ADD", -1, 1)


def thinner(graph: GeometryGroup, part: MeshReader, group: str) -> Socket:
    """The share of the width that a vertex loses to the vertex group and to the face."""
    kept = graph.number(1)
    if group in part.obj.vertex_groups:
        weight = graph.attribute(group)
        kept = weight.unless(~weight["Exists"], 1)
    if part.spares:
        kept *= _complement(graph.attribute(head_attributes.SPARED))
    return _complement(kept)


def _scaled(graph: GeometryGroup, mesh: Socket, factor: Socket) -> Socket:
    kept = _complement(graph.attribute(THINNER)) * factor
    return graph.store(mesh, "POINT", **{THINNER: _complement(kept)})


def in_light(graph: GeometryGroup, lines: Socket, toward: Socket, amount: Socket) -> Socket:
    """The drawn edges, thinner on the side that faces `toward` the light."""
    facing = graph.attribute(edges.NORMAL, "FLOAT_VECTOR").unit().dot(toward.unit())
    return _scaled(graph, lines, _complement(facing * amount * pressure.SHADOW_SIDE))


def stored(graph: GeometryGroup, mesh: Socket, part: MeshReader) -> Socket:
    """The part's mesh, with `MeshReader.width_shares` as an attribute."""
    slot, widths = graph.node("GeometryNodeInputMaterialIndex"), part.widths or [Width()]
    factor = graph.pick(slot, [each.factor for each in widths])
    for group in sorted({each.group for each in widths} - {""}):
        uses = graph.pick(slot, [each.group == group for each in widths])
        factor = factor.unless(uses, factor * graph.attribute(group))
    uv_map = outline_widths.uv_map(part.obj.data)
    for number, mask in enumerate(each.mask for each in widths):
        if mask and uv_map:
            uses = graph.pick(slot, [each == number for each in range(len(widths))])
            factor = factor.unless(uses, factor * _green(graph, mask, uv_map))
    is_inked = graph.pick(slot, [slot_style.material >= 0 for slot_style in part.slot_styles])
    shares = graph.vector(factor * is_inked, is_inked).on("CORNER")
    return graph.store(mesh, "POINT", **{SHARES: shares})


def _green(graph: GeometryGroup, mask: Mask, uv_map: str) -> Socket:
    uv = graph.attribute(uv_map, "FLOAT_VECTOR") + (0, 0, 1)
    colour = graph.node(
        "GeometryNodeImageTexture",
        mask.node.image,
        graph.vector(*(uv.dot(row) for row in mask.mapping)),
        extension=mask.node.extension,
        interpolation="Closest" if mask.node.interpolation == "Closest" else "Linear",
    )
    return graph.node("FunctionNodeSeparateColor", colour)["Green"]


def applied(graph: GeometryGroup, welded: Socket) -> Socket:
    """The mesh with the author's widths. Welding has pooled the shares at each seam."""
    width, inked, _ = graph.attribute(SHARES, "FLOAT_VECTOR").xyz()
    return graph.node(
        "GeometryNodeRemoveAttribute", _scaled(graph, welded, width / inked), Name=SHARES
    )
