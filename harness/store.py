"""`results.json`: the versioned file in which a folder keeps its records."""

import contextlib
import fcntl
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from ctlab.harness.files import make_folder, write_atomically
from ctlab.harness.records import Record
from ctlab.harness.text_files import read_text
from ctlab.impls.errors import UsageError

SCHEMA = 1
RESULTS_FILE = "results.json"
_MAX_BYTES = 1 << 30
_RECORDS = TypeAdapter(list[Record])


def results_document(records: Iterable[Record]) -> str:
    """One record to a line, which keeps the file quick to write and easy to compare."""
    lines = ",\n".join(json.dumps(record.to_json(), allow_nan=False) for record in records)
    return f'{{"schema": {SCHEMA}, "results": [\n{lines}\n]}}\n'


def load_results(location: Path) -> list[Record]:
    """The records of a results file, or of the folder that holds one."""
    path = location / RESULTS_FILE if location.is_dir() else location
    if not path.exists():
        raise UsageError(f"no results in {location}: store some with `--out {location}`")
    try:
        document = json.loads(read_text(path, _MAX_BYTES), parse_constant=_refuse)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not valid JSON: {error}") from None
    if not isinstance(document, dict) or not {"schema", "results"} <= document.keys():
        raise UsageError(f"{path} is not a ctlab results file: it needs `schema` and `results`")
    if document["schema"] != SCHEMA:
        raise UsageError(
            f"{path} has schema {document['schema']!r}, and this ctlab reads schema {SCHEMA}"
        )
    try:
        return _RECORDS.validate_python(document["results"])
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(str(step) for step in ("results", *problem["loc"]))
        raise UsageError(f"{path}: {where}: {problem['msg']}") from None


def _refuse(constant: str) -> None:
    raise ValueError(f"it holds {constant}")


class ResultStore:
    """A folder that several commands may add to. A newer record replaces one with the same id."""

    def __init__(self, folder: Path) -> None:
        self.folder = make_folder(folder)
        if not os.access(folder, os.W_OK):
            raise UsageError(f"cannot write to {folder}")
        self.load()  # a file that we cannot read must be reported before any work, and kept

    def load(self) -> list[Record]:
        return load_results(self.folder) if (self.folder / RESULTS_FILE).exists() else []

    def add(self, records: list[Record], campaign: str | None = None) -> None:
        """With `campaign`, these take the place of all that it stored before."""
        ids = {record.id for record in records}
        with self._locked():
            kept = [
                r
                for r in self.load()
                if r.id not in ids and not (campaign and r.campaign == campaign)
            ]
            write_atomically(self.folder / RESULTS_FILE, results_document(kept + records))

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        handle = os.open(self.folder, os.O_RDONLY)
        try:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield
        finally:
            os.close(handle)
