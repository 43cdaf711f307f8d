"""Brings a rig's bake up to date, with a preview at the playhead first if the shot is long."""

from dataclasses import replace

from bpy.types import Object, Scene

from ...bridge import layer
from ...solvers.progress import Progress
from ...solvers.sway import swing
from ...solvers.timing import Shot
from .. import shots
from ..runner import Job, Report
from . import bake


def update(scene: Scene, rig: Object, shot: Shot, preview: bool) -> Job:
    """Nothing is simulated if the bake was made from the very inputs that the rig has now."""
    if (baked := layer.of(rig)) and layer.is_edited(baked):
        return Report("The bake was edited by hand, and is kept", warning=True)
    if preview and (window := shots.round_the_playhead(scene, shot)):
        inputs = yield from bake.read(scene, rig, window)
        if not layer.digests(rig).issuperset(swing.digests(inputs, window)):
            quick = replace(inputs, timing=replace(inputs.timing, pre_roll=0, loop=False))
            bake.write(rig, inputs, (yield from swing.swing(quick)), window, preview=True)
            yield Progress("Previewing", 1, 1, has_preview=True)

    inputs = yield from bake.read(scene, rig, shot)
    baked = layer.of(rig)
    if (
        not baked
        or layer.is_preview(baked)
        or layer.digests(rig) != set(swing.digests(inputs, shot))
    ):
        bake.write(rig, inputs, (yield from swing.swing(inputs)), shot)
    return Report("")
