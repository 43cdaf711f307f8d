"""Nodes that bend an agent's legs, so that its feet stand on the ground under them.

All is in the agent's own space, in which its clip walks on the floor z = 0.
"""

from collections.abc import Sequence
from typing import NamedTuple

from bpy.types import NodeTree

from ...bridge.nodes.builder import GeometryGroup, Socket, shared
from ...solvers.crowd.stepping import STRAIGHTEST

WEIGHTS = "crowd_left_leg", "crowd_right_leg"
"""On a character's vertices: how far each follows the thigh, the shin and the foot."""
_ROLLING = 0.25
"""A foot tilts about the floor under it, or this share of the leg below its ankle at most."""
_ROOM = 0.2
"""How far hair keeps above a slope of 1, for the edges of steps, in heights of the hips."""


class Leg(NamedTuple):
    hip: Socket
    knee: Socket
    ankle: Socket
    offset: Socket
    """How far the floor under the ankle is to be moved."""
    slope: Socket
    """The slope that the floor is to have there, in x and y."""

    @property
    def lengths(self) -> tuple[Socket, Socket]:
        return (self.knee - self.hip).length(), (self.ankle - self.knee).length()


class BentLegs(NamedTuple):
    drop: Socket
    """How far the body is raised, which is mostly below zero."""
    hips: Socket
    """Their height in the pose."""
    matrices: Sequence[Socket]
    """For the thigh, the shin and the foot of each leg, from the pose to the bent one."""


def bend(graph: GeometryGroup, legs: Sequence[Leg], raised: Socket) -> BentLegs:
    """Two-bone IK. The body is `raised` above the feet's mean floor, if both legs then reach."""
    feet = [_foot(graph, leg) for leg in legs]
    ankles = [foot @ leg.ankle for foot, leg in zip(feet, legs, strict=True)]
    left, right = (leg.offset.xyz()[2] for leg in legs)
    first, second = map(_highest_hip, legs, ankles)
    reached = first.math("SMOOTH_MIN", second, (left - right).math("ABSOLUTE") * 0.3)
    drop = reached.math("MINIMUM", (left + right) * 0.5 + raised)
    matrices = []
    for leg, foot, ankle in zip(legs, feet, ankles, strict=True):
        hip = leg.hip + graph.vector(z=drop)
        knee = _knee(leg, hip, ankle)
        matrices += [
            _turned(graph, leg.hip, hip, leg.knee - leg.hip, knee - hip),
            _turned(graph, leg.ankle, ankle, leg.ankle - leg.knee, ankle - knee),
            foot,
        ]
    return BentLegs(drop, legs[0].hip.xyz()[2], matrices)


def _foot(graph: GeometryGroup, leg: Leg) -> Socket:
    x, y, z = leg.ankle.xyz()
    thigh, shin = leg.lengths
    pivot = graph.vector(x, y, (z - (thigh + shin) * _ROLLING).math("MAXIMUM", 0))
    up = graph.vector(z=1)
    return _turned(graph, pivot, pivot + leg.offset, up, up - leg.slope)


def _highest_hip(leg: Leg, ankle: Socket) -> Socket:
    """How far the hip can be raised with the ankle there."""
    thigh, shin = leg.lengths
    reach = ((thigh + shin) * STRAIGHTEST).math("MAXIMUM", (leg.ankle - leg.hip).length())
    x, y, z = (ankle - leg.hip).xyz()
    return z + (reach * reach - x * x - y * y).math("SQRT")


def _knee(leg: Leg, hip: Socket, ankle: Socket) -> Socket:
    """The knee between the new hip and ankle. It bends about the same axis as in the pose."""
    thigh, shin = leg.lengths
    forward = leg.hip.graph.vector(y=shin * -0.03)  # For a straight leg.
    hinge = (leg.knee - leg.hip + forward).cross(leg.ankle - leg.hip)
    way, span = (ankle - hip).unit(), (ankle - hip).length()
    along = (thigh * thigh - shin * shin + span * span) / (span * 2)
    out = (thigh * thigh - along * along).math("SQRT")
    return hip + way * along + way.cross(hinge).unit() * out


def _turned(graph: GeometryGroup, place: Socket, to: Socket, way: Socket, onto: Socket) -> Socket:
    """The rigid matrix that moves a `place` `to` another, and turns a `way` `onto` another."""
    axis = way.cross(onto)
    angle = axis.length().math("ARCTAN2", way.dot(onto))
    rotation = graph.node("FunctionNodeAxisAngleToRotation", axis, angle)
    turned = graph.node("FunctionNodeRotateVector", place, rotation)
    return graph.node("FunctionNodeCombineTransform", to - turned, rotation)


def _skinned(
    graph: GeometryGroup, mesh: Socket, matrices: Sequence[Socket]
) -> tuple[Socket, Socket]:
    """By linear blend skinning. Also returns how far each vertex follows no leg."""
    left, right = (graph.attribute(name, "FLOAT_VECTOR") for name in WEIGHTS)
    place, total = graph.position(), (left + right).dot((1, 1, 1))
    rest = total * -1 + 1
    shares = zip(matrices, (*left.xyz(), *right.xyz()), strict=True)
    blended = sum(((matrix @ place) * share for matrix, share in shares), place * rest)
    return graph.node("GeometryNodeSetPosition", mesh, total, Position=blended), rest


@shared("Sakuga Short Stride")
def with_joints_moved(graph: GeometryGroup) -> NodeTree:
    """The mesh of the pose of that `Number`, with its legs' joints moved.

    For each pose, the vertices of `Joints` are the six joints, and then their new places.
    """
    joints, number = graph.inputs({"Joints": "Geometry", "Number": "Int"}).values()
    places = [graph.sample(joints, "POINT", graph.position(), number * 12 + n) for n in range(12)]
    matrices, moved = [], graph.number(0)
    for first in (0, 3):
        (hip, knee, ankle), (_, to_knee, to_ankle) = places[first:][:3], places[first + 6 :][:3]
        moved += (to_ankle - ankle).length()
        matrices += [
            _turned(graph, hip, hip, knee - hip, to_knee - hip),
            _turned(graph, ankle, to_ankle, ankle - knee, to_ankle - to_knee),
            graph.node("FunctionNodeCombineTransform", to_ankle - ankle),
        ]
    return graph.finish(graph.geometry.unless(moved, _skinned(graph, graph.geometry, matrices)[0]))


def deformed(graph: GeometryGroup, mesh: Socket, bent: BentLegs, slope: Socket) -> Socket:
    """The mesh of a pose with its legs bent.

    What else hangs near the floor, as long hair does, is raised where the floor now rises.
    """
    (mesh, rest), place = _skinned(graph, mesh, bent.matrices), graph.position()
    rise = (place.dot(slope) + slope.length() * bent.hips * _ROOM - bent.drop).math("MAXIMUM", 0)
    lowness = (place.xyz()[2] / bent.hips * -1 + 1).math("MAXIMUM", 0)
    lift = (rise * lowness.math("POWER", 1.2) + bent.drop) * rest
    return graph.node("GeometryNodeSetPosition", mesh, Offset=graph.vector(z=lift))
