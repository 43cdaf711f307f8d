"""Damped least squares over a tree of bones, within their limits.

The damping grows with the error (after Sugihara), so no step overshoots and nothing has to be tried
and taken back. That keeps the result a smooth function of the targets.
"""

import numpy as np

from ..arrays import TINY, Bools, Floats, Ints, cross, dot, length, smoothstep, unit
from . import limits
from .tree import State, Tree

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


def solve(tree: Tree, state: State) -> State:
    angles, shift = state.angles.copy(), state.shift.copy()
    frames: Ints = np.arange(len(angles))
    part, last = tree, np.zeros_like(angles)
    for step in range(STEPS):
        turn, move, busy = _step(part, now := State(angles[frames], shift[frames]))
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
        last = limits.clamped(angles[frames] + turn, tree.limits, part.angles) - angles[frames]
        angles[frames] += last
        shift[frames] += move
    return State(angles, shift)


def with_restarts(tree: Tree, state: State) -> State:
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
        found = solve(part, State(start, np.zeros((len(start), 3))))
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


def _step(tree: Tree, state: State) -> tuple[Floats, Floats, Bools]:
    """The change of angles and of the shift, and which frames are worth going on with."""
    bases, axes, heads = tree.posed(state)
    places = tree.places(axes, heads)
    gaps = tree.targets - places
    distances, toward = length(gaps), unit(gaps)
    errors = toward * ((distances - tree.slacks) * tree.weights)[..., None]
    taut = distances > tree.slacks

    levers = ((places[:, :, None] - heads[:, None]) * tree.moves[..., None]).astype(REAL)
    ease = (1 - tree.limits[:, limits.STIFFNESS]) * (1 - tree.limits[:, limits.LOCKED])
    ease = np.sqrt(ease / (length(levers).sum(2).max(1) + 1)[:, None, None])
    spins = (_spins(bases, axes, state.angles) * ease[:, :, None]).astype(REAL)
    # (frames, pulls, 3, bones, 3). A pull with slack cares only for the way to its target.
    x, y, z = (levers[..., axis, None] for axis in range(3))
    a, b, c = (spins[:, None, :, axis] for axis in range(3))
    columns = np.stack([b * z - c * y, c * x - a * z, a * y - b * x], 2)
    if tree.is_free:
        moving = (np.sqrt(SHIFTING) * np.eye(3)[:, None] * tree.moves[:, :1, None, None]).astype(
            REAL
        )
        columns = np.concatenate([columns, np.broadcast_to(moving, (*columns.shape[:3], 1, 3))], 3)
    cares = np.where(
        tree.slacks[..., None, None] > 0, toward[..., None] * toward[..., None, :], np.eye(3)
    )
    frames, pulls = distances.shape
    rows = (cares * tree.weights[..., None, None]).astype(REAL) @ columns.reshape(
        frames, pulls, 3, -1
    )

    excess = length(errors) * taut
    damping = (
        DAMPING / min(pulls, 2) * (excess * tree.weights).sum(1)
        + 1e-6 * tree.weights.max(1) ** 2
        + TINY
    )
    bones, has_limits = len(tree.parents), limits.restrict(tree.limits).any()
    # A slack pull that the step would tighten, or a limit that it would pass, joins the next try.
    for _ in range(3):
        used = (rows * taut[..., None, None]).reshape(frames, 3 * pulls, -1)
        normal = used @ used.swapaxes(1, 2) + damping[:, None, None] * np.eye(3 * pulls)
        wanted = (errors * taut[..., None]).reshape(frames, -1, 1)
        change = (used.swapaxes(1, 2) @ np.linalg.solve(normal, wanted).astype(REAL)).reshape(
            frames, -1, 3
        )
        gained = (rows @ change.reshape(frames, 1, -1, 1))[..., 0]
        tightened = ~taut & (dot(errors - gained, toward) > 0)
        blocked = _blocked(tree, state.angles, change[:, :bones] * ease) if has_limits else []
        if not tightened.any() and not any(each.any() for each in blocked):
            break
        taut = taut | tightened
        own = rows[..., : 3 * bones].reshape(frames, pulls, 3, bones, 3)
        for way in blocked:
            way = unit(way * ease)[:, None, None].astype(REAL)
            own = own - way * dot(own, way)[..., None]
        rows[..., : 3 * bones] = own.reshape(frames, pulls, 3, -1)

    error = (excess**2).sum(1)
    is_busy = (excess > TOLERANCE * tree.weights).any(1)
    is_busy &= (dot(gained, errors) * taut).sum(1) > AT_REST**2 * error
    shift = change[:, -1] * np.sqrt(SHIFTING) * tree.is_free
    return change[:, :bones] * ease, shift, is_busy


def _spins(bases: Floats, axes: Floats, angles: Floats) -> Floats:
    """(frames, bones, 3, 3): as columns, the spin in space that a change of each angle gives."""
    x, _, z = np.moveaxis(angles, -1, 0)
    swing = np.hypot(x, z) + 1e-4
    bent, short = (1 - np.cos(swing)) / swing**2, (swing - np.sin(swing)) / swing**3
    # Two columns of the exponential map's left Jacobian.
    local = np.stack(
        [1 - short * z * z, short * x * z, bent * z, -bent * x, short * x * z, 1 - short * x * x],
        -1,
    )
    swings = bases @ local.reshape(*x.shape, 3, 2)
    spins = np.stack([swings[..., 0], axes[..., 1], swings[..., 1]], -1)
    handed = dot(cross(bases[:1, :, 0], bases[:1, :, 1]), bases[:1, :, 2])
    return spins * handed[..., None, None]


def _blocked(tree: Tree, angles: Floats, change: Floats) -> list[Floats]:
    """The ways, of swing and of twist, in which a change leads straight out of the limits."""
    tried = angles + 1e-4 * change / (np.abs(change).max((1, 2), keepdims=True) + TINY)
    beyond = tried - limits.clamped(tried, tree.limits, tried)
    beyond *= np.abs(beyond) > 1e-9
    return [beyond * (1, 0, 1), beyond * (0, 1, 0)]
