"""Basic floating-point operations, rounding to nearest. Divisions and roots show their operands."""

from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.emitter import Emitter
from ctlab.leakage.symbolic.operations.moves import set_low
from ctlab.leakage.symbolic.operations.rules import Slots, rule

_OPCODES = {
    "Add": C.FLOAT_ADD,
    "Sub": C.FLOAT_SUBTRACT,
    "Mul": C.FLOAT_MULTIPLY,
    "Div": C.FLOAT_DIVIDE,
    "CmpLT": C.FLOAT_LESS,
    "CmpEQ": C.FLOAT_EQUAL,
}
_UNORDERED, _LESS, _GREATER, _EQUAL = 0x45, 0x01, 0x00, 0x40


@rule(r"(Add|Sub|Mul|Div|CmpLT|CmpEQ)(32|64)Fx(\d)")
def packed(e: Emitter, slots: Slots, name: str, width: int, lanes: int) -> int:
    operands = slots[-2:]  # a rounding mode may come first
    if name == "Div":
        for slot in operands:
            e.sized(C.OBSERVE, width * lanes, slot, flags=C.BY_DIVISION)
    return e.emit(_OPCODES[name], *operands, width=width, lanes=lanes)


@rule(r"(Add|Sub|Mul|Div|CmpLT|CmpEQ)(32|64)F0x\d")
def lowest_lane(e: Emitter, slots: Slots, name: str, width: int) -> int:
    lows = [e.extract(slot, 0, width) for slot in slots]
    return set_low(e, [slots[0], packed(e, lows, name, width, 1)], width)


@rule(r"Sqrt(32|64)Fx(\d)")
@rule(r"SqrtF(32|64)")
def square_root(e: Emitter, slots: Slots, width: int, lanes: int = 1) -> int:
    e.sized(C.OBSERVE, width * lanes, slots[-1], flags=C.BY_DIVISION)
    return e.emit(C.FLOAT_ROOT, slots[-1], width=width, lanes=lanes)


@rule(r"Sqrt(32|64)F0x\d")
def lowest_square_root(e: Emitter, slots: Slots, width: int) -> int:
    return set_low(e, [slots[0], square_root(e, [e.extract(slots[0], 0, width)], width)], width)


@rule(r"CmpF64")
def compare(e: Emitter, slots: Slots) -> int:
    first, second = slots
    result = e.constant(_UNORDERED)
    for code, holds in (
        (_LESS, e.emit(C.FLOAT_LESS, first, second)),
        (_GREATER, e.emit(C.FLOAT_LESS, second, first)),
        (_EQUAL, e.emit(C.FLOAT_EQUAL, first, second)),
    ):
        result = e.emit(C.SELECT, holds, e.constant(code), result)
    return result


@rule(r"(F32|F64|I32S|I64S)to(F32|F64|I64S)")
def convert(e: Emitter, slots: Slots, source: str, target: str) -> int:
    number, rounding = slots[-1], slots[0] if len(slots) == 2 else e.zero
    if source == "I32S":
        number = e.extend(number, 32, 64, signed=True)
    before, after = (int(kind[1:3]) if kind[0] == "F" else 0 for kind in (source, target))
    return e.emit(
        C.FLOAT_CONVERT, number, rounding, width=after or 64, flags=before, immediate=after
    )


@rule(r"F64toI32S")
def convert_to_32_bits(e: Emitter, slots: Slots) -> int:
    wide = convert(e, slots, "F64", "I64S")
    low = e.extract(wide, 0, 32)
    fits = e.emit(C.EQUAL, wide, e.extend(low, 32, 64, signed=True))
    beyond = e.constant(1 << 31)
    if e.saturates:  # as Arm does, which also gives 0 for what is not a number
        number = slots[-1]
        beyond = e.emit(C.SELECT, e.emit(C.FLOAT_LESS, number, e.zero), beyond, e.zero)
        most = e.constant((1 << 31) - 1)
        beyond = e.emit(C.SELECT, e.emit(C.FLOAT_LESS, e.zero, number), most, beyond)
    return e.emit(C.SELECT, fits, low, beyond)
