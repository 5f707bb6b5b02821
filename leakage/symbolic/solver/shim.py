"""What the solver takes from angr, in versions 9 and 10 alike."""

import sys
from collections.abc import Iterable
from importlib import import_module, util
from types import ModuleType, SimpleNamespace
from typing import Any, TypeAlias

Term: TypeAlias = Any
"""One of angr's expressions: a bit vector or a condition."""

_SEMANTICS = "angr.engines.vex.claripy"
_ACTIONS = "angr.state_plugins.sim_action_object"
_PACKAGES = ("angr", "angr.engines", "angr.engines.vex", _SEMANTICS)


def _load() -> list[Any]:
    """Importing angr's packages loads all of its analyses, which takes longer than most proofs.
    So their `__init__` is passed over, and afterwards they are forgotten."""
    bare = () if "angr" in sys.modules else _PACKAGES
    for name in bare:
        if (spec := util.find_spec(name)) is None:
            raise ModuleNotFoundError(f"{name} is not installed")
        sys.modules[name] = util.module_from_spec(spec)
    if util.find_spec("angr._z3"):  # version 10
        import_module("angr._z3").load()
        terms = import_module("angr.rustylib").claripy
        vars(sys.modules["angr"])["claripy"] = sys.modules["angr.claripy"] = terms
    else:
        terms = import_module("claripy")
    if bare:  # The semantics unwrap angr's records of actions. We make none.
        sys.modules[_ACTIONS] = actions = ModuleType(_ACTIONS)
        vars(actions).update(SimActionObject=type("Unused", (), {}), _raw_ast=lambda term: term)
    names = ("angr.errors", f"{_SEMANTICS}.ccall", f"{_SEMANTICS}.irop")
    modules = [terms, *map(import_module, names)]
    for name in (*bare, _ACTIONS) if bare else ():
        del sys.modules[name]
    return modules


claripy, errors, ccall, irop = _load()


def helper_state(bits: int) -> Any:
    """As much of a state as angr's flag helpers look at."""
    return SimpleNamespace(
        options=(), arch=SimpleNamespace(name="AMD64" if bits == 64 else "ARMEL")
    )


def renamed(term: Term, pairs: Iterable[tuple[Term, Term]]) -> Term:
    """The term with the first variable of each pair replaced by the second."""
    if hasattr(claripy, "replace_dict"):
        return claripy.replace_dict(term, {old.hash(): new for old, new in pairs})
    for old, new in pairs:
        term = claripy.replace(term, old, new)
    return term


def comparable(term: Term) -> Term:
    """An equal term that is safe to compare. Version 10 narrows a comparison with a masked term
    even if the other side does not fit: `x & 31 < 32` becomes false. It leaves sums alone."""
    if hasattr(claripy, "replace_dict") or not term.symbolic:
        return term
    return (term | 1) + (term & 1) - 1


def number_of(term: Term) -> int | None:
    """The value of a bit vector that has no variables."""
    if term.symbolic:
        return None
    return int((term if term.op == "BVV" else claripy.simplify(term)).args[0])
