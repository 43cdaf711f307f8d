"""A scene's frames, as the solvers take them."""

from dataclasses import replace
from typing import Any

from bpy.types import Scene

from .. import properties
from ..bridge import timeline
from ..solvers.timing import Shot

__all__ = ["Shot", "fps", "in_time", "of", "round_the_playhead", "step", "timing", "whole"]

LONG_SHOT, BEFORE, AFTER = 3.0, 1.0, 0.25
"""In seconds: a shot that gets a preview, and how far that reaches from the playhead."""


def fps(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def of(scene: Scene, start: int, end: int, step: int = 1) -> Shot:
    return Shot(start, end, fps(scene), step)


def whole(scene: Scene) -> Shot:
    """The animation frames that the scene's range plays, which is what a bake must cover."""
    return of(scene, timeline.start(scene), timeline.end(scene), step(scene))


def rendered(scene: Scene) -> Shot:
    """The scene frames of the range, which is what drawings must cover.

    In stretched time, the holds of bakes do not fall on even steps, so every frame is drawn.
    """
    is_stretched = timeline.speed(scene) != 1
    return of(scene, scene.frame_start, scene.frame_end, 1 if is_stretched else step(scene))


def playhead(scene: Scene) -> int:
    """The animation frame at the playhead."""
    return timeline.playhead(scene)


def in_time(scene: Scene, shot: Shot) -> Shot:
    """A clip's shot, with its holds on the frames on which the scene's other bakes have theirs."""
    return replace(shot, lead=(timeline.start(scene) - shot.start) % shot.step)


def timing(scene: Scene) -> tuple[Any, ...]:
    """All the scene's settings that decide its shot."""
    own = properties.stored(scene).step
    return scene.frame_start, scene.frame_end, fps(scene), timeline.speed(scene), own


def round_the_playhead(scene: Scene, shot: Shot) -> Shot | None:
    """The part of a long shot that is previewed first."""
    if len(shot) <= LONG_SHOT * shot.fps:
        return None
    now = min(max(playhead(scene), shot.start), shot.end)
    start = max(now - round(BEFORE * shot.fps), shot.start)
    start -= (start - shot.start) % shot.step
    end = now + round(AFTER * shot.fps)
    return replace(shot, start=start, end=min(end + (start - end) % shot.step, shot.end))


def step(scene: Scene) -> int:
    """The step that bakes use unless they are given one."""
    return properties.of(scene).step
