"""Short ways to declare a setting."""

from collections.abc import Container, Mapping
from itertools import count
from typing import Any

from bpy.props import BoolProperty, FloatProperty
from bpy.types import Context, PropertyGroup

OVERRIDABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}}
OVERRIDABLE_LIST: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE", "USE_INSERTION"}}


def _tag_owner(settings: PropertyGroup, _: Context) -> None:
    settings.id_data.update_tag()


SETTING: dict[str, Any] = {"options": set(), "update": _tag_owner, **OVERRIDABLE}
"""Options of a setting that cannot be keyed.

A change tags the owner, so that Auto Update notices it.
"""
KEYABLE: dict[str, Any] = {**SETTING, "options": {"ANIMATABLE"}}


def open_groups(settings: Any) -> None:
    """Read every nested group, which makes Blender create it.

    Blender 5 saves an override's settings only if the linked original has the same groups.
    """
    for name in settings.bl_rna.properties.keys():
        getattr(settings, name)


def unique_name(name: str, taken: Container[str]) -> str:
    names = (f"{name} {number}" if number > 1 else name for number in count(1))
    return next(each for each in names if each not in taken)


def add_item(collection: Any, name: str) -> Any:
    """Add an item with a unique name, which a library override needs in order to save it."""
    name, item = unique_name(name, collection.keys()), collection.add()
    item.name = name
    return item


def remove_item(collection: Any, index: int) -> None:
    """Remove the item. One that a library override cannot remove is disabled instead."""
    try:
        collection.remove(index)
    except TypeError:
        collection[index].enabled = False


def described(name: str, description: str, **more: Any) -> dict[str, Any]:
    """A property's options, to be shared by a stored setting and an operator's argument."""
    return {"name": name, "description": description, **more}


def number(name: str, description: str, default: float, **more: Any) -> Any:
    return FloatProperty(
        name=name, description=description, default=default, **{"min": 0, **SETTING, **more}
    )


def factor(name: str, description: str, default: float, **more: Any) -> Any:
    return number(name, description, default, max=1, subtype="FACTOR", **more)


def switch(name: str, description: str, default: bool = False, **more: Any) -> Any:
    return BoolProperty(name=name, description=description, default=default, **{**SETTING, **more})


def items(table: Mapping[str, Any], **numbers: int) -> list[tuple[str, str, str, int]]:
    """Enum items for a solver's table, whose entries have a label and a description.

    A .blend stores an item's number, so each key needs one that never changes.
    """
    return [(key, entry.label, entry.description, numbers[key]) for key, entry in table.items()]
