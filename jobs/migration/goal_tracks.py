"""Format 1 did not mark body goals, and keyed their targets' deltas in actions."""

from contextlib import suppress
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import key_writer, pose
from ...bridge.data import actions, buffers, objects
from ...errors import SakugaError
from ...properties.ik import IKSettings
from ...solvers.progress import finish
from ..ik import body_goals
from ..results import action_stack
from ..results.bake_args import BakeArgs
from .actions import scene_of


def upgrade(obj: Object) -> None:
    scene, goals = scene_of(obj), IKSettings.stored(obj).goals
    for goal in (each for each in goals if each.bone and each.target):
        if scene and not goal.track and _has_baked_deltas(goal.target):
            goal.target = body_goals.local_target(scene, goal.target)
            _move_to_drivers(goal.target)
        if not goal.track and objects.is_local(goal.target):
            is_own = all(_is_baked(each) for each in body_goals.delta_drivers(goal.target))
            goal.track = body_goals.track_hash(goal.target) if is_own else ""
    if scene and (result := body_goals.BodyGoalsResult(scene, obj)).goals():
        with suppress(SakugaError):
            _store_key_if_current(result)


def _has_baked_deltas(target: Any) -> bool:
    """Whether its action has linear keys on every frame, for all of both deltas."""
    action, slot = actions.action_of(target), actions.slot_of(target)
    own = actions.all_curves(action, slot) if action and slot else ()
    curves = [each for each in own if each.data_path in body_goals.DELTAS]
    return len(curves) == 7 and all(map(_is_baked, curves))


def _move_to_drivers(target: Any) -> None:
    action, slot = target.animation_data.action, actions.slot_of(target)
    if not objects.is_local(action):
        action = objects.local_copy(action)
        actions.assign(target, action, slot)
    bag = actions.curves(action, slot)
    for curve in [each for each in bag.fcurves if each.data_path in body_goals.DELTAS]:
        frames, values = buffers.read(curve.keyframe_points, "co", 2).T
        key_writer.write_driver(target, curve.data_path, curve.array_index, frames, values)
        bag.fcurves.remove(curve)
    if not any(actions.all_curves(action)):
        actions.assign(target, None)
        objects.remove_unused([action])


def _is_baked(curve: Any) -> bool:
    points = curve.keyframe_points
    is_linear = buffers.read(points, "interpolation", dtype=np.uint8) == key_writer.LINEAR
    is_dense = np.diff(buffers.read(points, "co", 2)[:, 0]) == 1
    return bool(len(points) and is_linear.all() and is_dense.all() and not curve.modifiers)


def _store_key_if_current(result: body_goals.BodyGoalsResult) -> None:
    """The pose that they were made from is the present one, unless Solve IK has changed that."""
    rig, goals = result.owner, result.goals()
    keyed = [_delta_locations(goal.target) for goal in goals]
    for posed in (action_stack.unkeyed_pose(rig, result.covering()[rig]), []):
        BakeArgs(arguments={"pose": posed}).write(result.record)
        places = finish(result.tracks([goal.bone for goal in goals], posed))[..., :3, 3]
        is_as_long = all(np.shape(each) == places[0].T.shape for each in keyed)
        if is_as_long and np.allclose(
            keyed, places.swapaxes(1, 2), atol=1e-4 * pose.skeleton(rig).size
        ):
            result.store_key()
            return


def _delta_locations(target: Any) -> list[Any]:
    """(3, frames)."""
    drivers = target.animation_data.drivers
    curves = (drivers.find("delta_location", index=index) for index in range(3))
    return [buffers.read(each.keyframe_points, "co", 2)[:, 1] for each in curves]
