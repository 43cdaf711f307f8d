"""Carries what clips key besides the body's pose: scales, bones that move no body, and switches."""

from collections.abc import Callable, Sequence

import numpy as np
from bpy.types import Action, FCurve, Object

from ...bridge.animation import pose
from ...bridge.data import actions, buffers
from ...solvers.math.arrays import Floats
from ...solvers.sequence import mixing
from ...solvers.sequence.joins import Part
from ..rig.rig_adapter import RigAdapter

GROUP = "Properties"
_AT_REST = 1e-4
"""A curve that stays this near to its rest value is left out."""

Played = Sequence[tuple[Action, Floats]]
"""For each part of a sequence, its action and the frames of that which it shows."""
_Curves = dict[tuple[str, int], FCurve]


def transforms(body: RigAdapter, parts: Sequence[Part], played: Played) -> list[actions.Channel]:
    """The bones' transforms that the solver does not key. A clip without one has it at rest."""
    posing = _posing_bones(body)

    def is_wanted(curve: FCurve) -> bool:
        owner, _, name = curve.data_path.rpartition(".")
        if name not in pose.AT_REST or not owner or (owner in posing and name != "scale"):
            return False
        values = buffers.read(curve.keyframe_points, "co", 2)[:, 1]
        rest = pose.AT_REST[name][curve.array_index : curve.array_index + 1]
        return bool(rest and (curve.modifiers or np.abs(values - rest[0]).max() > _AT_REST))

    curves, found = _curves(body.rig, played, is_wanted), []
    for path in dict.fromkeys(path for own in curves for path, _ in own):
        owner, _, name = path.rpartition(".")
        columns = []
        for index, rest in enumerate(pose.AT_REST[name]):
            tables = [
                _evaluated(own[path, index], frames) if (path, index) in own else 0 * frames + rest
                for own, (_, frames) in zip(curves, played, strict=True)
            ]
            columns.append(mixing.values(parts, tables))
        found.append(
            actions.channel(actions.value_at(body.rig, owner), name, np.column_stack(columns))
        )
    return found


def properties(rig: Object, parts: Sequence[Part], played: Played) -> list[actions.Channel]:
    """Custom properties, constraints' influences and the like. Each holds until a clip keys it."""

    def is_wanted(curve: FCurve) -> bool:
        name = curve.data_path.rpartition(".")[2].removeprefix("delta_")
        return (
            name not in pose.AT_REST and name != "rotation_mode" and not actions.is_setting(curve)
        )

    curves, found = _curves(rig, played, is_wanted), []
    for path, index in dict.fromkeys(key for own in curves for key in own):
        keyed = {
            number: _evaluated(own[path, index], frames)
            for number, (own, (_, frames)) in enumerate(zip(curves, played, strict=True))
            if (path, index) in own
        }
        held, tables = keyed[min(keyed)][0], []
        for number, (_, frames) in enumerate(played):
            tables.append(keyed.get(number, 0 * frames + held))
            held = tables[-1][-1]
        values = np.column_stack([mixing.values(parts, tables)] * (index + 1))
        found.append(actions.Channel(path, values, GROUP, [index]))
    return found


def _posing_bones(body: RigAdapter) -> set[str]:
    """The paths of the bones that place or turn the body."""
    graph, bones = body.graph, pose.bones(body.rig)
    goals = (
        each for chain in (*graph.chains, *graph.idle_chains) for each in (chain.target, chain.pole)
    )
    moved = {
        *body.deforming.members.tolist(),
        *body.deforming.owners,
        *(each for each in goals if each is not None),
    } - {-1}
    return {
        bones[each].path_from_id()
        for each in {each for bone in moved for each in graph.carriers(bone)}
    }


def _curves(rig: Object, played: Played, is_wanted: Callable[[FCurve], bool]) -> list[_Curves]:
    """For each part, the wanted curves that play on the rig."""
    by_action = {
        action: {
            (curve.data_path, curve.array_index): curve
            for curve in actions.all_curves(action, actions.slot_for(action, rig))
            if actions.plays(curve) and is_wanted(curve) and actions.has_path(rig, curve.data_path)
        }
        for action in {action for action, _ in played}
    }
    return [by_action[action] for action, _ in played]


def _evaluated(curve: FCurve, frames: Floats) -> Floats:
    times, rows = np.unique(frames, return_inverse=True)
    return np.array(list(map(curve.evaluate, times.tolist())))[rows]
