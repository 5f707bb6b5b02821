"""Raw timings of our own runs, kept as a file that `--csv` reads."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path

from ctlab.harness.files import atomically, make_folder
from ctlab.harness.targets.timings import Draw
from ctlab.impls.errors import UsageError

FILE_NAME = "timings.csv"
TITLE = "# ctlab timings, schema 1"


@contextlib.contextmanager
def keeping(place: Path | None, labels: tuple[str, str]) -> Iterator[Callable[[Draw], None]]:
    """`place` is a .csv file or a folder for one. An interrupted run keeps what it has."""
    if place is None:
        yield lambda _: None
        return
    path = place if place.suffix.lower() == ".csv" and not place.is_dir() else place / FILE_NAME
    make_folder(path.parent)
    if path.exists() and not _is_ours(path):
        raise UsageError(f"--keep would overwrite {path}, which ctlab did not write")
    failure: BaseException | None = None
    with atomically(path) as scratch, scratch.open("w", encoding="utf-8") as file:
        names = " ".join(f"class 0 is {labels[0]}; class 1 is {labels[1]}".split())
        file.write(f"{TITLE}: {names}\nclass,cycles\n")

        def keep(draw: Draw) -> None:
            rows = zip(draw.classes.tolist(), draw.timings["ticks"].tolist(), strict=True)
            file.write("".join(f"{group},{ticks}\n" for group, ticks in rows))

        start = file.tell()
        try:
            yield keep
        except BaseException as error:
            if file.tell() == start:
                raise
            failure = error
    if failure:
        raise failure


def _is_ours(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(TITLE)) == TITLE.encode()
