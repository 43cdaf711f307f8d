"""Solves the pose for a drag on one joint, while other joints are pinned.

The torso leans as far as the limbs need, and the limbs then bend as hinges. Where that is not
enough, as under joint limits or between two pinned hands, the full-body solver finishes.
"""

from collections.abc import Set
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from mathutils import Quaternion, Vector

from ..ik import full_body, hinges, limbs, two_bone
from ..ik.chain import ChainProblem
from ..ik.effectors import Effector
from ..ik.working_pose import WorkingPose
from ..math import rotations
from ..math.arrays import Floats, length, transformed, turned, unit
from ..rig.skeleton import Motion
from .puppet_rig import PuppetJoint, PuppetRig
from .torso_ik import DistanceLimit, TorsoBone, TorsoIK

TOLERANCE = 2e-5
"""How far a joint may be from its target, as a fraction of the skeleton's size."""
UPRIGHT_ROLES, RIGHTING = ("head", "upper_arm.L", "upper_arm.R"), 0.55
"""These bones undo the fraction `RIGHTING` of the torso's lean, so that the eyes stay nearly level
and a free arm hangs."""


class Limb(NamedTuple):
    """A dragged or pinned arm or leg, in armature space at the start of the drag."""

    end: int
    """The effector's bone, such as the hand or foot."""
    bones: tuple[int, int]
    joints: Floats
    """(3, 3): the positions of the root, the hinge and the end."""
    bends_toward: Floats
    hinge: Floats
    """The hinge's axis, or zero if the limb bends in its own plane."""
    limit: DistanceLimit


class Drag:
    """One drag of `joint`, from the single-frame pose `start`, with the heads of `pins` held still.

    Each pose is solved from `start`, so moving the joint back restores that pose exactly.
    """

    def __init__(self, rig: PuppetRig, start: Motion, joint: PuppetJoint, pins: Set[int]) -> None:
        self._rig, self._start, self._size = rig, start, rig.skeleton.size
        self._pins = pins if joint.at_tip else pins - {joint.bone}
        self._dragged = self._effector(
            joint, keeps_rotation=not joint.at_tip and joint.bone in pins
        )
        self.chain = self._dragged.chain
        """The bones that rotate to move the joint."""
        self._hips = rig.hips if rig.hips in self.chain else None
        at_pins = (
            self._effector(PuppetJoint(pin), keeps_rotation=True) for pin in sorted(self._pins)
        )
        self._pinned = [each for each in at_pins if set(each.chain) & set(self.chain)]

        # The torso ends at the dragged limb, or at the pinned limb whose knee or elbow is dragged.
        limb_of = {each.bone: rig.limb(each) for each in (self._dragged, *self._pinned)}
        poled = (end for end, bones in limb_of.items() if bones and PuppetJoint(bones[1]) == joint)
        self._pole_end = next(poled, None)
        limb = limb_of[joint.bone if self._pole_end is None else self._pole_end]
        self._torso = self.chain[
            : self.chain.index(limb[0]) if limb and limb[0] in self.chain else None
        ]
        self._limbs = [
            self._limb(each, bones)
            for each in (self._dragged, *self._pinned)
            if (bones := limb_of[each.bone]) and bones[0] not in self._torso
        ]
        self._torso_bones = [
            TorsoBone(self._normalised(start.pose[0, bone, :3, 3]), *rig.flexibility(bone))
            for bone in self._torso
        ]
        self._upright = [
            bone
            for role, bone in rig.roles.items()
            if role in UPRIGHT_ROLES and self._is_passive(bone)
        ]

    def pose(self, target: Floats) -> dict[int, Floats]:
        """The changed bones' poses (1, 4, 4) for the joint's target (3,), both in armature
        space."""
        dragged, pinned = self._dragged, self._pinned
        pin_limits = [limb.limit for limb in self._limbs if limb.end != dragged.bone]
        up = None if self._hips is None else Vector(self._rig.skeleton.up.tolist())
        torso, limit = TorsoIK(self._torso_bones, pin_limits, up), self._torso_goal(target)
        torso.solve(limit)
        deltas = dict(zip(self._torso, map(_matrix, torso.deltas), strict=True))
        deltas |= {bone: self._upright_delta(torso, bone) for bone in self._upright}
        deltas |= self._limb_deltas(torso, target) if self._limbs else {}
        deltas |= {each.bone: np.eye(3) for each in (dragged, *pinned) if each.rotation is not None}
        position = np.array(torso.place(limit.bone, limit.place)) * self._size
        position += unit(target - position) * np.minimum(
            length(target - position), limit.max_distance * self._size
        )

        working = WorkingPose(self._start, [dragged.bone, *deltas])
        offset = None if self._hips is None else np.array([torso.offset]) * self._size
        working.rotate(list(deltas), np.array([list(deltas.values())]), offset)
        reaching = [replace(dragged, target=position[None])] if self._pole_end is None else []
        # Least squares spreads any error over all goals, so the pins are then solved alone.
        for effectors in ([*reaching, *pinned], pinned):
            gaps = [length(each.place(working) - each.target) for each in effectors]
            if np.max(gaps, initial=0) > TOLERANCE * self._size:
                full_body.reach(working, effectors, "JACOBIAN", self._hips)
        return {bone: working[bone] for bone in sorted(working.moved)}

    def _normalised(self, position: Floats) -> Vector:
        """The position in units of the skeleton's size, as `TorsoIK` takes it."""
        return Vector((position / self._size).tolist())

    def _torso_index(self, bone: int) -> int:
        """The index within the torso of the bone's nearest ancestor there, or -1."""
        return len(set(self._torso) & set(self._rig.skeleton.ancestors(bone))) - 1

    def _is_passive(self, bone: int) -> bool:
        """Whether the bone hangs from the bending spine, and neither the drag nor a pin poses
        it."""
        skeleton = self._rig.skeleton
        related = {*skeleton.subtree(bone), *skeleton.ancestors(bone)} - set(self._torso)
        is_driven = (
            any(each.bone in related for each in (self._dragged, *self._pinned))
            or bone in self._torso
        )
        return not is_driven and self._rig.posable[bone] and self._torso_index(bone) > 0

    def _effector(self, joint: PuppetJoint, keeps_rotation: bool) -> Effector:
        """An effector that holds the joint at its starting position."""
        pose, point = self._start.pose[:, joint.bone].astype(float), self._rig.point(joint)
        rotation = rotations.orthonormal(pose) if keeps_rotation else None
        chain = self._rig.chain(joint, self._pins)
        return Effector(joint.bone, point, transformed(pose, point), np.ones(1), chain, rotation)

    def _limb(self, effector: Effector, bones: tuple[int, int]) -> Limb:
        skeleton, pose = self._rig.skeleton, self._start.pose[0].astype(float)
        joints = np.vstack([pose[list(bones), :3, 3], effector.target])
        bend = turned(pose[bones[0]], limbs.rest_bend(skeleton, bones, effector.rest_end(skeleton)))
        axis = np.zeros(3)
        if hinge := hinges.find(skeleton, *bones, effector.rest_end(skeleton)):
            axis = hinge.axes(pose[None, hinge.parent], *np.diff(joints, axis=0)[:, None])[0]
        max_distance = length(np.diff(joints, axis=0)).sum() / self._size
        limit = DistanceLimit(
            self._torso_index(bones[0]),
            self._normalised(joints[0]),
            self._normalised(joints[2]),
            float(max_distance),
        )
        return Limb(effector.bone, bones, joints, bend, axis, limit)

    def _torso_goal(self, target: Floats) -> DistanceLimit:
        """The torso's goal for a drag to `target`."""
        for limb in self._limbs:
            if limb.end == self._dragged.bone:
                return limb.limit._replace(target=self._normalised(target))
            if limb.end == self._pole_end:  # The knee circles its ankle, and draws the hip along.
                hip, knee, ankle = limb.joints
                moved = ankle + unit(target - ankle) * length(knee - ankle)
                drawn = moved + unit(hip - moved) * length(hip - knee)
                return limb.limit._replace(target=self._normalised(drawn), max_distance=0)
        return DistanceLimit(
            len(self._torso) - 1,
            self._normalised(self._dragged.target[0]),
            self._normalised(target),
            0,
        )

    def _upright_delta(self, torso: TorsoIK, bone: int) -> Floats:
        """The delta rotation of a head or free arm, which partly undoes the torso's lean."""
        delta = torso.delta(self._torso_index(bone))
        undone = delta.to_exponential_map() * -RIGHTING
        # An arm swings only forward and back, as sideways it would enter the body.
        if bone != self._rig.roles.get("head"):
            arms = [self._rig.roles.get(role, bone) for role in UPRIGHT_ROLES[1:]]
            left, right = self._start.pose[0, arms, :3, 3]
            undone = undone.project((left - right + 1e-9).tolist())
        return _matrix(delta @ Quaternion(undone))

    def _limb_deltas(self, torso: TorsoIK, target: Floats) -> dict[int, Floats]:
        """The delta rotations of all limb bones. Each limb is one frame of a single two-bone
        solve."""
        ends, bones, joints, bends, axes, limits = zip(*self._limbs, strict=True)
        # A dragged limb rotates with the torso. A pinned one does not, so its knee stays in line.
        is_dragged = np.equal(ends, self._dragged.bone)[:, None]
        carried = np.where(is_dragged[..., None], _matrix(torso.delta(limits[0].bone)), np.eye(3))
        roots = (
            np.array([torso.place(limit.bone, limit.place) for limit in limits], float) * self._size
        )
        before = np.array(joints)
        problem = ChainProblem(
            roots[:, None] + turned(carried[:, None], before - before[:, :1]),
            np.where(is_dragged, target, before[:, 2]),
            turned(carried, np.array(bends)),
            None if self._pole_end is None else np.tile(target, (len(ends), 1)),
            np.array([end == self._pole_end for end in ends], float),
            turned(carried, np.array(axes)) if np.any(axes) else None,
        )
        deltas = two_bone.solve_at(problem, np.ones(len(ends), int)) @ carried[:, None]
        return dict(zip(np.ravel(bones).tolist(), deltas.reshape(-1, 3, 3), strict=True))


def _matrix(delta: Any) -> Floats:
    return np.array(delta.to_matrix(), float)
