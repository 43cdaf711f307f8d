"""A rig's humanoid map: found afresh for each job, with the user's corrections."""

from collections.abc import Mapping
from typing import Any

from bpy.types import Object

from .. import properties
from ..bridge import objects, pose
from ..errors import SakugaError
from ..properties import bones as bone_settings
from ..properties.humanoid import label
from ..solvers.motion import humanoid, vrm
from ..solvers.motion.conventions import ARM, LEG
from ..solvers.skeleton import Skeleton
from .controls import Body
from .runner import Report, counted


def roles(rig: Object, skeleton: Skeleton) -> dict[str, int]:
    """The skeleton's bone for each role. A correction whose bone it lacks is passed over."""
    index = {name: number for number, name in enumerate(skeleton.names)}
    given = {
        part.name: index.get(part.bone, -1)
        for part in properties.of(rig).humanoid.parts
        if part.corrected and (part.bone in index or not part.bone_uid)
    }
    authored = {
        vrm.ROLES[part.name]: index[part.bone]
        for part in properties.of(rig).humanoid.human_bones
        if part.name in vrm.ROLES and part.bone in index
    }
    kept = {role: bone for role, bone in authored.items() if bone not in given.values()}
    return humanoid.find(skeleton, kept | given)


def store_author_roles(rig: Object, human_bones: Mapping[str, str], version: int) -> None:
    """Keep a .vrm file's `humanBones` with the rig, in place of any that it had.

    `human_bones` has a bone's name for each of VRM's names, such as `leftUpperArm`, and `version`
    is 0 or 1. Bones that the rig lacks are passed over.
    """
    stored = properties.stamp(rig).humanoid.human_bones
    bone_settings.number_all(rig)
    stored.clear()
    for name, bone in vrm.as_version_1(human_bones, version).items():
        if bone in rig.data.bones:  # type: ignore[union-attr]
            part = stored.add()
            part.name = name
            part.point_at(bone)


def ends(rig: Object, skeleton: Skeleton) -> list[int]:
    """The head and both feet, or none. A gown may reach the floor, but only a body has them all."""
    found = roles(rig, skeleton)
    wanted = ("head", "foot.L", "foot.R")
    return [found[role] for role in wanted] if set(wanted) <= set(found) else []


def require(rig: Object, found: dict[str, int], *needed: str) -> None:
    for role in needed:
        if role not in found:
            raise SakugaError(
                f"'{rig.name}' has no bone for {label(role)}: choose one in the Humanoid panel"
            )


def show(rig: Object, reset: bool = False) -> Report:
    """Store the map for the panel. `reset` forgets the corrections."""
    objects.check_editable(rig)
    body = Body.of(rig)
    parts = _parts(rig)
    for part in parts:
        part.corrected &= not reset
        if part.corrected and part.bone:
            part.point_at(body.skeleton.names[body.bone_for(part.bone)])
    found = roles(rig, body.skeleton)
    for part in parts:
        part.point_at(body.skeleton.names[found[part.name]] if part.name in found else "")

    main = ["hips", "head", *(f"{part}.{side}" for part in LEG + ARM for side in humanoid.SIDES)]
    text = f"Found {counted(len(found), 'body part')} in '{rig.name}'"
    if missing := [label(role) for role in main if role not in found]:
        return Report(f"{text}, but no {missing[0]}: choose it in the Humanoid panel", True)
    return Report(text)


def assign(rig: Object, role: str, bone: str) -> Report:
    """Correct one role. No bone means that the rig has no such part."""
    objects.check_editable(rig)
    pose.skeleton(rig)
    if bone:
        pose.named(rig, bone)
    part = _parts(rig)[role]
    part.bone = bone
    show(rig)
    return Report(f"{label(role)} is now '{part.bone}'" if bone else f"There is no {label(role)}")


def _parts(rig: Object) -> Any:
    """The rig's stored map, with an entry for every role."""
    parts = properties.stamp(rig).humanoid.parts
    bone_settings.number_all(rig)
    for role in humanoid.ROLES:
        if role not in parts:
            parts.add().name = role
    return parts
