"""Skinned shoes on floors, slopes and stairs: they roll, and neither slip nor sink."""

import re

import addons
import bpy
import measure
import numpy as np
import performers
import pytest
import scenes
import sequences
import soles
from mathutils import Matrix
from sequences import STORY, baked, curve
from sturdiness.studio import stale_afresh

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow
SLIDE, DEPTH = 0.005, 0.005


def shod(rig, feet=("foot.L", "foot.R"), **arguments):
    """Her soles. Her other meshes go, as they only slow the reading."""
    found = soles.vertices_of(rig, feet, **arguments)
    meshes = (each for each in bpy.data.objects if each.type == "MESH")
    bpy.data.batch_remove([each for each in meshes if not any(each in sole for sole in found)])
    return found


def assert_planted(rig, own, ground=None, stances=8):
    count, slide, depth = soles.judged(rig, own, ground)
    assert count >= stances
    assert slide < SLIDE
    assert depth < DEPTH


def reported_slide(capfd):
    capfd.readouterr()
    sakuga.foot_lock()
    return float(re.search(r"slide was ([\d.]+)", capfd.readouterr().out)[1])


def test_shoes_roll_along_a_curve_and_foot_lock_finds_nothing_to_mend(capfd):
    own, _ = shod(rig := scenes.mannequin()), curve(sequences.WINDING)
    baked(rig, STORY[:3], path="Path")
    assert_planted(rig, own)
    assert reported_slide(capfd) < SLIDE


@pytest.mark.parametrize("seed", range(3))
def test_soles_lie_flat_on_a_slope_that_faces_any_way(seed):
    own, random = shod(rig := scenes.mannequin()), np.random.default_rng(seed)
    rise = random.uniform(0.12, 0.25, 2) * random.choice([-1, 1], 2)
    corners = [(x, y, rise @ (x, y)) for x, y in ((-3, 3), (-3, -9), (3, -9), (3, 3))]
    hill, _ = scenes.mesh("Hill", corners, [(0, 1, 2, 3)]), curve([(0, 0), (0, -8)], "POLY")
    end = baked(rig, [("Walk", 2), ("Idle", 1)], path="Path").frame_range[1]
    assert_planted(rig, own, hill, stances=4)
    rig.data.pose_position = "REST"
    level = soles.tracks(rig, own, [end])
    rig.data.pose_position = "POSE"
    for flat, standing in zip(level, soles.tracks(rig, own, [end]), strict=True):
        assert soles.heights(standing, hill) == pytest.approx(flat[..., 2], abs=0.003)


def test_shoes_stay_out_of_stairs_and_foot_lock_leaves_them_so(capfd):
    own, stairs = shod(rig := scenes.mannequin()), sequences.stairs(3, -0.7)
    curve([(0, 0), (0.5, -8)], "POLY")
    baked(rig, [("Walk", 6)], path="Path")
    assert_planted(rig, own, stairs)
    assert reported_slide(capfd) < SLIDE
    assert_planted(rig, own, stairs)


def test_the_heel_of_a_rigid_shoe_does_not_skid_as_a_capture_lands():
    own = shod(rig := addons.mmd_model(addons.MIKU), ("足首.L", "足首.R"))
    scenes.select(rig)
    sakuga.sequence_add_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), seconds=3)
    sakuga.sequence_bake()
    assert_planted(rig, own, stances=4)


def test_big_shoes_do_not_plough_the_floor_and_she_does_not_dive_as_a_run_ends():
    own = shod(rig := performers.add("mage", "Idle", bare=False).rig, ("foot.l", "foot.r"))
    action = baked(rig, [("Running_A", 2), ("Idle", 2)])
    assert_planted(rig, own, stances=4)
    hips = measure.over(sequences.frames_of(action), lambda: measure.head(rig, "upperleg.l")[2])
    assert hips.min() > hips[-1] - 0.06


def test_a_fox_plants_its_paws_up_a_slope_without_a_leg_flipping():
    rig = scenes.load("fox.glb")
    paws = ("b_LeftHand_011", "b_RightHand_08", "b_LeftFoot02_018", "b_RightFoot02_022")
    own, _ = shod(rig, paws, low=5), curve([(0, 0), (0, -300), (200, -600), (200, -2000)])
    hill = scenes.change(sequences.ground([(3, 0), (-1, 0), (-30, 6)]), scale=(100,) * 3)
    elbows = {"legs": [paws], "bones": ["b_LeftForeArm_010", "b_RightForeArm_07"]}
    baked(rig, [("Walk", 3), ("Survey", 1)], path="Path")
    count, slide, depth = soles.judged(rig, own, hill, low=0.3)  # It is in centimetres.
    assert count > 12
    assert max(slide, depth) < 0.5
    clip = sequences.largest_turns(rig, "Walk", **elbows).max()
    assert sequences.shown(rig, **elbows).turns.max() < 1.2 * clip


@pytest.mark.parametrize(
    "transform", [{}, scenes.TRANSFORMS["mirrored"], {"scale": (1, 1.5, 0.8)}], ids=str
)
def test_foot_lock_holds_the_shoe_of_a_skater(transform):
    own = shod(rig := scenes.mannequin())
    scenes.play(rig, "Walk")
    rig.animation_data.action.use_frame_range = False
    scenes.key(rig, "location", {1: (0, 0, 0), 49: (0, -1.6, 0)})
    rig.parent, frames = scenes.add("Stand", **transform), range(1, 50)
    scenes.select(rig)
    assert soles.judged(rig, own, frames=frames)[1] > 0.04
    sakuga.foot_lock()
    count, slide, depth = soles.judged(rig, own, frames=frames)
    assert count >= 4
    assert max(slide, depth) < SLIDE


def test_foot_lock_on_a_part_of_a_shod_clip_meets_it_at_both_ends():
    own = shod(rig := scenes.mannequin())
    scenes.play(rig, "Walk")
    rig.animation_data.action.use_frame_range = False
    scenes.key(rig, "location", {1: (0, 0, 0), 49: (0, -1.4, 0)})
    before = soles.tracks(rig, own, [8, 26, 38])
    sakuga.foot_lock(frame_start=8, frame_end=38)
    moved = measure.norm(np.hstack(soles.tracks(rig, own, [8, 26, 38])) - np.hstack(before)).max(1)
    assert moved[[0, 2]].max() < 0.001 < 0.01 < moved[1]


def test_other_shoes_put_the_sequence_out_of_date():
    own = shod(rig := scenes.mannequin())
    baked(rig, [("Walk", 2)])
    for obj in own[0]:
        obj.data.transform(Matrix.Diagonal((1, 2, 1, 1)))
    assert stale_afresh()
    sakuga.update_all()
    assert_planted(rig, own, stances=4)


def test_update_all_takes_in_a_shoes_new_weights():
    own = shod(rig := scenes.mannequin())
    scenes.play(rig, "Walk")
    scenes.select(rig)
    sakuga.foot_lock()
    first = rig.animation_data.action.session_uid
    sakuga.update_all()
    assert rig.animation_data.action.session_uid == first
    for obj, vertices in own[0].items():
        obj.vertex_groups["foot.L"].add(vertices.tolist(), 0.3, "REPLACE")
    sakuga.update_all()
    assert rig.animation_data.action.session_uid != first


def test_shoes_that_are_longer_than_a_tread_keep_out_of_the_risers():
    own = shod(rig := performers.add("mage", "Idle", bare=False).rig, ("foot.l", "foot.r"))
    stairs, _ = sequences.stairs(), curve([(0, 0), (0.3, -12)], "POLY")
    baked(rig, [("Walking_A", 7)], path="Path")
    assert soles.judged(rig, own, stairs)[2] < DEPTH
