"""Symbolic values in a material, called terms: constants, node outputs, and mixes of terms."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..nodes import traversal
from ..nodes.builder import Graph, Socket
from . import node_maths

_AS_FIRST_COLOUR = "sakuga_as_first_colour"


class Port(NamedTuple):
    """A node's socket, and the group nodes that it lies inside, outermost first."""

    socket: Any
    groups: tuple[Any, ...] = ()


class MixExpression(NamedTuple):
    """The result of a Mix Color node with that blend `mode`. `LESS_THAN` compares, as in Math."""

    factor: "Term"
    first: "Term"
    second: "Term"
    mode: str = "MIX"


Term = float | tuple[float, ...] | Port | MixExpression
Links = Callable[[Any], dict[Any, Any]]
"""A function like `links_of`, which callers may cache."""


def is_constant(term: Term) -> bool:
    return not isinstance(term, Port | MixExpression)


def blend(factor: Term, first: Term, second: Term, mode: str = "MIX") -> Term:
    """Mix two terms, folding constants and dropping operands that change nothing."""
    if all(map(is_constant, (factor, first, second))):
        share, a, b = (np.array(each, float).reshape(-1, 1) for each in (factor, first, second))
        values = node_maths.mix(share, a, b, mode).ravel().tolist()
        return tuple(values) if len(values) > 1 else values[0]
    neutral = {"MULTIPLY": (1, (1, 1, 1)), "ADD": (0, (0, 0, 0))}.get(mode, ())
    if factor == 0 or second in neutral:
        return first
    if factor == 1 and first in neutral:
        return second
    return MixExpression(factor, first, second, mode)


def product(*factors: Term) -> Term:
    result: Term = 1.0
    for factor in factors:
        result = blend(1.0, result, factor, "MULTIPLY")
    return result


def links_of(tree: Any) -> dict[Any, Any]:
    """The output that feeds each linked input."""
    return {link.to_socket: link.from_socket for link in tree.links if traversal.carries(link)}


def source_of(port: Port, links: Links = links_of) -> Term:
    """The output that feeds an input, or the input's constant value if nothing does.

    Links are followed through reroutes, muted nodes and group inputs.
    """
    socket, groups = port
    output = links(socket.id_data).get(socket) if socket.is_linked else None
    if output is None:
        value = getattr(socket, "default_value", 0.0)
        if isinstance(value, str):  # A menu.
            return 0.0
        return float(value) if isinstance(value, int | float) else tuple(value[:3])
    node = output.node
    if node.type == "REROUTE":
        return source_of(Port(node.inputs[0], groups), links)
    if node.type == "GROUP_INPUT":
        outer = Port(_twin(groups[-1].inputs, output), groups[:-1]) if groups else None
        return source_of(outer, links) if outer else 0.0
    if _AS_FIRST_COLOUR in node:
        return source_of(Port(node.inputs[1], groups), links)
    if node.mute:
        through = (each.from_socket for each in node.internal_links if each.to_socket == output)
        return source_of(Port(bypass, groups), links) if (bypass := next(through, None)) else 0.0
    return Port(output, groups)


def mark_as_first_colour(mix: Any) -> None:
    """Have a Mix Color node read as its first colour, as it gives the other only elsewhere."""
    mix[_AS_FIRST_COLOUR] = True


def _twin(sockets: Any, socket: Any) -> Any:
    """The same socket of a group, seen from its other side."""
    return next(each for each in sockets if each.identifier == socket.identifier)


def inside(port: Port) -> Port | None:
    """For a group node's output, the matching input of the Group Output node inside the group."""
    node = port.socket.node
    nodes = node.node_tree.nodes if node.node_tree else ()
    exits = (each for each in nodes if each.type == "GROUP_OUTPUT" and each.is_active_output)
    found = next(exits, None)
    return Port(_twin(found.inputs, port.socket), (*port.groups, node)) if found else None


def inputs_of(node: Any, groups: tuple[Any, ...] = ()) -> dict[str, Port]:
    """A node's inputs, by their names in lower case."""
    return {socket.name.lower(): Port(socket, groups) for socket in node.inputs}


def ports(term: Term | None) -> list[Port]:
    """The node outputs that appear directly in a term."""
    if isinstance(term, MixExpression):
        return [port for each in term[:3] for port in ports(each)]
    return [term] if isinstance(term, Port) else []


def upstream(*terms: Term | None) -> list[Port]:
    """All the outputs that the terms depend on, those inside groups included."""
    found, links = [port for term in terms for port in ports(term)], cache(links_of)
    seen = set(found)
    for port in found:
        node = port.socket.node
        inputs = [Port(each, port.groups) for each in node.inputs if each.enabled]
        for each in filter(None, [inside(port)] if node.type == "GROUP" else inputs):
            if isinstance(source := source_of(each, links), Port) and source not in seen:
                seen.add(source)
                found.append(source)
    return found


def missing_images(*terms: Term | None) -> list[str]:
    """The names of the images that the terms depend on, and whose files cannot be read."""
    nodes = (port.socket.node for port in upstream(*terms))
    images = (node.image for node in nodes if node.type == "TEX_IMAGE" and node.image)
    return list(dict.fromkeys(image.name for image in images if not image.size[0]))


def as_input(graph: Graph, term: Term, as_colour: bool) -> Any:
    """Build a term in the material's top-level tree, and return it as an input for `graph.node`.

    A node group that the term lies inside gets a new output, so no other material may share that
    group.
    """
    if isinstance(term, Port):
        return Socket(graph, _led_out(term))
    if not isinstance(term, MixExpression):
        return (*np.resize(term, 3), 1) if as_colour else float(np.mean(term))
    compares = term.mode == "LESS_THAN"
    pair = [as_input(graph, each, not compares) for each in (term.first, term.second)]
    if compares:
        return graph.node("ShaderNodeMath", *pair, operation=term.mode)
    factor = as_input(graph, term.factor, False)
    return graph.node("ShaderNodeMixRGB", factor, *pair, blend_type=term.mode)


def _led_out(port: Port) -> Any:
    """Expose a socket through a new output on each enclosing group. Returns the outermost
    output.
    """
    socket = port.socket
    for node in reversed(port.groups):
        tree = node.node_tree
        tree.interface.new_socket("Paint", in_out="OUTPUT", socket_type="NodeSocketColor")
        exits = [each for each in tree.nodes if each.type == "GROUP_OUTPUT"]
        for each in exits or [tree.nodes.new("NodeGroupOutput")]:
            tree.links.new(socket, each.inputs[-2])  # The last is the blank one for dragging.
        socket = node.outputs[-1]
    return socket
