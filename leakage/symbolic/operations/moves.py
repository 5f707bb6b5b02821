"""Operations that only move bits."""

from ctlab.leakage.symbolic.core import C
from ctlab.leakage.symbolic.emitter import SECOND, SIGN_OF, ZERO_BYTE, Emitter
from ctlab.leakage.symbolic.operations.rules import Slots, rule


def lane_bytes(width: int, lane: int, origin: int = 0) -> range:
    return range(origin + lane * width // 8, origin + (lane + 1) * width // 8)


@rule(r"Reinterp\w+")
def reinterpret(e: Emitter, slots: Slots) -> int:
    return slots[0]


@rule(r"(\d+)([US])toV?(\d+)")
def widen(e: Emitter, slots: Slots, bits: int, sign: str, wider: int) -> int:
    return e.extend(slots[0], bits, wider, sign == "S")


@rule(r"V?(\d+)(HI)?toV?(\d+)(?:_(\d))?")
def narrow(e: Emitter, slots: Slots, _: int, high: str | None, bits: int, part: int | None) -> int:
    return e.extract(slots[0], bits * (1 if high else part or 0), bits)


@rule(r"V?(\d+)(?:HL|x4)toV?(?:16|32|64|128|256)")
def concatenate(e: Emitter, slots: Slots, bits: int) -> int:
    return e.concatenate(slots, bits)


@rule(r"SetV128lo(\d+)")
def set_low(e: Emitter, slots: Slots, bits: int) -> int:
    return e.shuffle([*lane_bytes(bits, 0, SECOND), *range(bits // 8, 16)], *slots)


@rule(r"ZeroHI(\d+)ofV128")
def zero_high(e: Emitter, slots: Slots, bits: int) -> int:
    return e.extend(slots[0], 128 - bits, 128, signed=False)


@rule(r"Interleave(LO|HI)(\d+)x(\d+)")
def interleave(e: Emitter, slots: Slots, half: str, width: int, lanes: int) -> int:
    taken = range(lanes // 2) if half == "LO" else range(lanes // 2, lanes)
    table = [b for lane in taken for side in (SECOND, 0) for b in lane_bytes(width, lane, side)]
    return e.shuffle(table, *slots)


@rule(r"Cat(Even|Odd)Lanes(\d+)x(\d+)")
def alternate_lanes(e: Emitter, slots: Slots, parity: str, width: int, lanes: int) -> int:
    taken = range(parity == "Odd", lanes, 2)
    table = [b for side in (SECOND, 0) for lane in taken for b in lane_bytes(width, lane, side)]
    return e.shuffle(table, *slots)


@rule(r"NarrowBin\d+to(\d+)x(\d+)")
def narrow_lanes(e: Emitter, slots: Slots, width: int, lanes: int) -> int:
    return alternate_lanes(e, slots, "Even", width, lanes)


@rule(r"Widen(\d+)([US])to\d+x(\d+)")
def widen_lanes(e: Emitter, slots: Slots, width: int, sign: str, lanes: int) -> int:
    table: list[int] = []
    for source in (lane_bytes(width, lane) for lane in range(lanes)):
        table += [*source, *[SIGN_OF + source[-1] if sign == "S" else ZERO_BYTE] * len(source)]
    return e.shuffle(table, slots[0])


@rule(r"Dup(\d+)x(\d+)")
def duplicate(e: Emitter, slots: Slots, width: int, lanes: int) -> int:
    return e.shuffle([*lane_bytes(width, 0)] * lanes, slots[0])


@rule(r"Reverse8sIn(\d+)_x(\d+)")
def swap_bytes(e: Emitter, slots: Slots, width: int, lanes: int) -> int:
    return e.shuffle(
        [b for lane in range(lanes) for b in reversed(lane_bytes(width, lane))], slots[0]
    )


@rule(r"Perm(OrZero)?(\d+)x(\d+)")
def permute(e: Emitter, slots: Slots, or_zero: str | None, width: int, lanes: int) -> int:
    chosen = e.emit(C.PERMUTE, *slots, width=width, lanes=lanes)
    if not or_zero:
        return chosen
    negative = e.emit(C.LESS_SIGNED, slots[1], e.zero, width=width, lanes=lanes)
    return e.blend(negative, e.zero, chosen, width * lanes)


@rule(r"GetMSBs(8)x(\d+)")
def top_bits(e: Emitter, slots: Slots, width: int, lanes: int) -> int:
    return e.emit(C.TOP_BITS, slots[0], width=width, lanes=lanes)
