"""The shape keys that keys or drivers animate, and copies of them for stand-ins."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from bpy.types import Action, FCurve, Object

from .. import keys
from ..stage import Stage
from . import parts


def of(obj: Object) -> Any:
    """The object's block of shape keys, if it has one."""
    return getattr(obj.data, "shape_keys", None)


def _in_clips(shapes: Any, clips: Sequence[Action]) -> list[FCurve]:
    slots = ((clip, parts.slot_in(clip, shapes)) for clip in clips)
    return [curve for clip, slot in slots if slot for curve in keys.all_curves(clip, slot)]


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
    return _changed_by(shapes, [*keys.animated(shapes), *_in_clips(shapes, clips)])


def are_absolute_and_animated(obj: Object, clips: Sequence[Action]) -> bool:
    shapes = of(obj)
    if shapes is None or shapes.use_relative:
        return False
    return any([*keys.animated(shapes), *_in_clips(shapes, clips)])


def drivers_read(obj: Object) -> list[Object]:
    """The objects that the drivers of its shape keys read."""
    return [each.id for each in keys.driver_targets(of(obj)) if isinstance(each.id, Object)]


def copy_for(stage: Stage, cast: Mapping[Object, Any], originals: Iterable[Object]) -> None:
    """Give the originals' stand-ins shape keys of their own, whose drivers read the stand-ins."""
    copies: dict[Any, Any] = dict(cast)
    targets = []
    for obj in originals:
        copies[obj.data] = cast[obj].data = stage.keep(cast[obj].data.copy())
        copies[of(obj)] = of(cast[obj])
        targets += keys.driver_targets(of(cast[obj]))
    for target in targets:
        target.id = copies.get(target.id, target.id)


def hold_at_zero(stand_in: Object, names: Iterable[str]) -> None:
    """Stop the animation of a stand-in's own shape keys, and free the named ones to be set."""
    shapes = of(stand_in)
    shapes.animation_data_clear()
    for name in names:
        block = shapes.key_blocks[name]
        block.slider_min, block.slider_max = -1, 1
        block.value, block.mute = 0, False


def values(stage: Stage, stand_in: Object, names: Iterable[str]) -> list[float]:
    """On the stage's frame. A muted shape key counts as zero."""
    blocks = of(stand_in).evaluated_get(stage.depsgraph).key_blocks
    return [0.0 if blocks[name].mute else blocks[name].value for name in names]
