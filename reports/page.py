"""`report.html`, with every table and figure beside it as files."""

import base64
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from ctlab.harness.files import make_folder, write_atomically
from ctlab.harness.records import Record
from ctlab.harness.wording import counted
from ctlab.reports.attacks import attack_table
from ctlab.reports.conclusions import conclusions, tally
from ctlab.reports.figures import power, spa, timing
from ctlab.reports.figures.canvas import Plot
from ctlab.reports.findings import Site, findings_table, sites_of
from ctlab.reports.grid import MARKS, Grid, wording
from ctlab.reports.hints import hint
from ctlab.reports.speed import speed_table

MAX_PLOTS_OF_A_KIND = 24


@dataclass(frozen=True)
class Gallery:
    """A section of figures."""

    title: str
    how_to_read: str
    figures: list[tuple[Plot, str]]
    """Each with its SVG in base 64. As an image, no text in it can reach the page."""
    left_out: int


def write_report(records: Sequence[Record], folder: Path) -> Path:
    grid, sites, speed = Grid.of(records), sites_of(records), speed_table(records)
    tables = {
        table.name: table
        for table in (grid.table(), findings_table(sites), speed, attack_table(records))
    }
    for table in tables.values():
        for name, text in table.files().items():
            write_atomically(make_folder(folder / "tables") / name, text)

    timed, powered = ([r for r in records if key in r.series] for key in ("t_by_samples", "tvla"))
    galleries = [
        _gallery("Timing tests", timing.HOW_TO_READ, list(map(timing.timing_plot, timed)), folder),
        _gallery("Power tests", power.HOW_TO_READ, list(map(power.tvla_plot, powered)), folder),
        _gallery("Reading the key", spa.HOW_TO_READ, spa.spa_plots(records), folder),
    ]

    sites_by_subject: dict[str, list[Site]] = {}
    for site in sites:
        sites_by_subject.setdefault(site.subject, []).append(site)
    anchors = {id(record): f"r{number}" for number, record in enumerate(records)}
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.globals |= {
        "marks": MARKS,
        "wording": wording,
        "counted": counted,
        "hint": hint,
        "anchor": lambda record: anchors[id(record)],
    }
    page = templates.get_template("report.html").render(
        title=", ".join(dict.fromkeys(r.campaign for r in records if r.campaign)),
        machines=list(dict.fromkeys(r.machine["cpu"] for r in records if "cpu" in r.machine)),
        date=max((record.finished for record in records), default="")[:10],
        tally=tally(records),
        conclusions=conclusions(records),
        grid=grid,
        tables=tables,
        sites_by_subject=sites_by_subject,
        galleries=[gallery for gallery in galleries if gallery.figures],
        records=records,
    )
    write_atomically(folder / "report.html", page)
    return folder / "report.html"


def _gallery(title: str, how_to_read: str, plots: list[Plot], folder: Path) -> Gallery:
    """Past the limit, the plots of records that need attention come first."""
    urgent = sorted(plots, key=lambda plot: not (plot.record and plot.record.status))
    shown = {id(plot) for plot in urgent[:MAX_PLOTS_OF_A_KIND]}
    figures = []
    for plot in (plot for plot in plots if id(plot) in shown):
        files = plot.render()
        stem = re.sub(r"[^\w-]", "_", plot.name)
        for suffix, content in files.items():
            write_atomically(make_folder(folder / "figures") / f"{stem}.{suffix}", content)
        figures.append((plot, base64.b64encode(files["svg"]).decode()))
    return Gallery(title, how_to_read, figures, len(plots) - len(figures))
