"""The ring in Python's integers, which shares nothing with the C code."""


def multiply(a: int, b: int, p: int) -> int:
    product = 0
    for bit, digit in enumerate(reversed(bin(b)[2:])):
        if digit == "1":
            product ^= a << bit
    return (product ^ product >> p) & ((1 << p) - 1)


def inverse(a: int, p: int) -> int:
    """Zero if there is none."""
    r, s, u, v = a, 1 << p | 1, 1, 0
    while r > 1:
        shift = r.bit_length() - s.bit_length()
        if shift < 0:
            r, s, u, v, shift = s, r, v, u, -shift
        r, u = r ^ s << shift, u ^ v << shift
    return multiply(u, 1, p) if r else 0
