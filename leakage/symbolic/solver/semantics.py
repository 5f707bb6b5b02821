"""The meaning of VEX's operations and helpers.

angr's models serve where they are exact. The rest are pure functions, so an opaque result covers
whatever they compute.
"""

import ctypes
import random
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any

from ctlab.leakage.symbolic.solver.logic import Logic
from ctlab.leakage.symbolic.solver.shim import (
    Term,
    ccall,
    claripy,
    comparable,
    errors,
    helper_state,
    irop,
    number_of,
)

_EXACT = re.compile(
    r"Iop_((Add|Sub|Mul|Mull[SU]|Div[SU]|Shl|Shr|Sar|Clz|Ctz|(Cas|Exp)?Cmp(EQ|NE|LT|LE))\d+[SU]?"
    r"|(And|Or|Xor|Not)V?\d+|DivMod[SU]\d+to\d+|V?\d+(U|S|HI|HL)?toV?\d+"
    r"|(Add|Sub|Mul|CmpEQ|ShlN|ShrN|SarN|Interleave(LO|HI)|GetMSBs)\d+x\d+|(CmpGT|Min|Max)\d+[SU]x\d+"
    r"|64x4toV256|V256to(64|V128)_\d)"
)
_COMPARISON = re.compile("Cmp|Min|Max")
_LOWEST_LANE = re.compile(r"(32|64)F0x\d")
_INTO_LOWEST_LANE = re.compile(r"Iop_SetV128lo\d+")
_INTO_ZEROS = re.compile(r"Iop_ZeroHI(\d+)ofV128")
_FLAG_HELPERS = {
    "amd64g_calculate_condition": 2,
    "amd64g_calculate_rflags_c": 1,
    "amd64g_calculate_rflags_all": 1,
    "armg_calculate_condition": 1,
    "armg_calculate_flag_c": 1,
    "armg_calculate_flag_v": 1,
    "armg_calculate_flags_nzcv": 1,
}
"""How many of the first arguments say which operation set the flags, and which are wanted."""
_MOST_SELECTORS = 32
_SAMPLES = 32


def significant(operation: str, operand: Term) -> Term:
    """The part of an operand that the operation computes with."""
    lane = _LOWEST_LANE.search(operation)
    return operand[int(lane[1]) - 1 : 0] if lane else operand


def operate(logic: Logic, operation: str, operands: Sequence[Term], bits: int, thumb: bool) -> Term:
    if (model := _model_of(operation)) is not None:
        if operation.startswith("Iop_Div"):
            *_, divisor = operands
            zero = claripy.BVV(0, bits)  # as on Thumb; x86-64 traps, which VEX makes an exit
            if number_of(divisor) == 0:
                return zero
            if thumb:
                return claripy.If(divisor == 0, zero, model.calculate(*operands))
        if _COMPARISON.search(operation):
            return model.calculate(*map(comparable, operands))
        return model.calculate(*operands)
    if operation.startswith("Iop_Reinterp"):
        return operands[0]
    if zeros := _INTO_ZEROS.fullmatch(operation):
        return operands[0][127 - int(zeros[1]) : 0].zero_extend(int(zeros[1]))
    if _INTO_LOWEST_LANE.fullmatch(operation):
        low = operands[1]
    elif _LOWEST_LANE.search(operation):
        lanes = [significant(operation, each) for each in operands]
        low = logic.opaque(operation, lanes, len(lanes[0]))
    else:
        return logic.opaque(operation, operands, bits)
    return claripy.Concat(operands[0][127 : len(low)], low)


def call(logic: Logic, name: str, arguments: Sequence[Term], bits: int) -> Term:
    if name not in _FLAG_HELPERS:
        return logic.opaque(name, arguments, bits)
    numbers = [number_of(each) for each in arguments]
    if None not in numbers:
        return claripy.BVV(_native(name, bits)(*map(ctypes.c_uint64, numbers)), bits)  # type: ignore[arg-type]
    count = _FLAG_HELPERS[name]
    if None in numbers[:count]:  # the flags were set under a condition
        at = numbers.index(None)
        result = claripy.BVV(0, bits)
        for number in logic.values((), arguments[at], _MOST_SELECTORS):
            fixed = [*arguments[:at], claripy.BVV(number, bits), *arguments[at + 1 :]]
            result = claripy.If(arguments[at] == number, call(logic, name, fixed, bits), result)
        return result
    if _model_agrees(name, tuple(numbers[:count]), bits):
        return _modelled(name, arguments, bits)
    return logic.opaque(name, arguments, bits)


@cache
def _model_of(operation: str) -> Any:
    try:
        return irop.vexop_to_simop(operation) if _EXACT.fullmatch(operation) else None
    except errors.SimError:
        return None


@cache
def _native(name: str, bits: int) -> Any:
    function = getattr(ctypes.CDLL(str(files("pyvex") / "lib" / "libpyvex.so")), name)
    function.restype = ctypes.c_uint64 if bits == 64 else ctypes.c_uint32
    return function


def _modelled(name: str, arguments: Sequence[Term], bits: int) -> Term:
    result = getattr(ccall, name)(helper_state(bits), *map(comparable, arguments))
    return result.zero_extend(bits - len(result))


@cache
def _model_agrees(name: str, selectors: tuple[int, ...], bits: int) -> bool:
    """Some of angr's flags are wrong, such as a product's overflow. VEX's own code is the judge."""
    rng = random.Random(0)
    edges = [(1 << n) - less for n in (0, 7, 8, 15, 16, 31, 32, 63, 64) for less in (0, 1)]
    for _ in range(_SAMPLES):
        first, second = (rng.choice([rng.choice(edges), rng.getrandbits(bits)]) for _ in range(2))
        if bits == 32 and selectors[0] & 15 >= 5:  # logic and products keep old flags here
            second &= 1
        operands = [first, rng.choice([second, second, first & second]), rng.getrandbits(1)]
        numbers = [each % (1 << bits) for each in (*selectors, *operands)]
        try:
            modelled = _modelled(name, [claripy.BVV(each, bits) for each in numbers], bits)
        except (errors.SimError, claripy.errors.ClaripyError, KeyError):
            return False
        if number_of(modelled) != _native(name, bits)(*map(ctypes.c_uint64, numbers)):
            return False
    return True
