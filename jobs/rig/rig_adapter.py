"""Lets jobs treat any rig, such as Rigify's, as a plain skeleton.

A job poses the deforming skeleton, and the adapter converts that pose to keys on the control bones.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from bpy.types import Object

from ...bridge.animation import constraints, pose, sway_layer
from ...bridge.data import actions, objects
from ...errors import SakugaError
from ...solvers.control_rig import back_solve, deform_skeleton, unconstrained
from ...solvers.control_rig.back_solve import BackSolver, ControlTransform
from ...solvers.control_rig.constraint_graph import ConstraintGraph
from ...solvers.control_rig.deform_skeleton import DeformSkeleton
from ...solvers.humanoid import ik_markers
from ...solvers.math import rotations
from ...solvers.math.arrays import Bools, Floats, inverted, mean_scale
from ...solvers.rig.skeleton import Motion, Skeleton


@dataclass(frozen=True)
class RigAdapter:
    """A rig with its constraints, and the skeleton of the bones that deform its body.

    In the methods, `rig_motion` is the motion of all the rig's bones, controls included.
    """

    rig: Object
    graph: ConstraintGraph
    deforming: DeformSkeleton

    @classmethod
    def of(cls, rig: Object, either_way: bool = False) -> "RigAdapter":
        """The adapter of a rig.

        `either_way` poses both the FK and the IK controls of a limb, whichever are in use.
        """
        graph = constraints.read_graph(rig, either_way)
        return cls(rig, graph, deform_skeleton.find(graph))

    @property
    def skeleton(self) -> Skeleton:
        """The deforming bones, each parented to the one that it joins.

        For a rig without controls, this is the rig's own skeleton.
        """
        return self.deforming.skeleton

    @cached_property
    def posable(self) -> Bools:
        """For each bone of `skeleton`, whether some control bone can pose it."""
        owners, chains = self.deforming.owners, self.graph.chain_of
        stuck = [
            owners[bone]
            for bone, chain in chains.items()
            if bone in owners and (chain.target < 0 or not set(chain.bones) <= set(owners))
        ]
        bones = np.arange(len(self.skeleton.names))
        return np.isin(bones, list(owners.values())) & ~np.isin(bones, stuck)

    @cached_property
    def is_free(self) -> Bools:
        """For each bone of `skeleton`, whether it can be posed and has no part in a constraint."""
        owned = [(bone, each) for bone in objects.pose_bones(self.rig) for each in bone.constraints]
        owned = [each for each in owned if not sway_layer.is_layer_constraint(each[1])]
        tied = {bone.name for bone, _ in owned}
        tied |= {
            getattr(each, name, "") for _, each in owned for name in ("subtarget", "pole_subtarget")
        }
        return self.posable & [name not in tied for name in self.skeleton.names]

    @cached_property
    def _is_plain(self) -> bool:
        is_free = not any(bone.constraints for bone in objects.pose_bones(self.rig))
        return is_free and self.skeleton is self.graph.skeleton and unconstrained.suits(self.graph)

    def motion(self, rig_motion: Motion) -> Motion:
        """The motion of `skeleton`, from that of the whole rig. Squash and stretch are left out."""
        skeleton = self.skeleton
        if skeleton is self.graph.skeleton:
            return Motion(
                skeleton, rig_motion.world, rig_motion.pose, rig_motion.basis, rig_motion.scale
            )
        if rig_motion.is_held:
            one = self.motion(rig_motion.at(slice(1)))
            return replace(one.held(len(rig_motion.pose)), world=rig_motion.world)
        posed = rig_motion.pose[:, self.deforming.members].astype(float)
        self._check_sizes(self.deforming.members.tolist(), posed)
        posed[..., :3, :3] = rotations.orthonormal(posed) * mean_scale(posed)[..., None, None]
        basis = inverted(skeleton.of_parents(posed) @ skeleton.offsets) @ posed
        return Motion(
            skeleton, rig_motion.world, posed, basis, mean_scale(basis)[..., None].repeat(3, -1)
        )

    def bone_for(self, name: str) -> int:
        """The index in `skeleton` for the rig's bone `name`.

        That is the bone itself, or else the one that it controls, or else the nearest.
        """
        rig, members = self.graph.skeleton, self.deforming.members
        bone = rig.names.index(pose.named(self.rig, name).name)
        if name in self.skeleton.names:
            return self.skeleton.names.index(name)
        bone = self.deforming.doubles.get(bone, bone)
        for chain in self.graph.chains:
            if bone == chain.pole and chain.bones[-1] in self.deforming.owners:
                return self.deforming.owners[chain.bones[-1]]
        if bone in self.deforming.owners and bone != self.deforming.torso:
            return self.deforming.owners[bone]
        return deform_skeleton.nearest(rig, bone, members)

    def mover(self, bone: int) -> int:
        """The bone, or its nearest ancestor, that is not connected to its parent and so can
        translate.
        """
        line, connected = [bone, *self.skeleton.ancestors(bone)], self.graph.connected
        return next(
            (each for each in line if not connected[self.deforming.members[each]]), line[-1]
        )

    def settings(self, rig_motion: Motion, pose: Mapping[int, Floats]) -> list[ControlTransform]:
        """The control bones' transforms that give `pose`.

        `pose` has new armature-space matrices (frames, 4, 4) for some bones of `skeleton`. The
        other bones follow their parents.
        """
        motion = self.motion(rig_motion)
        self._check_sizes(self.deforming.members[list(pose)].tolist(), motion.pose[:, list(pose)])
        pose = {**self._movers(motion, pose), **pose}
        pose = {**self._markers(motion, pose), **pose}
        if self._is_plain:
            return unconstrained.settings(
                self.graph, rig_motion, unconstrained.in_parents(rig_motion, pose)
            )
        shifts = back_solve.shifts(motion, pose)
        for bone in pose:
            parent = self.skeleton.parents[bone]
            if not self.posable[bone]:
                above = shifts[parent] if parent >= 0 else back_solve.STILL
                if np.abs(shifts[bone] - above)[..., :3, :3].max() > 1e-3:
                    raise self._overridden(bone)
        return BackSolver(self.graph, self.deforming, rig_motion, shifts, pose.keys()).settings()

    def _markers(self, motion: Motion, pose: Mapping[int, Floats]) -> dict[int, Floats]:
        """Poses that keep bones such as `ik_foot_l` on their limbs, if they have been so far."""
        named = [each for each in ik_markers.roles_named(self.skeleton) if self.is_free[each]]
        markers = ik_markers.on_limbs(motion, named)
        shifts = back_solve.shifts(motion, pose) if markers else []
        moved = (each for each in markers.items() if shifts[each[1]] is not back_solve.STILL)
        return {marker: shifts[limb] @ motion.pose[:, marker] for marker, limb in moved}

    def _movers(self, motion: Motion, pose: Mapping[int, Floats]) -> dict[int, Floats]:
        """Poses for the ancestors that must translate to move a connected bone, as the hips."""
        found = {}
        for bone in pose:
            is_connected = self.graph.connected[self.deforming.members[bone]]
            if is_connected and pose.keys().isdisjoint(self.skeleton.ancestors(bone)):
                offset = pose[bone][:, :3, 3] - motion.pose[:, bone, :3, 3]
                if np.abs(offset).max() > back_solve.NOISE * self.skeleton.size:
                    moved = found[self.mover(bone)] = motion.pose[:, self.mover(bone)].astype(float)
                    moved[:, :3, 3] += offset
        return found

    def channels(self, rig_motion: Motion, pose: Mapping[int, Floats]) -> list[actions.Channel]:
        """Like `settings`, but as channels to key."""
        return self._keyed(self.settings(rig_motion, pose))

    def local_channels(
        self, rig_motion: Motion, local: Mapping[int, Floats]
    ) -> list[actions.Channel]:
        """Like `channels`, but from matrices in the space of each bone's parent."""
        if self._is_plain:
            return self._keyed(unconstrained.settings(self.graph, rig_motion, local))
        return self.channels(rig_motion, self.motion(rig_motion).with_local(local))

    def _keyed(self, settings: list[ControlTransform]) -> list[actions.Channel]:
        bones, channels = objects.pose_bones(self.rig), []
        for bone, rotation, location in settings:
            control = bones[self.graph.skeleton.names[bone]]
            if rotation is not None:
                channels.append(actions.rotation_channel(control, rotation))
            if location is not None:
                channels.append(actions.channel(control, "location", location))
        return channels

    def check_posable(self, bones: Iterable[int]) -> None:
        """Raise for the first of the bones that a constraint overrides and no control can pose."""
        for bone in bones:
            if not self.posable[bone]:
                raise self._overridden(bone)

    def _check_sizes(self, bones: list[int], poses: Floats) -> None:
        for number in np.flatnonzero(~(mean_scale(poses) > 1e-9).all(0)):
            pose.checked(self.graph.skeleton.names[bones[number]], poses[:, number])

    def _overridden(self, bone: int) -> SakugaError:
        graph = self.graph
        above = graph.carriers(int(self.deforming.members[bone]))
        constraint = next(filter(None, map(graph.overrider, above)), "")
        return SakugaError(
            "'{}' is posed by the constraint '{}', and no control bone reaches it: "
            "disable the constraint, or bake it to keys",
            self.skeleton.names[bone],
            constraint,
        )
