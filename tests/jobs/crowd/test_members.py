import bpy
import extras
import measure
import numpy as np
import pytest
import scenes
from extras import BODY, LEFT, RIGHT, WALK

sakuga = bpy.ops.sakuga


@pytest.fixture
def dart():
    return extras.dart()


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


def test_clear_says_so_when_a_members_keys_were_edited(dart, capfd):
    sakuga.crowd_from_selected()
    sakuga.crowd_bake()
    scenes.curves(dart.animation_data.action)[0].keyframe_points[3].co.y = 5
    sakuga.crowd_clear()
    assert "'Dart' has changed since the bake" in capfd.readouterr().out
    assert dart.animation_data.action


def steppers(*scales):
    rigs = [extras.stepper(travels=True)]
    for number, scale in enumerate(scales):
        scenes.select(rigs[0], *rigs[0].children)
        bpy.ops.object.duplicate()
        rigs.append(
            scenes.change(bpy.context.object, location=(9 * number + 9, 0, 0), scale=(scale,) * 3)
        )
    scenes.select(*rigs)
    sakuga.crowd_from_selected()
    return rigs, bpy.context.object.sakuga.crowd


def test_armatures_play_their_walk_in_step_with_their_travel_and_idle_when_they_stop():
    rigs, settings = steppers(1.4)
    extras.go_straight(settings)
    scenes.key(settings, "speed", {1: 1.0, 73: 0}, "CONSTANT")
    before = [(rig.animation_data.action, measure.keys(rig.animation_data.action)) for rig in rigs]
    for _ in range(2):
        sakuga.crowd_bake(frame_end=120)
    for rig in rigs:
        points = measure.over(range(1, 121), lambda rig=rig: measure.vertices(rig.children[0]))
        assert measure.norm(points[72, BODY] - points[0, BODY]) == pytest.approx(3, rel=0.02)
        assert extras.slide(points[:72, LEFT]) < 0.05 * WALK * rig.scale.x
        assert np.allclose(points[-1, LEFT, 1:], points[-1, RIGHT, 1:], atol=1e-4)
        assert np.ptp(points[-20:, BODY, 0]) > 0.01
    sakuga.crowd_clear()
    assert [
        (rig.animation_data.action, measure.keys(rig.animation_data.action)) for rig in rigs
    ] == before


def test_a_bare_armature_has_its_stride_measured_from_its_bones():
    rig = extras.stepper()
    bpy.data.objects.remove(rig.children[0])
    sakuga.crowd_from_selected()
    assert bpy.context.object.sakuga.crowd.speed == pytest.approx(WALK, rel=0.02)


def test_objects_walk_on_terrain_round_an_obstacle_and_one_can_leave(dart):
    other = scenes.add("Other", dart.data, location=(1, 0, 5))
    hills = extras.hills()
    bpy.ops.mesh.primitive_cube_add(location=(0, -3, 0), scale=(2, 0.5, 4))
    wall = extras.collection(bpy.context.object)
    scenes.add("Goal", location=(0, -6, 0))
    scenes.select(dart, other)
    sakuga.crowd_from_selected(goal="Goal")
    scenes.change(bpy.context.object.sakuga.crowd, terrain=hills, obstacles=wall, speed=1.5)
    sakuga.crowd_bake(frame_end=240)
    track = measure.over(range(1, 241, 3), lambda: other.matrix_world.translation.copy())
    ground = [hills.ray_cast((x, y, 9), (0, 0, -1))[1].z for x, y, _ in track]
    assert np.allclose(track[:, 2], ground, atol=0.02)
    assert (np.abs(track[:, :2] - (0, -3)) > (2, 0.5)).any(1).all()
    assert measure.norm(track[-1, :2] - (0, -6)) < 1.5
    sakuga.crowd_agent_remove(agent=1)
    assert other.location[:] == (1, 0, 5)
    assert [role.object for role in bpy.context.object.sakuga.crowd.cast] == [dart]


def test_an_agent_cannot_lead_its_own_crowd_or_be_in_two(dart):
    sakuga.crowd_from_selected()
    first = bpy.context.object
    first.sakuga.crowd.leader = dart
    with pytest.raises(RuntimeError, match="'Dart' is both the leader and an agent of 'Crowd'"):
        sakuga.crowd_bake()
    first.sakuga.crowd.leader = None
    scenes.select(dart)
    sakuga.crowd_from_selected()
    scenes.select(first, bpy.context.object)
    with pytest.raises(RuntimeError, match="'Dart' is in two of the selected crowds"):
        sakuga.crowd_bake()
