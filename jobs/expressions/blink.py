"""Natural blinks, as a step in a rig's stack of baked actions."""

import numpy as np

from ...bridge.animation.shape_values import ShapeAnimation
from ...bridge.data import shape_keys
from ...errors import SakugaError
from ...messages import Message, counted
from ...properties.expressions import BlinkSettings
from ...solvers.expressions import blinks
from ...solvers.expressions.conventions import EYELIDS
from ...solvers.expressions.transfer import MeshWeights
from ...solvers.math import filters
from ..core import frame_ranges
from ..core.runner import Job, Report
from ..results.bake_args import BakeArgs
from ..results.ranged_step import RangedStep
from ..results.traced import Parts
from . import eyelids, face_rig
from .face_rig import FaceRig


class BlinkResult(RangedStep):
    """It has the argument "seed" only if the operator was given one besides the setting."""

    job = "blink"

    def bake(self, args: BakeArgs) -> Job:
        scene, settings = self.scene, BlinkSettings.of(self.owner)
        frame_range = args.frame_range(frame_ranges.whole(scene))
        result = self.action_result(args)
        face = FaceRig.of(self.owner)
        if (main := eyelids.main_mesh(face)) is None:
            raise _cannot_blink(face)
        frames, inputs = result.shape_span(scene, frame_range), result.shape_inputs()
        binds, present = face.map.binds["blink"], {}
        for mesh in {each.mesh for each in binds}:
            animation = inputs[face.key(mesh)]
            names = [each.shape for each in binds if each.mesh == mesh]
            names += _in_use(animation) if mesh == main else []
            present[mesh] = yield from animation.sample(scene, list(dict.fromkeys(names)), frames)

        closure, inside = eyelids.closure(face, main, present[main]), frame_range.within(frames)
        seed, added = args.arguments.get("seed", settings.seed), np.zeros(len(frames))
        added[inside] = blinks.weights(
            closure[inside], frame_range, settings.rate, settings.duration, seed
        )
        room = 1 - closure.clip(0, 1)
        weights: MeshWeights = {
            (mesh, shape): present[mesh][shape] + weight * added * room
            for shape, weight, mesh in binds
        }
        shapes = face.shape_values(weights)
        action = result.write("Blinking", np.array(frames), [], frame_range, shapes=shapes)
        count = len(filters.spans(added > 0.9))
        report = Report("Baked {} into '{}'", counted(count, "blink"), action.name)
        reason = Message("the range is too short, or her eyes close too often already")
        return report.with_warnings(None if count else reason)

    def read_inputs(self, parts: Parts) -> None:
        rig, has_own_seed = self.rig_part(parts), "seed" in self.args.arguments
        rig.note(self.frame_range)
        rig.settings(BlinkSettings.stored(self.owner), but=["seed"] * has_own_seed)
        face_rig.hash_map(rig, self.owner, EYELIDS)
        for animation in self.shape_inputs().values():
            rig.shape_values(animation)


def _in_use(animation: ShapeAnimation) -> list[str]:
    """The shape keys that are not muted, and may be other than 0."""
    key = shape_keys.of(animation.obj)
    changing = {*animation.keyed(), *shape_keys.driven(key)}
    used = (
        name for name in shape_keys.names(key) if name in changing or animation.unkeyed_value(name)
    )
    return [name for name in used if not key.key_blocks[name].mute]


def _cannot_blink(face: FaceRig) -> SakugaError:
    if "blink" in FaceRig.whole(face.rig).map.binds and (reason := face.why_not_keyable()):
        return SakugaError("'{}' cannot blink, since {}", face.rig.name, reason)
    return SakugaError(
        "'{}' has no shape key for a blink: choose one in the Expressions panel", face.rig.name
    )
