"""The `check` analysis: the deterministic engines, merged into one verdict."""

from dataclasses import replace
from importlib import import_module

from ctlab.harness.build import Build
from ctlab.harness.process import NotCheckedError
from ctlab.harness.records import Finding, Outcome, not_checked
from ctlab.harness.settings import Settings
from ctlab.leakage.sites import one_per_site


def analyse(build: Build, op: str, settings: Settings) -> Outcome:
    operation = build.operation(op)
    # A subject that cannot run is reported once, and not by each engine in turn.
    with build.start() as device:
        for case in operation.cases(settings.rng("cases")):
            device.call(operation.signature, case)
    symbolic = _engine("symbolic", build, op, settings)
    taint = None if build.toolchain.is_thumb else _engine("taint", build, op, settings)
    return merge(symbolic, taint, settings.evidence == "dynamic")


def merge(symbolic: Outcome, taint: Outcome | None, dynamic_suffices: bool) -> Outcome:
    """A witness gives `leak`, and a proof `clean`. Any other alarm is `inconclusive`."""
    engines = {"symbolic": symbolic.verdict} | ({"taint": taint.verdict} if taint else {})
    merged = replace(symbolic, metrics=symbolic.metrics | {"engines": engines})
    if taint is None:
        return merged
    alarms = [
        _as_alarm(finding, symbolic.verdict == "clean")
        for finding in taint.findings
        if finding.file
    ]
    merged = replace(
        merged,
        findings=one_per_site([*symbolic.findings, *alarms]),
        inputs=symbolic.inputs or taint.inputs,
        tools=symbolic.tools | taint.tools,
    )
    if symbolic.verdict == "leak":
        return merged
    if symbolic.verdict == "clean":
        remark = {"clean": "", "leak": " The proof overrules Valgrind's alarms."}.get(taint.verdict)
        return replace(
            merged, scope=symbolic.scope + (f" Taint: {taint.scope}" if remark is None else remark)
        )

    suspected = any(finding.status == "unconfirmed" for finding in merged.findings)
    if taint.verdict == "clean" and not suspected:
        if dynamic_suffices:
            scope = f"{taint.scope} No proof was completed. {symbolic.scope}"
            return replace(merged, verdict="clean", evidence="dynamic", scope=scope)
        scope = f"{symbolic.scope} Taint found nothing; to settle for that, use --evidence dynamic."
        return replace(merged, scope=scope)
    if taint.verdict == "not-checked":
        return (
            merged
            if taint.scope == symbolic.scope
            else replace(merged, scope=f"{symbolic.scope} Taint: {taint.scope}")
        )
    return replace(merged, verdict="inconclusive", scope=f"{symbolic.scope} Taint: {taint.scope}")


def _as_alarm(finding: Finding, proved_clean: bool) -> Finding:
    if finding.status == "accepted":
        return finding
    return replace(finding, status="refuted" if proved_clean else "unconfirmed")


def _engine(name: str, build: Build, op: str, settings: Settings) -> Outcome:
    try:
        outcome: Outcome = import_module(f"ctlab.leakage.{name}.analysis").analyse(
            build, op, settings
        )
    except NotCheckedError as error:
        return not_checked(error)
    except ImportError as error:
        return not_checked(f"the {name} engine cannot be loaded: {error}")
    return outcome
