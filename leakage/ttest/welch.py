"""Welch's t statistic, for many tests at once."""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

CUSTOMARY_THRESHOLD = 4.5


@dataclass(frozen=True)
class Moments:
    """Count, mean and unbiased variance of one class, with one entry per test."""

    count: Floats
    mean: Floats
    variance: Floats

    @classmethod
    def from_sums(cls, count: Floats, total: Floats, squares: Floats) -> "Moments":
        """The sums should be taken around a value near the mean, or precision is lost."""
        with np.errstate(divide="ignore", invalid="ignore"):
            mean = total / count
            return cls(count, mean, np.maximum(squares - total * mean, 0) / (count - 1))


def welch_t(first: Moments, second: Moments) -> Floats:
    """Positive where the first mean is larger, and 0 where a test has nothing to compare."""
    with np.errstate(divide="ignore", invalid="ignore"):
        squared_error = first.variance / first.count + second.variance / second.count
        t: Floats = (first.mean - second.mean) / np.sqrt(squared_error)
    return np.nan_to_num(t, nan=0, posinf=1e9, neginf=-1e9)


def corrected_threshold(false_alarm_rate: float, tests: int) -> float:
    """The |t| that none of `tests` passes by chance, but at that rate (Bonferroni's bound)."""
    return max(CUSTOMARY_THRESHOLD, -NormalDist().inv_cdf(false_alarm_rate / (2 * tests)))
