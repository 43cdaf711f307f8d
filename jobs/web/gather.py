"""Which objects make up a character, and what moves them."""

from collections.abc import Iterable, Sequence
from typing import Any

from bpy.types import Action, Key, Object, ViewLayer

from ...bridge.animation import sway_layer
from ...bridge.animation.temp_scene import TempScene, pointers, relink
from ...bridge.data import actions, head_attributes, objects
from ...bridge.scene import skin

WITH_FACES = ("MESH", "CURVE", "SURFACE", "FONT")


def of(rig: Object, view_layer: ViewLayer) -> list[Object]:
    """The objects that render and are skinned to the rig, parented to it or constrained to its
    bones.
    """
    carried, shown = set(objects.descendants(rig)), set(objects.rendered_meshes(view_layer))

    def belongs(obj: Object) -> bool:
        owner = objects.rig_of(obj)
        return obj in carried or (owner == rig if owner else bool(objects.bones_followed(obj, rig)))

    return [
        obj
        for obj in view_layer.objects
        if (obj in shown if obj.type == "MESH" else objects.may_render(obj))
        if obj != rig and belongs(obj)
    ]


def binding(part: Any, rig: Object) -> Any:
    """The modifier by which the rig deforms the part, if there is one."""
    found = (each for each in part.modifiers if each.type == "ARMATURE" and each.show_render)
    return next((each for each in found if each.object == rig), None)


def is_skinned(part: Object, rig: Object) -> bool:
    return bool(binding(part, rig) or (part.parent == rig and part.parent_type == "ARMATURE"))


def slot_in(clip: Action, owner: Any) -> str:
    """The slot in which a clip of the rig also keys an object, shape keys or nodes, if any."""
    named = clip.slots.get(f"{'KE' if isinstance(owner, Key) else 'OB'}{owner.name}")
    return next((each.identifier for each in (*actions.slots_held(clip, owner), named) if each), "")


def may_hide(part: Object, clips: Sequence[Action]) -> bool:
    """Whether the clips, or its own animation, may hide it in renders."""
    return actions.is_animated(part, "hide_render") or is_hidden_by(part, clips)


def is_hidden_by(part: Object, clips: Sequence[Action]) -> bool:
    """Whether one of the rig's clips keys its visibility in renders."""
    slots = ((clip, slot_in(clip, part)) for clip in clips)
    curves = (curve for clip, slot in slots if slot for curve in actions.all_curves(clip, slot))
    return any(curve.data_path == "hide_render" for curve in curves)


def _acts(obj: Object, clips: Sequence[Action]) -> bool:
    """Whether anything but its parent may move the object."""
    return bool(obj.constraints or _is_animated(obj) or any(slot_in(each, obj) for each in clips))


def _is_animated(obj: Any) -> bool:
    """Whether it has animation other than the drivers that give it the head's axes."""
    animation, axes = obj.animation_data, [f'["{name}"]' for name in head_attributes.VECTORS]
    if animation is None:
        return False
    is_driven = any(curve.data_path not in axes for curve in animation.drivers)
    return bool(animation.action or animation.nla_tracks or is_driven)


def is_fixed(part: Object, rig: Object, clips: Sequence[Action]) -> bool:
    """Whether the part keeps its place on the rig's object, or as a prop on one of its bones."""
    if is_skinned(part, rig) and skin.carrying_bone(part, rig):
        return False
    while part != rig:
        ways = ("OBJECT", "ARMATURE", "BONE") if part.parent == rig else ("OBJECT",)
        if part.parent is None or part.parent_type not in ways or _acts(part, clips):
            return False
        part = part.parent
    return True


def followed(obj: Object) -> list[Object]:
    """The objects that it follows through its parent, constraints, modifiers and drivers."""
    pointed = (getattr(holder, name) for holder, name in pointers(obj))
    return [each for each in (obj.parent, *pointed) if each and not sway_layer.is_layer(each)]


def with_followed(followers: Iterable[Object]) -> list[Object]:
    """The objects, and all that they follow, directly or not."""
    found = list(followers)
    for obj in found:
        found.extend(each for each in dict.fromkeys(followed(obj)) if each not in found)
    return found


def add_copies(temp_scene: TempScene, originals: Iterable[Object]) -> dict[Object, Any]:
    """Add copies that follow each other.

    Blender's physics is off, as its cache is not for clips.
    """
    copies = {original: temp_scene.add_copy(original) for original in originals}
    for copy in copies.values():
        relink(copy, copies)
        _keep_in_viewport(copy)
        for modifier in copy.modifiers:
            if modifier.type in ("CLOTH", "SOFT_BODY"):
                modifier.show_viewport = modifier.show_render = False
    return copies


def _keep_in_viewport(copy: Any) -> None:
    """Keep a copy visible in the viewport.

    Blender does not evaluate an object while keys hide it there, so a driver overrules them.
    """
    if actions.is_animated(copy, "hide_viewport"):
        copy.driver_remove("hide_viewport")
        curve = copy.driver_add("hide_viewport")
        curve.driver.expression = "0"
