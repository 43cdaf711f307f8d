"""Samples keyed visibility and keyed colours, while a clip plays on temporary copies."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Action, Object

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import actions
from ...solvers.math.arrays import Floats
from ...solvers.web.model import Appearance
from . import gather, keyed_colours
from .rest_character import RestCharacter

PlayAlong = Callable[[Any, Any], None]
"""Has the copy of an original play that original's slot in the clip."""


class AppearanceReader:
    def __init__(self, character: RestCharacter, clips: Sequence[Action]) -> None:
        self._hiding = [part for part in character.parts if gather.may_hide(part, clips)]
        self._hidden_by_clips = [part for part in self._hiding if gather.is_hidden_by(part, clips)]
        self._colours = character.keyed_colours

    @property
    def objects(self) -> list[Object]:
        """The objects that need copies: the parts that may hide, and what drives the materials."""
        trees = (each.material.node_tree for each in self._colours)
        read = (target.id for tree in trees for target in actions.driver_targets(tree))
        return [*self._hiding, *(each for each in read if isinstance(each, Object))]

    def add_to(
        self, temp_scene: TempScene, temp_copies: Mapping[Object, Any], play_along: PlayAlong
    ) -> Callable[[], list[Floats]]:
        """Add copies of the materials, and return the function that reads one frame for
        `appearance`.
        """
        for part in self._hidden_by_clips:
            temp_copies[part].hide_render = False
        copies: dict[Any, Any] = {
            each.material: temp_scene.keep(each.material.copy()) for each in self._colours
        }
        leaders = {**temp_copies, **copies}
        if copies:  # A material is evaluated only if an object has it.
            holder: Any = temp_scene.add(bpy.data.meshes.new("Sakuga Materials"))
        for material, copy in copies.items():
            holder.data.materials.append(copy)
            play_along(material.node_tree, copy.node_tree)
            for target in actions.driver_targets(copy.node_tree):
                target.id = leaders.get(target.id, target.id)

        def read() -> list[Floats]:
            hidden = [temp_scene.evaluated(temp_copies[part]).hide_render for part in self._hiding]
            trees = (temp_scene.evaluated(copy).node_tree for copy in copies.values())
            paths = (each.paths for each in self._colours)
            return [np.array(hidden, float), *map(keyed_colours.values, trees, paths)]

        return read

    def appearance(self, frames: Sequence[list[Floats]]) -> Appearance:
        """The clip's appearance, from what was read on each frame."""
        hidden, *values = map(np.stack, zip(*frames, strict=True))
        return Appearance(
            {part.name: own == 0 for part, own in zip(self._hiding, hidden.T, strict=True)},
            {
                each.material.name: each.factors(np.nan_to_num(rows))
                for each, rows in zip(self._colours, values, strict=True)
            },
        )
