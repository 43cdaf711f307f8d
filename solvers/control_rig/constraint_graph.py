"""How a rig's bones drive each other: its constraints, as plain data."""

from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy as np

from ..math.arrays import Bools, Floats
from ..rig.skeleton import Skeleton


class Effect(Enum):
    COPY = auto()
    TURN = auto()
    MOVE = auto()
    OWN_TURN = auto()
    """Takes on the target's own rotation, in local space."""
    AIM = auto()
    ADOPT = auto()
    """The target acts as a parent."""
    ADD_TURN = auto()
    """Adds a share of the target's own rotation to the bone's, so the bone's keys still count."""
    ADD_MOVE = auto()
    """The same for its location."""
    OTHER = auto()


ADDITIONS = (Effect.ADD_TURN, Effect.ADD_MOVE)


@dataclass(frozen=True)
class BoneConstraint:
    """A constraint that can move or turn its bone."""

    name: str
    effect: Effect
    target: int
    """-1 for anything but a bone of the same rig."""
    influence: float
    switches: bool
    """Whether the influence is animated."""
    along: float
    """Where on the target, from head (0) to tail (1)."""
    axis: Floats
    """The bone's axis that aims."""
    stretches: bool
    order: str = ""
    """Of the Euler angles through which a rotation is copied in the world, if it is."""
    gains: Floats = field(default_factory=lambda: np.ones(3))
    """The share that an addition takes on each axis."""
    euler_orders: tuple[str, str] = ("XYZ", "XYZ")
    """In which an added rotation is read, and put together again."""
    sums_angles: bool = False
    """Whether its Euler angles are added to the bone's own. Otherwise it turns after those."""

    @property
    def is_total(self) -> bool:
        return self.influence > 0.999 and not self.switches


@dataclass(frozen=True)
class IKConstraintChain:
    """One of Blender's IK chains."""

    name: str
    bones: tuple[int, ...]
    """Parents first."""
    owner: int
    target: int
    pole: int | None
    """The target and the pole are -1 for anything but a bone of the same rig."""
    switches: bool
    """Whether the influence is animated or partial, so that the bones' own keys show too."""


@dataclass(frozen=True)
class ConstraintGraph:
    skeleton: Skeleton
    links: tuple[tuple[BoneConstraint, ...], ...]
    chains: tuple[IKConstraintChain, ...]
    idle_chains: tuple[IKConstraintChain, ...]
    """Those of no influence, whose targets are to keep up in case they are switched on."""
    locked: Bools
    """Bones that an animator can neither move nor turn."""
    shaped: Bools
    connected: Bools
    local_location: Bools

    @cached_property
    def chain_of(self) -> dict[int, IKConstraintChain]:
        return {bone: chain for chain in self.chains for bone in chain.bones}

    def overrider(self, bone: int) -> str | None:
        """The name of a constraint that decides the bone's rotation."""
        harmless = (Effect.MOVE, Effect.ADOPT, *ADDITIONS)
        found = [link.name for link in self.links[bone] if link.effect not in harmless]
        return self.chain_of[bone].name if bone in self.chain_of else next(iter(found), None)

    @cached_property
    def free(self) -> Bools:
        """Bones that their own keys turn."""
        return np.array([self.overrider(bone) is None for bone in range(len(self.links))])

    @cached_property
    def handles(self) -> Bools:
        """Bones that are meant for the animator. Where a rig has widgets, they mark those."""
        usable = self.free & ~self.locked
        return usable & self.shaped if (usable & self.shaped).any() else usable

    @cached_property
    def adding(self) -> set[int]:
        """The bones that add a share of another's transform to their own."""
        links = enumerate(self.links)
        return {bone for bone, own in links if any(link.effect in ADDITIONS for link in own)}

    @cached_property
    def only_addition(self) -> dict[int, BoneConstraint]:
        """For each bone that one added rotation turns, and nothing else does, that link."""
        turning = {bone: self.having(Effect.ADD_TURN, bone) for bone in sorted(self.adding)}
        return {
            bone: links[0]
            for bone, links in turning.items()
            if len(links) == 1 and links[0].is_total and self.free[bone]
        }

    def having(self, effect: Effect, bone: int) -> list[BoneConstraint]:
        return [link for link in self.links[bone] if link.effect is effect]

    @cached_property
    def leads(self) -> list[list[int]]:
        """For each bone, those that carry it: what it copies, else its parent."""
        return [self._leads(bone) for bone in range(len(self.links))]

    def _leads(self, bone: int) -> list[int]:
        carrying = [Effect.COPY, Effect.TURN, Effect.ADOPT]
        if self.having(Effect.AIM, bone):  # It has no turn of its own to take from a parent.
            carrying.append(Effect.MOVE)
        found = []
        for link in reversed(self.links[bone]):
            if link.effect in carrying and link.target >= 0:
                found.append(link.target)
            if link.is_total and (link.effect in carrying or link.target < 0):
                return found
        parent = int(self.skeleton.parents[bone])
        return [parent, *found] if parent >= 0 else found

    def carriers(self, bone: int) -> list[int]:
        """The bone, its leads, their leads and so on, nearest first."""
        found = [bone]
        for member in found:
            found.extend(lead for lead in self.leads[member] if lead not in found)
        return found
