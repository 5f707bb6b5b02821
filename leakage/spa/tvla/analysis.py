"""The `tvla` analysis: do two classes of inputs draw different power on a Cortex-M?"""

import math
import time
from dataclasses import replace

import numpy as np

from ctlab.harness.build import Build
from ctlab.harness.records import Finding, Outcome
from ctlab.harness.settings import Settings
from ctlab.harness.targets.benches import open_bench
from ctlab.harness.targets.power import Explanation
from ctlab.impls.errors import UsageError
from ctlab.leakage.debug_info import DebugInfo
from ctlab.leakage.sites import locate
from ctlab.leakage.spa.tvla.acquisition import Acquisition
from ctlab.leakage.spa.tvla.alignment import Aligner
from ctlab.leakage.spa.tvla.assessment import Assessment, WelchTrace
from ctlab.leakage.spa.tvla.moments import PowerSums, signal_to_noise

DEFAULT_TRACES, DEFAULT_SECONDS, DEFAULT_WINDOW = 1000, 60.0, 1 << 20
_PILOT_SAMPLES = 24_000
_MOST_PLACES = 12


def analyse(build: Build, op: str, settings: Settings) -> Outcome:
    if settings.groups or settings.classes:
        raise UsageError("--groups and --classes go with --traces")
    operation = build.operation(op)
    classes = operation.choose_classes(settings.inputs)
    seconds = settings.seconds or (math.inf if settings.samples else DEFAULT_SECONDS)
    with open_bench(build, op, settings) as bench:
        acquisition = Acquisition(operation, classes, bench, settings)
        window = settings.window or DEFAULT_WINDOW
        pilot = bench.capture(acquisition.example, 0, min(window, _PILOT_SAMPLES))
        explanation = bench.explain(acquisition.example, window)
        reach = bench.trigger_jitter if settings.align is None else settings.align
        samples = min(pilot.trigger_samples + 3 * reach, window)
        known = (explanation.trace if explanation else pilot.trace)[:samples]
        reference = np.pad(known.astype(np.float64), (0, samples - len(known)), mode="edge")
        aligner = Aligner(reference, reach, settings.align_at) if reach else None

        # Class 0 is kept in two halves, which differ in nothing and so serve as a control.
        half, other_half, second = (PowerSums.empty(reference) for _ in range(3))
        longest = clipped = 0
        total = max(8, settings.samples or DEFAULT_TRACES)
        for batch in acquisition.batches(total, samples, time.monotonic() + seconds):
            traces = aligner.aligned(batch.traces) if aligner else batch.traces
            part = np.where(batch.fields["group"], 2, batch.fields["half"])
            for number, sums in enumerate((half, other_half, second)):
                sums.add(traces[part == number])
            longest = max(longest, int(batch.fields["trigger_samples"].max()))
            clipped += int(batch.fields["clipped"].sum())
        conditions, program = bench.conditions, bench.program

    groups = (half + other_half, second)
    assessment = Assessment(groups, signal_to_noise(list(groups)))
    origin = (
        "a model of the power, on the emulator"
        if explanation
        else f"on the {conditions['bench']} bench"
    )
    places = (
        _places(build, DebugInfo(build, program), assessment, explanation) if explanation else None
    )
    outcome = assessment.outcome(f"{' against '.join(classes.labels)}; {origin}", places)
    control = WelchTrace.of(half.first_order(), other_half.first_order())
    metrics = outcome.metrics | {
        "control_max_t": float(control.t[control.peak]),
        "clipped_samples": clipped,
    }
    outcome = replace(outcome, inputs=[classes.name], metrics=metrics | {"conditions": conditions})

    if len(control.leaking) and classes.name == "fixed-vs-random":
        return _doubted(
            outcome, "Two halves of the fixed class differ too, so the bench is unsteady."
        )
    if outcome.verdict == "clean" and clipped:
        return _doubted(outcome, f"{clipped:,} samples were clipped, which can hide a leak.")
    if longest > samples:
        remark = (
            f"The window covers only {samples:,} of {longest:,} samples; widen it with --window."
        )
        return (
            _doubted(outcome, remark)
            if outcome.verdict == "clean"
            else replace(outcome, scope=f"{outcome.scope} {remark}")
        )
    return outcome


def _doubted(outcome: Outcome, reason: str) -> Outcome:
    return replace(outcome, verdict="inconclusive", scope=f"{outcome.scope} {reason}")


def _places(
    build: Build, debug: DebugInfo, assessment: Assessment, explanation: Explanation
) -> list[Finding]:
    """The lines behind the strongest peaks, on the path of class 0."""
    test = assessment.first if len(assessment.first.leaking) else assessment.second
    addresses = explanation.addresses
    # A library routine's peak goes to the line that called it.
    distinct, which = np.unique(addresses, return_inverse=True)
    own = np.array([debug.own_code.contains(int(address)) for address in distinct])[which]
    callers = addresses[np.maximum.accumulate(np.where(own, np.arange(len(own)), 0))]
    leaking = test.leaking[test.leaking < len(addresses)]
    _, firsts = np.unique(callers[leaking], return_index=True)
    findings: dict[object, Finding] = {}
    for sample in leaking[np.sort(firsts)][: 8 * _MOST_PLACES]:
        finding = locate(build, "power", debug.stack_at(int(callers[sample])))
        findings.setdefault(
            finding.site, replace(finding, detail=f"t = {test.t[sample]:.1f} at sample {sample:,}")
        )
        if len(findings) == _MOST_PLACES:
            break
    return list(findings.values())
