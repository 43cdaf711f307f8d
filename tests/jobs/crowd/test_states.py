"""A crowd's lists of states and rules, and the settings from before it had them."""

import bpy
import extras
import measure
import numpy as np
import pytest
import scenes
from extras import BODY, HAND, LEFT, WALK
from sakuga.jobs import migration
from sturdiness import studio

sakuga = bpy.ops.sakuga


def cheering(count, **changes):
    """Steppers that stand, with a one-shot that is triggered on frame 5."""
    extras.stepper()
    crowd, settings = extras.add(count=count)
    settings.cast[0].one_shot = bpy.data.actions["Cheer"]
    scenes.change(settings, speed=0, size_variety=0, **changes)
    scenes.key(settings, "trigger", {1: False, 5: True}, "CONSTANT")
    return crowd, settings


def lifts(crowd, frames):
    return extras.played(crowd, frames)[:, :, HAND, 2] - 1


def test_the_triggers_share_and_spread_are_its_rules_chance_and_delay():
    crowd, _ = cheering(60, trigger_share=0.5, trigger_spread=0)
    sakuga.crowd_bake(frame_end=12)
    before, after = lifts(crowd, [5, 11]).round(3)
    assert set(before) == {0} and set(after) == {0, 1}
    assert after.mean() == pytest.approx(0.5, abs=0.15)


def test_renaming_a_state_keeps_its_rules_and_the_bake_and_removing_it_takes_its_rules():
    _, settings = cheering(2)
    sakuga.crowd_bake(frame_end=6)
    settings.states[1].name = "Go"
    assert [(rule.source, rule.destination) for rule in settings.rules] == [
        ("Go", "Go 2"),
        ("Go 2", "Go"),
    ]
    assert not studio.stale()
    settings.rules[0].chance = 0.5
    assert studio.stale()
    sakuga.crowd_state_remove()
    assert (settings.states.keys(), len(settings.rules)) == (["Go 2"], 0)
    with pytest.raises(RuntimeError, match="needs a state"):
        sakuga.crowd_state_remove()


@pytest.mark.parametrize(
    ("state", "rule", "message"),
    [
        ({}, {"destination": "Lost"}, "Rule 1 of 'Dart Crowd' names no state"),
        ({}, {"condition": "OBJECT"}, "Rule 1 of 'Dart Crowd' has no object"),
        ({"facing": "TARGET"}, {}, "The state 'Go' of 'Dart Crowd' has no object"),
        ({"movement": "MARCH"}, {}, "only for walkers"),
    ],
)
def test_a_state_or_rule_that_lacks_something_is_named(state, rule, message):
    extras.dart()
    _, settings = extras.add(character="Dart", count=2, mode="AIR")
    scenes.change(settings.states[0], **state)
    scenes.change(settings.rules[0], **rule)
    with pytest.raises(RuntimeError, match=message):
        sakuga.crowd_bake()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["mesh", "empty"])
def test_a_state_that_is_built_by_hand_holds_its_pose_from_where_a_volume_sweeps_over(kind):
    extras.fighter()
    if kind == "mesh":
        bpy.ops.mesh.primitive_cylinder_add(radius=0.5, depth=0.5)
    else:
        bpy.ops.object.empty_add(type="SPHERE", radius=0.5)
    volume = scenes.change(bpy.context.object, scale=(4, 4, 8), rotation_euler=(0, 0, 1))
    scenes.key(volume, "location", {1: (-9, 0, 0), 60: (9, 0, 0)})
    crowd, settings = extras.add(character="Stepper", count=40, size=(10, 10, 0))
    settings.speed = 0
    sakuga.crowd_rule_add()
    sakuga.crowd_state_add(name="Dead")
    sakuga.crowd_clip_add(action="Death")
    scenes.change(settings.states["Dead"], playback="HOLD", movement="STAY")
    scenes.change(settings.rules[-1], destination="Dead", condition="VOLUME", volume=volume)
    sakuga.crowd_bake(frame_end=100)
    is_down = extras.played(crowd, [100])[0, :, BODY + 3, 2] < 1.2
    aside = np.abs(extras.places(crowd, [100])[0, :, 1])
    assert is_down[aside < 1.8].all() and not is_down[aside > 2.05].any() and is_down.any()


@pytest.mark.slow
def test_a_states_own_walk_keeps_its_feet_planted():
    extras.stepper()
    crowd, _ = extras.add(count=3, arrangement="ROWS")
    sakuga.crowd_clip_add(action="Run")
    sakuga.crowd_bake(frame_end=80)
    points = extras.played(crowd, range(1, 81))
    assert points[:, :, BODY, 2].max() < 0.6
    assert measure.norm(points[-1, :, BODY] - points[0, :, BODY]).min() > 3 * WALK
    assert max(extras.slide(points[:, agent, LEFT]) for agent in range(3)) < 0.05 * extras.RUN


def test_a_loop_that_is_a_way_down_keeps_its_last_pose():
    rig = extras.stepper()
    extras.clip(rig, "Sitting", 24, root=lambda phase: (0, 0, -0.5 * phase))
    scenes.play(rig, "Walk")
    crowd, settings = extras.add(count=3)
    settings.states[0].movement, settings.size_variety = "STAY", 0
    sakuga.crowd_clip_add(action="Sitting")
    sakuga.crowd_bake(frame_end=20)
    assert np.allclose(lifts(crowd, [1, 9, 20]), -0.5, atol=1e-4)


def test_a_character_can_be_cast_twice_with_other_clips():
    crowd, settings = cheering(8, trigger_share=0)
    sakuga.crowd_character_add(character="Stepper")
    settings.cast[1].idle = bpy.data.actions["Cheer"]
    sakuga.crowd_bake(frame_end=2)
    assert lifts(crowd, [2]).mean() == pytest.approx(0.5, abs=0.13)


def test_a_bake_shows_an_edit_of_a_clip_or_of_the_weights_that_was_made_since_the_last():
    crowd, _ = cheering(1, trigger_spread=0)
    skin, found = bpy.data.objects["Skin"], []

    def lower():
        for point in scenes.curves(bpy.data.actions["Cheer"])[2].keyframe_points:
            point.co.y = 0.5

    for edit in (lambda: None, lower, lambda: skin.vertex_groups["body"].add([HAND], 1, "REPLACE")):
        edit()
        sakuga.crowd_bake(frame_end=14)
        found.append(lifts(crowd, [14])[0, 0])
    assert found == pytest.approx([1, 0.5, 0.25], abs=0.01)


@pytest.mark.slow
def test_a_crowd_from_before_states_gets_them_and_stays_current_and_can_be_made_real():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(migration, "run", lambda: None)
        studio.load(scenes.ROOT / "tests/sturdiness/crowd_before_states.blend")
        assert not bpy.data.objects["Stepper Crowd"].sakuga.crowd.states
    studio.load(scenes.ROOT / "tests/sturdiness/crowd_before_states.blend")
    crowd, frames = scenes.select(bpy.data.objects["Stepper Crowd"]), range(1, 49, 2)
    rule = crowd.sakuga.crowd.rules[0]
    assert (rule.condition, rule.chance, rule.delay) == ("TRIGGER", 0.75, 0.25)
    assert not studio.stale()
    before = extras.played(crowd, frames)
    agent = int(before[:, :, HAND, 2].max(0).argmax())
    assert before[:, agent, HAND, 2].max() > 1.8
    sakuga.crowd_agent_promote(agent=agent)
    skin = bpy.context.object.children[0]
    assert np.allclose(
        measure.over(frames, lambda: measure.vertices(skin)), before[:, agent], atol=0.01
    )
    scenes.select(crowd)
    sakuga.crowd_bake()
    assert lifts(crowd, frames).max() > 0.8
