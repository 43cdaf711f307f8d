"""Runs solvers in other threads. numpy lets go of the interpreter's lock for large arrays.

Nothing that is run here may touch Blender's data.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import Any, TypeVar

from ..messages import Message
from .progress import Progress, Task

T = TypeVar("T")

MAX_THREADS = 4
"""More would mostly wait for the lock, and each needs its own memory."""
_POLL_SECONDS = 0.01


def in_parallel(label: Message, calls: Sequence[Callable[[], T]]) -> Task[list[T]]:
    """The results of independent calls, which are spread over the processor's cores."""
    pool = ThreadPoolExecutor(min(os.cpu_count() or 1, MAX_THREADS))
    try:
        futures = [pool.submit(call) for call in calls]
        for number, future in enumerate(futures, 1):
            future.result()
            yield Progress(label, number, len(calls))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def in_background(task: Task[T]) -> Task[T]:
    """The same task, but it goes on while the caller is away, and no step of it keeps that waiting.

    If it is closed, it stops at its next yield.
    """
    progress, is_closed = Progress(Message("Starting"), 0, 1), Event()

    def run() -> Any:
        nonlocal progress
        try:
            while not is_closed.is_set():
                progress = next(task)
        except StopIteration as end:
            return end.value
        return task.close()

    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(run)
        yield progress
        while not wait([future], _POLL_SECONDS).done:
            yield progress._replace(is_waiting=True)
        return future.result()
    finally:
        is_closed.set()
        pool.shutdown(wait=False)
