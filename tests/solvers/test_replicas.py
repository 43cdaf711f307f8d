"""A long track that is simulated from many frames at once or as a draft, against the plain way."""

from dataclasses import replace

import numpy as np
import pytest
from sakuga.solvers import threads
from sakuga.solvers.math.columns import dot
from sakuga.solvers.memo import Memo
from sakuga.solvers.particles import draft, replicas, simulation
from sakuga.solvers.particles.animated_input import AnimatedInput
from sakuga.solvers.particles.colliders import CollisionSegments, near_spheres
from sakuga.solvers.particles.constraints import Links
from sakuga.solvers.particles.forces import Response
from sakuga.solvers.progress import finish

FPS, FRAMES = 24, 300


def pendulum(damping):
    """Builds replicas of a particle that hangs 40 cm below a pin, and can meet one capsule."""

    def replicated(count):
        def each(*values):
            return np.tile(np.array(values, np.float32), count)

        weight, pins = each(1, 0), np.arange(2 * count) | 1
        response = Response(each(4, 4), each(damping, 0), each(0, 0), each(1, 1), each(99, 99))
        segments = CollisionSegments(np.array([[1], [0]]), np.zeros((1, 1), "f"), np.zeros(1, "f"))
        links = [Links(np.arange(2 * count).reshape(-1, 2), weight)]
        margins = np.zeros((1, 2 * count), "f")
        return simulation.ParticleSystem(
            weight, pins, response, links, segments, margins, each(0.3, 0), FPS, 0.5, replicas=count
        )

    return replicated


def track(seed=0):
    """The pin wanders in a gusty wind, above a floor and beside a ball that sometimes darts."""
    seconds, random = np.arange(FRAMES) / FPS, np.random.default_rng(seed)
    pin = 0.12 * np.sin(seconds[:, None] * random.uniform(2, 6, 3)) * (1, 1, 0.2)
    goal = np.stack([pin - (0, 0, 0.4), pin], 2)
    capsules = np.tile(np.array([0.25, 0, -0.3, 0, 0, 0, 0.08, 0.08])[:, None], (FRAMES, 1, 1))
    capsules[::37, 0] += 0.1
    axes, zero = np.tile(np.eye(3), (FRAMES, 1, 1, 1)), np.zeros((FRAMES, 3, 1))
    floor, wind = np.tile((0, 0, 1, -0.41), (FRAMES, 1, 1)), np.tile((1.0, 0, 0), (FRAMES, 1))
    meshes = np.arange(FRAMES), zero[..., 0]
    return AnimatedInput(goal, zero, zero, wind, seconds, capsules, axes, floor, *meshes)


@pytest.fixture
def advances(monkeypatch):
    """The frames of each call that simulates."""
    calls, advance = [], simulation.ParticleSimulation.advance

    def counted(self, track, frames, *others):
        calls.append(frames.tolist())
        advance(self, track, frames, *others)

    monkeypatch.setattr(simulation.ParticleSimulation, "advance", counted)
    return calls


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_replicas_give_the_plain_motion_in_half_of_the_steps(seed, advances):
    together = finish(replicas.simulate(pendulum(3), Memo(), track(seed), FPS, 0))
    assert len(advances) < FRAMES / 2
    plain = finish(simulation.simulate(pendulum(3)(1), track(seed), FPS))
    assert np.abs(plain - track(seed).goal).max() > 0.05
    assert np.abs(together - plain).max() < 0.025
    assert np.abs(np.diff(together - plain, 2, axis=0)).max() < 0.003


@pytest.mark.slow
def test_a_chain_that_leans_a_little_in_a_breeze_never_starts_afresh():
    still = track().at(np.ones(FRAMES, int))
    still = replace(
        still,
        gravity=still.gravity + np.array([[-0.15], [0], [0]]),
        planes=still.planes - (0, 0, 0, 1),
    )
    leaning = finish(replicas.simulate(pendulum(3), Memo(), still, FPS, 0))[100:] - still.goal[0]
    assert np.abs(leaning[:, 0, 0] + 0.15 / 4**2).max() < 0.001


@pytest.mark.slow
def test_replicas_that_never_agree_give_exactly_the_plain_motion(monkeypatch):
    monkeypatch.setattr(replicas, "TOLERANCE", -1)
    monkeypatch.setattr(replicas, "LONGEST_OVERLAP", 1)
    together = finish(replicas.simulate(pendulum(0), Memo(), track(), FPS, 5))
    assert np.array_equal(together, finish(simulation.simulate(pendulum(0)(1), track(), FPS, 5)))


@pytest.mark.slow
def test_after_an_edit_only_its_frames_are_simulated_and_the_result_is_a_fresh_one(advances):
    memo, edited = Memo(10**7), replace(track(), goal=track().goal.copy())
    edited.goal[150:153, 0] += 0.03
    before = finish(replicas.simulate(pendulum(3), memo, track(), FPS, 0))
    advances.clear()
    after = finish(replicas.simulate(pendulum(3), memo, edited, FPS, 0))
    assert 150 == min(map(min, advances)) < max(map(max, advances)) < 250
    assert np.abs(after - before).max() > 0.02
    assert np.array_equal(after, finish(replicas.simulate(pendulum(3), Memo(), edited, FPS, 0)))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_replicas_that_pass_through_an_edit_are_simulated_there_together(
    seed, advances, monkeypatch
):
    monkeypatch.setattr(replicas, "LONGEST_OVERLAP", 3)
    memo, edited, frame = Memo(10**7), track(seed), 120 + 31 * seed
    edited.goal[frame, 0] += 0.01
    finish(replicas.simulate(pendulum(0.7), memo, track(seed), FPS, 0))
    advances.clear()
    after = finish(replicas.simulate(pendulum(0.7), memo, edited, FPS, 0))
    together = [each for each in advances[:40] if len(each) > 1]
    assert np.ptp(together[0]) < FPS / 2  # They start over a second apart.
    assert np.array_equal(after, finish(replicas.simulate(pendulum(0.7), Memo(), edited, FPS, 0)))


@pytest.mark.parametrize("seed", range(5))
def test_no_pair_of_near_spheres_is_missed(seed):
    random = np.random.default_rng(seed)
    one, other = (random.normal(3 * seed, 0.3, (3, 2, count)).astype("f") for count in (30, 40))
    radii, other_radii = (random.uniform(0, 0.2, (2, count)).astype("f") for count in (30, 40))
    margins = random.choice([-np.inf, -0.05, 0.1], (30, 40)).astype("f")
    gaps = np.linalg.norm(one[..., None] - other[:, :, None], axis=0)
    gaps -= radii[..., None] + other_radii[:, None] + margins
    found = np.zeros(gaps.shape, bool)
    found[near_spheres(one, radii, other, other_radii, margins)] = True
    assert found[gaps < 0].all() and found.any() and not found[gaps > 0.15].any()


def test_a_dot_product_does_not_depend_on_the_other_columns():
    a, b = np.random.default_rng(0).normal(size=(2, 3, 4000)).astype("f")
    for count in (1, 2, 3, 7, 33, 500):
        pieces = [dot(a[:, at : at + count], b[:, at : at + count]) for at in range(0, 4000, count)]
        assert np.array_equal(np.concatenate(pieces), dot(a, b))


@pytest.mark.parametrize(
    "shape", [(5, 4, 3), (301, 40, 77), (77, 40, 301), (999, 16, 1), (9, 4, 0)]
)
def test_a_product_in_blocks_is_the_whole_product(shape):
    left, right = (np.random.default_rng(0).normal(size=shape[at : at + 2]) for at in (0, 1))
    wider = np.zeros((shape[0], shape[2] + 2))
    threads.product(left, right, wider[:, 1:-1])
    assert np.allclose(wider[:, 1:-1], left @ right) and not wider[:, [0, -1]].any()


def test_a_memo_drops_what_was_used_longest_ago():
    memo = Memo(2000)
    for name in "abac":
        memo.given(name).recalled(lambda: np.zeros(100))
    assert [memo.given(name).get() is not None for name in "abc"] == [True, False, True]


@pytest.mark.parametrize("frames", [1, 2, 39, 40])
def test_a_draft_takes_half_of_the_steps_and_swings_alike(advances, frames):
    system = replace(pendulum(4)(1), rate=8 * FPS)
    animation = track(frames).at(slice(frames))
    rough = finish(draft.simulate(system, animation, FPS, 0))
    assert len(advances) == frames // 2
    exact = finish(simulation.simulate(system, animation, FPS))
    swing = np.abs(exact - animation.goal).mean()
    assert np.abs(rough - exact).mean() <= 0.2 * swing + 1e-6


def test_a_task_in_the_background_raises_to_its_caller_and_stops_when_closed():
    def failing():
        yield from ()
        raise KeyError

    with pytest.raises(KeyError):
        finish(threads.in_background(failing()))
    started, stopped = threads.Event(), threads.Event()

    def endless():
        try:
            while True:
                started.set()
                yield None
        finally:
            stopped.set()

    next(task := threads.in_background(endless()))
    assert started.wait(10)
    task.close()
    assert stopped.wait(10)
