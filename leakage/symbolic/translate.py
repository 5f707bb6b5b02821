"""Turns a lifted block into steps. What has no model becomes a stop; nothing is skipped."""

import re
import struct
from collections.abc import Callable, Iterator
from typing import Any

from pyvex import IRSB, expr, stmt
from pyvex.const import get_type_size

from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.emitter import Emitter, NotModelledError
from ctlab.leakage.symbolic.equalities import Equalities
from ctlab.leakage.symbolic.helpers import call_on_registers, call_pure
from ctlab.leakage.symbolic.lifter import Lifter
from ctlab.leakage.symbolic.operations import find_rule

TRAP = "it traps"

_JUMPS = {
    "Ijk_Boring": 0,
    "Ijk_Call": C.CALLS,
    "Ijk_Ret": C.RETURNS,
    "Ijk_ClientReq": 0,
    "Ijk_Yield": 0,
}
_NO_EFFECT = (stmt.NoOp, stmt.AbiHint, stmt.MBE)
_UNDEFINED = ("ud2", "udf")
_THUMB_ALIASES = {"sb": "r9", "sl": "r10", "fp": "r11", "ip": "r12"}
_NO_TEMPORARY = 0xFFFFFFFF
_ACCESSES = (stmt.Store, stmt.StoreG, stmt.LoadG, stmt.CAS, stmt.LLSC)
# VEX lifts a test of a register's bit as a trip through the stack, though no memory is touched.
_REGISTER_BIT_TEST = re.compile(r"bt[crs]? \w+, ([a-z]\w+)")


class Translator:
    def __init__(
        self, emitter: Emitter, lifter: Lifter, registers: int, is_own: Callable[[int], bool]
    ) -> None:
        self.reasons: list[str] = [TRAP]
        """Why the machine stopped, by the number in its progress."""
        self._e = emitter
        self._lifter = lifter
        self._registers = registers
        self._is_own = is_own
        self._temporaries: dict[int, int] = {}
        self._read: dict[tuple[int, int], int] = {}
        """What this instruction has read from registers, so that `x ^ x` shows as such."""
        self._bit_number: int | None = None

    def translate(self, block: IRSB) -> None:
        self._block = block
        self._accessing = set(accessing_instructions(block))
        self._temporaries.clear()
        self._text = ""
        self._equalities = Equalities()
        try:
            for statement in block.statements:
                self._statement(statement)
            self._leave(block)
        except NotModelledError as error:
            self.reasons.append(str(error))
            self._e.emit(C.STOP, immediate=len(self.reasons) - 1)

    def _leave(self, block: IRSB) -> None:
        e, kind = self._e, block.jumpkind
        if kind in _JUMPS:
            e.emit(C.JUMP, self._value(block.next), flags=_JUMPS[kind])
            return
        if kind.startswith("Ijk_Sys"):
            raise NotModelledError("it calls the operating system")
        if kind == "Ijk_NoDecode" and not self._text.startswith(_UNDEFINED):
            if block.size:  # the next instruction may only have been cut off
                e.emit(C.JUMP, e.constant(block.addr + block.size))
                return
            self._begin(block.addr)
            if not self._text.startswith(_UNDEFINED):
                raise NotModelledError("the lifter does not know it")
        e.emit(C.STOP, immediate=self.reasons.index(TRAP))

    def _statement(self, s: Any) -> None:
        e, kind = self._e, type(s)
        if kind is stmt.WrTmp:
            self._temporaries[s.tmp] = self._value(s.data)
            self._equalities.define(s.tmp, s.data)
        elif kind is stmt.Put:
            self._put(s)
        elif kind is stmt.IMark:
            self._begin(s.addr + s.delta)
        elif kind is stmt.Store:
            self._store(s.addr, e.constant(1), s.data)
        elif kind is stmt.StoreG:
            self._store(s.addr, self._value(s.guard), s.data)
        elif kind is stmt.LoadG:
            self._temporaries[s.dst] = self._guarded_load(s)
        elif kind is stmt.Exit:
            self._exit(s)
        elif kind is stmt.CAS and s.oldHi == _NO_TEMPORARY:
            bits = self._bits(s.dataLo)
            old = self._temporaries[s.oldLo] = self._load(s.addr, bits, e.constant(1))
            self._store(s.addr, e.emit(C.EQUAL, old, self._value(s.expdLo), width=bits), s.dataLo)
        elif kind is stmt.Dirty:
            self._read.clear()
            arguments = [each.con.value for each in s.args if type(each) is expr.Const]
            call_on_registers(e, s.cee.name, arguments, self._registers)
        elif kind not in _NO_EFFECT:
            raise NotModelledError(f"it needs the statement {kind.__name__}")

    def _value(self, x: Any) -> int:
        e, kind = self._e, type(x)
        if kind is expr.RdTmp:
            return self._temporaries[x.tmp]
        if kind is expr.Const:
            return e.constant(_constant_bits(x.con))
        if kind is expr.Get:
            place = (x.offset, get_type_size(x.ty))
            if place not in self._read:
                self._read[place] = e.sized(C.GET, place[1], immediate=x.offset)
            return self._read[place]
        if kind in (expr.Unop, expr.Binop, expr.Triop, expr.Qop):
            return find_rule(x.op)(e, [self._value(each) for each in x.args])
        if kind is expr.Load:
            return self._load(x.addr, get_type_size(x.ty), e.constant(1))
        if kind is expr.ITE:
            return e.sized(
                C.SELECT, self._bits(x), *map(self._value, (x.cond, x.iftrue, x.iffalse))
            )
        if kind is expr.CCall:
            return call_pure(e, x.cee.name, [self._value(each) for each in x.args], self._bits(x))
        raise NotModelledError(f"it needs the expression {kind.__name__}")

    def _bits(self, x: Any) -> int:
        return int(x.result_size(self._block.tyenv))

    def _begin(self, address: int) -> None:
        e = self._e
        e.emit(C.INSTRUCTION, flags=C.OWN_CODE * self._is_own(address), immediate=address)
        self._read.clear()
        self._text = self._lifter.text(address)
        bit_test = _REGISTER_BIT_TEST.fullmatch(self._text)
        self._bit_number = self._register(bit_test[1]) if bit_test else None
        # VEX drops cache hints and loads whose result is unused, but their addresses still show.
        if address not in self._accessing and not self._text.startswith(("lea", "nop")):
            operand = self._text.partition("[")[2].partition("]")[0]
            for name in re.findall(r"\b[a-z]\w+", operand):
                if name not in ("rip", "pc", "lsl"):
                    e.emit(C.OBSERVE, self._register(name), flags=C.BY_ADDRESS)

    def _register(self, name: str) -> int:
        aliases = _THUMB_ALIASES if self._lifter.thumb else {}
        offset = self._lifter.register_offset(aliases.get(name, name))
        return self._e.sized(C.GET, 32 if self._lifter.thumb else 64, immediate=offset)

    def _put(self, s: Any) -> None:
        if s.offset != self._lifter.counter_offset:  # the machine has its own
            bits = self._bits(s.data)
            self._e.sized(C.PUT, bits, self._value(s.data), immediate=s.offset)
            self._equalities.put(s.offset, bits, s.data)
            self._read.clear()

    def _load(self, address: Any, bits: int, guard: int) -> int:
        e, flags = self._e, C.UNSEEN * (self._bit_number is not None)
        loaded = e.sized(C.LOAD, bits, self._value(address), guard, flags=flags)
        if self._bit_number is None:
            return loaded
        return e.sized(C.RELABEL, bits, loaded, loaded, e.extract(self._bit_number, 0, 6))

    def _store(self, address: Any, guard: int, data: Any) -> None:
        flags = C.UNSEEN * (self._bit_number is not None)
        self._e.sized(
            C.STORE, self._bits(data), self._value(address), guard, self._value(data), flags=flags
        )

    def _guarded_load(self, s: Any) -> int:
        bits, wider = map(get_type_size, s.cvt_types)
        guard = self._value(s.guard)
        loaded = self._load(s.addr, bits, guard)
        if bits < wider:
            loaded = self._e.extend(loaded, bits, wider, "Sto" in s.cvt)
        return self._e.sized(C.SELECT, wider, guard, loaded, self._value(s.alt))

    def _branch(self, s: Any) -> None:
        e = self._e
        taken = e.emit(C.DECIDE, self._value(s.guard))
        for known in self._equalities.implied_by(s.guard):
            choices = [e.constant(known.number), e.sized(C.GET, known.bits, immediate=known.offset)]
            learnt = e.sized(
                C.SELECT, known.bits, taken, *(choices if known.when else choices[::-1])
            )
            e.sized(C.PUT, known.bits, learnt, immediate=known.offset)
        self._read.clear()
        e.emit(C.BRANCH, taken, immediate=s.dst.value)

    def _exit(self, s: Any) -> None:
        if s.jumpkind in _JUMPS:
            self._branch(s)
        elif not (self._lifter.thumb and "FPE" in s.jumpkind):  # there, x / 0 is 0
            # A trap's condition is a divisor or an address, which is checked as such.
            reason = (
                TRAP if s.jumpkind.startswith("Ijk_Sig") else "it needs an unusual processor mode"
            )
            self.reasons.append(reason)
            self._e.emit(C.TRAP, self._value(s.guard), immediate=len(self.reasons) - 1)


def accessing_instructions(block: IRSB) -> Iterator[int]:
    address = 0
    for s in block.statements:
        if type(s) is stmt.IMark:
            address = s.addr + s.delta
        elif type(s) in _ACCESSES or (type(s) is stmt.WrTmp and type(s.data) is expr.Load):
            yield address


def _constant_bits(constant: Any) -> int:
    if isinstance(constant.value, float):
        return int.from_bytes(
            struct.pack("<f" if constant.size == 32 else "<d", constant.value), "little"
        )
    return int(constant.value)
