"""Evaluates a few objects over time without touching the user's scene.

Stand-ins (throw-away copies) act in a temporary scene, so nothing else is evaluated, the current
frame never moves, and hidden objects are read like any other.
"""

import time
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import bpy
from bpy.types import ID, Object, Scene

from ..solvers.progress import Progress, Task
from . import edits, keys, modifiers, nodes, objects, outline_shells, physics, timeline
from .objects import Block

T = TypeVar("T")
Frame = TypeVar("Frame", bound=float)

SLICE_SECONDS = 0.1
_PLAYHEAD = ("frame_current", "frame_current_final", "frame_float", "frame_subframe")
"""What a driver may read from a scene to tell the time."""


class Stage:
    def __init__(self, like: Scene) -> None:
        self._like, self.scene = like, bpy.data.scenes.new("Sakuga Stage")
        self.scene.render.fps = like.render.fps
        self.scene.render.fps_base = like.render.fps_base
        self.scene.render.frame_map_old = like.render.frame_map_old
        self.scene.render.frame_map_new = like.render.frame_map_new
        self.scene.render.use_simplify = like.render.use_simplify
        self.scene.render.simplify_subdivision = like.render.simplify_subdivision_render
        self._temporary: list[ID] = [self.scene]

    def stand_in(self, original: Object) -> Object:
        """A copy of the object on the stage, free to be changed, and out of NLA Tweak Mode."""
        copy: Any = original.copy()
        copy.hide_viewport = False
        if copy.animation_data and copy.animation_data.use_tweak_mode:
            copy.animation_data.use_tweak_mode = False
        for target in keys.driver_targets(copy):
            if target.id == self._like and target.data_path in _PLAYHEAD:
                target.id = self.scene
        self.scene.collection.objects.link(copy)
        self._temporary.append(copy)
        return copy

    def as_rendered(self, original: Object) -> Object:
        """A stand-in whose modifiers are set as they are in a render."""
        if _is_simulated(original):
            return self._shadow(original)
        copy = self.stand_in(original)
        use_render_settings(copy)
        return copy

    def _shadow(self, original: Any) -> Object:
        """An object that takes its place and shape from the original, acting in its own scene."""
        self.scene.background_set = self._like
        shadow: Any = self.keep(bpy.data.objects.new(original.name, original.data))
        self.scene.collection.objects.link(shadow)
        shadow.constraints.new("COPY_TRANSFORMS").target = original
        keys.follow(shadow, "hide_render", original, "hide_render")
        for slot, own in zip(shadow.material_slots, original.material_slots, strict=True):
            slot.link, slot.material = "OBJECT", own.material
        graph = nodes.GeometryGroup("Sakuga Shadow")
        modifiers.attach(shadow, self.keep(graph.finish(graph.geometry_of(original))), "Shadow")
        return shadow

    def troupe(self, originals: Sequence[Object]) -> list[Object]:
        """Stand-ins that follow each other as the originals do."""
        cast: dict[Any, Any] = {original: self.as_rendered(original) for original in originals}
        for original, copy in cast.items():
            if not _is_simulated(original):  # Its shadow must go on following it.
                tie(copy, cast)
        return list(cast.values())

    def add(self, data: ID) -> Object:
        """A new object on the stage. Its data goes when the stage does."""
        obj = self.keep(bpy.data.objects.new(data.name, self.keep(data)))
        self.scene.collection.objects.link(obj)
        return obj

    def keep(self, block: Block) -> Block:
        """Have the block last only as long as the stage."""
        self._temporary.append(block)
        return block

    def go_to(self, time: float) -> None:
        """Evaluate an animation frame."""
        self.show(timeline.frame_of(self.scene, time))

    def show(self, frame: float) -> None:
        """Evaluate a scene frame."""
        self.scene.frame_set(int(frame // 1), subframe=frame % 1)

    @property
    def depsgraph(self) -> Any:
        return self.scene.view_layers[0].depsgraph

    def evaluated(self, stand_in: Object) -> Any:
        return stand_in.evaluated_get(self.depsgraph)

    def __enter__(self) -> "Stage":
        return self

    def __exit__(self, *_: object) -> None:
        stand_ins = (each for each in self._temporary if isinstance(each, Object))
        groups = {getattr(each, "node_group", None) for obj in stand_ins for each in obj.modifiers}
        shared = [group for group in groups if group and nodes.is_shared(group)]
        bpy.data.batch_remove(self._temporary)
        for group in [each for each in shared if not each.users]:
            edits.discard(group)


def use_render_settings(copy: Any) -> None:
    """Have the copy evaluate to the surface that renders, without other add-ons' outlines."""
    for modifier in copy.modifiers:
        is_outline = outline_shells.is_shell_modifier(modifier)
        modifier.show_viewport = modifier.show_render and not is_outline
        if hasattr(modifier, "render_levels"):
            modifier.levels = modifier.render_levels


def _is_simulated(obj: Object) -> bool:
    return obj.type == "MESH" and physics.moves(obj)


def tie(copy: Any, copies: dict[Any, Any]) -> None:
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
        (keys.driver_targets(obj), "id"),
    )
    return [
        (holder, name)
        for holders, name in fields
        for holder in holders
        if isinstance(getattr(holder, name, None), Object)
    ]


def record(
    scene: Scene, frames: Sequence[Frame], label: str, cast: Callable[[Stage], Callable[[Frame], T]]
) -> Task[list[T]]:
    """What is read on each animation frame. `cast` adds stand-ins, and returns their reader.

    The stage is struck before every yield, so that no save or undo step can ever hold it.
    """
    taken: list[T] = []
    while len(taken) < len(frames):
        began = time.perf_counter()
        with Stage(scene) as stage:
            reader = cast(stage)
            deadline = None
            for frame in frames[len(taken) :]:
                stage.go_to(frame)
                now = time.perf_counter()
                # A slice lasts long enough to be worth the building of its stage.
                deadline = deadline or now + max(SLICE_SECONDS, 8 * (now - began))
                taken.append(reader(frame))
                if now > deadline:
                    break
        yield Progress(label, len(taken), len(frames))
    return taken
