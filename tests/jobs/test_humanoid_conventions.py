"""The humanoid map on whole skeletons of each convention, with all, some or none of their names."""

import random
from dataclasses import replace

import bpy
import named_rigs
import numpy as np
import pytest
import scenes
from named_rigs import CONVENTIONS, ENGLISH, JOINTS
from sakuga.bridge.animation import pose
from sakuga.solvers.humanoid import mapping
from sakuga.solvers.math import rotations

sakuga = bpy.ops.sakuga
TRUNK = "- a:hips b:spine c:chest\na @d:thigh @e:shin @f:foot @g:toe"
NECK = "c h:neck i:head"
ARMS = "c @j:shoulder @k:upper_arm @m:forearm @n:hand"
MORE_JOINTS = JOINTS | {
    "scarf": (0, -0.06, 1.44),
    "scarf_end": (0, -0.12, 1.25),
    "ponytail": (0, 0.1, 1.66),
    "ponytail_end": (0, 0.25, 1.4),
    "sleeve": (0.5, 0.02, 1.35),
    "sleeve2": (0.75, 0.02, 1.3),
    "sleeve3": (1, 0.02, 1.25),
    "wing": (0.05, 0.1, 1.35),
    "wing2": (0.4, 0.2, 1.6),
    "wing3": (0.75, 0.3, 1.85),
    "wing4": (1, 0.35, 1.9),
}


def mapped(rig, names=None):
    """The true name of each role's bone, and the guesses, when the bones have these names."""
    skeleton = pose.skeleton(rig)
    found = mapping.read(replace(skeleton, names=tuple(names or skeleton.names)))
    return {role: skeleton.names[bone] for role, bone in found.roles.items()}, set(found.guessed)


def custom(*lines, fingers=ENGLISH):
    return named_rigs.build(("\n".join(lines), "Port Star", fingers), MORE_JOINTS)


def disguised(skeleton, rng, names):
    """With other names, at any facing and size."""
    turn, size = np.eye(4), 10 ** rng.uniform(-2, 2)
    turn[:3, :3] = rotations.about(skeleton.up, rng.uniform(0, 6.28))
    rest = turn @ skeleton.rest
    rest[:, :3, 3] *= size
    return replace(skeleton, names=tuple(names), rest=rest, lengths=skeleton.lengths * size)


def assert_same_joints(skeleton, found, wanted, roles):
    """By place, since a bone may have a nameless double, as MMD's legs do."""
    for role in roles:
        assert (role in found) == (role in wanted), role
        if role in wanted:
            true = skeleton.heads[skeleton.names.index(wanted[role])]
            assert skeleton.heads[found[role]] == pytest.approx(true, abs=1e-5), role


@pytest.mark.slow
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_each_convention_is_read_whole_and_without_a_guess(convention):
    rig, wanted = named_rigs.build(convention)
    assert mapped(rig) == (wanted, set())
    rig.rotation_euler.x = np.pi / 2
    assert mapped(scenes.select(rig)) == (wanted, set())


@pytest.mark.slow
@pytest.mark.parametrize("convention", CONVENTIONS)
def test_any_build_is_read_without_names_and_every_part_is_a_guess(convention):
    for seed in range(3):
        rig, wanted = named_rigs.build(convention, named_rigs.stylised(np.random.default_rng(seed)))
        skeleton, rng = pose.skeleton(rig), random.Random(seed)
        count = len(skeleton.names)
        for names in ([f"Bone.{n}" for n in range(count)], rng.sample(skeleton.names, count)):
            found = mapping.read(disguised(skeleton, rng, names))
            long_fingers = [r for r in mapping.DIGITS if r.replace("_1", "_3") in wanted]
            roles = (*mapping.ESSENTIAL, "shoulder.L", "shoulder.R", *long_fingers)
            assert_same_joints(skeleton, found.roles, wanted, roles)
            assert set(found.guessed) == set(found.roles)


@pytest.mark.slow
@pytest.mark.parametrize("convention", [name for name in CONVENTIONS if "twist" not in name])
def test_losing_some_names_loses_no_part_and_no_name_that_is_left(convention):
    rig, wanted = named_rigs.build(convention)
    skeleton = pose.skeleton(rig)
    for seed in range(20):
        rng = random.Random(seed)
        share = rng.uniform(0.1, 0.9)
        names = [f"Bone.{n}" if rng.random() < share else x for n, x in enumerate(skeleton.names)]
        found = mapping.read(disguised(skeleton, rng, names))
        # Acclaim's `lwrist` is in the forearm, but is what other rigs call a hand.
        is_misleading = {"lwrist", "rwrist"} & set(names)
        roles = [r for r in mapping.ESSENTIAL if not (is_misleading and r.startswith("hand"))]
        assert_same_joints(skeleton, found.roles, wanted, roles)
        for role in set(roles) & set(found.roles) - {"hips"}:
            assert role in found.guessed or not names[found.roles[role]].startswith("Bone.")
        for role in ("neck", "head"):
            if wanted[role] in names:
                assert skeleton.names[found.roles[role]] == wanted[role]


def test_good_names_are_kept_where_the_limbs_are_found_by_shape():
    rig, wanted = custom(
        TRUNK,
        ARMS,
        "c thorax:~collar neck:neck Neck1:neck2 Head:head",
        "@n @Index1:index_1 @Index2:index_2",
        "@n @Ring1:ring_1 @Ring2:ring_2",
    )
    found, guessed = mapped(rig)
    assert found == wanted
    assert {"upper_arm.L", "foot.R"} <= guessed
    assert not guessed & {"neck", "head", "index_1.L", "ring_2.R"}


@pytest.mark.parametrize(
    "lines",
    [
        ["c h:neck h2:neck2 i:head"],
        ["c h:neck h2:neck2 i:head top:crown"],
        ["c h:neck i:head top:crown"],
        ["c h:neck h2:neck2 i:head @o:eye", "h2 p:scarf q:scarf_end"],
        ["c h:neck i:head p:ponytail q:ponytail_end"],
        ["c h:neck i:head @o:eye", "i p:skull @q:ponytail"],
    ],
)
def test_the_head_is_where_the_neck_ends(lines):
    rig, wanted = custom(TRUNK, ARMS, *lines)
    assert mapped(rig)[0] == wanted


@pytest.mark.parametrize(
    "fingers",
    ["v w y z u", "- v w y z", "v w y", "Thumb v Middle w y", "v - w Ring y", "- v Middle"],
)
def test_unnamed_fingers_take_the_places_that_named_ones_leave(fingers):
    rig, wanted = custom(TRUNK, NECK, ARMS, "@n @_#1:#_1 @_#2:#_2 @_#3:#_3", fingers=fingers)
    found = mapped(rig)[0]
    assert found == wanted


def test_biped_numbers_its_fingers():
    fingers = "@n @Finger#:#_1 @Finger#1:#_2 @Finger#2:#_3"
    rig, wanted = custom(TRUNK, NECK, ARMS, fingers, fingers="0 1 2 3 4")
    found, guessed = mapped(rig)
    assert found == wanted
    assert not guessed & set(mapping.DIGITS)


@pytest.mark.parametrize(
    "line", ["@m @s1:sleeve @s2:sleeve2 @s3:sleeve3", "c @w1:wing @w2:wing2 @w3:wing3 @w4:wing4"]
)
def test_sleeves_and_wings_that_reach_past_the_fingers_are_no_arms(line):
    rig, wanted = custom(TRUNK, NECK, ARMS, "@n @#1:#_1 @#2:#_2 @#3:#_3", line)
    assert mapped(rig, map(str, range(len(rig.data.bones))))[0] == wanted


def test_a_name_on_a_bone_that_cannot_be_that_part_is_passed_over():
    rig, wanted = named_rigs.build("Mixamo")
    bones = rig.data.bones
    bones[wanted["head"]].name = wanted["head"] = "Skull"
    bones["mixamorig:LeftToe_End"].name = "mixamorig:Head"
    assert mapped(rig) == (wanted, {"head"})


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("convention", ["Acclaim", "Character Creator", "MMD", "Second Life"])
def test_a_mangled_rig_gets_a_map_that_keeps_corrections_and_uses_no_bone_twice(convention):
    whole = pose.skeleton(named_rigs.build(convention)[0])
    count = len(whole.names)
    for seed in range(200):
        rng = np.random.default_rng(seed)
        moved, rehung, unnamed = rng.random((3, count)) < rng.random((3, 1)) ** 2
        rest = whole.rest.copy()
        rest[moved] = rest[rng.integers(0, rng.choice([1, count]), moved.sum())]
        parents = np.where(rehung, rng.integers(-1, np.arange(count)), whole.parents)
        names = tuple(np.where(unnamed, "Bone", whole.names).tolist())
        roles = rng.choice(mapping.ROLES[:22], rng.integers(4), replace=False).tolist()
        given = dict(zip(roles, rng.permutation(count).tolist(), strict=False))
        found = mapping.find(replace(whole, rest=rest, parents=parents, names=names), given)
        assert given.items() <= found.items()
        assert len(set(found.values())) == len(found), seed


def test_guesses_are_reported_until_the_user_keeps_them(capfd):
    rig, _ = named_rigs.build("mocopi")
    rig.data.bones["head"].name = "Bone"
    sakuga.humanoid_find()
    assert "guessed by shape in 'Rig': 'Bone' as Head\n" in capfd.readouterr().out
    assert [part.name for part in rig.sakuga.humanoid.parts if part.is_in_doubt] == ["head"]
    rig.sakuga.humanoid.parts["head"].corrected = True
    sakuga.humanoid_find()
    assert "guessed" not in capfd.readouterr().out
    assert rig.sakuga.humanoid.parts["head"].bone == "Bone"


def waving(convention, path):
    """A .bvh in which the left arm drops 60° and its elbow bends 80°, and that arm's directions."""
    rig, roles = named_rigs.build(convention)
    arm = [rig.pose.bones[roles[f"{part}.L"]] for part in ("upper_arm", "forearm", "hand")]
    for bone, turn in zip(arm, ((-1.05, 0, 0), (0, 0, -1.4)), strict=False):
        bone.rotation_mode = "XYZ"
        scenes.key(bone, "rotation_euler", {1: (0, 0, 0), 6: turn})
    bpy.ops.export_anim.bvh(filepath=str(path), frame_start=1, frame_end=6)
    bpy.context.scene.frame_set(6)
    directions = [arm[1].head - arm[0].head, arm[2].head - arm[1].head]
    bpy.data.objects.remove(rig)
    return directions


@pytest.mark.slow
@pytest.mark.parametrize("convention", ["Acclaim", "Acclaim without fingers", "mocopi"])
def test_a_captured_arm_arrives_in_its_own_pose(convention, tmp_path, capfd):
    wanted = waving(convention, tmp_path / "wave.bvh")
    rig = scenes.mannequin()
    sakuga.retarget_files(filepath=str(tmp_path / "wave.bvh"))
    assert "guessed" not in capfd.readouterr().out
    bpy.context.scene.frame_set(6)
    arm = [rig.pose.bones[f"{part}.L"].head for part in ("upper_arm", "forearm", "hand")]
    for direction, start, end in zip(wanted, arm, arm[1:], strict=False):
        assert np.degrees(direction.angle(end - start)) < 3


def test_a_retarget_names_the_guesses_of_both_rigs(tmp_path, capfd):
    path = tmp_path / "wave.bvh"
    waving("mocopi", path)
    path.write_text(path.read_text().replace("JOINT l_hand", "JOINT mitt"))
    rig = scenes.mannequin()
    rig.data.bones["head"].name = "Bone"
    sakuga.retarget_files(filepath=str(path))
    report = capfd.readouterr().out
    assert f"guessed by shape in '{rig.name}': 'Bone' as Head" in report
    assert "wave.bvh': 'mitt' as Hand L" in report
