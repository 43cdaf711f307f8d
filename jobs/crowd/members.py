"""A crowd of the objects themselves: they start where they stand, and its bake is their keys."""

from collections.abc import Callable

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import buffers, keys, objects, pose
from ...bridge.stage import Stage, record
from ...errors import SakugaError
from ...solvers import rotations
from ...solvers.arrays import Floats, X, Y, Z, transformed
from ...solvers.boids.agents import yaw_of
from ...solvers.boids.flight import Paths
from ...solvers.progress import Task
from ...solvers.timing import Shot
from ..results import ActionResult
from . import character


class Members:
    def __init__(self, scene: Scene, obj: Object) -> None:
        objects.check_editable(obj)
        self.obj, self._scene, self._settings = obj, scene, properties.of(obj).crowd
        members = (member.object for member in self._settings.members)
        self._results = [
            ActionResult(each, "crowd") for each in members if each and each.users_scene
        ]

    def start(self, shot: Shot) -> Task[tuple[Floats, Floats]]:
        """Each agent's place and yaw in the world, before any bake."""
        if not self._results:
            raise SakugaError(
                f"The agents of '{self.obj.name}' have been deleted: make a new crowd"
            )

        def cast(stage: Stage) -> Callable[[int], list[tuple[Floats, ...]]]:
            stand_ins = [stage.stand_in(result.obj) for result in self._results]
            for result, stand_in in zip(self._results, stand_ins, strict=True):
                result.rewind(stand_in)
            return lambda _: [
                _transform(result.obj.name, stage.evaluated(stand_in))
                for result, stand_in in zip(self._results, stand_ins, strict=True)
            ]

        (self._starts,) = yield from record(self._scene, [shot.start], "Reading objects", cast)
        facing = [
            character.forward(result.obj, self._settings.facing, start[0])
            for result, start in zip(self._results, self._starts, strict=True)
        ]
        return np.array([start[0][:3, 3] for start in self._starts]), yaw_of(np.array(facing))

    def write(self, paths: Paths, shot: Shot) -> None:
        pitch, bank, yaw = np.moveaxis(paths.angles.astype(float), -1, 0)
        about = rotations.about
        turns = about(Z, yaw) @ about(Y, bank) @ about(X, pitch) @ about(Z, -yaw[0])
        for agent, result in enumerate(self._results):
            _, to_basis, location, rotation = self._starts[agent]
            places = transformed(to_basis, paths.position[:, agent].astype(float))
            places += location - transformed(to_basis, paths.position[0, agent].astype(float))
            own = to_basis[:3, :3] @ turns[:, agent] @ np.linalg.inv(to_basis[:3, :3]) @ rotation
            channels = [
                keys.channel(result.obj, "location", places),
                keys.rotation_channel(result.obj, rotations.orthonormal(own)),
            ]
            result.write("Crowd", shot.all, channels, shot)

    def clear(self) -> None:
        for result in self._results:
            result.clear()


def _transform(name: str, evaluated: Object) -> tuple[Floats, ...]:
    """The world matrix, the matrix from the world to the keys' space, the location and rotation."""
    world = pose.checked(name, evaluated.matrix_world)
    basis = buffers.matrix(evaluated.matrix_basis)
    rotation = basis[:3, :3] / (np.array(evaluated.scale) * evaluated.delta_scale)
    return world, basis @ np.linalg.inv(world), np.array(evaluated.location), rotation
