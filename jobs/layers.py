"""A rig's sway layer, which its constraints follow and its settings hold."""

from collections.abc import Sequence
from typing import Any

from bpy.types import Object

from .. import properties
from ..bridge import layer
from ..bridge.stage import Stage
from ..solvers.arrays import Floats
from ..solvers.timing import Shot
from . import takeover


def replace(
    rig: Object, swaying: Sequence[str], bones: Sequence[str], offsets: Floats, shot: Shot
) -> list[str]:
    """Take the `swaying` bones over, and give the rig a new layer that rotates `bones`.

    Returns the names of edited bakes, which are kept.
    """
    previous = _let_go(rig)
    takeover.take(rig, swaying)  # First, or the layer's armature would have live VRM springs.
    layer.follow_renames(rig)
    layer.release(rig, keep_edits=True, swaying=set(bones))
    existing = layer.constraints(rig)
    kept = layer.discard(previous)
    properties.stamp(rig).sway.layer = layer.write(rig, bones, offsets, shot, existing)
    return kept


def remove(rig: Object, keep_edits: bool = False) -> list[str]:
    """Returns the names of edited bakes, which are kept. See `layer.release` for `keep_edits`."""
    previous = _let_go(rig)
    layer.release(rig, keep_edits)
    return layer.discard(previous)


def _let_go(rig: Object) -> list[Any]:
    """Give back what sway took over, and stop holding the layer. Returns the rig's layers."""
    takeover.give_back(rig)
    sway = properties.of(rig).sway
    held, sway.layer = sway.layer, None
    return [held, *(each.target for _, each in layer.constraints(rig))]


def leave_out(stand_in: Object) -> None:
    """Have a throw-away copy of a rig act without its layer, and so not evaluate it."""
    properties.stored(stand_in).sway.layer = None
    layer.disconnect(stand_in)
    takeover.enable_constraints(stand_in)


def add_temporary(
    stage: Stage, stand_in: Object, bones: Sequence[str], offsets: Floats, shot: Shot
) -> None:
    """Have a throw-away copy of a rig follow a new layer, which lasts as long as the stage."""
    properties.stored(stand_in).sway.layer = None
    layer.follow_renames(stand_in)
    layer.release(stand_in, keep_edits=True, swaying=set(bones))
    made: Any = layer.write(stand_in, bones, offsets, shot, layer.constraints(stand_in))
    for block in (made, made.data, made.animation_data.action):
        stage.keep(block)
