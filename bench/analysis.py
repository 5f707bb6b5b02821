"""The `bench` analysis: what one operation costs in each of several rival builds."""

import statistics
from collections.abc import Sequence
from typing import Any

import numpy as np

from ctlab.bench.instructions import count_instructions
from ctlab.bench.ticks import PROCESSES, Rival, median_and_interval, race
from ctlab.harness.build import Build
from ctlab.harness.process import NotCheckedError
from ctlab.harness.records import Outcome, not_checked
from ctlab.harness.settings import Settings
from ctlab.harness.toolchain import tool_version

DEFAULT_SECONDS = 1.0
_COUNTED_CALLS = 7


def analyse(builds: Sequence[Build], op: str, settings: Settings) -> list[Outcome]:
    """One outcome for each build. Ratios are to the first that ran on the same target."""
    native = iter(_time([b for b in builds if not b.toolchain.is_thumb], op, settings))
    emulated = iter(_emulate([b for b in builds if b.toolchain.is_thumb], op, settings))
    return [next(emulated if build.toolchain.is_thumb else native) for build in builds]


def _emulate(builds: Sequence[Build], op: str, settings: Settings) -> list[Outcome]:
    if not builds:
        return []
    from ctlab.bench import cortex_m  # Unicorn is slow to load

    return cortex_m.analyse(builds, op, settings)


def _time(builds: Sequence[Build], op: str, settings: Settings) -> list[Outcome]:
    rng = settings.rng("bench")
    entrants = [_enter(build, op, settings) for build in builds]
    rivals = [each for each in entrants if isinstance(each, Rival)]
    race(rivals, settings.seconds or DEFAULT_SECONDS, rng)
    finishers = [rival for rival in rivals if rival.failure is None]

    def outcome(entrant: Rival | NotCheckedError) -> Outcome:
        if isinstance(entrant, NotCheckedError):
            return not_checked(entrant)
        if entrant.failure:
            return not_checked(entrant.failure)
        return _measured(entrant, finishers[0], rng)

    return [outcome(entrant) for entrant in entrants]


def _enter(build: Build, op: str, settings: Settings) -> Rival | NotCheckedError:
    try:
        _ = build.program
        operation = build.operation(op)
        return Rival(operation, operation.typical(settings.rng("inputs")))
    except NotCheckedError as error:
        return error


def _measured(rival: Rival, baseline: Rival, rng: np.random.Generator) -> Outcome:
    ticks, interval = median_and_interval(rival.medians, rng)
    ratios = [ours / theirs for ours, theirs in zip(rival.medians, baseline.medians, strict=True)]
    ratio, ratio_interval = median_and_interval(ratios, rng)
    metrics: dict[str, Any] = {
        "ticks": ticks,
        "ticks_interval": list(interval),
        "ratio": ratio,
        "ratio_interval": list(ratio_interval),
        "baseline": baseline.operation.build.label,
        "samples": rival.samples,
    }
    scope = f"Median time-stamp ticks of {rival.samples:,} calls in {PROCESSES} processes"
    tools = {}
    try:
        cases = rival.operation.as_cases(rival.inputs(_COUNTED_CALLS), "typical")
        metrics["instructions"] = statistics.median_low(count_instructions(rival.operation, cases))
        tools["valgrind"] = tool_version("valgrind")
        scope += f", and median instructions of {_COUNTED_CALLS} calls under callgrind."
    except NotCheckedError as error:
        scope += f". Instructions were not counted: {str(error).splitlines()[0]}."
    return Outcome(
        verdict="pass",
        scope=scope,
        evidence="statistical",
        inputs=["typical"],
        metrics=metrics,
        tools=tools,
    )
