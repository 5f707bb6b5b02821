/* Squaring a byte at a time by integer multiplications (Aguilar-Melchor et al., Alg. 16 and 17). */
#include "ct/rollo/field/square.h"

/* The first product and mask leave bit i at 9i, and the second product moves it to 49 + 2i. */
INLINE uint64_t interleave_zeros(uint8_t byte) {
    uint64_t spread = byte * 0x0101010101010101U & 0x8040201008040201U;
    return spread * 0x0102040810204081U >> 49 & 0x5555;
}

gf ctlab_gf_square(gf a) {
    uint64_t words[4] = {0};
    UNROLL for (size_t i = 0; i < GF_BYTES; i++) {
        words[i / 4] |= interleave_zeros((uint8_t)(a[i / 8] >> (i % 8 * 8))) << (i % 4 * 16);
    }
    return gf_reduce((gf_wide){{words[0], words[1]}, {words[2], words[3]}});
}
