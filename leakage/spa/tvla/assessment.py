"""The Welch tests of two groups of traces, and what they amount to."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

from ctlab.harness.records import Finding, Outcome, Verdict
from ctlab.leakage.spa.tvla.moments import PowerSums
from ctlab.leakage.ttest.welch import CUSTOMARY_THRESHOLD, Floats, Moments, welch_t

FEWEST_IN_GROUP = 10
_FALSE_ALARM_RATE = 1e-3
_ORDERS = 2
_PLOT_POINTS = 600


@dataclass(frozen=True)
class WelchTrace:
    """A t statistic at every sample."""

    t: Floats
    freedom: Floats
    thresholds: Floats
    """Student's, so that few traces need a higher one, and corrected for all samples and orders."""
    error: Floats

    @classmethod
    def of(cls, first: Moments, second: Moments) -> "WelchTrace":
        shares = [each.variance / each.count for each in (first, second)]
        squared_error = shares[0] + shares[1]
        spread = shares[0] ** 2 / (first.count - 1) + shares[1] ** 2 / (second.count - 1)
        freedom = np.divide(
            squared_error**2, spread, out=first.count + second.count - 2, where=spread > 0
        )
        # Looked up on a grid, since Student's quantile is slow.
        grid = np.geomspace(1, freedom.max() + 1, 200)
        quantiles = -stdtrit(grid, _FALSE_ALARM_RATE / (2 * _ORDERS * len(freedom)))
        thresholds = np.maximum(np.interp(freedom, grid, quantiles), CUSTOMARY_THRESHOLD)
        return cls(welch_t(first, second), freedom, thresholds, np.sqrt(squared_error))

    @property
    def peak(self) -> int:
        return int(np.abs(self.t).argmax())

    @property
    def leaking(self) -> Any:
        """The samples past the threshold, the strongest first."""
        past = np.flatnonzero(np.abs(self.t) >= self.thresholds)
        return past[np.argsort(-np.abs(self.t[past]), kind="stable")]


class Assessment:
    def __init__(self, groups: tuple[PowerSums, PowerSums], snr: Floats) -> None:
        self.groups = groups
        self.snr = snr
        self.first = WelchTrace.of(*(each.first_order() for each in groups))
        self.second = WelchTrace.of(*(each.second_order() for each in groups))

    def outcome(self, compared: str, places: list[Finding] | None = None) -> Outcome:
        """`compared` names the groups and the traces. `places` say where the peaks come from."""
        first, second = self.first, self.second
        counts = [each.count for each in self.groups]
        tested = (
            f"{counts[0]:,} against {counts[1]:,} traces of {len(first.t):,} samples ({compared})"
        )
        verdict: Verdict = "leak"
        findings = []
        if len(first.leaking) or len(second.leaking):
            order, test = ("first", first) if len(first.leaking) else ("second", second)
            sample = test.leaking[0]
            peak = f"t = {test.t[sample]:.1f} at sample {sample:,}, in {order} order"
            scope = f"{tested} differ at {len(test.leaking):,} samples, most of all with {peak}."
            findings = places or [Finding("power", detail=peak)]
        else:
            verdict = "clean"
            visible = float(np.max((first.thresholds + 1.28) * first.error))
            scope = (
                f"{tested} show no difference in first or second order; one of {visible:.2g}"
                " between the means would have shown at any sample."
            )
            if min(counts) < FEWEST_IN_GROUP or not first.error.any():
                verdict = "inconclusive"
                scope = (
                    f"{tested} are too few, or do not vary: a verdict takes {FEWEST_IN_GROUP} in"
                    " each group."
                )
        return Outcome(
            verdict=verdict,
            scope=scope,
            evidence="statistical",
            findings=findings,
            metrics=self._metrics(),
            series={"tvla": self._series()},
        )

    def _metrics(self) -> dict[str, Any]:
        first, second = self.first, self.second
        return {
            "traces": sum(each.count for each in self.groups),
            "samples": len(first.t),
            "max_t": float(first.t[first.peak]),
            "max_t_sample": first.peak,
            "degrees_of_freedom": float(first.freedom[first.peak]),
            "threshold": float(first.thresholds[first.peak]),
            "leaking_samples": len(first.leaking),
            "samples_past_4_5": int((np.abs(first.t) > CUSTOMARY_THRESHOLD).sum()),
            "max_t2": float(second.t[second.peak]),
            "max_t2_sample": second.peak,
            "max_snr": float(self.snr.max()),
            "max_snr_sample": int(self.snr.argmax()),
        }

    def _series(self) -> dict[str, Any]:
        """The extremes in each of a few hundred stretches, so that no peak is lost."""
        starts = np.arange(0, len(self.snr), -(-len(self.snr) // _PLOT_POINTS))

        def envelope(values: Floats) -> list[list[float]]:
            return [
                [float(f"{x:.4g}") for x in end.reduceat(values, starts)]
                for end in (np.minimum, np.maximum)
            ]

        mean = (self.groups[0] + self.groups[1]).mean
        curves = {"mean": mean, "t": self.first.t, "t2": self.second.t, "snr": self.snr}
        thresholds = [float(test.thresholds[test.peak]) for test in (self.first, self.second)]
        return {"samples": starts.tolist(), "thresholds": thresholds} | {
            name: envelope(values) for name, values in curves.items()
        }
