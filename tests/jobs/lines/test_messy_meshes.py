"""Live and generated lines of unwelded, degenerate and empty meshes."""

import bmesh
import bpy
import inks
import measure
import numpy as np
import pytest
import scenes

sakuga = bpy.ops.sakuga
both = pytest.mark.parametrize("method", ["live", "generate"])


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
