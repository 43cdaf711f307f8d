"""Reading .vmd files, and playing them on the standard skeleton."""

import numpy as np
import pytest
import vmd_files
from mathutils import Quaternion, Vector
from measure import degrees, norm
from sakuga.errors import SakugaError
from sakuga.solvers.mmd import playback, vmd
from sakuga.solvers.mmd.standard_skeleton import BONES
from vmd_files import X, Y, Z, bone, morph, switch

REST = {role: joint.head for role, joint in playback.joints().items()}


def motion_of(*sections, **named):
    return playback.motion(vmd.read(vmd_files.data(*sections, **named), "dance.vmd"))


def posed(bones, frames=(0,), **named):
    return motion_of(bones, **named).body(np.divide(frames, 30))


def turn(axis, angle):
    """In Blender's axes."""
    return np.array(Quaternion(axis, np.radians(angle)).to_matrix())


def bend(pose, side="L"):
    thigh, shin, foot = (pose[f"{part}.{side}"].head for part in ("thigh", "shin", "foot"))
    return degrees(shin - thigh, foot - shin)


def eased(handles, x):
    """From the roots of the cubic."""
    across, up = (
        [3 * a - 3 * b + 1, 3 * b - 6 * a, 3 * a, 0] for a, b in np.reshape(handles, (2, 2)).T / 127
    )
    roots = np.roots([*across[:3], -x])
    return np.polyval(up, min(roots, key=lambda root: abs(root - np.clip(root.real, 0, 1))).real)


@pytest.mark.parametrize("seed", range(8))
def test_each_channel_follows_its_own_curve_into_the_key(seed):
    random = np.random.default_rng(seed)
    curves = random.integers(0, 128, (4, 4)) if seed else [(127, 0, 0, 127), (0, 127, 0, 127)] * 2
    frames = random.uniform(10, 50, 9)
    keys = [
        bone("全ての親", 50, (1, 2, 3), Y, 100, curves),
        bone("全ての親", 10, curves=[(0, 127, 0, 127)] * 4),
    ]
    read = vmd.read(vmd_files.data(keys), "").bones["全ての親"]
    x, y, z, angle = ([eased(each, (frame - 10) / 40) for frame in frames] for each in curves)
    assert np.allclose(read.position(frames), np.transpose([x, z, y]) * (1, 3, 2), atol=1e-4)
    assert np.allclose(read.rotation(frames), [turn(Z, -100 * each) for each in angle], atol=1e-4)


def test_keys_hold_outside_their_range_and_the_last_of_a_frame_wins():
    keys = [bone("センター", frame, (x, 0, 0)) for frame, x in ((20, 9), (10, 1), (20, 3))]
    read = vmd.read(vmd_files.data(keys), "").bones["センター"]
    assert np.allclose(
        read.position(np.array([0, 10, 15, 20, 99]))[:, 0], (1, 1, 2, 3, 3), atol=1e-5
    )


def test_a_rotation_takes_the_shorter_way():
    pose = posed([bone("頭", 0, axis=Y, degrees=170), bone("頭", 2, axis=Y, degrees=-170)], [1])
    assert np.allclose(pose["head"].turn, turn(Z, 180), atol=1e-4)


@pytest.mark.parametrize("seed", range(10))
def test_the_ankle_reaches_its_target_and_the_knee_is_near_that_of_cyclic_descent(seed):
    random = np.random.default_rng(seed)
    offset, spin = random.uniform((-2, 2, -3), (2, 5, 3)), random.uniform(-50, 50)
    pose = posed([bone("左足ＩＫ", 0, offset), bone("左足", axis=Y, degrees=spin)])
    hip, knee, ankle = (Vector(REST[f"{part}.L"]) for part in ("thigh", "shin", "foot"))
    target, thigh = ankle + Vector(offset[[0, 2, 1]]) - hip, Quaternion(Z, np.radians(-spin))
    flexion = 0.1
    shin = Quaternion(X, flexion)
    for _ in range(400):
        wanted, now = thigh.inverted() @ target - (knee - hip), shin @ (ankle - knee)
        flexion = abs(flexion + wanted.yz.angle_signed(now.yz))
        shin = Quaternion(X, flexion)
        thigh = (thigh @ (knee - hip + shin @ (ankle - knee))).rotation_difference(target) @ thigh
    assert norm(pose["foot.L"].head - (hip + target)) < 1e-4
    assert degrees(pose["shin.L"].head - hip, np.array(thigh @ (knee - hip))) < 5
    assert np.allclose(pose["thigh.L"].turn[0] @ X, pose["shin.L"].turn[0] @ X)


def test_a_leg_points_straight_at_a_target_that_is_out_of_reach():
    pose = posed([bone("右足ＩＫ", 0, (-9, 0, -9))])
    hip = REST["thigh.R"]
    assert degrees(pose["foot.R"].head - hip, REST["foot.R"] + (-9, -9, 0) - hip) < 0.01
    assert bend(pose, "R") < 3


def test_a_target_on_the_hip_joint_folds_the_leg():
    pose = posed([bone("左足ＩＫ", 0, (REST["thigh.L"] - REST["foot.L"])[[0, 2, 1]])])
    assert bend(pose) > 175


def test_in_a_squat_the_knees_go_forward_and_the_feet_stay_flat():
    pose = posed([bone("センター", 0, (0, -4, 0))])
    assert pose["shin.L"].head[0, 1] < -3
    for role in ("foot.L", "toe.L", "foot.R", "toe.R"):
        assert norm(pose[role].head - REST[role]) < 0.02


def test_the_toe_target_aims_the_foot_and_turns_with_the_leg_target():
    tip, ankle = (BONES[name].head for name in ("左つま先IK", "左足首"))
    for key, wanted in (
        (bone("左つま先ＩＫ", 0, (1, 2, 0)), tip + (1, 0, 2) - ankle),
        (bone("左足ＩＫ", axis=Y, degrees=40), turn(Z, -40) @ (tip - ankle)),
    ):
        assert degrees(posed([key])["foot.L"].turn @ (tip - ankle), wanted) < 0.01


def test_ik_is_switched_on_its_frame_and_for_its_own_leg():
    bones = [bone("センター", 0, (0, -3, 0)), bone("センター", 40, (0, -3, 0))]
    switches = [switch(31, True), switch(10, False, ["左足ＩＫ"])]
    pose = posed(bones, [0, 9.9, 10, 30.9, 31], switches=switches)
    assert (bend(pose, "L") > 60).tolist() == [True, True, False, False, True]
    assert (bend(pose, "R") > 60).all()


def test_a_capture_without_switches_bends_its_knees_by_their_keys():
    bones = [bone("左ひざ", degrees=-80), bone("左足ＩＫ")]
    assert bend(posed(bones)) == pytest.approx(80, abs=3)
    assert bend(posed(bones, switches=[switch(0, True)])) < 4
    assert bend(posed([*bones, bone("左足ＩＫ", 9, (0, 1, 0))])) < 4


def test_the_waist_turns_the_hips_and_not_the_legs():
    pose = posed([bone("腰", degrees=30)], switches=[switch(0, False)])
    assert np.allclose(pose["hips"].turn, turn(X, -30), atol=1e-6)
    assert np.allclose(pose["thigh.L"].turn, np.eye(3))


def test_a_shrug_lifts_the_arm_without_turning_it():
    pose = posed([bone("左肩P", axis=Z, degrees=30)])
    assert pose["hand.L"].head[0, 2] > REST["hand.L"][2] + 0.3
    assert np.allclose(pose["hand.L"].turn, np.eye(3))


def test_a_twist_about_another_models_arm_moves_no_joint():
    axis = np.cos(0.75), -np.sin(0.75), 0
    pose = posed([bone("左手捩", axis=axis, degrees=90)])
    assert np.allclose(pose["hand.L"].head, REST["hand.L"])
    assert degrees(pose["hand.L"].turn @ Y, Y) == pytest.approx(90, abs=1)
    assert np.allclose(
        posed([bone("左腕捩", axis=axis, degrees=90)])["forearm.L"].head, REST["forearm.L"]
    )


@pytest.mark.parametrize(
    ("name", "role"),
    [
        *(
            ("上半身２", "chest"),
            ("上半身3", "upper_chest"),
            ("ｾﾝﾀｰ", "hips"),
            ("右肘", "forearm.R"),
        ),
        *(("左人差指１", "index_1.L"), ("左親指０", "thumb_1.L"), ("右小指3", "little_3.R")),
        *(("左足首D", "foot.L"), ("右足先EX", "toe.R"), ("グルーブ", "spine")),
    ],
)
def test_a_bone_is_known_however_it_is_spelled(name, role):
    pose = posed([bone(name, degrees=25)])
    assert np.allclose(pose[role].turn, turn(X, -25), atol=1e-5)


def test_a_spelling_that_rests_does_not_hide_the_one_that_moves():
    for moving, resting in (("上半身2", "上半身２"), ("上半身２", "上半身2")):
        pose = posed([bone(moving, degrees=25), bone(resting)])
        assert np.allclose(pose["chest"].turn, turn(X, -25), atol=1e-5)


def test_gaze_adds_each_eyes_own_turn_to_that_of_both():
    aside = [bone("両目", axis=Y, degrees=-10), bone("左目", axis=Y, degrees=-8)]
    for bones, wanted in ((aside, (14, 0)), ([bone("両目", degrees=12)], (0, 12))):
        motion = motion_of(bones)
        assert np.allclose(np.degrees(motion.gaze(np.zeros(1))), wanted, atol=1e-3)
        assert motion.body is None


def test_a_file_for_the_lips_does_not_move_the_body_that_it_keys_at_rest():
    morphs = [morph("あ", 30, 1), morph("あ", 0, 0), morph("い", 900, 0)]
    motion = motion_of([bone("センター"), bone("両目")], morphs)
    assert (motion.body, motion.eyes, motion.seconds) == (None, None, 1)
    weights = {name: each(np.array([0.25, 2])).tolist() for name, each in motion.morphs.items()}
    assert weights == {"あ": [0.25, 1], "い": [0, 0]}
    assert not motion_of([bone("頭", degrees=5)], morphs[2:]).morphs


@pytest.mark.parametrize(
    ("name", "cut"),
    [
        ("ハイライト消し左右", "ハイライト消し"),
        ("aハイライト消し左", "aハイライト消し"),
        ("ｳｨﾝｸ２右", "ｳｨﾝｸ２右"),
    ],
)
def test_a_long_name_is_cut_to_its_whole_characters(name, cut):
    assert [*motion_of(morphs=[morph(name, 0, 1)]).morphs] == [cut] == [vmd.stored_name(name)]


def test_the_rubbish_after_a_name_does_not_make_it_another():
    keys = [morph("あ", 0, 0), morph("あ", 10, 1).replace(b"\xfd", b"z")]
    assert vmd.read(vmd_files.data(morphs=keys), "").morphs["あ"].frames.tolist() == [0, 10]


def test_the_first_version_has_a_shorter_header():
    _, bones, *_ = vmd_files.parts([bone("頭", 7)])
    header = b"Vocaloid Motion Data file".ljust(30, b"\0") + bytes(10)
    assert vmd.read(header + bones, "").bones["頭"].frames.tolist() == [7]


def test_a_file_may_end_after_any_section_and_nowhere_else():
    parts = vmd_files.parts(**vmd_files.steps(), cameras=[vmd_files.camera(0)])
    whole, ends = b"".join(parts), np.cumsum(list(map(len, parts)))[1:]
    for size in range(25, len(whole) + 1):
        if size in ends:
            assert len(vmd.read(whole[:size], "").bones) == 4
        else:
            with pytest.raises(SakugaError, match=r"'cut\.vmd' is cut short"):
                vmd.read(whole[:size], "cut.vmd")


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
def test_a_damaged_file_is_refused_by_name_or_plays_with_finite_poses():
    random, original = np.random.default_rng(0), vmd_files.data(**vmd_files.steps())
    refusals = []
    for _ in range(400):
        try:
            motion = playback.motion(vmd.read(vmd_files.mutated(original, random), "odd.vmd"))
        except SakugaError as error:
            refusals.append(str(error))
            continue
        seconds = np.linspace(0, motion.seconds, 5)
        readers = motion.body and motion.pose, motion.eyes and motion.gaze, *motion.morphs.values()
        assert all(np.isfinite(read(seconds)).all() for read in readers if read)
    assert 80 < len(refusals) < 320
    assert all(each.startswith("'odd.vmd'") for each in refusals)
