"""From a new pose of the body to the own transforms of the rig's controls, on all frames at once.

Everything is a *shift*: the armature-space matrix from a bone's old pose to its new one. A control
takes the shift of the bone that it poses. Its parent's is found by acting the constraints before
and after, so whatever they do beyond this model is kept as it was.
"""

from collections.abc import Callable, Mapping, Set
from typing import NamedTuple

import numpy as np

from ..math import rotations
from ..math.arrays import Floats, inverted, length, transformed
from ..rig.forward_kinematics import ForwardKinematics
from ..rig.skeleton import Motion
from . import additions, bending, negative_scale, spaces
from .constraint_eval import constrained
from .constraint_graph import ADDITIONS, BoneConstraint, ConstraintGraph, Effect, IKConstraintChain
from .deform_skeleton import DeformSkeleton
from .spaces import about_point

STILL = np.eye(4)
"""The shift of a bone that stays. Bones that move as one share an array, and need no work."""
NOISE = 2e-5
"""A change that single precision may explain: in radians, or as a part of the rig's size."""


class ControlTransform(NamedTuple):
    """A control's own transform. None for a part that needs no keys."""

    bone: int
    rotation: Floats | None
    location: Floats | None


def shifts(body: Motion, pose: Mapping[int, Floats]) -> list[Floats]:
    """The shift of each bone of the body. Those without a new pose follow their parents."""
    skeleton, given = body.skeleton, list(pose)
    found: list[Floats] = [STILL] * len(skeleton.names)
    undone = inverted(body.pose[:, given].astype(float)).swapaxes(0, 1)
    for bone, undo in zip(given, undone, strict=True):
        found[bone] = pose[bone] @ undo
    for bone, parent in enumerate(skeleton.parents.tolist()):
        if bone in pose or parent < 0 or found[parent] is STILL:
            continue
        found[bone] = found[parent]
        if not skeleton.inherits_rotation[bone] or skeleton.inherits_scale[bone] != "FULL":
            reposing = ForwardKinematics(body)
            reposing.pose[parent] = found[parent] @ body.pose[:, parent]
            reposing.follow(bone)
            found[bone] = reposing.pose[bone] @ inverted(body.pose[:, bone].astype(float))
    return found


class BackSolver:
    def __init__(
        self,
        mechanism: ConstraintGraph,
        anatomy: DeformSkeleton,
        whole: Motion,
        body_shifts: list[Floats],
        given: Set[int],
    ) -> None:
        """The controls of the `given` bones of the body always get a rotation."""
        self._mechanism, self._rig, self._whole = mechanism, mechanism.skeleton, whole
        self._given, self._doubles = given, anatomy.doubles
        left = additions.left_alone(mechanism, anatomy.skeleton, anatomy.owners, given)
        self._owners = {bone: owner for bone, owner in anatomy.owners.items() if owner not in left}
        self._shifts = {-1: STILL} | {
            bone: body_shifts[owner] for bone, owner in self._owners.items()
        }
        self._placed = {bone: self._shifts[bone] for bone in self._owners if mechanism.free[bone]}
        self._body, self._members = anatomy.skeleton, anatomy.members
        self._is_mirrored = bool(negative_scale.is_mirrored(whole.world).any())
        self._sliders: set[int] = set()
        """Controls whose rotation does not matter."""
        self._solved: set[int] = set()
        """Bones of IK chains that are keyed as they are to end up, leaving Blender no choice."""
        self._joined: set[int] = set()
        """Bones that stay on their joints in such a chain, and so get no location."""
        owned = set(self._owners)
        for chain in (*mechanism.chains, *mechanism.idle_chains):
            if owned.issuperset(chain.bones):
                self._steer(chain)
        # MMD hangs the toes' target from the leg's, whose rotation then matters after all.
        self._sliders -= {each for bone in self._placed for each in self._rig.ancestors(bone)}
        for control in list(self._placed) if self._is_mirrored else ():
            self._unmirror(control)

    def settings(self) -> list[ControlTransform]:
        """What the controls change to."""
        given = self._given
        bones = [
            bone
            for bone, shift in self._placed.items()
            if self._owners[bone] in given
            or bone in self._solved
            or shift is not self._shift(self._carrier(bone))
            or (bone in self._mechanism.adding and not self._adds_the_same(bone))
        ]
        if not bones:
            return []
        rotation, location = self._own(bones)
        basis, scale = self._whole.basis[:, bones], self._whole.scale[:, bones]
        turns = np.abs(rotation - basis[..., :3, :3] / scale[:, :, None]).max((0, 2, 3)) > NOISE
        moves = np.abs(location - basis[..., :3, 3]).max((0, 2)) > NOISE * self._rig.size
        moves &= ~self._mechanism.connected[bones] & ~np.isin(bones, list(self._joined))
        return [
            ControlTransform(
                bone,
                rotation[:, number]
                if (turns[number] or self._owners[bone] in given) and bone not in self._sliders
                else None,
                location[:, number] if moves[number] else None,
            )
            for number, bone in enumerate(bones)
        ]

    def _old(self, bone: int) -> Floats:
        if bone < 0:
            return np.broadcast_to(STILL, self._whole.world.shape)
        return self._whole.pose[:, bone].astype(float)

    def _new(self, bone: int) -> Floats:
        return self._shift(bone) @ self._old(bone)

    def _carrier(self, bone: int) -> int:
        adopters = self._mechanism.having(Effect.ADOPT, bone)
        return adopters[-1].target if adopters else int(self._rig.parents[bone])

    def _steer(self, chain: IKConstraintChain) -> None:
        """Move the target with the chain's end, and turn what sets its plane with that plane.

        Where the chain is the body's own bones, as on an MMD model, those are keyed too. The pose
        is then the same whether the IK is on or off.
        """
        bones, mechanism = list(chain.bones), self._mechanism
        wanted = [self._shifts[bone] for bone in bones]
        bends, swing = any(shift is not wanted[0] for shift in wanted), wanted[0]
        is_idle, is_limited = chain in mechanism.idle_chains, bool(bending.limit(self._rig, bones))
        is_solved = (
            (chain.pole is None or chain.switches)
            and all(bone in self._members and not mechanism.links[bone] for bone in bones)
            and (bends or self._owners[bones[-1]] in self._given)
        )
        if bends:
            # Without IK, a limb can also bend the little that a hinge leaves to the side.
            swing, *halves = bending.of_chain(self._rig, bones, self._old, self._shift, is_idle)
            if is_limited or not (is_solved or is_idle):
                half = bending.middle(self._rig, bones)
                for place, bone in enumerate(bones):
                    self._reshift(bone, halves[place >= half])
        for guide, shift in ((chain.target, wanted[-1]), (chain.pole, swing)):
            above = mechanism.carriers(guide) if guide is not None and guide >= 0 else []
            handles = [bone for bone in above if mechanism.handles[bone]]
            posed = [self._owners[bone] for bone in handles if bone in self._owners]
            if handles and not any(owner > self._owners[bones[-1]] for owner in posed):
                self._placed[handles[0]] = self._shifts[handles[0]] = shift
                self._owners[handles[0]] = self._owners[bones[-1]]
                self._sliders.add(handles[0])
        if (bends or is_solved) and chain.target >= 0:
            self._take_up_slack(chain, wanted[-1] if is_solved else None)
        if is_idle:
            return
        if is_solved:
            self._placed |= {bone: self._shifts[bone] for bone in bones}
            self._solved.update(bones)
            if is_limited:
                self._joined.update([*bones[1:], *self._rig.children[bones[-1]]])
        elif chain.pole is None and bones[0] != chain.owner:
            self._placed[bones[0]] = swing  # Blender starts from this bone's own pose.

    def _reshift(self, bone: int, shift: Floats) -> None:
        """Give a bone of a chain another shift, along with the bones that only follow it."""
        old, owner = self._shifts[bone], self._owners[bone]
        below = set(self._body.subtree(owner)) - self._given if bone in self._members else set()
        for each in (bone, *(each for each in self._placed if self._owners[each] in below)):
            if self._shifts[each] is old:
                self._shifts[each] = shift
                self._placed |= {each: shift} if each in self._placed else {}

    def _unmirror(self, control: int) -> None:
        """Turn a control so that the bone which copies it in the world gets the control's shift."""
        mechanism, shift = self._mechanism, self._placed[control]
        for bone in mechanism.carriers(int(self._members[self._owners[control]])):
            for link in mechanism.links[bone]:
                if link.order and link.is_total and link.target >= 0 and shift is not STILL:
                    if control not in mechanism.carriers(link.target):
                        continue
                    wanted = rotations.orthonormal(shift @ self._old(bone))
                    axes = negative_scale.copied(self._whole.world, wanted, link.order)
                    target = rotations.orthonormal(shift @ self._old(link.target))
                    turn = axes @ rotations.inverse(target)
                    head = transformed(shift, self._old(bone)[:, :3, 3])
                    shift = about_point(turn, head, head) @ shift
                    self._placed[control] = self._shifts[control] = shift
                    return

    def _take_up_slack(self, chain: IKConstraintChain, solved: Floats | None) -> None:
        """A target that was out of reach must come to the chain's end before the chain can bend.

        It always does for a chain that is keyed as solved. `solved` is then its last bone's shift.
        """
        first, last = chain.bones[0], chain.bones[-1]
        tail = self._rig.local(last, self._rig.tails[last])
        old, new = (transformed(pose(last), tail) for pose in (self._old, self._new))
        was = length(old - self._old(first)[:, :3, 3])
        folds = length(new - self._new(first)[:, :3, 3]) < was * (1 - NOISE)
        folds &= length(old - self._old(chain.target)[:, :3, 3]) > 5 * NOISE * was
        if solved is not None:
            new, folds = transformed(solved, old), np.ones_like(folds)
        handles = [bone for bone in self._mechanism.carriers(chain.target) if bone in self._placed]
        if folds.any() and handles and (handles[0] not in self._members or solved is not None):
            shift = np.broadcast_to(self._placed[handles[0]], self._whole.world.shape).copy()
            target = transformed(shift, self._old(chain.target)[:, :3, 3])
            shift[:, :3, 3] += (new - target) * folds[:, None]
            self._placed[handles[0]] = self._shifts[handles[0]] = shift

    def _shift(self, bone: int) -> Floats:
        """How the rig's constraints will move a bone."""
        if bone in self._shifts:
            return self._shifts[bone]
        self._shifts[bone] = STILL  # Ends a cycle of constraints.
        shift = self._shift(self._doubles.get(bone, self._carrier(bone)))
        links = [
            link
            for link in self._mechanism.links[bone]
            if link.target >= 0 and link.effect not in ADDITIONS
        ]
        as_one = all(
            link.effect is Effect.OTHER
            or (link.effect is Effect.OWN_TURN and link.target not in self._placed)
            or (link.effect is not Effect.OWN_TURN and self._shift(link.target) is shift)
            for link in links
        )
        if self._is_mirrored and shift is not STILL and any(link.order for link in links):
            as_one = False
        last = links[-1] if links else None
        if last and last.effect is Effect.COPY and last.influence > 0.999:
            shift = self._shift(last.target)
        elif not as_one or not (self._rig.inherits_rotation[bone] or shift is STILL):
            before = self._acted(bone, links, self._old, self._whole.rotation)
            after = self._acted(bone, links, self._new, self._new_rotation)
            shift = after @ inverted(before)
        elif bone not in self._doubles and not self._adds_the_same(bone):
            before, after = (
                additions.posed(self._mechanism, self._whole, bone, pose)
                for pose in (self._old, self._new)
            )
            shift = after @ inverted(before)
        self._shifts[bone] = shift
        return shift

    def _adds_the_same(self, bone: int) -> bool:
        """Whether the bones that it takes a share from keep their own transforms."""
        return all(
            self._shift(link.target) is self._shift(int(self._rig.parents[link.target]))
            for link in self._mechanism.links[bone]
            if link.effect in ADDITIONS
        )

    def _new_rotation(self, bone: int) -> Floats:
        return self._own([bone])[0][:, 0] if bone in self._placed else self._whole.rotation(bone)

    def _acted(
        self,
        bone: int,
        links: list[BoneConstraint],
        pose: Callable[[int], Floats],
        own: Callable[[int], Floats],
    ) -> Floats:
        """The bone's place and axes under its constraints."""
        carrier = self._carrier(bone)
        if carrier == self._rig.parents[bone]:
            acted = spaces.posed(self._mechanism, self._whole, [bone], pose(carrier)[:, None])[:, 0]
        else:
            acted = pose(carrier) @ inverted(self._old(carrier)) @ self._old(bone)
        mirrored_world = self._whole.world if self._is_mirrored else None
        return constrained(self._rig, links, acted, pose, own, mirrored_world)

    def _own(self, bones: list[int]) -> tuple[Floats, Floats]:
        """The rotations and locations that give the controls their places."""
        above = self._rig.parents[bones].tolist()
        old = self._whole.pose[:, bones].astype(float)
        wanted = spaces.posed(
            self._mechanism, self._whole, bones, np.stack([self._old(bone) for bone in above], 1)
        )
        for number, bone in enumerate(bones):
            shift = self._placed[bone]
            if bone in self._solved or bone in self._mechanism.adding:
                wanted[:, number] = old[:, number]
            if (carrier := self._carrier(bone)) != above[number]:
                # An adopter acts on top of the bone's own transform, so the shift goes beneath it.
                beneath = wanted[:, number] @ inverted(old[:, number])
                shift = beneath @ inverted(self._shift(carrier)) @ shift @ inverted(beneath)
                shift = self._shift(above[number]) @ shift
            wanted[:, number] = shift @ wanted[:, number]
        axes, later, space = spaces.under(
            self._mechanism, bones, np.stack([self._new(bone) for bone in above], 1)
        )
        scale = self._whole.scale[:, bones] * later
        rotation = rotations.orthonormal(inverted(axes) @ wanted[..., :3, :3] / scale[:, :, None])
        location = transformed(inverted(space), wanted[..., :3, 3])
        for number, bone in enumerate(bones):
            if bone in self._mechanism.adding:
                rotation[:, number], offset = additions.added(
                    self._mechanism, bone, self._new, rotation[:, number], sign=-1
                )
                location[:, number] += offset
        return rotation, location
