/* The left-to-right comb with 4-bit windows. The nibbles of one operand index a table of multiples
 * of the other, so the addresses are secret. */
#include "common/rollo/field.h"

_Static_assert(ROLLO_M + 3 <= 128, "a multiple in the table must fit two words");

gf_wide ctlab_gf_mul_wide(gf a, gf b) {
    block multiples[16] = {GF_ZERO, b};
    for (size_t i = 2; i < 16; i += 2) {
        multiples[i] = block_shift_left(multiples[i / 2], 1);
        multiples[i + 1] = multiples[i] ^ b;
    }
    uint64_t sum[4] = {0};
    for (int shift = 60; shift >= 0; shift -= 4) {
        for (size_t i = 3; i > 0; i--) {
            sum[i] = sum[i] << 4 | sum[i - 1] >> 60;
        }
        sum[0] <<= 4;
        for (size_t i = 0; i < 2; i++) {
            const block *multiple = &multiples[a[i] >> shift & 15];
            sum[i] ^= (*multiple)[0];
            sum[i + 1] ^= (*multiple)[1];
        }
    }
    return (gf_wide){{sum[0], sum[1]}, {sum[2], sum[3]}};
}

gf ctlab_gf_mul(gf a, gf b) {
    return gf_reduce(ctlab_gf_mul_wide(a, b));
}
