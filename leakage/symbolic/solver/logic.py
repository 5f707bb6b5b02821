"""Asks Z3 about two runs that share their public inputs.

A term describes the first run. Its twin, with every secret variable renamed, describes the second.
"""

import contextlib
from collections.abc import Iterable, Sequence
from typing import Any

from ctlab.leakage.symbolic.solver import tables
from ctlab.leakage.symbolic.solver.shim import Term, claripy, comparable, renamed

Facts = tuple[Term, ...]
"""Conditions that hold in both runs."""

_DEEPEST = 24
_GLANCE_MILLISECONDS, _QUERY_MILLISECONDS = 500, 8000


class UndecidedError(Exception):
    """A path cannot be followed further without losing some of its behaviours."""


class Logic:
    def __init__(self) -> None:
        self._count = 0
        self._secrets: dict[str, tuple[Term, Term]] = {}
        self._definitions: dict[str, Term] = {}
        self._stand_ins: dict[tuple[object, ...], tuple[Term, Sequence[Term]]] = {}
        self._twins: dict[int, tuple[Term, Term]] = {}
        self._verdicts: dict[frozenset[int], tuple[bool, Sequence[Term]]] = {}

    def variable(self, bits: int, secret: bool = False) -> Term:
        self._count += 1
        name = f"v{self._count}"
        variable = claripy.BVS(name, bits, explicit_name=True)
        if secret:
            self._secrets[name] = variable, claripy.BVS(f"{name}_twin", bits, explicit_name=True)
        return variable

    def opaque(self, function: str, arguments: Sequence[Term], bits: int) -> Term:
        """The result of a pure function of which nothing else is known."""
        key = (function, bits, *(each.hash() for each in arguments))
        if key not in self._stand_ins:
            secret = any(map(self.is_secret, arguments))
            self._stand_ins[key] = self.variable(bits, secret), arguments
        return self._stand_ins[key][0]

    def cut(self, term: Term) -> Term:
        """A name for a deep term. Its definition is unfolded only if a question needs it."""
        if term.depth <= _DEEPEST:
            return term
        variable = self.opaque("cut", [term], len(term))
        (name,) = variable.variables
        self._definitions[name] = variable == comparable(term)
        return variable

    def is_secret(self, term: Term) -> bool:
        return not self._secrets.keys().isdisjoint(term.variables)

    def twin(self, term: Term) -> Term:
        if term.hash() not in self._twins:
            pairs = (self._secrets[name] for name in term.variables if name in self._secrets)
            self._twins[term.hash()] = term, renamed(term, pairs)
        return self._twins[term.hash()][1]

    def possible(self, facts: Facts, condition: Term) -> bool:
        """Whether the condition can hold in one run."""
        if condition.op == "BoolV":
            return bool(condition.args[0])
        return all(
            self._satisfiable([*each, condition]) for each in self._contexts(facts, condition)
        )

    def can_differ(self, facts: Facts, term: Term) -> bool:
        return self.is_secret(term) and all(
            self._satisfiable(self._differing(each, term)) for each in self._contexts(facts, term)
        )

    def example(self, facts: Facts, term: Term) -> int:
        return _solutions(self._contexts(facts, term)[-1], term, 1)[0]

    def example_of_difference(self, facts: Facts, term: Term, inputs: Term) -> tuple[int, int]:
        """The inputs of two runs in which `term` differs."""
        context = [*facts, *self._unfold([*facts, term])]
        both = claripy.Concat(inputs, self.twin(inputs))
        (number,) = _solutions(self._differing(context, term), both, 1)
        return divmod(number, 1 << len(inputs))

    def values(self, facts: Facts, term: Term, most: int) -> list[int]:
        """Every value that the term can take."""
        found = _solutions(self._contexts(facts, term)[-1], term, most + 1)
        if len(found) > most:
            raise UndecidedError(f"an address or a length with over {most} possible values")
        return sorted(found)

    def _differing(self, context: Sequence[Term], term: Term) -> list[Term]:
        twins = [self.twin(each) for each in context if self.is_secret(each)]
        return [*context, *twins, comparable(term) != comparable(self.twin(term))]

    def _contexts(self, facts: Facts, term: Term) -> list[list[Term]]:
        """What bears on a term: first without the definitions, which often do not matter."""
        definitions = self._unfold([*facts, term])
        exact = _connected([*facts, *definitions], term)
        rough = _connected(facts, term)
        return [rough, exact] if len(rough) < len(exact) else [exact]

    def _unfold(self, terms: Iterable[Term]) -> list[Term]:
        needed: dict[str, Term] = {}
        pending = list(terms)
        while pending:
            for name in sorted(pending.pop().variables):
                if name in self._definitions and name not in needed:
                    needed[name] = self._definitions[name]
                    pending.append(needed[name])
        return list(needed.values())

    def _satisfiable(self, conditions: Sequence[Term]) -> bool:
        key = frozenset(each.hash() for each in conditions)
        if key not in self._verdicts:
            self._verdicts[key] = bool(_solutions(conditions, None, 1)), conditions
        return self._verdicts[key][0]


def _connected(conditions: Sequence[Term], term: Term) -> list[Term]:
    """The conditions that share variables with the term, directly or through others."""
    names = set(term.variables)
    apart = {index: set(each.variables) for index, each in enumerate(conditions)}
    while joined := [index for index, each in apart.items() if not names.isdisjoint(each)]:
        names.update(*map(apart.pop, joined))
    return [each for index, each in enumerate(conditions) if index not in apart]


def _solutions(conditions: Sequence[Term], term: Term | None, most: int) -> list[int]:
    """Z3 answers most questions at once under assumptions. It preprocesses only what a new solver
    is asked without them, which is slow to start but far stronger."""
    if (found := tables.solutions(conditions, term, most)) is not None:
        return found
    with contextlib.suppress(UndecidedError):
        return _ask(claripy.SolverCacheless(timeout=_GLANCE_MILLISECONDS), conditions, term, most)
    solver = claripy.SolverCacheless(timeout=_QUERY_MILLISECONDS)
    solver.add(list(conditions))
    return _ask(solver, (), term, most)


def _ask(solver: Any, assumptions: Sequence[Term], term: Term | None, most: int) -> list[int]:
    try:
        if term is None:
            return [0] if solver.satisfiable(extra_constraints=tuple(assumptions)) else []
        return list(solver.eval(term, most, extra_constraints=tuple(assumptions)))
    except claripy.errors.UnsatError:
        return []
    except claripy.errors.ClaripyError as error:
        raise UndecidedError("a question that Z3 could not decide within its limits") from error
