"""Removes the sway that Sway to Action has keyed, so that a new bake does not add it twice."""

from dataclasses import replace
from typing import Any

import numpy as np
from bpy.types import Action, Object

from ...bridge.data import actions
from ...properties import ActionSettings
from ...solvers.math.arrays import inverted, unit
from ...solvers.rig.skeleton import Motion
from ...solvers.sway.inputs import SwayInputs
from ..results import action_result, action_stack

FLATTENED = "sway"
"""The job of an action that holds both body and sway."""


def results_in(rig: Object, action: Action | None) -> list[Action]:
    """The stack from `action` down to its lowest result of Sway to Action; empty if none."""
    stack = action_stack.of(rig, action) if action else []
    while stack and ActionSettings.stored(stack[-1]).job != FLATTENED:
        stack.pop()
    return stack


def _holders(rig: Object) -> list[Any]:
    return [each for each in (rig.animation_data, *actions.strips(rig, muted_too=False)) if each]


def is_needed(rig: Object) -> bool:
    return any(results_in(rig, each.action) for each in _holders(rig))


def rewind(temp_copy: Object) -> None:
    """Have the copy's action and strips play what they were before Sway to Action."""
    for holder in _holders(temp_copy):
        for record in map(ActionSettings.stored, results_in(temp_copy, holder.action)):
            holder.action = record.source
            if record.source and record.slot in record.source.slots:
                holder.action_slot = record.source.slots[record.slot]
            for path, value in action_result.held_values(record).items():
                if actions.has_path(temp_copy, path):
                    actions.set_value(temp_copy, path, value)


def with_chains_of(inputs: SwayInputs, before: Motion) -> SwayInputs:
    """The inputs, with the swaying bones' local rotations taken from the motion `before`."""
    motion, added = inputs.motion, dict(inputs.ik)
    moved = {each for bone in inputs.bones for each in motion.skeleton.subtree(bone)}
    local = {bone: motion.in_parent(bone) for bone in moved}
    for bone in inputs.bones:
        change = (inverted(local[bone]) @ before.in_parent(bone))[:, :3, :3]
        turn = unit(change.swapaxes(1, 2)).swapaxes(1, 2)
        local[bone][:, :3, :3] = local[bone][:, :3, :3] @ turn
        added[bone] = added.get(bone, np.eye(3)) @ turn
    pose = motion.pose.copy()
    for bone, matrices in motion.with_local(local).items():
        pose[:, bone] = matrices
    return replace(inputs, motion=replace(motion, pose=pose), ik=added)
