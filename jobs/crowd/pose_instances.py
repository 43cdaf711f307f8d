"""Builds the pose table: an object with an instance for each pose of a crowd's characters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Mesh, NodeTree, Object

from ...bridge.data import meshes
from ...bridge.nodes import builder, crowd_nodes, mesh_nodes, modifiers, storage_objects
from ...bridge.nodes.crowd_nodes import RECIPES
from ...solvers.crowd.pose_clips import Blends, Playing
from ...solvers.math.arrays import Floats
from . import leg_nodes

CONTENTS = "sakuga_contents"
"""On the table: the names of its instances' attributes, and the most vertices that a pose has."""
_STAND_IN_DETAIL = 9
"""A coarse viewport stand-in merges vertices within the character's size divided by this."""
_CASTER_DETAIL = 16
"""Likewise, for the coarse copy of a pose that casts a far agent's shadow."""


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
    poses, values = graph.join_in_order(shown), _values(characters)
    for key, vectors in values.items():
        meshes.set_attribute(rows, key, vectors)
        field = graph.attribute(key, "FLOAT_VECTOR")
        stored = graph.sample(graph.geometry, "POINT", field, graph.index())
        poses = graph.store(poses, "INSTANCE", **{key: stored})
    vertices = max(len(each.mesh.vertices) for each in characters)
    table[CONTENTS] = dict.fromkeys(values, 1) | {"vertices": vertices}
    table[crowd_nodes.COARSE_ROWS] = len(recipes)
    poses = graph.join_in_order([poses, *coarse]).unless(
        graph.node("GeometryNodeIsViewport"), poses
    )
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
    return graph.join_in_order(shown), graph.join_in_order(coarse)


def _pose_blend(
    graph: builder.GeometryGroup, poses: Poses
) -> Callable[[builder.Socket, builder.Socket], builder.Socket]:
    """A function from the numbers of a pose and of a vertex to the field of its position."""
    name, (clips, samples, weights) = poses.mesh.name, poses.blends
    terms, size = samples.shape[1], next(iter(clips.values())).shape[1]
    stored = (_stored(name, each, poses.hashes[clip]) for clip, each in clips.items())
    points = graph.join_in_order([graph.call(each) for each in stored])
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
