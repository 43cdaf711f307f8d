"""Builds jointed rigid bodies for a humanoid, and converts their motion back to bone poses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..humanoid.by_name import SIDES
from ..humanoid.mapping import DIGITS, Roles
from ..ik import hinges
from ..math import rotations
from ..math.arrays import (
    Floats,
    X,
    Z,
    across,
    cross,
    dot,
    inverted,
    length,
    mean_scale,
    transformed,
    unit,
)
from ..particles.integrator import GRAVITY
from ..retarget import reference_pose
from ..rig.skeleton import Motion
from . import ragdoll_release
from .joint_ranges import SEGMENTS, TORSO, BodySegment
from .model import Anchor, Assembly, Joint, RigidBody, SurfaceMaterial
from .props import Launch, rigid

ROLLING_RESISTANCE = 0.08
"""The coefficient is high because flesh flattens where it lies, and so hardly rolls."""
EXTREMITY_FRICTION = 0.25
"""The fraction of the friction that hands and feet have. With all, they would prop the body up."""
MIN_ELBOW_BEND = np.sin(np.radians(20))
"""The sine of the rest bend above which an elbow flexes in the direction that it is modelled."""


@dataclass(frozen=True)
class RagdollSettings:
    """A ragdoll's total mass, its joint stiffness from 0 to 1, its material and its capsules."""

    mass: float
    stiffness: float
    material: SurfaceMaterial
    bones: Sequence[int]
    """The bone that carries each capsule."""
    capsules: Floats
    """(capsules, 2, 4): the position and radius of each end, in armature space at rest."""


def _segment(role: str) -> BodySegment:
    return SEGMENTS[role.partition(".")[0]]


class Ragdoll:
    """One rigid body for each segment that the rig has. `assembly` is what to simulate."""

    def __init__(
        self, motion: Motion, roles: Roles, root: int, settings: RagdollSettings, launch: Launch
    ) -> None:
        """`root` is the bone that moves the hips. The motion's world space is in metres."""
        self._motion, self._roles, self._root = motion, roles, root
        self._skeleton, self._settings, self._launch = motion.skeleton, settings, launch
        self._frame = min(launch.release, len(motion.world) - 1)
        self._upright = reference_pose.at_rest(self._skeleton, roles).space[:3, :3]
        chest = roles.get("chest", roles.get("upper_chest"))
        found = {**roles, "chest": chest, "head": roles.get("neck", roles.get("head"))}
        self._bones: dict[str, int] = {}
        self._parents: dict[str, str] = {}
        for name in SEGMENTS:
            for role in [name] if name in TORSO else [f"{name}.{side}" for side in SIDES]:
                if (bone := found.get(role)) is not None and bone not in self._bones.values():
                    self._parents[role], self._bones[role] = self._parent_of(role), bone
        self._bodies = {role: self._body(role) for role in self._bones}
        limbs = {role: self._limb(role) for role in self._bones}
        ragdoll_release.add_collapse(limbs, 1 - settings.stiffness, launch.fps)
        joints = [self._joint(role) for role in self._bones if role != "hips"]
        self.assembly = Assembly([*self._bodies.values()], joints)

    def _parent_of(self, role: str) -> str:
        """The role of the nearest parent segment that the rig has, or "" for the hips."""
        name = _segment(role).parent
        parent = name if name in ("", *TORSO) else f"{name}.{role[-1]}"
        return parent if parent in ("", *self._bones) else self._parent_of(parent)

    @cached_property
    def _body_roles(self) -> list[str]:
        """For each bone, the role of the body that it moves with."""
        roles, found = {bone: role for role, bone in self._bones.items()}, ["hips"]
        for bone, parent in enumerate(self._skeleton.parents):
            found.append(roles.get(bone, found[parent + 1]))
        return found[1:]

    def part_of(self, bone: int) -> RigidBody:
        """The rigid body that a bone moves with."""
        return self._bodies[self._body_roles[bone]]

    def _from_rest(self, bone: int) -> Floats:
        """(frames, 4, 4), from armature space at rest to the world."""
        return self._motion.to_world([bone])[:, 0] @ inverted(self._skeleton.rest[bone])

    def _span(self, role: str) -> Floats:
        """The vector from a segment's joint to its far end, in armature space at rest."""
        skeleton, bone = self._skeleton, self._bones[role]
        forward, up = -self._upright[1], self._upright[2]
        below = [each for each, above in self._parents.items() if above == role]
        if role in TORSO:
            tops = skeleton.heads[[self._bones[each] for each in below if each in TORSO]]
            rise = dot(up, tops[0] - skeleton.heads[bone]) if len(tops) else 0.12 * skeleton.size
            return up * max(float(rise), 1e-3 * skeleton.size)
        if below:
            return skeleton.heads[self._bones[below[0]]] - skeleton.heads[bone]
        if role.startswith("foot"):
            return forward * 0.08 * skeleton.size
        if role.startswith("hand"):
            return unit(self._span(self._parents[role])) * 0.06 * skeleton.size
        return skeleton.tips[bone] - skeleton.heads[bone]

    def _capsules(self, role: str) -> Floats:
        """A segment's capsules (capsules, 2, 4), or a default one, in world space on release."""
        settings, skeleton, bone = self._settings, self._skeleton, self._bones[role]
        carried = [
            (carrier, capsule)
            for carrier, capsule in zip(settings.bones, settings.capsules, strict=True)
            if self._body_roles[carrier] == role
        ]
        if not carried:
            ends = skeleton.heads[bone] + np.outer((0.15, 0.85), self._span(role))
            carried = [(bone, np.column_stack([ends, [_segment(role).radius * skeleton.size] * 2]))]
        capsules = []
        for carrier, capsule in carried:
            matrix = self._from_rest(carrier)[self._frame]
            radii = capsule[:, 3] * mean_scale(matrix)
            capsules.append(np.column_stack([transformed(matrix, capsule[:, :3]), radii]))
        return np.array(capsules)

    def _body(self, role: str) -> RigidBody:
        capsules, path = self._capsules(role), rigid(self._from_rest(self._bones[role]))
        ends, radii = capsules[..., :3], capsules[..., 3:] + 1e-4
        centre = (ends * radii**2).sum((0, 1)) / (radii**2).sum()
        offset = np.eye(4)
        offset[:3, 3] = transformed(inverted(path[self._frame]), centre)
        path = path @ offset
        capsules[..., :3] = transformed(inverted(path[self._frame]), ends)
        # The inertia is the same on every axis: a thin limb would otherwise spin about its length.
        spread = np.full(3, (length(capsules[..., :3]) + radii[..., 0]).max() / 2.4)
        total = sum(_segment(each).mass_fraction for each in self._bones)
        mass = self._settings.mass * _segment(role).mass_fraction / total
        hips = self._motion.to_world([self._bones["hips"]])[self._frame, 0, :3, 3]
        # These overlap, and their joints' limits keep them apart.
        is_core = role in TORSO or role.startswith("thigh")
        launch = self._launch
        velocities = np.array(
            [
                launch.velocity + cross(launch.angular_velocity, centre - hips),
                launch.angular_velocity,
            ]
        )
        material = self._settings.material._replace(rolling=ROLLING_RESISTANCE)
        if role.startswith(("hand", "foot")):
            material = material._replace(
                friction=EXTREMITY_FRICTION * material.friction,
                rolling=EXTREMITY_FRICTION * ROLLING_RESISTANCE,
            )
        return RigidBody(
            path,
            launch.release,
            mass,
            spread,
            material,
            capsules,
            launch=velocities,
            group=self,
            is_core=is_core,
            sleep_distance=0.012,
        )

    def _limb(self, role: str) -> ragdoll_release.ReleasedLimb:
        bone = self._bones[role]
        matrix = self._from_rest(bone)[self._frame]
        joint = transformed(matrix, self._skeleton.heads[bone])
        return ragdoll_release.ReleasedLimb(
            self._bodies[role], joint, unit(self._upright @ matrix[:3, :3].T)
        )

    def _joint_axes(self, role: str) -> tuple[Floats, Floats]:
        """A joint's rest axes, on its body and on the parent: Y along it, Z the way it flexes."""
        segment, along = _segment(role), unit(self._span(role))
        left, back, up = self._upright
        flexed = up if role.startswith("foot") else -back
        if segment.middle:
            outward, forward, upward = segment.middle
            middle = left * outward * SIDES[role[-1]] - back * forward + up * upward
            child = _axes(along, flexed)
            return child, rotations.between(along, middle) @ child
        above = along if segment.twist else unit(self._span(self._parents[role]))
        if role.startswith("forearm") and length(across(along, above)) > MIN_ELBOW_BEND:
            flexed = along
        if not segment.twist and hinges.limit_of(self._skeleton, bone := self._bones[role]):
            top = self._bones[self._parents[role]]
            end = self._skeleton.heads[bone] + self._span(role)
            axis = hinges.rest_axis(self._skeleton, top, bone, end)
            flexed = cross(axis, above) * np.sign(sum(segment.flex))
        parent = _axes(above, flexed)
        child = rotations.between(above, along) @ parent
        return child, parent @ rotations.about(X, np.radians(np.mean(segment.flex)))

    def _joint(self, role: str) -> Joint:
        segment, frame = _segment(role), self._frame
        pair = role, self._parents[role]
        child, parent = rigid_bodies = [self._bodies[each] for each in pair]
        pivot = self._motion.to_world([self._bones[role]])[frame, 0, :3, 3]
        anchors = [Anchor(body, transformed(inverted(body.start), pivot)) for body in rigid_bodies]
        # A body's local axes are the armature's at rest, reversed if the rig is mirrored.
        axes, middle = self._joint_axes(role)
        if not segment.twist:
            # A hinge keeps whatever sideways bend and twist the animation has given it.
            hinge = (child.start[:3, :3] @ axes).T @ parent.start[:3, :3] @ middle[:, 0]
            axes = axes @ rotations.between(X, hinge)
        degrees = np.array([np.ptp(segment.flex) / 2, segment.twist, segment.sideways])
        limits = 2 * np.sin(np.radians(degrees) / 2)
        torque = child.mass * GRAVITY * child.radius * (0.02 + 2 * self._settings.stiffness**2)
        return Joint(
            (anchors[0], anchors[1]), (axes, middle), -limits, limits, 0.4 * torque, torque
        )

    @cached_property
    def _pose_parents(self) -> dict[int, int]:
        """For each bone that the ragdoll poses, parents first: the bone that it follows, or -1."""
        skeleton = self._skeleton
        line = skeleton.subtree(self._root)
        simulated = set(skeleton.carrying(self._roles.values())) & set(line) | set(
            self._roles.values()
        )
        above = {
            bone: next((each for each in skeleton.ancestors(bone) if each in simulated), -1)
            for bone in sorted(simulated)
        }
        for role, bone in self._bones.items():
            if role != "hips" and self._bones[self._parents[role]] not in skeleton.ancestors(bone):
                above[bone] = self._bones[self._parents[role]]  # Such as a foot under the root.
        ordered = [bone for bone in above if above[bone] < 0]
        for bone in ordered:
            ordered += [each for each in above if above[each] == bone]
        return {bone: above[bone] for bone in ordered}

    def pose(
        self, motion: Motion, poses: Mapping[RigidBody, Floats], blend: Floats
    ) -> dict[int, Floats]:
        """Each posed bone's matrices (frames, 4, 4) in armature space, from the bodies' `poses`.

        `blend` (frames,) goes from 0 for `motion` to 1 for the simulation. Only the root
        translates; the other bones rotate on their parents, so that none changes its length.
        """
        start = self._motion.at(np.array([self._frame]))
        to_rig, animated = inverted(motion.world), motion.pose.astype(float)
        simulated: dict[int, Floats] = {}
        posed: dict[int, Floats] = {}
        for bone, above in self._pose_parents.items():
            body = self.part_of(bone)
            released = inverted(body.start) @ start.to_world([bone])[0, 0]
            matrix = to_rig @ poses[body] @ released
            sizes = length(start.pose[0, bone, :3, :3].T)
            matrix[:, :3, :3] = rotations.orthonormal(matrix) * sizes
            simulated[bone], original = matrix, animated[:, bone]
            if above >= 0:
                matrix = inverted(simulated[above]) @ matrix
                original = inverted(animated[:, above]) @ original
                matrix[:, :3, 3] = (inverted(start.pose[0, above]) @ start.pose[0, bone])[:3, 3]
            blended = _blend_matrices(original, matrix, blend)
            posed[bone] = blended if above < 0 else posed[above] @ blended
        # Lift a partly blended pose, whose legs would otherwise swing through the ground.
        # Fingers lie flatter than any other joint, and would let a foot sink as low.
        joints = [bone for role, bone in self._roles.items() if not role.startswith(DIGITS)]
        before, after, now = (
            np.min([dot(motion.world[:, 2], each[bone][..., 3]) for bone in joints], 0)
            for each in (animated.swapaxes(0, 1), simulated, posed)
        )
        sunk = np.maximum(before + (after - before) * blend - now, 0) * (blend % 1 > 0)
        for blended in posed.values():
            blended[:, :3, 3] += to_rig[:, :3, 2] * sunk[:, None]
        return posed


def _axes(along: Floats, flexed: Floats) -> Floats:
    """A rotation whose Y axis is `along`, and whose Z axis is as near as possible to `flexed`."""
    z = unit(across(flexed + 1e-3 * Z + 1e-4 * X, along))
    return np.column_stack([cross(along, z), along, z])


def _blend_matrices(start: Floats, end: Floats, amount: Floats) -> Floats:
    """Interpolate matrices (frames, 4, 4) by `amount` (frames,), rotating by the shortest arc."""
    blended = np.where(amount[:, None, None] < 1, start, end)
    if (is_partial := (amount > 0) & (amount < 1)).any():
        start, end, amount = start[is_partial], end[is_partial], amount[is_partial]
        first = rotations.orthonormal(start)
        rotation = rotations.partly(rotations.orthonormal(end) @ rotations.inverse(first), amount)
        between = start + (end - start) * amount[:, None, None]
        between[:, :3, :3] = rotation @ start[:, :3, :3]
        blended[is_partial] = between
    return blended
