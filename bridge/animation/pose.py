"""Reads rigs and objects into the solvers' `Skeleton` and `Motion`, now or over many frames."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Action, Object, PoseBone, Scene
from mathutils import Matrix

from ...errors import SakugaError, check_size
from ...messages import Message, quoted
from ...solvers.humanoid import upright
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats, Z, inverted, mean_scale, times, unit
from ...solvers.progress import Progress, Task
from ...solvers.rig.skeleton import Motion, Skeleton, nearest_axis
from ..data import actions, buffers, objects
from . import snapshot
from .constant_curves import FEWEST_FRAMES, ConstantCurves
from .fcurve_eval import ActionEvaluator
from .temp_scene import TempScene, sample_frames

MAX_POSES = 5_000_000
"""The most bones times frames that are sampled."""
AT_REST = {
    "location": (0, 0, 0),
    "rotation_quaternion": (1, 0, 0, 0),
    "rotation_euler": (0, 0, 0),
    "rotation_axis_angle": (0, 0, 1, 0),
    "scale": (1, 1, 1),
}
DELTAS = ("delta_location", "delta_rotation_euler", "delta_rotation_quaternion", "delta_scale")


def bones(rig: Object) -> list[PoseBone]:
    """The rig's pose bones in the skeleton's order, in which a parent precedes its children."""
    ordered = [bone for bone in objects.pose_bones(rig) if bone.parent is None]
    children: dict[str, list[PoseBone]] = {}
    for bone in objects.pose_bones(rig):
        if bone.parent:
            children.setdefault(bone.parent.name, []).append(bone)
    for bone in ordered:
        ordered.extend(children.get(bone.name, ()))
    return ordered


def named(rig: Object, name: str) -> PoseBone:
    if name not in objects.pose_bones(rig):
        raise SakugaError("'{}' has no bone named '{}': choose another", rig.name, name)
    return objects.pose_bones(rig)[name]


def skeleton(rig: Object) -> Skeleton:
    """The rig's rest skeleton. Its up axis is found from its legs, or else from the world's Z."""
    ordered = [bone.bone for bone in bones(rig)]
    if not ordered:
        raise SakugaError("'{}' has no bones: add some in Edit Mode", rig.name)
    index = {bone.name: number for number, bone in enumerate(ordered)}
    data: Any = rig.data
    place = {name: number for number, name in enumerate(data.bones.keys())}
    order = [place[name] for name in index]
    found = Skeleton(
        names=tuple(index),
        parents=np.array([index[bone.parent.name] if bone.parent else -1 for bone in ordered]),
        rest=buffers.read_matrices(data.bones, "matrix_local")[order].astype(float),
        lengths=buffers.read(data.bones, "length")[order].astype(float),
        deforms=np.array([bone.use_deform for bone in ordered]),
        inherits_rotation=np.array([bone.use_inherit_rotation for bone in ordered]),
        inherits_scale=tuple(bone.inherit_scale for bone in ordered),
        up=Z,
        limits=limits(objects.pose_bones(rig))[
            [objects.pose_bones(rig).find(name) for name in index]
        ],
    )
    if (up := upright.axis(found)) is None:
        up = nearest_axis(unit(reference_matrix(rig)[:3, :3].T) @ Z)
    return replace(found, up=up)


def limits(posed: Any) -> Floats:
    """The IK settings (bones, 4, 3): lower limit, upper limit, lock and stiffness by axis."""

    def by_axis(name: str, dtype: type = np.float32) -> Floats:
        return np.column_stack(
            [buffers.read(posed, f"{name}_{axis}", dtype=dtype) for axis in "xyz"]
        )

    limited = by_axis("use_ik_limit", bool)
    low = np.where(limited, by_axis("ik_min"), -np.inf)
    high = np.where(limited, by_axis("ik_max"), np.inf)
    return np.stack([low, high, by_axis("lock_ik", bool), by_axis("ik_stiffness")], 1, dtype=float)


def check_posable(rig: Object) -> None:
    if rig.data.pose_position == "REST":  # type: ignore[union-attr]
        raise SakugaError("'{}' is in Rest Position: switch it to Pose Position", rig.name)


def reset_to_reference_frame(obj: Object) -> None:
    """Set the object's transform to that of its reference frame, before its action is changed.

    Blender would otherwise leave it as the old action had it at the playhead.
    """
    if snapshot.is_keyed(obj):
        scene = bpy.context.scene
        with snapshot.evaluated(scene, obj, snapshot.reference_frame(scene, obj), False) as shown:
            values = {name: getattr(shown, name)[:] for name in (*AT_REST, *DELTAS)}
        for name, value in values.items():
            setattr(obj, name, value)


def play_alone(temp_copy: Any, action: Action | None, slot: str = "") -> None:
    """Have a copy of a rig play only that action, with its unkeyed bones at rest."""
    reset_to_reference_frame(temp_copy)
    actions.assign(temp_copy, action, slot)
    temp_copy.animation_data.use_nla = False
    for bone in objects.pose_bones(temp_copy):
        bone.matrix_basis = Matrix()


def keyed_paths(rig: Object, action: Action | None) -> set[str]:
    """The transforms of the rig's bones that the action keys."""
    curves = actions.all_curves(action, actions.slot_for(action, rig)) if action else ()
    paths = {curve.data_path for curve in curves}
    posing = (each for each in paths if each.startswith("pose."))
    return {
        path
        for path in posing
        if path.rpartition(".")[2] in AT_REST and actions.has_path(rig, path)
    }


class PoseValue(NamedTuple):
    """One number of a bone's transform."""

    bone: int
    """Its index among the pose bones, which renaming does not change."""
    name: str
    component: int
    value: float


def unkeyed(rig: Any) -> list[PoseValue]:
    """The bones' values that are not at rest, and that no key or driver sets."""
    if not rig.pose:
        return []
    found = []
    keyed = {(curve.data_path, curve.array_index) for curve in actions.animated(rig)}
    for name, rest in AT_REST.items():
        rows = buffers.read(rig.pose.bones, name, len(rest))
        for bone, component in np.argwhere(rows != rest).tolist():
            if (rig.pose.bones[bone].path_from_id(name), component) not in keyed:
                found.append(PoseValue(bone, name, component, float(rows[bone, component])))
    return found


def forget_action(rig: Object) -> None:
    """Unassign the action, and reset the bones that it keyed, which Blender would leave posed."""
    if action := actions.action_of(rig):
        reset_to_reference_frame(rig)
        for path in keyed_paths(rig, action):
            actions.set_value(rig, path, AT_REST[path.rpartition(".")[2]])
        actions.assign(rig, None)


@contextmanager
def unkeyed_kept(scene: Scene, linked_too: bool = False) -> Iterator[None]:
    """Restores poses that were not keyed yet, which a change of frame inside would lose."""
    animated = (
        obj for obj in scene.objects if obj.animation_data and (linked_too or obj.is_editable)
    )
    owners = (owner for obj in animated for owner in (obj, *objects.pose_bones(obj)))
    held = [(owner, name, getattr(owner, name)[:]) for owner in owners for name in AT_REST]
    try:
        yield
    finally:
        for owner, name, value in held:
            if getattr(owner, name)[:] != value:
                setattr(owner, name, value)


def world_matrix(obj: Object) -> Floats:
    """Where the object is now."""
    return checked(obj.name, obj.matrix_world)


def reference_matrix(obj: Object) -> Floats:
    """Where the object is on its reference frame in the current scene: usually the first frame."""
    scene = bpy.context.scene
    return checked(obj.name, snapshot.matrix(scene, obj, snapshot.reference_frame(scene, obj)))


def rest_matrix(obj: Object, rig: Object) -> Floats:
    """From the object's space to that of the rig at rest, whatever pose the rig is in."""
    if obj == rig:
        return np.eye(4)
    if obj.parent is None or obj not in objects.descendants(rig):
        return inverted(reference_matrix(rig)) @ reference_matrix(obj)
    above = rest_matrix(obj.parent, rig)
    if obj.parent_type == "BONE" and (posed := objects.pose_bones(obj.parent).get(obj.parent_bone)):
        tail = buffers.matrix(posed.bone.matrix_local)
        tail[:3, 3] = posed.bone.tail_local
        above = above @ tail
    return above @ buffers.matrix(obj.matrix_parent_inverse @ obj.matrix_basis)


def own_rotation(obj: Object) -> Floats:
    """The object's rotation property as a matrix, without its delta."""
    if obj.rotation_mode == "QUATERNION":
        return rotations.from_quaternion(np.array(obj.rotation_quaternion))
    if obj.rotation_mode == "AXIS_ANGLE":
        angle, *axis = obj.rotation_axis_angle
        return rotations.about(unit(np.array(axis)), angle)
    return buffers.matrix(obj.rotation_euler.to_matrix())


def finite(name: str, matrices: Any) -> Floats:
    """The matrices as an array. Raises, naming `name`, if one is not finite."""
    array = buffers.matrix(matrices)
    buffers.check_usable(name, "transform", array)
    return array


def checked(name: str, matrices: Any) -> Floats:
    """Like `finite`, and also raises if a matrix has a scale of zero."""
    array = finite(name, matrices)
    if mean_scale(array).min() < 1e-9:
        raise SakugaError("'{}' has a scale of zero: give it a size", name)
    return array


def _read(rig: Any) -> tuple[Floats, ...]:
    return (
        buffers.matrix(rig.matrix_world),
        buffers.read_matrices(objects.pose_bones(rig), "matrix"),
        buffers.read_matrices(objects.pose_bones(rig), "matrix_basis"),
        buffers.read(objects.pose_bones(rig), "scale", 3),
    )


def _motion(rig: Object, rest: Skeleton, poses: list[tuple[Floats, ...]]) -> Motion:
    position = {name: number for number, name in enumerate(objects.pose_bones(rig).keys())}
    order = [position[name] for name in rest.names]
    world, *by_bone = (np.stack(column) for column in zip(*poses, strict=True))
    return _usable(Motion(rest, finite(rig.name, world), *(each[:, order] for each in by_bone)))


def _usable(motion: Motion) -> Motion:
    """Raises if a pose is not finite. Parents come first, so the bone named is the cause."""
    if not buffers.are_usable(motion.pose):
        for bone, name in enumerate(motion.skeleton.names):
            finite(name, motion.pose[:, bone])
    return motion


def current(rig: Object) -> Motion:
    """The pose on screen, keyed or not, as a motion of one frame."""
    checked(rig.name, rig.matrix_world)
    return _motion(rig, skeleton(rig), [_read(rig)])


def _played(
    rig: Object, rest: Skeleton, evaluator: ActionEvaluator, posed: Sequence[PoseBone]
) -> Motion:
    world = finite(rig.name, evaluator.world())
    pose, basis = np.empty((2, len(posed), len(world), 4, 4), np.float32)
    scale = np.empty((len(posed), len(world), 3), np.float32)
    for bone, parent in enumerate(rest.parents.tolist()):
        own, scale[bone] = evaluator.bone(posed[bone])
        local = times(rest.offsets[bone].astype(np.float32), own)
        basis[bone], pose[bone] = own, local if parent < 0 else pose[parent] @ local
    return _usable(Motion(rest, world, *(each.swapaxes(0, 1) for each in (pose, basis, scale))))


def check_length(rig: Object, frames: Sequence[float]) -> None:
    poses = len(objects.pose_bones(rig)) * len(frames)
    check_size(quoted(rig.name), poses, MAX_POSES, "bone poses", "shorten the range")


def sample(
    scene: Scene,
    rig: Object,
    frames: Sequence[float],
    prepare: Callable[[Object], None] = lambda _: None,
    watch: Callable[[Object], None] | None = None,
    seen: actions.Points | None = None,
    rest: Skeleton | None = None,
) -> Task[Motion]:
    """Like `sample_at_any_size`, and raises if the rig has a scale of zero on one of the frames."""
    motion = yield from sample_at_any_size(scene, rig, frames, prepare, watch, seen, rest)
    checked(rig.name, motion.world)
    return motion


def sample_at_any_size(
    scene: Scene,
    rig: Object,
    frames: Sequence[float],
    prepare: Callable[[Object], None] = lambda _: None,
    watch: Callable[[Object], None] | None = None,
    seen: actions.Points | None = None,
    rest: Skeleton | None = None,
) -> Task[Motion]:
    """The rig's motion on those frames. The rig and the scene are not changed.

    `prepare` may change the temporary copy that is sampled, and `watch` is called with the
    evaluated copy on each frame. Any keyframes that were read are added to `seen`. `rest` is the
    rig's skeleton, if that has been read already.
    """
    check_length(rig, frames)
    rest = rest or skeleton(rig)
    if watch is None and not actions.drivers(rig):
        with TempScene(scene) as temp_scene:
            prepare(temp_copy := temp_scene.add_copy(rig))
            if evaluator := ActionEvaluator.of(temp_copy, frames):
                if seen is not None:
                    seen |= evaluator.points
                with np.errstate(over="ignore", invalid="ignore"):  # The result is checked.
                    return _played(rig, rest, evaluator, bones(temp_copy))

    constant = None
    if len(frames) >= FEWEST_FRAMES:
        with TempScene(scene) as temp_scene:
            prepare(temp_copy := temp_scene.add_copy(rig))
            constant = ConstantCurves.of(temp_copy)
        yield Progress(Message("Reading poses"), 0, len(frames))

    def setup(temp_scene: TempScene) -> Callable[[float], tuple[Floats, ...]]:
        temp_copy = temp_scene.add_copy(rig)
        prepare(temp_copy)
        _isolate(temp_scene, temp_copy, rig)
        if constant:
            constant.apply(temp_scene, temp_copy)

        def read(_: float) -> tuple[Floats, ...]:
            evaluated = temp_scene.evaluated(temp_copy)
            if watch:
                watch(evaluated)
            return _read(evaluated)

        return read

    return _motion(rig, rest, (yield from sample_frames(scene, frames, "Reading poses", setup)))


def _isolate(temp_scene: TempScene, temp_copy: Any, rig: Object) -> None:
    """Keep a copy of a control rig from having its widgets and its original evaluated with it."""
    for bone in objects.pose_bones(temp_copy):
        if bone.custom_shape:
            bone.custom_shape = None
    if actions.drivers(rig.data):  # Rigify's bendy bones have these, which read the rig.
        temp_copy.data = temp_scene.keep(temp_copy.data.copy())
        for target in actions.driver_targets(temp_copy.data):
            if target.id == rig:
                target.id = temp_copy


def sample_objects(
    scene: Scene, originals: Sequence[Object], frames: Sequence[int]
) -> Task[Floats]:
    """The objects' world matrices, (frames, objects, 4, 4)."""
    evaluators = [ActionEvaluator.of(obj, frames) for obj in originals]
    in_blender = [
        obj for obj, evaluator in zip(originals, evaluators, strict=True) if evaluator is None
    ]
    matrices = np.zeros((len(frames), len(originals), 4, 4))
    for number, evaluator in enumerate(evaluators):
        matrices[:, number] = evaluator.world() if evaluator else 0

    def setup(temp_scene: TempScene) -> Callable[[int], Floats]:
        temp_copies = [temp_scene.add_copy(obj) for obj in in_blender]
        return lambda _: np.array(
            [temp_scene.evaluated(obj).matrix_world for obj in temp_copies], float
        )

    if in_blender:
        evaluated_matrices = yield from sample_frames(scene, frames, "Reading objects", setup)
        matrices[:, [evaluator is None for evaluator in evaluators]] = evaluated_matrices
    for obj, track in zip(originals, matrices.swapaxes(0, 1), strict=True):
        finite(obj.name, track)
    return matrices


def active_constraints(bone: PoseBone) -> list[Any]:
    return [each for each in bone.constraints if each.enabled and each.influence > 0]
