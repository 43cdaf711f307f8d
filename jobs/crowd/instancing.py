"""The node groups that show a crowd: each agent is an instance of one of its characters' poses."""

from collections.abc import Mapping
from math import pi
from typing import Any, NamedTuple

import numpy as np
from bpy.types import NodeTree, Object

from ...bridge.data import head_attributes
from ...bridge.nodes import builder, crowd_nodes
from ...bridge.nodes.crowd_nodes import STAND_INS
from ...bridge.nodes.vertex_cache import VertexCache
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from . import close_up_nodes
from .agent_mesh import MOVE, SLOPE, SLOPE_BASE, SLOPE_UNIT, STEPS
from .pose_instances import CONTENTS

_QUARTER = (0, 0, pi / 2)


def standing(crowd: Any, table: Object, correction: Floats) -> NodeTree:
    """The node group that shows agents at their starts. `correction` is `CrowdSpace.correction`."""
    graph = builder.GeometryGroup(crowd.name)
    position = graph.position() + graph.attribute(MOVE, "FLOAT_VECTOR")
    attitude = graph.vector(z=graph.attribute("yaw"))
    footing = {
        key: graph.attribute(key, "INT") for key in (SLOPE, *STEPS) if key in crowd.data.attributes
    }
    pose = graph.attribute("pose", "INT")
    return _shown(graph, table, correction, _Fields(position, attitude, pose, footing))


def moving(
    name: str, table: Object, correction: Floats, frame_range: FrameRange, values: dict[str, Floats]
) -> NodeTree:
    """The node group that plays a bake. `values` has "position", "pose" and "attitude" by frame.

    An attitude is a yaw, or three angles: bank, dive and yaw. It may have `footing_values` too.
    """
    graph = builder.GeometryGroup(name)
    cache = VertexCache(
        graph, f"{name} Cache", frame_range, values, graph.attribute("column", "INT")
    )
    turn = cache["attitude"]
    if values["attitude"].ndim == 2:
        turn = graph.vector(z=turn)
    else:  # The three are XYZ Euler angles for a body that faces +X.
        turn = graph.node(
            "FunctionNodeRotateRotation", turn - _QUARTER, _QUARTER, rotation_space="LOCAL"
        )
    footing = {key: cache.nearest(key) for key in (SLOPE, *STEPS) if key in values}
    fields = _Fields(cache["position"], turn, cache.nearest("pose"), footing)
    return _shown(graph, table, correction, fields)


class _Fields(NamedTuple):
    """Of the crowd's vertices."""

    position: builder.Socket
    rotation: builder.Socket
    pose: builder.Socket
    footing: Mapping[str, builder.Socket]


def _shown(
    graph: builder.GeometryGroup, table: Any, correction: Floats, fields: _Fields
) -> NodeTree:
    is_light = graph.node("FunctionNodeInputBool", name=STAND_INS, label=STAND_INS)
    is_light &= graph.node("GeometryNodeIsViewport")
    position, is_plain = fields.position, np.array_equal(correction, np.eye(3))
    if not is_plain:
        position = _matrix(graph, np.linalg.inv(correction)) @ position
    pose = graph.node("FunctionNodeFloatToInt", fields.pose)
    points = graph.capture(
        graph.node("GeometryNodeSetPosition", graph.geometry, Position=position),
        "POINT",
        Pose=pose.unless(is_light, graph.attribute("stand_in", "INT")),
        Slope=_slope(graph, fields.footing.get(SLOPE)),
    )
    poses, pose, slope = graph.geometry_of(table), points["Pose"], points["Slope"]
    with_rows = graph.store(points, "POINT", **{crowd_nodes.ROW: pose})
    points = with_rows.unless(graph.node("GeometryNodeIsViewport"), points)
    contents = table.get(CONTENTS, {})
    for key in filter(contents.__contains__, head_attributes.VECTORS):
        vector = graph.sample(poses, "INSTANCE", graph.attribute(key, "FLOAT_VECTOR"), pose)
        points = graph.store(points, "POINT", **{key: vector})
    if close_up_nodes.TRAITS in contents:
        points = graph.call(
            close_up_nodes.group(),
            *(points, poses, pose, fields.rotation, slope),
            *(fields.footing.get(key, 0) for key in STEPS),
            _matrix(graph, correction),
            contents["vertices"],
            is_light,
        )
        poses, pose, slope = points["Poses"], points["Pose"], points["Slope"]
    agents = graph.node(
        "GeometryNodeInstanceOnPoints",
        points,
        Instance=poses,
        Pick_Instance=True,
        Instance_Index=pose,
        Rotation=fields.rotation,
        Scale=graph.attribute("scale", "FLOAT_VECTOR"),
    )
    matrix = own = graph.node("GeometryNodeInstanceTransform")
    if SLOPE in fields.footing:
        across, along, _ = slope.xyz()
        matrix @= graph.node("FunctionNodeCombineMatrix", 1, 0, across, 0, 0, 1, along)
    if not is_plain:
        matrix = _matrix(graph, correction) @ matrix
    if matrix is not own:
        agents = graph.node("GeometryNodeSetInstanceTransform", agents, Transform=matrix)
    return graph.finish(agents)


def _slope(graph: builder.GeometryGroup, packed: builder.Socket | None) -> builder.Socket:
    if packed is None:
        return graph.vector()
    digits = graph.vector(packed.math("MODULO", SLOPE_BASE), packed / SLOPE_BASE)
    return (digits - (SLOPE_BASE / 2, SLOPE_BASE / 2, 0)) * SLOPE_UNIT


def _matrix(graph: builder.GeometryGroup, linear: Floats) -> builder.Socket:
    columns = np.pad(linear.T, ((0, 0), (0, 1)))
    return graph.node("FunctionNodeCombineMatrix", *columns.ravel().tolist())
