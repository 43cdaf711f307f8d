"""Reads an evaluated mesh in the rest pose into arrays, with its skin weights and materials."""

from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import buffers, head_attributes, meshes, objects
from ...bridge.scene import skin
from ...bridge.shading import outline_shells, outline_widths
from ...bridge.shading.outline_widths import Width
from ...solvers.cel.head_mesh import Region
from ...solvers.math.arrays import Floats, length, mean_scale, transformed, unit
from ...solvers.web import skinning
from ...solvers.web.model import (
    ExportedHead,
    ExportedMesh,
    ExportedSurface,
    Morph,
    SkinJoint,
    Weights,
)
from ..cel import split_mesh, tone_nodes
from . import gather
from .bake_materials import MaterialBaker
from .outline import PartWidths

MIN_OFFSET, MIN_TURN = 1e-6, 1e-3
"""A morph leaves out a vertex that moves less than this, in mesh sizes, and whose normal turns
less.
"""


def triangle_count(model: Any) -> int:
    mesh = _mesh(model)
    return len(mesh.loops) - 2 * len(mesh.polygons) if mesh else 0


def _mesh(model: Any) -> Any:
    return model.data if model.type == "MESH" else model.to_mesh()


def read(
    part: Object,
    model: Any,
    rig: Object,
    resting: Any,
    is_fixed: bool,
    may_fold: bool,
    baker: MaterialBaker,
    widths: PartWidths,
    head_bone: str,
) -> ExportedMesh:
    """One part. `model` and `resting` are the evaluated copies of the part and of its rig.

    `may_fold` keeps flat faces apart, for a mesh that cloth or shape keys deform. `head_bone` is
    empty if the rig has none.
    """
    mesh, rig_world = _mesh(model), pose.world_matrix(resting)
    world = pose.finite(part.name, model.matrix_world)
    if mean_scale(world) < 1e-9:  # Scaled away for now, though a clip may bring it back.
        world, is_fixed = rig_world, False
    to_rig = np.linalg.inv(rig_world) @ world
    local = pose.finite(part.name, meshes.points(mesh))
    if gather.is_skinned(part, rig):
        in_rig = transformed(to_rig, local)
        joints, weights = _weights(model, mesh, gather.binding(part, rig), resting, in_rig)
        head_joint = SkinJoint(head_bone)
    else:
        joints = [SkinJoint(skin.carrying_bone(part, rig) if is_fixed else "")]
        weights = Weights(np.arange(len(local)), np.zeros(len(local), int), np.ones(len(local)))
        head_joint = joints[0]
    head, axes = None, np.nan_to_num(head_attributes.axes(model))
    if axes.any():
        joints = list(dict.fromkeys([*joints, head_joint]))
        head = ExportedHead(joints.index(head_joint), unit(axes @ world[:3, :3].T))
    return ExportedMesh(
        part.name,
        to_rig,
        transformed(world, local),
        np.nan_to_num(meshes.attribute(mesh, tone_nodes.BIAS)),
        [joint._replace(carrier="" if is_fixed else part.name) for joint in joints],
        weights,
        _surfaces(model, mesh, world, may_fold, baker, widths),
        head,
    )


def shape(piece: ExportedMesh, model: Any) -> Floats:
    """The positions and normals (2, exported vertices, 3) that the evaluated copy has now."""
    vertices, corners = piece.exported
    world = pose.checked(piece.name, model.matrix_world)
    points = pose.finite(piece.name, meshes.same_points(model, len(piece.points)))
    both = transformed(world, points[vertices]), _normals(model.data, world)[corners]
    return np.array(both, np.float32)


def morph(piece: ExportedMesh, name: str, model: Any, rig_world: Floats) -> Morph | None:
    """How the evaluated copy now differs from the rest mesh.

    None if it has other vertices or faces.
    """
    mesh, world = _mesh(model), rig_world @ piece.to_rig
    vertices, corners = piece.exported
    if len(mesh.vertices) != len(piece.points) or len(mesh.loops) <= corners.max():
        return None
    points = transformed(world, pose.finite(piece.name, meshes.points(mesh)))
    offsets = (points - piece.points)[vertices]
    resting = np.concatenate([each.normals[each.distinct[0]] for each in piece.surfaces])
    turns = _normals(mesh, world)[corners] - resting
    size = np.ptp(piece.points, axis=0).max()
    moved = np.flatnonzero((length(offsets) > MIN_OFFSET * size) | (length(turns) > MIN_TURN))
    return Morph(piece.name, name, moved, offsets[moved], turns[moved])


def _normals(mesh: Any, world: Floats) -> Floats:
    return unit(np.nan_to_num(split_mesh.normals(mesh)) @ np.linalg.inv(world[:3, :3]))


def _surfaces(
    model: Any,
    mesh: Any,
    world: Floats,
    may_fold: bool,
    baker: MaterialBaker,
    widths: PartWidths,
) -> list[ExportedSurface]:
    faces, materials = split_mesh.polygons(mesh), split_mesh.materials(model)
    slots = split_mesh.slots(mesh, len(materials))[faces.cut_from]
    triangles = faces.triangles[:, :: -1 if np.linalg.det(world) < 0 else 1]
    normals = _normals(mesh, world)
    # Cloth and shape keys fold between flat faces that lie in one plane at rest.
    is_apart = may_fold & ~buffers.read(mesh.polygons, "use_smooth", dtype=bool)
    facets = (np.cumsum(is_apart) * is_apart)[faces.cut_from]
    outline = outline_widths.at_corners(model, mesh, [*widths.slots, Width()])
    spared = meshes.attribute(mesh, head_attributes.SPARED)[faces.vertices].clip(0, 1)
    outline *= 1 - spared * widths.spares_features
    regions = head_attributes.regions(mesh)[faces.cut_from]
    places = head_attributes.places(model) if regions.any() else np.zeros((len(mesh.loops), 3))
    surfaces = []
    for slot in np.unique(slots).tolist():
        if outline_shells.is_shell_material(materials[slot]):
            continue
        corners = triangles[slots == slot].ravel()
        if converted := baker.convert(materials[slot], mesh, corners):
            material, uvs, colours = converted
            own, own_regions = (each[slots == slot].repeat(3) for each in (facets, regions))
            surfaces.append(
                ExportedSurface(
                    material,
                    faces.vertices[corners],
                    corners,
                    own,
                    normals[corners],
                    uvs,
                    colours,
                    outline[corners],
                    own_regions,
                    np.nan_to_num(places[corners]) * (own_regions > 0)[:, None],
                    # Lines are spared in part all over the front of a face.
                    (spared[corners] > 0) & (own_regions != Region.FEATURE),
                )
            )
    return surfaces


def _weights(
    model: Any, mesh: Any, modifier: Any, resting: Any, points: Floats
) -> tuple[list[SkinJoint], Weights]:
    """The joints that the mesh uses, and their weights as the Armature modifier takes them."""
    bones, groups = objects.pose_bones(resting), model.vertex_groups.keys()
    entries = [
        (vertex.index, member.group, member.weight)
        for vertex in mesh.vertices
        for member in vertex.groups
    ]
    table = np.nan_to_num(np.array(entries).reshape(-1, 3))
    vertices, members, values = table[:, 0].astype(int), table[:, 1].astype(int), table[:, 2]

    mask: Floats = np.ones(len(points))
    if modifier and modifier.vertex_group in groups:
        masking = members == groups.index(modifier.vertex_group)
        mask = np.bincount(vertices[masking], values[masking], len(points)).astype(float)
        mask = 1 - mask if modifier.invert_vertex_group else mask

    joints, found = [SkinJoint()], [Weights(vertices[:0], members[:0], values[:0])]
    for group, name in enumerate(groups if not modifier or modifier.use_vertex_groups else ()):
        if name in bones and bones[name].bone.use_deform:
            own = (members == group) & (values > 0)
            whole = Weights(vertices[own], np.full(own.sum(), len(joints)), values[own])
            if (segments := bones[name].bone.bbone_segments) > 1:
                found += _along(bones[name], points, whole)
                joints += [SkinJoint(name, segment) for segment in range(segments + 1)]
            else:
                found.append(whole)
                joints.append(SkinJoint(name))
    weights = skinning.normalised(Weights(*map(np.concatenate, zip(*found, strict=True))), mask, 0)
    used, numbers = np.unique(weights.joints, return_inverse=True)
    return [joints[each] for each in used], weights._replace(joints=numbers)


def _along(bone: Any, points: Floats, whole: Weights) -> list[Weights]:
    """A bendy bone's weights, shared between the two ends of the segment that each vertex is in."""
    places = [bone.bbone_segment_index(point) for point in points[whole.vertices].tolist()]
    segments, onward = buffers.matrix(places).reshape(-1, 2).T
    joints = whole.joints + segments.astype(int)
    return [
        Weights(whole.vertices, joints, whole.values * (1 - onward)),
        Weights(whole.vertices, joints + 1, whole.values * onward),
    ]
