"""What a model's author says about its swaying bones, whichever format says it.

Bones are positions in the skeleton. Points and lengths are in armature space, at rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..math.arrays import Floats, dot, length, unit
from ..rig.skeleton import Skeleton
from .build import FIRMEST
from .presets import FACTORS, SpringSettings


class Spring(NamedTuple):
    """A VRM joint's settings. They move it by these amounts in each 60th of a second."""

    name: str
    stiffness: float
    drag: float
    gravity: float


@dataclass(frozen=True)
class AuthoredBone:
    radius: float
    colliders: frozenset[int]
    """The positions in `AuthoredPhysics.colliders` of those that it meets."""
    spring: Spring | None = None
    angle_limit: float | None = None
    """How far it may swing from its animated direction, in radians."""
    centre: Floats | None = None
    """The middle of its rigid body."""


class AuthoredCollider(NamedTuple):
    bone: int
    ends: Floats
    """(2, 3). They are the same for a sphere."""
    radius: float


@dataclass(frozen=True)
class AuthoredPhysics:
    format: str
    """VRM or MMD."""
    bones: dict[int, AuthoredBone]
    colliders: Sequence[AuthoredCollider]
    links: Sequence[tuple[int, int]] = ()
    """Pairs of bones in different chains that are joined to each other."""
    metre: float = 1.0
    """The length in armature space of one metre of the author's model."""


def settings(
    bone: AuthoredBone, preset: SpringSettings, reach: float, size: float, metre: float
) -> SpringSettings:
    """The nearest of our settings, for a bone of a chain `reach` long on a skeleton of that size.

    What the author does not say is the preset's.
    """
    radius = 100 * bone.radius / size
    spring_settings = replace(preset, radius=(radius, radius))
    if bone.angle_limit is not None:
        spring_settings = replace(spring_settings, angle_limit=bone.angle_limit)
    if (spring := bone.spring) is None:
        return spring_settings
    frequency = np.sqrt(60 * max(spring.stiffness, 0) / max(reach / metre, 0.01))
    stiffness = min(float(np.sqrt(frequency / FIRMEST)), 1)
    decay = -60 * np.log1p(-np.clip(spring.drag, 0, 0.99))
    damping = float(np.clip(decay / (2 * frequency + 1), 0.1, 1))
    return replace(
        spring_settings,
        stiffness=(stiffness, 0.7 * stiffness),
        damping=(damping, damping),
        gravity=float(np.clip(60 * spring.gravity / 9.81, 0.3, 2)),
    )


def typical(feels: Sequence[SpringSettings]) -> SpringSettings:
    """A group's settings, of which each bone's are multiples: the median of what is not zero."""

    def median(name: str) -> Any:
        values = sorted(getattr(each, name) for each in feels)
        values = [each for each in values if np.any(each)] or values
        return values[len(values) // 2]

    return replace(feels[0], **{name: median(name) for name in FACTORS})


def ignoring(physics: AuthoredPhysics, skeleton: Skeleton, bone: int) -> set[int]:
    """The swaying bones that meet none of the author's colliders on that part of the body.

    A part without any, as a hand often is, goes by the nearest one that it hangs from.
    """
    for part in (bone, *skeleton.ancestors(bone)):
        if own := {number for number, each in enumerate(physics.colliders) if each.bone == part}:
            return {one for one, each in physics.bones.items() if own.isdisjoint(each.colliders)}
    return set()


def authored_tip(skeleton: Skeleton, bone: int, author: AuthoredBone) -> Floats | None:
    """Where the bone ends by its rigid body, if the skeleton gives it no tip on that side.

    The tail of an MMD bone is only for display. It may be missing, or point anywhere.
    """
    if author.centre is None:
        return None
    head = skeleton.heads[bone]
    along, to_body = skeleton.tips[bone] - head, author.centre - head
    shortest = 0.005 * skeleton.size
    if length(to_body) < shortest:
        return head - skeleton.up * 4 * shortest if length(along) < shortest / 10 else None
    leads_on = any(
        length(skeleton.heads[each] - head) > shortest for each in skeleton.children[bone]
    )
    agrees = length(along) > 0.5 * length(to_body) and dot(unit(along), unit(to_body)) > 0.5
    return None if agrees or (leads_on and length(along) > shortest) else head + 2 * to_body
