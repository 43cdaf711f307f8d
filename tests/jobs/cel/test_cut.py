"""Cut tones, against the live ones."""

import bmesh
import bpy
import measure
import numpy as np
import pictures
import pytest
import scenes
import snapshots
from lit_balls import biased_ball
from pictures import differing, render, set_tones

sakuga = bpy.ops.sakuga


def assert_cut_matches(**arguments):
    shaded = render()
    sakuga.cel_bake(**arguments)
    cut = render()
    assert differing(shaded, cut) <= 1e-4
    copies = [obj for obj in bpy.context.scene.objects if obj.sakuga.cel.source]
    for copy in copies:
        assert not copy.data.validate()
        copy.hide_render = True
    assert shaded[..., 3].any()
    assert not render()[..., 3].any(), "Nothing but the copies may have been seen"
    return copies


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["SUN", "POINT"])
@pytest.mark.parametrize("transform", ["plain", "mirrored", "stretched"])
def test_cut_and_shaded_tones_are_the_same_picture(kind, transform):
    scenes.camera((1, -4.5, 1), size=(300, 300))
    pictures.light((2, -1.5, 2), kind)
    bpy.ops.mesh.primitive_monkey_add()
    bpy.ops.object.shade_smooth_by_angle(angle=1)
    scenes.change(bpy.context.object, **scenes.TRANSFORMS[transform])
    sakuga.cel_add(tones=5)
    assert len(pictures.colours(render())) == 5
    assert_cut_matches()


@pytest.mark.slow
def test_the_cut_has_the_bias_the_rim_and_the_subdivision_of_a_render(front):
    ball = biased_ball()
    set_tones(ball, Rim=0.4)
    scenes.change(ball.modifiers.new("Smooth", "SUBSURF"), levels=0, render_levels=1)
    assert_cut_matches()


@pytest.mark.slow
def test_the_cut_of_a_sheared_child_is_in_its_place(front):
    parent = scenes.add("Parent", scale=(0.9, 0.5, 0.4))
    pictures.ball(parent=parent, rotation_euler=(0.4, 0.7, 0))
    sakuga.cel_add()
    assert_cut_matches()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["godette.vrm", "m2m_sintel.glb"])
def test_the_cut_of_a_posed_and_textured_character_is_the_same_picture(name):
    rig = scenes.load(name)
    bpy.data.objects["Icosphere"].hide_render = True
    scenes.change(rig.pose.bones[2], rotation_mode="XYZ", rotation_euler=(0.3, 0.2, 0))
    scenes.camera((1, 2.5, 1), (0, 0, 0.8), (300, 300))
    sakuga.cel_add(tones=3)
    assert_cut_matches()


def test_the_cut_is_closed_flat_and_keeps_the_polygons_that_no_border_crosses():
    pictures.light((0, 0, 1))
    ball = pictures.ball()
    sakuga.cel_bake(tones=3)
    mesh, cut = bmesh.new(), bpy.data.objects["Sphere Tones"].data
    mesh.from_mesh(cut)
    assert all(edge.is_manifold and edge.is_contiguous for edge in mesh.edges)
    area = sum(face.area for face in ball.data.polygons)
    assert sum(face.calc_area() for face in mesh.faces) == pytest.approx(area)
    # Two rings of 32 quads are each split into two triangles, and those in two.
    assert len(cut.polygons) == len(ball.data.polygons) + 2 * 32 * 3
    for face in cut.polygons:
        assert face.material_index == sum(face.center.z < height for height in (0.28, -0.2))
    assert not ball.material_slots


def test_cutting_again_replaces_the_copy_unless_it_was_edited():
    pictures.ball()
    sakuga.cel_bake()
    once = measure.inventory()
    sakuga.cel_bake()
    assert measure.inventory() == once
    bpy.data.objects["Sphere Tones"].data.vertices[0].co.x += 1
    sakuga.cel_clear()
    assert "Sphere Tones" in bpy.data.objects
    assert bpy.data.objects["Sphere"].visible_camera


def test_empty_loose_and_degenerate_meshes_are_cut():
    corners = [(0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1), (0, -1, 0), (2, 0, 0)]
    fin = scenes.mesh("Fin", corners, [(0, 1, 2), (0, 1, 3), (0, 1, 4), (0, 1, 5)])
    fin.data.shade_smooth()
    scenes.select(fin, scenes.mesh("Empty", [], []), scenes.mesh("Dust", corners, []))
    sakuga.cel_add(tones=5)
    sakuga.cel_bake()
    cut = {name: bpy.data.objects[f"{name} Tones"].data for name in ("Fin", "Empty", "Dust")}
    assert len(cut["Fin"].polygons) >= 4
    assert sum(face.area for face in cut["Fin"].polygons) == pytest.approx(1.5, abs=1e-5)
    assert len(cut["Empty"].polygons) == len(cut["Dust"].polygons) == 0


def test_a_vertex_that_is_no_number_is_named_and_nothing_is_cut():
    pictures.ball().data.vertices[0].co.x = np.nan
    before = snapshots.take()
    with pytest.raises(RuntimeError, match="'Sphere' has a vertex"):
        sakuga.cel_bake()
    assert not snapshots.since(before)


@pytest.mark.slow
def test_cutting_again_makes_new_materials_only_when_their_colours_have_changed(front):
    ball = pictures.ball(pictures.material()[0])
    sakuga.cel_add()
    sakuga.cel_bake()
    copy = bpy.data.objects["Sphere Tones"]
    before = [each.session_uid for each in copy.data.materials]
    ball.rotation_euler.z = 1
    sakuga.cel_bake()
    assert [each.session_uid for each in copy.data.materials] == before
    ball.active_material.node_tree.nodes["Sakuga Tones"].inputs[0].default_value = (0, 1, 0, 1)
    sakuga.cel_bake()
    assert pictures.colours(pictures.render())[-1] == [0, 1, 0]
    before = [each.session_uid for each in copy.data.materials]
    set_tones(ball, Lit=(1, 0.5, 1, 1))
    sakuga.cel_bake()
    assert [each.session_uid for each in copy.data.materials] != before
    assert len(bpy.data.materials) == 4
