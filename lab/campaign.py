"""Campaigns: TOML files that list what to run. docs/campaigns.md gives the format."""

import contextlib
import math
from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import product
from pathlib import Path
from typing import Any

from ctlab.harness.settings import EFFORT, Settings, check_option
from ctlab.harness.subjects.resolve import resolve_subjects
from ctlab.harness.toml_files import Table, read_toml
from ctlab.harness.toolchain import BACKENDS
from ctlab.impls.errors import UsageError, unknown
from ctlab.lab.analyses import ANALYSES
from ctlab.lab.plan import DECLARED, MAX_JOBS, Matrix, parse_use, plan

SCHEMA = 1
BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).with_name("campaigns").glob("*.toml"))
}

_AXES = ("subjects", "analyses", "use", "backends", "cc", "opt", "ops", "includes")
_EXPECTATIONS = ("clean", "pass", "leak", "fail", "inconclusive", DECLARED)


@dataclass(frozen=True)
class Campaign:
    name: str
    summary: str
    matrices: list[Matrix]


def load_campaign(
    argument: str, overrides: dict[str, Any] | None = None, full: bool = False
) -> Campaign:
    """A built-in campaign by name, or a file. `overrides` replace the file's settings, and `full`
    adds each entry's `more_subjects`."""
    path = BUILT_IN.get(argument, Path(argument))
    if not path.suffix and not path.is_file():
        raise unknown("campaign", argument, BUILT_IN)
    top = read_toml(path, SCHEMA)
    top.allow_only(("schema", "name", "summary", "entry"))
    matrices, problems = [], []
    for entry in top.tables("entry"):
        try:
            matrices += _read_entry(entry, overrides or {}, full)
        except UsageError as problem:
            problems.append(str(problem))
    if problems:
        raise UsageError("\n".join(problems))
    if not matrices:
        raise UsageError(f"{path} has no [[entry]], so there is nothing to run")
    return Campaign(top.get("name", str) or path.stem, top.get("summary", str) or "", matrices)


def _read_entry(entry: Table, overrides: dict[str, Any], full: bool) -> list[Matrix]:
    entry.allow_only(
        (*_AXES, "more_subjects", "expect", *(option.name for option in fields(Settings)))
    )
    axes = {key: entry.get_list(key, str) for key in _AXES}
    axes["subjects"] += entry.get_list("more_subjects", str) * full
    for key in ("subjects", "analyses"):
        if not axes[key]:
            raise entry.error(key, f"this entry needs `{key}`")
    expect = entry.get("expect", str)
    for key, what, names, known in (
        ("analyses", "analysis", axes["analyses"], ANALYSES),
        ("backends", "back end", axes["backends"], BACKENDS),
        ("expect", "expectation", [] if expect is None else [expect], _EXPECTATIONS),
    ):
        for name in names:
            if name not in known:
                raise entry.error(key, unknown(what, name, known))
    with _blaming(entry, "subjects"):
        subjects = resolve_subjects(axes["subjects"], axes["includes"], entry.path.parent)
    with _blaming(entry, "use"):
        uses = [parse_use(text.replace(",", " ").split()) for text in axes["use"]]
    matrices = [
        Matrix(
            analysis,
            subjects,
            uses,
            axes["backends"],
            axes["cc"],
            axes["opt"],
            axes["ops"],
            settings,
            expect,
        )
        for analysis in axes["analyses"]
        for settings in _read_settings(entry, analysis, axes["analyses"], overrides)
    ]
    with _blaming(entry, None):
        plan(matrices)
    return matrices


def _read_settings(
    entry: Table, analysis: str, all_analyses: list[str], overrides: dict[str, Any]
) -> list[Settings]:
    """Each combination, where options are lists."""
    choices: dict[str, list[Any]] = {}
    for option in fields(Settings):
        kind, takers = option.metadata["type"], option.metadata["analyses"] or all_analyses
        values: list[Any] = entry.get_list(option.name, str if kind is Path else kind)
        if values and not set(takers) & set(all_analyses):
            raise entry.error(option.name, f"`{option.name}` applies only to {', '.join(takers)}")
        if len(values) > 1 and option.name in EFFORT:
            raise entry.error(option.name, f"`{option.name}` takes one value, not a list")
        values = [entry.path.parent / value if kind is Path else value for value in values]
        with _blaming(entry, option.name):
            for value in values:
                check_option(option, value)
        if values and analysis in takers:
            choices[option.name] = values
    if math.prod(map(len, choices.values())) > MAX_JOBS:
        raise entry.error(None, f"this entry asks for more than {MAX_JOBS:,} jobs")
    combinations = (dict(zip(choices, each, strict=True)) for each in product(*choices.values()))
    return [Settings(**values | overrides) for values in combinations]


@contextlib.contextmanager
def _blaming(entry: Table, key: str | None) -> Iterator[None]:
    try:
        yield
    except UsageError as problem:
        raise entry.error(key, problem) from None
