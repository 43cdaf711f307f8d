"""A scene's frames, as the solvers take them."""

from bpy.types import Scene

from .. import properties
from ..solvers.timing import Shot

__all__ = ["Shot", "of", "step"]


def of(scene: Scene, start: int, end: int, step: int = 1) -> Shot:
    return Shot(start, end, scene.render.fps / scene.render.fps_base, step)


def step(scene: Scene) -> int:
    """The step that bakes use unless they are given one."""
    return properties.of(scene).step
