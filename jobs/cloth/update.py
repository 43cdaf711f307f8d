"""Brings a cloth bake up to date, or tells that it is not."""

from dataclasses import replace

from bpy.types import Object, Scene

from ... import properties
from ...bridge import buffers, drapes, meshes
from ...solvers.progress import Progress
from ...solvers.timing import Shot
from .. import shots
from ..runner import OUT_OF_DATE, Job, Report
from . import bake, garment


def update(scene: Scene, obj: Object, shot: Shot, preview: bool) -> Job:
    """Nothing is simulated if the bake was made from the very inputs that the mesh has now."""
    inputs, animated = yield from garment.read(scene, obj, shot)
    settings = properties.of(obj).cloth
    if drapes.baked_shot(obj, settings.tree, shot.fps) == shot and (
        settings.inputs == buffers.fingerprint(inputs.digests(shot))
    ):
        return Report("")
    if preview and (window := shots.round_the_playhead(scene, shot)):
        near, shown = yield from garment.read(scene, obj, window)
        near = replace(near, timing=replace(near.timing, pre_roll=0, loop=False))
        yield from bake.simulate(obj, near, shown, window, preview=True)
        yield Progress("Previewing", 1, 1, has_preview=True)
    yield from bake.simulate(obj, inputs, animated, shot)
    return Report("")


def check(scene: Scene, obj: Object, thorough: bool) -> Job:
    """The report is the bake's problem, if it has one. Only a thorough check reads every frame."""
    settings = properties.of(obj).cloth
    if settings.mesh != meshes.fingerprint(obj.data):  # type: ignore[arg-type]
        return Report(f"{OUT_OF_DATE}: the mesh was edited")
    shot = drapes.baked_shot(obj, settings.tree, shots.fps(scene))
    if not thorough or not shot:
        return Report(settings.problem)
    inputs, _ = yield from garment.read(scene, obj, shot)
    return Report(OUT_OF_DATE * (settings.inputs != buffers.fingerprint(inputs.digests(shot))))
