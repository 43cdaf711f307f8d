"""Sway to Action: keys body and sway into one action, for a game engine."""

from collections.abc import Callable, Collection
from dataclasses import replace
from functools import partial
from math import ceil, floor
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose, sway_layer
from ...bridge.animation.temp_scene import TempScene, sample_frames
from ...bridge.data import actions, buffers, objects
from ...bridge.scene import vrm_springs
from ...errors import SakugaError
from ...messages import counted
from ...properties import ActionSettings
from ...properties import bones as bone_settings
from ...properties.sway import SwaySettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, length
from ...solvers.progress import Task
from ...solvers.rig.skeleton import Motion
from ...solvers.sway import simulation
from ..core import recent_results
from ..core.runner import Job, Report
from ..results.action_result import ActionResult
from ..rig import sway_layers, takeover
from . import bake
from .from_action import FLATTENED
from .surroundings import Meshes

Prepare = Callable[[Object], None]


class Swayed(NamedTuple):
    motion: Motion
    """Without sway."""
    local: dict[str, Floats]
    """(frames, 4, 4) for each swaying bone: its transform after its last sway constraint."""


def current_action(scene: Scene, rig: Object, frame_range: FrameRange) -> Job:
    """Key what plays now. The sway is the existing bake, or else is simulated."""
    result = ActionResult(rig, FLATTENED)
    if (baked := sway_layer.of(rig)) and not result.previous and not sway_layer.is_preview(baked):
        motion = yield from pose.sample_at_any_size(
            scene, rig, frame_range.frames, sway_layers.leave_out
        )
        bones = list({bone.name: None for bone, each in sway_layer.constraints(rig) if each.target})
        local = yield from _sample(
            scene, bones, frame_range, lambda temp_scene: temp_scene.add_copy(rig)
        )
        swayed = Swayed(motion, local)
    else:
        is_whole_clip = (
            bool(result.source) and _own_range(result.source, frame_range) == frame_range
        )
        swayed = yield from _simulate(scene, rig, frame_range, result.rewind, is_whole_clip)
    channels = _channels(rig, swayed)
    _retire_layer(rig, swayed.local)
    action = result.write("Sway", frame_range.all, channels, frame_range)
    return Report("Flattened body and sway into '{}'", action.name)


def all_actions(scene: Scene, rig: Object, frame_range: FrameRange) -> Job:
    """Simulate each of the rig's clips over its own range. One that ends as it starts is a loop."""
    clips = [clip for clip in actions.clips_of(rig) if ActionSettings.of(clip).job != FLATTENED]
    if not clips:
        raise SakugaError("'{}' has no actions: give it one", rig.name)
    made = []
    for clip in clips:
        result = ActionResult.of_clip(rig, FLATTENED, clip)
        own = _own_range(clip, frame_range)
        play = partial(pose.play_alone, action=clip, slot=result.slot)
        swayed = yield from _simulate(scene, rig, own, play, cycles_loop=True, meshes=Meshes.SKIN)
        made.append((result, own, _channels(rig, swayed)))

    playing = ActionResult(rig, FLATTENED).source
    _retire_layer(rig, swayed.local)
    for result, own, channels in made:
        result.write(
            "Sway", own.all, channels, own, assign=result.source == playing
        ).use_fake_user = True
    return Report("Flattened body and sway into {}", counted(len(made), "action"))


def _own_range(clip: Any, frame_range: FrameRange) -> FrameRange:
    return replace(frame_range, start=floor(clip.frame_range[0]), end=ceil(clip.frame_range[1]))


def _simulate(
    scene: Scene,
    rig: Object,
    frame_range: FrameRange,
    prepare: Prepare,
    cycles_loop: bool,
    meshes: Meshes = Meshes.ALL,
) -> Task[Swayed]:
    inputs = yield from bake.read(scene, rig, frame_range, prepare, meshes)
    if cycles_loop and inputs.motion.is_loop():
        inputs = replace(inputs, timing=replace(inputs.timing, loop=True))
    bones, offsets = (
        bake.rotated_names(inputs),
        (yield from simulation.swing(inputs, recent_results.steps)),
    )
    swaying = bake.swaying_names(inputs.chains)

    def with_sway(temp_scene: TempScene) -> Object:
        temp_copy = temp_scene.add_copy(rig)
        takeover.enable_constraints(temp_copy)
        takeover.mute_constraints(temp_copy, swaying)
        takeover.forget_vrm_pose(temp_copy, swaying if vrm_springs.are_live(rig) else [])
        prepare(temp_copy)
        sway_layers.add_temporary(temp_scene, temp_copy, bones, offsets, frame_range)
        return temp_copy

    sampling = _sample(scene, bones, frame_range, with_sway)
    return Swayed(inputs.motion, (yield from takeover.without_vrm_springs(rig, sampling)))


def _sample(
    scene: Scene, bones: list[str], frame_range: FrameRange, add_rig: Callable[[TempScene], Object]
) -> Task[dict[str, Floats]]:
    """Sample `Swayed.local`. Blender evaluates the constraints, so every edit to them counts."""

    def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
        temp_copy = add_rig(temp_scene)
        for name in bones:
            stack = objects.pose_bones(temp_copy)[name].constraints
            for constraint in stack[_end_of_sway(stack) :]:
                stack.remove(constraint)

        def read(_: int) -> Floats:
            posed = temp_scene.evaluated(temp_copy)
            to_local = partial(posed.convert_space, from_space="POSE", to_space="LOCAL")
            own = (posed.pose.bones[name] for name in bones)
            return buffers.matrix([to_local(pose_bone=bone, matrix=bone.matrix) for bone in own])

        return read

    frames = yield from sample_frames(scene, frame_range.frames, "Reading poses", setup)
    return dict(zip(bones, np.swapaxes(frames, 0, 1), strict=True))


def _end_of_sway(stack: Any) -> int:
    """The number of a bone's constraints up to its sway. Those are keyed, and later ones stay."""
    places = (place for place, each in enumerate(stack, 1) if sway_layer.is_layer_constraint(each))
    return max(places, default=len(stack))


def _channels(rig: Object, swayed: Swayed) -> list[actions.Channel]:
    """Every bone's whole transform, so that the action needs no NLA and no earlier pose."""
    channels = []
    for index, bone in enumerate(pose.bones(rig)):
        basis, scale = swayed.motion.basis[:, index], swayed.motion.scale[:, index]
        if bone.name in swayed.local:
            basis = swayed.local[bone.name]
            scale = np.copysign(length(basis[:, :3, :3].swapaxes(1, 2)), scale)
        if scale.all():
            rotation = basis[:, :3, :3].astype(float) / scale[:, None, :]
            channels.append(actions.rotation_channel(bone, rotation))
        channels.append(actions.channel(bone, "location", basis[:, :3, 3]))
        channels.append(actions.channel(bone, "scale", scale))
    return channels


def _retire_layer(rig: Object, bones: Collection[str]) -> None:
    """Remove the sway layer, which would add the sway again. Edited constraints are kept.

    Other physics on those bones stays switched off, as it would override their new keys. So do the
    constraints before the sway, whose effect the keys now hold.
    """
    posed = objects.pose_bones(rig)
    takeover.switch_on(rig)
    earlier = [
        (bone, each)
        for bone in map(posed.get, bones)
        for each in bone.constraints[: _end_of_sway(bone.constraints)]
        if each.enabled and not sway_layer.is_layer_constraint(each)
    ]
    sway_layers.remove(rig, keep_edits=True)
    takeover.switch_off(rig, [name for name in bones if bone_settings.of(posed[name]).group])
    takeover.mute(earlier)
    SwaySettings.stamp(rig).auto_update = False
