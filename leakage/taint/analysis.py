"""The `taint` analysis: does a secret reach a branch or an address on the paths that we run?"""

from ctlab.harness.build import Build
from ctlab.harness.records import Finding, Kind, Outcome, Verdict
from ctlab.harness.settings import Settings
from ctlab.harness.toolchain import tool_version
from ctlab.leakage.sites import locate, one_per_site
from ctlab.leakage.taint.memcheck import Report, run_memcheck

_KINDS: dict[str, Kind] = {"UninitCondition": "branch", "UninitValue": "address"}


def analyse(build: Build, op: str, settings: Settings) -> Outcome:
    tools = {"valgrind": tool_version("valgrind")}
    operation = build.operation(op)
    signature = operation.signature
    cases = operation.cases(settings.rng("cases"))
    labels = list(dict.fromkeys(case.label for case in cases))

    def outcome(verdict: Verdict, scope: str, findings: list[Finding]) -> Outcome:
        return Outcome(
            verdict=verdict,
            scope=scope,
            evidence="dynamic",
            inputs=labels,
            findings=findings,
            metrics={"cases": len(cases)},
            tools=tools,
        )

    # At full speed, a crash or an endless loop shows much sooner.
    with build.start() as device:
        for case in cases:
            device.call(signature, case)
        reports = run_memcheck(build, signature, cases, operation.secret_bits)
        if not reports:
            device.require_silence()

    paths = f"on the paths of {len(cases)} inputs ({', '.join(labels)})"
    if not reports:
        return outcome("clean", f"No branch or address depends on a secret {paths}.", [])
    findings = _findings(build, reports)
    # Memcheck cannot tell a secret from unwritten memory, but a run with no secret can.
    no_secret = bytes(signature.secret_bytes)
    if findings and findings != _findings(build, run_memcheck(build, signature, cases, no_secret)):
        return outcome("leak", f"A secret reaches a branch or an address {paths}.", findings)
    fault = locate(build, "address", reports[0].stack)
    scope = (
        "Memcheck reports a fault that it cannot tell from a leak; repair it first: "
        f"{reports[0].what} at {fault.place or fault.function}."
    )
    return outcome("inconclusive", scope, findings)


def _findings(build: Build, reports: list[Report]) -> list[Finding]:
    return one_per_site(locate(build, _KINDS[r.kind], r.stack) for r in reports if r.kind in _KINDS)
