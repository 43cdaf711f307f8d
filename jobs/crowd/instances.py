"""A crowd of instances: its agents start on its own vertices, and its bake is a cache."""

from typing import Any

import numpy as np
from bpy.types import NodeTree, Object, Scene

from ... import properties
from ...bridge import flocks, meshes, nodes, objects, pose
from ...errors import SakugaError
from ...solvers.arrays import Floats, Y, Z, mean_scale, transformed, turned
from ...solvers.boids.agents import yaw_of
from ...solvers.boids.flight import Paths
from ...solvers.progress import Task
from ...solvers.timing import Shot
from . import character


class Instances:
    def __init__(self, scene: Scene, obj: Object) -> None:
        objects.check_editable(obj)
        self.obj, self._scene, self._settings = obj, scene, properties.of(obj).crowd
        self._mesh: Any = obj.data
        self._matrix = pose.world_matrix(obj)
        self._yaw = yaw_of(turned(self._matrix, -Y))

    def start(self, _: Shot) -> Task[tuple[Floats, Floats]]:
        """Each agent's place and yaw in the world."""
        if not self._mesh.vertices:
            raise SakugaError(f"'{self.obj.name}' has no vertices to be agents: add a new crowd")
        settings = self._settings
        if settings.character is None:
            raise SakugaError(
                f"'{self.obj.name}' has lost its character: pick one in the Crowd panel"
            )
        self._cycle = yield from character.sample(
            self._scene, settings.character, settings.clip, settings.facing
        )
        position = meshes.world_points(self.obj, meshes.points(self._mesh))
        return position, meshes.attribute(self._mesh, "yaw") + self._yaw

    def write(self, paths: Paths, shot: Shot) -> None:
        gait = self._cycle.gait
        # Feet keep pace with the ground covered. Wings, and a clip that goes nowhere, keep time.
        cycles = np.arange(len(shot))[:, None] / (shot.fps * self._cycle.seconds)
        if gait.stride and self._settings.mode == "GROUND":
            cycles = paths.travelled / (gait.stride * mean_scale(self._matrix))
        values = {
            "position": transformed(np.linalg.inv(self._matrix).astype(np.float32), paths.position),
            "angles": paths.angles - (Z * self._yaw).astype(np.float32),
            "phase": cycles + meshes.attribute(self._mesh, "phase"),
        }
        table = self._cycle.table(self._scene)
        _show(self.obj, flocks.moving(self.obj.name, table, shot, values))

    def clear(self) -> list[str]:
        for table in nodes.read_by(self._settings.tree) if self._settings.tree else ():
            if isinstance(table, Object) and table.modifiers:
                _show(self.obj, flocks.standing(self.obj.name, table))
                break
        return []


def stand(scene: Scene, crowd: Object, cycle: character.Cycle) -> None:
    """Show the agents where they start."""
    _show(crowd, flocks.standing(crowd.name, cycle.table(scene)))


def _show(crowd: Object, tree: NodeTree) -> None:
    settings = properties.of(crowd).crowd
    previous, settings.tree = settings.tree, tree
    modifier: Any = nodes.modifier_with(crowd, previous) or nodes.attach(
        crowd, tree, "Sakuga Crowd"
    )
    modifier.node_group = tree
    nodes.remove_unused(previous)
