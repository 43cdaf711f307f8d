"""Reads a character's meshes at rest, in the space of her head."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import meshes, objects
from ...bridge.scene import skin
from ...bridge.shading import opacity, shader_eval
from ...properties import MaterialSettings
from ...solvers.cel.head_mesh import HeadMesh
from ...solvers.math.arrays import Floats, Ints, Y, Z, dot, inverted, transformed, unit
from ...solvers.rig import names
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter
from . import split_mesh

HAIR = ("hair", "hairs", "bangs", "fringe", "ponytail", "wig", "髪")


@dataclass(frozen=True)
class HeadBone:
    rig: Object
    name: str
    moved: list[str]
    """It, and the bones that it carries."""
    to_rig: Floats
    """From head space to the rig's, at rest."""

    @classmethod
    def of(cls, rig: Object) -> "HeadBone | None":
        """None unless the rig stands upright on two legs."""
        if not objects.pose_bones(rig):
            return None
        skeleton = RigAdapter.of(rig).skeleton
        roles = humanoid.roles(rig, skeleton)
        if not {"head", "hips"} <= roles.keys():
            return None
        head, up, forward = roles["head"], skeleton.up, skeleton.forward
        if dot(unit(skeleton.heads[head] - skeleton.heads[roles["hips"]]), up) < 0.8:
            return None
        to_rig = np.eye(4)
        to_rig[:3] = np.column_stack([np.cross(forward, up), forward, up, skeleton.heads[head]])
        bone = objects.pose_bones(rig)[skeleton.names[head]]
        moved = {skeleton.names[each] for each in skeleton.subtree(head)}
        moved |= {each.name for each in bone.children_recursive}
        return cls(rig, bone.name, sorted(moved), to_rig)


@dataclass(frozen=True)
class HeadPart:
    """One mesh, and where its own triangles and vertices are in the `HeadMesh`."""

    obj: Any
    to_head: Floats
    triangles: slice
    vertices: slice
    corners: Ints
    """(triangles, 3): the mesh's corners."""
    polygons: Ints


def is_mirrored(obj: Any) -> bool:
    return any(each.type == "MIRROR" and each.use_axis[0] for each in obj.modifiers)


def read(objs: Sequence[Any], head: HeadBone | None) -> tuple[HeadMesh, list[HeadPart]]:
    """The meshes without their modifiers, but for Mirror. With no `head`, they face along -Y."""
    blocks: list[list[Any]] = []
    parts: list[HeadPart] = []
    numbers: dict[Any, int] = {}
    vertex_count = triangle_count = 0
    for obj in objs:
        to_head, faces = _to_head(obj, head), split_mesh.polygons(obj.data)
        points = np.nan_to_num(meshes.points(obj.data), posinf=0, neginf=0)
        triangles = faces.vertices[faces.triangles]
        normals = np.nan_to_num(split_mesh.normals(obj.data))[faces.triangles]
        traits = _traits(obj, head, triangles, faces.cut_from, numbers)
        own = slice(triangle_count, triangle_count + len(triangles))
        vertices = slice(vertex_count, vertex_count + len(points))
        parts.append(HeadPart(obj, to_head, own, vertices, faces.triangles, faces.cut_from))
        for side in (1, -1)[: 1 + is_mirrored(obj)]:
            matrix = to_head * (side, 1, 1, 1)
            turned = unit(normals @ inverted(matrix)[:3, :3])
            blocks.append([transformed(matrix, points), triangles + vertex_count, turned, *traits])
            vertex_count += len(points)
            triangle_count += len(triangles)
    return HeadMesh(*map(np.concatenate, zip(*blocks, strict=True))), parts


def _to_head(obj: Object, head: HeadBone | None) -> Floats:
    if head:
        return inverted(head.to_rig) @ skin.rest_to_rig(obj, head.rig)
    matrix = pose.reference_matrix(obj)
    matrix[:3, 3] -= transformed(matrix, np.array(obj.bound_box).mean(0))
    axes = np.eye(4)
    axes[:3, :3] = np.cross(-Y, Z), -Y, Z
    return axes @ matrix


def _traits(
    obj: Any, head: HeadBone | None, triangles: Ints, polygons: Ints, numbers: dict[Any, int]
) -> list[Any]:
    """For each triangle: its material, colour, and whether it is solid, on the head and named hair.

    `numbers` gathers those of the materials.
    """
    is_on_head = _head_shares(obj, head)[triangles].mean(1) > 0.5
    shown = [slot.material for slot in obj.material_slots] or [None]
    originals = [each and (MaterialSettings.stored(each).original or each) for each in shown]
    slots = split_mesh.slots(obj.data, len(shown))[polygons]
    materials = np.array([numbers.setdefault(each, len(numbers)) for each in originals])[slots]
    colours, is_solid = np.zeros((len(slots), 3)), np.ones(len(slots), bool)
    for slot in np.unique(slots[is_on_head]).tolist():
        own = np.flatnonzero(is_on_head & (slots == slot))
        colours[own], alphas = shader_eval.on_triangles(obj, slot, own, np.full(3, 1 / 3))
        is_solid[own] = (alphas > 0.5) & (opacity.kind(obj, slot) != opacity.SHEER)
    says_hair = [names.says(f"{obj.name} {each.name if each else ''}", HAIR) for each in originals]
    return [materials, colours.clip(0, 1), is_solid, is_on_head, np.array(says_hair)[slots]]


def _head_shares(obj: Any, head: HeadBone | None) -> Floats:
    """(vertices,): how much of each vertex's motion is the head's."""
    if head is None or objects.skinned_to(obj) != head.rig:
        is_carried = head is None or skin.carrying_bone(obj, head.rig) in head.moved
        return np.full(len(obj.data.vertices), float(is_carried))
    bones = [each for each in obj.vertex_groups.keys() if each in objects.pose_bones(head.rig)]
    movers, weights = meshes.largest_weights(obj, bones, 4)
    is_moved = np.isin([*bones, ""], head.moved)[movers]
    return (weights * is_moved).sum(1) / weights.sum(1).clip(1e-9)
