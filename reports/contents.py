"""The sections that a set of records calls for, in the page's order."""

from collections.abc import Sequence

from ctlab.harness.records import Record
from ctlab.reports.attacks import attack_section
from ctlab.reports.figures import power, spa, timing
from ctlab.reports.hardware import hardware_section
from ctlab.reports.inversion.section import inversion_section
from ctlab.reports.kems import kem_table
from ctlab.reports.papers.section import papers_section
from ctlab.reports.section import Section
from ctlab.reports.speed import counters_table, profile_table, speed_table


def sections_of(records: Sequence[Record]) -> list[Section]:
    timed = [timing.timing_plot(record) for record in records if "t_by_samples" in record.series]
    powered = [power.tvla_plot(record) for record in records if "tvla" in record.series]
    costs = [speed_table(records), counters_table(records), profile_table(records)]
    sections = (
        Section("kems", "KEMs", tables=[kem_table(records)]),
        papers_section(records),
        inversion_section(records),
        attack_section(records),
        hardware_section(records),
        Section("speed", "Speed", tables=costs, is_study=False),
        Section("timing", "Timing tests", timing.HOW_TO_READ, plots=timed),
        Section("power", "Power tests", power.HOW_TO_READ, plots=powered),
        Section("spa", "Reading the key", spa.HOW_TO_READ, plots=spa.spa_plots(records)),
    )
    return [section for section in sections if section]
