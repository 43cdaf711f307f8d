"""Corrected contacts belong to their action, and planted feet to the ground that carries them."""

import bpy
import measure
import numpy as np
import pytest
import scenes
import walkers
from sakuga.jobs import migration
from walkers import ANKLE, BALL, HIP

sakuga = bpy.ops.sakuga
FRAMES = range(1, 50)
SLIDE = 0.0005


def rows(rig):
    return [(each.point, each.start, each.end, each.enabled) for each in rig.sakuga.feet.contacts]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_each_action_keeps_its_corrections_whatever_is_done_with_the_others(mannequin, seed):
    rig, random, expected = walkers.bare(mannequin), np.random.default_rng(seed), {}
    clips = [bpy.data.actions[name] for name in ("Walk", "Run", "Idle")]
    for number in range(12):
        clip = clips[random.integers(3)]
        rig.animation_data.action = clip
        step = random.choice(["find", "correct", "correct", "add", "rename"])
        if step == "rename":
            clip.name = f"Clip {number}"
        elif step == "find":
            sakuga.contacts_find()
            expected[clip] = rows(rig)
        elif step == "add":
            sakuga.contact_add(point="TOE_R", frame_start=number, frame_end=number + 1)
            assert set(rows(rig)) > set(expected.get(clip, ())) or clip not in expected
        else:
            sakuga.foot_lock()
            assert rows(rig) == expected.get(clip, rows(rig))
            rig.sakuga.feet.contacts[0].end += 1
            rig.sakuga.feet.contacts[-1].enabled ^= True
        if step in ("add", "correct"):
            expected[clip] = rows(rig)
        elif step == "find":
            del expected[clip]
    assert expected
    for clip, corrected in expected.items():
        rig.animation_data.action = clip
        sakuga.foot_lock()
        assert rows(rig) == corrected


def only_one_contact(rig):
    sakuga.contact_add(point="TOE_L", frame_start=28, frame_end=41)
    return rig.animation_data.action


def assert_only_that_contact_is_held(rig):
    sakuga.foot_lock()
    after = walkers.legs(rig, FRAMES)
    assert walkers.wander(after[27:41, 0, BALL]) < SLIDE
    assert walkers.wander(after[walkers.ON_BALL, 0, BALL]) > 0.04


def test_corrections_for_another_action_are_saved_and_go_with_their_action(tmp_path):
    rig = walkers.skater()
    only_one_contact(rig)
    scenes.play(rig, "Run")
    sakuga.foot_lock()
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "shot.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "shot.blend"))
    rig = scenes.select(bpy.data.objects["Mannequin"])
    scenes.play(rig, "Walk")
    assert_only_that_contact_is_held(rig)

    bpy.data.actions.remove(bpy.data.actions["Walk"])
    bpy.data.actions["Idle"].name = "Walk"
    scenes.play(rig, "Walk")
    sakuga.foot_lock()
    assert ("TOE_L", 28, 41, True) not in rows(rig)
    assert not rig.sakuga.feet.other_lists


def test_corrections_pass_to_the_next_bake_of_their_action_and_keep_no_old_one():
    rig = walkers.skater()
    target = scenes.add("Target", location=(0.3, -0.5, 1))
    scenes.select(rig)
    for attempt in range(2):
        sakuga.ik_bake(bone="hand.L", target=target.name, frame_end=49)
        if not attempt:
            only_one_contact(rig)
            names = bpy.data.actions.keys()
    assert bpy.data.actions.keys() == names
    assert_only_that_contact_is_held(rig)


@pytest.mark.parametrize("name", ["Walk", "Walk.001"])
def test_format_1_finds_the_action_that_it_named(name):
    rig = walkers.skater()
    only_one_contact(rig).name = name
    bpy.data.actions.new("Walk")
    rig.sakuga.feet.action, rig.sakuga.version = None, 1
    migration.run()
    assert_only_that_contact_is_held(rig)


def platform(path, values, back=-3):
    corners = [(x, y, 0) for x, y in ((-2, 2), (-2, back), (2, back), (2, 2))]
    deck = scenes.mesh("Deck", corners, [(0, 1, 2, 3)])
    scenes.key(deck, path, values, "BEZIER")
    return deck


def legs_on(deck, rig):
    """The joints in the deck's own space."""
    back = measure.over(FRAMES, lambda: np.array(deck.matrix_world.inverted()))[:, None, None]
    return (back[..., :3, :3] @ walkers.legs(rig, FRAMES)[..., None])[..., 0] + back[..., :3, 3]


MOVES = {
    "lift": ("location", {1: (0, 0, 0), 49: (0, 0, 1)}),
    "ferry": ("location", {1: (0, 0, 0), 20: (1, 2, 0), 49: (-1, 5, 0)}),
    "turntable": ("rotation_euler", {1: (0, 0, 0), 49: (0, 0, 2)}),
    "ship": ("rotation_euler", {1: (0.1, 0, 0), 25: (-0.1, 0.15, 0), 49: (0.1, 0, 0)}),
}


@pytest.mark.slow
@pytest.mark.parametrize("move", MOVES)
def test_feet_are_planted_on_a_platform_that_carries_the_character(move, capfd):
    rig, deck = walkers.skater(), platform(*MOVES[move])
    rig.parent.parent = rig.sakuga.feet.ground = deck
    before = legs_on(deck, scenes.select(rig))
    sakuga.foot_lock()
    assert "Warning" not in capfd.readouterr().out
    after = legs_on(deck, rig)
    assert walkers.skating(before) > 0.04
    assert walkers.skating(after) < SLIDE
    assert walkers.knee_step(after) < 1.1 * walkers.knee_step(before)
    assert measure.norm(after - before)[:, :, HIP].max() < 0.02


def test_a_lift_raises_a_character_that_is_not_parented_to_it():
    rig, deck = walkers.skater(), platform(*MOVES["lift"])
    level = walkers.legs(rig, FRAMES)
    scenes.select(rig)
    sakuga.foot_lock(ground=deck.name)
    after = legs_on(deck, rig)
    assert walkers.skating(after) < SLIDE
    assert np.abs(after - level)[:, :, ANKLE:, 2].max() < 0.02


def test_a_foot_beside_the_platform_stays_where_it_is_in_the_world():
    rig, deck = walkers.skater(), platform("location", {1: (0, 0, 0), 49: (0.2, 0, 0)}, back=-0.7)
    scenes.select(rig)
    sakuga.foot_lock(ground=deck.name)
    assert walkers.wander(legs_on(deck, rig)[walkers.ON_BALL, 0, BALL]) < SLIDE
    assert walkers.wander(walkers.legs(rig, FRAMES)[24:, 0, BALL][walkers.ON_BALL]) < SLIDE


@pytest.mark.slow
@pytest.mark.parametrize("move", MOVES)
def test_feet_are_planted_on_a_platform_that_a_bone_moves(move):
    rig, guide = walkers.skater(), platform(*MOVES[move])
    crane = scenes.rig([("root", (0, 0, 0), (0, 1, 0), None)], "Crane")
    crane.pose.bones["root"].constraints.new("COPY_TRANSFORMS").target = guide
    deck = scenes.add("Rigged", guide.data.copy())
    deck.vertex_groups.new(name="root").add(range(4), 1, "ADD")
    deck.modifiers.new("Armature", "ARMATURE").object = crane
    rig.parent.parent = guide
    scenes.select(rig)
    sakuga.foot_lock(ground=deck.name)
    assert walkers.skating(legs_on(guide, rig)) < SLIDE


@pytest.mark.slow
@pytest.mark.parametrize("is_rebuilt", [False, True])
def test_planted_feet_ride_a_wave(is_rebuilt):
    rig = walkers.skater()
    level = walkers.legs(rig, FRAMES)[..., BALL, 2]
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=4, y_subdivisions=40, size=6)
    sea = bpy.context.object
    wave = scenes.change(sea.modifiers.new("Wave", "WAVE"), height=0.2, speed=0.06, use_x=False)
    scenes.change(wave, width=2, narrowness=1, time_offset=-200)
    if is_rebuilt:  # Its faces grow in number, far from the walk.
        array = scenes.change(sea.modifiers.new("Array", "ARRAY"))
        scenes.key(array, "count", {1: 1, 49: 9})
    scenes.select(rig)
    sakuga.foot_lock(ground=sea.name)
    balls = walkers.legs(rig, FRAMES)[:, 0, BALL]
    for stance in (np.arange(49)[walkers.ON_BALL], np.arange(24, 49)[walkers.ON_BALL]):
        surface = []
        for frame in stance.tolist():
            measure.at(frame + 1)
            surface.append(sea.ray_cast((*balls[frame, :2], 5), (0, 0, -1))[1].z)
        assert np.ptp(surface) > 0.02
        assert np.abs(balls[stance, 2] - surface - level[stance, 0]).max() < 0.01
        assert walkers.wander(balls[stance, :2]) < 0.01
