"""Blender's armature deformation as linear blend skinning."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..math.arrays import Floats, Ints, runs
from .model import ExportedMesh, SampledClip, SkinJoint, Weights

MAX_INFLUENCES = 16
MIN_TOTAL = 1e-4
"""Blender leaves a vertex where it is if its weights add up to less."""
NEGLIGIBLE = 1e-6


def normalised(weights: Weights, mask: Floats, otherwise: int) -> Weights:
    """Weights that add up to `mask` (vertices,), and the rest of 1 for the joint `otherwise`."""
    totals = np.bincount(weights.vertices, weights.values, len(mask))
    share = mask * (totals > MIN_TOTAL)
    values = weights.values * (share / np.maximum(totals, MIN_TOTAL))[weights.vertices]
    whole = Weights(
        np.concatenate([weights.vertices, np.arange(len(mask))]),
        np.concatenate([weights.joints, np.full(len(mask), otherwise)]),
        np.concatenate([values, 1 - share]),
    )
    kept = whole.values > 0
    return Weights(whole.vertices[kept], whole.joints[kept], whole.values[kept])


def is_crowded(piece: ExportedMesh) -> bool:
    """Whether a vertex has more weights than are stored."""
    counted = piece.weights.vertices[piece.weights.values > NEGLIGIBLE]
    return bool(np.bincount(counted).max(initial=0) > MAX_INFLUENCES)


def _strongest(weights: Weights, count: int, width: int) -> tuple[Ints, Floats]:
    """Joints and weights (vertices, width), the strongest first."""
    order = np.lexsort((-weights.values, weights.vertices))
    vertices, ranks = runs(np.bincount(weights.vertices, minlength=count))
    kept = ranks < width
    joints, values = np.zeros((count, width), np.uint32), np.zeros((count, width))
    joints[vertices[kept], ranks[kept]] = weights.joints[order[kept]]
    values[vertices[kept], ranks[kept]] = weights.values[order[kept]]
    return joints, values / values.sum(1, keepdims=True)


@dataclass(frozen=True)
class Skin:
    """The joints that all meshes share."""

    pieces: Sequence[ExportedMesh]
    joints: list[SkinJoint]
    influences: list[tuple[Ints, Floats]]
    """For each mesh, joints and weights (vertices, a multiple of 4)."""
    shared_joints: list[Ints]
    """For each mesh, the index in `joints` of each of its own."""

    @classmethod
    def of(cls, pieces: Sequence[ExportedMesh], clips: Sequence[SampledClip]) -> "Skin":
        most = max(np.bincount(piece.weights.vertices).max() for piece in pieces)
        width = min(-(-most // 4) * 4, MAX_INFLUENCES)
        numbers: dict[SkinJoint, int] = {}
        influences, shared_joints = [], []
        for piece in pieces:
            joints = piece.joints
            if not any(_moves_in_rig(piece, each) for each in clips):
                joints = [joint._replace(carrier="") for joint in joints]
            shared = np.array([numbers.setdefault(joint, len(numbers)) for joint in joints])
            shared_joints.append(shared)
            weights = piece.weights._replace(joints=shared[piece.weights.joints])
            influences.append(_strongest(weights, len(piece.points), width))
        return cls(pieces, list(numbers), influences, shared_joints)

    def matrices(self, clip: SampledClip, rest_world: Floats) -> Floats:
        """(frames, joints, 3, 4). `rest_world` is the rig's matrix when the meshes were read."""
        from_rest = np.linalg.inv(rest_world)
        unbound = {"": from_rest} | {
            piece.name: clip.carriers[piece.name] @ np.linalg.inv(piece.to_rig) @ from_rest
            for piece in self.pieces
            if piece.name in clip.carriers
        }
        found = np.empty((len(clip.world), len(self.joints), 3, 4), np.float32)
        for number, (bone, segment, carrier) in enumerate(self.joints):
            posed = clip.world @ clip.bends[bone, segment] if bone else clip.world
            found[:, number] = posed[:, :3] @ unbound[carrier]
        return found


def _moves_in_rig(piece: ExportedMesh, clip: SampledClip) -> bool:
    """Whether the mesh ever moves relative to the rig in that clip."""
    moved = clip.carriers.get(piece.name, piece.to_rig) - piece.to_rig
    return bool(np.abs(moved).max() > NEGLIGIBLE * np.abs(piece.to_rig[:3, :3]).max())
