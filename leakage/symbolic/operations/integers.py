"""Integer operations on single numbers, and those that look the same on lanes."""

from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.emitter import Emitter
from ctlab.leakage.symbolic.operations.rules import Slots, rule

_OPCODES = {
    "Add": C.ADD,
    "Sub": C.SUBTRACT,
    "Mul": C.MULTIPLY,
    "And": C.AND,
    "Or": C.OR,
    "Xor": C.XOR,
    "Shl": C.SHIFT_LEFT,
    "Shr": C.SHIFT_RIGHT,
    "Sar": C.SHIFT_SIGNED,
    "Clz": C.LEADING_ZEROS,
    "Ctz": C.TRAILING_ZEROS,
    "PopCount": C.COUNT_ONES,
}


@rule(r"(Add|Sub|Mul)(\d+)(?:x(\d+))?")
def arithmetic(e: Emitter, slots: Slots, name: str, width: int, lanes: int | None) -> int:
    if name == "Sub" and slots[0] == slots[1]:
        return e.zero
    return e.emit(_OPCODES[name], *slots, width=width, lanes=lanes or 1)


@rule(r"(And|Or|Xor)V?(\d+)")
def bitwise(e: Emitter, slots: Slots, name: str, bits: int) -> int:
    if name == "Xor" and slots[0] == slots[1]:
        return e.zero
    return e.sized(_OPCODES[name], bits, *slots)


@rule(r"NotV?(\d+)")
def invert(e: Emitter, slots: Slots, bits: int) -> int:
    return e.invert(slots[0], bits)


@rule(r"(Shl|Shr|Sar)(\d+)")
@rule(r"(Shl|Shr|Sar)N(\d+)x(\d+)")
def shift(e: Emitter, slots: Slots, name: str, width: int, lanes: int = 1) -> int:
    return e.emit(_OPCODES[name], *slots, width=width, lanes=lanes, flags=C.BROADCAST)


@rule(r"(Clz|Ctz|PopCount)(?:Nat)?(32|64)")
def count_bits(e: Emitter, slots: Slots, name: str, width: int) -> int:
    return e.emit(_OPCODES[name], slots[0], width=width)


@rule(r"(?:Cas|Exp)?Cmp(EQ|NE|LT|LE)(\d+)([SU]?)")
def compare(e: Emitter, slots: Slots, relation: str, width: int, sign: str) -> int:
    order = C.LESS_SIGNED if sign == "S" else C.LESS
    first, second = reversed(slots) if relation == "LE" else slots
    if first == second:
        first = second = e.zero
    holds = e.emit(C.EQUAL if relation in ("EQ", "NE") else order, first, second, width=width)
    return e.emit(C.XOR, holds, e.constant(relation in ("NE", "LE")), width=1)


@rule(r"Mull([US])(\d+)")
def multiply_wide(e: Emitter, slots: Slots, sign: str, width: int) -> int:
    if width < 64:
        wide = (e.extend(slot, width, 2 * width, sign == "S") for slot in slots)
        return e.emit(C.MULTIPLY, *wide, width=2 * width)
    high = e.emit(C.MULTIPLY_HIGH_SIGNED if sign == "S" else C.MULTIPLY_HIGH, *slots)
    return e.concatenate([high, e.emit(C.MULTIPLY, *slots)], 64)


@rule(r"Div([US])(32|64)")
def divide(e: Emitter, slots: Slots, sign: str, width: int) -> int:
    for slot in slots:
        e.sized(C.OBSERVE, width, slot, flags=C.BY_DIVISION)
    return e.emit(C.QUOTIENT_SIGNED if sign == "S" else C.QUOTIENT, *slots, width=width)


@rule(r"DivMod([US])(\d+)to(\d+)")
def divide_with_remainder(e: Emitter, slots: Slots, sign: str, wide: int, width: int) -> int:
    signed = sign == "S"
    for slot, bits in zip(slots, (wide, width), strict=True):
        e.sized(C.OBSERVE, bits, slot, flags=C.BY_DIVISION)
    divisor = e.extend(slots[1], width, 64, signed)
    if wide == 128:
        return e.sized(C.WIDE_DIVISION, 128, slots[0], divisor, flags=C.SIGNED * signed)
    dividend = e.extend(slots[0], wide, 64, signed)
    quotient = e.emit(C.QUOTIENT_SIGNED if signed else C.QUOTIENT, dividend, divisor)
    remainder = e.emit(C.SUBTRACT, dividend, e.emit(C.MULTIPLY, quotient, divisor))
    return e.concatenate([e.extract(each, 0, width) for each in (remainder, quotient)], width)
