"""Follows every path, and asks at each place whether two secrets can differ there."""

import heapq
import itertools
from collections import Counter
from collections.abc import Callable
from functools import cache, partial

from ctlab.harness.records import Kind
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.machine import Place
from ctlab.leakage.symbolic.solver.logic import Logic, UndecidedError
from ctlab.leakage.symbolic.solver.memory import FaultError, Memory
from ctlab.leakage.symbolic.solver.problem import Answer, Problem
from ctlab.leakage.symbolic.solver.shim import Term, claripy, comparable, number_of
from ctlab.leakage.symbolic.solver.state import Cells, State
from ctlab.leakage.symbolic.solver.step import Step
from ctlab.leakage.symbolic.witness import Witness

MOST_LIVE_PATHS = 128
"""Beyond this, and with no alarm to decide, the search is given up."""
_SECRET_TAPE_BYTES = 8
_BYTES_THAT_FREE_READS = 16
_LONGEST_DECLASSIFIED = 4096


class Search:
    def __init__(self, problem: Problem, report: Callable[[Answer], None]) -> None:
        snapshot = self._snapshot = problem.snapshot
        self._problem = problem
        self._report = report
        self._answer = Answer()
        self._decided = set(problem.settled)
        self.own_code = problem.own_code
        self.logic = Logic()
        self.memory = Memory(snapshot, self.logic)
        self.lifter = Lifter(snapshot.architecture, partial(snapshot.read, self.memory.image))
        self._lift, self._text = cache(self.lifter.lift), cache(self.lifter.text)
        self._pub = [self.logic.variable(8) for _ in snapshot.buffers[2]]
        self._secret = [self._secret_byte(mask) for mask in problem.secret_bits]

    def run(self) -> Answer:
        """The path at the least visited code goes first, so that no loop hides a rare arm."""
        answer, order = self._answer, itertools.count()
        visits: Counter[tuple[int, int]] = Counter()
        live = [(0, next(order), self._entry())]
        while live:
            if len(live) > MOST_LIVE_PATHS and self._problem.suspects <= self._decided:
                answer.shortfall = f"angr gave up with over {MOST_LIVE_PATHS} paths open"
                break
            for state in self._advance(heapq.heappop(live)[-1]):
                visits[state.address, state.caller] += 1
                heapq.heappush(live, (visits[state.address, state.caller], next(order), state))
        answer.complete = not answer.shortfall
        return answer

    def text(self, address: int) -> str:
        return self._text(address)

    def observe(self, state: State, kind: Kind, seen: Term, fatal: bool = False) -> None:
        """`fatal` says that one of the two runs would crash, so a better pair is worth seeking."""
        place = Place(state.address, state.caller, kind)
        if place in self._decided:
            return
        try:
            if not self.logic.can_differ(state.facts, seen):
                return
            inputs = claripy.Concat(*self._pub, *self._secret)
            pair = self.logic.example_of_difference(state.facts, seen, inputs)
        except UndecidedError as error:
            self._fall_short(state, error)
            self._decided.add(place)
            return
        first, second = (number.to_bytes(len(inputs) // 8) for number in pair)
        split = len(self._pub)
        self._answer.candidates[place] = Witness(first[:split], first[split:], second[split:])
        if not fatal:
            self._decided.add(place)
        self._report(self._answer)

    def _secret_byte(self, mask: int) -> Term:
        secret, public = self.logic.variable(8, secret=True), self.logic.variable(8)
        return {0: public, 0xFF: secret}.get(mask, secret & mask | public & (mask ^ 0xFF))

    def _entry(self) -> State:
        snapshot, architecture = self._snapshot, self._snapshot.architecture
        zero, bits = claripy.BVV(0, 8), 8 * architecture.word_bytes
        state = State(snapshot.entry, Cells(lambda _: zero), Cells(self.memory.initial))
        registers = snapshot.entry_registers
        for name, number in registers.items():
            state.registers.write(self.lifter.register_offset(name), claripy.BVV(number, bits))
        if architecture.link_register is None:
            top = registers[architecture.stack_pointer]
            state.memory.write(top, claripy.BVV(snapshot.return_address, bits))
        _, secret, pub = snapshot.buffers
        seed = [self.logic.variable(8, secret=True) for _ in range(_SECRET_TAPE_BYTES)]
        for span, content in ((secret, self._secret), (pub, self._pub), (snapshot.tape, seed)):
            for address, byte in zip(span, content, strict=False):
                state.memory.write(address, byte)
        return state

    def _advance(self, state: State) -> list[State]:
        """The paths that follow from this one after a block."""
        snapshot, forks = self._snapshot, []
        if state.address == snapshot.return_address or state.address in snapshot.endings:
            self._answer.paths += 1
            return []
        try:
            if (block := self._lift(state.address)) is None:
                raise FaultError(f"it jumps to {state.address:#x}, where no code is")
            if state.address in (snapshot.declassify, snapshot.free):
                self._relabel(state)
            step = Step(self, state, block)
            forks = step.forks
            return [state, *forks] if step.run() else forks
        except UndecidedError as error:
            self._fall_short(state, error)
            return forks

    def _relabel(self, state: State) -> None:
        architecture, always = self._snapshot.architecture, claripy.BoolV(True)
        pointer, size = (
            state.registers.read(self.lifter.register_offset(name), architecture.word_bytes)
            for name in architecture.arguments[:2]
        )
        if state.address == self._snapshot.free:
            # glibc compares these dead bytes with a random key, to catch a double free.
            zeros = claripy.BVV(0, 8 * _BYTES_THAT_FREE_READS)
            self.memory.store(state, pointer, zeros, pointer != 0)
            return
        if (longest := number_of(size)) is None:
            longest = max(self.logic.values(state.facts, size, _LONGEST_DECLASSIFIED), default=0)
        for index in range(longest):
            inside = claripy.UGT(comparable(size), index) if size.symbolic else always
            byte = self.memory.load(state, pointer + index, 1, inside)
            if self.logic.is_secret(byte):
                public = self.logic.variable(8)
                state.facts += (claripy.Or(claripy.Not(inside), public == comparable(byte)),)
                self.memory.store(state, pointer + index, public, inside)

    def _fall_short(self, state: State, error: UndecidedError) -> None:
        answer, instruction = self._answer, self.text(state.address)
        if isinstance(error, FaultError):
            answer.fault = answer.fault or f"{error}" + f" in `{instruction}`" * bool(instruction)
        why = "a fault" if isinstance(error, FaultError) else error
        answer.shortfall = answer.shortfall or f"angr met {why}, at `{instruction}`"
        self._report(answer)
