"""The timings of two classes, kept as counts so that any crop can be tested at any time."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ctlab.leakage.ttest.welch import Floats, Moments, welch_t

# dudect's hundred crops, dense towards the slow tail, and then no crop at all.
CROPS = np.append(1 - 0.5 ** (np.arange(1, 101) / 10), 1.0)

_FEWEST_IN_CROP = 100
_BODY = 0.9


@dataclass(frozen=True)
class Histogram:
    values: Floats = field(default_factory=lambda: np.empty(0))
    """Distinct and rising."""
    counts: Floats = field(default_factory=lambda: np.empty((2, 0)))
    """How often each class took each value."""

    @classmethod
    def of(cls, classes: NDArray[np.integer], times: Floats) -> "Histogram":
        return cls._gather(times, np.array([classes == 0, classes == 1], np.float64))

    @classmethod
    def _gather(cls, values: Floats, counts: Floats) -> "Histogram":
        distinct, slots = np.unique(values, return_inverse=True)
        return cls(distinct, np.array([np.bincount(slots, row, len(distinct)) for row in counts]))

    def __add__(self, other: "Histogram") -> "Histogram":
        values = np.concatenate([self.values, other.values])
        return self._gather(values, np.hstack([self.counts, other.counts]))

    def __len__(self) -> int:
        return int(self.counts.sum())

    def quantile(self, fraction: float) -> float:
        """Of both classes together."""
        return float(self.values[self._last_kept(np.array([fraction]))[0]])

    def cropped_t(self) -> Floats:
        """Welch's t, class 0 minus class 1, over the fastest timings up to each of `CROPS`."""
        last = self._last_kept(CROPS)
        centred = self.values - self.quantile(0.5)
        first, second = (
            Moments.from_sums(*(np.cumsum(row * centred**power)[last] for power in range(3)))
            for row in self.counts
        )
        enough = np.minimum(first.count, second.count) >= _FEWEST_IN_CROP
        return np.where(enough, welch_t(first, second), 0)

    def difference(self) -> float:
        """Class 1 minus class 0, by the mean of the fastest 90% of each."""
        kept = [
            np.diff(np.minimum(np.cumsum(row), _BODY * row.sum()), prepend=0) for row in self.counts
        ]
        first, second = (float(np.average(self.values, weights=row)) for row in kept)
        return second - first

    def detectable_difference(self, threshold: float, step: float) -> float:
        """The smallest delay of one class that 9 runs in 10 of this size would find.

        It is found by delaying a copy of these timings. A timer that moves in units of `step`
        shows a shorter delay as one whole step, in that share of the calls.
        """
        pooled = self.counts.mean(axis=0)
        nothing = np.zeros_like(pooled)

        def is_found(delay: float) -> bool:
            steps, share = divmod(delay / step, 1)
            values = [self.values + offset * step for offset in (0, steps, steps + 1)]
            counts = [[pooled, nothing, nothing], [nothing, pooled * (1 - share), pooled * share]]
            delayed = self._gather(np.concatenate(values), np.array(counts).reshape(2, -1))
            return bool(np.abs(delayed.cropped_t()).max() >= threshold + 1.28)

        missed, found = step * 1e-5, step + 2 * float(np.ptp(self.values))
        while found > 1.05 * missed:
            middle = (missed * found) ** 0.5
            missed, found = (missed, middle) if is_found(middle) else (middle, found)
        return found

    def binned(self, bins: int, step: float) -> tuple[Floats, Floats]:
        """Edges and counts for a plot, without the extreme tails. No bin splits a timer step."""
        low, high = self.quantile(0.002), self.quantile(0.98)
        width = step * max(1, np.ceil((high - low) / bins / step))
        edges = np.arange(low - step / 2, high + step / 2 + width, width)
        return edges, np.array(
            [np.histogram(self.values, edges, weights=w)[0] for w in self.counts]
        )

    def _last_kept(self, fractions: Floats) -> NDArray[np.intp]:
        pooled = np.cumsum(self.counts.sum(axis=0))
        return np.asarray(np.searchsorted(pooled[:-1], fractions * pooled[-1]))
