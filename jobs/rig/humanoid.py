"""Finds which bone of a rig has each humanoid role, such as "hand.L". Every job does so anew.

The user's corrections come first, then what the model's author stored, and then guesses from the
bones' names and shape.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import objects
from ...bridge.scene import author_humanoid as addons
from ...errors import SakugaError
from ...messages import Message, counted, joined
from ...properties import bones as bone_settings
from ...properties.humanoid import HumanoidSettings, label
from ...solvers.humanoid import mapping, vrm_names
from ...solvers.humanoid.mapping import ESSENTIAL, ROLES, HumanoidMap, Roles
from ...solvers.rig.skeleton import Skeleton
from ..core.runner import Report
from .rig_adapter import RigAdapter

LISTED = 3
"""How many guesses a report names."""


def roles(rig: Object, skeleton: Skeleton) -> Roles:
    """The skeleton's bone for each role."""
    return read(rig, skeleton).roles


def read(rig: Object, skeleton: Skeleton) -> HumanoidMap:
    """The skeleton's humanoid map. A correction that names a bone outside `skeleton` is ignored."""
    index = {name: number for number, name in enumerate(skeleton.names)}
    corrected = {
        part.name: index.get(part.bone, -1)
        for part in HumanoidSettings.of(rig).parts
        if part.corrected and (part.bone in index or not part.bone_uid)
    }
    authored = _authored(rig, skeleton, index)
    taken = set(corrected.values()) - {-1}
    given = {role: bone for role, bone in authored.items() if bone not in taken} | corrected

    japanese = addons.japanese_names(rig, skeleton.names)
    found = mapping.read(replace(skeleton, names=japanese), given)
    if japanese == skeleton.names or set(ESSENTIAL) <= _certain(found):
        return found
    # A model that was converted to MMD from a game may have its better names in Blender.
    return max(found, mapping.read(skeleton, given), key=lambda each: len(_certain(each)))


def author_roles(rig: Object) -> dict[str, str]:
    """The name of the bone for each role in a VRM's `humanBones`, however it was imported."""
    stated = author_bones(rig).items()
    return {vrm_names.ROLES[name]: bone for name, bone in stated if name in vrm_names.ROLES}


def author_bones(rig: Object) -> dict[str, str]:
    """Like `author_roles`, but by VRM 1.0's names, and with the eyes and the jaw."""
    stored = {part.name: part.bone for part in HumanoidSettings.stored(rig).human_bones}
    return stored or addons.vrm_human_bones(rig)


def store_author_roles(rig: Object, human_bones: Mapping[str, str], version: int) -> None:
    """Keep a .vrm file's `humanBones` with the rig, in place of any that it had.

    `human_bones` has a bone's name for each of VRM's names, such as `leftUpperArm`, and `version`
    is 0 or 1. Bones that the rig lacks are passed over.
    """
    stored = HumanoidSettings.stamp(rig).human_bones
    bone_settings.number_all(rig)
    stored.clear()
    for name, bone in vrm_names.as_version_1(human_bones, version).items():
        if bone in objects.pose_bones(rig):
            part = stored.add()
            part.name = name
            part.point_at(bone)


def head_and_feet(rig: Object, skeleton: Skeleton) -> list[int]:
    """The bones of the head and both feet; empty unless the rig has all three."""
    found = roles(rig, skeleton)
    wanted = ("head", "foot.L", "foot.R")
    return [found[role] for role in wanted] if set(wanted) <= set(found) else []


def require(rig: Object, found: Roles, *needed: str) -> None:
    """Raise, naming the role, unless `found` has a bone for each of the `needed` roles."""
    for role in needed:
        if role not in found:
            raise SakugaError(
                "'{}' has no bone for {}: choose one in the Humanoid panel",
                rig.name,
                Message(label(role)),
            )


def guess_note(
    owner: Object | str, skeleton: Skeleton, used: Roles, bones: Iterable[int]
) -> Message | None:
    """A note for a report that lists those of `bones` whose role in `used` was only guessed.

    `owner` is the skeleton's rig, or the path of the file that it was read from. None if there are
    no such bones.
    """
    if isinstance(owner, str):
        name, found = Path(owner).name, mapping.read(skeleton)
    else:
        name, found = owner.name, read(owner, skeleton)
    certain, wanted = _certain(found), set(bones)
    doubtful = [role for role, bone in used.items() if bone in wanted and role not in certain]
    return _listed(name, skeleton, {role: used[role] for role in doubtful})


def find_and_store(rig: Object, reset: bool = False) -> Report:
    """Find the map, and store it for the panel to show. `reset` discards the user's corrections."""
    objects.check_editable(rig)
    body = RigAdapter.of(rig)
    parts = _parts(rig)
    for part in parts:
        part.corrected &= not reset
        if part.corrected and part.bone:
            part.point_at(body.skeleton.names[body.bone_for(part.bone)])
    found, guessed = read(rig, body.skeleton)
    for part in parts:
        part.point_at(body.skeleton.names[found[part.name]] if part.name in found else "")
        part.guessed = part.name in guessed

    text = Message("Found {} in '{}'", counted(len(found), "body part"), rig.name)
    if missing := [Message(label(role)) for role in ESSENTIAL if role not in found]:
        text = Message("{}, but no {}: choose it in the Humanoid panel", text, missing[0])
    doubts = _listed(rig.name, body.skeleton, {role: found[role] for role in guessed})
    return Report(text, warning=bool(missing)).with_notes(doubts)


def assign(rig: Object, role: str, bone: str) -> Report:
    """Store the user's choice of bone for a role.

    An empty `bone` means that the rig lacks the part.
    """
    objects.check_editable(rig)
    pose.skeleton(rig)
    if bone:
        pose.named(rig, bone)
    part = _parts(rig)[role]
    part.bone = bone
    find_and_store(rig)
    name = Message(label(role))
    return Report("{} is now '{}'", name, part.bone) if bone else Report("There is no {}", name)


def _authored(rig: Object, skeleton: Skeleton, index: Mapping[str, int]) -> Roles:
    """The roles that the model's author stored; none if they contradict the bone hierarchy.

    If the author gave all essential roles, the remaining ones are marked as absent with -1.
    """
    stated = author_roles(rig)
    found = {role: index[bone] for role, bone in stated.items() if bone in index}
    if len(set(found.values())) < len(found) or not mapping.is_in_order(skeleton, found):
        return {}
    is_whole = stated.keys() >= set(ESSENTIAL)
    return found | {role: -1 for role in ROLES if is_whole and role not in stated}


def _certain(found: HumanoidMap) -> set[str]:
    return found.roles.keys() - found.guessed


def _listed(owner: str, skeleton: Skeleton, guessed: Roles) -> Message | None:
    """A note for a report that lists the guessed roles, the essential ones first."""
    first = sorted(guessed, key=lambda role: role not in ESSENTIAL)[:LISTED]
    parts = joined(
        Message("'{}' as {}", skeleton.names[guessed[role]], Message(label(role))) for role in first
    )
    if (more := len(guessed) - LISTED) > 0:
        return Message("guessed by shape in '{}': {} and {} more", owner, parts, more)
    return Message("guessed by shape in '{}': {}", owner, parts) if guessed else None


def _parts(rig: Object) -> Any:
    """The rig's stored map, with an entry for every role."""
    parts = HumanoidSettings.stamp(rig).parts
    bone_settings.number_all(rig)
    for role in ROLES:
        if role not in parts:
            parts.add().name = role
    return parts
