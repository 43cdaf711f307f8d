"""The user's corrections of the regions that were found on a head."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from bpy.types import Context, Object, Scene

from ...bridge.data import buffers, head_attributes, meshes, objects
from ...errors import SakugaError
from ...messages import counted
from ...solvers.cel.head_mesh import Region
from ..core.runner import Report
from . import head_reader, heads
from .head_reader import HeadBone


def reset(scene: Scene, parts: Sequence[Object]) -> Report:
    """Discard the user's corrections, and find the regions anew."""
    own = [each for those in heads.characters(scene, parts).values() for each in those]
    for obj in (each for each in own if objects.is_local(each.data)):
        obj.data.pop(head_attributes.CORRECTED, None)
        head_attributes.remove(obj.data)
    heads.find(scene, parts, again=True)
    if not heads.has_face(own):
        return Report(
            "Found no face: select its polygons in Edit Mode, and mark them", warning=True
        )
    count = sum(np.count_nonzero(head_attributes.regions(each.data)) for each in own)
    return Report("Found the face, features and hair: {}", counted(count, "polygon"))


def mark(context: Context, name: str) -> Report:
    """Put the selected polygons of the meshes that are being edited into a region."""
    edited: list[Any] = _edited(context)
    with objects.in_object_mode(context):
        chosen = [buffers.read(obj.data.polygons, "select", dtype=bool) for obj in edited]
        if not any(map(np.any, chosen)):
            raise SakugaError("No polygons are selected: select some in Edit Mode")
        for owner, own in heads.characters(context.scene, edited).items():
            head_reader.read(own, HeadBone.of(owner))  # Refuses bad data, before any change.
        heads.find(context.scene, edited)
        for obj, selected in zip(edited, chosen, strict=True):
            regions = np.where(selected, Region[name], head_attributes.regions(obj.data))
            head_attributes.store_regions(obj.data, regions)
            obj.data[head_attributes.CORRECTED] = True
        heads.find(context.scene, edited, again=True)
    return Report("Marked {}", counted(int(sum(map(np.sum, chosen))), "polygon"))


def select(context: Context, name: str) -> Report:
    """Select the polygons of a region in the meshes that are being edited, and no others."""
    edited, count = _edited(context), 0
    with objects.in_object_mode(context):
        for obj in edited:
            regions = head_attributes.regions(obj.data)
            chosen = (
                np.where(regions == Region.FACE_WITH_NORMALS, Region.FACE, regions) == Region[name]
            )
            meshes.select_polygons(obj.data, chosen)
            count += int(chosen.sum())
    return Report("Selected {}", counted(count, "polygon"))


def _edited(context: Context) -> list[Any]:
    edited: list[Any] = (
        list(context.objects_in_mode) if context.mode == "EDIT_MESH" else [context.active_object]
    )
    for obj in edited:
        objects.check_editable(obj)
        objects.check_local(obj.data)
    return edited
