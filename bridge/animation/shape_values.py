"""Reads the values of shape keys over time, without moving the playhead."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from bpy.types import Action, FCurve, Object, Scene

from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ..data import actions, buffers, shape_keys
from .temp_scene import TempScene, sample_frames


@dataclass(frozen=True)
class ShapeAnimation:
    """What sets the shape keys of one mesh object. It need not be what they play now."""

    obj: Object
    action: Action | None
    slot: str
    use_nla: bool = True
    unkeyed: Mapping[str, float] = field(default_factory=dict)
    """By data path, the values to assume in place of the present ones where nothing sets them."""

    def curves(self) -> list[FCurve]:
        """The curves of the action."""
        own = actions.all_curves(self.action, self.slot) if self.action and self.slot else ()
        return list(filter(actions.plays, own))

    def strip_curves(self) -> list[FCurve]:
        key = shape_keys.of(self.obj)
        is_on = self.use_nla and key.animation_data and key.animation_data.use_nla
        strips = actions.strips(key, muted_too=False) if is_on else []
        slots = ((each.action, each.action_slot) for each in strips if each.action_slot)
        return [curve for one, slot in slots for curve in actions.all_curves(one, slot.identifier)]

    def keyed(self) -> list[str]:
        """The names of the shape keys that the action or a strip keys."""
        return shape_keys.changed_by(shape_keys.of(self.obj), self.curves() + self.strip_curves())

    def unkeyed_value(self, name: str) -> float:
        present = shape_keys.of(self.obj).key_blocks[name].value
        return float(self.unkeyed.get(shape_keys.value_path(name), present))

    def sample(
        self,
        scene: Scene,
        names: Sequence[str],
        frames: Sequence[float],
        add_leaders: Callable[[TempScene], Mapping[Any, Any]] = lambda _: {},
    ) -> Task[dict[str, Floats]]:
        """The values (frames,) of the named shape keys.

        `add_leaders` may add copies for drivers to read, and returns them by their originals.
        """
        key = shape_keys.of(self.obj)
        in_blender = {*shape_keys.driven(key), *shape_keys.changed_by(key, self.strip_curves())}
        if in_blender.isdisjoint(names):
            curves = {curve.data_path: curve for curve in self.curves()}
            found = [self._played(name, curves, frames) for name in names]
        else:
            found = list((yield from self._evaluated(scene, names, frames, add_leaders)))
        for values in found:
            buffers.check_usable(self.obj.name, "shape key value", values)
        return dict(zip(names, found, strict=True))

    def _played(self, name: str, curves: Mapping[str, FCurve], frames: Sequence[float]) -> Floats:
        if (curve := curves.get(shape_keys.value_path(name))) is None:
            return np.full(len(frames), self.unkeyed_value(name))
        block = shape_keys.of(self.obj).key_blocks[name]
        return np.clip(list(map(curve.evaluate, frames)), block.slider_min, block.slider_max)

    def _evaluated(
        self,
        scene: Scene,
        names: Sequence[str],
        frames: Sequence[float],
        add_leaders: Callable[[TempScene], Mapping[Any, Any]],
    ) -> Task[Floats]:
        """The values (names, frames) as Blender evaluates a copy of the mesh."""

        def setup(temp_scene: TempScene) -> Callable[[float], list[float]]:
            key = shape_keys.of(temp_scene.add(self.obj.data.copy()))  # type: ignore[union-attr]
            copies = {**add_leaders(temp_scene), shape_keys.of(self.obj): key}
            for target in actions.driver_targets(key):
                target.id = copies.get(target.id, target.id)
            key.animation_data.use_tweak_mode = False
            key.animation_data.use_nla &= self.use_nla
            actions.assign(key, self.action if self.slot else None, self.slot)
            for name in names:
                key.key_blocks[name].value = self.unkeyed_value(name)

            def read(_: float) -> list[float]:
                blocks = key.evaluated_get(temp_scene.depsgraph).key_blocks
                return [blocks[name].value for name in names]

            return read

        return np.transpose((yield from sample_frames(scene, frames, "Reading shape keys", setup)))
