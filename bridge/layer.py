"""The sway layer: an armature holds the result as keys, and constraints add it to the rig.

Each bone copies a local rotation after its own, so the user's animation is never edited and hair
still follows a head that is posed anew. The armature is in no scene, so exporters carry its motion
but not its bones. A constraint does not count as a user: the rig's settings must hold the layer.
"""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from bpy.types import Constraint, Object

from ..solvers import rotations
from ..solvers.arrays import Floats
from ..solvers.timing import Shot
from . import backstage, baking, keys, objects

NAME = "Sakuga Sway"
_FINGERPRINT, _INPUTS, _PREVIEW = "sakuga_layer", "sakuga_inputs", "sakuga_preview"


def is_layer(obj: Object | None) -> bool:
    return obj is not None and _FINGERPRINT in obj


def is_layer_constraint(constraint: Constraint) -> bool:
    target = getattr(constraint, "target", None)
    return is_layer(target) or (target is None and constraint.name.startswith(NAME))


def of(rig: Object) -> Object | None:
    """The layer that the rig follows."""
    found: Any = (each for bone in objects.pose_bones(rig) for each in bone.constraints)
    return next((each.target for each in found if is_layer_constraint(each)), None)


def pairs(rig: Object) -> dict[str, str]:
    """For each bone that follows the layer, the layer's name for it."""
    bones = objects.pose_bones(rig)
    return {
        bone.name: each.subtarget
        for bone in bones
        for each in bone.constraints
        if is_layer_constraint(each)
    }


def is_preview(layer: Object) -> bool:
    return bool(layer.get(_PREVIEW))


def is_edited(layer: Object) -> bool:
    action = keys.action_of(layer)
    return action is not None and baking.fingerprint(action) != layer[_FINGERPRINT]


def digests(rig: Object) -> set[int]:
    """One number for the inputs of each frame that the rig's layer was baked from."""
    layer: Any = of(rig)
    return set(layer.get(_INPUTS, ())) if layer else set()


def label(layer: Object, inputs: Sequence[int], preview: bool) -> None:
    layer[_INPUTS], layer[_PREVIEW] = inputs, preview
    layer.name += " (Preview)" * preview


def disconnect(rig: Object) -> set[Object]:
    """Remove the rig's layer constraints, and return the layers that they followed."""
    layers = set()
    for bone in objects.pose_bones(rig):
        constraints: Any = bone.constraints
        for constraint in [each for each in constraints if is_layer_constraint(each)]:
            layers.add(constraint.target)
            constraints.remove(constraint)
    return layers - {None}


def remove(rig: Object) -> list[str]:
    """Remove the layer, unless a copy of the rig holds it too.

    Returns the names of edited actions, which are kept.
    """
    kept = []
    for layer in disconnect(rig):
        if layer.is_editable and not layer.users:
            action = keys.action_of(layer)
            if action and is_edited(layer):
                action.use_fake_user = True
                kept.append(action.name)
            objects.remove_unused([layer])
            objects.remove_unused([action])
    return kept


def write(rig: Object, bones: Sequence[str], offsets: Floats, shot: Shot) -> Object:
    """A layer that follows each bone's own rotation by `offsets`, (frames, bones, 3, 3)."""
    name = f"{rig.name} Sway"
    armature: Any = objects.local_copy(rig.data)  # type: ignore[type-var]
    armature.name, armature.use_fake_user = name, False
    armature.animation_data_clear()
    layer = backstage.add(name, armature)

    # Blender normalises a quaternion, so w can stay 1; and a swing has no part along its bone.
    # That leaves two curves of four to store and play.
    quaternions = rotations.to_quaternion(offsets).swapaxes(0, 1)
    quaternions /= np.maximum(quaternions[..., :1], 0.01)
    channels = [
        keys.Channel(
            f'pose.bones["{bpy.utils.escape_identifier(bone)}"].rotation_quaternion',
            values,
            bone,
            components=[
                index for index in (1, 2, 3) if index != 2 or np.abs(values[:, 2]).max() > 1e-5
            ],
        )
        for bone, values in zip(bones, quaternions, strict=True)
    ]
    action = bpy.data.actions.new(name)
    written = baking.write(keys.curves(action), shot.all, channels, hold=shot)
    keys.assign(layer, action)
    layer[_FINGERPRINT] = baking.fingerprint(action, written)

    for bone in bones:
        constraint: Any = objects.pose_bones(rig)[bone].constraints.new("COPY_ROTATION")
        constraint.name, constraint.show_expanded = NAME, False
        constraint.target, constraint.subtarget = layer, bone
        constraint.owner_space = constraint.target_space = "LOCAL"
        constraint.mix_mode = "AFTER"
    return layer
