"""Tells live lines where collection instances show their meshes.

A line object has one modifier for each level of instancing, innermost first. They pass the matrix
on to the modifier of the lines, as an attribute of one point.
"""

from typing import Any

from bpy.types import NodeTree

from ....bridge.data import compat
from ....bridge.nodes import builder, modifiers
from ....bridge.nodes.builder import GeometryGroup, Socket, shared
from ....bridge.user_edits import edits

_MATRIX = "sakuga_placement"
_GROUP, _INPUTS = "Sakuga Line Placement", {"Instance": "Object", "Offset": "Vector"}
Levels = tuple[tuple[Any, tuple[float, ...]], ...]
"""Each collection instance with its collection's offset, outermost first."""


def of_input(graph: GeometryGroup) -> Socket:
    """The matrix that earlier modifiers have passed on, or else the identity."""
    count = graph.node("GeometryNodeAttributeDomainSize", graph.geometry, component="POINTCLOUD")
    passed = graph.sample(
        graph.geometry, "POINT", graph.attribute(_MATRIX, "FLOAT4X4"), graph.number(0)
    )
    passed.output.node.name = _MATRIX
    return graph.node("FunctionNodeCombineTransform").unless(count > 0, passed)


@shared(_GROUP)
def _level(graph: GeometryGroup) -> NodeTree:
    """Applies an `Instance`, whose collection has the `Offset`."""
    instancer, offset = graph.inputs(_INPUTS).values()
    instance = graph.node("GeometryNodeObjectInfo", instancer)["Transform"]
    shift = graph.node("FunctionNodeCombineTransform", offset * -1)
    point = graph.store(
        graph.node("GeometryNodePoints", 1),
        "POINT",
        **{_MATRIX: instance @ shift @ of_input(graph)},
    )
    graph.tree.is_modifier = True
    tree = graph.finish(point)
    edits.mark(tree)
    return tree


def is_read_by(tree: NodeTree) -> bool:
    """False for live lines of format 1."""
    return _MATRIX in tree.nodes


def _identifiers(modifier: Any) -> list[str]:
    return [modifier.node_group.interface.items_tree[name].identifier for name in _INPUTS]


def add_levels(obj: Any, levels: Levels) -> None:
    for values in reversed(levels):
        modifier = modifiers.attach(obj, _level(), "Instance")
        for identifier, value in zip(_identifiers(modifier), values, strict=True):
            compat.set_modifier_input(modifier, identifier, value)


def levels_of(obj: Any) -> Levels:
    trees = ((each, getattr(each, "node_group", None)) for each in reversed(obj.modifiers))
    own = (each for each, tree in trees if tree and builder.is_shared(tree, _GROUP))
    values = ([compat.modifier_value(each, name) for name in _identifiers(each)] for each in own)
    return tuple((instancer, tuple(offset)) for instancer, offset in values)
