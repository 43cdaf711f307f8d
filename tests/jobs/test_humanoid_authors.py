"""The humanoid map that a model's author gave it comes before names and shape."""

import json
from dataclasses import replace
from pathlib import Path

import addons
import bpy
import mmd_rigs
import pytest
import scenes
from sakuga.jobs.results.input_hash import InputHasher
from sakuga.jobs.rig import humanoid as job
from sakuga.jobs.rig.rig_adapter import RigAdapter
from sakuga.solvers.humanoid import mapping

sakuga = bpy.ops.sakuga


def shown(rig, **options):
    sakuga.humanoid_find(**options)
    return {part.name: part.bone for part in rig.sakuga.humanoid.parts if part.bone}


def test_the_authors_map_ranks_between_corrections_and_names(mannequin):
    job.store_author_roles(mannequin, {"head": "neck", "jaw": "head", "leftToes": "gone"}, 1)
    mannequin.data.bones["neck"].name = "首筋"
    assert shown(mannequin)["head"] == "首筋"
    sakuga.humanoid_assign(role="head", bone="head")
    assert shown(mannequin)["head"] == "head"
    assert shown(mannequin, reset=True)["head"] == "首筋"


@pytest.mark.parametrize(("version", "role"), [(0, "thumb_1.L"), (1, "thumb_2.L")])
def test_the_thumb_is_read_by_the_files_version(mannequin, version, role):
    job.store_author_roles(mannequin, {"leftThumbProximal": "toe.L"}, version)
    assert shown(mannequin)[role] == "toe.L"


def test_a_whole_map_leaves_out_what_its_author_left_out(mannequin):
    named = {"hips": "hips", "spine": "chest", "head": "head"}
    for word, side in (("left", "L"), ("right", "R")):
        names = ("UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")
        pairs = zip(names, ("upper_arm", "forearm", "hand", "thigh", "shin", "foot"), strict=True)
        named |= {word + name: f"{bone}.{side}" for name, bone in pairs}
    job.store_author_roles(mannequin, named, 1)
    limbs = {bone: bone for bone in named.values() if "." in bone}
    assert shown(mannequin) == {"hips": "hips", "spine": "chest", "head": "head", **limbs}
    sakuga.humanoid_assign(role="toe.L", bone="toe.L")
    assert shown(mannequin)["toe.L"] == "toe.L"


@pytest.mark.parametrize(
    "named", [{"leftUpperArm": "hand.L", "leftHand": "forearm.L"}, {"head": "neck", "neck": "neck"}]
)
def test_a_map_that_is_no_body_is_passed_over(mannequin, named):
    wanted = shown(mannequin)
    job.store_author_roles(mannequin, named, 1)
    assert shown(mannequin) == wanted


def written_down(main, spine, fingers, sides, affix="{}"):
    """Roles from rows of names, as read from a model's outliner. `@` is the side."""
    rows = [(("hips", "neck", "head", *mapping.LIMBS), main), (mapping.SPINE, spine)]
    rows += [([f"{finger}_{n}" for n in (1, 2, 3)], row) for finger, row in fingers.items()]
    return {
        f"{part}.{side}" if "@" in name else part: affix.format(name.replace("@", word))
        for parts, row in rows
        for part, name in zip(parts, row.split(), strict=False)
        for side, word in zip("LR", sides, strict=True)
        if name != "-"
    }


def numbered(pattern, words, count=3):
    return {
        finger: " ".join(pattern.format(word, n, "０１２３"[n]) for n in range(1, count + 1))
        for finger, word in zip(("index", "middle", "ring", "little"), words.split(), strict=True)
    }


MMD = "センター 首 頭 肩.@ 腕.@ ひじ.@ 手首.@ 足.@ ひざ.@ 足首.@ "
MMD_FINGERS = numbered("{0}{2}.@", "人指 中指 薬指 小指")
MIKUS = {
    addons.MIKU: written_down(
        MMD + "つま先.@", "上半身", MMD_FINGERS | {"thumb": "親指１.@ 親指２.@"}, "LR"
    ),
    addons.APPEARANCE_MIKU: written_down(
        MMD + "-", "上半身 上半身2", MMD_FINGERS | {"thumb": "親指０.@ 親指１.@ 親指２.@"}, "LR"
    ),
}
UNITY_CHANS = {
    name: written_down(
        f"Hips Neck Head @Shoulder @Arm @ForeArm @Hand @UpLeg @Leg @Foot {toe}",
        "Spine Spine1 Spine2",
        numbered("@Hand{0}{1}", "Index Middle Ring Pinky", joints)
        | {"thumb": "@HandThumb1 @HandThumb2 @HandThumb3"},
        ("Left", "Right"),
        "Character1_{}",
    )
    for name, toe, joints in (
        ("unitychan/Models/unitychan.fbx", "@ToeBase", 3),
        ("sd_unitychan/Utc_sum_humanoid.fbx", "-", 2),
    )
}
GODETTE = written_down(
    "pelvis neck head shoulder.@ upper_arm.@ lowerarm.@ hand.@ thigh.@ shin.@ foot.@ toes.@",
    "tummy chest",
    {
        "thumb": "thumb.1.@ thumb.2.@ thumb.3.@",
        "index": "Finger.@ Finger.001.@ Finger.002.@",
        "middle": "f2a.@ f2b.@ f2c.@",
        "little": "f3a.@ f3b.@ f3c.@",
    },
    "lr",
    "{}_Armature",
)


def guessed(rig):
    return [part.name for part in rig.sakuga.humanoid.parts if part.guessed]


def renamed(rig, roles):
    """Give every bone a meaningless name, and return the roles under those."""
    new = {name: f"Bone {number}" for number, name in enumerate(rig.data.bones.keys())}
    for name in new:
        rig.data.bones[name].name = new[name]
    return {role: new[name] for role, name in roles.items()}


def assert_body_is_found_without_names(rig, wanted):
    skeleton = RigAdapter.of(rig).skeleton
    found = mapping.find(replace(skeleton, names=("",) * len(skeleton.names)))
    for role in (*mapping.ESSENTIAL, "neck", "thumb_1.L", "index_1.L", "middle_1.R"):
        assert skeleton.names[found[role]] == wanted[role]


@pytest.mark.slow
@pytest.mark.parametrize("name", MIKUS)
def test_an_mmd_model_is_read_by_its_japanese_names_after_renaming(name):
    rig = addons.mmd_model(name)
    assert (shown(rig), guessed(rig)) == (MIKUS[name], [])
    assert_body_is_found_without_names(rig, MIKUS[name])
    wanted = renamed(rig, MIKUS[name])
    assert (shown(rig), guessed(rig)) == (wanted, [])
    addons.disable_all()
    assert (shown(rig), guessed(rig)) == (wanted, [])


@pytest.mark.slow
@pytest.mark.parametrize("name", MIKUS)
def test_semi_standard_bones_change_only_the_hips_chest_and_toes(name):
    rig = mmd_rigs.semi_standard(name)
    toes = {f"toe.{side}": f"足先EX.{side}" for side in "LR"}
    wanted = renamed(rig, MIKUS[name] | {"hips": "腰", "chest": "上半身2", **toes})
    assert (shown(rig), guessed(rig)) == (wanted, [])


def test_a_changed_map_makes_a_retarget_out_of_date(mannequin):
    def inputs():
        trace = InputHasher({}, None)
        trace.roles(mannequin)
        return trace.finish(thorough=True)

    before = inputs()
    job.store_author_roles(mannequin, {"head": "neck"}, 1)
    after = inputs()
    mannequin.data.bones["neck"].name = "首筋"
    assert before != after == inputs()


def test_japanese_names_that_say_nothing_or_are_copies_give_way(mannequin):
    wanted = shown(mannequin)
    addons.enable("mmd_tools")
    for number, bone in enumerate(mannequin.pose.bones):
        bone.mmd_bone.name_j = "左腕" if "upper_arm" in bone.name else f"ボーン{number}"
    assert (shown(mannequin), guessed(mannequin)) == (wanted, [])


@pytest.mark.parametrize("name", UNITY_CHANS)
def test_unity_chan_and_her_chibi(name):
    bpy.ops.wm.fbx_import(filepath=scenes.asset(name))
    rig = scenes.select(next(each for each in bpy.data.objects if each.type == "ARMATURE"))
    assert (shown(rig), guessed(rig)) == (UNITY_CHANS[name], [])
    assert_body_is_found_without_names(rig, UNITY_CHANS[name])


@pytest.mark.slow
@pytest.mark.parametrize("version", ["0.0", "1.0"])
def test_the_vrm_add_ons_map_is_read_in_the_models_version(version):
    rig = addons.vrm_model("godette.vrm")
    extension = rig.data.vrm_addon_extension
    extension.spec_version = version
    # The add-on keeps a map for each version, so the other one is made to differ.
    old = next(each for each in extension.vrm0.humanoid.human_bones if each.bone == "leftToes")
    (extension.vrm1.humanoid.human_bones.left_toes if version == "0.0" else old).node.bone_name = ""
    assert (shown(rig), guessed(rig)) == (GODETTE, [])
    addons.disable_all()
    wanted = renamed(rig, GODETTE)
    assert (shown(rig), guessed(rig)) == (wanted, [])


def test_godette_has_her_little_finger_only_by_her_authors_map():
    rig = scenes.load("godette.vrm")
    assert shown(rig) == {role.replace("little", "ring"): bone for role, bone in GODETTE.items()}
    assert {role[:-4] for role in guessed(rig)} == {"index", "middle", "ring"}
    data = Path(scenes.asset("godette.vrm")).read_bytes()
    gltf = json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])
    entries = gltf["extensions"]["VRM"]["humanoid"]["humanBones"]
    named = {each["bone"]: gltf["nodes"][each["node"]]["name"] for each in entries}
    job.store_author_roles(rig, named, 0)
    assert (shown(rig), guessed(rig)) == (GODETTE, [])
