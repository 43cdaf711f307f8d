"""How much of what is behind it a material slot covers."""

import numpy as np
from bpy.types import Object

from . import paints

MOSTLY = 0.6
"""A body with parts cut out by its texture has more alpha than this, and a hair card has less."""


def is_a_card(obj: Object, slot: int) -> bool:
    """Whether so much of the slot's faces is clear that their edges are not the shape's."""
    return _mean(obj, slot, "alpha") < MOSTLY


def is_solid(obj: Object, slot: int) -> bool:
    return not is_a_card(obj, slot) and _mean(obj, slot, "transmission") < 1 - MOSTLY


def _mean(obj: Object, slot: int, name: str) -> float:
    paint = paints.of(obj.material_slots[slot].material if slot < len(obj.material_slots) else None)
    layers = paints.spread(obj.data, slot, paints.MEAN_SAMPLES)  # type: ignore[arg-type]
    return float(np.mean(paints.value(getattr(paint, name), layers, paints.thumbnail)))
