"""Long-running tasks, as generators that yield progress so that the caller can redraw or cancel."""

from collections.abc import Generator
from contextvars import ContextVar
from typing import NamedTuple, TypeVar

from ..messages import Message

T = TypeVar("T")

slice_seconds = ContextVar("slice_seconds", default=1.0)
"""How long the caller means to work before it redraws, for tasks in which a yield is costly."""


class Progress(NamedTuple):
    """A task has finished `done` of the `total` steps in the phase that `label` names."""

    label: Message
    done: int
    total: int
    has_preview: bool = False
    """Whether something was just written that the window should draw before work goes on."""
    is_waiting: bool = False
    """Whether the work goes on in another thread, so that the window need not wait for it."""


Task = Generator[Progress, None, T]


def finish(task: Task[T]) -> T:
    """Run a task to its end and return its result."""
    try:
        while True:
            next(task)
    except StopIteration as end:
        return end.value


def ready(value: T) -> Task[T]:
    """A task that has nothing to do but return the value."""
    yield from ()
    return value
