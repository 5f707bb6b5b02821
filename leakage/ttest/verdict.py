"""From a finished timing test to its verdict, in words."""

from dataclasses import replace
from typing import Any

from ctlab.harness.records import Finding, Outcome, Verdict
from ctlab.leakage.ttest import upstream_method
from ctlab.leakage.ttest.histogram import CROPS, Histogram
from ctlab.leakage.ttest.sequential import FEWEST_FOR_VERDICT, Look, SequentialTest, threshold_at
from ctlab.leakage.ttest.upstream_method import UpstreamMethod

_FEWEST_IN_A_CLASS = 200
_COARSEST_USEFUL = 0.25
_PLOT_BINS = 60


def conclude(
    test: SequentialTest, name: str, labels: tuple[str, str], step: float, unit: str = "cycles"
) -> Outcome:
    samples = len(test.timings)
    everything = test.everything
    metrics: dict[str, Any] = {"samples": samples}
    outcome = Outcome(verdict="inconclusive", scope="", evidence="statistical", inputs=[name])
    compared = f"{labels[0]} against {labels[1]}"
    if not test.looks:
        return replace(outcome, scope=_too_few(test.timings), metrics=metrics)

    last = test.looks[-1]
    control = Look.at(everything.control(), last.threshold)
    metrics |= {"max_t": last.t, "threshold": last.threshold, "crop": float(CROPS[last.crop])}
    metrics["control_max_t"] = control.t
    verdict: Verdict = "inconclusive"
    findings = []
    if control.alarm:
        scope = (
            f"The control is noisy: two random halves of {labels[0]} differ with "
            f"|t| = {abs(control.t):.1f}, so these timings can show nothing."
        )
    elif test.confirmation:
        verdict = "leak"
        metrics["difference_ticks"] = test.confirmation.difference()
        metrics["confirming_samples"] = len(test.confirmation)
        findings = [_finding(metrics["difference_ticks"], labels, unit)]
        scope = (
            f"Timing {compared} gives |t| = {abs(last.t):.1f} after {samples:,} measurements, "
            f"confirmed on fresh ones; {findings[0].detail}."
        )
    elif samples < FEWEST_FOR_VERDICT or min(test.timings.sizes) < _FEWEST_IN_A_CLASS:
        scope = _too_few(test.timings)
    elif last.alarm:
        scope = f"Timing {compared} raised an alarm that fresh measurements did not bear out."
    else:
        limit = test.timings.detectable_difference(last.threshold, step)
        metrics["detectable_ticks"] = limit
        verdict, scope = _no_difference(test.timings, compared, limit, unit)
    series = _series(test.curve, everything, labels, step, unit)
    return replace(
        outcome, verdict=verdict, scope=scope, findings=findings, metrics=metrics, series=series
    )


def conclude_as_upstream(
    method: UpstreamMethod,
    timings: Histogram,
    name: str,
    labels: tuple[str, str],
    step: float,
    unit: str = "cycles",
) -> Outcome:
    """Upstream has no verdict but "leak". Its silence is `clean` only where ours would be too."""
    metrics = {"samples": len(timings), **method.metrics()}
    outcome = Outcome(verdict="inconclusive", scope="", evidence="statistical", inputs=[name])
    last = method.last
    if last is None or (last.n < upstream_method.ENOUGH and not method.first_leak):
        scope = (
            f"dudect's method gives no verdict on {len(timings):,} measurements in batches of "
            f"{method.rows:,}: it needs {upstream_method.ENOUGH:,} after the first batch."
        )
        return replace(outcome, scope=scope, metrics=metrics)

    scope = (
        f"By dudect's method, in batches of {method.rows:,} timings, test {last.test} decides with "
        f"|t| = {last.abs_t:.2f} on {last.n:,} measurements."
    )
    ours = Look.at(timings, threshold_at(1))
    verdict: Verdict = "inconclusive"
    findings = []
    if method.first_leak:
        verdict = "leak"
        metrics["difference_ticks"] = timings.difference()
        findings = [_finding(metrics["difference_ticks"], labels, unit)]
        ending = f"It first calls a leak at batch {method.first_leak}; {findings[0].detail}."
    elif ours.alarm:
        ending = f"It sees no evidence yet, but one crop has |t| = {abs(ours.t):.1f}: drop --mode."
    elif min(timings.sizes) < _FEWEST_IN_A_CLASS:
        ending = _too_few(timings)
    else:
        limit = metrics["detectable_ticks"] = timings.detectable_difference(ours.threshold, step)
        verdict, ending = _no_difference(timings, " against ".join(labels), limit, unit)
    curve = [
        Look(each.batch * method.rows, 0, each.abs_t, upstream_method.THRESHOLD)
        for each in method.history
    ]
    return replace(
        outcome,
        verdict=verdict,
        scope=f"{scope} {ending}",
        findings=findings,
        metrics=metrics,
        series=_series(curve, timings, labels, step, unit),
    )


def _no_difference(
    timings: Histogram, compared: str, limit: float, unit: str
) -> tuple[Verdict, str]:
    sensitivity = f"a steady one of {_rounded(limit, 2)} {unit} would have shown"
    if timings.values[0] > 0 and limit > _COARSEST_USEFUL * timings.quantile(0.5):
        return "inconclusive", (
            f"The timings are too noisy for so few: no difference shows, but only {sensitivity}, "
            f"in calls that take {_rounded(timings.quantile(0.5), 3)}."
        )
    return (
        "clean",
        f"{len(timings):,} measurements of {compared} show no difference; {sensitivity}.",
    )


def _too_few(timings: Histogram) -> str:
    first, second = timings.sizes
    return (
        f"{first:,} and {second:,} measurements of the two classes are too few for a verdict, "
        f"which takes {FEWEST_FOR_VERDICT:,} in all and {_FEWEST_IN_A_CLASS} of each; take more "
        "(--seconds, --samples)."
    )


def _finding(difference: float, labels: tuple[str, str], unit: str) -> Finding:
    size = f"{'+' if difference >= 0 else '-'}{_rounded(abs(difference), 3)}"
    return Finding("timing", detail=f"{labels[1]} minus {labels[0]} is {size} {unit}")


def _rounded(value: float, digits: int) -> str:
    return f"{float(f'{value:.{digits}g}'):,.12g}"


def _series(
    curve: list[Look], timings: Histogram, labels: tuple[str, str], step: float, unit: str
) -> dict[str, Any]:
    edges, counts = timings.binned(_PLOT_BINS, step)
    return {
        "t_by_samples": {
            "samples": [look.samples for look in curve],
            "t": [round(abs(look.t), 3) for look in curve],
            "threshold": [round(look.threshold, 3) for look in curve],
        },
        "distribution": {
            "labels": list(labels),
            "edges": edges.tolist(),
            "counts": counts.astype(int).tolist(),
            "unit": unit,
        },
    }
