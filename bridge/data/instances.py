"""Collection instances: what they show, and where."""

from typing import Any

from bpy.types import Object

from ..nodes.builder import GeometryGroup, Socket
from . import objects


def shown_by(instancer: Any) -> list[Object]:
    """The objects of its collection that render. Empty if it is no collection instance."""
    collection = instancer.instance_type == "COLLECTION" and instancer.instance_collection
    collections = [collection] if collection else []
    for each in collections:
        collections += (child for child in each.children if not child.hide_render)
    inside = dict.fromkeys(obj for each in collections for obj in each.objects)
    return list(filter(objects.may_render, inside))


def placement(graph: GeometryGroup, instancer: Any) -> Socket:
    """Nodes for the matrix from where its objects stand in the world to where it shows them."""
    offset = [-each for each in instancer.instance_collection.instance_offset]
    own = graph.node("GeometryNodeObjectInfo", instancer)["Transform"]
    return own @ graph.node("FunctionNodeCombineTransform", offset)
