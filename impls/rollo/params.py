"""The parameter sets. Everything that the C code knows about one is generated from here."""

from dataclasses import dataclass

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
    def packed_bytes(self) -> int:
        """The size of a ring element, and so of a public key and of a ciphertext."""
        return (self.n * self.m + 7) // 8


SETS = (
    Params("rollo-i-128", n=83, m=67, d=8, r=7, f_taps=(1, 2, 5), p_taps=(2, 4, 7)),
    Params("rollo-i-192", n=97, m=79, d=8, r=8, f_taps=(9,), p_taps=(6,)),
    Params("rollo-i-256", n=113, m=97, d=9, r=9, f_taps=(6,), p_taps=(9,)),
)
