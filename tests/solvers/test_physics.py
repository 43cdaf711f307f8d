"""Rigid bodies on arrays: their shapes, and their linear solver."""

import numpy as np
import pytest
from sakuga.solvers.math import rotations
from sakuga.solvers.physics import mass_properties
from sakuga.solvers.physics.sparse_system import SparseSystem


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("pairs_a_body", [1, 2, 6])
def test_the_sparse_solver_agrees_with_a_dense_one(seed, pairs_a_body):
    random = np.random.default_rng(seed)
    count = 3 + 14 * seed
    free = np.append(random.random(count - 1) < 0.9, True)
    first = random.choice(np.flatnonzero(free), pairs_a_body * count)
    ends = np.column_stack(
        [first, (first + random.integers(1, min(count, 3 + 4 * seed), len(first))) % count]
    )
    rows, loads = random.normal(size=(len(ends), 3, 12)), random.normal(size=(len(ends), 12))
    blocks, diagonal = rows.swapaxes(1, 2) @ rows, random.uniform(0.1, 2, (count, 6))
    matrix, right = np.diag(diagonal.ravel()), np.zeros(6 * count)
    acting = np.flatnonzero(random.random(len(ends)) < 0.9)
    for pair, block, load in zip(ends[acting], blocks[acting], loads[acting], strict=True):
        own = (6 * pair[:, None] + np.arange(6)).ravel()
        matrix[np.ix_(own, own)] += block
        right[own] += load
    system, kept = SparseSystem(free, ends), free.repeat(6)
    parts = np.dstack([loads, blocks])
    system.solve(diagonal, ends[:2], parts[:2])  # Contacts that appear later need another layout.
    wanted = np.linalg.solve(matrix[np.ix_(kept, kept)], right[kept])
    solution = system.solve(diagonal, ends[acting], parts[acting])
    assert solution[free].ravel() == pytest.approx(wanted)
    assert not solution[~free].any()


@pytest.mark.parametrize("seed", range(5))
def test_a_turned_grid_of_points_is_a_box_with_its_volume_and_inertia(seed):
    random = np.random.default_rng(seed)
    sides, centre = np.sort(random.uniform(0.2, 3, 3)), random.normal(size=3)
    grid = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 2 + 3 * seed)] * 3), -1).reshape(-1, 3)
    solid = mass_properties.of(
        grid * sides @ rotations.from_quaternion(random.normal(size=4)) + centre
    )
    assert [len(each) for each in (solid.hull.corners, solid.hull.edges, solid.hull.planes)] == [
        8,
        12,
        6,
    ]
    assert solid.volume == pytest.approx(sides.prod())
    assert solid.spread == pytest.approx(sides / 12**0.5)
    assert solid.frame[:3, 3] == pytest.approx(centre)
