"""A size of ring in a profile: from a choice of methods to the files of a build."""

from collections.abc import Mapping
from dataclasses import dataclass

from ctlab.impls.c_text import defines, guarded_headers
from ctlab.impls.errors import UsageError, unknown
from ctlab.impls.gf2x import headers
from ctlab.impls.gf2x.methods import (
    BACKENDS,
    INVERSIONS,
    PRODUCT_STACK_POLYS,
    PRODUCTS,
    TOOM_FROM_QUADS,
    Inversion,
)
from ctlab.impls.model import Recipe
from ctlab.impls.recipes import own_recipe

DEFAULT_INVERSION = {"ct": "fermat-tiles", "nonct": "ktt"}
METHODS = (*INVERSIONS, *PRODUCTS)

_SMALLEST_TOOM, _NEVER = 7, 1 << 30
_FRAME_BYTES = 8192
_SHARED_SOURCES = (
    "common/declassify.c",
    "common/wipe.c",
    "common/gf2x/api.c",
    "common/gf2x/ring.c",
    "ct/gf2x/karatsuba.c",
    "ct/gf2x/product.c",
    "ct/gf2x/toom3.c",
)


@dataclass(frozen=True)
class Gf2x:
    p: int
    profile: str
    backends = BACKENDS
    methods = METHODS

    @property
    def name(self) -> str:
        return f"gf2x-{self.p}/{self.profile}"

    @property
    def summary(self) -> str:
        return (
            f"inversion in GF(2)[x]/(x^{self.p} − 1) by {DEFAULT_INVERSION[self.profile]}; "
            "any prime to 100,000 with 2 primitive will do"
        )

    def reached_slots(self, op: str, use: Mapping[str, str]) -> frozenset[str]:
        inversion, _ = self._choose(use)
        multiplies = inversion.expect == "clean" or inversion.blinded
        return frozenset({op, "mul"} if multiplies else {op})

    def recipe(self, backend: str, use: Mapping[str, str]) -> Recipe:
        inversion, product = self._choose(use)
        tables = {"api": headers.api(self.p)}
        tables["crossover"] = defines(TOOM_FROM_QUADS=self._toom_from(product, backend))
        tables["stack_bound"] = defines(
            INVERSE_STACK_POLYS=inversion.stack_polys,
            MUL_STACK_POLYS=PRODUCT_STACK_POLYS,
            STACK_FRAME_BYTES=_FRAME_BYTES,
        )
        if inversion.name.startswith("fermat"):
            tables["chain"] = headers.chain(self.p, backend)
        if inversion.name == "fermat-tiles":
            tables["tiles"] = headers.tile_covers(self.p, backend)
        sources = (*_SHARED_SOURCES, *inversion.sources)
        return own_recipe(backend, sources, guarded_headers("gf2x", tables))

    def _toom_from(self, product: str, backend: str) -> int:
        if product == "toom-once":
            return -(-self.p // 256)
        return TOOM_FROM_QUADS[backend] if product == "toom" else _NEVER

    def _choose(self, use: Mapping[str, str]) -> tuple[Inversion, str]:
        chosen = {"inverse": DEFAULT_INVERSION[self.profile], "mul": "toom"}
        for slot, name in use.items():
            if slot not in chosen:
                raise unknown("slot", slot, chosen)
            if name not in (offered := [each.name for each in METHODS if each.slot == slot]):
                raise unknown(f"{slot} method", name, offered)
        chosen |= use
        if chosen["mul"] == "toom-once" and self.p < (least := 256 * (_SMALLEST_TOOM - 1)):
            raise UsageError(f"mul=toom-once needs a P above {least}")
        inversion = next(each for each in INVERSIONS if each.name == chosen["inverse"])
        return inversion, chosen["mul"]
