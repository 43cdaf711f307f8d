"""Cloth against meshes, and against itself."""

import bpy
import measure
import numpy as np
import pytest
import scenes
from mathutils import Matrix
from sheets import baked, ball, deepest, hold, loose, stretch, tree

sakuga = bpy.ops.sakuga


def box(**values):
    bpy.ops.mesh.primitive_cube_add(size=1)
    obj = scenes.change(bpy.context.object, **values)
    sakuga.collider_add()
    return obj


@pytest.mark.slow
def test_a_fine_sheet_pinned_at_two_corners_falls_over_a_sphere():
    ball(location=(0, 0, -0.45))
    obj = hold(loose(63), [64 * 63, 64 * 64 - 1])
    shapes = baked(obj, range(1, 31))
    assert stretch(obj, shapes) <= 1.1
    assert 0.248 <= measure.norm(shapes - (0, 0, -0.45)).min() < 0.26
    assert shapes[-1, :, 2].min() < -0.7


@pytest.mark.slow
@pytest.mark.parametrize("quirk", ["plain", "mirrored", "inside out", "hidden", "unwelded"])
def test_a_tablecloth_rests_on_a_box_however_that_is_made(quirk):
    table = box(location=(0, 0, -1), scale=(0.6, 0.6, 1))
    solid = tree(table)
    if quirk == "mirrored":
        table.scale.x *= -1
    elif quirk == "inside out":
        table.data.flip_normals()
    elif quirk == "unwelded":
        table.modifiers.new("Split", "EDGE_SPLIT")
    table.hide_viewport = table.hide_render = quirk == "hidden"
    shapes = baked(loose(20), range(1, 37, 2))
    assert max(deepest(shape, solid) for shape in shapes) < 0.002
    assert shapes[-1, :, 2].max() == pytest.approx(-0.49, abs=0.02)
    assert shapes[-1, :, 2].min() < -0.65


@pytest.mark.slow
@pytest.mark.parametrize(("cells", "side"), [(12, 0.55), (20, 0.55), (32, 0.52)])
def test_a_tablecloth_neither_leaps_nor_lets_the_rim_through(cells, side):
    solid = tree(box(location=(0, 0, -1), scale=(side, side, 1)))
    obj = loose(cells)
    shapes = baked(obj, range(13, 31))
    assert shapes[..., 2].max() < -0.45
    assert stretch(obj, shapes) < 1.1
    ends = shapes[-1, [edge.vertices[:] for edge in obj.data.edges]]
    assert deepest(ends.mean(1), solid) < 0


@pytest.mark.slow
@pytest.mark.parametrize("turn", [0, np.pi])
def test_a_fast_fall_stops_on_either_side_of_a_thin_plane(turn):
    bpy.ops.mesh.primitive_plane_add(size=4, location=(0, 0, -3), rotation=(turn, 0, 0))
    sakuga.collider_add()
    obj = loose(6)
    scenes.change(obj.sakuga.cloth, drag=0, damping=0)
    heights = baked(obj, range(1, 31))[..., 2]
    assert heights.min() > -3
    assert heights[-1].max() < -2.98


@pytest.mark.slow
def test_cloth_that_slides_into_a_groove_stays_off_both_sides():
    profile = [(-2, 1.5), (0, -0.5), (2, 1.5)]
    points = [(x, y, z) for y in (-2, 2) for x, z in profile]
    scenes.select(scenes.mesh("Groove", points, [(0, 1, 4, 3), (1, 2, 5, 4)]))
    sakuga.collider_add()
    obj = loose(12, location=(0.55, 0, 0.1), rotation_euler=(0, -np.pi / 4, 0))
    obj.sakuga.cloth.hangs = False
    x, _, z = baked(obj, range(1, 37)).T
    gaps = (z + 0.5 - np.abs(x)) / np.sqrt(2)
    assert z.min() < -0.45
    assert gaps.min() > 0.005


@pytest.mark.slow
def test_cloth_in_a_room_lands_on_its_floor():
    box(scale=(1.1, 1.1, 0.6))
    assert np.allclose(baked(loose(6), [24])[..., 2], -0.29, atol=0.01)


def test_cloth_that_starts_a_little_inside_a_solid_comes_out_calmly():
    solid = tree(ball(location=(0, 0, -0.22)))
    shapes = baked(loose(20), range(1, 7))
    assert deepest(shapes[0], solid) < 0
    assert shapes[..., 2].max() < 0.06


@pytest.mark.slow
@pytest.mark.parametrize("way", ["object", "shape key"])
def test_a_mesh_that_moves_or_deforms_lifts_the_cloth(way):
    lift = box(location=(0, 0, -0.55), scale=(0.7, 0.7, 1))
    if way == "object":
        scenes.key(lift, "location", {4: (0, 0, -0.55), 12: (0, 0, 0.05)})
    else:
        _, key = lift.shape_key_add(), lift.shape_key_add()
        for point in key.data:
            point.co.z += 0.6 * (point.co.z > 0)
        scenes.key(key, "value", {4: 0, 12: 1})
    obj = loose(16)
    assert baked(obj, [12])[0, 17 * 8 + 8, 2] == pytest.approx(0.56, abs=0.01)
    assert measure.over(range(1, 13), lambda: deepest(measure.vertices(obj), tree(lift))).max() < 0


@pytest.mark.slow
@pytest.mark.parametrize(("friction", "slides"), [(0.15, True), (0.6, False)])
def test_cloth_slides_down_a_slope_only_if_that_is_steeper_than_its_friction(friction, slides):
    angle = np.arctan(0.4)
    box(rotation_euler=(angle, 0, 0), scale=(9, 9, 1)).data.transform(
        Matrix.Translation((0, 0, -0.508))
    )
    obj = loose(4, rotation_euler=(angle, 0, 0))
    scenes.change(obj.sakuga.cloth, friction=friction, drag=0, damping=0, hangs=False)
    first, last = baked(obj, [1, 25])
    expected = 9.81 * (np.sin(angle) - friction * np.cos(angle)) / 2 * slides
    assert measure.norm(last - first).mean() == pytest.approx(expected, rel=0.05, abs=0.005)


@pytest.mark.slow
def test_a_character_among_the_others_pushes_through_a_curtain(mannequin):
    sakuga.colliders_fit()
    scenes.key(mannequin, "location", {1: (0, 0.4, 0), 16: (0, -0.35, 0)})
    curtain = loose(16, rotation_euler=(np.pi / 2, 0, 0), location=(0, 0, 1.4))
    curtain.sakuga.world.others = bpy.data.collections.new("Cast")
    curtain.sakuga.world.others.objects.link(mannequin)
    last = baked(curtain, [16])[0]
    assert last[:, 1].min() < -0.4
    assert not tree(curtain, last).overlap(tree(bpy.data.objects["Mannequin Body"]))


@pytest.mark.slow
def test_hair_meets_a_mesh_and_the_mark_can_be_taken_off():
    rig = scenes.rig(scenes.chain("hair", [(x / 5, 0, 0) for x in range(6)]))
    sakuga.sway_group_add(bone="hair1")
    rig.sakuga.sway.groups[0].stiffness = (0, 0)
    rig.sakuga.world.use_ground = False
    table = box(location=(0.6, 0, -0.6), scale=(3, 3, 1))
    scenes.key(rig, "rotation_euler", {1: (0, 0, 0), 20: (0, 1, 0)})
    lowest = []
    for remove in (False, True):
        scenes.select(table)
        sakuga.collider_add(remove=remove)
        scenes.select(rig).location.z = 0.1
        sakuga.sway_bake(frame_end=30)
        lowest.append(measure.over([30], lambda: measure.tails(rig))[0, 1:, 2].min())
    assert lowest[0] > -0.11 > -0.5 > lowest[1]


@pytest.mark.slow
@pytest.mark.parametrize("collides", [True, False])
def test_a_folded_sheet_lies_on_itself(collides):
    obj = loose(24)
    for vertex in obj.data.vertices:
        # A U on its side, whose bend has a radius of a tenth.
        along = np.clip(vertex.co.x / 0.1, -np.pi / 2, np.pi / 2)
        vertex.co.x = 0.1 * np.cos(along) - abs(vertex.co.x - 0.1 * along)
        vertex.co.z = 0.1 * np.sin(along)
    rest = measure.vertices(scenes.select(obj))
    upper = (rest[:, 2] > 0.099) & (rest[:, 0] < -0.1)
    scenes.change(obj.sakuga.cloth, hangs=False, self_collision=collides, bending=0.05)
    scenes.change(obj.sakuga.world, use_floor=True, floor=-0.11)
    shapes = baked(obj, range(1, 31))
    assert shapes[-1, upper, 2].max() < 0
    assert (shapes[:, upper, 2].min() > -0.09) == collides


@pytest.mark.slow
def test_a_sheet_dropped_on_its_edge_piles_up_without_crossing_itself():
    obj = loose(24, rotation_euler=(1.45, 0.1, 0))
    scenes.change(obj.sakuga.cloth, hangs=False, self_collision=True, bending=0.05, friction=0.8)
    scenes.change(obj.sakuga.world, use_floor=True, floor=-0.6)
    shapes, faces = baked(obj, range(1, 37)), [set(each.vertices) for each in obj.data.polygons]
    for shape in shapes:
        surface = tree(obj, shape)
        assert not [
            pair for pair in surface.overlap(surface) if not faces[pair[0]] & faces[pair[1]]
        ]
    assert shapes[-1, :, 2].max() < -0.3


def test_a_bad_collider_is_named():
    scenes.mesh("Wire", [(0, 0, 0), (1, 0, 0)], [])
    with pytest.raises(RuntimeError, match="'Wire' has no faces"):
        sakuga.collider_add()
    ball().modifiers.new("Build", "BUILD").frame_start = -50
    with pytest.raises(RuntimeError, match="'Sphere' changes its number of vertices"):
        baked(loose(), [20])
