"""Runs Blender's FBX exporter so that each take has the face of its own clip.

The exporter switches only the rig's action or strip from take to take, and has no interface for
extensions. So while it runs, each shape key has a driver whose curve holds all takes' faces end to
end, and which reads from the rig where to begin.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import product
from math import ceil, floor
from typing import Any, NamedTuple

import bpy
import numpy as np
from bpy.types import Action, Key, Object, Scene

from ...bridge.animation import key_writer, pose
from ...bridge.data import actions, shape_keys
from ...bridge.nodes import builder
from ...bridge.shading import outline_shells
from ...errors import SakugaError
from ...messages import Message
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ..core import files
from ..core.runner import Job, Report
from ..core.selection import is_model
from ..results import shape_slots

MAIN_OPTIONS = (
    *("use_selection", "global_scale", "apply_scale_options", "axis_forward", "axis_up"),
    *("use_mesh_modifiers", "use_armature_deform_only", "add_leaf_bones"),
    *("bake_anim_use_nla_strips", "bake_anim_use_all_actions", "bake_anim_simplify_factor"),
)
"""Those of the exporter's settings that the file browser shows."""
_OFFSET = "sakuga_face_offset"
"""A custom property of actions: the `offset` of their takes."""


class _Take(NamedTuple):
    clip: Action | None
    frames: range
    clip_frames: Sequence[float]
    """The frames of the clip that play on those."""
    offset: int
    """What is added to its frames in the drivers' curves. Only the first take's is 0."""
    strip: Any = None


def options() -> Any:
    """The settings with which Blender's exporter last ran, which can be changed."""
    if "io_scene_fbx" not in bpy.context.preferences.addons:
        raise SakugaError("Blender's FBX add-on is off: turn it on in Preferences > Add-ons")
    return bpy.context.window_manager.operator_properties_last("export_scene.fbx")


def export(scene: Scene, filepath: str) -> Job:
    path, last = files.checked(filepath, ".fbx"), options()
    given: Any = {name: getattr(last, name) for name in last.keys()}
    rigs = {rig: keys for rig, keys in shape_slots.keyable().items() if rig.animation_data}
    takes, faces = _takes(list(rigs)), {}
    # With neither of these, the exporter writes one take of what the scene plays.
    if last.bake_anim_use_all_actions or last.bake_anim_use_nla_strips:
        for rig, keys in rigs.items():
            for key in filter(shape_slots.meshes_of(rig).__contains__, keys):
                faces[rig, key] = yield from _faces(scene, rig, key, takes)
    with ExitStack() as stack:
        stack.enter_context(pose.unkeyed_kept(scene, linked_too=True))
        modified = _with_faces(scene, last.use_selection) if last.use_mesh_modifiers else []
        faceless = [obj.name for obj in modified if not _spare_shape_keys(stack, obj)]
        for take in takes:
            if take.clip and not take.strip:
                stack.enter_context(_with_property(take.clip, _OFFSET, take.offset))
        for (rig, key), values in faces.items():
            _drive(stack, rig, key, takes, values)
        try:
            bpy.ops.export_scene.fbx(**given | {"filepath": str(path)})
        except RuntimeError as error:
            reason = str(error).partition("\nLocation:")[0].strip().splitlines()[-1]
            raise SakugaError("Blender could not export '{}': {}", path.name, reason) from None
    warnings = (
        Message("'{}' has no shape keys in the file: untick Apply Modifiers", name)
        for name in faceless
    )
    return Report("Wrote {}", path).with_warnings(next(warnings, None))


def _with_faces(scene: Scene, only_selected: bool) -> list[Object]:
    """The exported meshes whose shape keys are animated."""
    exported = (obj for obj in scene.objects if obj.select_get() or not only_selected)
    own = (obj for obj in exported if obj.type == "MESH" and is_model(obj))
    return [obj for obj in own if getattr(shape_keys.of(obj), "animation_data", None)]


def _spare_shape_keys(stack: ExitStack, obj: Any) -> bool:
    """Turn off the modifiers that only draw, if then none is applied, which drops shape keys."""
    running = [each for each in obj.modifiers if each.show_viewport or each.show_render]
    applied = [each for each in running if each.type != "ARMATURE"]
    own = (each for each in applied if not builder.is_own(getattr(each, "node_group", None)))
    if not all(map(outline_shells.is_shell_modifier, own)):
        return False
    for modifier, switch in product(applied, ("show_viewport", "show_render")):
        stack.callback(setattr, modifier, switch, getattr(modifier, switch))
        setattr(modifier, switch, False)
    return True


def _takes(rigs: Sequence[Object]) -> list[_Take]:
    """One for each action and strip. The first is for a rig that plays neither."""
    ends = [
        end
        for obj in bpy.data.objects
        for strip in actions.strips(obj)
        for end in (strip.frame_start, strip.frame_end)
    ]
    takes = [_Take(None, frames := _frames(ends or [0]), frames, 0)]

    def offset(frames: range) -> int:
        return max(takes[-1].frames.stop - frames.start, 1) + takes[-1].offset

    for clip in bpy.data.actions:
        frames = _frames(list(clip.frame_range))
        takes.append(_Take(clip, frames, frames, offset(frames)))
    for strip in (each for rig in rigs for each in actions.strips(rig, muted_too=False)):
        if strip.action:
            frames = _frames((strip.frame_start, strip.frame_end))
            takes.append(_Take(strip.action, frames, _played(strip, frames), offset(frames), strip))
    return takes


def _frames(ends: Sequence[float]) -> range:
    return range(floor(min(ends)), ceil(max(ends)) + 1)


def _played(strip: Any, frames: range) -> list[float]:
    """The frames of its action that the strip plays on those frames."""
    length = strip.action_frame_end - strip.action_frame_start or 1
    laps = ((np.array(frames) - strip.frame_start) / strip.scale / length).clip(0, strip.repeat)
    share = laps - np.minimum(np.floor(laps), ceil(strip.repeat) - 1)
    return list(strip.action_frame_start + length * (1 - share if strip.use_reverse else share))


def _faces(scene: Scene, rig: Object, key: Key, takes: Sequence[_Take]) -> Task[dict[str, Floats]]:
    """The values in all takes, end to end, of the shape keys that any of them animates."""
    animations = [shape_slots.when_playing(rig, key, take.clip) for take in takes]
    keyed = {name for each in animations for name in each.keyed()}
    names, parts = sorted(keyed - {*shape_keys.driven(key)}), []
    for take, animation in zip(takes, animations, strict=True):
        frames = take.clip_frames if animation.action == take.clip else take.frames
        parts.append((yield from animation.sample(scene, names, frames)))
    return {name: np.concatenate([part[name] for part in parts]) for name in names}


@contextmanager
def _with_property(owner: Any, name: str, value: float) -> Iterator[str]:
    """Yields its data path."""
    owner[name] = float(value)
    owner.update_tag()
    try:
        yield f'["{name}"]'
    finally:
        del owner[name]


def _drive(
    stack: ExitStack, rig: Object, key: Any, takes: Sequence[_Take], values: dict[str, Floats]
) -> None:
    """Add the drivers, which go when the stack is closed."""
    stack.callback(shape_keys.set_values, key, shape_keys.values(key))
    if key.animation_data is None:
        stack.callback(key.animation_data_clear)

    def set_expression(curve: Any, expression: str, **variables: tuple[Any, str]) -> None:
        stack.callback(key.driver_remove, curve.data_path)
        curve.driver.type, curve.driver.expression = "SCRIPTED", expression
        for name, (owner, path) in variables.items():
            variable = curve.driver.variables.new()
            variable.name, target = name, variable.targets[0]
            target.id_type, target.id, target.data_path = owner.id_type, owner, path
            target.use_fallback_value = True

    # An expression is short, so each strip has a driver that passes on the offset of those before.
    of_strips = stack.enter_context(_with_property(key, _OFFSET, 0))
    for take in (each for each in takes if each.strip and each.strip.id_data == rig):
        path = stack.enter_context(_with_property(key, f"{_OFFSET}_{take.offset}", 0))
        set_expression(
            key.animation_data_create().drivers.new(path),
            f"before*is_muted+{take.offset}*(1-is_muted)",
            before=(key, of_strips),
            is_muted=(rig, take.strip.path_from_id("mute")),
        )
        of_strips = path
    frames = np.concatenate([np.array(take.frames) + take.offset for take in takes])
    for name, own in values.items():
        set_expression(
            key_writer.frame_driver(key, shape_keys.value_path(name), 0, frames, own),
            "frame+of_action+of_strips*(of_action==0)",
            of_action=(rig, f'animation_data.action["{_OFFSET}"]'),
            of_strips=(key, of_strips),
        )
