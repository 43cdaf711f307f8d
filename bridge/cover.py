"""How much of what is behind it a material slot covers."""

import numpy as np
from bpy.types import Material, Object

from . import paints

MOSTLY = 0.6
"""A body with parts cut out by its texture has more alpha than this, and a hair card has less."""


def is_a_card(obj: Object, slot: int) -> bool:
    """Whether so much of the slot's faces is clear that their edges are not the shape's."""
    return _mean(obj, slot, "alpha") < MOSTLY


def sides(obj: Object, slot: int) -> int:
    """How many sides of the slot's faces hide what is behind them: none, the front, or both."""
    if is_a_card(obj, slot) or _mean(obj, slot, "transmission") > 1 - MOSTLY:
        return 0
    material = _material(obj, slot)
    return 1 if material and material.use_backface_culling else 2


def _material(obj: Object, slot: int) -> Material | None:
    return obj.material_slots[slot].material if slot < len(obj.material_slots) else None


def is_invisible(obj: Object) -> bool:
    """Some FBX files are imported so."""
    return all(_mean(obj, slot, "alpha") == 0 for slot in range(max(len(obj.material_slots), 1)))


def _mean(obj: Object, slot: int, name: str) -> float:
    paint = paints.of(_material(obj, slot))
    layers = paints.spread(obj.data, slot, paints.MEAN_SAMPLES)  # type: ignore[arg-type]
    return float(np.mean(paints.value(getattr(paint, name), layers, paints.thumbnail)))
