"""Geometry Nodes modifiers, known by their groups, and what those groups hold on to."""

from typing import Any

import bpy
from bpy.types import ID, Modifier, NodeTree, Object

from . import objects


def attach(obj: Object, tree: NodeTree, name: str) -> Modifier:
    modifier: Any = obj.modifiers.new(name, "NODES")
    modifier.node_group = tree
    return modifier


def running(obj: Object, tree: NodeTree | None) -> Modifier | None:
    """The object's modifier that runs the group, whatever it has been renamed to."""
    found = (each for each in obj.modifiers if tree and getattr(each, "node_group", None) == tree)
    return next(found, None)


def set_input(modifier: Any, name: str, value: Any) -> None:
    """Set one of the group's inputs on the modifier, if the group has it."""
    if socket := modifier.node_group.interface.items_tree.get(name):
        if hasattr(modifier, "properties"):
            getattr(modifier.properties.inputs, socket.identifier).value = value
        else:
            modifier[socket.identifier] = value
        modifier.id_data.update_tag()


def swap(obj: Object, previous: NodeTree | None, tree: NodeTree, name: str) -> Modifier:
    """Run the group in the modifier that ran the previous one, or else in a new one."""
    modifier: Any = running(obj, previous) or attach(obj, tree, name)
    modifier.node_group = tree
    return modifier


def detach(obj: Object, tree: NodeTree | None) -> None:
    """Remove the modifier that runs the group, and the group if nothing else holds it."""
    if modifier := running(obj, tree):
        obj.modifiers.remove(modifier)
    remove_unused(tree)


def read_by(tree: NodeTree | None) -> list[ID]:
    """The objects and collections that the group's nodes are set to."""
    sockets = (socket for node in (tree.nodes if tree else ()) for socket in node.inputs)
    values = (getattr(socket, "default_value", None) for socket in sockets)
    return [value for value in values if isinstance(value, ID)]


def remove_unused(tree: NodeTree | None) -> None:
    """Delete a group that nothing uses, and what only it read."""
    if tree and not tree.users:
        read = read_by(tree)
        called = {getattr(node, "node_tree", None) for node in tree.nodes}
        bpy.data.node_groups.remove(tree)
        owned = [obj for obj in read if isinstance(obj, Object) and not obj.users]
        inner = [getattr(each, "node_group", None) for obj in owned for each in obj.modifiers]
        objects.remove_unused(read)
        for group in [*inner, *called]:
            remove_unused(group)
