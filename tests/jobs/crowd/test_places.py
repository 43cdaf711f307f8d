import bpy
import extras
import measure
import numpy as np
import pytest
import scenes
import snapshots
from mathutils import Vector

sakuga = bpy.ops.sakuga


@pytest.fixture(autouse=True)
def dart(scene):
    return extras.dart()


def ground_under(terrain, places):
    rays = (
        terrain.matrix_world.inverted() @ Vector((x, y, 99)) for x, y, _ in places.reshape(-1, 3)
    )
    hits = [terrain.matrix_world @ terrain.ray_cast(ray, (0, 0, -1))[1] for ray in rays]
    return np.array(hits)[:, 2].reshape(places.shape[:-1])


def test_a_new_seed_shows_at_once_and_the_old_one_comes_back():
    crowd, settings = extras.add(count=30)
    first, inventory = measure.agents(crowd), len(bpy.data.meshes)
    sakuga.crowd_scatter(new_seed=True)
    assert not np.allclose(measure.agents(crowd), first, atol=0.1)
    settings.seed = 0
    sakuga.crowd_bake()
    assert np.allclose(measure.agents(crowd), first, atol=1e-5)
    assert len(bpy.data.meshes) == inventory + 1
    settings.count = 5000
    with pytest.raises(RuntimeError, match="box of 'Dart Crowd' holds only"):
        sakuga.crowd_scatter(new_seed=True)
    assert (settings.seed, len(measure.agents(crowd))) == (0, 30)


def test_edited_places_outlast_a_changed_layout_until_scatter(capfd):
    crowd, settings = extras.add(count=5)
    crowd.data.vertices[0].co = (1, 2, 0)
    settings.count = 8
    sakuga.crowd_bake()
    assert "keeps its edited places" in capfd.readouterr().out
    assert np.allclose(measure.agents(crowd)[0, :3, 3], (1, 2, 0))
    sakuga.crowd_scatter()
    assert len(measure.agents(crowd)) == 8


def test_rows_stand_in_ranks_and_keep_them():
    crowd, _ = extras.add(count=20, arrangement="ROWS", size=(5, 4, 0))
    sakuga.crowd_bake(frame_end=100)
    start, end = extras.places(crowd, [1, 100])
    assert [len(np.unique(axis.round(4))) for axis in start.T] == [5, 4, 1]
    assert np.allclose(end - start, (end - start)[0], atol=1e-3)
    assert (end - start)[0, 1] < -1


def test_agents_are_scattered_over_a_mesh_as_thickly_as_it_is_painted():
    hills = scenes.change(extras.hills(), location=(3, 0, 2), scale=(2, 1, 1))
    group = hills.vertex_groups.new(name="People")
    for vertex in hills.data.vertices:
        group.add([vertex.index], (vertex.co.x > 1) * (1 if vertex.co.y > 0 else 0.25), "ADD")
    crowd, settings = extras.add(character="Dart", count=500, surface="Hills", density="People")
    places = measure.agents(crowd)[:, :3, 3]
    assert places[:, 0].min() > 3
    assert (places[:, 1] > 2).sum() / (places[:, 1] < -2).sum() == pytest.approx(4, rel=0.3)
    assert np.allclose(places[:, 2], ground_under(hills, places), atol=1e-3)
    assert (measure.norm(places[:, None] - places) + np.eye(500)).min() >= 2 * settings.radius


@pytest.mark.slow
def test_walkers_follow_terrain_tip_with_it_and_do_not_leave_it():
    hills = scenes.change(extras.hills(8, 9), location=(0, 0, 3), rotation_euler=(0, 0, 0.5))
    crowd, settings = extras.add(character="Dart", count=30, terrain="Hills", size=(30, 30, 0))
    standing = measure.agents(crowd)[:, :3, 3]
    settings.speed = 1.5
    sakuga.crowd_bake(frame_end=240)
    agents = measure.over(range(1, 241, 4), lambda: measure.agents(crowd))
    places = np.vstack([standing[None], agents[..., :3, 3]])
    assert np.allclose(places[..., 2], ground_under(hills, places), atol=0.02)
    assert np.ptp(places[..., 2]) > 1.5
    travel = np.diff(agents[..., :3, 3], axis=0)
    climb = travel[..., 2] / (measure.norm(travel) + 1e-9)
    assert np.corrcoef(climb.ravel(), -agents[1:, :, 2, 1].ravel())[0, 1] > 0.8


@pytest.mark.slow
def test_fliers_stay_above_terrain():
    hills = extras.hills()
    scenes.add("Perch", location=(15, 0, 0))
    arguments = {"mode": "AIR", "location": (-5, 0, 0), "size": (8, 8, 4), "goal": "Perch"}
    crowd, _ = extras.add(character="Dart", count=40, terrain="Hills", **arguments)
    sakuga.crowd_bake(frame_end=240)
    places = extras.places(crowd, range(1, 241, 4))
    assert (places[..., 2] > ground_under(hills, places)).all()
    assert places[-1, :, 0].mean() > 6


def walls(*boxes):
    """Unit cubes with unapplied scale, in a turned parent; each is a centre and a half size."""
    holder, made = scenes.add("Holder", rotation_euler=(0, 0, np.pi), scale=(-1, 1, 1)), []
    for (x, y), half in boxes:
        bpy.ops.mesh.primitive_cube_add()
        made.append(
            scenes.change(bpy.context.object, parent=holder, location=(x, -y, 0), scale=(*half, 1))
        )
    return extras.collection(*made).name


@pytest.mark.slow
def test_a_thousand_get_round_a_u_shaped_wall_with_unapplied_scale():
    boxes = [((0, 0), (5, 0.05)), ((-5, 2), (0.05, 2)), ((5, 2), (0.05, 2))]
    scenes.add("Goal", location=(0, -60, 0))
    arguments = {"location": (0, 14, 0), "size": (24, 30, 0), "obstacles": walls(*boxes)}
    crowd, settings = extras.add(character="Dart", count=1000, goal="Goal", **arguments)
    settings.speed = 1.5
    sakuga.crowd_bake(frame_end=1200)
    cache = next(mesh for mesh in bpy.data.meshes if "Cache" in mesh.name)
    places = np.empty((1200, 1000, 3), np.float32)
    cache.vertices.foreach_get("co", places.ravel())
    places += np.array(crowd.location, np.float32)
    assert np.allclose(places[-1], extras.places(crowd, [1200]), atol=1e-4)
    for centre, half in boxes:
        assert (np.abs(places[..., :2] - centre) > np.add(half, 0.1)).any(-1).all()
    assert places[-1, :, 1].max() < -1


@pytest.mark.parametrize("mode", ["GROUND", "AIR"])
def test_a_goal_inside_an_obstacle_is_named_and_nobody_starts_in_one(mode):
    scenes.add("Goal")
    arguments = {"size": (8, 8, 1), "mode": mode, "obstacles": walls(((0, 0), (2, 2)))}
    crowd, _ = extras.add(character="Dart", count=40, goal="Goal", **arguments)
    assert np.abs(measure.agents(crowd)[:, :2, 3]).max(1).min() > 2
    before = snapshots.take()
    with pytest.raises(
        RuntimeError, match="40 of the agents of 'Dart Crowd' cannot reach its goal"
    ):
        sakuga.crowd_bake()
    assert not snapshots.since(before)


@pytest.mark.slow
def test_agents_go_round_a_bevelled_circle():
    crowd, settings = extras.add(count=6, location=(4, 0, 0), size=(1.5, 3, 0))
    bpy.ops.curve.primitive_bezier_circle_add()
    circle = scenes.change(bpy.context.object, scale=(4, 4, 4))
    circle.data.bevel_depth = 0.1
    scenes.change(settings, leader=circle, lane=0.8, speed=1.5)
    scenes.select(crowd)
    sakuga.crowd_bake(frame_end=480)
    places = extras.places(crowd, range(1, 481, 8))
    assert np.abs(measure.norm(places) - 4).max() < 1.2
    angles = np.unwrap(np.arctan2(places[..., 1], places[..., 0]), axis=0)
    assert np.abs(angles[-1] - angles[0]).min() > 1.8 * np.pi


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "least", "most"), [("hero", 0.6, 1.5), ("threat", 1.2, 9), ("leader", 0.4, 1.5)]
)
def test_agents_heed_an_animated_object(role, least, most):
    crowd, settings = extras.add(count=30, size=(5, 5, 0))
    other = scenes.add("Other")
    scenes.key(other, "location", {1: (-5, 0, 0), 400: (-5 + 7, 0, 0)})
    scenes.change(settings, speed=0.5 * (role == "leader"), use_bounds=False, **{role: other})
    sakuga.crowd_bake(frame_end=400)
    gaps = measure.over(
        range(1, 401, 5), lambda: measure.agents(crowd)[:, :3, 3] - other.location[:]
    )
    assert least < measure.norm(gaps).min() < most


@pytest.mark.slow
@pytest.mark.parametrize("together", [True, False])
@pytest.mark.parametrize(("mode", "size"), [("GROUND", (22, 22, 0)), ("AIR", (9, 9, 9))])
def test_crowds_that_share_an_area_do_not_start_inside_each_other(dart, mode, size, together):
    crowds = []
    for seed in (1, 2):
        scenes.select(dart)
        crowd, settings = extras.add(count=100, mode=mode, size=size, seed=seed)
        settings.radius = 0.3 * seed
        sakuga.crowd_scatter()
        crowds.append(crowd)

    radii = [extras.radii(each) for each in crowds]

    def gaps(first, second, own=radii[0]):
        return measure.norm(first[:, None] - second) / np.add.outer(own, radii[1])

    before = [measure.agents(each)[:, :3, 3] for each in crowds]
    is_stuck = gaps(*before).min(0) < 0.98
    assert is_stuck.sum() > 10
    for chosen in [crowds] if together else [crowds[:1], crowds[1:]]:
        scenes.select(*chosen)
        sakuga.crowd_bake(frame_end=2)
    measure.at(1)
    first, second = (measure.agents(each)[:, :3, 3] for each in crowds)
    assert gaps(first, second).min() > 0.97
    assert np.sort(gaps(second, second, radii[1]))[:, 1].min() > 0.97
    assert first == pytest.approx(before[0], abs=1e-4)
    assert second[~is_stuck] == pytest.approx(before[1][~is_stuck], abs=1e-4)
