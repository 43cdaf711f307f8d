"""Checks the user's IK goals against the rig, and turns them into the solvers' effectors."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import actions, objects
from ...errors import SakugaError, check_size
from ...messages import quoted
from ...properties.ik import IKSettings
from ...solvers.ik import SOLVERS, limbs
from ...solvers.ik.effectors import Effector
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, inverted, length, transformed
from ...solvers.rig.skeleton import Motion
from ..core import selection
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter

MAX_BONES, MAX_GOALS = 256, 64


@dataclass(frozen=True)
class Goal:
    """One goal's settings. The field names are saved in a result's record."""

    bone: str
    target: Object | None
    solver: str = "TWO_BONE"
    chain_length: int = 2
    """0 means the limb or, with a full-body solver, all bones up to the hips."""
    pole: Object | None = None
    effector: str = "HEAD"
    weight: float = 1
    use_rotation: bool = False
    softness: float = 0
    weight_path: str = ""
    """The data path on the rig at which the weight may be keyed, or ""."""


def stored(rig: Object, changes: Mapping[str, Any]) -> list[Goal]:
    """The rig's enabled goals, with the settings that a caller passed in place of their own."""
    found = []
    for each in IKSettings.of(rig).goals:
        if each.enabled:
            values: dict[str, Any] = {
                field.name: getattr(each, field.name, "") for field in fields(Goal)
            }
            for role in ("target", "pole"):
                values[role] = values[role] if selection.name_of(values[role]) else None
            values["weight_path"] = "" if "weight" in changes else each.path_from_id("weight")
            found.append(Goal(**{**values, **changes}))
    return found


def with_objects(given: Mapping[str, Any]) -> dict[str, Any]:
    """A caller's settings for a goal, with the objects in place of their names."""
    named = {role: given[role] for role in ("target", "pole") if role in given}
    return {
        **given,
        **{role: objects.named(name, role) if name else None for role, name in named.items()},
    }


@dataclass(frozen=True)
class ResolvedGoal:
    """A goal that has been checked against the rig."""

    goal: Goal
    bone: int
    """An index into the adapter's skeleton, as are those in `chain`."""
    point: Floats
    """The point that should reach the target, in the bone's space."""
    chain: list[int]
    guides: list[Object]
    """The target, and the pole if there is one."""

    def aim(self, motion: Motion, matrices: Floats, weight: Floats) -> Effector:
        """The effector, from the world matrices (frames, guides, 4, 4) of the target and pole.

        It is in armature space, so that a scaled or mirrored armature object does no harm.
        """
        local = inverted(motion.world)[:, None] @ matrices
        turn = None
        if self.goal.use_rotation:
            turn = rotations.orthonormal(pose.checked(self.guides[0].name, local[:, 0]))
        pole = local[:, 1, :3, 3] if self.goal.pole else None
        target = local[:, 0, :3, 3]
        return Effector(
            self.bone, self.point, target, weight, self.chain, turn, pole, self.goal.softness
        )


def hips_of(body: RigAdapter) -> int:
    """The hips or, on an animal or a prop, the bone that is most like them."""
    skeleton = body.skeleton
    return humanoid.roles(body.rig, skeleton).get("hips", skeleton.hips[0] if skeleton.hips else 0)


def checked(
    body: RigAdapter, goals: Sequence[Goal], free_hips: bool
) -> tuple[list[ResolvedGoal], int | None]:
    """Resolve the goals, or raise. Also returns the hips if they are free to move, or else None."""
    pose.check_posable(body.rig)
    check_size(quoted(body.rig.name), len(goals), MAX_GOALS, "goals", "disable some")
    hips = (
        hips_of(body)
        if any(SOLVERS[goal.solver].on_tree for goal in goals)
        and (free_hips or any(not goal.chain_length for goal in goals))
        else None
    )
    resolved = [_resolve(body, goal, hips, free_hips) for goal in goals]

    skeleton = body.skeleton
    turned = {bone for each in resolved for bone in [*each.chain, each.bone]}
    moved = {bone for top in turned for bone in skeleton.subtree(top)}
    for guide in (guide for each in resolved for guide in each.guides):
        for name in sorted(objects.bones_followed(guide, body.rig)):
            if name in objects.pose_bones(body.rig) and body.bone_for(name) in moved:
                raise SakugaError(
                    "'{}' follows '{}', which the chain moves: "
                    "clear its parent, constraint or driver",
                    guide.name,
                    name,
                )
    return resolved, hips if free_hips else None


def _resolve(body: RigAdapter, goal: Goal, hips: int | None, free_hips: bool) -> ResolvedGoal:
    skeleton = body.skeleton
    if not goal.bone:
        raise SakugaError("No bone of '{}' is chosen: pick one in the IK panel", body.rig.name)
    bone = body.bone_for(goal.bone)
    if not goal.target:
        raise SakugaError("'{}' has no target: pick an object in the IK panel", goal.bone)
    guides = [goal.target, goal.pole] if goal.pole else [goal.target]

    at_tip = goal.effector == "TIP"
    point = skeleton.local(bone, skeleton.tips[bone]) if at_tip else np.zeros(3)
    above = [*skeleton.ancestors(bone)[::-1], *[bone] * (at_tip or (free_hips and bone == hips))]
    end = transformed(skeleton.rest[bone], point)
    if goal.chain_length or not SOLVERS[goal.solver].on_tree:
        chain = _last_bones(body, goal, above, end)
    else:
        chain = above[above.index(hips) + (not free_hips) :] if hips in above else above[1:]
    check_size("The chain", len(chain), MAX_BONES, "bones", "shorten it")
    span = length(np.diff(np.vstack([skeleton.heads[chain], end]), axis=0)).sum()
    if span < 1e-6 * skeleton.size and not (free_hips and hips in chain):
        raise SakugaError("The chain above '{}' has no length: make it longer", goal.bone)
    # The whole body makes do without a bone that cannot be posed, but a chain needs them all.
    usable = [each for each in chain if body.posable[each]]
    body.check_posable(chain if goal.chain_length or not usable else usable)
    for each in usable:
        is_solved = body.deforming.members[each] in body.graph.chain_of
        _check_keys_count(body.rig, skeleton.names[each], is_solved)
    return ResolvedGoal(goal, bone, point, usable, guides)


def _check_keys_count(rig: Any, name: str, is_solved: bool) -> None:
    """Raise if a constraint or driver would override the keys on that bone.

    On a bone that Blender's IK solves, such as an MMD knee, a Limit Rotation is harmless.
    """
    bone = pose.named(rig, name)
    for constraint in pose.active_constraints(bone):
        if constraint.type == "LIMIT_ROTATION" and not is_solved:
            raise SakugaError(
                "'{}' is held by the constraint '{}': disable it, and use the bone's IK limits",
                name,
                constraint.name,
            )
    path = f"{bone.path_from_id()}.rotation"
    if any(each.data_path.startswith(path) and not each.mute for each in actions.drivers(rig)):
        raise SakugaError("'{}' is turned by a driver: mute it, or choose another chain", name)


def _last_bones(body: RigAdapter, goal: Goal, above: list[int], end: Floats) -> list[int]:
    """The last `chain_length` bones of `above`. Twist bones do not count toward a limb's two."""
    count = goal.chain_length or 2
    if len(above) < count:
        if above:
            raise SakugaError(
                "'{}' has too few parents for a chain of {}: set Chain Length to {}",
                goal.bone,
                count,
                len(above),
            )
        raise SakugaError(
            "'{}' has too few parents for a chain of {}: reach with its tip", goal.bone, count
        )
    if not goal.chain_length and (limb := limbs.limb_in(body.skeleton, above, end)):
        return limb
    parts = limbs.segments(body.skeleton, above)
    return [*parts[-2], *parts[-1]] if count == 2 and len(parts) > 1 else above[-count:]
