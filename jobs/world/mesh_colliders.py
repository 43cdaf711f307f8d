"""The scene's mesh colliders: marking them, and reading them frame by frame."""

from collections.abc import Callable, Collection

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import meshes, native_physics, objects, timeline
from ...bridge.nodes import vertex_cache
from ...errors import SakugaError, check_size
from ...messages import quoted
from ...properties import ObjectSettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from ...solvers.particles.mesh_collider import MeshCollider
from ...solvers.progress import Task
from ..core.runner import Report

MAX_TRIANGLES = 500_000


def mark(scene: Scene, obj: Object, collides: bool) -> Report:
    objects.check_editable(obj)
    if collides:
        _triangles(scene, obj, timeline.start(scene))
    ObjectSettings.stamp(obj).is_collider = collides
    return Report(
        "'{}' is now a collider" if collides else "'{}' is no longer a collider", obj.name
    )


def in_scene(scene: Scene) -> list[Object]:
    """The meshes marked as colliders. Hidden ones count, since a simple proxy is usually hidden."""
    return [
        obj
        for obj in scene.objects
        if obj.type == "MESH" and ObjectSettings.stored(obj).is_collider
    ]


def sample(
    scene: Scene, frame_range: FrameRange, to_metres: Floats, but: Collection[Object]
) -> Task[list[MeshCollider]]:
    """Sample the scene's mesh colliders on those frames, except the objects in `but`."""
    found = []
    for obj in in_scene(scene):
        if obj not in but:
            collider = yield from of_object(scene, obj, frame_range, to_metres)
            found.append(collider)
    return found


def _triangles(scene: Scene, obj: Object, frame: int) -> meshes.Triangles:
    native_physics.check_baked(scene, obj)
    with TempScene(scene) as temp_scene:
        temp_copy = temp_scene.as_rendered(obj)
        temp_scene.go_to(frame)
        data = temp_scene.evaluated(temp_copy).data
        count = len(data.loops) - 2 * len(data.polygons)
        check_size(quoted(obj.name), count, MAX_TRIANGLES, "triangles", "use a simpler copy")
        if not count:
            raise SakugaError("'{}' has no faces: a collider needs a surface", obj.name)
        return meshes.triangles(data)


def of_object(
    scene: Scene, obj: Object, frame_range: FrameRange, to_metres: Floats
) -> Task[MeshCollider]:
    """The mesh as a collider on those frames."""
    mesh = _triangles(scene, obj, frame_range.start)
    may_deform = bool(obj.modifiers or obj.data.shape_keys)  # type: ignore[union-attr]

    def setup(temp_scene: TempScene) -> Callable[[int], tuple[Floats, Floats]]:
        temp_copy = temp_scene.as_rendered(obj)

        def read(_: int) -> tuple[Floats, Floats]:
            evaluated = temp_scene.evaluated(temp_copy)
            points = meshes.same_points(evaluated, len(mesh.points)) if may_deform else mesh.points
            if not may_deform or np.array_equal(points, mesh.points):
                return pose.finite(obj.name, evaluated.matrix_world), mesh.points
            stored = len(points) * len(frame_range)
            check_size(
                quoted(obj.name), stored, vertex_cache.MAX_POINTS, "points", "shorten the range"
            )
            return pose.finite(obj.name, evaluated.matrix_world), points

        return read

    taken = yield from sample_frames(scene, frame_range.frames, "Reading a collider", setup)
    matrices, shapes = to_metres @ np.array([each[0] for each in taken]), [e[1] for e in taken]
    if all(shape is mesh.points for shape in shapes):
        shapes = shapes[:1]
    return MeshCollider.placed(mesh.corners, pose.finite(obj.name, np.array(shapes)), matrices)
