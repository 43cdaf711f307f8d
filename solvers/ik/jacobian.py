"""Damped least squares over a tree of bones, within their limits.

The damping grows with the error (after Sugihara), so no step overshoots and nothing has to be tried
and taken back. That keeps the result a smooth function of the targets.
"""

import numpy as np

from ..math.arrays import TINY, Bools, Floats, Ints, dot, length, smoothstep, unit
from . import limits
from .tree import Tree, TreeState

TOLERANCE = 2e-6
"""As a part of the tree's size."""
STEPS, DAMPING, MOMENTUM = 100, 0.6, 0.85
FEW_STEPS = 16
"""Goals that are still far off by then conflict, and their compromise is good enough."""
AT_REST = 2e-3
"""A frame is given up when a step would gain less than `AT_REST` of its error."""
SHIFTING = 0.06
"""How readily a free root moves, beside all the turning."""
RESTARTS, FRUITLESS = 40, 4
REAL = np.float32
"""Enough for a step, since the next one measures its error in full."""


def solve(tree: Tree, state: TreeState, steps: int = STEPS) -> TreeState:
    angles, shift = state.angles.copy(), state.shift.copy()
    frames: Ints = np.arange(len(angles))
    part, last = tree, np.zeros_like(angles)
    for step in range(steps):
        turn, move, busy = _step(part, now := TreeState(angles[frames], shift[frames]))
        if step == FEW_STEPS and len(tree.carriers) > 1:
            busy &= part.misses(now) < 0.01
        if not busy.all():
            part = part.at(busy.nonzero()[0])
            frames, turn, move, last = frames[busy], turn[busy], move[busy], last[busy]
        if not len(frames):
            break
        # A chain straightens in ever smaller steps of one direction, which momentum lengthens.
        onward, before = (each.reshape(len(frames), -1) for each in (turn, last))
        alike = np.maximum(dot(unit(onward), unit(before)), 0) ** 2
        slow = np.minimum(8 * length(onward) / (length(before) + TINY), 1)
        turn += (
            last
            * (MOMENTUM * alike * slow * (1 - smoothstep(0.05, 0.2, length(before))))[:, None, None]
        )
        last, old = turn, angles[frames]
        if tree.is_limited:
            last = limits.clamped(old + turn, tree.limits, part.angles) - old
        angles[frames] = old + last
        shift[frames] += move
    return TreeState(angles, shift)


def with_restarts(tree: Tree, state: TreeState) -> TreeState:
    """Where a limit or a straight chain traps the solve, a fixed series of starts is tried."""
    state = solve(tree, state)
    roots = tree.offsets[:, :1]
    hopeful = (length(tree.targets - roots) < 1 + TOLERANCE).all(1) & (tree.weights > 0).all(1)
    frames = np.flatnonzero(hopeful & (tree.misses(state) > 10 * TOLERANCE))
    low, high = np.nan_to_num(
        tree.limits[:, [limits.LOW, limits.HIGH]], posinf=1, neginf=-1
    ).swapaxes(0, 1)
    random, fruitless = np.random.default_rng(0), 0
    for attempt in range(RESTARTS):
        if not len(frames) or fruitless >= FRUITLESS:
            break
        # A few frames cost as much as one, so then many starts are tried at once.
        tries = 1 if attempt == 0 else int(np.clip(256 // len(frames), 1, 32))
        part = tree.at(np.tile(frames, tries))
        shares = _shares(random, attempt, (tries, *low.shape)).repeat(len(frames), 0)
        start = limits.clamped(low + (high - low) * shares, tree.limits, part.angles)
        found = solve(part, TreeState(start, np.zeros((len(start), 3))))
        misses = part.misses(found).reshape(tries, -1)
        best, won = misses.argmin(0), misses.min(0) <= 10 * TOLERANCE
        state.angles[frames[won]] = found.angles[best * len(frames) + np.arange(len(frames))][won]
        frames, fruitless = frames[~won], 0 if won.any() else fruitless + 1
    return state


def _shares(random: np.random.Generator, attempt: int, shape: tuple[int, ...]) -> Floats:
    """Of each angle's range: first near the middle, then anywhere, with the ends most likely."""
    if attempt == 0:
        return np.full(shape, 0.55)
    return np.clip(
        random.uniform(-0.2, 1.2, (shape[0], 1, 3)) + random.uniform(-0.5, 0.5, shape), 0, 1
    )


def _step(tree: Tree, state: TreeState) -> tuple[Floats, Floats, Bools]:
    """The change of angles and of the shift, and which frames are worth going on with."""
    bases, axes, heads = tree.posed(state)
    places = tree.places(axes, heads)
    gaps = tree.targets - places
    distances = length(gaps)
    taut, excess = distances > tree.slacks, (distances - tree.slacks) * tree.weights

    # A pull has a row for each axis. One with slack cares only for the way to its target.
    pulls, ways, is_rope = tree.rows
    toward = unit(gaps)[:, pulls]
    ways = np.where(is_rope[:, None], toward, ways)
    errors = dot(toward, ways) * excess[:, pulls]
    rows, ease = _rows(tree, places, heads, ways, _spins(bases, axes, state.angles))

    excess *= taut
    damping = (
        DAMPING / min(len(tree.carriers), 2) * (excess * tree.weights).sum(1)
        + 1e-6 * tree.weights.max(1) ** 2
        + TINY
    )
    change, gained = _least_change(tree, state, rows, errors, damping, ease)
    is_busy = (excess > TOLERANCE * tree.weights).any(1)
    is_busy &= gained > AT_REST**2 * dot(excess, excess)
    return change[:, :-1] * ease, change[:, -1] * np.sqrt(SHIFTING), is_busy


def _least_change(
    tree: Tree, state: TreeState, rows: Floats, errors: Floats, damping: Floats, ease: Floats
) -> tuple[Floats, Floats]:
    """The change (frames, bones + 1, 3), and how much it does for the errors (frames, rows).

    A slack pull that it would tighten, or a limit that it would pass, joins the next try.
    """
    frames, count = errors.shape
    taut = ~tree.rows.is_rope | (errors > 0)
    for _ in range(3):
        flat = rows.reshape(frames, count, -1)
        normal = flat @ flat.swapaxes(1, 2)
        system = normal * (taut[:, None] & taut[..., None]) + damping[:, None, None] * np.eye(count)
        forces = np.linalg.solve(system, (errors * taut)[..., None])[..., 0]
        change = (forces[:, None].astype(REAL) @ flat).reshape(frames, -1, 3)
        gained = dot(normal, forces[:, None])
        tightened = ~taut & (errors > gained)
        blocked = _blocked(tree, state.angles, change[:, :-1] * ease) if tree.is_limited else []
        if not tightened.any() and not any(each.any() for each in blocked):
            break
        taut = taut | tightened
        for way in filter(np.any, blocked):
            way = unit(way * ease)[:, None].astype(REAL)
            rows[:, :, :-1] -= way * dot(rows[:, :, :-1], way)[..., None]
    return change, dot(gained * taut, errors)


def _rows(
    tree: Tree, places: Floats, heads: Floats, ways: Floats, spins: Floats
) -> tuple[Floats, Floats]:
    """How far each angle, and then the shift, moves each row's place along its way.

    They are (frames, rows, bones + 1, 3), in units of the `ease` (frames, bones, 3) that follows.
    """
    pulls = tree.rows.pulls
    places, heads = _frames_last(places), _frames_last(heads)
    levers = (places[:, :, None] - heads[:, None]) * tree.moves[..., None]
    reach = np.sqrt((levers * levers).sum(0)).sum(1).max(0)
    ease = np.sqrt((1 - tree.limits[:, limits.STIFFNESS]) * (1 - tree.limits[:, limits.LOCKED]))
    ease = ease.T.astype(REAL)[..., None] / np.sqrt(reach + 1)
    ways = _frames_last(ways * tree.weights[:, pulls, None])

    (x, y, z), (a, b, c) = levers[:, pulls], ways[:, :, None]
    torques = np.array([y * c - z * b, z * a - x * c, x * b - y * a])
    turning = np.einsum("irbf,jibf->jrbf", torques, spins * ease[:, None])
    moving = ways * (tree.moves[pulls, :1] * tree.is_free) * REAL(np.sqrt(SHIFTING))
    rows = np.concatenate([turning, moving[:, :, None]], 2).transpose(3, 1, 2, 0)
    return np.ascontiguousarray(rows), ease.T


def _frames_last(values: Floats) -> Floats:
    """With the axes reversed. Numpy is several times faster along a long last axis."""
    return values.T.astype(REAL, order="C")


def _spins(bases: Floats, axes: Floats, angles: Floats) -> Floats:
    """(3 angles, 3, bones, frames): the spin in space that a change of each angle gives."""
    x, _, z = _frames_last(angles)
    swing = np.sqrt(x * x + z * z) + REAL(1e-4)
    bent, short = 2 * (np.sin(swing / 2) / swing) ** 2, (1 - np.sin(swing) / swing) / swing**2
    # Two columns of the exponential map's left Jacobian.
    i, j, k = _frames_last(bases)
    about_x = i * (1 - short * z * z) + j * (bent * z) + k * (short * x * z)
    about_z = i * (short * x * z) - j * (bent * x) + k * (1 - short * x * x)
    handed = np.sign(np.linalg.det(bases[0])).astype(REAL)
    return np.array([about_x, _frames_last(axes[..., 1]), about_z]) * handed[:, None]


def _blocked(tree: Tree, angles: Floats, change: Floats) -> list[Floats]:
    """The ways, of swing and of twist, in which a change leads straight out of the limits."""
    tried = angles + 1e-4 * change / (np.abs(change).max((1, 2), keepdims=True) + TINY)
    beyond = tried - limits.clamped(tried, tree.limits, tried)
    beyond *= np.abs(beyond) > 1e-9
    return [beyond * (1, 0, 1), beyond * (0, 1, 0)]
