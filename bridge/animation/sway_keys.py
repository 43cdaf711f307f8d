"""Writes the action of a sway layer."""

from collections.abc import Sequence
from typing import NamedTuple

import bpy
import numpy as np
from bpy.types import Action, FCurve

from ...messages import Message
from ...solvers.frames import FrameRange
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats
from ...solvers.progress import Progress, Task
from ..data import actions
from ..user_edits import action_hash
from . import key_writer

SELF = "sakuga_self"
"""The custom property with which a layer points at itself."""
_POSES_A_STEP = 10_000


class SwayKeys(NamedTuple):
    """An action that no layer plays yet."""

    bones: Sequence[str]
    action: Action
    fingerprint: str


def write(bones: Sequence[str], offsets: Floats, frame_range: FrameRange) -> Task[SwayKeys]:
    """Key the rotations `offsets` (frames, bones, 3, 3) in a new action.

    A long one is slow to write, so this yields. If it is stopped there, the action is deleted.
    """
    action, written = bpy.data.actions.new("Sakuga Temporary"), dict[FCurve, Floats]()
    bag, count = actions.curves(action), max(_POSES_A_STEP // len(frame_range), 1)
    is_long = len(bones) > count
    try:
        for start in range(0, len(bones), count):
            some = slice(start, start + count)
            channels = map(
                _channel, bones[some], rotations.to_quaternion(offsets[:, some]).swapaxes(0, 1)
            )
            written |= key_writer.write(bag, frame_range.all, channels, hold=frame_range)
            if is_long:
                yield Progress(Message("Writing keys"), start, len(bones))
        fingerprint = action_hash.fingerprint(action, written)
        if is_long:
            yield Progress(Message("Writing keys"), len(bones), len(bones))
    except GeneratorExit:
        bpy.data.actions.remove(action)
        raise
    return SwayKeys(bones, action, fingerprint)


def _channel(bone: str, quaternions: Floats) -> actions.Channel:
    # Blender normalises a quaternion, so w can stay 1; and a swing has no part along its bone.
    # That leaves two curves of four to store and play.
    values = quaternions / np.maximum(quaternions[:, :1], 0.01)
    components = [1, 2, 3] if np.abs(values[:, 2]).max() > 1e-5 else [1, 3]
    return actions.Channel(_path_of(bone), values, bone, components=components)


def _path_of(bone: str) -> str:
    """The data path of a bone's rotation in a layer's action.

    The glTF and FBX exporters offer a rig every action in the file whose paths start with
    `pose.bones`. This one leads through the layer's pointer to itself, so they pass it over.
    """
    return f'["{SELF}"].pose.bones["{bpy.utils.escape_identifier(bone)}"].rotation_quaternion'
