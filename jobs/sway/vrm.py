"""Sets a rig up from the spring bones of the .vrm that it was imported from."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import objects, pose
from ...errors import SakugaError
from ...properties import bones as bone_settings
from ...properties.common import add_item
from ...solvers.arrays import Floats, mean_scale, transformed
from ...solvers.skeleton import Skeleton
from ...solvers.sway import search, vrm
from ...solvers.sway.kinds import KINDS
from .. import colliders
from ..runner import Report, counted
from . import setup


def read_springs(scene: Scene, rig: Object, filepath: str) -> Report:
    """The file's bones move to groups of their own, and its colliders join the fitted ones."""
    objects.check_editable(rig)
    settings, skeleton, path = (
        properties.of(rig),
        pose.skeleton(rig),
        Path(bpy.path.abspath(filepath)),
    )
    model = _model(path)
    bone_of = {
        node: skeleton.names.index(name)
        for node, name in enumerate(model.names)
        if name in skeleton.names
    }
    points, weights = colliders.skin_of(scene, rig, skeleton)
    weighted = weights.sum(0) > 0
    springs = [
        (spring, own)
        for spring in model.springs
        if (
            own := [
                bone_of[node]
                for node in spring.nodes
                if node in bone_of and not search.is_end(skeleton, bone_of[node], weighted)
            ]
        )
    ]
    if not springs:
        problem = (
            f"names none of the bones of '{rig.name}'" if model.springs else "has no spring bones"
        )
        raise SakugaError(f"'{path.name}' {problem}: choose the rig's own file, or run Set Up Sway")

    to_rig = vrm.alignment(model.places[list(bone_of)], skeleton.heads[list(bone_of.values())])
    scale, kinds, bones = (
        float(mean_scale(to_rig)),
        search.find(skeleton, weighted),
        pose.bones(rig),
    )
    groups: dict[Any, int] = {}
    users: dict[int, set[int]] = {}
    for spring, own in springs:
        kind = kinds.get(own[0], "LONG_HAIR")
        # A file may give each chain a spring of its own, but a sheet is linked within one group.
        key = kind if KINDS[kind].linked else (kind, spring.name, spring.stiffness, spring.drag)
        if key not in groups:
            group = settings.sway.add_group(kind, spring.name)
            reach = search.reach(skeleton, own[0]) / scale
            group.use(vrm.feel(spring, KINDS[kind].feel, reach, skeleton.size / scale))
            groups[key] = group.uid
        for shape in spring.meets:
            users.setdefault(shape, set()).add(groups[key])
        for bone in own:
            bone_settings.of(bones[bone]).group = groups[key]
    setup.drop_empty_groups(rig)
    setup.finish(rig, skeleton, points, weights, refit=colliders.need_fitting(rig))
    shapes = [shape for shape in model.shapes if shape.node in bone_of and shape.key in users]
    _add_colliders(
        rig, skeleton, [(bone_of[each.node], each, users[each.key]) for each in shapes], to_rig
    )
    found = f"{counted(len(groups), 'group')} and {counted(len(shapes), 'collider')}"
    return Report(f"Read {found} from '{path.name}'")


def _model(path: Path) -> vrm.Model:
    try:
        with path.open("rb") as file:
            return vrm.read(file)
    except OSError as error:
        raise SakugaError(
            f"'{path.name}' cannot be read ({error.strerror}): choose a .vrm file"
        ) from error
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise SakugaError(f"'{path.name}' is not a valid VRM: choose a .vrm file") from error


def _add_colliders(
    rig: Object, skeleton: Skeleton, shapes: list[tuple[int, vrm.Shape, set[int]]], to_rig: Floats
) -> None:
    stored, bones, lower = (
        properties.of(rig).colliders,
        pose.bones(rig),
        colliders.lower_body(skeleton),
    )
    colliders.remove_from(rig, "VRM")
    for bone, shape, groups in shapes:
        collider = add_item(stored, "VRM")
        collider.only_groups = " ".join(map(str, sorted(groups)))
        collider.origin, collider.bone_uid, collider.lower = (
            "VRM",
            bone_settings.of(bones[bone]).uid,
            bool(lower[bone]),
        )
        collider.shape = "CAPSULE" if np.ptp(shape.ends, axis=0).any() else "SPHERE"
        collider.start, collider.end = skeleton.local(bone, transformed(to_rig, shape.ends))
        collider.radius = collider.fitted = [shape.radius * mean_scale(to_rig)] * 2
