"""A first shot, with nothing but the buttons of the Steps panel."""

import addons
import bpy
import control_rigs
import measure
import numpy as np
import pictures
import pytest
import scenes
import snapshots
from sakuga.solvers.cycles import find_cycle

sakuga = bpy.ops.sakuga


def godette():
    sakuga.character_import(filepath=scenes.asset("godette.vrm"))
    return bpy.context.object


def rigify():
    rig = control_rigs.rigify()
    sakuga.body_from_bones()
    return scenes.select(rig)


@pytest.mark.slow
@pytest.mark.parametrize("character", [godette, rigify])
def test_the_steps_give_a_walker_in_front_of_a_crowd_that_walks_too(character):
    rig = character()
    camera = scenes.camera((5, 7, 1.5), (0, 0, 1))
    sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"), fit_range=True)
    sakuga.foot_lock()
    if character is godette:
        sakuga.sway_bake()
    sakuga.lines_live()
    sakuga.cel_add()
    body = max(rig.children, key=lambda each: len(getattr(each.data, "vertices", ())))
    frames = range(1, bpy.context.scene.frame_end, 13)
    shown = measure.over(frames, lambda: measure.vertices(body))
    widths = np.ptp(shown[..., 0], axis=1)
    assert widths[0] < 1.2 * widths[1:].max(), "The capture's T-pose shows"

    sakuga.crowd_add(count=12, behind=True)
    crowd = bpy.context.object
    sakuga.crowd_bake()
    agents = measure.over(frames, lambda: measure.agents(crowd))[..., :3, 3]
    away = -np.array(camera.location) * (1, 1, 0)
    assert (agents @ away).min() > (shown @ away).max()
    assert np.median(measure.norm(np.diff(agents, axis=0))) > 0.1


@pytest.mark.slow
def test_the_steps_work_on_an_mmd_model_as_mmd_tools_leaves_it_with_its_dance(scene):
    rig = addons.mmd_dance(addons.mmd_model(addons.MIKU))
    scenes.change(scene, frame_start=400, frame_end=424)
    scenes.camera((0, -3.5, 1), (0, 0, 0.9), size=(400, 400))
    scenes.select(rig.parent)
    measure.at(412)
    stiff = measure.tail(rig, "髪６.L")
    for step in ("foot_lock", "sway_setup", "sway_bake", "lines_live", "cel_add", "cel_fix_view"):
        getattr(sakuga, step)()
    measure.at(412)
    assert measure.norm(measure.tail(rig, "髪６.L") - stiff) > 0.05
    red, green, blue = pictures.render()[..., :3].reshape(-1, 3).T
    assert ((green > red + 0.3) & (blue > red + 0.3)).mean() > 0.03, "Her hair is teal"
    sakuga.crowd_add(count=4, behind=True)
    sakuga.crowd_bake()
    assert len(measure.agents(bpy.context.object)) == 4


@pytest.mark.slow
def test_lines_and_tones_reach_a_model_as_the_vrm_add_on_leaves_it():
    rig = addons.vrm_model("godette.vrm")
    scenes.camera()
    scenes.select(*(obj for obj in rig.children if obj.type == "EMPTY"))
    bpy.context.view_layer.objects.active = rig
    sakuga.lines_live()
    sakuga.cel_add()
    assert len(measure.vertices(bpy.data.objects[f"{rig.name} Lines"])) > 100
    assert bpy.data.objects["Body"].sakuga.cel.shader


def test_a_vrm_comes_with_its_name_and_its_springs():
    rig = godette()
    assert (rig.name, rig.type, bpy.context.selected_objects) == ("godette", "ARMATURE", [rig])
    assert len(rig.sakuga.sway.groups) == 3


@pytest.mark.parametrize(("given", "expected"), [((0, 0), [1, 1]), ((0, 0.5), [0, 0.5])])
def test_only_a_wholly_invisible_character_is_made_solid(tmp_path, given, expected):
    rig, path = scenes.rig(scenes.chain("Bone", [(0, 0, 0), (0, 0, 1)])), str(tmp_path / "a.fbx")
    for alpha in given:
        paint, principled = pictures.material()
        principled.inputs["Alpha"].default_value = alpha
        pictures.card(paint).parent = rig
    bpy.ops.export_scene.fbx(filepath=path)

    def alphas(of):
        trees = (card.active_material.node_tree for card in of.children)
        return sorted(tree.nodes["Principled BSDF"].inputs["Alpha"].default_value for tree in trees)

    sakuga.character_import(filepath=path)
    assert (alphas(bpy.context.object), alphas(rig)) == (expected, [*given])


def test_a_hidden_part_beside_an_unlit_one_stays_hidden(tmp_path):
    rig, path = scenes.rig(scenes.chain("Bone", [(0, 0, 0), (0, 0, 1)])), str(tmp_path / "a.glb")
    (hidden, principled), (unlit, _) = pictures.material(), pictures.material()
    principled.inputs["Alpha"].default_value = 0
    pictures.surface(unlit, pictures.node(unlit.node_tree, "ShaderNodeBackground", (1, 0, 0, 1)))
    for paint in (hidden, unlit):
        pictures.card(paint).parent = rig
    bpy.ops.export_scene.gltf(filepath=path)
    sakuga.character_import(filepath=path)
    nodes = [node for each in bpy.data.materials for node in each.node_tree.nodes]
    shaders = [node for node in nodes if node.type == "BSDF_PRINCIPLED" and node.outputs[0].links]
    assert [node.inputs["Alpha"].default_value for node in shaders] == [0, 0]


def test_a_file_without_an_armature_is_named_and_leaves_nothing(tmp_path):
    bpy.ops.mesh.primitive_cube_add()
    cube, path = bpy.context.object, str(tmp_path / "箱.glb")
    bpy.ops.export_scene.gltf(filepath=path)
    before = snapshots.take()
    with pytest.raises(RuntimeError, match=r"'箱\.glb' has no armature"):
        sakuga.character_import(filepath=path)
    assert not snapshots.since(before)
    assert (bpy.context.object, bpy.context.selected_objects) == (cube, [cube])


@pytest.mark.parametrize("seed", range(8))
def test_a_capture_is_cut_to_whole_cycles_and_a_cycle_is_not_cut(seed):
    random = np.random.default_rng(seed)
    period, (swing, lag) = random.uniform(0.6, 1.4), random.normal(size=(2, 30, 3))

    def take(seconds):
        times = np.linspace(0, seconds, round(20 * seconds) + 1)[:, None, None]
        return swing * np.sin(2 * np.pi * times / period + lag) + times * (0, -3, 0)

    assert find_cycle.within(take(2 * period), 2 * period) == (0, 1)
    seconds = period * (2.3 + 0.4 * random.random())
    turns = np.ptp(find_cycle.within(take(seconds), seconds)) * seconds / period
    assert turns > 0.9
    assert abs(turns - round(turns)) < 0.05
