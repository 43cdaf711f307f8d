"""Finds a rig's chains and colliders, and edits its groups."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import pose
from ...bridge.data import objects
from ...errors import SakugaError
from ...messages import Message, counted, joined
from ...properties import ObjectSettings
from ...properties import bones as bone_settings
from ...properties.common import remove_item
from ...properties.sway import SwaySettings
from ...solvers.math.arrays import Floats, dot, length, unit
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway import cross_links
from ...solvers.sway.authored import AuthoredPhysics, authored_tip
from ...solvers.sway.presets import KINDS
from ..core.runner import Report
from ..rig import sway_layers
from ..world import colliders
from . import authored, chains

_SkinnedSkeleton = tuple[Skeleton, Floats, Floats]
"""A rig's skeleton, and the points and weights of its skin."""


def setup(scene: Scene, rig: Object) -> Report:
    """Add the chains that no group has yet. Existing groups and colliders keep their settings.

    If the model's author has said which bones swing, those are the chains, and none is guessed.
    """
    objects.check_editable(rig)
    groups, skinned = SwaySettings.of(rig).groups, _read(scene, rig)
    (skeleton, _, weights), bones = skinned, pose.bones(rig)
    known = {group.uid for group in groups}
    grouped = {bone for bone, each in enumerate(bones) if bone_settings.of(each).group in known}

    def ungrouped(found: dict[int, str]) -> dict[int, str]:
        return {
            bone: kind
            for bone, kind in found.items()
            if grouped.isdisjoint([bone, *skeleton.ancestors(bone), *skeleton.subtree(bone)])
        }

    physics = authored.of_rig(rig, skeleton)
    if physics and (found := chains.authored(rig, skeleton, weights, physics)):
        _use_authored(rig, skinned, physics, ungrouped(found))
    else:
        is_read = any(group.origin for group in groups)
        found = {} if is_read else chains.guessed(rig, *skinned)
        if not found and not grouped:
            raise SakugaError(
                "No hair, skirt or tail bones were found in '{}': "
                "select some and add a group, or give a mesh bones with Add Chains to Mesh",
                rig.name,
            )
        _use_guessed(rig, ungrouped(found))
        update_derived(rig, *skinned, refit=colliders.need_fitting(rig))
    counts = joined(
        Message("{} ({})", group.name, counted(len(members(rig, group)), "bone"))
        for group in groups
    )
    return Report(
        "Set up {} and {}", counts, counted(len(ObjectSettings.of(rig).colliders), "collider")
    )


def rigs(scene: Scene) -> set[Object]:
    """The scene's rigs that have sway groups."""
    armatures = (obj for obj in scene.objects if obj.type == "ARMATURE")
    return {rig for rig in armatures if SwaySettings.stored(rig).groups}


def turn_on_auto_update(set_up: Iterable[Object]) -> None:
    for rig in set_up:
        SwaySettings.stamp(rig).auto_update = True


def read_vrm(scene: Scene, rig: Object, filepath: str) -> Report:
    """Put the file's spring bones in groups of their own, and add its colliders."""
    objects.check_editable(rig)
    path, skinned = Path(bpy.path.abspath(filepath)), _read(scene, rig)
    skeleton, _, weights = skinned
    physics, has_springs = authored.of_file(path, skeleton)
    if not (kinds := chains.authored(rig, skeleton, weights, physics)):
        if has_springs:
            raise SakugaError(
                "'{}' names none of the bones of '{}': "
                "choose the rig's own file, or run Set Up Sway",
                path.name,
                rig.name,
            )
        raise SakugaError(
            "'{}' has no spring bones: choose the rig's own file, or run Set Up Sway", path.name
        )
    colliders.remove_from(rig, "VRM")
    groups, shapes = _use_authored(rig, skinned, physics, kinds)
    found = Message("{} and {}", counted(groups, "group"), counted(shapes, "collider"))
    return Report("Read {} from '{}'", found, path.name)


def _use_guessed(rig: Object, kinds: dict[int, str]) -> None:
    sway, bones = SwaySettings.of(rig), pose.bones(rig)
    for key, kind in KINDS.items():
        if new := [bone for bone in kinds if kinds[bone] == key]:
            group = sway.groups.get(kind.label) or sway.add_group(key)
            for bone in new:
                _put_in_group(bones[bone], group.uid)


def _use_authored(
    rig: Object, skinned: _SkinnedSkeleton, physics: AuthoredPhysics, kinds: dict[int, str]
) -> tuple[int, int]:
    """Returns how many groups and colliders were added."""
    skeleton, bones = skinned[0], pose.bones(rig)
    groups = authored.add_groups(rig, skeleton, physics, kinds)
    if kinds:
        _drop_empty_groups(rig)
    update_derived(rig, *skinned, refit=colliders.need_fitting(rig))
    for bone in kinds:
        if (tip := authored_tip(skeleton, bone, physics.bones[bone])) is not None:
            stored = bone_settings.of(bones[bone])
            stored.tip, stored.use_tip = skeleton.local(bone, tip), True
    return groups, authored.add_colliders(rig, skeleton, physics) if kinds else 0


def _put_in_group(bone: Any, uid: int) -> None:
    """Assign the bone. If its group changes, its own multiples of the settings are reset."""
    if (stored := bone_settings.of(bone)).group != uid:
        stored.group = uid
        stored.property_unset("factors")


def update_derived(
    rig: Object, skeleton: Skeleton, points: Floats, weights: Floats, refit: bool
) -> None:
    """Recompute what follows from the groups' bones: tips, links and, with `refit`, colliders."""
    bone_settings.number_all(rig)
    bones = [bone_settings.of(bone) for bone in pose.bones(rig)]
    for group in SwaySettings.stamp(rig).groups:
        own = {bone for bone, stored in enumerate(bones) if stored.group == group.uid}
        links = cross_links.links(skeleton, own)
        for bone in own:
            if not bones[bone].use_tip:
                tip = _tip(skeleton, bone, points[weights[:, bone] > 0.4])
                bones[bone].tip = skeleton.local(bone, tip)
            if not group.has_authored_links:
                bones[bone].link = bones[links[bone]].uid if bone in links else 0
    if refit:
        colliders.fit_to(rig, skeleton, points, weights)
    rig.update_tag()


def _tip(skeleton: Skeleton, bone: int, own: Floats) -> Floats:
    """The bone's tip; for a last bone with a made-up tail, the far end of the vertices it moves."""
    if skeleton.children[bone] or skeleton.true_tails[bone] or len(own) < 3:
        return skeleton.tips[bone]
    offsets = own - skeleton.heads[bone]
    if length(offsets.mean(0)) < 0.005 * skeleton.size:
        return skeleton.tips[bone]
    direction = unit(offsets.mean(0))
    return skeleton.heads[bone] + direction * np.quantile(dot(offsets, direction), 0.98)


def members(rig: Object, group: Any) -> list[str]:
    return [
        bone.name for bone in objects.pose_bones(rig) if bone_settings.of(bone).group == group.uid
    ]


def add_group(
    scene: Scene, rig: Object, preset: str, bones: Sequence[str], refit: bool = False
) -> Report:
    objects.check_editable(rig)
    skinned = _read(scene, rig)
    group = SwaySettings.stamp(rig).add_group(preset)
    _regroup(rig, skinned, bones, group.uid, refit)
    return Report("Added '{}', with {}", group.name, counted(len(bones), "bone"))


def remove_group(scene: Scene, rig: Object) -> Report:
    objects.check_editable(rig)
    sway, group = SwaySettings.of(rig), active_group(rig)
    name = group.name
    _regroup(rig, _read(scene, rig), members(rig, group), 0)
    remove_item(sway.groups, sway.active_group)
    sway.active_group = max(sway.active_group - 1, 0)
    if not sway.groups:
        sway.auto_update = False
        sway_layers.remove(rig)
    return Report("Removed '{}'", name)


def _drop_empty_groups(rig: Object) -> None:
    sway = SwaySettings.of(rig)
    for index in reversed(range(len(sway.groups))):
        if not members(rig, sway.groups[index]):
            remove_item(sway.groups, index)
    sway.active_group = len(sway.groups) - 1


def assign(scene: Scene, rig: Object, bones: Sequence[str], remove: bool) -> Report:
    """Put the bones in the active group, or take them out of any."""
    objects.check_editable(rig)
    if not bones:
        raise SakugaError("No bone of '{}' is selected: select some in Pose Mode", rig.name)
    _regroup(rig, _read(scene, rig), bones, 0 if remove else active_group(rig).uid)
    return Report("Removed {}" if remove else "Assigned {}", counted(len(bones), "bone"))


def use_preset(rig: Object, preset: str) -> Report:
    objects.check_editable(rig)
    group = active_group(rig)
    group.use_preset(preset)
    return Report("'{}' moves like {}", group.name, Message(KINDS[preset].label.lower()))


def active_group(rig: Object) -> Any:
    if group := SwaySettings.of(rig).edited_group:
        return group
    raise SakugaError("'{}' has no active sway group: add one", rig.name)


def _read(scene: Scene, rig: Object) -> _SkinnedSkeleton:
    skeleton = pose.skeleton(rig)
    return skeleton, *colliders.body_vertices(scene, rig, skeleton)


def _regroup(
    rig: Object, skinned: _SkinnedSkeleton, bones: Sequence[str], uid: int, refit: bool = False
) -> None:
    for name in bones:
        _put_in_group(objects.pose_bones(rig)[name], uid)
    update_derived(rig, *skinned, refit or not ObjectSettings.of(rig).colliders)
