"""Runs one lifted block on one path. Nothing is skipped, and no value is made concrete."""

import re
import struct
from typing import Any, Protocol

from pyvex import IRSB, expr, stmt
from pyvex.const import get_type_size

from ctlab.harness.records import Kind
from ctlab.leakage.own_code import OwnCode
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.solver import semantics
from ctlab.leakage.symbolic.solver.logic import Logic, UndecidedError
from ctlab.leakage.symbolic.solver.memory import FaultError, Memory
from ctlab.leakage.symbolic.solver.shim import Term, claripy, comparable, number_of
from ctlab.leakage.symbolic.solver.state import State
from ctlab.leakage.symbolic.translate import accessing_instructions

_JUMPS = ("Ijk_Boring", "Ijk_Call", "Ijk_Ret", "Ijk_ClientReq", "Ijk_Yield")
_MOST_TARGETS = 256
_NO_TEMPORARY = 0xFFFFFFFF
_ALWAYS = claripy.BoolV(True)
_REGISTER_BIT_TEST = re.compile(r"bt[crs]? \w+, [a-z]\w+")
_AES = {"amd64g_dirtyhelper_AES": (1, (2, 3)), "amd64g_dirtyhelper_AESKEYGENASSIST": (2, (1,))}
"""Which of the constant arguments are the offsets of the result and the inputs."""


class Context(Protocol):
    logic: Logic
    memory: Memory
    lifter: Lifter
    own_code: OwnCode

    def text(self, address: int) -> str: ...

    def observe(self, state: State, kind: Kind, seen: Term, fatal: bool = False) -> None: ...


class Step:
    """While it runs, the state's address is that of the current instruction."""

    def __init__(self, context: Context, state: State, block: IRSB) -> None:
        self.forks: list[State] = []
        self._context = context
        self._logic = context.logic
        self._state = state
        self._block = block
        self._temporaries: dict[int, Term] = {}
        self._text = ""
        self._accessing = set(accessing_instructions(block))

    def run(self) -> bool:
        """Returns whether the path goes on."""
        for statement in self._block.statements:
            if type(statement) is not stmt.Exit:
                self._execute(statement)
            elif self._must_exit(statement):
                self._state.address = statement.dst.value
                return statement.jumpkind in _JUMPS
        return self._leave()

    def _must_exit(self, s: Any) -> bool:
        state, kind = self._state, s.jumpkind
        if "FPE" in kind and self._context.lifter.thumb:  # there, x / 0 is 0
            return False
        guard = self._value(s.guard)
        if not self._logic.possible(state.facts, guard == 1):
            return False
        if kind == "Ijk_SigSEGV":
            raise FaultError("it makes a misaligned access")
        if kind not in _JUMPS and "FPE" not in kind:
            raise UndecidedError("an unusual processor mode")
        if not self._logic.possible(state.facts, guard == 0):
            return True
        if kind in _JUMPS:
            self._context.observe(state, "branch", guard)
            self.forks.append(state.fork(s.dst.value, guard == 1))
        else:
            self._context.observe(state, "divide", guard, fatal=True)
        state.facts += (guard == 0,)
        return False

    def _leave(self) -> bool:
        state, block = self._state, self._block
        if block.jumpkind not in _JUMPS:
            if block.jumpkind == "Ijk_NoDecode" and not self._text.startswith(("ud2", "udf")):
                if block.size:  # the next instruction may only have been cut off
                    state.address = block.addr + block.size
                    return True
                self._text = self._context.text(block.addr)
            if self._text.startswith(("ud2", "udf")):
                return False
            raise UndecidedError("an instruction that has no model")
        target = self._value(block.next)
        if (address := number_of(target)) is not None:
            state.address = address
            return True
        self._context.observe(state, "branch", target)
        addresses = self._logic.values(state.facts, target, _MOST_TARGETS)
        self.forks += [state.fork(each, comparable(target) == each) for each in addresses]
        return False

    def _execute(self, s: Any) -> None:
        kind = type(s)
        if kind is stmt.WrTmp:
            self._temporaries[s.tmp] = self._value(s.data)
        elif kind is stmt.Put:
            self._state.registers.write(s.offset, self._logic.cut(self._value(s.data)))
        elif kind is stmt.IMark:
            self._begin(s.addr + s.delta)
        elif kind is stmt.Store:
            self._store(s.addr, s.data, _ALWAYS)
        elif kind is stmt.StoreG:
            self._store(s.addr, s.data, self._value(s.guard) == 1)
        elif kind is stmt.LoadG:
            bits, wider = map(get_type_size, s.cvt_types)
            guard = self._value(s.guard) == 1
            loaded = self._load(s.addr, bits, guard)
            extend = loaded.sign_extend if "Sto" in s.cvt else loaded.zero_extend
            self._temporaries[s.dst] = claripy.If(guard, extend(wider - bits), self._value(s.alt))
        elif kind is stmt.CAS and s.oldHi == _NO_TEMPORARY:
            expected = self._value(s.expdLo)
            old = self._temporaries[s.oldLo] = self._load(s.addr, len(expected), _ALWAYS)
            self._store(s.addr, s.dataLo, comparable(old) == comparable(expected))
        elif kind is stmt.Dirty and s.cee.name in _AES:
            self._aes_round(s)
        elif kind not in (stmt.NoOp, stmt.AbiHint, stmt.MBE):
            raise UndecidedError("an instruction that has no model")

    def _value(self, x: Any) -> Term:
        kind = type(x)
        if kind is expr.RdTmp:
            return self._temporaries[x.tmp]
        bits = x.result_size(self._block.tyenv)
        if kind is expr.Const:
            number = x.con.value
            if isinstance(number, float):
                number = int.from_bytes(struct.pack(">f" if bits == 32 else ">d", number))
            return claripy.BVV(number, bits)
        if kind is expr.Get:
            return self._state.registers.read(x.offset, bits // 8)
        if kind is expr.Load:
            return self._load(x.addr, bits, _ALWAYS)
        if kind is expr.ITE:
            return claripy.If(self._value(x.cond) == 1, *map(self._value, (x.iftrue, x.iffalse)))
        if kind is expr.CCall:
            return semantics.call(self._logic, x.cee.name, [*map(self._value, x.args)], bits)
        if kind not in (expr.Unop, expr.Binop, expr.Triop, expr.Qop):
            raise UndecidedError("an instruction that has no model")
        operands = [*map(self._value, x.args)]
        if x.op.startswith("Iop_Div"):
            both = claripy.Concat(*(semantics.significant(x.op, each) for each in operands[-2:]))
            self._context.observe(self._state, "divide", both)
        return semantics.operate(self._logic, x.op, operands, bits, self._context.lifter.thumb)

    def _begin(self, address: int) -> None:
        context, state = self._context, self._state
        state.address = address
        if context.own_code.contains(address):
            state.caller = address
        self._text = context.text(address)
        # VEX drops cache hints and loads whose result is unused, but their addresses still show.
        if address not in self._accessing and not self._text.startswith(("lea", "nop")):
            operand = self._text.partition("[")[2].partition("]")[0]
            for name in re.findall(r"\b[a-z]\w+", operand):
                if name not in ("rip", "pc", "lsl"):
                    offset = context.lifter.register_offset("r12" if name == "ip" else name)
                    size = 4 if context.lifter.thumb else 8
                    context.observe(state, "address", state.registers.read(offset, size))

    def _address(self, x: Any, guard: Term) -> Term:
        address = self._value(x)
        # VEX lifts a test of a register's bit as a trip through the stack.
        if (address.symbolic or guard.symbolic) and not _REGISTER_BIT_TEST.fullmatch(self._text):
            seen = claripy.If(guard, address.zero_extend(1), claripy.BVV(-1, len(address) + 1))
            self._context.observe(self._state, "address", seen)
        return address

    def _load(self, address: Any, bits: int, guard: Term) -> Term:
        at = self._address(address, guard)
        return self._context.memory.load(self._state, at, bits // 8, guard)

    def _store(self, address: Any, data: Any, guard: Term) -> None:
        at = self._address(address, guard)
        self._context.memory.store(self._state, at, self._value(data), guard)

    def _aes_round(self, s: Any) -> None:
        registers = self._state.registers
        constants = [each.con.value for each in s.args if type(each) is expr.Const]
        result, inputs = _AES[s.cee.name]
        sources = [registers.read(constants[index], 16) for index in inputs]
        output = self._logic.opaque(f"{s.cee.name} {constants[0]}", sources, 128)
        registers.write(constants[result], output)
