"""A cluster worker's side of a task. Dask calls `run_shipment`; the work is in a child process."""

import contextlib
import fcntl
import os
import sys
import tempfile
import threading
from collections.abc import Iterator
from multiprocessing.connection import Connection

from ctlab.lab.shipping import Shipment
from ctlab.lab.stopping import StoppedError
from ctlab.lab.tasks import Result, perform
from ctlab.lab.worker import Worker, keep

_IDLE_SECONDS = 3.0
_lock = threading.Lock()
_idle: list[Worker] = []
_busy: dict[Worker, str] = {}


def run_shipment(
    shipment: Shipment, alone: bool, seconds: float | None, run: str
) -> tuple[Result, str]:
    """The result, and the folder that stood for `/`."""
    with _machine(alone):
        with _lock:
            worker = _idle.pop() if _idle else Worker.spawned("ctlab.lab.remote")
            _busy[worker] = run
        try:
            outcome: tuple[Result, str] = worker.call(shipment, seconds, lambda _: None)
            return outcome
        except StoppedError as error:
            return [error.record], shipment.root
        finally:
            _rest(worker)


def end_run(run: str) -> None:
    """Stops whatever that run has left going."""
    with _lock:
        for worker in (worker for worker, owner in _busy.items() if owner == run):
            worker.interrupt()
        while _idle:
            _idle.pop().close()


def _rest(worker: Worker) -> None:
    def retire() -> None:
        with _lock:
            if worker in _idle:
                _idle.remove(worker)
                worker.close()

    with _lock:
        del _busy[worker]
        if worker.is_alive:
            _idle.append(worker)
    timer = threading.Timer(_IDLE_SECONDS, retire)
    timer.daemon = True
    timer.start()


@contextlib.contextmanager
def _machine(alone: bool) -> Iterator[None]:
    """A timed task waits for all other tasks on this machine, whichever worker or run has them."""
    path = f"{tempfile.gettempdir()}/ctlab-machine-{os.getuid()}.lock"
    handle = os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)
    try:
        fcntl.flock(handle, fcntl.LOCK_EX if alone else fcntl.LOCK_SH)
        yield
    finally:
        os.close(handle)


def _unpack_and_perform(shipment: Shipment) -> tuple[Result, str]:
    task, root = shipment.unpack()
    return perform(task, root), root


if __name__ == "__main__":
    keep(Connection(int(sys.argv[1])), _unpack_and_perform)
