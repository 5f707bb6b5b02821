"""The `ttest` analysis: do two classes of inputs take different times on this machine?"""

import math
import time
from typing import Any

from ctlab.harness.build import Build
from ctlab.harness.machine import usable_cores
from ctlab.harness.records import Finding, Outcome, Verdict
from ctlab.harness.settings import Settings
from ctlab.leakage.ttest.histogram import CROPS, Histogram
from ctlab.leakage.ttest.sequential import FEWEST_FOR_VERDICT, SequentialTest
from ctlab.leakage.ttest.stopwatch import Stopwatch

DEFAULT_SECONDS = 5.0
_PLOT_BINS = 60


def analyse(build: Build, op: str, settings: Settings) -> Outcome:
    build.toolchain.require_native()
    operation = build.operation(op)
    classes = operation.choose_classes(settings.inputs)
    rng = settings.rng("timing")
    samplers = classes.samplers(rng)
    most_samples = settings.samples or math.inf
    seconds = settings.seconds or (math.inf if settings.samples else DEFAULT_SECONDS)
    test = SequentialTest()

    with build.start_native() as device:
        device.pin(usable_cores()[-1])
        stopwatch = Stopwatch(device, operation.signature, samplers, rng)
        deadline = time.monotonic() + seconds

        def measure(count: int) -> Histogram:
            return stopwatch.measure(int(min(count, most_samples - len(test.timings))), deadline)

        # Confirmation is outside the budget, or a late alarm could never be settled.
        test.run(measure, lambda count: stopwatch.measure(count, math.inf))
        if not test.confirmation:
            device.require_silence()
    return conclude(test, classes.name, classes.labels, stopwatch.step)


def conclude(test: SequentialTest, name: str, labels: tuple[str, str], step: float) -> Outcome:
    samples = len(test.timings)
    compared = f"{labels[0]} against {labels[1]}"
    metrics: dict[str, Any] = {"samples": samples}
    findings = []
    verdict: Verdict = "inconclusive"
    if test.looks:
        last = test.looks[-1]
        metrics |= {"max_t": last.t, "threshold": last.threshold, "crop": float(CROPS[last.crop])}

    if test.confirmation:
        verdict = "leak"
        difference = metrics["difference_ticks"] = test.confirmation.difference()
        metrics["confirming_samples"] = len(test.confirmation)
        decimals = 1 if abs(difference) < 100 else 0
        size = f"{labels[1]} minus {labels[0]} is {difference:+,.{decimals}f} ticks"
        findings.append(Finding("timing", detail=size))
        scope = (
            f"Timing {compared} gives |t| = {abs(last.t):.1f} after {samples:,} measurements, "
            f"confirmed on fresh ones; {size}."
        )
    elif samples < FEWEST_FOR_VERDICT:
        scope = (
            f"{samples:,} measurements are too few for a verdict, which takes "
            f"{FEWEST_FOR_VERDICT:,}; raise --seconds or --samples."
        )
    elif last.alarm:
        scope = f"Timing {compared} raised an alarm that fresh measurements did not bear out."
    else:
        verdict = "clean"
        limit = metrics["detectable_ticks"] = test.timings.detectable_difference(
            last.threshold, step
        )
        scope = (
            f"{samples:,} measurements of {compared} show no difference on this machine; "
            f"a steady one of {float(f'{limit:.2g}'):,g} ticks would have shown."
        )
    return Outcome(
        verdict=verdict,
        scope=scope,
        evidence="statistical",
        inputs=[name],
        findings=findings,
        metrics=metrics,
        series=_series(test, labels, step) if test.looks else {},
    )


def _series(test: SequentialTest, labels: tuple[str, str], step: float) -> dict[str, Any]:
    edges, counts = (test.timings + (test.confirmation or Histogram())).binned(_PLOT_BINS, step)
    return {
        "t_by_samples": {
            "samples": [look.samples for look in test.curve],
            "t": [round(abs(look.t), 3) for look in test.curve],
            "threshold": [round(look.threshold, 3) for look in test.curve],
        },
        "distribution": {
            "labels": list(labels),
            "edges": edges.tolist(),
            "counts": counts.astype(int).tolist(),
        },
    }
