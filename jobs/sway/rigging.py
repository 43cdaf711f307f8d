"""Add Chains to Mesh: gives an unrigged hair, skirt or cape mesh its bones and weights."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from bpy.types import Context, Object

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import buffers, meshes, objects
from ...bridge.scene import skin
from ...errors import SakugaError, check_size
from ...messages import Message, counted, quoted
from ...properties import bones as bone_settings
from ...solvers.body.bone_capsules import fleshed
from ...solvers.body.skin import limited
from ...solvers.mannequin.proportions import chain
from ...solvers.math.arrays import Bools, Floats, Ints, transformed
from ...solvers.math.topology import weld
from ...solvers.rig import names
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway import rigging
from ...solvers.sway.presets import KINDS, LONG
from ..core.runner import Report
from ..rig import humanoid
from ..world import colliders
from . import setup

MAX_VERTICES = 200_000
_BONE_NAMES = {"LONG_HAIR": "hair", "SKIRT": "skirt", "CAPE": "cape"}


@dataclass(frozen=True)
class RiggingOptions:
    kind: str
    chains: int
    bones: int
    material: str
    only_selected: bool


def add_chains(context: Context, obj: Any, options: RiggingOptions) -> Report:
    with objects.in_object_mode(context):
        rig = _rig_for(context, obj)
        skeleton, mesh = pose.skeleton(rig), meshes.triangles(obj.data)
        meshes.world_points(obj, mesh.points)
        colliders.body_vertices(
            context.scene, rig, skeleton
        )  # Refuses now what the last step would.
        part = _part(obj, mesh, options)
        to_rig = skin.rest_to_rig(obj, rig)
        axes = rigging.upright(skeleton.up, skeleton.forward)
        points = transformed(to_rig, mesh.points) @ axes.T
        heads, tips = (each[fleshed(skeleton)] @ axes.T for each in (skeleton.heads, skeleton.tips))
        middle = np.median(heads, axis=0) * (1, 1, 0)
        middle[0] = (heads[:, 0].min() + heads[:, 0].max()) / 2
        floor = min(heads[:, 2].min(), tips[:, 2].min())
        height = max(heads[:, 2].max(), tips[:, 2].max()) - floor

        kind = _kind(obj, options) or rigging.guess_kind(points[part] - middle, floor, height)
        old = _weights(obj, rig, skeleton)
        swaying = [bool(bone_settings.of(bone).group) for bone in pose.bones(rig)]
        if (old[part][:, swaying].sum(1) > 0.5).mean() > 0.1:
            raise SakugaError(
                "'{}' has chains already: undo them, or select another part", obj.name
            )
        _check_no_body(obj, rig, skeleton, old[part], np.ptp(points[part, 2]) / height)
        parent, top = _parent_bone(skeleton, axes, kind, points[part], old[part])
        middle = (skeleton.heads[parent] @ axes.T) * (1, 1, 0)
        triangles = mesh.corners[part[mesh.corners].all(1)]
        if points[part, 2].min() > min(top, points[part, 2].max()) - 0.01 * height:
            raise SakugaError(
                "Nothing of '{}' hangs from '{}': select another part, or another kind",
                obj.name,
                skeleton.names[parent],
            )
        laid = rigging.lay(points - middle, triangles, kind, top, options.chains, options.bones)

        rows = [
            bone
            for number, joints in enumerate((laid.joints + middle) @ axes)
            for bone in chain(
                [f"{_BONE_NAMES[kind]}_{number:02}_{depth}" for depth in range(options.bones)],
                skeleton.names[parent],
                joints,
            )
        ]
        added = skin.add_bones(context, rig, rows)
        new = laid.weights * part[:, None]
        old[~old.any(1), parent] = 1
        old *= (1 - new.sum(1, keepdims=True)) / old.sum(1, keepdims=True)
        rebound = objects.skinned_to(obj) != rig
        if rebound:
            skin.bind_in_place(obj, rig, to_rig)
        changed = (new.sum(1) > 0) | rebound
        skin.reweight(obj, [*skeleton.names, *added], changed, limited(np.hstack([old, new])))
        context.view_layer.update()

        drop = float(np.ptp(laid.joints[..., 2]))
        preset = "SHORT_HAIR" if kind == "LONG_HAIR" and drop < LONG * skeleton.size else kind
        setup.add_group(context.scene, rig, preset, added, refit=True)
    text = Message(
        "Added {} in {} to '{}', and weighted {} vertices of '{}'",
        counted(len(added), "bone"),
        counted(len(laid.joints), "chain"),
        rig.name,
        f"{changed.sum():,}",
        obj.name,
    )
    return Report("{}, which is now skinned", text) if rebound else Report(text)


def _check_no_body(obj: Object, rig: Object, skeleton: Skeleton, old: Floats, tall: float) -> None:
    ends = humanoid.head_and_feet(rig, skeleton)
    if tall > 0.8 and ends and (old[:, ends].max(0) > 0.5).all():
        raise SakugaError(
            "'{}' is a whole body: select its hair, skirt or cape, or give a material", obj.name
        )


def _rig_for(context: Context, obj: Any) -> Object:
    selected = (each for each in context.selected_objects if each.type == "ARMATURE")
    rig: Any = objects.rig_of(obj) or next(selected, None)
    if rig is None:
        raise SakugaError("'{}' belongs to no armature: select its armature too", obj.name)
    for each in (obj, rig):
        objects.check_editable(each)
        properties.check_readable(each)
        if each.data.library or each.data.override_library:
            raise SakugaError(
                "The data of '{}' is linked: add the chains in its own file", each.name
            )
    if obj.data.users - obj.data.use_fake_user > 1:
        raise SakugaError("Other objects share the mesh of '{}': make it single-user", obj.name)
    if rig.name not in context.view_layer.objects:
        raise SakugaError("'{}' is not in this view layer: include its collection", rig.name)
    check_size(quoted(obj.name), len(obj.data.vertices), MAX_VERTICES, "vertices", "decimate it")
    return rig


def _part(obj: Any, mesh: meshes.Triangles, options: RiggingOptions) -> Bools:
    """Which vertices get chains: the material's, the selected or all, and their seam doubles."""
    part = buffers.read(obj.data.vertices, "select", dtype=bool)
    if options.material:
        slots = [n for n, slot in enumerate(obj.material_slots) if slot.name == options.material]
        if not slots:
            raise SakugaError(
                "'{}' has no material named '{}': choose another", obj.name, options.material
            )
        painted = np.isin(buffers.read(obj.data.polygons, "material_index", dtype=np.int32), slots)
        part = np.isin(np.arange(len(part)), mesh.corners[painted[mesh.polygons]])
    elif not options.only_selected or not part.any():
        part[:] = True
    _, place = weld(mesh.points)
    part = np.isin(place, place[part])
    corners: Ints = mesh.corners[part[mesh.corners].all(1)]
    if not np.cross(
        *(mesh.points[corners[:, 1:]] - mesh.points[corners[:, :1]]).swapaxes(0, 1)
    ).any():
        raise SakugaError(
            "No whole face of '{}' is chosen: select the part that should sway", obj.name
        )
    return part


def _kind(obj: Object, options: RiggingOptions) -> str | None:
    if options.kind != "AUTO":
        return options.kind
    name = options.material or obj.name
    return next((kind for kind in _BONE_NAMES if names.says(name, KINDS[kind].words)), None)


def _weights(obj: Object, rig: Object, skeleton: Skeleton) -> Floats:
    """The mesh's present weights (vertices, bones). A bone parent counts as a weight of 1."""
    table = meshes.weights(obj, skeleton.names) * skeleton.deforms
    if objects.skinned_to(obj) != rig:
        table[:] = np.array(skeleton.names) == skin.carrying_bone(obj, rig)
    return table.astype(float)


def _parent_bone(
    skeleton: Skeleton, axes: Floats, kind: str, points: Floats, weights: Floats
) -> tuple[int, float]:
    """The bone that the chains hang from, and the greatest height at which they may start."""
    heads, flesh = skeleton.heads @ axes.T, fleshed(skeleton)
    if kind == "SKIRT" and (hips := skeleton.hips) is not None:
        bone, sockets = hips
        return bone, float(heads[sockets, 2].mean()) + 0.08 * skeleton.size
    upper = points[:, 2] >= points[:, 2].max() - 0.2 * np.ptp(points[:, 2])
    if weights[upper].any():
        bone = int(weights[upper].sum(0).argmax())
        marks_end = names.says(skeleton.names[bone], names.END) and skeleton.parents[bone] >= 0
        return int(skeleton.parents[bone]) if marks_end else bone, np.inf
    spans = np.linalg.norm((heads + skeleton.tips @ axes.T) / 2 - points[upper].mean(0), axis=1)
    return int(np.where(flesh, spans, np.inf).argmin()), np.inf
