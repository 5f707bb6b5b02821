"""The public plans and tables of the tuned ring arithmetic."""

from ctlab.impls.c_text import braced, defines
from ctlab.impls.rollo.params import Params
from ctlab.impls.rollo.polynomials import frobenius_rows

LONGEST_INLINED_PRODUCT = 6
FROBENIUS_GROUP_BITS = 6
FROBENIUS_FIRST_TABULATED = 14
"""Lower powers of the Frobenius map are cheaper by repetition than by matrix."""


def generate(params: Params) -> dict[str, str]:
    """Header stem to body."""
    return {"karatsuba_plan": _karatsuba_plan(params.n), "frobenius": _frobenius(params)}


def _karatsuba_plan(n: int) -> str:
    """Each length that halving n reaches, with its halves, shortest first."""
    lengths = {
        (n + extra) >> depth for depth in range(n.bit_length()) for extra in (0, 2**depth - 1)
    }
    steps = (
        f"{'SHORT' if k <= LONGEST_INLINED_PRODUCT else 'LONG'}({k}, {k - k // 2}, {k // 2})"
        for k in sorted(lengths - {1})
    )
    return f"#define KARATSUBA_PLAN(SHORT, LONG) {' '.join(steps)}\n"


def _frobenius(params: Params) -> str:
    """X -> X^2 as sums, then as matrices the large powers that the chain on n - 1 needs."""
    n = params.n
    sums = " \\\n".join(
        f"    (out)[{i}] = {' ^ '.join(f'(a)[{j}]' for j in range(n) if row >> j & 1)};"
        for i, row in enumerate(frobenius_rows(params, 1))
    )
    doubled = [(n - 1) >> shift for shift in range((n - 1).bit_length() - 1, 0, -1)]
    # C has no empty arrays, so a very small n gets one matrix that it never uses.
    tabulated = [k for k in doubled if k >= FROBENIUS_FIRST_TABULATED] or [1]
    matrices = ",\n".join(
        braced(braced(_table_offsets(row, n)) for row in frobenius_rows(params, k))
        for k in tabulated
    )
    constants = defines(
        FROBENIUS_FIRST_TABULATED=FROBENIUS_FIRST_TABULATED,
        FROBENIUS_GROUP_BITS=FROBENIUS_GROUP_BITS,
        FROBENIUS_GROUPS=-(-n // FROBENIUS_GROUP_BITS),
    )
    return (
        f"{constants}#define FROBENIUS_SUMS(out, a) \\\n{sums}\n\n"
        f"static const unsigned char frobenius_matrices[][{n}][FROBENIUS_GROUPS] = "
        f"{{\n{matrices}}};\n"
    )


def _table_offsets(row: int, n: int) -> list[int]:
    """Each group of bits as an offset, in 64-bit words, into a table of two-word elements."""
    return [2 * (row >> j & 2**FROBENIUS_GROUP_BITS - 1) for j in range(0, n, FROBENIUS_GROUP_BITS)]
