"""The sway layer: an armature that holds baked sway as keys, which constraints add to the rig.

Each swaying bone has a Copy Rotation constraint that adds the layer's local rotation after its own.
So the user's animation is never edited, and hair still follows a head that is posed anew.

The armature is in no scene, so exporters carry its motion but not its bones. A constraint does not
count as a user, so the rig's settings must point at the layer.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import chain
from typing import Any

from bpy.types import Action, Object, PoseBone

from ..data import actions, objects
from ..nodes import storage_objects
from ..user_edits import action_hash
from .sway_keys import SELF, SwayKeys

NAME = "Sakuga Sway"
"""The constraints' name. It is also the subtarget of one that waits for the next bake."""
SCALE = "sakuga_scale"
"""A custom property of a layer: the scale of the rig that it was simulated for."""
_AS_MADE: dict[str, Any] = {
    "name": NAME,
    "enabled": True,
    "influence": 1,
    "mix_mode": "AFTER",
    "euler_order": "AUTO",
    **dict.fromkeys(("owner_space", "target_space"), "LOCAL"),
    **dict.fromkeys(("use_x", "use_y", "use_z"), True),
    **dict.fromkeys(("invert_x", "invert_y", "invert_z"), False),
}
_FINGERPRINT, _PREVIEW = "sakuga_layer", "sakuga_preview"

OnBone = tuple[Any, Any]
"""A pose bone and one of its constraints."""


def is_layer(obj: Object | None) -> bool:
    return obj is not None and _FINGERPRINT in obj


def is_layer_constraint(constraint: Any) -> bool:
    target = getattr(constraint, "target", None)
    if target is None and constraint.type == "COPY_ROTATION":
        return bool(constraint.name.startswith(NAME) or constraint.subtarget == NAME)
    return is_layer(target)


def constraints(rig: Object) -> list[OnBone]:
    """The rig's sway constraints, each with its bone."""
    found = ((bone, each) for bone in objects.pose_bones(rig) for each in bone.constraints)
    return [(bone, each) for bone, each in found if is_layer_constraint(each)]


def of(rig: Object) -> Object | None:
    """The layer that the rig follows."""
    found: Any = (each for bone in objects.pose_bones(rig) for each in bone.constraints)
    return next((each.target for each in found if is_layer(getattr(each, "target", None))), None)


def baked_scale(rig: Object) -> float:
    """The `SCALE` of the rig's layer, or 0."""
    layer: Any = of(rig)
    return float(layer.get(SCALE, 0)) if layer else 0


def is_preview(layer: Object) -> bool:
    return bool(layer.get(_PREVIEW))


def is_edited(layer: Object) -> bool:
    action = actions.action_of(layer)
    return action is not None and action_hash.fingerprint(action) != layer[_FINGERPRINT]


def whole_action(layer: Object) -> Action | None:
    """The layer's exact bake or, for a preview, the earlier one that plays round it."""
    if is_preview(layer):
        return next((each.action for each in actions.strips(layer)), None)
    return actions.action_of(layer)


def make_preview(layer: Any, earlier: Action | None) -> None:
    """Label a new layer as a preview. Outside its frames, it plays the `earlier` action."""
    layer[_PREVIEW] = True
    layer.name += " (Preview)"
    if earlier:
        # The strip finds its slot. Setting one crashes Blender while the layer has no pose yet.
        track = layer.animation_data.nla_tracks.new()
        track.strips.new(earlier.name, int(earlier.frame_range[0]), earlier)
        layer.animation_data.action_extrapolation = "NOTHING"


def write(rig: Object, keys: SwayKeys, existing: Sequence[OnBone]) -> Object:
    """Make a layer that adds the keyed rotations to the bones' own.

    The rig's `existing` sway constraints are pointed at it, so they keep their settings, keys,
    drivers and places in the stack.
    """
    name = f"{rig.name} Sway"
    armature: Any = objects.local_copy(rig.data)  # type: ignore[type-var]
    armature.name, armature.use_fake_user = name, False
    armature.animation_data_clear()
    layer = storage_objects.add(name, armature)
    layer[SELF] = layer
    keys.action.name = name
    actions.assign(layer, keys.action)
    layer[_FINGERPRINT] = action_hash.with_present_labels(keys.fingerprint, keys.action)
    _connect(rig, layer, keys.bones, existing)
    return layer


def discard(layers: Iterable[Any], previewed: Object | None = None) -> list[str]:
    """Delete the layers that no rig uses. Returns the names of edited actions, which are kept.

    A layer that is being `previewed` was just found unedited, and its `whole_action` stays.
    """
    kept = []
    for layer in set(layers) - {None}:
        if layer.is_editable and layer.users <= (layer.get(SELF) == layer):
            action, whole = actions.action_of(layer), whole_action(layer)
            if action and layer != previewed and is_edited(layer):
                action.use_fake_user = True
                kept.append(action.name)
            unused = {action} - {whole} if layer == previewed else {action, whole}
            objects.remove(layer)
            objects.remove_unused(unused)
    return kept


def _connect(rig: Object, layer: Object, bones: Sequence[str], existing: Sequence[OnBone]) -> None:
    wanted, connected = set(bones), {bone.name for bone, _ in existing}
    for bone, constraint in existing:
        if bone.name in wanted:
            constraint.target = layer
            if constraint.subtarget not in objects.pose_bones(rig):
                constraint.subtarget = bone.name
    for name in (each for each in bones if each not in connected):
        constraint = objects.pose_bones(rig)[name].constraints.new("COPY_ROTATION")
        constraint.target, constraint.subtarget = layer, name
        for setting, value in _AS_MADE.items():
            setattr(constraint, setting, value)
        constraint.show_expanded = False


def follow_renames(rig: Any) -> None:
    """Before a new layer is written, have each constraint name its bone as the rig now does.

    That is its own bone, or one that the user chose. Renaming a bone of the rig does not rename
    that of the old layer, so the two are matched by their rest poses.
    """
    bones = rig.data.bones
    for owner, constraint in constraints(rig):
        name = constraint.subtarget
        if old := constraint.target and constraint.target.data.bones.get(name):
            likeliest = filter(None, chain([bones.get(name), owner.bone], bones))
            same = (each.name for each in likeliest if each.matrix_local == old.matrix_local)
            if (present := next(same, name)) != name:
                constraint.subtarget = present


def disconnect(rig: Object) -> None:
    """Remove the sway constraints from a copy of a rig."""
    for bone, constraint in constraints(rig):
        bone.constraints.remove(constraint)


def release(rig: Object, keep_edits: bool, swaying: Collection[str] = ()) -> None:
    """Remove the sway constraints from all bones but the `swaying` ones.

    With `keep_edits`, edited constraints stay, without a target, until their bone sways again. So
    do those of a linked file, which a library override cannot remove.
    """
    idle = [(bone, each) for bone, each in constraints(rig) if bone.name not in swaying]
    curves = actions.animated(rig) if idle else ()
    animated = {curve.data_path.rpartition(".")[0] for curve in curves}
    for bone, constraint in idle:
        is_linked = rig.override_library and constraint.is_override_data
        if is_linked or (keep_edits and _is_constraint_edited(bone, constraint, animated)):
            constraint.target, constraint.subtarget = None, NAME
        else:
            bone.constraints.remove(constraint)


def _is_constraint_edited(bone: PoseBone, constraint: Any, animated: Collection[str]) -> bool:
    """Whether it differs from a new one. One without a target was found edited before."""
    return (
        constraint.subtarget == NAME
        or constraint != bone.constraints[-1]
        or constraint.path_from_id() in animated
        or any(getattr(constraint, setting) != value for setting, value in _AS_MADE.items())
    )
