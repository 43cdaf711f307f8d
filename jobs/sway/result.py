"""A rig's sway layer, and its flattened sway, as baked results."""

from ... import properties
from ...bridge import layer
from ...solvers.progress import Task
from ...solvers.sway import swing
from ...solvers.timing import Shot
from .. import shots, takeover
from ..results.action_record import baked_for
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.input_key import InputKey
from ..results.sampled import SampledResult, frames_key
from ..results.traced import Parts, TracedResult
from ..runner import Job
from . import bake, flatten
from .unflatten import FLATTENED


class SwayResult(SampledResult):
    label, group = "Sway", "sway"

    def exists(self) -> bool:
        return self.owner.type == "ARMATURE" and bool(self.record.auto_update or self.record.layer)

    def read(self, shot: Shot) -> Task[swing.Inputs]:
        return bake.read_unflattened(self.scene, self.owner, shot)

    def key_of(self, inputs: swing.Inputs, shot: Shot) -> InputKey:
        chains, motion = inputs.strands, inputs.motion
        settings = chains.feels, chains.factors, inputs.timing, shot.step
        layout = chains.bones, chains.tips, chains.groups, chains.links, inputs.carried_by
        by_frame = motion.world, motion.pose[:, chains.bones], inputs.resets, inputs.influence
        return frames_key(inputs.world, shot, (*settings, *layout), by_frame)

    def simulate(self, inputs: swing.Inputs, shot: Shot, is_preview: bool) -> Job:
        return bake.simulate(self.owner, inputs, shot, is_preview)

    def is_complete(self, inputs: swing.Inputs, shot: Shot) -> bool:
        is_fought = takeover.is_needed(self.owner, bake.swaying_names(inputs.strands))
        return layer.of(self.owner) is not None and not is_fought

    def is_hand_edited(self) -> bool:
        baked = layer.of(self.owner)
        return bool(baked and layer.is_edited(baked))


class FlattenedSwayResult(ActionStep):
    """Never baked again by itself, since it may hold a sway layer that was edited by hand."""

    job = FLATTENED

    def bake(self, args: BakeArgs) -> Job:
        job = flatten.every if args.arguments["all_actions"] else flatten.one
        return job(self.scene, self.owner, args.shot(shots.whole(self.scene)))

    def made(self) -> list[TracedResult]:
        """With All Actions there are several, and the rig may play none of them."""
        steps = map(self.on_top_of, baked_for(self.owner))
        return [each for each in steps if each.record.job == self.job and not each.record.order]

    def read_inputs(self, parts: Parts) -> None:
        rig = self.rig_part(parts)
        rig.note(self.args.arguments["all_actions"] or self.shot)
        own = properties.stored(self.owner)
        for settings in (*own.sway.groups, *own.colliders, own.world):
            rig.settings(settings)

    def missing_input(self) -> str:
        return super().missing_input() or "Out of date: run Sway to Action again"
