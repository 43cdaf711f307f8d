"""Reads the rigid bodies and joints of a model that MMD Tools imported. It need not be enabled."""

from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Euler

from ...solvers.math.arrays import Floats
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway.from_mmd import MMDJoint, MMDRigidBody
from ..data import addon_data, buffers, objects

TRACKING_CONSTRAINT = "mmd_tools_rigid_track"
"""Once MMD Tools has built the physics, a bone follows its body by a constraint of this name."""
_BONE_CONSTRAINT = "mmd_tools_rigid_parent"
_ROOT, _JOINT = 2, 22
"""Values of `mmd_type`."""
_FOLLOWS_BONE = 1
"""A value of `mmd_rigid.type`."""


def read(rig: Object, skeleton: Skeleton) -> tuple[list[MMDRigidBody], list[MMDJoint]]:
    """The model's rigid bodies and joints in armature space. Both are empty if it is no
    MMD model.
    """
    root = _root_of(rig)
    parts: list[Any] = objects.descendants(root) if root else []
    parts = [obj for obj in parts if _root_of(obj) == root]  # A prop may be a model too.
    index = {name: bone for bone, name in enumerate(skeleton.names)}
    tracking = (
        (bone.name, bone.constraints.get(TRACKING_CONSTRAINT)) for bone in objects.pose_bones(rig)
    )
    tracked_by = {each.target.parent: name for name, each in tracking if each and each.target}
    bodies = {
        obj: _body(obj, index.get(tracked_by.get(obj) or _bone_name(obj), -1))
        for obj in parts
        if addon_data.is_mmd_rigid_body(obj)
    }
    numbers = {obj: number for number, obj in enumerate(bodies)}

    joints = []
    for obj in (each for each in parts if addon_data.stored(each, "mmd_type") == _JOINT):
        joint = obj.rigid_body_constraint
        if joint and joint.object1 in numbers and joint.object2 in numbers:
            limits = [
                [getattr(joint, f"limit_ang_{axis}_{end}") for axis in "xyz"]
                for end in ("lower", "upper")
            ]
            pair = numbers[joint.object1], numbers[joint.object2]
            matrix = _at_rest(obj)
            joints.append(MMDJoint(pair, matrix[:3, 3], matrix[:3, :3], np.array(limits)))
    return list(bodies.values()), joints


def _root_of(obj: Object) -> Object | None:
    root = obj.parent
    while root and addon_data.stored(root, "mmd_type") != _ROOT:
        root = root.parent
    return root


def _bone_name(body: Any) -> str:
    """The name of the body's bone, from its constraint if it has one, or else as it was stored.

    The constraint follows a renamed bone, but building the physics removes it from dynamic bodies.
    """
    constraint = body.constraints.get(_BONE_CONSTRAINT)
    stored = addon_data.stored(body, "mmd_rigid", {}).get("bone", "")
    return constraint.subtarget if constraint else stored


def _body(obj: Any, bone: int) -> MMDRigidBody:
    settings = addon_data.stored(obj, "mmd_rigid", {})
    points = buffers.read(obj.data.vertices, "co", 3) * np.array(obj.scale)
    buffers.check_usable(obj.name, "vertex", points)
    shape = obj.rigid_body.collision_shape if obj.rigid_body else "BOX"
    half_extents = np.abs(points).max(0, initial=0)
    # A coarse round mesh does not reach its radius along every axis.
    if round_axes := {"SPHERE": 3, "CAPSULE": 2}.get(shape):
        half_extents[:round_axes] = half_extents[:round_axes].max()
    return MMDRigidBody(
        bone,
        settings.get("type", _FOLLOWS_BONE) != _FOLLOWS_BONE,
        shape,
        _at_rest(obj),
        half_extents,
        obj.rigid_body.mass if obj.rigid_body else 1.0,
        settings.get("collision_group_number", 1),
        frozenset(np.flatnonzero(list(settings.get("collision_group_mask", ()))).tolist()),
    )


def _at_rest(obj: Any) -> Floats:
    """The object's rest matrix in armature space. Building the physics moves it, but keeps a
    backup.
    """
    rotation = obj.get("__backup_rotation_euler__", obj.rotation_euler)
    order: Any = obj.rotation_mode if len(obj.rotation_mode) == 3 else "YXZ"
    matrix = buffers.matrix(Euler(rotation[:], order).to_matrix().to_4x4())
    matrix[:3, 3] = obj.get("__backup_location__", obj.location)[:]
    buffers.check_usable(obj.name, "transform", matrix)
    return matrix
