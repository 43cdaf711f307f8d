"""Reads a rig's bone constraints into the solvers' `ConstraintGraph`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from bpy.types import Object, PoseBone

from ...solvers.control_rig.constraint_graph import (
    BoneConstraint,
    ConstraintGraph,
    Effect,
    IKConstraintChain,
)
from ..data import actions
from . import pose, sway_layer

_COPIES = {
    "COPY_TRANSFORMS": Effect.COPY,
    "COPY_ROTATION": Effect.TURN,
    "COPY_LOCATION": Effect.MOVE,
}
_AIMS = ("DAMPED_TRACK", "STRETCH_TO", "TRACK_TO", "LOCKED_TRACK")
_CHAINS = ("IK", "SPLINE_IK")
_HARMLESS = ("LIMIT_", "COPY_SCALE", "MAINTAIN_VOLUME", "FLOOR")


def read_graph(rig: Object, either_way: bool = False) -> ConstraintGraph:
    """The rig's constraints, with the influences that they have now.

    With `either_way`, every driven IK/FK switch is treated as if it were animated.
    """
    skeleton, bones = pose.skeleton(rig), pose.bones(rig)
    index = {name: number for number, name in enumerate(skeleton.names)}
    animated = cache(lambda: _animated_paths(rig))

    def bone_of(target: Object | None, name: str) -> int:
        return index.get(name, -1) if target == rig else -1

    driven = {curve.data_path for curve in actions.drivers(rig) if either_way}

    def switches(constraint: Any) -> bool:
        path = constraint.path_from_id()
        if constraint.type == "COPY_TRANSFORMS" and f"{path}.influence" in driven:
            return True
        return any(f"{path}.{name}" in animated() for name in ("influence", "mute", "enabled"))

    links: list[list[BoneConstraint]] = [[] for _ in bones]
    chains: list[IKConstraintChain] = []
    idle: list[IKConstraintChain] = []
    for number, bone in enumerate(bones):
        for each in _posing(bone):
            varies = switches(each)
            acts = varies or (each.enabled and each.influence > 0)
            if not (acts or (either_way and each.enabled and each.type == "IK")):
                continue
            holder, influence = _holder(each), each.influence * each.enabled
            target = bone_of(getattr(holder, "target", None), getattr(holder, "subtarget", ""))
            if each.type in _CHAINS:
                above = [number, *skeleton.ancestors(number)][not getattr(each, "use_tail", True) :]
                pole = getattr(each, "pole_target", None)
                pole = bone_of(pole, each.pole_subtarget) if pole else None
                members = tuple(above[: each.chain_count or None][::-1])
                chain = IKConstraintChain(
                    each.name, members, number, target, pole, varies or influence < 1
                )
                (chains if acts else idle).extend([chain] * bool(members))
            else:
                aim = getattr(each, "head_tail", 0.0), _axis(each), each.type == "STRETCH_TO"
                link = BoneConstraint(
                    each.name, _effect(each), target, influence, varies, *aim, _order(bone, each)
                )
                links[number].append(_as_addition(bone, each, link) or link)
    return ConstraintGraph(
        skeleton,
        tuple(map(tuple, links)),
        tuple(chains),
        tuple(idle),
        locked=np.array([all(bone.lock_location) and all(bone.lock_rotation) for bone in bones]),
        shaped=np.array([bone.custom_shape is not None for bone in bones]),
        connected=np.array([bone.bone.use_connect for bone in bones]),
        local_location=np.array([bone.bone.use_local_location for bone in bones]),
    )


def _posing(bone: PoseBone) -> Iterator[Any]:
    """The bone's constraints that can change its pose, other than limits and sway."""
    for each in bone.constraints:
        if each.is_valid and not (
            each.type.startswith(_HARMLESS) or sway_layer.is_layer_constraint(each)
        ):
            yield each


def _holder(constraint: Any) -> Any:
    """The struct that names the constraint's target: for an Armature constraint, its heaviest."""
    return max(getattr(constraint, "targets", ()), key=lambda each: each.weight, default=constraint)


def _effect(constraint: Any) -> Effect:
    if constraint.type in _AIMS:
        return Effect.AIM
    if constraint.type in ("CHILD_OF", "ARMATURE"):
        return Effect.ADOPT
    effect = _COPIES.get(constraint.type, Effect.OTHER)
    whole = all(getattr(constraint, f"use_{axis}", True) for axis in "xyz")
    if whole and {constraint.owner_space, constraint.target_space} <= {"WORLD", "POSE"}:
        return effect
    return Effect.OWN_TURN if whole and effect in (Effect.COPY, Effect.TURN) else Effect.OTHER


def _as_addition(bone: PoseBone, constraint: Any, link: BoneConstraint) -> BoneConstraint | None:
    """The link for a Transformation constraint that adds a share of its target's local motion."""
    if constraint.type != "TRANSFORM" or link.target < 0 or not constraint.use_motion_extrapolate:
        return None
    turns = constraint.map_to == "ROTATION"
    suffix, mix = ("_rot", constraint.mix_mode_rot) if turns else ("", constraint.mix_mode)
    low, high, least, most = (
        np.array([getattr(constraint, f"{end}_{axis}{suffix}") for axis in "xyz"])
        for end in ("from_min", "from_max", "to_min", "to_max")
    )
    if not (
        constraint.map_from == constraint.map_to != "SCALE"
        and constraint.owner_space == constraint.target_space == "LOCAL"
        and mix in ("ADD", "AFTER")
        and all(getattr(constraint, f"map_to_{axis}_from") == axis.upper() for axis in "xyz")
        and (low < high).all()
        and np.allclose(least * high, most * low, atol=1e-4)
    ):
        return None
    read, written = (
        next((order for order in (given, bone.rotation_mode) if len(order) == 3), "XYZ")
        for given in (constraint.from_rotation_mode, constraint.to_euler_order)
    )
    effect, gains = Effect.ADD_TURN if turns else Effect.ADD_MOVE, (most - least) / (high - low)
    return replace(
        link, effect=effect, gains=gains, euler_orders=(read, written), sums_angles=mix == "ADD"
    )


def _order(bone: PoseBone, constraint: Any) -> str:
    if _effect(constraint) is not Effect.TURN or constraint.owner_space != "WORLD":
        return ""
    orders = (constraint.euler_order, bone.rotation_mode)
    return next((order for order in orders if len(order) == 3), "XYZ")


def _axis(constraint: Any) -> Any:
    name = getattr(constraint, "track_axis", "TRACK_Y")
    return np.eye(3)["XYZ".index(name[-1])] * (-1 if "NEGATIVE" in name else 1)


def _animated_paths(rig: Object) -> set[str]:
    """Properties whose keys differ, and those that are driven by them."""
    animation: Any = rig.animation_data
    if not animation:
        return set()
    strips = actions.strips(rig, muted_too=False)
    played = filter(None, [animation.action, *(strip.action for strip in strips)])
    read = {target.data_path for target in actions.driver_targets(rig)}
    keyed = {
        curve.data_path
        for action in played
        for curve in actions.all_curves(action)
        if (curve.data_path in read or curve.data_path.endswith(("influence", "mute", "enabled")))
        and len({point.co[1] for point in curve.keyframe_points}) > 1
    }
    return keyed | {
        curve.data_path
        for curve in (animation.drivers if keyed else ())
        for variable in curve.driver.variables
        if variable.targets[0].data_path in keyed
    }
