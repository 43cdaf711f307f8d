"""The scene's mesh colliders: marking them, and reading them frame by frame."""

from collections.abc import Callable, Collection

import numpy as np
from bpy.types import Object, Scene

from .. import properties
from ..bridge import cache, meshes, objects, physics, pose, timeline
from ..bridge.stage import Stage, record
from ..errors import SakugaError, check_size
from ..solvers.arrays import Floats
from ..solvers.progress import Task
from ..solvers.timing import Shot
from ..solvers.verlet.obstacles import Obstacle
from .runner import Report

MOST_TRIANGLES = 500_000


def mark(scene: Scene, obj: Object, collides: bool) -> Report:
    objects.check_editable(obj)
    if collides:
        _triangles(scene, obj, timeline.start(scene))
    properties.stamp(obj).is_collider = collides
    return Report(f"'{obj.name}' is {'now' if collides else 'no longer'} a collider")


def in_scene(scene: Scene) -> list[Object]:
    """Hidden ones too, since a simple stand-in for a dense mesh is usually hidden."""
    return [
        obj for obj in scene.objects if obj.type == "MESH" and properties.stored(obj).is_collider
    ]


def sample(
    scene: Scene, shot: Shot, to_metres: Floats, but: Collection[Object]
) -> Task[list[Obstacle]]:
    found = []
    for obj in in_scene(scene):
        if obj not in but:
            obstacle = yield from _sample(scene, obj, shot, to_metres)
            found.append(obstacle)
    return found


def _triangles(scene: Scene, obj: Object, frame: int) -> meshes.Triangles:
    physics.check_baked(scene, obj)
    with Stage(scene) as stage:
        stand_in = stage.as_rendered(obj)
        stage.go_to(frame)
        data = stage.evaluated(stand_in).data
        count = len(data.loops) - 2 * len(data.polygons)
        check_size(f"'{obj.name}'", count, MOST_TRIANGLES, "triangles", "use a simpler copy")
        if not count:
            raise SakugaError(f"'{obj.name}' has no faces: a collider needs a surface")
        return meshes.triangles(data)


def _sample(scene: Scene, obj: Object, shot: Shot, to_metres: Floats) -> Task[Obstacle]:
    mesh = _triangles(scene, obj, shot.start)
    may_deform = bool(obj.modifiers or obj.data.shape_keys)  # type: ignore[union-attr]

    def cast(stage: Stage) -> Callable[[int], tuple[Floats, Floats]]:
        stand_in = stage.as_rendered(obj)

        def read(_: int) -> tuple[Floats, Floats]:
            evaluated = stage.evaluated(stand_in)
            points = meshes.same_points(evaluated, len(mesh.points)) if may_deform else mesh.points
            if not may_deform or np.array_equal(points, mesh.points):
                return pose.finite(obj.name, evaluated.matrix_world), mesh.points
            stored = len(points) * len(shot)
            check_size(f"'{obj.name}'", stored, cache.MOST_POINTS, "points", "shorten the range")
            return pose.finite(obj.name, evaluated.matrix_world), points

        return read

    taken = yield from record(scene, shot.frames, "Reading a collider", cast)
    matrices, shapes = to_metres @ np.array([each[0] for each in taken]), [e[1] for e in taken]
    if all(shape is mesh.points for shape in shapes):
        shapes = shapes[:1]
    return Obstacle.placed(mesh.corners, pose.finite(obj.name, np.array(shapes)), matrices)
