"""Reads the expressions and the gaze of an armature that is the source of a clip."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from bpy.types import Action, Object, Scene

from ...bridge.animation import pose
from ...bridge.animation.temp_scene import TempScene
from ...bridge.data import actions, shape_keys
from ...solvers.expressions import transfer
from ...solvers.expressions.conventions import EMOTIONS, GAZE, WINKS
from ...solvers.expressions.transfer import Weights
from ...solvers.humanoid.mapping import Roles
from ...solvers.look_at.body_axes import BodyAxes
from ...solvers.math.arrays import Floats
from ...solvers.progress import Task
from ...solvers.rig.skeleton import Motion
from ..results import shape_slots
from ..results.input_hash import InputHasher
from .face_rig import FaceRig

STILL = 1e-3
"""Eye bones that never turn by more than this many radians have no gaze of their own."""
FARTHEST = np.radians(45)
"""Eyes that are mostly farther from rest than this do not rest looking ahead."""


def read(
    scene: Scene,
    source: Object,
    roles: Roles,
    clip: Action | None,
    frames: Sequence[float],
    motion: Motion,
) -> Task[tuple[Weights, Floats | None]]:
    """The morphs and the gaze of a `SourceClip`. `motion` is the source's on the `frames`.

    Shape keys that mean an expression only on this face, as its author's or its user's
    choice or by their side, become that expression.
    """
    face = FaceRig.whole(source)
    morphs = yield from _shape_keys(scene, face, clip, frames)
    stated = {*face.authored.groups, *face.map.corrected, *WINKS, *GAZE}
    recipes = [
        (name, {bind.shape: bind.weight for bind in binds})
        for name, binds in face.map.binds.items()
        if name in stated and all(bind.shape in morphs for bind in binds)
    ]
    # An emotion that is only a mix of vowels, lids and looks cannot be told from those.
    basic = {shape for name, recipe in recipes if name not in EMOTIONS for shape in recipe}
    recipes = [each for each in recipes if each[0] not in EMOTIONS or each[1].keys() - basic]
    expressions, left = transfer.decompose(morphs, recipes)
    used = {shape for _, recipe in recipes for shape in recipe}
    morphs = {name: each for name, each in left.items() if name not in used or each.max() > 1e-4}
    morphs |= {name: each for name, each in expressions.items() if name not in GAZE}
    gaze = transfer.gaze_angles(expressions, face.full_look)
    if eyes := face.eyes(motion.skeleton, roles.get("head")):
        axes = BodyAxes.of(motion.skeleton, roles)
        turned = np.mean([axes.gaze(motion, roles["head"], eye) for eye in eyes.values()], 0)
        is_gaze = np.abs(turned).max() > STILL and np.median(np.abs(turned), 0).max() < FARTHEST
        gaze = turned if is_gaze else gaze
    return morphs if any(map(np.any, morphs.values())) else {}, gaze


def _shape_keys(
    scene: Scene, face: FaceRig, clip: Action | None, frames: Sequence[float]
) -> Task[Weights]:
    """The values of the shape keys that are keyed, and of the expressions' that are driven."""

    def add_rig(temp_scene: TempScene) -> Mapping[Any, Any]:
        temp_copy = temp_scene.add_copy(face.rig)
        if clip:
            pose.play_alone(temp_copy, clip, actions.slot_for(clip, face.rig))
        return {face.rig: temp_copy}

    animations = shape_slots.in_clip(face.rig, clip)
    keyed = {name for animation in animations.values() for name in animation.keyed()}
    mapped = {bind.shape for binds in face.map.binds.values() for bind in binds} - keyed
    found: Weights = {}
    for key, animation in animations.items():
        names = [*animation.keyed(), *(name for name in shape_keys.driven(key) if name in mapped)]
        names = [name for name in names if name not in found and not key.key_blocks[name].mute]
        found |= yield from animation.sample(scene, names, frames, add_rig)
    return found


def hash_inputs(hasher: InputHasher, source: Object, clip: Action | None) -> None:
    """Hash what `read` reads, but for the source's bones."""
    for animation in shape_slots.in_clip(source, clip).values():
        if animation.keyed():
            hasher.action(animation.action, animation.slot)
            if animation.use_nla:
                hasher.strips(shape_keys.of(animation.obj))
