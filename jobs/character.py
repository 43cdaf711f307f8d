"""Imports a character, ready to be worked on."""

from pathlib import Path

import bpy
from bpy.types import Context, Object

from .. import properties
from ..bridge import cover, importing, objects
from ..errors import SakugaError
from .runner import Report, counted
from .sway import vrm


def load(context: Context, filepath: str) -> Report:
    """Its armature becomes active. A .vrm's spring bones become sway groups."""
    path = Path(bpy.path.abspath(filepath))
    importing.check(path)
    with importing.kept(context, path) as blocks:
        rigs = importing.rigs_in(blocks, path)
    rig = max(rigs, key=lambda each: len(objects.pose_bones(each)))
    rig.name, rig.show_in_front = path.stem, False
    properties.stamp(rig).world.show_guides = False
    objects.select_only(context, rig)
    text = f"Imported '{rig.name}' with {counted(len(objects.pose_bones(rig)), 'bone')}"
    if cover.reveal([each for each in blocks if isinstance(each, Object) and each.type == "MESH"]):
        text += "; its materials all had an Alpha of 0, and are now solid"
    if path.suffix.lower() == ".vrm":
        try:
            return Report(f"{text}; {vrm.read_springs(context.scene, rig, str(path)).text}")
        except SakugaError as error:
            return Report(f"{text}; {error}", warning=True)
    return Report(text)
