/* Permuting bits one at a time: spread them into bytes, then collect those in the new order. */
#ifndef CTLAB_GF2X_GATHER_H
#define CTLAB_GF2X_GATHER_H

#include "ct/gf2x/fermat.h"

/* Plane k holds bit k of each byte, which takes one shift for 32 bits. */
typedef union {
    ALIGNED quad planes[8][QUADS];
    uint8_t bytes[256 * QUADS];
} spread_poly;

INLINE void spread(spread_poly *out, const poly *a) {
    for (size_t i = 0; i < QUADS; i++) {
        UNROLL for (unsigned k = 0; k < 8; k++) {
            out->planes[k][i] = a->quads[i] >> k & 0x0101010101010101;
        }
    }
}

/* The byte that holds a bit. */
INLINE spread_index place_of(uint32_t bit) {
    return (spread_index)(bit % 8 * (32 * QUADS) + bit / 8);
}

/* Eight bits for each of `count` bytes. */
INLINE void gather(uint8_t *out, size_t count, const spread_poly *a, const spread_index *places) {
    for (size_t i = 0; i < count; i++) {
        uint32_t byte = 0;
        UNROLL for (size_t k = 8; k > 0; k--) {
            byte = 2 * byte + a->bytes[places[8 * i + k - 1]];
        }
        __asm__("" : "+r"(byte)); /* vectorised, these loads would be slower */
        out[i] = (uint8_t)byte;
    }
}

#endif
