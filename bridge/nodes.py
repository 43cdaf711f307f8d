"""Builds a Geometry Nodes group that reads like its formula."""

from __future__ import annotations

from typing import Any

import bpy
from bpy.types import ID, Modifier, NodeTree, Object

from . import objects


class Socket:
    """A node's output. Arithmetic on it adds the math node for its type."""

    def __init__(self, graph: Graph, output: Any) -> None:
        self.graph = graph
        self.output = output

    def __getitem__(self, name: str) -> Socket:
        """Another output of the same node."""
        return Socket(self.graph, self.output.node.outputs[name])

    def math(self, operation: str, *others: Any) -> Socket:
        # Floats count exactly only to 16 million, too few for the indices of a large cache.
        kinds = {"INT": "FunctionNodeIntegerMath", "VECTOR": "ShaderNodeVectorMath"}
        kind = kinds.get(self.output.type, "ShaderNodeMath")
        return self.graph.node(kind, self, *others, operation=operation)

    def __add__(self, other: Any) -> Socket:
        return self.math("ADD", other)

    def __sub__(self, other: Any) -> Socket:
        return self.math("SUBTRACT", other)

    def __mul__(self, other: Any) -> Socket:
        return self.math("SCALE" if self.output.type == "VECTOR" else "MULTIPLY", other)

    def __truediv__(self, other: Any) -> Socket:
        return self.math("DIVIDE", other)

    def clamp(self, low: float, high: float) -> Socket:
        return self.math("MAXIMUM", low).math("MINIMUM", high)

    def floor(self) -> Socket:
        return self.graph.node("FunctionNodeFloatToInt", self, rounding_mode="FLOOR")


class Graph:
    """A new node group from geometry to geometry."""

    def __init__(self, name: str) -> None:
        tree: Any = bpy.data.node_groups.new(name, "GeometryNodeTree")
        self.tree = tree
        for direction in ("INPUT", "OUTPUT"):
            self.tree.interface.new_socket(
                "Geometry", in_out=direction, socket_type="NodeSocketGeometry"
            )
        self._columns: dict[Any, int] = {}
        self.geometry = self.node("NodeGroupInput")

    def node(self, kind: str, *inputs: Any, **named: Any) -> Socket:
        """Add a node and return its first output.

        Capitalised keywords are inputs, with `_` for a space. The others are the node's settings.
        """
        node = self.tree.nodes.new(kind)
        for setting, value in named.items():
            if setting.islower():
                setattr(node, setting, value)
        sockets = [socket for socket in node.inputs if socket.enabled]
        by_name = {socket.name.replace(" ", "_"): socket for socket in sockets}
        feeds = [*zip(sockets, inputs, strict=False)]
        feeds += [(by_name[name], value) for name, value in named.items() if not name.islower()]
        column = 0
        for socket, value in feeds:
            if isinstance(value, Socket):
                self.tree.links.new(value.output, socket)
                column = max(column, self._columns[value.output.node] + 1)
            else:
                socket.default_value = value
        node.location = (220 * column, -220 * list(self._columns.values()).count(column))
        self._columns[node] = column
        return Socket(self, next((output for output in node.outputs if output.enabled), None))

    def frame(self) -> Socket:
        return self.node("GeometryNodeInputSceneTime")["Frame"]

    def index(self) -> Socket:
        return self.node("GeometryNodeInputIndex")

    def attribute(self, name: str, data_type: str = "FLOAT") -> Socket:
        return self.node("GeometryNodeInputNamedAttribute", name, data_type=data_type)

    def geometry_of(self, obj: Object) -> Socket:
        return self.node("GeometryNodeObjectInfo", obj)["Geometry"]

    def finish(self, geometry: Socket) -> NodeTree:
        self.node("NodeGroupOutput", geometry)
        return self.tree


def attach(obj: Object, tree: NodeTree, name: str) -> Modifier:
    modifier: Any = obj.modifiers.new(name, "NODES")
    modifier.node_group = tree
    return modifier


def modifier_with(obj: Object, tree: NodeTree | None) -> Modifier | None:
    """The object's modifier that runs the group, whatever it has been renamed to."""
    found = (each for each in obj.modifiers if tree and getattr(each, "node_group", None) == tree)
    return next(found, None)


def read_by(tree: NodeTree) -> list[ID]:
    """The objects and collections that the group's nodes are set to."""
    sockets = (socket for node in tree.nodes for socket in node.inputs)
    values = (getattr(socket, "default_value", None) for socket in sockets)
    return [value for value in values if isinstance(value, ID)]


def remove_unused(tree: NodeTree | None) -> None:
    """Delete a group that nothing uses, and what only it read."""
    if tree and not tree.users:
        read = read_by(tree)
        bpy.data.node_groups.remove(tree)
        owned = [obj for obj in read if isinstance(obj, Object) and not obj.users]
        inner = [getattr(each, "node_group", None) for obj in owned for each in obj.modifiers]
        objects.remove_unused(read)
        for group in inner:
            remove_unused(group)
