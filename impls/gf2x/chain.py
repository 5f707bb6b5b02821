"""Short addition chains, for inversion as a power."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

_LARGEST_DIVISOR = 64


@dataclass(frozen=True)
class Step:
    """Squares the last value, multiplies by a kept one (-1 is the input), and keeps the result."""

    squarings: int
    factor: int
    result: int


def steps_to(n: int) -> list[Step]:
    """Place 0 holds any value that only the next step needs."""
    members = short_chain(n)
    needed = sorted({b - a for a, b in pairwise(members) if b != 2 * a} - {1})
    place = {1: -1} | {member: index for index, member in enumerate(needed, start=1)}
    return [Step(b - a, place.get(b - a, 0), place.get(b, 0)) for a, b in pairwise(members)]


@cache
def short_chain(n: int) -> tuple[int, ...]:
    """From 1 to n, each member the last plus an earlier one, by the continued-fraction method of
    Bergeron, Berstel, Brlek and Duboc."""
    if n <= 2:
        return tuple(range(1, n + 1))
    return min((_through(n, k) for k in range(2, min(n, _LARGEST_DIVISOR))), key=len)


def _through(n: int, k: int) -> tuple[int, ...]:
    """A chain to n that holds k."""
    quotient, rest = divmod(n, k)
    head = _through(k, rest) if rest > 1 else short_chain(k)
    multiples = (k * member for member in short_chain(quotient)[1:])
    return (*head, *multiples, *([n] if rest else []))
