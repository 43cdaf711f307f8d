import numpy as np
import pytest
from sakuga.solvers.particles import integrator
from sakuga.solvers.particles.colliders import Capsules, closest
from sakuga.solvers.particles.constraints import Links, colour


def gravity(points, dt):
    points.velocity[2] -= 9.81 * dt * points.weight


def test_free_fall_is_half_g_t_squared():
    points = integrator.Points.resting(np.zeros((3, 1)), np.ones(1))
    for _ in range(192):
        integrator.step(points, 1 / 192, [gravity], [])
    assert points.position[2, 0] == pytest.approx(-9.81 / 2, rel=0.01)


def test_pendulum_has_the_period_of_its_length():
    shape = np.array([(0, 0, 0), (np.sin(0.1), 0, -np.cos(0.1))]).T
    points = integrator.Points.resting(shape, np.array([0.0, 1]))
    rod = Links(np.array([(0, 1)]), points.weight)
    rod.measure(shape)
    swing = []
    for _ in range(192 * 6):
        integrator.step(points, 1 / 192, [gravity], [rod])
        swing.append(points.position[0, 1])
    crossings = np.flatnonzero(np.diff(np.sign(swing))) / 192
    assert 2 * np.diff(crossings).mean() == pytest.approx(2 * np.pi / np.sqrt(9.81), rel=0.01)


def test_no_two_links_of_a_colour_share_a_point():
    pairs = np.random.default_rng(0).integers(0, 60, (300, 2))
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    colours = colour(pairs, 60)
    assert all(np.bincount(pairs[colours == each].ravel()).max() == 1 for each in set(colours))


def test_closest_approach_of_segments_is_that_of_brute_force():
    start, span, axis_start, axis = np.random.default_rng(0).normal(size=(4, 3, 200))
    axis[:, :20], axis[:, 20:40], span[:, 30:50] = span[:, :20], 0, 0
    _, _, gap = closest(start, span, Capsules(axis_start, axis, np.zeros((2, 200))))
    steps = np.linspace(0, 1, 80)[:, None, None]
    apart = (start + span * steps)[:, None] - (axis_start + axis * steps)
    brute = np.linalg.norm(apart, axis=2).min((0, 1))
    assert np.all(np.linalg.norm(gap, axis=0) <= brute + 1e-4)
    assert np.allclose(np.linalg.norm(gap, axis=0), brute, atol=0.03)
