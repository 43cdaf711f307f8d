"""Keeps an import from changing the scene's frame rate, and its clips at their true speed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from bpy.types import Action, Scene

from ...data import actions, buffers


def of(scene: Scene) -> float:
    """The scene's frames per second."""
    return scene.render.fps / scene.render.fps_base


@contextmanager
def whole(scene: Scene) -> Iterator[None]:
    """Temporarily round the scene's frame rate to an integer with a base of 1.

    The BVH importer ignores the base, and the glTF importer multiplies by it. The FBX importer
    gives the scene the file's rate. So inside the block, after an import, `of` is the rate of the
    imported keys.
    """
    render = scene.render
    own = render.fps, render.fps_base
    if render.fps_base != 1:
        render.fps, render.fps_base = max(round(of(scene)), 1), 1
    try:
        yield
    finally:
        if (render.fps, render.fps_base) != own:
            render.fps, render.fps_base = own


def retime(blocks: Iterable[Any], factor: float, origin: float) -> None:
    """Scale the key times of the actions in `blocks` about the frame `origin`, and their NLA
    strips.
    """
    if abs(factor - 1) < 1e-6:
        return
    for action in (each for each in blocks if isinstance(each, Action)):
        for curve in actions.all_curves(action):
            for name in ("co", "handle_left", "handle_right"):
                points = buffers.read(curve.keyframe_points, name, 2)
                points[:, 0] = origin + (points[:, 0] - origin) * factor
                buffers.write(curve.keyframe_points, name, points)
        action.update_tag()
    for block in (each for each in blocks if hasattr(each, "animation_data")):
        for strip in actions.strips(block):
            strip.action_frame_start, strip.action_frame_end = strip.action.frame_range
