"""A build running on this machine, behind `drivers/driver.c`."""

import contextlib
import os
import resource
import select
import struct
import subprocess
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from ctlab.harness.process import Command, NotCheckedError, child, describe_exit
from ctlab.harness.targets.device import Case, RandomSource, Signature, overran, refuse_output

MEMORY_LIMIT = 2 << 30
OUTPUT_LIMIT = 1 << 30
_CACHE_LINE = 64
_NEED_RANDOM = 1


class _Command(IntEnum):
    CALL = 0
    CALL_ASKING_FOR_RANDOM = 1
    TIME = 2
    SNAPSHOT = 3
    PROBE = 4


class NativeDevice:
    """Implements `Device`. Each method raises `NotCheckedError` as `call` does."""

    def __init__(
        self,
        process: subprocess.Popen[bytes],
        requests: IO[bytes],
        replies: IO[bytes],
        printed: IO[bytes],
        timeout: float,
        folder: Path,
    ) -> None:
        self._folder = folder
        self._process = process
        self._requests = requests
        self._replies = replies
        self._printed = printed
        self._timeout = timeout
        self._doing = "start-up"
        self._seconds = timeout
        self._deadline = 0.0

    def call(self, signature: Signature, case: Case, random: RandomSource | None = None) -> bytes:
        command = _Command.CALL_ASKING_FOR_RANDOM if random else _Command.CALL
        self._request(command, signature, 1, case.secret + case.pub + bytes(len(case.secret)))
        self._await_reply(random)
        return self._read(signature.out_bytes)

    def call_tainted(self, signature: Signature, case: Case, secret_bits: bytes) -> None:
        """Call with the given bits of the secret undefined for memcheck, which must be present."""
        self._request(_Command.CALL, signature, 1, case.secret + case.pub + secret_bits)
        if not self._await_reply():
            raise NotCheckedError("memcheck did not take up the secret")
        self._read(signature.out_bytes)

    def time(self, signature: Signature, rows: NDArray[np.uint8]) -> NDArray[np.int64]:
        """Time-stamp ticks of one call on each row, which is a secret followed by a `pub`."""
        split = signature.secret_bytes
        pub_offset = _whole_lines(split)
        padded = np.zeros((len(rows), pub_offset + _whole_lines(signature.pub_bytes)), np.uint8)
        padded[:, :split] = rows[:, :split]
        padded[:, pub_offset : pub_offset + signature.pub_bytes] = rows[:, split:]
        self._request(_Command.TIME, signature, len(rows), padded.tobytes())
        self._await_reply()
        return np.frombuffer(self._read(8 * len(rows)), np.int64)

    def write_snapshot(self, signature: Signature, case: Case, after_a_call: bool) -> Path:
        """The file of `drivers/snapshot.h`. It lasts as long as the device."""
        self._request(_Command.SNAPSHOT, signature, after_a_call, case.secret + case.pub)
        if self._await_reply():
            raise NotCheckedError("the driver could not write its memory to a file")
        return self._folder / "snapshot"

    def probe(self, signature: Signature, case: Case, probes: Sequence[bytes]) -> bytes | None:
        """The hits of `drivers/probe.h`, or None if the call crashed or took too long."""
        self._request(
            _Command.PROBE, signature, len(probes), b"".join([case.secret, case.pub, *probes])
        )
        return None if self._await_reply() else (self._folder / "hits").read_bytes()

    def pin(self, core: int) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(self._process.pid, {core})

    def finish(self) -> None:
        """Let the process end by itself, so that a tool around it completes its report."""
        self._requests.close()
        try:
            status = self._process.wait(self._timeout)
        except subprocess.TimeoutExpired:
            raise NotCheckedError(f"the run did not end within {self._timeout:g} s") from None
        if status:
            raise self._died()

    def require_silence(self) -> None:
        refuse_output(self._last_printed())

    def _request(self, command: _Command, signature: Signature, count: int, data: bytes) -> None:
        self._doing = signature.name
        # A batch is sized to take well under a second, unless single calls are slow.
        self._seconds = self._timeout * (min(count, 3) if command == _Command.TIME else 1)
        self._deadline = time.monotonic() + self._seconds
        self._write(struct.pack("<3I", command, signature.index, count) + data)

    def _await_reply(self, random: RandomSource | None = None) -> int:
        while True:
            message, value = struct.unpack("<2I", self._read(8))
            if message != _NEED_RANDOM or random is None:
                return int(value)
            self._write(random(value))

    def _write(self, data: bytes) -> None:
        unsent = memoryview(data)
        while unsent:
            self._wait_for(self._requests, select.POLLOUT)
            try:
                unsent = unsent[os.write(self._requests.fileno(), unsent) :]
            except BrokenPipeError:
                raise self._died() from None

    def _read(self, length: int) -> bytes:
        data = bytearray()
        while len(data) < length:
            self._wait_for(self._replies, select.POLLIN)
            if not (chunk := self._replies.read(length - len(data))):
                raise self._died()
            data += chunk
        return bytes(data)

    def _wait_for(self, pipe: IO[bytes], event: int) -> None:
        poller = select.poll()
        poller.register(pipe, event)
        seconds_left = self._deadline - time.monotonic()
        if seconds_left <= 0 or not poller.poll(1000 * seconds_left):
            raise overran(self._doing, self._seconds)

    def _died(self) -> NotCheckedError:
        try:
            ending = describe_exit(self._process.wait(self._timeout))
        except subprocess.TimeoutExpired:
            ending = "closed the harness's pipe"
        if "SIGSEGV" in ending or "SIGABRT" in ending or "SIGKILL" in ending:
            ending += f" (its memory is limited to {MEMORY_LIMIT >> 30} GiB)"
        last_words = f"; it last printed {text!r}" if (text := self._last_printed()) else ""
        return NotCheckedError(f"{self._doing} {ending}{last_words}")

    def _last_printed(self) -> str:
        size = os.fstat(self._printed.fileno()).st_size
        tail = os.pread(self._printed.fileno(), 200, max(0, size - 200)).decode(errors="replace")
        return tail.strip() or tail


@contextlib.contextmanager
def start(
    program: Path,
    timeout: float,
    wrapper: Command = (),
    limit_memory: bool = True,
    environment: Mapping[str, str] | None = None,
) -> Iterator[NativeDevice]:
    """Run a driver, under a tool such as Valgrind if `wrapper` names one, in a scratch folder."""
    with contextlib.ExitStack() as stack:
        their_requests, requests = _pipe(stack)
        replies, their_replies = _pipe(stack)
        os.set_blocking(requests.fileno(), False)
        printed = stack.enter_context(tempfile.TemporaryFile())
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="ctlab-"))
        their_ends = (their_requests.fileno(), their_replies.fileno())
        process = stack.enter_context(
            child(
                [*wrapper, program, *map(str, their_ends)],
                pass_fds=their_ends,
                stdout=printed,
                stderr=printed,
                cwd=folder,
                env={**os.environ, **(environment or {})},
            )
        )
        their_requests.close()
        their_replies.close()
        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_FSIZE: OUTPUT_LIMIT}
        if limit_memory:
            limits[resource.RLIMIT_AS] = MEMORY_LIMIT * (2 if wrapper else 1)
        for kind, limit in limits.items():
            with contextlib.suppress(OSError, ValueError):  # already lower, or already dead
                resource.prlimit(process.pid, kind, (limit, limit))
        yield NativeDevice(process, requests, replies, printed, timeout, Path(folder))


def _pipe(stack: contextlib.ExitStack) -> tuple[IO[bytes], IO[bytes]]:
    read_end, write_end = os.pipe()
    return (
        stack.enter_context(os.fdopen(read_end, "rb", buffering=0)),
        stack.enter_context(os.fdopen(write_end, "wb", buffering=0)),
    )


def _whole_lines(length: int) -> int:
    return -(-length // _CACHE_LINE) * _CACHE_LINE
