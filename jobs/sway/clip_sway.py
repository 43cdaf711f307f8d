"""The sway of one clip, for temporary copies that play it. Web pages and crowds sample those."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from bpy.types import Action, Object, Scene

from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import objects
from ...properties import bones as bone_settings
from ...properties.sway import SwaySettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task, finish
from ...solvers.skin.samples import SkinnedMesh
from ...solvers.sway import simulation
from ...solvers.sway.inputs import SwayInputs
from ..core import recent_results
from ..rig import sway_layers, takeover
from . import bake, from_action, skin
from .result import SwayResult
from .surroundings import Meshes


class ClipSway(NamedTuple):
    rig: Object
    bones: list[str]
    offsets: Floats
    """(frames, bones, 3, 3): the rotations that follow the bones' own."""
    frame_range: FrameRange

    def add_to(self, temp_scene: TempScene, temp_copy: Object) -> None:
        takeover.mute_constraints(temp_copy, bake.swaying_names(bake.chains_of(self.rig)))
        sway_layers.add_temporary(temp_scene, temp_copy, self.bones, self.offsets, self.frame_range)


def is_needed(rig: Object, action: Action | None) -> bool:
    """Whether the rig has bones that sway, and the action does not hold their sway already."""
    groups = {group.uid for group in SwaySettings.stored(rig).groups if group.enabled}
    is_set_up = any(bone_settings.of(bone).group in groups for bone in objects.pose_bones(rig))
    return is_set_up and not from_action.results_in(rig, action)


def skin_of(scene: Scene, rig: Object) -> SkinnedMesh:
    return finish(skin.at_rest(scene, rig, pose.skeleton(rig)))


def read(
    scene: Scene,
    rig: Object,
    frame_range: FrameRange,
    play: Callable[[Object], None],
    loops: bool,
    mesh: SkinnedMesh,
) -> Task[SwayInputs]:
    """The inputs for a clip other than the shot.

    `play` has a copy of the rig play it. `mesh` is `skin_of` the rig, which all its clips share.
    """
    inputs = yield from bake.read(scene, rig, frame_range, play, Meshes.NONE)
    # Sway would whip if it were looped over a jump.
    loop = loops and inputs.motion.is_loop(steps=3)
    return replace(inputs, skin=mesh, timing=replace(inputs.timing, loop=loop))


def simulate(
    scene: Scene, rig: Object, inputs: SwayInputs, frame_range: FrameRange
) -> Task[ClipSway]:
    key = SwayResult(scene, rig).whole_key(inputs, frame_range).text
    offsets = yield from recent_results.recalled(
        key, simulation.swing(inputs, recent_results.steps)
    )
    return ClipSway(rig, bake.rotated_names(inputs), offsets, frame_range)
