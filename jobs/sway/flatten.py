"""Body and sway as one action, for a game engine."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from math import ceil, floor

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import keys, layer, objects, pose
from ...errors import SakugaError
from ...properties import bones as bone_settings
from ...solvers.arrays import Floats
from ...solvers.progress import Task
from ...solvers.skeleton import Motion
from ...solvers.sway import swing
from ...solvers.timing import Shot
from .. import layers, takeover
from ..results import ActionResult
from ..runner import Job, Report, counted
from . import bake

Swayed = tuple[Motion, dict[str, Floats]]
"""A motion, and the rotation that follows each swaying bone's own."""


def one(scene: Scene, rig: Object, shot: Shot) -> Job:
    """Flatten what plays now: the bake, or if there is none a new simulation."""
    result = ActionResult(rig, bake.FLATTENED)
    if (baked := layer.of(rig)) and not result.previous and not layer.is_preview(baked):
        motion = yield from pose.sample(scene, rig, shot.frames, layers.leave_out)
        held = yield from pose.sample(scene, baked, shot.frames)
        names = held.skeleton.names
        swayed = (
            motion,
            {
                own: held.rotation(names.index(name))
                for own, name in layer.pairs(rig).items()
                if name in names
            },
        )
    else:
        swayed = _swayed(*(yield from _simulate(bake.read(scene, rig, shot, result.rewind))))
    channels = _channels(rig, *swayed)
    _retire_layer(rig, swayed[1])
    action = result.write("Sway", shot.all, channels, shot)
    return Report(f"Flattened body and sway into '{action.name}'")


def every(scene: Scene, rig: Object, shot: Shot) -> Job:
    """Simulate each of the rig's clips over its own range. One that ends as it starts is a loop."""
    clips = [clip for clip in keys.clips_of(rig) if properties.of(clip).job != bake.FLATTENED]
    if not clips:
        raise SakugaError(f"'{rig.name}' has no actions: give it one")
    made = []
    for clip in clips:
        result = ActionResult.of_clip(rig, bake.FLATTENED, clip)
        own = replace(shot, start=floor(clip.frame_range[0]), end=ceil(clip.frame_range[1]))
        reading = bake.read(
            scene, rig, own, partial(pose.play_alone, action=clip, slot=result.slot)
        )
        made.append(
            (
                result,
                own,
                _channels(rig, *_swayed(*(yield from _simulate(reading, cycles_loop=True)))),
            )
        )

    playing = ActionResult(rig, bake.FLATTENED).source
    _retire_layer(rig, bake.swaying_names(bake.strands_of(rig)))
    for result, own, channels in made:
        result.write(
            "Sway", own.all, channels, own, assign=result.source == playing
        ).use_fake_user = True
    return Report(f"Flattened body and sway into {counted(len(made), 'action')}")


def _simulate(
    reading: Task[swing.Inputs], cycles_loop: bool = False
) -> Task[tuple[swing.Inputs, Floats]]:
    inputs = yield from reading
    first, last = inputs.motion.basis[[0, -1], :, :3, :3]
    if cycles_loop and np.allclose(first, last, atol=0.02):
        inputs = replace(inputs, timing=replace(inputs.timing, loop=True))
    return inputs, (yield from swing.swing(inputs))


def _swayed(inputs: swing.Inputs, offsets: Floats) -> Swayed:
    names = bake.rotated_names(inputs)
    return inputs.motion, dict(zip(names, offsets.swapaxes(0, 1), strict=True))


def _channels(rig: Object, motion: Motion, offsets: dict[str, Floats]) -> list[keys.Channel]:
    """Every bone's whole transform, so that the action needs no NLA and no earlier pose."""
    channels = []
    for index, bone in enumerate(pose.bones(rig)):
        if motion.scale[:, index].all():
            channels.append(
                keys.rotation_channel(
                    bone, motion.rotation(index) @ offsets.get(bone.name, np.eye(3))
                )
            )
        channels.append(keys.channel(bone, "location", motion.basis[:, index, :3, 3]))
        channels.append(keys.channel(bone, "scale", motion.scale[:, index]))
    return channels


def _retire_layer(rig: Object, bones: Collection[str]) -> None:
    """A layer would add the sway again, and export as a second skeleton.

    Whatever else moves those bones stays switched off, as it would undo their new keys.
    """
    layers.remove(rig)
    posed = objects.pose_bones(rig)
    takeover.take(rig, [name for name in bones if bone_settings.of(posed[name]).group])
    properties.stamp(rig).sway.auto_update = False
