"""Finds the point that a character looks at, on each frame."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import objects, timeline
from ...bridge.scene import camera
from ...errors import SakugaError
from ...solvers.math.arrays import Floats, transformed
from ...solvers.progress import Task
from ...solvers.rig.skeleton import Skeleton
from ..expressions.face_rig import FaceRig
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter


def sample(scene: Scene, target: Object | None, frames: Sequence[int]) -> Task[Floats]:
    """The world positions (frames, 3) of an object, a character's eyes, or else the camera."""
    if target and objects.pose_bones(target):
        body = RigAdapter.of(target)
        if (head := humanoid.roles(target, body.skeleton).get("head")) is not None:
            motion = body.motion((yield from pose.sample(scene, target, frames)))
            point = between_the_eyes(FaceRig.whole(target), body.skeleton, head)
            return transformed(motion.to_world([head])[:, 0], point)
    shown = [target or _camera(scene, frame) for frame in frames]
    distinct = list(dict.fromkeys(shown))
    matrices = yield from pose.sample_objects(scene, distinct, frames)
    return matrices[np.arange(len(frames)), list(map(distinct.index, shown)), :3, 3]


def _camera(scene: Scene, time: int) -> Object:
    if found := camera.chosen(scene, round(timeline.frame_of(scene, time))):
        return found
    raise SakugaError(
        "Scene '{}' has no camera to look at: add one, or choose a Target", scene.name
    )


def between_the_eyes(face: FaceRig, skeleton: Skeleton, head: int) -> Floats:
    """That point in the head's space. It is found from the eye bones, or else from the blink."""
    if eyes := list(face.eyes(skeleton, head).values()):
        return skeleton.local(head, skeleton.heads[eyes].mean(0))
    point = face.centre(face.map.binds.get("blink", ()))
    return np.zeros(3) if point is None else skeleton.local(head, point)
