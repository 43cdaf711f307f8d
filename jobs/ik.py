"""IK: pose one frame, or bake a range into a new action."""

from dataclasses import dataclass

import numpy as np
from bpy.types import Object, PoseBone, Scene

from .. import properties
from ..bridge import keys, layer, objects, pose
from ..errors import SakugaError, check_size
from ..solvers.arrays import Bools, Floats, length, mean_scale
from ..solvers.ik.reach import Limb, Reached, reach
from ..solvers.skeleton import Motion
from ..solvers.timing import Shot
from . import layers, selection
from .results import ActionResult
from .runner import Job, Report, counted

MOST_BONES = 256
MISS = 1e-3
"""A distance left that is worth a warning, as a part of the chain's length."""


@dataclass(frozen=True)
class Goal:
    """As the user states it: by names."""

    bone: str
    target: str
    solver: str
    chain_length: int
    pole: str
    effector: str


def solve(rig: Object, goal: Goal) -> Report:
    objects.check_editable(rig)
    limb = _limb(rig, goal)
    guides = _guides(rig, goal, limb)
    places = np.array([[pose.finite(obj.name, obj.matrix_world)[:3, 3] for obj in guides]])
    motion = pose.current(rig)
    reached = _reach(motion, limb, goal, places)

    bones = pose.bones(rig)
    for bone, rotation in zip(limb.bones, reached.rotations, strict=True):
        channel = keys.rotation_channel(bones[bone], rotation)
        keys.set_value(rig, channel.path, channel.values[0])
    properties.stamp(rig)
    if _misses(motion, limb, reached).any():
        return Report(f"'{goal.target}' is out of reach: {reached.distance[0]:.4g} left", True)
    return Report(f"'{goal.bone}' reached '{goal.target}'")


def bake(scene: Scene, rig: Object, goal: Goal, shot: Shot) -> Job:
    limb = _limb(rig, goal)
    guides = _guides(rig, goal, limb)
    result = ActionResult(rig, f"ik:{goal.bone}", shot)
    frames = _span(scene, result, shot)
    inside = slice(shot.start - frames.start, shot.end - frames.start + 1)

    def prepare(stand_in: Object) -> None:
        result.rewind(stand_in)
        layers.leave_out(stand_in)

    whole = yield from pose.sample(scene, rig, frames, prepare)
    places = (yield from pose.sample_objects(scene, guides, shot.frames))[..., :3, 3]
    motion = whole.at(inside)
    reached = _reach(motion, limb, goal, places)

    bones, channels = pose.bones(rig), []
    for bone, solved in zip(limb.bones, reached.rotations, strict=True):
        pose.checked(bones[bone].name, whole.basis[:, bone])
        rotation = whole.rotation(bone)
        rotation[inside] = solved
        channels.append(keys.rotation_channel(bones[bone], rotation))
    action = result.write("IK", np.array(frames), channels, shot)
    properties.stamp(rig)
    if misses := int(_misses(motion, limb, reached).sum()):
        worst = int(reached.distance.argmax())
        return Report(
            f"Baked '{action.name}'; '{goal.target}' is out of reach on "
            f"{counted(misses, 'frame')}, "
            f"with up to {reached.distance[worst]:.4g} left (frame {shot.start + worst})",
            warning=True,
        )
    return Report(f"Baked {counted(len(shot), 'frame')} into '{action.name}'")


def add_target(scene: Scene, rig: Object) -> Report:
    objects.check_editable(rig)
    goal = properties.of(rig).ik
    bone = _chosen_bone(rig, goal.bone or selection.active_bone(rig))
    target = objects.add_beside(scene, rig, f"{bone.name} Target", None)
    target.location = rig.matrix_world @ (bone.tail if goal.effector == "TIP" else bone.head)  # type: ignore[assignment]
    target.empty_display_type, target.show_in_front = "SPHERE", True
    target.empty_display_size = 0.03 * pose.skeleton(rig).size * rig.matrix_world.median_scale
    goal.bone, goal.target = bone.name, target
    properties.stamp(rig)
    return Report(f"Added '{target.name}': move it, then solve")


def _chosen_bone(rig: Object, name: str) -> PoseBone:
    if not name:
        raise SakugaError(f"No bone of '{rig.name}' is chosen: pick one in the IK panel")
    return pose.named(rig, name)


def _span(scene: Scene, result: ActionResult, shot: Shot) -> range:
    """The frames to key: the chain's curves are replaced whole, so also those round the shot."""
    ends = [shot.start, shot.end, scene.frame_start, scene.frame_end]
    if result.source:
        first, last = result.source.curve_frame_range
        ends += [int(np.floor(first)), int(np.ceil(last))]
    return Shot(min(ends), max(ends), shot.fps).frames


def _reach(motion: Motion, limb: Limb, goal: Goal, places: Floats) -> Reached:
    for bone in limb.bones:
        pose.checked(motion.skeleton.names[bone], motion.pose[:, bone])
    return reach(motion, limb, goal.solver, places[:, 0], places[:, 1] if goal.pole else None)


def _misses(motion: Motion, limb: Limb, reached: Reached) -> Bools:
    span = length(np.diff(limb.rest_joints(motion.skeleton), axis=0)).sum()
    return reached.distance > MISS * span * mean_scale(motion.world)


def _limb(rig: Object, goal: Goal) -> Limb:
    """The goal's chain, if turning it can do what is asked."""
    pose.check_posable(rig)
    skeleton = pose.skeleton(rig)
    _chosen_bone(rig, goal.bone)
    check_size("The chain", goal.chain_length, MOST_BONES, "bones", "shorten it")
    effector, at_tip = skeleton.names.index(goal.bone), goal.effector == "TIP"
    above = skeleton.ancestors(effector)
    available = [effector, *above] if at_tip else above
    if len(available) < goal.chain_length:
        remedy = f"set Chain Length to {len(available)}" if available else "reach with its tip"
        raise SakugaError(
            f"'{goal.bone}' has too few parents for a chain of {goal.chain_length}: {remedy}"
        )
    limb = Limb(available[: goal.chain_length][::-1], effector, at_tip)

    if length(np.diff(limb.rest_joints(skeleton), axis=0)).sum() < 1e-6 * skeleton.size:
        raise SakugaError(f"The chain above '{goal.bone}' has no length: make it longer")
    owners = pose.ik_owners(rig)
    for name in (skeleton.names[bone] for bone in limb.bones):
        if name in owners:
            raise SakugaError(
                f"'{name}' is posed by the IK constraint on '{owners[name]}': "
                "move that constraint's target, or disable it"
            )
        for constraint in pose.active_constraints(objects.pose_bones(rig)[name]):
            if not layer.is_layer_constraint(constraint):
                raise SakugaError(
                    f"'{name}' is posed by its constraint '{constraint.name}': "
                    "disable it, or choose the control bones"
                )
    return limb


def _guides(rig: Object, goal: Goal, limb: Limb) -> list[Object]:
    """The target, and the pole if there is one."""
    if not goal.target:
        raise SakugaError(f"'{goal.bone}' has no target: pick an object in the IK panel")
    guides = [objects.named(goal.target, "target")]
    if goal.pole:
        guides.append(objects.named(goal.pole, "pole"))
    skeleton = pose.skeleton(rig)
    moved = {skeleton.names[bone] for bone in skeleton.subtree(limb.bones[0])}
    for guide in guides:
        if followed := objects.bones_followed(guide, rig) & moved:
            raise SakugaError(
                f"'{guide.name}' follows '{min(followed)}', which the chain moves: "
                "clear its parent or constraint"
            )
    return guides
