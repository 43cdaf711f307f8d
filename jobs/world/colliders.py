"""Fits a rig's colliders to its body, and edits their list."""

from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose, snapshot
from ...bridge.data import meshes, objects, timeline
from ...bridge.scene import skin
from ...messages import Message, counted
from ...properties import ObjectSettings
from ...properties import bones as bone_settings
from ...properties.cloth import ClothSettings
from ...properties.common import add_item, remove_item
from ...solvers.body import bone_capsules, fit
from ...solvers.body.sdf import Capsule
from ...solvers.math.arrays import Bools, Floats, dot
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway import detect_by_name
from ..core.runner import Report
from ..rig import humanoid


def body_vertices(scene: Scene, rig: Object, skeleton: Skeleton) -> tuple[Floats, Floats]:
    """The body's rest vertices (n, 3) and their weights (n, bones), without cloth."""
    parts = [part for part in objects.meshes_of(rig, scene) if not properties.is_generated(part)]
    solid = [obj for obj in parts if body_mask(obj).any()]
    found = skin.weighted_points(scene, solid, rig, skeleton.names, body_mask)
    if pieces := _rigid_pieces(rig, skeleton, solid, found[1].sum(0) > 0):
        more = skin.weighted_points(scene, pieces, rig, skeleton.names, body_mask)
        return np.vstack([found[0], more[0]]), np.vstack([found[1], more[1]])
    return found


def _rigid_pieces(
    rig: Object, skeleton: Skeleton, parts: list[Object], has_skin: Bools
) -> list[Object]:
    """The unskinned meshes that are parented to humanoid bones with no skin, as on a robot."""
    bare = {skeleton.names[bone] for bone in np.flatnonzero(~has_skin)}
    carriers = {obj: skin.carrying_bone(obj, rig) for obj in parts if not objects.skinned_to(obj)}
    if bare.isdisjoint(carriers.values()):
        return []
    bare &= {skeleton.names[bone] for bone in humanoid.roles(rig, skeleton).values()}
    return [obj for obj, bone in carriers.items() if bone in bare]


def body_mask(obj: Any) -> Bools:
    """Which vertices are body and not cloth. One mesh may have both."""
    cloth, data = ClothSettings.stored(obj), obj.data
    held = np.full(len(data.vertices), not cloth.enabled)
    if cloth.enabled and cloth.slot >= 0:
        mesh = meshes.triangles(data)
        held[mesh.corners[meshes.slots(data)[mesh.polygons] != cloth.slot]] = True
    elif cloth.enabled:
        pinned = meshes.weights(obj, [cloth.pin_group])[:, 0] > 0.99
        held = pinned & (pinned.sum() > len(pinned) / 2)
    return held


def refit(scene: Scene, rig: Object) -> Report:
    objects.check_editable(rig)
    skeleton = pose.skeleton(rig)
    fit_to(rig, skeleton, *body_vertices(scene, rig, skeleton))
    return Report(
        "'{}' has {}", rig.name, counted(len(ObjectSettings.of(rig).colliders), "collider")
    )


def fitted(rig: Object, skeleton: Skeleton, points: Floats, weights: Floats) -> list[Capsule]:
    """Capsules for the parts of the rig that do not sway, in armature space."""
    swaying = np.array([bool(bone_settings.of(bone).group) for bone in pose.bones(rig)])
    if not swaying.any():  # Before sway is set up, hair must not be taken for body either.
        swaying[list(detect_by_name.find(skeleton, weights.sum(0) > 0))] = True
    for bone, parent in enumerate(skeleton.parents):
        swaying[bone] |= parent >= 0 and swaying[parent]
    solid = weights.any(1) & (weights[:, swaying].sum(1) < 0.05)
    capsules = fit.capsules(skeleton, points[solid], weights[solid].argmax(1))
    return capsules or _around_bones(skeleton, swaying)


def fit_to(rig: Object, skeleton: Skeleton, points: Floats, weights: Floats) -> None:
    """Replace the fitted colliders. Those that the user added stay."""
    bones, capsules = pose.bones(rig), fitted(rig, skeleton, points, weights)
    bone_settings.number_all(rig)
    stored = ObjectSettings.stamp(rig).colliders
    ignoring = {each.bone_uid: each.ignored_by for each in stored if each.origin == "FITTED"}
    remove_from(rig, "FITTED")
    _rescale(rig)
    lower = lower_body(skeleton)
    for capsule in capsules:
        collider = add_item(stored, skeleton.names[capsule.bone])
        collider.bone_uid = bone_settings.of(bones[capsule.bone]).uid
        collider.start, collider.end = skeleton.local(
            capsule.bone, np.array([capsule.start, capsule.end])
        )
        collider.radius = collider.fitted = capsule.start_radius, capsule.end_radius
        collider.bone_length = skeleton.lengths[capsule.bone]
        collider.origin, collider.lower = "FITTED", bool(lower[capsule.bone])
        collider.ignored_by = ignoring.get(collider.bone_uid, "")


def _rescale(rig: Object) -> None:
    """Scale the colliders by as much as the rig has been resized since they were made."""
    growth = _scale_since_fit(rig)
    for each in ObjectSettings.of(rig).colliders if abs(growth - 1) > 1e-4 else ():
        for name in ("start", "end", "radius", "fitted", "bone_length") if each.bone_length else ():
            setattr(each, name, (np.array(getattr(each, name)) * growth).tolist())


def need_fitting(rig: Object) -> bool:
    return rig_was_resized(rig) or all(
        each.origin != "FITTED" for each in ObjectSettings.of(rig).colliders
    )


def rig_was_resized(rig: Object) -> bool:
    """Whether the bones have been resized since the fit, as by applying the rig's scale."""
    return abs(_scale_since_fit(rig) - 1) > 0.02


def _scale_since_fit(rig: Object) -> float:
    bones = bone_settings.by_uid(rig)
    fitted = (
        each for each in ObjectSettings.of(rig).colliders if each.enabled and each.bone_length
    )
    growth = [
        bones[each.bone_uid].bone.length / each.bone_length
        for each in fitted
        if each.bone_uid in bones
    ]
    return float(np.median(growth or 1))


def remove_from(rig: Object, origin: str) -> None:
    stored = ObjectSettings.of(rig).colliders
    for index in reversed(range(len(stored))):
        if stored[index].origin == origin:
            remove_item(stored, index)


def _around_bones(skeleton: Skeleton, swaying: Bools) -> list[Capsule]:
    """Capsules for a rig with no mesh: the thicker ones that Body from Bones would use."""
    capsules = bone_capsules.capsules(skeleton, without=swaying)
    return [each for each in capsules if each.end_radius > fit.THINNEST * skeleton.size]


def waist(skeleton: Skeleton) -> float:
    """The height in armature space between lower and upper body; infinite without legs."""
    if not skeleton.hips:
        return np.inf
    return float(dot(skeleton.heads[skeleton.hips[1]], skeleton.up).max() + 0.13 * skeleton.size)


def lower_body(skeleton: Skeleton) -> Bools:
    """Which bones are below the waist, and have no ancestor above it."""
    upper = dot(skeleton.heads, skeleton.up) > waist(skeleton)
    for bone, parent in enumerate(skeleton.parents):
        upper[bone] |= parent >= 0 and upper[parent]
    return ~upper


def add(obj: Object, bone: str, shape: str) -> Report:
    """Add a collider along the bone or, with no bone, at the object's origin."""
    objects.check_editable(obj)
    size = pose.named(obj, bone).bone.length if bone else _longest_side(obj) or 1
    settings = ObjectSettings.stamp(obj)
    collider = add_item(settings.colliders, shape.title())
    collider.bone, collider.shape = bone, shape
    collider.end = (0, size, 0) if bone else (0, 0, size)
    collider.radius = [size / (4 if shape == "CAPSULE" else 2)] * 2
    settings.active_collider = len(settings.colliders) - 1
    return Report("Added a {} to '{}'", Message(shape.lower()), bone or obj.name)


def _longest_side(obj: Object) -> float:
    scene = bpy.context.scene
    return float(np.ptp(snapshot.box(scene, obj, timeline.start(scene)), axis=0).max())


def remove_active(obj: Object) -> Report:
    objects.check_editable(obj)
    settings = ObjectSettings.of(obj)
    remove_item(settings.colliders, settings.active_collider)
    settings.active_collider = max(settings.active_collider - 1, 0)
    obj.update_tag()
    return Report("Removed the collider")
