"""Stores on a character's meshes which polygons are her face, features and hair.

Tones and lines read that. It is removed again with the last of them, unless the user corrected it.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...bridge.data import buffers, head_attributes, objects
from ...bridge.shading import shader_eval
from ...properties.cel import CelRecord
from ...properties.lines import LineSetSettings, holders, holders_for
from ...solvers.cel import head_places, head_regions
from ...solvers.cel.head_mesh import HeadMesh, Region
from ...solvers.cel.head_regions import FaceShape
from ...solvers.math.arrays import Bools, Floats, Ints, inverted, length
from ..core import selection
from . import head_reader, split_mesh, style_nodes
from .head_reader import HeadBone, HeadPart

MAX_TRIANGLES = 1_000_000
"""No face is looked for on a character that has more."""
HAIR_SAMPLES = 8000


def characters(
    scene: Scene, parts: Iterable[Object], hidden_too: bool = False
) -> dict[Object, list[Any]]:
    """For the rig of each part, all its meshes. A part without a rig stands alone."""
    found = {}
    for owner in dict.fromkeys(objects.rig_of(part) or part for part in parts):
        own = (each for each in objects.meshes_of(owner, scene, hidden_too) if each.data.polygons)  # type: ignore[union-attr]
        found[owner] = [each for each in own if selection.is_model(each)]
    return found


def has_face(parts: Iterable[Any]) -> bool:
    return any(head_attributes.are_on(part.data) for part in parts)


@dataclass(frozen=True)
class FoundHead:
    """What is stored on a character's meshes, for the triangles and vertices of all `parts`."""

    bone: HeadBone | None
    parts: list[HeadPart]
    regions: Ints
    places: Floats
    spared: Floats
    half_width: float | None
    """That of the face, if there is one."""


def find(
    scene: Scene,
    parts: Iterable[Object],
    again: bool = False,
    known: dict[Object, FoundHead] | None = None,
) -> None:
    """Store the regions of the parts' characters, where they have none or are wanted `again`.

    `known` keeps them by character, for a job that stores them more than once.
    """
    known = {} if known is None else known
    for owner, own in characters(scene, parts).items():
        follows_head = any(head_attributes.FORWARD in each for each in own)
        size = sum(len(each.data.loops) - 2 * len(each.data.polygons) for each in own)
        if 0 < size <= MAX_TRIANGLES and (again or not follows_head):
            if owner not in known and ((head := HeadBone.of(owner)) or has_face(own)):
                known[owner] = _found(own, head)
            if owner in known:
                _store(known[owner])


def release(scene: Scene, parts: Iterable[Object]) -> None:
    """Remove what `find` stored from the characters whose tones and lines do not read it."""
    line_sets = [each for each in holders(scene) if LineSetSettings.stored(each).spares_features]

    def reads_regions(obj: Object) -> bool:
        record = CelRecord.stored(obj)
        style = style_nodes.of(record)
        is_toned = style.is_current if style else record.shown_as
        return bool(is_toned or holders_for(obj, line_sets))

    for own in characters(scene, parts, hidden_too=True).values():
        if not any(map(reads_regions, own)):
            for obj in filter(_is_editable, own):
                head_attributes.remove_vectors(obj)
                is_kept = head_attributes.CORRECTED in obj.data or _has_other_head(obj)
                if objects.is_local(obj.data) and not is_kept:
                    head_attributes.remove(obj.data)


@contextmanager
def stored_meanwhile(
    scene: Scene, parts: Sequence[Object], known: dict[Object, FoundHead] | None = None
) -> Iterator[None]:
    """Has the regions stored during a job, and afterwards only if its result needs them."""
    find(scene, parts, known=known)
    try:
        yield
    finally:
        release(scene, parts)


def _is_editable(obj: Any) -> bool:
    return obj.is_editable and not (
        obj.override_library and obj.override_library.is_system_override
    )


def _has_other_head(obj: Any) -> bool:
    """Whether another object with this mesh still follows a head."""
    others = (each for each in bpy.data.objects if each.data == obj.data)
    return obj.data.users > 1 and any(head_attributes.FORWARD in each for each in others)


def _found(objs: Sequence[Any], head: HeadBone | None) -> FoundHead:
    mesh, parts = head_reader.read(objs, head)
    regions = head_regions.find(mesh) if head else np.zeros(len(mesh.triangles), int)
    for part in (each for each in parts if not head or head_attributes.CORRECTED in each.obj.data):
        stored = head_attributes.regions(part.obj.data)[part.polygons]
        start, copies = part.triangles.start, 1 + head_reader.is_mirrored(part.obj)
        regions[start : start + copies * len(stored)] = np.tile(stored, copies)
    is_face = np.isin(regions, (Region.FACE, Region.FACE_WITH_NORMALS))
    places: Floats = np.zeros(mesh.corners.shape)
    spared: Floats = np.zeros(len(mesh.points))
    half_width = None
    if is_face.any():
        shape, is_hair = FaceShape.of(mesh, is_face), regions == Region.HAIR
        half_width = shape.half_width
        has_normals = head_regions.has_shading_normals(mesh, shape, is_face)
        regions[is_face] = Region.FACE_WITH_NORMALS if has_normals else Region.FACE
        places = head_places.on_the_face(shape, mesh.corners)
        places[is_hair] = _hair_places(mesh, parts, shape, is_hair)[is_hair]
        spared = head_places.spared(mesh, shape, regions)
    return FoundHead(head, parts, regions, places, spared, half_width)


def _store(head: FoundHead) -> None:
    for part in head.parts:
        if head.bone or head.half_width or head_attributes.CORRECTED in part.obj.data:
            own = part.triangles
            _store_part(part, head.regions[own], head.places[own], head.spared[part.vertices])
        if _is_editable(part.obj):
            head_attributes.remove_vectors(part.obj)
            if head.half_width and head_attributes.are_on(part.obj.data):
                _follow_head(part, head.bone, head.half_width)


def _hair_places(
    mesh: HeadMesh, parts: Sequence[HeadPart], shape: FaceShape, is_hair: Bools
) -> Floats:
    """The places of the corners on the scalp, or zeros if a highlight is painted in."""
    places = head_places.on_the_scalp(mesh, shape, is_hair)
    areas = length(mesh.area_normals) * is_hair * (length(places.mean(1)) < 1.3)
    chosen = np.searchsorted(areas.cumsum(), np.linspace(0, areas.sum(), HAIR_SAMPLES)[1:-1])
    weights = np.random.default_rng(0).dirichlet((1, 1, 1), len(chosen))
    colours, alphas = np.zeros((len(chosen), 3)), np.zeros(len(chosen))
    for part in parts:
        own = np.flatnonzero((chosen >= part.triangles.start) & (chosen < part.triangles.stop))
        triangles = chosen[own] - part.triangles.start
        slots = split_mesh.slots(part.obj.data, len(part.obj.material_slots) or 1)[part.polygons]
        for slot in np.unique(slots[triangles]).tolist():
            some = slots[triangles] == slot
            colours[own[some]], alphas[own[some]] = shader_eval.on_triangles(
                part.obj, slot, triangles[some], weights[own[some]]
            )
    sampled = (places[chosen] * weights[..., None]).sum(1)
    shown = alphas > 0.5
    return places * (not head_places.has_painted_highlight(sampled[shown], colours[shown]))


def _store_part(part: HeadPart, regions: Ints, places: Floats, spared: Floats) -> None:
    mesh = part.obj.data
    if not objects.is_local(mesh):
        return
    if not (regions.any() or head_attributes.CORRECTED in mesh):
        head_attributes.remove(mesh)
        return
    of_polygons, of_corners = np.zeros(len(mesh.polygons), int), np.zeros((len(mesh.loops), 3))
    np.maximum.at(of_polygons, part.polygons, regions)
    own = (regions == of_polygons[part.polygons]) & (regions > 0)
    of_corners[part.corners] = places
    of_corners[part.corners[own]] = places[own]
    head_attributes.store(mesh, of_polygons, of_corners, spared)


def _follow_head(part: HeadPart, head: HeadBone | None, half_width: float) -> None:
    """Give the object the head's axes. Drivers turn them if the rig deforms the mesh."""
    obj, from_head = part.obj, inverted(part.to_head)
    names = head_attributes.VECTORS[: 3 + head_reader.is_mirrored(obj)]
    for name, vector in zip(names, (from_head * (*[half_width] * 3, 1)).T, strict=False):
        head_attributes.set_vector(obj, name, vector[:3])
        if head and objects.skinned_to(obj) == head.rig:
            rest = buffers.matrix(objects.pose_bones(head.rig)[head.name].bone.matrix_local)
            to_object = from_head @ inverted(head.to_rig)
            own = inverted(rest) @ inverted(to_object) @ vector
            head_attributes.drive_vector(obj, name, head.rig, head.name, to_object, own)
    obj.update_tag()
