"""The block tridiagonal solver, against a dense one."""

import numpy as np
import pytest
from sakuga.solvers.math import block_tridiagonal


@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 16, 21])
def test_the_solution_is_that_of_the_whole_matrix(count):
    random, size = np.random.default_rng(count), 3
    blocks = np.arange(count * size) // size
    root = random.normal(size=(count * size,) * 2) * np.isin(blocks[:, None] - blocks, (0, 1))
    whole, right = root @ root.T + np.eye(len(root)), random.normal(size=(count, size))
    split, rows = whole.reshape(count, size, count, size), np.arange(count)
    found = block_tridiagonal.solve(split[rows, :, rows], split[rows[:-1], :, rows[1:]], right)
    assert np.allclose(found.ravel(), np.linalg.solve(whole, right.ravel()))
