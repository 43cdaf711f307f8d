"""Props, against the closed forms and as users build them."""

from math import cos, sin

import bpy
import measure
import numpy as np
import pytest
import scenes
import snapshots
import things
from things import bake, ball, box, collider, matrices, path, prop

sakuga = bpy.ops.sakuga
G = 9.81


def lowest(obj):
    return measure.vertices(obj)[:, 2].min()


def spins(turns, fps=24):
    """In the body's own axes, from one frame to the next."""
    steps = turns[:-1].swapaxes(1, 2) @ turns[1:]
    sines = np.stack([steps[:, j, k] - steps[:, k, j] for j, k in ((2, 1), (0, 2), (1, 0))], 1) / 2
    return sines * (np.arcsin(measure.norm(sines)) / measure.norm(sines))[:, None] * fps


@pytest.mark.parametrize("fps", [24, 60])
def test_free_fall_is_half_g_t_squared_on_every_frame(scene, fps):
    scene.render.fps = fps
    cube = prop(box((0, 0, 6)))
    bake(fps + 1)
    assert 6 - path(cube)[1:, 2] == pytest.approx(G / 2 * (np.arange(1, fps + 1) / fps) ** 2, 1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("bounce", [0, 0.3, 0.6, 0.9])
@pytest.mark.parametrize("shape", [ball, box])
def test_a_bounce_reaches_the_square_of_its_restitution(scene, shape, bounce):
    scene.render.fps = 60
    obj = prop(shape((0, 0, 1.1)), bounce=bounce)
    bake(60)
    assert path(obj)[28:, 2].max() - 0.1 == pytest.approx(bounce**2, 0.03, 1e-3)


def test_a_tumbling_brick_keeps_its_spin_and_its_axis_for_five_seconds(scene):
    scene.use_gravity = False
    brick = prop(box((0, 0, 5), scale=(1, 2, 3)), spin=(3, 8, 5))
    bake(121)
    turns = matrices(brick)[:, 0, :3, :3] / (1, 2, 3)
    momenta = np.einsum("fij,fj->fi", (turns[:-1] + turns[1:]) / 2, spins(turns) * (13, 10, 5))
    assert measure.norm(momenta[0]) == pytest.approx(measure.norm(np.array([39, 80, 25])), 0.02)
    assert measure.norm(momenta[-1]) == pytest.approx(measure.norm(momenta[0]), 0.01)
    assert measure.degrees(momenta[0], momenta[-1]) < 3


@pytest.mark.slow
@pytest.mark.parametrize(("seed", "size"), [(0, 0.016), (1, 0.2), (2, 2)])
def test_a_thrown_die_comes_to_rest_flat_on_a_face(seed, size):
    random = np.random.default_rng(seed)
    die = box((0, 0, 0.5 + size), size, rotation_euler=random.uniform(0, 3, 3))
    prop(die, velocity=(1.5, 0.3, 0), spin=random.uniform(-12, 12, 3))
    bake(110)
    motion = matrices(die)[:, 0]
    assert np.abs(motion[-1, 2, :3]).max() > cos(np.radians(0.1))
    assert motion[-1, 2, 3] == pytest.approx(size / 2, 2e-3)
    assert (motion[-10:] == motion[-1]).all()
    assert things.every_frame(lambda: lowest(die)).min() > -0.02 * size


@pytest.mark.slow
@pytest.mark.parametrize("angle", [0.45, 0.8])
def test_a_box_on_a_slope_stays_or_slides_as_its_friction_says(angle):
    normal = np.array([sin(angle), 0, cos(angle)])
    collider(box((0, 0, 9) - normal / 2, 1, scale=(20, 2, 1), rotation_euler=(0, angle, 0)))
    crate = prop(box((0, 0, 9) + normal / 20, scale=(1, 1, 0.5), rotation_euler=(0, angle, 0)))
    bake(25)
    slid = measure.norm(path(crate)[-1] - path(crate)[0])
    assert slid == pytest.approx(max(G / 2 * (sin(angle) - 0.6 * cos(angle)), 0), 0.05, 5e-4)


def test_a_dropped_stack_stands_still_with_the_heaviest_on_top():
    stack = [
        prop(box((0.01 * n, 0, 0.1 + 0.22 * n), rotation_euler=(0, 0, n // 2)), mass=2.5**n)
        for n in range(6)
    ]
    bake(48)
    motion = matrices(*stack)
    wanted = [(0.01 * n, 0, 0.1 + 0.2 * n) for n in range(6)]
    assert motion[-1, :, :3, 3] == pytest.approx(np.array(wanted), abs=4e-3)
    assert (motion[-8:] == motion[-1]).all()


def test_crossed_planks_meet_edge_to_edge():
    roof = {"scale": (8, 1, 1), "rotation_euler": (np.pi / 4, 0, 0)}
    prop(box((0, 0, 1), **roof), release=100)
    upper = prop(box((0, 0, 1.5), scale=(1, 8, 1), rotation_euler=(0, np.pi / 4, 0)), bounce=0.5)
    bake(12)
    assert path(upper)[:, 2].min() == pytest.approx(1 + 0.2 * 2**0.5, abs=0.02)


def test_a_ball_wakes_a_resting_box_and_momentum_is_kept():
    crate = prop(box((1, 0, 0.1)), mass=3, friction=0, bounce=0)
    shot = prop(ball((0, 0, 0.1)), mass=1, friction=0, bounce=0, release=24, velocity=(8, 0, 0))
    bake(36)
    speeds = np.diff(matrices(crate, shot)[:, :, 0, 3], axis=0) * 24
    assert not speeds[:23].any()
    assert speeds[-1] == pytest.approx([2, 2], 0.02)


@pytest.mark.slow
def test_props_rest_on_a_table_on_two_rails_and_on_a_sheet_that_they_hit_fast():
    collider(box((0, 0, 0.5), 1))
    for x in (3, 3.3):
        collider(box((x, 0, 0.985), 1, scale=(0.03, 2, 0.03)))
    bpy.ops.mesh.primitive_grid_add(location=(6, 0, 1))
    collider(bpy.context.object)
    plank, crate = box((0.42, 0, 1.3), scale=(4, 1, 0.2)), box((3.13, 0, 1.5), 0.6)
    landed = [prop(plank), prop(crate), prop(ball((6, 0, 3)), velocity=(0, 0, -40), bounce=0)]
    bake(24)
    measure.at(24)
    assert [lowest(obj) for obj in landed] == pytest.approx([1, 1, 1], abs=3e-3)


@pytest.mark.slow
def test_a_moving_platform_carries_a_resting_box_away():
    platform = collider(box((0, 0, 0.5), 1))
    scenes.key(platform, "location", {24: (0, 0, 0.5), 48: (1, 0, 1)}, "BEZIER")
    crate = prop(box((0, 0, 1.1)))
    bake(52)
    assert path(crate)[-1] == pytest.approx([1, 0, 1.6], abs=0.03)


@pytest.mark.slow
def test_a_character_kicks_a_ball_and_a_shape_collider_stops_another(mannequin):
    sakuga.colliders_fit()
    scenes.key(mannequin, "location", {1: (0, 0, 0), 24: (0, -2, 0)})
    scenes.select(scenes.add("Shelf", location=(4, 0, 1)))
    sakuga.collider_shape_add(shape="SPHERE")
    kicked, caught = prop(ball((0, -1, 0.3), 0.3)), prop(box((4, 0, 2)), bounce=0)
    bake(24)
    assert measure.norm(path(kicked)[-1] - (0, -1, 0.3)) > 0.5
    assert path(caught)[-1, 2] == pytest.approx(1.6, abs=0.01)


def test_wind_blows_a_light_prop_farther_than_a_heavy_one_and_a_field_does_too(scene):
    light, heavy = prop(ball((0, 0, 9)), mass=0.05), prop(ball((0, 2, 9)), mass=50)
    bpy.ops.object.effector_add(type="WIND", rotation=(-np.pi / 2, 0, 0))
    bpy.context.object.field.strength = 5
    scenes.key(scene.sakuga.physics, "wind", {1: (0, 0, 0), 4: (5, 0, 0)})
    bake(24, gusts=0)
    assert path(light)[-1, :2].min() > 1
    assert 0 < path(heavy)[-1, 0] < 0.02


def test_a_prop_let_go_from_its_animation_keeps_its_speed_and_spin(scene):
    thrown = box((0, 0, 2))
    scenes.key(thrown, "location", {1: (0, 0, 2), 7: (0.5, 0, 2.75)})
    scenes.key(thrown, "rotation_euler", {1: (0, 0, 0), 7: (0, 0, 1)})
    before = matrices(thrown)
    measure.at(7)
    prop(thrown)
    bake(19)
    assert matrices(thrown)[:7] == pytest.approx(before[:7], abs=1e-6)
    assert path(thrown)[-1] == pytest.approx([1.5, 0, 2.75 + 1.5 - G / 8], abs=1e-3)
    assert thrown.rotation_euler.z == pytest.approx(3, 0.01)


def _off_centre(obj):
    for vertex in obj.data.vertices:
        vertex.co.x += 3


def _under(**transform):
    return lambda obj: scenes.change(obj, parent=scenes.add("Parent", **transform))


ODD = {
    "scaled": lambda obj: scenes.change(obj, scale=(3, 0.5, 1)),
    "mirrored": lambda obj: scenes.change(obj, scale=(-1, 1, 1)),
    "off centre": _off_centre,
    "parented": _under(location=(1, 2, 0), rotation_euler=(0.2, 0, 1), scale=(-2, 2, 2)),
    "deltas": lambda obj: scenes.change(
        obj, delta_location=(1, 0, 0), delta_rotation_euler=(1, 2, 0)
    ),
    "axis and angle": lambda obj: scenes.change(obj, rotation_mode="AXIS_ANGLE"),
    "flat": lambda obj: setattr(obj, "data", scenes.mesh("Card", np.eye(3) / 4, [(0, 1, 2)]).data),
    "dense": lambda obj: scenes.change(obj.modifiers.new("", "SUBSURF"), levels=6, render_levels=6),
}


@pytest.mark.slow
@pytest.mark.parametrize("kind", ODD)
def test_an_odd_object_starts_where_it_is_and_lands_on_the_floor_in_its_own_shape(kind):
    obj = box((0, 0, 0.8), rotation_euler=(0.4, 0, 0.2))
    ODD[kind](obj)
    bpy.context.view_layer.update()
    start = measure.vertices(obj)
    prop(obj)
    bake(40)
    assert measure.vertices(obj) == pytest.approx(start, abs=1e-5)
    measure.at(40)
    end = measure.vertices(obj)
    assert end[:, 2].min() == pytest.approx(0, abs=5e-3)
    assert measure.norm(end - end[0]) == pytest.approx(measure.norm(start - start[0]), abs=1e-5)


def test_a_prop_parented_to_another_falls_on_its_own_and_a_second_bake_is_the_same():
    parent = prop(box((0, 0, 1)), velocity=(2, 0, 0), spin=(0, 5, 0))
    child = prop(scenes.change(box((0, 1, 3)), parent=parent))
    for _ in range(2):
        bake(13)
        assert path(child)[-1] == pytest.approx([0, 1, 4 - G / 8], abs=1e-4)


def test_a_cube_half_in_the_floor_rises_without_a_jump_and_one_under_it_is_named(capfd):
    sunk, _ = prop(box((0, 0, 0), 2)), prop(box((5, 0, -3), name="Deep"))
    bake(24)
    assert path(sunk)[-1, 2] == pytest.approx(1, abs=2e-3)
    assert path(sunk)[:, 2].max() < 1.01
    assert "'Deep' starts under the floor" in things.printed(capfd)


def test_baking_again_replaces_the_result_and_clear_restores_everything():
    keyed, still = box((0, 0, 2)), box((1, 0, 2))
    scenes.key(keyed, "location", {1: (0, 0, 2), 5: (0, 1, 2)})
    own = keyed.animation_data.action
    scenes.select(keyed, still)
    sakuga.rigid_setup(release=3)
    before = measure.inventory(), measure.keys(own), matrices(keyed, still).tolist()
    bake(24)
    baked = measure.inventory(), matrices(keyed, still).tolist()
    sakuga.physics_bake()
    assert (measure.inventory(), matrices(keyed, still).tolist()) == baked
    sakuga.physics_clear()
    assert keyed.animation_data.action == own
    assert (measure.inventory(), measure.keys(own), matrices(keyed, still).tolist()) == before

    sakuga.physics_bake()
    scenes.select(still)
    sakuga.physics_remove()
    sakuga.physics_bake()
    assert (path(still) == (1, 0, 2)).all()


def test_a_baked_prop_that_is_moved_or_duplicated_starts_from_its_new_place():
    cube = prop(box((0, 0, 2)))
    bake(12)
    bpy.ops.object.duplicate()
    twin = scenes.change(bpy.context.object, location=(2, 0, 3), rotation_euler=(0, 0, 1))
    sakuga.physics_bake()
    bpy.context.scene.frame_current = 4
    sakuga.physics_bake()
    measure.at(7.5)
    cube.hide_viewport = True
    measure.at(10)
    sakuga.physics_bake()
    cube.hide_viewport = False
    assert matrices(cube, twin)[0, :, :3, 3] == pytest.approx(np.array([(0, 0, 2), (2, 0, 3)]))
    assert twin.rotation_euler.z == pytest.approx(1)
    assert twin.location.z < 2


def _plane(**transform):
    bpy.ops.mesh.primitive_plane_add(size=6)
    return scenes.change(bpy.context.object, **transform)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("make", "height", "collides"),
    [
        (_plane, 0, False),
        (lambda: _plane(location=(0, 0, -1)), -1, False),
        (lambda: _plane(location=(0, 0, -1), rotation_euler=(np.pi, 0, 0)), -1, False),
        (lambda: _plane(location=(0, 0, 1)), 1, True),
        (lambda: _plane(location=(0, 0, -0.5), rotation_euler=(0.02, 0, 0)), -0.5, True),
        (lambda: box((0, 0, -2), 2, scale=(-3, 3, 1)), -1, False),
        (lambda: box((0, 0, 0.5), 1), 1, True),
    ],
)
def test_a_prop_lands_on_the_mesh_below_it_at_any_height(make, height, collides):
    below, cube = make(), prop(box((0, 0, 1.5)), bounce=0)
    bake(30)
    assert path(cube)[-1, 2] == pytest.approx(height + 0.1, abs=3e-3)
    assert below.sakuga.is_collider == collides


def test_set_up_leaves_a_floor_that_was_set_and_what_it_is_not_to_land_on(scene):
    table, other = box((0, 0, 0.5), 1), box((3, 0, 1))
    _plane(location=(3, 0, -1))
    scene.sakuga.physics.floor = 0
    cubes = prop(box((0, 0, 1.5)), land=False), prop(box((3, 0, 1.5)))
    bake(30)
    assert matrices(*cubes)[-1, :, 2, 3] == pytest.approx([0.1, 0.1], abs=3e-3)
    assert not (table.sakuga.is_collider or other.sakuga.is_collider)


def test_a_character_s_skin_is_passed_over_and_named_if_it_is_alone(mannequin):
    body, cube = bpy.data.objects["Mannequin Body"], box((1, 0, 1))
    scenes.select(body, cube, mannequin)
    sakuga.rigid_setup()
    assert [obj.sakuga.physics.kind for obj in (body, cube)] == ["NONE", "PROP"]
    with pytest.raises(RuntimeError, match="'Mannequin Body' is deformed by 'Mannequin'"):
        prop(body)


def test_keys_on_visibility_do_not_delay_a_release_and_one_past_the_end_is_named(capfd):
    cube = box((0, 0, 2))
    scenes.key(cube, "hide_render", {1: False, 40: True})
    measure.at(20)
    prop(cube)
    prop(box((1, 0, 2), name="Late"), release=30)
    bake(13)
    assert path(cube)[-1, 2] == pytest.approx(2 - G / 8, abs=1e-3)
    assert "'Late' is released after the last frame" in things.printed(capfd)


def test_a_range_on_twos_holds_and_leaves_the_prop_where_it_ends():
    cube = prop(box((0, 0, 9)))
    sakuga.physics_bake(frame_start=5, frame_end=11, step=2)
    seconds = np.clip((np.arange(24) - 4) // 2 * 2, 0, 6) / 24
    assert path(cube)[:, 2] == pytest.approx(9 - G / 2 * seconds**2, abs=1e-4)


def _held(obj):
    obj.constraints.new("COPY_LOCATION").target = scenes.add("Hand")


def _too_many(obj):
    for _ in range(600):
        bpy.context.scene.collection.objects.link(obj.copy())


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda obj: obj.data.clear_geometry(), "'Cube' has no size"),
        (lambda obj: setattr(obj, "scale", (1, 0, 1)), "'Cube' has a scale of zero"),
        (lambda _: bpy.ops.rigidbody.object_add(), "one of Blender's rigid bodies"),
        (lambda _: sakuga.physics_remove(), "nothing to simulate"),
        (_held, "held by the constraint 'Copy Location'"),
        (_too_many, "601 bodies, over the limit"),
    ],
)
def test_what_cannot_be_simulated_is_named_and_nothing_changes(spoil, message):
    spoil(prop(box((0, 0, 1))))
    before = snapshots.take()
    with pytest.raises(RuntimeError, match=message):
        sakuga.physics_bake()
    assert not snapshots.since(before)
