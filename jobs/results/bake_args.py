"""The arguments of a bake, which are stored with its result so that Update All can repeat it."""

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
    """A bake's frames, options and inputs.

    `frames` and `step` are None if they follow the scene.
    """

    frames: tuple[int, int] | None = None
    step: int | None = None
    arguments: dict[str, Any] = field(default_factory=dict)
    references: References = field(default_factory=dict)

    @classmethod
    def of(cls, frame_range: FrameRange, usual: FrameRange, **arguments: Any) -> Self:
        """The arguments for a range of frames.

        `usual` is the bake's default range. What equals it is stored as None, and so follows it.
        """
        frames = (
            None if frame_range.frames == usual.frames else (frame_range.start, frame_range.end)
        )
        return cls(frames, None if frame_range.step == usual.step else frame_range.step, arguments)

    @classmethod
    def in_scene(cls, scene: Scene, frame_range: FrameRange, **arguments: Any) -> Self:
        """The arguments of a bake whose default range is the scene's."""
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
        """The stored frames and step, with those of `usual` where they are None."""
        return FrameRange(
            *(self.frames or (usual.start, usual.end)), usual.fps, self.step or usual.step
        )


def references_of(record: Any) -> References:
    """The record's references. A deleted object, which a pointer keeps in the file, gives None."""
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
    """Clear the references to deleted objects, so that those are not saved."""
    records = (ActionSettings.stored(each) for each in bpy.data.actions if each.is_editable)
    for reference in (each for record in records for each in record.references):
        if reference.object and not objects.in_a_scene(reference.object):
            reference.object = None
