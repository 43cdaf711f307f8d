"""The cloth solver on small grids, against closed forms."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sakuga.solvers.cloth import tethers
from sakuga.solvers.cloth.fabrics import Fabric
from sakuga.solvers.cloth.links import ClothLinks, LinkSet
from sakuga.solvers.cloth.simulation import ClothInputs, Garment, drape
from sakuga.solvers.math.topology import Surface
from sakuga.solvers.particles.constraints import colour
from sakuga.solvers.particles.integrator import Points
from sakuga.solvers.particles.normals import Normals
from sakuga.solvers.particles.preroll_loop import Timing
from sakuga.solvers.particles.world import Colliders, World
from sakuga.solvers.progress import finish

FPS, GRAVITY, SIDE = 24, 9.81, 6
THICKNESS = 0.008
"""The default: 0.5% of a character of 1.6 m."""
DOWN = np.array([0.0, 0, -1])


def square(direction, side=SIDE):
    """A square metre. Its first `side` vertices lie on X, and it extends along `direction`."""
    row, column = np.divmod(np.arange(side**2), side)
    rest = (np.outer(column, (1, 0, 0)) + np.outer(row, direction)) / (side - 1)
    first = np.flatnonzero((row < side - 1) & (column < side - 1))
    triangles = first[:, None] + (0, 1, side + 1, 0, side + 1, side)
    return rest, Surface.of(triangles.reshape(-1, 3), len(rest))


def simulated(mesh, frames, *, pinned=0, limit=np.inf, floor=None, nodes=0, **fabric):
    """Positions on each frame, with the first `pinned` vertices pinned and `floor` as a normal."""
    rest, surface = mesh
    ends = np.zeros((0, 2, 3)) if floor is None else np.array([[(0, 0, 0), floor]], float)
    planes, radii = np.ones(len(ends), bool), np.zeros((len(ends), 2))
    nobody = np.zeros((len(ends), 0), int)
    colliders = Colliders(ends, radii, planes, planes, radii, nobody, nobody)
    matrices = np.tile(np.eye(4), (frames, 1, 1))
    carriers = matrices[:, None].repeat(len(ends), 1)
    world = World(colliders, carriers, np.zeros((frames, 3)), 0, np.arange(frames) / FPS)
    pins = (np.arange(len(rest)) < pinned).astype(float)
    inputs = ClothInputs(
        Garment(surface, rest, pins, np.full(len(rest), limit)),
        np.tile(rest, (frames, 1, 1)),
        matrices,
        None,
        world,
        np.full(len(ends), -1),
        Fabric(**{"drag": 0, "damping": 0, **fabric}),
        nodes,
        Timing(FPS, pre_roll=0),
        np.zeros(frames, bool),
    )
    return finish(drape(inputs))[0]


@pytest.mark.parametrize(("side", "nodes"), [(SIDE, 0), (16, 30)], ids=["itself", "by proxy"])
def test_unpinned_cloth_falls_half_g_t_squared_and_keeps_its_shape(side, nodes):
    mesh = square((0, 1, 0), side)
    moves = simulated(mesh, 13, nodes=nodes)[-1] - mesh[0]
    assert np.allclose(moves, DOWN * GRAVITY * 0.5**2 / 2, atol=0.01)


def test_damped_cloth_falls_at_its_terminal_speed():
    heights = simulated(square((0, 1, 0)), 36, damping=1)[..., 2].mean(1)
    assert (heights[-2] - heights[-1]) * FPS == pytest.approx(GRAVITY / 4, rel=0.01)


@pytest.mark.parametrize("drag", [1, 5])
def test_a_level_sheet_falls_at_the_speed_at_which_the_air_carries_its_weight(drag):
    heights = simulated(square((0, 1, 0)), 36, drag=drag)[..., 2].mean(1)
    speed = (heights[-2] - heights[-1]) * FPS
    assert drag * (0.2 * speed + 2 * speed * (1 + speed)) == pytest.approx(GRAVITY, rel=0.04)


def test_a_pinned_edge_stays_while_the_rest_swings_down_to_hang_at_its_length():
    mesh = square((0, 0.6, -0.8))
    positions = simulated(mesh, 60, pinned=SIDE, damping=1, bending=0)
    assert (positions[:, :SIDE] == mesh[0][:SIDE]).all()
    assert np.allclose(positions[-1], square(DOWN)[0], atol=0.01)


def test_max_distance_stops_a_fall_at_that_distance():
    mesh = square((0, 1, 0))
    assert np.allclose(simulated(mesh, 12, limit=0.1)[-1] - mesh[0], 0.1 * DOWN, atol=1e-4)


def test_dropped_cloth_lies_one_thickness_above_the_floor():
    rest, surface = square((0, 1, 0))
    positions = simulated((rest - 0.2 * DOWN, surface), 12, floor=(0, 0, 1))
    assert np.allclose(positions[-1], rest - THICKNESS * DOWN, atol=1e-4)


@pytest.mark.parametrize("friction", [0, 0.3, 0.8])
def test_cloth_on_a_slope_accelerates_by_coulombs_law(friction):
    sine, cosine = 0.5, 0.75**0.5
    downhill, normal = np.array([0, cosine, -sine]), np.array([0, sine, cosine])
    rest, surface = square(downhill)
    rest += THICKNESS * normal
    positions = simulated((rest, surface), 13, floor=normal, friction=friction)
    acceleration = GRAVITY * max(sine - friction * cosine, 0)
    assert np.allclose(positions[-1] - rest, downhill * acceleration * 0.5**2 / 2, atol=0.006)


@pytest.mark.parametrize("seed", range(3))
def test_normals_are_the_sums_of_the_triangles_however_those_are_wound(seed):
    random = np.random.default_rng(seed)
    rest, surface = square((0, 1, 0))
    bent, triangles = rest + random.normal(0, 0.03, rest.shape), surface.triangles
    wanted = np.zeros_like(rest)
    for corners in triangles:
        wanted[corners] += np.cross(*(bent[corners[1:]] - bent[corners[0]]))
    mixed = np.where(random.random((len(triangles), 1)) < 0.5, triangles, triangles[:, ::-1])
    cosines = (Normals(mixed, rest.T)(bent.T).T * wanted).sum(1) / np.linalg.norm(wanted, axis=1)
    assert np.abs(cosines) == pytest.approx(1)


def test_the_solvers_import_without_blender():
    script = (
        "import sys, types;"
        "sys.modules.update(bpy=None, mathutils=None, sakuga=types.ModuleType('sakuga'));"
        "sys.modules['sakuga'].__path__ = sys.argv[1:];"
        "import sakuga.solvers.cloth.simulation, sakuga.solvers.physics.simulation"
    )
    subprocess.run([sys.executable, "-c", script, Path(__file__).parents[2]], check=True)


def random_graph(seed, count=30):
    """Points, pairs of them, and which are free."""
    random = np.random.default_rng(seed)
    pairs = np.unique(np.sort(random.integers(count, size=(2 * count, 2))), axis=0)
    return random.random((count, 3)), pairs[pairs[:, 0] != pairs[:, 1]], random.random(count) > 0.2


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("longest", [None, 1.1])
def test_links_move_particles_as_projecting_them_one_by_one_does(seed, longest):
    rest, pairs, is_free = random_graph(seed)
    start = rest + np.random.default_rng(seed).normal(0, 0.1, rest.shape)
    wanted = start.copy()
    for pair in pairs[np.argsort(colour(pairs, len(rest)))]:
        span, rest_span = np.diff(wanted[pair], axis=0), np.diff(rest[pair], axis=0)
        excess = 1 - (longest or 1) * np.linalg.norm(rest_span) / np.linalg.norm(span)
        shares = is_free[pair] * (1, -1) / max(is_free[pair].sum(), 1)
        wanted[pair] += shares[:, None] * span * (max(excess, 0) if longest else excess)
    links = ClothLinks([LinkSet(pairs, longest=longest)], is_free)
    links.measure(rest.T)
    links(particles := Points.resting(start.T, 1.0 * is_free))
    assert np.abs(wanted - start).max() > 0.05
    assert particles.position == pytest.approx(wanted.T, abs=1e-5)


@pytest.mark.parametrize("seed", range(6))
def test_tethers_reach_the_nearest_groups_of_pins_by_the_shortest_paths(seed):
    rest, pairs, is_free = random_graph(seed)
    paths = np.where(np.eye(len(rest)), 0, np.inf)
    for first, second in (*pairs, *pairs[:, ::-1]):
        paths[first, second] = np.linalg.norm(rest[first] - rest[second])
    for via in np.flatnonzero(is_free):
        paths = np.minimum(paths, paths[:, via, None] + paths[via])
    pins, distances = tethers.nearest_pins(rest, pairs, ~is_free, pairs[:0])
    wanted = np.sort(paths[~is_free], 0)[: len(distances)]
    assert distances[: len(wanted), is_free] == pytest.approx(wanted[:, is_free])
    is_used = np.isfinite(distances)
    assert paths[pins, np.arange(len(rest))][is_used] == pytest.approx(distances[is_used])
