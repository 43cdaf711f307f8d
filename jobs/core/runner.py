"""Runs a job: to its end in background mode, or in short slices of time under a window.

A job is a generator that yields `Progress` and returns a `Report`.
"""

import time
from collections.abc import Sequence

from ...messages import Message, Text, as_message, joined_clauses
from ...solvers.progress import Progress, Task, ready, slice_seconds

SECONDS_BETWEEN_LINES = 2.0
_SHORTEST_UNASKED, _SHORTEST_SLICE, _LONGEST_SLICE = 0.005, 0.05, 0.4


class Report:
    """What a finished job tells the user."""

    def __init__(self, template: Text, *args: object, warning: bool = False) -> None:
        self.message, self.warning = as_message(template, *args), warning

    def with_notes(self, *notes: Message | None) -> "Report":
        """This report, followed by the notes that are not None."""
        return Report(joined_clauses([self.message, *notes]), warning=self.warning)

    def with_warnings(self, *warnings: Message | None) -> "Report":
        """Like `with_notes`, but any of these makes the report a warning."""
        return Report(self.with_notes(*warnings).message, warning=self.warning or any(warnings))


Job = Task[Report]


def report_with_kept(text: Text, kept: Sequence[str]) -> Report:
    """A report of `text`, with a warning about the first edited data-block that was `kept`."""
    warning = Message("'{}' was edited, and is kept", kept[0]) if kept else None
    return Report(text).with_warnings(warning)


class Runner:
    """Steps through one job. Given a finished `Report`, it returns that at once."""

    def __init__(self, job: Job | Report) -> None:
        self._job = ready(job) if isinstance(job, Report) else job
        self.progress = Progress(Message("Starting"), 0, 1)
        self._paused = time.perf_counter()

    @property
    def status(self) -> Message:
        label, done, total, *_ = self.progress
        return Message("{}: {} of {}", label, done, total)

    def advance(self, seconds: float, waits: bool = True) -> Report | None:
        """Work for about that long. Returns the report once the job is done.

        Unless it `waits`, it returns as soon as the work is in another thread.
        """
        deadline, token = time.perf_counter() + seconds, slice_seconds.set(seconds)
        try:
            while True:
                self.progress = progress = next(self._job)
                is_free = progress.has_preview or (progress.is_waiting and not waits)
                if is_free or time.perf_counter() >= deadline:
                    return None
        except StopIteration as end:
            return end.value
        finally:
            slice_seconds.reset(token)

    def run_slice(self, is_unasked: bool = False) -> Report | None:
        """Work for one slice, and return the report if the job is done.

        The slice is as long as the window took since the last one, so that a slow viewport cannot
        starve the job. If the job `is_unasked`, the user is still working, and it is half as long.
        """
        away = time.perf_counter() - self._paused
        seconds = max(away / 2, _SHORTEST_UNASKED) if is_unasked else max(away, _SHORTEST_SLICE)
        report = self.advance(min(seconds, _LONGEST_SLICE), waits=False)
        self._paused = time.perf_counter()
        return report

    def complete(self, title: str) -> Report:
        """Work to the end, with a line of progress now and then for a log."""
        while (report := self.advance(SECONDS_BETWEEN_LINES)) is None:
            print(f"Sakuga | {title} | {self.status}", flush=True)
        return report

    def cancel(self) -> None:
        """Stop. A job writes only after its last yield, so the file is as it was."""
        self._job.close()
