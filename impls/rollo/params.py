"""The parameter sets. Everything that the C code knows about one is generated from here."""

from dataclasses import dataclass
from math import expm1, log1p
from typing import Literal

Family = Literal["I", "I-2019", "II"]

SEED_BYTES = 40
SHARED_SECRET_BYTES = 64


@dataclass(frozen=True)
class Params:
    """The ring GF(2^m)[X]/(P) of degree n, and the dimensions of the key's and error's supports."""

    name: str
    n: int
    m: int
    d: int
    r: int
    f_taps: tuple[int, ...]
    """The field polynomial is z^m + 1 plus these powers of z."""
    p_taps: tuple[int, ...]
    """P is X^n + 1 plus these powers of X."""
    family: Family = "I"
    warning: str = ""
    """What `ctlab list` says against the set."""

    def __post_init__(self) -> None:
        limits = {
            "a position must fit a byte": 4 < self.n <= 256,
            "the product space must be smaller than the field": self.r * self.d < self.m,
            "packing needs m not to be a multiple of 8": self.m % 8 != 0,
            "f must reduce in two folds": 2 * max(self.f_taps) <= self.m,
            "a fold by f must fit 128 bits": self.m + max(self.f_taps) <= 128,
            "P must reduce in two folds": 2 * max(self.p_taps) <= self.n,
        }
        for limit, met in limits.items():
            if not met:
                raise ValueError(f"{self.name}: {limit}")

    @property
    def expands_syndrome(self) -> bool:
        """Whether support recovery first repairs a syndrome that misses part of EF."""
        return self.family == "I-2019"

    @property
    def vectors_per_planting(self) -> int:
        """How many vectors of a sampled pair share one planted copy of the support's basis."""
        return 1 if self.family == "I-2019" else 2

    @property
    def packed_bytes(self) -> int:
        """The size of a ring element, and so of a public key."""
        return (self.n * self.m + 7) // 8

    @property
    def secret_key_bytes(self) -> int:
        return SEED_BYTES + (self.packed_bytes if self.family == "II" else 0)

    @property
    def ciphertext_bytes(self) -> int:
        return self.packed_bytes + (2 * SHARED_SECRET_BYTES if self.family == "II" else 0)

    def failure_probability(self) -> float:
        """The chance that the spaces S/F_i of an honest ciphertext do not intersect in E.

        Either S misses part of EF, as often as a random rd by n binary matrix has rank below rd, or
        one of the 2^(m-r) - 1 other cosets of E has its d products with F inside EF. The 2019 sets
        repair most cases of the first kind by expansion, so for them this is an upper bound.
        """
        rd = self.r * self.d
        if rd > self.n:
            return 1.0
        deficient = -expm1(sum(log1p(-(2.0 ** (i - self.n))) for i in range(rd)))
        surplus = -expm1(-(2.0 ** (self.m - self.r) - 1) * 2.0 ** (self.d * (rd - self.m)))
        return deficient + (1 - deficient) * surplus


_BROKEN = "cryptanalytically broken"
_TOY = "insecure, and often fails to decode"

SETS = (
    Params("rollo-i-128", n=83, m=67, d=8, r=7, f_taps=(1, 2, 5), p_taps=(2, 4, 7)),
    Params("rollo-i-192", n=97, m=79, d=8, r=8, f_taps=(9,), p_taps=(6,)),
    Params("rollo-i-256", n=113, m=97, d=9, r=9, f_taps=(6,), p_taps=(9,)),
    Params("rollo-ii-128", n=189, m=83, d=8, r=7, f_taps=(2, 4, 7), p_taps=(2, 5, 6), family="II"),
    Params("rollo-ii-192", n=193, m=97, d=8, r=8, f_taps=(6,), p_taps=(15,), family="II"),
    Params("rollo-ii-256", n=211, m=97, d=9, r=8, f_taps=(6,), p_taps=(8, 10, 11), family="II"),
    Params(
        "rollo-i-128-2019",
        n=47,
        m=79,
        d=6,
        r=5,
        f_taps=(9,),
        p_taps=(5,),
        family="I-2019",
        warning=_BROKEN,
    ),
    Params(
        "rollo-i-192-2019",
        n=53,
        m=89,
        d=7,
        r=6,
        f_taps=(38,),
        p_taps=(1, 2, 6),
        family="I-2019",
        warning=_BROKEN,
    ),
    Params(
        "rollo-i-256-2019",
        n=67,
        m=113,
        d=8,
        r=7,
        f_taps=(9,),
        p_taps=(1, 2, 5),
        family="I-2019",
        warning=_BROKEN,
    ),
    Params("rollo-toy", n=13, m=31, d=3, r=3, f_taps=(3,), p_taps=(1, 3, 4), warning=_TOY),
)
