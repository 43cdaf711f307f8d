import numpy as np
import pytest
from sakuga.solvers.boids import flight, placement
from sakuga.solvers.boids.agents import Flock
from sakuga.solvers.progress import finish


def flock(position, yaw=0.0, **changes):
    settings = {
        **{"flies": False, "radius": 0.2, "speed": 1, "perception": 3, "turn_rate": 2.6},
        **{"field_of_view": np.radians(270), "separation": 1, "alignment": 1, "cohesion": 1},
        **{"wander": 0, "centre": np.zeros(3), "axes": np.eye(3), "half_size": np.full(3, 500)},
    }
    return Flock(
        np.array(position, float), np.broadcast_to(yaw, len(position)), **settings | changes
    )


def paths(*flocks, frames=25):
    return finish(flight.simulate(flocks, frames, 24))[0]


def gap(position):
    return np.linalg.norm(position[..., 0, :] - position[..., 1, :], axis=-1)


def test_a_neighbour_in_the_blind_sector_or_out_of_range_has_no_effect():
    alone = paths(flock([(0, 0, 0)]), frames=8).position[:, 0]
    for other, matters in (((0.3, 1, 0), False), ((4, 0, 0), False), ((1.5, -1, 0), True)):
        together = paths(flock([(0, 0, 0), other]), frames=8).position[:, 0]
        assert np.array_equal(alone, together) != matters


def test_separation_alone_parts_two_that_walk_abreast():
    pair = flock([(0, 0, 0), (0.5, 0, 0)], alignment=0, cohesion=0)
    assert gap(paths(pair).position[-1]) > 0.75


def test_cohesion_alone_brings_them_together():
    pair = flock([(0, 0, 0), (2.5, 0, 0)], alignment=0, separation=0)
    assert gap(paths(pair).position[-1]) < 1.8


def test_alignment_alone_gives_them_one_heading():
    pair = flock([(0, 0, 0), (1, 0, 0)], [-0.5, 0.5], cohesion=0, separation=0)
    assert np.allclose(paths(pair, frames=48).angles[-1, :, 2], 0, atol=0.02)


def test_another_flock_is_neither_followed_nor_joined():
    alone = paths(flock([(0, 0, 0)])).position
    assert np.array_equal(alone, paths(flock([(0, 0, 0)]), flock([(2, -1, 0)], 0.5)).position)


def test_agents_on_the_same_spot_separate():
    last = paths(flock(np.zeros((6, 3))), frames=72).position[-1]
    assert (np.linalg.norm(last[:, None] - last, axis=-1) + np.eye(6)).min() > 0.39


@pytest.mark.parametrize("seed", range(10))
def test_scattered_agents_are_in_the_box_and_do_not_overlap(seed):
    random = np.random.default_rng(seed)
    size = random.uniform(2, 8, 3) * (1, 1, seed % 2)
    count = int(random.integers(2, placement.capacity(size, 0.7) + 1))
    places = placement.scatter(count, size, 0.7, random)
    assert np.all(np.abs(places) <= size / 2 + 1e-9)
    assert (np.linalg.norm(places[:, None] - places, axis=-1) + np.eye(count)).min() >= 0.7 - 1e-9
