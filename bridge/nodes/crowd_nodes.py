"""The parts of a crowd's nodes that other features read."""

from typing import Any

from bpy.types import NodeTree, Object

from . import modifiers
from .builder import GeometryGroup, Socket

TINT = "crowd_tint"
"""On each instance: the turn of its hue, the change of its brightness, and a random number."""
STAND_INS = "Stand-ins"
"""The name of the node that switches them on."""
RECIPES = "sakuga_poses"
"""On the table of poses: what each of its rows plays."""
COARSE_ROWS = "sakuga_coarse_rows"
"""On the table: how many rows further on a render has a coarse copy of each."""
ROW = "crowd_row"
"""In a render, on each instance: its row in the table."""
CASTS_NONE, DOUBLED = "crowd_casts_none", "crowd_doubled"
"""On a character's faces: that their mesh casts no shadow, and that it has doubled faces."""


def stand_in_switch(tree: NodeTree | None) -> Any:
    """The node whose `boolean` shows stand-ins in the viewport."""
    return tree.nodes.get(STAND_INS) if tree else None


def table_of(tree: NodeTree | None) -> Object | None:
    read: Any = modifiers.read_by(tree)
    return next((each for each in read if RECIPES in each), None)


def models_in(table: Any) -> list[Any]:
    """The objects that hold the meshes of the table's characters."""
    read: Any = modifiers.read_by(table.modifiers[0].node_group) if table else ()
    return [each for each in read if each.data.polygons]


def among_nearest(
    graph: GeometryGroup, candidates: Socket, rank: Socket, count: Socket, fading: float
) -> Socket:
    """A field that is 1 for the `count` points of least rank, and 0 past `fading` times as many.

    Points whose rank is 0 are no `candidates`, and get 0.
    """
    in_order = graph.node("GeometryNodeSortElements", candidates, Sort_Weight=rank)
    full, last = (
        graph.node(
            "GeometryNodeSampleIndex", in_order, rank, (count * factor - 1).floor(), clamp=True
        )
        for factor in (1, fading)
    )
    amount = ((rank - full) / (last - full) * -1 + 1).math("MINIMUM", 1)
    return amount * (rank > 0) * ~(rank > last)
