"""Simulates a mesh as cloth, and stores the result as offsets that a modifier plays."""

from bpy.types import Object

from ...bridge.data import objects
from ...bridge.nodes import modifiers
from ...bridge.user_edits import edits
from ...messages import Message, counted
from ...properties.cloth import ClothSettings
from ...solvers.cloth import simulation
from ...solvers.frames import FrameRange
from ..core.runner import Job, Report, report_with_kept
from . import cache_modifier, mesh_input


def simulate(obj: Object, inputs: mesh_input.ClothBakeInputs, frame_range: FrameRange) -> Job:
    positions, simulated = yield from simulation.drape(inputs)
    offsets = inputs.offsets(positions)

    settings = ClothSettings.stamp(obj)
    previous = settings.tree
    settings.tree = cache_modifier.write(obj, settings.tree, offsets, frame_range)
    text = Message(
        "Baked {} over {}", counted(simulated, "point"), counted(len(frame_range), "frame")
    )
    return report_with_kept(text, edits.discard(previous))


def clear(obj: Object) -> Report:
    objects.check_editable(obj)
    settings = ClothSettings.of(obj)
    tree, settings.tree = settings.tree, None
    settings.auto_update = False
    settings.inputs = settings.order = settings.problem = ""
    return report_with_kept("Removed the cloth bake", modifiers.detach(obj, tree))
