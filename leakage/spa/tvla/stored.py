"""`ctlab tvla --traces PATH`: the tests on traces that were captured before, or elsewhere."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ctlab.harness.files import file_digest
from ctlab.harness.progress import report_progress
from ctlab.harness.records import Outcome
from ctlab.harness.settings import Settings
from ctlab.impls.errors import UsageError
from ctlab.leakage.spa.traces.formats import open_traces
from ctlab.leakage.spa.traces.labels import read_labels
from ctlab.leakage.spa.traces.source import Batch, TraceSource
from ctlab.leakage.spa.traces.trace_set import TraceSet
from ctlab.leakage.spa.tvla.alignment import Aligner
from ctlab.leakage.spa.tvla.assessment import Assessment
from ctlab.leakage.spa.tvla.moments import PowerSums, signal_to_noise

MOST_CLASSES = 256


def analyse_file(path: Path, settings: Settings) -> Outcome:
    source = open_traces(path)
    if not source.count or not source.samples:
        raise UsageError(f"{path} holds no traces")
    first = next(source.batches())
    if settings.groups is None and "group" not in first.fields:
        raise UsageError(f"{path} does not say which group each trace is in: give --groups FILE")
    reference = first.traces[0].astype(np.float64)
    reach = _reach(path, settings)
    aligner = Aligner(reference, reach, settings.align_at) if reach else None
    groups = (PowerSums.empty(reference), PowerSums.empty(reference))
    classes: dict[int, PowerSums] = {}
    first_shifts = aligner.shifts(first.traces[:10]).tolist() if aligner else []

    for batch in _kept(_labelled(source, path, settings), path, settings):
        traces = aligner.aligned(batch.traces) if aligner else batch.traces
        for number, sums in enumerate(groups):
            sums.add(traces[batch.fields["group"] == number])
        for label in np.unique(batch.fields.get("label", [])):
            sums = classes.setdefault(label, PowerSums.empty(reference, powers=2))
            sums.add(traces[batch.fields["label"] == label])
    for number, sums in enumerate(groups):
        if sums.count < 2:
            raise UsageError(f"group {number} has {sums.count} traces, and a test needs at least 2")

    snr = signal_to_noise(list(classes.values() or groups))
    compared = "group 0 against group 1" + (
        f", aligned by up to {reach:,} samples" if reach else ""
    )
    outcome = Assessment(groups, snr).outcome(compared)
    return replace(
        outcome, metrics=outcome.metrics | ({"first_shifts": first_shifts} if reach else {})
    )


def _reach(path: Path, settings: Settings) -> int:
    """Our own captures know how much their trigger wanders."""
    if settings.align is None and path.is_dir():
        return int(TraceSet.open(path).manifest.conditions.get("trigger_jitter", 0))
    return settings.align or 0


def _labelled(source: TraceSource, path: Path, settings: Settings) -> Iterator[Batch]:
    files = {"group": (settings.groups, 2), "label": (settings.classes, MOST_CLASSES)}
    labels = {
        name: read_labels(file, source.count, most) for name, (file, most) in files.items() if file
    }
    start = 0
    for batch in source.batches():
        if batch.traces.dtype.kind == "f" and not (finite := np.isfinite(batch.traces)).all():
            trace, sample = np.argwhere(~finite)[0]
            raise UsageError(f"{path}: trace {start + trace}, sample {sample} is not a number")
        stop = start + len(batch.traces)
        yield Batch(
            batch.traces, batch.fields | {name: each[start:stop] for name, each in labels.items()}
        )
        report_progress("traces", start := stop, source.count)


def _kept(batches: Iterator[Batch], path: Path, settings: Settings) -> Iterator[Batch]:
    """With --keep, they also become a trace set."""
    with contextlib.ExitStack() as stack:
        kept = None
        if settings.keep:
            files = (path, settings.groups, settings.classes)
            conditions = {
                "origin": path.name,
                "content": [each and file_digest(each) for each in files],
            }
            kept = stack.enter_context(TraceSet.writing(settings.keep, conditions))
        for number, batch in enumerate(batches):
            if kept is not None and number >= len(kept.manifest.shards):
                kept.append(batch)
            yield batch
