"""Sequences along curves and over the ground, read back from Blender."""

import bpy
import measure
import numpy as np
import pytest
import scenes
import sequences
from sequences import RISER, STORY, WINDING, baked, beside, curve, line_of, shown
from walkers import ANKLE, BALL

sakuga = bpy.ops.sakuga
pytestmark = pytest.mark.slow
STRAIGHT = [(0, 0), (0, -30)]


def played(rig):
    return shown(rig, bones=["hips"])


def above(rig, ground, legs):
    """The balls' heights over the ground, from where they are when the foot lies flat on it."""
    balls = legs[:, :, BALL]
    return (
        balls[..., 2] - sequences.heights_of(ground, balls) - rig.data.bones["toe.L"].head_local.z
    )


@pytest.mark.parametrize(
    ("points", "kind", "closed"),
    [
        (WINDING, "NURBS", False),
        ([(5, 5), (5, 2), (7, 2), (7, 6), (0, 6), (0, -9)], "POLY", False),
        ([(2, 0), (0, 2), (-2, 0), (0, -2)], "NURBS", True),
    ],
    ids=["winding", "corners", "laps"],
)
def test_she_follows_the_curve_from_its_start_and_faces_along_it(points, kind, closed):
    rig, line = sequences.mannequin(), line_of(curve(points, kind, closed=closed))
    baked(rig, path="Path")
    seen = played(rig)
    distances, ways = beside(line, seen.pelvis)
    assert measure.norm(seen.pelvis[0, :2] - line[0, :2]) < 0.05
    assert distances[: sequences.starts(rig.animation_data.action)[-1]].max() < 0.1
    assert np.percentile(measure.degrees(ways, seen.facing), 80) < 15
    assert measure.norm(np.diff(seen.pelvis, axis=0)).sum() > 7
    balls = seen.legs[:, :, BALL]
    prints = sequences.footprints(balls, balls[..., 2] - balls[-1, :, 2])
    assert sequences.slide(prints) < 0.005


@pytest.mark.parametrize("transform", ["tiny", "huge", "mirrored"])
def test_a_scaled_turned_or_mirrored_character_gives_the_same_walk(transform):
    rig, path = sequences.mannequin(), curve(WINDING)
    baked(rig, STORY[:2], path="Path")
    plain, values = played(rig).pelvis, scenes.TRANSFORMS[transform]
    size = abs(values["scale"][0])
    rig.parent, path.scale = scenes.add("Stand", **values), (size,) * 3
    baked(rig, STORY[:2], path="Path")
    assert measure.norm(played(rig).pelvis / size - plain).max() < 0.06


@pytest.mark.parametrize("way", [1, -1])
def test_she_leans_into_a_turn_as_far_as_balance_needs(way):
    rig, radius = sequences.mannequin(), 9
    angles = np.linspace(0, 2, 40)
    curve(radius * np.column_stack([way * np.cos(angles), np.sin(angles)]), "POLY")
    leans = []
    for lean in (0, 1):
        rig.sakuga.sequence.lean = lean
        baked(rig, [("Run", 3)], path="Path")
        hips, head = measure.over(
            range(20, 52), lambda: [measure.head(rig, n) for n in ("hips", "head")]
        ).swapaxes(0, 1)
        inward = -hips * (1, 1, 0) / radius
        leans.append(np.arctan2(((head - hips) * inward).sum(1), (head - hips)[:, 2]).mean())
    speed = measure.norm(np.diff(hips[:, :2], axis=0)).mean() * 24
    assert leans[1] - leans[0] == pytest.approx(np.arctan(speed**2 / radius / 9.81), rel=0.25)


@pytest.mark.parametrize("slope", [0.3, -0.3])
def test_her_soles_lie_on_a_slope_under_a_level_curve(slope):
    rig, hill = sequences.mannequin(), sequences.ground([(3, 0), (-1, 0), (-21, 20 * slope)])
    curve(STRAIGHT, "POLY")
    baked(rig, [("Walk", 5), ("Idle", 1.5)], path="Path")
    legs = played(rig).legs
    heights = above(rig, hill, legs)
    assert heights.min() > -0.005
    assert heights.min(1).max() < 0.03
    assert sequences.slide(sequences.footprints(legs[:, :, BALL], heights)) < 0.005
    assert abs(legs[-1, 0, BALL, 2]) > 0.7
    rest = rig.data.bones["toe.L"].head_local - rig.data.bones["foot.L"].head_local
    foot = legs[-1, 0, BALL] - legs[-1, 0, ANKLE]
    pitches = [np.arcsin(each[2] / measure.norm(np.array(each))) for each in (rest, foot)]
    assert pitches[1] - pitches[0] == pytest.approx(np.arctan(slope), abs=0.04)


@pytest.mark.parametrize("start", [-1.2, -1.3, -1.45])
def test_she_takes_stairs_a_tread_at_a_time(start):
    rig, stairs = sequences.mannequin(), sequences.stairs(start=start)
    curve(STRAIGHT, "POLY")
    baked(rig, [("Walk", 11)], path="Path")
    legs = played(rig).legs
    heights = above(rig, stairs, legs)
    prints = sequences.footprints(legs[:, :, BALL], heights)
    prints = sorted((each for each in prints if len(each) > 2), key=lambda each: -each[0, 1])
    treads = np.round([each[0, 2] / RISER for each in prints])
    assert heights.min() > -0.005
    assert (legs[:, :, ANKLE, 2] - sequences.heights_of(stairs, legs[:, :, ANKLE])).min() > 0.03
    assert sequences.slide(prints) < 0.005
    assert (treads.max(), treads[-1]) == (6, 0)
    assert np.abs(np.diff(treads)).max() == 1
    assert sequences.walkers.knee_step(legs) < 35


def test_foot_lock_on_top_leaves_her_on_stairs_that_go_down():
    rig = sequences.mannequin()
    sequences.stairs()
    curve([(0, -3.2, 1), (0, -30, 1)], "POLY")
    baked(rig, [("Walk", 5)], path="Path")
    before = played(rig).legs
    sakuga.foot_lock()
    assert np.ptp(before[:, 0, BALL, 2]) > 1
    assert measure.norm(played(rig).legs - before).max() < 0.03


def test_a_roof_and_other_characters_are_no_ground_and_a_chosen_ground_is_the_only_one():
    rig, other = sequences.mannequin(), scenes.mannequin()
    scenes.change(other, location=(0, -1.5, 0), scale=(1, 1, 0.2))
    floor = sequences.ground([(3, -0.5), (-9, -0.5)], "Floor")
    sequences.ground([(-1, 2), (-9, 2)], "Roof")
    curve(STRAIGHT, "POLY")
    baked(rig, [("Walk", 3)], path="Path")
    assert np.abs(above(rig, floor, played(rig).legs).min(1)).max() < 0.03

    sequences.ground([(3, -0.3), (-9, -0.3)], "Rug")
    rig.sakuga.feet.ground = floor
    baked(rig, [("Walk", 3)], path="")
    assert np.abs(above(rig, floor, played(rig).legs).min(1)).max() < 0.03


def test_without_any_ground_she_walks_at_the_height_of_the_curve():
    rig = sequences.mannequin()
    curve([(0, 0, 2), (0, -10, 4)], "POLY")
    baked(rig, [("Walk", 3)], path="Path")
    balls = played(rig).legs[:, :, BALL]
    heights = balls[..., 2] - (2 - 0.2 * balls[..., 1]) - rig.data.bones["toe.L"].head_local.z
    assert np.abs(heights[12:].min(1)).max() < 0.04


@pytest.mark.parametrize("distance", [4, 25])
def test_she_can_stop_where_the_path_ends(distance):
    rig = sequences.mannequin()
    curve([(0, 0), (distance, 0)], "POLY")
    rig.sakuga.sequence.fit_path = True
    baked(rig, STORY[:3], path="Path")
    assert played(rig).pelvis[-1, :2] == pytest.approx((distance, 0), abs=0.1)


def test_beyond_the_path_she_goes_straight_on_and_is_told(capfd):
    rig = sequences.mannequin()
    curve([(0, 0), (1, 0)], "POLY")
    baked(rig, [("Walk", 3)], path="Path")
    assert played(rig).pelvis[-1, :2] == pytest.approx((3, 0), abs=0.1)
    assert "beyond the end of 'Path'" in capfd.readouterr().out


def test_she_is_not_told_to_stop_at_the_end_when_she_already_tries_to(capfd):
    rig = sequences.mannequin()
    curve([(0, 0), (0.2, 0)], "POLY")
    rig.sakuga.sequence.fit_path = True
    baked(rig, [("Idle", 1), ("Run", 0), ("Run", 0), ("Idle", 1)], path="Path")
    told = capfd.readouterr().out
    assert "beyond the end of 'Path'" in told
    assert "Stop at" not in told


@pytest.mark.parametrize("seed", range(8))
def test_any_lengths_blends_and_curve_give_a_whole_action_without_a_jump(seed):
    rig, random = sequences.mannequin(), np.random.default_rng(seed)
    names = ["Walk", *random.choice(["Idle", "Walk", "Run", "Kick", "Jump"], 4).tolist()]
    seconds = random.choice([0, 0.01, 0.1, 0.4, 1.5], 5).tolist()
    sequences.listed(rig, zip(random.permutation(names).tolist(), seconds, strict=True))
    for clip in rig.sakuga.sequence.clips:
        clip.blend = random.choice([0, 0, 0.01, 0.5, 10])
    rig.sakuga.sequence.fit_path = seed % 4 == 3
    curve(
        random.normal(size=(4, 3)) * (2, 2, 0.1) * random.choice([0.1, 1]), "POLY", closed=seed == 2
    )
    sakuga.sequence_bake(path="Path" if seed % 4 else "")
    starts = sequences.starts(rig.animation_data.action)
    assert (len(starts), sorted(starts)) == (5, starts)
    assert measure.norm(np.diff(played(rig).pelvis, axis=0)).max() < 0.3
