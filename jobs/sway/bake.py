"""Simulates a rig's groups into its sway layer."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import cache
from typing import TypeVar

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import kept_poses, pose, sway_keys, sway_layer
from ...bridge.data import actions, objects
from ...bridge.scene import vrm_springs
from ...errors import SakugaError, check_size
from ...messages import Message, counted, quoted
from ...properties import bones as bone_settings
from ...properties.sway import SwaySettings
from ...solvers import threads
from ...solvers.frames import FrameRange
from ...solvers.math.arrays import inverted, length, unit
from ...solvers.progress import Progress, Task
from ...solvers.rig import growth
from ...solvers.rig.skeleton import Motion
from ...solvers.sway import simulation
from ...solvers.sway.bone_chains import BoneChains
from ...solvers.sway.inputs import SwayInputs
from ..core import recent_results
from ..core.runner import Job, Report
from ..results import action_result
from ..rig import humanoid, sway_layers, takeover
from . import earlier, from_action, surroundings
from .from_action import FLATTENED
from .surroundings import Meshes

T = TypeVar("T")

MAX_BONES = 5_000
_SWITCHES = ("enabled", "mute")


def read_unflattened(
    scene: Scene,
    rig: Object,
    frame_range: FrameRange,
    meshes: Meshes = Meshes.ALL,
    rounds_size: bool | None = None,
    is_draft: bool = False,
) -> Task[SwayInputs]:
    """Like `read`, but without any sway that Sway to Action has keyed on the bones."""
    leftovers = action_result.stale_values(rig, FLATTENED)

    def rewound(temp_copy: Object) -> None:
        _set_values(temp_copy, leftovers)
        from_action.rewind(temp_copy)

    inputs = yield from read(
        scene,
        rig,
        frame_range,
        lambda copy: _set_values(copy, leftovers),
        meshes,
        rounds_size,
        is_draft,
    )
    if not from_action.is_needed(rig):
        return inputs
    plain = yield from read(scene, rig, frame_range, rewound, Meshes.NONE, is_draft=is_draft)
    return from_action.with_chains_of(inputs, plain.motion)


def simulate(rig: Object, inputs: SwayInputs, frame_range: FrameRange, is_preview: bool) -> Job:
    rotations = yield from threads.in_background(simulation.simulated(inputs, recent_results.steps))
    offsets = simulation.applied(inputs, rotations)
    keys = yield from sway_keys.write(rotated_names(inputs), offsets, frame_range)
    _set_values(rig, action_result.stale_values(rig, FLATTENED))
    kept = sway_layers.replace(rig, swaying_names(inputs.chains), keys, is_preview)
    SwaySettings.stored(rig).layer[sway_layer.SCALE] = inputs.scale
    if not is_preview:
        earlier.keep(rig, inputs, frame_range, rotations)
    text = Message(
        "Baked {} over {}",
        counted(len(inputs.chains.bones), "bone"),
        counted(len(frame_range), "frame"),
    )
    warning = Message("the edited bake is kept as '{}'", kept[0]) if kept else None
    return Report(text).with_warnings(warning)


def clear(rig: Object) -> Report:
    objects.check_editable(rig)
    sway = SwaySettings.of(rig)
    sway.auto_update, sway.inputs, sway.order = False, "", ""
    recent_results.steps.clear()
    _set_values(rig, action_result.stale_values(rig, FLATTENED))
    if kept := sway_layers.remove(rig):
        return Report("Removed the sway; the edited bake is kept as '{}'", kept[0], warning=True)
    return Report("Removed the sway")


def read(
    scene: Scene,
    rig: Object,
    frame_range: FrameRange,
    prepare: Callable[[Object], None] = lambda _: None,
    meshes: Meshes = Meshes.ALL,
    rounds_size: bool | None = None,
    is_draft: bool = False,
) -> Task[SwayInputs]:
    """Sample all that the simulation needs.

    `prepare` may change the copy of the rig that is sampled. For `rounds_size`, see
    `surroundings.read`. A draft samples the rig only on the steps of `on_twos`.
    """
    chains = chains_of(rig)
    pose.check_posable(rig)
    swaying, of_mmd = swaying_names(chains), _mmd_bones(rig)
    posed_by_vrm = swaying if vrm_springs.are_live(rig) else []
    posed_by_ik: set[str] = set()
    body = cache(lambda: humanoid.roles(rig, chains.skeleton).values())

    def unswayed(temp_copy: Object) -> None:
        """Remove sway and other physics.

        IK counts as animation, except where MMD physics replaces it.
        """
        sway_layers.leave_out(temp_copy)
        _check_ik(rig, temp_copy, chains, body)
        takeover.forget_vrm_pose(temp_copy, posed_by_vrm)
        _disable(takeover.physics_constraints(temp_copy, swaying))
        _disable(takeover.ik_constraints(temp_copy, of_mmd))
        posed_by_ik.update(*(chain for _, _, chain in takeover.ik_chains(temp_copy, swaying)))
        prepare(temp_copy)

    def without_ik(temp_copy: Object) -> None:
        unswayed(temp_copy)
        _disable(takeover.ik_constraints(temp_copy, swaying))

    def watch(evaluated: Object) -> tuple[float, bool]:
        settings = SwaySettings.stored(evaluated)
        return settings.influence, settings.reset

    def sampled(sampling: Task[T]) -> Task[T]:
        return takeover.without_vrm_springs(rig, sampling)

    def filled(motion: Motion) -> Motion:
        return growth.at_full_size(motion.at(rows).inbetweened(stepped))

    stepped = on_twos(frame_range) if is_draft else frame_range
    frames = stepped.keyed.tolist() if is_draft else frame_range.frames
    rows = np.searchsorted(frames, frame_range.all, "right") - 1 if is_draft else slice(None)
    rest, ik = chains.skeleton, {}
    yield Progress(Message("Reading poses"), 0, len(frames))
    motion, keyed = yield from sampled(
        kept_poses.sample(scene, rig, frames, rest, unswayed, watch, recent_results.steps)
    )
    yield Progress(Message("Reading poses"), len(frames), len(frames))
    motion, names = filled(motion), rest.names
    usable = np.abs(np.linalg.det(motion.pose[:, chains.bones, :3, :3])).min(0) > 1e-18
    for bone in chains.bones[~usable]:
        pose.checked(names[bone], motion.pose[:, bone])
    if posed_by_ik:
        plain = filled(
            (yield from sampled(pose.sample_at_any_size(scene, rig, frames, without_ik, rest=rest)))
        )
        for bone in sorted(map(names.index, posed_by_ik)):
            added = inverted(plain.in_parent(bone)) @ motion.in_parent(bone)
            ik[bone] = unit(added[:, :3, :3].swapaxes(1, 2)).swapaxes(1, 2)
    yield Progress(Message("Reading objects"), 0, 1)
    influence, resets = keyed[rows].T
    inputs = yield from surroundings.read(
        scene, rig, frame_range, chains, motion, meshes, rounds_size, is_draft
    )
    return replace(inputs, resets=resets > 0, influence=influence, ik=ik)


def on_twos(frame_range: FrameRange) -> FrameRange:
    """The range with a step of 2, unless it has a longer one."""
    return replace(frame_range, step=max(frame_range.step, 2))


def chains_of(rig: Object) -> BoneChains:
    """The bones of the rig's enabled sway groups, with their tips, links and settings."""
    skeleton = pose.skeleton(rig)
    groups = {group.uid: group for group in SwaySettings.of(rig).groups if group.enabled}
    stored = [bone_settings.of(bone) for bone in pose.bones(rig)]
    bones = [bone for bone, settings in enumerate(stored) if settings.group in groups]
    if not bones:
        raise SakugaError("'{}' has no bones in an enabled sway group: run Set Up Sway", rig.name)
    check_size(quoted(rig.name), len(bones), MAX_BONES, "swaying bones", "disable a group")

    tips = skeleton.local(np.array(bones), skeleton.tips[bones])
    for point, bone in enumerate(bones):
        is_made_up = not skeleton.children[bone] and not skeleton.true_tails[bone]
        if (is_made_up or stored[bone].use_tip) and any(stored[bone].tip):
            tips[point] = stored[bone].tip
    if (spans := length(tips)).min() < 1e-4 * skeleton.size:
        name = skeleton.names[bones[spans.argmin()]]
        raise SakugaError("'{}' has no length: lengthen it, or remove it from its sway group", name)

    in_group = [stored[bone].group for bone in bones]
    point_of = {stored[bone].uid: point for point, bone in enumerate(bones) if stored[bone].uid}
    links = [
        (point, point_of[stored[bone].link])
        for point, bone in enumerate(bones)
        if stored[bone].link in point_of and groups[in_group[point]].linked
    ]
    group_settings = {uid: group.spring_settings() for uid, group in groups.items()}
    return BoneChains(
        skeleton,
        np.array(bones),
        tips,
        group_settings,
        np.array(in_group),
        np.array(links, int).reshape(-1, 2),
        np.array([stored[bone].factors for bone in bones]),
    )


def swaying_names(chains: BoneChains) -> list[str]:
    return [chains.skeleton.names[bone] for bone in chains.bones]


def rotated_names(inputs: SwayInputs) -> list[str]:
    """The names of the bones that the simulation returns rotations for, in its order."""
    return [inputs.chains.skeleton.names[bone] for bone in inputs.bones]


def _set_values(obj: Object, values: Mapping[str, Iterable[float]]) -> None:
    for path, value in values.items():
        actions.set_value(obj, path, value)


def _mmd_bones(rig: Object) -> set[str]:
    groups = SwaySettings.of(rig).groups
    uids = {each.uid for each in groups if each.origin == "MMD" and each.enabled}
    return {bone.name for bone in objects.pose_bones(rig) if bone_settings.of(bone).group in uids}


def _disable(constraints: Iterable[takeover.OnBone]) -> None:
    for _, constraint in constraints:
        constraint.enabled = False


def _check_ik(
    rig: Object, temp_copy: Object, chains: BoneChains, body: Callable[[], Iterable[int]]
) -> None:
    """Raise if a swaying bone is in the chain of an IK constraint that cannot be disabled.

    That is one on a bone of the humanoid `body`, or one whose on/off switch is keyed.
    """
    swaying, skeleton = swaying_names(chains), chains.skeleton
    keyed = cache(lambda: {curve.data_path for curve in actions.animated(rig)})
    for owner, constraint, chain in takeover.ik_chains(temp_copy, swaying):
        parts = {skeleton.names[bone] for bone in body()}
        is_keyed = any(constraint.path_from_id(each) in keyed() for each in _SWITCHES)
        if is_keyed or owner.name in parts:
            name = next(each for each in swaying if each in chain)
            raise SakugaError(
                "'{}' is in the IK chain of '{}', which would undo its sway: "
                "disable that constraint, or remove the bone from its sway group",
                name,
                owner.name,
            )
