"""States, rules and their conditions, on flocks that have no character."""

import flocks
import measure
import numpy as np
import pytest
from flocks import RADIUS, SPEED, flock, line, paths, scattered, states_of, together
from sakuga.solvers.crowd.flow_field import Trail
from sakuga.solvers.crowd.states.chart import Chart, State, StateClip, StateRule
from sakuga.solvers.crowd.states.volume import Volume
from sakuga.solvers.math.nearest import NONE, nearest_among
from sakuga.solvers.math.neighbours import counts_in_cells

STILL = State("Still", movement="STAND"), State("Up", movement="STAND")


def row(count, *rules, states=STILL, **chart):
    places = np.outer(np.arange(count), (1, 0, 0))
    return flock(places, chart=Chart(states, rules, **chart))


def entries(path, state=1):
    """The time at which each agent first enters the state; NaN if it never does."""
    is_in = states_of(path) == state
    return np.where(is_in.any(0), is_in.argmax(0) / 24, np.nan)


@pytest.mark.parametrize("axes", [2, 3])
def test_the_nearest_site_is_exact_when_near_and_almost_so_when_far(axes):
    random = np.random.default_rng(axes)
    points, sites = random.uniform(0, 30, (2, axes, 600)).astype(np.float32)
    sites[0] += 20
    gaps = measure.norm(points.T[:, None] - sites.T)
    least, found = gaps.min(1), gaps[np.arange(600), nearest_among(points, sites, 2)]
    assert 20 < (least < 2).sum() < 300
    assert np.array_equal(found[least < 2], least[least < 2])
    assert (found < 1.5 * least + 1e-6).all()
    assert (nearest_among(points, sites, 2, 6)[least < 4] != NONE).all()
    assert (nearest_among(points, sites[:, :0], 2) == NONE).all()


def test_points_are_counted_in_the_cell_of_each_place():
    points, places = np.random.default_rng(0).uniform(-9, 9, (2, 2, 300))
    same = (points[:, None] // 2.5 == places[..., None] // 2.5).all(0)
    assert np.array_equal(counts_in_cells(points, places, 2.5), same.sum(1))


def test_a_rule_takes_its_share_of_the_agents_within_its_delay():
    rule = StateRule(0, 1, "TRIGGER", chance=0.3, delay=0.5)
    times = entries(paths(row(400, rule, triggers=np.array([0.25]))))
    assert np.isfinite(times).mean() == pytest.approx(0.3, abs=0.06)
    assert np.nanquantile(times, (0, 0.5, 1)) == pytest.approx((0.25, 0.5, 0.75), abs=0.07)


def test_a_condition_that_stays_true_gives_only_one_chance():
    rule = StateRule(0, 1, "TIME", chance=0.5, seconds=0.25)
    times = entries(paths(row(200, rule)))
    assert np.isfinite(times).mean() == pytest.approx(0.5, abs=0.1)
    assert set(times[np.isfinite(times)]) == {0.25}


def test_of_two_rules_that_are_due_at_once_the_first_is_taken():
    rules = StateRule(0, 2, "FRAME", frame=6), StateRule(0, 1, "FRAME", frame=6)
    states = states_of(paths(row(3, *rules, states=(*STILL, STILL[0]))))
    assert states[[5, 6, -1], 0].tolist() == [0, 2, 2]


def test_a_clip_that_plays_once_ends_in_time_to_fade_out():
    states = State(playback="ONCE", movement="STAND"), STILL[1]
    clips = [[[StateClip(0, seconds=0.9)], [StateClip()]]]
    path = paths(row(2, StateRule(0, 1, "END"), states=states, clips=clips))
    assert entries(path) == pytest.approx([0.7, 0.7], abs=0.05)


def test_a_wave_runs_across_the_crowd():
    times = entries(paths(row(9, StateRule(0, 1, "FRAME", wave=0.8))))
    assert times == pytest.approx(np.linspace(0, 0.8, 9), abs=0.05)


def test_a_neighbours_state_spreads_once_and_not_across_a_gap():
    start = StateRule(0, 1, "OBJECT", distance=0.5, target=line((0, 0, 0), (0, -50, 0), 3))
    spread = StateRule(0, 1, "NEIGHBOUR", neighbour="Up", distance=1.2)
    rules = start, spread, StateRule(1, 0, "TIME", seconds=0.6)
    places = np.outer([0, 1, 2, 3, 4, 5, 7], (1, 0, 0))
    path = paths(flock(places, chart=Chart(STILL, rules)), seconds=3)
    assert (np.diff(entries(path)[:6]) > 0).all()
    assert np.count_nonzero(np.diff(states_of(path), axis=0, prepend=0) > 0, 0).tolist() == [
        1
    ] * 6 + [0]


@pytest.mark.parametrize("shape", ["box", "flat", "ball"])
def test_an_agent_responds_where_it_enters_a_volume(shape):
    to_own = np.eye(4)[None].copy()
    to_own[0, 1, 3] = 3
    volume = {
        "box": lambda: Volume.of(flocks.box((-1, -1, -1), (1, 1, 1)), to_own),
        "flat": lambda: Volume.of(flocks.box((-1, -1, 5), (1, 1, 5)), to_own),
        "ball": lambda: Volume.about_origin(1, True, to_own),
    }[shape]()
    chart = Chart((State(), STILL[1]), [StateRule(0, 1, "VOLUME", volume=volume)])
    weights = {"wander": 0, "cohesion": 0}
    path = paths(flock([(0, 0, 0), (3, 0, 0)], chart=chart, weights=weights), seconds=3)
    entered, missed = entries(path)
    assert path.position[round(24 * entered), 0, 1] == pytest.approx(-2.12, abs=0.13)
    assert np.isnan(missed)
    assert -2.5 < path.position[-1, 0, 1] < -2


def test_agents_that_arrive_turn_to_their_target():
    target = np.array([(10.0, -2, 0)])
    states = State(), State(movement="STAND", facing="TARGET", target=target)
    chart = Chart(states, [StateRule(0, 1, "ARRIVAL")])
    path = paths(flock([(0, 0, 0)], goal=(0, -2, 0), chart=chart), seconds=4)
    assert 0.8 < entries(path)[0] < 1.8
    assert measure.degrees(flocks.facing(path)[-1], target - path.position[-1]) < 1


def test_those_who_watch_follow_a_moving_target_within_five_degrees():
    target = line((-4, -6, 0), (8, -6, 0), 6)
    path = paths(row(5, states=[State(movement="STAY", facing="TARGET", target=target)]), seconds=6)
    assert measure.degrees(flocks.facing(path), target[:, None] - path.position).max() < 5
    assert not np.ptp(path.position, axis=0).any()


def test_a_crowd_that_only_stands_needs_no_route():
    land = flocks.surveyed([(-9, -9, 0), (9, 9, 0)], flocks.box((-20, -3, 0), (20, -2, 3)))
    for changes in ({"chart": Chart(STILL)}, {"speed": 0}):
        path = paths(flock([(0, 0, 0)], goal=(0, -6, 0), land=land, **changes))
        assert not path.position.any()


@pytest.mark.slow
def test_ranks_keep_their_slots_round_a_bend_and_halt_at_its_end():
    bend = np.linspace(0, np.pi / 2, 16)
    road = [(0, 0, 0), *np.c_[6 - 6 * np.cos(bend), -3 - 6 * np.sin(bend), 0 * bend], (16, -9, 0)]
    slots = np.array([(x, y, 0) for y in range(6) for x in (-1, 0, 1)])
    chart = Chart([State(movement="MARCH")])
    path = paths(flock(slots, trail=Trail.through(np.array(road), False), chart=chart), seconds=22)
    ranks = path.position.reshape(-1, 6, 3, 3)
    assert np.abs(measure.norm(np.diff(ranks, axis=2)) - 1).max() < 0.05
    assert measure.norm(ranks[:, :, 1] - ranks.mean(2)).max() < 0.05
    assert np.abs(measure.norm(np.diff(ranks[:, :, 1], axis=1)) - 1).max() < 0.08
    turned = np.c_[16 - slots[:, 1], slots[:, 0] - 9, slots[:, 2]]
    assert measure.norm(path.position[-1] - turned).max() < 0.5
    assert np.array_equal(path.position[-1].round(2), path.position[-6].round(2))


CHARGE, ATTACK, HIT, FALL, WON = range(5)
REACH, IMPACT = 0.9, 0.4


def army(side, count, strength=1, seed=0, gap=6, **changes):
    fighting = {"playback": "ONCE", "movement": "STAND", "facing": "ENEMY"}
    states = (
        State(movement="CHARGE", facing="ENEMY", speed=2.5),
        State(strikes=True, **fighting),
        State(**fighting),
        State(playback="HOLD", movement="LIE"),
        STILL[0],
    )
    rules = [StateRule(-1, FALL, "BEATEN", blows=2), StateRule(-1, HIT, "HIT")]
    rules += [StateRule(CHARGE, ATTACK, "OPENING", delay=0.3), StateRule(CHARGE, WON, "VICTORY")]
    rules += [StateRule(each, CHARGE, "END") for each in (ATTACK, HIT)]
    own = (
        StateClip(),
        StateClip(0, 1, IMPACT, REACH),
        StateClip(1, 0.6),
        StateClip(2, lying=(0, 0, 0, 1.2)),
    )
    clips = [[[each] for each in (*own, StateClip())]]
    chart = Chart(states, rules, clips, side=side, strength=strength, seed=seed)
    width = 2 * count**0.5
    places = scattered(count, (width, width, 0), ((side - 1.5) * (gap + width), 0, 0), seed + side)
    return flock(places, chart=chart, turn_rate=5, **changes)


def fought(*armies, seconds):
    found = together(*armies, seconds=seconds)
    return (
        np.hstack(list(map(read, found)))
        for read in (states_of, lambda own: own.position, flocks.facing)
    )


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_armies_pair_off_and_trade_blows_in_time_and_the_fallen_stay_down(seed):
    states, position, facing = fought(army(1, 40, seed=seed), army(2, 40, seed=seed), seconds=12)
    is_red, struck = np.arange(80) < 40, 0
    for frame, victim in zip(
        *np.nonzero(np.isin(states[1:], (HIT, FALL)) & (np.diff(states, axis=0) != 0)), strict=True
    ):
        began = frame + 1 - round(24 * IMPACT)
        is_due = (states[began + 2] == ATTACK) & (states[began - 1] != ATTACK)
        offset = position[frame] - position[frame, victim]
        is_facing = (
            np.maximum(
                measure.degrees(offset, facing[frame, victim]),
                measure.degrees(-offset, facing[frame]),
            )
            < 20
        )
        in_reach = np.abs(measure.norm(offset) / REACH - 1) < 0.25
        struck += (is_due & is_facing & in_reach & (is_red != is_red[victim])).any()
        blows = np.count_nonzero(np.isin(states[1:], (HIT, FALL)) & (np.diff(states, axis=0) != 0))
    assert struck > 0.95 * blows > 60

    is_down = states == FALL
    assert 10 < is_down[-1].sum() < 60
    assert (is_down[1:] >= is_down[:-1]).all()
    assert not np.diff(position, axis=0)[12:][is_down[:-13]].any()
    trodden = []
    for frame in range(36, len(states), 4):
        lying, living = is_down[frame - 36], position[frame, ~is_down[frame]]
        middles = position[frame, lying] - 0.6 * facing[frame, lying]
        gaps = measure.norm(living[:, None] - middles).min(1, initial=9)
        trodden += list(gaps[gaps < 1.5] < 0.35)
        assert flocks.closest(living[None]) > 1.7 * RADIUS
    assert len(trodden) > 300 and np.mean(trodden) < 0.01


@pytest.mark.slow
def test_armies_meet_along_a_front_keep_their_sides_and_fight_it_out():
    armies = army(1, 150, 1.3), army(2, 150)
    states, position, _ = fought(*armies, seconds=30)
    x, is_down = position[..., 0].reshape(-1, 2, 150), states == FALL
    lead = x[:, 1].mean(1) - x[:, 0].mean(1)
    has_fought = np.logical_or.accumulate(states == HIT)
    clash = (has_fought.mean(1) > 0.15).argmax()
    depth, width = position[clash, has_fought[clash], :2].std(0)
    assert depth < 0.5 * width
    assert lead[(is_down.mean(1) > 0.1).argmax()] > 3
    assert lead.min() > -3  # Had they filed through each other, it would be -30.

    fewer = (~is_down).reshape(-1, 2, 150).sum(2).min(1)
    last_few, end = (fewer <= 10).argmax(), (fewer == 0).argmax()
    is_busy = np.isin(states, (ATTACK, HIT))
    duelling = [
        is_busy[at : at + 24].any(0).sum() / (2 * fewer[at]) for at in range(clash, last_few)
    ]
    assert np.mean(duelling) > 0.33
    assert 0 < end - last_few < 24 * 11


@pytest.mark.slow
@pytest.mark.parametrize("stronger", [0, 1])
def test_the_stronger_army_wins_to_the_last(stronger):
    armies = (army(side + 1, 14, 1 + 0.5 * (side == stronger)) for side in (0, 1))
    states, *_ = fought(*armies, seconds=28)
    by_side = states[-1].reshape(2, 14)
    assert (by_side[1 - stronger] == FALL).all()
    assert (by_side[stronger] == WON).sum() > 7


@pytest.mark.slow
def test_armies_go_round_a_wall_to_each_other():
    land = flocks.surveyed([(-20, -20, 0), (20, 20, 0)], flocks.box((-0.5, -7, 0), (0.5, 7, 3)))
    states, position, _ = fought(army(1, 4, land=land), army(2, 4, land=land), seconds=10)
    assert (states == HIT).any()
    assert not flocks.inside(position, (-0.5, -7, -1), (0.5, 7, 3)).any()


@pytest.mark.slow
def test_an_army_that_is_held_by_a_speed_of_zero_is_attacked_and_fights_back():
    states, position, _ = fought(army(1, 3, speed=0), army(2, 3), seconds=7)
    assert (states == ATTACK).any(0).sum() > 3
    assert np.ptp(position[:, :3], axis=0).max() < 0.5


def test_an_enemy_is_noticed_at_its_distance_and_an_ally_is_not():
    def noticing(side):
        rule = StateRule(0, 1, "ENEMY", distance=3)
        other = flock([(0, 5, 0)], chart=Chart(side=side), weights={"wander": 0}, speed_variety=0)
        return entries(paths(row(1, rule, side=1), other, seconds=2))[0]

    assert noticing(2) == pytest.approx(2 / SPEED + 0.08, abs=0.1)
    assert np.isnan([noticing(1), noticing(0)]).all()
