"""Walks a node group's links, in an order that does not depend on node names or positions."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

Wires = dict[str, list[tuple[int, str]]]
"""For each linked input's identifier: its sources, as (node number, output identifier)."""


def carries(link: Any) -> bool:
    """Whether the link passes a value. Blender marks cycles as invalid, but not a node's
    self-link.
    """
    return bool(link.is_valid and not link.is_muted and link.from_node != link.to_node)


def upstream(tree: Any) -> Iterator[tuple[Any, Wires]]:
    """Yield each node that the group's output depends on, with its input links.

    The walk is breadth first from the output, and skips reroutes. Nodes are numbered in that order.
    """
    feeds = defaultdict(list)
    for link in sorted(tree.links, key=lambda each: each.multi_input_sort_id):
        if carries(link):
            feeds[link.to_socket].append(link.from_socket)

    def sources(socket: Any) -> Iterator[Any]:
        for output in feeds.get(socket, ()):
            yield from sources(output.node.inputs[0]) if output.node.type == "REROUTE" else [output]

    found = [each for each in tree.nodes if each.type == "GROUP_OUTPUT" and each.is_active_output]
    numbers = dict.fromkeys(found, 0)
    for node in found:
        wires: Wires = {}
        for socket in node.inputs:
            for output in sources(socket):
                if output.node not in numbers:
                    numbers[output.node] = len(found)
                    found.append(output.node)
                wire = numbers[output.node], output.identifier
                wires.setdefault(socket.identifier, []).append(wire)
        yield node, wires
