"""dudect's own statistics, quirks included (Reparaz, Balasch and Verbauwhede, DATE 2017).

Test 0 takes every timing, tests 1 to 100 those below a cutoff, and test 101 squared deviations."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ctlab.leakage.ttest.welch import Floats, Moments, welch_t

DEFAULT_BATCH = 10_000
ENOUGH = 10_000
THRESHOLD = 10.0

_TESTS, _SECOND_ORDER = 102, 101
_DISCARDED = 10
_LONGEST_HISTORY = 2000


@dataclass(frozen=True)
class Decision:
    batch: int
    test: int
    n: int
    abs_t: float
    leak: bool


class UpstreamMethod:
    def __init__(self, rows: int) -> None:
        """`rows` timings make a batch: one fewer than upstream's `number_measurements`."""
        self.rows = rows
        self.history: list[Decision] = []
        """After each batch, or for a long run after every so many."""
        self.last: Decision | None = None
        self.first_leak: int | None = None
        self._batches = 0
        self._history_stride = 1
        self._waiting: list[Floats] = []
        self._waiting_rows = 0
        self._cutoffs = np.empty(0)
        self._offset = 0.0
        self._sums = np.zeros((2, 3, _TESTS))
        """By class: counts, sums and sums of squares. Tests up to 100 take off the offset."""

    def feed(self, classes: NDArray[np.uint8], times: Floats) -> None:
        """In order, in pieces of any size."""
        self._waiting.append(np.array([classes, times]))
        self._waiting_rows += len(times)
        if self._waiting_rows >= self.rows:
            joined = np.hstack(self._waiting)
            self._waiting_rows %= self.rows
            whole = joined.shape[1] - self._waiting_rows
            self._waiting = [joined[:, whole:]]
            for start in range(0, whole, self.rows):
                self._take_batch(*joined[:, start : start + self.rows])

    def metrics(self) -> dict[str, Any]:
        figures: dict[str, Any] = {
            "number_measurements": self.rows + 1,
            "rows_per_batch": self.rows,
        }
        if self.last is None:
            return figures
        first, second = self._moments()
        t = welch_t(first, second)
        offsets = np.append(np.full(_SECOND_ORDER, self._offset), 0)
        cutoffs = [None, *self._cutoffs.tolist(), None]
        return figures | {
            "max_t": float(t[self.last.test]),
            "threshold": THRESHOLD,
            "test": self.last.test,
            "tau": self.last.abs_t / max(1, self.last.n) ** 0.5,
            "first_leak_batch": self.first_leak,
            "after_each_batch": [asdict(each) for each in self.history],
            "final_tests": [
                {
                    "test": k,
                    "cutoff": cutoffs[k],
                    "n0": int(first.count[k]),
                    "n1": int(second.count[k]),
                    "mean0": float(np.nan_to_num(first.mean[k] + offsets[k])),
                    "mean1": float(np.nan_to_num(second.mean[k] + offsets[k])),
                    "t": float(t[k]),
                }
                for k in range(_TESTS)
            ],
        }

    def _take_batch(self, classes: Floats, times: Floats) -> None:
        self._batches += 1
        if self._batches == 1:
            ordered = np.sort(np.append(times, 0))  # upstream sorts one slot that it never filled
            shares = 1 - 0.5 ** (np.arange(1, _SECOND_ORDER) / 10)
            self._cutoffs = ordered[(len(ordered) * shares).astype(int)]
            self._offset = float(np.median(ordered))
            return
        counted = (np.arange(len(times)) >= _DISCARDED) & (times >= 0)
        classes, centred = classes[counted], times[counted] - self._offset
        is_late = self._sums[0, 0, 0] + np.cumsum(classes == 0) > ENOUGH
        for number, sums in enumerate(self._sums):
            own = centred[classes == number]
            running_means = (sums[1, 0] + np.cumsum(own)) / (sums[0, 0] + 1 + np.arange(len(own)))
            deviations = ((own - running_means) ** 2)[is_late[classes == number]]
            own.sort()
            ends = np.append(len(own), np.searchsorted(own, self._cutoffs - self._offset))
            for power in range(3):
                sums[power, :_SECOND_ORDER] += np.append(0, np.cumsum(own**power))[ends]
                sums[power, _SECOND_ORDER] += (deviations**power).sum()
        self._decide()

    def _moments(self) -> tuple[Moments, Moments]:
        return Moments.from_sums(*self._sums[0]), Moments.from_sums(*self._sums[1])

    def _decide(self) -> None:
        first, second = self._moments()
        strength = np.abs(welch_t(first, second))
        test = int(np.where(first.count > ENOUGH, strength, 0).argmax())
        n = int(first.count[test] + second.count[test])
        leak = bool(n >= ENOUGH and strength[test] > THRESHOLD)
        self.last = Decision(self._batches, test, n, float(strength[test]), leak)
        if leak and not self.first_leak:
            self.first_leak = self._batches
        if self._batches % self._history_stride == 0:
            self.history.append(self.last)
        if len(self.history) > _LONGEST_HISTORY:
            self._history_stride *= 2
            self.history = [d for d in self.history if d.batch % self._history_stride == 0]
