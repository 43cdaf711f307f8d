import flocks
import measure
import numpy as np
import pytest
from flocks import RADIUS, SPEED, flock, line, paths, scattered, together
from sakuga.errors import SakugaError
from sakuga.solvers.crowd import placement
from sakuga.solvers.crowd.flow_field import Trail
from sakuga.solvers.crowd.model import Traffic

WIDTH = 2 * RADIUS
CALM = dict.fromkeys(("separation", "alignment", "cohesion", "wander", "avoidance"), 0)


def gap(position):
    return measure.norm(position[..., 0, :] - position[..., 1, :])


def steps(path):
    return measure.norm(np.diff(path.position, axis=0))


def assert_faces_its_way(path):
    facing, travel = flocks.facing(path), np.diff(path.position, axis=0)
    assert measure.degrees(facing[1:], facing[:-1]).max() <= 8
    is_walking = steps(path) > SPEED / 24 / 3
    assert np.quantile(measure.degrees(travel, facing[1:])[is_walking], 0.95) < 10


@pytest.mark.parametrize("flies", [False, True])
def test_a_neighbour_in_the_blind_sector_has_no_effect(flies):
    def first(*others):
        return paths(flock([(0, 0, 0), (1.4, 0.9, 0), *others], 0.01, flies=flies), seconds=0.16)

    without = first().position[:, 0]
    # The first of these is nearer than the mate in sight, and in the same octant.
    for other, matters in (((0.3, 0.6, 0), False), ((-0.2, 1, 0), False), ((-0.7, -0.4, 0), True)):
        assert np.array_equal(first(other).position[:, 0], without) != matters


def test_a_neighbour_out_of_range_has_no_effect():
    def first(x):
        pair = flock([(0, 0, 0), (x, 0, 0)], [0, 1], weights={"cohesion": 0})
        return paths(pair, seconds=0.3).position[:, 0]

    assert np.array_equal(first(1.8), first(50))
    assert not np.array_equal(first(1.7), first(50))


def test_separation_alone_parts_two_that_walk_abreast():
    pair = flock([(0, 0, 0), (0.55, 0, 0)], weights=CALM | {"separation": 1})
    assert gap(paths(pair).position[-1]) > 0.9


def test_cohesion_alone_brings_them_together():
    pair = flock([(0, 0, 0), (1.6, 0, 0)], weights=CALM | {"cohesion": 1})
    assert gap(paths(pair).position[-1]) < 1


def test_alignment_alone_gives_them_one_heading():
    pair = flock([(0, 0, 0), (1, 0, 0)], [-0.5, 0.5], weights=CALM | {"alignment": 1})
    assert np.allclose(paths(pair, seconds=2).attitude[-1, :, 2], 0, atol=0.02)


def test_another_flock_is_neither_followed_nor_joined():
    alone = paths(flock([(0, 0, 0)])).position
    assert np.array_equal(alone, paths(flock([(0, 0, 0)]), flock([(1.4, -0.5, 0)], 0.5)).position)


@pytest.mark.parametrize("flies", [False, True])
def test_agents_on_the_same_spot_separate(flies):
    heap = flock(np.zeros((12, 3)), flies=flies, speed_variety=0, weights={"wander": 0})
    assert flocks.closest(paths(heap, seconds=3).position[-1:]) > 0.95 * WIDTH


def test_a_stray_rejoins():
    places = np.vstack([scattered(20, (5, 5, 0)), (12, 0, 0)])
    yaw = [0] * 20 + [np.pi / 2]
    last = paths(flock(places, yaw, half_size=np.full(3, 15.0)), seconds=30).position[-96:]
    assert measure.norm(last[:, :20] - last[:, 20:]).min() < 2


@pytest.mark.slow
@pytest.mark.parametrize("formation", ["scattered", "mirrored", "mirrored rows"])
def test_two_armies_cross_without_overlap_and_hardly_slow(formation):
    size, centre, seconds = np.array([30.0, 20, 0]), (0, 12, 0), 34
    north = scattered(500, size, centre)
    if "rows" in formation:
        north = placement.in_rows(500, size, WIDTH) + centre
    south, alike = north * (1, -1, 1), {}
    if formation == "scattered":
        south = scattered(500, size, centre, seed=1) * (1, -1, 1)
    else:
        alike = {"speed_variety": 0, "weights": {"wander": 0}}
    armies = (
        flock(north, 0, goal=(0, -300, 0), **alike),
        flock(south, np.pi, goal=(0, 300, 0), **alike),
    )
    crossing = together(*armies, seconds=seconds)
    assert flocks.closest(np.hstack([each.position for each in crossing])) >= 0.95 * WIDTH
    for army, way in zip(crossing, (-1, 1), strict=True):
        progress = way * (army.position[-1, :, 1] - army.position[0, :, 1])
        assert progress.mean() >= 0.9 * SPEED * seconds
        assert_faces_its_way(army)


@pytest.mark.slow
@pytest.mark.parametrize("degrees", [180, 135])
def test_dense_armies_form_lanes_and_do_not_lock(degrees):
    """Each covers over a third of the ground, so that the two cannot just mingle."""
    angle, seconds = np.radians(degrees), 40
    cos, sin = np.cos(angle), np.sin(angle)
    turn = np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    places, goal = scattered(500, (20, 14, 0), (0, 20, 0)), np.array([0, -300, 0])
    armies = flock(places, goal=goal), flock(places @ turn, angle, goal=goal @ turn)
    crossing = together(*armies, seconds=seconds)
    assert flocks.closest(np.hstack([each.position[::4] for each in crossing])) >= 0.95 * WIDTH
    for army, way in zip(crossing, (goal, goal @ turn), strict=True):
        progress = (army.position[-1] - army.position[0]) @ way / 300
        assert progress.mean() >= 0.9 * SPEED * seconds
        assert_faces_its_way(army)


@pytest.mark.slow
@pytest.mark.parametrize(("radii_a_second", "side"), [(11, 20.0), (17, 20.0), (17, 16.0)])
def test_ranks_that_run_through_each_other_keep_their_pace_and_do_not_overlap(radii_a_second, side):
    speed, north = radii_a_second * RADIUS, placement.in_rows(500, np.array([side, side, 0]), WIDTH)
    north, seconds = north + np.array([0, 5 + side / 2, 0]), 31 / speed
    alike = {"speed": speed, "speed_variety": 0}
    alike["weights"] = dict.fromkeys(("wander", "cohesion", "separation"), 0)
    crossing = together(
        flock(north, 0, goal=(0, -300, 0), **alike),
        flock(north * (1, -1, 1), np.pi, goal=(0, 300, 0), **alike),
        seconds=seconds,
    )
    assert flocks.closest(np.hstack([each.position[::2] for each in crossing])) >= 0.95 * WIDTH
    for army in crossing:
        assert np.abs(army.position[-1] - army.position[0])[:, 1].mean() >= 0.9 * speed * seconds


def test_two_sprinters_that_do_not_see_each_other_do_not_pass_through():
    blind = {"speed": 5, "perception": 0.01, "weights": {"wander": 0}, "speed_variety": 0}
    for gap in np.linspace(3, 3.4, 5):
        pair = flock([(0, gap, 0), (0.05, -gap, 0)], [0, np.pi], **blind)
        assert flocks.closest(paths(pair, seconds=1).position) > 0.95 * WIDTH


def test_dense_armies_that_meet_at_one_goal_open_no_lanes():
    north = scattered(150, (14, 8, 0), (0, 12, 0))
    armies = flock(north, goal=(0, 0, 0)), flock(north * (1, -1, 1), np.pi, goal=(0, 0, 0))
    for army in together(*armies, seconds=5):
        assert np.abs(army.position[-1, :, 1]).mean() < 8
        assert np.diff(np.sort(army.position[-1, :, 0])).max() < 1.5 * WIDTH


def test_two_crowds_that_start_on_the_same_spots_part_in_half_a_second():
    places = scattered(100, (12, 12, 0))
    both = together(flock(places), flock(places), seconds=0.5)
    assert flocks.closest(np.hstack([each.position[-1:] for each in both])) > 0.95 * WIDTH
    assert max(steps(each).max() for each in both) < 0.5 * WIDTH


@pytest.mark.slow
def test_a_thousand_get_round_a_u_shaped_wall_and_all_stop_at_the_goal():
    walls = [((-8, -1, -1), (8, 0, 2)), ((-8, 0, -1), (-7, 7, 2)), ((7, 0, -1), (8, 7, 2))]
    land = flocks.surveyed([(-30, -40, 0), (30, 40, 2)], np.vstack([flocks.box(*w) for w in walls]))
    places = scattered(1000, (13, 36, 0), (0, 19, 0))
    path = paths(flock(places, land=land, goal=(0, -24, 0)), seconds=80)
    for low, high in walls:
        margin = 0.5 * RADIUS
        assert not flocks.inside(
            path.position, np.subtract(low, margin), np.add(high, margin)
        ).any()
    # In single streams round the two corners, the last would take over a minute.
    assert path.position[24 * 55 :, :, 1].max() < -2
    assert measure.norm(path.position[-1] - (0, -24, 0)).max() < 20
    assert steps(path)[-48:].max() < 1e-5
    assert np.ptp(path.attitude[-48:], axis=0).max() < 1e-3
    assert flocks.closest(path.position[::6]) > 0.9 * WIDTH
    assert_faces_its_way(path)


@pytest.mark.slow
@pytest.mark.parametrize("flies", [False, True])
def test_none_is_stuck_on_the_bounds_after_a_minute(flies):
    half = np.array([12.0, 9, 4 * flies])
    yaw = np.random.default_rng(0).uniform(-np.pi, np.pi, 200)
    path = paths(flock(scattered(200, 2 * half), yaw, half_size=half, flies=flies), seconds=60)
    assert (np.abs(path.position) <= half + 1e-4).all()
    is_at_a_wall = (np.abs(path.position[-48:]) > half - WIDTH)[..., : 2 + flies].any(-1)
    assert not is_at_a_wall.all(0).any()
    assert steps(path)[-240:].sum(0).min() > 0.4 * 10 * SPEED
    assert_faces_its_way(path)


@pytest.mark.slow
@pytest.mark.parametrize("stops", [True, False])
def test_fliers_hover_at_their_goal_or_circle_it(stops):
    birds = flock(scattered(100, (8, 8, 4)), flies=True, goal=(0, -15, 6), speed=3, stops=stops)
    path = paths(birds, seconds=30)
    assert measure.norm(path.position[-1] - (0, -15, 6)).max() < 6
    if stops:
        assert steps(path)[-24:].max() < 1e-5
        assert np.abs(path.attitude[-1, :, :2]).max() < 1e-3
        assert flocks.closest(path.position[-1:]) > 0.95 * WIDTH
    else:
        assert steps(path)[-1].min() > 0.08


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_walkers_surround_their_goal_and_do_not_heap_up_before_it(seed):
    places = scattered(200, (12, 12, 0), (0, 16, 0), seed)
    path = paths(flock(places, seed=seed, goal=(0, 0, 0)), seconds=40)
    last = path.position[-1]
    # Of half a disc, the middle is 0.42 radii from the centre.
    assert measure.norm(last.mean(0)) < measure.norm(last).max() / 3
    assert steps(path)[-1].max() < 1e-5


@pytest.mark.slow
def test_nobody_arrives_through_a_thin_wall():
    land = flocks.surveyed([(-15, -15, 0), (15, 15, 2)], flocks.box((-7, 0, 0), (7, 0.01, 2)))
    first = flock(scattered(20, (6, 3, 0), (0, -2, 0)), land=land, goal=(0, -0.8, 0))
    late = flock(scattered(20, (6, 3, 0), (0, 2, 0)), land=land, goal=(0, -0.8, 0), speed=0.4)
    path = together(first, late, seconds=80)[1]
    assert path.position[-1, :, 1].max() < 0
    assert steps(path)[-1].max() < 1e-5


def test_walkers_pass_under_an_arch_and_a_sealed_goal_is_named():
    def through(bottom):
        ring = [flocks.box((-9, -0.5, bottom), (9, 0.5, 4))]
        ring += [flocks.box((x, -0.5, 0), (x + 1, 9, 4)) for x in (-9, 8)]
        ring += [flocks.box((-9, 8, 0), (9, 9, 4))]
        land = flocks.surveyed([(-12, -12, 0), (12, 12, 4)], np.vstack(ring))
        return paths(flock([(0, -4, 0)], np.pi, land=land, goal=(0, 4, 0)), seconds=7)

    assert measure.norm(through(bottom=2.2).position[-1] - (0, 4, 0)) < 1
    with pytest.raises(SakugaError, match="1 of the agents of 'Flock' cannot reach its goal"):
        through(bottom=1)


def test_fliers_go_round_a_tower_pitch_and_bank_into_their_turns():
    tower = (-3, -3, -30), (3, 3, 30)
    land = flocks.surveyed([(-12, -20, -8), (12, 20, 12)], flocks.box(*tower), flies=True)
    birds = flock(
        scattered(150, (6, 6, 4), (0, 12, 0)), flies=True, land=land, goal=(0, -60, 15), speed=3
    )
    path = paths(birds, seconds=14)
    assert not flocks.inside(path.position, *tower).any()
    assert path.position[-1, :, 1].max() < -5
    assert_faces_its_way(path)
    up = np.array([path.turns(agent)[:, :, 2] for agent in range(20)]).swapaxes(0, 1)
    swerve = np.diff(flocks.facing(path)[:, :20], axis=0) * (1, 1, 0)
    turning = measure.norm(swerve) > 0.03
    assert np.median(np.sum(up[1:] * swerve, -1)[turning] / measure.norm(swerve)[turning]) > 0.2


@pytest.mark.slow
@pytest.mark.parametrize("is_closed", [False, True])
def test_agents_keep_to_a_curve_and_stop_at_its_end(is_closed):
    angle = np.linspace(0, 2 * np.pi if is_closed else 4, 60, endpoint=False)
    arc = 6 * np.column_stack([np.cos(angle), np.sin(angle), 0 * angle])
    walkers = flock(
        scattered(12, (2, 4, 0), (6, 2, 0)), np.pi, trail=Trail.through(arc, is_closed), lane=1.2
    )
    path = paths(walkers, seconds=36)
    assert np.abs(measure.norm(path.position) - 6).max() < 2
    swept = np.unwrap(np.arctan2(path.position[..., 1], path.position[..., 0]), axis=0)[-1]
    if is_closed:
        assert swept.min() > 2 * np.pi
    else:
        assert measure.norm(path.position[-1] - arc[-1]).max() < 3
        assert steps(path)[-1].max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
def test_followers_keep_up_with_a_leader_and_halt_with_it(seed):
    track = np.vstack([line((0, -4, 0), (12, -16, 0), 20), line((12, -16, 0), (12, -16, 0), 12)])
    path = paths(flock(scattered(30, (6, 6, 0), seed=seed), leader=track), seconds=32)
    offset = path.position[440] - track[440]
    assert measure.norm(offset).max() < 7
    assert (offset @ (1, -1, 0)).max() < 0
    assert steps(path)[-1].max() < 1e-4


def test_agents_run_from_a_threat_only_while_that_is_keyed_on():
    track = line((-12, 0, 0), (12, 0, 0), 12)

    def nearest(weight):
        herd = flock(
            scattered(60, (9, 9, 0)),
            speed=0,
            threat=track,
            threat_range=5,
            weights={"flee": weight},
        )
        return measure.norm(paths(herd, seconds=12).position - track[:, None]).min(1)

    assert nearest(1).min() > 1.5
    late = nearest(np.arange(289) > 150)
    assert late[:150].min() < 0.5
    assert late[190:].min() > 1.5


@pytest.mark.slow
@pytest.mark.parametrize("speed", [0, SPEED])
def test_a_crowd_parts_for_a_hero_and_closes_again(speed):
    track, places = line((0, -20, 0), (0, 16, 0), 28), scattered(200, (14, 14, 0))
    crowd = flock(places, speed=speed, hero=track, hero_room=1.5, goal=(0, -200, 0))
    hero = Traffic(track[..., None], RADIUS)
    position = paths(crowd, seconds=28, traffic=[hero]).position
    assert measure.norm(position - track[:, None]).min() > 0.9
    in_the_lane = (np.abs(position[..., 0]) < 0.75).sum(1)
    assert in_the_lane[-1] >= 0.7 * in_the_lane[0]
    if not speed:
        assert np.quantile(measure.norm(position[-1] - places), 0.95) < WIDTH


@pytest.mark.parametrize("seed", range(10))
def test_every_layout_keeps_agents_apart_in_their_area_and_out_of_the_way(seed):
    random = np.random.default_rng(seed)
    size = random.uniform(4, 8, 3) * (1, 1, seed % 2)
    count = int(random.integers(2, placement.capacity(size, 0.7) + 1))
    floor = flocks.box(-size / 2, size / 2)[8:10]

    def allowed(places):
        return places[:, 0] > -1

    for places, wanted, least in (
        (placement.in_box(count, size, 0.7, random), count, -9),
        (placement.in_rows(count, size, 0.7), count, -9),
        (placement.in_box(8, size, 0.7, random, allowed), 8, -1),
        (placement.in_rows(8, size, 0.7, allowed), 8, -1),
        (
            placement.on_surface(
                8, placement.Surface(floor, np.ones((2, 3))), 0.7, random, allowed
            ),
            8,
            -1,
        ),
    ):
        assert len(places) == wanted
        assert places[:, 0].min() > least
        assert np.all(np.abs(places) <= size / 2 + 1e-9)
        assert flocks.closest(places[None]) >= 0.7 - 1e-5
