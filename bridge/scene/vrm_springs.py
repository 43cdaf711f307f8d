"""Reads the spring bones of a model that the VRM add-on imported. It need not be enabled."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from bpy.types import Object
from mathutils import Matrix

from ...solvers.math.arrays import Floats, mean_scale
from ...solvers.rig.skeleton import Skeleton
from ...solvers.vrm.springs import SpringCollider, SpringJoint, Springs
from ..animation import pose
from ..data import addon_data, objects

_CAPSULE = 1
"""A value of a 1.0 collider's `shape_type`."""


def read(rig: Object, skeleton: Skeleton) -> Springs:
    """The rig's spring joints and colliders, by bone index. A rig that is no VRM has none."""
    armature: Any = rig.data
    extension = addon_data.stored(armature, addon_data.VRM, {})
    names = addon_data.vrm_bone_names(armature)
    bone_of = {uuid: skeleton.names.index(name) for uuid, name in names.items()}
    reader = _Reader(rig, skeleton, bone_of)
    if extension.get("spec_version") == 0:
        joints, colliders = reader.version_0(
            extension.get("vrm0", {}).get("secondary_animation", {})
        )
    else:
        joints, colliders = reader.version_1(extension.get("spring_bone1", {}))
    return Springs(list(skeleton.names), {}, skeleton.heads, joints, colliders)


def are_live(rig: Any) -> bool:
    """Whether the add-on's Enable Animation is on, so that it poses the spring bones itself."""
    return bool(_settings(rig).get("enable_animation"))


def set_live(rig: Any, live: bool) -> None:
    if live != are_live(rig):
        _settings(rig)["enable_animation"] = live


def _settings(rig: Any) -> Any:
    return addon_data.stored(rig.data, addon_data.VRM, {}).get("spring_bone1", {})


class _Reader:
    """Converts the add-on's stored VRM 0.x or 1.0 settings into joints and colliders."""

    def __init__(self, rig: Object, skeleton: Skeleton, bone_of: dict[str, int]) -> None:
        self._rig, self._skeleton, self._bone_of = rig, skeleton, bone_of

    def version_0(self, data: Any) -> tuple[list[SpringJoint], list[SpringCollider]]:
        groups = data.get("collider_groups", ())
        key_of = {group.get("uuid"): key for key, group in enumerate(groups)}
        joints = []
        for group in data.get("bone_groups", ()):
            keys = frozenset(key_of[each] for each in _groups_met(group) if each in key_of)
            names = "stiffiness", "drag_force", "gravity_power", "hit_radius"
            stiffness, drag, gravity, radius = (group.get(name, 0.0) for name in names)
            joints += [
                SpringJoint(bone, group.get("comment", ""), stiffness, drag, gravity, radius, keys)
                for root in map(self._bone, group.get("bones", ()))
                if root is not None
                for bone in self._skeleton.subtree(root)
            ]
        colliders = [
            collider
            for key, group in enumerate(groups)
            for each in group.get("colliders", ())
            for collider in self._collider(key, group, each.get("bpy_object"), is_capsule=False)
        ]
        return joints, colliders

    def version_1(self, data: Any) -> tuple[list[SpringJoint], list[SpringCollider]]:
        listed = data.get("colliders", ())
        key_of = {each.get("uuid"): key for key, each in enumerate(listed)}
        members = {
            group.get("uuid"): [each.get("collider_uuid") for each in group.get("colliders", ())]
            for group in data.get("collider_groups", ())
        }
        joints = []
        for spring in data.get("springs", ()):
            met = (each for group in _groups_met(spring) for each in members.get(group, ()))
            keys = frozenset(key_of[each] for each in met if each in key_of)
            joints += [
                SpringJoint(
                    bone,
                    spring.get("vrm_name", ""),
                    each.get("stiffness", 1.0),
                    each.get("drag_force", 0.5),
                    each.get("gravity_power", 0.0),
                    each.get("hit_radius", 0.0),
                    keys,
                )
                for each in list(spring.get("joints", ()))[:-1]
                if (bone := self._bone(each.get("node", {}))) is not None
            ]
        colliders = [
            collider
            for key, each in enumerate(listed)
            if not _is_extended(each)
            for collider in self._collider(
                key, each, each.get("bpy_object"), each.get("shape_type") == _CAPSULE
            )
        ]
        return joints, colliders

    def _bone(self, reference: Any) -> int | None:
        return self._bone_of.get(reference.get("bone_uuid"))

    def _collider(
        self, key: int, holder: Any, empty: Any, is_capsule: bool
    ) -> Iterator[SpringCollider]:
        """Yield the collider, if it is complete. It is an empty, with a child for a
        capsule's tail.
        """
        bone = self._bone(holder.get("node", {}))
        if bone is not None and empty:
            tail = next(iter(empty.children), empty) if is_capsule else empty
            start, end = (self._at_rest(each) for each in (empty, tail))
            radius = empty.empty_display_size * float(mean_scale(start))
            yield SpringCollider(key, bone, np.array([start[:3, 3], end[:3, 3]]), radius)

    def _at_rest(self, obj: Any) -> Floats:
        """The rest matrix in armature space. A hidden object's world matrix may be out of date."""
        local = pose.finite(obj.name, obj.matrix_parent_inverse @ obj.matrix_basis)
        if obj.parent not in (self._rig, None):
            return self._at_rest(obj.parent) @ local
        if obj.parent_type == "BONE" and obj.parent_bone in objects.pose_bones(self._rig):
            bone = objects.pose_bones(self._rig)[obj.parent_bone].bone
            return np.array(bone.matrix_local @ Matrix.Translation((0, bone.length, 0))) @ local
        return local


def _groups_met(spring: Any) -> list[str]:
    return [each.get("collider_group_uuid") for each in spring.get("collider_groups", ())]


def _is_extended(collider: Any) -> bool:
    """Whether it is an extended collider: a plane, or a shape that keeps chains inside it."""
    extended = collider.get("extensions", {}).get("vrmc_spring_bone_extended_collider", {})
    shapes = extended.get("shape", {})
    is_inside = any(shapes.get(name, {}).get("inside") for name in ("sphere", "capsule"))
    return bool(extended.get("enabled") and (is_inside or extended.get("shape_type") == 2))
