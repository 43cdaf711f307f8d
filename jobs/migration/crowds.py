"""Crowds from before states, which had one clip to play on the trigger. Format 2 has some too."""

from contextlib import suppress
from typing import Any

import bpy
import numpy as np
from bpy.types import Object

from ...bridge.data import objects
from ...bridge.nodes import crowd_nodes
from ...errors import SakugaError
from ...properties import is_readable
from ...properties.crowd import CrowdSettings
from ...solvers.crowd.pose_clips import Playing
from ...solvers.crowd.states.chart import GAIT
from ...solvers.math.arrays import smoothstep
from ...solvers.progress import finish
from ..core import frame_ranges
from ..crowd import agent_mesh, state_list
from ..crowd.result import CrowdResult


def is_needed(obj: Object) -> bool:
    settings = CrowdSettings.stored(obj)
    return bool(
        settings.is_crowd and not (settings.has_states or settings.states) and is_readable(obj)
    )


def upgrade_all() -> None:
    """Give each such crowd the two states that do the same. A current bake stays current."""
    old = [obj for obj in bpy.data.objects if obj.is_editable and is_needed(obj)]
    old = [obj for obj in old if objects.in_a_scene(obj) and not obj.override_library]
    current = [result for obj in old if (result := _if_current(obj))]
    for obj in old:
        settings = CrowdSettings.of(obj)
        state_list.set_values(settings, state_list.plain(settings))
        if obj.type == "MESH":
            _upgrade_recipes(obj)
    for result in current:
        with _in_scene(result):
            result.store_key()


def _in_scene(result: CrowdResult) -> Any:
    return bpy.context.temp_override(scene=result.scene, view_layer=result.scene.view_layers[0])


def _if_current(obj: Any) -> CrowdResult | None:
    for scene in sorted(obj.users_scene, key=lambda each: each != bpy.context.scene):
        result = CrowdResult(scene, obj)
        with suppress(SakugaError), _in_scene(result):
            if result.exists() and not finish(result.stale_reason(thorough=True)):
                return result
    return None


def _upgrade_recipes(obj: Any) -> None:
    """Each pose was a phase, a gear and the one-shot's time, in one flat array."""
    settings = CrowdSettings.of(obj)
    table: Any = crowd_nodes.table_of(settings.tree)
    if not (table and table.is_editable and hasattr(table[crowd_nodes.RECIPES], "to_list")):
        return
    phase, gear, elapsed = np.reshape(table[crowd_nodes.RECIPES], (-1, 3)).T
    agents, fps = agent_mesh.agents_of(obj.data), frame_ranges.whole(obj.users_scene[0]).fps
    seconds = np.ones(len(phase))
    # Each character's poses follow its stand-in.
    for first, number in sorted(
        {*zip(agents.stand_in.tolist(), agents.character.tolist(), strict=True)}
    ):
        if number < len(settings.cast) and (action := settings.cast[number].one_shot):
            seconds[first:] = np.ptp(action.frame_range) / fps or 1
    plays = elapsed >= 0
    weight = smoothstep(0, 1, np.minimum(elapsed, seconds - elapsed) / np.minimum(0.2, seconds / 3))
    playing = Playing.of_gait(phase, gear)._replace(
        clip=np.where(plays, 0, GAIT),
        part=plays * elapsed / seconds,
        weight=np.where(plays, weight, 1),
    )
    table[crowd_nodes.RECIPES] = {name: each.tolist() for name, each in playing._asdict().items()}
