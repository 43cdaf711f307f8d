"""Time Stretching: from the scene's frames to the time at which Blender evaluates them.

The playhead, the scene's range and rendered files count scene frames. Keys, NLA strips, camera
markers, the Scene Time node and a driver's `frame` count animation frames, and so do bakes.
The two are the same unless the scene's time is stretched.
"""

from math import ceil, floor

from bpy.types import Scene


def speed(scene: Scene) -> float:
    """Animation frames per scene frame."""
    return scene.render.frame_map_old / scene.render.frame_map_new


def time_of(scene: Scene, frame: float) -> float:
    """The animation frame that a scene frame shows. It need not be whole."""
    return frame * scene.render.frame_map_old / scene.render.frame_map_new


def frame_of(scene: Scene, time: float) -> float:
    """The scene frame that shows an animation frame. It need not be whole."""
    return round(time * scene.render.frame_map_new / scene.render.frame_map_old, 9)


def playhead(scene: Scene) -> int:
    """The whole animation frame that is nearest to what the playhead shows."""
    return floor(time_of(scene, scene.frame_current) + 0.5)


def start(scene: Scene) -> int:
    """The last whole animation frame at or before the start of the scene's range."""
    return floor(time_of(scene, scene.frame_start))


def end(scene: Scene) -> int:
    """The first whole animation frame at or after the end of the scene's range."""
    return ceil(time_of(scene, scene.frame_end))


def range_for(scene: Scene, first: int, last: int) -> tuple[int, int]:
    """The scene frames that play these animation frames."""
    return ceil(frame_of(scene, first)), ceil(frame_of(scene, last))


def fit_range(scene: Scene, first: int, last: int) -> None:
    scene.frame_start, scene.frame_end = range_for(scene, first, last)
