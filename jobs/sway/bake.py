"""Simulates a rig's groups into its sway layer."""

from collections.abc import Callable, Iterable, Mapping

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge import keys, layer, objects, pose, vrm_springs
from ...errors import SakugaError, check_size
from ...properties import bones as bone_settings
from ...solvers.arrays import Floats, inverted, length, mean_scale, unit
from ...solvers.progress import Task
from ...solvers.sway import swing
from ...solvers.sway.strands import Strands
from ...solvers.timing import Shot
from ...solvers.verlet.world import to_metres
from .. import humanoid, layers, surroundings, takeover
from ..results import action_result
from ..runner import Job, Report, counted
from . import unflatten
from .unflatten import FLATTENED

MOST_BONES = 5_000
_SWITCHES = ("enabled", "mute")


def read_unflattened(scene: Scene, rig: Object, shot: Shot) -> Task[swing.Inputs]:
    """The inputs, without the sway that a flattened action plays or has left on the bones."""
    leftovers = action_result.leftovers(rig, FLATTENED)

    def rewound(stand_in: Object) -> None:
        _set_values(stand_in, leftovers)
        unflatten.rewind(stand_in)

    inputs = yield from read(scene, rig, shot, lambda copy: _set_values(copy, leftovers))
    if not unflatten.is_needed(rig):
        return inputs
    return unflatten.with_strands_of(inputs, (yield from read(scene, rig, shot, rewound)).motion)


def simulate(rig: Object, inputs: swing.Inputs, shot: Shot, is_preview: bool) -> Job:
    offsets = yield from swing.swing(inputs)
    _set_values(rig, action_result.leftovers(rig, FLATTENED))
    kept = write(rig, inputs, offsets, shot, is_preview)
    text = f"Baked {counted(len(inputs.strands.bones), 'bone')} over {counted(len(shot), 'frame')}"
    return Report(f"{text}; the edited bake is kept as '{kept[0]}'", True) if kept else Report(text)


def clear(rig: Object) -> Report:
    objects.check_editable(rig)
    sway = properties.of(rig).sway
    sway.auto_update, sway.inputs = False, ""
    _set_values(rig, action_result.leftovers(rig, FLATTENED))
    if kept := layers.remove(rig):
        return Report(f"Removed the sway; the edited bake is kept as '{kept[0]}'", warning=True)
    return Report("Removed the sway")


def read(
    scene: Scene, rig: Object, shot: Shot, prepare: Callable[[Object], None] = lambda _: None
) -> Task[swing.Inputs]:
    """All that the simulation needs. `prepare` may give the rig's stand-in another action."""
    strands = strands_of(rig)
    pose.check_posable(rig)
    swaying, of_mmd = swaying_names(strands), _mmd_bones(rig)
    posed_by_vrm = swaying if vrm_springs.are_live(rig) else []
    posed_by_ik: set[str] = set()
    keyed: list[tuple[float, bool]] = []

    def unswayed(stand_in: Object) -> None:
        """IK counts as animation, except on bones that an MMD rigid body moves in its place."""
        layers.leave_out(stand_in)
        _check_ik(rig, stand_in, strands)
        takeover.forget_vrm_pose(stand_in, posed_by_vrm)
        _disable(takeover.physics_constraints(stand_in, swaying))
        _disable(takeover.ik_constraints(stand_in, of_mmd))
        posed_by_ik.update(*(chain for _, _, chain in takeover.ik_chains(stand_in, swaying)))
        prepare(stand_in)

    def without_ik(stand_in: Object) -> None:
        unswayed(stand_in)
        _disable(takeover.ik_constraints(stand_in, swaying))

    def watch(evaluated: Object) -> None:
        settings = properties.stored(evaluated).sway
        keyed.append((settings.influence, settings.reset))

    sampling = pose.sample(scene, rig, shot.frames, unswayed, watch)
    motion = (yield from takeover.without_vrm_springs(rig, sampling)).inbetweened(shot)
    names = strands.skeleton.names
    usable = np.abs(np.linalg.det(motion.pose[:, strands.bones, :3, :3])).min(0) > 1e-18
    for bone in strands.bones[~usable]:
        pose.checked(names[bone], motion.pose[:, bone])

    holder = motion.to_world(strands.bones[strands.roots[:1]])
    metres = to_metres(strands.skeleton.size * float(np.median(mean_scale(holder))))
    own = objects.meshes_of(rig, scene, hidden_too=True)
    world, carried_by = yield from surroundings.sample(scene, rig, shot, metres, motion, own)
    influence, resets = np.array(keyed).T
    motion, timing, ik = motion.placed(metres), surroundings.timing(rig, shot), {}
    if posed_by_ik:
        sampling = pose.sample(scene, rig, shot.frames, without_ik)
        plain = (yield from takeover.without_vrm_springs(rig, sampling)).inbetweened(shot)
        for bone in sorted(map(names.index, posed_by_ik)):
            added = inverted(plain.in_parent(bone)) @ motion.in_parent(bone)
            ik[bone] = unit(added[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)
    return swing.Inputs(strands, motion, world, carried_by, resets > 0, influence, timing, ik)


def write(
    rig: Object,
    inputs: swing.Inputs,
    offsets: Floats,
    shot: Shot,
    preview: bool = False,
) -> list[str]:
    """Replace the rig's layer. Returns the names of edited bakes, which are kept."""
    kept = layers.replace(rig, swaying_names(inputs.strands), rotated_names(inputs), offsets, shot)
    sway = properties.stamp(rig).sway
    layer.label(sway.layer, preview)
    return kept


def strands_of(rig: Object) -> Strands:
    skeleton = pose.skeleton(rig)
    groups = {group.uid: group for group in properties.of(rig).sway.groups if group.enabled}
    stored = [bone_settings.of(bone) for bone in pose.bones(rig)]
    bones = [bone for bone, settings in enumerate(stored) if settings.group in groups]
    if not bones:
        raise SakugaError(f"'{rig.name}' has no bones in an enabled sway group: run Set Up Sway")
    check_size(f"'{rig.name}'", len(bones), MOST_BONES, "swaying bones", "disable a group")

    tips = skeleton.local(np.array(bones), skeleton.tips[bones])
    for point, bone in enumerate(bones):
        is_made_up = not skeleton.children[bone] and not skeleton.true_tails[bone]
        if (is_made_up or stored[bone].use_tip) and any(stored[bone].tip):
            tips[point] = stored[bone].tip
    if (spans := length(tips)).min() < 1e-4 * skeleton.size:
        name = skeleton.names[bones[spans.argmin()]]
        raise SakugaError(f"'{name}' has no length: lengthen it, or remove it from its sway group")

    in_group = [stored[bone].group for bone in bones]
    point_of = {stored[bone].uid: point for point, bone in enumerate(bones) if stored[bone].uid}
    links = [
        (point, point_of[stored[bone].link])
        for point, bone in enumerate(bones)
        if stored[bone].link in point_of and groups[in_group[point]].linked
    ]
    feels = {uid: group.feel() for uid, group in groups.items()}
    return Strands(
        skeleton,
        np.array(bones),
        tips,
        feels,
        np.array(in_group),
        np.array(links, int).reshape(-1, 2),
        np.array([stored[bone].factors for bone in bones]),
    )


def swaying_names(strands: Strands) -> list[str]:
    return [strands.skeleton.names[bone] for bone in strands.bones]


def rotated_names(inputs: swing.Inputs) -> list[str]:
    """The bones that a swing gives rotations for, in its order."""
    return [inputs.strands.skeleton.names[bone] for bone in inputs.bones]


def _set_values(obj: Object, values: Mapping[str, Iterable[float]]) -> None:
    for path, value in values.items():
        keys.set_value(obj, path, value)


def _mmd_bones(rig: Object) -> set[str]:
    groups = properties.of(rig).sway.groups
    uids = {each.uid for each in groups if each.origin == "MMD" and each.enabled}
    return {bone.name for bone in objects.pose_bones(rig) if bone_settings.of(bone).group in uids}


def _disable(constraints: Iterable[takeover.OnBone]) -> None:
    for _, constraint in constraints:
        constraint.enabled = False


def _check_ik(rig: Object, stand_in: Object, strands: Strands) -> None:
    """IK is switched off for sway, unless it is a limb's, or its switch is keyed."""
    swaying, skeleton = swaying_names(strands), strands.skeleton
    for owner, constraint, chain in takeover.ik_chains(stand_in, swaying):
        parts = {skeleton.names[bone] for bone in humanoid.roles(rig, skeleton).values()}
        is_keyed = any(keys.is_animated(rig, constraint.path_from_id(each)) for each in _SWITCHES)
        if is_keyed or owner.name in parts:
            name = next(each for each in swaying if each in chain)
            raise SakugaError(
                f"'{name}' is in the IK chain of '{owner.name}', which would undo its sway: "
                "disable that constraint, or remove the bone from its sway group"
            )
