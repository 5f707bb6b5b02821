"""The child process: reads a problem, and writes its answer so far whenever that grows."""

import ctypes
import logging
import os
import pickle
import resource
import signal
import sys

from ctlab.leakage.symbolic.solver.problem import Answer

_PR_SET_PDEATHSIG = 1
_GRACE_SECONDS, _GRACE_SECONDS_FOR_SUSPECTS = 1.0, 6.0
"""One leak settles the verdict. The search for more goes on this long after the first."""


def main(parent: int, memory_bytes: int) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:
        return
    problem = pickle.load(sys.stdin.buffer)
    reports = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    logging.disable()
    _lower_limit(resource.RLIMIT_CORE, 0)
    _lower_limit(resource.RLIMIT_AS, memory_bytes)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)  # which ends the process even inside Z3

    def report(answer: Answer) -> None:
        pickle.dump(answer, reports)
        reports.flush()
        if answer.candidates:
            waiting = problem.suspects - answer.candidates.keys()
            grace = _GRACE_SECONDS_FOR_SUSPECTS if waiting else _GRACE_SECONDS
            left, _ = signal.getitimer(signal.ITIMER_REAL)
            signal.setitimer(signal.ITIMER_REAL, min(grace, left or grace))

    from ctlab.leakage.symbolic.solver.search import Search  # angr loads under the limits

    report(Search(problem, report).run())
    os._exit(0)  # freeing every expression would take long


def _lower_limit(kind: int, most: int) -> None:
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (most if soft == resource.RLIM_INFINITY else min(most, soft), hard))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
