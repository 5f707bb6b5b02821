"""Workers on this machine."""

import contextlib
import importlib
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol

from ctlab.lab.plan import Job
from ctlab.lab.tasks import Result, Task, perform
from ctlab.lab.worker import Worker


class Pool(Protocol):
    @property
    def width(self) -> int:
        """How many tasks it can do at once."""

    def submit(self, task: Task) -> Future[Result]:
        """A task that crashes or overruns raises `NotCheckedError`."""


class LocalPool:
    """Its workers are forked, so a job travels as its place in the list."""

    def __init__(
        self, jobs: Sequence[Job], width: int, on_progress: Callable[[Job, str], None]
    ) -> None:
        self.width = width
        self._jobs = jobs
        self._places = {id(job): place for place, job in enumerate(jobs)}
        self._on_progress = on_progress
        self._threads = ThreadPoolExecutor(width)
        self._workers: dict[int, Worker] = {}
        self._is_closed = False

    def submit(self, task: Task) -> Future[Result]:
        if (
            not task.stored
        ):  # loaded once here, not in each worker; its failure is the job's to tell
            with contextlib.suppress(Exception):
                importlib.import_module(task.job.module)
        return self._threads.submit(self._run, task)

    def close(self) -> None:
        self._is_closed = True
        for worker in list(self._workers.values()):
            worker.interrupt()
        self._threads.shutdown(cancel_futures=True)
        for worker in self._workers.values():
            worker.close()

    def _run(self, task: Task) -> Result:
        worker = self._workers.get(threading.get_ident())
        if worker is None or not worker.is_alive:
            worker = self._workers[threading.get_ident()] = Worker.forked(self._handle)
        if self._is_closed:
            return None
        tell = partial(self._on_progress, task.job)
        tell("")
        request = (self._places[id(task.job)], task.stored, task.share, task.parts)
        result: Result = worker.call(request, task.job.settings.job_seconds, tell)
        return result

    def _handle(self, request: tuple[Any, ...]) -> Result:
        return perform(Task(self._jobs[request[0]], *request[1:]))
