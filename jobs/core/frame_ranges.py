"""A scene's frames, as the solvers take them."""

from dataclasses import replace
from typing import Any

from bpy.types import Scene

from ...bridge.data import timeline
from ...properties import SceneSettings
from ...solvers.frames import FrameRange

__all__ = ["FrameRange", "fps", "in_time", "of", "round_the_playhead", "step", "timing", "whole"]

LONG_SHOT, BEFORE, AFTER = 3.0, 1.0, 0.25
"""In seconds: a shot that gets a preview, and how far that reaches from the playhead."""


def fps(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def of(scene: Scene, start: int, end: int, step: int = 1) -> FrameRange:
    return FrameRange(start, end, fps(scene), step)


def whole(scene: Scene) -> FrameRange:
    """The animation frames that the scene's range plays, which is what a bake must cover."""
    return of(scene, timeline.start(scene), timeline.end(scene), step(scene))


def rendered(scene: Scene) -> FrameRange:
    """The scene frames of the range, which is what drawings must cover.

    In stretched time, the holds of bakes do not fall on even steps, so every frame is drawn.
    """
    is_stretched = timeline.speed(scene) != 1
    return of(scene, scene.frame_start, scene.frame_end, 1 if is_stretched else step(scene))


def playhead(scene: Scene) -> int:
    """The animation frame at the playhead."""
    return timeline.playhead(scene)


def in_time(scene: Scene, frame_range: FrameRange) -> FrameRange:
    """A clip's shot, with its holds on the frames on which the scene's other bakes have theirs."""
    return replace(frame_range, lead=(timeline.start(scene) - frame_range.start) % frame_range.step)


def timing(scene: Scene) -> tuple[Any, ...]:
    """All the scene's settings that decide its shot."""
    own = SceneSettings.stored(scene).step
    return scene.frame_start, scene.frame_end, fps(scene), timeline.speed(scene), own


def round_the_playhead(scene: Scene, frame_range: FrameRange) -> FrameRange | None:
    """The part of a long shot that is previewed first."""
    if len(frame_range) <= LONG_SHOT * frame_range.fps:
        return None
    now = min(max(playhead(scene), frame_range.start), frame_range.end)
    start = max(now - round(BEFORE * frame_range.fps), frame_range.start)
    start -= (start - frame_range.start) % frame_range.step
    end = now + round(AFTER * frame_range.fps)
    return replace(
        frame_range, start=start, end=min(end + (start - end) % frame_range.step, frame_range.end)
    )


def step(scene: Scene) -> int:
    """The step that bakes use unless they are given one."""
    return SceneSettings.of(scene).step
