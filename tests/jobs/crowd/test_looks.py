import bpy
import extras
import measure
import numpy as np
import pictures
import pytest
import scenes

sakuga = bpy.ops.sakuga


def test_each_character_has_its_share_its_own_poses_materials_and_props():
    rig = extras.stepper(rotation_euler=(0, 0, 2), scale=(0.5,) * 3)
    rig.children[0].data.materials.append(pictures.material("Cloth")[0])
    prop = scenes.change(
        extras.dart(), name="Wand", parent=rig, parent_type="BONE", parent_bone="hand"
    )
    prop.data.materials.append(pictures.material("Wood")[0])
    dart = scenes.change(extras.dart(), rotation_euler=(0, 0, -1))
    crowd, settings = extras.add(character="Stepper", count=40)
    scenes.select(crowd, dart)
    sakuga.crowd_character_add()
    settings.cast[1].share = 3
    extras.go_straight(settings)
    sakuga.crowd_bake()
    before, after = (measure.at(frame) or extras.shapes(crowd) for frame in (10, 11))
    assert set(map(len, after)) == {4, 20}
    assert list(map(len, after)).count(4) == pytest.approx(30, abs=1)
    was, now = (np.array([each for each in own if len(each) == 4]) for own in (before, after))
    assert np.median(measure.degrees(now[:, 0] - now[:, 1:].mean(1), (now - was).mean(1))) < 10
    instances = bpy.context.evaluated_depsgraph_get().object_instances
    worn = {
        frozenset(filter(None, (getattr(m, "name", "") for m in each.object.data.materials)))
        for each in instances
        if each.is_instance
    }
    assert worn == {frozenset(), frozenset(("Cloth", "Wood"))}

    settings.active_role = 0
    sakuga.crowd_character_remove()
    assert {len(each) for each in extras.shapes(crowd)} == {4}
    with pytest.raises(RuntimeError, match="needs a character"):
        sakuga.crowd_character_remove()


def test_a_character_that_would_not_fit_is_refused_and_changes_nothing():
    extras.dart()
    crowd, settings = extras.add(count=20, size=(3, 3, 0))
    radius = settings.radius
    scenes.change(extras.dart(), name="Giant", scale=(9,) * 3)
    scenes.select(crowd)
    with pytest.raises(RuntimeError, match="holds only"):
        sakuga.crowd_character_add(character="Giant")
    assert (len(settings.cast), settings.radius) == (1, radius)


def overhead(scale):
    return scenes.camera((0, 0, 30), size=(96, 96), type="ORTHO", ortho_scale=scale)


@pytest.mark.slow
@pytest.mark.parametrize("toned", [False, True])
def test_agents_differ_in_colour_and_the_characters_material_is_untouched(toned):
    paint, shader = pictures.material(colour=(0, 0, 0))
    shader.inputs["Base Color"].default_value = (0.1, 0.2, 0.8, 1)
    pictures.light((0, 0, 1))
    bpy.ops.mesh.primitive_plane_add(location=(99, 0, 0))
    model = bpy.context.object
    model.data.materials.append(paint)
    if toned:
        sakuga.cel_add()
    own, before = model.data.materials[0], len(bpy.data.materials)
    nodes = len(own.node_tree.nodes)
    crowd, settings = extras.add(count=9, arrangement="ROWS", size=(12, 12, 0))
    overhead(12)

    def colours():
        return pictures.render()[16::32, 16::32, :3].reshape(-1, 3)

    assert np.ptp(colours(), axis=0).max() < 0.02
    settings.colour_variety = 0.5
    sakuga.crowd_bake()
    varied = colours()
    assert np.ptp(varied[:, 0] / varied[:, 2]) > 0.3
    scenes.select(crowd)
    sakuga.crowd_agent_promote(agent=4)
    assert np.allclose(colours(), varied, atol=0.01)
    bpy.data.objects.remove(bpy.context.object)
    scenes.select(crowd)
    settings.colour_variety = 0
    sakuga.crowd_bake()
    assert (len(bpy.data.materials), len(own.node_tree.nodes)) == (before, nodes)


def test_stand_ins_show_in_the_viewport_only_and_outlast_a_bake():
    pictures.ball(location=(99, 0, 0))
    crowd, settings = extras.add(count=1, size=(0.1, 0.1, 0))
    overhead(3)
    full, picture = len(extras.shapes(crowd)[0]), pictures.render()
    settings.tree.nodes["Stand-ins"].boolean = True
    sakuga.crowd_bake()
    assert 8 < len(extras.shapes(crowd)[0]) < full / 2
    assert pictures.differing(pictures.render()[..., 3:], picture[..., 3:]) < 0.001


def test_agents_that_change_pose_have_motion_blur(scene):
    extras.stepper(location=(99, 0, 0))
    crowd, settings = extras.add(count=1, arrangement="ROWS", size=(0.1, 0.1, 0))
    scenes.change(settings, speed=12)
    sakuga.crowd_bake()
    measure.at(5)
    overhead(2).location.xy = measure.agents(crowd)[0, :2, 3]

    def half_covered():
        alpha = pictures.render(samples=8)[..., 3]
        return np.count_nonzero((alpha > 0.1) & (alpha < 0.9))

    sharp = half_covered()
    scenes.change(scene.render, use_motion_blur=True, motion_blur_shutter=1)
    assert half_covered() > 3 * sharp > 0


def test_a_character_far_from_its_origin_still_stands_on_its_path():
    bpy.ops.mesh.primitive_cube_add(location=(9, 0, -3))
    bpy.ops.object.transform_apply()
    crowd, _ = extras.add(count=2)
    sakuga.crowd_bake()
    measure.at(20)
    points, place = extras.shapes(crowd)[1], measure.agents(crowd)[1, :3, 3]
    assert np.allclose([*points.mean(0)[:2], points[:, 2].min()], place, atol=1e-4)
    sakuga.crowd_agent_promote(agent=1)
    assert np.allclose(measure.vertices(bpy.context.object), points, atol=1e-4)


def test_a_model_that_has_been_hidden_still_has_its_crowd_and_a_real_agent_shows():
    rig = extras.stepper()
    sakuga.lines_hull(world_width=0.01)
    crowd, _ = extras.add(character="Stepper", count=2)
    for obj in (rig, bpy.data.objects["Skin"]):
        scenes.change(obj, hide_render=True, hide_viewport=True)
    sakuga.crowd_bake()
    assert [len(each) for each in extras.shapes(crowd)] == [32, 32]
    sakuga.crowd_agent_promote(agent=0)
    measure.at(3)
    assert [each.hide_render for each in bpy.context.object.children_recursive] == [False, False]
