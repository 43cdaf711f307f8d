"""The physics that a model's author set up for its bones, in one form for both VRM and MMD.

Bones are indices into the skeleton. Positions and lengths are in armature space, at rest.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from ..math.arrays import Floats, dot, length, unit
from ..rig.skeleton import Skeleton
from .build import MAX_FREQUENCY
from .presets import FACTORS, SpringSettings


class Spring(NamedTuple):
    """A VRM joint's settings, in VRM's units: amounts that apply in each 60th of a second."""

    name: str
    stiffness: float
    drag: float
    gravity: float


@dataclass(frozen=True)
class AuthoredBone:
    """The author's settings for one swaying bone."""

    radius: float
    colliders: frozenset[int]
    """The indices in `AuthoredPhysics.colliders` of those that it collides with."""
    spring: Spring | None = None
    angle_limit: float | None = None
    """How far it may swing from its animated direction, in radians."""
    centre: Floats | None = None
    """The centre of its MMD rigid body."""


class AuthoredCollider(NamedTuple):
    """A capsule or sphere that a bone carries."""

    bone: int
    ends: Floats
    """(2, 3), the ends of its axis. They are the same for a sphere."""
    radius: float


@dataclass(frozen=True)
class AuthoredPhysics:
    """All of one model's swaying bones, colliders and links."""

    format: str
    """VRM or MMD."""
    bones: dict[int, AuthoredBone]
    colliders: Sequence[AuthoredCollider]
    links: Sequence[tuple[int, int]] = ()
    """Pairs of bones in different chains that are joined to each other."""
    metre: float = 1.0
    """The length in armature space of one metre of the author's model."""


def settings(
    bone: AuthoredBone, preset: SpringSettings, chain_length: float, size: float, metre: float
) -> SpringSettings:
    """Convert an authored bone's settings to the nearest `SpringSettings`.

    `size` is the skeleton's, and `metre` is as in `AuthoredPhysics`. Settings that the author does
    not give come from `preset`.
    """
    radius = 100 * bone.radius / size
    spring_settings = replace(preset, radius=(radius, radius))
    if bone.angle_limit is not None:
        limit = min(bone.angle_limit, preset.angle_limit if preset.keep_shape else np.inf)
        spring_settings = replace(spring_settings, angle_limit=limit)
    if (spring := bone.spring) is None:
        return spring_settings
    frequency = np.sqrt(60 * max(spring.stiffness, 0) / max(chain_length / metre, 0.01))
    stiffness = min(float(np.sqrt(frequency / MAX_FREQUENCY)), 1)
    decay = -60 * np.log1p(-np.clip(spring.drag, 0, 0.99))
    damping = float(np.clip(decay / (2 * frequency + 1), 0.1, 1))
    return replace(
        spring_settings,
        stiffness=(stiffness, 0.7 * stiffness),
        damping=(damping, damping),
        gravity=float(np.clip(60 * spring.gravity / 9.81, 0.3, 2)),
    )


def typical(per_bone: Sequence[SpringSettings]) -> SpringSettings:
    """The median of each setting's non-zero values. A group stores it, and each bone a multiple."""

    def median(name: str) -> Any:
        values = sorted(getattr(each, name) for each in per_bone)
        values = [each for each in values if np.any(each)] or values
        return values[len(values) // 2]

    return replace(per_bone[0], **{name: median(name) for name in FACTORS})


def ignoring(physics: AuthoredPhysics, skeleton: Skeleton, bone: int) -> set[int]:
    """The swaying bones that collide with none of the author's colliders on `bone`.

    If `bone` has no colliders, as a hand often has not, its nearest ancestor that has some is used.
    """
    for part in (bone, *skeleton.ancestors(bone)):
        if carried := {
            number for number, each in enumerate(physics.colliders) if each.bone == part
        }:
            return {
                one for one, each in physics.bones.items() if carried.isdisjoint(each.colliders)
            }
    return set()


def authored_tip(skeleton: Skeleton, bone: int, author: AuthoredBone) -> Floats | None:
    """The bone's tip as its rigid body implies it, or None if the skeleton's tip is usable.

    The tail of an MMD bone is only for display. It may be missing, or point anywhere.
    """
    if author.centre is None:
        return None
    head = skeleton.heads[bone]
    along, to_body = skeleton.tips[bone] - head, author.centre - head
    shortest = 0.005 * skeleton.size
    if length(to_body) < shortest:
        return head - skeleton.up * 4 * shortest if length(along) < shortest / 10 else None
    has_distant_child = any(
        length(skeleton.heads[each] - head) > shortest for each in skeleton.children[bone]
    )
    agrees = length(along) > 0.5 * length(to_body) and dot(unit(along), unit(to_body)) > 0.5
    if agrees or (has_distant_child and length(along) > shortest):
        return None
    return head + 2 * to_body
