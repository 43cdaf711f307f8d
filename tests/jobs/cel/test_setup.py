"""What adding and clearing tones do to materials, slots and the view."""

import bpy
import measure
import pictures
import pytest
import scenes
import snapshots
from lit_balls import assert_lit
from pictures import render

sakuga = bpy.ops.sakuga


def slots(*objects):
    return [
        ([(slot.link, slot.material) for slot in obj.material_slots], obj.data.materials[:])
        for obj in objects
    ]


@pytest.mark.slow
def test_clearing_gives_back_exactly_what_was_there(front):
    first, second, dormant = (pictures.material(name)[0] for name in "ABC")
    ball, bare = pictures.ball(first), pictures.ball()
    for each in (None, first):
        ball.data.materials.append(each)
    twin, bystander = scenes.add("Twin", ball.data), scenes.add("Bystander", ball.data)
    bare_twin = scenes.add("Bare Twin", bare.data)
    scenes.change(twin.material_slots[2], link="OBJECT", material=second)
    scenes.change(ball.material_slots[0], link="OBJECT", material=dormant)
    ball.material_slots[0].link = "DATA"
    everyone = ball, twin, bare, bare_twin, bystander
    before = slots(*everyone), measure.inventory(), len(first.node_tree.nodes)
    scenes.select(*everyone[:-1])
    sakuga.cel_add(tones=3)
    once = measure.inventory()
    sakuga.cel_add(tones=3)
    assert measure.inventory() == once
    assert all(each.material.name.endswith("Cel") for each in twin.material_slots)
    assert slots(bystander) == before[0][-1:]
    sakuga.cel_add(tones=4)
    sakuga.cel_bake()
    sakuga.cel_clear()
    assert (slots(*everyone), measure.inventory(), len(first.node_tree.nodes)) == before
    assert (ball.visible_camera, ball.display_type) == (True, "TEXTURED")
    ball.material_slots[0].link = "OBJECT"
    assert ball.material_slots[0].material == dormant


@pytest.mark.slow
def test_objects_share_settings_unless_they_ask_for_others():
    balls = []
    for wish in ({"tones": 3}, {"tones": 3}, {"tones": 2}, {"tones": 3, "separate": True}):
        balls.append(pictures.ball(segments=8))
        sakuga.cel_add(**wish)
    groups = [ball.sakuga.cel.shader for ball in balls]
    assert [groups.index(group) for group in groups] == [0, 0, 2, 3]


@pytest.mark.slow
def test_edits_to_a_cel_material_outlive_a_change_of_tones_and_clearing(front):
    card = pictures.card(pictures.material()[0])
    sakuga.cel_add()
    card.active_material.node_tree.nodes["Sakuga Tones"].inputs[0].default_value = (0, 1, 0, 1)
    sakuga.cel_add(tones=3)
    assert render()[80, 80] == pytest.approx((0, 1, 0, 1), abs=1e-3)
    sakuga.cel_clear()
    assert card.active_material.name == "Paint"
    assert [each.use_fake_user for each in bpy.data.materials] == [False, True]


def test_adding_again_takes_up_a_changed_original_for_every_object(front):
    paint, principled = pictures.material()
    pictures.card(paint)
    sakuga.cel_add()
    principled.inputs["Base Color"].default_value = (0, 1, 0, 1)
    pictures.card(paint, location=(0, 0, 9))
    sakuga.cel_add()
    assert render()[80, 80] == pytest.approx((0, 1, 0, 1), abs=1e-3)
    assert bpy.data.materials.keys() == ["Paint", "Paint Cel"]


@pytest.mark.slow
@pytest.mark.parametrize("from_input", [False, True])
def test_a_material_that_geometry_nodes_sets_has_tones(front, from_input):
    pictures.light((1, -1, 1))
    ball, paint = pictures.ball(segments=64), pictures.material()[0]
    bpy.ops.node.new_geometry_nodes_modifier()
    tree = ball.modifiers[0].node_group
    start, end = (next(n for n in tree.nodes if n.type == f"GROUP_{x}PUT") for x in ("IN", "OUT"))
    if from_input:
        socket = tree.interface.new_socket("Paint", socket_type="NodeSocketMaterial")
        socket.default_value, paint = paint, start.outputs[1]
        ball.modifiers.clear()
        ball.modifiers.new("Paint", "NODES").node_group = tree
    painted = pictures.node(tree, "GeometryNodeSetMaterial", start.outputs[0], None, paint)
    tree.links.new(painted, end.inputs[0])
    before = measure.inventory()
    for tones in (3, 2, 2):
        sakuga.cel_add(tones=tones)
    assert_lit(render(), (1, -1, 1))
    sakuga.cel_clear()
    assert measure.inventory() == before


@pytest.mark.slow
def test_a_linked_mesh_is_toned_through_its_object(front, tmp_path):
    ball = pictures.ball(pictures.material()[0])
    bpy.data.libraries.write(str(tmp_path / "ball.blend"), {ball.data})
    with bpy.data.libraries.load(str(tmp_path / "ball.blend"), link=True) as (_, wanted):
        wanted.meshes = ["Sphere"]
    ball.data = wanted.meshes[0]
    before = slots(ball)
    sakuga.cel_add()
    assert len(pictures.colours(render())) == 2
    sakuga.cel_clear()
    assert slots(ball) == before


@pytest.mark.slow
@pytest.mark.parametrize("operator", ["cel_add", "cel_bake"])
@pytest.mark.parametrize("is_empty", [True, False])
def test_white_is_white_at_once_under_the_default_view(tmp_path, capfd, operator, is_empty):
    bpy.ops.wm.read_homefile(use_empty=is_empty)
    scene, path = bpy.context.scene, str(tmp_path / "card.png")
    scenes.camera(size=(4, 4), lens=400)
    pictures.card(pictures.material(colour=(1, 1, 1))[0], location=(0, -3, 0))
    getattr(sakuga, operator)(light=pictures.light((0, -1, 0)).name)
    assert "the view transform is now Standard" in capfd.readouterr().out
    scenes.change(scene.cycles, samples=1, use_denoising=False)
    scenes.change(scene.render, engine="CYCLES", filepath=path, dither_intensity=0)
    bpy.ops.render.render(write_still=True)
    assert min(bpy.data.images.load(path).pixels) == 1


@pytest.mark.parametrize(
    "chosen",
    [{"view_transform": "Filmic"}, {"look": "AgX - Punchy"}, {"exposure": 1}, {"gamma": 2}],
)
def test_a_view_that_the_user_chose_stays_until_fix_view(scene, capfd, chosen):
    view = scenes.change(scene.view_settings, **chosen)
    before = view.view_transform, view.look, view.exposure, view.gamma
    pictures.ball(segments=8)
    sakuga.cel_add()
    assert "use Show True Colours" in capfd.readouterr().out
    assert (view.view_transform, view.look, view.exposure, view.gamma) == before
    sakuga.cel_fix_view()
    assert (view.view_transform, view.look, view.exposure, view.gamma) == ("Standard", "None", 0, 1)


def test_going_back_to_the_default_view_is_a_choice_too(scene):
    pictures.ball(segments=8)
    sakuga.cel_add()
    scene.view_settings.view_transform = "AgX"
    sakuga.cel_add(tones=3)
    assert scene.view_settings.view_transform == "AgX"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"light": "Moon"}, "no object named 'Moon'"),
        ({"light": "Sphere"}, "cannot light itself"),
        ({"bias_group": "Face"}, "'Sphere' has no vertex group 'Face'"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(arguments, message):
    pictures.ball()
    before = snapshots.take()
    with pytest.raises(RuntimeError, match=message):
        sakuga.cel_add(**arguments)
    assert not snapshots.since(before)


@pytest.mark.parametrize("operator", ["cel_add", "cel_bake"])
def test_it_is_one_undo_step(operator):
    pictures.ball()
    before = snapshots.take()
    bpy.ops.ed.undo_push()
    getattr(sakuga, operator)("EXEC_DEFAULT", True)
    assert snapshots.since(before)
    assert [obj.name for obj in bpy.context.selected_objects] == ["Sphere"]
    bpy.ops.ed.undo()
    assert not snapshots.since(before)
