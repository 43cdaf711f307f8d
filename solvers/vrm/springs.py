"""Reads the spring bones and colliders of a VRM, from either version of the format."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..math.arrays import Floats, transformed
from . import document as documents


@dataclass(frozen=True)
class SpringJoint:
    """A node that swings, with VRM's own settings. Lengths are in metres."""

    node: int
    spring_name: str
    stiffness: float
    drag: float
    gravity: float
    radius: float
    collider_keys: frozenset[int]
    """The `key` of each collider that it collides with."""


@dataclass(frozen=True)
class SpringCollider:
    """A capsule or sphere that a node carries. In VRM 0.x, a collider group shares one `key`."""

    key: int
    node: int
    ends: Floats
    """(2, 3), in the space of `Springs.positions`. They are the same for a sphere."""
    radius: float


@dataclass(frozen=True)
class Springs:
    """A VRM's spring joints and colliders, with the nodes that they refer to."""

    names: list[str]
    """The name of each node's bone, if it has become one."""
    parents: dict[int, int]
    positions: Floats
    """(nodes, 3), with Z up."""
    joints: list[SpringJoint]
    colliders: list[SpringCollider]


def read(document: Any) -> Springs:
    nodes = document["nodes"]
    worlds = documents.world_matrices(nodes)
    if data := documents.extension(document, "VRMC_springBone"):
        joints, colliders = _version_1(data, worlds)
    else:
        data = documents.extension(document, "VRM").get("secondaryAnimation", {})
        joints, colliders = _version_0(data, nodes, worlds)
    numbers = [(each.stiffness, each.drag, each.gravity, each.radius) for each in joints]
    for values in (numbers, [(each.radius, *each.ends.flat) for each in colliders]):
        np.asarray_chkfinite(values, float)
    names = documents.unique_names(document)
    return Springs(names, documents.parents(nodes), worlds[:, :3, 3], joints, colliders)


def moving_nodes(document: Any) -> set[int]:
    """The nodes that swing, and those that mark where a spring ends."""
    listed = documents.extension(document, "VRMC_springBone").get("springs", ())
    ends = {spring["joints"][-1]["node"] for spring in listed if spring.get("joints")}
    return ends | {joint.node for joint in read(document).joints}


def _joint(node: int, name: str, settings: Any, stiffness: str, keys: Iterable[int]) -> SpringJoint:
    return SpringJoint(
        node,
        str(name),
        stiffness=float(settings.get(stiffness, 1)),
        drag=float(settings.get("dragForce", 0.5)),
        gravity=float(settings.get("gravityPower", 0)),
        radius=float(settings.get("hitRadius", 0)),
        collider_keys=frozenset(keys),
    )


def _version_0(
    data: Any, nodes: list[Any], worlds: Floats
) -> tuple[list[SpringJoint], list[SpringCollider]]:
    """Read VRM 0.x, in which a group lists the roots of its chains, with -1 for a deleted one.

    The format misspells stiffness as `stiffiness`, and mirrors the Z of offsets.
    """
    joints = [
        _joint(node, group.get("comment", ""), group, "stiffiness", group.get("colliderGroups", ()))
        for group in data.get("boneGroups", ())
        for root in group.get("bones", ())
        if root >= 0
        for node in documents.subtree(nodes, root)
    ]
    colliders = []
    for key, group in enumerate(data.get("colliderGroups", ())):
        node = group.get("node", -1)
        for each in group.get("colliders", ()) if node >= 0 else ():
            offset = np.array([each.get("offset", {}).get(axis, 0) for axis in "xyz"]) * (1, 1, -1)
            ends = transformed(worlds[node], np.array([offset, offset], float))
            colliders.append(SpringCollider(key, node, ends, float(each.get("radius", 0))))
    return joints, colliders


def _version_1(data: Any, worlds: Floats) -> tuple[list[SpringJoint], list[SpringCollider]]:
    """Read VRM 1.0, in which each joint has its own settings. The last only marks the tip."""
    joints, groups = [], dict(enumerate(data.get("colliderGroups", ())))
    for spring in data.get("springs", ()):
        used = (groups.get(group, {}) for group in spring.get("colliderGroups", ()))
        keys = [key for group in used for key in group.get("colliders", ())]
        joints += [
            _joint(each["node"], spring.get("name", ""), each, "stiffness", keys)
            for each in spring.get("joints", ())[:-1]
        ]
    colliders = []
    for key, collider in enumerate(data.get("colliders", ())):
        shapes = collider.get("shape", {})
        is_capsule = "capsule" in shapes
        if (shape := shapes.get("capsule" if is_capsule else "sphere")) is None:
            continue
        start = shape.get("offset", (0, 0, 0))
        ends = np.array([start, shape.get("tail", (0, 0, 0)) if is_capsule else start], float)
        node, radius = collider["node"], float(shape.get("radius", 0))
        colliders.append(SpringCollider(key, node, transformed(worlds[node], ends), radius))
    return joints, colliders
