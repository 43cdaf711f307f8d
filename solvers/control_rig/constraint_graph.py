"""A rig's constraints as plain data, and which bones drive which through them."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np

from ..math.arrays import Bools, Floats
from ..rig.skeleton import Skeleton


class Effect(Enum):
    """What a constraint does to its bone. Copies are in world or pose space unless named local."""

    COPY = auto()
    TURN = auto()
    MOVE = auto()
    OWN_TURN = auto()
    """Adds the target's local rotation."""
    AIM = auto()
    """Points an axis at the target: Damped Track, Track To, Locked Track or Stretch To."""
    ADOPT = auto()
    """The target acts as a parent: Child Of or Armature."""
    ADD_TURN = auto()
    """Adds a fraction of the target's local rotation. The bone's own keys still have an effect."""
    ADD_MOVE = auto()
    """The same for its location."""
    OTHER = auto()
    """An effect that is not modelled."""


ADDITIONS = (Effect.ADD_TURN, Effect.ADD_MOVE)


@dataclass(frozen=True)
class BoneConstraint:
    """A constraint, other than IK, that can move or rotate its bone."""

    name: str
    effect: Effect
    target: int
    """The target bone, or -1 for anything but a bone of the same rig."""
    influence: float
    is_animated: bool
    """Whether the influence is animated."""
    head_tail: float
    """The target point on the target bone, from its head (0) to its tail (1)."""
    axis: Floats
    """(3,): the bone's axis that a tracking constraint points at the target."""
    stretches: bool
    copy_order: str = ""
    """The Euler order of a world-space Copy Rotation, and empty for all other constraints."""
    gains: Floats = field(default_factory=lambda: np.ones(3))
    """(3,): the fraction of the target's rotation or location that an addition takes on each
    axis."""
    euler_orders: tuple[str, str] = ("XYZ", "XYZ")
    """The Euler orders in which an added rotation is read from the target and applied to the
    bone."""
    sums_angles: bool = False
    """Whether an added rotation is summed as Euler angles (mix mode Add), or applied after
    (After)."""

    @property
    def is_full(self) -> bool:
        """Whether the influence is always 1."""
        return self.influence > 0.999 and not self.is_animated


@dataclass(frozen=True)
class IKConstraintChain:
    """The chain of an IK or Spline IK constraint on the bone `owner`."""

    name: str
    bones: tuple[int, ...]
    """Parents first."""
    owner: int
    target: int
    pole: int | None
    """None without a pole. `target` and `pole` are -1 for anything but a bone of the same rig."""
    is_blended: bool
    """Whether the influence is animated or partial, so that the bones' own keys show too."""


@dataclass(frozen=True)
class ConstraintGraph:
    """A rig's skeleton, with the constraints and the settings that decide how its bones are
    posed."""

    skeleton: Skeleton
    constraints: tuple[tuple[BoneConstraint, ...], ...]
    """Each bone's constraints, in order of evaluation."""
    chains: tuple[IKConstraintChain, ...]
    idle_chains: tuple[IKConstraintChain, ...]
    """IK chains with no influence. Their targets are still posed, in case they are switched on."""
    locked: Bools
    """(bones,): whether both location and rotation are fully locked."""
    shaped: Bools
    connected: Bools
    local_location: Bools

    @cached_property
    def chain_of(self) -> dict[int, IKConstraintChain]:
        return {bone: chain for chain in self.chains for bone in chain.bones}

    def overrider(self, bone: int) -> str | None:
        """The name of a constraint that overrides the bone's keyed rotation, if there is one."""
        harmless = (Effect.MOVE, Effect.ADOPT, *ADDITIONS)
        found = [
            constraint.name
            for constraint in self.constraints[bone]
            if constraint.effect not in harmless
        ]
        return self.chain_of[bone].name if bone in self.chain_of else next(iter(found), None)

    @cached_property
    def is_keyable(self) -> Bools:
        """(bones,): whether a bone's own keys decide its rotation, with no constraint overriding
        them."""
        return np.array([self.overrider(bone) is None for bone in range(len(self.constraints))])

    @cached_property
    def is_control(self) -> Bools:
        """(bones,): whether a bone is meant for the animator. If any such bones have widgets, only
        those count."""
        usable = self.is_keyable & ~self.locked
        return usable & self.shaped if (usable & self.shaped).any() else usable

    @cached_property
    def additive_bones(self) -> set[int]:
        """The bones that add a fraction of another's local transform to their own."""
        constraints = enumerate(self.constraints)
        return {
            bone
            for bone, stack in constraints
            if any(constraint.effect in ADDITIONS for constraint in stack)
        }

    @cached_property
    def sole_addition(self) -> dict[int, BoneConstraint]:
        """For each bone whose rotation is constrained only by one full addition, that
        constraint."""
        rotating = {
            bone: self.with_effect(Effect.ADD_TURN, bone) for bone in sorted(self.additive_bones)
        }
        return {
            bone: constraints[0]
            for bone, constraints in rotating.items()
            if len(constraints) == 1 and constraints[0].is_full and self.is_keyable[bone]
        }

    def with_effect(self, effect: Effect, bone: int) -> list[BoneConstraint]:
        """The bone's constraints that have this effect."""
        return [constraint for constraint in self.constraints[bone] if constraint.effect is effect]

    @cached_property
    def effective_parents(self) -> list[list[int]]:
        """For each bone, the bones that it follows: its constraints' targets, and its parent unless
        a constraint fully replaces it."""
        return [self._effective_parents(bone) for bone in range(len(self.constraints))]

    def _effective_parents(self, bone: int) -> list[int]:
        followed = [Effect.COPY, Effect.TURN, Effect.ADOPT]
        if self.with_effect(Effect.AIM, bone):  # Its rotation does not come from its parent.
            followed.append(Effect.MOVE)
        found = []
        for constraint in reversed(self.constraints[bone]):
            if constraint.effect in followed and constraint.target >= 0:
                found.append(constraint.target)
            if constraint.is_full and (constraint.effect in followed or constraint.target < 0):
                return found
        parent = int(self.skeleton.parents[bone])
        return [parent, *found] if parent >= 0 else found

    def carriers(self, bone: int) -> list[int]:
        """The bone and all the bones that it follows, directly or indirectly, nearest first."""
        found = [bone]
        for member in found:
            found.extend(parent for parent in self.effective_parents[member] if parent not in found)
        return found
