"""Long work is a generator that yields how far it is, so that its caller can draw or stop."""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from ..messages import Message

T = TypeVar("T")


class Progress(NamedTuple):
    label: Message
    done: int
    total: int
    has_preview: bool = False
    """Whether something was just written that the window should draw before work goes on."""


Task = Generator[Progress, None, T]


def finish(task: Task[T]) -> T:
    """Run a task to its end and return its result."""
    try:
        while True:
            next(task)
    except StopIteration as end:
        return end.value
