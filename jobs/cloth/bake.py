"""Simulates a mesh as cloth, and stores the result as offsets that a modifier plays."""

from bpy.types import Object, Scene

from ... import properties
from ...bridge import buffers, drapes, edits, meshes, modifiers, objects
from ...solvers.arrays import Floats
from ...solvers.cloth import drape
from ...solvers.timing import Shot
from .. import shots
from ..runner import Job, Report, counted
from . import garment


def bake(scene: Scene, obj: Object, shot: Shot) -> Job:
    objects.check_editable(obj)
    inputs, animated = yield from garment.read(scene, obj, shot)
    report = yield from simulate(obj, inputs, animated, shot)
    shots.order(scene, shot).write(properties.of(obj).cloth)
    return report


def simulate(
    obj: Object, inputs: drape.Inputs, animated: Floats, shot: Shot, preview: bool = False
) -> Job:
    digest = "" if preview else buffers.fingerprint(inputs.digests(shot))
    draped, simulated = yield from drape.drape(inputs)
    offsets = draped.take(inputs.garment.surface.place, 1) - animated

    settings = properties.stamp(obj).cloth
    previous, settings.tree = settings.tree, drapes.write(obj, settings.tree, offsets, shot)
    edits.discard(previous)
    settings.inputs, settings.problem = digest, ""
    settings.mesh = meshes.fingerprint(obj.data)  # type: ignore[arg-type]
    return Report(f"Baked {counted(simulated, 'point')} over {counted(len(shot), 'frame')}")


def clear(obj: Object) -> Report:
    objects.check_editable(obj)
    settings = properties.of(obj).cloth
    tree, settings.tree = settings.tree, None
    settings.auto_update, settings.problem = False, ""
    modifiers.detach(obj, tree)
    return Report("Removed the cloth bake")
