"""Runs the solver under limits on time and memory."""

import contextlib
import io
import os
import pickle
import signal
import subprocess
import sys
from dataclasses import replace

from ctlab.harness.process import child, describe_exit
from ctlab.leakage.symbolic.solver.problem import Answer, Problem

MEMORY_BYTES = 3 << 30
_WORKER = "ctlab.leakage.symbolic.solver.worker"


def solve(problem: Problem, seconds: float, memory_bytes: int = MEMORY_BYTES) -> Answer:
    """However the child ends, what it had found by then is kept."""
    command = [sys.executable, "-P", "-m", _WORKER, str(os.getpid()), str(memory_bytes)]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with child(command, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"}, **pipes) as process:
        try:
            reports, errors = process.communicate(pickle.dumps(problem), timeout=seconds)
        except subprocess.TimeoutExpired as expired:
            return _cut_short(expired.stdout or b"", f"angr was stopped after {seconds:g} s")
    if process.returncode == 0:
        return _latest(reports)
    if process.returncode == -signal.SIGALRM:
        return _cut_short(reports, "angr stopped at inputs that seem to leak")
    last_words = "".join(errors.decode(errors="replace").strip().splitlines()[-1:])[:200]
    ending = f"angr, allowed {memory_bytes >> 20:,} MB, {describe_exit(process.returncode)}"
    return _cut_short(reports, f"{ending} ({last_words})" if last_words else ending)


def _cut_short(reports: bytes, why: str) -> Answer:
    return replace(_latest(reports), complete=False, shortfall=why)


def _latest(reports: bytes) -> Answer:
    """Each report replaces the one before. The last may be torn."""
    stream, answer = io.BytesIO(reports), Answer(shortfall="angr gave no answer")
    with contextlib.suppress(EOFError, pickle.UnpicklingError):
        while True:
            answer = pickle.load(stream)
    return answer
