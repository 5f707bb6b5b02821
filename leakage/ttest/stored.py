"""`ttest --csv`: the same statistics on timings taken elsewhere."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ctlab.harness.records import Outcome
from ctlab.harness.settings import Settings
from ctlab.impls.errors import UsageError
from ctlab.leakage.ttest import kept
from ctlab.leakage.ttest.csv_file.reader import TimingFile
from ctlab.leakage.ttest.drift import timer_step
from ctlab.leakage.ttest.experiment import require_consistent
from ctlab.leakage.ttest.histogram import Histogram
from ctlab.leakage.ttest.sequential import SequentialTest
from ctlab.leakage.ttest.upstream_method import DEFAULT_BATCH, UpstreamMethod
from ctlab.leakage.ttest.verdict import conclude, conclude_as_upstream

_INPUTS = "the file's"
_FEWEST_CLASS_CHANGES = 0.01


def analyse_file(path: Path, settings: Settings) -> Outcome:
    require_consistent(settings)
    for name in ("inputs", "seconds", "keep", "dudect"):
        if getattr(settings, name) is not None:
            raise UsageError(f"--{name} applies to new measurements, not to --csv")
    file = TimingFile(path / kept.FILE_NAME if path.is_dir() else path, settings.samples)
    method = UpstreamMethod(_batch_rows(file, settings)) if settings.mode == "dudect" else None
    if method and file.is_side_by_side:
        raise UsageError(
            "--mode dudect needs the order of the calls, which two columns do not give"
        )
    rng = settings.rng("halves")
    test, centre, changes = SequentialTest(), None, 0
    for classes, times in file.chunks():
        centre = float(np.median(times)) if centre is None else centre
        changes += int(np.count_nonzero(np.diff(classes)))
        if method:
            method.feed(classes, times)
        start = 0
        while start < len(times):  # in growing pieces, for the curve of t
            piece = slice(start, start := start + test.next_portion())
            test.record(Histogram.in_halves(classes[piece], times[piece], rng, centre))
    if not min(test.timings.sizes):
        raise UsageError(f"{file.path} has timings of one class only, and a test needs two")

    step = timer_step(test.timings.values)
    if method:
        outcome = conclude_as_upstream(method, test.timings, _INPUTS, file.labels, step, file.unit)
        return replace(outcome, scope=outcome.scope + file.remark)
    test.settle()
    outcome = conclude(test, _INPUTS, file.labels, step, file.unit)
    scope = outcome.scope.replace("on fresh ones", "by each half of the rows")
    scope = scope.replace("fresh measurements did not", "the two halves of the rows did not both")
    if file.is_side_by_side or changes < _FEWEST_CLASS_CHANGES * min(test.timings.sizes):
        scope += " Unless the classes were measured interleaved, drift counts as a difference."
    return replace(outcome, scope=scope + file.remark)


def _batch_rows(file: TimingFile, settings: Settings) -> int:
    """N calls give upstream N - 1 timings: a file that only N - 1 divides is taken to mean that."""
    if settings.batch is None:
        return DEFAULT_BATCH
    rows = sum(len(times) for _, times in file.chunks())
    return settings.batch - (rows % settings.batch != 0 and rows % (settings.batch - 1) == 0)
