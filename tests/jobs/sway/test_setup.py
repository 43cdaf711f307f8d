import json
import struct

import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes
from sakuga.panels import guides

sakuga = bpy.ops.sakuga


def found(rows, **transform):
    rig = scenes.rig(rows, **transform)
    sakuga.sway_setup()
    return rigs.swaying(rig)


def kinds(**parts):
    return {row[0]: kind.replace("_", " ") for kind, rows in parts.items() for row in rows}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("hair", "skirt", "tail", "cape"),
    [
        ("Hair", "Skirt", "Tail", "Cape"),
        ("後髪", "スカート_", "尻尾", "マント"),
        ("ﾎﾟﾆﾃ", "ｽｶｰﾄ", "しっぽ", "ケープ"),
        ("ushirogami", "sukato", "shippo", "manto"),
        ("J_Sec_Hair1_", "J_Sec_L_SkirtBack", "b_tail", "DEF-cloak."),
        ("backhair", "FRONTSKIRT", 'tail "a"', "mixamorig:Cape"),
        ("PonyTail", "leg_dress", "Tail", "Cape"),
    ],
)
def test_chains_are_found_by_name_and_no_body_bone_is(hair, skirt, tail, cape):
    parts = {
        "Long_Hair": rigs.ponytail(hair),
        "Skirt": rigs.skirt(skirt, 8),
        "Tail": rigs.tail(tail),
        "Cape": rigs.cape(cape),
    }
    assert found(rigs.body() + [row for rows in parts.values() for row in rows]) == kinds(**parts)


def nameless(rows, turn=lambda point: point):
    order = np.random.default_rng(0).permutation(len(rows))
    names = {row[0]: f"Bone.{number:03}" for row, number in zip(rows, order, strict=True)}
    return [
        (names[name], turn(head), turn(tail), names.get(parent))
        for name, head, tail, parent in rows
    ], names


@pytest.mark.parametrize("bones", [1, 4])
@pytest.mark.parametrize("y_up", [False, True])
def test_chains_are_found_by_structure_where_names_say_nothing(bones, y_up):
    parts = {
        "Long_Hair": rigs.ponytail("a", x=0.08) + rigs.ponytail("b", x=-0.08),
        "Skirt": rigs.skirt(chains=8, bones=bones),
        "Tail": rigs.tail(),
        "Cape": rigs.cape(),
    }
    rows = rigs.body() + [row for rows in parts.values() for row in rows]
    rows, names = nameless(
        rows, (lambda p: (100 * p[0], 100 * p[2], -100 * p[1])) if y_up else tuple
    )
    transform = {"scale": (0.01,) * 3, "rotation_euler": (np.pi / 2, 0, 0)} if y_up else {}
    assert found(rows, **transform) == {names[name]: kind for name, kind in kinds(**parts).items()}


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "kaykit_mage.glb",
        "m2m_sintel.glb",
        "quaternius_dress.fbx",
        "quaternius_robot.blend",
        "cmu_12_01_walk.bvh",
    ],
)
def test_a_real_rig_without_chains_has_none_found_with_or_without_its_names(name):
    rig = scenes.load(name)
    for _ in range(2):
        with pytest.raises(RuntimeError, match="No hair, skirt or tail bones were found"):
            sakuga.sway_setup()
        for number, bone in enumerate(list(rig.data.bones)):
            bone.name = f"joint{number}"


def test_godettes_hair_and_ribbon_are_found_and_not_their_end_marks():
    rig = scenes.load("godette.vrm")
    sakuga.sway_setup()
    expected = {
        bone.name
        for bone in rig.data.bones
        if bone.children and ("Hair" in bone.name or "Ribbon" in bone.name)
    }
    assert set(rigs.swaying(rig)) == expected


def test_controls_hubs_and_a_prefix_that_names_hair_are_left_out():
    extra = [
        ("skirt_root", (0, 0, 0.99), (0, 0, 0.9), "Hips"),
        ("Hair_IK", (0, 0.2, 1), (0, 0.2, 0.9), "Head"),
        ("head_tail", (0, 0, 1.6), (0, 0, 1.65), "Head"),
        ("wheelchair", (0, 0, 0.9), (0.1, 0, 0.9), "Hips"),
        ("sleeve", (0.3, 0, 1.05), (0.3, 0, 0.9), "L_Arm2"),
    ]
    rows = rigs.body() + extra + rigs.skirt(chains=4, bones=1, parent=lambda _: "skirt_root")
    rows = [
        (f"PonyGirl:{name}", head, tail, f"PonyGirl:{parent}") for name, head, tail, parent in rows
    ]
    assert found(rows) == {
        "PonyGirl:sleeve": "Sleeve",
        **{f"PonyGirl:Skirt0{n}_0": "Skirt" for n in range(4)},
    }


@pytest.mark.parametrize(("skip", "links"), [((), 16), ((15, 0, 1), 12)])
def test_a_skirt_is_a_closed_ring_or_open_where_it_has_a_gap(skip, links):
    rig = scenes.rig(rigs.body() + rigs.skirt(skip=skip))
    sakuga.sway_setup()
    ends = np.reshape(guides.lines(rig, ["chains"])[guides.LINK], (-1, 2, 3))
    assert len(ends) == 4 * links
    assert np.allclose(ends[:, 0, 2], ends[:, 1, 2], atol=1e-5)
    assert measure.norm(ends[:, 0] - ends[:, 1]).max() <= 2 * 0.28 * np.sin(np.pi / 16)


@pytest.mark.slow
def test_fitted_capsules_hold_the_legs_closely_and_taper(mannequin):
    sakuga.sway_setup()
    fitted = {collider.bone: collider for collider in mannequin.sakuga.colliders}
    # The mannequin's thigh is modelled from a radius of 66 mm to one of 39 mm.
    assert fitted["thigh.L"].radius[:] == pytest.approx((0.066, 0.039), abs=0.01)
    assert fitted["head"].radius[0] == pytest.approx(0.106, abs=0.02)
    assert [fitted[name].lower for name in ("hips", "shin.R", "chest", "hand.L")] == [
        True,
        True,
        False,
        False,
    ]


def test_bones_are_added_and_removed_by_selection_and_tuning_survives_a_new_set_up():
    rig = scenes.rig(rigs.body() + rigs.ponytail())
    sakuga.sway_setup()
    rig.sakuga.sway.groups[0].drag = 7
    sakuga.sway_assign(bone="Hair3", remove=True)
    bpy.ops.object.mode_set(mode="POSE")
    bpy.ops.pose.select_all(action="DESELECT")
    bpy.ops.object.select_pattern(pattern="Tongue*")
    sakuga.sway_group_add(preset="TAIL")
    sakuga.sway_setup()
    assert rigs.swaying(rig) == {
        **dict.fromkeys(("Hair0", "Hair1", "Hair2"), "Long Hair"),
        "Tongue0": "Tail",
        "Tongue1": "Tail",
    }
    assert rig.sakuga.sway.groups[0].drag == 7
    sakuga.sway_group_remove()
    assert set(rigs.swaying(rig).values()) == {"Long Hair"}


def test_a_users_preset_is_saved_and_applied_by_blenders_preset_system(tmp_path, monkeypatch):
    monkeypatch.setattr(bpy.utils, "user_resource", lambda *_, **__: str(tmp_path))
    group = scenes.change(
        rigs.dancer().sakuga.sway.groups[0], stiffness=(0.75, 0.5), collides="NONE"
    )
    sakuga.sway_preset_add(name="Wire")
    sakuga.sway_preset(preset="SKIRT")
    assert group.linked
    bpy.ops.script.execute_preset(
        filepath=str(tmp_path / "Wire.py"), menu_idname="SAKUGA_MT_sway_presets"
    )
    assert (group.stiffness[:], group.collides, group.linked) == ((0.75, 0.5), "NONE", False)


@pytest.mark.slow
def test_springs_and_colliders_are_read_from_godettes_vrm():
    rig = scenes.load("godette.vrm")
    for _ in range(2):
        sakuga.sway_from_vrm(filepath=str(scenes.ASSETS / "godette.vrm"))
    assert (len(rigs.swaying(rig)), len(rig.sakuga.sway.groups)) == (8, 3)
    radii = [round(each.radius[0], 3) for each in rig.sakuga.colliders if each.origin == "VRM"]
    assert sorted(radii) == [0.1, 0.15, 0.217, 1]
    rest = measure.tails(rig)
    sakuga.sway_bake()
    measure.at(24)
    assert np.allclose(measure.tails(rig), rest, atol=1e-3)


def write_vrm(path, extensions):
    """A Y-up file of the test figure's head, neck and chest, and the ponytail."""
    names = ["Chest", "L_Arm1", "Head", "Hair0", "Hair1", "Hair2"]
    heads = {name: np.array([x, z, -y]) for name, (x, y, z), *_ in rigs.body() + rigs.ponytail()}
    parents = [None, 0, 0, 2, 3, 4]
    nodes = [
        {
            "name": name,
            "translation": (heads[name] - (0 if parent is None else heads[names[parent]])).tolist(),
            "children": [child for child, above in enumerate(parents) if above == node],
        }
        for node, (name, parent) in enumerate(zip(names, parents, strict=True))
    ]
    text = json.dumps({"nodes": nodes, "extensions": extensions}).encode()
    path.write_bytes(struct.pack("<4sIII4s", b"glTF", 2, 20 + len(text), len(text), b"JSON") + text)
    return str(path)


def test_a_version_1_capsule_lands_on_its_bone_of_a_scaled_rig(tmp_path):
    rig = scenes.rig(
        [
            (n, np.multiply(h, 10), np.multiply(t, 10), p)
            for n, h, t, p in rigs.body() + rigs.ponytail()
        ]
    )
    capsule = {"offset": [0, 0.1, 0.02], "tail": [0.05, 0.1, 0.02], "radius": 0.07}
    springs = {
        "colliders": [
            {"node": 2, "shape": {"capsule": capsule}},
            {"node": 0, "shape": {"sphere": {"radius": 1}}},
        ],
        "colliderGroups": [{"colliders": [0]}],
        "springs": [
            {"name": "髪", "joints": [{"node": n} for n in (3, 4, 5)], "colliderGroups": [0]}
        ],
    }
    sakuga.sway_from_vrm(filepath=write_vrm(tmp_path / "髪.VRM", {"VRMC_springBone": springs}))
    assert rigs.swaying(rig) == {"Hair0": "髪", "Hair1": "髪"}
    (collider,) = (each for each in rig.sakuga.colliders if each.origin == "VRM")
    ends = [
        rig.data.bones[collider.bone].matrix_local @ end for end in (collider.start, collider.end)
    ]
    assert np.allclose(ends, [(0, -0.2, 14.8), (0.5, -0.2, 14.8)], atol=1e-3)
    assert collider.radius[0] == pytest.approx(0.7)


def test_a_file_that_is_no_vrm_or_has_no_springs_is_named(tmp_path):
    rig = scenes.rig(rigs.body())
    (tmp_path / "text.vrm").write_text("hello")
    for path, message in (
        (tmp_path / "gone.vrm", "cannot be read"),
        (tmp_path / "text.vrm", "not a valid VRM"),
        (
            write_vrm(
                tmp_path / "odd.vrm", {"VRMC_springBone": {"springs": [{"joints": [{}, {}]}]}}
            ),
            "not a valid VRM",
        ),
        (write_vrm(tmp_path / "still.vrm", {"VRM": {}}), "has no spring bones"),
        (
            write_vrm(
                tmp_path / "other.vrm",
                {"VRM": {"secondaryAnimation": {"boneGroups": [{"bones": [3]}]}}},
            ),
            "none of the bones",
        ),
    ):
        with pytest.raises(RuntimeError, match=message):
            sakuga.sway_from_vrm(filepath=str(path))
    assert not rig.sakuga.sway.groups


def test_a_word_for_hair_outweighs_a_place_on_the_face_but_eyelashes_are_no_hair():
    hair = ["hair_cheek.L", "hair_roll", "後髪2段目", "縦ロール", "kaminoke", "sidetail_L"]
    rows = [
        (name, (0.1, 0, 1.5), (0.1, 0, 1.45), "Head")
        for name in (*hair, "睫毛", "cheek.L", "eyebrow_hair")
    ]
    assert set(found(rigs.body() + rows)) == set(hair)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", ["sd_unitychan/Utc_sum_humanoid.fbx", "unitychan/Models/unitychan.fbx"]
)
def test_a_fringe_is_short_hair_and_a_skirt_of_few_chains_rests_as_it_is_modelled(name):
    sakuga.character_import(filepath=scenes.asset(name))
    rig = bpy.context.object
    sakuga.sway_setup()
    swaying, rest = rigs.swaying(rig), measure.tails(rig)
    assert (swaying["J_L_HairFront_00"], swaying["J_L_HairTail_00"]) == ("Short Hair", "Long Hair")
    sakuga.sway_bake()
    measure.at(24)
    assert measure.norm(measure.tails(rig) - rest).max() < 0.002


def test_a_coat_over_a_skirt_is_a_ring_of_its_own():
    coat = [
        (name, np.add(head, (0, 0, -0.3)), np.add(tail, (0, 0, -0.3)), parent)
        for name, head, tail, parent in rigs.skirt("CoatSkirt", chains=6, bones=2, drop=0.2)
    ]
    rig = scenes.rig(rigs.body() + rigs.skirt(chains=6, bones=2) + coat)
    sakuga.sway_setup()
    name_of = {bone.sakuga.uid: bone.name for bone in rig.pose.bones}
    links = {name: name_of[rig.pose.bones[name].sakuga.link] for name in rigs.swaying(rig)}
    for prefix in ("Skirt", "CoatSkirt"):
        for chain in range(6):
            assert links[f"{prefix}{chain:02}_1"] == f"{prefix}{(chain + 1) % 6:02}_1"


@pytest.mark.slow
def test_the_panels_of_a_cuff_stay_round_an_arm_that_is_lowered():
    sakuga.character_import(filepath=scenes.asset("unitychan/Models/unitychan.fbx"))
    sakuga.retarget_files(filepath=scenes.asset("cmu_12_01_walk.bvh"))
    sakuga.sway_setup()
    sleeves = bpy.data.objects["shirts_sode"]

    def ends():
        return measure.over(range(4, 25, 4), lambda: measure.vertices(sleeves))

    rigid = ends()
    sakuga.sway_bake()
    assert 0.005 < measure.norm(ends() - rigid).max() < 0.06
