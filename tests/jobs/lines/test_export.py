from xml.etree import ElementTree

import bpy
import inks
import numpy as np
import pictures
import pytest
import scenes
import snapshots

sakuga = bpy.ops.sakuga


@pytest.mark.slow
@pytest.mark.parametrize(
    "lens",
    [
        {},
        {"shift_x": 0.1, "shift_y": 0.05, "size": (240, 320)},
        {"type": "ORTHO", "ortho_scale": 3},
    ],
)
def test_the_svg_shows_the_strokes_that_render(tmp_path, scene, lens):
    inks.monkey(2)
    scenes.camera((2, -4, 1), **{"size": (320, 240)} | lens)
    before = snapshots.take()
    sakuga.export_svg(filepath=str(tmp_path / "monkey"), width=3)
    assert not snapshots.since(before)
    shapes = inks.svg_shapes(tmp_path / "monkey.svg")
    drawn = pictures.drawn(shapes, (scene.render.resolution_x, scene.render.resolution_y), 4)
    sakuga.lines_generate(width=3)
    assert len(shapes) == len(inks.islands(inks.lines("Suzanne")))
    assert inks.agreement(drawn[..., 3], inks.rendered()) > 0.97


@pytest.mark.slow
def test_with_fills_a_frame_is_the_whole_picture(tmp_path):
    wall = pictures.card(pictures.material("Wall", (0.1, 0.5, 0.2))[0], location=(1, -0.6, -1))
    monkey = inks.monkey(2)
    monkey.data.materials.append(pictures.material()[0])
    bpy.ops.object.shade_smooth()
    scenes.camera((2, -4, 1), size=(320, 240))
    scenes.select(monkey, wall)
    sakuga.cel_add(tones=3)
    scenes.select(monkey)
    sakuga.lines_generate(width=3, colour=(0.1, 0, 0.05))
    sakuga.export_svg(filepath=str(tmp_path / "all.svg"), fills=True)
    drawn = pictures.drawn(inks.svg_shapes(tmp_path / "all.svg"), (320, 240), 4)
    assert pictures.differing(drawn, pictures.render(samples=16), by=0.3) < 0.003


@pytest.mark.slow
def test_a_range_gives_a_file_a_frame_held_on_twos(tmp_path, scene):
    scenes.key(inks.ball(), "location", {1: (-1, 0, 0), 8: (1, 0, 0)})
    scenes.camera()
    scene.render.resolution_percentage = 50
    sakuga.lines_live()
    sakuga.export_svg(filepath=str(tmp_path / "カット.svg"), frame_end=4, step=2)
    files = sorted(tmp_path.iterdir())
    assert [each.name for each in files] == [f"カット000{frame}.svg" for frame in (1, 2, 3, 4)]
    first, second, third, _ = (each.read_bytes() for each in files)
    assert first == second != third
    assert ElementTree.fromstring(first).get("width") == "100"


def test_names_stay_text(tmp_path):
    name = '</title><script>"歩き"&\x01'
    inks.ball().name = name
    scenes.camera()
    sakuga.export_svg(filepath=str(tmp_path / "named.svg"))
    root = ElementTree.parse(tmp_path / "named.svg").getroot()
    assert {each.tag.removeprefix(inks.SVG) for each in root.iter()} == {
        "svg",
        "g",
        "title",
        "path",
    }
    assert root.find(f".//{inks.SVG}title").text == name.replace("\x01", "\ufffd")
    assert np.isfinite(inks.svg_shapes(tmp_path / "named.svg")[0].loops[0]).all()


@pytest.mark.parametrize(
    ("name", "message"),
    [("", "no file name"), ("gone/a.svg", "no folder"), ("taken.svg", "cannot be written")],
)
def test_a_bad_path_is_named_and_leaves_no_file(tmp_path, name, message):
    (tmp_path / "taken.svg").mkdir()
    inks.ball()
    scenes.camera()
    with pytest.raises(RuntimeError, match=message):
        sakuga.export_svg(filepath=f"{tmp_path}/{name}")
    assert [each.name for each in tmp_path.iterdir()] == ["taken.svg"]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "curve", "collection", "crowd"])
def test_text_curves_and_instances_hide_strokes_as_they_hide_the_ball(tmp_path, kind):
    ball = inks.ball()
    scenes.camera((0, -8, 0))
    place = {"location": (0.6, -2, 0), "rotation": (np.pi / 2, 0, 0)}
    if kind == "text":
        bpy.ops.object.text_add(radius=12, **place | {"location": (-0.8, -2, -3)})
        bpy.context.object.data.body = "I"
    elif kind == "curve":
        bpy.ops.curve.primitive_bezier_circle_add(radius=0.5, **place)
        bpy.context.object.data.bevel_depth = 0.5
    else:
        bpy.ops.mesh.primitive_cube_add(size=1, location=(0, 0, 20))
        block = bpy.context.object
        if kind == "crowd":
            sakuga.crowd_add(count=1, location=(0.6, -2, -0.5), size=(0.01, 0.01, 0))
        else:
            group = bpy.data.collections.new("Blocks")
            group.objects.link(block)
            scenes.add("Set", location=(0.6, -2, -20), instance_type="COLLECTION")
            bpy.data.objects["Set"].instance_collection = group
    scenes.select(ball)
    sakuga.export_svg(filepath=str(tmp_path / "ball.svg"), width=4)
    drawn = pictures.drawn(inks.svg_shapes(tmp_path / "ball.svg"), (200, 200), 4)[..., 3]
    sakuga.lines_generate(width=4, colour=(0, 0, 1))
    bpy.context.scene.cycles.max_bounces = 0
    seen = pictures.render(samples=8)[..., 2] > 0.5
    for obj in bpy.context.scene.objects:
        obj.hide_render = obj.type != "CAMERA" and obj not in (ball, inks.lines())
    whole = pictures.render(samples=8)[..., 2] > 0.5
    hidden = whole & ~seen
    assert 0.1 < hidden.sum() / whole.sum() < 0.9
    assert drawn[hidden].mean() < 0.15
    assert drawn[seen].mean() > 0.7
