"""The functions that VEX calls from lifted code: flags, carry-less products, AES rounds."""

import ctypes
from collections.abc import Sequence
from functools import cache
from importlib.resources import files

from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.emitter import Emitter, NotModelledError


def _bitset(*members: int | range) -> int:
    return sum(1 << n for each in members for n in (each if isinstance(each, range) else [each]))


# VEX keeps the last flag-setting operation and its operands, and computes flags on demand. An
# operand that the operation does not use may be a secret left over from an earlier one.
_X86_IGNORES_OLD_FLAGS = _bitset(range(9), range(17, 21), range(29, 37), range(45, 53))
_X86_INC_AND_DEC = _bitset(range(21, 29))
_X86_CONDITIONS_ON_CARRY = _bitset(2, 3, 6, 7)
_ARM_LOGIC, _ARM_PRODUCTS = _bitset(5), _bitset(6, 7)
_ARM_CONDITIONS_ON_CARRY = _bitset(2, 3, 8, 9)
_ARM_CONDITIONS_ON_OVERFLOW = _bitset(6, 7, range(10, 14))

_ONE_BIT_RESULTS = ("_condition", "_rflags_c", "_flag_c", "_flag_v", "_flag_qc")
_AES_ROUNDS = {
    "amd64g_dirtyhelper_AES": (1, (2, 3)),
    "amd64g_dirtyhelper_AESKEYGENASSIST": (2, (1, 1)),
}
"""Which of the arguments after the register file are the offsets of the result and the inputs."""
_INVERSE_MIX_COLUMNS = 0xDB


@cache
def _address_of(name: str) -> int:
    library = ctypes.CDLL(str(files("pyvex") / "lib" / "libpyvex.so"))
    try:
        return ctypes.cast(getattr(library, name), ctypes.c_void_p).value or 0
    except AttributeError:
        raise NotModelledError(f"it needs the function {name}") from None


def call_pure(e: Emitter, name: str, slots: Sequence[int], bits: int) -> int:
    """Any argument may reach any bit of the result."""
    if len(slots) > 5:
        raise NotModelledError(f"it needs the function {name}")
    slots = _without_stale_operands(e, name, list(slots))
    width = 1 if name.endswith(_ONE_BIT_RESULTS) else bits
    return e.emit(C.CALL_HELPER, *slots, width=width, immediate=_address_of(name))


def call_on_registers(e: Emitter, name: str, arguments: Sequence[int], registers: int) -> None:
    """`registers` is the address of the register file's values."""
    if name not in _AES_ROUNDS:
        raise NotModelledError(f"it needs the function {name}")
    result, inputs = _AES_ROUNDS[name]
    if name.endswith("AES") and arguments[0] == _INVERSE_MIX_COLUMNS:
        inputs = (2, 2)
    sources = [e.sized(C.GET, 128, immediate=arguments[index]) for index in inputs]
    e.emit(C.CALL_HELPER, *map(e.constant, (registers, *arguments)), immediate=_address_of(name))
    computed = e.sized(C.GET, 128, immediate=arguments[result])
    e.sized(C.PUT, 128, e.sized(C.RELABEL, 128, computed, *sources), immediate=arguments[result])


def _without_stale_operands(e: Emitter, name: str, slots: list[int]) -> list[int]:
    def member(number: int, members: int) -> int:
        return e.extract(e.emit(C.SHIFT_RIGHT, e.constant(members), number), 0, 1)

    def drop(index: int, operation: int, operations: int, unless: int = e.zero) -> None:
        unused = e.emit(C.SELECT, unless, e.zero, member(operation, operations))
        slots[index] = e.emit(C.SELECT, unused, e.zero, slots[index])

    if name == "amd64g_calculate_condition":
        drop(4, slots[1], _X86_IGNORES_OLD_FLAGS)
        drop(4, slots[1], _X86_INC_AND_DEC, unless=member(slots[0], _X86_CONDITIONS_ON_CARRY))
    elif name.startswith("amd64g_calculate_rflags"):
        drop(3, slots[0], _X86_IGNORES_OLD_FLAGS)
    elif name == "armg_calculate_condition":
        operation, condition = e.extract(slots[0], 0, 4), e.extract(slots[0], 4, 4)
        on_either = _ARM_CONDITIONS_ON_CARRY | _ARM_CONDITIONS_ON_OVERFLOW
        drop(2, operation, _ARM_LOGIC, unless=member(condition, _ARM_CONDITIONS_ON_CARRY))
        drop(3, operation, _ARM_LOGIC, unless=member(condition, _ARM_CONDITIONS_ON_OVERFLOW))
        drop(3, operation, _ARM_PRODUCTS, unless=member(condition, on_either))
    elif name == "armg_calculate_flag_c":
        drop(3, slots[0], _ARM_LOGIC)
    return slots
