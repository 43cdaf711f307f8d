"""Keeps the latest results of slow simulations in memory, by a hash of all their inputs."""

from typing import TypeVar

from ...solvers.memo import Memo
from ...solvers.progress import Task

MAX_BYTES = 300_000_000
Result = TypeVar("Result")
"""An array, or anything else that has `nbytes`."""
_results = Memo(MAX_BYTES)
steps = Memo(MAX_BYTES)
"""The steps of the latest sway bakes, so that the next repeats only those that an edit affects."""


def recalled(key: str, task: Task[Result]) -> Task[Result]:
    """What the task returns, which must not be changed. It is not run if that key is still kept."""
    result: Result | None = _results.get(key.encode())
    if result is None:
        _results.keep(result := (yield from task), key.encode())
    return result
