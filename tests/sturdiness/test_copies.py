"""A character that is set up and baked, duplicated or appended."""

import shutil
from functools import cache

import bpy
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs.update import auto_update
from sakuga.messages import from_json
from sturdiness import studio

sakuga = bpy.ops.sakuga
SET = {"Box", "Source", "Flag", "Floor", "Target", "Sun", "Camera", "Cast Shadows"}


def family(rig):
    return [rig, *sorted(rig.children_recursive, key=lambda obj: obj.name.partition(".")[0])]


def cape(rig):
    return next(obj for obj in rig.children if obj.name.startswith("Cape"))


def bake(rig):
    scenes.select(rig)
    sakuga.retarget(source="Source")
    sakuga.foot_lock()
    sakuga.sway_bake()
    scenes.select(cape(rig))
    sakuga.cloth_bake()
    scenes.select(rig)
    sakuga.cel_add()
    sakuga.lines_hull(world_width=0.01)


def clear(rig):
    scenes.select(rig)
    for operator in (sakuga.lines_clear, sakuga.cel_clear, sakuga.sway_clear):
        operator()
    scenes.select(cape(rig))
    sakuga.cloth_clear()


@cache
def finished():
    studio.load(studio.file_after("sway_setup"))
    rig = bpy.data.objects["Hero"]
    scenes.select(cape(rig))
    sakuga.cloth_setup()
    bake(rig)
    cast = bpy.data.collections.new("Cast")
    bpy.context.scene.collection.children.link(cast)
    for obj in family(rig):
        cast.objects.link(obj)
        bpy.context.scene.collection.objects.unlink(obj)
    return studio.save("finished")


def duplicate(rig, linked=False):
    scenes.select(*family(rig))
    bpy.ops.object.duplicate(linked=linked)
    return bpy.context.object


def append(_):
    bpy.ops.wm.append(directory=f"{finished()}/Collection/", filename="Cast")
    return bpy.data.objects["Hero.001"]


WAYS = {"duplicate": duplicate, "linked": lambda rig: duplicate(rig, True), "append": append}


@pytest.fixture(params=WAYS)
def twins(request):

    studio.load(shutil.copy(finished(), studio.FOLDER / "here.blend"))
    rig = bpy.data.objects["Hero"]
    return rig, WAYS[request.param](rig)


def look(rig):
    """All that shows of the character, and the snapshots of its objects."""
    shape = studio.shown(family(rig))
    return shape, {obj.name: snapshots.of(obj) for obj in family(rig)}


def is_as(rig, before):
    shape, blocks = look(rig)
    assert not snapshots.changes(before[1], blocks)
    return np.array_equal(shape, before[0])


@pytest.mark.slow
def test_a_copy_plays_and_bakes_as_its_original_and_brings_no_helper_into_view(twins):
    rig, copy = twins
    others = set(bpy.context.scene.objects) - {*family(rig), *family(copy)}
    assert {obj.name.partition(".")[0] for obj in others} == SET
    assert np.allclose(studio.shown(family(copy)), studio.shown(family(rig)), atol=1e-6)
    bake(rig)
    bake(copy)
    assert np.allclose(studio.shown(family(copy)), studio.shown(family(rig)), atol=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("order", [1, -1])
def test_baking_and_clearing_one_leaves_the_other(twins, order):
    changed, other = twins[::order]
    before = look(other)
    changed.sakuga.sway.groups[0].stiffness = (0, 0)
    changed.sakuga.world.wind = (5, 0, 0)
    changed.sakuga.retarget.arm_spread = 0.5
    bake(changed)
    assert np.abs(studio.shown(family(changed)) - before[0]).max() > 0.05
    assert is_as(other, before)
    clear(changed)
    assert is_as(other, before)
    clear(other)
    assert not bpy.data.node_groups.keys()
    assert [obj.name for obj in bpy.data.objects if not obj.users_scene] == []


@pytest.mark.parametrize(
    ("operator", "name"), [("lines_generate", "Hero Lines"), ("crowd_bake", "Hero Crowd")]
)
def test_an_appended_result_plays_as_it_did_without_its_store_in_the_scene(operator, name):
    path = studio.file_after(*studio.run_of(operator))
    studio.load(path)
    names, shown = set(bpy.context.scene.objects.keys()), studio.played(name)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.wm.append(directory=f"{path}/Object/", filename=name)
    assert set(bpy.context.scene.objects.keys()) <= names
    studio.load(studio.save("appended"))
    assert np.allclose(studio.played(name), shown, atol=1e-5)


@pytest.mark.slow
def test_a_hull_is_out_of_date_once_its_cloth_is_baked_again():
    studio.load(finished())
    scenes.select(bpy.data.objects["Cape"])
    auto_update.catch_up()
    assert not bpy.data.objects["Body Hull"].sakuga.lines.problem
    sakuga.cloth_bake(frame_end=2)
    auto_update.catch_up()
    assert str(from_json(bpy.data.objects["Body Hull"].sakuga.lines.problem)) == "Out of date"
