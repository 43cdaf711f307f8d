"""Sets a rig's pose and sway many times a second during a drag, in ways that can be reverted."""

from collections.abc import Iterable, Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation import sway_keys, sway_layer
from ...bridge.data import actions, buffers, objects
from ...solvers.frames import FrameRange
from ...solvers.math import rotations
from ...solvers.math.arrays import Floats
from ...solvers.progress import finish
from ...solvers.rig.skeleton import Skeleton

Values = dict[str, tuple[float, ...]]
"""By data path."""


class PoseReader:
    """Reads the current pose quickly, for a skeleton that has been read already."""

    def __init__(self, rig: Object, skeleton: Skeleton) -> None:
        place = {name: number for number, name in enumerate(objects.pose_bones(rig).keys())}
        self._rig, self._order = rig, [place[name] for name in skeleton.names]

    def __call__(self) -> Floats:
        """(bones, 4, 4), armature space."""
        return buffers.read_matrices(objects.pose_bones(self._rig), "matrix")[self._order]


class PoseEdit:
    """Values set on a rig without keys, and those that they replaced."""

    def __init__(self, rig: Object) -> None:
        self._rig = rig
        self.before: Values = {}
        self._groups: dict[str, str] = {}
        """Of the values that differ now."""

    def set(self, channels: Iterable[actions.Channel]) -> None:
        """Set the channels' first values, and restore all that earlier calls had set."""
        values: dict[str, Any] = dict(self.before)
        self._groups = {}
        for each in channels:
            value = each.values[0]
            old = self.before.get(each.path) or tuple(actions.value_at(self._rig, each.path))
            # The long way round would show between this key and its neighbours.
            flipped = each.path.endswith("quaternion") and value @ old < 0
            value = -value if flipped else value
            if np.abs(value - old).max() > 2e-6:
                self.before[each.path], self._groups[each.path] = old, each.group
                values[each.path] = value.tolist()
        for path, value in values.items():
            actions.set_value(self._rig, path, value)

    @property
    def is_empty(self) -> bool:
        return not self._groups

    def revert(self) -> None:
        self.set(())

    def auto_key(self, scene: Scene) -> None:
        """Key what was set, if and as Blender's Auto Keying would."""
        tools, preferences = scene.tool_settings, bpy.context.preferences.edit
        chosen = {
            "INSERTKEY_REPLACE": tools.auto_keying_mode == "REPLACE_KEYS",
            "INSERTKEY_AVAILABLE": preferences.use_keyframe_insert_available,
            "INSERTKEY_CYCLE_AWARE": tools.use_keyframe_cycle_aware,
        }
        options: Any = {name for name, is_on in chosen.items() if is_on}
        for path, group in self._groups.items() if tools.use_keyframe_insert_auto else ():
            self._rig.keyframe_insert(
                path, group=group, options=options, keytype=tools.keyframe_type
            )


class LiveLayer:
    """A sway layer without keys, which stands in for the baked one until it is removed."""

    def __init__(self, rig: Object, bones: Sequence[str], overriding: Sequence[Any]) -> None:
        """`overriding` are constraints that would undo it. They are off until it is removed."""
        self._rig, self._bones = rig, bones
        existing = sway_layer.constraints(rig)
        self._targets = {each: (each.target, each.subtarget) for _, each in existing}
        self._muted = overriding
        for each in self._muted:
            each.enabled = False
        still = np.tile(np.eye(3), (1, len(bones), 1, 1))
        keys = finish(sway_keys.write(bones, still, FrameRange(1, 1, 1)))
        self._layer: Any = sway_layer.write(rig, keys, existing)
        # This gives the layer a pose. Blender crashes if an armature without one loses its action.
        bpy.context.view_layer.update()
        action = actions.action_of(self._layer)
        actions.assign(self._layer, None)
        objects.remove_unused([action])
        self._places = [objects.pose_bones(self._layer).find(name) for name in bones]

    def show(self, offsets: Floats) -> None:
        """(bones, 3, 3): the rotation that follows each bone's own."""
        quaternions = np.tile([1.0, 0, 0, 0], (len(objects.pose_bones(self._layer)), 1))
        quaternions[self._places] = rotations.to_quaternion(offsets)
        buffers.write(objects.pose_bones(self._layer), "rotation_quaternion", quaternions)
        self._layer.update_tag(refresh={"DATA"})

    def remove(self) -> None:
        for bone, each in sway_layer.constraints(self._rig):
            if each in self._targets:
                each.target, each.subtarget = self._targets[each]
            else:
                bone.constraints.remove(each)
        for each in self._muted:
            each.enabled = True
        objects.remove(self._layer)
