"""The baked results of sway: the hidden armature, or sway layer, and Sway to Action's actions."""

from dataclasses import astuple
from typing import Any

import numpy as np

from ...bridge.animation import sway_layer
from ...bridge.data import objects
from ...messages import Message
from ...properties import ObjectSettings
from ...properties.sway import SwaySettings
from ...properties.world import WorldSettings
from ...solvers.frames import FrameRange
from ...solvers.progress import Task
from ...solvers.sway.inputs import SwayInputs
from ..core import frame_ranges
from ..core.runner import Job
from ..results.action_record import baked_for
from ..results.action_step import ActionStep
from ..results.bake_args import BakeArgs
from ..results.base import Change
from ..results.input_key import InputKey
from ..results.sampled import SampledResult, frames_key, rounded_hash
from ..results.traced import Parts, TracedResult
from ..rig import takeover
from . import bake, earlier, skin, to_action
from .from_action import FLATTENED
from .surroundings import Meshes, is_long


class SwayResult(SampledResult):
    label, group = "Sway", "sway"

    @property
    def preview_seconds(self) -> tuple[float, float]:
        """Chains that start at rest need longer than those that go on from an earlier bake."""
        return 0.5 if earlier.is_kept(self.owner) else 0.8, 0.15

    def exists(self) -> bool:
        return self.owner.type == "ARMATURE" and bool(self.record.auto_update or self.record.layer)

    def read(self, frame_range: FrameRange) -> Task[SwayInputs]:
        return bake.read_unflattened(self.scene, self.owner, frame_range)

    def read_for_preview(self, frame_range: FrameRange) -> Task[SwayInputs]:
        """A preview goes on from the earlier bake, unless it starts where the shot does."""
        whole, rig = self.frame_range, self.owner
        inputs = yield from bake.read_unflattened(
            self.scene, rig, frame_range, Meshes.NONE, is_long(whole), is_draft=True
        )
        return (
            earlier.added(rig, inputs, frame_range) if frame_range.start > whole.start else inputs
        )

    def whole_key(self, inputs: SwayInputs, frame_range: FrameRange) -> InputKey:
        meshes = rounded_hash([*inputs.skin, *(each.points for each in inputs.cloth)])
        return InputKey(super().whole_key(inputs, frame_range), meshes=meshes)

    def key_of(self, inputs: SwayInputs, frame_range: FrameRange) -> InputKey:
        chains, motion = inputs.chains, inputs.motion
        settings = chains.group_settings, chains.factors, inputs.timing, frame_range.step
        layout = chains.bones, chains.tips, chains.groups, chains.links, inputs.carried_by
        by_frame = motion.world, motion.pose[:, chains.bones], inputs.resets, inputs.influence
        constant: list[Any] = [*settings, *layout]
        animated = list(by_frame)
        if wearer := inputs.wearer:
            constant += [*wearer.skin, *astuple(wearer.colliders), wearer.bone, wearer.placement]
            animated += [wearer.motion.world, wearer.motion.pose]
        key = frames_key(inputs.world, frame_range, constant, animated)
        if inputs.is_draft:  # The frames between its steps were not sampled.
            for frame in np.setdiff1d(frame_range.all, bake.on_twos(frame_range).keyed):
                del key[str(frame)]
        return key

    def is_affected_by(self, change: Change) -> bool:
        """Its meshes count too, with those of the character that wears it."""
        rigs = {self.owner, *(skin.wearer_of(self.owner) or ())}
        return super().is_affected_by(change) or any(
            objects.rig_of(obj) in rigs for obj in change.objects
        )

    def simulate(self, inputs: SwayInputs, frame_range: FrameRange, is_preview: bool) -> Job:
        return bake.simulate(self.owner, inputs, frame_range, is_preview)

    def is_complete(self, inputs: SwayInputs, frame_range: FrameRange) -> bool:
        is_overridden = takeover.is_needed(self.owner, bake.swaying_names(inputs.chains))
        return sway_layer.of(self.owner) is not None and not is_overridden

    def is_hand_edited(self) -> bool:
        baked = sway_layer.of(self.owner)
        return bool(baked and sway_layer.is_edited(baked))


class FlattenedSwayResult(ActionStep):
    """Listed when out of date, but never baked again unasked: it may hold edited sway."""

    job = FLATTENED

    def bake(self, args: BakeArgs) -> Job:
        job = to_action.all_actions if args.arguments["all_actions"] else to_action.current_action
        return job(self.scene, self.owner, args.frame_range(frame_ranges.whole(self.scene)))

    def made(self) -> list[TracedResult]:
        """The actions just written.

        With All Actions there are several, and the rig may play none.
        """
        steps = map(self.on_top_of, baked_for(self.owner))
        return [each for each in steps if each.record.job == self.job and not each.record.order]

    def read_inputs(self, parts: Parts) -> None:
        rig = self.rig_part(parts)
        rig.note(self.args.arguments["all_actions"] or self.frame_range)
        groups, world = SwaySettings.stored(self.owner).groups, WorldSettings.stored(self.owner)
        for settings in (*groups, *ObjectSettings.stored(self.owner).colliders, world):
            rig.settings(settings)

    def missing_input(self) -> Message | None:
        """Always a reason, so that this action is never baked again unasked."""
        return super().missing_input() or Message("Out of date: run Sway to Action again")
