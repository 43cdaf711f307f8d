"""Results that format 1 saved: the edited ones stay protected, and the others are still replaced.

format_1_drawings.blend is the studio's shot as the release saved it in Blender 4.5, with hulls and
tones on the hero, live lines and cloth on the flag, a flip book of the box, a still of the floor, a
cut of the cape, a rope, a crowd, and a body for a rig of one bone.
"""

from pathlib import Path

import bpy
import pytest
import scenes
from sakuga.jobs.migration import edits as migration
from sturdiness import edits, studio
from sturdiness.studio import obj
from sturdiness.test_updating_in_place import census

pytestmark = pytest.mark.slow

PATH = Path(__file__).with_name("format_1_drawings.blend")
BAKES = {
    "Body Hull": ("Hero", "lines_hull", {}),
    "Flag Lines": ("Flag", "lines_live", {}),
    "Box Lines": ("Box", "lines_generate", {"animated": True}),
    "Floor Lines": ("Floor", "lines_generate", {}),
    "Cape Tones": ("Cape", "cel_bake", {}),
    "Stick Body": ("Stick", "body_from_bones", {}),
    "Flag": ("Flag", "cloth_bake", {}),
    "Rope": ("Box", "physics_bake", {}),
    "Hero Crowd": ("Hero Crowd", "crowd_bake", {}),
}


def bake(name):
    on, operator, given = BAKES[name]
    scenes.select(obj(on))
    assert getattr(bpy.ops.sakuga, operator)(**given) == {"FINISHED"}


def test_unedited_results_are_replaced_and_cleared_without_leftovers():
    studio.load(PATH)
    before = census()
    for name in BAKES:
        bake(name)
    after = census()
    for kind in ("objects", "meshes"):  # The edge table of the live lines.
        after[kind] -= 1
    assert after | {"node_groups": 0} == before | {"node_groups": 0}  # Live lines now have more.
    assert all(each.users and not each.use_fake_user for each in bpy.data.node_groups)
    assert not {"Sakuga Line Band", "Sakuga Line Ribbons"} & {*bpy.data.node_groups.keys()}
    studio.load(PATH)
    scenes.select(*map(obj, ("Hero", "Flag", "Box", "Floor")))
    bpy.ops.sakuga.lines_clear()
    bpy.ops.sakuga.cel_clear()
    assert not [
        each.name for each in bpy.data.objects if each.name.endswith(("Lines", "Hull", "Tones"))
    ]
    assert not [each.name for each in bpy.data.node_groups if "Line" in each.name]


def mesh(own):
    return own.data


def group(own):
    return own.modifiers[-1].node_group


def itself(own):
    return own


def cast_shadows(own):
    own.visible_shadow = True
    return "visible_shadow"


def disable_modifier(own):
    own.modifiers[0].show_render = False
    return "modifiers[0].show_render"


@pytest.mark.parametrize(
    ("name", "part", "edit"),
    [
        ("Floor Lines", mesh, edits.move_vertex),
        ("Floor Lines", mesh, edits.second_material),
        ("Floor Lines", itself, edits.set_parent),
        ("Box Lines", itself, edits.add_modifier),
        ("Box Lines", itself, edits.add_constraint),
        ("Flag Lines", group, edits.add_node),
        ("Flag Lines", itself, edits.add_modifier),
        ("Flag Lines", itself, edits.hide_in_renders),
        ("Flag Lines", lambda own: own.active_material, edits.add_node),
        ("Body Hull", mesh, edits.shape_key),
        ("Body Hull", itself, cast_shadows),
        ("Body Hull", itself, disable_modifier),
        ("Cape Tones", mesh, edits.uv_map),
        ("Cape Tones", mesh, edits.vertex_group),
        ("Stick Body", mesh, edits.uv_map),
        ("Flag", group, edits.add_node),
        ("Rope", group, edits.mute_link),
        ("Hero Crowd", mesh, edits.attribute),
    ],
)
def test_an_edit_that_was_made_under_format_1_outlives_a_bake(monkeypatch, name, part, edit):
    with monkeypatch.context() as patch:
        patch.setattr(migration, "upgrade", lambda _: None)
        studio.load(PATH)
    block = part(obj(name))
    path = edit(block)
    value = edits.read(block, path)
    for each in bpy.data.objects[:]:
        migration.upgrade(each)
    bake(name)
    assert block.users
    assert edits.read(block, path) == value
