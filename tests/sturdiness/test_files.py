"""Saved files: in another Blender, and on a render farm."""

import subprocess
import sys
from collections import Counter

import bpy
import numpy as np
import pictures
import pytest
import scenes
import snapshots
from sakuga.jobs.update import auto_update
from sturdiness import format_1, studio

pytestmark = pytest.mark.slow


def test_a_file_of_format_1_from_blender_4_5_keeps_its_settings_and_plays_as_it_did():
    studio.load(format_1.PATH)
    assert bpy.data.version[:2] == (4, 5)
    assert bpy.data.objects["Hero"].sakuga.version == 2
    assert {path: bpy.data.path_resolve(path) for path in format_1.SETTINGS} == format_1.SETTINGS
    auto_update.catch_up()
    assert np.allclose(format_1.played(), bpy.context.scene["played"], atol=1e-4)
    assert not auto_update.notices()


def test_baking_that_file_again_replaces_each_result():
    def census():
        return Counter(block.id_type for block in snapshots.blocks() if block.id_type != "NODETREE")

    studio.load(format_1.PATH)
    before = census()
    uids = {each.session_uid for each in bpy.data.actions}
    for step in format_1.BAKES[1:]:  # A new retargeting would go on top of the IK.
        format_1.bake(*step)
    # New tones cast shadows, and new live lines store their edge table.
    assert census() == before + Counter(OBJECT=2, POINTCLOUD=1, MESH=1)
    assert len({each.session_uid for each in bpy.data.actions} - uids) == 4  # IK, sway and physics.
    assert all(block.users for block in snapshots.blocks())


FARM = """
import bpy

bpy.ops.wm.open_mainfile(filepath={blend!r})
assert not dir(bpy.ops.sakuga)
scene = bpy.context.scene
for frame in {frames!r}:
    scene.frame_set(frame)
    scene.render.filepath = {folder!r} + f"/farm{{frame:04}}"
    bpy.ops.render.render(write_still=True)
"""


def pixels(path):
    return np.array(bpy.data.images.load(str(path)).pixels)


def test_two_processes_without_sakuga_render_out_of_order_what_one_renders_with_it(tmp_path):
    studio.load(format_1.PATH)
    scenes.select(bpy.data.objects["Hero"]).sakuga.sway.auto_update = True
    scene = bpy.context.scene
    scene.render.use_motion_blur = True
    pictures.render(samples=2)
    blend = studio.save("farm")
    scene.render.filepath = str(tmp_path / "here")
    bpy.ops.render.render(animation=True)

    blender = [bpy.app.binary_path, "--background", "--factory-startup", "--python"]
    farm = []
    for frames in ((4, 1), (3, 2)):
        script = tmp_path / f"{frames[0]}.py"
        script.write_text(FARM.format(blend=str(blend), frames=frames, folder=str(tmp_path)))
        farm.append(subprocess.Popen([*(blender if blender[0] else [sys.executable]), script]))
    assert [each.wait(300) for each in farm] == [0, 0]

    here, there = (
        np.array([pixels(tmp_path / f"{name}{frame:04}.exr") for frame in range(1, 5)])
        for name in ("here", "farm")
    )
    assert np.array_equal(here, there)
    assert (np.abs(np.diff(here, axis=0)) > 0.05).any(1).all()
