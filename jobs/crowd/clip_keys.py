"""Hashes all that a sampled clip is made from, so that it can be kept in memory.

Sampling a character, with its sway and cloth, takes longer than simulating thousands of agents, and
most bakes follow a change that has nothing to do with it.
"""

from collections.abc import Sequence
from typing import Any

from bpy.types import Action, Object, Scene

from ...bridge.animation import pose
from ...bridge.data import actions, buffers, objects, timeline
from ...properties import ActionSettings
from ..core import frame_ranges
from ..results.input_hash import InputHasher
from . import secondary_motion


def of_character(scene: Scene, obj: Object, parts: Sequence[Object], *more: Any) -> str:
    """A hash of what the character's poses depend on, besides the clip. `more` is added to it."""
    hasher = InputHasher({})
    hasher.note(frame_ranges.of(scene, 0, 0).fps, timeline.start(scene), scene.gravity[:], *more)
    hasher.note(
        scene.use_gravity, pose.reference_matrix(obj), getattr(obj.data, "pose_position", "")
    )
    for each in dict.fromkeys([obj, *parts, *objects.descendants(obj)]):
        hasher.note(each in parts)
        hasher.motion_and_shape(each)
        hasher.note(each.vertex_groups.keys())
    hasher.note([bone.name for bone in objects.pose_bones(obj)])
    hasher.each(
        (each for each in scene.objects if each.field and each.field.type == "WIND"), hasher.motion
    )
    secondary_motion.read_inputs(hasher, obj, parts)
    return buffers.fingerprint(hasher.finish(thorough=True).values())


def of_clip(character: str, action: Action | None, *more: Any) -> str:
    hasher = InputHasher({})
    hasher.note(character, *more)
    hasher.action(action)
    if action:  # The hasher leaves out names.
        hasher.note(" ".join(curve.data_path for curve in actions.all_curves(action)))
        hasher.note(ActionSettings.stored(action).step, action.session_uid)
    return hasher.graph_hash()
