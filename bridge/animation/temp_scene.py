"""Evaluates copies of a few objects over time, in a temporary scene.

Nothing else is evaluated, the user's current frame never moves, and hidden objects are read like
any other. Only an object that Blender's own physics moves is evaluated in the user's scene.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

import bpy
from bpy.types import ID, NodeTree, Object, Scene

from ...messages import Message
from ...solvers.progress import Progress, Task, slice_seconds
from ..data import actions, native_physics, objects, timeline
from ..data.objects import Block
from ..nodes import builder, modifiers
from ..shading import outline_shells, surface_maps
from ..user_edits import edits

T = TypeVar("T")
Frame = TypeVar("Frame", bound=float)

QUICK_SETUP = 0.02
"""Seconds. If a temporary scene is built in this time, it samples for as long before it yields."""
_PLAYHEAD = ("frame_current", "frame_current_final", "frame_float", "frame_subframe")
"""What a driver may read from a scene to tell the time."""


class TempScene:
    """A scene with the timing of `like`. As a context manager, it deletes all that it was given."""

    def __init__(self, like: Scene) -> None:
        self._like, self.scene = like, bpy.data.scenes.new("Sakuga Temporary")
        self.scene.render.fps = like.render.fps
        self.scene.render.fps_base = like.render.fps_base
        self.scene.render.frame_map_old = like.render.frame_map_old
        self.scene.render.frame_map_new = like.render.frame_map_new
        self.scene.render.use_simplify = like.render.use_simplify
        self.scene.render.simplify_subdivision = like.render.simplify_subdivision_render
        self._temporary: list[ID] = [self.scene]
        self._groups: list[NodeTree] = []
        self.contexts = ExitStack()
        """What is entered here is left once the scene is gone."""

    def add_copy(self, original: Object) -> Object:
        """Add a copy of the object, which may be changed freely. It is out of NLA Tweak Mode."""
        copy: Any = original.copy()
        copy.hide_viewport = False
        if copy.animation_data and copy.animation_data.use_tweak_mode:
            copy.animation_data.use_tweak_mode = False
        for target in actions.driver_targets(copy):
            if target.id == self._like and target.data_path in _PLAYHEAD:
                target.id = self.scene
        self.scene.collection.objects.link(copy)
        self._temporary.append(copy)
        return copy

    def as_rendered(self, original: Object) -> Object:
        """Add a copy whose modifiers are set as they are in a render."""
        if _is_simulated(original):
            return self._add_proxy(original)
        copy = self.add_copy(original)
        use_render_settings(copy)
        return copy

    def _add_proxy(self, original: Any) -> Object:
        """Add an object that takes its transform and mesh from the original in the user's scene."""
        self.scene.background_set = self._like
        proxy: Any = self.keep(bpy.data.objects.new(original.name, original.data))
        self.scene.collection.objects.link(proxy)
        proxy.constraints.new("COPY_TRANSFORMS").target = original
        actions.drive_from(proxy, "hide_render", original, "hide_render")
        for slot, own in zip(proxy.material_slots, original.material_slots, strict=True):
            slot.link, slot.material = "OBJECT", own.material
        graph = builder.GeometryGroup("Sakuga Proxy")
        modifiers.attach(proxy, self.keep(graph.finish(graph.geometry_of(original))), "Proxy")
        return proxy

    def add_copies(self, originals: Sequence[Object]) -> list[Object]:
        """Add copies that follow each other as the originals do."""
        copies: dict[Any, Any] = {original: self.as_rendered(original) for original in originals}
        for original, copy in copies.items():
            if not _is_simulated(original):  # Its proxy must go on following it.
                relink(copy, copies)
        return list(copies.values())

    def add(self, data: ID) -> Object:
        """Add a new object with that data, which is deleted with the scene."""
        obj = self.keep(bpy.data.objects.new(data.name, self.keep(data)))
        self.scene.collection.objects.link(obj)
        return obj

    def keep(self, block: Block) -> Block:
        """Have the data-block deleted with the scene."""
        self._temporary.append(block)
        return block

    def keep_group(self, tree: NodeTree) -> None:
        """Have a generated node group deleted with the scene, and all that it was made with."""
        edits.mark(tree)
        self._groups.append(tree)

    def use_cameras(self) -> None:
        """Have the cameras, cuts and picture of the user's scene, which nodes may read."""
        like, render = self._like, self.scene.render
        self.scene.camera = like.camera
        for name in ("resolution_x", "resolution_y", "pixel_aspect_x", "pixel_aspect_y"):
            setattr(render, name, getattr(like.render, name))
        for marker in (each for each in like.timeline_markers if each.camera):
            self.scene.timeline_markers.new("", frame=marker.frame).camera = marker.camera

    def go_to(self, time: float) -> None:
        """Evaluate an animation frame."""
        self.show(timeline.frame_of(self.scene, time))

    def show(self, frame: float) -> None:
        """Evaluate a scene frame."""
        self.scene.frame_set(int(frame // 1), subframe=frame % 1)

    @property
    def depsgraph(self) -> Any:
        return self.scene.view_layers[0].depsgraph

    def evaluated(self, temp_copy: Object) -> Any:
        return temp_copy.evaluated_get(self.depsgraph)

    def __enter__(self) -> "TempScene":
        return self

    def __exit__(self, *_: object) -> None:
        stand_ins = (each for each in self._temporary if isinstance(each, Object))
        groups = {getattr(each, "node_group", None) for obj in stand_ins for each in obj.modifiers}
        shared = [group for group in groups if group and builder.is_shared(group)]
        bpy.data.batch_remove(self._temporary)
        for group in [*(each for each in shared if not each.users), *self._groups]:
            edits.discard(group)
        if self._groups:
            surface_maps.remove_unused()
        self.contexts.close()


def use_render_settings(copy: Any) -> None:
    """Have the copy evaluate to the surface that renders, without other add-ons' outlines."""
    for modifier in copy.modifiers:
        is_outline = outline_shells.is_shell_modifier(modifier)
        modifier.show_viewport = modifier.show_render and not is_outline
        if hasattr(modifier, "render_levels"):
            modifier.levels = modifier.render_levels


def _is_simulated(obj: Object) -> bool:
    return obj.type == "MESH" and native_physics.moves(obj)


def relink(copy: Any, copies: dict[Any, Any]) -> None:
    """Have a copy follow the other copies wherever it followed their originals."""
    if copy.parent in copies:
        # Setting a parent resets how the child hangs from it.
        how = copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse.copy()
        copy.parent = copies[copy.parent]
        copy.parent_type, copy.parent_bone, copy.matrix_parent_inverse = how
    for holder, name in pointers(copy):
        if (leader := getattr(holder, name)) in copies:
            setattr(holder, name, copies[leader])


def pointers(obj: Any) -> list[tuple[Any, str]]:
    """The modifiers, constraints and driver targets that point at objects, and by which field."""
    constraints = [each for owner in (obj, *objects.pose_bones(obj)) for each in owner.constraints]
    fields: Any = (
        (obj.modifiers, "object"),
        (constraints, "target"),
        (constraints, "pole_target"),
        ((each for one in constraints for each in getattr(one, "targets", ())), "target"),
        (actions.driver_targets(obj), "id"),
    )
    return [
        (holder, name)
        for holders, name in fields
        for holder in holders
        if isinstance(getattr(holder, name, None), Object)
    ]


def sample_frames(
    scene: Scene,
    frames: Sequence[Frame],
    label: str,
    setup: Callable[[TempScene], Callable[[Frame], T]],
) -> Task[list[T]]:
    """Read something on each animation frame, and return the list of readings.

    `setup(temp_scene)` adds copies, and returns the function that reads one frame. The scene is
    deleted before every yield and set up again after it, so that no save or undo step can hold it.
    """
    taken: list[T] = []
    while len(taken) < len(frames):
        began = time.perf_counter()
        with TempScene(scene) as temp_scene:
            reader = setup(temp_scene)
            deadline = None
            for frame in frames[len(taken) :]:
                temp_scene.go_to(frame)
                now = time.perf_counter()
                deadline = deadline or now + _slice_after(now - began)
                taken.append(reader(frame))
                if now > deadline:
                    break
        yield Progress(Message(label), len(taken), len(frames))
    return taken


def _slice_after(setup: float) -> float:
    """The seconds of sampling that are worth building a scene for, if that took `setup`."""
    return max(slice_seconds.get(), QUICK_SETUP, setup * min(setup / QUICK_SETUP, 8))
