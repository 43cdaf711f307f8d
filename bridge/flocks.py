"""The node groups that show a crowd: each agent is an instance of one of the character's poses."""

from collections.abc import Sequence

import bpy
from bpy.types import Mesh, NodeTree, Object

from ..solvers.arrays import Floats
from ..solvers.timing import Shot
from . import meshes, nodes
from .cache import Cache
from .stage import Stage


def join_on(stage: Stage, parts: Sequence[Object]) -> Object:
    """An object on the stage that is all the parts in one mesh, in world space."""
    graph = nodes.GeometryGroup("Sakuga Join")
    joined = graph.join(graph.geometry_of(part, "RELATIVE") for part in parts)
    whole = stage.add(bpy.data.meshes.new("Sakuga Join"))
    nodes.attach(whole, stage.keep(graph.finish(joined)), "Join")
    return whole


def pose_table(name: str, mesh: Mesh, poses: Floats) -> Object:
    """An object, in no scene, that evaluates to one instance for each pose (poses, vertices, 3).

    It does not depend on time, so Blender builds it once. Poses picked from a collection would
    lose their motion blur.
    """
    count, vertices, _ = poses.shape
    meshes.set_attribute(mesh, "position", poses[0])
    table = bpy.data.objects.new(name, mesh)
    graph = nodes.GeometryGroup(name)
    stacked = graph.geometry_of(bpy.data.objects.new(name, meshes.new(name, poses.reshape(-1, 3))))
    copies = graph.node(
        "GeometryNodeInstanceOnPoints",
        graph.node("GeometryNodePoints", count),
        Instance=graph.geometry,
    )
    position = graph.sample(stacked, "POINT", graph.position(), graph.index())
    posed = graph.node(
        "GeometryNodeSetPosition",
        graph.node("GeometryNodeRealizeInstances", copies),
        Position=position,
    )
    split = graph.node("GeometryNodeSplitToInstances", posed, Group_ID=graph.index() / vertices)
    nodes.attach(table, graph.finish(split), "Poses")
    return table


def standing(name: str, table: Object) -> NodeTree:
    """Agents on the crowd's own vertices, before any bake."""
    graph = nodes.GeometryGroup(name)
    angles = graph.vector(z=graph.attribute("yaw"))
    return _instanced(graph, graph.geometry, angles, graph.attribute("phase"), table)


def moving(name: str, table: Object, shot: Shot, paths: dict[str, Floats]) -> NodeTree:
    """Agents that follow a cache of `position`, Euler `angles` and `phase` in cycles."""
    graph = nodes.GeometryGroup(name)
    cache = Cache(graph, f"{name} Cache", shot, paths)
    points = graph.node("GeometryNodePoints", cache.items, cache["position"])
    return _instanced(graph, points, cache["angles"], cache["phase"], table)


def _instanced(
    graph: nodes.GeometryGroup,
    points: nodes.Socket,
    angles: nodes.Socket,
    phase: nodes.Socket,
    table: Object,
) -> NodeTree:
    poses = graph.geometry_of(table)
    count = graph.node("GeometryNodeAttributeDomainSize", poses, component="INSTANCES")
    # Blender wraps the index round the number of poses.
    agents = graph.node(
        "GeometryNodeInstanceOnPoints",
        points,
        Instance=poses,
        Pick_Instance=True,
        Instance_Index=(phase * count).floor(),
        Rotation=angles,
    )
    return graph.finish(agents)
