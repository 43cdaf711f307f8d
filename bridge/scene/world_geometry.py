"""What crowds and feet move over, as arrays in the world: surfaces and curves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Object, Scene

from ...errors import SakugaError, check_size
from ...messages import quoted
from ...solvers.math.arrays import Floats, length, transformed
from ..animation import pose
from ..animation.temp_scene import TempScene
from ..data import buffers, meshes

MAX_TRIANGLES = 3_000_000
SURFACES = ("MESH", "CURVE", "SURFACE", "FONT")


def triangles(scene: Scene, objs: Sequence[Object], frame: int) -> Floats:
    """(triangles, 3 corners, 3) of the objects as they render, with all that they instance."""
    blocks: list[Floats] = [np.zeros((0, 3, 3))]
    if objs:
        with TempScene(scene) as temp_scene:
            for obj in objs:
                temp_scene.as_rendered(obj).hide_render = False
            temp_scene.go_to(frame)
            for each in temp_scene.depsgraph.object_instances:
                # A curve's or a text's surface comes by as a mesh instance.
                if each.object.type == "MESH" and _is_cast(each, temp_scene):
                    own = meshes.triangles(each.object.data)
                    points = transformed(buffers.matrix(each.matrix_world), own.points)
                    blocks.append(pose.finite(each.object.name, points)[own.corners])
    count = sum(map(len, blocks))
    if objs:
        check_size(quoted(objs[0].name), count, MAX_TRIANGLES, "triangles", "use a simpler copy")
    return np.concatenate(blocks)


def _is_cast(instance: Any, temp_scene: TempScene) -> bool:
    """A stage may have the user's whole scene as its background."""
    owner = instance.parent if instance.is_instance else instance.object
    return owner.original.name in temp_scene.scene.collection.objects


def painted(scene: Scene, obj: Object, group: str, frame: int) -> tuple[Floats, Floats]:
    """A mesh's triangles, and a vertex group's weights (triangles, 3) on them; 1 without one."""
    if group and group not in obj.vertex_groups:
        raise SakugaError("'{}' has no vertex group named '{}': choose another", obj.name, group)
    with TempScene(scene) as temp_scene:
        temp_copy = temp_scene.as_rendered(obj)
        temp_scene.go_to(frame)
        evaluated = temp_scene.evaluated(temp_copy)
        own = meshes.triangles(evaluated.data)
        weights = meshes.weights(evaluated, [group])[:, 0] if group else np.ones(len(own.points))
        return meshes.world_points(evaluated, own.points)[own.corners], weights[own.corners]


def polyline(scene: Scene, curve: Object, frame: int) -> tuple[Floats, bool]:
    """The points of a curve's first spline, and whether it is closed."""
    with TempScene(scene) as temp_scene:
        temp_copy: Any = temp_scene.add_copy(curve)
        temp_copy.modifiers.clear()
        data = temp_copy.data = temp_scene.keep(temp_copy.data.copy())
        data.bevel_depth, data.extrude, data.bevel_object, data.dimensions = 0, 0, None, "3D"
        for spline in data.splines[1:]:
            data.splines.remove(spline)
        temp_scene.go_to(frame)
        evaluated = temp_scene.evaluated(temp_copy)
        points = meshes.world_points(evaluated, meshes.points(evaluated.to_mesh()))
        if not length(np.diff(points, axis=0)).sum():
            raise SakugaError("'{}' has no length to follow: draw a longer curve", curve.name)
        return points, data.splines[0].use_cyclic_u
