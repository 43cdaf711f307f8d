import bpy
import extras
import measure
import numpy as np
import pytest
import scenes
from extras import BODY, HAND, LEFT, RIGHT, RUN, WALK

sakuga = bpy.ops.sakuga


def walking(frames, speed=None, count=1, one_shot=None, **changes):
    """The vertices (frames, agents, vertices, 3) of steppers that go straight."""
    crowd, settings = extras.add(character="Stepper", count=count, arrangement="ROWS")
    extras.go_straight(settings)
    scenes.change(settings, avoid_earlier=False, **changes)
    if speed:
        scenes.key(settings, "speed", speed)
    if one_shot:
        settings.cast[0].one_shot = bpy.data.actions["Cheer"]
        scenes.key(settings, "trigger", one_shot, "CONSTANT")
    sakuga.crowd_bake(frame_end=frames)
    return extras.played(crowd, range(1, frames + 1))


def cadence(foot):
    """Steps a second."""
    lifts = np.flatnonzero(np.diff((foot[:, 2] > 0.1).astype(int)) > 0)
    return 24 * (len(lifts) - 1) / np.ptp(lifts)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("travels", "transform"),
    [(False, "plain"), (True, "plain"), (False, "tiny"), (True, "huge"), (False, "mirrored")],
)
def test_a_planted_foot_slides_at_most_a_twentieth_of_a_stride(travels, transform):
    size = extras.stepper(travels, **scenes.TRANSFORMS[transform]).scale.y
    points = walking(60, count=8, size_variety=0.6, build_variety=0.6, speed_variety=0.2) / size
    assert measure.norm(points[-1, :, BODY] - points[0, :, BODY]).min() > 2
    for agent in range(8):
        assert extras.slide(points[:, agent, LEFT]) < 0.05 * WALK
    assert np.ptp(points[0, :, BODY + 3, 2]) > 0.1


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["instance", "made real", "member"])
def test_a_foot_that_goes_back_unevenly_in_its_clip_is_still_planted(kind):
    rig = extras.stepper(lurch=0.045)
    if kind == "member":
        sakuga.crowd_from_selected()
    else:
        extras.add(count=1)
    crowd = bpy.context.object
    extras.go_straight(crowd.sakuga.crowd)
    sakuga.crowd_bake(frame_end=60)
    if kind == "made real":
        sakuga.crowd_agent_promote(agent=0)
        rig = bpy.context.object
    if kind == "instance":
        foot = extras.played(crowd, range(1, 61))[:, 0, LEFT]
    else:
        foot = measure.over(range(1, 61), lambda: measure.vertices(rig.children[0]))[:, LEFT]
    assert measure.norm(foot[-1] - foot[0]) > 2
    assert extras.slide(foot) < 0.03 * WALK


@pytest.mark.slow
@pytest.mark.parametrize("fps", [24, 60])
def test_a_steady_walk_does_not_judder(fps, scene):
    """Each frame shows a later pose than the last, so a planted foot does not tremble."""
    extras.stepper()
    crowd, settings = extras.add(count=1)
    extras.go_straight(settings)
    settings.speed, scene.render.fps = 0.9, fps
    sakuga.crowd_bake(frame_end=fps)
    points = extras.played(crowd, range(1, fps + 1))[:, 0]
    down = (points[1:, LEFT, 2] < 1e-4) & (points[:-1, LEFT, 2] < 1e-4)
    assert down.sum() > fps / 4
    assert measure.norm(np.diff(points[:, LEFT], axis=0))[down].max() < 0.007 * WALK


@pytest.mark.slow
def test_half_the_speed_is_half_the_cadence_and_a_runner_has_its_own_stride():
    extras.stepper()
    for speed, stride in ((1.2, WALK), (0.6, WALK), (3.6, RUN)):
        foot = walking(150, {1: speed})[:, 0, LEFT]
        assert cadence(foot) == pytest.approx(speed / stride, rel=0.03)
        assert extras.slide(foot) < 0.05 * stride


@pytest.mark.slow
def test_idle_walk_and_run_follow_speed_without_a_pop():
    extras.stepper()
    speed = {1: 0, 30: 0, 40: 1.2, 70: 1.2, 90: 3.6, 120: 3.6, 140: 0}
    points = walking(200, speed, count=6, size_variety=0, build_variety=0)
    height = points[:, :, BODY, 2]
    assert np.allclose(height[[10, 60, 110, 190]].T, (0.8, 0.8, 0.5, 0.8), atol=1e-4)
    assert np.abs(np.diff(height, axis=0)).max() < 0.3 / 4 + 1e-4
    feet = points[:, :, [LEFT, RIGHT]] - points[:, :, [HAND]]
    assert np.allclose(feet[[10, 190], :, 0, 1:], feet[[10, 190], :, 1, 1:], atol=1e-4)
    assert np.ptp(points[176:, :, BODY, 0], axis=0).min() > 0.015
    # A walk's foot swings at three times the body's speed; a pop would be quicker.
    leaps, steps = (measure.norm(np.diff(each, axis=0)) for each in (feet, points[:, :, [HAND]]))
    assert (leaps < 3.3 * steps + 0.1 * WALK).all()
    # The stepper's run starts on the other foot, so an unaligned blend would lose its swing.
    assert (
        np.abs(feet[70:100, :, 0, 1] - feet[70:100, :, 1, 1]).reshape(3, 10, -1).max(1).min() > 0.4
    )


@pytest.mark.slow
def test_a_one_shot_is_triggered_plays_once_and_returns_to_the_loop():
    extras.stepper()
    points = walking(110, count=9, one_shot={1: False, 25: True}, size_variety=0)
    lift = points[:, :, HAND, 2] - 1
    assert np.allclose(lift[:24], 0, atol=1e-4)
    assert np.allclose(lift.max(0), 1, atol=1e-4)
    assert np.allclose(lift[62:], 0, atol=1e-4)
    assert np.abs(np.diff(lift, axis=0)).max() < 0.35
    assert len(set((lift > 0.5).argmax(0))) > 3
    steps = measure.norm(np.diff(points[:, :, HAND, :2], axis=0))
    assert steps[lift[1:] > 0.999].max() < 0.3 * WALK / 24
    assert steps[-1].min() > 0.9 * WALK / 24


def test_a_trigger_without_a_one_shot_is_named():
    extras.stepper()
    extras.add(count=2)[1].trigger = True
    with pytest.raises(RuntimeError, match="'Stepper Crowd' is triggered but has no one-shot"):
        sakuga.crowd_bake()


@pytest.mark.slow
def test_wings_beat_by_time_at_any_speed():
    extras.stepper()
    crowd, settings = extras.add(count=1, mode="AIR")
    extras.go_straight(settings)
    beats = []
    for speed in (1, 4):
        settings.speed = speed
        sakuga.crowd_bake(frame_end=60)
        points = extras.played(crowd, range(1, 61))[:, 0]
        beats.append(measure.norm(points[:, LEFT] - points[:, RIGHT]))
    assert np.ptp(beats[0]) > 0.3
    assert np.allclose(*beats, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mode", "transform"), [("GROUND", "tiny"), ("GROUND", "mirrored"), ("AIR", "plain")]
)
def test_an_agent_made_real_is_the_same_on_every_frame_and_the_others_stay(mode, transform):
    rig = extras.stepper(True, **scenes.TRANSFORMS[transform])
    size, frames = rig.scale.y, range(1, 81, 2)
    crowd, settings = extras.add(count=5, mode=mode)
    scenes.change(crowd, location=(size, 0, 0), rotation_euler=(0, 0, 2))
    settings.cast[0].one_shot = bpy.data.actions["Cheer"]
    scenes.key(settings, "trigger", {1: False, 25: True}, "CONSTANT")
    sakuga.crowd_bake(frame_end=80)
    before = extras.played(crowd, frames)
    sakuga.crowd_agent_remove(agent=0)
    bpy.context.scene.cursor.location = measure.agents(crowd)[2, :3, 3]
    sakuga.crowd_agent_promote()
    real = bpy.context.object
    assert (real.type, real.data) == ("ARMATURE", rig.data)
    assert np.array_equal(extras.played(crowd, frames), before[:, [1, 2, 4]])
    own = measure.over(frames, lambda: measure.vertices(real.children[0]))
    assert np.allclose(own, before[:, 3], atol=0.01 * size)
    scenes.select(crowd)
    sakuga.crowd_bake(frame_end=80)
    assert len(measure.agents(crowd)) == 3
    with pytest.raises(RuntimeError, match="has only 3 agents"):
        sakuga.crowd_agent_promote(agent=3)


def test_a_mesh_without_a_rig_flaps_by_its_shape_keys():
    dart = extras.dart()
    dart.shape_key_add()
    flap = dart.shape_key_add()
    flap.data[0].co.y -= 1
    scenes.key(flap, "value", {1: 0, 7: 1, 13: 0})
    crowd, _ = extras.add(count=1, mode="AIR")
    sakuga.crowd_bake()
    points = extras.played(crowd, range(1, 25))[:, 0]
    assert np.ptp(measure.norm(points[:, 0] - points[:, 3])) == pytest.approx(1, abs=0.1)
