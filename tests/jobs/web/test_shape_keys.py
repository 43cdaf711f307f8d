"""Animated shape keys in an export, against Blender's own evaluation."""

import addons
import bpy
import exports
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs.web import morphs

CLOSE = 1e-5
FRAMES = (1, 3, 6, 9)


def shape(obj, name, seed=0):
    """A shape key that moves eight vertices at random."""
    if not obj.data.shape_keys:
        obj.shape_key_add()
    block, random = obj.shape_key_add(name=name, from_mix=False), np.random.default_rng(seed)
    for vertex in random.choice(len(block.data), 8, replace=False).tolist():
        block.data[vertex].co = np.array(block.data[vertex].co) + random.uniform(0, 0.1, 3)
    return scenes.change(block, value=0)


def drive(block, target, path):
    driver = block.driver_add("value").driver
    driver.type, own = "SUM", driver.variables.new().targets[0]
    own.id_type, own.id, own.data_path = target.id_type, target, path


@pytest.mark.parametrize("transform", ["plain", "tiny", "mirrored"])
def test_keyed_shapes_match_through_masks_ranges_and_modifiers(transform, capfd):
    _, skin = exports.worm(**scenes.TRANSFORMS[transform])
    shape(skin, "Still", 1).value = 0.7
    blink = scenes.change(shape(skin, 'ま"ばたき', 2), slider_min=-1, slider_max=2)
    scenes.key(blink, "value", {1: -0.5, 9: 1.5})
    masked = scenes.change(shape(skin, "Masked", 3), vertex_group="bone1", relative_key=blink)
    scenes.key(masked, "value", {1: 1, 6: 0})
    scenes.key(scenes.change(shape(skin, "Switched", 4), value=1), "mute", {1: True, 6: False})
    scenes.key(shape(skin, "Never", 5), "value", {1: 0, 9: 0})
    scenes.change(skin.modifiers.new("Smooth", "SUBSURF"), levels=1, render_levels=1)
    skin.modifiers.move(1, 0)
    measure.at(4)
    before = snapshots.take()
    document = exports.data()
    assert not snapshots.since(before)
    assert "Warning" not in capfd.readouterr().out
    assert exports.names(document["shapeKeys"]) == ['ま"ばたき', "Masked", "Switched"]
    assert exports.error(document, "Bend", FRAMES) < CLOSE


def test_normals_follow_a_shape_that_folds_flat_faces():
    _, skin = exports.worm()
    scenes.key(shape(skin, "Dent"), "value", {1: 0, 9: 1})
    document = exports.data()
    (key,) = document["shapeKeys"]
    normals, points = (document["vertices"][name].copy() for name in ("normal", "position"))
    normals[key["vertices"]] += key["normal"]
    points[key["vertices"]] += key["position"]
    a, b, c = points[document["triangles"].T]
    quads = np.cross(b - a, c - a).reshape(-1, 2, 3).sum(1).repeat(2, 0)
    assert measure.degrees(quads, normals[document["triangles"][:, 0]]).max() < 0.1


def test_each_clip_plays_its_own_slot_and_drivers_follow_that_clip():
    rig, skin = exports.worm()
    smile, bend = shape(skin, "Smile"), rig.animation_data.action
    animation = skin.data.shape_keys.animation_data_create()
    animation.action = bend
    animation.action_slot = bend.slots.new("KEY", "Face")
    scenes.key(smile, "value", {1: 0.2, 9: 1})
    lashes = exports.tube(rig, "Lashes", x=1)
    drive(shape(lashes, "Smile", 1), skin.data.shape_keys, smile.path_from_id("value"))
    drive(shape(lashes, "Bulge", 2), rig, 'pose.bones["bone0"].location[0]')
    exports.add_clip(rig, "Slide")
    scenes.play(rig, "Bend")
    rig.pose.bones["bone0"].location = (0, 0, 0)
    measure.at(6)
    document = exports.data()
    assert exports.error(document, "Bend", FRAMES) < CLOSE

    scenes.play(rig, "Slide")
    animation.action, smile.value = None, 0
    for bone in rig.pose.bones:
        bone.rotation_quaternion = (1, 0, 0, 0)
    assert exports.find(document["clips"], "Slide")["shapeKeys"].max() == pytest.approx(0.3)
    assert exports.error(document, "Slide", FRAMES) < CLOSE


def test_a_face_alone_makes_a_timeline():
    rig, skin = exports.worm()
    bpy.data.actions.remove(rig.animation_data.action)
    scenes.key(shape(skin, "Talk"), "value", {1: 0, 24: 1})
    document = exports.data()
    assert document["clips"][0]["length"] == 24
    assert exports.error(document, "Timeline", (1, 12, 24)) < CLOSE


def test_shapes_that_weld_vertices_or_are_too_many_are_reported(capfd, monkeypatch):
    _, skin = exports.worm()
    shut = shape(skin, "Shut")
    shut.data[0].co = shut.data[1].co
    scenes.key(shut, "value", {1: 0, 9: 1})
    scenes.key(shape(skin, "Open", 1), "value", {1: 0, 9: 1})
    skin.modifiers.new("Weld", "WELD")
    monkeypatch.setattr(morphs, "MAX_OFFSETS", 5)
    assert exports.data()["shapeKeys"] == []
    said = capfd.readouterr().out
    assert "shape keys that change the number of vertices ('Tube')" in said
    assert "shape keys past 5 moved vertices ('Tube')" in said


@pytest.mark.slow
def test_an_mmd_dance_keeps_its_face():
    rig = addons.mmd_dance(addons.mmd_model(addons.MIKU))
    dance = scenes.change(rig.animation_data.action, use_frame_range=True)
    scenes.change(dance, frame_start=400, frame_end=440)
    document = exports.data(sway=False)
    assert np.ptp(document["clips"][0]["shapeKeys"], axis=0).max() > 0.5
    assert exports.error(document, dance.name, range(400, 441, 10)) < 1e-4
