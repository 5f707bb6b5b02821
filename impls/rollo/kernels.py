"""ROLLO's slots as operations, and inputs for them. `common/rollo/kernels.c` is their C side."""

from collections.abc import Iterable, Sequence
from functools import reduce
from operator import xor
from random import Random

from ctlab.impls.model import Kernel
from ctlab.impls.rollo.params import Params
from ctlab.impls.rollo.polynomials import modulus, multiply

ELEMENT_BYTES = 16
_TAPE_ELEMENTS = 64


def kernels(params: Params) -> tuple[Kernel, ...]:
    n, m, d, r = params.n, params.m, params.d, params.r

    def spanned(random: Random, rank: int) -> bytes:
        return encode(_combinations(random, _elements(random, m, rank), n))

    def syndrome_and_key(random: Random, missing: int) -> bytes:
        key, error = _elements(random, m, d), _elements(random, m, r)
        products = [multiply(f, e, modulus(m, params.f_taps)) for f in key for e in error]
        return encode([*_combinations(random, products[missing:], n), *key])

    def kernel(name: str, slot: str, outputs: int, inputs: int) -> Kernel:
        sizes = (outputs * ELEMENT_BYTES, inputs * ELEMENT_BYTES)
        return Kernel(name, slot, *sizes, reads_tape=slot == "sampling")

    return (
        kernel("field", "field", 1, 2),
        kernel("field-mul", "field", 1, 2),
        kernel("field-inv", "field", 1, 1),
        kernel("ring-mul", "ring-mul", n, 2 * n),
        kernel("ring-inv", "ring-inv", n, n),
        kernel("elimination", "elimination", n + 1, n).drawing(
            {
                "syndrome": lambda random: spanned(random, r * d),
                "low-rank": lambda random: spanned(random, d),
                "full-rank": lambda random: encode(_elements(random, m, n)),
            }
        ),
        kernel("sampling", "sampling", 2 * n + r, _TAPE_ELEMENTS),
        kernel("recovery", "recovery", r + 1, n + d).drawing(
            {
                "syndrome": lambda random: syndrome_and_key(random, 0),
                "low-rank": lambda random: syndrome_and_key(random, 2),
                "full-rank": lambda random: encode(_elements(random, m, n + d)),
            }
        ),
    )


def encode(elements: Iterable[int]) -> bytes:
    return b"".join(element.to_bytes(ELEMENT_BYTES, "little") for element in elements)


def _elements(random: Random, m: int, count: int) -> list[int]:
    return [random.getrandbits(m) for _ in range(count)]


def _combinations(random: Random, basis: Sequence[int], count: int) -> list[int]:
    return [reduce(xor, (b for b in basis if random.getrandbits(1)), 0) for _ in range(count)]
