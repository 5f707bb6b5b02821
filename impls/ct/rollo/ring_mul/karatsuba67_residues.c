/* The product of residues for karatsuba67.c, which needs one carry-less multiplication a term. */
#include "ct/rollo/ring_mul/karatsuba67_residues.h"
#include "common/avx2/intrinsics.h"

typedef block term;

INLINE term term_add(term a, term b) {
    return a ^ b;
}

INLINE term term_product(gf a, gf b) {
    return (term)_mm_clmulepi64_si128((__m128i)a, (__m128i)b, 0x00);
}

#include "ct/rollo/ring_mul/karatsuba.h"

void ctlab_residue_product(block *out, const block *a, const block *b) {
    KARATSUBA(RING_QUARTER)(out, a, b);
}
