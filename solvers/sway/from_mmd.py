"""Converts an MMD model's rigid bodies and joints to swaying bones and colliders."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from math import ceil, pi, radians

import numpy as np

from ..math.arrays import Floats, dot, length, transformed, unit
from ..rig.skeleton import Skeleton
from .authored import AuthoredBone, AuthoredCollider, AuthoredPhysics

JOINT_TOLERANCE = radians(5)
"""MMD's solver lets a joint pass its limit a little, and authors rely on that."""
MAX_CAPSULES = 4
"""The most capsules that approximate one box."""


@dataclass(frozen=True)
class MMDRigidBody:
    """An MMD rigid body. A dynamic one moves its bone, and a static one follows its bone."""

    bone: int
    """-1 for none."""
    is_dynamic: bool
    shape: str
    """SPHERE, BOX or CAPSULE. A capsule lies along its Z axis."""
    matrix: Floats
    """(4, 4), in armature space at rest, without scale."""
    half_extents: Floats
    mass: float
    group: int
    ignored_groups: frozenset[int]

    def collides_with(self, other: "MMDRigidBody") -> bool:
        return self.group not in other.ignored_groups and other.group not in self.ignored_groups


@dataclass(frozen=True)
class MMDJoint:
    """A joint between two rigid bodies, which are given by index."""

    bodies: tuple[int, int]
    position: Floats
    axes: Floats
    """(3, 3): a column for each of its axes, in armature space."""
    limits: Floats
    """(2, 3), the lowest and highest angle about each axis. It is free if lowest > highest."""


def physics(
    bodies: Sequence[MMDRigidBody], joints: Sequence[MMDJoint], skeleton: Skeleton
) -> AuthoredPhysics:
    """Make the bones of dynamic bodies sway, and convert static bodies to colliders.

    Joints give the angle limits, and the links between chains.
    """
    bodies = _scaled_to_skeleton(bodies, joints, skeleton)
    # Of several dynamic bodies on one bone, the heaviest moves it.
    by_mass = sorted(bodies, key=lambda body: body.mass)
    dynamic = {body.bone: body for body in by_mass if body.is_dynamic and body.bone >= 0}
    static = [
        body
        for body in bodies
        if body.bone >= 0
        and not body.is_dynamic
        and dynamic.keys().isdisjoint([body.bone, *skeleton.ancestors(body.bone)])
    ]
    colliders = [(body, collider) for body in static for collider in _capsules(body)]

    limits: dict[int, float] = {}
    bones = {}
    for bone, body in sorted(dynamic.items()):
        centre = body.matrix[:3, 3]
        direction = _direction(skeleton, bone, centre)
        # A joint limits a bone against its parent, and our limit is against the animated pose.
        above = next((limits[each] for each in skeleton.ancestors(bone) if each in limits), 0)
        limits[bone] = (
            above + _max_swing(bone, direction, bodies, joints, skeleton) + JOINT_TOLERANCE
        )
        bones[bone] = AuthoredBone(
            float(body.half_extents.min()),
            frozenset(
                number for number, (other, _) in enumerate(colliders) if body.collides_with(other)
            ),
            angle_limit=min(limits[bone], pi) if np.isfinite(limits[bone]) else None,
            centre=centre,
        )
    pairs = (tuple(bodies[each].bone for each in joint.bodies) for joint in joints)
    links = [
        (first, second)
        for first, second in pairs
        if first in dynamic and second in dynamic and not _in_same_chain(skeleton, first, second)
    ]
    return AuthoredPhysics("MMD", bones, [collider for _, collider in colliders], links)


def _scaled_to_skeleton(
    bodies: Sequence[MMDRigidBody], joints: Sequence[MMDJoint], skeleton: Skeleton
) -> Sequence[MMDRigidBody]:
    """The bodies scaled to match the skeleton. They are hidden, so Apply Scale usually misses them.

    The scale is measured from the joints, most of which lie on the head of the bone that they hold.
    """
    with_bones = ((max(bodies[each].bone for each in joint.bodies), joint) for joint in joints)
    ratios = [
        length(skeleton.heads[bone]) / length(joint.position)
        for bone, joint in with_bones
        if bone >= 0 and joint.position.any()
    ]
    scale = float(np.median(ratios)) if len(ratios) > 3 else 1
    if abs(scale - 1) < 0.08:
        return bodies
    to_size = np.ones((4, 4))
    to_size[:3, 3] = scale
    return [
        replace(body, matrix=body.matrix * to_size, half_extents=body.half_extents * scale)
        for body in bodies
    ]


def _in_same_chain(skeleton: Skeleton, first: int, second: int) -> bool:
    """Whether the two bones are the same, or one descends from the other."""
    return min(first, second) in (max(first, second), *skeleton.ancestors(max(first, second)))


def _direction(skeleton: Skeleton, bone: int, centre: Floats) -> Floats:
    """The direction in which a bone hangs: toward its tip or, for a leaf, its body's `centre`."""
    to_body, along = np.array([centre, skeleton.tips[bone]]) - skeleton.heads[bone]
    return unit(
        along if skeleton.children[bone] or length(to_body) < 0.1 * length(along) else to_body
    )


def _max_swing(
    bone: int,
    direction: Floats,
    bodies: Sequence[MMDRigidBody],
    joints: Sequence[MMDJoint],
    skeleton: Skeleton,
) -> float:
    """The largest angle by which its joints let the bone swing from its parent, or infinity."""
    above, allowed = skeleton.ancestors(bone), [np.inf]
    for joint in joints:
        body, other = sorted(
            (bodies[each] for each in joint.bodies), key=lambda it: it.bone != bone
        )
        if body.bone == bone != other.bone and (other.bone in above or not other.is_dynamic):
            lowest, highest = joint.limits
            angles = np.where(lowest > highest, np.inf, np.maximum(abs(lowest), abs(highest)))
            # About an axis that runs along the bone, it only twists.
            across = np.abs(dot(joint.axes.T, direction)) < 0.8
            allowed.append(angles[across].max())
    return float(min(allowed))


def _capsules(body: MMDRigidBody) -> Iterator[AuthoredCollider]:
    """The body as capsules. A box becomes a row of them, side by side along its longest edge."""
    thin, wide, long = np.argsort(body.half_extents, kind="stable")
    half = body.half_extents
    radius = max(half[thin], half[wide] / MAX_CAPSULES)
    if radius <= 0:
        return
    count = ceil(half[wide] / radius - 0.25) if body.shape == "BOX" else 1
    for offset in np.linspace(-1, 1, count) * (half[wide] - radius) * (count > 1):
        ends = np.zeros((2, 3))
        ends[:, wide] = offset
        ends[:, long] = np.array([-1, 1]) * (half[long] - radius) * (body.shape != "SPHERE")
        yield AuthoredCollider(body.bone, transformed(body.matrix, ends), float(radius))
