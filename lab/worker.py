"""A process that does jobs, so that a crash or an overrun in one spoils no other.

Between us and the worker stands a keeper, which inherits every orphan below it. When the worker
ends, or we do, even by `kill -9`, the keeper kills all that is left and removes the scratch files.
"""

import contextlib
import ctypes
import math
import os
import select
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from ctlab.harness.process import NotCheckedError, describe_exit
from ctlab.harness.progress import listener

_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 1.0
_forking = threading.Lock()  # a child must not inherit half of another's socket pair


class Worker:
    def __init__(self, ours: socket.socket, wait: Callable[[], object]) -> None:
        self._socket = ours
        self._connection = Connection(os.dup(ours.fileno()))
        self._wait = wait
        self.is_alive = True

    @classmethod
    def forked(cls, handle: Callable[[Any], object]) -> "Worker":
        """It starts at once, and knows all that we do."""
        with _forking, warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # our threads only wait
            ours, theirs = socket.socketpair()
            if (pid := os.fork()) == 0:
                ours.close()
                keep(Connection(theirs.detach()), handle)
            theirs.close()
        return cls(ours, lambda: os.waitpid(pid, 0))

    @classmethod
    def spawned(cls, module: str) -> "Worker":
        """For a process too busy to fork. The module calls `keep` on the given descriptor."""
        ours, theirs = socket.socketpair()
        with theirs:
            command = [sys.executable, "-P", "-m", module, str(theirs.fileno())]
            process = subprocess.Popen(
                command, pass_fds=[theirs.fileno()], stdin=subprocess.DEVNULL
            )
        return cls(ours, process.wait)

    def call(self, request: object, seconds: float | None, tell: Callable[[str], None]) -> Any:
        """What the handler returns or raises. If the worker dies or overruns, it is stopped."""
        deadline = time.monotonic() + (seconds or math.inf)
        reason = f"the job was stopped at its limit of {seconds or 0:g} s (--job-seconds)"
        try:
            self._connection.send(request)
            while self._connection.poll(max(0, deadline - time.monotonic()) if seconds else None):
                kind, value = self._connection.recv()
                if kind == "progress":
                    tell(value)
                elif kind == "died":
                    reason = f"the job's process {describe_exit(value)}"
                    break
                elif kind == "raised":
                    raise _CarriedError(value)
                else:
                    return value
        except _CarriedError as carried:
            raise carried.args[0] from None
        except (EOFError, OSError):
            reason = "the job's process was lost"
        self.close()
        raise NotCheckedError(reason)

    def interrupt(self) -> None:
        """From any thread."""
        with contextlib.suppress(OSError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        """Returns once nothing of it is left."""
        if self.is_alive:
            self.is_alive = False
            self.interrupt()
            self._connection.close()
            self._socket.close()
            self._wait()


class _CarriedError(Exception):
    """Holds the handler's exception, which must not be mistaken for one of the connection."""


def keep(connection: Connection, handle: Callable[[Any], object]) -> NoReturn:
    try:
        os.setsid()
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.default_int_handler)
        with tempfile.TemporaryDirectory(prefix="ctlab-", ignore_cleanup_errors=True) as scratch:
            if (worker := os.fork()) == 0:
                tempfile.tempdir = os.environ["TMPDIR"] = scratch
                _serve(connection, handle)
            threading.Thread(target=_end_with, args=(connection, worker), daemon=True).start()
            try:
                while (ended := os.wait())[0] != worker:
                    pass
            finally:
                _kill_descendants()
        connection.send(("died", os.waitstatus_to_exitcode(ended[1])))
    finally:
        os._exit(0)


def _serve(connection: Connection, handle: Callable[[Any], object]) -> NoReturn:
    try:
        listener.set(lambda text: connection.send(("progress", text)))
        while True:
            request = connection.recv()
            try:
                connection.send(("returned", handle(request)))
            except Exception as error:
                connection.send(("raised", error))
    finally:
        os._exit(1)


def _end_with(connection: Connection, worker: int) -> None:
    hang_up = select.poll()
    hang_up.register(connection, select.POLLRDHUP)
    hang_up.poll()
    with contextlib.suppress(ProcessLookupError):
        os.kill(worker, signal.SIGINT)
        time.sleep(_GRACE_SECONDS)
        os.kill(worker, signal.SIGKILL)


def _kill_descendants() -> None:
    """Each one killed leaves its own children to us."""
    with contextlib.suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG):
            for status in Path("/proc").glob("[0-9]*/stat"):
                with contextlib.suppress(OSError):
                    if int(status.read_bytes().rpartition(b")")[2].split()[1]) == os.getpid():
                        os.kill(int(status.parent.name), signal.SIGKILL)
            os.wait()
