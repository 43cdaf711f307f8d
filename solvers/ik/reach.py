"""Brings a point on a skeleton to a target, and gives the bones' own rotations."""

from dataclasses import dataclass, replace

import numpy as np

from .. import rotations
from ..arrays import Floats, across, dot, length, transformed, turned, unit
from ..reposing import Reposing
from ..skeleton import Motion, Skeleton
from . import SOLVERS, two_bone
from .chain import Problem, joints_after

PASSES = 24


@dataclass(frozen=True)
class Limb:
    bones: list[int]
    """The bones that turn, root first."""
    effector: int
    at_tip: bool
    """Whether the effector's tip goes to the target, and not its head."""

    def rest_joints(self, skeleton: Skeleton) -> Floats:
        ends = skeleton.tips if self.at_tip else skeleton.heads
        return np.vstack([skeleton.heads[self.bones], ends[self.effector]])


@dataclass(frozen=True)
class Reached:
    rotations: list[Floats]
    """Each bone's own rotation, (frames, 3, 3)."""
    distance: Floats
    """(frames,), how far from the target the effector stays, in world units."""


def reach(motion: Motion, limb: Limb, solver: str, target: Floats, pole: Floats | None) -> Reached:
    """`target` and `pole` are (frames, 3), in the world.

    The chain is solved in armature space, where a stretched or mirrored object does no harm.
    """
    to_armature = np.linalg.inv(motion.world)
    goal = transformed(to_armature, target)
    pole = None if pole is None else transformed(to_armature, pole)
    own = [motion.rotation(bone) for bone in limb.bones]
    motion = replace(motion, pose=motion.pose.astype(float))
    hint = _rest_bend(motion.skeleton, limb)

    # One pass is exact, unless a parent's uneven scale changes a bone's length as it turns.
    for _ in range(PASSES):
        bends_toward = turned(motion.pose[:, limb.bones[0]], hint)
        problem = Problem(_joints(motion, limb), goal, bends_toward, pole)
        turns = (
            (SOLVERS[solver].on_chain or two_bone.solve)(problem)
            if len(limb.bones) > 1
            else _aimed(problem)
        )
        offsets = _apply(motion, limb, turns)
        own = [rotation @ offset for rotation, offset in zip(own, offsets, strict=True)]
        end = _joints(motion, limb)[:, -1]
        if (length(end - joints_after(problem, turns)[:, -1]) < 2e-6 * problem.reach).all():
            break
    return Reached(own, length(turned(motion.world, end - goal)))


def _aimed(problem: Problem) -> Floats:
    return rotations.between(problem.bones[:, 0], problem.aim)[:, None]


def _joints(motion: Motion, limb: Limb) -> Floats:
    skeleton, pose = motion.skeleton, motion.pose[:, limb.effector]
    end = transformed(pose, skeleton.local(limb.effector, limb.rest_joints(skeleton)[-1]))
    return np.concatenate([motion.pose[:, limb.bones][..., :3, 3], end[:, None]], 1)


def _apply(motion: Motion, limb: Limb, turns: Floats) -> list[Floats]:
    """Turn the limb in the motion's poses, and return what that adds to each own rotation."""
    posing, unmoved, offsets = Reposing(motion), Reposing(motion), []
    for bone, turn in zip(limb.bones, turns.swapaxes(0, 1), strict=True):
        axes, scale = posing.follow(bone)
        wanted = turn @ unmoved.follow(bone)[0]
        offsets.append(rotations.orthonormal(np.linalg.solve(axes, wanted)))
        posing.turn(bone, axes @ offsets[-1], scale)
    if not limb.at_tip:
        posing.follow(limb.effector)
    for bone, pose in posing.pose.items():
        motion.pose[:, bone] = pose
    return offsets


def _rest_bend(skeleton: Skeleton, limb: Limb) -> Floats:
    """Where a straight limb's middle goes, in its first bone's space.

    That is as it is modelled, if it is modelled bent. Else knees go forward and elbows back.
    """
    joints = limb.rest_joints(skeleton)
    span = joints[-1] - joints[0]
    bend = across((joints[1:-1] - joints[0]).sum(0), unit(span))
    if length(bend) < 0.02 * length(span):
        heights = dot(skeleton.heads, skeleton.up)
        near_floor = dot(joints[-1], skeleton.up) - heights.min() < 0.25 * skeleton.size
        is_leg = near_floor and dot(unit(span), skeleton.up) < -0.5
        bend = skeleton.forward * (1 if is_leg else -1) + 1e-3 * skeleton.up
    return skeleton.rest[limb.bones[0], :3, :3].T @ bend
