"""A line set, as a baked result. Live lines are rebuilt by themselves."""

import bpy

from ...bridge.data import meshes, objects
from ...messages import Message
from ...solvers.frames import FrameRange
from ...solvers.progress import Task
from ..core import frame_ranges
from ..core.runner import Job
from ..results.bake_args import BakeArgs
from ..results.base import BakedResult, Change
from ..results.input_key import InputKey
from . import generate, hull, live, output, sets
from .live_nodes import stored_table


class LinesResult(BakedResult):
    label, group = "Lines", "lines"

    def exists(self) -> bool:
        return self.owner.type == "MESH" and bool(self.record.sources)

    @property
    def has_auto_update(self) -> bool:
        return bool(self.record.method == "LIVE")

    def is_affected_by(self, change: Change) -> bool:
        return change.affects_framing or super().is_affected_by(change)

    def can_wait(self, change: Change) -> bool:
        """Live lines follow a pose by themselves, and their check would slow the posing."""
        is_posing = any(obj.type == "ARMATURE" for obj in change.objects)
        return (
            self.has_auto_update
            and is_posing
            and not (change.affects_all or change.affects_framing)
        )

    def input_key(self, thorough: bool) -> Task[InputKey]:
        line_set, own = sets.of(self.scene, self.owner), self.record
        if own.method == "LIVE" and meshes.any_in_edit_mode(line_set.meshes):
            return InputKey()
        if own.method == "LIVE":
            return live.input_key(line_set)
        if own.method == "HULL":
            return hull.input_key(line_set, thorough)
        view_layer, still = bpy.context.view_layer, own.frames[0]
        return (
            yield from generate.input_key(
                view_layer, line_set, self._drawn_range(), still, thorough
            )
        )

    def refresh(self, skip_preview: bool) -> Task[Message | None]:
        reason = yield from super().refresh(skip_preview)
        if self.record.method == "LIVE" and self.record.tree and not reason:
            stored_table.update(sets.of(self.scene, self.owner), self.record.tree)
        return reason

    def is_hand_edited(self) -> bool:
        return any(map(output.is_edited, output.drawings_of(self.scene, self.owner)))

    def run(self, args: BakeArgs) -> Job:
        line_set, own = sets.of(self.scene, self.owner), self.record
        objects.check_local(self.owner)
        if own.method == "LIVE":
            return live.add([line_set])
        sets.check_drawable(line_set)
        if own.method == "HULL":
            return hull.add([line_set])
        view_layer, still = bpy.context.view_layer, own.frames[0]
        return (yield from generate.generate(view_layer, [line_set], self._drawn_range(), still))

    def _drawn_range(self) -> FrameRange | None:
        """The range of an animated drawing, or None for a still."""
        if self.record.tree:
            return self.args.frame_range(frame_ranges.rendered(self.scene))
        return None
