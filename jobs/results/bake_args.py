"""What a bake was asked for, stored with its result so that it can be asked for again."""

import json
from dataclasses import dataclass, field
from typing import Any, Self

import bpy
from bpy.types import Action, Object, Scene

from ...bridge.data import objects
from ...properties import ActionSettings
from ...solvers.frames import FrameRange
from ..core import frame_ranges

References = dict[str, Any]
"""Objects and actions by their role in the bake. One that has been deleted is None."""


@dataclass(frozen=True)
class BakeArgs:
    """A range or step that is None was left to the scene, and goes on following it."""

    frames: tuple[int, int] | None = None
    step: int | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    references: References = field(default_factory=dict)

    @classmethod
    def of(cls, frame_range: FrameRange, usual: FrameRange, **arguments: Any) -> Self:
        """`usual` is the shot that the bake covers when it is given none."""
        frames = (
            None if frame_range.frames == usual.frames else (frame_range.start, frame_range.end)
        )
        return cls(frames, None if frame_range.step == usual.step else frame_range.step, arguments)

    @classmethod
    def in_scene(cls, scene: Scene, frame_range: FrameRange, **arguments: Any) -> Self:
        """For a bake that covers the scene's range unless it is given another."""
        return cls.of(frame_range, frame_ranges.whole(scene), **arguments)

    @classmethod
    def read(cls, record: Any) -> Self:
        return cls(**json.loads(record.order or "{}"), references=references_of(record))

    @property
    def text(self) -> str:
        """All but the references, as a record stores it."""
        plain = {"frames": self.frames, "step": self.step, "arguments": self.arguments}
        return json.dumps(plain, ensure_ascii=False)

    def write(self, record: Any) -> None:
        record.order, record.problem = self.text, ""
        if self.references:
            write_references(record, self.references)

    def frame_range(self, usual: FrameRange) -> FrameRange:
        return FrameRange(
            *(self.frames or (usual.start, usual.end)), usual.fps, self.step or usual.step
        )


def references_of(record: Any) -> References:
    """A reference keeps a deleted object in the file, but in no scene."""
    return {
        each.name: each.object if each.object and objects.in_a_scene(each.object) else each.action
        for each in getattr(record, "references", ())
    }


def write_references(record: Any, references: References) -> None:
    record.references.clear()
    for role, block in references.items():
        reference = record.references.add()
        reference.name = role
        reference.object = block if isinstance(block, Object) else None
        reference.action = block if isinstance(block, Action) else None


def release_deleted_objects() -> None:
    """Let go of deleted inputs, so that they are not saved."""
    records = (ActionSettings.stored(each) for each in bpy.data.actions if each.is_editable)
    for reference in (each for record in records for each in record.references):
        if reference.object and not objects.in_a_scene(reference.object):
            reference.object = None
