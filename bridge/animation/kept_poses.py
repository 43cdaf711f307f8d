"""Keeps a rig's sampled poses, so that after an edit only the frames round it are sampled again.

It serves a rig whose pose depends on nothing but its own action, bones and constraints.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from bpy.types import Object, Scene

from ...messages import Message
from ...solvers.math.arrays import Bools, Floats
from ...solvers.memo import Memo
from ...solvers.progress import Progress, Task
from ...solvers.rig.skeleton import Motion, Skeleton
from ..data import actions, buffers, objects, rna
from . import fcurve_eval, key_writer, pose
from .fcurve_eval import ActionEvaluator
from .temp_scene import TempScene

FEWEST_FRAMES = 120
"""Fewer are sampled in the time that it takes to read the keys."""
_BONE_SWITCHES = ("use_connect", "use_local_location")
_NAMING = ("STRING", "POINTER")
_KEY_COLUMNS = (
    ("co", 2, np.float32),
    ("interpolation", 1, np.uint8),
    ("handle_left", 2, np.float32),
    ("handle_right", 2, np.float32),
)


class _Kept(NamedTuple):
    keys: list[Floats]
    """For each curve, a row for each key, with the `_KEY_COLUMNS`."""
    frames: Floats
    columns: list[Floats]
    """By frame, the arrays of the `Motion` and then the watched values."""

    @property
    def nbytes(self) -> int:
        return sum(each.nbytes for each in (*self.keys, *self.columns))


def sample(
    scene: Scene,
    rig: Object,
    frames: Sequence[int],
    rest: Skeleton,
    prepare: Callable[[Object], None],
    watch: Callable[[Object], Sequence[float]],
    memo: Memo,
) -> Task[tuple[Motion, Floats]]:
    """Like `pose.sample_at_any_size`, and also returns what `watch` reads on each frame."""

    def sampled(frames: Sequence[int]) -> Task[list[Floats]]:
        watched: list[Sequence[float]] = []
        motion = yield from pose.sample_at_any_size(
            scene, rig, frames, prepare, lambda each: watched.append(watch(each)), rest=rest
        )
        return [motion.world, motion.pose, motion.basis, motion.scale, np.array(watched)]

    pose.check_length(rig, frames)
    inputs = None
    if len(frames) >= FEWEST_FRAMES:
        with TempScene(scene) as temp_scene:
            prepare(temp_copy := temp_scene.add_copy(rig))
            if actions.action_of(temp_copy) == actions.action_of(rig):
                inputs = _all_but_keys(temp_copy, frames, rest)
    if inputs is None:
        columns = yield from sampled(frames)
        return Motion(rest, *columns[:-1]), columns[-1]

    stretching = scene.render.frame_map_old, scene.render.frame_map_new
    memo, times = memo.given(inputs, stretching, watch(rig)), np.array(frames, float)
    keys = yield from _keys(rig)
    if keys and np.concatenate([each[:, 2] for each in keys]).max() > key_writer.BEZIER:
        memo = Memo()  # Easing has more settings than are read.
    if (kept := memo.get()) is None:
        columns = yield from sampled(frames)
    else:
        rows = np.searchsorted(kept.frames, times).clip(max=len(kept.frames) - 1)
        is_new = (kept.frames[rows] != times) | _changed(kept.keys, keys, times)
        columns = [each[rows] for each in kept.columns]
        if new := np.array(frames)[is_new].tolist():
            for column, values in zip(columns, (yield from sampled(new)), strict=True):
                column[is_new] = values
    memo.keep(_Kept(keys, times, columns))
    return Motion(rest, *(each.copy() for each in columns[:-1])), columns[-1].copy()


def _all_but_keys(rig: Any, frames: Sequence[int], rest: Skeleton) -> str | None:
    """A hash of all else that the rig's poses depend on, or None if that is more than the rig."""
    bones, curves = objects.pose_bones(rig), _curves(rig)
    has_keyed_constraints = any("constraints[" in curve.data_path for curve in curves)
    constraints = [
        (number, each)
        for number, owner in enumerate((rig, *bones))
        for each in owner.constraints
        if each.enabled or has_keyed_constraints
    ]
    if (
        not fcurve_eval.plays_action_alone(rig)
        or actions.drivers(rig)
        or rig.data.animation_data
        or rig.rigid_body
        or rig.pose.ik_solver != "LEGACY"
        or any(curve.modifiers or curve.sampled_points for curve in curves)
        or not all(_reads_only(rig, each) for _, each in constraints)
        or (above := _still_parent(rig, frames)) is None
    ):
        return None
    keyed = {(curve.data_path, curve.array_index) for curve in curves}
    transforms = [(rig, "", name) for name in (*fcurve_eval.TRANSFORM, *pose.DELTAS)]
    paths = ((bone, bone.path_from_id() + ".") for bone in bones)
    transforms += [(*each, name) for each in paths for name in fcurve_eval.TRANSFORM]
    unkeyed = [
        value
        for owner, prefix, name in transforms
        for index, value in enumerate(getattr(owner, name)[:])
        if (prefix + name, index) not in keyed
    ]
    data = rig.data.bones
    return buffers.fingerprint(
        [
            *(rest, rig.data.pose_position, above, np.array(unkeyed)),
            *(buffers.read(data, name, dtype=bool) for name in _BONE_SWITCHES),
            buffers.read(bones, "ik_stretch"),
            " ".join(owner.rotation_mode for owner in (rig, *bones)),
            repr([(each.data_path, each.array_index, each.extrapolation) for each in curves]),
            repr([(number, _settings(each)) for number, each in constraints]),
        ]
    )


def _reads_only(rig: Object, constraint: Any) -> bool:
    """Whether the constraint reads nothing but the transforms of the rig's own bones."""
    is_bendy = getattr(constraint, "use_bbone_shape", False)
    return not is_bendy and all(each == rig for each in rna.parts(constraint))


def _settings(constraint: Any) -> list[Any]:
    fields = ((each.identifier, each.type) for each in constraint.bl_rna.properties)
    named = [(name, getattr(constraint, name)) for name, kind in fields if kind in _NAMING]
    plain = [(name, each if isinstance(each, str) else each is None) for name, each in named]
    return [constraint.type, rna.settings(constraint), plain]


def _still_parent(rig: Any, frames: Sequence[int]) -> Floats | None:
    """The matrix that the rig hangs from, unless it moves or only Blender can evaluate it."""
    if not rig.parent:
        return np.eye(4)
    is_plain = rig.parent_type == "OBJECT" and rig.parent.type == "EMPTY"
    if not (evaluator := is_plain and ActionEvaluator.of(rig.parent, frames)):
        return None
    matrices = evaluator.world() @ buffers.matrix(rig.matrix_parent_inverse)
    return matrices[0] if (matrices == matrices[0]).all() else None


def _curves(rig: Object) -> list[Any]:
    """The curves that play."""
    action, slot = actions.action_of(rig), actions.slot_of(rig)
    return list(filter(actions.plays, actions.all_curves(action, slot))) if action and slot else []


def _keys(rig: Object) -> Task[list[Floats]]:
    columns = []
    for number, (name, size, dtype) in enumerate(_KEY_COLUMNS):
        yield Progress(Message("Reading poses"), number, len(_KEY_COLUMNS))
        points = (each.keyframe_points for each in _curves(rig))
        columns.append([buffers.read(each, name, size, dtype=dtype) for each in points])
    yield Progress(Message("Reading poses"), len(columns), len(columns))
    keys = [np.concatenate(each, 1) for each in zip(*columns, strict=True)]
    yield Progress(Message("Reading poses"), len(columns), len(columns))
    return keys


def _changed(old: Sequence[Floats], new: Sequence[Floats], frames: Floats) -> Bools:
    """For each frame, whether a curve's value may differ between the two sets of keys."""
    found = np.zeros(len(frames), bool)
    for before, after in zip(old, new, strict=True):
        if before.tobytes() != after.tobytes():
            count = min(len(before), len(after))
            leading, trailing = (
                np.append((before[::way][:count] != after[::way][:count]).any(1), True).argmax()
                for way in (1, -1)
            )
            # The two keys at either end also decide how the curve is extrapolated.
            start = after[leading - 1, 0] if leading > 1 else -np.inf
            end = after[-trailing, 0] if trailing > 1 else np.inf
            found |= (frames >= min(start, end)) & (frames <= max(start, end))
    return found
