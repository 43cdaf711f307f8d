"""Bake Blinks, judged by the shape keys that Blender plays."""

import bpy
import faces
import measure
import numpy as np
import pytest
import scenes

sakuga = bpy.ops.sakuga


@pytest.fixture
def rig(scene):
    scene.frame_end = 480
    return faces.figure()


def peaks(values):
    return np.flatnonzero(np.diff((values > 0.99).astype(int)) > 0) + 1


def test_blinks_close_fully_and_faster_than_they_open(rig):
    sakuga.blink_bake()
    values = faces.values(rig, "blink")
    assert 3 <= len(peaks(values)) <= 10
    assert (values == 0).mean() > 0.85 and values[0] == values[-1] == 0
    for peak in peaks(values):
        assert values[peak - 3] == 0 < values[peak + 3]


def test_the_seed_decides_the_blinks_and_another_replaces_them(rig):
    found = []
    for seed in (1, 2, 1):
        sakuga.blink_bake(seed=seed)
        found.append(faces.values(rig, "blink"))
    assert (found[0] == found[2]).all() and (found[0] != found[1]).any()
    assert len(bpy.data.actions) == 1


def test_keyed_blinks_are_left_alone_and_none_is_added_near_them(rig):
    own = faces.key(
        rig,
        "blink",
        {f + at: v for f in (100, 300) for at, v in ((-4, 0), (0, 1), (9, 0))},
        "BEZIER",
    )
    faces.key(rig, "aa", {1: 0, 200: 1}, "BOUNCE")
    keys, before = measure.keys(own), faces.values(rig, "blink", "aa")
    rig.sakuga.blink.rate = 60
    sakuga.blink_bake()
    after, near = faces.values(rig, "blink", "aa"), np.r_[87:112, 287:312]
    assert after[near] == pytest.approx(before[near], abs=1e-6)
    assert after[:, 1] == pytest.approx(before[:, 1], abs=1e-6)
    assert len(peaks(after[:, 0])) > 8 and measure.keys(own) == keys


@pytest.mark.slow
@pytest.mark.parametrize("other", ["happy", "blinkLeft", "Squeeze"])
@pytest.mark.parametrize("depth", [0.3, 1])
def test_a_lid_never_goes_past_closed_whatever_else_closes_it(scene, other, depth):
    scene.frame_end = 240
    rig = faces.figure((*faces.VRM, "Squeeze"))
    faces.key(rig, other, {1: depth, 150: depth, 155: 0})
    rig.sakuga.blink.rate = 60
    sakuga.blink_bake()
    face = bpy.data.objects["Figure Face"]
    lid = measure.over(range(1, 241), lambda: measure.vertices(face)[faces.LEFT_LID, 2])
    closed = (face.data.vertices[faces.LEFT_LID].co.z - lid) / 0.02
    assert closed[:150].max() == pytest.approx(1, abs=1e-3) == closed[160:].max()


def test_it_blinks_every_mesh_and_with_both_winks_where_there_is_no_blink(scene):
    scene.frame_end = 120
    rig = faces.figure(["blinkLeft", "blinkRight"])
    lashes = faces.add_face(rig, ["blinkRight", "blinkLeft"], "Lashes").data.shape_keys
    sakuga.blink_bake()
    values = faces.values(rig, "blinkLeft", "blinkRight")
    assert values.max() == 1 and (values == faces.values(lashes, "blinkLeft")[:, None]).all()


@pytest.mark.parametrize("step", [2, 3])
def test_on_steps_every_blink_still_shuts_the_eyes_and_the_body_is_not_held(rig, step):
    faces.nod(rig, 480)
    before = measure.over(range(1, 9), lambda: measure.head(rig, "Head"))
    sakuga.blink_bake(step=step)
    values = faces.values(rig, "blink")
    assert (values == values[::step].repeat(step)).all()
    assert len(peaks(values)) == (np.diff((values > 0).astype(int)) > 0).sum() > 2
    assert (measure.over(range(1, 9), lambda: measure.head(rig, "Head")) == before).all()


def test_a_range_gets_blinks_only_inside_it_and_another_range_adds_to_it(rig):
    sakuga.blink_bake(frame_start=100, frame_end=200)
    sakuga.blink_bake(frame_start=300, frame_end=400)
    values = faces.values(rig, "blink")
    assert values[99:200].max() == values[299:400].max() == 1
    assert not values[np.r_[:99, 200:299, 400:480]].any()


def test_a_face_that_cannot_blink_is_told_why():
    rig = faces.figure(["aa"])
    with pytest.raises(RuntimeError, match="'Figure' has no shape key for a blink"):
        sakuga.blink_bake()
    lids = faces.add_face(rig, ["blink"], "Lids")
    lids.data.shape_keys.key_blocks["blink"].driver_add("value")
    with pytest.raises(RuntimeError, match="a driver sets the shape key 'blink' of 'Lids'"):
        sakuga.blink_bake()


def test_a_mesh_that_two_characters_share_blinks_for_one_only(rig):
    twin = scenes.add("Twin", rig.data)
    scenes.add("Twin Face", bpy.data.objects["Figure Face"].data, parent=twin)
    scenes.select(twin)
    with pytest.raises(RuntimeError, match="another character shares the mesh of 'Twin Face'"):
        sakuga.blink_bake()
