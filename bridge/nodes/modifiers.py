"""Adds, finds and removes Geometry Nodes modifiers, and lists what their node groups refer to."""

from collections.abc import Iterable
from typing import Any

from bpy.types import ID, Material, Modifier, NodeTree, Object

from ..data import compat
from ..user_edits import edits
from . import builder


def attach(obj: Object, tree: NodeTree, name: str) -> Modifier:
    modifier: Any = obj.modifiers.new(name, "NODES")
    modifier.node_group = tree
    return modifier


def running(obj: Object, tree: NodeTree | None) -> Modifier | None:
    """The object's modifier that runs the group, whatever it has been renamed to."""
    found = (each for each in obj.modifiers if tree and getattr(each, "node_group", None) == tree)
    return next(found, None)


def of_the_user(obj: Any) -> list[Any]:
    """The object's Geometry Nodes modifiers that Sakuga did not make."""
    running = (each for each in obj.modifiers if getattr(each, "node_group", None))
    return [each for each in running if not builder.is_own(each.node_group)]


def _named(modifier: Any, kind: str) -> list[Any]:
    """The data-blocks of a kind that a modifier's inputs and nodes are set to, in groups too."""
    trees = [modifier.node_group]
    inputs = (each for each in trees[0].interface.items_tree if each.item_type == "SOCKET")
    found = [
        compat.modifier_value(modifier, each.identifier)
        for each in inputs
        if each.in_out == "INPUT" and each.socket_type == f"NodeSocket{kind}"
    ]
    for node in (node for tree in trees for node in tree.nodes):
        found += [each.default_value for each in node.inputs if each.type == kind.upper()]
        found.append(getattr(node, kind.lower(), None))
        if node.type == "GROUP" and node.node_tree and node.node_tree not in trees:
            trees.append(node.node_tree)
    return list(dict.fromkeys(filter(None, found)))


def materials_named(modifier: Any) -> list[Material]:
    return _named(modifier, "Material")


def objects_named(modifier: Any) -> list[Any]:
    """With those in the collections that it names."""
    in_collections = (obj for each in _named(modifier, "Collection") for obj in each.all_objects)
    return [*_named(modifier, "Object"), *in_collections]


def swap(
    obj: Object, previous: NodeTree | None, tree: NodeTree, name: str, place: int = 0
) -> Modifier:
    """Put `tree` in the modifier that ran `previous`, or else in a new one at `index` in
    the stack.
    """
    modifier: Any = running(obj, previous)
    if modifier is None:
        modifier = attach(obj, tree, name)
        obj.modifiers.move(obj.modifiers.find(modifier.name), place)
    modifier.node_group = tree
    return modifier


def remove(obj: Object, unwanted: Iterable[Any]) -> None:
    """Remove modifiers. Blender 5.2 would go on counting them as users of their inputs."""
    for modifier in list(unwanted):
        tree = getattr(modifier, "node_group", None)
        for item in tree.interface.items_tree if tree else ():
            if item.item_type == "SOCKET" and item.in_out == "INPUT":
                given = compat.modifier_input(modifier, item.identifier)
                if isinstance(getattr(given, "value", None), ID):
                    given.value = None
        obj.modifiers.remove(modifier)


def detach(obj: Object, tree: NodeTree | None) -> list[str]:
    """Remove the group's modifier and discard the group. Returns the names of edited data kept."""
    if modifier := running(obj, tree):
        remove(obj, [modifier])
    return edits.discard(tree)


def read_by(tree: NodeTree | None) -> list[ID]:
    """The data-blocks, such as objects and collections, that the group's node inputs are set to."""
    sockets = (socket for node in (tree.nodes if tree else ()) for socket in node.inputs)
    values = (getattr(socket, "default_value", None) for socket in sockets)
    return [value for value in values if isinstance(value, ID)]
