"""Streams the rows of a file of timings, in flat memory."""

import io
import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ctlab.harness.progress import report_progress
from ctlab.harness.text_files import detect_encoding
from ctlab.impls.errors import UsageError
from ctlab.leakage.ttest.csv_file.layout import SPACES, LayoutError, class_key, find_layout, split
from ctlab.leakage.ttest.welch import Floats

Chunk = tuple[NDArray[np.uint8], Floats]

_SAMPLE_CHARACTERS, _CHUNK_CHARACTERS, _LONGEST_LINE = 1 << 16, 1 << 22, 1 << 16
_LARGEST_TIME = 1e30  # its fourth power must not overflow
_SECOND_CLASS = ("1", "b", "true", "random", "rand", "rnd")


class TimingFile:
    def __init__(self, path: Path, most_rows: int | None = None) -> None:
        self.path = path
        self._most_rows = most_rows
        if path.exists() and not path.is_file():
            raise UsageError(f"{path} is no regular file; save the timings to one first")
        with self._open() as file:
            sample = self._read_lines(file, _SAMPLE_CHARACTERS, 1)
        if not sample.strip():
            raise UsageError(f"{path} is empty")
        if "\0" in sample:
            raise UsageError(f"{path} is not a text file; save a spreadsheet as CSV first")
        try:
            self._layout = layout = find_layout(sample.split("\n"))
        except LayoutError as problem:
            shown = next(f"line {n} is {text[:60]!r}" for n, text in _numbered(sample, 1) if text)
            raise UsageError(f"{path}: cannot find the timings: {problem} ({shown})") from None
        self.unit = layout.unit
        example = layout.style.doubtful
        self.remark = (
            example and f" A time of {example} was read as {layout.style.read(example):g}."
        )
        self.is_side_by_side = layout.class_column is None
        self._classes: dict[str, int] = {}

    @property
    def labels(self) -> tuple[str, str]:
        """Once the rows have been read."""
        if self.is_side_by_side:
            names = [
                self._layout.name_of(i) or f"column {i + 1}" for i in self._layout.time_columns
            ]
        else:
            names = sorted(self._classes, key=self._classes.__getitem__)
        first, second = (f"class {name}" if name.isdigit() else name[:60] for name in names)
        return first, second

    def chunks(self) -> Iterator[Chunk]:
        """None is empty."""
        left, line = self._most_rows, self._layout.first_row + 1
        megabytes = self.path.stat().st_size >> 20
        with self._open() as file:
            for _ in range(self._layout.first_row):
                file.readline()
            while left != 0 and (text := self._read_lines(file, _CHUNK_CHARACTERS, line)):
                classes, times = self._parse_quickly(text) or self._parse_by_line(text, line)
                line += text.count("\n")
                if len(times):
                    yield classes[:left], times[:left]
                left = left and max(0, left - len(times))
                report_progress("MiB", os.lseek(file.fileno(), 0, os.SEEK_CUR) >> 20, megabytes)

    def _open(self) -> io.TextIOWrapper:
        try:
            with self.path.open("rb") as raw:
                encoding = detect_encoding(raw.read(_SAMPLE_CHARACTERS))
            return self.path.open(encoding=encoding, errors="replace")
        except OSError as error:
            raise UsageError(f"cannot read {self.path}: {error.strerror}") from None

    def _read_lines(self, file: io.TextIOWrapper, characters: int, line: int) -> str:
        text = file.read(characters)
        rest = file.readline(_LONGEST_LINE)
        if len(rest) == _LONGEST_LINE:
            place = line + text.count("\n")
            raise self._error(place, f"it is longer than the limit of {_LONGEST_LINE:,} characters")
        return (text + rest).replace("\ufeff", "").rstrip("\x1a")

    def _parse_quickly(self, text: str) -> Chunk | None:
        """None at anything unusual. The slow way then reads it, or names the line."""
        layout = self._layout
        if layout.style.thousands or "#" in text or "\0" in text:
            return None
        kinds = {i: "float64" if i in layout.time_columns else "str" for i in range(layout.width)}
        try:
            table = pd.read_csv(
                io.BytesIO(text.encode()),
                sep=r"\s+" if layout.separator == SPACES else layout.separator,
                header=None,
                dtype=kinds | {layout.class_column: "category"}
                if not self.is_side_by_side
                else kinds,
                decimal=layout.style.decimal,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
            )
            times = table[list(layout.time_columns)].to_numpy().ravel()
        except (ValueError, KeyError, OverflowError):
            return None
        if table.iloc[:, layout.width :].notna().any(axis=None):
            return None
        if layout.class_column is None:
            given = ~np.isnan(times)
            classes, times = (np.arange(len(times)) % 2).astype(np.uint8)[given], times[given]
        else:
            names = table[layout.class_column].cat
            keys = [class_key(str(name)) for name in names.categories]
            if len({*keys, *self._classes}) > 2 or "" in keys or (names.codes < 0).any():
                return None
            classes = np.array(list(map(self._class_of, keys)), np.uint8)[names.codes]
        return (classes, times) if (np.abs(times) <= _LARGEST_TIME).all() else None

    def _parse_by_line(self, text: str, first_line: int) -> Chunk:
        layout = self._layout
        classes, times = [], []
        for number, line in _numbered(text, first_line):
            cells = split(line, layout.separator)
            if not cells or cells == list(layout.header[-len(cells) :]):  # files joined end to end
                continue
            if len(cells) > layout.width:
                raise self._error(number, f"it has {len(cells)} columns, not {layout.width}")
            cells += [""] * (layout.width - len(cells))
            for side, column in enumerate(layout.time_columns):
                if layout.class_column is not None:
                    classes.append(self._class_at(number, cells[layout.class_column]))
                elif cells[column]:
                    classes.append(side)
                else:
                    continue
                times.append(self._time_at(number, cells[column]))
        return np.array(classes, np.uint8), np.array(times, np.float64)

    def _time_at(self, line: int, cell: str) -> float:
        try:
            if abs(value := self._layout.style.read(cell)) <= _LARGEST_TIME:
                return value
        except ValueError:
            pass
        raise self._error(line, f"{cell[:40]!r} is not a time" if cell else "the time is missing")

    def _class_at(self, line: int, cell: str) -> int:
        key = class_key(cell)
        if not key:
            raise self._error(line, "the class is missing")
        if key not in self._classes and len(self._classes) == 2:
            known = " and ".join(repr(name[:40]) for name in self._classes)
            raise self._error(line, f"{cell[:40]!r} is a third class, after {known}")
        return self._class_of(key)

    def _class_of(self, key: str) -> int:
        if key not in self._classes:
            usual = int(key in _SECOND_CLASS)
            self._classes[key] = 1 - usual if usual in self._classes.values() else usual
        return self._classes[key]

    def _error(self, line: int, problem: str) -> UsageError:
        return UsageError(f"{self.path}, line {line}: {problem}")


def _numbered(text: str, first: int) -> Iterator[tuple[int, str]]:
    return enumerate(text.split("\n"), first)
