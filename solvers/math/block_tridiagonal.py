"""Solves the linear systems that tie each frame's unknowns to those of the next frame."""

import numpy as np

from .arrays import Floats


def solve(diagonal: Floats, upper: Floats, right: Floats) -> Floats:
    """The solution (n, d) of a symmetric, positive definite system, by cyclic reduction.

    `diagonal` has its blocks (n, d, d), and `upper` those (n - 1, d, d) that join a row to the
    next. Each level eliminates the odd rows all at once, so there is no loop over frames.
    """
    count, size = right.shape
    if count == 1:
        return np.linalg.solve(diagonal, right[..., None])[..., 0]
    odd = count // 2
    to_before, to_after = upper[::2].swapaxes(1, 2), np.zeros_like(upper[::2])
    to_after[: (count - 1) // 2] = upper[1::2]
    columns = np.concatenate([to_before, to_after, right[1::2, :, None]], 2)
    solved = np.linalg.inv(diagonal[1::2]) @ columns
    before = upper[::2] @ solved
    after = (to_after.swapaxes(1, 2) @ solved[..., size:])[: (count - 1) // 2]

    even_diagonal, even_right = diagonal[::2].copy(), right[::2].copy()
    even_diagonal[:odd] -= before[..., :size]
    even_diagonal[1:] -= after[..., :size]
    even_right[:odd] -= before[..., -1]
    even_right[1:] -= after[..., -1]
    found = np.zeros((count + 1, size), right.dtype)
    found[:count:2] = solve(even_diagonal, -before[: len(after), :, size:-1], even_right)
    beside = np.concatenate([found[: 2 * odd : 2], found[2 : 2 * odd + 1 : 2]], 1)
    found[1:count:2] = solved[..., -1] - (solved[..., :-1] @ beside[..., None])[..., 0]
    return found[:count]
