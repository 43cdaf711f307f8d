"""Draws frames in other threads while the next ones are read.

numpy lets go of the interpreter's lock for large arrays, and a `LineFrame` holds no Blender data.
"""

import os
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from weakref import WeakSet

from ...solvers.lines.line_mesh import LineMesh
from ...solvers.threads import MAX_THREADS
from .line_objects import Drawing
from .sample import LineFrame

Page = tuple[Drawing, list[float]]
"""A frame's ribbons, and its signature."""


class DrawingPool:
    """A context manager. Leaving it drops the frames that have not been begun."""

    def __init__(self) -> None:
        self._threads = min(os.cpu_count() or 1, MAX_THREADS)
        self._executor = ThreadPoolExecutor(self._threads)
        self._pending: deque[Future[Page]] = deque()
        self._known: WeakSet[LineMesh] = WeakSet()

    def __enter__(self) -> "DrawingPool":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    def submit(self, line_frame: LineFrame) -> "Future[Page]":
        """Returns once few enough frames are waiting, since each holds a mesh's points."""
        page = self._executor.submit(_page, line_frame)
        self._pending.append(page)
        # What a mesh caches must come from its first frame, and not from the quickest thread's.
        line_mesh = line_frame.subject.line_mesh
        allowed = 2 * self._threads if line_mesh in self._known else 0
        self._known.add(line_mesh)
        while len(self._pending) > allowed:
            self._pending.popleft().result()
        return page


def _page(line_frame: LineFrame) -> Page:
    return line_frame.ribbons().mesh(line_frame.subject.view), line_frame.signature()
