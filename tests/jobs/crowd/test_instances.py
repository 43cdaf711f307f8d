import bpy
import extras
import flocks
import measure
import numpy as np
import pytest
import scenes
import snapshots

sakuga = bpy.ops.sakuga


@pytest.fixture
def dart():
    return extras.dart()


def baked(frames, **arguments):
    sakuga.crowd_add(**{"character": "Dart", "count": 40} | arguments)
    crowd = bpy.context.object
    crowd.sakuga.crowd.avoid_earlier = False
    sakuga.crowd_bake(frame_end=max(frames))
    return measure.over(frames, lambda: measure.agents(crowd))


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["GROUND", "AIR"])
def test_agents_stay_in_bounds_keep_apart_and_face_their_way(dart, mode):
    agents = baked(range(1, 241), mode=mode, location=(20, 5, 3), size=(10, 8, 4))
    position, facing = agents[..., :3, 3], -agents[..., :3, 1]
    assert agents.shape[1] == 40
    assert np.all(np.abs(position - (20, 5, 3)) <= np.array([5, 4, 2 * (mode == "AIR")]) + 1e-4)
    assert (measure.norm(position[:, :, None] - position[:, None]) + np.eye(40)).min() > 0.3
    assert measure.norm(np.diff(position, axis=0)).sum(0).min() > 2
    assert np.quantile(measure.degrees(np.diff(position, axis=0), facing[1:]), 0.95) < 5
    assert measure.degrees(facing[1:], facing[:-1]).max() < 9


def test_a_scattered_flock_lines_up(dart):
    agents = baked([1, *range(120, 481, 40)], mode="AIR", count=100)
    agreement = []
    for position, facing in zip(agents[..., :3, 3], agents[..., :3, 1], strict=True):
        nearest = (measure.norm(position[:, None] - position) + 99 * np.eye(100)).argmin(1)
        agreement.append(np.sum(facing * facing[nearest], 1).mean())
    before, after = agreement[0], np.mean(agreement[1:])
    assert before < 0.3
    assert after > 0.85


def test_agents_show_before_the_bake_and_again_after_clearing_it(dart):
    sakuga.crowd_add(count=12)
    crowd, before = bpy.context.object, measure.inventory()
    start = measure.agents(crowd)
    sakuga.crowd_bake()
    assert len(start) == 12
    assert np.allclose(measure.agents(crowd), start, atol=1e-5)
    measure.at(20)
    assert not np.allclose(measure.agents(crowd), start, atol=0.1)
    sakuga.crowd_clear()
    assert np.allclose(measure.agents(crowd), start, atol=1e-6)
    assert {
        kind: len(names) for kind, names in measure.inventory().items() if isinstance(kind, str)
    } == {kind: len(names) for kind, names in before.items() if isinstance(kind, str)}


def test_seed_decides_the_crowd_and_frame_rate_does_not(dart, scene):
    first = baked([49], seed=3)
    assert np.array_equal(baked([49], seed=3), first)
    assert not np.allclose(baked([49], seed=4), first, atol=0.1)
    scene.render.fps = 60
    assert np.allclose(baked([121], seed=3), first, atol=1e-4)


@pytest.mark.parametrize("scale", [0.01, 100])
def test_a_crowd_of_any_size_of_character_starts_off_alike(dart, scale):
    expected = baked([12])[..., :3, 3]
    scenes.change(dart, scale=(scale,) * 3)
    assert np.allclose(baked([12])[..., :3, 3] / scale, expected, atol=0.02)


@pytest.mark.slow
def test_walkers_gather_at_a_goal_beyond_their_box(dart):
    scenes.add("Well", location=(12, 0, 0))
    position = baked([1100, 1101], count=20, size=(4, 4, 0), goal="Well")[..., :3, 3]
    assert measure.norm(position - (12, 0, 0)).max() < 2.5
    assert measure.norm(position[1] - position[0]).max() < 0.003


def test_a_moved_and_turned_crowd_takes_its_agents_along(dart):
    sakuga.crowd_add(count=10)
    crowd = scenes.change(
        bpy.context.object, location=(5, 0, 0), rotation_euler=(0, 0, 1), scale=(2, 2, 2)
    )
    start = measure.agents(crowd)
    sakuga.crowd_bake()
    agents = measure.over([1, 2], lambda: measure.agents(crowd))
    assert np.allclose(agents[0], start, atol=1e-4)
    assert (
        np.median(measure.degrees(agents[1, :, :3, 3] - agents[0, :, :3, 3], -agents[1, :, :3, 1]))
        < 1
    )


@pytest.mark.slow
def test_crowds_baked_together_avoid_each_other(dart):
    crowds = []
    for side in (1, -1):
        scenes.add(f"Goal{side}", location=(-9 * side, 0, 0))
        sakuga.crowd_add(
            character="Dart",
            count=15,
            location=(2 * side, 0, 0),
            size=(3, 3, 0),
            goal=f"Goal{side}",
        )
        crowds.append(bpy.context.object)
    scenes.select(*crowds)
    sakuga.crowd_bake(frame_end=240)
    first, second = (
        measure.over(range(1, 241, 4), lambda each=each: measure.agents(each))[..., :3, 3]
        for each in crowds
    )
    assert 0.4 < measure.norm(first[:, :, None] - second[:, None]).min() < 1


def test_bad_input_is_named_and_leaves_nothing(dart):
    scenes.add("Nobody")
    before = snapshots.take()
    for arguments, message in (
        ({"character": "Ghost"}, "no object named 'Ghost'"),
        ({"character": "Nobody"}, "'Nobody' has no mesh"),
        ({"goal": "Nowhere"}, "no object named 'Nowhere'"),
        ({"count": 500, "size": (2, 2, 0)}, "holds only"),
        ({"obstacles": "Rubble"}, "no collection named 'Rubble'"),
        ({"surface": "Dart", "density": "Paint"}, "no vertex group named 'Paint'"),
        ({"surface": "Dart"}, "mesh of 'Dart Crowd' holds only"),
        ({"terrain": "Nobody"}, "'Nobody' has no faces"),
        ({"count": 10**7}, "over the limit of 200,000"),
    ):
        with pytest.raises(RuntimeError, match=message):
            sakuga.crowd_add(**arguments)
    assert not snapshots.since(before)
    sakuga.crowd_add(count=1000, goal="Nobody")
    bpy.context.scene.collection.objects.unlink(bpy.data.objects["Nobody"])
    with pytest.raises(RuntimeError, match="goal of 'Dart Crowd' has been deleted"):
        sakuga.crowd_bake()
    with pytest.raises(RuntimeError, match="cached points, over the limit"):
        sakuga.crowd_bake(frame_end=50_000)


@pytest.mark.slow
def test_a_crowd_baked_later_avoids_an_earlier_one_and_leaves_it_identical(dart):
    frames, crowds = range(1, 241, 2), []
    for side in (1, -1):
        scenes.add(f"Goal{side}", location=(-9 * side, 0, 0))
        arguments = {"location": (2 * side, 0, 0), "size": (3, 3, 0), "goal": f"Goal{side}"}
        crowds.append(extras.add(character="Dart", count=12, **arguments)[0])
        sakuga.crowd_bake(frame_end=240)
        if side == 1:
            first = extras.places(crowds[0], frames)
    assert np.array_equal(extras.places(crowds[0], frames), first)

    def nearest():
        apart = measure.norm(first[:, :, None] - extras.places(crowds[1], frames)[:, None])
        return (apart / np.add.outer(*map(extras.radii, crowds))).min()

    assert 0.95 < nearest() < 2
    crowds[1].sakuga.crowd.avoid_earlier = False
    sakuga.crowd_bake(frame_end=240)
    assert nearest() < 0.5


def test_a_keyed_weight_takes_effect_from_its_frame(dart):
    scenes.add("Goal", location=(50, 0, 0))
    crowd, settings = extras.add(count=4, arrangement="ROWS")
    settings.seek = 0
    sakuga.crowd_bake(frame_end=96)
    unseeking = extras.places(crowd, [48, 96])
    crowd.data.vertices[0].co.z = 1e-6  # Edited places are kept when a goal is picked.
    settings.goal = bpy.data.objects["Goal"]
    scenes.key(settings, "seek", {1: 0, 49: 1}, "CONSTANT")
    sakuga.crowd_bake(frame_end=96)
    moved = extras.places(crowd, [48, 96]) - unseeking
    assert np.allclose(moved[0], 0, atol=1e-5)
    assert moved[1, :, 0].min() > 0.2


def test_on_twos_each_place_is_held(dart):
    crowd, _ = extras.add(count=3)
    sakuga.crowd_bake()
    smooth = extras.places(crowd, [5, 5, 7])
    sakuga.crowd_bake(step=2)
    assert np.allclose(extras.places(crowd, [5, 6, 7]), smooth, atol=1e-6)


def test_a_mirrored_flock_goes_nose_first(dart):
    crowd, _ = extras.add(count=20, mode="AIR")
    scenes.change(crowd, scale=(-1, 1, 1), rotation_euler=(0, 0, 1))
    sakuga.crowd_bake()
    before, after = measure.over([23, 24], lambda: measure.agents(crowd))
    assert np.median(measure.degrees((after - before)[:, :3, 3], -after[:, :3, 1])) < 1


@pytest.mark.slow
def test_a_large_flock_is_one_from_its_first_frame(dart):
    agents = baked(range(1, 49), mode="AIR", count=300)
    position, facing = agents[..., :3, 3], agents[0, :, :3, 1]
    nearest = (measure.norm(position[0, :, None] - position[0]) + 99 * np.eye(300)).argmin(1)
    assert np.sum(facing * facing[nearest], 1).mean() > 0.85
    assert flocks.closest(position) > 1.9 * bpy.context.object.sakuga.crowd.radius


def test_a_deleted_character_is_named_and_its_crowd_still_shows():
    rig = extras.stepper()
    crowd, _ = extras.add(count=3)
    scenes.select(rig, *rig.children)
    bpy.ops.object.delete()
    scenes.select(crowd)
    with pytest.raises(RuntimeError, match="'Stepper' has been deleted"):
        sakuga.crowd_bake()
    assert len(measure.agents(crowd)) == 3
