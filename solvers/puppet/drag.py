"""What a drag on one joint does to a body with some joints pinned.

The trunk leans as far as the limbs need, and the limbs then bend as hinges. Where that is not
enough, as under joint limits or between two pinned hands, the whole-body solver finishes.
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

SLIP = 2e-5
"""How far a joint may be from its place, as a part of the body's size."""
STEADY, RIGHTING = ("head", "upper_arm.L", "upper_arm.R"), 0.55
"""These undo a part of the trunk's lean: eyes stay near level, and a free arm hangs."""


class Limb(NamedTuple):
    end: int
    """The bone that it carries."""
    bones: tuple[int, int]
    joints: Floats
    """(3, 3): the root, the hinge and the end."""
    bends_toward: Floats
    hinge: Floats
    """Its axis, or zero."""
    rope: DistanceLimit


class Drag:
    """Each pose is solved from the one that the drag began in, so going back undoes it exactly."""

    def __init__(
        self, figure: PuppetRig, start: Motion, joint: PuppetJoint, pins: Set[int]
    ) -> None:
        self._figure, self._start, self._size = figure, start, figure.skeleton.size
        self._pins = pins if joint.at_tip else pins - {joint.bone}
        self._grip = self._aim(joint, keeps_turn=not joint.at_tip and joint.bone in pins)
        self.chain = self._grip.chain
        """The bones that turn to bring the joint along."""
        self._hips = figure.hips if figure.hips in self.chain else None
        held = (self._aim(PuppetJoint(pin), keeps_turn=True) for pin in sorted(self._pins))
        self._holds = [aim for aim in held if set(aim.chain) & set(self.chain)]

        # The trunk ends where the dragged limb begins, or the pinned one whose hinge is dragged.
        limb_of = {aim.bone: figure.limb(aim) for aim in (self._grip, *self._holds)}
        poled = (end for end, bones in limb_of.items() if bones and PuppetJoint(bones[1]) == joint)
        self._poled = next(poled, None)
        own = limb_of[joint.bone if self._poled is None else self._poled]
        self._trunk = self.chain[
            : self.chain.index(own[0]) if own and own[0] in self.chain else None
        ]
        self._limbs = [
            self._limb(aim, bones)
            for aim in (self._grip, *self._holds)
            if (bones := limb_of[aim.bone]) and bones[0] not in self._trunk
        ]
        self._gives = [
            TorsoBone(self._small(start.pose[0, bone, :3, 3]), *figure.give(bone))
            for bone in self._trunk
        ]
        self._steady = [
            bone
            for role, bone in figure.roles.items()
            if role in STEADY and self._is_left_alone(bone)
        ]

    def pose(self, target: Floats) -> dict[int, Floats]:
        """New poses (1, 4, 4) for a target (3,) in armature space."""
        grip, holds = self._grip, self._holds
        ties = [limb.rope for limb in self._limbs if limb.end != grip.bone]
        up = None if self._hips is None else Vector(self._figure.skeleton.up.tolist())
        lean, rope = TorsoIK(self._gives, ties, up), self._pull(target)
        lean.pull(rope)
        turns = dict(zip(self._trunk, map(_matrix, lean.turns), strict=True))
        turns |= {bone: self._steadied(lean, bone) for bone in self._steady}
        turns |= self._bends(lean, target) if self._limbs else {}
        turns |= {aim.bone: np.eye(3) for aim in (grip, *holds) if aim.turn is not None}
        place = np.array(lean.place(rope.bone, rope.place)) * self._size
        place += unit(target - place) * np.minimum(length(target - place), rope.slack * self._size)

        posing = WorkingPose(self._start, [grip.bone, *turns])
        shift = None if self._hips is None else np.array([lean.shift]) * self._size
        posing.turn(list(turns), np.array([list(turns.values())]), shift)
        gripped = [replace(grip, target=place[None])] if self._poled is None else []
        # The solver shares out what cannot be had, but a pin must not give at all.
        for aims in ([*gripped, *holds], holds):
            gaps = [length(aim.place(posing) - aim.target) for aim in aims]
            if np.max(gaps, initial=0) > SLIP * self._size:
                full_body.reach(posing, aims, "JACOBIAN", self._hips)
        return {bone: posing[bone] for bone in sorted(posing.moved)}

    def _small(self, place: Floats) -> Vector:
        return Vector((place / self._size).tolist())

    def _carrier(self, bone: int) -> int:
        """Which of the trunk's bones it hangs from, or -1."""
        return len(set(self._trunk) & set(self._figure.skeleton.ancestors(bone))) - 1

    def _is_left_alone(self, bone: int) -> bool:
        """Whether it hangs from the bending back, and neither the drag nor a pin places it."""
        skeleton = self._figure.skeleton
        line = {*skeleton.subtree(bone), *skeleton.ancestors(bone)} - set(self._trunk)
        is_placed = (
            any(aim.bone in line for aim in (self._grip, *self._holds)) or bone in self._trunk
        )
        return not is_placed and self._figure.posable[bone] and self._carrier(bone) > 0

    def _aim(self, joint: PuppetJoint, keeps_turn: bool) -> Effector:
        """One that holds the joint where it is."""
        pose, point = self._start.pose[:, joint.bone].astype(float), self._figure.point(joint)
        turn = rotations.orthonormal(pose) if keeps_turn else None
        chain = self._figure.chain(joint, self._pins)
        return Effector(joint.bone, point, transformed(pose, point), np.ones(1), chain, turn)

    def _limb(self, aim: Effector, bones: tuple[int, int]) -> Limb:
        skeleton, pose = self._figure.skeleton, self._start.pose[0].astype(float)
        joints = np.vstack([pose[list(bones), :3, 3], aim.target])
        bend = turned(pose[bones[0]], limbs.rest_bend(skeleton, bones, aim.rest_end(skeleton)))
        axis = np.zeros(3)
        if hinge := hinges.find(skeleton, *bones, aim.rest_end(skeleton)):
            axis = hinge.axes(pose[None, hinge.carrier], *np.diff(joints, axis=0)[:, None])[0]
        slack = length(np.diff(joints, axis=0)).sum() / self._size
        rope = DistanceLimit(
            self._carrier(bones[0]), self._small(joints[0]), self._small(joints[2]), float(slack)
        )
        return Limb(aim.bone, bones, joints, bend, axis, rope)

    def _pull(self, target: Floats) -> DistanceLimit:
        """What the drag asks of the trunk."""
        for limb in self._limbs:
            if limb.end == self._grip.bone:
                return limb.rope._replace(target=self._small(target))
            if limb.end == self._poled:  # The knee circles its ankle, and draws the hip along.
                hip, knee, ankle = limb.joints
                moved = ankle + unit(target - ankle) * length(knee - ankle)
                drawn = moved + unit(hip - moved) * length(hip - knee)
                return limb.rope._replace(target=self._small(drawn), slack=0)
        return DistanceLimit(
            len(self._trunk) - 1, self._small(self._grip.target[0]), self._small(target), 0
        )

    def _steadied(self, lean: TorsoIK, bone: int) -> Floats:
        turn = lean.turn(self._carrier(bone))
        undone = turn.to_exponential_map() * -RIGHTING
        if bone != self._figure.roles.get(
            "head"
        ):  # An arm that swung sideways would enter the body.
            arms = [self._figure.roles.get(role, bone) for role in STEADY[1:]]
            left, right = self._start.pose[0, arms, :3, 3]
            undone = undone.project((left - right + 1e-9).tolist())
        return _matrix(turn @ Quaternion(undone))

    def _bends(self, lean: TorsoIK, target: Floats) -> dict[int, Floats]:
        """The turns of all the limbs' bones, solved at once as if the limbs were frames."""
        ends, bones, joints, bends, axes, ropes = zip(*self._limbs, strict=True)
        # A dragged limb turns with the trunk. A pinned one does not, so a knee stays over its foot.
        is_dragged = np.equal(ends, self._grip.bone)[:, None]
        carried = np.where(is_dragged[..., None], _matrix(lean.turn(ropes[0].bone)), np.eye(3))
        roots = np.array([lean.place(rope.bone, rope.place) for rope in ropes], float) * self._size
        before = np.array(joints)
        problem = ChainProblem(
            roots[:, None] + turned(carried[:, None], before - before[:, :1]),
            np.where(is_dragged, target, before[:, 2]),
            turned(carried, np.array(bends)),
            None if self._poled is None else np.tile(target, (len(ends), 1)),
            np.array([end == self._poled for end in ends], float),
            turned(carried, np.array(axes)) if np.any(axes) else None,
        )
        turns = two_bone.solve_at(problem, np.ones(len(ends), int)) @ carried[:, None]
        return dict(zip(np.ravel(bones).tolist(), turns.reshape(-1, 3, 3), strict=True))


def _matrix(turn: Any) -> Floats:
    return np.array(turn.to_matrix(), float)
