"""The light that tells which side of a figure has the heavier lines."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.data import buffers
from ...solvers.lines.pressure import Light
from ...solvers.lines.view import View
from ...solvers.math.arrays import unit
from ..cel import targets


class KeyLight(NamedTuple):
    obj: Any = None
    direction: tuple[float, ...] = (0, 0, 1)
    """Toward the light, if it is no object."""
    follows_camera: bool = False
    """Whether the direction is in the camera's space, and not in the world."""

    @classmethod
    def of(cls, scene: Scene, meshes: Sequence[Object]) -> "KeyLight":
        """That of the meshes' tones, or else the one that new tones would have."""
        if style := next(filter(None, map(targets.style_of, meshes)), None):
            light, direction = (
                style.settings[each].default_value for each in ("Light", "Direction")
            )
            return cls(light) if light else cls(direction=direction[:])
        light = targets.default_light(scene)
        return (
            cls(light) if light else cls(direction=targets.OVER_THE_SHOULDER, follows_camera=True)
        )

    @property
    def is_lamp(self) -> bool:
        return bool(self.obj and self.obj.type == "LIGHT" and self.obj.data.type != "SUN")

    def seen(self, view: View, evaluated: Any) -> Light:
        """`evaluated` is the object on that frame, if there is one."""
        matrix = np.nan_to_num(buffers.matrix(evaluated.matrix_world)) if self.obj else None
        if matrix is not None and self.is_lamp:
            return Light(view.from_world(matrix[:3, 3]), is_lamp=True)
        direction = np.array(self.direction) if matrix is None else matrix[:3, 2]
        return Light(unit(direction if self.follows_camera else view.to_camera[:3, :3] @ direction))
