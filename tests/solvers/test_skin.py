"""The skin's samples, radial maps, contacts and corrections, against closed forms."""

import numpy as np
import pytest
from sakuga.solvers.skin.contacts import SEARCH, Contacts, ContactSearch
from sakuga.solvers.skin.corrections import Corrections, Linkage
from sakuga.solvers.skin.parts import Part, PosedParts
from sakuga.solvers.skin.radial_map import RadialGrid
from sakuga.solvers.skin.samples import SPACING, Samples, spread
from sakuga.solvers.skin.swaying_surface import CLUSTER, GAP, SwayingBones, SwayingSurface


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


def ball(centre, radius, random, bone=0, bones=1, meets=1):
    """A part with two layers, of which only the outer one counts."""
    layers = np.vstack([each * radius * directions(random, 4000) for each in (0.6, 1)]) + centre
    samples = Samples(layers, np.tile(np.arange(bones) == bone, (8000, 1)))
    return Part(bone, RadialGrid.around(layers), samples, np.ones(meets, bool))


@pytest.mark.parametrize("seed", range(4))
def test_the_gap_from_each_posed_ball_is_the_distance_from_its_outer_layer(seed):
    random = np.random.default_rng(seed)
    centres, sizes = random.normal(size=(2, 3)), np.array([0.1, 0.05])
    parts = [ball(centres[bone], sizes[bone], random, bone, 2) for bone in range(2)]
    skinning = np.tile(np.eye(4), (3, 2, 1, 1))
    skinning[..., :3, 3] = moves = random.normal(size=(3, 2, 3))
    frames, chosen = random.integers(0, (3, 2), (100, 2)).T
    radii = random.uniform(0.03, 0.2, 100)
    points = centres[chosen] + moves[frames, chosen] + radii[:, None] * directions(random, 100)
    gaps = PosedParts(parts, skinning).gaps(frames, chosen, points.T[:, None].astype(np.float32))
    assert np.abs(gaps[0] - (radii - sizes[chosen])).max() < 0.002


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_each_bones_deepest_sample_in_each_ball_and_under_the_floor(seed):
    random = np.random.default_rng(seed)
    centres, radius, count = np.array([(0, 0, 0), (0.25, 0, 0)]), 0.1, 12
    parts = [ball(each, radius, random, bones=3, meets=2) for each in centres]
    owners = np.arange(2).repeat(200)
    rest = random.uniform(-0.04, 0.04, (400, 3)) + (0, 0, 1)
    bones = SwayingBones(np.array([1, 2]), np.zeros((2, 2, 3)), np.zeros(2, bool))
    surface = SwayingSurface(Samples(rest, np.eye(3)[owners + 1]), owners, bones, parts)
    # Each lock stays on one side, since one that seems to pass through a ball is let in.
    places = np.array([(0.12, 0.11, 0), (0, 0, -0.13)]) + random.normal(0, 0.02, (count, 2, 3))
    skinning = np.tile(np.eye(4), (count, 3, 1, 1))
    skinning[:, 1:, :3, 3] = places - (0, 0, 1)
    floors = np.tile((0, 0, 1, 0.16), (count, 2, 1))
    search = ContactSearch(surface, PosedParts(parts, skinning), floors, count, 30)
    for lift in (0, 0.01):
        skinning[:, 1:, 2, 3] += lift
        points = rest.reshape(2, 200, 3) + skinning[:, 1:, None, :3, 3]
        in_balls = [radius + GAP - np.linalg.norm(points - each, axis=3) for each in centres]
        wanted = np.max([*in_balls, -0.16 - points[..., 2]], 3)
        contacts, found = search.contacts(skinning), np.full(wanted.shape, -SEARCH)
        bones = surface.owners[contacts.samples // CLUSTER]
        found[contacts.parts, contacts.frames, bones] = contacts.depths
        assert (wanted > 0.01).any((1, 2))[[0, 2]].all()
        assert np.abs(found - wanted.clip(-SEARCH)).max() < 0.002


def test_every_bone_meets_the_floor_on_a_rig_that_has_no_body():
    rest = np.random.default_rng(0).uniform(-0.1, 0, (60, 3))
    owners, skinning = np.arange(3).repeat(20), np.tile(np.eye(4), (1, 3, 1, 1))
    bones = SwayingBones(np.arange(3), np.zeros((2, 3, 3)), np.ones(3, bool))
    surface = SwayingSurface(Samples(rest, np.eye(3)[owners]), owners, bones, [])
    search = ContactSearch(surface, None, np.tile((0, 0, 1, 0), (1, 3, 1)), 1, 30)
    assert search.contacts(skinning).depths == pytest.approx(-rest[:, 2].reshape(3, -1).min(1))


@pytest.mark.parametrize(("is_lock", "way_out"), [(True, 1), (False, -1)])
def test_a_thick_lock_that_is_over_a_limb_leaves_it_on_the_side_of_its_bone(is_lock, way_out):
    random, start = np.random.default_rng(0), np.array([0, 0, 1])
    parts = [ball(np.zeros(3), 0.05, random, bones=2)]
    skin = Samples(start + 0.1 * directions(random, 3000), np.tile((0, 1), (3000, 1)))
    bones = SwayingBones(
        np.ones(1, int), start + np.array([[(0, 0, 0.1)], [(0, 0, -0.1)]]), np.array([is_lock])
    )
    surface = SwayingSurface(skin, np.zeros(3000, int), bones, parts)
    skinning = np.tile(np.eye(4), (1, 2, 1, 1))
    skinning[0, 1, :3, 3] = (0.08, 0, 0) - start
    found = ContactSearch(surface, PosedParts(parts, skinning), None, 1, 30).contacts(skinning)
    assert found.normals[0, 0] * way_out > 0.9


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
