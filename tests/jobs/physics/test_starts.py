"""Moving a baked prop by hand, and keying settings on a bake."""

import bpy
import measure
import numpy as np
import pytest
import scenes
import things
from mathutils import Matrix
from performers import figure
from things import bake, box, matrices, prop

sakuga = bpy.ops.sakuga
MOVES = {
    "location": {"location": (1, 0, 3)},
    "rotation": {"rotation_euler": (0.3, 0, 1)},
    "quaternion": {"rotation_quaternion": (0.6, 0, 0.8, 0)},
    "scale": {"scale": (2, 1, 3)},
}


def is_up_to_date(capfd):
    """Also brings it up to date."""
    things.printed(capfd)
    sakuga.update_all()
    return "All is up to date" in things.printed(capfd)


def spinning(**transform):
    return prop(box((0, 0, 2), **transform), release=3, spin=(0, 0, 40))


@pytest.mark.slow
@pytest.mark.parametrize("frame", [1, 3])
@pytest.mark.parametrize("move", MOVES)
def test_a_move_up_to_the_release_sets_the_start(move, frame, capfd):
    cube = spinning(rotation_mode="QUATERNION" if move == "quaternion" else "XYZ")
    bake(12)
    measure.at(frame)
    start = np.array(scenes.change(cube, **MOVES[move]).matrix_world)
    assert matrices(cube)[:3, 0] == pytest.approx(np.array([start] * 3), abs=1e-5)
    assert not is_up_to_date(capfd)
    assert is_up_to_date(capfd)
    path = matrices(cube)[:, 0]
    assert path[0] == pytest.approx(start, abs=1e-5)
    assert path[-1, :3, 3] == pytest.approx(start[:3, 3] - (0, 0, 4.9 * (9 / 24) ** 2), abs=0.03)
    sakuga.physics_clear()
    assert np.array(cube.matrix_world) == pytest.approx(start, abs=1e-5)
    assert not bpy.data.actions


@pytest.mark.slow
@pytest.mark.parametrize("then", ["physics_bake", "update_all", "physics_clear", "physics_remove"])
@pytest.mark.parametrize("frame", [4, 12])
def test_a_nudge_after_the_release_leaves_the_start(frame, then):
    cube = spinning()
    bake(12)
    measure.at(frame)
    scenes.change(cube, **MOVES["location"], **MOVES["rotation"])
    getattr(sakuga, then)()
    measure.at(1)
    assert np.array(cube.matrix_world) == pytest.approx(np.array(Matrix.Translation((0, 0, 2))))


def test_a_start_that_is_keyed_into_a_bake_is_no_throw():
    cube = prop(box((0, 0, 3)), release=1, velocity=(0, 1, 0))
    bake(12)
    time = 11 / 24
    for x in (1, 2):
        measure.at(1)
        cube.location.x = x
        for path in ("location", "rotation_euler", "scale"):
            cube.keyframe_insert(path)
        bake(12)
        assert matrices(cube)[-1, 0, :3, 3] == pytest.approx((x, time, 3 - 4.9 * time**2), abs=0.03)


def test_a_cancelled_move_outdates_nothing(capfd):
    cube = spinning(rotation_euler=(0.1, 0.2, 0.3))
    bake(12)
    before = {name: getattr(cube, name)[:] for name in ("location", "rotation_euler")}
    scenes.change(cube, **MOVES["location"], **MOVES["rotation"])
    scenes.change(cube, **before)
    assert is_up_to_date(capfd)


def test_a_moved_start_is_saved(tmp_path):
    cube = spinning()
    bake(12)
    scenes.change(cube, location=(1, 0, 3))
    measure.at(12)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "moved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "moved.blend"))
    sakuga.physics_clear()
    assert bpy.data.objects["Cube"].location[:] == (1, 0, 3)


def test_a_move_changes_no_action_that_is_shared_or_renamed(scene):
    cube = spinning()
    bake(12)
    scene.collection.objects.link(twin := cube.copy())
    scenes.change(twin, location=(2, 0, 2))
    renamed = scenes.change(cube.animation_data.action, name="First Try")
    before = measure.keys(renamed)
    scenes.change(cube, location=(-2, 0, 2))
    sakuga.physics_bake()
    assert matrices(cube, twin)[0, :, 0, 3] == pytest.approx((-2, 2))
    assert measure.keys(bpy.data.actions["First Try"]) == before


def test_baking_again_gives_the_same_angles_from_any_frame():
    cube = spinning()
    bake(12)
    first = measure.keys(cube.animation_data.action)
    measure.at(12)
    sakuga.physics_bake()
    assert measure.keys(cube.animation_data.action) == first


@pytest.mark.slow
def test_a_moved_ragdoll_falls_from_its_new_place(capfd):
    rig = scenes.select(figure().rig)
    sakuga.ragdoll_setup(release=2)
    bake(6)
    scenes.change(rig, location=(2, 0, 1), rotation_euler=(0, 0, 1))
    start = measure.tails(rig)
    measure.at(6)
    assert not is_up_to_date(capfd)
    assert measure.head(rig, "foot.L")[2] < 1
    sakuga.physics_clear()
    assert measure.tails(rig) == pytest.approx(start, abs=1e-4)


@pytest.mark.parametrize("clip", ["", "Walk"])
def test_limp_keys_made_on_a_bake_outlast_clear(scene, clip):
    rig = figure(clip=clip).rig
    scene.collection.objects.link(other := rig.copy())
    scenes.select(rig)
    sakuga.ragdoll_setup(release=1)
    bake(5)
    scenes.key(rig.sakuga.physics, "blend", {2: 1, 4: 0})
    sakuga.physics_clear()
    limp = measure.over([2, 3, 4], lambda: (rig.sakuga.physics.blend, other.sakuga.physics.blend))
    assert limp.T.tolist() == [[1, 0.5, 0], [1, 1, 1]]
    assert measure.tails(rig) == pytest.approx(measure.tails(other), abs=1e-5)
