"""Runs solvers in other threads. numpy lets go of the interpreter's lock for large arrays.

Nothing that is run here may touch Blender's data.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from math import isqrt
from threading import Event
from typing import Any, TypeVar

import numpy as np

from ..messages import Message
from .math.arrays import Floats
from .progress import Progress, Task

T = TypeVar("T")

MAX_THREADS = 4
"""More would mostly wait for the lock, and each needs its own memory."""
_POLL_SECONDS = 0.01
_LARGEST_PRODUCT, _LARGEST_VECTOR_PRODUCT = 262_144, 9000
"""The multiplications up to which OpenBLAS keeps to one thread."""


def thread_count() -> int:
    return min(os.cpu_count() or 1, MAX_THREADS)


def in_parallel(label: Message, calls: Sequence[Callable[[], T]]) -> Task[list[T]]:
    """The results of independent calls, which are spread over the processor's cores."""
    pool = ThreadPoolExecutor(thread_count())
    try:
        futures = [pool.submit(call) for call in calls]
        for number, future in enumerate(futures, 1):
            future.result()
            yield Progress(label, number, len(calls))
        return [future.result() for future in futures]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def product(left: Floats, right: Floats, out: Floats | None = None) -> Floats:
    """`left @ right` for two matrices, in tiles so small that BLAS starts no threads for them.

    Its threads and those of `in_parallel` would spend most of their time waiting for each other.
    """
    (rows, inner), columns = left.shape, right.shape[1]
    out = np.empty((rows, columns), np.result_type(left, right)) if out is None else out
    cells = (_LARGEST_PRODUCT if columns > 1 else _LARGEST_VECTOR_PRODUCT) // max(inner, 1)
    if rows * columns <= cells:
        return np.matmul(left, right, out=out)
    # Square tiles read the least memory, and BLAS is quickest on multiples of 16 columns.
    width = min(columns, max(isqrt(cells), cells // rows, 1))
    width -= width % 16 if 16 < width < columns else 0
    height = min(rows, max(cells // width, 1))
    bottom, side = rows - rows % height, columns - columns % width
    np.matmul(
        left[:bottom].reshape(-1, 1, height, inner),
        right[:, :side].reshape(inner, -1, width).swapaxes(0, 1),
        out=out[:bottom, :side].reshape(-1, height, side // width, width).swapaxes(1, 2),
    )
    if bottom < rows:
        product(left[bottom:], right, out[bottom:])
    if side < columns:
        product(left[:bottom], right[:, side:], out[:bottom, side:])
    return out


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
