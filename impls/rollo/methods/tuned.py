"""Our own fast constant-time methods."""

from ctlab.impls.rollo.methods.row import BACKENDS, CHAIN, RolloMethod

METHODS: tuple[RolloMethod, ...] = (
    RolloMethod(
        "field",
        "pclmul",
        "PCLMULQDQ products; inversion by addition chain",
        "clean",
        ("avx2",),
        ("ct/rollo/field/pclmul.c", "ct/rollo/field/invert_chain_pclmul.c"),
    ),
    RolloMethod(
        "field",
        "holes",
        "integer products with holes; inversion by addition chain",
        "clean",
        BACKENDS,
        ("ct/rollo/field/holes.c", CHAIN),
    ),
    RolloMethod(
        "ring-mul",
        "karatsuba67",
        "Karatsuba with two carry-less multiplications per 67-bit product",
        "clean",
        ("avx2",),
        ("ct/rollo/ring_mul/karatsuba67.c", "ct/rollo/ring_mul/karatsuba67_residues.c"),
        obstacle=lambda p: None if p.m == 67 else f"needs m = 67, and {p.name} has m = {p.m}",
    ),
    RolloMethod(
        "ring-mul",
        "karatsuba-pclmul",
        "Karatsuba with lazy reduction and inlined PCLMULQDQ products",
        "clean",
        ("avx2",),
        ("ct/rollo/ring_mul/karatsuba_pclmul.c",),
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
        "ring-inv",
        "norm",
        "through the norm, by an addition chain of Frobenius maps",
        "clean",
        BACKENDS,
        ("ct/rollo/ring_inv/norm.c",),
        calls=("field", "ring-mul"),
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
        "recovery",
        "annihilator",
        "two annihilators, with no inversion or intersection",
        "clean",
        BACKENDS,
        ("ct/rollo/recovery/annihilator.c",),
        calls=("field", "elimination"),
    ),
)
