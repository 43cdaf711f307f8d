"""Tells whether an object moves or deforms over time, and samples its rigid motion."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from bpy.types import Collection, Object, Scene

from ...solvers.math.arrays import Floats, inverted
from ...solvers.progress import Task
from ..data import actions, native_physics, rna
from ..nodes import builder
from . import pose, snapshot

_TIMED_MODIFIERS = {"BUILD", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "WAVE"}
_TIMED_NODES = {"GeometryNodeInputSceneTime", "GeometryNodeSimulationOutput"}


def rigid_motion(
    scene: Scene, obj: Object | None, frames: Sequence[int], origin: int
) -> Task[Floats | None]:
    """The transforms (frames, 4, 4) from the object's place on frame `origin` to each frame.

    None if it stands still, changes size, or has a scale of zero.
    """
    if obj is None or not snapshot.may_move(obj):
        return None
    first = snapshot.matrix(scene, obj, origin)
    world = (yield from pose.sample_objects(scene, [obj], frames))[:, 0]
    sizes = np.linalg.norm(world[:, :3, :3], axis=1)
    keeps_size = np.allclose(sizes, np.linalg.norm(first[:3, :3], axis=0), rtol=1e-4, atol=0)
    # Keys that numpy plays differ from Blender's in their last digits.
    if np.allclose(world, first, rtol=1e-6, atol=1e-6) or not (keeps_size and sizes.all()):
        return None
    return pose.checked(obj.name, world) @ inverted(first)


def may_change_shape(obj: Any, seen: frozenset[Object] = frozenset()) -> bool:
    """Whether something animates the object's surface, or what it instances, in its own space.

    `seen` are the objects that are being asked already, since two may refer to each other.
    """
    if obj in seen:
        return False
    if any(map(_is_animated, (obj.data, getattr(obj.data, "shape_keys", None)))):
        return True
    if any(curve.data_path.startswith(("modifiers", "pose")) for curve in actions.animated(obj)):
        return True
    if obj.pose and any(bone.constraints for bone in obj.pose.bones):
        return True
    if obj.type == "MESH" and obj.modifiers and native_physics.moves(obj):
        return True
    used = [obj.instance_collection]
    for modifier in (each for each in obj.modifiers if each.show_render):
        trees = list(_groups(getattr(modifier, "node_group", None)))
        if modifier.type in _TIMED_MODIFIERS or any(map(_is_timed, trees)):
            return True
        used += _given_to(modifier, trees)
    return any(
        (each != obj.parent and snapshot.may_move(each)) or may_change_shape(each, seen | {obj})
        for each in _objects_among(used)
    )


def _is_animated(block: Any) -> bool:
    return bool(getattr(block, "animation_data", None)) and any(
        True for _ in actions.animated(block)
    )


def _groups(tree: Any) -> Iterator[Any]:
    """The node group and all that are nested in it."""
    if tree:
        yield tree
        for nested in {getattr(node, "node_tree", None) for node in tree.nodes}:
            yield from _groups(nested)


def _is_timed(tree: Any) -> bool:
    # Sakuga's own groups read the light through drivers, which moves no vertex.
    is_animated = _is_animated(tree) and not builder.is_own(tree)
    return is_animated or any(node.bl_idname in _TIMED_NODES for node in tree.nodes)


def _given_to(modifier: Any, trees: Sequence[Any]) -> list[Any]:
    """The values that a modifier and the nodes of its groups are set to."""
    if trees and builder.is_own(trees[0]):
        return []
    sockets = (each for tree in trees for node in tree.nodes for each in node.inputs)
    return [
        *rna.parts(modifier),
        *(each.value for each in (rna.group_inputs(modifier) if trees else ())),
        *(each.default_value for each in sockets if each.type in ("OBJECT", "COLLECTION")),
    ]


def _objects_among(values: Sequence[Any]) -> Iterator[Object]:
    for value in values:
        if isinstance(value, Collection):
            yield from value.all_objects
        elif isinstance(value, Object):
            yield value
