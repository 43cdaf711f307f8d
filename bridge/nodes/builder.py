"""Builds node trees from Python expressions: `a + b` on two sockets adds a Math node."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import bpy
from bpy.types import ID, NodeTree, Object

from ..data import compat

_SHARED_NAME, _GENERATED = "sakuga_formula", "sakuga_group"
_DATA_TYPES = {
    "VALUE": "FLOAT",
    "MATRIX": "FLOAT4X4",
    "VECTOR": "FLOAT_VECTOR",
    "RGBA": "FLOAT_COLOR",
}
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
        """The socket's type as an attribute's `data_type`, such as `FLOAT_VECTOR`."""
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

    def mixed(self, other: Any, factor: Any) -> Socket:
        """This socket where the factor is 0, and `other` where it is 1."""
        return self + (self * -1 + other) * factor

    def inverse(self) -> Socket:
        return self.graph.node("FunctionNodeInvertMatrix", self)

    def __matmul__(self, other: Socket) -> Socket:
        """A matrix times a matrix, or applied to a point."""
        if other.output.type == "MATRIX":
            return self.graph.node("FunctionNodeMatrixMultiply", self, other)
        return self.graph.node("FunctionNodeTransformPoint", other, self)

    def turn(self, direction: Any) -> Socket:
        """A matrix applied to a direction."""
        return self.graph.node("FunctionNodeTransformDirection", direction, self)

    def floor(self) -> Socket:
        return self.graph.node("FunctionNodeFloatToInt", self, rounding_mode="FLOOR")

    def unless(self, condition: Socket, other: Any) -> Socket:
        """Add a Switch node that gives this socket, or `other` where the condition is true."""
        kind = {"VALUE": "FLOAT"}.get(self.output.type, self.output.type)
        return self.graph.node("GeometryNodeSwitch", condition, self, other, input_type=kind)

    def on(self, domain: str) -> Socket:
        """Add an Evaluate on Domain node: the field on `domain`, interpolated to where it
        is read.
        """
        return self.graph.node(
            "GeometryNodeFieldOnDomain", self, domain=domain, data_type=self.data_type
        )

    def at(self, domain: str, index: Socket) -> Socket:
        """Add an Evaluate at Index node: the field's value at another element of the same
        geometry.
        """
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
        """Add a node of the type `kind`, and return its first enabled output.

        Positional arguments feed its enabled inputs in order. Capitalised keywords are inputs by
        name, with `_` for a space, and the other keywords are the node's settings. A `Socket` is
        linked, and any other value becomes the input's default.
        """
        node = self.tree.nodes.new(kind)
        for setting, value in named.items():
            if setting.islower():
                compat.set_node_setting(node, setting, value)
        sockets = [socket for socket in node.inputs if socket.enabled]
        by_name = {socket.name.replace(" ", "_"): socket for socket in sockets}
        feeds = [*zip(sockets, inputs, strict=False)]
        feeds += [(by_name[name], value) for name, value in named.items() if not name.islower()]
        column = 0
        for socket, value in feeds:
            self.feed(socket, value)
            if isinstance(value, Socket):
                column = max(column, self._columns.get(value.output.node, 0) + 1)
        node.location = (220 * column, -220 * self._heights[column])
        self._columns[node] = column
        self._heights[column] += 1
        return Socket(self, next((output for output in node.outputs if output.enabled), None))

    def feed(self, socket: Any, value: Any) -> None:
        """Link a `Socket` to an input, or make any other value its default."""
        if isinstance(value, Socket):
            self.tree.links.new(value.output, socket)
        else:
            socket.default_value = value

    def number(self, value: float) -> Socket:
        socket = self.node("ShaderNodeValue")
        socket.output.default_value = value
        return socket

    def vector(self, x: Any = 0, y: Any = 0, z: Any = 0) -> Socket:
        return self.node("ShaderNodeCombineXYZ", x, y, z)

    def driven(self, path: str, owner: ID | None = None) -> Socket:
        """Add a Value node driven by the property at `path` of `owner`, or of the active scene."""
        value = self.node("ShaderNodeValue", label=path)
        driver = value.output.driver_add("default_value").driver
        driver.type, variable = "AVERAGE", driver.variables.new()
        if owner is None:
            variable.type = "CONTEXT_PROP"
        else:
            variable.targets[0].id_type, variable.targets[0].id = owner.id_type, owner
        variable.targets[0].data_path = path
        return value

    def driven_by_view_layer(self, path: str) -> Socket:
        """Add a Value node driven by a property of the view layer that is evaluated, or else 0."""
        value = self.driven(path)
        target = self.tree.animation_data.drivers[-1].driver.variables[0].targets[0]
        target.context_property, target.use_fallback_value = "ACTIVE_VIEW_LAYER", True
        return value

    def call(self, group: NodeTree, *inputs: Any, **named: Any) -> Socket:
        """Add a group node that runs `group`, with inputs as for `node`."""
        kind = group.bl_idname.replace("Tree", "Group")
        return self.node(kind, *inputs, node_tree=group, **named)


def is_own(tree: NodeTree | None) -> bool:
    """Whether the node group was generated by Sakuga."""
    return tree is not None and _GENERATED in tree


def is_shared(block: ID, name: str = "") -> bool:
    """Whether the data-block is a node group made by `shared`; with a `name`, that very one."""
    return _SHARED_NAME in block and name in ("", block[_SHARED_NAME])


class Group(Graph):
    """A new node group."""

    def __init__(self, name: str, kind: Any) -> None:
        super().__init__(bpy.data.node_groups.new(name, kind))
        self.tree[_GENERATED] = True
        self._inputs = self.node("NodeGroupInput")

    def input(self, name: str, kind: str = "Float", **settings: Any) -> Socket:
        """Add a group input. `kind` is a socket's type without its prefix, such as `Vector`."""
        socket = self.tree.interface.new_socket(name, socket_type=f"NodeSocket{kind}")
        for setting, value in settings.items():
            setattr(socket, setting, value)
        return self._inputs[name]

    def inputs(self, kinds: Mapping[str, str]) -> dict[str, Socket]:
        """Add an input of each name and kind. Returns them by the keywords that `call` takes."""
        return {name.replace(" ", "_"): self.input(name, kind) for name, kind in kinds.items()}

    @staticmethod
    def passing(given: Mapping[str, Socket], names: Iterable[str]) -> dict[str, Socket]:
        """Those of the `inputs` that have the names."""
        return {key: given[key] for key in (name.replace(" ", "_") for name in names)}

    def finish(self, result: Socket, **more: Socket) -> NodeTree:
        """Add the group's outputs, `Result` and then `more` by name, and return the tree."""
        for name, socket in {"Result": result, **more}.items():
            kind = _SOCKET_TYPES.get(socket.output.type, socket.output.type.title())
            self.tree.interface.new_socket(name, in_out="OUTPUT", socket_type=f"NodeSocket{kind}")
        self.node("NodeGroupOutput", result, *more.values())
        return self.tree


class GeometryGroup(Group):
    """A new Geometry Nodes group with a geometry input, and shortcuts for common nodes."""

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
        """Store each of `values` on the geometry as a named attribute."""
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
        """Add a Sample Index node, which reads a field on another geometry."""
        return self.node(
            "GeometryNodeSampleIndex",
            geometry,
            value,
            index,
            domain=domain,
            data_type=value.data_type,
        )

    def keep(self, geometry: Socket, domain: str, selection: Socket | bool) -> Socket:
        """Only the selected elements of the geometry."""
        return self.node("GeometryNodeSeparateGeometry", geometry, selection, domain=domain)

    def capture(self, geometry: Socket, domain: str, **fields: Socket) -> Socket:
        """Capture the fields together. Index the returned geometry by a field's name to read it."""
        captured = self.node("GeometryNodeCaptureAttribute", geometry, domain=domain)
        node = captured.output.node
        for name, field in fields.items():
            node.capture_items.new(
                {"VALUE": "FLOAT"}.get(field.output.type, field.output.type), name
            )
            self.tree.links.new(field.output, node.inputs[name])
        return captured

    def repeat(
        self, count: Any, step: Callable[..., Sequence[Socket]], *first: Socket
    ) -> list[Socket]:
        """Add a Repeat Zone over geometries. `step` takes them, and returns their next states."""
        start, end = (
            self.node(f"GeometryNodeRepeat{side}").output.node for side in ("Input", "Output")
        )
        start.pair_with_output(end)
        for number in range(1, len(first)):
            end.repeat_items.new("GEOMETRY", f"Geometry {number}")
        for socket, value in zip(start.inputs, (count, *first), strict=False):
            self.feed(socket, value)
        states = (Socket(self, each) for each in start.outputs[1 : 1 + len(first)])
        for socket, value in zip(end.inputs, step(*states), strict=False):
            self.feed(socket, value)
        end.location.x = 220 * (max(self._columns.values()) + 1)
        self._columns[end] = max(self._columns.values()) + 1
        return [Socket(self, each) for each in end.outputs[: len(first)]]

    def for_each(
        self, geometry: Socket, domain: str, make: Callable[..., Socket], *fields: Socket
    ) -> Socket:
        """Add a For Each Element zone, and return the geometries that it makes, joined.

        `make` takes the element's index, whose node also has the `Element`, and the fields' values.
        """
        index = self.node("GeometryNodeForeachGeometryElementInput", geometry)
        start = index.output.node
        end = self.node("GeometryNodeForeachGeometryElementOutput", domain=domain).output.node
        start.pair_with_output(end)
        names = [f"Value {number}" for number in range(len(fields))]
        for name, field in zip(names, fields, strict=True):
            end.input_items.new({"VALUE": "FLOAT"}.get(field.output.type, field.output.type), name)
            self.feed(start.inputs[name], field)
        # Blender names these sockets in the interface's language.
        into, out = (
            next(each for each in sockets if each.identifier == "Generation_0")
            for sockets in (end.inputs, end.outputs)
        )
        self.feed(into, make(index, *(index[name] for name in names)))
        return Socket(self, out)

    def pick(self, index: Socket, options: Sequence[float]) -> Socket:
        """Look up a number in `options`, with the index clamped to their range."""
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

    def moved(self, geometry: Socket, matrix: Socket) -> Socket:
        return self.node("GeometryNodeTransform", geometry, mode="MATRIX", Transform=matrix)

    def join(self, geometries: Iterable[Socket]) -> Socket:
        """The last of the geometries comes first in the result."""
        joined = self.node("GeometryNodeJoinGeometry")
        for geometry in geometries:
            self.tree.links.new(geometry.output, joined.output.node.inputs[0])
        return joined

    def join_in_order(self, geometries: Sequence[Socket]) -> Socket:
        return self.join(reversed(geometries))


def shared(name: str) -> Callable[[Callable[[GeometryGroup], NodeTree]], Callable[[], NodeTree]]:
    """Decorate a group's builder, so that it returns the file's existing group if there is one.

    Files keep the group that they were made with, so a builder whose nodes change needs a new
    `name`.
    """

    def decorate(build: Callable[[GeometryGroup], NodeTree]) -> Callable[[], NodeTree]:
        def group() -> NodeTree:
            own = (each for each in bpy.data.node_groups if each.is_editable)
            tree: Any = next((each for each in own if is_shared(each, name)), None)
            tree = tree or build(GeometryGroup(name))
            tree[_SHARED_NAME] = name
            return tree

        return group

    return decorate
