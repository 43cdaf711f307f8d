"""Importing .vrm files, and reading their springs."""

import addons
import bpy
import measure
import numpy as np
import pictures
import pytest
import rigs
import scenes
import snapshots
import vrm_files
from vrm_files import twin_tails

sakuga = bpy.ops.sakuga


def imported(path):
    sakuga.character_import(filepath=path)
    return bpy.context.object


def spring(file, prefix, **more):
    joints = [{"node": file.node[f"{prefix}{number}"]} for number in range(4)]
    return {"joints": joints, **more}


def authors_colliders(rig):
    """The bone, ends at rest and radius of each."""
    return [
        (
            each.bone,
            [rig.data.bones[each.bone].matrix_local @ end for end in (each.start, each.end)],
            each.radius[0],
        )
        for each in rig.sakuga.colliders
        if each.origin == "VRM"
    ]


def test_godette_faces_front_with_her_shape_keys_and_no_rotated_object():
    path = scenes.asset("godette.vrm")
    bpy.ops.import_scene.gltf(filepath=path, disable_bone_shape=True)
    face = bpy.data.objects["Face"]
    face.data.shape_keys.key_blocks["target_5"].value = 1
    plain = measure.vertices(face), np.array([each.vector for each in face.data.corner_normals])

    bpy.ops.wm.read_homefile(use_empty=True)
    rig, face = imported(path), bpy.data.objects["Face"]
    face.data.shape_keys.key_blocks["ah"].value = 1
    normals = np.array([each.vector for each in face.data.corner_normals])
    assert np.allclose(measure.vertices(face), plain[0] * (-1, -1, 1), atol=1e-5)
    assert np.allclose(normals, plain[1] * (-1, -1, 1), atol=0.01)
    assert measure.head(rig, "lowerarm.l_Armature")[0] > 0.2
    assert all(np.allclose(obj.matrix_world, np.eye(4), atol=1e-6) for obj in (rig, face))


def test_a_mesh_on_a_bone_turns_round_with_a_version_0_model(tmp_path):
    rig, _ = vrm_files.skinned(rigs.body())
    points = np.array([(0.1, 0.2, 1.5), (0.2, 0.2, 1.5), (0.1, 0.3, 1.6)])
    hat = scenes.mesh(
        "Hat", points, [(0, 1, 2)], parent=rig, parent_type="BONE", parent_bone="Head"
    )
    hat.matrix_world = np.eye(4)
    imported(vrm_files.File(tmp_path / "a.vrm").as_version_0())
    assert np.allclose(measure.vertices(bpy.data.objects["Hat"]), points * (-1, -1, 1), atol=1e-5)


def test_shape_keys_without_names_take_those_of_their_expressions(tmp_path):
    _, skin = vrm_files.skinned(rigs.body())
    for name in ("Basis", "one", "two"):
        skin.shape_key_add(name=name).data[0].co.x += len(skin.data.shape_keys.key_blocks)
    file = vrm_files.File(tmp_path / "a.vrm")
    del file.json["meshes"][0]["extras"]
    binds = [{"node": file.node["Skin"], "index": index, "weight": 1} for index in (0, 1)]
    preset = {"happy": {"morphTargetBinds": binds}, "blink": {"morphTargetBinds": binds[1:]}}
    imported(file.as_version_1(expressions={"preset": preset}))
    assert bpy.data.shape_keys[0].key_blocks.keys() == ["Basis", "happy", "blink"]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("importer", ["sakuga", "gltf"])
def test_repeated_and_overlong_names_lose_no_spring(tmp_path, seed, importer):
    file, random = twin_tails(tmp_path / "a.vrm"), np.random.default_rng(seed)
    names = ["Hair", "Hair", "Hair.001", "Head", "Skin", "", "髪" * 30, "髪" * 30 + "左", "x" * 70]
    for name in (f"{prefix}{number}" for prefix in "AB" for number in range(4)):
        file.json["nodes"][file.node[name]]["name"] = str(random.choice(names))
    path = file.as_version_1(
        {"springs": [spring(file, "A", name="A"), spring(file, "B", name="B")]}
    )
    if importer == "sakuga":
        rig = imported(path)
    else:
        rig = scenes.load_file(path)
        sakuga.sway_from_vrm(filepath=path)
    found = {
        (group, *np.round(rig.data.bones[bone].head_local.xz, 3).tolist())
        for bone, group in rigs.swaying(rig).items()
    }
    heights = (1.5, 1.375, 1.25)
    wanted = [(group, x, z) for group, x in (("A", 0.1), ("B", -0.1)) for z in heights]
    assert [each[0] for each in sorted(found)] == [each[0] for each in sorted(wanted)]
    assert np.allclose([each[1:] for each in sorted(found)], [each[1:] for each in sorted(wanted)])


@pytest.mark.slow
@pytest.mark.parametrize("importer", ["sakuga", "add-on"])
def test_colliders_land_where_the_file_has_them_on_any_node(tmp_path, importer):
    file = twin_tails(tmp_path / "a.vrm")
    holder = file.add_node("Head", name="Holder", translation=[0.05, 0, 0])
    colliders = [
        {"node": file.node["Head"], "shape": {"capsule": {"offset": [0, 0.1, 0], "radius": 0.07}}},
        {"node": holder, "shape": {"sphere": {"offset": [0, 0.2, 0], "radius": 0.03}}},
    ]
    path = file.as_version_1(
        {
            "colliders": colliders,
            "colliderGroups": [{"colliders": [0, 1]}],
            "springs": [spring(file, "A", colliderGroups=[0])],
        }
    )
    rig = imported(path) if importer == "sakuga" else addons.vrm_model(path)
    sakuga.sway_setup()
    assert set(rigs.swaying(rig)) == {"A0", "A1", "A2"}, "B has no spring"
    capsule, sphere = authors_colliders(rig)
    assert capsule[0] == "Head"
    assert np.allclose(capsule[1], [(0, 0, 1.48), (0, 0, 1.38)], atol=1e-4)
    assert np.allclose(sphere[1], [(0.05, 0, 1.58)] * 2, atol=1e-4)
    assert np.allclose([capsule[2], sphere[2]], [0.07, 0.03], atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("importer", ["sakuga", "add-on"])
def test_each_joint_of_a_spring_keeps_its_own_radius(tmp_path, importer):
    file = twin_tails(tmp_path / "a.vrm")
    springs = [spring(file, "A"), spring(file, "B")]
    for each, radii in zip(springs, ((0.01, 0.01, 0.08), (0.01, 0.01, 0.01)), strict=True):
        for joint, radius in zip(each["joints"], radii, strict=False):
            joint["hitRadius"] = radius
    path = file.as_version_1({"springs": springs})
    rig = imported(path) if importer == "sakuga" else addons.vrm_model(path)
    sakuga.sway_setup()
    scenes.change(rig.sakuga.world, use_floor=True, floor=1.13)
    for mesh in rig.children:
        mesh.hide_render = True  # It extends past the last joint, and would touch the floor first.
    sakuga.sway_bake()
    measure.at(24)
    heights = [measure.head(rig, bone)[2] - 1.13 for bone in ("A3", "B3")]
    assert heights == pytest.approx([0.08, 0.01], abs=0.005)


@pytest.mark.slow
def test_a_softer_joint_swings_more_than_its_spring_s_first(tmp_path):
    file = twin_tails(tmp_path / "a.vrm")
    springs = [spring(file, "A"), spring(file, "B")]
    for each, values in zip(springs, ((4, 0.05, 0.05), (4, 4, 4)), strict=True):
        for joint, value in zip(each["joints"], values, strict=False):
            joint["stiffness"] = value
    rig = imported(file.as_version_1({"springs": springs}))
    rig.sakuga.world.wind, rig.sakuga.world.gusts = (0, 3, 0), 0
    rest = measure.head(rig, "A3")[1]
    sakuga.sway_bake()
    measure.at(24)
    soft, firm = (measure.head(rig, bone)[1] - rest for bone in ("A3", "B3"))
    assert soft > 1.5 * firm > 0


def test_a_model_without_a_skin_gets_an_armature_from_its_human_bones():
    rig = imported(scenes.asset("vrm1_expressions.vrm"))
    sakuga.humanoid_find()
    assert len([part for part in rig.sakuga.humanoid.parts if part.bone]) == 22


@pytest.mark.parametrize("version", [0, 1])
def test_mtoon_shows_its_own_colour_and_no_vertex_colours(tmp_path, version):
    vrm_files.skinned(rigs.body())
    card = pictures.card(pictures.material(colour=(0.5, 0.5, 0.5))[0], location=(0, 0, 5))
    painted = card.data.color_attributes.new("Paint", "FLOAT_COLOR", "POINT")
    painted.data.foreach_set("color", [1, 0, 0, 1] * len(painted.data))
    card.data.color_attributes.active_color = painted
    file = vrm_files.File(tmp_path / "a.vrm", export_vertex_color="ACTIVE")
    assert any("COLOR_0" in mesh["primitives"][0]["attributes"] for mesh in file.json["meshes"])
    if version == 0:
        mtoon = {"shader": "VRM/MToon", "vectorProperties": {"_Color": [0.5, 0.5, 0.5, 1]}}
        imported(file.as_version_0(materialProperties=[mtoon]))
    else:
        file.json["materials"][0]["extensions"] = {"VRMC_materials_mtoon": {"specVersion": "1.0"}}
        imported(file.as_version_1())
    nodes = bpy.data.materials["Paint"].node_tree.nodes
    base = next(node for node in nodes if node.type == "BSDF_PRINCIPLED").inputs["Base Color"]
    assert not base.is_linked
    assert base.default_value[1] == pytest.approx(0.5 if version else 0.214, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("height", [0.99, 1.0])
def test_a_spring_on_the_hub_of_a_skirt_swings_its_chains_as_one_sheet(tmp_path, height):
    hub = [("Skirt_Root", (0, 0, height), (0, 0, 1.05), "Hips")]
    vrm_files.skinned(rigs.body() + hub + rigs.skirt(chains=8, parent=lambda _: "Skirt_Root"))
    file = vrm_files.File(tmp_path / "a.vrm")
    group = {"comment": None, "bones": [file.node["Skirt_Root"], -1], "colliderGroups": None}
    rig = imported(file.as_version_0(secondaryAnimation={"boneGroups": [group]}))
    swaying = rigs.swaying(rig)
    assert (len(swaying), set(swaying.values())) == (32, {"Skirt"})
    assert all(rig.pose.bones[bone].sakuga.link for bone in swaying)
    sakuga.sway_bake()


def test_incomplete_entries_are_passed_over(tmp_path):
    file = twin_tails(tmp_path / "a.vrm")
    springs = {
        "colliders": [{"node": 0, "shape": {}}],
        "colliderGroups": [{"name": "Empty"}, {"colliders": [0, 9]}],
        "springs": [{"name": "None"}, spring(file, "A", colliderGroups=[0, 1, 7])],
    }
    assert set(rigs.swaying(imported(file.as_version_1(springs)))) == {"A0", "A1", "A2"}


def test_damaged_springs_give_a_warning_and_damaged_nodes_leave_nothing(tmp_path, capfd):
    file = twin_tails(tmp_path / "a.vrm")
    rig = imported(
        file.as_version_1({"springs": [{"joints": [{"node": 0, "stiffness": "x"}, {}]}]})
    )
    assert not rig.sakuga.sway.groups
    assert "bones; 'a.vrm' is not a valid VRM" in capfd.readouterr().out

    before = snapshots.take()
    file.json["nodes"][file.node["A3"]]["children"] = [file.node["A0"]]
    with pytest.raises(RuntimeError, match=r"'a\.vrm' is not a valid VRM"):
        imported(file.as_version_1())
    assert not snapshots.since(before)
