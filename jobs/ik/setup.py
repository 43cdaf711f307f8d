"""The rig's list of goals, and the empties that are their targets."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import baking, keys, objects, pose
from ...errors import SakugaError
from ...properties.common import add_item, remove_item
from ...solvers import rotations
from ...solvers.arrays import Floats, mean_scale
from .. import humanoid, shots
from ..controls import Body
from ..results import ActionResult
from ..runner import Job, Report, counted

ENDS = ("hand.L", "hand.R", "foot.L", "foot.R", "head")


def add_goal(scene: Scene, rig: Object, name: str) -> Report:
    objects.check_editable(rig)
    if not name:
        raise SakugaError(f"No bone of '{rig.name}' is active: click one in Pose Mode")
    bone = pose.named(rig, name)
    matrix = pose.world_matrix(rig) @ pose.checked(name, bone.matrix)
    target = _target(scene, rig, name, matrix)
    target.location, target.rotation_quaternion = matrix[:3, 3], _quaternions(matrix[None])[0]
    _goal(rig, name, target)
    return Report(f"Added '{target.name}': move it, then solve")


def add_body_goals(scene: Scene, rig: Object) -> Job:
    """The empties' deltas follow the animation, which leaves their own transforms to the user."""
    body, result = Body.of(rig), ActionResult(rig, "ik")
    roles = humanoid.roles(rig, body.skeleton)
    if not (ends := [roles[role] for role in ENDS if role in roles]):
        raise SakugaError(
            f"'{rig.name}' has no hands, feet or head: name them in the Humanoid panel"
        )
    taken = {goal.bone for goal in properties.of(rig).ik.goals}
    ends = [bone for bone in ends if body.skeleton.names[bone] not in taken]
    if not ends:
        raise SakugaError(f"'{rig.name}' has those goals already: remove them to start again")

    frames = result.span(scene, shots.of(scene, scene.frame_start, scene.frame_end))
    motion = body.motion((yield from result.sample(scene, frames)))
    for bone, track in zip(ends, motion.to_world(ends).swapaxes(0, 1), strict=True):
        name = body.skeleton.names[bone]
        target = _target(scene, rig, name, track[0])
        action = bpy.data.actions.new(target.name)
        channels = [
            keys.channel(target, "delta_location", track[:, :3, 3]),
            keys.channel(target, "delta_rotation_quaternion", _quaternions(track)),
        ]
        baking.write(keys.curves(action), np.array(frames), channels)
        keys.assign(target, action)
        goal = _goal(rig, name, target)
        goal.solver, goal.chain_length, goal.use_rotation = "JACOBIAN", 0, True
    return Report(f"Added {counted(len(ends), 'goal')}: move or key an empty, then bake")


def remove_goal(rig: Object) -> Report:
    """Its target stays, since it may hold the user's keys."""
    objects.check_editable(rig)
    settings = properties.of(rig).ik
    paths = [goal.path_from_id() for goal in settings.goals]
    name, index = settings.goals[settings.active_goal].name, settings.active_goal
    remove_item(settings.goals, index)
    if len(settings.goals) < len(paths):
        baking.close_gap(rig, paths[index:])
    settings.active_goal = min(index, max(len(settings.goals) - 1, 0))
    return Report(f"Removed the goal '{name}'")


def _quaternions(matrices: Floats) -> Floats:
    return rotations.continuous(rotations.to_quaternion(rotations.orthonormal(matrices)))


def _target(scene: Scene, rig: Object, bone: str, matrix: Floats) -> Any:
    target = objects.add_beside(scene, rig, f"{bone} Target", None)
    target.empty_display_type, target.show_in_front = "CUBE", True
    target.empty_display_size = 0.025 * pose.skeleton(rig).size * float(mean_scale(matrix))
    target.rotation_mode = "QUATERNION"
    return target


def _goal(rig: Object, bone: str, target: Object) -> Any:
    settings = properties.stamp(rig).ik
    goal = add_item(settings.goals, bone)
    goal.bone, goal.target, settings.active_goal = bone, target, len(settings.goals) - 1
    return goal
