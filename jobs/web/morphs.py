"""Animated shape keys as morph targets: what each one adds to the rest pose."""

from collections.abc import Sequence

import numpy as np
from bpy.types import Object, Scene

from ...bridge.stage import Stage
from ...bridge.web import pieces, shape_keys
from ...bridge.web.losses import Loss
from ...solvers.web.model import Acting, Morph
from .figure import Figure, at_rest

MOST_OFFSETS = 2_000_000
"""Moved vertices, over all shape keys: 56 MB."""


def read(
    scene: Scene, rig: Object, figure: Figure, actings: Sequence[Acting]
) -> tuple[list[Morph], list[Loss]]:
    """Those that some clip turns on, each measured through its mesh's modifiers."""
    used = [
        (obj, name)
        for obj, names in figure.shape_keys.items()
        for name in names
        if any(np.any(acting.shape_keys[obj.name, name]) for acting in actings)
    ]
    morphs: list[Morph] = []
    lost: list[Loss] = []
    room = MOST_OFFSETS
    if not used:
        return morphs, lost
    with Stage(scene) as stage:
        cast = at_rest(stage, rig, list(figure.shape_keys), figure.shape_keys)
        for obj, name in used:
            block = shape_keys.of(cast[obj]).key_blocks[name]
            block.value = 1
            stage.show(scene.frame_current)
            piece = figure.pieces[figure.parts.index(obj)]
            morph = pieces.morph(piece, name, stage.evaluated(cast[obj]), figure.world)
            block.value = 0
            if morph is None:
                lost.append(("shape keys that change the number of vertices", obj.name))
            elif len(morph.vertices) > room:
                lost.append((f"shape keys past {MOST_OFFSETS:,} moved vertices", obj.name))
            elif len(morph.vertices):
                morphs.append(morph)
                room -= len(morph.vertices)
    return morphs, lost
