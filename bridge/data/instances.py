"""Collection instances: what they show, and where."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from bpy.types import Object

from ...solvers.math.arrays import Floats
from ..nodes.builder import GeometryGroup, Socket
from . import buffers, objects

DEEPEST = 8
"""Blender shows no instances that are nested deeper."""
Instancers = tuple[Any, ...]
"""Collection instances that each lie in the collection of the one before."""
Placed = tuple[Any, Instancers]
"""An object, and the instances that show it. It has none where it stands itself."""


def shown_by(instancer: Any, outer: Instancers = ()) -> Iterator[Placed]:
    """The objects that it renders, at any depth. None, if it is no collection instance."""
    collection = instancer.instance_type == "COLLECTION" and instancer.instance_collection
    collections, instancers = [collection] if collection else [], (*outer, instancer)
    for each in collections:
        collections += (child for child in each.children if not child.hide_render)
    inside = dict.fromkeys(obj for each in collections for obj in each.objects)
    for obj in filter(objects.may_render, inside):
        yield obj, instancers
        if len(instancers) < DEEPEST and obj not in instancers:
            yield from shown_by(obj, instancers)


def offset(instancer: Any) -> tuple[float, ...]:
    """The place in its collection that it shows at its origin."""
    return tuple(instancer.instance_collection.instance_offset)


def placed(graph: GeometryGroup, matrix: Socket, instancers: Instancers) -> Socket:
    """Nodes that take an object's matrix to where the instances show it."""
    for each in reversed(instancers):
        shift = graph.node("FunctionNodeCombineTransform", [-x for x in offset(each)])
        matrix = graph.node("GeometryNodeObjectInfo", each)["Transform"] @ shift @ matrix
    return matrix


def matrix_of(shown: Placed, evaluated: Callable[[Object], Any]) -> Floats:
    """The matrix with which an object is shown."""
    matrix = buffers.matrix(evaluated(shown[0]).matrix_world)
    for each in reversed(shown[1]):
        matrix[:3, 3] -= np.array(offset(each))
        matrix = buffers.matrix(evaluated(each).matrix_world) @ matrix
    return matrix
