"""Finds the armature, bones or objects that an operator should act on, from the selection."""

from bpy.types import Context, Object

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import addon_data, objects


def rig(context: Context) -> Object | None:
    """The active armature, or the one that the active mesh or root empty belongs to."""
    return objects.rig_chosen_by(context.active_object) if context.active_object else None


def is_model(obj: Object) -> bool:
    """False for what Sakuga draws, and for the rigid bodies of an MMD model."""
    return not (properties.is_generated(obj) or addon_data.is_mmd_rigid_body(obj))


def in_linked_scene(context: Context) -> bool:
    return not objects.is_local(context.scene)


def check_format(context: Context) -> None:
    """Raise if a newer Sakuga has set up the active object or its armature."""
    for obj in filter(None, (context.active_object, rig(context))):
        properties.check_readable(obj)


def name_of(obj: Object | None) -> str:
    """The object's name, or "" if it is None or deleted. A pointer keeps a deleted object alive."""
    return obj.name if obj and objects.in_a_scene(obj) else ""


def active_bone(obj: Object) -> str:
    bone = obj.data.bones.active if obj.type == "ARMATURE" else None  # type: ignore[union-attr]
    return bone.name if bone else ""


def bones(context: Context, obj: Object, root: str) -> list[str]:
    """The names of bone `root` and its descendants or, with no `root`, of the selected bones."""
    if root:
        return [
            each.name
            for each in (pose.named(obj, root), *pose.named(obj, root).children_recursive)  # type: ignore[attr-defined]
        ]
    return [bone.name for bone in context.selected_pose_bones or () if bone.id_data == obj]


def other_object(context: Context, obj: Object) -> str:
    """The name of the only selected object that is no part of the character `obj`, or ""."""
    others = [each for each in context.selected_objects if objects.rig_chosen_by(each) != obj]
    return others[0].name if len(others) == 1 else ""


def with_meshes(context: Context) -> list[Object]:
    """The selected objects, with the active one first. If they have no mesh, the active one is
    added.

    The VRM add-on leaves a model's colliders selected, and its armature active but not selected.
    """
    active, selected = context.active_object, list(context.selected_objects)
    if any(objects.meshes_of(obj, context.scene, hidden_too=True) for obj in selected):
        return sorted(selected, key=lambda obj: obj != active)
    return [*selected, active] if active and active not in selected else selected
