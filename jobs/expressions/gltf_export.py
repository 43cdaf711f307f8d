"""Gives each clip its own face in a glTF, through the exporter's interface for extensions.

The exporter finds a lone armature's clips among all actions, but a mesh's only in its NLA tracks.
So the clips are stashed on the shape keys while it runs.
"""

from typing import Any

import bpy
from bpy.types import Action, Key, Object

from ...bridge.data import actions, shape_keys
from ..results import shape_slots


class GltfFaces:
    """The exporter makes one for each export, and calls the methods by their names."""

    def __init__(self) -> None:
        shape_slots.follow_all()
        self._has_begun = False
        self._meshes: list[tuple[Any, Key]] = []
        self._present: dict[Key, dict[str, float]] = {}
        self._unkeyed: dict[Key, dict[str, float]] = {}

    def gather_node_hook(self, node: Any, obj: Any, _: Any) -> None:
        if node.mesh and node.mesh.weights and getattr(obj, "type", None) == "MESH":
            self._meshes.append((node.mesh, shape_keys.of(obj)))

    def pre_gather_actions_hook(self, _: Object, settings: dict[str, Any]) -> None:
        if self._has_begun or settings["gltf_animation_mode"] != "ACTIONS":
            return
        self._has_begun = True
        objects = (node.blender_object for node in settings["vtree"].nodes.values())
        rigs = {obj for obj in objects if getattr(obj, "type", None) == "ARMATURE"}
        takes_all = settings["gltf_export_anim_single_armature"] and len(rigs) == 1
        for rig, keys in shape_slots.keyable().items():
            if rig in rigs and rig.animation_data:
                for key in shape_slots.stash(keys, _clips(rig, takes_all)):
                    self._present[key] = shape_keys.values(key)
                    self._unkeyed[key] = shape_slots.unkeyed_values(key)
                    shape_keys.set_values(key, self._unkeyed[key])

    def post_animation_switch_hook(self, obj: Object, *_: Any) -> None:
        """The exporter has zeroed the shape keys, also those that the user set and never keyed."""
        if (key := shape_keys.of(obj)) in self._unkeyed:
            shape_keys.set_values(key, self._unkeyed[key])

    def gather_gltf_hook(self, *_: Any) -> None:
        """All clips have been read. One without a face shows the meshes' own weights."""
        for mesh, key in self._meshes:
            if unkeyed := self._unkeyed.get(key):
                weights = zip(mesh.extras["targetNames"], mesh.weights, strict=True)
                mesh.weights = [unkeyed.get(name, weight) for name, weight in weights]
        for key, values in self._present.items():
            shape_keys.set_values(key, values)
        shape_slots.follow_all()


def _clips(rig: Any, takes_all: bool) -> list[Action]:
    """Those that the exporter writes for the rig, besides the one that it plays."""
    if takes_all:
        return [each for each in bpy.data.actions if _has_bones(each)]
    tracks = rig.animation_data.nla_tracks
    playing = ([each.action for each in track.strips if not each.mute] for track in tracks)
    return [each[0] for each in playing if len(each) == 1]


def _has_bones(action: Action) -> bool:
    return any(curve.data_path.startswith("pose.") for curve in actions.all_curves(action))
