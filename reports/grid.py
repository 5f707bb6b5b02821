"""The verdict grid: a row for each operation of each build, a column for each analysis."""

from collections.abc import Sequence
from dataclasses import dataclass

from ctlab.harness.records import LEAK_OR_FAILURE, Record
from ctlab.reports.table import Table

# A mark beside each verdict, so that nothing rests on colour.
MARKS = {
    "clean": "✓",
    "pass": "✓",
    "leak": "✗",
    "fail": "✗",
    "inconclusive": "?",
    "not-checked": "–",
}
_COLUMN_ORDER = ("kat", "failures", "check", "taint", "symbolic", "ttest", "tvla", "spa", "bench")


@dataclass(frozen=True)
class Row:
    subject: str
    build: str
    op: str
    cells: list[list[Record]]


@dataclass(frozen=True)
class Grid:
    analyses: list[str]
    rows: list[Row]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Grid":
        present = dict.fromkeys(record.analysis for record in records)
        analyses = [name for name in dict.fromkeys((*_COLUMN_ORDER, *present)) if name in present]
        builds: dict[str, dict[str, dict[str, Row]]] = {}
        for record in records:
            subject, build, op = record.subject_label, record.build_label, record.op
            rows = builds.setdefault(subject, {}).setdefault(build, {})
            row = rows.setdefault(op, Row(subject, build, op, [[] for _ in analyses]))
            row.cells[analyses.index(record.analysis)].append(record)
        return cls(
            analyses, [r for by in builds.values() for ops in by.values() for r in ops.values()]
        )

    def table(self) -> Table:
        return Table(
            "verdicts",
            "Verdicts",
            "Each cell links to what its verdict covers. A question mark or a dash means that "
            "nothing was established, either way.",
            ["subject", "build", "operation", *self.analyses],
            [
                [row.subject, row.build, row.op, *(", ".join(map(wording, c)) for c in row.cells)]
                for row in self.rows
            ],
        )


def wording(record: Record) -> str:
    """The verdict, and how it stands with the campaign's expectation."""
    if record.expect and record.status == LEAK_OR_FAILURE:
        return f"{record.verdict} (expected {record.expect})"
    if record.expect == record.verdict and record.verdict in ("leak", "fail"):
        return f"{record.verdict}, as expected"
    return record.verdict
