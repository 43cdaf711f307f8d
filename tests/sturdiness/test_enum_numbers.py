"""A .blend stores an enum item's number, so the numbers of the release must keep their meaning."""

import json
from pathlib import Path

import bpy
import pytest

RELEASED = json.loads(Path(__file__).with_name("format_1_enums.json").read_text("utf-8"))


@pytest.mark.parametrize("path", RELEASED)
def test_each_item_has_the_number_that_it_was_released_with(path):
    owner, *names = path.split(".")
    setting = getattr(bpy.types, owner).bl_rna.properties["sakuga"]
    for name in names:
        setting = setting.fixed_type.properties[name]
    numbers = {item.identifier: item.value for item in setting.enum_items}
    assert RELEASED[path].items() <= numbers.items()
