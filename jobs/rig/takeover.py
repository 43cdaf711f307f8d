"""Switches off whatever else moves a rig's swaying bones, and switches it on again.

That is IK on hair, MMD Tools' built physics, and the VRM add-on's springs. Each would override
the sway layer or add to it.
"""

import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any, TypeVar

from bpy.types import Object, PoseBone
from mathutils import Matrix

from ...bridge.data import objects
from ...bridge.scene import mmd_physics, vrm_springs
from ...properties import bones as bone_settings
from ...properties.sway import SwaySettings
from ...solvers.progress import Task

T = TypeVar("T")
OnBone = tuple[PoseBone, Any]
"""A constraint and its bone."""


def ik_chains(rig: Object, bones: Collection[str]) -> Iterator[tuple[Any, Any, list[str]]]:
    """Yields (bone, constraint, chain's names) for each enabled IK that moves one of `bones`."""
    for owner in objects.pose_bones(rig):
        for constraint in owner.constraints:
            if constraint.enabled and constraint.type in ("IK", "SPLINE_IK"):
                above = [owner, *owner.parent_recursive][
                    not getattr(constraint, "use_tail", True) :
                ]
                chain = [each.name for each in above[: constraint.chain_count or None]]
                if any(name in bones for name in chain):
                    yield owner, constraint, chain


def ik_constraints(rig: Object, bones: Collection[str]) -> list[OnBone]:
    """The constraints of `ik_chains`, and any Damped Track below a chain with the same target."""
    found = []
    for owner, constraint, _ in ik_chains(rig, bones):
        found.append((owner, constraint))
        found += [
            (child, each)
            for child in owner.children
            for each in child.constraints
            if each.type == "DAMPED_TRACK" and each.enabled and _aim(each) == _aim(constraint)
        ]
    return found


def physics_constraints(rig: Object, bones: Collection[str]) -> list[OnBone]:
    """The constraints with which MMD Tools has the bones follow its rigid bodies."""
    owners = (objects.pose_bones(rig)[name] for name in bones)
    found = ((bone, bone.constraints.get(mmd_physics.TRACKING_CONSTRAINT)) for bone in owners)
    return [(bone, each) for bone, each in found if each and each.enabled]


def constraints(rig: Object, bones: Collection[str]) -> list[OnBone]:
    """All the enabled constraints that would override sway on those bones."""
    return ik_constraints(rig, bones) + physics_constraints(rig, bones)


def is_needed(rig: Object, bones: Collection[str]) -> bool:
    return bool(constraints(rig, bones)) or vrm_springs.are_live(rig)


def mute_constraints(rig: Object, bones: Collection[str]) -> None:
    """The part of `switch_off` that changes only the object, and so suits a temporary copy."""
    mute(constraints(rig, bones))


def mute(chosen: Iterable[OnBone]) -> None:
    """Switch constraints off, until `switch_on`."""
    for bone, constraint in chosen:
        record = _record(bone) | {constraint.name: bone.constraints.find(constraint.name)}
        bone_settings.of(bone).muted = json.dumps(record)
        constraint.enabled = False


def switch_off(rig: Object, bones: Collection[str]) -> None:
    """Mute the constraints that would override sway on those bones, and pause the VRM springs."""
    mute_constraints(rig, bones)
    if vrm_springs.are_live(rig) and objects.is_local(rig.data):  # type: ignore[arg-type]
        forget_vrm_pose(rig, bones)
        vrm_springs.set_live(rig, False)
        SwaySettings.stamp(rig).paused_vrm_springs = True


def switch_on(rig: Object) -> None:
    """Undo `switch_off`."""
    enable_constraints(rig)
    if (sway := SwaySettings.of(rig)).paused_vrm_springs:
        vrm_springs.set_live(rig, True)
        sway.paused_vrm_springs = False


def enable_constraints(rig: Object) -> None:
    """Undo `mute_constraints`."""
    for constraint in muted(rig):
        constraint.enabled = True
    for bone in objects.pose_bones(rig):
        if bone_settings.of(bone).muted:
            bone_settings.of(bone).muted = ""


def muted(rig: Object) -> list[Any]:
    """The constraints that `switch_off` has switched off: by name or, once renamed, by position."""
    found: list[Any] = []
    for bone in objects.pose_bones(rig):
        stack = bone.constraints
        for name, position in _record(bone).items() if stack else ():
            found += [stack[name]] if name in stack else stack[position : position + 1]
    return [each for each in found if not each.enabled]


def without_vrm_springs(rig: Object, task: Task[T]) -> Task[T]:
    """Run the task with the add-on's springs off, since they pose temporary copies of the rig too.

    They are on again whenever the task yields, so that cancelling it changes nothing.
    """
    while True:
        were_live = vrm_springs.are_live(rig)
        vrm_springs.set_live(rig, False)
        try:
            progress = next(task)
        except StopIteration as end:
            return end.value
        finally:
            vrm_springs.set_live(rig, were_live)
        yield progress


def forget_vrm_pose(rig: Object, bones: Collection[str]) -> None:
    """Reset the bones' rotations, in which the VRM add-on's springs leave their last pose."""
    for name in bones:
        bone = objects.pose_bones(rig)[name]
        bone.matrix_basis = Matrix.LocRotScale(bone.location, None, bone.scale)


def _record(bone: PoseBone) -> dict[str, int]:
    text = bone_settings.of(bone).muted
    return json.loads(text) if text else {}


def _aim(constraint: Any) -> tuple[Object | None, str]:
    return constraint.target, getattr(constraint, "subtarget", "")
