"""No bake or set-up depends on the current frame, and moving that outdates nothing."""

from math import radians

import bpy
import measure
import numpy as np
import pytest
import scenes
import things
from performers import figure

sakuga = bpy.ops.sakuga
LAST = 8
FRAMES = (1, 4, LAST)


def tumble(obj, carried=True):
    """Key the object, and a new parent, to travel, grow and end up lying on its side."""
    start = np.array(obj.location)
    scenes.key(obj, "location", {2: start, LAST: start + (0.2, 0.1, 0.3)})
    scenes.key(obj, "rotation_euler", {2: (0, 0, 0), LAST: (radians(-50), 0, 0.5)})
    scenes.key(obj, "scale", {2: (1, 1, 1), LAST: (1.5, 1.5, 1.5)})
    if carried:
        obj.parent = scenes.add("Carrier")
        tumble(obj.parent, carried=False)
    return scenes.select(obj)


def cutting_cameras():
    scene = bpy.context.scene
    for frame, place in ((1, (0, -5, 1)), (5, (2, 2, 1))):
        camera = scenes.camera(place, (0, 0, 1))
        scene.timeline_markers.new("", frame=frame).camera = camera
        scenes.key(camera, "location", {1: place, LAST: np.multiply(place, 2)})
        scenes.key(camera.data, "lens", {1: 30, LAST: 60})


def pulsing(obj):
    """Give a mesh a keyed shape key."""
    obj.shape_key_add()
    shape = obj.shape_key_add()
    for point in shape.data:
        point.co = point.co * 2 + point.co.zxy
    scenes.key(shape, "value", {1: 0, LAST: 1})
    return obj


def chain():
    joints = [(0, 0, 2 - 0.2 * number) for number in range(6)]
    return scenes.rig(scenes.chain("hair", joints))


def retarget(**arguments):
    source, target = figure("Source", "Walk").rig, tumble(figure(clip="Wave").rig)
    clip = source.animation_data.action.copy()
    tumble(source)
    name = clip.name if arguments.pop("named", False) else ""
    scenes.select(target)
    yield
    sakuga.retarget(source=source.name, action=name, frame_end=LAST, **arguments)


def retarget_over_the_nla():
    source, target = figure("Source", "Walk").rig, figure(clip="Wave").rig
    target.animation_data.nla_tracks.new().strips.new("Wave", 1, target.animation_data.action)
    target.animation_data.action = None
    scenes.select(target)
    yield
    sakuga.retarget(source=source.name, frame_end=LAST)


def ik():
    target = tumble(scenes.add("Cup", location=(0.3, -0.3, 1.1)))
    tumble(figure(clip="Walk").rig)
    yield
    sakuga.ik_bake(bone="hand.L", target=target.name)


def body_goals():
    tumble(figure(clip="Walk").rig)
    yield
    sakuga.ik_body_goals()
    bpy.data.objects["hand.L Target"].location.z += 0.05
    sakuga.ik_bake()


def foot_lock():
    floor = tumble(things.box((0, 0, -2), 4), carried=False)
    tumble(figure(clip="Walk").rig)
    yield
    sakuga.foot_lock(ground=floor.name, frame_start=1, frame_end=LAST)


def sway():
    rig = tumble(scenes.mannequin())
    rig.sakuga.world.pre_roll = 0.1
    scenes.key(rig.sakuga.world, "wind", {1: (0, 0, 0), LAST: (5, 0, 0)})
    scenes.key(rig.sakuga.sway, "influence", {1: 1, LAST: 0.5})
    yield
    sakuga.sway_setup()
    sakuga.sway_bake()


def sway_without_legs():
    rig, lead = chain(), tumble(scenes.add("Lead"))
    rig.constraints.new("COPY_ROTATION").target = lead
    driver = rig.driver_add("location", 0).driver
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", bpy.context.scene, "frame_current"
    driver.expression = "var / 20"
    scenes.select(rig)
    yield
    sakuga.sway_setup()
    sakuga.sway_bake()


def cloth():
    block = tumble(pulsing(things.box((0, 0, 0.6), 0.3)))
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=5, y_subdivisions=5, size=1, location=(0, 0, 1))
    sheet = tumble(pulsing(bpy.context.object))
    yield
    things.collider(block)
    scenes.select(sheet)
    sakuga.cloth_setup()
    sakuga.cloth_bake()


def props_and_ropes():
    scene, table = bpy.context.scene, tumble(things.box((0, 0, 0), 1.5), carried=False)
    scenes.key(scene, "gravity", {1: (0, 0, -9), LAST: (5, 0, 0)})
    thrown, hand = tumble(pulsing(things.box((0, 0, 1.1)))), tumble(things.box((3, 0, 3)))
    scenes.key(thrown, "delta_location", {1: (0, 0, 0), LAST: (0.1, 0, 0)})
    load = things.box((3, 0.5, 2))
    yield
    things.prop(thrown, release=2)
    things.rope(hand, load)
    assert table.sakuga.is_collider
    sakuga.physics_bake()


def ragdoll():
    tumble(figure(clip="Walk", scale=(3, 3, 3)).rig)
    yield
    sakuga.ragdoll_setup(release=3)
    sakuga.physics_bake()


def crowd():
    cutting_cameras()
    goal = tumble(scenes.add("Goal", location=(4, 0, 0)))
    model = tumble(things.box((0, 0, 0), 0.5))
    yield
    sakuga.crowd_add(character=model.name, count=5, goal=goal.name, behind=True)
    frame, added = bpy.context.scene.frame_current, bpy.context.object
    scenes.key(added, "delta_rotation_euler", {1: (0, 0, 0), LAST: (0, 0, 2)})
    scenes.key(added.sakuga.crowd, "speed", {1: 1, LAST: 3})
    measure.at(frame)
    sakuga.crowd_bake()


def crowd_of_objects():
    members = [tumble(figure(name, "Walk").rig, carried=False) for name in "AB"]
    members[1].delta_location.x = 2
    scenes.select(*members)
    yield
    sakuga.crowd_from_selected()
    sakuga.crowd_bake()


def lines(operator, **arguments):
    cutting_cameras()
    tumble(pulsing(things.box((0, 0, 1), 0.6)))
    yield
    operator(**arguments)


JOBS = {
    "retarget": lambda: retarget(foot_lock=True),
    "retarget a clip": lambda: retarget(named=True),
    "retarget a layer": lambda: retarget(mask="UPPER"),
    "animated lines": lambda: lines(sakuga.lines_generate, animated=True),
    "hull": lambda: lines(sakuga.lines_hull),
    "live lines": lambda: lines(sakuga.lines_live),
} | {
    job.__name__: job
    for job in (
        *(retarget_over_the_nla, ik, body_goals, foot_lock, sway, sway_without_legs, cloth),
        *(props_and_ropes, ragdoll, crowd, crowd_of_objects),
    )
}


def everything_shown():
    """The points of all bones, meshes and agents."""
    points = []
    for obj in sorted(bpy.context.scene.objects, key=lambda each: each.name):
        if obj.type == "ARMATURE":
            points.append(measure.tails(obj))
        elif obj.type == "MESH":
            points += [measure.vertices(obj), measure.agents(obj).reshape(-1, 4, 4)[:, :3, 3]]
    return np.concatenate(points)


def played():
    return np.concatenate([(measure.at(frame), everything_shown())[1] for frame in FRAMES])


@pytest.mark.slow
@pytest.mark.parametrize("name", JOBS)
def test_a_result_is_the_same_wherever_the_playhead_is(name, capfd):
    results = []
    for frame in (1, LAST):
        bpy.ops.wm.read_homefile(use_empty=True)
        bpy.context.scene.frame_end = LAST
        next(job := JOBS[name]())
        before = played()
        measure.at(frame)
        next(job, None)
        assert bpy.context.scene.frame_current == frame
        results.append(played())
    assert before.shape != results[0].shape or np.abs(before - results[0]).max() > 1e-3
    assert np.abs(results[0] - results[1]).max() < 1e-4
    for frame in (3, 1):
        measure.at(frame)
        things.printed(capfd)
        sakuga.update_all()
        assert "All is up to date" in things.printed(capfd)
