"""The slice of terms that feeds one question, as SMT-LIB text about two runs, `a` and `b`.

A term that is cut off becomes a variable with only its labels and bounds. So whatever two real runs
can do, the formula allows."""

import ctypes
from collections import deque
from collections.abc import Iterator
from graphlib import TopologicalSorter
from typing import Any

from ctlab.leakage.symbolic.core import C, Word
from ctlab.leakage.symbolic.machine import Machine

_HEAVY, _SHALLOW = 400, 12
_ALL = (1 << 64) - 1
_ARITHMETIC = {
    C.ADD: "(bvadd {0} {1})",
    C.SUBTRACT: "(bvsub {0} {1})",
    C.MULTIPLY: "(bvmul {0} {1})",
    C.AND: "(bvand {0} {1})",
    C.OR: "(bvor {0} {1})",
    C.XOR: "(bvxor {0} {1})",
    C.EQUAL: "(ite (= {0} {1}) (bvnot {zero}) {zero})",
    C.LESS: "(ite (bvult {0} {1}) (bvnot {zero}) {zero})",
    C.LESS_SIGNED: "(ite (bvslt {0} {1}) (bvnot {zero}) {zero})",
    C.QUOTIENT: "(ite (= {1} {zero}) {zero} (bvudiv {0} {1}))",
    C.QUOTIENT_SIGNED: "(ite (= {1} {zero}) {zero} (bvsdiv {0} {1}))",
    C.REMAINDER: "(bvurem {0} {1})",
    C.MULTIPLY_HIGH: "({high} (bvmul ((_ zero_extend {width}) {0}) ((_ zero_extend {width}) {1})))",
    C.MULTIPLY_HIGH_SIGNED: (
        "({high} (bvmul ((_ sign_extend {width}) {0}) ((_ sign_extend {width}) {1})))"
    ),
}
_SHIFTS = {C.SHIFT_LEFT: "bvshl", C.SHIFT_RIGHT: "bvlshr", C.SHIFT_SIGNED: "bvashr"}


def kind_of(term: int) -> int:
    return int(term >> C.KIND_SHIFT)


def number(bits: int) -> str:
    return f"#x{bits:016x}"


class Formula:
    """In its expressions, `@` stands for the run. A term's name is `tN@`, and a diagram's `dN@`."""

    def __init__(self, machine: Machine, most_nodes: int, deep: bool) -> None:
        """Unless `deep`, only the last few steps of a heavy term are kept."""
        self.is_cut = False
        self.variables: dict[int, int] = {}
        """The terms with no definition, and which of their bits are known to be public."""
        self.offsets: set[int] = set()
        self.facts: list[str] = []
        self.likely: list[str] = []
        """Facts that hold only on some paths."""
        self._machine = machine
        self._most_nodes = most_nodes
        self._deep = deep
        self._public: dict[int, int] = {}
        self._definitions: dict[str, tuple[str, str]] = {}
        self._needs: dict[str, set[str]] = {}
        self._queue: deque[tuple[str, int, int]] = deque()
        self._defining, self._depth = "", 0

    def word(self, word: Word) -> str:
        if not word.varying:
            return number(word.bits)
        whole = self._term(word.term, ~word.secret)
        return whole if self._node(word.term) else _masked(whole, word)

    def diagram(self, diagram: int) -> str:
        return ("false", "true")[diagram] if diagram < 2 else self._need("d", diagram)

    def definitions(self) -> str:
        """Of all that has been named so far. Call it once."""
        while self._queue:
            prefix, key, self._depth = self._queue.popleft()
            self._defining = f"{prefix}{key}@"
            text = self._define_term(key) if prefix == "t" else self._define_diagram(key)
            if text:
                self._definitions[self._defining] = (
                    "(_ BitVec 64)" if prefix == "t" else "Bool",
                    text,
                )
        lines = [f"(declare-const offset{each} (_ BitVec 12))" for each in sorted(self.offsets)]
        for name in TopologicalSorter(self._needs).static_order():
            if name in self._definitions:
                sort, text = self._definitions[name]
                lines += in_both_runs(f"(define-fun {name} () {sort} {text})")
            elif name.startswith("d"):
                lines += in_both_runs(f"(declare-const {name} Bool)")
            elif name:
                lines += self._declare(int(name[1:-1]))
        lines += (each for fact in self.facts for each in in_both_runs(f"(assert {fact})"))
        return "\n".join(lines)

    def _declare(self, term: int) -> Iterator[str]:
        """Each byte is a variable, so that a model says nothing of those that do not matter."""
        public = self.variables[term] = self._public[term] & _ALL
        bytes_of: dict[str, list[str]] = {"a": [], "b": []}
        for index in reversed(range(8)):
            first, second = (f"v{term}_{index}{run}" for run in "ab")
            yield f"(declare-const {first} (_ BitVec 8))(declare-const {second} (_ BitVec 8))"
            shared = public >> 8 * index & 0xFF
            mixed = f"(bvor (bvand {first} #x{shared:02x}) (bvand {second} #x{shared ^ 0xFF:02x}))"
            bytes_of["a"].append(first)
            bytes_of["b"].append({0: second, 0xFF: first}.get(shared, mixed))
        for run, parts in bytes_of.items():
            yield f"(define-fun t{term}{run} () (_ BitVec 64) (concat {' '.join(parts)}))"

    def _node(self, term: int) -> Any:
        node = self._machine.call("node", term)
        return node.contents if node else None

    def _need(self, prefix: str, key: int) -> str:
        name = f"{prefix}{key}@"
        if name not in self._needs:
            self._needs[name] = set()
            self._queue.append((prefix, key, self._depth + 1 if prefix == "t" else 0))
        self._needs.setdefault(self._defining, set()).add(name)
        return name

    def _term(self, term: int, public: int) -> str:
        if kind_of(term) == C.POINTER:
            argument, cell = divmod(term % (1 << C.KIND_SHIFT), 1 << C.POINTER_SHIFT)
            self.offsets.add(argument)
            return f"(bvadd ((_ zero_extend 52) offset{argument}) {number(cell)})"
        self._public[term] = self._public.get(term, 0) | public
        return self._need("t", term)

    def _has_room(self) -> bool:
        self.is_cut |= len(self._definitions) >= self._most_nodes
        return len(self._definitions) < self._most_nodes

    def _define_diagram(self, diagram: int) -> str:
        if not self._has_room():
            return ""
        node, bit = self._machine.call("decision", diagram).contents, ctypes.c_uint()
        term = self._machine.call("leaf", node.variable, bit)
        whole = self._term(term, (not node.own >> 31) << bit.value)
        is_set = f"(= ((_ extract {bit.value} {bit.value}) {whole}) #b1)"
        return f"(ite {is_set} {self.diagram(node.high)} {self.diagram(node.low)})"

    def _define_term(self, term: int) -> str:
        if (node := self._node(term)) is None:
            return ""
        name, is_far = self._defining, node.weight == _HEAVY and self._depth > _SHALLOW
        self.is_cut |= is_far and not self._deep
        if node.opcode == C.RELEASED:
            self._defining = ""
            if self._has_room():
                (self.facts if node.detail else self.likely).append(
                    f"(= {name} {self.word(node.operands[0])})"
                )
        elif node.opcode == C.RANGED and node.operands[0].varying and self._has_room():
            self._defining = ""
            self.likely.append(f"(= {name} {self.word(node.operands[0])})")
        elif (self._deep or not is_far) and self._has_room() and (text := self._operation(node)):
            return text
        self._public[term] |= ~node.result.secret
        self.facts.append(f"(= {name} {_masked(name, node.result)})")
        self.facts.append(
            f"(and (bvuge {name} {number(node.low)}) (bvule {name} {number(node.high)}))"
        )
        return ""

    def _operation(self, node: Any) -> str:
        opcode, width = node.opcode, node.width
        if opcode == C.FIELD:
            shift, bits = node.detail % 256, node.detail // 256
            whole = self._term(
                node.operands[0].term, (~node.result.secret & (1 << bits) - 1) << shift
            )
            return _masked(f"(bvlshr {whole} {number(shift)})", node.result)
        if opcode == C.CONDITION:
            return f"(ite {self.diagram(node.detail)} {number(1)} {number(0)})"
        if opcode == C.RANGED:
            return ""
        first, second, third = map(self.word, node.operands)
        if opcode == C.SELECT:
            return f"(ite (= {third} {number(0)}) {second} {first})"
        low, widen = f"(_ extract {width - 1} 0)", f"(_ zero_extend {64 - width})"
        if opcode in _SHIFTS:
            signed = f"((_ sign_extend {64 - width}) ({low} {first}))"
            moved = f"({_SHIFTS[opcode]} {signed if opcode == C.SHIFT_SIGNED else first} {second})"
            return f"({widen} ({low} {moved}))"
        if opcode not in _ARITHMETIC:
            return _count(opcode, first, width)
        names = {"zero": f"(_ bv0 {width})", "high": f"(_ extract {2 * width - 1} {width})"}
        text = _ARITHMETIC[opcode].format(
            f"({low} {first})", f"({low} {second})", width=width, **names
        )
        return f"({widen} {text})"


def in_both_runs(text: str) -> list[str]:
    return [text.replace("@", run) for run in "ab"]


def _masked(text: str, labels: Word) -> str:
    return f"(bvor (bvand {text} {number(labels.varying)}) {number(labels.bits & ~labels.varying)})"


def _count(opcode: int, operand: str, width: int) -> str:
    bits = [f"((_ extract {n} {n}) {operand})" for n in range(width)]
    if opcode == C.COUNT_ONES:
        return f"(bvadd {number(0)} {' '.join(f'((_ zero_extend 63) {bit})' for bit in bits)})"
    text = number(width)
    for n, bit in enumerate(bits if opcode == C.LEADING_ZEROS else reversed(bits)):
        text = f"(ite (= {bit} #b1) {number(width - 1 - n)} {text})"
    return text
