"""Progress on standard error: a bar on a terminal, and a line for each finished job."""

import time

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TextColumn,
    TimeElapsedColumn,
)
from rich.text import Text

from ctlab.harness.records import Record
from ctlab.lab.plan import Job
from ctlab.reports.table import printable

_SECONDS_BETWEEN_LINES = 10


class JobProgress:
    def __init__(self, total: int) -> None:
        self._console = Console(stderr=True, highlight=False)
        self._bar = Progress(
            SpinnerColumn(),
            BarColumn(20),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TextColumn("{task.description}", markup=False),
            console=self._console,
            transient=True,
            refresh_per_second=2,  # drawing must not disturb timed jobs
            redirect_stdout=False,
            disable=not self._console.is_terminal,
        )
        self._task = self._bar.add_task("", total=total)
        self._total = total
        self._done = 0
        self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_LINES

    def __enter__(self) -> "JobProgress":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def advanced(self, label: str, how_far: str) -> None:
        """Without a terminal, a long job gets a line now and then."""
        text = printable(f"{label}: {how_far}" if how_far else label)
        self._bar.update(self._task, description=text)
        if how_far and not self._console.is_terminal and time.monotonic() > self._quiet_until:
            self._say(text)

    def finished(self, job: Job, records: list[Record]) -> None:
        self._done += 1
        self._bar.advance(self._task)
        verdicts = ", ".join(dict.fromkeys(record.verdict for record in records))
        line = f"[{self._done}/{self._total}] {job.label}: {verdicts}"
        self._say(printable(line))

    def _say(self, line: str) -> None:
        self._console.print(Text(line, "dim"), soft_wrap=True)
        self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_LINES
