"""Live lines for collection instances.

All instances share the mesh of a line object in their collection, which is right for one place
only. So each gets an object that runs the same nodes for where it stands, and hides the shared one.
"""

from collections import Counter
from typing import Any, NamedTuple

from bpy.types import NodeTree, Scene

from ...bridge.data import actions, instances, objects
from ...bridge.nodes import builder, modifiers
from ...bridge.scene import camera
from ...bridge.user_edits import edits
from ...properties.lines import LineSetSettings
from ...solvers.progress import Task
from ..core.runner import Job, Report
from ..results.bake_args import BakeArgs
from ..results.base import BakedResult, Change
from ..results.input_key import InputKey
from . import inks, line_objects
from .live_nodes import placement


class Shown(NamedTuple):
    """The node group of live lines, and the collection instances that show it."""

    levels: placement.Levels
    tree: Any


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
        shown = [_shown(obj) for obj in present if line_objects.follows_cameras(self.scene, obj)]
        is_right = len(shown) == len(present) and Counter(shown) == Counter(_wanted(self.scene))
        return InputKey() if is_right else InputKey(instances="changed")

    def run(self, args: BakeArgs) -> Job:
        yield from ()
        update(self.scene)
        return Report("")


def update(scene: Scene) -> None:
    """Give each instance its line objects, and remove those of others."""
    wanted = _wanted(scene)
    for obj in _present(scene):
        if _shown(obj) in wanted and line_objects.follows_cameras(scene, obj):
            wanted.remove(_shown(obj))
        else:
            _remove(obj)
    for shown in wanted:
        _add(scene, shown)


def remove_showing(scene: Scene, tree: NodeTree | None) -> None:
    """Remove the objects that run the group, so that it can be deleted."""
    for obj in _present(scene):
        if _shown(obj).tree == tree:
            _remove(obj)


def _wanted(scene: Scene) -> list[Shown]:
    if not (camera.cuts(scene) or scene.camera):
        return []
    found = []
    outermost = (obj for obj in scene.objects if obj.instance_collection and obj.is_editable)
    for instancer in filter(objects.may_render, outermost):
        for obj, instancers in instances.shown_by(instancer):
            stored = LineSetSettings.stored(obj)
            is_live = stored.method == "LIVE" and stored.sources
            if (
                is_live
                and modifiers.running(obj, stored.tree)
                and placement.is_read_by(stored.tree)
            ):
                levels = tuple((each, instances.offset(each)) for each in instancers)
                found.append(Shown(levels, stored.tree))
    return found


def _present(scene: Scene) -> list[Any]:
    return [
        obj for obj in scene.objects if LineSetSettings.stored(obj).instancer and obj.is_editable
    ]


def _shown(obj: Any) -> Shown:
    trees = (each.node_group for each in obj.modifiers if each.type == "NODES")
    tree = next((each for each in trees if each and not builder.is_shared(each)), None)
    return Shown(placement.levels_of(obj), tree)


def _add(scene: Scene, shown: Shown) -> None:
    instancer = shown.levels[0][0]
    obj: Any = line_objects.add(scene, instancer)
    stored = LineSetSettings.stamp(obj)
    stored.method, stored.instancer = "LIVE", instancer
    placement.add_levels(obj, shown.levels)
    modifiers.attach(obj, shown.tree, "Sakuga Lines")
    line_objects.ride_with_cameras(scene, obj)
    if actions.is_animated(instancer, "hide_render"):
        actions.drive_from(obj, "hide_render", instancer, "hide_render")
    edits.mark(obj)
    instancer[inks.HAS_OWN_LINES] = 1.0
    instancer.update_tag()


def _remove(obj: Any) -> None:
    instancer, scenes = LineSetSettings.stored(obj).instancer, obj.users_scene
    trees = edits.own_groups(obj)
    modifiers.remove(obj, obj.modifiers)
    objects.remove(obj)
    for tree in trees:
        edits.discard(tree)
    others = (LineSetSettings.stored(each) for scene in scenes for each in _present(scene))
    if not any(each.instancer == instancer for each in others):
        instancer.pop(inks.HAS_OWN_LINES, None)
        instancer.update_tag()
