"""Keeps the latest results of slow simulations in memory, by a hash of all their inputs."""

from typing import Any, TypeVar

from ...solvers.memo import Memo
from ...solvers.progress import Task

MAX_BYTES = 300_000_000
Result = TypeVar("Result")
"""An array, or anything else that has `nbytes`."""
_results: dict[str, Any] = {}
"""The one that was used last comes last."""
steps = Memo(MAX_BYTES)
"""The steps of the latest sway bakes, so that the next repeats only those that an edit affects."""


def recalled(key: str, task: Task[Result]) -> Task[Result]:
    """What the task returns, which must not be changed. It is not run if that key is still kept."""
    result = _results.pop(key) if key in _results else (yield from task)
    _results[key] = result
    while sum(each.nbytes for each in _results.values()) > MAX_BYTES:
        del _results[next(iter(_results))]
    return result
