"""Whole KEMs side by side: a row for each, and the three operations in one cell."""

from collections.abc import Callable, Sequence

from ctlab.harness.records import Record
from ctlab.reports.speed import benchmarks, format_ratio
from ctlab.reports.table import Table

_OPERATIONS = ("keygen", "encaps", "decaps")
_FEWEST_KEMS = 3


def kem_table(records: Sequence[Record]) -> Table:
    """Of those that raced each other with their own default methods."""
    kems: dict[tuple[str, str], dict[str, Record]] = {}
    for record in benchmarks(records):
        if record.op in _OPERATIONS and "ticks" in record.metrics and not record.use:
            kems.setdefault((record.subject, record.build_label), {})[record.op] = record
    whole = {key: [by[op] for op in _OPERATIONS] for key, by in kems.items() if len(by) == 3}

    def cell(three: list[Record], metric: str, form: Callable[[float], str]) -> str:
        return " / ".join(
            "~" * (metric in r.metrics.get("unstable", ())) + form(r.metrics[metric])
            for r in three
            if metric in r.metrics
        )

    def thousands(value: float) -> str:
        return f"{value / 1e3:,.{int(value < 1e5)}f}"

    rows = [
        [
            *key,
            cell(three, "ticks", thousands),
            cell(three, "instructions", thousands),
            cell(three, "ratio", format_ratio),
            three[0].metrics.get("baseline", "").partition(" (")[0],
        ]
        for key, three in whole.items()
    ]
    return Table(
        "kems",
        "KEMs",
        "Each cell has keygen / encaps / decaps. Ticks are medians, and instructions are "
        "callgrind's. Rivals ran interleaved, so the ratio of their times holds even where a ~ "
        "marks the ticks as unstable.",
        ["subject", "build", "thousands of ticks", "thousands of instructions", "time ratio", "to"],
        rows if len(rows) >= _FEWEST_KEMS else [],
    )
