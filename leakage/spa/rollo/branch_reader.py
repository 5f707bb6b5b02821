"""Reads the decisions of a branching elimination from its power trace.

The clearing loop leaves one of two patterns for each row. Between two such runs lie the searches,
whose length in time says how many rows they passed.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from ctlab.leakage.spa.rollo.decisions import Pass
from ctlab.leakage.spa.rollo.templates import Template
from ctlab.leakage.ttest.welch import Floats

_MOST_EMPTY_COLUMNS = 10
# A search adds no rows. Unless that counts, a later column with more ones passes for this one.
_SKIP_PENALTY = 4


def gap_terms(last_bit: int | None, empty: int, search: int, rows: int) -> list[int]:
    """What the time from one run to the next is linear in. `last_bit` is None before the first."""
    first = last_bit is None
    return [first, not first, last_bit or 0, search > 0, search, empty > 0, empty, empty * rows]


@dataclass(frozen=True)
class BranchReader:
    level: float
    spread: float
    opening: Template
    """Code that every trace begins with."""
    jitter: int
    approaches: tuple[Template, Template]
    """What leads up to a run: with the pivot in the first row searched, or further down."""
    units: tuple[Template, Template]
    """A row with a 0, and with a 1."""
    last_units: tuple[Template, Template]
    gap: Floats
    """Samples for each of `gap_terms`."""

    def origin(self, trace: Floats) -> int:
        return int(
            self.opening.scores(trace[: 2 * self.jitter + 99], self.level, self.spread)[
                : 2 * self.jitter + 1
            ].argmax()
        )

    def read(self, trace: Floats, n: int, pivots: int) -> list[Pass]:
        """The first `pivots` columns that have one, or fewer if the trace ends first."""
        passes: list[Pass] = []
        time, last_bit = self.origin(trace), None
        for rows in range(n, n - pivots, -1):
            if not (found := self._read_pass(trace, time, last_bit, rows)):
                break
            passes.append(found)
            time, last_bit = found.positions[-1], found.bits[-1]
        return passes

    def _read_pass(self, trace: Floats, time: int, last_bit: int | None, rows: int) -> Pass | None:
        """The best over every number of empty columns, every search and every string of bits."""
        options = [
            (empty, search) for empty in range(_MOST_EMPTY_COLUMNS + 1) for search in range(rows)
        ]
        terms = np.array([gap_terms(last_bit, *option, rows) for option in options])
        starts = time + np.rint(terms @ self.gap).astype(int)
        lead, longest = len(self.approaches[0]), (rows - 1) * max(map(len, self.units))
        possible = np.flatnonzero((starts >= lead) & (starts < len(trace) - longest // 3))
        if not len(possible):
            return None
        low = starts[possible].min() - lead
        window = trace[low : starts[possible].max() + longest + 1]
        approaches, units, last_units = (
            np.array([each.scores(window, self.level, self.spread) for each in pair])
            for pair in (self.approaches, self.units, self.last_units)
        )
        by_bit = self._best_runs(units, last_units, rows - 1)
        at, searched = starts[possible] - low, (terms[possible, 3] > 0).astype(int)
        fits = approaches[searched, at - lead] + by_bit[0].max(axis=0)[at]
        best = int((fits - _SKIP_PENALTY * self._additions_before(units[1], at)).argmax())

        bits, margins, positions, here = [], [], [], int(at[best])
        for zero, one in (each[:, min(here, len(window) - 1)] for each in by_bit):
            bits.append(int(one > zero))
            margins.append(float(abs(one - zero)))
            positions.append(int(low) + here)
            here += len(self.units[bits[-1]])
        empty, search = options[int(possible[best])]
        return Pass(empty, search, tuple(bits), tuple(margins), tuple(positions))

    def _additions_before(self, scores: Floats, at: NDArray[np.int64]) -> Floats:
        """The evidence of row additions that end before each sample."""
        size = len(self.units[1])
        peaks = np.maximum.reduceat(scores, np.arange(0, len(scores), size)).clip(min=0)
        return np.asarray(np.concatenate([[0, 0], peaks.cumsum()])[at // size])

    def _best_runs(
        self, units: Floats, last_units: Floats, count: int
    ) -> list[NDArray[np.float32]]:
        """Entry k, bit b, sample t: the best score of rows k onwards, if row k is a b at t."""
        by_bit = [last_units.astype(np.float32)]
        for _ in range(count - 1):
            onward, scores = by_bit[-1].max(axis=0), units.astype(np.float32)
            for row, unit in zip(scores, self.units, strict=True):
                row[: -len(unit)] += onward[len(unit) :]
            by_bit.append(scores)
        return by_bit[::-1]
