"""Simulates a mesh as cloth, and stores the result as offsets that a modifier plays."""

from collections.abc import Callable

import numpy as np
from bpy.types import Object, Scene

from .. import properties
from ..bridge import cache, drapes, meshes, nodes, objects, pose
from ..bridge.stage import Stage, record
from ..errors import SakugaError, check_size
from ..solvers import cloth
from ..solvers.arrays import Floats, mean_scale, transformed, turned
from ..solvers.timing import Shot
from ..solvers.topology import Surface
from ..solvers.verlet.world import HUMAN_HEIGHT, to_metres
from . import colliders, surroundings
from .runner import Job, Report, counted

MOST_VERTICES = 50_000


def setup(scene: Scene, obj: Object, pin_group: str) -> Report:
    objects.check_editable(obj)
    settings = properties.of(obj).cloth
    pin_group = pin_group or settings.pin_group
    pin_group = pin_group or next(
        (each.name for each in obj.vertex_groups if each.name.lower() in ("pin", "pins")), ""
    )
    _simulated_mesh(scene, obj, pin_group, scene.frame_current)
    properties.stamp(obj)
    settings.enabled, settings.pin_group = True, pin_group
    rig = objects.rig_of(obj)
    if (
        rig
        and rig.is_editable
        and (not properties.of(rig).colliders or colliders.are_outgrown(rig))
    ):
        colliders.refit(scene, rig)
    held = f"'{pin_group}'" if pin_group else "its top edge"
    return Report(f"'{obj.name}' is cloth, pinned by {held}")


def bake(scene: Scene, obj: Object, shot: Shot) -> Job:
    objects.check_editable(obj)
    settings = properties.of(obj).cloth
    if not settings.enabled:
        raise SakugaError(f"'{obj.name}' is not cloth yet: run Set Up Cloth")
    mesh, weights = _simulated_mesh(scene, obj, settings.pin_group, shot.start)
    stored = len(mesh.points) * len(shot)
    check_size(f"'{obj.name}'", stored, cache.MOST_POINTS, "cached points", "shorten the range")
    surface = Surface.welded(mesh.points, mesh.corners, mesh.polygons)

    def cast(stage: Stage) -> Callable[[int], tuple[Floats, Floats]]:
        stand_in = _stand_in(stage, obj)

        def read(_: int) -> tuple[Floats, Floats]:
            evaluated = stage.evaluated(stand_in)
            if len(points := meshes.points(evaluated.data)) != len(mesh.points):
                raise SakugaError(
                    f"'{obj.name}' changes its number of vertices: apply its modifiers"
                )
            return pose.checked(obj.name, evaluated.matrix_world), meshes.world_points(
                evaluated, points
            )

        return read

    taken = yield from record(scene, shot.frames, "Reading the mesh", cast)
    matrices, animated = (np.array(column) for column in zip(*taken, strict=True))
    owner = objects.rig_of(obj) or obj
    metres = to_metres(_size(owner, animated[0]))
    world, _ = yield from surroundings.sample(scene, owner, shot, metres, moved=[obj])

    goal = transformed(metres, animated[:, surface.kept])
    pins = np.zeros(len(surface.kept))
    np.maximum.at(
        pins, surface.place, cloth.hanging_edge(animated[0]) if weights is None else weights
    )
    if pins.min() == pins.max():
        raise SakugaError(
            f"All of '{obj.name}' is pinned: choose a vertex group that leaves some free"
        )
    timing = surroundings.timing(owner, shot)
    draped = yield from cloth.drape(surface, goal, pins, settings.fabric(), world, timing)

    moved = draped[:, surface.place] - transformed(metres, animated)
    offsets = turned(np.linalg.inv(metres @ matrices)[:, None], moved)
    previous, settings.tree = settings.tree, drapes.write(obj, settings.tree, offsets, shot)
    nodes.remove_unused(previous)
    return Report(f"Baked {counted(len(surface.kept), 'point')} over {counted(len(shot), 'frame')}")


def clear(obj: Object) -> Report:
    objects.check_editable(obj)
    settings = properties.of(obj).cloth
    tree, settings.tree = settings.tree, None
    if modifier := nodes.modifier_with(obj, tree):
        obj.modifiers.remove(modifier)
    nodes.remove_unused(tree)
    return Report("Removed the cloth bake")


def _stand_in(stage: Stage, obj: Object) -> Object:
    stand_in = stage.stand_in(obj)
    drapes.keep_only_what_precedes(stand_in, properties.of(obj).cloth.tree, obj.name)
    return stand_in


def _simulated_mesh(
    scene: Scene, obj: Object, group: str, frame: int
) -> tuple[meshes.Triangles, Floats | None]:
    """The mesh as the bake's modifier gets it, and each vertex's pin weight if a group is named."""
    name = f"'{obj.name}'"
    if group and group not in obj.vertex_groups:
        raise SakugaError(f"{name} has no vertex group named '{group}': choose another to pin")
    with Stage(scene) as stage:
        stand_in = _stand_in(stage, obj)
        stage.go_to(frame)
        evaluated = stage.evaluated(stand_in)
        check_size(name, len(evaluated.data.vertices), MOST_VERTICES, "vertices", "decimate it")
        mesh = meshes.triangles(evaluated.data)
        meshes.world_points(evaluated, mesh.points)
        weights = meshes.weights(evaluated, [group])[:, 0]
    if not len(mesh.corners) or not np.ptp(mesh.points, axis=0).any():
        raise SakugaError(f"{name} has no faces: cloth needs a surface")
    if group and not weights.any():
        raise SakugaError(f"The vertex group '{group}' of {name} is empty: assign the pins to it")
    return mesh, weights if group else None


def _size(owner: Object, points: Floats) -> float:
    """The wearer's height. Cloth that nobody wears moves as if it were a metre long."""
    if owner.type == "ARMATURE":
        return pose.skeleton(owner).size * float(mean_scale(pose.world_matrix(owner)))
    return HUMAN_HEIGHT * float(np.ptp(points, axis=0).max())
