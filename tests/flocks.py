"""Flocks for the solver's tests, and plain measures of their paths."""

import numpy as np
from sakuga.solvers.crowd import placement, rasterising, simulation, terrain_map
from sakuga.solvers.crowd.model import Flock
from sakuga.solvers.progress import finish

RADIUS, SPEED = 0.25, 1.3
NONE = np.zeros((0, 3, 3))


def flock(position, yaw=0.0, seed=0, speed=SPEED, weights=None, **changes):
    count = len(position)
    settings = {
        **{"flies": False, "radius": RADIUS, "walking_speed": SPEED, "perception": 7 * RADIUS},
        **{"field_of_view": np.radians(270), "turn_rate": np.radians(150)},
        **{"centre": np.zeros(3), "axes": np.eye(3), "half_size": np.full(3, 500.0)},
        "randoms": np.random.default_rng(seed).random((count, 4)).T,
        "speed": np.atleast_1d(speed).astype(float),
        "weights": {name: np.atleast_1d(value) * 1.0 for name, value in (weights or {}).items()},
    }
    for name in changes.keys() & {"goal", "leader", "threat", "hero"}:
        changes[name] = np.atleast_2d(changes[name]).astype(float)
    position = np.array(position, float)
    return Flock("Flock", position, np.broadcast_to(yaw, count), **settings | changes)


def scattered(count, size, centre=(0, 0, 0), seed=0):
    random = np.random.default_rng(seed)
    return placement.in_box(count, np.array(size, float), 2 * RADIUS, random) + centre


def together(*flocks, seconds=1, traffic=()):
    return finish(simulation.simulate(flocks, round(24 * seconds) + 1, 24, traffic))


def paths(*flocks, **options):
    return together(*flocks, **options)[0]


def line(start, end, seconds):
    return np.linspace(start, end, round(24 * seconds) + 1)


def closest(position):
    """The least distance between two agents on any frame, by a sweep along X."""
    least = np.inf
    for points in position:
        points = points[points[:, 0].argsort()]
        for step in range(1, len(points)):
            gaps = points[step:] - points[:-step]
            if gaps[:, 0].min() > least:
                break
            least = min(least, np.einsum("ij,ij->i", gaps, gaps).min() ** 0.5)
    return least


def facing(paths):
    _, dive, yaw = np.moveaxis(paths.attitude, -1, 0)
    return np.stack([np.sin(yaw) * np.cos(dive), -np.cos(yaw) * np.cos(dive), -np.sin(dive)], -1)


def box(low, high):
    """The twelve triangles of a box."""
    corners = np.where(np.indices((2, 2, 2)).reshape(3, 8).T, high, low)
    quads = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
    return corners[[(a, *pair) for a, b, c, d in quads for pair in ((b, c), (c, d))]].astype(float)


def inside(position, low, high):
    return ((position > low) & (position < high)).all(-1)


def surveyed(region, obstacles=NONE, terrain=NONE, flies=False):
    body = rasterising.AgentShape(flies, RADIUS, 1.7, 4 if flies else 2, np.radians(60))
    return terrain_map.survey(terrain, obstacles, np.array(region, float), 0, body)


def states_of(paths):
    """(frames, agents): each agent's state, at 24 frames a second."""
    states = np.zeros(paths.travelled.shape, int)
    for seconds, agent, state, _ in zip(*paths.changes, strict=True):
        states[round(24 * seconds) :, agent] = state
    return states
