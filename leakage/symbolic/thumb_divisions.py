"""Makes a division in an IT block show what the processor shows.

VEX always divides, and then selects the quotient or the old value. But the operands of a skipped
division do not show, and whether it was skipped does.
"""

from typing import Any

from pyvex import IRSB, const, expr, stmt

_ZEROS = {"Ity_I32": const.U32(0), "Ity_F32": const.F32(0.0), "Ity_F64": const.F64(0.0)}


def guard_divisions(block: IRSB) -> None:
    statements: list[Any] = []
    divisions: dict[int, Any] = {}

    def define(kind: str, value: Any) -> Any:
        statements.append(stmt.WrTmp(block.tyenv.add(kind), value))
        return expr.RdTmp(statements[-1].tmp)

    for s in block.statements:
        value: Any = s.data if type(s) is stmt.WrTmp else None
        if type(s) is stmt.IMark:
            divisions.clear()
        elif getattr(value, "op", "").startswith("Iop_Div"):
            divisions[s.tmp] = s
        elif type(value) is expr.ITE and getattr(value.iftrue, "tmp", None) in divisions:
            division = divisions.pop(value.iftrue.tmp)
            statements.remove(division)
            # Dividing the condition itself puts it before every engine as a division's operand.
            runs = define("Ity_I32", expr.Unop("Iop_1Uto32", [value.cond]))
            define("Ity_I32", expr.Binop("Iop_DivU32", [runs, expr.Const(const.U32(1))]))
            kind, operands = block.tyenv.lookup(division.tmp), division.data.args
            masked = [
                define(kind, expr.ITE(value.cond, expr.Const(_ZEROS[kind]), each))
                for each in operands[-2:]  # a rounding mode may come first
            ]
            guarded = type(division.data)(division.data.op, [*operands[:-2], *masked])
            statements.append(stmt.WrTmp(division.tmp, guarded))
        statements.append(s)
    block.statements = statements
