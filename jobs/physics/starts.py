"""Where baked props start, and how moving one by hand changes that.

Blender forgets a move that is not keyed as soon as the frame changes. So a move on or before the
release frame is written at once into the bake's record, and into its keys up to that frame.
"""

from typing import Any

import numpy as np
from bpy.types import Action, Depsgraph, Object, Scene

from ...bridge.data import actions, buffers, objects
from ...bridge.user_edits import action_hash
from ...errors import SakugaError
from ...properties import ActionSettings
from ...properties.physics import PhysicsSettings
from ...solvers.math.arrays import Floats
from ..results import action_result
from . import participants

Components = dict[tuple[str, int], float]
"""Values of an object's transform, by data path and index."""


def of(result: Action) -> Components:
    """The prop's starting values, for the components that its own action does not key."""
    return {
        (held.name, index): held.value[index]
        for held in ActionSettings.stored(result).held
        for index in range(held.size)
        if held.is_first[index]
    }


def without_old_flight(source: Action | None, sampled: Floats, release: int) -> Floats:
    """A prop's world matrices, from `participants.sample`. `release` is an index into them.

    An edited bake is the input of the next. Its keys after the release are the old simulation, and
    are replaced with a still pose so that they do not count as a throw.
    """
    world, own = sampled.swapaxes(0, 1)
    first = None
    while source and ActionSettings.stored(source).job == participants.JOB:
        first, source = source, ActionSettings.stored(source).source
    if first is None or release >= len(own) or ("location", 0) not in of(first):
        return world
    held = world @ np.linalg.pinv(own) @ own[release]
    return np.concatenate([world[: release + 1], held[release + 1 :]])


def follow_moves(scene: Scene, depsgraph: Depsgraph) -> None:
    """Record the new start of each baked prop that this dependency graph update has moved."""
    shown: Any = [each.id for each in depsgraph.updates if each.is_updated_transform and each.id]
    for evaluated in shown:
        if evaluated.id_type == "OBJECT" and participants.kind_of(evaluated.original) == "PROP":
            _follow(evaluated.original, evaluated, scene.frame_current_final)


def _follow(prop: Any, evaluated: Object, time: float) -> None:
    result = actions.action_of(prop)
    if not result or (record := ActionSettings.stored(result)).job != participants.JOB:
        return
    release = max(PhysicsSettings.stored(prop).release, record.frames[0])
    if time > release + 1e-4 or not (moved := _moved(prop, evaluated, result, time)):
        return
    try:
        action_result.check_bakeable(prop)
    except SakugaError:
        return
    now = action_hash.fingerprint(result)
    if not action_hash.have_same_curves(now, record.fingerprint):
        return  # Once its keys have been edited, they are the user's own animation.
    if is_labelled := now != record.fingerprint:
        actions.keep(result)
    if is_labelled or result.users - result.use_fake_user > 1 or not objects.is_local(result):
        result = objects.local_copy(result)
        result.use_fake_user = False
        actions.assign(prop, result, actions.slot_of(prop))
    _write(result, actions.slot_of(prop), moved, release)


def _moved(prop: Object, evaluated: Object, result: Action, time: float) -> Components:
    """The start's components in each property that is not as the result keys it."""
    start = of(result)
    curves = {
        (each.data_path, each.array_index): each
        for each in actions.all_curves(result, actions.slot_of(prop))
    }
    shown = {key: actions.value_at(evaluated, key[0])[key[1]] for key in start if key in curves}
    changed = {
        key[0]
        for key, value in shown.items()
        if not np.isclose(value, curves[key].evaluate(time), 1e-6, 1e-7)
    }
    return {key: value for key, value in shown.items() if key[0] in changed}


def _write(result: Action, slot: str, moved: Components, release: int) -> None:
    record = ActionSettings.stored(result)
    for curve in actions.all_curves(result, slot):
        if (value := moved.get((curve.data_path, curve.array_index))) is not None:
            record.held[curve.data_path].value[curve.array_index] = value
            points = buffers.read(curve.keyframe_points, "co", 2)
            points[points[:, 0] <= release, 1] = value
            buffers.write(curve.keyframe_points, "co", points)
            curve.update()
    record.fingerprint = action_hash.fingerprint(result)
    result.update_tag()
