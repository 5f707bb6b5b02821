"""Where the lifter's x86-64 differs from the processor, or from what the processor shows."""

import re

from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.emitter import Emitter
from ctlab.leakage.symbolic.registers import Registers

_CARRY, _PARITY, _ADJUST, _ZERO, _SIGN, _OVERFLOW = (1 << n for n in (0, 2, 4, 6, 7, 11))
_FLAGS = _CARRY | _PARITY | _ADJUST | _ZERO | _SIGN | _OVERFLOW
_THUNK = ("cc_op", "cc_dep1", "cc_dep2", "cc_ndep")

_FLAG_EFFECTS = {
    **dict.fromkeys(("bt", "bts", "btr", "btc"), (_CARRY, _ZERO)),
    **dict.fromkeys(("bsf", "bsr"), (_ZERO, 0)),
    **dict.fromkeys(("lzcnt", "tzcnt"), (_CARRY | _ZERO, 0)),
    **dict.fromkeys(("rcl", "rcr"), (_CARRY, _FLAGS & ~_CARRY & ~_OVERFLOW)),
    **dict.fromkeys(("div", "idiv"), (0, 0)),
    "bextr": (_CARRY | _ZERO | _OVERFLOW, 0),
}
"""The flags that each sets, and those that it keeps. The rest are undefined, so they may hold
anything. `flags_x86.c` does the same for operations whose flags VEX computes on demand."""

_OWN_MODELS = ("cpuid", "xgetbv", "xlatb", "syscall", "rdrand", "rdseed")
_ALONE = frozenset((*_FLAG_EFFECTS, *_OWN_MODELS, "maskmovdqu", "vmaskmovdqu"))
_SYSTEM_ARGUMENTS = ("rax", "rdi", "rsi", "rdx", "r10", "r8")
_REGISTER_BIT_TEST = re.compile(r"bt[crs]? \w+, [a-z]\w+")
_SIGNS = 0x80


def _mnemonic(text: str) -> str:
    return text.removeprefix("lock ").partition(" ")[0]


def stands_alone(text: str) -> bool:
    return _mnemonic(text) in _ALONE


def is_modelled_alone(text: str) -> bool:
    return _mnemonic(text) in _OWN_MODELS


def uses_float_status(text: str) -> bool:
    return "mxcsr" in text


def invents_accesses(text: str) -> bool:
    """VEX lifts a test of a register's bit as a trip through the stack."""
    return text.startswith("bt") and bool(_REGISTER_BIT_TEST.fullmatch(text))


class Correction:
    """Surrounds the steps of an instruction that stands alone in its block."""

    def __init__(self, e: Emitter, registers: Registers, text: str) -> None:
        self._e = e
        self._registers = registers
        self._effects = _FLAG_EFFECTS.get(_mnemonic(text))
        self._before = self._flags()
        if "maskmovdqu" in text:  # VEX blends and stores all, but only the chosen bytes are touched
            mask = registers.read(text.rpartition(" x")[2].replace("mm", "ymm"), 128)
            e.sized(
                C.OBSERVE,
                128,
                e.sized(C.AND, 128, mask, e.splat(_SIGNS, 8, 16)),
                flags=C.BY_ADDRESS,
            )

    def finish(self) -> None:
        if self._effects is None:
            return
        e, (defined, kept) = self._e, self._effects
        sources = (
            (self._flags(), defined),
            (self._before, kept),
            (e.emit(C.ARBITRARY, width=12, flags=C.SECRET), _FLAGS & ~defined & ~kept),
        )
        flags = e.zero
        for source, mask in sources:
            flags = e.emit(C.OR, flags, e.emit(C.AND, source, e.constant(mask)))
        _set_flags(e, self._registers, flags)

    def _flags(self) -> int:
        saved = map(self._registers.read, _THUNK)
        return self._e.emit(C.X86_CONDITION, *saved, width=12, immediate=C.ALL_FLAGS)


def model(e: Emitter, registers: Registers, text: str, reason: int) -> None:
    """Emits an instruction that `is_modelled_alone`. `reason` is for a case that has no model."""
    mnemonic, _, operand = text.partition(" ")
    if mnemonic == "syscall":
        registers.write("rax", e.emit(C.SYSTEM_CALL, *map(registers.read, _SYSTEM_ARGUMENTS)))
        for name in ("rcx", "r11"):
            registers.write(name, e.emit(C.ARBITRARY))
    elif mnemonic == "xlatb":
        address = e.emit(C.ADD, registers.read("rbx"), registers.read("rax", 8))
        registers.write("rax", e.sized(C.LOAD, 8, address, e.constant(1)), 8)
    elif mnemonic in ("cpuid", "xgetbv"):
        leaf = registers.read("rax", 32) if mnemonic == "cpuid" else e.constant((1 << 64) - 1)
        answer = e.emit(C.IDENTIFY, leaf, registers.read("rcx", 32), immediate=reason)
        for index, name in enumerate(("rax", "rbx", "rcx", "rdx")):
            if mnemonic == "cpuid" or name in ("rax", "rdx"):
                registers.write(name, e.extract(answer, 64 * index, 64))
    else:  # the processor's random bits are secret, and it may have none to give
        bits = 16 if re.fullmatch(r"..(?<!r\d)|r\d+w", operand) else 64
        width = 32 if re.fullmatch(r"e..|r\d+d", operand) else bits
        name = re.sub(r"^e?(?=[^r].$)", "r", re.sub(r"(?<=\d)[dw]$", "", operand))
        registers.write(name, e.emit(C.ARBITRARY, width=width, flags=C.SECRET, immediate=1), bits)
        _set_flags(e, registers, e.emit(C.ARBITRARY, width=1))


def _set_flags(e: Emitter, registers: Registers, flags: int) -> None:
    for name, slot in zip(_THUNK, (e.zero, flags, e.zero, e.zero), strict=True):
        registers.write(name, slot)
