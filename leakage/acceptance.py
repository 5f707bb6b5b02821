"""Findings that the user has accepted. They stay visible, but do not decide the verdict."""

from collections.abc import Sequence
from dataclasses import replace

from ctlab.harness.build import Build
from ctlab.harness.records import Finding
from ctlab.harness.subjects.base import Acceptance


class Acceptances:
    """Those of one operation."""

    def __init__(self, build: Build, op: str) -> None:
        self._listed = [each for each in build.subject.accepted if each.op == op]

    def covering(self, finding: Finding) -> Acceptance | None:
        matches = (
            a for a in self._listed if (a.function, a.kind) == (finding.function, finding.kind)
        )
        return next(matches, None)

    def mark(self, finding: Finding) -> Finding:
        acceptance = self.covering(finding)
        return (
            replace(finding, status="accepted", reason=acceptance.reason) if acceptance else finding
        )

    def stale(self, findings: Sequence[Finding]) -> list[str]:
        used = {self.covering(finding) for finding in findings}
        return [f"{each.kind} in {each.function}" for each in self._listed if each not in used]

    def describe(self, findings: Sequence[Finding]) -> str:
        """Sentences to follow a scope."""
        used = dict.fromkeys(filter(None, map(self.covering, findings)))
        text = "".join(f" Accepted: {a.kind} in {a.function} ({a.reason})." for a in used)
        if stale := self.stale(findings):
            text += f" Stale, since this build has no such finding: accepted {', '.join(stale)}."
        return text
