"""The presets, as the instances and rigs show them."""

import bpy
import extras
import flocks
import grounding
import measure
import numpy as np
import pytest
import scenes
import sequences
import snapshots
from extras import BODY, HAND, LEFT
from sakuga.bridge.nodes import crowd_nodes
from sakuga.jobs.crowd import clip_names

sakuga = bpy.ops.sakuga


def armies(rig, count, size=1):
    crowds = [
        extras.add(
            character=rig.name, count=count, size=(5 * size, 5 * size, 0), location=(x * size, 0, 0)
        )[0]
        for x in (-5, 5)
    ]
    scenes.select(*crowds)
    sakuga.crowd_preset(preset="BATTLE")
    return crowds


def assert_they_fight(points):
    """`points` (frames, agents, vertices, 3) are those of fighters of about their own size."""
    body, hand = points[:, :, BODY + 3], points[:, :, HAND]
    height = body[..., 2] / body[0, :, 2].clip(1.7)
    is_down = height < 0.7
    assert is_down[-1].any() and not is_down[-1].all()
    assert (is_down[1:] >= is_down[:-1]).all()
    thrust = measure.norm((hand - body)[..., :2]) * ~is_down
    landings = np.argwhere(
        (thrust[1:-9] > 0.8)
        & (thrust[1:-9] > thrust[:-10])
        & (thrust[1:-9] >= thrust[2:-8])
        & ~is_down[10:]
    )
    assert len(landings) > 2
    for frame, attacker in landings + (1, 0):
        gaps = measure.norm((body[frame] - hand[frame, attacker])[:, :2])
        assert gaps.min() < 0.35
        before, after = body[[frame - 3, frame + 5], gaps.argmin(), 2]
        assert after < before - 0.1


@pytest.mark.slow
@pytest.mark.parametrize("transform", ["plain", "tiny"])
def test_a_blow_reaches_an_opponent_who_then_reels_or_falls(transform):
    rig = extras.fighter(**scenes.TRANSFORMS[transform])
    size = rig.scale.y
    red, blue = armies(rig, 4, size)
    scenes.select(red)  # The enemy is baked all the same.
    sakuga.crowd_bake(frame_end=170)
    played = measure.over(range(1, 171), lambda: extras.shapes(red) + extras.shapes(blue))
    assert_they_fight(played / size)


@pytest.mark.slow
def test_objects_fight_and_start_facing_their_enemy():
    rig = extras.fighter(("攻撃1", "被ダメージ", "死亡"))
    skins, crowds = [], []
    for x in (-3, 3):
        copies = []
        for y in (0, 3):
            scenes.select(rig, *rig.children)
            bpy.ops.object.duplicate(linked=True)
            copies.append(next(each for each in bpy.context.selected_objects if each.pose))
            copies[-1].location = x, y, 0
        scenes.select(*copies)
        sakuga.crowd_from_selected()
        skins += [each.children[0] for each in copies]
        crowds.append(bpy.context.object)
    scenes.select(*crowds)
    sakuga.crowd_preset()
    sakuga.crowd_bake(frame_end=170)
    points = measure.over(range(1, 171), lambda: list(map(measure.vertices, skins)))
    assert_they_fight(points)
    nose = points[0, :, BODY] - points[0, :, BODY + 3]
    assert np.allclose(nose[:, 0], (0.2, 0.2, -0.2, -0.2), atol=0.02)


@pytest.mark.slow
def test_a_fighter_that_is_made_real_fights_and_falls_as_its_instance_did():
    red, blue = armies(extras.fighter(), 3)
    blue.sakuga.crowd.strength, frames = 1.5, range(1, 171, 3)
    sakuga.crowd_bake(frame_end=170)
    before = extras.played(red, frames)
    agent = int(before[-1, :, BODY + 3, 2].argmin())
    assert before[-1, agent, BODY + 3, 2] < 1
    scenes.select(red)
    sakuga.crowd_agent_promote(agent=agent)
    skin = bpy.context.object.children[0]
    assert np.allclose(
        measure.over(frames, lambda: measure.vertices(skin)), before[:, agent], atol=0.01
    )


@pytest.mark.slow
def test_the_fallen_lie_along_a_slope():
    rig = extras.fighter()
    ramp = scenes.mesh(
        "Ramp", [(x, y, 0.3 * x + 0.2 * y) for x in (-20, 20) for y in (-20, 20)], [(0, 2, 3, 1)]
    )
    crowds = armies(rig, 3)
    for crowd, strength in zip(crowds, (1, 9), strict=True):
        scenes.change(crowd.sakuga.crowd, terrain=ramp, strength=strength)
    sakuga.crowd_bake(frame_end=170)
    bpy.context.scene.frame_set(170)
    assert measure.degrees(measure.agents(crowds[0])[:, :3, 2], np.array([-0.3, -0.2, 1])).max() < 3
    assert measure.degrees(measure.agents(crowds[1])[:, :3, 2], np.array([0, 0, 1])).max() < 1


@pytest.mark.slow
def test_missing_clips_are_named_and_the_beaten_tip_over(capfd):
    red, _ = armies(extras.fighter(("Attack", "Nod", "Bow")), 1)
    assert "'Stepper' has no clip with a name like: hit, death" in capfd.readouterr().out
    red.sakuga.crowd.strength = 0.1
    sakuga.crowd_bake(frame_end=150)
    bpy.context.scene.frame_set(150)
    assert abs(measure.agents(red)[0, 2, 2]) < 0.45
    assert abs(extras.shapes(red)[0][:, 2].min()) < 0.02


@pytest.mark.slow
def test_a_body_with_a_pack_tips_over_to_lie_flat_and_still_on_a_slope():
    rig = grounding.block_figure()
    bpy.data.actions.remove(bpy.data.actions["Fall"])
    pack = flocks.box((-0.1, 0, 0.9), (0.1, 0.6, 1.2)).reshape(-1, 3)
    scenes.mesh("Pack", pack, np.arange(36).reshape(-1, 3).tolist(), parent=rig)
    ground, height = grounding.slope()
    red, blue = armies(rig, 3)
    for crowd, strength in ((red, 1), (blue, 9)):
        scenes.change(crowd.sakuga.crowd, terrain=ground, strength=strength)
    sakuga.crowd_bake(frame_end=190)
    before, points = extras.played(red, [180, 190])
    above = points[..., 2] - height(points)
    assert np.abs(above.min(1)).max() < 0.02
    assert np.median(above, axis=1).max() < 0.25
    assert np.abs(points - before).max() < 1e-3


@pytest.mark.slow
def test_a_long_body_without_a_fall_rolls_onto_its_side():
    red, _ = armies(extras.dart(), 1, size=0.2)
    red.sakuga.crowd.strength = 0.1
    sakuga.crowd_bake(frame_end=150)
    bpy.context.scene.frame_set(150)
    assert abs(measure.agents(red)[0, 2, 0]) > 0.9
    assert abs(extras.shapes(red)[0][:, 2].min()) < 0.03


def steps():
    """Five steps, 1 deep and 0.4 high, each a box that stands on the floor."""
    quads = np.array(
        [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    )
    points = [
        (x, y, z) for n in range(5) for x in (-5, 5) for y in (n, n + 1) for z in (0, 0.4 * n + 0.4)
    ]
    return scenes.mesh("Steps", points, np.vstack([quads + 8 * n for n in range(5)]).tolist())


@pytest.mark.slow
@pytest.mark.parametrize("ground", [("surface",), ("surface", "terrain")])
def test_an_audience_faces_the_stage_from_its_tiers_out_of_phase_and_cheers(ground):
    extras.stepper()
    steps()
    stage = scenes.add("Stage", location=(1, -6, 0))
    crowd, settings = extras.add(
        character="Stepper", count=20, goal="Stage", **dict.fromkeys(ground, "Steps")
    )
    sakuga.crowd_preset(preset="AUDIENCE", target="Stage")
    scenes.key(settings, "trigger", {1: False, 25: True}, "CONSTANT")
    sakuga.crowd_bake(frame_end=150)
    frames = [1, 12, 24, 60, 150]
    matrices, points = (
        measure.over(frames, lambda: measure.agents(crowd)),
        extras.played(crowd, frames),
    )
    places = matrices[..., :3, 3]
    assert (
        measure.degrees(-matrices[..., :3, 1], (stage.location[:] - places) * (1, 1, 0)).max() < 1
    )
    assert np.allclose(places[..., 2], 0.4 * (places[..., 1] // 1 + 1), atol=1e-3)
    assert np.abs(places[..., 1] % 1 - 0.5).max() < 0.4
    sway = np.einsum("ai,ai->a", points[0, :, BODY + 3] - places[0], matrices[0, :, :3, 0])
    assert len(np.unique(sway.round(3))) > 10
    cheering = (points[:, :, HAND, 2] - places[..., 2] > 1.5).mean(1)
    assert cheering[3] > 0.7 and not cheering[[0, 1, 2, 4]].any()


@pytest.mark.slow
def test_a_seated_audience_sits_on_the_edges_and_a_wave_runs_along_it():
    rig = scenes.mannequin()
    steps()
    scenes.add("Stage", location=(0, -30, 0))
    crowd, settings = extras.add(character=rig.name, count=12, surface="Steps")
    sakuga.crowd_preset(preset="AUDIENCE", target="Stage", seated=True, wave=True)
    scenes.key(settings, "trigger", {1: False, 3: True}, "CONSTANT")
    sakuga.crowd_bake(frame_end=90)
    points, places = extras.played(crowd, range(1, 91, 6)), extras.places(crowd, [1])[0]
    tread = np.rint(places[:, 1])
    assert np.abs(places[:, 1] - tread).max() < 0.3
    assert np.allclose(places[:, 2], 0.4 * tread, atol=0.06)
    begins = (measure.norm(points - points[0]).max(2) > 0.3).argmax(0)
    assert abs(np.corrcoef(begins, places[:, 0])[0, 1]) > 0.8


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["GROUND", "AIR"])
def test_panic_spreads_from_the_side_of_a_target_that_is_far_off(mode):
    extras.stepper()
    scenes.add("Monster", location=(-40, 0, 0))
    crowd, settings = extras.add(character="Stepper", count=40, size=(36, 5, 5), mode=mode)
    sakuga.crowd_preset(preset="PANIC", target="Monster")
    sakuga.crowd_bake(frame_end=140)
    places = extras.places(crowd, range(1, 141, 4))
    speed = np.diff(places[..., 0], axis=0) * 6 / settings.speed
    assert np.median(speed[-1]) > 1.4 and speed[-1].min() > 0.5
    assert np.corrcoef((speed > 1.25).argmax(0), places[0, :, 0])[0, 1] > 0.5


@pytest.mark.slow
def test_a_scattered_crowd_forms_ranks_that_face_their_road_and_keep_in_step():
    extras.stepper()
    sequences.curve([(0, 0), (40, 0)], "POLY", "Road")
    crowd, _ = extras.add(character="Stepper", count=16)
    sakuga.crowd_preset(preset="MARCH", target="Road")
    sakuga.crowd_bake(frame_end=90)
    places, points = extras.places(crowd, [1, 90]), extras.played(crowd, range(60, 90))
    assert [len(np.unique(places[0, :, axis].round(2))) for axis in (0, 1)] == [8, 2]
    assert np.allclose(places[1] - places[0], (89 / 24 * extras.WALK, 0, 0), atol=0.1)
    assert np.ptp(points[:, :, LEFT, 2], axis=1).max() < 0.05 < np.ptp(points[:, 0, LEFT, 2])


@pytest.mark.parametrize(
    ("given", "added", "message"),
    [
        ({}, {}, "A battle needs two crowds"),
        ({"preset": "PANIC"}, {}, "needs a target"),
        ({"preset": "AUDIENCE", "target": "Nobody"}, {}, "no object named 'Nobody'"),
        ({"preset": "PANIC", "target": "Dart Crowd"}, {}, "part of the crowd itself"),
        ({"preset": "MARCH"}, {"mode": "AIR"}, "is for walkers"),
        ({"preset": "MARCH"}, {"obstacles": "Set"}, "holds only"),
    ],
)
def test_a_preset_that_cannot_be_set_up_says_why_and_changes_nothing(given, added, message):
    bpy.ops.mesh.primitive_cube_add(size=6)
    extras.collection(bpy.context.object)
    extras.dart()
    _, settings = extras.add(character="Dart", count=4, size=(20, 20, 0), **added)
    before = snapshots.take()
    with pytest.raises(RuntimeError, match=message):
        sakuga.crowd_preset(**given)
    assert not snapshots.changes(before, snapshots.take())
    assert settings.states.keys() == ["Go", "One-shot"]


LIBRARIES = {
    "Mixamo": {
        "attack": ["Sword And Shield Slash", "Standing Melee Attack Downward"],
        "hit": ["Head Hit", "Standing React Small From Front"],
        "fall": ["Dying", "Standing React Death Backward"],
        "guard": ["Fighting Idle"],
        "idle": ["Breathing Idle", "Happy Idle"],
        "cheer": ["Cheering", "Standing Clap"],
        "sit": ["Sitting Idle"],
        "sit_cheer": ["Sitting Clap"],
        "": ["Falling Idle", "Crouch Idle", "Sit To Stand", "Run With Sword", "Rifle Idle"],
    },
    "Japanese": {
        "attack": ["攻撃01", "横斬り"],
        "hit": ["被弾"],
        "fall": ["倒れる"],
        "guard": ["構え"],
        "idle": ["待機"],
        "cheer": ["拍手"],
        "sit": ["座り待機"],
        "sit_cheer": ["座って拍手"],
        "": ["歩き", "ジャンプ攻撃"],
    },
}


@pytest.mark.parametrize("library", LIBRARIES)
def test_clips_are_found_by_their_names(library):
    rig, wanted = extras.stepper(), LIBRARIES[library].copy()
    scenes.add("Sword", parent=rig)
    first, *others = list(bpy.data.actions)
    bpy.data.batch_remove(others)
    for name in (name for names in wanted.values() for name in names):
        first.copy().name = f"{name} on Sword Girl"
    bpy.data.actions.remove(first)
    del wanted[""]
    found = clip_names.find(rig, list(wanted), 24)
    assert {use: {each.name[:-14] for each in own} for use, own in found.items()} == {
        use: set(own) for use, own in wanted.items()
    }


@pytest.mark.parametrize(
    ("attack", "guard"), [("Punch", "Boxing Idle"), ("Sword Slash", "Sword Idle"), ("Jab", None)]
)
def test_the_guard_suits_the_attack(attack, guard):
    rig = extras.fighter((attack, "Sword Idle", "Boxing Idle" if guard else "Death"))
    found = clip_names.find(rig, ("attack", "guard"), 24)
    assert [each.name for each in found["guard"]] == [guard] * bool(guard)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "wanted"),
    [
        ("kaykit_mage.glb", ("1H_Melee_Attack_Chop", "Hit_A", "Death_A", "Idle", "Sit_Chair_Idle")),
        (
            "ual/AnimationLibrary_Godot_Standard.gltf",
            ("Punch_Cross", "Hit_Chest", "Death01", "Idle_Loop", "Sitting_Idle_Loop"),
        ),
    ],
)
def test_the_clips_of_real_libraries_are_found(file, wanted):
    sakuga.character_import(filepath=scenes.asset(file))
    found = clip_names.find(bpy.context.object, ("attack", "hit", "fall", "idle", "sit"), 24)
    assert tuple(own[0].name for own in found.values()) == wanted
    assert not any(
        "Pose" in each.name or "RM" in each.name for own in found.values() for each in own
    )


def stored_points():
    return sum(len(mesh.vertices) for mesh in bpy.data.meshes if " Poses" in mesh.name)


def test_armies_share_their_poses_and_bakes_their_clips_until_those_change(scene):
    scene.frame_end, rig = 60, extras.fighter()
    crowds = armies(rig, 4)
    sakuga.crowd_bake()
    clips = {tree for tree in bpy.data.node_groups if tree.name.startswith("Sakuga Clip")}
    assert len({crowd_nodes.table_of(each.sakuga.crowd.tree) for each in crowds}) == 1
    size, before = stored_points(), extras.played(crowds[0], [1, 20])
    sakuga.crowd_bake()
    assert clips < set(bpy.data.node_groups)
    assert stored_points() == size

    for part in rig.children:
        part.data.vertices[0].co.z += 0.01
    sakuga.crowd_bake()
    assert not clips & set(bpy.data.node_groups)
    assert np.abs(extras.played(crowds[0], [1]) - before[:1]).max() > 0.005
