"""A mesh's cloth, as a baked result."""

from ...bridge import drapes, edits
from ...solvers.progress import Task
from ...solvers.timing import Shot
from ..results.input_key import InputKey
from ..results.sampled import SampledResult, frames_key
from ..runner import Job
from . import bake, garment
from .garment import Inputs


class ClothResult(SampledResult):
    label, group = "Cloth", "cloth"

    def exists(self) -> bool:
        own = self.record
        return self.owner.type == "MESH" and own.enabled and bool(own.auto_update or own.tree)

    def read(self, shot: Shot) -> Task[Inputs]:
        return garment.read(self.scene, self.owner, shot)

    def key_of(self, inputs: Inputs, shot: Shot) -> InputKey:
        cloth = inputs.garment
        settings = inputs.fabric, inputs.proxy_points, inputs.timing, shot.step
        mesh = cloth.surface.place, cloth.surface.triangles, cloth.rest, cloth.pins, cloth.leash
        return frames_key(inputs.world, shot, (*settings, *mesh), (inputs.goal, inputs.matrices))

    def simulate(self, inputs: Inputs, shot: Shot, is_preview: bool) -> Job:
        return bake.simulate(self.owner, inputs, shot)

    def is_hand_edited(self) -> bool:
        return edits.is_edited(self.record.tree)

    def is_complete(self, inputs: Inputs, shot: Shot) -> bool:
        return drapes.baked_shot(self.owner, self.record.tree, shot.fps) == shot
