"""Turns a character's eyes, head and neck toward a target, as a new action."""

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, timeline
from ...bridge.data.shape_keys import ShapeValues
from ...errors import SakugaError
from ...messages import Message
from ...properties.look_at import LookAtSettings
from ...solvers.expressions import transfer
from ...solvers.expressions.mapping import GazeRange
from ...solvers.frames import FrameRange
from ...solvers.look_at import follow
from ...solvers.look_at.body_axes import BodyAxes
from ...solvers.look_at.follow import LookSettings
from ...solvers.look_at.poses import Head, Look
from ...solvers.math.arrays import Floats, inverted, smoothstep, transformed
from ...solvers.progress import Task
from ..core.runner import Job, Report
from ..expressions.face_rig import FaceRig
from ..results.action_result import ActionResult
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter
from . import target as targets

VERTICAL = 0.6
"""The limits up and down, against those to the sides."""


def bake(scene: Scene, result: ActionResult, target: Object | None, frame_range: FrameRange) -> Job:
    rig = result.obj
    if target == rig:
        raise SakugaError("'{}' cannot look at itself: choose another target", rig.name)
    pose.check_posable(rig)
    body, face = RigAdapter.of(rig), FaceRig.of(rig)
    roles = humanoid.roles(rig, body.skeleton)
    humanoid.require(rig, roles, "head")
    head = roles["head"]
    body.check_posable([head])
    neck = roles["neck"] if "neck" in roles and body.posable[roles["neck"]] else None
    eyes = [bone for bone in face.eyes(body.skeleton, head).values() if body.posable[bone]]
    with_shapes = face.has_look_shapes and not eyes

    frames = (result.shape_span if with_shapes else result.span)(scene, frame_range)
    pose.check_length(rig, frames)
    points = yield from targets.sample(scene, target, frames)
    rig_motion = yield from result.sample(scene, frames)
    motion = body.motion(rig_motion)
    pose.checked(body.skeleton.names[head], motion.pose[:, head])
    own_range = (
        face.eye_bone_range if eyes else face.full_look if with_shapes else GazeRange(0, 0, 0)
    )
    settings, weight = _settings(rig, own_range), _weight(scene, rig, frames, frame_range)
    centre = targets.between_the_eyes(FaceRig.whole(rig), body.skeleton, head)
    axes, goal = BodyAxes.of(body.skeleton, roles), transformed(inverted(motion.world), points)
    look = Look(motion, axes, Head(head, neck, centre), goal, weight, settings, frame_range.fps)
    channels = body.channels(rig_motion, look.pose | {eye: look.eye_pose(eye) for eye in eyes})
    shapes = (yield from _look_shapes(scene, face, result, look, frames)) if with_shapes else {}
    action = result.write("Looking", np.array(frames), channels, frame_range, shapes=shapes)
    is_seen = look.is_seen[frame_range.within(frames)].any()
    note = None if eyes or with_shapes else Message("her eyes cannot move, so her head aims")
    warning = (
        None if is_seen else Message("the target is behind her or out of her reach throughout")
    )
    return Report("Baked '{}'", action.name).with_notes(note).with_warnings(warning)


def _settings(rig: Object, own_range: GazeRange) -> LookSettings:
    stored, shape = LookAtSettings.of(rig), np.array([1, VERTICAL, VERTICAL])
    eye_range = GazeRange(*np.minimum(stored.eye_limit * shape, own_range))
    return LookSettings(stored.head_share, GazeRange(*stored.head_limit * shape), eye_range)


def _weight(scene: Scene, rig: Object, frames: range, frame_range: FrameRange) -> Floats:
    """The keyed weight (frames,), which is 0 outside a range that is only a part of the scene."""
    path = LookAtSettings.of(rig).path_from_id("weight")
    weight = actions.evaluate_setting(rig, path, frames)[:, 0].clip(0, 1)
    times, ease = np.array(frames), max(min(follow.TURN * frame_range.fps, len(frame_range) / 3), 1)
    if frame_range.start > timeline.start(scene):
        weight *= smoothstep(0, ease, times - frame_range.start + 1.0)
    if frame_range.end < timeline.end(scene):
        weight *= smoothstep(0, ease, frame_range.end + 1.0 - times)
    return weight


def _look_shapes(
    scene: Scene, face: FaceRig, result: ActionResult, look: Look, frames: range
) -> Task[ShapeValues]:
    """The look shape keys, which keep their present values as far as she is not looking."""
    gaze = look.gaze()
    weights = transfer.compose(face.map, {}, transfer.gaze_weights(gaze, face.full_look))
    inputs = result.shape_inputs()
    for mesh, shape in weights:
        present = yield from inputs[face.key(mesh)].sample(scene, [shape], frames)
        weights[mesh, shape] += (1 - look.attention) * present[shape]
    return face.shape_values(weights)
