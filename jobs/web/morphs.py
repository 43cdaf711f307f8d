"""Animated shape keys as morph targets: what each one adds to the rest pose."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, Scene

from ...bridge.animation.temp_scene import TempScene
from ...messages import Message
from ...solvers.web.model import Morph, SampledClip
from . import extract_mesh, shape_keys
from .rest_character import RestCharacter, at_rest
from .unsupported import Loss

MAX_OFFSETS = 2_000_000
"""Moved vertices, over all shape keys: 56 MB."""


def read(
    scene: Scene, rig: Object, character: RestCharacter, sampled_clips: Sequence[SampledClip]
) -> tuple[list[Morph], list[Loss]]:
    """The morphs that some clip uses, each measured through its mesh's modifiers; and those left
    out.
    """
    used = [
        (obj, name)
        for obj, names in character.shape_keys.items()
        for name in names
        if any(np.any(sampled.shape_keys[obj.name, name]) for sampled in sampled_clips)
    ]
    morphs: list[Morph] = []
    lost: list[Loss] = []
    room = MAX_OFFSETS
    if not used:
        return morphs, lost
    with TempScene(scene) as temp_scene:
        temp_copies = at_rest(temp_scene, rig, list(character.shape_keys), character.shape_keys)
        for obj, name in used:
            block = shape_keys.of(temp_copies[obj]).key_blocks[name]
            block.value = 1
            temp_scene.show(scene.frame_current)
            piece = character.pieces[character.parts.index(obj)]
            morph = extract_mesh.morph(
                piece, name, temp_scene.evaluated(temp_copies[obj]), character.world
            )
            block.value = 0
            if morph is None:
                lost.append((Message("shape keys that change the number of vertices"), obj.name))
            elif len(morph.vertices) > room:
                lost.append(
                    (Message("shape keys past {} moved vertices", f"{MAX_OFFSETS:,}"), obj.name)
                )
            elif len(morph.vertices):
                morphs.append(morph)
                room -= len(morph.vertices)
    return morphs, lost
