"""Inverted hulls: a swollen, inside-out copy of a mesh, deformed as the mesh is."""

from collections.abc import Sequence
from typing import Any

import bmesh
import numpy as np
from bpy.types import Material, Mesh, Object, Scene
from mathutils import Matrix

from ..solvers.arrays import Bools, Floats
from . import buffers, drawings, meshes, objects, pose
from .figures import Part

_NOT_SHAPING = ("PARTICLE_SYSTEM", "COLLISION", "SOLIDIFY", "WEIGHTED_NORMAL", "NORMAL_EDIT")


def add(
    scene: Scene, part: Part, offsets: Floats, inside_out: bool, inks: Sequence[Material]
) -> Object:
    """`offsets` are (vertices, 3), in the mesh's own space."""
    source: Any = part.obj
    hull = source.copy()
    hull.data = source.data.copy()
    hull.name = hull.data.name = f"{source.name} Hull"
    hull.property_unset("sakuga")
    objects.link_beside(scene, source, hull)
    drawings.for_the_camera_only(hull)
    for modifier in [each for each in hull.modifiers if each.type in _NOT_SHAPING]:
        hull.modifiers.remove(modifier)
    # Exporters want a skin to be its armature's own child.
    if source.parent is None or source.parent != objects.skinned_to(source):
        hull.animation_data_clear()
        hull.constraints.clear()
        hull.parent, hull.parent_type, hull.matrix_basis = source, "OBJECT", Matrix()
        hull.delta_location, hull.delta_rotation_euler, hull.delta_scale = [0] * 3, [0] * 3, [1] * 3

    material, ink, _ = np.take(part.coats, meshes.slots(hull.data), 0, mode="clip").T
    for slot in hull.material_slots:
        slot.link = "DATA"
    meshes.set_slots(hull.data, inks, ink)
    _swell(hull, source, offsets)
    _invert(hull.data, material < 0, flip=not inside_out)
    return hull


def _swell(hull: Any, source: Any, offsets: Floats) -> None:
    points = meshes.points(hull.data)
    for mirror in (each for each in hull.modifiers if each.type == "MIRROR"):
        offsets = offsets * ~((np.abs(points) < mirror.merge_threshold) & mirror.use_axis[:])
    if len(points):
        meshes.set_attribute(hull.data, "position", points + offsets)
    keys = source.data.shape_keys
    for block in hull.data.shape_keys.key_blocks if keys else ():
        buffers.write(block.points, "co", buffers.read(block.points, "co", 3) + offsets)
        if not pose.is_animated(keys, path := block.path_from_id("value")):
            driver = block.driver_add("value").driver
            driver.type, target = "AVERAGE", driver.variables.new().targets[0]
            target.id_type, target.id, target.data_path = "KEY", keys, path


def _invert(mesh: Mesh, unwanted: Bools, flip: bool) -> None:
    """The vertices all stay, since a cloth bake finds them by number."""
    if custom := mesh.attributes.get("custom_normal"):
        mesh.attributes.remove(custom)
    if unwanted.any():
        editable: Any = bmesh.new()
        editable.from_mesh(mesh)
        faces = [face for face, each in zip(editable.faces, unwanted, strict=True) if each]
        bmesh.ops.delete(editable, geom=faces, context="FACES_ONLY")
        editable.to_mesh(mesh)
        editable.free()
    if flip:
        mesh.flip_normals()
    mesh.update()
