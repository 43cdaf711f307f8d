"""The crowd's own mesh, which has a vertex for each agent, with all that does not change in time.

So an agent is removed by deleting its vertex, and the others keep their paths.
"""

from typing import Any, NamedTuple

import bmesh
import numpy as np
from bpy.types import Mesh

from ...bridge.data import buffers, meshes
from ...bridge.nodes.crowd_nodes import TINT
from ...solvers.crowd.walkers import Footing
from ...solvers.math.arrays import Floats, Ints
from . import close_up_nodes

MOVE, SLOPE = "footing_move", "footing_slope"
SLOPE_UNIT, SLOPE_BASE = 2**-12, 2**15
"""A slope's two parts are stored in those units, as the digits of one integer in that base."""
STEPS = tuple(f"footing_step_{number}" for number in range(len(close_up_nodes.STEPS)))
_LEVEL = 0.002


class AgentAttributes(NamedTuple):
    """The attributes of the crowd's mesh, with a row for each agent, in the crowd's space."""

    position: Floats
    yaw: Floats
    number: Ints
    """The agent's id, which stays when others are deleted."""
    column: Ints
    """The agent's index in the vertex cache."""
    character: Ints
    stand_in: Ints
    """The row of its coarse stand-in in the pose table, as `pose` is of its starting pose."""
    pose: Ints
    scale: Floats
    tint: Floats


def footing_values(footing: Footing | None) -> dict[str, Ints]:
    """The slopes and steps (frames, agents) by their attributes' names, unless they are zero."""
    values: dict[str, Ints] = {}
    if footing and np.abs(footing.slope).max() > _LEVEL:
        across, along = (
            np.rint(each / SLOPE_UNIT + SLOPE_BASE / 2).clip(0, SLOPE_BASE - 1).astype(np.int32)
            for each in (footing.slope.real, footing.slope.imag)
        )
        values[SLOPE] = across + SLOPE_BASE * along
    if footing and footing.steps is not None and footing.steps.any():
        steps = footing.steps.reshape(*footing.slope.shape, -1)
        values |= zip(STEPS, np.moveaxis(steps, -1, 0), strict=True)
    return values


def agents_mesh(name: str, attributes: AgentAttributes, footing: Footing | None) -> Mesh:
    """`footing` is that of the first frame, with its `move` in the crowd's space."""
    mesh = meshes.new(name, attributes.position)
    for key, (values,) in footing_values(footing).items():
        meshes.set_numbers(mesh, key, "POINT", values)
    if footing and footing.move is not None:
        meshes.set_attribute(mesh, MOVE, footing.move[0])
    for key in ("number", "column", "character", "stand_in", "pose"):
        meshes.set_numbers(mesh, key, "POINT", getattr(attributes, key))
    for key, values in (
        ("yaw", attributes.yaw),
        ("scale", attributes.scale),
        (TINT, attributes.tint),
    ):
        meshes.set_attribute(mesh, key, values)
    return mesh


def agents_of(mesh: Mesh) -> AgentAttributes:
    count = len(mesh.vertices)

    def vectors(key: str) -> Floats:
        found: Any = mesh.attributes.get(key)
        return buffers.read(found.data, "vector", 3) if found else np.ones((count, 3))

    number, column, character, stand_in, pose = (
        meshes.numbers(mesh, key, count) for key in AgentAttributes._fields[2:7]
    )
    place = meshes.points(mesh), meshes.attribute(mesh, "yaw")
    return AgentAttributes(
        *place, number, column, character, stand_in, pose, vectors("scale"), vectors(TINT)
    )


def delete_agent(mesh: Mesh, agent: int) -> None:
    editable: Any = bmesh.new()
    editable.from_mesh(mesh)
    editable.verts.ensure_lookup_table()
    editable.verts.remove(editable.verts[agent])
    editable.to_mesh(mesh)
    editable.free()
    mesh.update()
