"""Obstacles, terrain and curves that move. Places are judged in Blender's own matrices."""

import bpy
import extras
import flocks
import measure
import numpy as np
import pytest
import scenes
from mathutils import Vector
from sakuga.bridge.animation import object_motion
from sakuga.jobs.crowd.result import CrowdResult
from sakuga.solvers.progress import finish

sakuga = bpy.ops.sakuga


@pytest.fixture(autouse=True)
def dart(scene):
    return extras.dart()


def block(name, low, high, **values):
    points = flocks.box(low, high).reshape(-1, 3)
    return scenes.mesh(name, points, np.arange(36).reshape(-1, 3).tolist(), **values)


def crowd_among(*obstacles, **arguments):
    crowd, settings = extras.add(character="Dart", **arguments)
    scenes.change(settings, obstacles=extras.collection(*obstacles), height=1.7, speed=1.3)
    return crowd, settings


def seen_from(obj, places, frames):
    """Places (frames, agents, 3) in the object's space."""
    back = measure.over(frames, obj.matrix_world.inverted)
    return places @ back[:, :3, :3].swapaxes(1, 2) + back[:, None, :3, 3]


def gaps(points, low, high):
    return measure.norm(np.maximum(np.maximum(low - points, points - high), 0))


def on_a_bone(obj):
    rig = scenes.rig([("root", (0, 0, 0), (0, 1, 0), None)])
    obj.vertex_groups.new(name="root").add(range(len(obj.data.vertices)), 1, "ADD")
    obj.modifiers.new("Armature", "ARMATURE").object = rig
    return rig.pose.bones["root"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("speed", "fps", "is_rigged"), [(0, 24, False), (1.3, 30, False), (0, 24, True)]
)
def test_walkers_step_aside_for_a_car(scene, speed, fps, is_rigged):
    low, high, last = np.array([-2, -1, 0]), np.array([2, 1, 1.5]), 4 * fps + 1
    scene.render.fps, car = fps, block("Car", low, high)
    scenes.key(on_a_bone(car) if is_rigged else car, "location", {1: (-16, 0, 0), last: (8, 0, 0)})
    crowd, settings = crowd_among(car, count=50, size=(8, 8, 0))
    settings.speed = speed
    sakuga.crowd_bake(frame_end=last)
    places = extras.places(crowd, range(1, last + 1))
    relative = places - np.linspace((-16, 0, 0), (8, 0, 0), last)[:, None]
    assert (np.abs(places[0, :, 1]) < 1).sum() > 5
    assert gaps(relative, low, high).min() > 0.7 * settings.radius
    # They walk out of its way, and are not swept along at its 6 units a second.
    assert measure.norm(np.diff(places, axis=0)).max() * fps < 4.5


@pytest.mark.slow
def test_fliers_keep_clear_of_an_airship():
    low, high = np.full(3, -1.5), np.full(3, 1.5)
    ship, frames = block("Ship", low, high), range(1, 98)
    scenes.key(ship, "location", {1: (-12, 0, 0), 97: (6, 0, 0)})
    crowd, settings = crowd_among(ship, count=60, size=(5, 5, 5), mode="AIR")
    settings.bounds = (8, 8, 8)
    sakuga.crowd_bake(frame_end=97)
    near = gaps(seen_from(ship, extras.places(crowd, frames), frames), low, high)
    assert 0.3 * settings.radius < near.min() < 1


def walled(gap_at_the_side):
    walls = [
        block("Left", (-30, -4.2, 0), (-1.5, -4, 3)),
        block("Right", (1.5, -4.2, 0), (4, -4, 3)),
    ]
    walls.append(block("Far", (7 if gap_at_the_side else 4, -4.2, 0), (30, -4, 3)))
    door = block("Door", (0, -0.1, 0), (3, 0.1, 3), location=(-1.5, -4.1, 0))
    scenes.add("Goal", location=(0, -9, 0))
    return door, *crowd_among(*walls, door, count=12, size=(4, 3, 0), goal="Goal")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "shut", "opened"),
    [("rotation_euler", (0, 0, 0), (0, 0, -1.6)), ("location", (-1.5, -4.1, 0), (-1.5, -4.1, 2.5))],
)
def test_walkers_wait_at_a_door_until_it_opens(path, shut, opened):
    door, crowd, settings = walled(False)
    scenes.key(door, path, {100: shut, 120: opened})
    sakuga.crowd_bake(frame_end=300)
    frames = range(1, 301, 3)
    places = extras.places(crowd, frames)
    assert places[:33, :, 1].min() > -4
    assert places[-1, :, 1].max() < -4.5
    assert np.abs(places[np.abs(places[..., 1] + 4.1) < 0.1][:, 0]).max() < 1.5
    chests = seen_from(door, places + (0, 0, 1), frames)
    assert gaps(chests, np.array([0, -0.1, 0]), np.array([3, 0.1, 3])).min() > 0.5 * settings.radius


@pytest.mark.slow
def test_walkers_go_round_a_door_that_has_shut():
    door, crowd, _ = walled(True)
    scenes.key(door, "location", {1: (-1.5, -4.1, 3), 12: (-1.5, -4.1, 0)})
    sakuga.crowd_bake(frame_end=400)
    assert extras.places(crowd, [400])[..., 1].max() < -4.5


@pytest.mark.slow
@pytest.mark.parametrize("is_parented", [False, True])
@pytest.mark.parametrize("are_objects", [False, True])
def test_walkers_cross_a_sailing_deck_as_they_do_a_moored_one(dart, is_parented, are_objects):
    deck, frames = block("Deck", (-5, -8, -1), (5, 8, 0)), range(1, 50, 4)
    mast = block("Mast", (-0.4, -3.5, 0), (0.4, -3, 4), parent=deck)
    goal = scenes.add("Goal", location=(0, -6, 0), parent=deck)
    if are_objects:
        held = [scenes.add(f"Dart{n}", dart.data, location=(n - 1, -1, 0)) for n in range(3)]
        scenes.select(*held)
        sakuga.crowd_from_selected()
        crowd = bpy.context.object
    else:
        held = [crowd := extras.add(character="Dart", count=6, size=(4, 3, 0))[0]]
    scenes.change(
        crowd.sakuga.crowd, terrain=deck, goal=goal, obstacles=extras.collection(mast), speed=1.3
    )

    def on_deck():
        scenes.select(crowd)
        sakuga.crowd_bake(frame_end=49)
        read = lambda: [each.matrix_world.copy() for each in held]  # noqa: E731
        shown = measure.over(frames, read if are_objects else lambda: measure.agents(crowd))
        return measure.over(frames, deck.matrix_world.inverted)[:, None] @ shown

    moored = on_deck()
    for each in held if is_parented else ():
        each.parent = deck
    scenes.key(deck, "location", {1: (0, 0, 0), 49: (30, 5, 4)})
    scenes.key(deck, "rotation_euler", {1: (0, 0, 0), 49: (0, 0, 4)})
    assert measure.norm(moored[-1, :, :3, 3] - moored[0, :, :3, 3]).min() > 1
    assert np.allclose(on_deck(), moored, atol=0.02)
    if not are_objects:
        shown = extras.places(crowd, [49])[0, 0]
        sakuga.crowd_agent_promote(agent=0)
        measure.at(49)
        assert np.allclose(bpy.context.object.matrix_world.translation, shown, atol=0.01)


@pytest.mark.slow
def test_walkers_rise_and_fall_with_a_terrain_that_deforms():
    hills = extras.hills()
    hills.shape_key_add()
    swell = hills.shape_key_add()
    for point in swell.data:
        point.co.z = 1 - point.co.z
    scenes.key(swell, "value", {1: 0, 24: 1})
    crowd, _ = extras.add(character="Dart", count=10, terrain="Hills")
    sakuga.crowd_bake(frame_end=24)
    for frame in (1, 12, 24):
        for place in extras.places(crowd, [frame])[0]:
            hit = hills.ray_cast(Vector((*place[:2], 50)), (0, 0, -1))[1]
            assert place[2] == pytest.approx(hit.z, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["GROUND", "AIR"])
def test_agents_keep_to_the_lane_of_a_curve_that_moves(mode):
    bpy.ops.curve.primitive_bezier_circle_add(radius=4)
    ring = bpy.context.object
    scenes.key(ring, "location", {1: (0, 0, 0), 241: (12, 0, 0)})
    crowd, settings = extras.add(character="Dart", count=10, size=(6, 6, 1), mode=mode)
    scenes.change(settings, leader=ring, lane=1, speed=1.3)
    sakuga.crowd_bake(frame_end=241)
    frames = range(121, 242, 10)
    places = seen_from(ring, extras.places(crowd, frames), frames)
    assert np.abs(measure.norm(places[..., :2]) - 4).max() < 1.5
    assert measure.norm(np.diff(places, axis=0)).sum(0).min() > 2


def test_only_an_animated_modifier_has_an_obstacle_read_on_every_frame():
    wall = block("Wall", (0, 0, 0), (1, 1, 1))
    array = wall.modifiers.new("Array", "ARRAY")
    bone = on_a_bone(wall)
    assert not object_motion.may_change_shape(wall)
    scenes.key(bone, "location", {1: (0, 0, 0)})
    assert object_motion.may_change_shape(wall)
    wall.modifiers.remove(wall.modifiers["Armature"])
    scenes.key(array, "count", {1: 2})
    assert object_motion.may_change_shape(wall)


def test_nodes_that_read_a_moving_object_change_a_shape():
    wall, handle = block("Wall", (0, 0, 0), (1, 1, 1)), scenes.add("Handle")
    tree = bpy.data.node_groups.new("Follow", "GeometryNodeTree")
    tree.nodes.new("GeometryNodeObjectInfo").inputs["Object"].default_value = handle
    wall.modifiers.new("Nodes", "NODES").node_group = tree
    assert not object_motion.may_change_shape(wall)
    scenes.key(handle, "location", {1: (0, 0, 0)})
    assert object_motion.may_change_shape(wall)


def test_a_bake_from_before_the_shot_starts_on_the_deck():
    deck = block("Deck", (-3, -3, -1), (3, 3, 0))
    scenes.key(deck, "location", {-9: (-20, 0, 0), 11: (20, 0, 0)})
    crowd, settings = extras.add(character="Dart", count=4, size=(3, 3, 0), terrain="Deck")
    settings.speed, frames = 0, [-9, 1, 11]
    scattered = extras.places(crowd, [1])
    sakuga.crowd_bake(frame_start=-9, frame_end=11)
    assert np.allclose(seen_from(deck, extras.places(crowd, frames), frames), scattered, atol=1e-3)


@pytest.mark.parametrize("is_instanced", [False, True])
def test_editing_an_obstacles_keys_outdates_the_crowd(scene, is_instanced):
    scene.frame_end = 6
    car = obstacle = block("Car", (5, 0, 0), (6, 1, 1))
    scenes.key(car, "location", {1: (0, 0, 0), 6: (1, 0, 0)})
    if is_instanced:
        obstacle = scenes.add("Cars", instance_type="COLLECTION")
        obstacle.instance_collection = extras.collection(car)
    crowd, _ = crowd_among(obstacle, count=3, size=(3, 3, 0))
    sakuga.crowd_bake()
    measure.at(4)
    assert not finish(CrowdResult(scene, crowd).stale_reason(thorough=False))
    scenes.key(car, "location", {6: (2, 0, 0)})
    assert finish(CrowdResult(scene, crowd).stale_reason(thorough=False))
