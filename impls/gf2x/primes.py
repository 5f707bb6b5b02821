"""The sizes of the ring."""

from math import isqrt

LARGEST = 100_000


def obstacle(p: int) -> str | None:
    """Why x^p - 1 is not x + 1 times one irreducible polynomial of a size that we build."""
    if p > LARGEST:
        return f"P may be at most {LARGEST:,}"
    if p < 3:
        return "P must be an odd prime"
    if (divisor := _prime_factors(p)[0]) != p:
        return f"P must be prime, and {p} is {divisor} × {p // divisor}"
    order = p - 1
    for factor in _prime_factors(p - 1):
        if pow(2, order // factor, p) == 1:
            order //= factor
    if order != p - 1:
        return f"2 must be primitive modulo P, and its order modulo {p} is {order}, not {p - 1}"
    return None


def nearest(p: int) -> int:
    """The closest size that works."""
    start = min(max(p, 3), LARGEST)
    around = (start + sign * distance for distance in range(LARGEST) for sign in (-1, 1))
    return next(each for each in around if obstacle(each) is None)


def _prime_factors(n: int) -> list[int]:
    """Rising, with repeats."""
    divisor = next((d for d in range(2, isqrt(n) + 1) if n % d == 0), None)
    return [divisor, *_prime_factors(n // divisor)] if divisor else [n]
