"""The snapshot's memory, and accesses at addresses that depend on the inputs."""

import operator
from collections.abc import Callable
from functools import cache, reduce

from ctlab.leakage.symbolic.snapshot import Snapshot, whole_pages
from ctlab.leakage.symbolic.solver.logic import Logic, UndecidedError
from ctlab.leakage.symbolic.solver.shim import Term, claripy, comparable, number_of
from ctlab.leakage.symbolic.solver.state import State

_MOST_ADDRESSES = 1024
_MOST_BYTES_STORED_UNASKED = 256
_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "__add__": operator.add,
    "__sub__": operator.sub,
    "__mul__": operator.mul,
    "__and__": operator.and_,
    "__or__": operator.or_,
    "__xor__": operator.xor,
    "__lshift__": lambda number, count: number << min(count, 256),
    "LShR": operator.rshift,
}


class FaultError(UndecidedError):
    """Some input makes the operation crash."""


class Memory:
    def __init__(self, snapshot: Snapshot, logic: Logic) -> None:
        self._snapshot = snapshot
        self._logic = logic
        self.image = snapshot.open()
        buffers = [range(b.start, b.start + whole_pages(len(b))) for b in snapshot.buffers]
        self._fresh = [snapshot.stack, *buffers]
        spans = {range(r.start, r.start + r.size): r.writable for r in snapshot.regions}
        self._writable = [*self._fresh, snapshot.tape, *(span for span in spans if spans[span])]
        self._readable = [*self._writable, *(span for span in spans if not spans[span])]
        self.initial = cache(self._initial)

    def load(self, state: State, address: Term, size: int, guard: Term) -> Term:
        """If the guard is false, the result means nothing."""
        targets = self._targets(state, address, size, guard, storing=False)

        def choose(among: list[int]) -> Term:
            if len(among) == 1:
                return state.memory.read(among[0], size)
            half = len(among) // 2
            low, high = choose(among[:half]), choose(among[half:])
            return claripy.If(claripy.ULT(comparable(address), among[half]), low, high)

        return choose(targets) if targets else claripy.BVV(0, 8 * size)

    def store(self, state: State, address: Term, data: Term, guard: Term) -> None:
        size = len(data) // 8
        targets = self._targets(state, address, size, guard, storing=True)
        for target in targets:
            here = guard if len(targets) == 1 else claripy.And(guard, comparable(address) == target)
            kept = (
                claripy.If(here, data, state.memory.read(target, size)) if here.symbolic else data
            )
            state.memory.write(target, self._logic.cut(kept))

    def _targets(
        self, state: State, address: Term, size: int, guard: Term, storing: bool
    ) -> list[int]:
        """In order, at least every address that the access can have."""
        if not self._logic.possible(state.facts, guard):
            return []
        spans = self._writable if storing else self._readable

        def mapped(start: int) -> bool:
            return all(any(end in span for span in spans) for end in (start, start + size - 1))

        few = _superset(address)
        cheap = few and (not storing or len(few) * size <= _MOST_BYTES_STORED_UNASKED)
        if few and cheap and all(map(mapped, few)):
            return sorted(few)
        facts = (*state.facts, guard)
        if not (few and all(map(mapped, few))):
            outside = [
                claripy.UGE(comparable(address - s.start), len(s)) for s in _joined(spans, size)
            ]
            if self._logic.possible(facts, astray := claripy.And(guard, *outside)):
                stray = self._logic.example((*facts, astray), address)
                raise FaultError(f"it {'writes' if storing else 'reads'} at the address {stray:#x}")
        return self._logic.values(facts, address, _MOST_ADDRESSES)

    def _initial(self, address: int) -> Term:
        if any(address in span for span in self._fresh):
            return self._logic.variable(8)
        if address in self._snapshot.tape:
            return claripy.BVV(0, 8)
        return claripy.BVV(self._snapshot.read(self.image, address, 1)[0], 8)


def _joined(spans: list[range], size: int) -> list[range]:
    """Where an access of this size may start."""
    joined: list[range] = []
    for span in sorted(spans, key=lambda each: each.start):
        if joined and span.start <= joined[-1].stop:
            joined[-1] = range(joined[-1].start, max(span.stop, joined[-1].stop))
        else:
            joined.append(span)
    return [range(span.start, span.stop - size + 1) for span in joined if span]


def _superset(term: Term) -> set[int] | None:
    """A few numbers that include all of a term's values, if its form alone shows them."""
    if (number := number_of(term)) is not None:
        return {number}
    bits, found = len(term), None
    if term.op == "ZeroExt":
        found = _superset(term.args[1])
    elif term.op == "Concat":
        found, shift = {0}, bits
        for part in term.args:
            shift -= len(part)
            found = _combine(found, _superset(part), lambda a, b, by=shift: a | b << by)  # type: ignore[misc]
    elif term.op == "Extract" and term.depth < 12:
        found = _combine(_superset(term.args[2]), {term.args[1]}, operator.rshift)
    elif term.op == "__mod__" and (dividends := _superset(term.args[0])):
        found = set(range(max(dividends) + 1)) if max(dividends) < _MOST_ADDRESSES else None
    elif term.op in _ARITHMETIC and term.depth < 12:
        function = _ARITHMETIC[term.op]
        found = reduce(lambda a, b: _combine(a, b, function), map(_superset, term.args))
    if found is None and term.op == "__and__":
        masks = [mask for mask in map(number_of, term.args) if mask is not None]
        found = _submasks(reduce(operator.and_, masks, (1 << bits) - 1))
    return _submasks((1 << bits) - 1) if found is None else {n % (1 << bits) for n in found}


def _combine(
    first: set[int] | None, second: set[int] | None, function: Callable[[int, int], int]
) -> set[int] | None:
    if first is None or second is None or len(first) * len(second) > _MOST_ADDRESSES:
        return None
    return {function(a, b) for a in first for b in second}


def _submasks(mask: int) -> set[int] | None:
    found: set[int] | None = {0}
    for bit in range(mask.bit_length()):
        found = _combine(found, {0, mask & 1 << bit}, operator.or_)
    return found
