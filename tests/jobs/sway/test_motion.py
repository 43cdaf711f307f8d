import bpy
import measure
import numpy as np
import pytest
import rigs
import scenes
from mathutils import Quaternion

sakuga = bpy.ops.sakuga
CHAIN = 0.52
"""The test ponytail's length."""


def hair(rig, frames, prefix="Hair"):
    """The tails of the hair's bones, in the rig's own space."""
    return measure.over(
        frames,
        lambda: [bone.tail.copy() for bone in rig.pose.bones if bone.name.startswith(prefix)],
    )


def swing(rig, frames, **arguments):
    """How far the bake takes the hair from its animated place, (frames, bones, 3)."""
    scenes.select(rig)
    sakuga.sway_clear()
    rigid = hair(rig, frames)
    sakuga.sway_bake(**arguments)
    return hair(rig, frames) - rigid


@pytest.fixture
def still():
    rig = scenes.rig(rigs.body() + rigs.ponytail())
    sakuga.sway_setup()
    return rig


@pytest.mark.slow
@pytest.mark.parametrize("who", ["mannequin", "godette.vrm", "fox.glb"])
def test_a_still_characters_chains_keep_their_modelled_shape_and_do_not_buzz(who, request):
    rig = request.getfixturevalue(who) if who == "mannequin" else scenes.load(who)
    rig.animation_data_clear()
    for bone in rig.pose.bones:
        bone.matrix_basis.identity()
    rest = measure.over([1], lambda: [bone.vector.copy() for bone in rig.pose.bones])
    sakuga.sway_setup()
    sakuga.sway_bake(frame_end=48)
    swayed = measure.over(range(1, 49), lambda: [bone.vector.copy() for bone in rig.pose.bones])
    assert measure.degrees(swayed, rest).max() < 1
    assert measure.degrees(swayed[1:], swayed[:-1]).max() < 0.05


@pytest.mark.slow
def test_hair_trails_swings_past_and_settles_after_a_stop(still):
    scenes.key(still, "location", {1: (0, 0, 0), 5: (0, 0, 0), 29: (2, 0, 0)})
    tip = swing(still, range(1, 121), frame_end=120)[:, -1]
    assert tip[5:29, 0].min() < -0.08
    assert tip[29:45, 0].max() > 0.04
    assert measure.norm(tip[-24:]).max() < 0.002


def test_bone_lengths_are_exact_and_joints_stay_closed():
    rig = rigs.dancer()
    assert measure.norm(swing(rig, range(1, 49))).max() > 0.05
    bones = [bone for bone in rig.pose.bones if bone.name.startswith("Hair")]
    errors = measure.over(
        [9, 9.5, 30],
        lambda: [
            (bone.length - bone.bone.length, (bone.head - bone.parent.tail).length)
            for bone in bones[1:]
        ],
    )
    assert np.abs(errors).max() < 1e-6


def test_long_hair_hangs_down_when_the_head_tilts(still):
    still.pose.bones["Head"].rotation_quaternion = Quaternion((0, 0, 1), 0.7)
    still.sakuga.sway.groups[0].collides = "NONE"
    sakuga.sway_bake()
    span = measure.tail(still, "Hair4") - measure.head(still, "Hair0")
    assert 0 < abs(np.degrees(np.arctan2(span[0], -span[2]))) < 20


@pytest.mark.slow
@pytest.mark.parametrize("fps", [30, 60])
def test_frame_rates_agree(scene, fps):
    expected = swing(rigs.dancer(), range(1, 50, 4))
    scene.render.fps = fps
    assert (
        measure.norm(swing(rigs.dancer(), range(1, 2 * fps + 2, fps // 6)) - expected).max()
        < 0.05 * CHAIN
    )


@pytest.mark.slow
@pytest.mark.parametrize("fps", [30, 60])
def test_frame_rates_agree_on_a_running_skirt_and_hair(scene, fps):
    def run(rate):
        scene.render.fps = rate
        sakuga.mannequin_add()
        rig = bpy.context.object
        scenes.play(
            rig,
            next(
                s.action.name
                for t in rig.animation_data.nla_tracks
                for s in t.strips
                if "Run" in s.name
            ),
        )
        sakuga.sway_setup()
        sakuga.sway_bake(frame_end=2 * rate)
        return [
            hair(rig, range(1 + rate // 2, 2 * rate, rate // 6), prefix)
            for prefix in ("skirt", "hair_back")
        ]

    for own, expected, chain in zip(run(fps), run(24), (0.4, 0.46), strict=True):
        assert np.quantile(measure.norm(own - expected), 0.95) < 0.05 * chain


@pytest.mark.slow
@pytest.mark.parametrize("transform", ["tiny", "huge", "mirrored"])
def test_scales_and_mirroring_agree(transform):
    expected = swing(rigs.dancer(), range(1, 49, 3))
    assert (
        measure.norm(
            swing(rigs.dancer(**scenes.TRANSFORMS[transform]), range(1, 49, 3)) - expected
        ).max()
        < 0.002
    )


@pytest.mark.slow
@pytest.mark.parametrize("end", [17, 16, 33])
@pytest.mark.parametrize("speed", [0, 3])
def test_a_loop_has_no_seam(mannequin, end, speed):
    scenes.play(mannequin, "Run")
    scenes.key(mannequin, "location", {1: (0, 0, 0), 49: (0, -2 * speed, 0)})
    sakuga.sway_setup()
    scenes.change(mannequin.sakuga.world, loop=True, wind=(1, 0, 0))
    sakuga.sway_bake(frame_end=end)
    tips = hair(mannequin, range(1, end + 1), ("hair", "skirt"))
    if end % 16 == 1:
        assert measure.norm(tips[-1] - tips[0]).max() < 0.001
        tips = tips[:-1]
    kinks = measure.norm(np.roll(tips, 1, 0) - 2 * tips + np.roll(tips, -1, 0)).mean(1)
    assert kinks[[0, -1]].max() < 1.3 * kinks[1:-1].max()
    assert np.ptp(tips, axis=0).max() > 0.1


@pytest.mark.parametrize("pre_roll", [0, 1])
def test_a_chain_that_starts_inside_a_collider_comes_out_without_exploding(still, pre_roll):
    sakuga.collider_shape_add(shape="SPHERE", bone="")
    scenes.change(still.sakuga.colliders[-1], start=(0.01, 0.17, 1.15), radius=(0.1, 0.1))
    still.sakuga.world.pre_roll = pre_roll
    sakuga.sway_bake()
    tips = hair(still, range(1, 25))
    assert measure.norm(tips - (0.01, 0.17, 1.15)).min() > 0.1
    assert measure.norm(np.diff(tips, axis=0)).max() * 24 < 1  # Metres a second.


def test_segments_collide_where_points_would_not():
    rig = scenes.rig([("Top", (0, 0, 1), (0, 0, 1.6), None), ("hair", (0, 0, 1), (0, 0, 0), "Top")])
    sakuga.sway_setup()
    rod = scenes.select(scenes.add("Rod"))
    sakuga.collider_shape_add(shape="CAPSULE")
    scenes.change(rod.sakuga.colliders[0], start=(0, -1, 0.5), end=(0, 1, 0.5), radius=(0.05, 0.05))
    scenes.key(rod, "location", {1: (-0.3, 0, 0), 24: (0.2, 0, 0)})
    rig.sakuga.world.others = bpy.data.collections.new("Props")
    rig.sakuga.world.others.objects.link(rod)
    scenes.select(rig)
    sakuga.sway_bake()
    measure.at(24)
    assert 0.44 < measure.tail(rig, "hair")[0] < 0.56


def test_another_rigs_body_pushes_the_hair(still):
    other = scenes.rig(rigs.body(), "Other")
    sakuga.colliders_fit()
    scenes.key(other, "location", {1: (-0.9, 0.18, 0), 24: (-0.03, 0.18, 0)})
    assert measure.norm(swing(still, [24])).max() < 1e-3
    still.sakuga.world.others = bpy.data.collections.new("Cast")
    still.sakuga.world.others.objects.link(other)
    assert measure.norm(swing(still, [24])).max() > 0.05


@pytest.mark.slow
@pytest.mark.parametrize("shape", ["floor", "plane"])
def test_hair_lies_on_the_floor_or_a_plane(still, shape):
    scenes.key(still.pose.bones["Hips"], "location", {1: (0, 0, 0), 20: (0, -0.3, 0)})
    if shape == "floor":
        scenes.change(still.sakuga.world, use_floor=True, floor=0.9)
    else:
        sakuga.collider_shape_add(shape="PLANE", bone="")
        scenes.change(still.sakuga.colliders[-1], start=(0, 0, 0.9), end=(0, 0, 2))
    sakuga.sway_bake(frame_end=48)
    assert 0.895 < hair(still, range(1, 49))[..., 2].min() < 0.92


def test_friction_makes_hair_drag_on_the_floor(still):
    scenes.change(still.sakuga.world, use_floor=True, floor=1.08, pre_roll=0)
    scenes.key(still, "location", {1: (0, 0, 0), 12: (0, 0, 0), 48: (0, -0.4, 0)})
    lags = []
    for friction in (0, 1):
        still.sakuga.sway.groups[0].friction = friction
        lags.append(swing(still, [48], frame_end=48)[0, -1, 1])
    assert lags[1] > lags[0] + 0.02


@pytest.mark.slow
def test_wind_blows_steadily_or_in_gusts_and_also_from_a_field(still):
    scenes.change(still.sakuga.world, wind=(3, 0, 0), gusts=0, pre_roll=3)
    steady = swing(still, range(1, 49), frame_end=48)[:, -1, 0]
    assert steady.min() > 0.1
    assert np.ptp(steady) < 0.003
    still.sakuga.world.gusts = 1
    assert np.ptp(swing(still, range(1, 49), frame_end=48)[:, -1, 0]) > 0.05
    scenes.change(still.sakuga.world, wind=(0, 0, 0), gusts=0)
    bpy.ops.object.effector_add(type="WIND", rotation=(0, np.pi / 2, 0))
    bpy.context.object.field.strength = 3
    assert swing(still, [24])[0, -1, 0] == pytest.approx(steady[23], abs=1e-4)


def test_the_angle_limit_holds_in_a_gale(still):
    still.sakuga.world.wind = (12, 0, 0)
    still.sakuga.sway.groups[0].angle_limit = np.radians(20)
    rest = np.array([still.pose.bones[f"Hair{n}"].vector for n in range(5)])
    sakuga.sway_bake()
    assert (
        18
        < measure.degrees(
            np.array([still.pose.bones[f"Hair{n}"].vector for n in range(5)]), rest
        ).max()
        < 22
    )


def test_the_tip_settings_act_on_the_tip(still):
    still.sakuga.world.wind, group = (3, 0, 0), still.sakuga.sway.groups[0]
    group.stiffness = (1, 0)
    loose_tip = swing(still, [24])[0, :, 0]
    group.stiffness = (0, 1)
    assert swing(still, [24])[0, -1, 0] < 0.3 * loose_tip[-1]
    assert loose_tip[0] < 0.1 * loose_tip[-1]


def test_a_bullet_train_pulls_no_harder_than_the_speed_limit(still):
    trails = []
    for speed in (5, 100):
        scenes.key(still, "location", {1: (0, 0, 0), 25: (0, -speed, 0)})
        trails.append(swing(still, [20]))
    assert np.allclose(*trails, atol=0.003)
    assert measure.norm(trails[0]).max() > 0.1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "value"), [("location", (40, 0, 3)), ("rotation_euler", (0, 0, 3))]
)
def test_a_teleport_does_not_whip_the_hair(still, path, value):
    scenes.key(still, path, {1: (0, 0, 0), 12: value}, "CONSTANT")
    assert measure.norm(swing(still, range(1, 25))).max() < 1e-3


def test_a_running_start_has_no_jerk(still):
    scenes.key(still, "location", {1: (0, 0, 0), 25: (0, -2, 0)})
    still.sakuga.world.pre_roll = 2
    tip = swing(still, range(1, 25))[:, -1]
    assert tip[0, 1] > 0.05
    assert np.ptp(tip, axis=0).max() < 0.005


@pytest.mark.slow
def test_influence_and_reset_are_keyable():
    rig = rigs.dancer()
    whole = swing(rig, range(1, 49))
    scenes.key(rig.sakuga.sway, "influence", {1: 1, 10: 0.5, 15: 0, 20: 1}, "CONSTANT")
    scenes.key(rig.sakuga.sway, "reset", {1: False, 30: True, 33: False}, "CONSTANT")
    keyed = swing(rig, range(1, 49))
    assert np.allclose(keyed[19:29], whole[19:29], atol=1e-4)
    assert measure.norm(keyed[9:14]).sum() / measure.norm(whole[9:14]).sum() == pytest.approx(
        0.5, abs=0.05
    )
    assert measure.norm(keyed[[14, 18, 29, 31]]).max() < 1e-5
    assert measure.norm(keyed[32]).max() < 0.02 < measure.norm(keyed[44]).max()


def test_branching_and_one_bone_chains_swing():
    fork = scenes.chain("HairFork", [(0, 0.16, 1.3), (0.1, 0.2, 1.2), (0.15, 0.2, 1.05)], "Hair1")
    rig = rigs.dance(
        scenes.rig(
            rigs.body() + rigs.ponytail() + fork + [("HairTuft", (0, 0, 1.6), (0, 0, 1.7), "Head")]
        )
    )
    sakuga.sway_setup()
    reach = measure.norm(swing(rig, range(1, 49))).max(0)
    assert len(reach) == 8
    assert 0.001 < reach.min() < reach.max() < 0.4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(8))
def test_no_setting_that_the_panel_allows_blows_up(seed):
    random = np.random.default_rng(seed)
    rig = rigs.dance(scenes.rig(rigs.body() + rigs.ponytail() + rigs.skirt(chains=8)), 1)
    sakuga.sway_setup()
    for group in rig.sakuga.sway.groups:
        for name in (
            "stiffness",
            "damping",
            "gravity",
            "drag",
            "inertia",
            "angle_limit",
            "friction",
        ):
            limits = group.bl_rna.properties[name]
            values = random.choice([limits.hard_min, limits.hard_max, random.random()], 2).tolist()
            setattr(group, name, values if limits.is_array else values[0])
    sakuga.sway_bake(frame_end=96)
    steps = measure.norm(np.diff(hair(rig, range(72, 97), ("Hair", "Skirt")), axis=0))
    assert steps.max() < 0.1
