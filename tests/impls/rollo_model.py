"""ROLLO's arithmetic on Python integers, written to be obviously right."""

from dataclasses import dataclass
from functools import reduce
from operator import xor

from ctlab.impls.rollo.params import Params


def canonical(rows: list[int]) -> list[int]:
    """The reduced echelon basis of the span, by falling degree."""
    basis: list[int] = []
    for row in rows:
        for member in basis:
            row = min(row, row ^ member)
        if row:
            basis = [min(member, member ^ row) for member in basis] + [row]
    return sorted(basis, reverse=True)


def combine(basis: list[int], code: int) -> int:
    return reduce(xor, (member for i, member in enumerate(basis) if code >> i & 1), 0)


@dataclass(frozen=True)
class Model:
    params: Params

    def mul(self, a: int, b: int) -> int:
        m = self.params.m
        modulus = sum(1 << exponent for exponent in (0, *self.params.f_taps, m))
        product = combine([a << i for i in range(m)], b)
        while product >> m:
            product ^= modulus << (product.bit_length() - 1 - m)
        return product

    def ring_mul(self, a: list[int], b: list[int]) -> list[int]:
        n = self.params.n
        product = [0] * (2 * n - 1)
        for i, a_i in enumerate(a):
            for j, b_j in enumerate(b):
                if a_i and b_j:
                    product[i + j] ^= self.mul(a_i, b_j)
        for i in reversed(range(n, 2 * n - 1)):
            for tap in (0, *self.params.p_taps):
                product[i - n + tap] ^= product[i]
        return product[:n]

    def annihilates(self, u: int, row: int) -> bool:
        return not self.mul(u, row) >> (self.params.m - 1)

    def pack(self, elements: list[int]) -> bytes:
        m = self.params.m
        body = b"".join(element.to_bytes(16, "little")[: m // 8] for element in elements)
        bits = "".join(f"{element:0{m}b}"[: m % 8] for element in elements)
        return body + int(bits[::-1], 2).to_bytes((len(bits) + 7) // 8, "little")
