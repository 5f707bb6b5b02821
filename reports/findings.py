"""Each finding once, with the operations and builds that have it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from ctlab.harness.records import Finding, Record
from ctlab.reports.table import Table


@dataclass
class Site:
    subject: str
    finding: Finding
    records: list[Record] = field(default_factory=list)

    @property
    def ops(self) -> str:
        return ", ".join(dict.fromkeys(record.op for record in self.records))

    @property
    def builds(self) -> str:
        return ", ".join(dict.fromkeys(record.build_label for record in self.records))


def sites_of(records: Sequence[Record]) -> list[Site]:
    """The findings that have a place in the code, by subject and then by place."""
    subjects = {label: n for n, label in enumerate(dict.fromkeys(r.subject_label for r in records))}
    sites: dict[tuple[int, str, int, str, str], Site] = {}
    for record in records:
        for each in record.findings:
            if each.file or each.function:
                key = (subjects[record.subject_label], *each.site)
                sites.setdefault(key, Site(record.subject_label, each)).records.append(record)
    return [sites[key] for key in sorted(sites)]


def findings_table(sites: Sequence[Site]) -> Table:
    return Table(
        "findings",
        "Findings",
        "At each of these lines, a secret decides a jump (branch), a memory address (address) or "
        "the operand of a division (divide).",
        ["subject", "kind", "place", "function", "source", "operations", "builds"],
        [
            [s.subject, f.kind, f.place, f.function or "", f.source, s.ops, s.builds]
            for s in sites
            for f in [s.finding]
        ],
    )
