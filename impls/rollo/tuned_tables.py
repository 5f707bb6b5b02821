"""The public plans and tables of the tuned ring arithmetic."""

from ctlab.impls.c_text import braced, defines, listed
from ctlab.impls.rollo.params import Params
from ctlab.impls.rollo.polynomials import frobenius_rows

LONGEST_INLINED_PRODUCT = 8
SHORTEST_TOOM_PRODUCT = 36
FROBENIUS_GROUP_BITS = 6
FROBENIUS_FIRST_TABULATED = 14
"""Lower powers of the Frobenius map are cheaper by repetition than by matrix."""


def generate(params: Params) -> dict[str, str]:
    """Header stem to body."""
    return {"karatsuba_plan": _karatsuba_plan(params.n), "frobenius": _frobenius(params)}


def chain_matrices(params: Params) -> dict[str, str]:
    """The Frobenius map and the powers that the chain needs, with each row as a string of bits."""
    size = -(-params.n // 8)
    matrices = braced(
        braced(braced(row.to_bytes(size, "little")) for row in frobenius_rows(params, k))
        for k in (1, *_doubled(params.n))
    )
    return {"chain_matrices": defines(CHAIN_MATRICES=matrices)}


def _doubled(n: int) -> list[int]:
    """The numbers that the addition chain on n - 1 doubles."""
    return [(n - 1) >> shift for shift in range((n - 1).bit_length() - 1, 0, -1)]


def _karatsuba_plan(n: int) -> str:
    """A step for each length that splitting n or its quarter reaches, shortest first."""
    lengths = {n, (n + 3) // 4}
    steps = []
    while (length := max(lengths)) > 1:
        kind, parts = _split(length)
        steps.append(f"{kind}({listed((length, *parts))})")
        lengths = lengths - {length} | set(parts)
    return f"#define KARATSUBA_PLAN(SHORT, LONG, TOOM) {' '.join(reversed(steps))}\n"


def _split(length: int) -> tuple[str, tuple[int, ...]]:
    """The kind of step for a product, and the lengths of the products that it needs."""
    if length >= SHORTEST_TOOM_PRODUCT:
        part = -(-length // 3)
        top = length - 2 * part
        return "TOOM", (part, top, max(part + 1, top + 2), part + 2)
    kind = "SHORT" if length <= LONGEST_INLINED_PRODUCT else "LONG"
    return kind, (length - length // 2, length // 2)


def _frobenius(params: Params) -> str:
    """X -> X^2 as sums, then as matrices the large powers that the chain on n - 1 needs."""
    n = params.n
    sums = " \\\n".join(
        f"    (out)[{i}] = {' ^ '.join(f'(a)[{j}]' for j in range(n) if row >> j & 1)};"
        for i, row in enumerate(frobenius_rows(params, 1))
    )
    # C has no empty arrays, so a very small n gets one matrix that it never uses.
    tabulated = [k for k in _doubled(n) if k >= FROBENIUS_FIRST_TABULATED] or [1]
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
