"""Damped least-squares IK on a tree of bones, within their joint limits.

The damping grows with the error (after Sugihara), so no step overshoots and no line search is
needed. That keeps the result a smooth function of the targets.
"""

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, dot, length, smoothstep, unit
from . import limits
from .tree import BoneTree, TreeState

TOLERANCE = 2e-6
"""The error at which a goal counts as reached, as a fraction of the tree's size."""
STEPS, DAMPING, MOMENTUM = 100, 0.6, 0.85
CONFLICT_STEPS = 16
"""Goals that are still far off after this many steps conflict, and their compromise is accepted."""
MIN_GAIN = 2e-3
"""A frame stops iterating once a step would remove less than this fraction, squared, of its error.
"""
ROOT_COMPLIANCE = 0.06
"""How readily a free root translates, relative to the rotation of the bones."""
RESTARTS, MAX_FAILED_RESTARTS = 40, 4
REAL = np.float32
"""The precision of a step. It is enough, since the next step measures the error in float64."""


def solve(tree: BoneTree, state: TreeState, steps: int = STEPS) -> TreeState:
    """Iterate from `state` for at most `steps` steps. Each frame stops once it has converged."""
    angles, offset = state.angles.copy(), state.offset.copy()
    frames: Ints = np.arange(len(angles))
    subset, last = tree, np.zeros_like(angles)
    for step in range(steps):
        delta, translation, unsolved = _step(
            subset, now := TreeState(angles[frames], offset[frames])
        )
        if step == CONFLICT_STEPS and len(tree.goal_bones) > 1:
            unsolved &= subset.errors(now) < 0.01
        if not unsolved.all():
            subset = subset.at(unsolved.nonzero()[0])
            frames = frames[unsolved]
            delta = delta[unsolved]
            translation = translation[unsolved]
            last = last[unsolved]
        if not len(frames):
            break
        # A chain straightens in ever smaller steps of one direction, which momentum lengthens.
        current, before = (each.reshape(len(frames), -1) for each in (delta, last))
        alignment = np.maximum(dot(unit(current), unit(before)), 0) ** 2
        slow = np.minimum(8 * length(current) / (length(before) + TINY), 1)
        delta += (
            last
            * (MOMENTUM * alignment * slow * (1 - smoothstep(0.05, 0.2, length(before))))[
                :, None, None
            ]
        )
        last, old = delta, angles[frames]
        if tree.is_limited:
            last = limits.clamped(old + delta, tree.limits, subset.angles) - old
        angles[frames] = old + last
        offset[frames] += translation
    return TreeState(angles, offset)


def with_restarts(tree: BoneTree, state: TreeState) -> TreeState:
    """`solve`, retried from a fixed series of random poses on the frames that get stuck.

    A joint limit or a straight chain can trap the solver although the target is within reach.
    """
    state = solve(tree, state)
    roots = tree.offsets[:, :1]
    in_reach = (length(tree.targets - roots) < 1 + TOLERANCE).all(1) & (tree.weights > 0).all(1)
    frames = np.flatnonzero(in_reach & (tree.errors(state) > 10 * TOLERANCE))
    low, high = np.nan_to_num(
        tree.limits[:, [limits.LOW, limits.HIGH]], posinf=1, neginf=-1
    ).swapaxes(0, 1)
    random, failures = np.random.default_rng(0), 0
    for attempt in range(RESTARTS):
        if not len(frames) or failures >= MAX_FAILED_RESTARTS:
            break
        # A few frames cost no more than one, so when few remain, many starts are tried at once.
        tries = 1 if attempt == 0 else int(np.clip(256 // len(frames), 1, 32))
        subset = tree.at(np.tile(frames, tries))
        fractions = _start_fractions(random, attempt, (tries, *low.shape)).repeat(len(frames), 0)
        start = limits.clamped(low + (high - low) * fractions, tree.limits, subset.angles)
        found = solve(subset, TreeState(start, np.zeros((len(start), 3))))
        errors = subset.errors(found).reshape(tries, -1)
        best, solved = errors.argmin(0), errors.min(0) <= 10 * TOLERANCE
        state.angles[frames[solved]] = found.angles[best * len(frames) + np.arange(len(frames))][
            solved
        ]
        frames, failures = frames[~solved], 0 if solved.any() else failures + 1
    return state


def _start_fractions(random: np.random.Generator, attempt: int, shape: tuple[int, ...]) -> Floats:
    """Start angles as fractions of their ranges: near the middle at first, and then random with a
    bias toward the ends."""
    if attempt == 0:
        return np.full(shape, 0.55)
    return np.clip(
        random.uniform(-0.2, 1.2, (shape[0], 1, 3)) + random.uniform(-0.5, 0.5, shape), 0, 1
    )


def _step(tree: BoneTree, state: TreeState) -> tuple[Floats, Floats, Bools]:
    """One step: the changes of the angles and the root offset, and which frames should go on."""
    bases, axes, heads = tree.evaluate(state)
    positions = tree.positions(axes, heads)
    gaps = tree.targets - positions
    distances = length(gaps)
    active, excess = distances > tree.max_distances, (distances - tree.max_distances) * tree.weights

    # An exact goal has a row for each axis. A distance limit has one, toward its target.
    goals, directions, is_distance_limit = tree.rows
    toward = unit(gaps)[:, goals]
    directions = np.where(is_distance_limit[:, None], toward, directions)
    errors = dot(toward, directions) * excess[:, goals]
    rows, compliance = _jacobian(
        tree, positions, heads, directions, _angular_velocities(bases, axes, state.angles)
    )

    excess *= active
    damping = (
        DAMPING / min(len(tree.goal_bones), 2) * (excess * tree.weights).sum(1)
        + 1e-6 * tree.weights.max(1) ** 2
        + TINY
    )
    change, gained = _least_change(tree, state, rows, errors, damping, compliance)
    is_unsolved = (excess > TOLERANCE * tree.weights).any(1)
    is_unsolved &= gained > MIN_GAIN**2 * dot(excess, excess)
    return change[:, :-1] * compliance, change[:, -1] * np.sqrt(ROOT_COMPLIANCE), is_unsolved


def _least_change(
    tree: BoneTree,
    state: TreeState,
    rows: Floats,
    errors: Floats,
    damping: Floats,
    compliance: Floats,
) -> tuple[Floats, Floats]:
    """Solve the damped system for the change (frames, bones + 1, 3) that removes `errors`.

    This is an active-set method: a distance limit or joint limit that the change would violate is
    included in the next of three attempts. Also returns the predicted gain (frames,), which is the
    dot product of the errors (frames, rows) with their reduction.
    """
    frames, count = errors.shape
    active = ~tree.rows.is_distance_limit | (errors > 0)
    for _ in range(3):
        flat = rows.reshape(frames, count, -1)
        normal = flat @ flat.swapaxes(1, 2)
        system = normal * (active[:, None] & active[..., None]) + damping[:, None, None] * np.eye(
            count
        )
        forces = np.linalg.solve(system, (errors * active)[..., None])[..., 0]
        change = (forces[:, None].astype(REAL) @ flat).reshape(frames, -1, 3)
        gained = dot(normal, forces[:, None])
        violated = ~active & (errors > gained)
        blocked = (
            _limit_normals(tree, state.angles, change[:, :-1] * compliance)
            if tree.is_limited
            else []
        )
        if not violated.any() and not any(each.any() for each in blocked):
            break
        active = active | violated
        for direction in filter(np.any, blocked):
            direction = unit(direction * compliance)[:, None].astype(REAL)
            rows[:, :, :-1] -= direction * dot(rows[:, :, :-1], direction)[..., None]
    return change, dot(gained * active, errors)


def _jacobian(
    tree: BoneTree, positions: Floats, heads: Floats, directions: Floats, velocities: Floats
) -> tuple[Floats, Floats]:
    """The Jacobian (frames, rows, bones + 1, 3), and each angle's compliance (frames, bones, 3).

    An entry is the movement of a row's point along its direction for a change of one angle,
    multiplied by that angle's compliance. The extra last bone stands for the root offset.
    """
    goals = tree.rows.goals
    positions, heads = _frames_last(positions), _frames_last(heads)
    levers = (positions[:, :, None] - heads[:, None]) * tree.moves[..., None]
    reach = np.sqrt((levers * levers).sum(0)).sum(1).max(0)
    compliance = np.sqrt(
        (1 - tree.limits[:, limits.STIFFNESS]) * (1 - tree.limits[:, limits.LOCKED])
    )
    compliance = compliance.T.astype(REAL)[..., None] / np.sqrt(reach + 1)
    directions = _frames_last(directions * tree.weights[:, goals, None])

    (x, y, z), (a, b, c) = levers[:, goals], directions[:, :, None]
    torques = np.array([y * c - z * b, z * a - x * c, x * b - y * a])
    rotating = np.einsum("irbf,jibf->jrbf", torques, velocities * compliance[:, None])
    translating = (
        directions * (tree.moves[goals, :1] * tree.is_free) * REAL(np.sqrt(ROOT_COMPLIANCE))
    )
    rows = np.concatenate([rotating, translating[:, :, None]], 2).transpose(3, 1, 2, 0)
    return np.ascontiguousarray(rows), compliance.T


def _frames_last(values: Floats) -> Floats:
    """The array transposed, in float32. Numpy is several times faster along a long last axis."""
    return values.T.astype(REAL, order="C")


def _angular_velocities(bases: Floats, axes: Floats, angles: Floats) -> Floats:
    """(3 angles, 3, bones, frames): the angular velocity that a unit rate of each angle causes."""
    x, _, z = _frames_last(angles)
    swing = np.sqrt(x * x + z * z) + REAL(1e-4)
    first_order = 2 * (np.sin(swing / 2) / swing) ** 2
    second_order = (1 - np.sin(swing) / swing) / swing**2
    # Two columns of the exponential map's left Jacobian.
    i, j, k = _frames_last(bases)
    about_x = i * (1 - second_order * z * z) + j * (first_order * z) + k * (second_order * x * z)
    about_z = i * (second_order * x * z) - j * (first_order * x) + k * (1 - second_order * x * x)
    handedness = np.sign(np.linalg.det(bases[0])).astype(REAL)
    return np.array([about_x, _frames_last(axes[..., 1]), about_z]) * handedness[:, None]


def _limit_normals(tree: BoneTree, angles: Floats, change: Floats) -> list[Floats]:
    """The outward normals, for swing and for twist, of the limits that `change` would cross at
    once."""
    tried = angles + 1e-4 * change / (np.abs(change).max((1, 2), keepdims=True) + TINY)
    beyond = tried - limits.clamped(tried, tree.limits, tried)
    beyond *= np.abs(beyond) > 1e-9
    return [beyond * (1, 0, 1), beyond * (0, 1, 0)]
