import json
import struct

import bpy
import inks
import measure
import numpy as np
import pictures
import pytest
import scenes

sakuga = bpy.ops.sakuga


@pytest.mark.slow
@pytest.mark.parametrize("mess", ["plain", "tiny", "mirrored", "inside out", "split"])
def test_a_hull_outlines_a_sphere_at_the_width_asked_for(mess):
    ball = inks.ball(**scenes.TRANSFORMS.get(mess, {}))
    if mess == "inside out":
        ball.data.flip_normals()
    elif mess == "split":
        ball.modifiers.new("Split", "EDGE_SPLIT").split_angle = 0
        bpy.ops.object.convert(target="MESH")
    scenes.camera(np.array([2, -12, 3]) * ball.scale.y, lens=120, clip_start=0.001)
    before = measure.vertices(ball)
    sakuga.lines_hull(width=4)
    ink = inks.rendered()
    assert np.allclose(inks.ring_widths(ink), 4, atol=0.25)
    assert ink[100, 100] == 0
    assert np.array_equal(measure.vertices(ball), before)
    assert not ball.modifiers


@pytest.mark.slow
def test_a_sheet_with_a_second_side_gets_no_blot():
    """Game and MMD models make a skirt two-sided by doubling its faces."""
    ball = inks.ball()
    ball.modifiers.new("Triangles", "TRIANGULATE")
    scenes.change(ball.modifiers.new("Back", "SOLIDIFY"), thickness=0)
    bpy.ops.object.convert(target="MESH")
    scenes.camera((2, -12, 3), lens=120)
    sakuga.lines_hull(width=4)
    ink = inks.rendered()
    assert ink[100, 100] == 0
    assert np.allclose(inks.ring_widths(ink), 4, atol=0.25)


@pytest.mark.slow
def test_a_hull_keeps_its_thickness_through_poses_and_shape_keys(mannequin):
    body = max(mannequin.children, key=lambda each: len(each.data.vertices))
    body.shape_key_add()
    for point in (key := body.shape_key_add(from_mix=False)).points:
        point.co.z += 0.1
    key.value = 0
    sakuga.lines_hull(world_width=0.005)
    key.value = 1
    scenes.play(mannequin, "Kick")
    measure.at(14)
    gaps = measure.norm(
        measure.vertices(bpy.data.objects[f"{body.name} Hull"]) - measure.vertices(body)
    )
    assert np.median(gaps) == pytest.approx(0.005, rel=0.03)
    assert gaps.max() < 0.0101


@pytest.mark.slow
def test_a_game_export_has_the_hull_skinned_unlit_and_one_sided(mannequin, tmp_path):
    sakuga.lines_hull()
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "figure.glb"), export_animations=False)
    data = (tmp_path / "figure.glb").read_bytes()
    document = json.loads(data[20 : 20 + struct.unpack_from("<I", data, 12)[0]])
    hulls = [node for node in document["nodes"] if node["name"].endswith("Hull")]
    assert len(hulls) == len(mannequin.children) / 2
    assert all("skin" in node for node in hulls)
    ink = next(each for each in document["materials"] if each["name"] == "Ink")
    assert not ink.get("doubleSided")
    assert ink.get("alphaMode", "OPAQUE") == "OPAQUE"
    assert ink["pbrMetallicRoughness"]["baseColorFactor"] == [0, 0, 0, 1]


def test_a_crowd_carries_its_characters_hull():
    inks.ball(paint=pictures.material()[0], location=(50, 0, 0))
    sakuga.lines_hull(world_width=0.08)
    sakuga.crowd_add(count=1, mode="AIR", location=(0, 0, 0), size=(0.01,) * 3)
    scenes.camera(type="ORTHO", ortho_scale=4)
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)


@pytest.mark.parametrize("before", [(), ("MIRROR",)])
def test_a_hull_stays_on_the_copies_of_an_array(before):
    ball = inks.ball()
    for vertex in ball.data.vertices:
        vertex.co.x += 2
    for kind in before:
        ball.modifiers.new(kind, kind)
    scenes.change(
        ball.modifiers.new("Array", "ARRAY"), count=6, relative_offset_displace=(1.5, 1, 0)
    )
    sakuga.lines_hull(world_width=0.05)
    gaps = measure.vertices(bpy.data.objects["Ball Hull"]) - measure.vertices(ball)
    assert np.allclose(np.linalg.norm(gaps, axis=1), 0.05, atol=0.001)


@pytest.mark.slow
@pytest.mark.parametrize("hidden", ["Ball", "Ball Hull"])
def test_a_hull_is_hidden_by_its_own_render_toggle_and_by_its_mesh_s(hidden):
    inks.ball()
    scenes.camera()
    sakuga.lines_hull(width=4)
    assert inks.rendered(2).max() > 0.9
    bpy.data.objects[hidden].hide_render = True
    assert inks.rendered(2).max() < 0.01
