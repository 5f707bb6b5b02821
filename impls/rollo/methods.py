"""The slots of ROLLO, the methods that can fill them, and each profile's choice."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctlab.impls.model import Method

BACKENDS = ("avx2", "portable")
SLOTS = ("field", "ring-mul", "ring-inv", "elimination", "sampling", "recovery")


@dataclass(frozen=True)
class RolloMethod(Method):
    """A method with its files, given relative to `impls`."""

    sources: tuple[str, ...]
    calls: tuple[str, ...] = ()
    """The slots that its code calls."""
    only_m: int | None = None
    """The one field size that it is written for."""


_VECTOR = "nonct/rollo/vector.c"
_GAUSS = ("nonct/rollo/gauss.c", _VECTOR)
_CHAIN = "ct/rollo/field/invert_chain.c"
_EUCLID = ("nonct/rollo/field/invert_euclid.c", _VECTOR)

METHODS = (
    RolloMethod(
        "field",
        "pclmul",
        "PCLMULQDQ products; inversion by addition chain",
        "clean",
        ("avx2",),
        ("ct/rollo/field/pclmul.c", _CHAIN),
    ),
    RolloMethod(
        "field",
        "holes",
        "integer products with holes; inversion by addition chain",
        "clean",
        BACKENDS,
        ("ct/rollo/field/holes.c", _CHAIN),
    ),
    RolloMethod(
        "field",
        "pclmul-euclid",
        "PCLMULQDQ products; inversion by Euclid",
        "leak",
        ("avx2",),
        ("ct/rollo/field/pclmul.c", *_EUCLID),
    ),
    RolloMethod(
        "field",
        "comb",
        "windowed comb products; inversion by Euclid",
        "leak",
        BACKENDS,
        ("nonct/rollo/field/comb.c", *_EUCLID),
    ),
    RolloMethod(
        "ring-mul",
        "karatsuba67",
        "Karatsuba with two carry-less multiplications per 67-bit product",
        "clean",
        ("avx2",),
        ("ct/rollo/ring_mul/karatsuba67.c",),
        only_m=67,
    ),
    RolloMethod(
        "ring-mul",
        "karatsuba",
        "Karatsuba with lazy reduction",
        "clean",
        BACKENDS,
        ("ct/rollo/ring_mul/karatsuba.c",),
        calls=("field",),
    ),
    RolloMethod(
        "ring-mul",
        "submission",
        "recursive Karatsuba, reduced from the highest non-zero term",
        "leak",
        BACKENDS,
        ("nonct/rollo/ring_mul/submission.c", _VECTOR),
        calls=("field",),
    ),
    RolloMethod(
        "ring-inv",
        "norm",
        "through the norm, by an addition chain of Frobenius maps",
        "clean",
        BACKENDS,
        ("ct/rollo/ring_inv/norm.c",),
        calls=("field", "ring-mul"),
    ),
    RolloMethod(
        "ring-inv",
        "euclid",
        "extended Euclid with long division",
        "leak",
        BACKENDS,
        ("nonct/rollo/ring_inv/euclid.c", _VECTOR),
        calls=("field",),
    ),
    RolloMethod(
        "elimination",
        "planes",
        "masked elimination on bit planes, with no pivot search",
        "clean",
        BACKENDS,
        ("ct/rollo/elimination/planes.c", "ct/rollo/elimination/bridge_to_basis.c"),
    ),
    RolloMethod(
        "elimination",
        "submission",
        "branching elimination that pivots on the highest degree",
        "leak",
        BACKENDS,
        (
            "nonct/rollo/elimination/submission.c",
            "ct/rollo/elimination/bridge_to_annihilator.c",
            *_GAUSS,
        ),
    ),
    RolloMethod(
        "sampling",
        "masked",
        "the submission's bytes, chosen under masks",
        "clean",
        BACKENDS,
        ("ct/rollo/sampling/masked.c",),
    ),
    RolloMethod(
        "sampling",
        "submission",
        "branches on each candidate and indexes by secret positions",
        "leak",
        BACKENDS,
        ("nonct/rollo/sampling/submission.c", *_GAUSS),
    ),
    RolloMethod(
        "recovery",
        "annihilator",
        "two annihilators, with no inversion or intersection",
        "clean",
        BACKENDS,
        ("ct/rollo/recovery/annihilator.c",),
        calls=("field", "elimination"),
    ),
    RolloMethod(
        "recovery",
        "zassenhaus",
        "Zassenhaus intersections with an early stop",
        "leak",
        BACKENDS,
        ("nonct/rollo/recovery/zassenhaus.c", *_GAUSS),
        calls=("field", "elimination"),
    ),
)


@dataclass(frozen=True)
class Profile:
    """A default for every slot, and the files that go round the shared scheme."""

    name: str
    summary: str
    sources: tuple[str, ...]
    preferences: Mapping[str, tuple[str, ...]]
    """For each slot, the first of these methods that suits the set and back end is the default."""


PROFILES = (
    Profile(
        "ct",
        "constant time",
        ("ct/rollo/kem.c", "ct/rollo/canonical.c", "common/wipe.c"),
        {
            "field": ("pclmul", "holes"),
            "ring-mul": ("karatsuba67", "karatsuba"),
            "ring-inv": ("norm",),
            "elimination": ("planes",),
            "sampling": ("masked",),
            "recovery": ("annihilator",),
        },
    ),
    Profile(
        "nonct",
        "a reimplementation of the submission's variable-time algorithms",
        ("nonct/rollo/kem.c", "nonct/rollo/canonical.c", *_GAUSS),
        {
            "field": ("pclmul-euclid", "comb"),
            "ring-mul": ("submission",),
            "ring-inv": ("euclid",),
            "elimination": ("submission",),
            "sampling": ("submission",),
            "recovery": ("zassenhaus",),
        },
    ),
)

SLOTS_CALLED_BY_OP: Mapping[str, tuple[str, ...]] = {
    "keygen": ("sampling", "ring-inv", "ring-mul"),
    "encaps": ("sampling", "ring-mul"),
    "decaps": ("sampling", "ring-mul", "recovery"),
}
