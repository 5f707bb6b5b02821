"""The speed table."""

from collections.abc import Sequence

from ctlab.harness.records import Record
from ctlab.reports.table import Table

_NOTES = {
    "ticks": "Ticks are medians from the time-stamp counter, with 95% intervals. "
    "Rivals ran interleaved, so their ratio to the first holds even on a busy machine.",
    "cycles (estimate)": "Cycles are estimated on an emulated Cortex-M4. "
    "RAM is peak stack, heap and static data, without the caller's buffers.",
}


def benchmarks(records: Sequence[Record]) -> list[Record]:
    """Measured benchmarks, grouped by operation."""
    measured = [r for r in records if r.analysis == "bench" and r.verdict == "pass"]
    ops = list(dict.fromkeys(record.op for record in measured))
    return sorted(measured, key=lambda record: ops.index(record.op))


def speed_table(records: Sequence[Record]) -> Table:
    rows = [_row(record) for record in benchmarks(records)]
    if len({row["ratio to"] for row in rows}) <= 1:
        rows = [row | {"ratio to": ""} for row in rows]
    columns = [name for name in (rows[0] if rows else ()) if any(row[name] for row in rows)]
    return Table(
        "speed",
        "Speed",
        " ".join(["Lower is better.", *(_NOTES[name] for name in columns if name in _NOTES)]),
        columns,
        [[row[name] for name in columns] for row in rows],
    )


def format_ratio(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 100 else f"{ratio:#.3g}"


def _row(record: Record) -> dict[str, str]:
    metrics = record.metrics

    def count(name: str) -> str:
        return f"{metrics[name]:,.0f}" if name in metrics else ""

    return {
        "operation": record.op,
        "subject": record.subject_label,
        "build": record.build_label,
        "ticks": count("ticks"),
        "interval": " to ".join(f"{end:,.0f}" for end in metrics.get("ticks_interval", ())),
        "cycles (estimate)": count("cycles"),
        "ratio": format_ratio(metrics["ratio"]) if "ratio" in metrics else "",
        "ratio interval": " to ".join(map(format_ratio, metrics.get("ratio_interval", ()))),
        "ratio to": metrics.get("baseline", ""),
        "instructions": count("instructions"),
        "RAM bytes": count("ram_bytes"),
        "stack bytes": count("stack_bytes"),
        "code bytes": count("code_bytes"),
    }
