"""A crowd of the objects themselves: they start where they stand, and its bake is their keys."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import buffers, keys, objects, pose
from ...bridge.stage import Stage, record
from ...errors import SakugaError
from ...solvers import rotations
from ...solvers.arrays import Floats, X, Y, Z, turned
from ...solvers.boids.agents import yaw_of
from ...solvers.boids.flight import Paths
from ...solvers.progress import Task
from ...solvers.timing import Shot
from ..results import ActionResult
from . import character


class _Start(NamedTuple):
    """Where a member stands, and the matrices from the world to the spaces of its keys."""

    world: Floats
    location: Floats
    rotation: Floats
    to_location: Floats
    to_rotation: Floats


class Members:
    def __init__(self, scene: Scene, obj: Object) -> None:
        objects.check_editable(obj)
        self.obj, self._scene, self._settings = obj, scene, properties.of(obj).crowd
        members = (member.object for member in self._settings.members)
        self._results = [
            ActionResult(each, "crowd") for each in members if each and objects.in_a_scene(each)
        ]

    def start(self, shot: Shot) -> Task[tuple[Floats, Floats]]:
        """Each agent's place and yaw in the world, before any bake."""
        if not self._results:
            raise SakugaError(
                f"The agents of '{self.obj.name}' have been deleted: make a new crowd"
            )

        def cast(stage: Stage) -> Callable[[int], list[_Start]]:
            stand_ins = [stage.stand_in(result.obj) for result in self._results]
            for result, stand_in in zip(self._results, stand_ins, strict=True):
                result.rewind(stand_in)
            return lambda _: [
                _start(result.obj.name, stage.evaluated(stand_in))
                for result, stand_in in zip(self._results, stand_ins, strict=True)
            ]

        (self._starts,) = yield from record(self._scene, [shot.start], "Reading objects", cast)
        facing = [
            character.forward(result.obj, self._settings.facing, start.world)
            for result, start in zip(self._results, self._starts, strict=True)
        ]
        return np.array([start.world[:3, 3] for start in self._starts]), yaw_of(np.array(facing))

    def write(self, paths: Paths, shot: Shot) -> None:
        x, y, z = np.moveaxis(paths.angles.astype(float), -1, 0)
        about = rotations.about
        turns = about(Z, z) @ about(Y, y) @ about(X, x) @ about(Z, -z[0])
        for agent, result in enumerate(self._results):
            start = self._starts[agent]
            travel = paths.position[:, agent] - paths.position[0, agent]
            places = start.location + turned(start.to_location, travel)
            own = (
                start.to_rotation
                @ turns[:, agent]
                @ np.linalg.inv(start.to_rotation)
                @ start.rotation
            )
            channels = [
                keys.channel(result.obj, "location", places),
                keys.rotation_channel(result.obj, rotations.orthonormal(own)),
            ]
            result.write("Crowd", shot.all, channels, shot)

    def clear(self) -> list[str]:
        """Returns the names of the members whose keys have been worked on since, and stay."""
        return [
            each.obj.name for each in self._results if not each.clear() and self._settings.is_baked
        ]


def _start(name: str, evaluated: Object) -> _Start:
    world, basis = (
        pose.checked(name, evaluated.matrix_world),
        buffers.matrix(evaluated.matrix_basis),
    )
    rotation, scale = (
        pose.own_rotation(evaluated),
        np.array(evaluated.scale) * evaluated.delta_scale,
    )
    from_world = np.linalg.inv(world[:3, :3])
    to_location, to_rotation = basis[:3, :3] @ from_world, rotation * scale @ from_world
    return _Start(world, np.array(evaluated.location), rotation, to_location, to_rotation)
