/* Field products from integer multiplications.
 *
 * Keep every fourth bit of two 32-bit words. In their integer product at most eight ones meet in a
 * column, so the carries stay in the three-bit hole above it and the column's own bit is their XOR.
 * This takes constant time wherever the 32 by 32 to 64-bit multiplier does: on x86-64 and the
 * Cortex-M4, but not on the Cortex-M3. */
#include "common/portable/clmul32.h"
#include "common/rollo/field.h"

INLINE uint32_t limb(gf a, size_t i) {
    return (uint32_t)(gf_truncate(a)[i / 2] >> (i % 2 * 32));
}

/* Karatsuba's identity on every pair of limbs: a_i b_j + a_j b_i costs one more product. */
gf_wide ctlab_gf_mul_wide(gf a, gf b) {
    uint64_t terms[8] = {0};
    UNROLL for (size_t i = 0; i < GF_WORDS32; i++) {
        uint64_t diagonal = clmul32(limb(a, i), limb(b, i));
        UNROLL for (size_t j = 0; j < GF_WORDS32; j++) {
            terms[i + j] ^= diagonal;
            if (j < i) {
                terms[i + j] ^= clmul32(limb(a, i) ^ limb(a, j), limb(b, i) ^ limb(b, j));
            }
        }
    }
    return (gf_wide){{terms[0] ^ terms[1] << 32, terms[1] >> 32 ^ terms[2] ^ terms[3] << 32},
                     {terms[3] >> 32 ^ terms[4] ^ terms[5] << 32, terms[5] >> 32 ^ terms[6]}};
}

gf ctlab_gf_mul(gf a, gf b) {
    return gf_reduce(ctlab_gf_mul_wide(a, b));
}
