import bpy
import measure
import numpy as np
import pytest
import scenes
from mathutils import Matrix, Vector
from sheets import baked, hold, loose, sheet, stretch

sakuga = bpy.ops.sakuga


@pytest.mark.slow
def test_a_sheet_falls_and_hangs_from_its_pins_at_its_own_length():
    obj, pins = sheet()
    shapes = baked(obj, range(1, 121, 7), frame_end=120)
    assert np.allclose(shapes[:, pins, 1:], (0.5, 0), atol=1e-5)
    assert shapes[-1, :, 2].min() == pytest.approx(-1, abs=0.02)
    assert np.abs(shapes[-1, :, 1] - 0.5).max() < 0.05
    assert stretch(obj, shapes) < 1.03


def test_pins_follow_the_animation_and_the_rest_trails():
    obj, pins = sheet()
    scenes.key(obj, "location", {1: (0, 0, 0), 49: (0, 6, 0)})
    last = baked(obj, [49], frame_end=49)[0]
    assert np.allclose(last[pins, 1], 6.5, atol=1e-4)
    assert last[:, 1].min() < 6.2


def test_split_seams_never_open_and_change_nothing():
    whole, _ = sheet()
    split, _ = sheet()
    split.modifiers.new("Split", "EDGE_SPLIT").split_angle = 0
    bpy.ops.object.modifier_apply(modifier="Split")
    assert len(split.data.vertices) == 4 * 144
    pieces, expected = baked(split, [10])[0], baked(whole, [10])[0]
    assert len(np.unique(pieces.round(6), axis=0)) == 13 * 13
    assert measure.norm(pieces[:, None] - expected).min(1).max() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize(("scale", "fps"), [(0.01, 24), (100, 24), (1, 60)])
def test_scale_and_frame_rate_do_not_change_the_fall(scene, scale, fps):
    expected = baked(sheet()[0], [13])
    scene.render.fps = fps
    shapes = baked(sheet(scale=(scale,) * 3)[0], [1 + fps // 2], frame_end=fps)
    assert measure.norm(shapes / scale - expected).max() < 0.05
    assert expected[..., 2].min() < -0.3


@pytest.mark.slow
def test_cloth_drapes_over_a_sphere_and_stops_at_the_floor():
    ball = scenes.select(scenes.add("Ball", location=(0, 0, -0.3)))
    sakuga.collider_shape_add(shape="SPHERE")
    ball.sakuga.colliders[0].radius = (0.25, 0.25)
    obj, _ = sheet(24)
    scenes.change(
        obj.sakuga.world, others=bpy.data.collections.new("Props"), use_floor=True, floor=-0.4
    )
    obj.sakuga.world.others.objects.link(ball)
    shapes = baked(obj, range(1, 49), frame_end=48)
    assert 0.248 < measure.norm(shapes - (0, 0, -0.3)).min() < 0.27
    assert -0.4 <= shapes[..., 2].min() < -0.38


@pytest.mark.slow
def test_wind_lifts_a_flag():
    obj, _ = sheet()
    obj.sakuga.world.wind = (0, -8, 0)
    assert baked(obj, [72], frame_end=72)[..., 1].min() < -0.2


@pytest.mark.slow
def test_waves_run_down_a_flag():
    obj = loose(20, rotation_euler=(np.pi / 2, 0, 0))
    hold(obj, range(0, 21 * 21, 21))
    sakuga.cloth_preset(preset="FLAG")
    scenes.change(obj.sakuga.world, wind=(6, 0, 0), pre_roll=1)
    sideways = baked(obj, range(1, 37))[:, 21 * 10 : 21 * 11, 1]
    slope, speed = np.diff(sideways, axis=1)[1:], np.diff(sideways, axis=0)[:, 1:]
    assert np.median(np.diff(np.sign(slope)).astype(bool).sum(1)) >= 2
    assert np.corrcoef(slope.ravel(), speed.ravel())[0, 1] < -0.4


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["monkey", "uv_sphere", "cone", "torus"])
def test_with_no_force_any_shape_stays_as_it_is_modelled(shape):
    getattr(bpy.ops.mesh, f"primitive_{shape}_add")()
    obj = bpy.context.object
    modelled = measure.vertices(obj)
    scenes.change(obj.sakuga.cloth, gravity=0, hangs=False)
    assert np.allclose(baked(obj, [6]), modelled, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["Pin", "pinned_top", "固定", "Group"])
def test_with_no_arguments_a_level_sheet_finds_its_pins_and_starts_as_modelled(scene, name):
    obj, pins = sheet(6)
    obj.vertex_groups[0].name, obj.sakuga.world.pre_roll, scene.frame_end = name, 1, 12
    sakuga.cloth_setup()
    sakuga.cloth_bake()
    first, last = measure.over([1, 12], lambda: measure.vertices(obj)[:, 2])
    assert np.allclose([*first, *last[pins]], 0, atol=1e-4)
    assert last.min() < -0.3


def test_a_group_that_covers_most_of_the_mesh_is_not_taken_for_pins():
    obj = hold(loose(6), range(40))
    sakuga.cloth_setup()
    assert not obj.sakuga.cloth.pin_group


def test_a_multires_mesh_is_simulated_as_it_is_sculpted():
    obj, _ = sheet(4)
    obj.modifiers.new("Multires", "MULTIRES")
    bpy.ops.object.multires_subdivide(modifier="Multires")
    assert baked(obj, [12])[..., 2].min() < -0.3
    assert [each.type for each in obj.modifiers] == ["MULTIRES", "NODES"]


@pytest.mark.parametrize("kind", ["CLOTH", "SOFT_BODY"])
def test_a_mesh_that_blender_simulates_is_refused_until_that_is_off(kind):
    obj, _ = sheet(4)
    theirs = obj.modifiers.new("Theirs", kind)
    with pytest.raises(RuntimeError, match="'Grid' is simulated by 'Theirs' already"):
        sakuga.cloth_setup()
    theirs.show_viewport = theirs.show_render = False
    assert baked(obj, [12])[..., 2].min() < -0.3


def test_cloth_feels_the_fall_of_a_blender_rigid_body_once_that_is_baked(scene):
    bpy.ops.mesh.primitive_cube_add()
    pole = bpy.context.object
    bpy.ops.rigidbody.object_add()
    obj, _ = sheet(6, parent=pole)
    scenes.change(obj.sakuga.cloth, drag=0, damping=0)
    with pytest.raises(RuntimeError, match="'Grid' has physics that is not baked"):
        sakuga.cloth_setup()
    scene.rigidbody_world.point_cache.frame_end = 12
    bpy.ops.ptcache.bake_all()
    heights = baked(obj, [12])[..., 2]
    assert heights.max() < -0.9
    assert np.ptp(heights) < 0.15


def test_bake_sits_after_the_armature_and_before_subdivision_and_clears_without_a_trace():
    obj, _ = sheet()
    obj.modifiers.new("Armature", "ARMATURE")
    obj.modifiers.new("Subdivision", "SUBSURF")
    before, shape = measure.inventory(), measure.vertices(obj)
    first = baked(obj, [12, 12.5, 13])
    assert [each.type for each in obj.modifiers] == ["ARMATURE", "NODES", "SUBSURF"]
    assert np.allclose(first[1], first[[0, 2]].mean(0), atol=1e-5)
    assert np.array_equal(baked(obj, [12, 12.5, 13]), first)
    sakuga.cloth_clear()
    assert measure.inventory() == before
    assert np.array_equal(measure.vertices(obj), shape)


def test_on_twos_the_cloth_holds():
    shapes = baked(sheet()[0], range(1, 13), step=2)
    assert np.array_equal(shapes[::2], shapes[1::2])
    assert not np.allclose(shapes[0], shapes[2])


def test_loose_vertices_and_collapsed_faces_do_no_harm():
    points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 0), (3, 3, 3)]
    obj = scenes.mesh("Odd", points, [(0, 1, 2, 3), (2, 3, 4)])
    obj.vertex_groups.new(name="Held").add([0, 1], 1, "REPLACE")
    last = baked(obj, [24])[0]
    assert last[2, 2] < -0.5
    assert np.allclose(last[5], 3, atol=1e-4)


@pytest.mark.slow
def test_bad_input_is_named():
    obj, _ = sheet()
    with pytest.raises(RuntimeError, match="'Grid' is not cloth yet"):
        sakuga.cloth_bake()
    with pytest.raises(RuntimeError, match="no vertex group named 'Nails'"):
        sakuga.cloth_setup(pin_group="Nails")
    obj.vertex_groups.new(name="Nails")
    with pytest.raises(RuntimeError, match="'Nails' of 'Grid' is empty"):
        sakuga.cloth_setup(pin_group="Nails")
    with pytest.raises(RuntimeError, match="no material named 'Tweed'"):
        sakuga.cloth_setup(material="Tweed")
    hold(obj, range(13 * 13))
    with pytest.raises(RuntimeError, match="All of 'Grid' is pinned"):
        sakuga.cloth_setup(pin_group="Held")
    loose(230).sakuga.cloth.use_proxy = False
    with pytest.raises(RuntimeError, match="53,361 vertices, over the limit of 50,000"):
        sakuga.cloth_setup()
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=500, y_subdivisions=500)
    with pytest.raises(RuntimeError, match="251,001 vertices, over the limit of 250,000"):
        sakuga.cloth_setup()


@pytest.mark.slow
@pytest.mark.parametrize("stack", [["MIRROR"], ["MIRROR", "ARMATURE"], ["SUBSURF", "ARMATURE"]])
def test_modifiers_that_add_vertices_before_the_armature_are_simulated(stack):
    obj, _ = sheet(6)
    obj.data.transform(Matrix.Translation((0.5, 0, 0)))
    first, *_ = (obj.modifiers.new(kind, kind) for kind in stack)
    if first.type == "SUBSURF":
        with pytest.raises(RuntimeError, match="differs between viewport and render"):
            sakuga.cloth_setup()
        first.render_levels = first.levels
    last = baked(obj, [24])[0]
    assert len(last) > 49
    assert last[:, 2].mean() < -0.3


def test_a_level_sheet_with_no_pins_falls_as_a_stone_does_in_no_air():
    obj = loose(4)
    obj.sakuga.world.pre_roll = 1
    scenes.change(obj.sakuga.cloth, damping=0, drag=0)
    assert np.allclose(baked(obj, [25])[..., 2], -9.81 / 2, rtol=0.01)


def test_an_upright_sheet_hangs_from_its_top_unless_told_not_to():
    obj = loose(rotation_euler=(np.pi / 2, 0, 0))
    assert baked(obj, [12])[..., 2].max() == pytest.approx(0.5, abs=1e-5)
    obj.sakuga.cloth.hangs = False
    assert baked(obj, [12])[..., 2].max() < 0


def test_triangles_drape_as_the_quads_that_they_were_cut_from():
    expected = baked(sheet()[0], [18])
    obj, _ = sheet()
    obj.modifiers.new("Cut", "TRIANGULATE").quad_method = "FIXED_ALTERNATE"
    bpy.ops.object.modifier_apply(modifier="Cut")
    assert measure.norm(baked(obj, [18]) - expected).max() < 0.01


@pytest.mark.slow
@pytest.mark.parametrize("cells", [8, 24])
def test_stretch_is_what_the_top_of_a_hanging_metre_gives(cells):
    obj, _ = sheet(cells, rotation_euler=(np.pi / 2, 0, 0))
    scenes.change(obj.sakuga.cloth, stretch=10, shear=100, bending=0, damping=1)
    # The load falls evenly to nothing at the hem, so the whole gives half as much.
    assert np.ptp(baked(obj, [60])[0, :, 2]) == pytest.approx(1.05, abs=0.012)


@pytest.mark.slow
def test_leather_holds_out_farther_than_cotton_and_cotton_than_silk():
    reaches = []
    for preset in ("SILK", "COTTON", "LEATHER"):
        obj = loose(24)
        hold(obj, [each.index for each in obj.data.vertices if each.co.length < 0.25])
        sakuga.cloth_preset(preset=preset)
        reaches.append(measure.norm(baked(obj, [48])[0, :, :2]).mean())
    assert np.diff(reaches).min() > 0.005


def test_a_painted_distance_limits_each_vertex():
    obj, _ = sheet()
    rest, painted = measure.vertices(obj), obj.vertex_groups.new(name="Loose")
    weights = rest[:, 0] + 0.5
    for index, weight in enumerate(weights):
        painted.add([index], weight, "REPLACE")
    scenes.change(obj.sakuga.cloth, use_max_distance=True, max_distance=10, distance_group="Loose")
    moved = measure.norm(baked(obj, range(1, 25)) - rest).max(0)
    assert (moved <= 0.16 * weights + 1e-4).all()
    assert moved.max() > 0.14


def test_a_teleport_does_not_fling_the_cloth():
    obj, _ = sheet(rotation_euler=(np.pi / 2, 0, 0))
    scenes.key(obj, "location", {1: (0, 0, 0), 6: (0, 30, 0)}, "CONSTANT")
    assert np.abs(baked(obj, range(6, 13))[..., 1] - 30).max() < 0.01


@pytest.mark.slow
def test_a_loop_closes_in_the_wind():
    obj, _ = sheet(8)
    scenes.key(obj, "location", {1: (0, 0, 0), 13: (0, 0.5, 0), 25: (0, 0, 0)}, "SINE")
    scenes.change(obj.sakuga.world, loop=True, wind=(3, 0, 0))
    first, middle, last = baked(obj, [1, 13, 25])
    assert measure.norm(first - last).max() < 1e-3 < measure.norm(first - middle).max()


@pytest.mark.slow
@pytest.mark.parametrize("seed", [*range(12), 62])
def test_energy_never_grows_whatever_the_settings(seed):
    random = np.random.default_rng(seed)
    obj = loose(int(random.integers(3, 12)), rotation_euler=(random.uniform(0, 1), 0, 0))
    for vertex in obj.data.vertices:
        vertex.co += Vector(random.normal(0, 0.01, 3))
    hold(obj, random.choice(len(obj.data.vertices), random.integers(1, 4), replace=False))
    cloth = obj.sakuga.cloth
    for each in cloth.bl_rna.properties:
        if each.type == "FLOAT" or each.identifier == "quality":
            ends = each.hard_min, each.hard_max, random.uniform(each.soft_min, each.soft_max)
            setattr(cloth, each.identifier, type(each.default)(random.choice(ends)))
    cloth.self_collision, cloth.use_max_distance = (random.random(2) < 0.5).tolist()
    cloth.gravity = max(cloth.gravity, 0.5)
    shapes = baked(obj, range(1, 31))
    height = (shapes[1:] + shapes[:-1])[..., 2].mean(1) / 2 - shapes[0, :, 2].mean()
    motion = (measure.norm(np.diff(shapes, axis=0) * 24) ** 2).mean(1) / 2
    assert (motion + 9.81 * cloth.gravity * height).max() < 1e-3
