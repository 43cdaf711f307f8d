"""Set Up Cloth: chooses which faces move and what pins them, and fits the character's colliders."""

import numpy as np
from bpy.types import Object, Scene

from ... import properties
from ...bridge.animation import pose
from ...bridge.data import meshes, objects, timeline
from ...bridge.scene import skin
from ...errors import SakugaError
from ...messages import Message, quoted
from ...properties.cloth import ClothSettings
from ...properties.world import WorldSettings
from ...solvers.cloth.fabrics import PRESETS
from ...solvers.cloth.pins import is_level
from ...solvers.math.arrays import transformed
from ...solvers.rig import names
from ...solvers.rig.skeleton import Skeleton
from ...solvers.sway.presets import KINDS
from ..core.runner import Report
from ..rig import humanoid
from ..world import colliders
from . import mesh_input

_PINS = ("pin", "pins", "pinned", "pinning", "ピン", "固定")
_GARMENTS = tuple(word for kind in ("SKIRT", "CAPE") for word in KINDS[kind].words)


def setup(scene: Scene, obj: Object, pin_group: str, material: str, preset: str) -> Report:
    objects.check_editable(obj)
    settings, rig = ClothSettings.of(obj), objects.rig_of(obj)
    skeleton = pose.skeleton(rig) if rig else None
    pin_group = pin_group or settings.pin_group or _pin_group(obj, skeleton)
    choice = mesh_input.ClothSelection(pin_group, _slot(obj, rig, material, pin_group))

    mesh = mesh_input.rest_mesh(scene, obj, choice, timeline.start(scene))
    matrix = skin.rest_to_rig(obj, rig) if rig else pose.reference_matrix(obj)
    placed = transformed(matrix, mesh.rest)
    weights = mesh_input.pins_of(obj, mesh, placed, skeleton)
    held = weights[mesh.cloth].any()
    refits = rig and rig.is_editable and colliders.need_fitting(rig)

    if not settings.enabled and skeleton:
        is_skirt = (placed[weights < 1] @ skeleton.up).max() < colliders.waist(skeleton) < np.inf
        settings.body = "LOWER" if is_skirt else "ALL"
    elif not settings.enabled and (not held or is_level(placed[mesh.cloth])):
        WorldSettings.of(obj).pre_roll = 0  # It would have fallen before the first frame.
    properties.stamp(obj)
    settings.enabled, (settings.pin_group, settings.slot) = True, choice
    if preset:
        settings.use_preset(preset)
    if rig and refits:
        colliders.refit(scene, rig)
    what = quoted(obj.name)
    if choice.slot >= 0:
        what = Message("'{}' on '{}'", settings.material, obj.name)
    if pin_group:
        return Report("{} is cloth, pinned by '{}'", what, pin_group)
    return Report("{} is cloth, pinned where it hangs" if held else "{} is cloth, loose", what)


def use_preset(obj: Object, preset: str) -> Report:
    objects.check_editable(obj)
    ClothSettings.stamp(obj).use_preset(preset)
    return Report("'{}' moves like {}", obj.name, Message(PRESETS[preset].label.lower()))


def _pin_group(obj: Object, character: Skeleton | None) -> str:
    """The vertex group with a name like "pin" or, without a character, the only small group."""
    groups = [each.name for each in obj.vertex_groups]
    for name in groups:
        if names.says(name, _PINS) and not (character and name in character.names):
            return name
    settings = ClothSettings.of(obj)
    if character or settings.enabled or len(groups) != 1 or settings.distance_group in groups:
        return ""
    held = meshes.weights(obj, groups)
    return groups[0] if 0 < np.count_nonzero(held) <= len(held) / 2 else ""


def _slot(obj: Object, rig: Object | None, material: str, pin_group: str) -> int:
    """The material slot that is cloth, or -1. On a whole body it is guessed from the names."""
    slots, stored = [slot.name for slot in obj.material_slots], ClothSettings.of(obj).slot
    if material and material not in slots:
        raise SakugaError("'{}' has no material named '{}': choose another", obj.name, material)
    if material:
        return slots.index(material)
    if pin_group or stored >= 0 or not rig or not _is_body(obj, rig):
        return stored
    garments = [number for number, name in enumerate(slots) if names.says(name, _GARMENTS)]
    if len(garments) != 1:
        raise SakugaError(
            "'{}' is a whole body: choose the garment's material, or a pin group", obj.name
        )
    return garments[0]


def _is_body(obj: Object, rig: Object) -> bool:
    skeleton = pose.skeleton(rig)
    ends = humanoid.head_and_feet(rig, skeleton)
    weights = meshes.weights(obj, [skeleton.names[bone] for bone in ends])
    return bool(ends and np.all(weights.max(0, initial=0) > 0.5))
