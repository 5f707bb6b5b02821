"""A hardware design as a subject, and its build."""

import importlib.metadata
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ctlab.harness.build import Build
from ctlab.harness.files import digest_of, file_digest
from ctlab.harness.process import NotCheckedError
from ctlab.harness.subjects.base import Subject, Use
from ctlab.impls.errors import unknown
from ctlab.impls.model import Recipe
from ctlab.impls.recipes import IMPLS
from ctlab.impls.rtl.designs import Design

if TYPE_CHECKING:
    from ctlab.impls.rtl.stream import Streamed


class Hardware(Subject):
    """It has no C, so its recipes are empty."""

    analyses = ("kat", "bench", "tvla")

    def __init__(self, design: Design) -> None:
        self.design = design
        self.name = design.name
        self.operations = (design.op,)
        self.backends = design.backends
        self.methods = design.methods

    def recipe(self, backend: str, use: Use) -> Recipe:
        return Recipe(())

    def adapter(self, backend: str, use: Use) -> Recipe:
        return Recipe(())

    def public_header(self, recipe: Recipe) -> str:
        return ""

    def reached_slots(self, op: str, backend: str, use: Use) -> frozenset[str]:
        if not self.methods:
            return super().reached_slots(op, backend, use)
        for slot, name in use.items():
            if not (offered := [method.name for method in self.methods if method.slot == slot]):
                raise unknown("slot", slot, {method.slot for method in self.methods})
            if name not in offered:
                raise unknown(f"{slot} method", name, offered)
        return frozenset(use)


@dataclass(frozen=True)
class HardwareBuild(Build):
    subject: Hardware

    @property
    def design(self) -> Design:
        return self.subject.design

    @property
    def label(self) -> str:
        return " ".join([self.subject.name, *(f"{slot}={name}" for slot, name in self.use.items())])

    @property
    def tools(self) -> dict[str, str]:
        try:
            return {"amaranth": f"Amaranth {importlib.metadata.version('amaranth')}"}
        except ImportError:
            raise NotCheckedError(
                "hardware subjects need Amaranth: install ctlab with its `hardware` extra"
            ) from None

    @cached_property
    def source_digest(self) -> str:
        sources = [*IMPLS.glob("rtl/*.py"), IMPLS / "ntt" / "ring.py"]
        return digest_of(sorted(map(file_digest, sources)))

    def ingredients(self) -> list[object]:
        return [self.tools, self.source_digest]

    def generate(self) -> "Streamed":
        _ = self.tools
        return self.design.generate(self.use)

    def manifest(self) -> dict[str, object]:
        naming = {"schema": 1, "subject": self.subject.name, "backend": self.toolchain.backend}
        return naming | {"use": dict(self.use), "source_digest": self.source_digest} | self.tools
