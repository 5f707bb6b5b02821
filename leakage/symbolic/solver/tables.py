"""Decides questions about one or two input bytes by trying every value, far faster than Z3."""

import operator
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any

import numpy as np

from ctlab.leakage.symbolic.solver.shim import Term, claripy

_MOST_BYTES = 2
_MOST_KEPT = 256
_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "__add__": operator.add,
    "__sub__": operator.sub,
    "__mul__": operator.mul,
    "__and__": operator.and_,
    "__or__": operator.or_,
    "__xor__": operator.xor,
    "__lshift__": lambda a, b: np.where(b < 64, a << np.minimum(b, 63), 0),
    "LShR": lambda a, b: np.where(b < 64, a >> np.minimum(b, 63), 0),
    "__mod__": lambda a, b: np.where(b == 0, a, a % np.maximum(b, 1)),
    "__eq__": operator.eq,
    "__ne__": operator.ne,
    "ULT": operator.lt,
    "ULE": operator.le,
    "UGT": operator.gt,
    "UGE": operator.ge,
    "And": operator.and_,
    "Or": operator.or_,
}


class _UnsuitableError(Exception):
    pass


_kept: dict[tuple[int, tuple[str, ...]], tuple[Term, Any]] = {}


def solutions(conditions: Sequence[Term], term: Term | None, most: int) -> list[int] | None:
    """Up to `most` values of the term under the conditions, or None if this is no way to tell."""
    terms = [*conditions] if term is None else [*conditions, term]
    names = tuple(sorted({name for each in terms for name in each.variables}))
    if len(names) > _MOST_BYTES:
        return None
    try:
        holds = np.ones((256,) * _MOST_BYTES, bool)
        for condition in conditions:
            holds &= _table(condition, names) != 0
        if term is None:
            return [0] if holds.any() else []
        values = np.broadcast_to(_table(term, names), holds.shape)[holds]
    except _UnsuitableError:
        return None
    return [int(each) for each in np.unique(values)[:most]]


def _table(term: Term, names: tuple[str, ...]) -> Any:
    """The term's values, with an axis for each variable. A condition is 0 or 1."""
    key = term.hash(), names
    if key not in _kept:
        bits = 1 if isinstance(term, claripy.ast.Bool) else len(term)
        if bits > 64:
            raise _UnsuitableError
        table = _compute(term, names).astype(np.uint64) & np.uint64((1 << bits) - 1)
        if len(_kept) == _MOST_KEPT:
            _kept.clear()
        _kept[key] = term, table
    return _kept[key][1]


def _compute(term: Term, names: tuple[str, ...]) -> Any:
    op, args = term.op, term.args
    if op in ("BVV", "BoolV"):
        return np.array([args[0]], np.uint64)
    if op == "BVS" and len(term) == 8:
        (name,) = term.variables
        return np.arange(256).reshape(256, *[1] * names.index(name))
    if op == "ZeroExt":
        return _table(args[1], names)
    if op == "Extract":
        return _table(args[2], names) >> np.uint64(args[1])
    if op == "Concat":
        joined = _table(args[0], names)
        for part in args[1:]:
            joined = joined << np.uint64(len(part)) | _table(part, names)
        return joined
    if op in ("Not", "__invert__"):
        return ~_table(args[0], names)
    if op == "If":
        return np.where(*(_table(each, names) for each in args))
    if op in _FOLDS:
        return reduce(_FOLDS[op], (_table(each, names) for each in args))
    raise _UnsuitableError
