"""The node groups that show a crowd: each agent is an instance of one of its characters' poses.

The crowd's own mesh has a vertex for each agent, with all that does not change in time. So an
agent is removed by deleting its vertex, and the others keep their paths.
"""

from collections.abc import Callable, Mapping, Sequence
from math import pi
from typing import Any, NamedTuple

import bmesh
import bpy
import numpy as np
from bpy.types import Mesh, NodeTree, Object

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers, head_attributes, meshes
from ...bridge.nodes import builder, crowd_nodes, mesh_nodes, modifiers, storage_objects
from ...bridge.nodes.crowd_nodes import RECIPES, STAND_INS, TINT
from ...bridge.nodes.vertex_cache import VertexCache
from ...solvers.crowd.footing import Footing
from ...solvers.crowd.pose_clips import Blends, Playing
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, Ints
from ..cel import doubled_faces
from . import close_up_nodes, leg_nodes

_STAND_IN_DETAIL = 9
"""A coarse viewport stand-in merges vertices within the character's size divided by this."""
_CASTER_DETAIL = 16
"""Likewise, for the coarse copy of a pose that casts a far agent's shadow."""
_LEVEL = 0.002
_QUARTER = (0, 0, pi / 2)
_CONTENTS = "sakuga_contents"
"""On the table: the names of its instances' attributes, and the most vertices that a pose has."""
_MOVE, _SLOPE = "footing_move", "footing_slope"
_SLOPE_UNIT, _SLOPE_BASE = 2**-12, 2**15
"""A slope's two parts are stored in those units, as the digits of one integer in that base."""
_STEPS = tuple(f"footing_step_{number}" for number in range(len(close_up_nodes.STEPS)))


class Poses(NamedTuple):
    """One character's poses. Only its clips' samples are stored, and nodes blend them."""

    mesh: Mesh
    """In the first pose."""
    blends: Blends
    """Of points, which begin with the mesh's vertices."""
    hashes: Mapping[str, str]
    """Of each clip's samples."""
    anchor: Floats
    """The point of the clips that becomes the poses' origin."""
    values: Mapping[str, Floats]
    """Vectors (poses, 3), which become attributes of the poses' instances."""
    moved_joints: Floats | None
    """(poses, 2, 6, 3): the legs' joints before and after strides are shortened, if any is."""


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
            np.rint(each / _SLOPE_UNIT + _SLOPE_BASE / 2).clip(0, _SLOPE_BASE - 1).astype(np.int32)
            for each in (footing.slope.real, footing.slope.imag)
        )
        values[_SLOPE] = across + _SLOPE_BASE * along
    if footing and footing.steps is not None and footing.steps.any():
        steps = footing.steps.reshape(*footing.slope.shape, -1)
        values |= zip(_STEPS, np.moveaxis(steps, -1, 0), strict=True)
    return values


def agents_mesh(name: str, attributes: AgentAttributes, footing: Footing | None) -> Mesh:
    """`footing` is that of the first frame, with its `move` in the crowd's space."""
    mesh = meshes.new(name, attributes.position)
    for key, (values,) in footing_values(footing).items():
        meshes.set_numbers(mesh, key, "POINT", values)
    if footing and footing.move is not None:
        meshes.set_attribute(mesh, _MOVE, footing.move[0])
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


def join_on(temp_scene: TempScene, parts: Sequence[Object]) -> Object:
    """Add an object to the temporary scene that joins the parts into one mesh, in world space."""
    graph = builder.GeometryGroup("Sakuga Join")
    joined = _in_order(graph, [_flagged(graph, part) for part in parts])
    whole = temp_scene.add(bpy.data.meshes.new("Sakuga Join"))
    modifiers.attach(whole, temp_scene.keep(graph.finish(joined)), "Join")
    return whole


def _flagged(graph: builder.GeometryGroup, part: Object) -> builder.Socket:
    """The part's mesh, with what the tones' shadows have to know of its object."""
    flags = {
        crowd_nodes.CASTS_NONE: not part.visible_shadow,
        crowd_nodes.DOUBLED: doubled_faces.modifier_of(part),
    }
    true = graph.node("FunctionNodeInputBool", boolean=True)
    stored = {name: true for name, is_set in flags.items() if is_set}
    return graph.store(_with_own_materials(graph, part), "FACE", **stored)


def _with_own_materials(graph: builder.GeometryGroup, part: Object) -> builder.Socket:
    """Geometry Nodes sees a mesh's materials, and not those that an object links in their place."""
    geometry = graph.geometry_of(part, "RELATIVE")
    slots = enumerate(part.material_slots)
    if own := {index: slot.material for index, slot in slots if slot.link == "OBJECT"}:
        geometry = graph.capture(
            geometry, "FACE", Slot=graph.node("GeometryNodeInputMaterialIndex")
        )
        number = geometry["Slot"]
        for index, material in own.items():
            is_in_slot = graph.node("ShaderNodeMath", number, index, 0.5, operation="COMPARE")
            geometry = graph.node("GeometryNodeSetMaterial", geometry, is_in_slot, material)
    return geometry


def drop_unused_slots(mesh: Any) -> None:
    if len(mesh.materials) > 1:
        slots = meshes.slots(mesh).clip(0, len(mesh.materials) - 1)
        used, numbers = np.unique(slots, return_inverse=True)
        meshes.set_slots(mesh, [mesh.materials[each] for each in used.tolist()], numbers)


def _in_order(graph: builder.GeometryGroup, geometries: Sequence[builder.Socket]) -> builder.Socket:
    return graph.join(reversed(geometries))  # Blender joins the last link first.


def pose_table(name: str, characters: Sequence[Poses], recipes: Floats) -> Object:
    """An object, in no scene, with an instance for each character's stand-in and each pose.

    It does not depend on time, so Blender builds it once. Poses picked from a collection would lose
    their motion blur. `recipes` has a row for each instance and a column for each field of
    `Playing`, which `recipes_of` reads back.
    """
    graph = builder.GeometryGroup(name)
    shown, coarse = zip(*(_instances(graph, each) for each in characters), strict=True)
    rows = meshes.new(name, np.zeros((len(recipes), 3)))
    table = storage_objects.add(name, rows)
    table[RECIPES] = dict(zip(Playing._fields, recipes.T.tolist(), strict=True))
    poses, values = _in_order(graph, shown), _values(characters)
    for key, vectors in values.items():
        meshes.set_attribute(rows, key, vectors)
        field = graph.attribute(key, "FLOAT_VECTOR")
        stored = graph.sample(graph.geometry, "POINT", field, graph.index())
        poses = graph.store(poses, "INSTANCE", **{key: stored})
    vertices = max(len(each.mesh.vertices) for each in characters)
    table[_CONTENTS] = dict.fromkeys(values, 1) | {"vertices": vertices}
    table[crowd_nodes.COARSE_ROWS] = len(recipes)
    poses = _in_order(graph, [poses, *coarse]).unless(graph.node("GeometryNodeIsViewport"), poses)
    modifiers.attach(table, graph.finish(poses), "Poses")
    return table


def _values(characters: Sequence[Poses]) -> dict[str, Floats]:
    """The characters' `values` for every instance. A stand-in has those of the first pose."""

    def rows(poses: Poses, key: str) -> Floats:
        own = poses.values.get(key, np.zeros((len(poses.blends.samples), 3)))
        return np.concatenate([own[:1], own])

    keys = dict.fromkeys(key for each in characters for key in each.values)
    return {key: np.concatenate([rows(each, key) for each in characters]) for key in keys}


def materials_of(tree: NodeTree | None) -> list[Any]:
    """The materials of the crowd's characters."""
    models = crowd_nodes.models_in(crowd_nodes.table_of(tree))
    return [material for model in models for material in model.data.materials]


def recipes_of(table: Any) -> Playing:
    return Playing(*(np.array(table[RECIPES][name]) for name in Playing._fields))


def _instances(graph: builder.GeometryGroup, poses: Poses) -> tuple[builder.Socket, builder.Socket]:
    """The instances of the stand-in and the poses, and as many coarse ones for shadows.

    Poses share all but their positions.
    """
    count, holder = len(poses.blends.samples), storage_objects.add(poses.mesh.name, poses.mesh)
    holder.vertex_groups.clear()
    model, size = graph.geometry_of(holder), float(np.ptp(meshes.points(poses.mesh), axis=0).max())
    blend = _pose_blend(graph, poses) if count > 1 else None

    joints = None
    if poses.moved_joints is not None:
        joints = graph.geometry_of(_store(poses.mesh.name, poses.moved_joints))

    def instance(mesh: builder.Socket) -> builder.Socket:
        return graph.node("GeometryNodeGeometryToInstance", mesh)

    def merged(mesh: builder.Socket, detail: int) -> builder.Socket:
        return graph.node("GeometryNodeMergeByDistance", mesh, Distance=size / detail)

    def in_every_pose(mesh: builder.Socket, vertex: builder.Socket) -> builder.Socket:
        if blend is None:
            return instance(mesh)

        def posed(number: builder.Socket) -> builder.Socket:
            position = blend(number, vertex) - poses.anchor.tolist()
            moved = graph.node("GeometryNodeSetPosition", mesh, Position=position)
            if joints and mesh is model:
                moved = graph.call(leg_nodes.with_joints_moved(), moved, joints, number)
            return instance(moved)

        return graph.for_each(graph.node("GeometryNodePoints", count), "POINT", posed)

    casting = graph.keep(model, "FACE", ~graph.attribute(crowd_nodes.CASTS_NONE, "BOOLEAN"))
    caster = merged(mesh_nodes.with_only(graph, casting, {}), _CASTER_DETAIL)
    caster = graph.keep(caster, "EDGE", graph.node("GeometryNodeInputMeshEdgeNeighbors"))
    caster = graph.capture(caster, "POINT", Vertex=graph.node("GeometryNodeSampleNearest", model))
    shown = instance(merged(model, _STAND_IN_DETAIL)), in_every_pose(model, graph.index())
    coarse = instance(caster), in_every_pose(caster, caster["Vertex"])
    return _in_order(graph, shown), _in_order(graph, coarse)


def _pose_blend(
    graph: builder.GeometryGroup, poses: Poses
) -> Callable[[builder.Socket, builder.Socket], builder.Socket]:
    """A function from the numbers of a pose and of a vertex to the field of its position."""
    name, (clips, samples, weights) = poses.mesh.name, poses.blends
    terms, size = samples.shape[1], next(iter(clips.values())).shape[1]
    stored = (_stored(name, each, poses.hashes[clip]) for clip, each in clips.items())
    points = _in_order(graph, [graph.call(each) for each in stored])
    recipes = graph.geometry_of(_store(name, np.dstack([samples, weights, 0 * weights])))
    position = graph.position()

    def blend(number: builder.Socket, vertex: builder.Socket) -> builder.Socket:
        total: Any = None
        for place in range(terms):
            row = number * terms + place
            sample, weight, _ = graph.sample(recipes, "POINT", position, row).xyz()
            term = graph.sample(points, "POINT", position, sample.floor() * size + vertex) * weight
            # Most poses have fewer terms than a cross-fade, and the switch skips the others' work.
            total = term if total is None else total.unless(weight > 0, total + term)
        return total

    return blend


def _stored(name: str, samples: Floats, their_hash: str) -> NodeTree:
    """A node group that gives a clip's samples as vertices.

    They are most of a crowd's file, so all crowds and bakes that have the same ones share it.
    """

    @builder.shared(f"Sakuga Clip {their_hash}")
    def group(graph: builder.GeometryGroup) -> NodeTree:
        return graph.finish(graph.geometry_of(_store(name, samples)))

    return group()


def _store(name: str, vectors: Floats) -> Object:
    return storage_objects.add(name, meshes.new(name, vectors.reshape(-1, 3)))


def standing(crowd: Any, table: Object, correction: Floats) -> NodeTree:
    """The node group that shows agents at their starts. `correction` is `CrowdSpace.correction`."""
    graph = builder.GeometryGroup(crowd.name)
    position = graph.position() + graph.attribute(_MOVE, "FLOAT_VECTOR")
    attitude = graph.vector(z=graph.attribute("yaw"))
    footing = {
        key: graph.attribute(key, "INT")
        for key in (_SLOPE, *_STEPS)
        if key in crowd.data.attributes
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
    footing = {key: cache.nearest(key) for key in (_SLOPE, *_STEPS) if key in values}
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
        Slope=_slope(graph, fields.footing.get(_SLOPE)),
    )
    poses, pose, slope = graph.geometry_of(table), points["Pose"], points["Slope"]
    with_rows = graph.store(points, "POINT", **{crowd_nodes.ROW: pose})
    points = with_rows.unless(graph.node("GeometryNodeIsViewport"), points)
    contents = table.get(_CONTENTS, {})
    for key in filter(contents.__contains__, head_attributes.VECTORS):
        vector = graph.sample(poses, "INSTANCE", graph.attribute(key, "FLOAT_VECTOR"), pose)
        points = graph.store(points, "POINT", **{key: vector})
    if close_up_nodes.TRAITS in contents:
        points = graph.call(
            close_up_nodes.group(),
            *(points, poses, pose, fields.rotation, slope),
            *(fields.footing.get(key, 0) for key in _STEPS),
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
    if _SLOPE in fields.footing:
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
    digits = graph.vector(packed.math("MODULO", _SLOPE_BASE), packed / _SLOPE_BASE)
    return (digits - (_SLOPE_BASE / 2, _SLOPE_BASE / 2, 0)) * _SLOPE_UNIT


def _matrix(graph: builder.GeometryGroup, linear: Floats) -> builder.Socket:
    columns = np.pad(linear.T, ((0, 0), (0, 1)))
    return graph.node("FunctionNodeCombineMatrix", *columns.ravel().tolist())
