"""The `tvla` analysis: do two classes of inputs draw different power on a Cortex-M?"""

import contextlib
import math
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ctlab.harness.build import Build
from ctlab.harness.records import Finding, Outcome
from ctlab.harness.settings import Settings
from ctlab.harness.targets.benches import open_bench
from ctlab.harness.targets.power import Explanation, PowerBench
from ctlab.impls.errors import UsageError
from ctlab.leakage.debug_info import DebugInfo
from ctlab.leakage.sites import locate
from ctlab.leakage.spa.traces.source import Batch
from ctlab.leakage.spa.tvla.acquisition import Acquisition
from ctlab.leakage.spa.tvla.alignment import Aligner
from ctlab.leakage.spa.tvla.assessment import Assessment, WelchTrace
from ctlab.leakage.spa.tvla.moments import PowerSums, signal_to_noise

DEFAULT_TRACES, DEFAULT_SECONDS, DEFAULT_WINDOW = 1000, 60.0, 1 << 20
_PILOT_SAMPLES = 24_000
_MOST_PLACES = 12
_FEWEST_TRACES_IN_A_PART = 1000


@dataclass
class Totals:
    """Class 0 is kept in two halves, which differ in nothing and so serve as a control."""

    sums: list[PowerSums]
    longest: int = 0
    clipped: int = 0

    def __add__(self, other: "Totals") -> "Totals":
        sums = [ours + theirs for ours, theirs in zip(self.sums, other.sums, strict=True)]
        return Totals(sums, max(self.longest, other.longest), self.clipped + other.clipped)


class _Test:
    """A build on an open bench, with the window and alignment that its first trace calls for."""

    def __init__(self, build: Build, op: str, settings: Settings, bench: PowerBench) -> None:
        operation = build.operation(op)
        self.build, self.bench = build, bench
        self.classes = operation.choose_classes(settings.inputs)
        self.acquisition = Acquisition(operation, self.classes, bench, settings)
        self.traces = max(8, settings.samples or DEFAULT_TRACES)
        window = settings.window or DEFAULT_WINDOW
        pilot = bench.capture(self.acquisition.example, 0, min(window, _PILOT_SAMPLES))
        self.explanation = bench.explain(self.acquisition.example, window)
        reach = bench.trigger_jitter if settings.align is None else settings.align
        self.samples = min(pilot.trigger_samples + 3 * reach, window)
        known = (self.explanation.trace if self.explanation else pilot.trace)[: self.samples]
        reference = np.pad(known.astype(np.float64), (0, self.samples - len(known)), mode="edge")
        self._aligner = Aligner(reference, reach, settings.align_at) if reach else None
        self._offset = np.round(reference)  # sums of whole numbers are the same in any order

    def totals(self, batches: Iterable[Batch]) -> Totals:
        totals = Totals([PowerSums.empty(self._offset) for _ in range(3)])
        for batch in batches:
            traces = self._aligner.aligned(batch.traces) if self._aligner else batch.traces
            part = np.where(batch.fields["group"], 2, batch.fields["half"])
            for number, sums in enumerate(totals.sums):
                sums.add(traces[part == number])
            totals.longest = max(totals.longest, int(batch.fields["trigger_samples"].max()))
            totals.clipped += int(batch.fields["clipped"].sum())
        return totals


@contextlib.contextmanager
def _open_test(build: Build, op: str, settings: Settings) -> Iterator[_Test]:
    if settings.groups or settings.classes:
        raise UsageError("--groups and --classes go with --traces")
    build.operation(op).choose_classes(settings.inputs)
    with open_bench(build, op, settings) as bench:
        yield _Test(build, op, settings, bench)


def analyse(build: Build, op: str, settings: Settings) -> Outcome:
    seconds = settings.seconds or (math.inf if settings.samples else DEFAULT_SECONDS)
    with _open_test(build, op, settings) as test:
        batches = test.acquisition.batches(test.traces, test.samples, time.monotonic() + seconds)
        return _conclude(test, test.totals(batches))


def count_parts(settings: Settings, workers: int) -> int:
    """A run that has a time budget or stores its traces stays whole."""
    if settings.seconds or settings.keep:
        return 1
    return max(1, min(workers, (settings.samples or 0) // _FEWEST_TRACES_IN_A_PART))


def analyse_part(build: Build, op: str, settings: Settings, index: int, count: int) -> Totals:
    with _open_test(build, op, settings) as test:
        return test.totals(
            test.acquisition.share_of_batches(test.traces, test.samples, index, count)
        )


def merge(build: Build, op: str, settings: Settings, parts: Sequence[Totals]) -> Outcome:
    with _open_test(build, op, settings) as test:
        return _conclude(test, sum(parts[1:], parts[0]))


def _conclude(test: _Test, totals: Totals) -> Outcome:
    build, classes, explanation, samples = test.build, test.classes, test.explanation, test.samples
    (half, other_half, second), longest, clipped = totals.sums, totals.longest, totals.clipped
    conditions, program = test.bench.conditions, test.bench.program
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
