"""Gives a rig its sway layer, or takes it away.

`bridge.animation.sway_layer` explains the layer.
"""

from collections.abc import Sequence
from typing import Any

from bpy.types import Object

from ...bridge.animation import sway_keys, sway_layer
from ...bridge.animation.sway_keys import SwayKeys
from ...bridge.animation.temp_scene import TempScene
from ...properties.sway import SwaySettings
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import Floats
from ...solvers.progress import finish
from . import takeover


def replace(rig: Object, swaying: Sequence[str], keys: SwayKeys, is_preview: bool) -> list[str]:
    """Switch off other physics on the `swaying` bones, and give the rig a layer with the `keys`.

    Returns the names of the earlier layers that were kept, since the user had edited them.
    """
    previewed = sway_layer.of(rig) if is_preview else None
    earlier = sway_layer.whole_action(previewed) if previewed else None
    previous = _detach(rig)
    takeover.switch_off(rig, swaying)  # First, or the layer's armature would have live VRM springs.
    sway_layer.follow_renames(rig)
    sway_layer.release(rig, keep_edits=True, swaying=set(keys.bones))
    existing = sway_layer.constraints(rig)
    kept = sway_layer.discard(previous, previewed)
    layer = sway_layer.write(rig, keys, existing)
    SwaySettings.stamp(rig).layer = layer
    if is_preview:
        sway_layer.make_preview(layer, earlier)
    return kept


def remove(rig: Object, keep_edits: bool = False) -> list[str]:
    """Remove the layer, and return the names of the edited ones that were kept.

    With `keep_edits`, constraints that the user has changed stay on the bones.
    """
    previous = _detach(rig)
    sway_layer.release(rig, keep_edits)
    return sway_layer.discard(previous)


def _detach(rig: Object) -> list[Any]:
    """Switch other physics back on, and clear the settings' pointer. Returns the rig's layers."""
    takeover.switch_on(rig)
    sway = SwaySettings.of(rig)
    held, sway.layer = sway.layer, None
    return [held, *(each.target for _, each in sway_layer.constraints(rig))]


def leave_out(temp_copy: Object) -> None:
    """Remove sway from a temporary copy of a rig, so that sampling it gives the animation alone."""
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
    """Give a temporary copy of a rig a new layer, which is deleted with the temporary scene."""
    SwaySettings.stored(temp_copy).layer = None
    sway_layer.follow_renames(temp_copy)
    sway_layer.release(temp_copy, keep_edits=True, swaying=set(bones))
    keys = finish(sway_keys.write(bones, offsets, frame_range))
    made: Any = sway_layer.write(temp_copy, keys, sway_layer.constraints(temp_copy))
    for block in (made, made.data, made.animation_data.action):
        temp_scene.keep(block)
