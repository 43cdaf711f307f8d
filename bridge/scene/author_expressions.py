"""Reads the expressions that the VRM add-on and MMD Tools stored. Neither need be enabled."""

from collections.abc import Iterable
from typing import Any

from bpy.types import Object

from ...solvers.expressions.conventions import EXPRESSIONS, VRM_0, simplified
from ...solvers.expressions.mapping import AuthoredFace, Bind, Binds
from ...solvers.vrm.expressions import gaze_range
from ..data import addon_data
from ..data.addon_data import inside

_PRESETS_0 = (
    *("unknown", "neutral", "a", "i", "u", "e", "o", "blink", "joy", "angry", "sorrow", "fun"),
    *("lookup", "lookdown", "lookleft", "lookright", "blink_l", "blink_r"),
)
"""By the numbers that the VRM add-on stores."""
_RANGES = ("horizontal_outer", "vertical_up", "vertical_down")
_MMD_VERTEX_MORPH = 3


def read(rig: Object) -> AuthoredFace:
    """The rig's face. On an MMD model, what the VRM add-on has stored is only its own guess."""
    if rig.parent and (root := addon_data.stored(rig.parent, "mmd_root")):
        return _mmd(root)
    if vrm := addon_data.stored(rig.data, addon_data.VRM):  # type: ignore[arg-type]
        is_old = vrm.get("spec_version") == 0
        face = _vrm_0(inside(vrm, "vrm0")) if is_old else _vrm_1(inside(vrm, "vrm1"))
        if any(face.groups.values()):  # The add-on gives every armature its empty presets.
            return face
    return AuthoredFace()


def _vrm_0(vrm: Any) -> AuthoredFace:
    groups = {
        VRM_0.get(_PRESETS_0[each.get("preset_name", 0)], each.get("name", "")): each
        for each in inside(vrm, "blend_shape_master", "blend_shape_groups")
    }
    look = inside(vrm, "first_person")
    maps = [inside(look, f"look_at_{name}") for name in _RANGES]
    with_shapes = bool(look.get("look_at_type_name"))
    return AuthoredFace(
        {name: _binds(each.get("binds", ()), "mesh") for name, each in groups.items()},
        [name for name, each in groups.items() if each.get("is_binary")],
        with_shapes,
        gaze_range(
            [(each.get("x_range", 90), each.get("y_range", 10)) for each in maps], with_shapes
        ),
    )


def _vrm_1(vrm: Any) -> AuthoredFace:
    names = {simplified(name): name for name in EXPRESSIONS}
    groups = {each.get("custom_name", ""): each for each in inside(vrm, "expressions", "custom")}
    presets = inside(vrm, "expressions", "preset").items()
    groups |= {names.get(simplified(name), name): each for name, each in presets}
    look = inside(vrm, "look_at")
    maps = [inside(look, f"range_map_{name}") for name in _RANGES]
    ranges = [(each.get("input_max_value", 90), each.get("output_scale", 10)) for each in maps]
    with_shapes = bool(look.get("type"))
    return AuthoredFace(
        {name: _binds(each.get("morph_target_binds", ()), "node") for name, each in groups.items()},
        [name for name, each in groups.items() if each.get("is_binary")],
        with_shapes,
        gaze_range(ranges, with_shapes),
    )


def _binds(stored: Iterable[Any], holder: str) -> Binds:
    def mesh(bind: Any) -> str:
        obj = inside(bind, holder).get("bpy_object")
        return obj.name if obj else ""

    return tuple(Bind(each.get("index", ""), each.get("weight", 1), mesh(each)) for each in stored)


def _mmd(root: Any) -> AuthoredFace:
    """The group morphs, as far as they mix vertex morphs."""
    groups = {
        group.get("name", ""): tuple(
            Bind(part.get("name", ""), part.get("factor", 1))
            for part in group.get("data", ())
            if part.get("morph_type", _MMD_VERTEX_MORPH) == _MMD_VERTEX_MORPH
        )
        for group in root.get("group_morphs", ())
    }
    return AuthoredFace(groups)
