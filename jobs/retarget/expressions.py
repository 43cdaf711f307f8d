"""Carries a clip's expressions and gaze to the character, through her expression map."""

from dataclasses import dataclass, replace

import numpy as np
from bpy.types import Scene

from ...bridge.data.shape_keys import ShapeValues
from ...messages import Message, joined
from ...properties.expressions import LABELS
from ...solvers.expressions import transfer
from ...solvers.expressions.mapping import GazeRange
from ...solvers.expressions.transfer import MeshWeights, Weights
from ...solvers.look_at import angles
from ...solvers.look_at.body_axes import BodyAxes
from ...solvers.math.arrays import Floats, Ints
from ...solvers.mmd import vmd
from ...solvers.progress import Task
from ...solvers.retarget.blend import MotionLayer
from ..expressions import eyelids
from ..expressions.face_rig import FaceRig
from ..results.action_result import ActionResult
from .bone_map import RetargetTarget
from .clips import SourceClip

WIDEST_GAZE = GazeRange(*np.radians((25, 20, 20)).tolist())
"""A .vrma file's gaze is where the target is, which may be far beyond where eyes can turn."""


@dataclass(frozen=True)
class ClipFace:
    """A clip's expressions and gaze on a character, on each of the clip's frames."""

    face: FaceRig
    weights: MeshWeights
    eyes: dict[int, Floats]
    """The eye bones' rotations (frames, 3, 3) in their parents' spaces."""
    lacking: list[str]
    """The clip's expressions that the character cannot make."""

    @classmethod
    def of(cls, clip: SourceClip, target: RetargetTarget, face: FaceRig) -> "ClipFace":
        same, expressions = transfer.split(_uncut(clip, face), face.map)
        lacking = [
            name for name, each in expressions.items() if each.any() and name not in face.map.binds
        ]
        eyes, body = {}, target.body
        if clip.gaze is not None:
            axes = BodyAxes(body.skeleton, target.stance.space[:3, :3])
            gaze = angles.clipped(angles.clipped(clip.gaze, WIDEST_GAZE), face.eye_bone_range)
            bones = face.eyes(body.skeleton, target.stance.roles.get("head")).values()
            eyes = {eye: axes.in_parent(eye, gaze) for eye in bones if body.posable[eye]}
            expressions |= {} if eyes else transfer.gaze_weights(clip.gaze, face.full_look)
        weights = eyelids.without_doubling(face, same, expressions)
        return cls(face, weights, eyes, lacking)

    @property
    def moves(self) -> bool:
        return bool(self.eyes) or any(each.any() for each in self.weights.values())

    @property
    def note(self) -> Message | None:
        """For the report, what is lost on a character that has any expression at all."""
        if self.lacking and (reason := self.face.why_not_keyable()):
            return reason
        if self.lacking and self.face.map.binds:
            return Message(
                "no shape key for {}", joined(Message(LABELS[each]) for each in self.lacking)
            )
        return None

    def over(self, made: MotionLayer) -> MotionLayer:
        """The layer with the gaze, but for eyes that a source's bones already move."""
        moving = {
            eye
            for eye in self.eyes
            if eye in made.turns and np.ptp(made.turns[eye], 0).max() > 1e-3
        }
        eyes = {eye: turns for eye, turns in self.eyes.items() if eye not in moving}
        return replace(made, turns=made.turns | eyes)

    def shapes(self, played: Ints) -> ShapeValues:
        """The shape keys on the clip's frames `played`."""
        return self.face.shape_values({place: each[played] for place, each in self.weights.items()})

    def layered(
        self, scene: Scene, result: ActionResult, frames: range, played: Ints, weight: Floats
    ) -> Task[ShapeValues]:
        """Like `shapes`, but blended over the result's input. Those at rest are left out."""
        inputs = result.shape_inputs()
        blended: MeshWeights = {}
        for (mesh, shape), values in self.weights.items():
            if values.any():
                present = yield from inputs[self.face.key(mesh)].sample(scene, [shape], frames)
                blended[mesh, shape] = present[shape] + weight * (values[played] - present[shape])
        return self.face.shape_values(blended)


def _uncut(clip: SourceClip, face: FaceRig) -> Weights:
    """The clip's morphs, under the character's names for those that a .vmd file has cut short."""
    if not clip.owner.lower().endswith(".vmd"):
        return dict(clip.morphs)
    shapes = (bind.shape for binds in face.map.by_name.values() for bind in binds)
    longest_first = sorted({*shapes, *face.authored.groups}, key=lambda name: (-len(name), name))
    whole = {vmd.stored_name(name): name for name in longest_first}
    return {whole.get(name, name): weights for name, weights in clip.morphs.items()}
