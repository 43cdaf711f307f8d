"""Cel tones, on rendered pixels."""

import subprocess
import sys

import bmesh
import bpy
import measure
import numpy as np
import pictures
import pytest
import scenes
import snapshots
from pictures import differing, render, set_tones

sakuga = bpy.ops.sakuga
SIZE = 160


@pytest.fixture
def front():
    """A view in which the unit sphere just fits."""
    return scenes.camera(size=(SIZE, SIZE), type="ORTHO", ortho_scale=2)


def lit_side(toward, threshold=0.6, is_lamp=False):
    """For the front view of the unit sphere: which pixels are surely lit, and surely shaded."""
    x, z = np.meshgrid(*[(np.arange(SIZE) + 0.5) / SIZE * 2 - 1] * 2)
    normal = np.stack([x, -np.sqrt((1 - x * x - z * z).clip(0)), -z], -1)
    ray = np.array(toward) - normal * is_lamp
    brightness = 0.5 + 0.5 * (normal * ray).sum(-1) / measure.norm(ray)
    inside = np.hypot(x, z) < 0.95
    return inside & (brightness > threshold + 0.015), inside & (brightness < threshold - 0.015)


def assert_lit(picture, *light, base=0.8, **more):
    lit, shaded = lit_side(*light, **more)
    assert min(lit.sum(), shaded.sum()) > 500
    assert picture[lit][:, 0] == pytest.approx(base, abs=1e-3)
    assert picture[shaded][:, 0].max() < 0.9 * base


def slots(*objects):
    return [
        ([(slot.link, slot.material) for slot in obj.material_slots], obj.data.materials[:])
        for obj in objects
    ]


@pytest.mark.slow
@pytest.mark.parametrize("tones", [2, 3, 4, 5])
def test_a_ball_shows_that_many_flat_tones_and_its_shades_are_not_grey(front, tones):
    pictures.light((1, -0.3, 0.3))
    pictures.ball()
    sakuga.cel_add(tones=tones)
    *shades, lit = pictures.colours(render())
    assert (len(shades), lit) == (tones - 1, pytest.approx([0.8] * 3, abs=1e-3))
    assert all(green < 0.95 * min(red, blue) for red, green, blue in shades)


@pytest.mark.slow
@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1), (0.01, 0.01, 0.01), (100, 50, -20)])
def test_the_border_is_where_the_sun_puts_it_at_any_scale(front, scale):
    pictures.light((1, -1, 1))
    ball = pictures.ball(segments=64, scale=scale)
    ball.data.transform(ball.matrix_world.inverted())
    if np.prod(scale) < 0:
        ball.data.flip_normals()
    sakuga.cel_add()
    assert_lit(render(), (1, -1, 1))


@pytest.mark.slow
def test_tones_follow_a_keyed_lamp_and_the_panels_settings(front):
    lamp, other = pictures.light((2, -2, 0), "POINT"), pictures.light((0, -1, 2))
    scenes.key(lamp, "location", {1: (2, -2, 0), 5: (-2, -1, 1)})
    ball = pictures.ball(segments=64)
    sakuga.cel_add(light=lamp.name)
    measure.at(5)
    assert_lit(render(), (-2, -1, 1), is_lamp=True)
    set_tones(ball, Light=other, Threshold_1=0.8, Shade_1=(0.5, 0.25, 1, 1))
    assert_lit(picture := render(), (0, -1, 2), 0.8)
    assert pictures.colours(picture)[0] == pytest.approx([0.4, 0.2, 0.8], abs=1e-3)
    set_tones(ball, Light=None, Direction=(1, 0, 0))
    assert_lit(render(), (1, 0, 0), 0.8)


def test_with_no_light_the_side_toward_the_camera_is_mostly_lit():
    scenes.camera((3, 4, 0), size=(64, 64))
    pictures.ball()
    sakuga.cel_add()
    picture = render()
    assert 0.6 < (picture[picture[..., 3] > 0][:, 0] > 0.79).mean() < 0.9


def test_texture_and_alpha_are_kept(front):
    paint, principled = pictures.material()
    image = pictures.stripes(paint.node_tree, (1, 0, 0, 1), (1, 1, 1, 0), (0, 0, 1, 1))
    paint.node_tree.links.new(image, principled.inputs["Base Color"])
    paint.node_tree.links.new(image.node.outputs["Alpha"], principled.inputs["Alpha"])
    pictures.card(paint)
    sakuga.cel_add()
    expected = np.array([(1, 0, 0, 1), (0, 0, 0, 0), (0, 0, 1, 1)])
    assert render()[80, [20, 80, 140]] == pytest.approx(expected, abs=1e-3)


def test_custom_normals_decide_the_tone(front):
    pictures.light((1, 0, 0))
    ball = pictures.ball()
    ball.data.normals_split_custom_set_from_vertices([(0.6, -0.8, 0)] * len(ball.data.vertices))
    sakuga.cel_add()
    assert (render()[40:120, 40:120, 0] > 0.79).all()


def biased_ball():
    pictures.light((1, -0.5, 0))
    ball = pictures.ball(pictures.material()[0])
    top = [vertex.index for vertex in ball.data.vertices if vertex.co.z > 0.1]
    ball.vertex_groups.new(name="Face").add(top, 1, "REPLACE")
    sakuga.cel_add(tones=3, bias_group="Face")
    set_tones(ball, Bias=0.7)
    return ball


def test_a_vertex_group_keeps_shade_away(front):
    biased_ball()
    picture = render()
    top = picture[:60][picture[:60, :, 3] > 0]
    assert top[:, 0] == pytest.approx(0.8, abs=1e-3)
    assert picture[110, 30, 0] < 0.7


@pytest.mark.slow
def test_eevee_shows_what_cycles_does(front):
    set_tones(biased_ball(), Rim=0.4)
    assert differing(render("EEVEE"), render()) < 0.002


def test_the_rim_brightens_only_the_lit_edge(front):
    pictures.light((1, 0, 0))
    ball = pictures.ball(segments=64)
    sakuga.cel_add()
    plain = render()
    set_tones(ball, Rim=0.6)
    columns = np.flatnonzero(render()[80, :, 0] > plain[80, :, 0] + 0.01)
    assert columns.tolist() == list(range(144, 160))  # Where x > 0.8, so facing < 0.6.


def test_a_turned_instance_is_lit_where_it_stands(front):
    pictures.light((1, -1, 1))
    ball = pictures.ball(segments=64, location=(0, 0, 9))
    sakuga.cel_add()
    cast = bpy.data.collections.new("Cast")
    cast.objects.link(ball)
    place = {"location": (0, 0, -9), "rotation_euler": (0, 0, 2)}
    scenes.add("Extra", instance_type="COLLECTION", instance_collection=cast, **place)
    assert_lit(render(), (1, -1, 1))


def test_a_crowd_of_a_toned_character_has_its_tones(front):
    pictures.light((1, -1, 1))
    ball = pictures.ball(segments=64, location=(0, 0, 9))
    sakuga.cel_add()
    sakuga.crowd_add(character=ball.name, count=1, mode="AIR")
    front.location.xz = measure.agents(bpy.context.object)[0, [0, 2], 3]
    front.location.y = -50
    assert_lit(render(), (1, -1, 1))


@pytest.mark.slow
@pytest.mark.parametrize("variety", [0, 0.5])
@pytest.mark.parametrize("steps", ["real tones", "tones real", "tones real clear", "twin tones"])
def test_a_crowd_shows_the_tones_of_a_shared_mesh(scene, front, steps, variety):
    scene.frame_end = 2
    pictures.light((1, -1, 1))
    ball = pictures.ball(pictures.material(colour=(0.8,) * 3)[0], location=(0, 0, 9))
    sakuga.crowd_add(character=ball.name, count=2, mode="AIR")
    crowd = bpy.context.object
    crowd.sakuga.crowd.colour_variety = variety
    sakuga.crowd_bake()
    for step in steps.split():
        scenes.select(crowd if step == "real" else ball)
        {
            "real": lambda: sakuga.crowd_agent_promote(agent=0),
            "twin": lambda: bpy.ops.object.duplicate(linked=True),
            "tones": lambda: sakuga.cel_add(tones=3),
            "clear": sakuga.cel_clear,
        }[step]()
    sakuga.update_all()
    for obj in scene.objects:
        obj.hide_render = obj.type == "MESH" and obj != crowd
    front.location.xz = measure.agents(crowd)[0, [0, 2], 3]
    front.location.y, front.data.ortho_scale = measure.agents(crowd)[0, 1, 3] - 3, 1.6
    picture = render()
    flat = len(np.unique(picture[picture[..., 3] > 0].round(3), axis=0)) <= 6
    assert (flat and len(pictures.colours(picture)) >= 3) == ("clear" not in steps)


def test_an_agent_that_is_made_real_has_tones_like_any_character(front):
    ball = pictures.ball(pictures.material()[0])
    sakuga.cel_add()
    sakuga.crowd_add(character=ball.name, count=2, mode="AIR")
    bpy.context.object.sakuga.crowd.colour_variety = 0.5
    sakuga.crowd_agent_promote(agent=0)
    nodes = bpy.context.object.active_material.node_tree.nodes
    assert nodes["Sakuga Tones"].node_tree == ball.sakuga.cel.shader
    sakuga.cel_clear()
    assert "Sakuga Tones" not in bpy.context.object.active_material.node_tree.nodes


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


@pytest.mark.slow
def test_a_saved_file_follows_its_light_without_sakuga(front, tmp_path):
    scenes.key(pictures.light((0, 0, 1)), "rotation_euler", {1: (0, 0, 0), 5: (0, np.pi / 2, 0)})
    pictures.ball(segments=64)
    sakuga.cel_add()
    blend, taken, script = (tmp_path / name for name in ("ball.blend", "taken.npy", "play.py"))
    bpy.ops.wm.save_as_mainfile(filepath=str(blend), copy=True)
    script.write_text(
        f"import sys\nsys.path += {sys.path!r}\nimport bpy, numpy, pictures\n"
        f"bpy.ops.wm.open_mainfile(filepath={str(blend)!r}, use_scripts=False)\n"
        "assert not dir(bpy.ops.sakuga)\nbpy.context.scene.frame_set(5)\n"
        f"numpy.save({str(taken)!r}, pictures.render())\n"
    )
    blender = [bpy.app.binary_path, "--background", "--factory-startup", "--python"]
    command = [*(blender if bpy.app.binary_path else [sys.executable]), script]
    subprocess.run(command, check=True, timeout=120)
    assert_lit(np.load(taken), (1, 0, 0))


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
