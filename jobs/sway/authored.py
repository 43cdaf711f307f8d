"""Makes sway groups and colliders from what the model's author set up: VRM springs, MMD bodies."""

from collections import defaultdict
from collections.abc import Collection
from pathlib import Path
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.scene import mmd_physics, vrm_springs
from ...bridge.scene.importing import vrm as vrm_files
from ...properties import ObjectSettings
from ...properties import bones as bone_settings
from ...properties.common import add_item
from ...properties.sway import SwaySettings
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway import authored, cross_links, detect_by_name, from_mmd, from_vrm
from ...solvers.sway.authored import AuthoredCollider, AuthoredPhysics
from ...solvers.sway.presets import FACTORS, KINDS, SpringSettings
from ...solvers.vrm import springs


def of_rig(rig: Object, skeleton: Skeleton) -> AuthoredPhysics | None:
    """The physics that MMD Tools or the VRM add-on imported with the rig, or None."""
    physics = from_mmd.physics(*mmd_physics.read(rig, skeleton), skeleton)
    if not physics.bones:
        physics = from_vrm.physics(vrm_springs.read(rig, skeleton), skeleton)
    return physics if physics.bones else None


def of_file(path: Path, skeleton: Skeleton) -> tuple[AuthoredPhysics, bool]:
    """A .vrm file's springs on the skeleton's bones, and whether the file has any springs."""
    document = vrm_files.document_of(path)
    with vrm_files.reading(path):
        found = springs.read(document)
        return from_vrm.physics(found, skeleton), bool(found.joints)


def add_groups(
    rig: Object, skeleton: Skeleton, physics: AuthoredPhysics, kinds: dict[int, str]
) -> int:
    """Make groups with the author's settings, and return their number.

    `kinds` has the preset for each bone index that should sway.
    """
    bone_settings.number_all(rig)
    stored = [bone_settings.of(bone) for bone in pose.bones(rig)]
    roots = detect_by_name.chain_roots(skeleton, kinds)
    links = cross_links.along_joints(skeleton, kinds, physics.links)
    linked_roots = {roots[bone] for pair in links.items() for bone in pair}
    members: dict[tuple[str, tuple[object, ...]], list[int]] = defaultdict(list)
    for bone, kind in sorted(kinds.items()):
        spring = physics.bones[roots[bone]].spring
        # A file may give each chain a spring of its own, but a sheet is linked within one group.
        if spring and not KINDS[kind].linked:
            members[kind, (spring.name, spring.stiffness, spring.drag)].append(bone)
        else:
            # A linked group hangs from one bone, so each of two linked sleeves is a group.
            is_apart = roots[bone] in linked_roots and kind == "SLEEVE"
            members[kind, (int(skeleton.parents[roots[bone]]),) * is_apart].append(bone)

    sway = SwaySettings.stamp(rig)
    for (kind, _), bones in members.items():
        spring = physics.bones[bones[0]].spring
        group = sway.add_group(kind, spring.name if spring else "")
        group.origin = physics.format
        group.has_authored_links = any(bone in links for bone in bones)
        if physics.format == "MMD":  # A VRM cannot link chains, so its skirts get guessed links.
            group.linked = group.has_authored_links
        settings_by_bone = [
            authored.settings(
                physics.bones[bone],
                KINDS[kind].spring_settings,
                detect_by_name.reach(skeleton, roots[bone]),
                skeleton.size,
                physics.metre,
            )
            for bone in bones
        ]
        group.use(authored.typical(settings_by_bone))
        for bone, spring_settings in zip(bones, settings_by_bone, strict=True):
            stored[bone].group = group.uid
            stored[bone].factors = _factors(spring_settings, group.spring_settings())
            stored[bone].link = stored[links[bone]].uid if bone in links else 0
    return len(members)


def _factors(own: SpringSettings, group: SpringSettings) -> list[float]:
    """A bone's settings as multiples of its group's."""
    pairs = ((np.max(getattr(each, name)) for each in (own, group)) for name in FACTORS)
    return [value / usual if usual else 1 for value, usual in pairs]


def add_colliders(rig: Object, skeleton: Skeleton, physics: AuthoredPhysics) -> int:
    """Add the author's colliders that swaying bones meet, and return their number.

    Those that the rig has already keep their size and place.
    """
    stored = [bone_settings.of(bone) for bone in pose.bones(rig)]
    swaying = [bone for bone in physics.bones if stored[bone].group]

    def uids(bones: Collection[int]) -> str:
        return " ".join(str(stored[bone].uid) for bone in bones)

    listed, added = ObjectSettings.of(rig).colliders, 0
    for number, shape in enumerate(physics.colliders):
        users = {bone for bone in swaying if number in physics.bones[bone].colliders}
        if groups := sorted({stored[bone].group for bone in users}):
            name = f"{physics.format} {number + 1}" if number else physics.format
            if (collider := listed.get(name)) is None:
                collider = add_item(listed, name)
                collider.origin, collider.bone_uid = physics.format, stored[shape.bone].uid
                _place(collider, shape, skeleton)
            collider.only_groups = " ".join(map(str, groups))
            others = (bone for bone in swaying if bone not in users)
            collider.ignored_by = uids([bone for bone in others if stored[bone].group in groups])
            added += 1

    # In MMD every pair collides unless the author says otherwise, so each exception is meant.
    bone_of = {each.uid: bone for bone, each in enumerate(stored)}
    for collider in listed if physics.format == "MMD" else ():
        if collider.origin == "FITTED" and collider.bone_uid in bone_of:
            ignoring = authored.ignoring(physics, skeleton, bone_of[collider.bone_uid])
            collider.ignored_by = uids([bone for bone in swaying if bone in ignoring])
    return added


def _place(collider: Any, shape: AuthoredCollider, skeleton: Skeleton) -> None:
    collider.shape = "CAPSULE" if np.ptp(shape.ends, axis=0).any() else "SPHERE"
    collider.start, collider.end = skeleton.local(shape.bone, shape.ends)
    collider.radius = collider.fitted = shape.radius, shape.radius
    collider.bone_length = skeleton.lengths[shape.bone]
