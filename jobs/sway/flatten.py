"""Body and sway as one action, for a game engine."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import buffers, keys, layer, objects, pose, vrm_springs
from ...bridge.stage import Stage, record
from ...errors import SakugaError
from ...properties import bones as bone_settings
from ...solvers.arrays import Floats, length
from ...solvers.progress import Task
from ...solvers.skeleton import Motion
from ...solvers.sway import swing
from ...solvers.timing import Shot
from .. import layers, takeover
from ..results.action_result import ActionResult
from ..runner import Job, Report, counted
from . import bake
from .unflatten import FLATTENED

Prepare = Callable[[Object], None]


class Swayed(NamedTuple):
    motion: Motion
    """Without sway."""
    local: dict[str, Floats]
    """(frames, 4, 4) for each swaying bone: its transform after its last sway constraint."""


def one(scene: Scene, rig: Object, shot: Shot) -> Job:
    """Flatten what plays now: the bake, or if there is none a new simulation."""
    result = ActionResult(rig, FLATTENED)
    if (baked := layer.of(rig)) and not result.previous and not layer.is_preview(baked):
        motion = yield from pose.sample(scene, rig, shot.frames, layers.leave_out)
        bones = list({bone.name: None for bone, each in layer.constraints(rig) if each.target})
        local = yield from _sample(scene, bones, shot, lambda stage: stage.stand_in(rig))
        swayed = Swayed(motion, local)
    else:
        swayed = yield from _simulate(scene, rig, shot, result.rewind)
    channels = _channels(rig, swayed)
    _retire_layer(rig, swayed.local)
    action = result.write("Sway", shot.all, channels, shot)
    return Report(f"Flattened body and sway into '{action.name}'")


def every(scene: Scene, rig: Object, shot: Shot) -> Job:
    """Simulate each of the rig's clips over its own range. One that ends as it starts is a loop."""
    clips = [clip for clip in keys.clips_of(rig) if properties.of(clip).job != FLATTENED]
    if not clips:
        raise SakugaError(f"'{rig.name}' has no actions: give it one")
    made = []
    for clip in clips:
        result = ActionResult.of_clip(rig, FLATTENED, clip)
        own = replace(shot, start=floor(clip.frame_range[0]), end=ceil(clip.frame_range[1]))
        play = partial(pose.play_alone, action=clip, slot=result.slot)
        swayed = yield from _simulate(scene, rig, own, play, cycles_loop=True)
        made.append((result, own, _channels(rig, swayed)))

    playing = ActionResult(rig, FLATTENED).source
    _retire_layer(rig, swayed.local)
    for result, own, channels in made:
        result.write(
            "Sway", own.all, channels, own, assign=result.source == playing
        ).use_fake_user = True
    return Report(f"Flattened body and sway into {counted(len(made), 'action')}")


def _simulate(
    scene: Scene, rig: Object, shot: Shot, prepare: Prepare, cycles_loop: bool = False
) -> Task[Swayed]:
    inputs = yield from bake.read(scene, rig, shot, prepare)
    first, last = inputs.motion.basis[[0, -1], :, :3, :3]
    if cycles_loop and np.allclose(first, last, atol=0.02):
        inputs = replace(inputs, timing=replace(inputs.timing, loop=True))
    bones, offsets = bake.rotated_names(inputs), (yield from swing.swing(inputs))
    swaying = bake.swaying_names(inputs.strands)

    def with_sway(stage: Stage) -> Object:
        stand_in = stage.stand_in(rig)
        takeover.enable_constraints(stand_in)
        takeover.mute_constraints(stand_in, swaying)
        takeover.forget_vrm_pose(stand_in, swaying if vrm_springs.are_live(rig) else [])
        prepare(stand_in)
        layers.add_temporary(stage, stand_in, bones, offsets, shot)
        return stand_in

    sampling = _sample(scene, bones, shot, with_sway)
    return Swayed(inputs.motion, (yield from takeover.without_vrm_springs(rig, sampling)))


def _sample(
    scene: Scene, bones: list[str], shot: Shot, add_rig: Callable[[Stage], Object]
) -> Task[dict[str, Floats]]:
    """`Swayed.local`. Blender evaluates the constraints, so every edit to them counts."""

    def cast(stage: Stage) -> Callable[[int], Floats]:
        stand_in = add_rig(stage)
        for name in bones:
            stack = objects.pose_bones(stand_in)[name].constraints
            for constraint in stack[_end_of_sway(stack) :]:
                stack.remove(constraint)

        def read(_: int) -> Floats:
            posed = stage.evaluated(stand_in)
            to_local = partial(posed.convert_space, from_space="POSE", to_space="LOCAL")
            own = (posed.pose.bones[name] for name in bones)
            return buffers.matrix([to_local(pose_bone=bone, matrix=bone.matrix) for bone in own])

        return read

    frames = yield from record(scene, shot.frames, "Reading poses", cast)
    return dict(zip(bones, np.swapaxes(frames, 0, 1), strict=True))


def _end_of_sway(stack: Any) -> int:
    """How many of a bone's constraints go into its keys. Those after the sway still act on them."""
    places = (place for place, each in enumerate(stack, 1) if layer.is_layer_constraint(each))
    return max(places, default=len(stack))


def _channels(rig: Object, swayed: Swayed) -> list[keys.Channel]:
    """Every bone's whole transform, so that the action needs no NLA and no earlier pose."""
    channels = []
    for index, bone in enumerate(pose.bones(rig)):
        basis, scale = swayed.motion.basis[:, index], swayed.motion.scale[:, index]
        if bone.name in swayed.local:
            basis = swayed.local[bone.name]
            scale = np.copysign(length(basis[:, :3, :3].swapaxes(1, 2)), scale)
        if scale.all():
            rotation = basis[:, :3, :3].astype(float) / scale[:, None, :]
            channels.append(keys.rotation_channel(bone, rotation))
        channels.append(keys.channel(bone, "location", basis[:, :3, 3]))
        channels.append(keys.channel(bone, "scale", scale))
    return channels


def _retire_layer(rig: Object, bones: Collection[str]) -> None:
    """A layer would add the sway again. Edited constraints wait for the next bake.

    Whatever else moves those bones stays switched off, as it would undo their new keys. So are the
    constraints before the sway, whose effect the keys now hold.
    """
    posed = objects.pose_bones(rig)
    takeover.give_back(rig)
    earlier = [
        (bone, each)
        for bone in map(posed.get, bones)
        for each in bone.constraints[: _end_of_sway(bone.constraints)]
        if each.enabled and not layer.is_layer_constraint(each)
    ]
    layers.remove(rig, keep_edits=True)
    takeover.take(rig, [name for name in bones if bone_settings.of(posed[name]).group])
    takeover.mute(earlier)
    properties.stamp(rig).sway.auto_update = False
