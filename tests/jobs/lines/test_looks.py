"""What live and generated lines both draw, on rendered pixels."""

from math import radians

import bmesh
import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes

sakuga = bpy.ops.sakuga
both = pytest.mark.parametrize("method", ["live", "generate"])


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("distance", "scale", "lens"),
    [
        (3, 1, {"lens": 24}),
        (20, 1, {"lens": 200}),
        (6, 1, {"type": "ORTHO", "ortho_scale": 3}),
        (6, 1, {"shift_x": 0.1, "shift_y": -0.1}),
        (6, 1, {"size": (150, 240)}),
        (0.06, 0.01, {"clip_start": 0.001}),
        (600, 100, {}),
        (6, -1, {}),
    ],
)
def test_a_sphere_asked_for_four_pixels_shows_four_all_round(method, distance, scale, lens):
    inks.ball(scale=(scale,) * 3)
    scenes.camera(np.array([0.6, -0.64, 0.48]) * distance, **lens).scale = (2, 3, 4)
    inks.draw(method, width=4)
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)
    if method == "generate":
        [(vertices, faces)] = inks.islands(inks.lines())
        assert vertices == 2 * faces  # A ladder whose ends meet.


@pytest.mark.slow
@both
def test_a_coarse_sphere_filling_a_large_picture_keeps_its_width(method):
    pictures.ball()
    scenes.camera((2, -2, 1.3), size=(640, 640))
    inks.draw(method, width=4)
    assert np.allclose(inks.ring_widths(inks.rendered(4)), 4, atol=0.25)


@pytest.mark.slow
@both
def test_lines_scale_with_the_resolution_percentage(method, scene):
    inks.ball()
    scenes.camera(size=(400, 400))
    scene.render.resolution_percentage = 50
    inks.draw(method, width=6)
    assert np.allclose(inks.ring_widths(inks.rendered()), 3, atol=0.2)


@pytest.mark.slow
@pytest.mark.parametrize("subject", ["monkey", "smooth", "mannequin", "godette.vrm", "fox.glb"])
def test_with_extras_off_generated_lines_are_the_live_ones(subject):
    if subject in ("monkey", "smooth"):
        inks.monkey(2 * (subject == "smooth"))
        scenes.camera((2, -4, 1), size=(400, 400))
    elif subject == "mannequin":
        sakuga.mannequin_add()
        scenes.play(bpy.context.object, "Run")
        scenes.camera((1.2, -2, 1.2), (0, 0, 0.85), (400, 600))
    else:
        scenes.load(subject)
        size = 100 if subject == "fox.glb" else 1
        scenes.camera(size * np.array([1.5, 1.8, 1]), (0, 0, 0.6 * size), (400, 500))
    sakuga.lines_live(width=3, specks=0)
    live = inks.rendered(4)
    sakuga.lines_generate(**inks.PLAIN)
    assert inks.agreement(live, inks.rendered(4)) >= 0.99


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("levels", "ratio", "most"), [(1, 0.5, 0.005), (1, 1, 0.005), (2, 0.5, 0.001), (3, 1, 0.001)]
)
def test_the_outer_outline_has_next_to_no_gaps(method, levels, ratio, most):
    monkey = inks.monkey(levels)
    monkey.modifiers.new("Fewer", "DECIMATE").ratio = ratio
    edge = bare = 0
    for place in ((2, -4, 1), (-4, -1, -1), (1, 4, 2)):
        scenes.camera(place, size=(500, 400))
        body = pictures.render()[..., 3] > 0.5
        inks.draw(method, width=3)
        outline = inks.grown(body) & ~body
        edge += outline.sum()
        bare += (outline & ~inks.grown(inks.rendered(1) > 0.5)).sum()
        sakuga.lines_clear()
    assert edge > 3000
    assert bare / edge <= most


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


@pytest.mark.slow
@both
@pytest.mark.parametrize(
    ("style", "widths"),
    [
        ({"unit": "WORLD", "world_width": 0.12}, (6.67, 3.33)),
        ({"width": 6, "thinning": 1, "full_width_distance": 7.5}, (6, 4.5)),
        ({"width": 6, "thinning": 0.5, "full_width_distance": 2.5}, (4.24, 3)),
    ],
)
def test_width_follows_distance_as_it_is_set_to(method, scene, style, widths):
    scenes.change(scene.sakuga.lines, **style)
    bpy.ops.mesh.primitive_circle_add(vertices=64, fill_type="NGON", rotation=(radians(90), 0, 0))
    for distance, width in zip((5, 10), widths, strict=True):
        scenes.camera((0, -distance, 0))
        inks.draw(method)
        assert np.allclose(inks.ring_widths(inks.rendered()), width, atol=0.2)


@pytest.mark.slow
@both
def test_a_vertex_group_paints_the_width(method, scene):
    ball = inks.ball()
    group = ball.vertex_groups.new(name='Ink "weight"')
    for vertex in ball.data.vertices:
        group.add([vertex.index], 1 if vertex.co.z > 0 else 0.25, "REPLACE")
    scenes.camera()
    scene.sakuga.lines.vertex_group = group.name
    inks.draw(method, width=8)
    column = inks.rendered()[:, 100]
    assert (column[:100].sum(), column[100:].sum()) == pytest.approx((8, 2), abs=0.25)


@pytest.mark.slow
@both
@pytest.mark.parametrize("mess", ["gltf", "custom normals", "flipped", "doubled", "two objects"])
def test_a_messy_mesh_gets_the_lines_of_a_clean_one(method, mess, tmp_path):
    monkey = inks.monkey(1)
    monkey.modifiers.new("Triangulate", "TRIANGULATE")
    bpy.ops.object.convert(target="MESH")
    scenes.camera((2, -4, 1), size=(300, 300))
    inks.draw(method, width=3, specks=0)
    clean = inks.rendered(4)
    sakuga.lines_clear()

    if mess == "gltf":
        bpy.ops.export_scene.gltf(filepath=str(tmp_path / "monkey.glb"))
        bpy.data.objects.remove(monkey)
        bpy.ops.import_scene.gltf(filepath=str(tmp_path / "monkey.glb"))
        assert len(bpy.context.object.data.vertices) > 3 * 2000
    elif mess == "custom normals":
        normals = np.random.default_rng(0).normal(size=(len(monkey.data.loops), 3))
        monkey.data.normals_split_custom_set((normals / measure.norm(normals)[:, None]).tolist())
    else:
        bpy.ops.object.mode_set(mode="EDIT")
        bpy.ops.mesh.select_all(action="DESELECT")
        for face in bmesh.from_edit_mesh(monkey.data).faces:
            face.select = mess == "doubled" or face.calc_center_median().z > 0.1
        if mess == "two objects":
            bpy.ops.mesh.separate()
        else:
            (bpy.ops.mesh.flip_normals if mess == "flipped" else bpy.ops.mesh.duplicate)()
        bpy.ops.object.mode_set(mode="OBJECT")
    inks.draw(method, width=3, specks=0)
    assert inks.agreement(clean, inks.rendered(4)) >= 0.99


@pytest.mark.slow
@pytest.mark.parametrize(
    ("mess", "types"), [("doubled", {"SILHOUETTE", "CREASE"}), ("fins", {"BOUNDARY"})]
)
def test_a_messy_mix_of_quads_and_triangles_gets_the_lines_of_its_triangles(mess, types):
    """A fin on a quad's diagonal is what Blender 4.5's Triangulate node crashes on."""
    monkey = inks.monkey(2)
    bpy.ops.object.convert(target="MESH")
    mesh = bmesh.new()
    mesh.from_mesh(monkey.data)
    bmesh.ops.triangulate(mesh, faces=list(mesh.faces)[::3])
    if mess == "doubled":
        bmesh.ops.duplicate(mesh, geom=mesh.faces)
    else:
        for quad in [face for face in mesh.faces if len(face.verts) == 4][::40]:
            tip = mesh.verts.new(quad.calc_center_median() + 0.2 * quad.normal)
            mesh.faces.new([quad.verts[0], quad.verts[2], tip])
    mesh.to_mesh(monkey.data)
    scenes.camera((2, -4, 1), size=(300, 300))
    inks.draw("live", width=3, specks=0, types=types)
    mixed = inks.rendered(4)
    bmesh.ops.triangulate(mesh, faces=mesh.faces, quad_method="FIXED")
    mesh.to_mesh(monkey.data)
    monkey.data.update()
    assert inks.agreement(mixed, inks.rendered(4)) >= 0.99


@pytest.mark.slow
@both
def test_the_foxs_unwelded_triangles_have_no_boundary(method):
    rig = scenes.load("fox.glb")
    scenes.camera((300, 0, 50), (0, 0, 30))
    inks.draw(method, types={"BOUNDARY"})
    assert not len(measure.vertices(inks.lines(rig.name)))
    inks.draw(method, types={"SILHOUETTE"})
    assert len(measure.vertices(inks.lines(rig.name))) > 100


@pytest.mark.slow
@both
def test_odd_meshes_and_geometry_behind_the_camera_are_drawn(method):
    points = [
        (-1, -20, -1),
        (1, -20, -1),
        (1, 9, -1),
        (-1, 9, -1),
        (1, 9, 1),
        (1, 9, -3),
        (1, 9, -1),
    ]
    road = scenes.mesh(
        "Road", points, [(0, 1, 2, 3), (2, 3, 4), (2, 3, 5), (2, 6, 3), (0, 1, 2, 3)]
    )
    behind = inks.ball(location=(0, -12, 0))
    scenes.select(road, scenes.mesh("Nothing", [], []), behind)
    scenes.camera()
    inks.draw(method, width=3)
    assert np.isfinite(measure.vertices(inks.lines("Road"))).all()
    ink = inks.rendered()
    assert inks.at(ink, (1, -2, -1)) > 0.9
    assert ink[:60].max() == 0


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_an_empty_mesh_gets_empty_lines(method):
    scenes.mesh("Nothing", [], [])
    scenes.camera()
    assert inks.draw(method) == {"FINISHED"}
    assert inks.rendered(1).max() == 0


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_lines_show_in_no_shadow_and_no_reflection(method, scene):
    ball = inks.ball(location=(0, 0, 2))
    mirror, principled = pictures.material()
    principled.inputs["Metallic"].default_value, principled.inputs["Roughness"].default_value = (
        0.5,
        0,
    )
    bpy.ops.mesh.primitive_plane_add(size=40)
    bpy.context.object.data.materials.append(mirror)
    pictures.light((0, 1, 1))
    scenes.camera((0, -10, 4), (0, 0, 0))
    before = pictures.render(samples=4)
    scenes.select(ball)
    inks.draw(method, width=8, colour=(0, 1, 0))
    changed = np.abs(pictures.render(samples=4) - before).max(-1) > 0.01
    assert changed[:95].sum() > 1000
    assert not changed[95:].any()


@pytest.mark.slow
@both
def test_a_tracking_camera_leaves_the_lines_sharp_and_on_time(method, scene):
    ball = inks.ball()
    scenes.key(ball, "location", {1: (0, 0, 0), 6: (8, 0, 0)})
    scenes.key(scenes.camera(), "location", {1: (0, -6, 0), 6: (8, -6, 0)})
    scene.render.use_motion_blur, scene.frame_end = True, 6
    inks.draw(method, width=4, **{"animated": True} if method == "generate" else {})
    measure.at(4)
    ink = inks.rendered()
    assert np.allclose(inks.ring_widths(ink), 4, atol=0.25)
    assert ink[100, :100].max() > 0.99


@pytest.mark.slow
@both
def test_each_frame_shows_its_own_lines_through_a_camera_cut(method, scene):
    scenes.key(inks.ball(), "location", {1: (-1, 0, 0), 8: (0, 0, 0.5)})
    for frame, place, lens in ((1, (0, -7, 0), 50), (5, (9, -1, 2), 70)):
        scene.timeline_markers.new("Cut", frame=frame).camera = scenes.camera(place, lens=lens)
    scene.render.use_motion_blur, scene.render.motion_blur_shutter = True, 0.01
    inks.draw(method, **{"frame_end": 8} if method == "generate" else {})
    for frame in (7, 1, 5, 4):
        measure.at(frame)
        assert np.allclose(inks.ring_widths(inks.rendered()), 2, atol=0.25)


@pytest.mark.slow
@both
def test_lines_go_when_their_mesh_is_keyed_out(method):
    scenes.key(inks.ball(), "hide_render", {1: False, 3: True}, "CONSTANT")
    measure.at(1)
    scenes.camera()
    inks.draw(method, **{"frame_end": 4} if method == "generate" else {})
    shown = measure.over(range(1, 5), lambda: len(measure.vertices(inks.lines())) > 0)
    assert shown.tolist() == [True, True, False, False]


@pytest.mark.slow
@both
@pytest.mark.parametrize("simplified", [False, True])
def test_lines_are_those_of_the_subdivision_that_renders(method, scene, simplified):
    bpy.ops.mesh.primitive_cube_add()
    scenes.change(bpy.context.object.modifiers.new("Smooth", "SUBSURF"), levels=1, render_levels=4)
    scenes.change(scene.render, use_simplify=simplified, simplify_subdivision_render=0)
    scenes.camera(type="ORTHO", ortho_scale=4)
    inks.draw(method, width=4)
    ink = inks.rendered()
    assert inks.at(ink, (1, 0, 1)) == pytest.approx(float(simplified), abs=0.05)
    assert simplified or np.allclose(inks.ring_widths(ink), 4, atol=0.25)


@pytest.mark.slow
@pytest.mark.parametrize("method", ["live", "generate", "hull"])
def test_eevee_shows_the_same_lines(method):
    inks.ball()
    scenes.camera((0, -24, 0), size=(100, 100), lens=200)
    inks.draw(method, width=4)
    assert np.allclose(inks.ring_widths(inks.rendered(4, "EEVEE")), 4, atol=0.3)
