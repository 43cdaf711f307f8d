"""How much of what is behind it a material slot covers."""

from typing import Any

import numpy as np
from bpy.types import Object

from . import base_colour, outline_shells, shader_eval, textures

MOSTLY = 0.6
"""A body with parts cut out by its texture has more alpha than this, and a hair card has less."""


def is_a_card(obj: Object, slot: int) -> bool:
    """Whether so much of the slot's faces is clear that their edges are not the shape's."""
    return _mean(obj, slot, "alpha") < MOSTLY


def sides(obj: Object, slot: int) -> int:
    """How many sides of the slot's faces hide what is behind them: none, the front, or both."""
    material = base_colour.material_in(obj, slot)
    if outline_shells.is_shell_material(material):
        return 0
    if is_a_card(obj, slot) or _mean(obj, slot, "transmission") > 1 - MOSTLY:
        return 0
    return 1 if material and material.use_backface_culling else 2


def is_invisible(obj: Object) -> bool:
    """Some FBX files are imported so."""
    return all(_mean(obj, slot, "alpha") == 0 for slot in range(max(len(obj.material_slots), 1)))


def reveal(objs: list[Object]) -> bool:
    """If all are invisible, set their Alpha to 1. Returns whether that made any of them show."""
    if not all(map(is_invisible, objs)):
        return False
    slots: list[Any] = [slot for obj in objs for slot in obj.material_slots]
    for node in (node for slot in slots for node in slot.material.node_tree.nodes):
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Alpha"].default_value = 1
    return not all(map(is_invisible, objs))


def _mean(obj: Object, slot: int, name: str) -> float:
    paint = base_colour.of(base_colour.material_in(obj, slot))
    layers = shader_eval.spread(obj.data, slot, shader_eval.MEAN_SAMPLES)  # type: ignore[arg-type]
    return float(np.mean(shader_eval.value(getattr(paint, name), layers, textures.thumbnail)))
