"""Points that are sampled with a character's vertices: its legs' joints and its head's axes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import buffers, head_attributes, meshes, objects
from ...bridge.scene import skin
from ...solvers.crowd import legs
from ...solvers.humanoid.by_name import LEG, SIDES
from ...solvers.math.arrays import Floats, transformed, turned, unit
from ...solvers.rig.skeleton import Skeleton
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter

_UPPER = ("neck", "head", "upper_arm.L", "upper_arm.R")


@dataclass(frozen=True)
class Landmarks:
    """They follow the vertices in each pose: the six joints, and then a point and three axes' ends.

    All lie inside the body, so they change nothing that is measured on the poses.
    """

    rig: Object | None = None
    joints: Sequence[str] = ()
    """The bones of `legs.SEGMENTS`, or none for a character without two legs."""
    upper: Sequence[str] = ()
    """The bones of the neck, the head and the arms."""
    head: Object | None = None
    """A mesh that has the head's axes."""

    @classmethod
    def of(cls, obj: Object, parts: Sequence[Object], flies: bool) -> "Landmarks":
        heads = (part for part in parts if head_attributes.FORWARD in part)
        head = max(heads, key=lambda part: head_attributes.MIDDLE in part, default=None)
        if flies or not (parts and objects.pose_bones(obj)):
            return cls(head=head)
        skeleton = RigAdapter.of(obj).skeleton
        roles = humanoid.roles(obj, skeleton)
        wanted = [f"{part}.{side}" for side in SIDES for part in LEG]
        if not roles.keys() >= set(wanted) or _is_on_all_fours(skeleton, roles):
            return cls(obj, head=head)
        upper = (bone for role in _UPPER if role in roles for bone in skeleton.subtree(roles[role]))
        joints = [skeleton.names[roles[role]] for role in wanted]
        return cls(obj, joints, [skeleton.names[bone] for bone in upper], head)

    def __len__(self) -> int:
        return len(self.joints) + 4 * bool(self.head)

    def read(self, evaluated: Mapping[Object, Any], inside: Floats) -> Floats:
        """Their places in the world. `inside` is any point in the body."""
        found: list[Floats] = [np.zeros((0, 3))]
        if self.rig and self.joints:
            rig = evaluated[self.rig]
            heads = np.array([rig.pose.bones[name].head for name in self.joints])
            found.append(transformed(buffers.matrix(rig.matrix_world), heads))
        if self.head:
            part = evaluated[self.head]
            matrix = buffers.matrix(part.matrix_world)
            if head_attributes.MIDDLE in part:
                inside = transformed(matrix, np.array(part[head_attributes.MIDDLE]))
            found += [inside[None], inside + turned(matrix, head_attributes.axes(part))]
        return np.concatenate(found)

    def head_vectors(self, posed: Floats) -> dict[str, Floats]:
        """What the tones read of the head, from the landmarks (poses, landmarks, 3)."""
        if not self.head:
            return {}
        middle, *ends = posed[:, -4:].swapaxes(0, 1)
        vectors = [*(end - middle for end in ends), middle]
        named = zip(head_attributes.VECTORS, vectors, strict=True)
        return {name: values for name, values in named if name in self.head}

    def skin_weights(
        self, evaluated: Mapping[Object, Any], parts: Sequence[Object]
    ) -> Floats | None:
        """(vertices, groups): the parts' weights for `legs.bone_groups`, or None without legs."""
        if not (self.rig and self.joints):
            return None
        skeleton = pose.skeleton(self.rig)
        number = {name: bone for bone, name in enumerate(skeleton.names)}
        joints, upper = ([number[name] for name in each] for each in (self.joints, self.upper))
        groups = legs.bone_groups(skeleton, np.array(joints), np.array(upper, int))
        in_group = np.eye(legs.LOOSE + 1, dtype=np.float32)[groups] * skeleton.deforms[:, None]

        def of_part(part: Object) -> Floats:
            shown = evaluated[part]
            if objects.skinned_to(part) == self.rig:
                return meshes.weights(shown, skeleton.names) @ in_group
            own = np.zeros((len(shown.data.vertices), legs.LOOSE + 1))
            bone = skin.carrying_bone(part, self.rig)  # type: ignore[arg-type]
            if bone and groups[number[bone]] < legs.SEGMENTS:
                own[:, groups[number[bone]]] = 1
            return own

        return np.concatenate(list(map(of_part, parts)))


def _is_on_all_fours(skeleton: Skeleton, roles: Mapping[str, int]) -> bool:
    """Whether the head is ahead of the hips rather than above them."""
    if "head" not in roles:
        return False
    hips = skeleton.heads[[roles["thigh.L"], roles["thigh.R"]]].mean(0)
    return bool(unit(skeleton.heads[roles["head"]] - hips) @ skeleton.up < 0.7)
