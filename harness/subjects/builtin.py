"""The subjects that ship with ctlab."""

from ctlab.harness.subjects.base import Use
from ctlab.harness.subjects.kem import KemSubject
from ctlab.impls.model import Builtin, KemAnswers, Recipe


class BuiltinKem(KemSubject):
    def __init__(self, builtin: Builtin) -> None:
        self._builtin = builtin
        self.name = builtin.name
        self.backends = builtin.backends

    def recipe(self, backend: str, use: Use) -> Recipe:
        return self._builtin.recipe(backend, use)

    def public_header(self, recipe: Recipe) -> str:
        return recipe.generated["api.h"]

    def answers(self, use: Use) -> KemAnswers | None:
        return self._builtin.answers(use)

    def reached_slots(self, op: str, backend: str, use: Use) -> frozenset[str]:
        self._builtin.selection(backend, use)
        return self._builtin.reached_slots(op, backend, use)
