"""With Time Stretching, stills, sequences and bakes agree with what Blender shows."""

import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes
import things
from bpy_extras.object_utils import world_to_camera_view
from mathutils import Vector
from performers import figure

sakuga = bpy.ops.sakuga
FRAMES = range(4, 10)
SIZE = 96


@pytest.fixture(autouse=True, params=[(100, 300), (250, 100)], ids=["slowed", "sped up"])
def speed(request, scene):
    scene.render.frame_map_old, scene.render.frame_map_new = request.param
    scene.frame_start, scene.frame_end = FRAMES[0], FRAMES[-1]
    return request.param[0] / request.param[1]


@pytest.fixture
def cube(scene, speed):
    """It is moved by keys and by drivers, and seen by two cameras with a cut between them."""
    for frame, place in ((7, (5, -3, 1)), (0, (0, -6, 0))):
        marker = scene.timeline_markers.new("", frame=int(frame * speed))
        marker.camera = scenes.camera(place, size=(SIZE, SIZE))
    cube = things.box((0, 0, 0), 1)
    scenes.key(cube, "delta_location", {0: (-1.5, 0, 0), 12 * speed: (1.5, 0, 0)})
    cube.driver_add("rotation_euler", 2).driver.expression = f"frame / {8 * speed}"
    driver = cube.driver_add("location", 2).driver
    target = driver.variables.new().targets[0]
    target.id_type, target.id, target.data_path = "SCENE", scene, "frame_current"
    driver.expression = "var / 10"
    return cube


def box_in_picture(obj):
    """The least and the greatest pixel coordinates of the mesh, from the top left."""
    scene = bpy.context.scene
    seen = [world_to_camera_view(scene, scene.camera, Vector(p))[:2] for p in measure.vertices(obj)]
    return box_of(SIZE * (np.array(seen) * (1, -1) + (0, 1)))


def box_of(points):
    return np.array([points.min(0), points.max(0)])


def box_in_svg(path):
    return box_of(np.concatenate([loop for shape in inks.svg_shapes(path) for loop in shape.loops]))


def test_an_svg_is_of_the_frame_that_blender_shows(cube, tmp_path):
    sakuga.export_svg(filepath=str(tmp_path / "all"), animated=True, width=1)
    assert len(list(tmp_path.iterdir())) == len(FRAMES)
    for frame in FRAMES:
        measure.at(frame)
        assert (
            np.abs(box_in_svg(tmp_path / f"all{frame:04}.svg") - box_in_picture(cube)).max() < 1.5
        )
    pictures.light()
    scenes.select(cube)
    sakuga.cel_add()
    sakuga.export_svg(filepath=str(tmp_path / "still"), fills=True, width=0.1)
    drawn = pictures.drawn(inks.svg_shapes(tmp_path / "still.svg"), (SIZE, SIZE))
    assert pictures.differing(drawn, pictures.render(), by=0.2) < 0.005


@pytest.mark.slow
def test_animated_lines_have_a_drawing_for_each_rendered_frame(cube, scene, capfd):
    scene.sakuga.step = 2
    sakuga.lines_generate(animated=True, width=1)
    for _ in range(2):
        for frame in FRAMES:
            measure.at(frame)
            assert np.abs(box_in_picture(inks.lines("Cube")) - box_in_picture(cube)).max() < 1.5
            riding = [each for each in inks.lines("Cube").constraints if each.influence]
            assert riding[-1].target == scene.camera
        things.printed(capfd)
        sakuga.update_all()
        assert "All is up to date" in things.printed(capfd)
        scene.render.frame_map_new += 20
        sakuga.update_all()


@pytest.mark.slow
def test_still_lines_and_cut_tones_stay_on_their_frame(cube, scene):
    scene.render.use_simplify = True  # The viewport's mesh is then not the one that renders.
    measure.at(8)
    sakuga.lines_generate(width=1)
    scenes.select(cube)
    sakuga.cel_bake()
    for _ in range(2):
        for name in ("Cube Lines", "Cube Tones"):
            assert np.abs(box_in_picture(scene.objects[name]) - box_in_picture(cube)).max() < 1.5
        cube.scale.z = 0.5
        measure.at(4)
        sakuga.update_all()
        measure.at(8)


def test_a_prop_falls_in_the_stretched_time(scene, speed):
    cube = things.prop(things.box((0, 0, 9)))
    cube.sakuga.physics.damping = 0
    sakuga.physics_bake()
    heights = measure.over(FRAMES, lambda: cube.matrix_world.translation.z)
    seconds = (np.array(FRAMES) * speed - np.ceil(FRAMES[0] * speed)).clip(0) / 24
    assert heights == pytest.approx(9 - 9.81 / 2 * seconds**2, abs=0.02)
    assert heights[0] == 9 > heights[-1]


def test_a_hand_holds_its_target_over_the_whole_range(speed):
    target = scenes.add("Cup")
    scenes.key(target, "location", {0: (0.2, -0.25, 1), 12 * speed: (0.3, -0.2, 1.2)})
    rig = scenes.select(figure().rig)
    sakuga.ik_bake(bone="hand.L", target=target.name)
    misses = measure.over(FRAMES, lambda: measure.head(rig, "hand.L") - target.location[:])
    assert measure.norm(misses).max() < 0.003


def swaying_chain():
    rig = scenes.rig(scenes.chain("hair", [(0, 0, 2 - 0.2 * number) for number in range(6)]))
    scenes.key(rig, "location", {0: (0, 0, 0), 2: (0.1, 0, 0), 12: (1, 0, 0), 25: (0, 1, 0)})
    sakuga.sway_setup()
    return sakuga.sway_bake, lambda: measure.tails(rig)


def falling_sheet():
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=3, y_subdivisions=3, location=(0, 0, 5))
    sheet = bpy.context.object
    sakuga.cloth_setup()
    return sakuga.cloth_bake, lambda: measure.vertices(sheet)


def walking_crowd():
    sakuga.crowd_add(character=things.box((0, 0, 0)).name, count=4)
    crowd = bpy.context.object
    return sakuga.crowd_bake, lambda: measure.agents(crowd)[:, :3, 3]


@pytest.mark.slow
@pytest.mark.parametrize("make", [swaying_chain, falling_sheet, walking_crowd])
def test_a_simulation_is_the_unstretched_one_at_another_speed(make, scene, speed):
    bake, read = make()
    bake()
    stretched = measure.over(FRAMES, read)
    times = np.array(FRAMES) * speed
    scene.render.frame_map_old = scene.render.frame_map_new = 100
    bake(frame_start=int(times[0]), frame_end=int(np.ceil(times[-1])))
    assert np.abs(stretched - measure.over(times, read)).max() < 1e-4
    assert (np.abs(np.diff(stretched, axis=0)).max((1, 2)) > 1e-5).all()


def test_a_fitted_range_plays_the_whole_clip(scene, speed):
    source, target = figure("Source", "Wave").rig, scenes.select(figure().rig)
    sakuga.retarget(source=source.name, fit_range=True)
    ends = np.array([scene.frame_start, scene.frame_end]) * speed
    assert ends == pytest.approx(source.animation_data.action.frame_range[:], abs=speed)
    frames = (scene.frame_start, scene.frame_end // 2, scene.frame_end)
    gaps = measure.over(frames, lambda: measure.tails(source) - measure.tails(target))
    assert np.abs(gaps).max() < 0.01


def test_a_ragdoll_goes_limp_at_the_pose_that_is_shown(speed):
    rig = scenes.select(figure().rig)
    measure.at(6)
    sakuga.ragdoll_setup()
    assert rig.sakuga.physics.release == 6 * speed
