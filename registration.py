"""Finds the Blender classes in each feature's modules, and registers them with the handlers."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import bpy
from bpy.types import Operator, PropertyGroup

from . import language, properties
from .features import FEATURES, result_kinds
from .jobs.core import modal_guard
from .jobs.expressions.gltf_export import GltfFaces
from .jobs.update import append_handler, auto_update, kinds
from .panels import groups, guides, menus
from .properties import bones, results


def _modules(layer: str, name: str) -> list[ModuleType]:
    """The feature's module on that layer, if it has one."""
    path = f"{__package__}.{layer}.{name}"
    return [import_module(path)] if find_spec(path) else []


def _classes(modules: list[ModuleType]) -> list[Any]:
    """The property groups and the `SAKUGA_` classes that the modules define, in that order."""
    return [
        value
        for module in modules
        for name, value in vars(module).items()
        if isinstance(value, type) and value.__module__ == module.__name__
        if name.startswith("SAKUGA_") or issubclass(value, PropertyGroup)
    ]


def _menu_operators() -> dict[str, list[str]]:
    """For each submenu's label, the `bl_idname` of its operators."""
    found: dict[str, list[str]] = {}
    for feature in FEATURES:
        classes = _classes(_modules("operators", feature.name))
        operators = [each.bl_idname for each in classes if issubclass(each, Operator)]
        found.setdefault(feature.menu, []).extend(operators)
    return found


_SETTINGS, _OPERATORS, _PANELS = (
    [module for feature in FEATURES for module in _modules(layer, feature.name)]
    for layer in ("properties", "operators", "panels")
)
_GROUPS = _classes([bones, results, *_SETTINGS])
_CLASSES = [
    *_GROUPS,
    *properties.root_groups(_GROUPS),
    *_classes([*_OPERATORS, groups, *_PANELS]),
    *menus.classes(_menu_operators()),
]
_WITH_HANDLERS: list[Any] = [
    *(language, properties, modal_guard, append_handler, auto_update, menus, guides),
    *(module for module in _PANELS if hasattr(module, "register")),
]


def gltf_extension() -> GltfFaces:
    return GltfFaces()


def register() -> None:
    kinds.KINDS[:] = result_kinds()
    for cls in _CLASSES:
        bpy.utils.register_class(language.adopt(cls))
    for module in _WITH_HANDLERS:
        module.register()


def unregister() -> None:
    for module in reversed(_WITH_HANDLERS):
        module.unregister()
    for cls in reversed(_CLASSES):
        bpy.utils.unregister_class(cls)
