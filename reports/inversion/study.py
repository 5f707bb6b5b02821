"""The records of `gf2x` subjects, arranged by size and method."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ctlab.harness.records import Record
from ctlab.impls.gf2x.methods import INVERSIONS
from ctlab.impls.gf2x.subject import DEFAULT_INVERSION

METHODS = {method.name: method for method in INVERSIONS}
CONSTANT_TIME = [name for name, method in METHODS.items() if method.expect == "clean"]
NOT_IN_PAPER = "fermat-tiles"

BySize = dict[int, dict[str, Record]]


@dataclass(frozen=True)
class Study:
    """Of one build on one machine: the one that most records have."""

    conditions: str
    by_analysis: dict[str, BySize]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Study":
        found = [
            (record, int(match[1]), record.use.get("inverse", DEFAULT_INVERSION[match[2]]))
            for record in records
            if (match := re.fullmatch(r"gf2x-(\d{1,6})/(ct|nonct)", record.subject))
            and record.op == "inverse"
            and "mul" not in record.use
        ]
        commonest = Counter(_conditions(record) for record, _, _ in found).most_common(1)
        conditions = commonest[0][0] if commonest else ""
        by_analysis: dict[str, BySize] = {}
        for record, p, method in sorted(found, key=lambda each: each[1]):
            if _conditions(record) == conditions and method in METHODS:
                by_analysis.setdefault(record.analysis, {}).setdefault(p, {})[method] = record
        return cls(conditions, by_analysis)

    def having(self, analysis: str, metric: str) -> BySize:
        sizes = {
            p: {name: record for name, record in methods.items() if metric in record.metrics}
            for p, methods in self.by_analysis.get(analysis, {}).items()
        }
        return {p: methods for p, methods in sizes.items() if methods}

    @property
    def costs(self) -> BySize:
        return self.having("bench", "ticks")

    def of_method(self, analysis: str, method: str) -> dict[int, Record]:
        sizes = self.by_analysis.get(analysis, {})
        return {p: methods[method] for p, methods in sizes.items() if method in methods}

    def fastest(self, p: int, among: Iterable[str], most_bytes: float = float("inf")) -> str:
        """The empty string if none fits."""
        costs = self.costs[p]
        fitting = [n for n in among if n in costs and memory(costs[n]) <= most_bytes]
        return min(fitting, key=lambda name: time_of(costs[name], costs.values()), default="")

    def slowdowns(self, method: str, against: str) -> dict[int, float]:
        """By size, how many times as long the first takes."""
        return {
            p: time_of(costs[method], costs.values()) / time_of(costs[against], costs.values())
            for p, costs in self.costs.items()
            if {method, against} <= costs.keys()
        }


def memory(record: Record) -> int:
    return int(record.metrics.get("stack_bytes", 0) + record.metrics.get("table_bytes", 0))


def time_of(record: Record, rivals: Iterable[Record]) -> float:
    """For comparing rivals. Where they ran in one race, its ratios are steadier than its ticks."""
    one_race = len({rival.metrics.get("baseline") for rival in rivals}) == 1
    return float(record.metrics["ratio" if one_race and "ratio" in record.metrics else "ticks"])


def _conditions(record: Record) -> str:
    return ", ".join(filter(None, (record.build_label, record.machine.get("cpu"))))
