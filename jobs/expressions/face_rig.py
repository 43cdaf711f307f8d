"""Finds what moves a character's face: her expression map and her eyes. Every job does so anew.

The user's corrections come first, then what the model's author stored, and then names.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from bpy.types import Key, Object

from ...bridge.animation import pose
from ...bridge.data import buffers, shape_keys
from ...bridge.data.shape_keys import ShapeValues
from ...bridge.scene import author_expressions, author_humanoid
from ...messages import Message
from ...properties.expressions import EYES, ExpressionSettings
from ...solvers.expressions import mapping
from ...solvers.expressions.conventions import GAZE, WINKS
from ...solvers.expressions.mapping import AuthoredFace, Bind, Binds, ExpressionMap, GazeRange
from ...solvers.expressions.transfer import MeshWeights
from ...solvers.humanoid import vrm_names
from ...solvers.look_at import eye_bones
from ...solvers.math.arrays import Floats, length, transformed, turned
from ...solvers.rig import names
from ...solvers.rig.skeleton import Skeleton
from ..results import shape_slots
from ..results.input_hash import InputHasher
from ..rig import humanoid

FULL_LOOK = GazeRange(*np.radians((20, 15, 15)).tolist())
"""The angles that look shape keys stand for at a value of 1, unless their author says."""


@dataclass(frozen=True)
class FaceRig:
    """A rig, the shape keys of its meshes, and the expressions that those make."""

    rig: Object
    meshes: Mapping[str, Object]
    """One object for each Key, by its name."""
    authored: AuthoredFace
    map: ExpressionMap

    @classmethod
    def of(cls, rig: Object) -> "FaceRig":
        """The face to key: without the shape keys that are linked, or that drivers set."""
        keyable = shape_slots.keyable().get(rig, [])
        meshes = {key: obj for key, obj in shape_slots.meshes_of(rig).items() if key in keyable}
        return cls._of(rig, meshes, {key: set(shape_keys.driven(key)) for key in meshes})

    @classmethod
    def whole(cls, rig: Object) -> "FaceRig":
        """The face to read, with all its shape keys."""
        return cls._of(rig, shape_slots.meshes_of(rig), {})

    @classmethod
    def _of(
        cls, rig: Object, meshes: Mapping[Key, Object], left_out: Mapping[Key, set[str]]
    ) -> "FaceRig":
        shapes = {
            obj.name: [name for name in shape_keys.names(key) if name not in left_out.get(key, ())]
            for key, obj in meshes.items()
        }
        authored = _authored(rig)
        found = mapping.find(shapes, authored, _corrections(rig))
        face = cls(rig, {obj.name: obj for obj in meshes.values()}, authored, found)
        return replace(face, map=found.with_winks_swapped()) if face._winks_are_crossed() else face

    def _winks_are_crossed(self) -> bool:
        """Whether the winks were found by names that give the sides as a viewer sees them."""
        stated = {*self.map.corrected, *self.authored.groups}
        if not all(name in self.map.binds and name not in stated for name in WINKS):
            return False
        left, right = (self.centre(self.map.binds[name]) for name in WINKS)
        bones = self.rig.data.bones  # type: ignore[union-attr]
        sides = np.array([names.side(name) for name in bones.keys()])
        if left is None or right is None or not {-1, 1} <= set(sides):
            return False
        heads = buffers.read(bones, "head_local", 3)
        return bool((left - right) @ (heads[sides > 0].mean(0) - heads[sides < 0].mean(0)) < 0)

    def offsets(self, binds: Binds) -> dict[str, Floats]:
        """How far (vertices, 3) the binds move each mesh's vertices."""
        found: dict[str, Floats] = {}
        for shape, weight, mesh in binds:
            found[mesh] = found.get(mesh, 0) + weight * shape_keys.offsets(self.key(mesh), shape)
        return found

    def centre(self, binds: Binds) -> Floats | None:
        """The middle of what the binds move, in the space of the rig at rest."""
        total, moment = 0.0, np.zeros(3)
        for mesh, offsets in self.offsets(binds).items():
            matrix = pose.rest_matrix(self.meshes[mesh], self.rig)
            points = transformed(matrix, shape_keys.positions(self.key(mesh).reference_key))
            moved = length(turned(matrix, offsets))
            total += moved.sum()
            moment += moved @ points
        return moment / total if total else None

    def key(self, mesh: str) -> Any:
        return shape_keys.of(self.meshes[mesh])

    def shape_values(self, weights: MeshWeights) -> ShapeValues:
        """The weights by Key, within their sliders' ranges."""
        found: ShapeValues = {}
        for (mesh, name), values in weights.items():
            block = self.key(mesh).key_blocks[name]
            found.setdefault(self.key(mesh), {})[name] = values.clip(
                block.slider_min, block.slider_max
            )
        return found

    @property
    def has_look_shapes(self) -> bool:
        return not self.map.binds.keys().isdisjoint(GAZE)

    @property
    def full_look(self) -> GazeRange:
        """The angles that its look shape keys stand for at a value of 1."""
        return (self.authored.looks_with_shapes and self.authored.gaze_range) or FULL_LOOK

    @property
    def eye_bone_range(self) -> GazeRange:
        """The farthest that its author lets the eye bones turn."""
        stated = None if self.authored.looks_with_shapes else self.authored.gaze_range
        return stated or GazeRange(*[np.pi / 2] * 3)

    def eyes(self, skeleton: Skeleton, head: int | None) -> dict[str, int]:
        """The bone for the eye "L" and the eye "R". It is empty if shape keys show the gaze."""
        if head is None:
            return {}
        below = {skeleton.names[bone]: bone for bone in skeleton.subtree(head)[1:]}
        found: dict[str, int | None] = {}
        if not (self.authored.looks_with_shapes and self.has_look_shapes):
            japanese = author_humanoid.japanese_names(self.rig, skeleton.names)
            for spelling in (skeleton.names, japanese):
                found |= eye_bones.find(replace(skeleton, names=spelling), head)
            stated = zip(
                EYES, map(humanoid.author_bones(self.rig).get, vrm_names.EYES), strict=True
            )
            found |= {side: below[name] for side, name in stated if name in below}
        corrected = (each for each in ExpressionSettings.of(self.rig).eyes if each.corrected)
        found |= {eye.name: below.get(eye.bone) for eye in corrected}
        return {side: bone for side, bone in found.items() if bone is not None}

    def why_not_keyable(self) -> Message | None:
        """Why shape keys that the character's expressions need cannot be keyed, or None."""
        whole, keyable = FaceRig.whole(self.rig), shape_slots.keyable().get(self.rig, [])
        lost = (binds for name, binds in whole.map.binds.items() if name not in self.map.binds)
        if (bind := next((binds[0] for binds in lost), None)) is None:
            return None
        key = whole.key(bind.mesh)
        if key in keyable:
            return Message(
                "a driver sets the shape key '{}' of '{}': remove it", bind.shape, bind.mesh
            )
        if not key.is_editable:
            return Message(
                "the mesh of '{}' is linked from another file: override it, or make it local",
                bind.mesh,
            )
        if key.animation_data and key.animation_data.use_tweak_mode:
            return Message("'{}' is tweaking an NLA strip: leave Tweak Mode first", bind.mesh)
        return Message("another character shares the mesh of '{}': make it single-user", bind.mesh)


def store_authored(rig: Object, authored: AuthoredFace) -> None:
    """Keep what a .vrm file says about its face with the rig."""
    ExpressionSettings.stamp(rig).authored = json.dumps(asdict(authored), ensure_ascii=False)


def _authored(rig: Object) -> AuthoredFace:
    if not (text := ExpressionSettings.of(rig).authored):
        return author_expressions.read(rig)
    stored = AuthoredFace(**json.loads(text))
    groups = {name: tuple(Bind(*each) for each in binds) for name, binds in stored.groups.items()}
    return replace(
        stored, groups=groups, gaze_range=stored.gaze_range and GazeRange(*stored.gaze_range)
    )


def _corrections(rig: Object) -> dict[str, Binds]:
    return {
        entry.name: tuple(Bind(each.shape, each.weight, each.mesh) for each in entry.binds)
        for entry in ExpressionSettings.of(rig).map
        if entry.corrected
    }


def hash_map(hasher: InputHasher, rig: Object, expressions: tuple[str, ...]) -> None:
    """Hash the shape keys that make those expressions, and the choice of eyes if they are gaze."""
    face = FaceRig.of(rig)
    for name in expressions:
        binds = face.map.binds.get(name, ())
        hasher.note(
            sorted((face.key(mesh).key_blocks.find(shape), weight) for shape, weight, mesh in binds)
        )
    if not set(GAZE).isdisjoint(expressions):
        eyes = (each for each in ExpressionSettings.stored(rig).eyes if each.corrected)
        hasher.note(
            face.full_look, face.eye_bone_range, [(each.name, each.bone_uid) for each in eyes]
        )
