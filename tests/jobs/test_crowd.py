import bpy
import measure
import numpy as np
import pytest
import scenes

sakuga = bpy.ops.sakuga


@pytest.fixture
def dart():
    """A character half a unit long that points along -Y."""
    points = [(0, -0.3, 0.1), (0.15, 0.2, 0), (-0.15, 0.2, 0), (0, 0.2, 0.2)]
    return scenes.mesh("Dart", points, [(0, 1, 2), (0, 2, 3), (0, 3, 1), (1, 3, 2)])


def baked(frames, **arguments):
    sakuga.crowd_add(**{"character": "Dart", "count": 40} | arguments)
    crowd = bpy.context.object
    sakuga.crowd_bake(frame_end=max(frames))
    return measure.over(frames, lambda: measure.agents(crowd))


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


def test_mannequins_walk_out_of_step_and_their_feet_do_not_skate(mannequin):
    sakuga.crowd_add(count=6, size=(60, 60, 0))
    crowd = bpy.context.object
    scenes.change(crowd.sakuga.crowd, wander=0, bounds=(999, 999, 0))
    sakuga.crowd_bake(frame_end=48)

    def soles():
        instances = bpy.context.evaluated_depsgraph_get().object_instances
        found = []
        for each in (each for each in instances if each.is_instance):
            points = np.empty((len(each.object.data.vertices), 3), np.float32)
            each.object.data.vertices.foreach_get("co", points.ravel())
            matrix = np.array(each.matrix_world)
            found.append(points[::5] @ matrix[:3, :3].T + matrix[:3, 3])
        return found

    shapes = measure.over(range(1, 31), soles)
    planted = (shapes[6:, ..., 2] < 0.008) & (shapes[:-6, ..., 2] < 0.008)
    assert planted.sum() > 100
    assert np.median(measure.norm(shapes[6:] - shapes[:-6])[planted]) < 0.04
    assert len(np.unique(shapes[0, :, :, 2].sum(1).round(2))) > 3
    assert mannequin.animation_data.action.name == "Idle"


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
        [9, 10],
        lambda: [
            measure.head(rig, nose) - measure.head(rig, rear),
            rig.matrix_world.translation.copy(),
        ],
    ).swapaxes(0, 1)
    assert measure.degrees(ahead[1] * (1, 1, 0), (place[1] - place[0]) * (1, 1, 0)) < 45


@pytest.mark.parametrize("mode", ["GROUND", "AIR"])
def test_selected_objects_start_where_they_stand_and_clear_puts_them_back(dart, mode):
    holder = scenes.add("Holder", location=(-1, -2, 0), rotation_euler=(0, 0, 0.7), scale=(2, 2, 2))
    members = [
        scenes.add(
            f"Dart{n}",
            dart.data,
            location=(n, n % 2, 0),
            rotation_euler=(0, 0, n),
            rotation_mode=rotation,
        )
        for n, rotation in enumerate(["XYZ", "QUATERNION", "AXIS_ANGLE", "ZXY"])
    ]
    scenes.change(members[0], parent=holder)
    scenes.change(members[1], delta_location=(0, 1, 0), delta_rotation_quaternion=(0.8, 0, 0, 0.6))

    def matrices():
        return [member.matrix_world.copy() for member in members]

    start = np.array(matrices())
    scenes.select(*members)
    sakuga.crowd_from_selected(mode=mode)
    for _ in range(2):
        sakuga.crowd_bake()
        played = measure.over(range(1, 25), matrices)
        travel = np.diff(played[..., :3, 3], axis=0)
        assert np.allclose(played[0], start, atol=1e-5)
        assert measure.norm(travel).sum(0).min() > 0.1
        assert np.median(measure.degrees(travel, -played[1:, :, :3, 1]), axis=0).max() < 2
    assert len(bpy.data.actions) == 4
    sakuga.crowd_clear()
    assert np.allclose(matrices(), start, atol=1e-6)
    assert not bpy.data.actions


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
    before = measure.inventory()
    for arguments, message in (
        ({"character": "Ghost"}, "no object named 'Ghost'"),
        ({"character": "Nobody"}, "'Nobody' has no mesh"),
        ({"goal": "Nowhere"}, "no object named 'Nowhere'"),
        ({"count": 500, "size": (2, 2, 0)}, "holds only"),
        ({"count": 10**7}, "over the limit of 200,000"),
    ):
        with pytest.raises(RuntimeError, match=message):
            sakuga.crowd_add(**arguments)
    assert measure.inventory() == before
    sakuga.crowd_add(count=1000, goal="Nobody")
    bpy.context.scene.collection.objects.unlink(bpy.data.objects["Nobody"])
    with pytest.raises(RuntimeError, match="goal of 'Dart Crowd' has been deleted"):
        sakuga.crowd_bake()
    with pytest.raises(RuntimeError, match="cached points, over the limit"):
        sakuga.crowd_bake(frame_end=50_000)


def test_a_prop_stands_for_its_character_who_gets_its_plainest_walk():
    rig = scenes.load("quaternius_robot.blend")
    scenes.select(next(part for part in rig.children if part.parent_type == "BONE"))
    sakuga.crowd_add(count=2)
    crowd = bpy.context.object.sakuga.crowd
    assert (crowd.character, crowd.clip.name) == (rig, "Robot_Walking")


def test_clear_says_so_when_a_members_keys_were_edited(dart, capfd):
    sakuga.crowd_from_selected()
    sakuga.crowd_bake()
    scenes.curves(dart.animation_data.action)[0].keyframe_points[3].co.y = 5
    sakuga.crowd_clear()
    assert "'Dart' has changed since the bake" in capfd.readouterr().out
    assert dart.animation_data.action
