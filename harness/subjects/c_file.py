"""One C file that defines `subject(out, secret, pub)` over three 64-byte buffers."""

from collections.abc import Sequence
from pathlib import Path

from ctlab.harness.subjects.adapter_table import TABLE_FILE, Entry, adapter_table
from ctlab.harness.subjects.base import DECLASSIFY, USER_FLAGS, Subject, Use
from ctlab.impls.model import Recipe


class CFile(Subject):
    operations = ("subject",)

    def __init__(self, name: str, path: Path, includes: Sequence[Path] = ()) -> None:
        self.name = name
        self._includes = tuple(includes)
        self._path = path.resolve()

    @property
    def arguments(self) -> list[str]:
        return [self.name, *(f"-I{each}" for each in self._includes)]

    def recipe(self, backend: str, use: Use) -> Recipe:
        sources = (self._path, DECLASSIFY)
        folders = tuple(each.resolve() for each in self._includes)
        return Recipe(sources, folders, flags=USER_FLAGS, libraries=("-lm",))

    def adapter(self, backend: str, use: Use) -> Recipe:
        entry = Entry("subject", 64, 64, 64, "subject(out, secret, pub);")
        return Recipe(
            (), generated={TABLE_FILE: adapter_table("ctlab_operation subject;", [entry])}
        )

    def public_header(self, recipe: Recipe) -> str:
        return (
            "#include <stdint.h>\n\n"
            "void subject(uint8_t *out, const uint8_t *secret, const uint8_t *pub);\n"
        )
