"""Base class for steps of which a stack may hold several, each for its own frames."""

from bpy.types import Action

from ...bridge.data import actions
from ...properties import ActionSettings
from ..core import frame_ranges
from .action_result import ActionResult
from .action_step import ActionStep
from .bake_args import BakeArgs


class RangedStep(ActionStep):
    def replaces(self, earlier: Action, args: BakeArgs) -> bool:
        """Whether a bake with those arguments takes the place of the action, or lies on it."""
        record, frames = (
            ActionSettings.stored(earlier),
            args.frame_range(frame_ranges.whole(self.scene)),
        )
        first, last = record.frames
        return bool(record.job == self.job and first <= frames.end and frames.start <= last)

    def action_result(self, args: BakeArgs) -> ActionResult:
        playing = actions.action_of(self.owner)
        stacks = self.is_new and not (playing and self.replaces(playing, args))
        return ActionResult(self.owner, self.job, stacks=stacks)
