"""Which edges live and generated lines draw, and in what ink."""

from math import radians

import bmesh
import bpy
import inks
import numpy as np
import pictures
import pytest
import scenes

sakuga = bpy.ops.sakuga
both = pytest.mark.parametrize("method", ["live", "generate"])


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("arguments", "outline", "near_edge"),
    [
        ({}, 1, 1),
        ({"types": {"SILHOUETTE"}}, 1, 0),
        ({"crease_angle": radians(95)}, 1, 0),
        ({"types": {"BOUNDARY"}}, 0, 0),
    ],
)
def test_a_cube_shows_the_chosen_types_and_nothing_hidden(method, arguments, outline, near_edge):
    bpy.ops.mesh.primitive_cube_add()
    scenes.camera((5, -6, 3.5))
    inks.draw(method, width=3, **arguments)
    ink = inks.rendered()
    for corner in ((-1, -1, 1), (1, 1, -1), (-1, 1, 1), (1, 1, 0)):
        assert inks.at(ink, corner) == pytest.approx(outline, abs=0.05)
    assert inks.at(ink, (1, -1, 0)) == pytest.approx(near_edge, abs=0.05)
    assert inks.at(ink, (-1, 1, -0.6)) < 0.01
    assert inks.at(ink, (0, -1, 0)) < 0.01


@pytest.mark.slow
@both
def test_a_cubes_corners_are_closed(method):
    bpy.ops.mesh.primitive_cube_add()
    scenes.camera(type="ORTHO", ortho_scale=4)
    inks.draw(method, width=8)
    ink = inks.rendered()
    assert ink[46:50, 46:50].min() > 0.9
    assert ink.sum() == pytest.approx(4 * 100 * 8 + np.pi * 8**2, rel=0.01)


@pytest.mark.slow
@both
def test_an_open_sheet_has_its_border_and_its_colour(method):
    bpy.ops.mesh.primitive_grid_add(rotation=(radians(90), 0, 0))
    scenes.camera(type="ORTHO", ortho_scale=4)
    inks.draw(method, width=4, colour=(0, 0.5, 0))
    assert inks.rendered().sum() == pytest.approx(0.5 * 4 * 400, rel=0.03)


def two_coloured_sheet(*names):
    bpy.ops.mesh.primitive_grid_add(
        x_subdivisions=4, y_subdivisions=4, rotation=(radians(90), 0, 0)
    )
    sheet = bpy.context.object
    for name, colour in zip(names or "AB", ((0.8, 0.8, 0), (0, 0.4, 0.8)), strict=True):
        sheet.data.materials.append(pictures.material(name, colour)[0])
    for face in sheet.data.polygons:
        face.material_index = face.center.x > 0
    scenes.camera(type="ORTHO", ortho_scale=4)
    return sheet


@pytest.mark.slow
@both
def test_material_borders_and_marked_edges_are_drawn(method):
    sheet = two_coloured_sheet()
    bpy.ops.object.mode_set(mode="EDIT")
    for edge in bmesh.from_edit_mesh(sheet.data).edges:
        edge.select = all(vertex.co.y == 0.5 for vertex in edge.verts)
    bpy.ops.mesh.mark_freestyle_edge()
    bpy.ops.object.mode_set(mode="OBJECT")
    attributes = sheet.data.attributes.keys()
    for types, border, mark in (({"MATERIAL"}, 1, 0), ({"MARKED"}, 0, 1)):
        inks.draw(method, width=4, types=types)
        ink = inks.rendered()
        assert inks.at(ink, (0, 0, -0.2)) == pytest.approx(border, abs=0.05)
        assert inks.at(ink, (0.3, 0, 0.5)) == pytest.approx(mark, abs=0.05)
        assert inks.at(ink, (1, 0, -0.2)) < 0.01
    sakuga.lines_clear()
    assert sheet.data.attributes.keys() == attributes


@pytest.mark.slow
@both
def test_eyes_are_left_out_until_they_are_asked_for(method):
    two_coloured_sheet("Skin", "EyeIris")
    inks.draw(method, width=4)
    ink = inks.rendered()
    assert [round(inks.at(ink, (x, 0, 0))) for x in (-1, 0, 1)] == [1, 0, 0]
    sakuga.lines_leave_out(material="EyeIris", restore=True)
    sakuga.lines_leave_out(material="Skin")
    inks.draw(method)
    ink = inks.rendered()
    assert [round(inks.at(ink, (x, 0, 0))) for x in (-1, 0, 1)] == [0, 0, 1]


@pytest.mark.slow
@both
def test_ink_from_the_material_is_a_darker_shade_of_it(method, scene):
    two_coloured_sheet()
    scenes.change(scene.sakuga.lines, from_material=True, brightness=0.5)
    inks.draw(method, width=6)
    picture = pictures.render()
    assert np.allclose(picture[100, 49], (0.4, 0.4, 0, 1), atol=0.01)
    assert np.allclose(picture[100, 151], (0, 0.1, 0.4, 1), atol=0.01)
