/* Transposition by swapping ever smaller squares. */
#ifndef CTLAB_BIT_PLANES_H
#define CTLAB_BIT_PLANES_H

#include "common/block.h"
#include "common/portable/transpose.h"

/* For k < bits, planes[bits - 1 - k] collects bit k of the 32 rows. The rows come in an order of
 * the back end's choosing, the same in every plane. */
INLINE void bit_planes(uint32_t *planes, size_t bits, const block rows[32]) {
    for (size_t first = 0; first < bits; first += 32) {
        uint32_t square[32];
        for (size_t i = 0; i < 32; i++) {
            square[i] = (uint32_t)(rows[i][first / 64] >> (first % 64));
        }
        transpose_squares(square, 32);
        for (size_t k = first; k < MIN(bits, first + 32); k++) {
            planes[bits - 1 - k] = square[k - first];
        }
    }
}

#endif
