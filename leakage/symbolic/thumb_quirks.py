"""Where the lifter's Thumb differs from what the processor shows."""

from collections.abc import Iterable
from typing import Any

from pyvex import IRSB, const, expr, stmt

_ZEROS = {"Ity_I32": const.U32(0), "Ity_F32": const.F32(0.0), "Ity_F64": const.F64(0.0)}


def is_preload(text: str) -> bool:
    return text.startswith(("pld", "pli"))


def uses_float_status(text: str) -> bool:
    return text.startswith(("vmsr", "vmrs")) and "apsr" not in text.lower()


def show_preloads(code: bytes, listing: Iterable[tuple[int, int, str, str]]) -> bytes:
    """VEX drops a preload, and with it its IT condition. So it is lifted as `strb r0` with the same
    address, which the translator then only observes."""
    patched, offset = bytearray(code), 0
    for _, size, mnemonic, _ in listing:
        if is_preload(mnemonic):
            base = code[offset] & 0x0F
            # An address from the pc is fixed, and the stack pointer's shows as little.
            patched[offset] = 0x8D if base == 15 else code[offset] & 0x80 | base
            patched[offset + 1] = 0xF8
            patched[offset + 3] &= 0x0F
        offset += size
    return bytes(patched)


def guard_divisions(block: IRSB) -> None:
    """VEX always divides, and then selects the quotient or the old value. But the operands of a
    skipped division or square root do not show, and whether it was skipped does."""
    statements: list[Any] = []
    divisions: dict[int, Any] = {}

    def define(kind: str, value: Any) -> Any:
        statements.append(stmt.WrTmp(block.tyenv.add(kind), value))
        return expr.RdTmp(statements[-1].tmp)

    for s in block.statements:
        value: Any = s.data if type(s) is stmt.WrTmp else None
        if type(s) is stmt.IMark:
            divisions.clear()
        elif getattr(value, "op", "").startswith(("Iop_Div", "Iop_Sqrt")):
            divisions[s.tmp] = s
        elif type(value) is expr.ITE and getattr(value.iftrue, "tmp", None) in divisions:
            division = divisions.pop(value.iftrue.tmp)
            statements.remove(division)
            # Dividing the condition itself puts it before every engine as a division's operand.
            runs = define("Ity_I32", expr.Unop("Iop_1Uto32", [value.cond]))
            define("Ity_I32", expr.Binop("Iop_DivU32", [runs, expr.Const(const.U32(1))]))
            kind, operands = block.tyenv.lookup(division.tmp), division.data.args
            count = 1 if "Sqrt" in division.data.op else 2
            masked = [
                define(kind, expr.ITE(value.cond, expr.Const(_ZEROS[kind]), each))
                for each in operands[-count:]  # a rounding mode may come first
            ]
            guarded = type(division.data)(division.data.op, [*operands[:-count], *masked])
            statements.append(stmt.WrTmp(division.tmp, guarded))
        statements.append(s)
    block.statements = statements
