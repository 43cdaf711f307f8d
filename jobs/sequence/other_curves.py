"""Carries what clips key besides the body's pose: scales, switches, and bones that move no body."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Action, FCurve

from ...bridge.animation import pose
from ...bridge.data import actions, buffers
from ...solvers.math.arrays import Floats
from ...solvers.sequence import mixing
from ...solvers.sequence.joins import Part
from ..rig.rig_adapter import RigAdapter

_SAME = 1e-4


def channels(
    body: RigAdapter, parts: Sequence[Part], played: Sequence[tuple[Action, Floats]]
) -> list[actions.Channel]:
    """`played` has each part's action, and the frames of it that the part shows."""
    rig, posing = body.rig, _posing_paths(body)
    curves = {action: dict(_carried(body, action, posing)) for action, _ in played}
    found = []
    for path in dict.fromkeys(path for own in curves.values() for path, _ in own):
        unkeyed = _unkeyed(body, path)
        tables = (_table(curves[action], path, unkeyed, frames) for action, frames in played)
        owner = path.rpartition(".")[0]
        group = actions.value_at(rig, owner).name if _is_transform(path) else "Sequence"
        found.append(
            actions.Channel(path, mixing.values(parts, tables), group, range(len(unkeyed)))
        )
    return found


def _is_transform(path: str) -> bool:
    return path.rpartition(".")[2].removeprefix("delta_") in pose.AT_REST


def _posing_paths(body: RigAdapter) -> set[str]:
    """The paths of the object, and of the bones that place or turn the body."""
    graph, bones = body.graph, pose.bones(body.rig)
    moved = [*body.deforming.members.tolist(), *body.deforming.owners]
    moved += [
        each
        for chain in (*graph.chains, *graph.idle_chains)
        for each in (chain.target, chain.pole)
        if each is not None and each >= 0
    ]
    return {"", *(bones[each].path_from_id() for bone in moved for each in graph.carriers(bone))}


def _carried(
    body: RigAdapter, action: Action, posing: set[str]
) -> Iterator[tuple[tuple[str, int], FCurve]]:
    """The action's curves that the solver does not replace, and that change anything."""
    for curve in actions.all_curves(action, actions.slot_for(action, body.rig)):
        path, index = curve.data_path, curve.array_index
        owner, _, name = path.rpartition(".")
        is_posing = _is_transform(path) and owner in posing and not (owner and name == "scale")
        if is_posing or actions.is_setting(curve) or not actions.plays(curve):
            continue
        if actions.has_path(body.rig, path) and index < len(unkeyed := _unkeyed(body, path)):
            values = buffers.read(curve.keyframe_points, "co", 2)[:, 1]
            if curve.modifiers or np.abs(values - unkeyed[index]).max() > _SAME:
                yield (path, index), curve


def _unkeyed(body: RigAdapter, path: str) -> Floats:
    """The property's values in a clip that does not key it. None for one that is no number."""
    if _is_transform(path):
        return np.array(pose.AT_REST[path.rpartition(".")[2]], float)
    value = actions.value_at(body.rig, path)
    return np.array([] if isinstance(value, str) else value, float).ravel()


def _table(curves: Mapping[Any, FCurve], path: str, unkeyed: Floats, frames: Floats) -> Floats:
    table = np.tile(unkeyed, (len(frames), 1))
    times, rows = np.unique(frames, return_inverse=True)
    for index in range(len(unkeyed)):
        if curve := curves.get((path, index)):
            table[:, index] = np.array(list(map(curve.evaluate, times.tolist())))[rows]
    return table
