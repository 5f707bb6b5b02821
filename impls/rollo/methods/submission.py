"""The submission's algorithms, and constant-time methods that give the same results."""

from ctlab.impls.rollo.methods.row import BACKENDS, EUCLID, GAUSS, VECTOR, RolloMethod

METHODS: tuple[RolloMethod, ...] = (
    RolloMethod(
        "field",
        "pclmul-euclid",
        "PCLMULQDQ products; inversion by Euclid",
        "leak",
        ("avx2",),
        ("ct/rollo/field/pclmul.c", *EUCLID),
    ),
    RolloMethod(
        "field",
        "comb",
        "windowed comb products; inversion by Euclid",
        "leak",
        BACKENDS,
        ("nonct/rollo/field/comb.c", *EUCLID),
    ),
    RolloMethod(
        "ring-mul",
        "submission",
        "recursive Karatsuba, reduced from the highest non-zero term",
        "leak",
        BACKENDS,
        ("nonct/rollo/ring_mul/submission.c", VECTOR),
        calls=("field",),
    ),
    RolloMethod(
        "ring-inv",
        "euclid",
        "extended Euclid with long division",
        "leak",
        BACKENDS,
        ("nonct/rollo/ring_inv/euclid.c", VECTOR),
        calls=("field",),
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
            *GAUSS,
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
        ("nonct/rollo/sampling/submission.c", *GAUSS),
    ),
    RolloMethod(
        "recovery",
        "zassenhaus",
        "Zassenhaus intersections with an early stop",
        "leak",
        BACKENDS,
        ("nonct/rollo/recovery/zassenhaus.c", *GAUSS),
        calls=("field", "elimination"),
    ),
)
