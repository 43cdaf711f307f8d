"""A mesh's cloth, as a baked result."""

from ...bridge.user_edits import edits
from ...solvers.frames import FrameRange
from ...solvers.progress import Task
from ..core.runner import Job
from ..results.input_key import InputKey
from ..results.sampled import SampledResult, frames_key
from . import bake, cache_modifier, mesh_input
from .mesh_input import ClothBakeInputs


class ClothResult(SampledResult):
    label, group = "Cloth", "cloth"

    def exists(self) -> bool:
        own = self.record
        return self.owner.type == "MESH" and own.enabled and bool(own.auto_update or own.tree)

    def read(self, frame_range: FrameRange) -> Task[ClothBakeInputs]:
        return mesh_input.read(self.scene, self.owner, frame_range)

    def key_of(self, inputs: ClothBakeInputs, frame_range: FrameRange) -> InputKey:
        cloth = inputs.garment
        settings = inputs.fabric, inputs.proxy_points, inputs.timing, frame_range.step
        mesh = (
            cloth.surface.place,
            cloth.surface.triangles,
            cloth.rest,
            cloth.pins,
            cloth.max_distance,
        )
        return frames_key(
            inputs.world,
            frame_range,
            (*settings, *mesh),
            (inputs.goal, inputs.matrices, inputs.resets),
        )

    def simulate(self, inputs: ClothBakeInputs, frame_range: FrameRange, is_preview: bool) -> Job:
        return bake.simulate(self.owner, inputs, frame_range)

    def is_hand_edited(self) -> bool:
        return edits.is_edited(self.record.tree)

    def is_complete(self, inputs: ClothBakeInputs, frame_range: FrameRange) -> bool:
        return (
            cache_modifier.baked_range(self.owner, self.record.tree, frame_range.fps) == frame_range
        )
