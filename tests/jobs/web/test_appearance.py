"""Keyed visibility and keyed colours in the exported data."""

import bpy
import exports
import measure
import numpy as np
import pictures
import pytest
import scenes
import snapshots

sakuga = bpy.ops.sakuga
FRAMES = range(1, 10)


def colours(document, clip="Bend"):
    """(frames, 4) of the first vertex."""
    (keyed,) = exports.find(document["clips"], clip)["colours"]
    return document["vertices"]["colour"][0] * keyed["factor"]


def painted_worm():
    rig, skin = exports.worm()
    paint, principled = pictures.material()
    skin.data.materials.append(paint)
    return rig, paint, principled


@pytest.mark.parametrize("playhead", [1, 8])
def test_a_part_that_is_keyed_out_of_sight_hides_on_those_frames(playhead, capfd):
    _, skin = exports.worm()
    skin.modifiers.new("Mirror", "MIRROR")
    skin.modifiers.move(1, 0)
    count = len(measure.vertices(skin))
    for path in ("hide_render", "hide_viewport"):
        scenes.key(skin, path, {1: False, 6: True})
    measure.at(playhead)
    document = exports.data()
    assert "Warning" not in capfd.readouterr().out
    (keyed,) = document["clips"][0]["visibility"]
    assert keyed["visible"].tolist() == [1] * 5 + [0] * 4
    assert len(set(document["vertices"]["source"].tolist())) == count
    assert exports.error(document, "Bend", (1, 5)) < 1e-4


@pytest.mark.parametrize("is_toned", [False, True])
def test_a_colour_and_an_alpha_that_are_keyed_up_from_nothing(is_toned, capfd):
    rig, _, principled = painted_worm()
    colour, alpha = principled.inputs["Base Color"], principled.inputs["Alpha"]
    scenes.key(colour, "default_value", {1: (0, 0, 0, 1), 9: (0.9, 0.5, 0.1, 1)})
    scenes.key(alpha, "default_value", {1: 0, 5: 1})
    wanted = measure.over(FRAMES, lambda: (*colour.default_value[:3], alpha.default_value))
    if is_toned:
        sakuga.cel_add()
    scenes.select(rig)
    measure.at(1)
    before = snapshots.take()
    document = exports.data()
    assert "without" not in capfd.readouterr().out
    assert not snapshots.since(before)
    assert document["materials"][0]["alpha"] == "blend"
    assert np.allclose(colours(document), wanted, atol=1e-4)


def test_a_mix_that_a_bone_drives_follows_each_clip():
    rig, paint, principled = painted_worm()
    exports.add_clip(rig, "Slide", keys={1: (0, 0, 0), 5: (1, 0, 0)})
    scenes.play(rig, "Bend")
    mix = pictures.node(paint.node_tree, "ShaderNodeMixRGB", 0, (1, 0, 0, 1), (0, 0, 1, 1))
    paint.node_tree.links.new(mix, principled.inputs["Base Color"])
    driver = mix.node.inputs[0].driver_add("default_value").driver
    driver.type = "SUM"
    scenes.change(
        driver.variables.new().targets[0], id=rig, data_path='pose.bones["bone0"].location[0]'
    )
    document, share = exports.data(), np.linspace(0, 1, 5)
    assert document["materials"][0]["alpha"] == "opaque"
    assert np.allclose(colours(document), (1, 0, 0, 1), atol=1e-4)
    assert np.allclose(colours(document, "Slide")[:, [0, 2]].T, [1 - share, share], atol=1e-4)


def test_a_texture_that_scrolls_is_reported(capfd):
    _, paint, principled = painted_worm()
    tree = paint.node_tree
    moved = pictures.node(tree, "ShaderNodeMapping", pictures.node(tree, "ShaderNodeUVMap"))
    image = pictures.node(tree, "ShaderNodeTexImage", moved, image=bpy.data.images.new("Map", 2, 2))
    tree.links.new(image, principled.inputs["Base Color"])
    scenes.key(moved.node.inputs["Location"], "default_value", {1: (0, 0, 0), 9: (1, 0, 0)})
    assert not exports.data()["clips"][0]["colours"]
    assert "animated materials ('Paint')" in capfd.readouterr().out
