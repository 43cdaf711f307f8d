"""Estimates how opaque a material slot is, from samples of its alpha and transmission."""

from typing import Any

from bpy.types import Object

from ...solvers.math.arrays import Floats
from . import base_colour, outline_shells, shader_eval, textures

SOLID, CUT_OUT, SHEER = "SOLID", "CUT_OUT", "SHEER"
MOSTLY = 0.6
"""An even alpha above this counts as solid."""


def kind(obj: Object, slot: int) -> str:
    """Whether a slot is `SOLID`; a `CUT_OUT`, whose texture gives its outline; or `SHEER`.

    A sheer slot, such as glass, a veil or blush, is mostly half clear where it shows at all.
    """
    material = base_colour.material_in(obj, slot)
    if outline_shells.is_shell_material(material) or base_colour.is_only_a_volume(material):
        return SHEER
    alphas = _samples(obj, slot, "alpha")
    if _is_faint(alphas) or _mean(obj, slot, "transmission") > 1 - MOSTLY:
        return SHEER
    has_uvs = getattr(obj.data, "uv_layers", None)
    return CUT_OUT if (alphas < 0.5).mean() > 0.005 and has_uvs else SOLID


def is_faint(obj: Object, slot: int) -> bool:
    """Whether the slot is sheer by its alpha, and so has no edge to draw."""
    return _is_faint(_samples(obj, slot, "alpha"))


def _is_faint(alphas: Floats) -> bool:
    shown = alphas[alphas > 0.05]
    return bool(not len(shown) or shown.mean() < MOSTLY)


def sides(obj: Object, slot: int) -> int:
    """How many sides of the slot's faces hide what is behind them: 0, 1 (the front) or 2."""
    material = base_colour.material_in(obj, slot)
    if kind(obj, slot) == SHEER:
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
    return float(_samples(obj, slot, name).mean())


def _samples(obj: Object, slot: int, name: str) -> Floats:
    base = base_colour.of(base_colour.material_in(obj, slot))
    layers = shader_eval.spread(obj.data, slot, shader_eval.MEAN_SAMPLES)  # type: ignore[arg-type]
    if obj.type != "MESH":
        layers = shader_eval.no_layers
    return shader_eval.value(getattr(base, name), layers, textures.thumbnail).mean(0)
