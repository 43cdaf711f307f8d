"""Estimates how opaque a material slot is, from its mean alpha and transmission."""

from typing import Any

import numpy as np
from bpy.types import Object

from . import base_colour, outline_shells, shader_eval, textures

MOSTLY = 0.6
"""A body with parts cut out by its texture has a higher mean alpha, and a hair card a lower one."""


def is_a_card(obj: Object, slot: int) -> bool:
    """Whether the slot is so transparent that its texture, not its edges, gives its outline."""
    return _mean(obj, slot, "alpha") < MOSTLY


def sides(obj: Object, slot: int) -> int:
    """How many sides of the slot's faces hide what is behind them: 0, 1 (the front) or 2."""
    material = base_colour.material_in(obj, slot)
    if outline_shells.is_shell_material(material):
        return 0
    if is_a_card(obj, slot) or _mean(obj, slot, "transmission") > 1 - MOSTLY:
        return 0
    return 1 if material and material.use_backface_culling else 2


def is_invisible(obj: Object) -> bool:
    """Whether every slot has an alpha of 0, as happens when some FBX files are imported."""
    return all(_mean(obj, slot, "alpha") == 0 for slot in range(max(len(obj.material_slots), 1)))


def reveal(objs: list[Object]) -> bool:
    """If all the objects are invisible, set their Alpha to 1. Returns whether any then shows."""
    if not all(map(is_invisible, objs)):
        return False
    slots: list[Any] = [slot for obj in objs for slot in obj.material_slots]
    for node in (node for slot in slots for node in slot.material.node_tree.nodes):
        if node.type == "BSDF_PRINCIPLED":
            node.inputs["Alpha"].default_value = 1
    return not all(map(is_invisible, objs))


def _mean(obj: Object, slot: int, name: str) -> float:
    base = base_colour.of(base_colour.material_in(obj, slot))
    layers = shader_eval.spread(obj.data, slot, shader_eval.MEAN_SAMPLES)  # type: ignore[arg-type]
    return float(np.mean(shader_eval.value(getattr(base, name), layers, textures.thumbnail)))
