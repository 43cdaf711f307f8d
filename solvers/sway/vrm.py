"""The spring bones and colliders that a .vrm file describes, in versions 0.x and 1.0."""

import json
import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np

from .. import rotations
from ..arrays import Floats, length, transformed
from .assembly import FIRMEST
from .kinds import Feel

MOST_BYTES = 64 << 20
"""Of the JSON part."""
Y_UP_TO_Z_UP = np.array([[1.0, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1]])


@dataclass(frozen=True)
class Spring:
    name: str
    nodes: list[int]
    stiffness: float
    drag: float
    gravity: float
    radius: float
    meets: set[int]
    """The `key` of each shape that it collides with."""


@dataclass(frozen=True)
class Shape:
    key: int
    node: int
    ends: Floats
    """(2, 3), in the file's world. They are the same for a sphere."""
    radius: float


@dataclass(frozen=True)
class Model:
    names: list[str]
    places: Floats
    """(nodes, 3), in the file's world with Z up."""
    springs: list[Spring]
    shapes: list[Shape]


def read(file: BinaryIO) -> Model:
    """Raises ValueError, LookupError or TypeError if the file is no VRM."""
    magic, _, _, size, kind = struct.unpack("<4sIII4s", file.read(20).ljust(20))
    if (magic, kind) != (b"glTF", b"JSON") or size > MOST_BYTES:
        raise ValueError("not a binary glTF")
    document = json.loads(file.read(size))
    nodes, extensions = document["nodes"], document.get("extensions", {})
    worlds = _worlds(nodes)
    if "VRMC_springBone" in extensions:
        springs, shapes = _version_1(extensions["VRMC_springBone"])
    else:
        springs, shapes = _version_0(extensions.get("VRM", {}).get("secondaryAnimation", {}), nodes)
    placed = [replace(each, ends=transformed(worlds[each.node], each.ends)) for each in shapes]
    numbers = [(each.stiffness, each.drag, each.gravity, each.radius) for each in springs]
    for values in (worlds, numbers, *([each.radius, *each.ends.flat] for each in placed)):
        np.asarray_chkfinite(values, float)
    names = [node.get("name", f"Node_{number}") for number, node in enumerate(nodes)]
    return Model(names, worlds[:, :3, 3], springs, placed)


def _below(nodes: list[Any], root: int) -> Iterator[int]:
    found = [root]
    for node in found:
        if len(found) > len(nodes):
            raise ValueError("the nodes form a loop")
        found += nodes[node].get("children", ())
        yield node


def _worlds(nodes: list[Any]) -> Floats:
    worlds = np.tile(np.eye(4), (len(nodes), 1, 1))
    for world, node in zip(worlds, nodes, strict=True):
        x, y, z, w = node.get("rotation", (0, 0, 0, 1))
        world[:3, :3] = rotations.from_quaternion(np.array([w, x, y, z])) * node.get("scale", 1)
        world[:3, 3] = node.get("translation", 0)
        world[:] = np.reshape(node.get("matrix", world.T), (4, 4)).T
    children = {child for node in nodes for child in node.get("children", ())}
    for root in set(range(len(nodes))) - children:
        for node in _below(nodes, root):
            for child in nodes[node].get("children", ()):
                worlds[child] = worlds[node] @ worlds[child]
    return Y_UP_TO_Z_UP @ worlds


def _spring(
    name: str, nodes: list[int], settings: Any, stiffness: str, meets: Iterable[int]
) -> Spring:
    return Spring(
        str(name),
        nodes,
        stiffness=float(settings.get(stiffness, 1)),
        drag=float(settings.get("dragForce", 0.5)),
        gravity=float(settings.get("gravityPower", 0)),
        radius=float(settings.get("hitRadius", 0)),
        meets=set(meets),
    )


def _version_0(data: Any, nodes: list[Any]) -> tuple[list[Spring], list[Shape]]:
    """A group names the roots of its chains. The format spells stiffness so, and mirrors Z."""
    springs = [
        _spring(
            group.get("comment", ""),
            list(_below(nodes, root)),
            group,
            "stiffiness",
            group.get("colliderGroups", ()),
        )
        for group in data.get("boneGroups", ())
        for root in group.get("bones", ())
    ]
    shapes = [
        Shape(
            key,
            group["node"],
            np.tile([each["offset"][axis] for axis in "xyz"], (2, 1)) * (1, 1, -1),
            each["radius"],
        )
        for key, group in enumerate(data.get("colliderGroups", ()))
        for each in group.get("colliders", ())
    ]
    return springs, shapes


def _version_1(data: Any) -> tuple[list[Spring], list[Shape]]:
    """A spring lists its joints, of which the last only marks the tip."""
    springs = [
        _spring(
            each.get("name", ""),
            [joint["node"] for joint in each["joints"][:-1]],
            each["joints"][0],
            "stiffness",
            (
                key
                for group in each.get("colliderGroups", ())
                for key in data["colliderGroups"][group]["colliders"]
            ),
        )
        for each in data.get("springs", ())
        if len(each["joints"]) > 1
    ]
    shapes = []
    for key, collider in enumerate(data.get("colliders", ())):
        shape = collider["shape"].get("capsule") or collider["shape"]["sphere"]
        start = shape.get("offset", (0, 0, 0))
        shapes.append(
            Shape(
                key,
                collider["node"],
                np.array([start, shape.get("tail", start)], float),
                shape.get("radius", 0),
            )
        )
    return springs, shapes


def alignment(places: Floats, heads: Floats) -> Floats:
    """The turn, scale and shift that best take the file's nodes to the rig's bones (Kabsch)."""
    source, target = places - places.mean(0), heads - heads.mean(0)
    covariance = target.T @ source
    # Bones in one line leave the roll open; the slight bias settles it as no roll.
    left, _, right = np.linalg.svd(
        covariance + np.eye(3) * (1e-6 * np.abs(covariance).max() + 1e-30)
    )
    matrix = np.eye(4)
    matrix[:3, :3] = (
        left @ right * (length(target).sum() / length(source).sum() if source.any() else 1)
    )
    matrix[:3, 3] = heads.mean(0) - matrix[:3, :3] @ places.mean(0)
    return matrix


def feel(spring: Spring, like: Feel, reach: float, height: float) -> Feel:
    """The nearest of our settings, for a chain `reach` long on a model `height` tall, in metres.

    A VRM spring moves by its strengths in each 60th of a second.
    """
    frequency = np.sqrt(60 * max(spring.stiffness, 0) / max(reach, 0.01))
    stiffness = min(float(np.sqrt(frequency / FIRMEST)), 1)
    decay = -60 * np.log1p(-np.clip(spring.drag, 0, 0.99))
    damping = float(np.clip(decay / (2 * frequency + 1), 0.1, 1))
    radius = 100 * spring.radius / height
    gravity = float(np.clip(60 * spring.gravity / 9.81, 0.3, 2))
    return replace(
        like,
        stiffness=(stiffness, 0.7 * stiffness),
        damping=(damping, damping),
        radius=(radius, radius),
        gravity=gravity,
    )
