"""What a branch teaches about registers.

After `test eax, eax; jne`, a compiler knows that eax is zero, and may use it as the constant. The
interpreter has to know that too, or it would take a loop counter for a declassified value.
"""

import re
from dataclasses import dataclass
from functools import cache
from typing import Any

from pyvex import expr
from pyvex.const import get_type_size

_CAST = re.compile(r"Iop_(1|8|16|32|64)[US]?to(1|8|16|32|64)")
_EQUALITY = re.compile(r"Iop_Cmp(EQ|NE)(8|16|32|64)")


@dataclass(frozen=True)
class Equality:
    """If the condition is `when`, the low `bits` of the register at `offset` are `number`."""

    when: bool
    offset: int
    bits: int
    number: int


class Equalities:
    """Follows the statements of one block."""

    def __init__(self) -> None:
        self._definitions: dict[int, Any] = {}
        self._copies: dict[int, tuple[int, int]] = {}
        """For a temporary, an earlier one and how many low bits they share."""
        self._holders: dict[int, tuple[int, int]] = {}
        """The same for a register's offset."""

    def define(self, temporary: int, value: Any) -> None:
        self._definitions[temporary] = value
        kind = type(value)
        if kind is expr.Get:
            bits = get_type_size(value.ty)
            origin, held = self._holders.get(value.offset, (temporary, 0))
            if held >= min(bits, 32):
                self._copies[temporary] = (origin, min(bits, held))
            else:
                self._holders[value.offset] = (temporary, bits)
        elif kind is expr.RdTmp:
            self._copies[temporary] = self._origin(value.tmp, 64)
        elif kind in (expr.Unop, expr.Binop) and (bits := _bits_kept(value)):
            self._copies[temporary] = self._origin(value.args[0].tmp, bits)

    def put(self, offset: int, bits: int, value: Any) -> None:
        for byte in range(offset - 7, offset + bits // 8):
            self._holders.pop(byte, None)
        if type(value) is expr.RdTmp:
            self._holders[offset] = self._origin(value.tmp, bits)

    def implied_by(self, condition: Any) -> list[Equality]:
        when = True
        while type(condition) is expr.RdTmp:
            condition = self._definitions.get(self._origin(condition.tmp, 1)[0], ())
            if type(condition) is expr.Unop and condition.op == "Iop_Not1":
                when, condition = not when, condition.args[0]
        match = _EQUALITY.fullmatch(condition.op) if type(condition) is expr.Binop else None
        if not match or type(condition.args[0]) is not expr.RdTmp:
            return []
        origin, bits = self._origin(condition.args[0].tmp, int(match[2]))
        other, other_bits = condition.args[1], 64
        if type(other) is expr.RdTmp:
            temporary, other_bits = self._origin(other.tmp, 64)
            other = self._definitions.get(temporary, ())
            if type(other) is expr.Unop and _bits_of_cast(other.op):
                other, other_bits = other.args[0], min(other_bits, _bits_of_cast(other.op))
        if type(other) is not expr.Const:
            return []
        shared = (
            (at, min(bits, other_bits, held))
            for at, (tmp, held) in self._holders.items()
            if tmp == origin
        )
        return [
            Equality(when == (match[1] == "EQ"), offset, width, other.con.value % (1 << width))
            for offset, width in shared
            if width >= 8
        ]

    def _origin(self, temporary: int, bits: int) -> tuple[int, int]:
        origin, shared = self._copies.get(temporary, (temporary, bits))
        return origin, min(bits, shared)


def _bits_kept(operation: Any) -> int:
    """How many low bits a cast or a mask passes on from a temporary; 0 for other operations."""
    if type(operation.args[0]) is not expr.RdTmp:
        return 0
    if operation.op == "Iop_And64" and type(operation.args[1]) is expr.Const:
        return {0xFF: 8, 0xFFFF: 16}.get(operation.args[1].con.value, 0)
    return _bits_of_cast(operation.op)


@cache
def _bits_of_cast(name: str) -> int:
    cast = _CAST.fullmatch(name)
    return min(int(cast[1]), int(cast[2])) if cast else 0
