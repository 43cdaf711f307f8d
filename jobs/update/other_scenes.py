"""Warns when a bake in one scene has made another scene out of date.

An object has one result for all the scenes that it is in.
"""

from typing import Any

import bpy
from bpy.types import Scene

from ...errors import SakugaError
from ...messages import Message
from ...solvers.progress import finish
from ..core.runner import Job
from ..results.base import BakedResult
from . import kinds


class OtherScenes:
    """Remembers, before a job, the results of the scenes that share objects with `scene`."""

    def __init__(self, scene: Scene) -> None:
        others = [each for each in bpy.data.scenes if each != scene and each.is_editable]
        own = set(scene.objects) if others else set()
        self._scenes = [each for each in others if not own.isdisjoint(each.objects)]
        self._revisions = {
            _identity(result): result.revision
            for each in self._scenes
            for result in kinds.results(each)
        }

    def warning(self) -> Message | None:
        """Names a scene whose result has been replaced with one that does not fit it."""
        for scene in self._scenes:
            for result in kinds.results(scene):
                is_replaced = self._revisions.get(_identity(result)) not in (None, result.revision)
                if is_replaced and _is_stale(result):
                    return Message(
                        "The scene '{}' shares this bake, and is now out of date", scene.name
                    )
        return None


def with_warning(scene: Scene, job: Job) -> Job:
    """The same job, whose report says if it has outdated another scene."""
    others = OtherScenes(scene)
    report = yield from job
    return report.with_warnings(others.warning())


def _identity(result: BakedResult) -> tuple[Any, ...]:
    """Identifies a result by its owner's name, since a bake may replace that object."""
    return result.scene.session_uid, result.owner.name, *result.identity[1:]


def _is_stale(result: BakedResult) -> bool:
    with bpy.context.temp_override(scene=result.scene, view_layer=result.scene.view_layers[0]):
        try:
            return bool(finish(result.stale_reason()))
        except SakugaError:
            return True
