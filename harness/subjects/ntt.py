"""The subjects `ntt-N/ct` and `ntt-N/nonct`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ctlab.harness.subjects.adapter_table import TABLE_FILE, Entry, adapter_table
from ctlab.harness.subjects.base import Operation, Subject, Use
from ctlab.harness.targets.device import Case
from ctlab.impls.model import Recipe
from ctlab.impls.ntt.ring import evaluations
from ctlab.impls.ntt.subject import Ntt

if TYPE_CHECKING:
    from ctlab.harness.build import Build


class NttSubject(Subject):
    operations = ("ntt",)

    def __init__(self, transform: Ntt) -> None:
        self._transform = transform
        self.name = transform.name

    def recipe(self, backend: str, use: Use) -> Recipe:
        return self._transform.recipe(backend, use)

    def adapter(self, backend: str, use: Use) -> Recipe:
        size = 4 * self._transform.n
        body = f"ntt_forward(__builtin_memcpy(out, secret, {size}));"
        table = adapter_table('#include "api.h"', [Entry("ntt", size, size, 0, body)])
        return Recipe((), generated={TABLE_FILE: table})

    def public_header(self, recipe: Recipe) -> str:
        return recipe.generated["api.h"]

    def operation(self, build: Build, name: str) -> Operation:
        return Forward(build, name)


class Forward(Operation):
    def known_answers(self, rng: np.random.Generator) -> list[tuple[Case, bytes]]:
        def transformed(case: Case) -> bytes:
            values = evaluations(np.frombuffer(case.secret, "<u4").tolist())
            return np.array(values, "<u4").tobytes()

        return [(case, transformed(case)) for case in self.cases(rng)[2:]]
