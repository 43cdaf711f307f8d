"""A rope's tube, and the modifier that plays its bake."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Mesh, NodeTree, Object

from ...bridge.data import meshes
from ...bridge.nodes import builder, modifiers
from ...bridge.nodes.vertex_cache import VertexCache
from ...bridge.user_edits import edits
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints


def tube(name: str, points: Floats, faces: Sequence[Ints]) -> Mesh:
    mesh: Any = meshes.new(name, points, faces)
    mesh.shade_smooth()
    mesh.set_sharp_from_angle(angle=1.3)
    return mesh


def reshape(obj: Any, points: Floats, faces: Sequence[Ints]) -> list[str]:
    """Give the rope a new tube if its number of vertices has changed. Else its mesh and UVs stay.

    Returns the name of an edited mesh that had to be replaced, and stays in the file.
    """
    if len(obj.data.vertices) == len(points):
        return []
    mesh = tube(obj.name, points, faces)
    for material in obj.data.materials:
        mesh.materials.append(material)
    kept = edits.replace_data(obj, mesh)
    edits.mark_data(obj, but=("materials",))
    return kept


def write(
    obj: Object, previous: NodeTree | None, points: Floats, frame_range: FrameRange
) -> NodeTree:
    """Have the object's vertices play `points`, (frames, vertices, 3) in its own space."""
    graph = builder.GeometryGroup(obj.name)
    cache = VertexCache(graph, f"{obj.name} Cache", frame_range, {"position": points})
    tree = graph.finish(
        graph.node("GeometryNodeSetPosition", graph.geometry, Position=cache["position"])
    )
    edits.mark(tree)
    modifiers.swap(obj, previous, tree, "Sakuga Rope")
    return tree
