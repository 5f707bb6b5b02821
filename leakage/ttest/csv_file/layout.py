"""Works out from a file's first lines where its classes and times are."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from unicodedata import normalize

from ctlab.leakage.ttest.csv_file.numbers import NumberStyle, looks_numeric

SPACES = " "
_SEPARATORS = ("\t", ";", "|", ",", SPACES, ":")
_LONGEST_PREAMBLE = 50
_CLASS_NAME = re.compile(r"(input[ _]?)?(class|label|group|set|type|category)(es|s|[ _]?id)?")
_TIME_NAME = re.compile(r"time(?!stamp)|cycle|tick|duration|elapsed|latency|tsc|\b[nuµm]?s\b")
_UNIT = re.compile(r"cycles|ticks|(?<![a-z])(?:[nuµm]s|seconds)(?![a-z])")


class LayoutError(Exception):
    """The lines fit no layout. The message says how near they came."""


@dataclass(frozen=True)
class Layout:
    separator: str
    first_row: int
    """The index of the first line with data."""
    header: tuple[str, ...]
    width: int
    class_column: int | None
    """None if the classes are side by side."""
    time_columns: tuple[int, ...]
    style: NumberStyle

    def name_of(self, column: int) -> str:
        return self.header[column] if column < len(self.header) else ""

    @property
    def unit(self) -> str:
        found = _UNIT.search(self.name_of(self.time_columns[0]).lower())
        return found[0] if found else "units"


def split(line: str, separator: str) -> list[str]:
    """Trimmed cells, without the empty ones at the end. A comment has none."""
    if line.lstrip().startswith(("#", "//")):
        return []
    if separator == SPACES:
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = [line]
    cells = [cell.strip() for cell in cells]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def class_key(cell: str) -> str:
    """`Fixed` and `fixed` are one class, and so are `1` and `1.0`."""
    return re.sub(r"^(\d+)[.,]0*(e[-+]0+)?$", r"\1", normalize("NFKC", cell).strip().lower())


def find_layout(lines: Sequence[str]) -> Layout:
    problems = []
    for separator in _SEPARATORS:
        try:
            return _layout_with(separator, [split(line, separator) for line in lines])
        except LayoutError as problem:
            problems.append(str(problem))
    default = "it needs a column of classes and one of times, or a column of times for each class"
    raise LayoutError(next(filter(None, problems), default))


def _layout_with(separator: str, rows: list[list[str]]) -> Layout:
    filled = [row for row in rows if row]
    body = [row for row in filled if len(row) > 1 and any(map(looks_numeric, row))]
    single = [row for row in filled if len(row) == 1]
    # Lone numbers are the end of the longer of two columns. Other lone cells mean no separator.
    if not body or sum(not looks_numeric(row[0]) for row in single) > len(body) + 3:
        raise LayoutError
    width = Counter(map(len, body)).most_common(1)[0][0]
    columns = [[row[i] for row in body if len(row) == width and row[i]] for i in range(width)]
    numeric = [i for i, cells in enumerate(columns) if _mostly(list(map(looks_numeric, cells)))]
    if not numeric:
        raise LayoutError

    named = [i for i in range(width) if i not in numeric and len(set(columns[i])) < len(body) / 4]

    def holds_data(row: list[str]) -> bool:
        """A title such as `samples,3000` does not: no other row has its name."""
        numbers = [looks_numeric(row[i]) for i in numeric if i < len(row) and row[i]]
        is_odd = any(columns[i].count(row[i]) == 1 for i in named if len(row) == width)
        return len(row) == width and bool(numbers) and all(numbers) and not is_odd

    first = next((n for n, row in enumerate(rows) if holds_data(row)), None)
    if first is None or first > _LONGEST_PREAMBLE + rows.count([]):
        raise LayoutError
    above = next((n for n in reversed(range(first)) if rows[n]), None)
    titles = (n for n in reversed(range(first)) if len(rows[n]) == width)
    if (
        titled := next((n for n in titles if not any(map(looks_numeric, rows[n]))), None)
    ) is not None:
        first, above = titled + 1, titled  # any row after a header is data, and must be readable
    header = rows[above] if above is not None and len(rows[above]) in (width - 1, width) else []
    header = [""] * (width - len(header)) + header if len(header) > 1 else []  # R names no index

    class_column, times = _roles([name.lower() for name in header], columns, numeric)
    if class_column is None:
        if not header and rows[first][-2:] == ["0", "1"]:  # the names that pandas gives
            header, first = rows[first], first + 1
    else:
        known = {key for key, _ in Counter(map(class_key, columns[class_column])).most_common(2)}
        while above is not None and _has_class(rows[above], class_column, known):
            first, header = above, []  # no header, but a damaged row, which must be reported
            above = next((n for n in reversed(range(first)) if rows[n]), None)
    style = NumberStyle.of([cell for i in times for cell in columns[i]], separator)
    return Layout(separator, first, tuple(header), width, class_column, tuple(times), style)


def _roles(
    names: list[str], columns: list[list[str]], numeric: list[int]
) -> tuple[int | None, list[int]]:
    """The column of classes, if there is one, and those of times."""
    named = [i for i, name in enumerate(names) if _CLASS_NAME.fullmatch(name)]
    timed = [i for i in numeric if names and _TIME_NAME.search(names[i])]
    likely = [i for i, cells in enumerate(columns) if _holds_classes(cells, i in numeric)]
    candidates = named or [i for i in likely if i not in timed]
    if len(candidates) > 1:  # a column that never changes is no class, if another does
        candidates = [i for i in candidates if len(set(columns[i])) > 1] or candidates
    if len(candidates) > 1:
        raise LayoutError("several columns could hold the class; name one of them `class`")
    times = [i for i in numeric if i not in candidates]
    wanted = 1 if candidates else 2
    for narrowed in (
        [i for i in times if i in timed],
        [i for i in times if not _counts_up(columns[i]) and i not in likely],
    ):
        if len(times) > wanted and len(narrowed) >= wanted:
            times = [i for i in times if i in narrowed]
    if len(times) > wanted:
        raise LayoutError(
            f"{len(times)} columns could hold the times; name the columns `class` and `time`"
        )
    if len(times) < wanted or (not candidates and any(_counts_up(columns[i]) for i in times)):
        raise LayoutError
    return (candidates[0] if candidates else None), times


def _holds_classes(cells: list[str], is_numeric: bool) -> bool:
    keys = Counter(map(class_key, cells))
    if is_numeric:
        return _mostly([len(key) == 1 for key in keys.elements()])
    return bool(cells) and sum(count for _, count in keys.most_common(5)) > 0.6 * len(cells)


def _has_class(row: list[str], column: int, known: set[str]) -> bool:
    return column < len(row) and class_key(row[column]) in known


def _counts_up(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isascii() and cell.isdigit() and len(cell) < 20]
    return len(numbers) > 3 and _mostly([b == a + 1 for a, b in pairwise(numbers)])


def _mostly(facts: list[bool]) -> bool:
    return sum(facts) > 0.6 * len(facts)
