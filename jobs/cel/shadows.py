"""The overlay of cast shadows and rims: one object in a scene, which is rebuilt by itself."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import bpy
from bpy.types import Material, NodeTree, Object, Scene, ShaderNodeTree

from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import actions, buffers, instances, meshes, objects
from ...bridge.data.instances import Placed
from ...bridge.nodes import builder, modifiers
from ...bridge.shading import surface_maps
from ...bridge.user_edits import edits
from ...properties.cel import CelRecord, CelSceneSettings, shadow_overlay
from ...solvers.progress import Task
from ..core.runner import Job, Report
from ..results.bake_args import BakeArgs
from ..results.base import BakedResult, Change
from ..results.input_key import InputKey
from . import material_slots, shadow_plan, shadow_tree
from .shadow_plan import ShadowPart
from .style_nodes import CelStyle

NAME = "Cast Shadows"
_MARK = "sakuga_overlay"


class ShadowsResult(BakedResult):
    """Its owner is the scene, so that tones which are appended or linked get an overlay too."""

    label, group = "Cast Shadows", "cel"
    is_owned_by_scene = True

    def exists(self) -> bool:
        in_instances = (each for obj in self.scene.objects for each, _ in instances.shown_by(obj))
        records = map(CelRecord.stored, chain(self.scene.objects, in_instances))
        return any(each.is_overlay or each.shader for each in records)

    @property
    def has_auto_update(self) -> bool:
        return True

    def can_wait(self, change: Change) -> bool:
        return is_for_renders_only(self.scene)

    def input_key(self, thorough: bool) -> Task[InputKey]:
        yield from ()
        if meshes.any_in_edit_mode(self.scene.objects):
            return InputKey()
        return _key(self.scene, shadow_plan.parts(self.scene))

    def run(self, args: BakeArgs) -> Job:
        yield from ()
        with material_slots.removing_unused():
            update(self.scene)
        return Report("")


def is_for_renders_only(scene: Scene) -> bool:
    """Whether the scene has an overlay, which Auto Update need not rebuild before a render."""
    obj = shadow_overlay(scene)
    return obj is not None and not any(each.show_viewport for each in obj.modifiers)


def request(scene: Scene) -> None:
    """See that the scene has an overlay. One that only renders show is built before the next."""
    if shadow_overlay(scene) is None:
        graph = builder.GeometryGroup(NAME)
        tree = graph.finish(graph.geometry)
        tree[_MARK] = True
        edits.mark(tree)
        modifiers.attach(_add(scene), tree, NAME).show_viewport = False
    elif not is_for_renders_only(scene):
        update(scene)


def update(scene: Scene) -> None:
    """Rebuild the scene's overlay if it is out of date. It is removed if nothing needs it."""
    parts, settings = shadow_plan.parts(scene), CelSceneSettings.stored(scene)
    if not _key(scene, parts).changed_parts(InputKey.read(settings)):
        return
    overlays: list[Any] = [each for each in scene.objects if CelRecord.stored(each).is_overlay]
    in_viewport = bool(overlays) and not is_for_renders_only(scene)
    kept = next((each for each in overlays if parts and len(each.users_scene) == 1), None)
    for obj in (each for each in overlays if each != kept):
        _remove(scene, obj)
    for number, layer in enumerate(scene.view_layers):
        if any(each.in_layers for each in parts):
            layer[shadow_tree.LAYER_NUMBER] = number
        else:
            layer.pop(shadow_tree.LAYER_NUMBER, None)
    if parts:
        obj, tree = kept or _add(scene), shadow_tree.overlay(NAME, parts)
        tree[_MARK] = True
        edits.mark(tree)
        modifiers.swap(obj, _tree_of(obj), tree, NAME).show_viewport = in_viewport
    for old in [each for each in bpy.data.node_groups if _MARK in each and each.is_editable]:
        edits.discard(old)
    surface_maps.remove_unused()
    edits.drop_suffixes(edits.parts(tree) if parts else ())
    CelSceneSettings.stamp(scene).inputs = _key(scene, parts).text


def _tree_of(obj: Any) -> NodeTree | None:
    trees = (getattr(each, "node_group", None) for each in obj.modifiers)
    return next((each for each in trees if each and _MARK in each), None)


def _remove(scene: Scene, obj: Any) -> None:
    """A linked copy of the scene keeps the overlay that it shares."""
    if len(obj.users_scene) == 1:
        objects.remove(obj)
    elif obj.name in scene.collection.objects:
        scene.collection.objects.unlink(obj)


def _add(scene: Scene) -> Object:
    """In the scene's own collection, which no instance shows.

    It is an empty point cloud, since exporters and scripts pass over those.
    """
    obj: Any = bpy.data.objects.new(NAME, bpy.data.pointclouds.new(NAME))
    scene.collection.objects.link(obj)
    objects.for_the_camera_only(obj)
    objects.without_deformation_blur(obj)
    obj.hide_select = CelRecord.stamp(obj).is_overlay = True
    return obj


def _key(scene: Scene, parts: Sequence[ShadowPart]) -> InputKey:
    """It holds no name. Instead it says whether the nodes read the data-blocks that they should."""
    overlays = [each for each in scene.objects if CelRecord.stored(each).is_overlay]
    if not parts:
        return InputKey(shadows="unwanted") if overlays else InputKey()
    tree = _tree_of(overlays[0]) if len(overlays) == 1 else None
    numbers = [layer.get(shadow_tree.LAYER_NUMBER) for layer in scene.view_layers]
    wanted = set().union(*(part.read for part in parts))
    trees = edits.parts(tree) if tree else []
    read = {each for own in trees for each in modifiers.read_by(own)}
    read |= {each.id for own in trees for each in actions.driver_targets(own)}
    read = {each for each in read if isinstance(each, Object | Material | ShaderNodeTree)}
    styles = list(dict.fromkeys(part.style for part in parts))
    summaries = [(styles.index(part.style), part.summary) for part in parts]
    return InputKey(shadows=buffers.fingerprint([read == wanted, numbers, summaries]))


def add_shadowed_copies(
    temp_scene: TempScene,
    scene: Scene,
    lit: dict[Object, Object],
    styles: Mapping[Placed, CelStyle | None],
) -> dict[Placed, Object]:
    """For those that receive any, temporary copies whose meshes have their shadows and rims.

    `lit` has the copies that are to be read in place of meshes.
    """
    parts = shadow_plan.parts(scene, styles)
    if not parts:
        return {}
    copies = {
        obj: lit.get(obj) or temp_scene.as_rendered(obj) for obj in {each.obj for each in parts}
    }
    holder, tree = (
        temp_scene.add(bpy.data.meshes.new(NAME)),
        shadow_tree.whole_meshes(parts, copies),
    )
    temp_scene.keep_group(tree)
    temp_scene.use_cameras()
    modifiers.attach(holder, tree, NAME)
    found = {}
    for number, part in enumerate(parts):
        if part.style:
            copy = found[part.obj, part.instancers] = temp_scene.add_copy(copies[part.obj])
            modifiers.remove(copy, copy.modifiers)
            modifiers.attach(
                copy, temp_scene.keep(shadow_tree.one_mesh(holder, number, part.obj)), NAME
            )
    return found
