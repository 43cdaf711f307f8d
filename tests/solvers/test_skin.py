"""The skin's samples, radial maps and corrections, against closed forms."""

import numpy as np
import pytest
from sakuga.solvers.skin.contacts import Contacts
from sakuga.solvers.skin.corrections import Corrections, Linkage
from sakuga.solvers.skin.parts import Part, PosedPart
from sakuga.solvers.skin.radial_map import RadialGrid
from sakuga.solvers.skin.samples import SPACING, Samples, spread


def directions(random, count):
    vectors = random.normal(size=(count, 3))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.mark.parametrize("seed", range(4))
def test_no_place_on_a_triangle_is_far_from_a_sample(seed):
    random = np.random.default_rng(seed)
    corners = random.uniform(0, 0.3, (3, 3))
    samples = spread(corners, np.array([[0, 1, 2]])).of(corners)
    places = random.dirichlet(np.ones(3), 300) @ corners
    assert np.linalg.norm(places[:, None] - samples, axis=2).min(1).max() < 1.5 * SPACING


@pytest.mark.parametrize("seed", range(4))
def test_the_gap_from_a_posed_ball_is_the_distance_from_its_outer_layer(seed):
    random = np.random.default_rng(seed)
    centre, moved = random.normal(size=(2, 3))
    layers = np.vstack([radius * directions(random, 4000) for radius in (0.06, 0.1)]) + centre
    part = Part(0, RadialGrid.around(layers), Samples(layers, np.ones((8000, 1))), np.ones(1, bool))
    skinning = np.eye(4)[None, None].copy()
    skinning[..., :3, 3] = moved
    radii = random.uniform(0.05, 0.2, 100)
    points = centre + moved + radii[:, None] * directions(random, 100)
    homogeneous = np.c_[points, np.ones(len(points))].T[None].astype(np.float32)
    gaps = PosedPart(part, skinning).gaps(np.zeros(1, int), homogeneous)[0]
    assert np.abs(gaps - (radii - 0.1)).max() < 0.002


def test_a_push_on_one_frame_bends_a_chain_like_a_string_and_eases_in_and_out():
    matrices = np.tile(np.eye(4), (21, 4, 1, 1))
    matrices[..., 2, 3] = -0.2 * np.arange(4)
    found = Corrections(Linkage(np.array([0, 0, 1, 2]), np.full(4, 0.2), np.ones(4)), matrices, 30)
    one, place, along_x = np.ones(1, int), np.array([[0, 0, -0.4]]), np.array([[1.0, 0, 0]])
    contact = Contacts(10 * one, one, one, place, along_x, np.array([0.04]))
    found.resolve(contact, np.array([[1, 0]]), np.array([[1.0, 0]]), np.ones(1))
    heads = (found.matrices() @ matrices)[..., 0, 3]
    assert heads[10] == pytest.approx([0, 0.02, 0.04, 0.04], abs=1e-3)
    assert heads[0, 3] < 1e-5 < heads[8, 3] < heads[9, 3] < heads[10, 3]
    assert heads[9] == pytest.approx(heads[11])
