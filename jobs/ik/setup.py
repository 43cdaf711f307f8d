"""The rig's list of goals, and the empties that are their targets."""

from typing import Any

from bpy.types import Object, Scene

from ...bridge.animation import key_writer, pose
from ...bridge.data import objects
from ...errors import SakugaError
from ...properties.common import add_item, remove_item
from ...properties.ik import IKSettings
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, mean_scale
from ..core.runner import Report


def add_goal(scene: Scene, rig: Object, name: str) -> Report:
    objects.check_editable(rig)
    if not name:
        raise SakugaError("No bone of '{}' is active: click one in Pose Mode", rig.name)
    bone = pose.named(rig, name)
    matrix = pose.world_matrix(rig) @ pose.checked(name, bone.matrix)
    target = new_target(scene, rig, name, matrix)
    target.location, target.rotation_quaternion = matrix[:3, 3], quaternions(matrix[None])[0]
    new_goal(rig, name, target)
    return Report("Added '{}': move it, then solve", target.name)


def remove_goal(rig: Object) -> Report:
    """Remove the active goal. Its target stays, since it may hold the user's keys."""
    objects.check_editable(rig)
    settings = IKSettings.of(rig)
    paths = [goal.path_from_id() for goal in settings.goals]
    name, index = settings.goals[settings.active_goal].name, settings.active_goal
    remove_item(settings.goals, index)
    if len(settings.goals) < len(paths):
        key_writer.close_gap(rig, paths[index:])
    settings.active_goal = min(index, max(len(settings.goals) - 1, 0))
    return Report("Removed the goal '{}'", name)


def quaternions(matrices: Floats) -> Floats:
    return rotations.continuous(rotations.to_quaternion(rotations.orthonormal(matrices)))


def new_target(scene: Scene, rig: Object, bone: str, matrix: Floats) -> Any:
    target = objects.add_beside(scene, rig, f"{bone} Target", None)
    target.empty_display_type, target.show_in_front = "CUBE", True
    target.empty_display_size = 0.025 * pose.skeleton(rig).size * float(mean_scale(matrix))
    target.rotation_mode = "QUATERNION"
    return target


def new_goal(rig: Object, bone: str, target: Object) -> Any:
    settings = IKSettings.stamp(rig)
    goal = add_item(settings.goals, bone)
    goal.bone, goal.target, settings.active_goal = bone, target, len(settings.goals) - 1
    return goal
