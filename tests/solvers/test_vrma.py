"""Reading .vrma files."""

from copy import deepcopy

import numpy as np
import pytest
import vmd_files
import vrma_files
from measure import degrees
from sakuga.errors import SakugaError
from sakuga.solvers.vrm import animation
from vrma_files import Vrma

SECONDS = np.linspace(0, 2, 9)


def read(file):
    return animation.read(file.data(), "take.vrma")


@pytest.mark.parametrize("seed", range(6))
def test_turned_and_scaled_nodes_give_the_poses_of_plain_ones(seed):
    plain, messy = (read(vrma_files.kick(each)) for each in (None, np.random.default_rng(seed)))
    assert np.allclose(plain.pose(SECONDS), messy.pose(SECONDS), atol=1e-4)
    assert np.allclose(messy.body(SECONDS)["hips"].head[-1], (0, -1, 0.9), atol=1e-5)


@pytest.mark.parametrize("storage", [{}, {"layout": "<i2"}, {"padding": 8}])
def test_keys_are_read_however_they_are_stored(storage):
    file = Vrma()
    turns = [file.turned("leftUpperArm", (0, 0, 1), angle) for angle in (0, 120)]
    pose = read(file.key("leftUpperArm", "rotation", (0, 2), turns, **storage)).body(SECONDS)
    angles = np.radians(60 * SECONDS)
    wanted = np.column_stack([np.cos(angles), 0 * angles, np.sin(angles)])
    assert degrees(pose["hand.L"].head - pose["upper_arm.L"].head, wanted).max() < 0.02


def test_a_cubic_spline_follows_its_tangents_and_a_step_holds():
    knots = np.array([0, 0.5, 2])
    points = np.column_stack([3 * knots**2, knots**3, 3 * knots**2]).ravel() / 8
    file = Vrma().expression("aa", knots, points, interpolation="CUBICSPLINE")
    file.expression("Smirk", (0, 0.1, 1.5), (0, 1.5, 0.5), "custom", "STEP")
    morphs = read(file).morphs
    assert np.allclose(morphs["aa"](SECONDS), SECONDS**3 / 8)
    assert morphs["Smirk"](np.array([0.09, 0.1, 1.49, 1.5, 9])).tolist() == [0, 1, 1, 0.5, 0.5]


@pytest.mark.parametrize(("axis", "wanted"), [((0, 1, 0), (20, 0)), ((1, 0, 0), (0, -20))])
def test_gaze_is_the_turn_of_its_node(axis, wanted):
    motion = read(Vrma().look(axis, 20))
    assert np.allclose(
        np.degrees(motion.gaze(np.array([0.5, 1]))), np.outer((0.5, 1), wanted), atol=1e-3
    )
    assert motion.body is None


def test_only_the_hips_and_the_nodes_above_them_translate():
    file = Vrma().key("root", "translation", (0, 1), [(0, 0, 0), (2, 0, 0)])
    file.key("leftHand", "translation", (0, 1), [(0, 0, 0), (5, 5, 5)])
    assert np.allclose(read(file).body(np.ones(1))["hand.L"].head, (2.62, 0, 1.35))


def test_a_body_without_legs_is_named():
    file = vrma_files.kick()
    del file.extension["humanoid"]["humanBones"]["leftFoot"]
    with pytest.raises(SakugaError, match=r"'take\.vrma' does not map the hips and both legs"):
        read(file)


def test_too_many_nodes_or_keys_are_refused_before_they_are_read():
    crowded, long = vrma_files.kick(), vrma_files.kick()
    crowded.document["nodes"] += [{}] * 5000
    long.document["accessors"][0]["count"] = 10**9
    for file, what in ((crowded, "nodes"), (long, "keys")):
        with pytest.raises(SakugaError, match=f"'take.vrma' needs .* {what}, over the limit"):
            read(file)


def places_in(value):
    """Each container in a JSON value, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


def damaged(original, random):
    """The bytes of a file with one value of its JSON replaced, or with its keys overwritten."""
    file = deepcopy(original)
    places = list(places_in(file.document))
    owner, key = places[random.integers(len(places))]
    odd = None, -1, 0, 3, 10**12, 10**400, 1e300, 0.5, float("nan"), "", [], {}, [0], [[]], True
    if random.random() < 0.8:
        owner[key] = odd[random.integers(len(odd))]
    else:
        file.buffer = vmd_files.mutated(file.buffer, random)
    return file.data()


@pytest.mark.slow
def test_a_damaged_file_is_refused_by_name_or_plays_with_finite_poses():
    random, original, refusals = np.random.default_rng(0), vrma_files.kick(), []
    for _ in range(600):
        try:
            motion = animation.read(damaged(original, random), "odd.vrma")
        except SakugaError as error:
            refusals.append(str(error))
            continue
        readers = motion.body and motion.pose, motion.eyes and motion.gaze, *motion.morphs.values()
        assert all(np.isfinite(each(SECONDS)).all() for each in readers if each)
    assert 120 < len(refusals) < 480
    assert all(each.startswith("'odd.vrma'") for each in refusals)
