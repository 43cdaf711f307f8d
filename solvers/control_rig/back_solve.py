"""Converts a new pose of the body to local transforms of the rig's controls, on all frames at once.

The work is done in delta transforms: armature-space matrices that take a bone's old pose to its new
one. A control takes the delta of the bone that it poses. Its parent's delta is found by evaluating
the constraints in the old and the new pose, so any effect that this model lacks stays as it was.
"""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, length, transformed
from ..rig.forward_kinematics import ForwardKinematics
from ..rig.skeleton import Motion
from . import additions, bending, negative_scale, spaces
from .constraint_eval import constrained_pose
from .constraint_graph import ADDITIONS, BoneConstraint, ConstraintGraph, Effect, IKConstraintChain
from .deform_skeleton import DeformSkeleton
from .spaces import about_point

STILL = np.eye(4)
"""The delta of a bone that does not move. Bones that move together share one array, so that a test
with `is` can skip their work."""
NOISE = 2e-5
"""The largest change that counts as float32 rounding: in radians, or as a fraction of rig size."""


class ControlTransform(NamedTuple):
    """A control's local rotation (frames, 3, 3) and location (frames, 3), or None if not keyed."""

    bone: int
    rotation: Floats | None
    location: Floats | None


def shifts(body: Motion, pose: Mapping[int, Floats]) -> list[Floats]:
    """The delta transform of each bone of the body, given new armature-space poses for some bones.

    The other bones follow their parents.
    """
    skeleton, given = body.skeleton, list(pose)
    found: list[Floats] = [STILL] * len(skeleton.names)
    inverses = inverted(body.pose[:, given].astype(float)).swapaxes(0, 1)
    for bone, inverse in zip(given, inverses, strict=True):
        found[bone] = pose[bone] @ inverse
    for bone, parent in enumerate(skeleton.parents.tolist()):
        if bone in pose or parent < 0 or found[parent] is STILL:
            continue
        found[bone] = found[parent]
        if not skeleton.inherits_rotation[bone] or skeleton.inherits_scale[bone] != "FULL":
            kinematics = ForwardKinematics(body)
            kinematics.pose[parent] = found[parent] @ body.pose[:, parent]
            kinematics.follow(bone)
            found[bone] = kinematics.pose[bone] @ inverted(body.pose[:, bone].astype(float))
    return found


class BackSolver:
    """Finds the control transforms that move the body's bones by `body_deltas`."""

    def __init__(
        self,
        graph: ConstraintGraph,
        deform: DeformSkeleton,
        rig_motion: Motion,
        body_deltas: list[Floats],
        given: Set[int],
    ) -> None:
        """`rig_motion` covers all the rig's bones. The controls of the `given` body bones always
        get a rotation, even an unchanged one."""
        self._graph, self._rig, self._motion = graph, graph.skeleton, rig_motion
        self._given, self._duplicates = given, deform.doubles
        skipped = additions.passive_bones(graph, deform.skeleton, deform.owners, given)
        self._body_bone = {
            bone: owner for bone, owner in deform.owners.items() if owner not in skipped
        }
        self._deltas = {-1: STILL} | {
            bone: body_deltas[owner] for bone, owner in self._body_bone.items()
        }
        self._controls = {
            bone: self._deltas[bone] for bone in self._body_bone if graph.is_keyable[bone]
        }
        """The wanted delta transform of each control. `_deltas` also caches all other bones'."""
        self._body, self._members = deform.skeleton, deform.members
        self._is_mirrored = bool(negative_scale.is_mirrored(rig_motion.world).any())
        self._location_only: set[int] = set()
        """Controls whose rotation has no effect, such as IK targets and poles."""
        self._solved: set[int] = set()
        """Bones of IK chains that are keyed in their final pose, which Blender's IK then keeps."""
        self._rotation_only: set[int] = set()
        """Bones that stay attached to their parents in such a chain, and so get no location."""
        owned = set(self._body_bone)
        for chain in (*graph.chains, *graph.idle_chains):
            if owned.issuperset(chain.bones):
                self._pose_ik_chain(chain)
        # MMD parents the toe's IK target to the leg's, whose rotation then does have an effect.
        self._location_only -= {
            each for bone in self._controls for each in self._rig.ancestors(bone)
        }
        for control in list(self._controls) if self._is_mirrored else ():
            self._unmirror(control)

    def settings(self) -> list[ControlTransform]:
        """The new local transforms of the controls that need keys."""
        given = self._given
        bones = [
            bone
            for bone, delta in self._controls.items()
            if self._body_bone[bone] in given
            or bone in self._solved
            or delta is not self._delta(self._parent(bone))
            or (bone in self._graph.additive_bones and not self._additions_unchanged(bone))
        ]
        if not bones:
            return []
        rotation, location = self._local_transforms(bones)
        basis, scale = self._motion.basis[:, bones], self._motion.scale[:, bones]
        rotates = np.abs(rotation - basis[..., :3, :3] / scale[:, :, None]).max((0, 2, 3)) > NOISE
        moves = np.abs(location - basis[..., :3, 3]).max((0, 2)) > NOISE * self._rig.size
        moves &= ~self._graph.connected[bones] & ~np.isin(bones, list(self._rotation_only))
        return [
            ControlTransform(
                bone,
                rotation[:, number]
                if (rotates[number] or self._body_bone[bone] in given)
                and bone not in self._location_only
                else None,
                location[:, number] if moves[number] else None,
            )
            for number, bone in enumerate(bones)
        ]

    def _old(self, bone: int) -> Floats:
        if bone < 0:
            return np.broadcast_to(STILL, self._motion.world.shape)
        return self._motion.pose[:, bone].astype(float)

    def _new(self, bone: int) -> Floats:
        return self._delta(bone) @ self._old(bone)

    def _parent(self, bone: int) -> int:
        """The bone's parent, or the target of its last Child Of or Armature constraint."""
        child_of = self._graph.with_effect(Effect.ADOPT, bone)
        return child_of[-1].target if child_of else int(self._rig.parents[bone])

    def _pose_ik_chain(self, chain: IKConstraintChain) -> None:
        """Move an IK chain's target with the chain's end, and its pole with its bend plane.

        Without a pole, the chain's first bone sets the plane. If the chain consists of the body's
        own bones, as on an MMD model, they are keyed too, so that the pose is the same with IK on
        or off.
        """
        bones, graph = list(chain.bones), self._graph
        wanted = [self._deltas[bone] for bone in bones]
        bends, swing = any(delta is not wanted[0] for delta in wanted), wanted[0]
        is_idle = chain in graph.idle_chains
        is_limited = bool(bending.limit_hinge(self._rig, bones))
        is_solved = (
            (chain.pole is None or chain.is_blended)
            and all(bone in self._members and not graph.constraints[bone] for bone in bones)
            and (bends or self._body_bone[bones[-1]] in self._given)
        )
        if bends:
            # With its IK off, a limb can also bend sideways, off its hinge.
            swing, *halves = bending.of_chain(self._rig, bones, self._old, self._delta, is_idle)
            if is_limited or not (is_solved or is_idle):
                half = bending.middle(self._rig, bones)
                for index, bone in enumerate(bones):
                    self._replace_delta(bone, halves[index >= half])
        for goal, delta in ((chain.target, wanted[-1]), (chain.pole, swing)):
            above = graph.carriers(goal) if goal is not None and goal >= 0 else []
            controls = [bone for bone in above if graph.is_control[bone]]
            posed = [self._body_bone[bone] for bone in controls if bone in self._body_bone]
            if controls and not any(owner > self._body_bone[bones[-1]] for owner in posed):
                self._controls[controls[0]] = self._deltas[controls[0]] = delta
                self._body_bone[controls[0]] = self._body_bone[bones[-1]]
                self._location_only.add(controls[0])
        if (bends or is_solved) and chain.target >= 0:
            self._snap_target(chain, wanted[-1] if is_solved else None)
        if is_idle:
            return
        if is_solved:
            self._controls |= {bone: self._deltas[bone] for bone in bones}
            self._solved.update(bones)
            if is_limited:
                self._rotation_only.update([*bones[1:], *self._rig.children[bones[-1]]])
        elif chain.pole is None and bones[0] != chain.owner:
            self._controls[bones[0]] = swing  # Blender's IK starts from this pose.

    def _replace_delta(self, bone: int, delta: Floats) -> None:
        """Replace the delta of a chain's bone, and of the controls that merely follow that bone."""
        old, owner = self._deltas[bone], self._body_bone[bone]
        below = set(self._body.subtree(owner)) - self._given if bone in self._members else set()
        for each in (bone, *(each for each in self._controls if self._body_bone[each] in below)):
            if self._deltas[each] is old:
                self._deltas[each] = delta
                self._controls |= {each: delta} if each in self._controls else {}

    def _unmirror(self, control: int) -> None:
        """On a mirrored rig, correct a control's rotation for a world-space Copy Rotation.

        The bone that copies the control then gets the wanted delta: see `negative_scale`.
        """
        graph, delta = self._graph, self._controls[control]
        for bone in graph.carriers(int(self._members[self._body_bone[control]])):
            for each in graph.constraints[bone]:
                if each.copy_order and each.is_full and each.target >= 0 and delta is not STILL:
                    if control not in graph.carriers(each.target):
                        continue
                    wanted = rotations.orthonormal(delta @ self._old(bone))
                    axes = negative_scale.copied_rotation(
                        self._motion.world, wanted, each.copy_order
                    )
                    target = rotations.orthonormal(delta @ self._old(each.target))
                    rotation = axes @ rotations.inverse(target)
                    head = transformed(delta, self._old(bone)[:, :3, 3])
                    delta = about_point(rotation, head, head) @ delta
                    self._controls[control] = self._deltas[control] = delta
                    return

    def _snap_target(self, chain: IKConstraintChain, solved: Floats | None) -> None:
        """Move an out-of-reach IK target to the chain's end on frames where the chain must bend.

        For a chain that is keyed in its final pose, `solved` is its last bone's delta, and the
        target moves on all frames.
        """
        first, last = chain.bones[0], chain.bones[-1]
        tail = self._rig.local(last, self._rig.tails[last])
        old, new = (transformed(pose(last), tail) for pose in (self._old, self._new))
        old_span = length(old - self._old(first)[:, :3, 3])
        folds = length(new - self._new(first)[:, :3, 3]) < old_span * (1 - NOISE)
        folds &= length(old - self._old(chain.target)[:, :3, 3]) > 5 * NOISE * old_span
        if solved is not None:
            new, folds = transformed(solved, old), np.ones_like(folds)
        controls = [bone for bone in self._graph.carriers(chain.target) if bone in self._controls]
        if folds.any() and controls and (controls[0] not in self._members or solved is not None):
            delta = np.broadcast_to(self._controls[controls[0]], self._motion.world.shape).copy()
            target = transformed(delta, self._old(chain.target)[:, :3, 3])
            delta[:, :3, 3] += (new - target) * folds[:, None]
            self._controls[controls[0]] = self._deltas[controls[0]] = delta

    def _delta(self, bone: int) -> Floats:
        """The delta transform that the bone gets from its parent and constraints. It is cached."""
        if bone in self._deltas:
            return self._deltas[bone]
        self._deltas[bone] = STILL  # Ends a cycle of constraints.
        delta = self._delta(self._duplicates.get(bone, self._parent(bone)))
        constraints = [
            each
            for each in self._graph.constraints[bone]
            if each.target >= 0 and each.effect not in ADDITIONS
        ]
        moves_rigidly = all(
            each.effect is Effect.OTHER
            or (each.effect is Effect.OWN_TURN and each.target not in self._controls)
            or (each.effect is not Effect.OWN_TURN and self._delta(each.target) is delta)
            for each in constraints
        )
        if (
            self._is_mirrored
            and delta is not STILL
            and any(each.copy_order for each in constraints)
        ):
            moves_rigidly = False
        last = constraints[-1] if constraints else None
        if last and last.effect is Effect.COPY and last.influence > 0.999:
            delta = self._delta(last.target)
        elif not moves_rigidly or not (self._rig.inherits_rotation[bone] or delta is STILL):
            before = self._constrained_pose(bone, constraints, self._old, self._motion.rotation)
            after = self._constrained_pose(bone, constraints, self._new, self._new_rotation)
            delta = after @ inverted(before)
        elif bone not in self._duplicates and not self._additions_unchanged(bone):
            before, after = (
                additions.pose_with_additions(self._graph, self._motion, bone, pose)
                for pose in (self._old, self._new)
            )
            delta = after @ inverted(before)
        self._deltas[bone] = delta
        return delta

    def _additions_unchanged(self, bone: int) -> bool:
        """Whether the targets of the bone's additions all keep their local transforms."""
        return all(
            self._delta(each.target) is self._delta(int(self._rig.parents[each.target]))
            for each in self._graph.constraints[bone]
            if each.effect in ADDITIONS
        )

    def _new_rotation(self, bone: int) -> Floats:
        if bone in self._controls:
            return self._local_transforms([bone])[0][:, 0]
        return self._motion.rotation(bone)

    def _constrained_pose(
        self,
        bone: int,
        constraints: list[BoneConstraint],
        pose: Callable[[int], Floats],
        local_rotation: Callable[[int], Floats],
    ) -> Floats:
        """The bone's pose after `constraints`, given the other bones' poses and local rotations."""
        parent = self._parent(bone)
        if parent == self._rig.parents[bone]:
            unconstrained = spaces.unconstrained_poses(
                self._graph, self._motion, [bone], pose(parent)[:, None]
            )[:, 0]
        else:
            unconstrained = pose(parent) @ inverted(self._old(parent)) @ self._old(bone)
        mirrored_world = self._motion.world if self._is_mirrored else None
        return constrained_pose(
            self._rig, constraints, unconstrained, pose, local_rotation, mirrored_world
        )

    def _local_transforms(self, bones: list[int]) -> tuple[Floats, Floats]:
        """The local rotations and locations that give these controls their wanted deltas."""
        above = self._rig.parents[bones].tolist()
        old = self._motion.pose[:, bones].astype(float)
        wanted = spaces.unconstrained_poses(
            self._graph, self._motion, bones, np.stack([self._old(bone) for bone in above], 1)
        )
        for number, bone in enumerate(bones):
            delta = self._controls[bone]
            if bone in self._solved or bone in self._graph.additive_bones:
                wanted[:, number] = old[:, number]
            if (parent := self._parent(bone)) != above[number]:
                # Child Of acts after the local transform, so convert the delta to act before it.
                undo = wanted[:, number] @ inverted(old[:, number])
                delta = undo @ inverted(self._delta(parent)) @ delta @ inverted(undo)
                delta = self._delta(above[number]) @ delta
            wanted[:, number] = delta @ wanted[:, number]
        axes, post_scale, space = spaces.local_spaces(
            self._graph, bones, np.stack([self._new(bone) for bone in above], 1)
        )
        scale = self._motion.scale[:, bones] * post_scale
        rotation = rotations.orthonormal(inverted(axes) @ wanted[..., :3, :3] / scale[:, :, None])
        location = transformed(inverted(space), wanted[..., :3, 3])
        for number, bone in enumerate(bones):
            if bone in self._graph.additive_bones:
                rotation[:, number], offset = additions.apply(
                    self._graph, bone, self._new, rotation[:, number], sign=-1
                )
                location[:, number] += offset
        return rotation, location
