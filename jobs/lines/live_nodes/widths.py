"""The author's outline widths in nodes, as `MeshReader.width_shares` computes them."""

from ....bridge.nodes.builder import GeometryGroup, Socket
from ....bridge.shading import outline_widths
from ....bridge.shading.outline_widths import Mask, Width
from ..mesh_reader import MeshReader

SHARES = "sakuga_width_shares"


def stored(graph: GeometryGroup, mesh: Socket, part: MeshReader) -> Socket:
    """The part's mesh, with the width shares of its vertices as an attribute."""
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
    """The mesh with the widths in `sakuga_thinner`. Welding has pooled the shares at each seam."""
    width, inked, _ = graph.attribute(SHARES, "FLOAT_VECTOR").xyz()
    kept = graph.attribute("sakuga_thinner").math("MULTIPLY_ADD", -1, 1) * width / inked
    return graph.store(welded, "POINT", sakuga_thinner=kept.math("MULTIPLY_ADD", -1, 1))
