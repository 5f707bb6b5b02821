"""The public tables of the papers' ring arithmetic, each as header stem to body."""

from functools import cache, reduce
from itertools import compress
from operator import xor

from ctlab.impls.c_text import braced, defines
from ctlab.impls.rollo.params import Params
from ctlab.impls.rollo.polynomials import frobenius_rows


def karatsuba_products(length: int) -> int:
    """The field products of Karatsuba that turns to schoolbook at the first odd length."""
    return length**2 if length % 2 else 3 * karatsuba_products(length // 2)


def padded_length(n: int) -> int:
    """The shortest of the lengths that cost the fewest products."""
    return min(range(n, 2 * n), key=karatsuba_products)


def karatsuba_padding(params: Params) -> dict[str, str]:
    return {"karatsuba_padding": defines(PADDED_LENGTH=padded_length(params.n))}


def conjugation(params: Params) -> dict[str, str]:
    """The matrix S of raising to the power 2^m."""
    return {"conjugation": defines(CONJUGATION=_bit_matrix(_conjugation_rows(params)))}


@cache
def conjugation_powers(params: Params) -> dict[str, str]:
    """S, S^2, ..., S^(n-1)."""
    powers = [_conjugation_rows(params)]
    selectors = [[row >> j & 1 for j in range(params.n)] for row in powers[0]]
    while len(powers) < params.n - 1:
        powers.append([reduce(xor, compress(powers[-1], row)) for row in selectors])
    matrices = braced(f"\\\n{_bit_matrix(rows)}" for rows in powers)
    return {"conjugation_powers": defines(CONJUGATION_POWERS=matrices)}


def _conjugation_rows(params: Params) -> list[int]:
    return frobenius_rows(params, params.m % params.n)


def _bit_matrix(rows: list[int]) -> str:
    """An initialiser for the C type of that name."""
    starts = range(0, len(rows), 32)
    return braced([braced(braced(hex(row >> j & 0xFFFFFFFF) for j in starts) for row in rows)])
