"""What the solver takes from angr, in versions 9 and 10 alike."""

from collections.abc import Iterable
from typing import Any, TypeAlias

import angr
from angr.engines.vex.claripy import ccall, irop

try:
    from angr import claripy
except ImportError:
    import claripy

__all__ = ["Term", "angr", "ccall", "claripy", "irop", "number_of", "renamed"]

Term: TypeAlias = Any
"""One of angr's expressions: a bit vector or a condition."""


def renamed(term: Term, pairs: Iterable[tuple[Term, Term]]) -> Term:
    """The term with the first variable of each pair replaced by the second."""
    if hasattr(claripy, "replace_dict"):
        return claripy.replace_dict(term, {old.hash(): new for old, new in pairs})
    for old, new in pairs:
        term = claripy.replace(term, old, new)
    return term


def number_of(term: Term) -> int | None:
    """The value of a bit vector that has no variables."""
    if term.symbolic:
        return None
    return int((term if term.op == "BVV" else claripy.simplify(term)).args[0])
