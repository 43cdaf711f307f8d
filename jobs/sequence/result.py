"""A baked sequence, as the lowest step in a rig's stack of baked actions."""

from dataclasses import replace

from bpy.types import Object, Scene

from ...bridge.data import objects, timeline
from ...messages import Message
from ...properties.sequence import SequenceSettings
from ..core import frame_ranges, selection
from ..core.runner import Job
from ..foot_lock import shoes
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.traced import Parts
from . import bake, clip_list, staging


class SequenceResult(ActionStep):
    """Its arguments "start" and "end" are None unless they were given."""

    job = clip_list.JOB

    @property
    def args(self) -> BakeArgs:
        """The stored arguments, with the Path that the rig has now as the reference "path"."""
        return replace(super().args, references={"path": self._path} if self._path else {})

    def bake(self, args: BakeArgs) -> Job:
        path = args.references.get("path")
        report = yield from bake.bake(self.scene, self.owner, path, *self._frames(args))
        SequenceSettings.stamp(self.owner).path = path
        return report

    def read_inputs(self, parts: Parts) -> None:
        rig, args = self.rig_part(parts), self.args
        settings, path = SequenceSettings.stored(self.owner), self._path
        start, end, step = self._frames(args)
        rig.note(start, end, step, timeline.start(self.scene) % step)
        rig.settings(settings, but=("clips", "path", "fit_range"))
        for item in settings.played:
            rig.note(item.seconds, item.blend)
            rig.action(item.action)
        rig.pose(self.owner, self.keyed_bones)
        shoes.read_inputs(self.scene, self.owner, parts)
        if self._has_lost_its_path():
            return
        grounds = staging.grounds(self.scene, self.owner, path)
        parts["path"].motion(self.owner if path or grounds else None, self.keyed_bones)
        if path and path.type == "CURVE":
            parts["path"].motion_and_shape(path)
            parts["path"].note(*staging.spline_settings(path))
        parts["ground"].each(grounds, parts["ground"].motion_and_shape)

    def missing_input(self) -> Message | None:
        if self._has_lost_its_path():
            return Message("Out of date, and cannot be made again: its path was deleted")
        return super().missing_input()

    def _frames(self, args: BakeArgs) -> tuple[int, int | None, int]:
        start, step = args.arguments["start"], args.step or frame_ranges.step(self.scene)
        return timeline.start(self.scene) if start is None else start, args.arguments["end"], step

    @property
    def _path(self) -> Object | None:
        stored = SequenceSettings.stored(self.owner).path
        return stored if selection.name_of(stored) else None

    def _has_lost_its_path(self) -> bool:
        return self._path is None and super().args.references.get("path", True) is None


def run(scene: Scene, rig: Object, path: str, start: int | None, end: int | None, step: int) -> Job:
    """Bake along the curve named `path`, which becomes the rig's Path, or else without one."""
    curve = objects.named(path, "path") if path else None
    args = BakeArgs(
        step=None if step == frame_ranges.step(scene) else step,
        arguments={"start": None if start == timeline.start(scene) else start, "end": end},
        references={"path": curve} if curve else {},
    )
    return SequenceResult(scene, rig).run(args)
