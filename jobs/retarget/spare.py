"""Retargeted clips that a character does not play now, which exports and crowds may still use."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from math import inf
from pathlib import Path
from typing import Self

import bpy
from bpy.types import Action, Object, Scene

from ...messages import Message
from ...properties import ActionSettings, ObjectSettings
from ...solvers.progress import Task
from ..core.runner import Job
from ..results import action_stack
from ..results.action_record import JobId, baked_for, is_unedited
from ..results.bake_args import BakeArgs, references_of
from ..results.base import EDITED
from .clips import SourceClip
from .convert import RetargetOptions
from .result import RetargetResult


@dataclass(frozen=True)
class SpareClipResult(RetargetResult):
    """An unplayed clip of the whole body. If the user has edited it, it is left alone."""

    files: dict[Path, list[SourceClip]] = field(default_factory=dict, compare=False)
    """Shared by a rig's clips, so that a library of many clips is imported once."""

    @classmethod
    def find(cls, scene: Scene, objects: Sequence[Object]) -> Iterator[Self]:
        """The spare clips that are known to have a problem. There may be hundreds of others."""
        return cls._find(scene, objects, lambda record: bool(record.problem))

    @classmethod
    def find_all(cls, scene: Scene, objects: Sequence[Object]) -> Iterator[Self]:
        return cls._find(scene, objects, lambda _: True)

    @classmethod
    def _find(
        cls, scene: Scene, objects: Sequence[Object], is_wanted: Callable[[ActionSettings], bool]
    ) -> Iterator[Self]:
        records = filter(cls.is_kind_of, map(ActionSettings.stored, bpy.data.actions))
        uids = {each.owner_uid for each in records if is_wanted(each)}
        for rig in (obj for obj in objects if obj.pose and ObjectSettings.stored(obj).uid in uids):
            files: dict[Path, list[SourceClip]] = {}
            for action in _spare_clips(rig):
                if is_wanted(ActionSettings.stored(action)):
                    yield cls(scene, rig, len(action_stack.of(rig, action)) - 1, action, files)

    @property
    def stack_order(self) -> float:
        return inf

    def stale_reason(self, thorough: bool = False) -> Task[Message | None]:
        reason = yield from super().stale_reason(thorough)
        return None if reason == EDITED else reason

    def is_in_the_nla(self) -> bool:
        return False

    def rebake(self) -> Job:
        scene, args = self.scene, self.args
        args.arguments["request"]["fit_range"] = False
        with action_stack.played_temporarily(scene, self.owner, self.action):
            return (yield from replace(self, top=None).run(args))

    def _clips_in(self, path: Path) -> Task[list[SourceClip]]:
        if path not in self.files:
            self.files[path] = yield from super()._clips_in(path)
        return self.files[path]


def _spare_clips(rig: Object) -> list[Action]:
    """The rig's clips that no object plays, and that are neither inputs nor a user's copies."""
    played = action_stack.played(rig)
    unplayed = set(bpy.data.actions).difference(played, action_stack.in_stacks())
    found: list[Action] = []
    for action in filter(_is_whole_clip, action_stack.tops(baked_for(rig))):
        record = ActionSettings.stored(action)
        originals = filter(JobId(record.job, references_of(record)).has_made, (*played, *found))
        if action in unplayed and not any(map(is_unedited, originals)):
            found.append(action)
    return found


def _is_whole_clip(action: Action) -> bool:
    record = ActionSettings.stored(action)
    if not RetargetResult.is_kind_of(record):
        return False
    return not RetargetOptions(**BakeArgs.read(record).arguments["request"]).is_layer
