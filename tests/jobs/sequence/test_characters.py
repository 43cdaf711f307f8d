"""The same story on downloaded characters and on control rigs, with retargeted clips."""

import addons
import bpy
import control_rigs
import dances
import measure
import numpy as np
import performers
import pytest
import scenes
import sequences
import walkers
from sequences import WINDING, baked, beside, curve, line_of, shown

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow
LEGS = {
    "Miku v2": ("足.{} ひざ.{} 足首.{} つま先.{}", "LR"),
    "Unity-chan": (" ".join(f"Character1_{each}" for each in walkers.CMU), ("Left", "Right")),
    "Rigify": ("DEF-thigh.{} DEF-shin.{} DEF-foot.{} DEF-toe.{}", "LR"),
}
STORY = (("cmu_12_01_walk", 4), ("Jog_Fwd_Loop", 2), ("Idle_Loop", 1.5), ("Interact", 0))


def legs_of(name):
    bones, sides = LEGS[name]
    return [[bone.format(side) for bone in bones.split()] for side in sides]


def character(name):
    if name == "Rigify":
        return control_rigs.rigify()
    if name == "Miku v2":
        return addons.mmd_model(addons.MIKU)
    sakuga.character_import(filepath=scenes.asset(dances.CHARACTERS[name]))
    return bpy.context.object


def add_story(rig):
    """List the story from a file and from a library. Returns it with the new clips' names."""
    bpy.context.scene.render.fps = 24
    scenes.select(rig)
    sakuga.sequence_add_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), seconds=STORY[0][1])
    performers.add("ual")
    scenes.select(rig)
    for name, seconds in STORY[1:]:
        sakuga.sequence_add(action=name, seconds=seconds)
    return [(each.action.name, each.seconds) for each in rig.sakuga.sequence.clips]


def assert_follows_with_planted_feet(rig, legs, path):
    played = shown(rig, legs, legs[0])
    balls, last_start = (
        played.legs[:, :, walkers.BALL],
        sequences.starts(rig.animation_data.action)[-1],
    )
    prints = sequences.footprints(balls, balls[..., 2] - balls[-1, :, 2])
    assert beside(line_of(path), played.pelvis[:last_start])[0].max() < 0.1
    assert measure.norm(played.pelvis[-1] - played.pelvis[0]) > 5
    assert len(prints) > 6
    assert sequences.slide(prints) < 0.005


@pytest.mark.parametrize("name", ["Miku v2", "Unity-chan"])
def test_a_downloaded_character_walks_runs_stops_and_gestures(name):
    rig, legs = character(name), legs_of(name)
    clips, path = add_story(walkers.bare(rig)), curve(WINDING)
    scenes.select(rig)
    sakuga.sequence_bake(path="Path")
    assert_follows_with_planted_feet(rig, legs, path)
    bones = [bone for leg in legs for bone in leg[:3]]
    assert max(sequences.join_ratios(rig, clips, legs=legs, bones=bones)) < 1.2


def test_rigify_is_keyed_on_its_controls():
    rig = character("Rigify")
    source = performers.figure("Source", "Walk").rig
    path = curve(WINDING)
    action = baked(rig, [("Run", 2.5), ("Idle", 1)], path="Path")
    bpy.data.objects.remove(source)
    assert not any("DEF-" in each.data_path for each in scenes.curves(action))
    assert_follows_with_planted_feet(rig, legs_of("Rigify"), path)


def test_a_capture_is_cut_to_a_cycle_and_keeps_its_pace():
    rig = sequences.mannequin()
    sakuga.sequence_add_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), seconds=12)
    scenes.play(rig, rig.sakuga.sequence.clips[0].action.name)
    own = shown(rig)
    sakuga.sequence_bake()
    played = shown(rig)
    pace = [
        measure.norm(each.pelvis[-1] - each.pelvis[0]) / len(each.legs) for each in (own, played)
    ]
    assert len(played.legs) == 12 * 24 + 1 > 2 * len(own.legs)
    assert pace[1] == pytest.approx(pace[0], rel=0.1)
    assert np.abs(played.pelvis[:, 0]).max() < 0.1


def test_a_backward_walk_goes_along_the_path_with_her_back_to_it():
    rig = performers.add("mage").rig
    curve([(0, 0), (20, 0)], "POLY")
    baked(rig, [("Walking_Backwards", 3)], path="Path")
    played = shown(rig, [[f"upperleg.{side}"] for side in "lr"], ["hips"])
    assert played.pelvis[-1, 0] > 1
    assert measure.degrees(played.facing.mean(0), np.array([-1, 0, 0])) < 10


def test_a_fox_follows_a_curve_up_a_slope():
    rig = scenes.load("fox.glb")
    path = curve(np.array([(0, 0), (0, -300), (200, -600), (200, -2000)]))
    bones = "b_Hip_01", "b_LeftFoot02_018", "b_LeftHand_011"

    def places():
        frames = sequences.frames_of(baked(rig, [("Walk", 8)], path="Path"))
        return measure.over(frames, lambda: [measure.head(rig, name) for name in bones])

    level = places()
    hill = scenes.change(sequences.ground([(3, 0), (-1, 0), (-30, 6)]), scale=(100,) * 3)
    climbing = places()
    heights = (climbing[..., 2] - sequences.heights_of(hill, climbing))[-48:]
    assert beside(line_of(path, 1), climbing[:, 0])[0].max() < 10
    assert climbing[-1, 1, 2] > 50
    assert heights[:, 1:].min(0) == pytest.approx(level[-48:, 1:, 2].min(0), abs=3)


def test_the_clips_expressions_are_cut_and_joined_with_them():
    rig = scenes.mannequin()
    bpy.context.scene.render.fps = 30
    sakuga.sequence_add(action="Idle", seconds=2)
    sakuga.sequence_add_files(filepath=scenes.asset(addons.DANCE), seconds=8)
    shapes = bpy.data.objects["Mannequin Face"].data.shape_keys.key_blocks
    shapes["angry"].value = 0.5
    sakuga.sequence_bake()
    action, dance = rig.animation_data.action, rig.sakuga.sequence.clips[1].action
    start, first = sequences.starts(action)[1], int(dance.frame_range[0])
    played = measure.over(range(start + 40, start + 240, 2), lambda: shapes["blink"].value)
    (own,) = (each for each in scenes.curves(dance) if '"blink"' in each.data_path)
    assert played == pytest.approx([own.evaluate(first + n) for n in range(40, 240, 2)], abs=1e-3)
    assert played.max() > 0.9
    measure.at(1)
    assert (shapes["blink"].value, shapes["angry"].value) == (0, 0.5)
