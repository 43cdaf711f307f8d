"""The motion that arrives, read back from Blender, on real and altered bodies."""

from dataclasses import replace
from zlib import crc32

import bpy
import control_rigs
import measure
import numpy as np
import performers
import pytest
import rigs
import scenes
import walkers
from mathutils import Euler, Matrix, Quaternion, Vector
from performers import Performer, apart, both, figure, limb_error, retarget

CAPTURED = ("walk", "jumps")


def head_turn(actor):
    return actor.turn(actor.head)


def foot_tilts(actor):
    ups = np.array([actor.turn(leg[2])[:, 2] for leg in actor.limbs[:2]])
    return measure.degrees(ups, np.array([0, 0, 1]))


def at_rest(actor, read):
    scenes.change(actor.rig.data, pose_position="REST")
    found = read(actor)
    scenes.change(actor.rig.data, pose_position="POSE")
    return found


def leg_length(actor):
    return measure.norm(np.diff(at_rest(actor, Performer.joints)[:2], axis=1)).sum() / 2


def assert_follows(source, target, head=0.1):
    assert limb_error(source, target).max() < 1
    assert apart(*both(source, target, head_turn)).max() < head


@pytest.mark.slow
@pytest.mark.parametrize("name", performers.SOURCES)
def test_every_source_on_every_humanoid(name):
    source = performers.add(name)
    when = performers.frames(source, 40 if name in CAPTURED else 10)
    for other in performers.TARGETS:
        target = performers.add(other, clip="")
        retarget(source, target, **({"frame_end": when[-1] // 5} if name == "jumps" else {}))
        shown = when[:8] if name == "jumps" else when
        joints, heads, tilts = (
            both(source, target, read, shown) for read in (Performer.joints, head_turn, foot_tilts)
        )
        assert measure.degrees(*np.diff(joints, axis=3)).max() < 1, other
        assert apart(*heads).max() < 0.1, other

        if name in CAPTURED:
            assert np.median(tilts[1].min(1)) < 6, other
        else:
            assert np.abs(tilts[0] - tilts[1]).max() < 0.1, other
        # The hips are at the right height if a foot stands where the source's does.
        sizes = np.array([[leg_length(source)], [leg_length(target)]])
        standing = [at_rest(each, Performer.joints)[0, 2, 2] for each in (source, target)]
        ankles = (joints[:, :, :2, 2, 2] - np.reshape(standing, (2, 1, 1))) / sizes[..., None]
        if name in CAPTURED:
            assert abs(np.median(ankles[1].min(1))) < 0.03, other
        else:
            stands = ((np.abs(ankles[0]) < 0.02) & (tilts[0] < 5)).any(1)
            assert np.abs(ankles[1].min(1)[stands]).min() < 0.02, other
        hips = joints[:, :, :2, 0, :2].mean(2) / sizes[..., None]
        assert np.allclose(*(hips - hips[:, :1]), atol=1e-3), other
        bpy.data.objects.remove(target.rig)


MMD = {
    **{"hips": "腰", "spine": "上半身", "chest": "上半身2", "neck": "首", "head": "頭"},
    **{"shoulder": "肩", "upper_arm": "腕", "forearm": "ひじ", "hand": "手首"},
    **{"thigh": "足", "shin": "ひざ", "foot": "足首", "toe": "つま先"},
}
VROID = {"upper_arm": "UpperArm", "forearm": "LowerArm", "thigh": "UpperLeg", "shin": "LowerLeg"}


def in_japanese(name):
    part, _, side = name.partition(".")
    return {"L": "左", "R": "右", "": ""}[side] + MMD.get(part, part)


def as_vroid(name):
    part, _, side = name.partition(".")
    return f"J_Bip_{side or 'C'}_{VROID.get(part, part.title())}"


def reshaped(actor, change):
    return performers.rested(actor, {n: change(m) for n, m in performers.rests(actor).items()})


def as_fbx(actor):
    def change(matrix):
        place, turn, _ = (Matrix.Rotation(-np.pi / 2, 4, "X") @ matrix).decompose()
        return Matrix.LocRotScale(place * 100, turn, None)

    scenes.change(actor.rig, scale=(0.01,) * 3, rotation_euler=(np.pi / 2, 0, 0))
    return reshaped(actor, change)


def facing_x(actor):
    return replace(reshaped(actor, Matrix.Rotation(np.pi / 2, 4, "Z").__matmul__), facing=np.pi / 2)


def with_arms_at(degrees):
    turns = {"upper_arm.L": ("Y", -degrees), "upper_arm.R": ("Y", degrees)}
    return lambda actor: performers.rested(actor, performers.posed(actor, **turns))


VARIANTS = {
    "fbx": as_fbx,
    "prefixed": lambda actor: actor.renamed('mixamorig1:"{}'.format),
    "mmd": lambda actor: actor.renamed(in_japanese),
    "vroid": lambda actor: actor.renamed(as_vroid),
    "unnamed": lambda actor: actor.renamed(lambda name: f"Bone.{crc32(name.encode())}"),
    "arms up": with_arms_at(45),
    "arms down": with_arms_at(-25),
    "facing x": facing_x,
    "turned": lambda actor: replace(
        actor, rig=scenes.change(actor.rig, rotation_euler=(0, 0, 1), location=(3, 2, 1)), facing=1
    ),
    "huge": lambda actor: replace(actor, rig=scenes.change(actor.rig, scale=(100,) * 3)),
}


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_an_altered_rig_takes_motion_and_gives_it_back(variant):
    source, altered, last = figure("Source", "Kick"), VARIANTS[variant](figure()), figure("Last")
    retarget(source, altered)
    assert_follows(source, altered)
    retarget(altered, last)
    every = both(source, last, lambda actor: [bone.matrix for bone in actor.rig.pose.bones])
    assert np.allclose(*every, atol=1e-4)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["walk", "ual"])
@pytest.mark.parametrize("variant", ["fbx", "mmd", "unnamed", "arms down", "facing x"])
def test_real_clips_on_altered_rigs(name, variant):
    source, target = performers.add(name), VARIANTS[variant](figure())
    retarget(source, target)
    assert_follows(source, target)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [None, 1, 2])
def test_other_bone_rolls_and_axes_twist_nothing(seed):
    random = np.random.default_rng(seed)

    def change(matrix):
        angles = (0, np.pi / 4, 0) if seed is None else random.uniform(-3, 3, 3)
        return matrix @ Euler(angles).to_matrix().to_4x4()

    source, target = figure("Source", "Run"), reshaped(figure(), change)
    retarget(source, target)
    names = source.rig.pose.bones.keys()
    assert apart(*both(source, target, lambda actor: [*map(actor.turn, names)])).max() < 0.05


def mid_stride(actor):
    measure.at(4)
    return {bone.name: bone.matrix.copy() for bone in actor.rig.pose.bones}


def along_x(actor):
    """Every bone along one axis from its parent, as some capture formats rest."""
    found = {}
    for bone in sorted(actor.rig.data.bones, key=lambda each: len(each.parent_recursive)):
        found[bone.name] = Matrix.Rotation(-np.pi / 2, 4, "Z")
        if above := bone.parent:
            offset = above.matrix_local.inverted() @ bone.head_local
            found[bone.name].translation = found[above.name] @ offset
    return found


@pytest.mark.slow
@pytest.mark.parametrize("is_named", [True, False])
@pytest.mark.parametrize("rest", [mid_stride, along_x])
def test_a_source_that_rests_mid_stride_or_as_no_body(rest, is_named):
    true, source, target = figure("True", "Walk"), figure("Source", "Walk"), figure()
    performers.rested(source, rest(source))
    retarget(source if is_named else VARIANTS["unnamed"](source), target)
    assert_follows(true, target, head=1)
    assert np.abs(np.diff(both(true, target, foot_tilts), axis=0)).max() < 1
    ankles = both(true, target, lambda actor: actor.joints()[:2, 2, 2])
    assert np.allclose(*ankles, atol=0.02)
    names = true.rig.pose.bones.keys()
    assert apart(*both(true, target, lambda actor: [*map(actor.turn, names)])).max() < 12


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["QUATERNION", "XYZ", "ZXY", "AXIS_ANGLE"])
def test_two_full_turns_have_no_flip(mode):
    source, target = figure("Source"), figure()
    scenes.key(
        scenes.change(source.rig.pose.bones["hips"], rotation_mode="XYZ"),
        "rotation_euler",
        {0: (0, 0, 0), 48: (0, 4 * np.pi, 0)},
    )
    for bone in target.rig.pose.bones:
        bone.rotation_mode = mode
    retarget(source, target)
    assert limb_error(source, target, np.arange(0, 48, 0.5).tolist()).max() < 0.1
    assert {bone.rotation_mode for bone in target.rig.pose.bones} == {mode}


def test_spines_of_other_lengths_share_the_bend():
    def rig(name, count):
        rows = [row for row in rigs.body() if row[0] not in ("Spine", "Chest")]
        spine = scenes.chain("Back", [(0, 0, z) for z in np.linspace(1, 1.3, count + 1)], "Hips")
        rows = [(*row[:3], spine[-1][0] if row[3] == "Chest" else row[3]) for row in rows]
        return scenes.rig([rows[0], *spine, *rows[1:]], name)

    source, target = rig("Source", 2), rig("Target", 6)
    for name in ("Back0", "Back1"):
        bend = {1: Quaternion((1, 0, 0), np.radians(30))}
        scenes.key(source.pose.bones[name], "rotation_quaternion", bend)
    bpy.ops.sakuga.retarget(source="Source")
    bends = [np.degrees(target.pose.bones[f"Back{n}"].rotation_quaternion.angle) for n in range(6)]
    assert np.allclose(bends, 10, atol=0.01)


@pytest.mark.slow
def test_fingers_come_along_and_a_mitten_closes_them_all():
    source, target = performers.add("ual", "Punch_Jab"), performers.add("sintel")
    retarget(source, target)
    measure.at(8)
    for own, other in (("f_index", "index"), ("f_pinky", "pinky"), ("thumb", "thumb")):
        first = np.diff([measure.head(source.rig, f"DEF-{own}.0{n}.R") for n in (1, 2, 3)], axis=0)
        second = np.diff([measure.head(target.rig, f"{other}_0{n}_r") for n in (1, 2, 3)], axis=0)
        assert measure.degrees(first, second).max() < 0.1
    retarget(performers.add("dress", "HumanArmature|HumanArmature|Female_Punch"), target)
    measure.at(8)
    for name in (f"{finger}_03_{side}" for finger in ("index", "pinky") for side in "lr"):
        assert target.rig.pose.bones[name].rotation_quaternion.angle > 0.3


@pytest.mark.slow
@pytest.mark.parametrize("name", ["godette", "mage", "sintel"])
def test_soles_walk_on_the_floor(name):
    target = performers.add(name, clip="", bare=False)
    skins = [each for each in target.rig.children if each.type == "MESH" and each.vertex_groups]

    def lowest():
        return min(measure.vertices(skin)[:, 2].min() for skin in skins)

    floor = at_rest(target, lambda _: lowest())
    retarget(performers.add("walk"), target)
    heights = (measure.over(range(20, 520, 35), lowest) - floor) / leg_length(target)
    assert abs(np.median(heights)) < 0.03
    assert heights.max() < 0.03
    assert heights.min() > -0.12  # The heel of a chibi's shoe is far behind its ankle.


def test_a_roll_keeps_a_chibis_head_above_the_floor():
    target = performers.add("mage", clip="")
    retarget(performers.add("ual", "Roll"), target)
    assert 0 < measure.over(range(36), lambda: measure.head(target.rig, "head")[2]).min() < 0.2


def test_a_source_whose_object_is_its_pelvis():
    true, source, target = figure("True", "Run"), figure("Source", "Run"), figure()
    hips, frames = source.rig.pose.bones["hips"], range(1, 18)
    carried = {
        f: (measure.at(f), hips.matrix @ hips.bone.matrix_local.inverted())[1] for f in frames
    }
    for curve in scenes.curves(source.rig.animation_data.action):
        curve.mute = '"hips"' in curve.data_path
    hips.matrix_basis = Matrix()
    scenes.key(source.rig, "location", {f: each.translation for f, each in carried.items()})
    scenes.key(source.rig, "rotation_euler", {f: each.to_euler() for f, each in carried.items()})
    retarget(source, target)
    joints = both(true, target, Performer.joints)
    assert measure.degrees(*np.diff(joints, axis=3)).max() < 0.1
    assert np.allclose(*joints[..., 2], atol=1e-3)


def test_a_foot_whose_toe_target_hangs_from_its_legs_target():
    """As in MMD."""
    source, target = figure("Source", "Kick"), figure()
    for side in "LR":
        ankle, ball = (
            target.rig.data.bones[f"{part}.{side}"].head_local for part in ("foot", "toe")
        )
        rows = [(f"leg IK.{side}", ankle, ball, "root")]
        rows += [(f"toe IK.{side}", ball, ball - Vector((0, 0, 0.1)), rows[0][0])]
        scenes.add_bones(target.rig, [(n, (*a,), (*b,), p) for n, a, b, p in rows])
        for (name, *_), bone, count in zip(rows, ("shin", "foot"), (2, 1), strict=True):
            target.rig.data.bones[name].use_deform = False
            control_rigs.constrain(target.rig, f"{bone}.{side}", "IK", name, chain_count=count)
    retarget(source, target)
    balls = both(source, target, lambda actor: measure.head(actor.rig, "toe.R"))
    assert np.allclose(*balls, atol=2e-3)


@pytest.mark.slow
def test_a_bird_goes_by_name():
    source = walkers.bare(scenes.load("m2m_bird.glb"))
    target = scenes.select(scenes.add("Twin", source.data.copy()))
    bpy.ops.sakuga.retarget(source=source.name)
    measure.at(5)
    for bone in source.pose.bones:
        own = target.pose.bones[bone.name].matrix_basis.to_3x3()
        assert apart(np.array(own), np.array(bone.matrix_basis.to_3x3().normalized())) < 1


def test_limbs_get_only_rotations():
    target = performers.add("godette")
    action = retarget(performers.add("mage"), target)
    paths = {curve.data_path for curve in scenes.curves(action)}
    assert {path for path in paths if "rotation" not in path} == {
        'pose.bones["pelvis_Armature"].location'
    }


def test_feet_that_hang_from_the_root_stay_on_their_shins():
    target = performers.add("dress", clip="")
    retarget(performers.add("walk"), target)
    gaps = measure.over(
        range(1, 500, 50),
        lambda: measure.head(target.rig, "Foot.L") - measure.tail(target.rig, "LowerLeg.L"),
    )
    assert np.ptp(measure.norm(gaps)) < 1e-3


@pytest.mark.slow
@pytest.mark.parametrize("limbs", ["IK", "POLE"])
def test_rigify_follows_in_ik_and_after_a_switch_to_fk(limbs):
    target = performers.performer(control_rigs.rigify(limbs), "rigify")
    source = figure("Source", "Kick")
    action = retarget(source, target)
    assert_follows(source, target)
    paths = {curve.data_path for curve in scenes.curves(action)}
    assert not [path for path in paths if any(kind in path for kind in ("DEF-", "ORG-", "MCH-"))]
    for bone in (each for each in target.rig.pose.bones if "IK_FK" in each):
        bone["IK_FK"] = 1.0
    target.rig.update_tag()
    assert_follows(source, target)


@pytest.mark.slow
@pytest.mark.parametrize("prefix", ["mixamorig1:", "Frame12_", "Armature|"])
def test_a_fox_goes_by_name_onto_a_larger_fox(prefix):
    source = walkers.bare(scenes.load("fox.glb"))
    scenes.play(source, "Run")
    target = scenes.add("Wolf", source.data.copy())
    target.data.transform(Matrix.Rotation(np.pi, 4, "Z") @ Matrix.Scale(2, 4))
    names = source.pose.bones.keys()
    for bone in target.data.bones:
        bone.name = prefix + bone.name
    scenes.select(target)
    bpy.ops.sakuga.retarget(source=source.name)
    for frame in (0, 7, 20):
        measure.at(frame)
        wanted = [measure.head(source, name) * (-2, -2, 2) for name in names[2:]]
        assert np.allclose([measure.head(target, prefix + n) for n in names[2:]], wanted, atol=0.05)


def test_a_tail_goes_by_name_and_other_bones_are_left_alone(capfd):
    source = scenes.rig(rigs.body() + rigs.tail("b_Tail"), "Source")
    target = scenes.rig(rigs.body() + rigs.tail("b_tail_") + rigs.ponytail(bones=2), "Target")
    scenes.key(source.pose.bones["b_Tail1"], "rotation_quaternion", {1: Quaternion((1, 0, 0), 1)})
    target.pose.bones["Hair1"].rotation_quaternion = combed = Quaternion((0, 0, 1), 0.5)
    bpy.ops.sakuga.retarget(source="Source")
    assert np.allclose(measure.tails(target, "b_"), measure.tails(source, "b_"), atol=1e-5)
    assert target.pose.bones["Hair1"].rotation_quaternion == combed
    assert "no partner for Hair0, Hair1" in capfd.readouterr().out
