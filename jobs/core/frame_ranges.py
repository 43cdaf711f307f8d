"""Makes the solvers' `FrameRange` from a scene's range, frame rate and bake step.

With Time Stretching, scene frames (what is rendered) differ from animation frames (where keys are).
Bakes count animation frames.
"""

from dataclasses import replace
from typing import Any

from bpy.types import Scene

from ...bridge.data import timeline
from ...properties import SceneSettings
from ...solvers.frames import FrameRange

__all__ = [
    "FrameRange",
    "aligned_to_scene",
    "fps",
    "of",
    "preview_range",
    "step",
    "timing",
    "whole",
]

_SHORTEST_PREVIEWED = 3.0
"""The seconds of the shortest range that gets a preview."""


def fps(scene: Scene) -> float:
    return scene.render.fps / scene.render.fps_base


def of(scene: Scene, start: int, end: int, step: int = 1) -> FrameRange:
    return FrameRange(start, end, fps(scene), step)


def whole(scene: Scene) -> FrameRange:
    """The animation frames that the scene's range plays, which is what a bake must cover."""
    return of(scene, timeline.start(scene), timeline.end(scene), step(scene))


def rendered(scene: Scene) -> FrameRange:
    """The scene frames that are rendered, which is what drawings must cover.

    With Time Stretching, the held poses of bakes do not change on even steps, so the step is 1.
    """
    is_stretched = timeline.speed(scene) != 1
    return of(scene, scene.frame_start, scene.frame_end, 1 if is_stretched else step(scene))


def playhead(scene: Scene) -> int:
    """The animation frame at the playhead."""
    return timeline.playhead(scene)


def aligned_to_scene(scene: Scene, frame_range: FrameRange) -> FrameRange:
    """The range, with its held poses changing on the same frames as the scene's other bakes."""
    return replace(frame_range, lead=(timeline.start(scene) - frame_range.start) % frame_range.step)


def timing(scene: Scene) -> tuple[Any, ...]:
    """The scene's settings that `whole` depends on, to tell when it has changed."""
    own = SceneSettings.stored(scene).step
    return scene.frame_start, scene.frame_end, fps(scene), timeline.speed(scene), own


def preview_range(
    scene: Scene, frame_range: FrameRange, before: float, after: float
) -> FrameRange | None:
    """The frames within those seconds of the playhead, which Auto Update bakes first.

    The playhead is an even number of frames from their start, so a draft on twos has it. The
    result is None for a short range.
    """
    if len(frame_range) <= _SHORTEST_PREVIEWED * frame_range.fps:
        return None
    now = min(max(playhead(scene), frame_range.start), frame_range.end)
    start = max(now - 2 * round(before * frame_range.fps / 2), frame_range.start)
    start -= (start - frame_range.start) % frame_range.step
    end = now + round(after * frame_range.fps)
    return replace(
        frame_range, start=start, end=min(end + (start - end) % frame_range.step, frame_range.end)
    )


def step(scene: Scene) -> int:
    """The step that bakes use unless they are given one."""
    return SceneSettings.of(scene).step
