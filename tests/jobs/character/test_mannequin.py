"""The mannequin's face and hands, as rays from the front and Blender's own skinning show them."""

import bpy
import measure
import numpy as np
import portraits
import pytest
import scenes
import walkers
from mathutils import Euler, Vector
from mathutils.bvhtree import BVHTree
from portraits import EYE

VOWELS = ("aa", "ih", "ou", "ee", "oh")
EMOTIONS = ("happy", "angry", "sad", "relaxed", "surprised")
FINGERS = ("index", "middle", "ring", "little")
LEFT_EYE, RIGHT_EYE = (0.012, 0.084, 1.385, 1.455), (-0.084, -0.012, 1.385, 1.455)
MOUTH = (-0.02, 0.02, 1.345, 1.38)


@pytest.fixture
def sitter():
    return portraits.sitter(keeps_normals=True)


def express(**values):
    for block in portraits.part("Face").data.shape_keys.key_blocks[1:]:
        block.value = values.get(block.name, 0)
    measure.at(1)


def seen(window, materials, spacing=0.002):
    """The (x, z) within the window at which a ray from the front first meets the materials."""
    face = portraits.part("Face").evaluated_get(bpy.context.evaluated_depsgraph_get())
    names = [each.name.removeprefix("Mannequin ") for each in face.data.materials]
    found = []
    for x in np.arange(*window[:2], spacing):
        for z in np.arange(*window[2:], spacing):
            is_hit, _, _, polygon = face.ray_cast((x, -1, z), (0, 1, 0))
            if is_hit and names[face.data.polygons[polygon].material_index] in materials:
                found.append((x, z))
    return np.reshape(found, (-1, 2))


def test_her_shape_keys_are_the_presets_of_vrm_and_start_at_zero(mannequin):
    _, *blocks = portraits.part("Face").data.shape_keys.key_blocks
    names = ("blink", "blinkLeft", "blinkRight", *VOWELS, *EMOTIONS)
    assert {each.name: each.value for each in blocks} == dict.fromkeys(names, 0)


@pytest.mark.parametrize(
    ("shape", "is_open"),
    [("blink", [0, 0]), ("blinkLeft", [0, 1]), ("blinkRight", [1, 0]), ("happy", [0, 0])],
)
def test_closed_lids_hide_all_of_the_eye(sitter, shape, is_open):
    whole = len(seen(LEFT_EYE, EYE))
    express(**{shape: 1})
    shown = [len(seen(eye, EYE)) / whole for eye in (LEFT_EYE, RIGHT_EYE)]
    assert shown == pytest.approx(is_open, rel=0.05)


@pytest.mark.slow
def test_the_irises_follow_their_bones_and_stay_behind_the_lids(sitter):
    windows = (LEFT_EYE, RIGHT_EYE)
    openings = [seen(eye, EYE) for eye in windows]
    face = portraits.part("Face")
    slot = face.data.materials.find("Mannequin Iris")
    irises = [each.vertices[0] for each in face.data.polygons if each.material_index == slot]
    at_rest = measure.vertices(face)[irises]
    for up, left in np.random.default_rng(0).uniform(-1, 1, (12, 2)) * (25, 35):
        for side in "LR":
            turn = Euler(np.radians((up, 0, left))).to_quaternion()
            sitter.pose.bones[f"eye.{side}"].rotation_quaternion = turn
        express()
        gaze = np.array(sitter.pose.bones["eye.L"].y_axis)[::2]
        moved = (measure.vertices(face)[irises] - at_rest).mean(0)[::2]
        assert measure.norm(moved - 0.019 * gaze) < 0.0015
        for eye, opening in zip(windows, openings, strict=True):
            assert np.array_equal(seen(eye, EYE), opening)
            assert len(seen(eye, EYE[1:])) > 0.4 * len(opening)
        express(blink=1)
        assert not any(len(seen(eye, EYE)) for eye in windows)


def test_each_vowel_opens_the_mouth_in_its_own_shape(sitter):
    sizes = {}
    for shape in ("closed", *VOWELS):
        express(**{shape: 1})
        inside = seen(MOUTH, ("Lips", "Tongue", "Eye White", "Lashes"), spacing=0.001)
        sizes[shape] = np.ptp(inside, axis=0)
    wide, tall = ({name: size[axis] for name, size in sizes.items()} for axis in (0, 1))
    assert tall["closed"] < tall["ih"] < tall["ee"] < tall["aa"]
    assert wide["ou"] < wide["oh"] < wide["aa"] < wide["ih"]
    assert tall["oh"] > 1.5 * tall["ou"]


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["neutral", "blink", *VOWELS, *EMOTIONS])
@pytest.mark.parametrize("value", [0.5, 1])
def test_what_is_drawn_on_the_face_lies_just_outside_the_skin(sitter, shape, value):
    express(**{shape: value})
    face = portraits.part("Face")
    points, mesh = measure.vertices(face), face.data
    polygons = {each.name.removeprefix("Mannequin "): [] for each in mesh.materials}
    for polygon in mesh.polygons:
        [*polygons.values()][polygon.material_index].append(polygon.vertices[:])
    skin = BVHTree.FromPolygons(points.tolist(), polygons["Skin"])
    drawn = [*polygons["Brows"], *polygons["Blush"], *polygons["Lips"], *polygons["Tongue"]]
    assert len(drawn) > 250
    for centre in map(Vector, points[drawn].mean(1)):
        nearest, normal, _, _ = skin.find_nearest(centre)
        assert 0 < (centre - nearest).dot(normal) < 0.004


def test_the_humanoid_map_has_all_her_fingers(mannequin):
    bpy.ops.sakuga.humanoid_find()
    parts = mannequin.sakuga.humanoid.parts
    for finger in ("thumb", *FINGERS):
        for name in (f"{finger}_{joint}.{side}" for joint in "123" for side in "LR"):
            assert parts[name].bone == name


@pytest.mark.parametrize("side", "LR")
def test_a_finger_curls_about_its_x_axis_and_takes_only_its_own_skin(sitter, side):
    hands = portraits.part("Hands")
    for finger in FINGERS:
        measure.at(1)
        before, tip = measure.vertices(hands), measure.tail(sitter, f"{finger}_3.{side}")
        for joint in "123":
            turn = Euler((1, 0, 0)).to_quaternion()
            sitter.pose.bones[f"{finger}_{joint}.{side}"].rotation_quaternion = turn
        measure.at(1)
        after, curled = measure.vertices(hands), measure.tail(sitter, f"{finger}_3.{side}")
        thumb = measure.head(sitter, f"thumb_1.{side}")
        assert measure.norm(curled - thumb) < 0.65 * measure.norm(tip - thumb)
        assert curled[2] < measure.head(sitter, f"hand.{side}")[2] - 0.03  # On the palm's side.
        assert measure.norm(after[measure.norm(before - tip).argmin()] - curled) < 0.006
        assert 0.03 < (measure.norm(after - before) > 1e-5).mean() < 0.1


def test_she_runs_with_fists_and_waves_with_a_flat_hand(mannequin):
    def bend(clip, frame):
        scenes.play(mannequin, clip)
        measure.at(frame)
        bones = mannequin.pose.bones
        return bones["hand.R"].vector.angle(bones["middle_2.R"].vector)

    flat, relaxed, fist = np.degrees([bend("Wave", 25), bend("Walk", 1), bend("Run", 1)])
    assert flat < 10 < relaxed < 70 < 130 < fist


def test_the_bow_is_deep_and_brings_her_hands_together(mannequin):
    scenes.play(mannequin, "Bow")
    measure.at(28)
    trunk = measure.head(mannequin, "head") - measure.head(mannequin, "hips")
    assert 30 < measure.degrees(trunk, np.array([0, 0, 1])) < 45
    assert 0 < measure.tail(mannequin, "middle_3.L")[0] < 0.02


def track(rig, clip, *bones):
    """(frames, bones, 3): the bones' heads on each frame of the clip."""
    scenes.play(rig, clip)
    frames = range(1, int(bpy.data.actions[clip].frame_range[1]) + 1)
    return measure.over(frames, lambda: [measure.head(rig, bone) for bone in bones])


@pytest.mark.parametrize("clip", ["Attack", "Attack Overhead"])
def test_an_attack_draws_back_strikes_fast_and_returns_to_guard_on_planted_feet(mannequin, clip):
    bones = ("hand.R", "toe.L", "toe.R")
    guard = track(walkers.bare(mannequin), "Guard", *bones)[0]
    attack = track(mannequin, clip, *bones)
    assert np.allclose(attack[[0, -1]], guard, atol=1e-5)
    ahead = guard[0, 1] - attack[:, 0, 1]
    assert ahead.min() < -0.1 and ahead.max() > 0.4
    assert 0 < ahead.argmax() - ahead.argmin() < 7
    assert np.ptp(attack[:, 1:, :2], axis=0).max() < 0.015


@pytest.mark.slow
def test_after_the_fall_she_stays_lying_on_the_floor(mannequin):
    scenes.play(mannequin, "Fall")
    parts = [portraits.part(name) for name in ("Body", "Hands", "Face")]
    heights = measure.over(
        [*range(1, 38, 2), 100], lambda: np.hstack([measure.vertices(each)[:, 2] for each in parts])
    )
    assert heights.min() > -0.005
    assert np.array_equal(heights[-1], heights[-2])
    assert heights[-1].min() < 0.005 and heights[-1].max() < 0.3


@pytest.mark.slow
@pytest.mark.parametrize("clip", ["Idle Relaxed", "Clap", "Sit", "Attack Overhead"])
def test_her_hands_stay_out_of_her_skirt(mannequin, clip):
    def surface(name):
        part = portraits.part(name)
        polygons = [each.vertices[:] for each in part.data.polygons]
        return BVHTree.FromPolygons(measure.vertices(part).tolist(), polygons)

    scenes.play(mannequin, clip)
    crossings = measure.over(
        range(1, 60, 10), lambda: len(surface("Hands").overlap(surface("Skirt")))
    )
    assert not crossings.any()


def test_she_sits_with_level_thighs_and_claps_twice(mannequin):
    hip, knee = track(walkers.bare(mannequin), "Sit Cheer", "thigh.L", "shin.L").swapaxes(0, 1)
    assert np.abs(hip - knee)[:, 2].max() < 0.04
    apart = np.ptp(track(mannequin, "Clap", "middle_1.L", "middle_1.R")[:-1, :, 0], axis=1)
    assert apart[[0, 9]].max() < 0.04 and apart[[6, 15]].min() > 0.2
