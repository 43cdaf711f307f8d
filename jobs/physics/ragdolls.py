"""A ragdoll: from a rig to jointed parts, and back to its controls' keys."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from bpy.types import Object

from ...bridge import keys, pose
from ...errors import SakugaError
from ...properties import bones as bone_settings
from ...solvers.arrays import Floats, transformed
from ...solvers.motion.humanoid import Roles
from ...solvers.physics.parts import Part
from ...solvers.physics.ragdoll import Flesh, Ragdoll
from ...solvers.skeleton import Motion
from .. import humanoid, surroundings
from ..controls import Body
from ..feet.lock import legs_of
from . import members
from .members import Take

MASS = 60


def anatomy(rig: Object) -> tuple[Body, Roles, int]:
    """The rig's body, its humanoid map, and the bone that moves its hips."""
    body = Body.of(rig)
    mover, _ = legs_of(body)
    roles = humanoid.roles(rig, body.skeleton)
    if not {"spine", "head"} & roles.keys():
        raise SakugaError(f"'{rig.name}' has no spine or head: choose them in the Humanoid panel")
    return body, roles, mover


class Limp:
    """One rig in one bake. `whole` is its motion on the frames of the span."""

    def __init__(self, rig: Object, take: Take, whole: Motion) -> None:
        self._rig, self._take, self._whole = rig, take, whole
        self._body, roles, mover = anatomy(rig)
        self._motion = replace(self._body.motion(whole), world=take.metres @ whole.world)
        for bone in roles.values():
            pose.checked(self._body.skeleton.names[bone], self._motion.pose[:, bone])
        settings = members.settings_of(rig)
        flesh = Flesh(
            settings.mass or MASS, settings.stiffness, members.material(rig), *self._capsules()
        )
        self.ragdoll = Ragdoll(self._motion.at(take.inside), roles, mover, flesh, take.launch(rig))

    def _capsules(self) -> tuple[list[int], Floats]:
        """The rig's colliders that are on bones, and their ends and radii at rest."""
        by_uid, bones, capsules = bone_settings.by_uid(self._rig), [], []
        for each in surroundings.enabled_colliders(self._rig):
            if each.bone_uid and each.shape != "PLANE" and each.origin in ("USER", "FITTED"):
                bone = by_uid[each.bone_uid]
                ends = transformed(
                    np.array(bone.bone.matrix_local), np.array([each.start, each.end])
                )
                both = [0, 0 if each.shape == "SPHERE" else 1]
                bones.append(self._body.bone_for(bone.name))
                capsules.append(np.column_stack([ends, each.radius])[both])
        return bones, pose.finite(self._rig.name, capsules)

    def part_of(self, bone: str) -> Part:
        return self.ragdoll.part_of(self._body.bone_for(bone))

    def channels(self, poses: Mapping[Part, Floats]) -> list[keys.Channel]:
        take, settings = self._take, members.settings_of(self._rig)
        blend = keys.played(self._rig, settings.path_from_id("blend"), take.span)[:, 0].clip(0, 1)
        blend *= take.nearest > take.launch(self._rig).release
        held = {part: poses[part][take.nearest] for part in self.ragdoll.assembly.parts}
        return self._body.channels(self._whole, self.ragdoll.pose(self._motion, held, blend))
