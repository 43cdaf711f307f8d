import bpy
import extras
import measure
import numpy as np
import pytest
import scenes

sakuga = bpy.ops.sakuga


@pytest.mark.slow
def test_mannequins_walk_out_of_step_and_their_feet_do_not_skate(mannequin):
    crowd, settings = extras.add(count=4, size=(60, 60, 0))
    extras.go_straight(settings)
    sakuga.crowd_bake(frame_end=48)
    shapes = extras.played(crowd, range(1, 31))[:, :, ::5]
    planted = (shapes[6:, ..., 2] < 0.008) & (shapes[:-6, ..., 2] < 0.008)
    assert planted.sum() > 100
    assert np.median(measure.norm(shapes[6:] - shapes[:-6])[planted]) < 0.04
    assert len(np.unique((shapes[0, :, :, 2].sum(1) / shapes[0, :, :, 2].max(1)).round(1))) > 2
    assert [getattr(settings.cast[0], part).name for part in ("idle", "walk", "run")] == [
        "Idle",
        "Walk",
        "Run",
    ]
    assert mannequin.animation_data.action.name == "Idle"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "mode", "nose", "rear"),
    [
        ("godette.vrm", "GROUND", "toes.l_Armature", "backpack_Armature"),
        ("fox.glb", "GROUND", "b_Head_05", "b_Tail03_014"),
        ("quaternius_fish.fbx", "AIR", "Spine1", "Tail"),
        ("kaykit_mage.glb", "GROUND", "toes.l", "foot.l"),
    ],
)
def test_real_characters_go_nose_first(name, mode, nose, rear):
    rig = scenes.load(name)
    sakuga.crowd_add(count=3, mode=mode)
    assert len(measure.agents(bpy.context.object)) == 3
    scenes.select(rig)
    sakuga.crowd_from_selected(mode=mode)
    sakuga.crowd_bake()
    ahead, place = measure.over(
        range(1, 25),
        lambda: [
            measure.head(rig, nose) - measure.head(rig, rear),
            rig.matrix_world.translation.copy(),
        ],
    ).swapaxes(0, 1)
    level = np.array([1, 1, 0])
    assert np.median(measure.degrees(ahead[1:] * level, np.diff(place, axis=0) * level)) < 45


def test_a_prop_stands_for_its_character_who_gets_its_plainest_walk():
    rig = scenes.load("quaternius_robot.blend")
    scenes.select(next(part for part in rig.children if part.parent_type == "BONE"))
    sakuga.crowd_add(count=2)
    crowd = bpy.context.object.sakuga.crowd
    assert (crowd.cast[0].object, crowd.cast[0].walk.name) == (rig, "Robot_Walking")
