"""The two profiles: which method fills each slot unless the user says otherwise."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctlab.impls.rollo.methods.row import GAUSS


@dataclass(frozen=True)
class Profile:
    """A default for every slot, and the files that go round the shared scheme."""

    name: str
    summary: str
    sources: tuple[str, ...]
    comparison: str
    """The file that checks ROLLO-II's re-encryption."""
    preferences: Mapping[str, tuple[str, ...]]
    """For each slot, the first of these methods that suits the set and back end is the default."""


PROFILES = (
    Profile(
        "ct",
        "constant time",
        ("ct/rollo/kem.c", "ct/rollo/canonical.c", "common/wipe.c"),
        "ct/rollo/compare.c",
        {
            "field": ("pclmul", "holes"),
            "ring-mul": ("karatsuba67", "karatsuba-pclmul", "karatsuba"),
            "ring-inv": ("norm",),
            "elimination": ("planes",),
            "sampling": ("masked",),
            "recovery": ("masked-expansion", "annihilator"),
        },
    ),
    Profile(
        "nonct",
        "a reimplementation of the submission's variable-time algorithms",
        ("nonct/rollo/kem.c", "nonct/rollo/canonical.c", *GAUSS),
        "nonct/rollo/compare.c",
        {
            "field": ("pclmul-euclid", "comb"),
            "ring-mul": ("submission",),
            "ring-inv": ("euclid",),
            "elimination": ("submission",),
            "sampling": ("submission",),
            "recovery": ("expansion", "zassenhaus"),
        },
    ),
)

SLOTS_CALLED_BY_OP: Mapping[str, tuple[str, ...]] = {
    "keygen": ("sampling", "ring-inv", "ring-mul"),
    "encaps": ("sampling", "ring-mul"),
    "decaps": ("sampling", "ring-mul", "recovery"),
}
