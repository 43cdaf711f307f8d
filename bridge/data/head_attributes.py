"""What meshes and objects store about a head, so that nodes can read it without Sakuga."""

from typing import Any

import numpy as np
from bpy.types import Mesh, Object
from bpy.utils import escape_identifier

from ...solvers.math.arrays import Floats, Ints
from . import actions, buffers, meshes

REGION = "sakuga_region"
"""On polygons: their `Region`."""
PLACE = "sakuga_head_place"
"""On corners: their place on the face or on the scalp."""
SPARED = "sakuga_spared"
"""On vertices: the share of their width that lines lose.

It is below zero at the mouth, whose lines are kept however short they are.
"""
RIGHT, FORWARD, UP, MIDDLE = (
    f"sakuga_head_{each}" for each in ("right", "forward", "up", "middle")
)
"""Custom properties of an object: the posed head's axes, in the object's own space.

They are as long as half the face is wide.

Only a mesh with a Mirror modifier, whose halves store the same places, has the head's `MIDDLE`.
"""
VECTORS = RIGHT, FORWARD, UP, MIDDLE
CORRECTED = "sakuga_regions_corrected"
"""A custom property of a mesh whose regions are the user's."""


def are_on(mesh: Any) -> bool:
    return REGION in mesh.attributes


def regions(mesh: Mesh) -> Ints:
    found: Any = mesh.attributes.get(REGION)
    if found is None:
        return np.zeros(len(mesh.polygons), int)
    return np.rint(buffers.read(found.data, "value")).astype(int)


def places(obj: Any, mesh: Any = None) -> Floats:
    """(corners, 3) of an evaluated object, with those of a mirrored half on their own side.

    `mesh` is read in place of its own.
    """
    mesh = mesh or obj.data
    found = mesh.attributes.get(PLACE)
    stored = buffers.read(found.data, "vector", 3) if found else np.zeros((len(mesh.loops), 3))
    if MIDDLE in obj:
        points = meshes.points(mesh)[meshes.corner_vertices(mesh)]
        stored[:, 0] = np.copysign(stored[:, 0], (points - obj[MIDDLE][:]) @ obj[RIGHT][:])
    return stored


def axes(obj: Object) -> Floats:
    """(3, 3): the head's right, forward and up in the object's space, or zeros."""
    return np.array([obj.get(name, (0, 0, 0)) for name in (RIGHT, FORWARD, UP)], float)


def store(mesh: Any, own_regions: Ints, own_places: Floats, spared: Floats) -> None:
    store_regions(mesh, own_regions)
    buffers.write(mesh.attributes.new(PLACE, "FLOAT_VECTOR", "CORNER").data, "vector", own_places)
    meshes.set_attribute(mesh, SPARED, spared)
    mesh.update_tag()


def store_regions(mesh: Any, own_regions: Ints) -> None:
    remove(mesh)
    buffers.write(mesh.attributes.new(REGION, "FLOAT", "FACE").data, "value", own_regions)


def remove(mesh: Any) -> None:
    for name in (REGION, PLACE, SPARED):
        if found := mesh.attributes.get(name):
            mesh.attributes.remove(found)


def copy_vectors(source: Any, obj: Any) -> None:
    for name in filter(source.__contains__, VECTORS):
        obj[name] = source[name][:]


def set_vector(obj: Any, name: str, values: Floats) -> None:
    obj[name] = [float(each) for each in values]


def drive_vector(
    obj: Any, name: str, rig: Object, bone: str, to_object: Floats, own: Floats
) -> None:
    """Drive a property to `to_object @ bone.matrix @ own`, by expressions that need no Python."""
    path = f"{rig.pose.bones[bone].path_from_id()}.matrix"  # type: ignore[union-attr]
    for index, curve in enumerate(obj.driver_add(f'["{name}"]')):
        curve.keyframe_points.clear()
        factors, terms = (
            np.outer(to_object[index, :3], own),
            [f"{to_object[index, 3] * own[3]:.7g}"],
        )
        for row, column in np.argwhere(np.abs(factors) > 1e-4 * np.abs(factors).max()).tolist():
            variable = curve.driver.variables.new()
            variable.name = f"m{row}{column}"
            variable.targets[0].id, variable.targets[0].data_path = rig, f"{path}[{column}][{row}]"
            terms.append(f"{factors[row, column]:+.6g}*{variable.name}")
        curve.driver.expression = "".join(terms)
        named = curve.driver.variables.new()
        named.name, named.type = "bone", "TRANSFORMS"
        named.targets[0].id, named.targets[0].bone_target = rig, bone


def follow_renamed_bone(obj: Any) -> None:
    """Blender renames a bone in a driver's `bone` variable, but not in a path into its matrix."""
    for curve in actions.drivers(obj) if FORWARD in obj and obj.is_editable else ():
        if curve.data_path[2:-2] in VECTORS and (named := curve.driver.variables.get("bone")):
            start = f'pose.bones["{escape_identifier(named.targets[0].bone_target)}"].matrix'
            for target in (each.targets[0] for each in curve.driver.variables if each != named):
                if not target.data_path.startswith(start):
                    target.data_path = start + target.data_path.rpartition(".matrix")[2]
                    curve.is_valid = curve.driver.is_valid = True


def remove_vectors(obj: Any) -> None:
    for name in filter(obj.__contains__, VECTORS):
        obj.driver_remove(f'["{name}"]')
        del obj[name]
        animation = obj.animation_data
        if animation and not (animation.action or animation.drivers or animation.nla_tracks):
            obj.animation_data_clear()
