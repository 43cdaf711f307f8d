"""Line sets as objects in a file: made, changed, outdated and removed."""

import bpy
import inks
import measure
import numpy as np
import pytest
import scenes
import snapshots
from sakuga.jobs.update import auto_update
from sakuga.messages import from_json

sakuga = bpy.ops.sakuga
WAYS = [("live", {}), ("generate", {}), ("generate", {"frame_end": 2}), ("hull", {})]


@pytest.fixture
def ball():
    scenes.camera()
    return inks.ball()


def problem(obj):
    bpy.context.view_layer.update()
    auto_update.catch_up()
    return str(from_json(obj.sakuga.lines.problem) or "")


@pytest.mark.slow
@pytest.mark.parametrize(("method", "arguments"), WAYS)
def test_drawing_again_replaces_and_clear_leaves_no_trace(mannequin, method, arguments):
    scenes.camera((0, -4, 1), (0, 0, 1))
    before = measure.inventory()
    inks.draw(method, **arguments)
    drawn = measure.inventory()
    inks.draw(method, width=5, **arguments)
    assert measure.inventory() == drawn != before
    sakuga.lines_clear()
    assert measure.inventory() == before


@pytest.mark.slow
def test_a_set_keeps_its_settings_from_one_method_to_the_next(ball, scene):
    scenes.change(scene.camera.data, type="ORTHO")
    before = measure.inventory()
    sakuga.lines_live(width=5)
    for method, arguments in [*WAYS[1:], WAYS[0]]:
        inks.draw(method, **arguments)
        assert len(bpy.context.scene.objects) == 3
        assert np.allclose(inks.ring_widths(inks.rendered()), 5, atol=0.25)
    sakuga.lines_clear()
    assert measure.inventory() == before | {"materials": ["Paint"]}


@pytest.mark.slow
def test_one_set_serves_a_character_until_a_mesh_is_given_its_own(mannequin):
    scenes.camera((0, -4, 1), (0, 0, 1))
    sakuga.lines_live(specks=0)
    whole = len(measure.vertices(inks.lines("Mannequin")))
    hair = scenes.select(next(each for each in mannequin.children if "Hair" in each.name))
    sakuga.lines_live(width=3)
    assert [obj.name for obj in bpy.data.objects if "Lines" in obj.name] == ["Mannequin Lines"]
    sakuga.lines_live(separate=True, specks=0, width=4)
    assert not problem(inks.lines("Mannequin"))
    parts = [len(measure.vertices(inks.lines(name))) for name in ("Mannequin", hair.name)]
    assert min(parts) > 1000
    assert sum(parts) == pytest.approx(whole, rel=0.001)


@pytest.mark.slow
def test_live_lines_follow_their_settings_the_resolution_and_an_edit(ball, scene):
    sakuga.lines_live(width=2)
    inks.lines().sakuga.lines.width = 5
    scene.render.resolution_x = scene.render.resolution_y = 300
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.mesh.subdivide()
    bpy.ops.transform.resize(value=(1.4,) * 3)
    bpy.ops.object.mode_set(mode="OBJECT")
    assert np.allclose(inks.ring_widths(inks.rendered()), 5, atol=0.25)


@pytest.mark.slow
def test_live_lines_follow_a_new_camera_and_go_with_a_deleted_mesh(ball):
    sakuga.lines_live(width=4)
    scenes.camera((5, 2, 3), lens=30)
    assert np.allclose(inks.ring_widths(inks.rendered()), 4, atol=0.25)
    bpy.ops.object.delete()
    assert inks.rendered().max() == 0


CHANGES = {
    "vertex": lambda ball: scenes.change(ball.data.vertices[700], co=(0, 0, 0)),
    "subdivision": lambda ball: scenes.change(ball.modifiers.new("More", "SUBSURF"), levels=0),
    "setting": lambda ball: scenes.change(inks.lines().sakuga.lines, width=7),
    "pose": lambda ball: scenes.change(ball, location=(0.1, 0, 0)),
    "lens": lambda _: scenes.change(bpy.context.scene.camera.data, lens=51),
    "resolution": lambda _: scenes.change(bpy.context.scene.render, resolution_x=300),
    "wall": lambda _: bpy.ops.mesh.primitive_cube_add(location=(1, -2, 0)),
}


@pytest.mark.slow
@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("animated", [False, True])
def test_generated_lines_say_when_they_are_out_of_date(ball, change, animated, capsys):
    sakuga.lines_generate(animated=animated, frame_end=3)
    bpy.ops.object.light_add()
    measure.at(2)
    assert not problem(inks.lines())
    CHANGES[change](ball)
    assert problem(inks.lines()) == "Out of date"
    inks.rendered(1)
    assert "Ball Lines | Out of date" in capsys.readouterr().out
    scenes.select(ball)
    sakuga.lines_generate(frame_end=3, animated=animated)
    assert not problem(inks.lines())


def test_a_hull_says_when_its_mesh_was_edited(ball):
    sakuga.lines_hull()
    ball.location.x = 1
    assert not problem(bpy.data.objects["Ball Hull"])
    CHANGES["vertex"](ball)
    assert problem(bpy.data.objects["Ball Hull"]) == "Out of date"


def test_edited_lines_are_kept(ball):
    sakuga.lines_generate(width=5)
    edited = inks.lines()
    edited.data.vertices[0].co.x = 9
    sakuga.lines_generate()
    assert edited.data.vertices[0].co.x == 9
    assert bpy.data.objects["Ball Lines.001"].sakuga.lines.width == 5
    sakuga.lines_clear()
    assert [obj.name for obj in bpy.data.objects if "Lines" in obj.name] == [edited.name]


@pytest.mark.parametrize("method", ["live", "generate"])
def test_bad_input_is_named_and_changes_nothing(method):
    ball = inks.ball()

    def refused(message, **arguments):
        before = snapshots.take()
        with pytest.raises(RuntimeError, match=message):
            inks.draw(method, **arguments)
        assert not snapshots.since(before)

    refused("has no camera")
    camera = scenes.camera(type="PANO")
    refused("is panoramic")
    camera.data.type = "PERSP"
    refused("No type of line", types=set())
    scenes.select(camera)
    refused("select a mesh")
    if method == "generate":
        scenes.select(ball).data.vertices[3].co.x = float("nan")
        refused("'Ball' has a vertex or transform that is not a number")
