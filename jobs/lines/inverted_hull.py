"""Inverted hulls: an inflated, inside-out copy of a mesh, deformed as the mesh is."""

from collections.abc import Sequence
from typing import Any

import bmesh
import numpy as np
from bpy.types import Material, Mesh, Object, Scene
from mathutils import Matrix

from ...bridge.data import actions, buffers, head_attributes, meshes, objects
from ...bridge.nodes import modifiers
from ...bridge.user_edits import edits
from ...bridge.user_edits.state import EditableState
from ...solvers.lines.shell_offsets import Shell
from ...solvers.math.arrays import Bools, Floats, Ints
from .mesh_reader import MeshReader


def add(
    scene: Scene,
    part: MeshReader,
    shell: Shell,
    inks: Sequence[Material],
    slots: Ints,
    copied: Sequence[str],
) -> Object:
    """Add a hull for the mesh.

    `shell` is in its own space, `slots` has each polygon's ink, and `copied` names the
    modifiers that it gets.
    """
    source: Any = part.obj
    hull = objects.local_copy(source)
    hull.data = objects.local_copy(source.data)
    hull.name = hull.data.name = f"{source.name} Hull"
    hull.property_unset("sakuga")
    head_attributes.remove_vectors(hull)
    head_attributes.remove(hull.data)
    objects.link_beside(scene, source, hull)
    objects.for_the_camera_only(hull)
    hull.hide_render = False
    hull.visible_camera, hull.display_type = True, "TEXTURED"
    modifiers.remove(hull, (each for each in hull.modifiers if each.name not in copied))
    _attach(hull, source)

    material, *_ = np.take(part.slot_styles, meshes.slots(hull.data), 0, mode="clip").T
    for slot in hull.material_slots:
        # Blender would drop the object's own material without counting one user less.
        slot.link = "OBJECT"
        slot.material = None
        slot.link = "DATA"
    meshes.set_slots(hull.data, inks, slots)
    _inflate(hull, source, shell.offsets)
    is_needed = np.isin(np.arange(len(material)), shell.polygons)
    unwanted = (material < 0) | ~is_needed | _is_unmoved(hull.data, shell.offsets)
    _invert(hull.data, unwanted, flip=not shell.is_inside_out)
    return hull


def outdated_modifiers(hull: Object, source: Object) -> list[str]:
    """The paths where the hull's modifiers differ from its source's, but for the user's edits."""
    own, theirs = EditableState(hull), EditableState(source)
    now, wanted = (each.values | each.references for each in (own, theirs))
    unlike = {
        path
        for path in own.fields.keys() & now.keys() & wanted.keys()
        if path.startswith("modifiers") and now[path] != wanted[path]
        if not path.endswith((".name", ".use_constant_offset", ".constant_offset_displace"))
    }
    return sorted(unlike and unlike - edits.changed(hull, own))


def _attach(hull: Any, source: Any) -> None:
    """Have the hull move, show and change its modifiers as its source does."""
    # Exporters want a skin to be its armature's own child.
    if source.parent is None or source.parent != objects.skinned_to(source):
        hull.animation_data_clear()
        hull.constraints.clear()
        for name in ("location", "rotation_euler", "rotation_quaternion", "scale"):
            hull.property_unset(f"delta_{name}")
        hull.parent, hull.parent_type, hull.matrix_basis = source, "OBJECT", Matrix()
        for curve in actions.animated(source):
            if (path := curve.data_path).startswith("modifiers") and actions.has_path(hull, path):
                is_array = hasattr(hull.path_resolve(path), "__len__")
                actions.drive_from(hull, path, source, path, curve.array_index if is_array else -1)
    if actions.is_animated(source, "hide_render"):
        actions.drive_from(hull, "hide_render", source, "hide_render")
    else:  # A driver on the hull's own render toggle would undo the user's every click on it.
        actions.drive_from(hull, "visible_camera", source, "hide_render")
        driver = hull.driver_add("visible_camera").driver
        driver.type, driver.expression = "SCRIPTED", f"1 - {driver.variables[0].name}"


def _inflate(hull: Any, source: Any, offsets: Floats) -> None:
    points = meshes.points(hull.data)
    for mirror in (each for each in hull.modifiers if each.type == "MIRROR"):
        offsets = offsets * ~((np.abs(points) < mirror.merge_threshold) & mirror.use_axis[:])
    if len(points):
        meshes.set_attribute(hull.data, "position", points + offsets)
        _keep_spacing(hull, points, points + offsets)
    shapes = source.data.shape_keys
    for block in hull.data.shape_keys.key_blocks if shapes else ():
        buffers.write(block.points, "co", buffers.read(block.points, "co", 3) + offsets)
        actions.drive_from(block, "value", shapes, block.path_from_id("value"))


def _keep_spacing(hull: Any, points: Floats, inflated: Floats) -> None:
    """Correct the hull's Array modifiers, so that its copies stay on the mesh's.

    An Array's relative offset is a multiple of the mesh's size, which the swelling adds to.
    """
    growth = np.ptp(inflated, axis=0) - np.ptp(points, axis=0)
    for each in hull.modifiers:
        if each.type == "MIRROR":
            mirrored = 2 * (np.abs(inflated).max(0) - np.abs(points).max(0))
            growth = np.where(each.use_axis[:], mirrored, growth)
        elif each.type == "ARRAY" and each.use_relative_offset:
            given = np.array(each.constant_offset_displace) * each.use_constant_offset
            each.constant_offset_displace = given - growth * each.relative_offset_displace[:]
            each.use_constant_offset = True


def _is_unmoved(mesh: Mesh, offsets: Floats) -> Bools:
    """Which polygons would lie in the surface itself, and so flicker on its back."""
    moved = offsets[meshes.corner_vertices(mesh)].any(1)
    return ~np.logical_or.reduceat(moved, buffers.read_indices(mesh.polygons, "loop_start"))


def _invert(mesh: Mesh, unwanted: Bools, flip: bool) -> None:
    """Delete the unwanted faces and flip the rest.

    All vertices stay, as a cloth bake indexes them.
    """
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
