"""Properties of blinks and of the transfer of expressions, on random input."""

import numpy as np
import pytest
from sakuga.solvers.expressions import blinks, conventions, mapping, transfer
from sakuga.solvers.frames import FrameRange
from sakuga.solvers.math import filters

NAMES = sorted({name for _, recipe in conventions.RECIPES for name in recipe})


def shut_at(fps, seed, per_minute=17, seconds=600):
    frames = FrameRange(0, seconds * fps, fps)
    weights = blinks.weights(np.zeros(len(frames)), frames, per_minute, 1, seed)
    return np.array([span.start for span in filters.spans(weights == 1)]) / fps


@pytest.mark.parametrize("per_minute", [6, 17, 40])
def test_blinks_come_at_their_rate_and_unevenly(per_minute):
    times = shut_at(24, 1, per_minute)
    assert len(times) / 10 == pytest.approx(per_minute, rel=0.15)
    assert 0.3 < np.diff(times).std() / np.diff(times).mean() < 0.8


def test_blinks_fall_at_the_same_times_at_any_frame_rate():
    assert shut_at(24, 3, seconds=60)[:12] == pytest.approx(
        shut_at(60, 3, seconds=60)[:12], abs=0.05
    )


@pytest.mark.parametrize("seed", range(30))
def test_blinks_keep_away_from_closed_eyes_and_from_the_ends(seed):
    random = np.random.default_rng(seed)
    frames = FrameRange(
        5, random.integers(5, 900), random.choice([12, 24, 60]), random.integers(1, 4)
    )
    closure = (random.random(len(frames)) < 0.01).astype(float)
    weights = blinks.weights(closure, frames, random.uniform(5, 120), random.uniform(0.25, 4), seed)
    near = np.convolve(closure, np.ones(7), "full")[3 : len(frames) + 3] > 0
    assert not weights[near].any() and weights[0] == weights[-1] == 0
    assert weights.min() >= 0 and weights.max() in (0, 1)


@pytest.mark.parametrize("seed", range(30))
def test_any_morphs_give_any_face_values_within_one_on_its_own_shape_keys(seed):
    random = np.random.default_rng(seed)
    meshes = {mesh: random.choice(NAMES, 25, replace=False).tolist() for mesh in "ab"}
    morphs = {
        f"Face.{name}" if len(name) > 3 else name: random.random(5)
        for name in random.choice(NAMES, 40)
    }
    face = mapping.find(meshes, mapping.AuthoredFace(), {})
    values = transfer.compose(face, {}, transfer.split(morphs, face)[1])
    assert values and all(shape in meshes[mesh] for mesh, shape in values)
    assert all(each.min() > -1e-9 and each.max() <= 1 for each in values.values())


def test_no_two_expressions_are_named_alike_in_different_conventions():
    alone = [(name, *recipe) for name, recipe in conventions.RECIPES if len(recipe) == 1]
    meanings = {(conventions.simplified(shape), name) for name, shape in alone}
    assert len(dict(meanings)) == len(meanings)
