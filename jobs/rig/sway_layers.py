"""A rig's sway layer, which its constraints follow and its settings hold."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Object

from ...bridge.animation import sway_layer
from ...bridge.animation.temp_scene import TempScene
from ...properties.sway import SwaySettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from . import takeover


def replace(
    rig: Object,
    swaying: Sequence[str],
    bones: Sequence[str],
    offsets: Floats,
    frame_range: FrameRange,
) -> list[str]:
    """Take the `swaying` bones over, and give the rig a new layer that rotates `bones`.

    Returns the names of edited bakes, which are kept.
    """
    previous = _let_go(rig)
    takeover.take(rig, swaying)  # First, or the layer's armature would have live VRM springs.
    sway_layer.follow_renames(rig)
    sway_layer.release(rig, keep_edits=True, swaying=set(bones))
    existing = sway_layer.constraints(rig)
    kept = sway_layer.discard(previous)
    SwaySettings.stamp(rig).layer = sway_layer.write(rig, bones, offsets, frame_range, existing)
    return kept


def remove(rig: Object, keep_edits: bool = False) -> list[str]:
    """Returns the names of the edited bakes that are kept. `keep_edits` is `sway_layer`'s."""
    previous = _let_go(rig)
    sway_layer.release(rig, keep_edits)
    return sway_layer.discard(previous)


def _let_go(rig: Object) -> list[Any]:
    """Give back what sway took over, and stop holding the layer. Returns the rig's layers."""
    takeover.give_back(rig)
    sway = SwaySettings.of(rig)
    held, sway.layer = sway.layer, None
    return [held, *(each.target for _, each in sway_layer.constraints(rig))]


def leave_out(temp_copy: Object) -> None:
    """Have a throw-away copy of a rig act without its layer, and so not evaluate it."""
    SwaySettings.stored(temp_copy).layer = None
    sway_layer.disconnect(temp_copy)
    takeover.enable_constraints(temp_copy)


def add_temporary(
    temp_scene: TempScene,
    temp_copy: Object,
    bones: Sequence[str],
    offsets: Floats,
    frame_range: FrameRange,
) -> None:
    """Have a throw-away copy of a rig follow a new layer, which lasts as long as the stage."""
    SwaySettings.stored(temp_copy).layer = None
    sway_layer.follow_renames(temp_copy)
    sway_layer.release(temp_copy, keep_edits=True, swaying=set(bones))
    made: Any = sway_layer.write(
        temp_copy, bones, offsets, frame_range, sway_layer.constraints(temp_copy)
    )
    for block in (made, made.data, made.animation_data.action):
        temp_scene.keep(block)
