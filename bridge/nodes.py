"""Builds node trees that read like their formulas."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import bpy
from bpy.types import ID, NodeTree, Object

_FORMULA, _OWN = "sakuga_formula", "sakuga_group"
_DATA_TYPES = {"VALUE": "FLOAT", "VECTOR": "FLOAT_VECTOR", "RGBA": "FLOAT_COLOR"}
_SOCKET_TYPES = {"VALUE": "Float", "BOOLEAN": "Bool", "RGBA": "Color"}


class Socket:
    """A node's output. Arithmetic on it adds the math node for its type."""

    def __init__(self, graph: Graph, output: Any) -> None:
        self.graph = graph
        self.output = output

    def __getitem__(self, name: str | int) -> Socket:
        """Another output of the same node."""
        return Socket(self.graph, self.output.node.outputs[name])

    @property
    def data_type(self) -> str:
        """The name that attributes have for the socket's type."""
        return _DATA_TYPES.get(self.output.type, self.output.type)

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

    def __lt__(self, other: Any) -> Socket:
        return self.graph.node("ShaderNodeMath", self, other, operation="LESS_THAN")

    def __gt__(self, other: Any) -> Socket:
        return self.graph.node("ShaderNodeMath", self, other, operation="GREATER_THAN")

    def __and__(self, other: Any) -> Socket:
        return self.graph.node("FunctionNodeBooleanMath", self, other, operation="AND")

    def __or__(self, other: Any) -> Socket:
        return self.graph.node("FunctionNodeBooleanMath", self, other, operation="OR")

    def __invert__(self) -> Socket:
        return self.graph.node("FunctionNodeBooleanMath", self, operation="NOT")

    def dot(self, other: Any) -> Socket:
        return self.math("DOT_PRODUCT", other)

    def cross(self, other: Any) -> Socket:
        return self.math("CROSS_PRODUCT", other)

    def length(self) -> Socket:
        return self.math("LENGTH")

    def unit(self) -> Socket:
        return self.math("NORMALIZE")

    def xyz(self) -> tuple[Socket, Socket, Socket]:
        x = self.graph.node("ShaderNodeSeparateXYZ", self)
        return x, x["Y"], x["Z"]

    def clamp(self, low: float, high: float) -> Socket:
        return self.math("MAXIMUM", low).math("MINIMUM", high)

    def floor(self) -> Socket:
        return self.graph.node("FunctionNodeFloatToInt", self, rounding_mode="FLOOR")

    def unless(self, condition: Socket, other: Any) -> Socket:
        """This, or `other` where the condition holds."""
        kind = {"VALUE": "FLOAT"}.get(self.output.type, self.output.type)
        return self.graph.node("GeometryNodeSwitch", condition, self, other, input_type=kind)

    def on(self, domain: str) -> Socket:
        """The field evaluated on that domain, and averaged to the one that asks for it."""
        return self.graph.node(
            "GeometryNodeFieldOnDomain", self, domain=domain, data_type=self.data_type
        )

    def at(self, domain: str, index: Socket) -> Socket:
        """The field's value for another element of the same geometry."""
        return self.graph.node(
            "GeometryNodeFieldAtIndex",
            Value=self,
            Index=index,
            domain=domain,
            data_type=self.data_type,
        )


class Graph:
    """Adds nodes to a tree of any kind."""

    def __init__(self, tree: Any) -> None:
        self.tree = tree
        self._columns: dict[Any, int] = {}
        self._heights: Counter[int] = Counter()

    def node(self, kind: str, *inputs: Any, **named: Any) -> Socket:
        """Add a node and return its first output.

        Capitalised keywords are inputs, with `_` for a space. The others are the node's settings.
        """
        node = self.tree.nodes.new(kind)
        for setting, value in named.items():
            if setting.islower():
                _choose(node, setting, value)
        sockets = [socket for socket in node.inputs if socket.enabled]
        by_name = {socket.name.replace(" ", "_"): socket for socket in sockets}
        feeds = [*zip(sockets, inputs, strict=False)]
        feeds += [(by_name[name], value) for name, value in named.items() if not name.islower()]
        column = 0
        for socket, value in feeds:
            if isinstance(value, Socket):
                self.tree.links.new(value.output, socket)
                column = max(column, self._columns.get(value.output.node, 0) + 1)
            else:
                socket.default_value = value
        node.location = (220 * column, -220 * self._heights[column])
        self._columns[node] = column
        self._heights[column] += 1
        return Socket(self, next((output for output in node.outputs if output.enabled), None))

    def vector(self, x: Any = 0, y: Any = 0, z: Any = 0) -> Socket:
        return self.node("ShaderNodeCombineXYZ", x, y, z)

    def driven(self, path: str, owner: ID | None = None) -> Socket:
        """A number that follows a property of the owner, or of the scene being shown."""
        value = self.node("ShaderNodeValue", label=path)
        driver = value.output.driver_add("default_value").driver
        driver.type, variable = "AVERAGE", driver.variables.new()
        if owner is None:
            variable.type = "CONTEXT_PROP"
        else:
            variable.targets[0].id = owner
        variable.targets[0].data_path = path
        return value

    def call(self, group: NodeTree, *inputs: Any, **named: Any) -> Socket:
        kind = group.bl_idname.replace("Tree", "Group")
        return self.node(kind, *inputs, node_tree=group, **named)


def _choose(node: Any, setting: str, value: Any) -> None:
    if hasattr(node, setting):
        setattr(node, setting, value)
    else:  # Blender 5 has turned many settings into menu inputs.
        node.inputs[setting.replace("_", " ").title()].default_value = value.replace(
            "_", " "
        ).title()


def is_own(tree: NodeTree | None) -> bool:
    """Whether the group was built here, and so plays a result."""
    return tree is not None and _OWN in tree


def is_shared(block: ID, name: str = "") -> bool:
    """Whether it is one of the groups that all results in a file use, or that of the name."""
    return _FORMULA in block and name in ("", block[_FORMULA])


class Group(Graph):
    """A new node group."""

    def __init__(self, name: str, kind: Any) -> None:
        super().__init__(bpy.data.node_groups.new(name, kind))
        self.tree[_OWN] = True
        self._inputs = self.node("NodeGroupInput")

    def input(self, name: str, kind: str = "Float", **settings: Any) -> Socket:
        """A new input. `kind` is a socket's type without its prefix, such as `Vector`."""
        socket = self.tree.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
        for setting, value in settings.items():
            setattr(socket, setting, value)
        return self._inputs[name]

    def finish(self, result: Socket, **more: Socket) -> NodeTree:
        for name, socket in {"Result": result, **more}.items():
            kind = _SOCKET_TYPES.get(socket.output.type, socket.output.type.title())
            self.tree.interface.new_socket(name, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
        self.node("NodeGroupOutput", result, *more.values())
        return self.tree


class GeometryGroup(Group):
    """A new node group from geometry to geometry."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "GeometryNodeTree")
        self.geometry = self.input("Geometry", "Geometry")

    def frame(self) -> Socket:
        return self.node("GeometryNodeInputSceneTime")["Frame"]

    def index(self) -> Socket:
        return self.node("GeometryNodeInputIndex")

    def position(self) -> Socket:
        return self.node("GeometryNodeInputPosition")

    def attribute(self, name: str | Socket, data_type: str = "FLOAT") -> Socket:
        return self.node("GeometryNodeInputNamedAttribute", name, data_type=data_type)

    def store(self, geometry: Socket, domain: str, **values: Socket) -> Socket:
        """The geometry with named attributes."""
        for name, value in values.items():
            geometry = self.node(
                "GeometryNodeStoreNamedAttribute",
                geometry,
                Name=name,
                Value=value,
                domain=domain,
                data_type=value.data_type,
            )
        return geometry

    def sample(self, geometry: Socket, domain: str, value: Socket, index: Socket) -> Socket:
        """A field of another geometry."""
        return self.node(
            "GeometryNodeSampleIndex",
            geometry,
            value,
            index,
            domain=domain,
            data_type=value.data_type,
        )

    def keep(self, geometry: Socket, domain: str, selection: Socket) -> Socket:
        return self.node("GeometryNodeSeparateGeometry", geometry, selection, domain=domain)

    def capture(self, geometry: Socket, domain: str, **fields: Socket) -> Socket:
        """The geometry, whose other outputs are the fields' values on it, evaluated together."""
        captured = self.node("GeometryNodeCaptureAttribute", geometry, domain=domain)
        node = captured.output.node
        for name, field in fields.items():
            node.capture_items.new(
                {"VALUE": "FLOAT"}.get(field.output.type, field.output.type), name
            )
            self.tree.links.new(field.output, node.inputs[name])
        return captured

    def pick(self, index: Socket, options: Sequence[float]) -> Socket:
        """One of some numbers. An index past the last picks the last."""
        chosen = self.node(
            "GeometryNodeIndexSwitch", index.clamp(0, len(options) - 1), data_type="FLOAT"
        )
        node = chosen.output.node
        for _ in options[len(node.index_switch_items) :]:
            node.index_switch_items.new()
        for socket, option in zip(node.inputs[1:], options, strict=False):
            socket.default_value = option
        return chosen

    def geometry_of(self, obj: Object | Socket, space: str = "ORIGINAL") -> Socket:
        return self.node("GeometryNodeObjectInfo", obj, transform_space=space)["Geometry"]

    def join(self, geometries: Iterable[Socket]) -> Socket:
        joined = self.node("GeometryNodeJoinGeometry")
        for geometry in geometries:
            self.tree.links.new(geometry.output, joined.output.node.inputs[0])
        return joined


def shared(name: str) -> Callable[[Callable[[GeometryGroup], NodeTree]], Callable[[], NodeTree]]:
    """Makes a function that gives the file's group of that name, and builds it if there is none.

    Files keep the group that they were made with, so a changed formula needs a new name.
    """

    def decorate(build: Callable[[GeometryGroup], NodeTree]) -> Callable[[], NodeTree]:
        def group() -> NodeTree:
            own = (each for each in bpy.data.node_groups if each.is_editable)
            tree: Any = next((each for each in own if is_shared(each, name)), None)
            tree = tree or build(GeometryGroup(name))
            tree[_FORMULA] = name
            return tree

        return group

    return decorate
