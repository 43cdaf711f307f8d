"""The parts of a crowd's nodes that other features read."""

from typing import Any

from bpy.types import NodeTree

TINT = "crowd_tint"
"""On each instance: the turn of its hue, the change of its brightness, and a random number."""
STAND_INS = "Stand-ins"
"""The name of the node that switches them on."""


def stand_in_switch(tree: NodeTree | None) -> Any:
    """The node whose `boolean` shows stand-ins in the viewport."""
    return tree.nodes.get(STAND_INS) if tree else None
