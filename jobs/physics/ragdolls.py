"""Converts a ragdoll from a rig to jointed rigid bodies, and their motion back to keys."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...bridge.animation import pose
from ...bridge.data import actions
from ...errors import SakugaError
from ...properties import bones as bone_settings
from ...solvers.humanoid.mapping import Roles
from ...solvers.math.arrays import Floats, transformed
from ...solvers.physics.model import RigidBody
from ...solvers.physics.ragdoll import Ragdoll, RagdollSettings
from ...solvers.rig.skeleton import Motion
from ..foot_lock.lock import legs_of
from ..rig import humanoid
from ..rig.rig_adapter import RigAdapter
from ..world import environment
from . import participants
from .participants import BakeContext

MASS = 60


def read_body(rig: Object) -> tuple[RigAdapter, Roles, int]:
    """The rig's adapter, its humanoid map, and the bone that moves its hips."""
    body = RigAdapter.of(rig)
    mover, _ = legs_of(body)
    roles = humanoid.roles(rig, body.skeleton)
    if not {"spine", "head"} & roles.keys():
        raise SakugaError("'{}' has no spine or head: choose them in the Humanoid panel", rig.name)
    return body, roles, mover


class RagdollBake:
    """One rig in one bake. `rig_motion` is its motion on the frames of the span."""

    def __init__(self, rig: Object, baking: BakeContext, rig_motion: Motion) -> None:
        self._rig, self._baking, self._whole = rig, baking, rig_motion
        self._body, roles, mover = read_body(rig)
        self._motion = replace(
            self._body.motion(rig_motion), world=baking.metres @ rig_motion.world
        )
        for bone in roles.values():
            pose.checked(self._body.skeleton.names[bone], self._motion.pose[:, bone])
        settings = participants.settings_of(rig)
        ragdoll_settings = RagdollSettings(
            settings.mass or MASS, settings.stiffness, participants.material(rig), *self._capsules()
        )
        self.ragdoll = Ragdoll(
            self._motion.at(baking.inside), roles, mover, ragdoll_settings, baking.launch(rig)
        )

    def _capsules(self) -> tuple[list[int], Floats]:
        """The rig's colliders that are on bones, and their ends and radii at rest."""
        by_uid, bones, capsules = bone_settings.by_uid(self._rig), [], []
        for each in environment.enabled_colliders(self._rig):
            if each.bone_uid and each.shape != "PLANE" and each.origin in ("USER", "FITTED"):
                bone = by_uid[each.bone_uid]
                ends = transformed(
                    np.array(bone.bone.matrix_local), np.array([each.start, each.end])
                )
                both = [0, 0 if each.shape == "SPHERE" else 1]
                bones.append(self._body.bone_for(bone.name))
                capsules.append(np.column_stack([ends, each.radius])[both])
        return bones, pose.finite(self._rig.name, capsules)

    def part_of(self, bone: str) -> RigidBody:
        return self.ragdoll.part_of(self._body.bone_for(bone))

    def channels(self, poses: Mapping[RigidBody, Floats]) -> list[actions.Channel]:
        baking, settings = self._baking, participants.settings_of(self._rig)
        blend = actions.evaluate_setting(self._rig, settings.path_from_id("blend"), baking.span)[
            :, 0
        ].clip(0, 1)
        blend *= baking.nearest > baking.launch(self._rig).release
        held = {part: poses[part][baking.nearest] for part in self.ragdoll.assembly.parts}
        return self._body.channels(self._whole, self.ragdoll.pose(self._motion, held, blend))
