"""Draws batches of frames in other threads while the next ones are read.

numpy lets go of the interpreter's lock for large arrays, and a `LineFrame` holds no Blender data.
"""

from concurrent.futures import Future, ThreadPoolExecutor

from ...solvers.lines import pipeline
from ...solvers.lines.line_frame import LineFrame
from ...solvers.threads import thread_count
from .line_objects import Drawing

BATCH_FRAMES, BATCH_TRIANGLES = 12, 400_000
"""A batch is full when it has this many of either."""

Page = tuple[Drawing, list[float]]
"""A frame's ribbons, and its signature."""


class DrawingPool:
    """A context manager. Leaving it drops the batches that have not been begun."""

    def __init__(self) -> None:
        self._executor = ThreadPoolExecutor(thread_count())
        self._waiting: list[list[LineFrame]] = []
        self._batches: list[list[Future[list[Page]]]] = []
        """Each has a future for each line set."""

    def __enter__(self) -> "DrawingPool":
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    def add(self, line_frames: list[LineFrame]) -> None:
        """Take the next frame of each line set."""
        self._waiting.append(line_frames)
        triangles = len(self._waiting) * sum(each.triangle_count for each in line_frames)
        if len(self._waiting) >= BATCH_FRAMES or triangles >= BATCH_TRIANGLES:
            self._submit()

    def pages(self) -> list[list[Page]]:
        """For each line set, those of all its frames."""
        if self._waiting:
            self._submit()
        line_sets = zip(*self._batches, strict=True)
        return [[page for batch in batches for page in batch.result()] for batches in line_sets]

    def _submit(self) -> None:
        """Returns once few enough batches are unfinished, since each holds its meshes' points."""
        line_sets, self._waiting = zip(*self._waiting, strict=True), []
        self._batches.append([self._executor.submit(_pages, each) for each in line_sets])
        if len(self._batches) > (ahead := thread_count() + 1):
            for batch in self._batches[-1 - ahead]:
                batch.result()


def _pages(line_frames: tuple[LineFrame, ...]) -> list[Page]:
    return [
        (ribbons.mesh(each.subject.view), each.signature())
        for each, ribbons in zip(line_frames, pipeline.draw(line_frames), strict=True)
    ]
