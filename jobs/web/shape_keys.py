"""Finds the shape keys that keys or drivers animate, and copies them for temporary objects."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bpy.types import Action, FCurve, Object

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import actions
from . import gather


def of(obj: Object) -> Any:
    """The object's block of shape keys, if it has one."""
    return getattr(obj.data, "shape_keys", None)


def _in_clips(shapes: Any, clips: Sequence[Action]) -> list[FCurve]:
    slots = ((clip, gather.slot_in(clip, shapes)) for clip in clips)
    return [curve for clip, slot in slots if slot for curve in actions.all_curves(clip, slot)]


def _changed_by(shapes: Any, curves: Iterable[FCurve]) -> list[str]:
    paths = {curve.data_path for curve in curves}
    return [
        block.name
        for block in shapes.key_blocks[1:]
        if paths & {block.path_from_id("value"), block.path_from_id("mute")}
    ]


def keyed_in(obj: Object, clips: Sequence[Action]) -> list[str]:
    """The names of the shape keys that any of the rig's clips keys."""
    return _changed_by(of(obj), _in_clips(of(obj), clips))


def animated(obj: Object, clips: Sequence[Action]) -> list[str]:
    """The names of the relative shape keys that the clips, or their own animation, may change."""
    shapes = of(obj)
    if shapes is None or not shapes.use_relative:
        return []
    return _changed_by(shapes, [*actions.animated(shapes), *_in_clips(shapes, clips)])


def are_absolute_and_animated(obj: Object, clips: Sequence[Action]) -> bool:
    shapes = of(obj)
    if shapes is None or shapes.use_relative:
        return False
    return any([*actions.animated(shapes), *_in_clips(shapes, clips)])


def drivers_read(obj: Object) -> list[Object]:
    """The objects that the drivers of its shape keys read."""
    return [each.id for each in actions.driver_targets(of(obj)) if isinstance(each.id, Object)]


def copy_for(
    temp_scene: TempScene, temp_copies: Mapping[Object, Any], originals: Iterable[Object]
) -> None:
    """Give the originals' copies their own meshes and shape keys, whose drivers read the copies."""
    copies: dict[Any, Any] = dict(temp_copies)
    targets = []
    for obj in originals:
        copies[obj.data] = temp_copies[obj].data = temp_scene.keep(temp_copies[obj].data.copy())
        copies[of(obj)] = of(temp_copies[obj])
        targets += actions.driver_targets(of(temp_copies[obj]))
    for target in targets:
        target.id = copies.get(target.id, target.id)


def hold_at_zero(temp_copy: Object, names: Iterable[str]) -> None:
    """Remove the animation of a copy's shape keys, and set the named ones to zero."""
    shapes = of(temp_copy)
    shapes.animation_data_clear()
    for name in names:
        block = shapes.key_blocks[name]
        block.slider_min, block.slider_max = -1, 1
        block.value, block.mute = 0, False


def values(temp_scene: TempScene, temp_copy: Object, names: Iterable[str]) -> list[float]:
    """The shape keys' values on the scene's present frame. A muted one counts as zero."""
    blocks = of(temp_copy).evaluated_get(temp_scene.depsgraph).key_blocks
    return [0.0 if blocks[name].mute else blocks[name].value for name in names]
