"""Text, curves and instances, as the meshes that they show.

Blender lists the surface of a text or a curve as an instance too.
"""

from collections.abc import Callable, Collection, Iterator
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import buffers
from ...bridge.nodes import crowd_nodes
from ...bridge.nodes.crowd_nodes import TINT
from ...solvers.lines.line_mesh import CameraMesh
from ...solvers.lines.view import View
from ...solvers.lines.visibility import Occluders
from ...solvers.math.arrays import Floats, length, transformed
from .mesh_reader import MeshReader


def add_copy(temp_scene: TempScene, obj: Object) -> Object:
    """As it renders: a crowd shows its agents whole, even if the viewport has coarse ones."""
    copy: Any = temp_scene.as_rendered(obj)
    for modifier in copy.modifiers:
        switch = crowd_nodes.stand_in_switch(getattr(modifier, "node_group", None))
        if switch and switch.boolean:
            modifier.node_group = temp_scene.keep(modifier.node_group.copy())
            crowd_nodes.stand_in_switch(modifier.node_group).boolean = False
    return copy


def shown(temp_scene: TempScene, owners: Collection[Object]) -> Iterator[tuple[Any, Any]]:
    """Yields (evaluated owner, instance object) for each mesh that one of the `owners` instances.

    An instance's object is valid only until the next is asked for. Its mesh lasts for the frame.
    """
    for instance in temp_scene.depsgraph.object_instances:
        obj: Any = instance.object
        if instance.is_instance and obj.type == "MESH" and obj.data.polygons:
            owner = instance.parent
            is_seen = all(each.visible_camera and not each.hide_render for each in (owner, obj))
            if is_seen and owner.original in owners:
                yield owner, obj


def _corners(obj: Any, view: View) -> Floats:
    """The corners of its bounding box, in camera space."""
    return transformed(view.to_camera @ buffers.matrix(obj.matrix_world), np.array(obj.bound_box))


def is_in_view(obj: Any, view: View) -> bool:
    """False if its box is wholly to one side of the picture, or behind the camera."""
    *across, _, w = view.projection @ np.vstack([_corners(obj, view).T, np.ones(8)])
    return not any((sign * each > w).all() for each in across for sign in (1, -1))


def tints(owner: Any) -> Callable[[Floats], Floats | None]:
    """A function that gives the tint of the evaluated crowd's agent at a world position."""
    geometry = owner.evaluated_geometry() if owner.type == "MESH" else None
    agents = geometry and geometry.instances_pointcloud()
    if not agents or TINT not in agents.attributes:
        return lambda _: None
    values = buffers.read(agents.attributes[TINT].data, "vector", 3)
    matrices = buffers.read(agents.attributes["instance_transform"].data, "value", 16)
    places = transformed(buffers.matrix(owner.matrix_world), matrices[:, 12:15])
    return lambda place: values[length(places - place).argmin()]


def in_front_of(
    subject: CameraMesh, temp_scene: TempScene, owners: Collection[Object]
) -> Iterator[Occluders]:
    """The owners' instances whose boxes may be in front of the subject, and so hide its lines."""
    if not subject.points.size:
        return
    view = subject.view
    low, high = view.box_of(subject.points.T)
    parts: dict[int, MeshReader] = {}
    for _, obj in shown(temp_scene, owners):
        own_low, own_high = view.box_of(_corners(obj, view))
        if (own_high >= low).all() and (own_low[:2] <= high[:2]).all():
            if (key := obj.data.as_pointer()) not in parts:
                parts[key] = MeshReader.occluder(obj)
            yield parts[key].screen(obj, view)
