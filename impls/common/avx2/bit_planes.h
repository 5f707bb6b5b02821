/* Transposition by byte shuffles and sign masks. portable/bit_planes.h states the contract. */
#ifndef CTLAB_BIT_PLANES_H
#define CTLAB_BIT_PLANES_H

#include "lanes.h"

INLINE void bit_planes(uint32_t *planes, size_t bits, const block rows[32]) {
    __m256i bytes[5][16];
    UNROLL for (size_t i = 0; i < 16; i++) {
        bytes[0][i] = _mm256_loadu_si256((const __m256i *)(rows + 2 * i));
    }
    /* Four perfect shuffles transpose a square of 16 by 16 bytes. */
    UNROLL for (size_t step = 0; step < 4; step++) {
        UNROLL for (size_t i = 0; i < 8; i++) {
            bytes[step + 1][2 * i] = _mm256_unpacklo_epi8(bytes[step][i], bytes[step][i + 8]);
            bytes[step + 1][2 * i + 1] = _mm256_unpackhi_epi8(bytes[step][i], bytes[step][i + 8]);
        }
    }
    UNROLL for (size_t byte = 0; byte < CEIL_DIV(bits, 8); byte++) {
        UNROLL for (int bit = 0; bit < 8; bit++) {
            if (8 * byte + bit < bits) {
                __m256i on_top = _mm256_slli_epi64(bytes[4][byte], 7 - bit);
                planes[bits - 1 - (8 * byte + bit)] = (uint32_t)_mm256_movemask_epi8(on_top);
            }
        }
    }
}

#endif
