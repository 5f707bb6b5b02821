"""The `symbolic` analysis: can any secret reach a branch, an address or a division?"""

import contextlib
import tempfile
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ctlab.harness.build import Build
from ctlab.harness.records import Outcome, Verdict
from ctlab.harness.settings import Settings
from ctlab.harness.subjects.base import Operation
from ctlab.harness.wording import counted
from ctlab.leakage.acceptance import Acceptances
from ctlab.leakage.symbolic import x86_target
from ctlab.leakage.symbolic.investigation import Evidence, Investigation
from ctlab.leakage.symbolic.target import Target
from ctlab.leakage.symbolic.thumb_target import ThumbTarget

DEFAULT_SECONDS = 120.0
_CLEAN = "No branch, address or division operand depends on the secret"


def analyse(build: Build, op: str, settings: Settings) -> Outcome:
    operation = build.operation(op)
    cases = operation.cases(settings.rng("cases"))
    with build.start() as device:
        real_output, *_ = [device.call(operation.signature, case) for case in cases]
        with _open_target(operation) as target:
            investigation = Investigation(
                operation, target, cases, settings.seconds or DEFAULT_SECONDS
            )
            evidence = investigation.run(real_output)
        verdict, scope = _conclude(evidence)
        if verdict != "leak":
            device.require_silence()

    acceptances = Acceptances(build, op)
    return Outcome(
        verdict=verdict,
        scope=scope + acceptances.describe(evidence.findings),
        evidence="proof" if verdict != "inconclusive" else None,
        inputs=list(dict.fromkeys(case.label for case in cases)),
        findings=evidence.findings,
        metrics=_metrics(evidence) | {"stale_acceptances": acceptances.stale(evidence.findings)},
        tools={"angr": f"angr {version('angr')}"},
    )


@contextlib.contextmanager
def _open_target(operation: Operation) -> Iterator[Target]:
    build = operation.build
    if build.toolchain.is_thumb:
        with tempfile.TemporaryDirectory(prefix="ctlab-") as folder:
            yield ThumbTarget(build.image, operation.signature, build.timeout, Path(folder))
    else:
        with build.start_native(environment=x86_target.ENVIRONMENT) as device:
            yield x86_target.X86Target(device, operation.signature)


def _conclude(evidence: Evidence) -> tuple[Verdict, str]:
    answer = evidence.answer
    statuses = [finding.status for finding in evidence.findings]
    if confirmed := statuses.count("confirmed"):
        scope = f"Two secrets make the real binary differ at {counted(confirmed, 'place')}."
        return "leak", f"{scope} {evidence.obstacle}".strip()

    solver = f"{answer.shortfall}" if answer else "the operation is too long for angr"
    if unconfirmed := statuses.count("unconfirmed"):
        if answer and answer.complete:
            solver = (
                "the operation keeps state"
                if evidence.exploration.calls > 1
                else "a replay did not bear angr out"
            )
        scope = (
            f"A secret may reach {counted(unconfirmed, 'place')}, which was neither confirmed nor"
            f" refuted: {solver}."
        )
        return "inconclusive", f"{scope} {evidence.obstacle}".strip()
    if evidence.obstacle:
        return "inconclusive", evidence.obstacle
    if answer and answer.fault:
        return "inconclusive", f"Some input makes the operation fault: {answer.fault}."
    if answer and evidence.proved_by_solver:
        refuted = statuses.count("refuted")
        scope = (
            f"{_CLEAN}, for any secret and any public input: angr followed all"
            f" {counted(answer.paths, 'path')}"
        )
        return "clean", scope + (f", and refuted {counted(refuted, 'alarm')}." if refuted else ".")
    if evidence.unexplored:
        listed = "; ".join(evidence.unexplored[:10])
        return (
            "inconclusive",
            (
                f"No leak on the paths followed, but {solver}, and these branches have outcomes"
                f" that were not explored: {listed}."
            ),
        )
    return "clean", _interpreters_scope(evidence)


def _interpreters_scope(evidence: Evidence) -> str:
    found = evidence.exploration
    if found.exhaustive:
        scope = f"{_CLEAN}, for any secret and any public input."
    else:
        open_places = found.public | found.accepted.keys()
        branches = sum(place.kind == "branch" and not place.in_library for place in open_places)
        scope = f"{_CLEAN}, for any secret, on {counted(found.paths, 'path')}."
        if branches:
            scope += (
                f" They take both outcomes of all {counted(branches, 'branch', 'branches')} on"
                " public or declassified values; combinations of more than"
                f" {counted(found.departures, 'departure')} from a real input's path, and"
                " departures in mid-loop, were not all explored."
            )
        if others := sum(place.kind != "divide" for place in open_places) - branches:
            scope += (
                f" At {counted(others, 'instruction')}, an address or a library's branch depends on"
                " such values, and only those of the inputs tried were explored."
            )
    if found.calls > 1:
        scope += " The operation writes to lasting memory; this covers two calls in a row."
    if evidence.warmed:
        scope += " A library was started by one earlier call, which this does not cover."
    return scope


def _metrics(evidence: Evidence) -> dict[str, Any]:
    found = evidence.exploration
    return {
        "paths": found.paths,
        "instructions": found.instructions,
        "instructions_per_second": round(found.instructions / evidence.seconds),
        "solver_paths": evidence.answer.paths if evidence.answer else 0,
        "unexplored": evidence.unexplored,
    }
