"""Samples a character and the actions in her list, as the solver's clips."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor, inf
from typing import Any

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions
from ...messages import Message
from ...properties import ActionSettings
from ...solvers.foot_lock import creature_legs
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats, inverted, mean_scale, times
from ...solvers.progress import Progress, Task
from ...solvers.retarget import reference_pose, root_motion, source_origin
from ...solvers.rig.skeleton import Motion
from ...solvers.sequence import analysis, joins
from ...solvers.sequence.character import Character
from ...solvers.sequence.joins import Entry
from ..core import frame_ranges
from ..foot_lock import lock, shoes
from ..rig import humanoid, sway_layers
from ..rig.rig_adapter import RigAdapter


def frames_of(scene: Scene, action: Action) -> FrameRange:
    """The whole frames that cover the action, with the step that it was baked on."""
    first, last = action.frame_range
    step = ActionSettings.stored(action).step
    whole = frame_ranges.of(scene, floor(first + 1e-3), ceil(last - 1e-3), step)
    return frame_ranges.aligned_to_scene(scene, whole)


def resting(scene: Scene, body: RigAdapter, frame: int) -> Task[Motion]:
    """One frame of the rig without its action."""
    return _sampled(scene, body, None, [frame])


def _sampled(
    scene: Scene, body: RigAdapter, action: Action | None, frames: Sequence[int]
) -> Task[Motion]:
    rig, rest = body.rig, body.graph.skeleton
    return pose.sample(scene, rig, frames, lambda copy: _play(copy, rig, action), rest=rest)


def read(
    scene: Scene, body: RigAdapter, at_rest: Motion, items: Sequence[Any]
) -> Task[tuple[Character, list[Entry]]]:
    """The character, and an entry for each item of her list."""
    poses: dict[Action, Floats] = {}
    for number, action in enumerate(wanted := dict.fromkeys(item.action for item in items)):
        yield Progress(Message("Reading clips"), number, len(wanted))
        seconds = max(item.seconds or inf for item in items if item.action == action)
        poses[action] = yield from _poses(scene, body, action, seconds)
    character, fps = _character(scene, body, at_rest, list(poses.values())), frame_ranges.fps(scene)

    entries, clips = [], {}
    for item in items:
        frames = ceil(item.seconds * fps - 1e-3)
        if (key := (item.action, frames)) not in clips:
            own = times(character.space, poses[item.action].astype(float))
            clips[key] = analysis.analysed(character, item.action.name, own, fps, frames)
        entries.append(Entry(clips[key], frames or clips[key].last, ceil(item.blend * fps - 1e-3)))
    return character, entries


def _play(temp_copy: Any, rig: Object, action: Action | None) -> None:
    sway_layers.leave_out(temp_copy)
    pose.forget_action(temp_copy)
    actions.assign(temp_copy, action, actions.slot_for(action, rig) if action else "")
    temp_copy.animation_data.use_nla = False


def _poses(scene: Scene, body: RigAdapter, action: Action, seconds: float) -> Task[Floats]:
    """The action's armature-space poses, with any motion that it gives the object itself.

    Of a long one, only as much is read as it takes to play it for `seconds`.
    """
    rig, whole = body.rig, frames_of(scene, action)
    needed = (max(seconds, analysis.SEARCHED) + joins.LONGEST_BLEND) * whole.fps
    frame_range = replace(whole, end=int(min(whole.end, whole.start + needed)))
    sampled = yield from _sampled(scene, body, action, frame_range.frames)
    motion = body.motion(sampled).inbetweened(frame_range)
    for bone in np.flatnonzero(~(mean_scale(motion.pose) > 1e-9).all(0))[:1]:
        pose.checked(body.skeleton.names[bone], motion.pose[:, bone])
    if np.ptp(motion.world, axis=0).any() and actions.moves_object(
        action, actions.slot_for(action, rig)
    ):
        origin = source_origin.of(motion.world, body.skeleton)
        return (inverted(origin) @ motion.world)[:, None] @ motion.pose
    return motion.pose


def _character(scene: Scene, body: RigAdapter, at_rest: Motion, poses: list[Floats]) -> Character:
    skeleton = body.skeleton
    roles = reference_pose.believed(skeleton, humanoid.roles(body.rig, skeleton))
    resting = body.motion(at_rest)
    if reference_pose.has_legs(roles):
        hips, legs = lock.legs_of(body)
        return Character.of(resting, hips, shoes.put_on(scene, body, legs), True, roles, poses)
    hips = body.mover(root_motion.carrier(skeleton, range(len(skeleton.names))) or 0)
    paws = [each for each in creature_legs.find(skeleton, hips) if body.posable[each.bones].all()]
    return Character.of(
        resting, hips, paws and shoes.put_on(scene, body, paws), False, roles, poses
    )
