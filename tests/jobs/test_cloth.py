import bpy
import measure
import numpy as np
import pytest
import scenes
from mathutils import Matrix

sakuga = bpy.ops.sakuga


def sheet(cells=12, **values):
    """A level square of side 1, pinned along its edge at Y = 0.5."""
    bpy.ops.mesh.primitive_grid_add(x_subdivisions=cells, y_subdivisions=cells, size=1)
    obj = scenes.change(bpy.context.object, **values)
    pins = [vertex.index for vertex in obj.data.vertices if vertex.co.y > 0.499]
    obj.vertex_groups.new(name="Held").add(pins, 1, "REPLACE")
    obj.sakuga.world.pre_roll = 0
    return obj, pins


def baked(obj, frames, **arguments):
    scenes.select(obj)
    sakuga.cloth_setup(pin_group="Held")
    sakuga.cloth_bake(**arguments)
    return measure.over(frames, lambda: measure.vertices(obj))


def stretch(obj, shapes):
    ends = np.array([edge.vertices[:] for edge in obj.data.edges]).T
    rest = np.array([obj.matrix_world @ vertex.co for vertex in obj.data.vertices])
    return (
        measure.norm(shapes[:, ends[0]] - shapes[:, ends[1]])
        / measure.norm(rest[ends[0]] - rest[ends[1]])
    ).max()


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


@pytest.mark.parametrize(("scale", "fps"), [(0.01, 24), (100, 24), (1, 60)])
def test_scale_and_frame_rate_do_not_change_the_fall(scene, scale, fps):
    expected = baked(sheet()[0], [13])
    scene.render.fps = fps
    shapes = baked(sheet(scale=(scale,) * 3)[0], [1 + fps // 2], frame_end=fps)
    assert measure.norm(shapes / scale - expected).max() < 0.05
    assert expected[..., 2].min() < -0.3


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


def test_wind_lifts_a_flag():
    obj, _ = sheet()
    obj.sakuga.world.wind = (0, -8, 0)
    assert baked(obj, [72], frame_end=72)[..., 1].min() < -0.2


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


def test_the_mages_cape_swings_from_the_shoulders_without_a_pin_group():
    scenes.play(scenes.load("kaykit_mage.glb"), "Running_A")
    cape = scenes.select(bpy.data.objects["Mage_Cape"])
    rigid = measure.over(range(1, 20), lambda: measure.vertices(cape))
    sakuga.cloth_setup()
    sakuga.cloth_bake()
    moved = measure.norm(measure.over(range(1, 20), lambda: measure.vertices(cape)) - rigid).max(0)
    assert moved[rigid[0, :, 2].argmax()] < 1e-4
    assert 0.1 < moved.max() < 1.2


def test_loose_vertices_and_collapsed_faces_do_no_harm():
    points = [(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0), (0, 1, 0), (3, 3, 3)]
    obj = scenes.mesh("Odd", points, [(0, 1, 2, 3), (2, 3, 4)])
    obj.vertex_groups.new(name="Held").add([0, 1], 1, "REPLACE")
    last = baked(obj, [24])[0]
    assert last[2, 2] < -0.5
    assert np.allclose(last[5], 3, atol=1e-4)


def test_bad_input_is_named():
    obj, _ = sheet()
    with pytest.raises(RuntimeError, match="'Grid' is not cloth yet"):
        sakuga.cloth_bake()
    with pytest.raises(RuntimeError, match="no vertex group named 'Nails'"):
        sakuga.cloth_setup(pin_group="Nails")
    obj.vertex_groups.new(name="Nails")
    with pytest.raises(RuntimeError, match="'Nails' of 'Grid' is empty"):
        sakuga.cloth_setup(pin_group="Nails")
    sakuga.cloth_setup()
    with pytest.raises(RuntimeError, match="All of 'Grid' is pinned"):
        sakuga.cloth_bake()
    sheet(230)
    with pytest.raises(RuntimeError, match="53,361 vertices, over the limit of 50,000"):
        sakuga.cloth_setup()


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
