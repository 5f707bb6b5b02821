"""One path's registers, memory and facts."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ctlab.leakage.symbolic.solver.logic import Facts
from ctlab.leakage.symbolic.solver.shim import Term, claripy


@dataclass
class Cells:
    """Little-endian bytes. Each remembers the term that it is part of, which reads back whole."""

    initial: Callable[[int], Term]
    written: dict[int, tuple[Term, int]] = field(default_factory=dict)

    def read(self, start: int, size: int) -> Term:
        runs: list[tuple[Term, int, int]] = []
        for address in range(start, start + size):
            term, index = self.written.get(address) or (self.initial(address), 0)
            if runs and runs[-1][0] is term and runs[-1][2] == index:
                runs[-1] = term, runs[-1][1], index + 1
            else:
                runs.append((term, index, index + 1))
        parts = [
            term if 8 * (stop - first) == len(term) else term[8 * stop - 1 : 8 * first]
            for term, first, stop in reversed(runs)
        ]
        return claripy.Concat(*parts) if len(parts) > 1 else parts[0]

    def write(self, start: int, term: Term) -> None:
        for index in range(len(term) // 8):
            self.written[start + index] = term, index

    def copy(self) -> "Cells":
        return Cells(self.initial, self.written.copy())


@dataclass
class State:
    address: int
    registers: Cells
    memory: Cells
    caller: int = 0
    facts: Facts = ()

    def fork(self, address: int, fact: Term) -> "State":
        return replace(
            self,
            address=address,
            registers=self.registers.copy(),
            memory=self.memory.copy(),
            facts=(*self.facts, fact),
        )
