"""The table of power attacks: method × firmware × traces × cost."""

from collections.abc import Sequence

from ctlab.harness.records import Record
from ctlab.reports.table import Table

UNPROTECTED = "branching"


def attacks(records: Sequence[Record]) -> list[Record]:
    return [record for record in records if record.analysis == "spa" and "method" in record.metrics]


def attack_table(records: Sequence[Record]) -> Table:
    cycles = {
        (r.subject, r.build_label, r.use.get("elimination")): r.metrics["cycles"]
        for r in records
        if r.op == "decaps" and "cycles" in r.metrics
    }
    rows = []
    for record in attacks(records):
        metrics, build = record.metrics, (record.subject, record.build_label)
        cost, plain = (
            cycles.get((*build, name)) for name in (record.use.get("elimination"), UNPROTECTED)
        )
        rows.append(
            [
                metrics["method"],
                record.subject_label,
                record.opt,
                f"{metrics['noise']:g}",
                f"{metrics['captures']:,}",
                (
                    f"{metrics.get('successes', int(record.verdict == 'leak'))} of"
                    f" {metrics.get('keys', 1)}"
                ),
                f"{cost:,}" if cost else "",
                f"{cost / plain:.3f}" if cost and plain else "",
            ]
        )
    return Table(
        "attacks",
        "The SPA",
        "How many traces each method took, and how many keys it recovered. A failed recovery is no "
        "proof of safety. Cost is the estimated cycles of one decapsulation, and their ratio to "
        "those with the unprotected branching elimination.",
        ["method", "firmware", "flags", "noise σ", "traces", "keys recovered", "cycles", "ratio"],
        rows,
    )
