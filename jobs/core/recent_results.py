"""Keeps the latest results of slow simulations in memory, by a hash of all their inputs."""

from ...solvers.math.arrays import Floats
from ...solvers.progress import Task

MAX_BYTES = 100_000_000
_results: dict[str, Floats] = {}
"""The one that was used last comes last."""


def recalled(key: str, task: Task[Floats]) -> Task[Floats]:
    """What the task returns. It is not run if a result with that key is still kept."""
    result = _results.pop(key) if key in _results else (yield from task)
    _results[key] = result
    while sum(each.nbytes for each in _results.values()) > MAX_BYTES:
        del _results[next(iter(_results))]
    return result.copy()
