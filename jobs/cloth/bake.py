"""Simulates a mesh as cloth, and stores the result as offsets that a modifier plays."""

from bpy.types import Object

from ... import properties
from ...bridge import drapes, edits, modifiers, objects
from ...solvers.cloth import drape
from ...solvers.timing import Shot
from ..runner import Job, Report, counted, keeping
from . import garment


def simulate(obj: Object, inputs: garment.Inputs, shot: Shot) -> Job:
    draped, simulated = yield from drape.drape(inputs)
    offsets = draped.take(inputs.garment.surface.place, 1) - inputs.animated

    settings = properties.stamp(obj).cloth
    previous, settings.tree = settings.tree, drapes.write(obj, settings.tree, offsets, shot)
    text = f"Baked {counted(simulated, 'point')} over {counted(len(shot), 'frame')}"
    return keeping(text, edits.discard(previous))


def clear(obj: Object) -> Report:
    objects.check_editable(obj)
    settings = properties.of(obj).cloth
    tree, settings.tree = settings.tree, None
    settings.auto_update, settings.inputs, settings.problem = False, "", ""
    return keeping("Removed the cloth bake", modifiers.detach(obj, tree))
