"""Ropes, measured on the mesh that Blender shows."""

import bpy
import measure
import numpy as np
import pytest
import scenes
import things
from things import bake, ball, box, collider, line, path, reach, rope

sakuga = bpy.ops.sakuga


def lines(obj):
    return things.every_frame(lambda: line(obj))


@pytest.mark.slow
def test_a_pendulum_has_the_period_of_the_closed_form_and_keeps_swinging():
    bob = ball((np.sin(0.15), 0, 3 - np.cos(0.15)), 0.03)
    rope((0, 0, 3), bob)
    bake(66, pre_roll=0)
    x = path(bob)[:, 0]
    before = np.flatnonzero(x[:-1] * x[1:] < 0)
    crossings = (before + x[before] / (x[before] - x[before + 1])) / 24
    assert crossings[2] - crossings[0] == pytest.approx(2 * np.pi / 9.81**0.5, 0.01)
    assert x[30:].max() > 0.98 * x[0]


def test_a_tonne_dropped_on_a_slack_rope_pulls_it_taut_and_does_not_stretch_it():
    weight = things.prop(ball((0.6, 0, 3)), mass=1000)
    cord = rope((0, 0, 3), weight, length=1.5)
    bake(24, pre_roll=0.2)
    shown = lines(cord)
    spans = measure.norm(shown[:, -1] - shown[:, 0])
    assert spans[0] == pytest.approx(0.5, 0.01)
    assert spans.max() == pytest.approx(1.5, 0.005)
    assert reach(shown) == pytest.approx(1.5, 0.02)
    assert measure.norm(shown[:, -1] - path(weight)) == pytest.approx(0.1, 0.01)


@pytest.mark.slow
def test_a_ball_that_is_jerked_stops_tumbling_and_keeps_swinging():
    bob = ball((0.6, 0, 2))
    cord = rope((0, 0, 2), bob, length=1.2)
    bake(72, pre_roll=0.3)
    shown, centre = lines(cord)[48:], path(bob)[48:]
    assert measure.degrees(centre - shown[:, -1], shown[:, -1] - shown[:, 0]).max() < 15
    assert np.ptp(centre[:, 0]) > 0.4


def test_an_ornament_keeps_twirling_about_its_rope():
    ornament = things.prop(ball((0, 0, 1)), spin=(0, 0, 4))
    rope((0, 0, 2), ornament)
    bake(25, pre_roll=0)
    assert things.every_frame(lambda: ornament.rotation_euler.z)[-1] == pytest.approx(4, 0.05)


def test_a_slack_line_hangs_as_a_catenary_from_the_first_frame():
    a = 0.8
    cord = rope((-1, 0, 2), (1, 0, 2), length=2 * a * np.sinh(1 / a))
    bake(4)
    x, _, z = lines(cord).T
    assert z == pytest.approx(2 + a * (np.cosh(x / a) - np.cosh(1 / a)), abs=0.01)


def test_a_long_rope_lies_still_on_the_floor():
    cord = rope((0, 0, 0.3), (2, 0, 0.3), slack=0.5)
    bake(40)
    shown = lines(cord)
    assert np.median(shown[-1, :, 2]) == pytest.approx(0.01, abs=2e-3)
    assert shown[..., 2].min() > 0
    assert (shown[-4:] == shown[-1]).all()


@pytest.mark.slow
def test_a_rope_wraps_round_a_bar_and_bears_its_load_there():
    bpy.ops.mesh.primitive_cylinder_add(radius=0.15, location=(0, 0, 2), rotation=(np.pi / 2, 0, 0))
    collider(bpy.context.object)
    weight = things.prop(ball((1, 0, 2.3)), mass=100)
    cord = rope((-1, 0, 2.3), weight)
    bake(20, pre_roll=0)
    shown = lines(cord)
    assert np.hypot(shown[..., 0], shown[..., 2] - 2).min() == pytest.approx(0.16, abs=0.015)
    assert 1 < path(weight)[:, 2].min() < 1.4
    assert reach(shown) == pytest.approx(1.9, 0.02)


@pytest.mark.slow
def test_a_rope_from_a_selected_bone_follows_it_and_drags_its_load(mannequin):
    sakuga.colliders_fit()
    scenes.play(mannequin, "Walk")
    scenes.key(mannequin, "location", {1: (0, 0, 0), 24: (0, -1.5, 0)})
    toy = ball((0.4, 1, 0.1))
    sakuga.rope_add(start=mannequin.name, start_bone="hand.L", end=toy.name, slack=0.1)
    cord = bpy.context.object
    bake(24, pre_roll=0.2)
    hand = things.every_frame(
        lambda: measure.head(mannequin, "hand.L") + measure.tail(mannequin, "hand.L")
    )
    assert lines(cord)[:, 0] == pytest.approx(hand / 2, abs=1e-4)
    assert np.ptp(reach(lines(cord))) < 0.03
    assert path(toy)[-1, 1] < 0.3


def test_one_selected_mesh_hangs_from_the_cursor_or_from_above(scene):
    lamp = box((0, 0, 1))
    sakuga.rope_add()
    assert line(bpy.context.object)[[0, -1]] == pytest.approx(
        np.array([(0, 0, 2.1), (0, 0, 1.1)]), abs=1e-5
    )
    scene.cursor.location = 4, 0, 2
    bob = ball((3, 0, 2))
    sakuga.rope_add()
    bake(15, pre_roll=0)
    assert path(lamp)[-1] == pytest.approx([0, 0, 1], abs=1e-3)
    assert path(bob)[-1] == pytest.approx([4, 0, 1], abs=0.1)


def test_of_two_selected_meshes_the_lower_hangs_unless_they_are_level():
    post, other, lamp = box((0, 0, 2)), box((2, 0, 2)), box((0, 0, 1))
    for pair in ((post, other), (lamp, post)):
        scenes.select(*pair)
        sakuga.rope_add()
    assert [obj.sakuga.physics.kind for obj in (post, other, lamp)] == ["NONE", "NONE", "PROP"]


@pytest.mark.slow
def test_a_ball_that_is_level_with_its_post_swings_and_carries_a_second_one():
    post, bob, second = box((0, 0, 3)), ball((1, 0, 3)), box((1, 0, 2.5))
    for pair in ((post, bob), (bob, second)):
        scenes.select(*pair)
        sakuga.rope_add()
    bake(16, pre_roll=0)
    assert (path(post) == (0, 0, 3)).all()
    assert path(bob)[:, 2].min() == pytest.approx(2.1, abs=0.01)
    assert path(second)[-1, 2] < 2
    assert measure.norm(path(second) - path(bob)).max() == pytest.approx(0.5, 0.01)


def test_a_pendulum_at_the_origin_swings_clear_of_the_floor():
    bob = ball((1, 0, 0))
    rope((0, 0, 0), bob)
    bake(16, pre_roll=0)
    assert path(bob)[:, 2].min() == pytest.approx(-1, abs=0.02)


def test_a_rope_dangles_from_an_empty_trails_behind_it_and_lies_on_the_floor():
    hook = scenes.add("Hook")
    scenes.key(hook, "location", {4: (0, 0, 1.2), 16: (1, 0, 0.4)}, "BEZIER")
    measure.at(1)
    scenes.select(hook)
    sakuga.rope_add()
    cord = bpy.context.object
    bake(20, pre_roll=0.2)
    shown = lines(cord)
    assert shown[0, -1] == pytest.approx([0, 0, 0.2], abs=2e-3)
    assert shown[:, 0] == pytest.approx(path(hook), abs=1e-5)
    assert reach(shown) == pytest.approx(1, 0.02)
    assert shown[9, -1, 0] < shown[9, 0, 0] - 0.2
    assert -0.003 < shown[..., 2].min() < shown[-1, -1, 2] < 0.02


def test_a_rope_keeps_its_material_through_new_links_and_clear_leaves_no_trace():
    cord = rope((0, 0, 2), (1, 0, 2), slack=0.5)
    cord.data.materials.append(bpy.data.materials.new("Hemp"))
    before = measure.inventory()
    bake(3, pre_roll=0)
    sakuga.physics_clear()
    assert measure.inventory() == before
    scenes.change(cord, location=(3, 0, 0), scale=(2, 1, 1)).sakuga.physics.links = 6
    bake(3)
    assert line(cord)[[0, 12]] == pytest.approx(np.array([(0, 0, 2), (1, 0, 2)]), abs=1e-5)
    assert cord.active_material.name == "Hemp"
    assert len(bpy.data.meshes) == 2


def test_ends_that_part_too_far_stretch_the_rope_straight_and_are_reported(capfd):
    end = scenes.add("End")
    scenes.key(end, "location", {1: (1, 0, 2), 8: (3, 0, 2)})
    cord = rope((0, 0, 2), end)
    bake(12, pre_roll=0)
    assert reach(lines(cord)[-1]) == pytest.approx(3, 0.02)
    assert "'Rope' is too short" in things.printed(capfd)


def test_bad_ends_are_named():
    scenes.select(box((0, 0, 1)), box((0, 0, 2)), box((0, 0, 3)))
    with pytest.raises(RuntimeError, match="3 things are selected"):
        sakuga.rope_add()
    with pytest.raises(RuntimeError, match="no bone named 'tail'"):
        sakuga.rope_add(start="Cube", start_bone="tail")
    with pytest.raises(RuntimeError, match="is where the other end is"):
        rope((0, 0, 1), (0, 0, 1))
    rope((0, 0, 4), bpy.data.objects["Cube"])
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    with pytest.raises(RuntimeError, match="The end of 'Rope' is tied to nothing"):
        sakuga.physics_bake()
