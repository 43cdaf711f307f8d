"""The expression map: by each convention's names, by what authors store, and as corrected."""

import addons
import bpy
import faces
import pytest
import scenes
import vrm_files

sakuga = bpy.ops.sakuga
BASIC = ("blink", "blinkLeft", "blinkRight", "aa", "ih", "ou", "ee", "oh")
VROID = ["EYE_Close", "EYE_Close_L", "EYE_Close_R", "MTH_A", "MTH_I", "MTH_U", "MTH_E", "MTH_O"]
CONVENTIONS = {
    "VRM 0": ["Blink", "Blink_L", "Blink_R", "A", "I", "U", "E", "O"],
    "MMD": ["まばたき", "ウィンク", "ウィンク右", "あ", "い", "う", "え", "お"],
    "MMD in other spellings": ["まばたき", "ウインク", "ｳｨﾝｸ２右", "あ", "い", "う", "え", "お"],
    "VRoid": [f"Fcl_{name}" for name in VROID],
    "old VRoid": [f"Face.M_F00_000_00_Fcl_{name}" for name in VROID],
    "VRChat": ["Blink", "vrc.blink_left", "vrc.blink_right"]
    + [f"vrc.v_{name}" for name in ("aa", "ih", "ou", "e", "oh")],
    "Unity": [f"blendShape1.{name}" for name in ("EYE_DEF_C", "blink.L", "blink.R", *VROID[3:])],
}


def found(rig):
    """The map as the panel lists it."""
    scenes.select(rig)
    sakuga.expressions_find()
    listed = {
        entry.name: {bind.shape: round(bind.weight, 3) for bind in entry.binds if bind.shape}
        for entry in rig.sakuga.expressions.map
    }
    return {name: binds for name, binds in listed.items() if binds}


@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_is_found_among_other_shape_keys(convention):
    names = CONVENTIONS[convention]
    listed = found(faces.figure(["Belly", "Arm.A", *reversed(names), "Fcl_HA_Hide"]))
    assert [listed[each] for each in BASIC] == [{name: 1} for name in names]


def test_arkit_blinks_with_both_lids_and_mixes_its_vowels():
    names = ["eyeBlinkLeft", "eyeBlink_R", "jawOpen", "mouthFunnel", "mouthPucker"]
    listed = found(faces.figure([*names, "eyeLookOutLeft", "eyeLookInRight"]))
    assert listed["blink"] == {"eyeBlinkLeft": 1, "eyeBlink_R": 1}
    assert listed["oh"].keys() == {"jawOpen", "mouthFunnel"} and "mouthPucker" in listed["ou"]
    assert listed["lookLeft"] == {"eyeLookOutLeft": 1, "eyeLookInRight": 1}


def test_a_lone_letter_is_no_vowel_and_a_missing_vowel_is_mixed_and_marked():
    assert not found(faces.figure(["A", "B", "C"], name="Prop"))
    rig = faces.figure(["あ", "い"])
    assert found(rig)["ee"].keys() == {"あ", "い"}
    assert [rig.sakuga.expressions.map[each].guessed for each in ("aa", "ee")] == [False, True]


def test_meshes_of_different_conventions_all_take_part():
    rig = faces.figure(["Fcl_EYE_Close", "まばたき"])
    faces.add_face(rig, ["まばたき"], "Lashes")
    sakuga.blink_bake()
    assert faces.values(rig, "Fcl_EYE_Close", "まばたき").max(0).tolist() == [1, 0]
    assert faces.values(bpy.data.meshes["Lashes"].shape_keys, "まばたき").max() == 1


def test_winks_are_sided_by_the_lids_that_they_move():
    rig = faces.figure(["blinkLeft", "blinkRight"])
    left, right = faces.shapes(rig).key_blocks[1:]
    left.name, right.name = "ウィンク右", "ウィンク"
    assert found(rig)["blinkLeft"] == {"ウィンク右": 1}


def test_a_correction_is_used_kept_and_outdates_the_result():
    rig = faces.figure(["blink", "Squeeze"])
    sakuga.blink_bake()
    found(rig)
    rig.sakuga.expressions.map["blink"].binds[0].shape = "Squeeze"
    assert found(rig)["blink"] == {"Squeeze": 1}
    sakuga.update_all()
    assert faces.values(rig, "blink", "Squeeze").max(0).tolist() == [0, 1]
    sakuga.expression_assign(expression="blink", shape_key="blink", weight=0.5, add=True)
    assert found(rig)["blink"] == {"Squeeze": 1, "blink": 0.5}
    sakuga.expression_assign(expression="blink", shape_key="")
    assert "blink" not in found(rig)
    sakuga.expressions_find(reset=True)
    assert found(rig)["blink"] == {"blink": 1}
    with pytest.raises(RuntimeError, match="no shape key named 'Nose'"):
        sakuga.expression_assign(expression="aa", shape_key="Nose")


def test_a_name_with_quotes_stays_a_name():
    name = 'lids"].mute \\ 目'
    rig = faces.figure([name])
    sakuga.expression_assign(expression="blink", shape_key=name)
    sakuga.blink_bake()
    assert faces.values(rig, name).max() == 1


def vrm_file(folder, version):
    """Its shape keys and eye bones have names that say nothing. A hat has one of the same name."""
    rig = faces.figure(["s0", "s1", "s2", "blink"])
    faces.add_face(rig, ["s1"], "Hat")
    rig.data.bones["Eye_L"].name, rig.data.bones["Eye_R"].name = "b1", "b2"
    file = vrm_files.File(folder / "figure.vrm")
    node, eyes = file.node["Figure Face"], {"leftEye": "b1", "rightEye": "b2"}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(vrm_files, "PARTS", vrm_files.PARTS | eyes)
        if version == 1:
            binds = [{"node": node, "index": n, "weight": w} for n, w in ((1, 1), (2, 0.5))]
            presets = {"blink": {"morphTargetBinds": binds}, "aa": {"morphTargetBinds": binds[1:]}}
            sides = ("HorizontalInner", "HorizontalOuter", "VerticalUp", "VerticalDown")
            look = {f"rangeMap{each}": {"inputMaxValue": 90, "outputScale": 8} for each in sides}
            return file.as_version_1(
                expressions={"preset": presets}, lookAt={"type": "bone", **look}
            )
        mesh = file.json["nodes"][node]["mesh"]
        binds = [{"mesh": mesh, "index": n, "weight": w} for n, w in ((1, 100), (2, 50))]
        groups = [
            {"name": "Shut", "presetName": "blink", "binds": binds},
            {"name": "Open", "presetName": "a", "binds": binds[1:]},
        ]
        sides = ("HorizontalInner", "HorizontalOuter", "VerticalUp", "VerticalDown")
        look = {f"lookAt{each}": {"xRange": 90, "yRange": 8} for each in sides}
        return file.as_version_0(blendShapeMaster={"blendShapeGroups": groups}, firstPerson=look)


@pytest.mark.slow
@pytest.mark.parametrize("version", [0, 1])
@pytest.mark.parametrize("importer", ["own", "add-on"])
def test_a_vrms_presets_eyes_and_range_come_before_names(tmp_path, version, importer):
    path = vrm_file(tmp_path, version)
    if importer == "own":
        sakuga.character_import(filepath=path)
    rig = bpy.context.object if importer == "own" else addons.vrm_model(path)
    listed = found(rig)
    addons.disable_all()
    assert found(rig) == listed
    assert (listed["blink"], listed["aa"]) == ({"s1": 1, "s2": 0.5}, {"s2": 0.5})
    assert [eye.bone for eye in rig.sakuga.expressions.eyes] == ["b1", "b2"]
    sakuga.blink_bake()
    for name, closed in (("Figure Face", 1), ("Hat", 0)):
        assert faces.values(bpy.data.objects[name].data.shape_keys, "s1").max() == closed
    way = 1 if version else -1  # The figure was written facing the wrong way for VRM 0.x.
    scenes.camera((3, -2 * way, 1.5))
    sakuga.look_at_bake()
    assert 6 < abs(faces.yaw(rig, "b1") - faces.yaw(rig, "Head")) < 8.01


def test_a_vrm_with_broken_expressions_opens_and_is_read_by_its_names(tmp_path):
    faces.figure()
    broken = {"preset": {"blink": {"morphTargetBinds": [{"node": 0, "index": 0, "weight": "x"}]}}}
    sakuga.character_import(
        filepath=vrm_files.File(tmp_path / "a.vrm").as_version_1(expressions=broken)
    )
    assert found(bpy.context.object)["blink"] == {"blink": 1}


@pytest.mark.slow
@pytest.mark.parametrize("is_bound", [False, True])
def test_an_mmd_group_morph_blinks_with_or_without_bound_sliders(is_bound):
    rig = addons.mmd_model(addons.MIKU)
    root, key = rig.parent.mmd_root, rig.children[0].data.shape_keys
    root.vertex_morphs["まばたき"].name = "閉じ"
    group = scenes.change(root.group_morphs.add(), name="まばたき")
    scenes.change(group.data.add(), name="閉じ", morph_type="vertex_morphs")
    if is_bound:
        scenes.select(rig.parent)
        bpy.ops.mmd_tools.morph_slider_setup(type="BIND")
    scenes.select(rig)
    sakuga.blink_bake()
    assert faces.values(key, "閉じ").max() == pytest.approx(1)


@pytest.mark.slow
def test_unity_chan_blinks_lids_and_lashes_together():
    sakuga.character_import(filepath=scenes.asset("unitychan/Models/unitychan.fbx"))
    sakuga.blink_bake()
    lids, lashes = (
        faces.values(bpy.data.objects[name].data.shape_keys, "EYE_DEF_C")
        for name in ("EYE_DEF", "EL_DEF")
    )
    assert lids.max() == 1 and (lids == lashes).all()
