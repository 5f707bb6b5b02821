"""The ring Z_q[x] / (x^N + 1), for the transform in C and in hardware."""

Q = 2**32 - 2**20 + 1
LARGEST = 2**19
"""2N must divide q - 1."""
_NON_RESIDUE = next(g for g in range(2, Q) if pow(g, Q // 2, Q) != 1)


def is_power_of_two(number: int) -> bool:
    return number.bit_count() == 1


def twiddles(n: int) -> list[int]:
    """Entry 2^i + k serves group k of round i: a root of order 2N, to that index reversed."""
    root, bits = pow(_NON_RESIDUE, (Q - 1) // (2 * n), Q), n.bit_length() - 1
    return [pow(root, _reversed(index, bits), Q) for index in range(n)]


def evaluations(coefficients: list[int]) -> list[int]:
    """By its definition: the values at the roots of x^N + 1, in bit-reversed order."""
    n = len(coefficients)
    root, values = pow(_NON_RESIDUE, (Q - 1) // (2 * n), Q), []
    for index in range(n):
        point, value = pow(root, 2 * _reversed(index, n.bit_length() - 1) + 1, Q), 0
        for coefficient in reversed(coefficients):
            value = (value * point + coefficient) % Q
        values.append(value)
    return values


def _reversed(index: int, bits: int) -> int:
    return int(f"{index:0{bits}b}"[::-1], 2)
