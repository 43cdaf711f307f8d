"""Live lines for collection instances.

All instances share the mesh of a line object in their collection, which is right for one place
only. So each gets an object that runs the same nodes for where it stands, and hides the shared one.
"""

from typing import Any

from bpy.types import NodeTree, Scene

from ...bridge.data import actions, compat, instances, objects
from ...bridge.nodes import modifiers
from ...bridge.scene import camera
from ...bridge.user_edits import edits
from ...properties.lines import LineSetSettings
from ...solvers.progress import Task
from ..core.runner import Job, Report
from ..results.bake_args import BakeArgs
from ..results.base import BakedResult, Change
from ..results.input_key import InputKey
from . import inks, line_objects, live_nodes

Pair = tuple[Any, NodeTree]
"""A collection instance, and the node group of live lines that it shows."""


class InstanceLinesResult(BakedResult):
    """Its owner is the scene. It has no key, and compares the objects with what is wanted."""

    label, group = "Lines", "lines"
    is_owned_by_scene = True

    def exists(self) -> bool:
        return bool(_wanted(self.scene) or _present(self.scene))

    @property
    def has_auto_update(self) -> bool:
        return True

    def is_affected_by(self, change: Change) -> bool:
        return change.affects_framing or super().is_affected_by(change)

    def input_key(self, thorough: bool) -> Task[InputKey]:
        yield from ()
        present = _present(self.scene)
        pairs = [_pair(obj) for obj in present if _is_current(self.scene, obj)]
        is_right = len(pairs) == len(present) and set(pairs) == set(_wanted(self.scene))
        return InputKey() if is_right else InputKey(instances="changed")

    def run(self, args: BakeArgs) -> Job:
        yield from ()
        update(self.scene)
        return Report("")


def update(scene: Scene) -> None:
    """Give each instance its line objects, and remove those of others."""
    wanted = _wanted(scene)
    for obj in _present(scene):
        if _pair(obj) in wanted and _is_current(scene, obj):
            wanted.remove(_pair(obj))
        else:
            _remove(obj)
    for instancer, tree in wanted:
        _add(scene, instancer, tree)


def remove_showing(scene: Scene, tree: NodeTree | None) -> None:
    """Remove the objects that run the group, so that it can be deleted."""
    for obj in _present(scene):
        if _pair(obj)[1] == tree:
            _remove(obj)


def _wanted(scene: Scene) -> list[Pair]:
    if not (camera.cuts(scene) or scene.camera):
        return []
    found = []
    for instancer in (obj for obj in scene.objects if obj.instance_collection and obj.is_editable):
        for obj in instances.shown_by(instancer) if objects.may_render(instancer) else ():
            stored = LineSetSettings.stored(obj)
            is_live = (
                stored.method == "LIVE" and stored.sources and modifiers.running(obj, stored.tree)
            )
            if is_live and live_nodes.INSTANCE in stored.tree.interface.items_tree:
                found.append((instancer, stored.tree))
    return found


def _present(scene: Scene) -> list[Any]:
    return [
        obj for obj in scene.objects if LineSetSettings.stored(obj).instancer and obj.is_editable
    ]


def _pair(obj: Any) -> Pair:
    trees = (each.node_group for each in obj.modifiers if each.type == "NODES")
    return LineSetSettings.stored(obj).instancer, next(trees, None)  # type: ignore[return-value]


def _offset(instancer: Any) -> tuple[float, ...]:
    return instancer.instance_collection.instance_offset[:] if instancer.instance_collection else ()


def _is_current(scene: Scene, obj: Any) -> bool:
    stored = LineSetSettings.stored(obj)
    has_place = stored.instance_offset[:] == _offset(stored.instancer)
    return has_place and line_objects.follows_cameras(scene, obj)


def _add(scene: Scene, instancer: Any, tree: Any) -> None:
    obj: Any = line_objects.add(scene, instancer)
    stored = LineSetSettings.stamp(obj)
    stored.method, stored.instancer, stored.instance_offset = "LIVE", instancer, _offset(instancer)
    modifier = modifiers.attach(obj, tree, "Sakuga Lines")
    for name, value in ((live_nodes.INSTANCE, instancer), (live_nodes.OFFSET, _offset(instancer))):
        compat.set_modifier_input(modifier, tree.interface.items_tree[name].identifier, value)
    line_objects.ride_with_cameras(scene, obj)
    if actions.is_animated(instancer, "hide_render"):
        actions.drive_from(obj, "hide_render", instancer, "hide_render")
    edits.mark(obj)
    instancer[inks.HAS_OWN_LINES] = 1.0
    instancer.update_tag()


def _remove(obj: Any) -> None:
    (instancer, tree), scenes = _pair(obj), obj.users_scene
    objects.remove(obj)
    edits.discard(tree)
    if not any(_pair(each)[0] == instancer for scene in scenes for each in _present(scene)):
        instancer.pop(inks.HAS_OWN_LINES, None)
        instancer.update_tag()
