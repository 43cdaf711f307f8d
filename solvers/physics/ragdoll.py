"""A humanoid as jointed parts, and their motion as its pose."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..humanoid import reference_pose
from ..humanoid.mapping import SIDES, Roles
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
from ..rig.skeleton import Motion
from . import ragdoll_release
from .joint_ranges import MEMBERS, TRUNK, BodySegment
from .model import Anchor, Assembly, Joint, RigidBody, SurfaceMaterial
from .props import Launch, rigid

SOFT = 0.08
"""Flesh flattens where it lies, and so hardly rolls."""
GRIP = 0.25
"""The part of the body's friction that hands and feet have. With all, they would prop it up."""
BENT = np.sin(np.radians(20))
"""An elbow that is modelled with more of a bend than this says which way it goes."""


@dataclass(frozen=True)
class RagdollSettings:
    mass: float
    stiffness: float
    material: SurfaceMaterial
    bones: Sequence[int]
    """The bone that carries each capsule."""
    capsules: Floats
    """(capsules, 2, 4) in armature space at rest: each end, and the radius there."""


def _member(role: str) -> BodySegment:
    return MEMBERS[role.partition(".")[0]]


class Ragdoll:
    def __init__(
        self, motion: Motion, roles: Roles, mover: int, flesh: RagdollSettings, launch: Launch
    ) -> None:
        """`mover` is the bone that moves the hips. The motion's world is in metres."""
        self._motion, self._roles, self._mover = motion, roles, mover
        self._skeleton, self._flesh, self._launch = motion.skeleton, flesh, launch
        self._frame = min(launch.release, len(motion.world) - 1)
        self._upright = reference_pose.at_rest(self._skeleton, roles).space[:3, :3]
        chest = roles.get("chest", roles.get("upper_chest"))
        found = {**roles, "chest": chest, "head": roles.get("neck", roles.get("head"))}
        self._bones: dict[str, int] = {}
        self._parents: dict[str, str] = {}
        for name in MEMBERS:
            for role in [name] if name in TRUNK else [f"{name}.{side}" for side in SIDES]:
                if (bone := found.get(role)) is not None and bone not in self._bones.values():
                    self._parents[role], self._bones[role] = self._parent_of(role), bone
        self._parts = {role: self._part(role) for role in self._bones}
        limbs = {role: self._limb(role) for role in self._bones}
        ragdoll_release.begin(limbs, 1 - flesh.stiffness, launch.fps)
        joints = [self._joint(role) for role in self._bones if role != "hips"]
        self.assembly = Assembly([*self._parts.values()], joints)

    def _parent_of(self, role: str) -> str:
        """The nearest part above that the rig has; nothing for the hips."""
        name = _member(role).parent
        parent = name if name in ("", *TRUNK) else f"{name}.{role[-1]}"
        return parent if parent in ("", *self._bones) else self._parent_of(parent)

    @cached_property
    def _carriers(self) -> list[str]:
        """For each bone, the role of the part that carries it."""
        roles, found = {bone: role for role, bone in self._bones.items()}, ["hips"]
        for bone, parent in enumerate(self._skeleton.parents):
            found.append(roles.get(bone, found[parent + 1]))
        return found[1:]

    def part_of(self, bone: int) -> RigidBody:
        return self._parts[self._carriers[bone]]

    def _from_rest(self, bone: int) -> Floats:
        """(frames, 4, 4), from armature space at rest to the world."""
        return self._motion.to_world([bone])[:, 0] @ inverted(self._skeleton.rest[bone])

    def _span(self, role: str) -> Floats:
        """From its joint to where it ends, at rest."""
        skeleton, bone = self._skeleton, self._bones[role]
        forward, up = -self._upright[1], self._upright[2]
        below = [each for each, above in self._parents.items() if above == role]
        if role in TRUNK:
            tops = skeleton.heads[[self._bones[each] for each in below if each in TRUNK]]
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
        """In the world, on release."""
        flesh, skeleton, bone = self._flesh, self._skeleton, self._bones[role]
        own = [
            (carrier, capsule)
            for carrier, capsule in zip(flesh.bones, flesh.capsules, strict=True)
            if self._carriers[carrier] == role
        ]
        if not own:
            ends = skeleton.heads[bone] + np.outer((0.15, 0.85), self._span(role))
            own = [(bone, np.column_stack([ends, [_member(role).girth * skeleton.size] * 2]))]
        placed = []
        for carrier, capsule in own:
            matrix = self._from_rest(carrier)[self._frame]
            placed.append(
                np.column_stack(
                    [transformed(matrix, capsule[:, :3]), capsule[:, 3] * mean_scale(matrix)]
                )
            )
        return np.array(placed)

    def _part(self, role: str) -> RigidBody:
        capsules, path = self._capsules(role), rigid(self._from_rest(self._bones[role]))
        ends, radii = capsules[..., :3], capsules[..., 3:] + 1e-4
        centre = (ends * radii**2).sum((0, 1)) / (radii**2).sum()
        offset = np.eye(4)
        offset[:3, 3] = transformed(inverted(path[self._frame]), centre)
        path = path @ offset
        capsules[..., :3] = transformed(inverted(path[self._frame]), ends)
        # The same inertia every way: a thin limb would otherwise spin about its length.
        spread = np.full(3, (length(capsules[..., :3]) + radii[..., 0]).max() / 2.4)
        mass = (
            self._flesh.mass
            * _member(role).share
            / sum(_member(each).share for each in self._bones)
        )
        hips = self._motion.to_world([self._bones["hips"]])[self._frame, 0, :3, 3]
        # These overlap, and their joints' limits keep them apart.
        is_core = role in TRUNK or role.startswith("thigh")
        launch = self._launch
        thrown = np.array([launch.velocity + cross(launch.spin, centre - hips), launch.spin])
        material = self._flesh.material._replace(rolling=SOFT)
        if role.startswith(("hand", "foot")):
            material = material._replace(friction=GRIP * material.friction, rolling=GRIP * SOFT)
        return RigidBody(
            path,
            launch.release,
            mass,
            spread,
            material,
            capsules,
            launch=thrown,
            figure=self,
            is_core=is_core,
            still=0.012,
        )

    def _limb(self, role: str) -> ragdoll_release.ReleasedLimb:
        bone = self._bones[role]
        matrix = self._from_rest(bone)[self._frame]
        joint = transformed(matrix, self._skeleton.heads[bone])
        return ragdoll_release.ReleasedLimb(
            self._parts[role], joint, unit(self._upright @ matrix[:3, :3].T)
        )

    def _frames(self, role: str) -> tuple[Floats, Floats]:
        """The joint's axes at rest, on the part and on its parent: Y along, and Z as it flexes."""
        member, along = _member(role), unit(self._span(role))
        left, back, up = self._upright
        flexed = up if role.startswith("foot") else -back
        if member.middle:
            outward, forward, upward = member.middle
            middle = left * outward * SIDES[role[-1]] - back * forward + up * upward
            own = _axes(along, flexed)
            return own, rotations.between(along, middle) @ own
        above = along if member.twist else unit(self._span(self._parents[role]))
        if role.startswith("forearm") and length(across(along, above)) > BENT:
            flexed = along
        if not member.twist and hinges.limit_of(self._skeleton, bone := self._bones[role]):
            top, end = (
                self._bones[self._parents[role]],
                self._skeleton.heads[bone] + self._span(role),
            )
            axis = hinges.rest_axis(self._skeleton, top, bone, end)
            flexed = cross(axis, above) * np.sign(sum(member.flex))
        parent = _axes(above, flexed)
        own = rotations.between(above, along) @ parent
        return own, parent @ rotations.about(X, np.radians(np.mean(member.flex)))

    def _joint(self, role: str) -> Joint:
        member, frame = _member(role), self._frame
        pair = role, self._parents[role]
        child, parent = parts = [self._parts[each] for each in pair]
        pivot = self._motion.to_world([self._bones[role]])[frame, 0, :3, 3]
        spots = [Anchor(part, transformed(inverted(part.start), pivot)) for part in parts]
        # A part's own axes are the armature's at rest. A mirrored rig's point the other way.
        own, middle = self._frames(role)
        if not member.twist:
            # A hinge keeps whatever sideways bend and twist the animation has given it.
            hinge = (child.start[:3, :3] @ own).T @ parent.start[:3, :3] @ middle[:, 0]
            own = own @ rotations.between(X, hinge)
        degrees = np.array([np.ptp(member.flex) / 2, member.twist, member.sideways])
        reach = 2 * np.sin(np.radians(degrees) / 2)
        torque = child.mass * GRAVITY * child.radius * (0.02 + 2 * self._flesh.stiffness**2)
        return Joint((spots[0], spots[1]), (own, middle), -reach, reach, 0.4 * torque, torque)

    @cached_property
    def _above(self) -> dict[int, int]:
        """For each bone that is posed, parents first, the one that it hangs from, or -1."""
        skeleton = self._skeleton
        line = skeleton.subtree(self._mover)
        limp = set(skeleton.carrying(self._roles.values())) & set(line) | set(self._roles.values())
        above = {
            bone: next((each for each in skeleton.ancestors(bone) if each in limp), -1)
            for bone in sorted(limp)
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
        """The bones in armature space, (frames, 4, 4). A `blend` of 0 is the `motion`.

        Only the root moves, and the rest turn on their parents, so no bone changes its length.
        """
        start = self._motion.at(np.array([self._frame]))
        to_rig, animated = inverted(motion.world), motion.pose.astype(float)
        limp: dict[int, Floats] = {}
        posed: dict[int, Floats] = {}
        for bone, above in self._above.items():
            part = self.part_of(bone)
            released = inverted(part.start) @ start.to_world([bone])[0, 0]
            own = to_rig @ poses[part] @ released
            sizes = length(start.pose[0, bone, :3, :3].T)
            own[:, :3, :3] = rotations.orthonormal(own) * sizes
            limp[bone], was = own, animated[:, bone]
            if above >= 0:
                own, was = inverted(limp[above]) @ own, inverted(animated[:, above]) @ was
                own[:, :3, 3] = (inverted(start.pose[0, above]) @ start.pose[0, bone])[:3, 3]
            mixed = _mixed(was, own, blend)
            posed[bone] = mixed if above < 0 else posed[above] @ mixed
        # Half way to standing, the legs would swing through the ground.
        joints = [*self._roles.values()]
        before, after, now = (
            np.min([dot(motion.world[:, 2], each[bone][..., 3]) for bone in joints], 0)
            for each in (animated.swapaxes(0, 1), limp, posed)
        )
        sunk = np.maximum(before + (after - before) * blend - now, 0) * (blend % 1 > 0)
        for mixed in posed.values():
            mixed[:, :3, 3] += to_rig[:, :3, 2] * sunk[:, None]
        return posed


def _axes(along: Floats, flexed: Floats) -> Floats:
    z = unit(across(flexed + 1e-3 * Z + 1e-4 * X, along))
    return np.column_stack([cross(along, z), along, z])


def _mixed(start: Floats, end: Floats, amount: Floats) -> Floats:
    mixed = np.where(amount[:, None, None] < 1, start, end)
    if (part := (amount > 0) & (amount < 1)).any():
        start, end, amount = start[part], end[part], amount[part]
        first = rotations.orthonormal(start)
        turn = rotations.partly(rotations.orthonormal(end) @ rotations.inverse(first), amount)
        between = start + (end - start) * amount[:, None, None]
        between[:, :3, :3] = turn @ start[:, :3, :3]
        mixed[part] = between
    return mixed
