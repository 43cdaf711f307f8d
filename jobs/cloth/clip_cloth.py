"""The worn cloth of one clip, for temporary copies that play it."""

from typing import NamedTuple

from bpy.types import Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...bridge.nodes import modifiers
from ...properties.cloth import ClothSettings
from ...solvers.cloth import simulation
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ..core import recent_results
from . import cache_modifier
from .mesh_input import ClothBakeInputs
from .result import ClothResult


class ClipCloth(NamedTuple):
    obj: Object
    offsets: Floats
    """(frames, vertices, 3), from the animated mesh."""
    frame_range: FrameRange

    def add_to(self, temp_scene: TempScene, temp_copy: Object) -> None:
        """Have a copy of the mesh, or of its hull, play this in place of the mesh's own bake."""
        own = ClothSettings.stored(self.obj).tree
        tree = cache_modifier.write(temp_copy, own, self.offsets, self.frame_range)
        temp_scene.keep_group(tree)
        modifiers.running(temp_copy, tree).show_viewport = True  # type: ignore[union-attr]


def simulate(
    scene: Scene, obj: Object, inputs: ClothBakeInputs, frame_range: FrameRange
) -> Task[ClipCloth]:
    def offsets() -> Task[Floats]:
        positions, _ = yield from simulation.drape(inputs)
        return inputs.offsets(positions)

    key = ClothResult(scene, obj).whole_key(inputs, frame_range).text
    return ClipCloth(obj, (yield from recent_results.recalled(key, offsets())), frame_range)
