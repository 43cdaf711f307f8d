"""Reads a .vrma file: a glTF animation, with a map from its nodes to roles and expressions."""

from collections.abc import Mapping
from functools import partial
from io import BytesIO
from itertools import product
from typing import Any

import numpy as np

from ...errors import SakugaError, check_size
from ...messages import quoted
from ..humanoid import vrm_names
from ..humanoid.by_name import LEG, SIDES
from ..math import rotations
from ..math.arrays import TINY, Floats, inverted, length, times
from ..retarget import reference_pose
from ..retarget.role_motion import JOINTS, MAX_VALUE, STILL, Joint, JointPose, RoleMotion, is_turned
from . import document as documents
from .samplers import Sampler

MAX_NODES, MAX_KEYS = 5000, 20_000_000
_WIDTHS = {"translation": 3, "rotation": 4}
_CHUNK_HEADER_BYTES = 8
_TO_Z_UP = documents.Y_UP_TO_Z_UP[:3, :3]

Channels = Mapping[tuple[int, str], Sampler]
"""By node and path."""


def read(data: bytes, name: str) -> RoleMotion:
    """The file's first animation. `name` is the file's, for errors."""
    try:
        if data.startswith(b"glTF") and len(data) < int.from_bytes(data[8:12], "little"):
            raise SakugaError("'{}' is cut short: download or export it again", name)
        file = BytesIO(data)
        document = documents.read(file)
        return _motion(document, file.read()[_CHUNK_HEADER_BYTES:], name)
    except (*documents.MALFORMED, ArithmeticError) as error:
        raise SakugaError("'{}' is not a valid VRM animation: export it again", name) from error


def _motion(document: Any, buffer: bytes, name: str) -> RoleMotion:
    check_size(quoted(name), len(document["nodes"]), MAX_NODES, "nodes", "export less of it")
    extension = document["extensions"]["VRMC_vrm_animation"]
    channels = _channels(document, buffer, name)
    morphs = _expressions(extension.get("expressions", {}), channels)
    eyes = channels.get((extension.get("lookAt", {}).get("node", -1), "rotation"))
    eyes = eyes if eyes and is_turned(eyes.values) else None

    body = _Body(document["nodes"], extension.get("humanoid", {}).get("humanBones", {}), channels)
    if body.channels and not body.has_legs():
        raise SakugaError("'{}' does not map the hips and both legs: export it again", name)
    return RoleMotion(
        max((float(each.times[-1]) for each in channels.values()), default=0),
        body.joints if body.channels else {},
        body.posed if body.channels else None,
        {key: partial(_weight, each) for key, each in morphs.items()},
        partial(_eyes, eyes) if eyes else None,
    )


def _channels(document: Any, buffer: bytes, name: str) -> Channels:
    channels, keys = {}, 0
    for animation in document.get("animations", [])[:1]:
        for channel in animation["channels"]:
            target, sampler = channel["target"], animation["samplers"][channel["sampler"]]
            if "node" in target and (width := _WIDTHS.get(target["path"])):
                keys += document["accessors"][sampler["input"]]["count"]
                check_size(quoted(name), keys, MAX_KEYS, "keys", "export less of it")
                channels[target["node"], target["path"]] = Sampler.of(
                    document, buffer, sampler, width
                )
    return channels


def _expressions(tables: Any, channels: Channels) -> dict[str, Sampler]:
    """The keyed expressions by name, or none if they are all zero throughout."""
    entries = tables.get("custom", {}) | tables.get("preset", {})
    targets = {name: (entry["node"], "translation") for name, entry in entries.items()}
    keyed = {name: channels[target] for name, target in targets.items() if target in channels}
    return keyed if any(each.values[:, 0].max() > STILL for each in keyed.values()) else {}


def _weight(sampler: Sampler, seconds: Floats) -> Floats:
    return sampler.vector(seconds)[:, 0].clip(0, 1)


def _eyes(sampler: Sampler, seconds: Floats) -> Floats:
    return _TO_Z_UP @ sampler.rotation(seconds) @ _TO_Z_UP.T


class _Body:
    """The nodes that have a role, and those that carry them."""

    def __init__(self, nodes: list[Any], human_bones: Any, channels: Channels) -> None:
        version = 0 if "leftThumbIntermediate" in human_bones else 1  # Drafts had 0.x's thumbs.
        renamed = vrm_names.as_version_1({name: name for name in human_bones}, version)
        names = {vrm_names.ROLES.get(new, ""): old for new, old in renamed.items()}
        self._nodes = {
            role: int(human_bones[names[role]]["node"]) for role in JOINTS if role in names
        }
        self._parents, self._rest = documents.parents(nodes), documents.world_matrices(nodes)
        self._local = documents.local_matrices(nodes)
        self.joints = {
            role: Joint(names[role], self._rest[node, :3, 3]) for role, node in self._nodes.items()
        }
        self._carrying = documents.carrying(nodes, self._nodes.values())
        rest = self._rest[self._carrying]
        if np.abs(rest).max(initial=0) > MAX_VALUE or (np.abs(np.linalg.det(rest)) < TINY).any():
            raise ValueError("a node's size is out of range")
        rigid = {node for role, node in self._nodes.items() if role != "hips"}
        self.channels = {
            (node, path): channels[node, path]
            for node, path in product(self._carrying, _WIDTHS)
            if (node, path) in channels and not (path == "translation" and node in rigid)
        }

    def has_legs(self) -> bool:
        if not reference_pose.has_legs(self._nodes):
            return False
        legs = np.array([[self.joints[f"{part}.{side}"].head for side in SIDES] for part in LEG])
        return all(length(np.diff(legs, axis=axis)).min() > 0 for axis in (0, 1))

    def posed(self, seconds: Floats) -> dict[str, JointPose]:
        worlds: dict[int, Floats] = {-1: documents.Y_UP_TO_Z_UP}
        for node in self._carrying:
            local = np.tile(self._local[node], (len(seconds), 1, 1))
            if sampler := self.channels.get((node, "rotation")):
                rest = self._local[node, :3, :3]
                scale = rotations.orthonormal(rest).T @ rest
                local[:, :3, :3] = times(sampler.rotation(seconds), scale)
            if sampler := self.channels.get((node, "translation")):
                local[:, :3, 3] = sampler.vector(seconds)
            worlds[node] = times(worlds[self._parents.get(node, -1)], local)
        return {
            role: JointPose(
                rotations.orthonormal(times(worlds[node], inverted(self._rest[node]))),
                worlds[node][:, :3, 3],
            )
            for role, node in self._nodes.items()
        }
